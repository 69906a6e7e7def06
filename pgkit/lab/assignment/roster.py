"""Read a class list, as spreadsheets and learning platforms save it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pgkit.lab.assignment.tables import Table, read_table, squash

# Headings, as `squash` spells them. The first that a roster has is used.
IDS = (
    *("studentid", "studentnumber", "studentno", "id", "idnumber", "sisuserid", "sid"),
    *("orgdefinedid", "matrikelnummer", "學號", "学号", "userid", "username"),
    *("sisloginid", "loginid", "login", "netid", "email", "emailaddress", "identifier"),
)
NAMES = ("name", "fullname", "studentname", "student", "姓名")
FIRST_NAMES = ("firstname", "givenname", "forename", "vorname")
LAST_NAMES = ("lastname", "surname", "familyname", "nachname")
GROUPS = ("group", "groupname", "team")
# Rows that platforms and spreadsheets add, by their name or their role.
NOT_STUDENTS = ("pointspossible", "studenttest", "teststudent", "total")
STAFF = ("instructor", "ta", "reader")


@dataclass
class Student:
    id: str
    name: str
    aliases: list[str]  # other spellings, and accounts such as "Canvas:55"
    types: str = ""  # the id that they know and type, which need not be `id`


class Roster:
    def __init__(self, students: Sequence[Student] = ()) -> None:
        self.students = list(students)
        # Where it was read from a file: the columns used, and each student's line.
        self.columns, self.asks_for, self.lines = "", "", dict[str, int]()
        self.table, self.platform = Table(), ""
        self._types = {student.id: student.types for student in students}
        self.names = {student.id: student.name for student in students}
        self._exact = {id.casefold(): {id} for id in self.names}
        self._ids, self._aliases = defaultdict(set), defaultdict(set)
        self._accounts: dict[tuple[str, str], set[str]] = defaultdict(set)
        for student in students:
            self._ids[squash(student.id)].add(student.id)
            for alias in student.aliases:
                series, _, name = alias.rpartition(":")
                if series in ("Canvas", "Moodle", "Group"):
                    self._accounts[series, squash(name)].add(student.id)
                else:
                    self._aliases[squash(alias)].add(student.id)

    def called(self, name: str) -> set[str]:
        """The ids of the students who go by this id or name."""
        found = self._exact.get(name.casefold()) or self._ids.get(squash(name))
        return set(found or self._aliases.get(squash(name), set()))

    def with_account(self, series: str, account: str) -> set[str]:
        return set(self._accounts.get((series, squash(account)), ()))

    def account_of(self, student: str, series: str) -> str:
        own = (key for key, ids in self._accounts.items() if student in ids)
        return next((account for kind, account in own if kind == series), "")

    def ids_of(self, student: str) -> tuple[str, str]:
        """What a student's numbers would be drawn from, if they typed nothing."""
        return self._types.get(student, ""), student

    def with_an_id_in(self, text: str) -> set[str]:
        """A plain number or word could be anything, so it needs a name beside it."""
        words = {*re.findall(r"[^\s_]+", text), *re.findall(r"[^\s_-]+", text)}
        return {
            student
            for word in words
            for student in self.called(word)
            if (re.search(r"[\d@]", word) and re.search(r"[^\W\d_]", word))
            or any(
                squash(name) in map(squash, words - {word})
                for name in self.names[student].split()
            )
        }


