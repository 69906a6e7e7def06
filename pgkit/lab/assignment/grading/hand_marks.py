"""What a person decided: `marks.csv`, and any other `marks*.csv` beside it."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from pgkit.lab.assignment.key import Assignment, valid_points
from pgkit.lab.assignment.tables import read_table, squash

EXCEPTIONS = ("comment", "adjustment", "reason", "excused", "file")
YES, NO = ("yes", "y", "x", "ex", "true", "1", "excused"), ("", "no", "n", "false", "0")
ADJUSTMENT = re.compile(r"([-+]?\d{1,6}(?:\.\d+)?) ?(%?)")


def columns(assignment: Assignment) -> list[str]:
    comments = [f"{exercise.name} comment" for exercise in assignment.written]
    return [*assignment.points, *comments, *EXCEPTIONS]


@dataclass
class HandMarks:
    """All that was entered for one student, as text, by column."""

    student: str
    where: str = ""
    cells: dict[str, str] = field(default_factory=dict)
    unknown: dict[str, str] = field(default_factory=dict)  # columns that mean nothing

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def points(self, name: str) -> float:
        """A "!" after a mark says that it stands although the answer has changed."""
        return valid_points(self[name].rstrip("!").replace(",", "."), self.where)

    @property
    def is_excused(self) -> bool:
        return self["excused"].casefold() in YES

    def adjustment(self, total: float) -> float:
        text = (self["adjustment"] or "0").replace(",", ".").replace("−", "-")
        if not (match := ADJUSTMENT.fullmatch(text)):
            raise ValueError(
                f"{self.where}: write an adjustment as -1 or -10%, not {text}."
            )
        return round(float(match[1]) * (total / 100 if match[2] else 1), 2)

    def add(self, other: "HandMarks") -> None:
        """Take in another line for the same student, as from another assistant."""
        for column, text in other.cells.items():
            if self.cells.setdefault(column, text).replace(",", ".") != text.replace(
                ",", "."
            ):
                raise ValueError(
                    f"{other.where}: {other.student} already has {self[column]} for "
                    f"{column}, in {self.where}. Keep one of the two."
                )
        self.where, self.unknown = (
            self.where or other.where,
            self.unknown | other.unknown,
        )


def read_hand_marks(results: Path, assignment: Assignment) -> list[HandMarks]:
    comments = [f"{name} comment" for name in assignment.points]
    known = {
        squash(name): name for name in (*EXCEPTIONS, *comments, *assignment.points)
    }
    found = []
    for path in sorted(results.glob("marks*.csv")):
        table = read_table(path, {"student", *known})
        if "student" not in table.keys:
            raise ValueError(f'{path} has lost its "student" heading.')
        for line, cells in table.rows.items():
            marks = HandMarks(
                cells[table.keys.index("student")], f"{path}, line {line}"
            )
            for heading, key, text in zip(table.header, table.keys, cells, strict=True):
                # A quote guards what a spreadsheet would take for a formula.
                text = re.sub(r"(^|[;\"\n])'(?=[ \t]*[-+=@])", r"\1", text)
                if text and key != "student":
                    (marks.cells if key in known else marks.unknown)[
                        known.get(key, heading)
                    ] = text
            _check(marks, assignment)
            found += [marks] if marks.cells or marks.unknown else []
    return found


def _check(marks: HandMarks, assignment: Assignment) -> None:
    for name, most in assignment.points.items():
        if marks[name] and marks.points(name) > most:
            raise ValueError(
                f"{marks.where}: {name} is worth {most:g}, not {marks[name]}."
            )
    if marks["excused"].casefold() not in YES + NO:
        raise ValueError(f"{marks.where}: write yes or no, not {marks['excused']}.")
    if marks.adjustment(100) and not marks["reason"]:
        raise ValueError(f"{marks.where}: give a reason for the adjustment.")
