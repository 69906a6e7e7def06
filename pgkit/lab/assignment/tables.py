"""Read and write CSV files, as spreadsheets save and open them."""

import csv
import io
import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from pgkit.support.files import spreadsheet_text

MAX_BYTES = 10_000_000


@dataclass
class Table:
    path: Path = Path()
    header: list[str] = field(default_factory=list)  # as written
    keys: list[str] = field(default_factory=list)  # the same, squashed
    rows: dict[int, list[str]] = field(default_factory=dict)  # by line

    def column(self, index: int) -> list[str]:
        return [cells[index] for cells in self.rows.values()]


def squash(text: str) -> str:
    """Letters and digits only, so that "Núñez, Ana" matches Canvas's "nunezana"."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    kept = (c for c in letters if c.isalnum() or unicodedata.category(c) == "Mc")
    return "".join(kept).lstrip("0") or text


def read_table(path: Path, known: Collection[str]) -> Table:
    """The table under a row with a `known` heading, or else under the first row."""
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
    _, position, delimiter = max(headers, key=lambda h: h[:2], default=(0, 0, ","))
    if not (rows := tables[delimiter][-position:]):
        return Table(path)
    # A quote that is never closed would swallow the students on the lines below it.
    if any("\n" in cell for _, cells in rows for cell in cells):
        _rows(path, text, delimiter, strict=True)
    (header_line, header), *body = [
        (line, [cell.strip() for cell in cells]) for line, cells in rows
    ]
    keys = [squash(cell) for cell in header]
    for key, heading in zip(keys, header, strict=True):
        if key in known and keys.count(key) > 1:
            raise ValueError(f"{path}, line {header_line}: two {heading} columns.")
    for line, cells in body:
        if headers and any(cells[len(header) :]):
            raise ValueError(
                f"{path}, line {line}: more values than headings. "
                "Put quotes around a name that has a comma in it."
            )
    padded = {line: (cells + [""] * len(keys))[: len(keys)] for line, cells in body}
    return Table(path, header, keys, {n: c for n, c in padded.items() if c != header})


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
        return "" if value is None else f"{value:.12g}"
    # A spreadsheet set to split at semicolons starts a new cell after each, and after
    # a line break, and drops the quotes that it finds there.
    if value == "-":  # Moodle's word for nothing
        return value
    return re.sub(r'[^;"\n\r]+', lambda piece: spreadsheet_text(piece[0]), value)
