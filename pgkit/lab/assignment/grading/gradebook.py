"""One row for each student, and one for each further notebook that they sent."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from pgkit.lab.assignment.grading.hand_marks import HandMarks
from pgkit.lab.assignment.grading.marking import Marks
from pgkit.lab.assignment.grading.matching import Submission
from pgkit.lab.assignment.grading.store import Store, digest
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.assignment.roster import Roster, Student

MISSING = "missing: nothing handed in"


@dataclass
class Row:
    student: str
    name: str
    marks: Marks
    sent: Submission | None = None
    notes: list[str] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    by_hand: dict[str, tuple[float, int]] = field(default_factory=dict)
    is_spare: bool = False

    @property
    def status(self) -> str:
        return "; ".join(filter(None, [self.marks.failure, *self.notes])) or "ok"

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
        roster: Roster,
        marked: list[tuple[Submission, Marks]],
    ) -> None:
        self.assignment, self.roster, self.rows = assignment, roster, list[Row]()
        grouped = defaultdict[str, list[Row]](list, {id: [] for id in roster.names})
        for sent, marks in marked:
            name = roster.names.get(sent.student, "")
            row = Row(sent.student, name, marks, sent, sent.notes + marks.notes)
            for name, verdict in marks.verdicts.items():
                row.scores[name] = round(verdict.credit * assignment.points[name], 2)
            if sent.extras:
                names = ", ".join(file.parts[-1] for file in sent.extras[:5])
                row.notes.append(f"a file that no question claims: {names}")
            grouped[sent.student].append(row)

        for student, rows in grouped.items():
            best, *others = sorted(rows, key=self._rank, reverse=True) or [
                Row(student, roster.names[student], Marks(failure=MISSING))
            ]
            for number, row in enumerate(others, 1):
                assert best.sent and row.sent
                row.student, row.is_spare = f"{student} (duplicate {number})", True
                row.notes.insert(0, f"duplicate: {row.sent.file.path} is not counted")
                if number == 1:
                    note = f"duplicate: the best of {len(rows)} files is"
                    best.notes.insert(0, f"{note} {best.sent.file.path}")
            self.rows += [best, *others]

    def _rank(self, row: Row) -> tuple[Any, ...]:
        """The best notebook, then the one with most written answers, then the last."""
        assert row.sent
        written = sum(bool(row.marks.work.get(e.name)) for e in self.assignment.written)
        order, file = row.sent.sender.order, row.sent.file
        later = len(order), order, file.saved, len(file.path), file.path
        return row.total is not None, row.total or 0, written, later

    @property
    def uncounted(self) -> list[str]:
        """A written exercise counts for everyone once anyone has a mark for it."""
        marked = {name for row in self.rows for name in row.by_hand}
        return [e.name for e in self.assignment.written if e.name not in marked]

    @property
    def maximum(self) -> float:
        points, uncounted = self.assignment.points, self.uncounted
        return round(sum(points[name] for name in points if name not in uncounted), 2)

    def add_hand_marks(self, hand_marks: list[HandMarks], store: Store) -> None:
        rows = {row.student: row for row in self.rows}
        # A spreadsheet may have dropped an id's leading zeros or its guarding quote.
        listed = Roster([Student(student, "", []) for student in rows])
        for marks in hand_marks:
            found = {marks.student} & rows.keys() or listed.called(marks.student)
            if len(found := found or self.roster.called(marks.student)) != 1:
                problem = (
                    "could be several students" if found else "is not in this class"
                )
                raise ValueError(f"{marks.where}: {marks.student} {problem}.")
            row = rows[found.pop()]
            if marks.points.keys() & row.by_hand.keys():
                raise ValueError(f"{marks.where}: {row.student} already has this mark.")
            row.by_hand |= marks.points
            row.scores |= {name: points for name, (points, _) in marks.points.items()}
            for heading in marks.unknown:
                note = f'the column "{heading}" of marks.csv is no exercise'
                row.notes.append(note)
                store.messages.append(f"Nothing in it counts: {note}.")
        self._note_what_changed(store)

        uncounted = self.uncounted
        for row in self.rows:
            # An answer that was overlooked must not pass for one that earned nothing.
            row.notes += [
                f"{e.name} is not marked yet"
                for e in self.assignment.written
                if row.marks.work.get(e.name)
                and not (row.is_spare or e.name in (*row.scores, *uncounted))
            ]
            verdicts = row.marks.verdicts.values()
            if verdicts and not row.total and not any(v.credit for v in verdicts):
                if any(row.marks.work[e.name] for e in self.assignment.written):
                    row.notes.append("no checked answer is right")
                elif any(verdict.status != "unanswered" for verdict in verdicts):
                    row.notes.append("no answer is right")
                else:
                    row.notes.append("nothing answered")

    def _note_what_changed(self, store: Store) -> None:
        """A mark belongs to the answer that was on show when it was entered."""
        history = store.load("answers", dict) or {}
        for row in self.rows:
            files = [file.text() for file in row.sent.extras] if row.sent else []
            for name in self.assignment.points:
                answer = digest(
                    row.marks.work.get(name, ""), row.marks.unclaimed, *files
                )
                key, mark = f"{name} {row.student}", list(row.by_hand.get(name, ()))
                shown, last_mark, marked = history.get(key, (answer, [], answer))
                marked = marked if mark == last_mark else shown
                history[key] = answer, mark, marked
                if mark and marked != answer:
                    row.notes.append(f"{name} has changed since it was marked by hand")
        store.save("answers", history)
