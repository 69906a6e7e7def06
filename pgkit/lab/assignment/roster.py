"""Read a class list, as spreadsheets and learning platforms save it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pgkit.lab.assignment.tables import read_table, squash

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


class Roster:
    def __init__(self, students: Sequence[Student] = (), columns: str = "") -> None:
        self.students, self.columns = list(students), columns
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

    def has_accounts(self, series: str) -> bool:
        return any(key[0] == series for key in self._accounts)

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
    if table is None:
        raise ValueError(
            f'{path} has no heading row. Add one that names an "id" column, '
            'a "name" column, or both.'
        )
    headings, rows = table

    def column(choices: tuple[str, ...]) -> str:
        return next((h for h in choices if any(r.get(h) for r in rows.values())), "")

    ids, whole, first, last = map(column, (IDS, NAMES, FIRST_NAMES, LAST_NAMES))
    parts = [whole] if whole and (last or not first) else [first, last or whole]
    parts = [heading for heading in parts if heading]
    is_canvas = {"student", "id", "section"} <= headings.keys()

    students, lines = list[Student](), dict[str, int]()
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
        if (seen := lines.setdefault(identifier.casefold(), line)) != line:
            raise ValueError(
                f"{where}: {identifier} is also on line {seen}. "
                "Each student needs an id of their own."
            )
        students.append(Student(identifier, name, _aliases(row, name, is_canvas)))
    if not students:
        raise ValueError(f"{path} lists no students.")
    names = " and ".join(f'"{headings[heading]}"' for heading in parts) or "no column"
    used = f'ids from "{headings[ids]}", names' if ids else "no id column, so ids"
    return Roster(students, f"{used} from {names}")


def _aliases(row: dict[str, str], name: str, is_canvas: bool) -> list[str]:
    spellings = {row.get(heading, "") for heading in IDS}
    spellings |= {spelling.partition("@")[0] for spelling in spellings}
    # Canvas puts the family name first and Moodle puts it last.
    words = name.replace(",", " ").split()
    spellings |= {" ".join(words[cut:] + words[:cut]) for cut in range(len(words))}
    spellings |= {f"Group:{squash(row[h])}" for h in GROUPS if row.get(h)}
    canvas = row["id"] if is_canvas else row.get("canvasuserid")
    spellings.add(f"Canvas:{canvas}" if canvas else "")
    if participant := re.fullmatch(r"\D+ (\d+)", row.get("identifier", "")):
        spellings.add(f"Moodle:{participant[1]}")
    return sorted(spellings - {""})
