"""Read a class list, as spreadsheets and learning platforms save it."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

MAX_BYTES = 10_000_000

# Headings, as `squash` spells them. The first that a roster has is used.
ID_HEADINGS = (
    *("studentid", "studentnumber", "studentno", "id", "idnumber", "sisuserid"),
    *("學號", "学号", "userid", "username", "sisloginid", "login", "netid"),
    *("email", "emailaddress"),
)
NAME_HEADINGS = ("name", "fullname", "studentname", "student", "姓名")
FIRST_NAME_HEADINGS = ("firstname", "givenname", "forename")
LAST_NAME_HEADINGS = ("lastname", "surname", "familyname")
# Rows that Canvas and spreadsheets add.
NOT_STUDENTS = ("pointspossible", "studenttest", "teststudent", "total")

Row = tuple[int, dict[str, str]]


@dataclass
class Student:
    id: str
    name: str
    aliases: list[str]  # other spellings under which their work may arrive


def squash(text: str) -> str:
    """Letters and digits only, so that "Núñez, Ana" matches Canvas's "nunezana"."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    kept = (c for c in letters if c.isalnum() or unicodedata.category(c) == "Mc")
    return "".join(kept).lstrip("0") or text


def read_table(path: Path, is_header: Callable[[set[str]], bool]) -> list[Row] | None:
    """The rows below a CSV's header, with line numbers. None if it has no header."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is over {MAX_BYTES // 10**6} MB.")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(f'{path} is not UTF-8 text. Save it again as "CSV UTF-8".')

    # A title can hold anything, so the widest header decides the delimiter.
    tables = {delimiter: _rows(path, text, delimiter) for delimiter in ",;\t|"}
    headers = [
        (sum(map(bool, cells)), -position, delimiter)
        for delimiter, rows in tables.items()
        for position, (_, cells) in enumerate(rows[:20])
        if is_header(set(map(squash, cells)))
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
    headings = [squash(cell) for cell in header]
    for heading in headings:
        if is_header({heading}) and headings.count(heading) > 1:
            raise ValueError(f"{path}, line {header_line}: two {heading} columns.")
    for line, cells in body:
        if any(cells[len(header) :]):
            raise ValueError(
                f"{path}, line {line}: more values than headings. "
                "Put quotes around a name that has a comma in it."
            )
    return [
        (line, dict(zip(headings, cells + [""] * len(header), strict=False)))
        for line, cells in body
        if cells != header
    ]


def read_roster(path: Path) -> list[Student]:
    known = {*ID_HEADINGS, *NAME_HEADINGS, *LAST_NAME_HEADINGS}
    rows = read_table(path, lambda headings: bool(headings & known))
    if rows is None:
        raise ValueError(
            f'{path} has no heading row. Add one that names an "id" column, '
            'a "name" column, or both.'
        )
    rows = [(n, row) for n, row in rows if squash(_name(row)) not in NOT_STUDENTS]
    id_heading = next((h for h in ID_HEADINGS if any(r.get(h) for _, r in rows)), "")
    has_names = any(_name(row) for _, row in rows)

    students, lines = [], dict[str, int]()
    for line, row in rows:
        where, name = f"{path}, line {line}", _name(row)
        identifier = row[id_heading] if id_heading else name
        if not identifier:
            raise ValueError(
                f"{where}: no {'id' if id_heading else 'name'}. Fill it or cut it."
            )
        if has_names and not name:
            raise ValueError(f"{where}: {identifier} has no name. Fill it or cut it.")
        if re.fullmatch(r"\d[.,]\d+E\+\d+|\d+[.,]0+", identifier, re.IGNORECASE):
            raise ValueError(
                f"{where}: the spreadsheet rewrote the id as {identifier}. "
                "Format that column as text, and enter the ids again."
            )
        if squash(identifier) in lines:
            raise ValueError(
                f"{where}: {identifier} is also on line {lines[squash(identifier)]}. "
                "Each student needs an id of their own."
            )
        lines[squash(identifier)] = line
        students.append(Student(identifier, name, _aliases(row, name)))
    if not students:
        raise ValueError(f"{path} lists no students.")
    return students


def _rows(
    path: Path, text: str, delimiter: str, strict: bool = False
) -> list[tuple[int, list[str]]]:
    """Each row that has a letter or a digit in it."""
    reader = csv.reader(
        io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    try:
        return [
            (reader.line_num, r) for r in reader if any(map(str.isalnum, "".join(r)))
        ]
    except csv.Error:
        raise ValueError(
            f"{path}: a quote on line {reader.line_num} or above is never closed."
        ) from None


def _first(row: dict[str, str], headings: tuple[str, ...]) -> str:
    return next((row[heading] for heading in headings if row.get(heading)), "")


def _name(row: dict[str, str]) -> str:
    parts = _first(row, FIRST_NAME_HEADINGS), _first(row, LAST_NAME_HEADINGS)
    return _first(row, NAME_HEADINGS) or " ".join(parts).strip()


def _aliases(row: dict[str, str], name: str) -> list[str]:
    spellings = {row.get(heading, "") for heading in ID_HEADINGS}
    spellings |= {spelling.partition("@")[0] for spelling in spellings}
    # Canvas puts the family name first and Moodle puts it last.
    words = name.replace(",", " ").split()
    spellings |= {" ".join(words[cut:] + words[:cut]) for cut in range(len(words))}
    return sorted(spellings - {""})
