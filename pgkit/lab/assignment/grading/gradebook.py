"""One row for each student, and one for each further notebook that they sent."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from pgkit.lab.assignment.grading.hand_marks import HandMarks, merge
from pgkit.lab.assignment.grading.marking import Marks
from pgkit.lab.assignment.grading.matching import Submission
from pgkit.lab.assignment.grading.store import Store, digest
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.assignment.roster import Roster, Student

MISSING = "missing: nothing handed in"


@dataclass(eq=False)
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
        if self.by_hand.is_excused or (self.marks.failure and not self.scores):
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
        # Marks may have been entered before a file was matched to its student.
        labels = {sent.label: sent.student for sent, _ in marked if not sent.is_shared}
        lines = defaultdict(list)
        for line in hand_marks:
            name, spare = re.findall(r"(?s)^(.*?)( \(duplicate \d+\))?$", line.student)[
                0
            ]
            lines[self._student(name, line.where, grouped, labels) + spare].append(line)
        by_hand = merge(lines, store)
        for student, rows in grouped.items():
            self._add(student, rows, by_hand.get(student, HandMarks(student)))
        for row in self.rows:
            row.by_hand = by_hand.get(row.student, row.by_hand)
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

    def _student(
        self, name: str, where: str, students: Collection[str], labels: dict[str, str]
    ) -> str:
        if name in students or name in labels:
            return name if name in students else labels[name]
        # A spreadsheet may have dropped an id's leading zeros or its guarding quote.
        listed = Roster([Student(student, "", []) for student in students])
        if len(found := listed.called(name) or self.roster.called(name)) != 1:
            problem = "could be several students" if found else "is not in this class"
            raise ValueError(f"{where}: {name} {problem}.")
        return found.pop()

    def _add(self, student: str, rows: list[Row], by_hand: HandMarks) -> None:
        name = by_hand["file"]
        chosen = [r for r in rows if name and r.sent and r.sent.file.is_called(name)]
        if name and len(chosen) != 1:
            raise ValueError(f"{by_hand.where}: {name} is not one file of {student}'s.")

        def rank(row: Row) -> tuple[Any, ...]:
            """The best, then the one with the most written answers, then the last."""
            assert row.sent
            work, order, file = row.marks.work, row.sent.sender.order, row.sent.file
            written = sum(bool(work.get(e.name)) for e in self.assignment.written)
            later = len(order), order, file.saved, len(file.path), file.path
            return row in chosen, row.total is not None, row.total or 0, written, later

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
            work, written = row.marks.work, [e.name for e in self.assignment.written]
            answered = any(work.get(name) for name in written)
            # An answer that was overlooked must not pass for one that earned nothing,
            # and it may stand under another question, or in another file.
            if row.marks.failure:
                to_mark = list(self.assignment.points) if row.scores else []
            else:
                has_more = row.marks.unclaimed or (row.sent and row.sent.extras)
                to_mark = written if answered or has_more else []
            for name in to_mark if not row.is_spare else ():
                if name not in row.scores and self.assignment.points[name]:
                    row.awaits_a_mark = True
                    row.notes += [f"{name} is not marked yet"] * (name not in uncounted)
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
