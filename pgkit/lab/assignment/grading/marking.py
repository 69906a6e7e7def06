"""Mark one notebook: ask the sandbox what its answers do, and judge that out here."""

import pickle
import re
import threading
from dataclasses import dataclass, field, replace

from pgkit.lab.assignment.grading.notebook import Notebook
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.assignment.sandbox.program import Program
from pgkit.lab.assignment.sandbox.runner import Job, Limits, Question
from pgkit.lab.assignment.sandbox.supervisor import Observations, supervise
from pgkit.lab.assignment.sandbox.walls import Walls
from pgkit.lab.exercise import Checked
from pgkit.lab.judging import Trial, Verdict
from pgkit.lab.numeric import Number
from pgkit.lab.source import standalone

NOT_INSTALLED = "which is not installed here"


@dataclass
class Marks:
    """One notebook's results. `failure` says why it has none."""

    results: dict[str, Verdict] = field(default_factory=dict)
    written: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    failure: str = ""

    @property
    def is_final(self) -> bool:
        """False if installing a library and grading again could change them."""
        return not any(note.endswith(NOT_INSTALLED) for note in self.notes)


class Marker:
    def __init__(self, assignment: Assignment, walls: Walls, limits: Limits) -> None:
        self.assignment, self.walls, self.limits = assignment, walls, limits
        self.cancelled = threading.Event()
        self.trials = {e.name: assignment.trial(e) for e in assignment.checked}
        self.questions = [_question(e, self.trials[e.name]) for e in assignment.checked]
        self.allowed = {e.name: _allowed_names(e) for e in assignment.checked}

    def observe(self, notebook: Notebook) -> Observations:
        """Run the notebook in a sandbox. Several threads may do so at once."""
        job = Job(notebook.code, self.questions, self.limits)
        return supervise(self.walls, job, self.cancelled)

    def mark(self, notebook: Notebook, seen: Observations, student: str = "") -> Marks:
        if not seen.finished:
            reasons = ", ".join(sorted(set(seen.stopped.values())))
            return Marks(failure=f"not graded: again and again it {reasons}")
        marks = Marks(written=notebook.written_answers(self.assignment))
        for exercise in self.assignment.checked:
            result, notes = self._judge(exercise, notebook, seen, student)
            marks.results[exercise.name] = result
            marks.notes += [f"{exercise.name} {note}" for note in notes]
        for step, reason in seen.stopped.items():
            note = f"a statement {reason} and was left out"
            if step.startswith("statement") and note not in marks.notes:
                marks.notes.append(note)
        if self.assignment.checked and not any(
            r.credit for r in marks.results.values()
        ):
            blank = all(r.status == "unanswered" for r in marks.results.values())
            marks.notes.append("nothing answered" if blank else "no answer is right")
        if notebook.code_of_assignment not in ("", self.assignment.code):
            marks.notes.append("from another edition of this assignment")
        return marks

    def _judge(
        self, exercise: Checked, notebook: Notebook, seen: Observations, student: str
    ) -> tuple[Verdict, list[str]]:
        """The better of a student's candidate answers, and what to look at in it."""
        name, trial = exercise.name, self.trials[exercise.name]
        if isinstance(exercise, Number):
            trial = self.assignment.trial(exercise, student)
        candidates = seen.outcomes.get(name, {})
        results = {
            candidate: trial.judge(outcomes)
            for candidate, outcomes in candidates.items()
            if len(outcomes) == len(trial.cases)
        }
        if not results:
            if reason := seen.stopped.get(f"exercise {name}"):
                return Verdict(name, "wrong", 0, f"Your answer {reason}."), [reason]
            detail = f"The notebook gives no value to {exercise.variable}."
            return Verdict(name, "unanswered", 0, detail), []

        best = max(results, key=lambda c: _rank(results[c]))
        result, notes = results[best], []
        if used := set(seen.uses[name][best]) - self.allowed[name]:
            notes.append(f"calls {', '.join(sorted(used)[:3])}")
        # Colab has many libraries that the instructor's Python may lack.
        if module := re.search(r"No module named '(?!pgkit)([\w.]+)'", result.detail):
            notes.append(f"needs {module[1]}, {NOT_INSTALLED}")
        untouched = trial.buggy and exercise.starter in notebook.code
        if untouched and trial.behaves_like(trial.buggy, candidates[best]):
            result = replace(result, status="unanswered")
        return result, notes


def _rank(result: Verdict) -> tuple[float, bool]:
    return result.credit, result.status != "unanswered"


def _question(exercise: Checked, trial: Trial) -> Question:
    return Question(
        exercise.name,
        exercise.variable,
        exercise.starter,
        trial.probe.__name__,
        standalone(trial.probe),
        pickle.dumps([case.arguments for case in trial.cases]),
    )


def _allowed_names(exercise: Checked) -> set[str]:
    """The parts of pgkit that an exercise itself uses, or tells students to use."""
    names = set(re.findall(r"pgkit(?:\.\w+)+", exercise.prompt + exercise.hint))
    for cell in (exercise.starter, exercise.solution):
        names |= Program([cell], []).pgkit_names(exercise.variable)
    return names
