"""Mark one notebook: ask the sandbox what its answers do, and judge that out here."""

import hashlib
import pickle
import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from pgkit.lab.assignment import notebooks
from pgkit.lab.assignment.grading import doubts
from pgkit.lab.assignment.grading.notebook import MAX_TEXT, Notebook
from pgkit.lab.assignment.key import Assignment, Numbers
from pgkit.lab.assignment.sandbox import job as jobs
from pgkit.lab.assignment.sandbox.supervisor import Supervisor
from pgkit.lab.assignment.sandbox.walls import Walls
from pgkit.lab.judging import Trial, Verdict
from pgkit.lab.observing import Outcome
from pgkit.lab.source import standalone

MOST_TRIES = 25  # different answers to one exercise: beyond that it is guessing
JUDGING = threading.Lock()  # it seeds the global generators


@dataclass
class Marks:
    """One notebook's results. `failure` says why it has none."""

    verdicts: dict[str, Verdict] = field(default_factory=dict)
    work: dict[str, str] = field(default_factory=dict)  # written under each exercise
    unclaimed: str = ""  # text that answers no question
    notes: list[str] = field(default_factory=list)
    failure: str = ""
    shown: dict[str, str] = field(default_factory=dict)  # the same work, as HTML
    is_final: bool = False  # or a quieter machine, or a library, could change them


@dataclass
class Tries:
    """The best of one student's answers to one exercise."""

    trial: Trial
    seen: list[list[Outcome]] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    stopped: str = ""  # why a try did not end

    def add(self, outcomes: list[Outcome]) -> bytes:
        if len(outcomes) != len(self.trial.cases):
            return jobs.FAILED
        if outcomes not in self.seen:
            with JUDGING:
                verdict = self.trial.judge(outcomes)
            # Past the limit only the last answer counts, and it hears no verdict.
            self.seen[MOST_TRIES:], self.verdicts[MOST_TRIES:] = [outcomes], [verdict]
        index = self.seen.index(outcomes)
        if index == MOST_TRIES or not self.verdicts[index]:
            return jobs.FAILED
        return jobs.PASSED if self.verdicts[index].borrowed else jobs.SETTLED

    def best(self, is_touched: bool) -> Verdict:
        blank = Verdict(self.trial.exercise, "unanswered", 0, "")
        best = max(
            reversed(self.verdicts),  # of equals, the later
            key=lambda v: (v.credit, v.status != "unanswered", not v.borrowed),
            default=blank,
        )
        if self.stopped and best.status == "unanswered":
            return replace(blank, status="wrong", detail=f"Your answer {self.stopped}.")
        # A bug that was left as it came is not a wrong repair.
        return best if is_touched or best.credit or not self.trial.buggy else blank

    def troubles(self) -> list[str]:
        if len(self.seen) > MOST_TRIES:
            return [f"was tried with over {MOST_TRIES} different answers"]
        return [self.stopped] if self.stopped else []


class Marker:
    def __init__(
        self,
        assignment: Assignment,
        issued: set[str],
        walls: Walls,
        limits: jobs.Limits,
    ) -> None:
        ours = notebooks.student_notebook(assignment, "")
        self.assignment = assignment
        self.issued = issued | {cell["source"].strip() for cell in ours}
        self.walls, self.limits = walls, limits
        self.cancelled = threading.Event()
        self.trials = {e.name: e.trial(assignment.seed) for e in assignment.checked}
        self.questions = {
            exercise.name: jobs.Question(
                exercise.variable,
                trial.probe.__name__,
                standalone(trial.probe),
                pickle.dumps([case.arguments for case in trial.cases]),
                trial.watch,
            )
            for exercise in assignment.checked
            for trial in [self.trials[exercise.name]]
        }

    def mark(self, notebook: Notebook, numbers: Numbers) -> Marks:
        """Judge a notebook by these numbers. Threads may do so at once."""
        assignment, marks = self.assignment, Marks()
        tries, errors = self._run(notebook, numbers)
        added = dict(notebook.additions(assignment, self.issued))
        for name in assignment.points:
            texts = [cell.text for cell in added.values() if cell.section == name]
            marks.work[name] = _in_brief(texts)
        for exercise in assignment.checked:
            name, own = exercise.name, tries[exercise.name]
            is_touched = any(exercise.variable in cell.text for cell in added.values())
            verdict = marks.verdicts[name] = own.best(is_touched)
            notes = doubts.borrowings(exercise, verdict, marks.work[name])
            if not verdict:
                given = numbers.get(name, {})
                notes += doubts.of_answer(exercise, verdict, notebook, added, given)
                notes += own.troubles()
                cells = [n for n, cell in added.items() if cell.section == name]
                is_missing = not own.seen or (cells and verdict.status == "unanswered")
                if is_missing and not notes and not errors.keys() & cells:
                    notes.append(f"has no answer in {exercise.variable}")
            marks.notes += [f"{name} {note}" for note in notes]

        is_full = all(marks.verdicts.values())
        if not is_full:
            marks.notes += doubts.of_cells(errors, added)
        written = {exercise.name for exercise in assignment.written}
        prose = [
            c for c in added.values() if c.kind != "code" and c.section not in written
        ]
        marks.unclaimed = _in_brief(cell.text for cell in prose)
        # It could be the answer to a blank question, or to the one that it is under.
        has_a_blank = not all(marks.work[name] for name in written)
        if any(has_a_blank or not marks.verdicts.get(c.section, True) for c in prose):
            marks.notes.append("text that no question claims")
        if notebook.code_of_assignment not in ("", assignment.code):
            marks.notes.append("from another edition of this assignment")
        if assignment.draws and notebook.salt not in ("", assignment.salt):
            marks.notes.append("written with another --seed, so it has other numbers")
        passing = doubts.PASSING.search(" ".join([*marks.notes, *errors.values()]))
        marks.is_final = is_full or not passing
        return marks

    def _run(
        self, notebook: Notebook, numbers: Numbers
    ) -> tuple[dict[str, Tries], dict[str, str]]:
        """Each exercise's tries, and the error of each step that failed."""
        tries = {name: Tries(trial) for name, trial in self.trials.items()}
        cells = notebook.code
        for exercise in self.assignment.checked:
            if exercise.name in numbers:
                tries[exercise.name] = Tries(exercise.trial(0, numbers[exercise.name]))
            stand_in, call = notebooks.unchecked(exercise), exercise.check_call
            cells = {n: text.replace(stand_in, call) for n, text in cells.items()}
        job = jobs.Job(cells, dict(self.questions), self.limits)
        supervisor = Supervisor(
            self.walls, job, lambda name, seen: tries[name].add(seen), self.cancelled
        )
        supervisor.run()
        for step, error in supervisor.errors.items():
            if (name := step.partition(" at ")[0]) in tries:
                tries[name].stopped = error
        return tries, supervisor.errors


def _in_brief(texts: Iterable[str]) -> str:
    """The texts as one, with each pasted picture cut down to a name of its own."""

    def named(picture: re.Match[str]) -> str:
        return f"picture {hashlib.sha256(picture[0].encode()).hexdigest()[:8]}"

    return re.sub(r"data:image/[\w+]+;base64,[\w+/=]+", named, "\n\n".join(texts))[
        :MAX_TEXT
    ]