def read_roster(path: Path) -> Roster:
    table = read_table(path, {*IDS, *NAMES, *LAST_NAMES})
    _translate_worksheet(table)
    headings = dict(zip(table.keys, table.header, strict=True))
    if not headings.keys() & {*IDS, *NAMES, *LAST_NAMES}:
        raise ValueError(
            f'{path} has no heading row. Add one that names an "id" column, '
            'a "name" column, or both.'
        )
    rows = {
        line: {k: " ".join(c.split()) for k, c in zip(table.keys, cells, strict=True)}
        for line, cells in table.rows.items()
    }

    def column(choices: tuple[str, ...]) -> str:
        return next((h for h in choices if any(r.get(h) for r in rows.values())), "")

    ids, whole, first, last = map(column, (IDS, NAMES, FIRST_NAMES, LAST_NAMES))
    parts = [whole] if whole and (last or not first) else [first, last or whole]
    parts = [heading for heading in parts if heading]
    is_moodle = {"identifier", "grade", "lastmodifiedgrade"} <= headings.keys()
    is_export = "sisuserid" in headings or "Points Possible" in table.column(0)
    is_canvas = {"id", "section"} <= headings.keys()
    is_canvas &= is_export or table.keys[:2] == ["student", "id"]
    # Students do not know the numbers that Canvas and Moodle have given them.
    unknown = "id" if is_canvas and is_export else "identifier" if is_moodle else ""
    typed = column(tuple(heading for heading in IDS if heading != unknown))

    students, seen_on = list[Student](), dict[str, int]()
    for line, row in rows.items():
        where, name = f"{path}, line {line}", " ".join(row[h] for h in parts).strip()
        identifier = row[ids].removeprefix("#") if ids else name  # D2L adds the "#"
        is_preamble = not (students or identifier) and (is_canvas or not name)
        if is_preamble or squash(name) in NOT_STUDENTS:
            continue
        if squash(row.get("role", "")) in STAFF:
            continue
        if not identifier:
            raise ValueError(
                f"{where}: no {'id' if ids else 'name'}. Fill it or cut it."
            )
        if parts and not name and not row.get("identifier"):  # Moodle's anonymous
            raise ValueError(f"{where}: {identifier} has no name. Fill it or cut it.")
        if re.fullmatch(r"\d[.,]\d+E\+\d+|\d+[.,]0+", identifier, re.IGNORECASE):
            raise ValueError(
                f"{where}: the spreadsheet rewrote the id as {identifier}. "
                "Format that column as text, and enter the ids again."
            )
        if (seen := seen_on.setdefault(identifier.casefold(), line)) != line:
            raise ValueError(
                f"{where}: {identifier} is also on line {seen}. "
                "Each student needs an id of their own."
            )
        types = row.get(typed, "").removeprefix("#") or name or identifier
        students.append(
            Student(identifier, name, _aliases(row, name, is_canvas), types)
        )
    if not students:
        raise ValueError(f"{path} lists no students.")
    names = " and ".join(f'"{headings[heading]}"' for heading in parts) or "no column"
    used = f'ids from "{headings[ids]}", names' if ids else "no id column, so ids"
    roster = Roster(students)
    roster.columns, roster.table = f"{used} from {names}", table
    roster.asks_for = " ".join(headings.get(typed, "full name").split())
    roster.lines = {student.id: seen_on[student.id.casefold()] for student in students}
    roster.platform = "Canvas" if is_canvas else "Moodle" if is_moodle else ""
    return roster


def _translate_worksheet(table: Table) -> None:
    """Give English keys to a Moodle worksheet in another language.

    Its first column is "Participant 81" and the like. The grade comes before the
    maximum, and two later headings are "Last modified (...)".
    """
    columns = [table.column(index) for index in range(len(table.keys))]
    kinds = [re.split(r"[(（]", heading)[0] for heading in table.header]
    dates = [index for index, kind in enumerate(kinds) if kinds.count(kind) == 2]
    maxima = [
        index
        for index, cells in enumerate(columns[: min(dates, default=0)])
        if len(set(cells)) == 1 and re.fullmatch(r"\d+([.,]\d+)?", cells[0])
    ]
    if "identifier" in table.keys or not maxima:
        return
    if all(re.fullmatch(r"\D{2,}\d+", cell) for cell in columns[0]):
        most, is_varied = maxima[-1], 2 * len(set(columns[1])) > len(columns[1])
        if most > 3 and is_varied:  # an anonymous one has no names
            table.keys[1] = "fullname"
        for index, cells in enumerate(columns[:most]):
            if all("@" in cell for cell in cells):
                table.keys[index] = "emailaddress"
        table.keys[0], table.keys[dates[-1]] = "identifier", "lastmodifiedgrade"
        table.keys[most - 1 : most + 1] = "grade", "maximumgrade"


def _aliases(row: dict[str, str], name: str, is_canvas: bool) -> list[str]:
    spellings = {row.get(heading, "") for heading in IDS}
    spellings |= {spelling.partition("@")[0] for spelling in spellings}
    # Canvas puts the family name first and Moodle puts it last.
    words = name.replace(",", " ").split()
    spellings |= {" ".join(words[cut:] + words[:cut]) for cut in range(len(words))}
    spellings |= {f"Group:{squash(row[h])}" for h in GROUPS if row.get(h)}
    canvas = row["id"] if is_canvas else row.get("canvasuserid")
    spellings.add(f"Canvas:{canvas}" if canvas else "")
    if participant := re.fullmatch(r"\D{2,}(\d+)", row.get("identifier", "")):
        spellings.add(f"Moodle:{participant[1]}")
    return sorted(spellings - {""})
