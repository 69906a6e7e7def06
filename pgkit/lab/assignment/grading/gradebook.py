"""One row for each student, and one for each further notebook that they sent."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from pgkit.lab.assignment.grading.marking import Marks
from pgkit.lab.assignment.grading.names import Submission
from pgkit.lab.assignment.key import Assignment, valid_points
from pgkit.lab.assignment.roster import Student, read_table, squash

# Each mark that a person gave: its line in the file, the student, exercise and points.
HandMark = tuple[int, str, str, float]


@dataclass
class Row:
    student: str
    name: str
    file: str
    marks: Marks
    notes: list[str]
    scores: dict[str, float]
    by_hand: set[str] = field(default_factory=set)
    is_spare: bool = False

    @property
    def status(self) -> str:
        if self.marks.failure:
            return "; ".join([self.marks.failure, *self.notes])
        return "; ".join(self.notes) or "ok"

    @property
    def total(self) -> float | None:
        """None, and never zero, for work that could not be graded."""
        if self.marks.failure and not self.scores:
            return None
        return round(sum(self.scores.values()), 2)


class Gradebook:
    def __init__(
        self,
        assignment: Assignment,
        roster: list[Student],
        marked: list[tuple[Submission, Marks]],
    ) -> None:
        self.assignment = assignment
        names = {student.id: student.name for student in roster}
        grouped: dict[str, list[Row]] = defaultdict(list, {id: [] for id in names})
        for submission, marks in marked:
            scores = {
                name: round(result.credit * assignment.points[name], 2)
                for name, result in marks.results.items()
            }
            student, notes = submission.student, submission.notes + marks.notes
            path, name = submission.file.path, names.get(student, "")
            grouped[student].append(Row(student, name, path, marks, notes, scores))

        self.rows: list[Row] = []
        for student, rows in grouped.items():
            if not rows:
                missing = Marks(failure="missing: nothing handed in")
                rows = [Row(student, names[student], "", missing, [], {})]
            rows.sort(key=lambda row: (row.total is None, -(row.total or 0)))
            best, *others = rows
            if others:
                note = f"duplicate: the best of {len(rows)} files is {best.file}"
                best.notes.insert(0, note)
            for number, row in enumerate(others, 1):
                row.student, row.is_spare = f"{student} (duplicate {number})", True
                row.notes.insert(0, f"duplicate: {row.file} is not counted")
            self.rows += rows

    @property
    def uncounted(self) -> list[str]:
        """A written exercise counts for everyone once anyone has a mark for it."""
        counted = {exercise.name for exercise in self.assignment.checked}
        counted.update(*(row.by_hand for row in self.rows))
        return [name for name in self.assignment.points if name not in counted]

    @property
    def maximum(self) -> float:
        points, uncounted = self.assignment.points, self.uncounted
        return round(sum(points[name] for name in points if name not in uncounted), 2)

    def add_hand_marks(self, hand_marks: list[HandMark], path: Path) -> None:
        # A spreadsheet may have dropped an id's leading zeros or its guarding quote.
        rows = {squash(row.student): row for row in self.rows}
        rows |= {row.student: row for row in self.rows}
        for line, student, exercise, points in hand_marks:
            row = rows.get(student) or rows.get(squash(student))
            if row is None:
                raise ValueError(
                    f"{path}, line {line}: {student} is not in this class."
                )
            row.scores[exercise] = points
            row.by_hand.add(exercise)
        # An answer that was overlooked must not pass for one that earned nothing.
        uncounted = self.uncounted
        for row in self.rows:
            row.notes += [
                f"{name} is not marked yet"
                for name, text in row.marks.written.items()
                if text and not row.is_spare and name not in (*row.scores, *uncounted)
            ]


def read_hand_marks(path: Path, assignment: Assignment) -> list[HandMark]:
    if not path.exists():
        return []
    table = read_table(path, lambda headings: "student" in headings)
    if table is None:
        raise ValueError(f'{path} has lost its "student" heading.')
    marks, seen = [], set()
    for line, row in table:
        for exercise, most in assignment.points.items():
            if not (text := row.get(squash(exercise))):
                continue
            try:
                points = valid_points(text.replace(",", "."))
                if points > most:
                    raise ValueError(f"{exercise} is worth {most:g}, not {text}.")
                if (row["student"], exercise) in seen:
                    raise ValueError(f"{row['student']} already has this mark.")
            except ValueError as error:
                raise ValueError(f"{path}, line {line}: {error}") from None
            seen.add((row["student"], exercise))
            marks.append((line, row["student"], exercise, points))
    return marks
