"""What a person decided: `marks.csv`, and any other `*marks*.csv` beside it."""

import contextlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from pgkit.lab.assignment.grading.store import Store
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


def read_hand_marks(results: Path, assignment: Assignment) -> list[HandMarks]:
    comments = [f"{name} comment" for name in assignment.points]
    known = {squash(c): c for c in (*EXCEPTIONS, *comments, *assignment.points)}
    found = []
    for path in sorted(results.glob("*")):
        if not re.fullmatch(r"(?i)(?![.~]).*marks.*\.csv", path.name):
            continue
        table = read_table(path, {"student", *known})
        if "student" not in table.keys:
            raise ValueError(f'{path} has lost its "student" heading.')
        for line, cells in table.rows.items():
            student = cells[table.keys.index("student")]
            marks = HandMarks(student, f"{path}, line {line}")
            for heading, key, text in zip(table.header, table.keys, cells, strict=True):
                # A quote guards what a spreadsheet would take for a formula.
                text = re.sub(r"(^|[;\"\n])'(?=[ \t]*[-+=@])", r"\1", text)
                if text and key in known:
                    marks.cells[known[key]] = text
                elif text and key != "student":
                    marks.unknown[heading] = text
            _check(marks, assignment)
            found += [marks] if marks.cells or marks.unknown else []
    return found


def merge(lines: dict[str, list[HandMarks]], store: Store) -> dict[str, HandMarks]:
    """Join each student's lines. An entry that is new replaces one graded before."""
    before, now, merged = store.load("entries", dict) or {}, {}, {}
    for student, own in lines.items():
        marks = merged[student] = HandMarks(student, own[0].where)
        for column in dict.fromkeys(column for line in own for column in line.cells):
            key = f"{column} for {student}"
            entries = {_meaning(line[column]): line for line in own if line[column]}
            earlier = [entry for entry in before.pop(key, []) if entry in entries]
            first, *rivals = [e for e in entries if e not in earlier] or earlier[:1]
            if rivals:
                raise ValueError(
                    f"{entries[rivals[0]].where}: {student} already has {first} for "
                    f"{column}, in {entries[first].where}. Keep one of the two."
                )
            if earlier and first not in earlier:
                store.messages.append(f"{entries[first].where} replaces the {key}.")
            marks.cells[column] = entries[first][column]
            now[key] = list(dict.fromkeys([first, *earlier]))  # the one in force first
        marks.unknown = {h: text for line in own for h, text in line.unknown.items()}
    if before:
        gone = "; ".join(f"{key}: {entries[0]}" for key, entries in before.items())
        store.messages.append(f"Entries that have gone since the last grading: {gone}.")
    store.save("entries", now)
    return merged


def _meaning(text: str) -> str:
    """The same for "0,50" and "0.5", as a spreadsheet may write either."""
    with contextlib.suppress(ValueError):
        return f"{float(text.replace(',', '.')):g}"
    return text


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
