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
    marks: Marks
    sent: Submission | None = None
    name: str = ""
    notes: list[str] = field(default_factory=list)
    scores: dict[str, float] = field(default_factory=dict)
    by_hand: HandMarks = field(default_factory=lambda: HandMarks(""))
    files: list[str] = field(default_factory=list)  # all that could have counted
    is_spare: bool = False
    awaits_a_mark: bool = False

    @property
    def status(self) -> str:
        if self.by_hand.is_excused:
            return "excused"
        return "; ".join(filter(None, [self.marks.failure, *self.notes])) or "ok"

    @property
    def adjustment(self) -> float:
        return self.by_hand.adjustment(sum(self.scores.values()))

    @property
    def total(self) -> float | None:
        """None, and never zero, for work that could not be graded or is excused."""
        is_ungraded = self.marks.failure and not (
            self.scores or self.by_hand["adjustment"]
        )
        if is_ungraded or self.by_hand.is_excused:
            return None
        return max(round(sum(self.scores.values()) + self.adjustment, 2), 0.0)


class Gradebook:
    def __init__(
        self,
        assignment: Assignment,
        roster: Roster,
        marked: list[tuple[Submission, Marks]],
        hand_marks: list[HandMarks],
        store: Store,
    ) -> None:
        self.assignment, self.roster, self.rows = assignment, roster, list[Row]()
        grouped = defaultdict[str, list[Row]](list, {id: [] for id in roster.names})
        for sent, marks in marked:
            row = Row(sent.student, marks, sent, notes=sent.notes + marks.notes)
            for name, verdict in marks.verdicts.items():
                row.scores[name] = round(verdict.credit * assignment.points[name], 2)
            if sent.extras:
                names = ", ".join(file.parts[-1] for file in sent.extras[:5])
                row.notes.append(f"a file that no question claims: {names}")
            grouped[sent.student].append(row)
        chosen = {
            (student := self._student(marks, grouped)): self._choose(
                student, marks, grouped
            )
            for marks in hand_marks
            if marks["file"]
        }
        for student, rows in grouped.items():
            if rows or student in roster.names:
                self._add(student, rows, chosen.get(student))
        by_student = {row.student: row for row in self.rows}
        for line in hand_marks:
            by_student[self._student(line, by_student)].by_hand.add(line)
        for row in self.rows:
            marked_by_hand = filter(row.by_hand.__getitem__, assignment.points)
            row.scores |= {name: row.by_hand.points(name) for name in marked_by_hand}
        self._add_notes(store)

    @property
    def uncounted(self) -> list[str]:
        """A written exercise counts for everyone once anyone has a mark for it."""
        marked = {name for row in self.rows for name in row.scores}
        return [e.name for e in self.assignment.written if e.name not in marked]

    @property
    def maximum(self) -> float:
        points, uncounted = self.assignment.points, self.uncounted
        return round(sum(points[name] for name in points if name not in uncounted), 2)

    def _student(self, marks: HandMarks, students: dict[str, Any]) -> str:
        if marks.student in students:
            return marks.student
        # A spreadsheet may have dropped an id's leading zeros or its guarding quote.
        listed = Roster([Student(student, "", []) for student in students])
        found = listed.called(marks.student) or self.roster.called(marks.student)
        if len(found) != 1:
            problem = "could be several students" if found else "is not in this class"
            raise ValueError(f"{marks.where}: {marks.student} {problem}.")
        return found.pop()

    def _choose(
        self, student: str, marks: HandMarks, grouped: dict[str, list[Row]]
    ) -> Row:
        """The file that is to count: one of their own, or one that matched nobody."""
        unmatched = [label for label in grouped if label not in self.roster.names]
        for labels in [student], unmatched:
            found = [
                (label, row)
                for label in labels
                for row in grouped[label]
                if row.sent and f"/{row.sent.file.path}".endswith(f"/{marks['file']}")
            ]
            if len(found) == 1:
                ((label, row),) = found
                grouped[label].remove(row)
                grouped[student].append(row)
                row.notes = [note for note in row.notes if "not matched" not in note]
                return row
        raise ValueError(
            f"{marks.where}: {marks['file']} is not one file of {student}'s."
        )

    def _add(self, student: str, rows: list[Row], chosen: Row | None) -> None:
        def rank(row: Row) -> tuple[Any, ...]:
            """The best, then the one with the most written answers, then the last."""
            assert row.sent
            work, order, file = row.marks.work, row.sent.sender.order, row.sent.file
            written = sum(bool(work.get(e.name)) for e in self.assignment.written)
            later = len(order), order, file.saved, len(file.path), file.path
            return row is chosen, row.total is not None, row.total or 0, written, later

        rows = sorted(rows, key=rank, reverse=True) or [
            Row(student, Marks(failure=MISSING))
        ]
        files = [row.sent.file.path for row in rows if row.sent]
        for number, row in enumerate(rows):
            row.student, row.name = student, self.roster.names.get(student, "")
            if number:
                row.student, row.is_spare = f"{student} (duplicate {number})", True
                row.notes.insert(0, f"duplicate: {files[number]} is not counted")
            elif files[1:] and not chosen:
                row.notes.insert(
                    0, f"duplicate: the best of {len(rows)} files is {files[0]}"
                )
        rows[0].files = files
        self.rows += rows

    def _add_notes(self, store: Store) -> None:
        uncounted, history = self.uncounted, store.load("answers", dict) or {}
        for row in self.rows:
            for heading in row.by_hand.unknown:
                row.notes.append(f'the column "{heading}" of marks.csv is no exercise')
                store.messages.append(f"Nothing in it counts: {row.notes[-1]}.")
            row.notes += [
                f"{name} has changed since it was marked by hand"
                for name in self._changed(row, history)
            ]
            # An answer that was overlooked must not pass for one that earned nothing.
            answered = [
                e.name for e in self.assignment.written if row.marks.work.get(e.name)
            ]
            for name in answered:
                if not row.is_spare and name not in (*row.scores, *uncounted):
                    row.notes.append(f"{name} is not marked yet")
                    row.awaits_a_mark = True
            verdicts = row.marks.verdicts.values()
            if verdicts and not row.total and not any(v.credit for v in verdicts):
                is_blank = all(verdict.status == "unanswered" for verdict in verdicts)
                note = "nothing answered" if is_blank else "no answer is right"
                row.notes.append("no checked answer is right" if answered else note)
        store.save("answers", history)

    def _changed(self, row: Row, history: dict[str, Any]) -> list[str]:
        """A mark belongs to the answer that was on show when it was entered."""
        changed, extras = [], row.sent.extras if row.sent else []
        elsewhere = digest(row.marks.unclaimed, *(file.text() for file in extras))
        for name in self.assignment.points:
            answer = digest(row.marks.work.get(name, ""), elsewhere)
            key, text = f"{name} {row.student}", row.by_hand[name]
            mark = [row.by_hand.points(name), text.count("!")] if text else []
            shown, last_mark, marked = history.get(key, (answer, [], answer))
            marked = marked if mark == last_mark else shown
            history[key] = answer, mark, marked
            changed += [name] if mark and marked != answer else []
        return changed
