"""Read and write CSV files, as spreadsheets save and open them."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable
from pathlib import Path

from pgkit.support.files import spreadsheet_text

MAX_BYTES = 10_000_000

# The headings as written, and the rows by line. Both have squashed headings for keys.
Table = tuple[dict[str, str], dict[int, dict[str, str]]]


def squash(text: str) -> str:
    """Letters and digits only, so that "Núñez, Ana" matches Canvas's "nunezana"."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    kept = (c for c in letters if c.isalnum() or unicodedata.category(c) == "Mc")
    return "".join(kept).lstrip("0") or text


def read_table(path: Path, known: Collection[str]) -> Table | None:
    """The table under a row with a `known` heading, or None if there is none."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES // 10**6} MB.")
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text or "\ufffd" in text:
        raise ValueError(f'{path} is not UTF-8 text. Save it again as "CSV UTF-8".')

    # A title can hold anything, so the widest header decides the delimiter.
    tables = {delimiter: _rows(path, text, delimiter) for delimiter in ",;\t|"}
    headers = [
        (sum(map(bool, cells)), -position, delimiter)
        for delimiter, rows in tables.items()
        for position, (_, cells) in enumerate(rows[:20])
        if any(squash(cell) in known for cell in cells)
    ]
    if not headers:
        return None
    _, position, delimiter = max(headers, key=lambda header: header[:2])
    rows = tables[delimiter][-position:]
    # A quote that is never closed would swallow the students on the lines below it.
    if any("\n" in cell for _, cells in rows for cell in cells):
        _rows(path, text, delimiter, strict=True)
    (header_line, header), *body = [
        (line, [" ".join(cell.split()) for cell in cells]) for line, cells in rows
    ]
    keys = [squash(cell) for cell in header]
    for key, heading in zip(keys, header, strict=True):
        if key in known and keys.count(key) > 1:
            raise ValueError(f"{path}, line {header_line}: two {heading} columns.")
    for line, cells in body:
        if any(cells[len(header) :]):
            raise ValueError(
                f"{path}, line {line}: more values than headings. "
                "Put quotes around a name that has a comma in it."
            )
    return dict(zip(keys, header, strict=True)), {
        line: dict(zip(keys, cells + [""] * len(header), strict=False))
        for line, cells in body
        if cells != header
    }


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in rows)
    # Without the byte-order mark Excel garbles names that are not ASCII.
    return ("" if text.getvalue().isascii() else "\ufeff") + text.getvalue()


def _rows(
    path: Path, text: str, delimiter: str, strict: bool = False
) -> list[tuple[int, list[str]]]:
    """Each row that has a letter or a digit in it."""
    lines = io.StringIO(text)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    try:
        return [(rows.line_num, r) for r in rows if any(map(str.isalnum, "".join(r)))]
    except csv.Error:
        raise ValueError(
            f"{path}: a quote on line {rows.line_num} or above is never closed."
        ) from None


def _cell(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else f"{value:g}"
    # A spreadsheet set to split at semicolons starts a new cell after each, and drops
    # the quotes that it finds there.
    line = " ".join(value.split())
    return re.sub(r'[^;"]+', lambda piece: spreadsheet_text(piece[0]), line)
