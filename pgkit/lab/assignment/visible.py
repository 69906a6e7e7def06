"""What a notebook carries so that students can check work without holding answers."""

from typing import Any

from pgkit.lab import homework
from pgkit.lab.assignment.key import Assignment
from pgkit.lab.catalog import OWN
from pgkit.lab.estimators import Estimator
from pgkit.lab.exercise import Checked
from pgkit.lab.judging import same, show, with_arrays
from pgkit.lab.numeric import Number
from pgkit.lab.observing import observe
from pgkit.lab.source import standalone

VISIBLE_CASES = 3
HINT = "<details><summary>Hint</summary>"


def with_hint(prompt: str, hint: str) -> str:
    return f"{prompt}\n\n{HINT}\n\n{hint}\n\n</details>"


def packed_homework(assignment: Assignment) -> str:
    """The argument of `homework.begin`, or "" if the book's own checks will do."""
    pencil = {
        e.name: {"text": with_hint(*e.templates), "draw": [*assignment.draws[e.name]]}
        for e in assignment.checked
        if isinstance(e, Number) and e.name in assignment.draws
    }
    own = {e.name: _own_check(e) for e in assignment.checked if e.chapter == OWN}
    return homework.pack((pencil, own)) if pencil or own else ""


def _own_check(exercise: Checked) -> str:
    """A few inputs and their right results: data, and none of the answer's code."""
    trial = exercise.trial()
    cases = [(case.arguments, case.shown) for case in trial.cases]
    if isinstance(exercise, Estimator):  # single batches, where the audit has them all
        batches = [batch for (listed,), _ in cases for batch in listed]
        batches.sort(key=lambda batch: -batch["mask"].sum())
        spread = batches[:: len(batches) // 20 + 1]  # neighbours are much alike
        cases = [(([batch],), show(batch)) for batch in spread]
    # A pencil problem's one result is its solution, and a judge's code may hold one.
    is_compared = not isinstance(exercise, Number) and not getattr(exercise, "judge", 0)

    def result(answer: Any, arguments: tuple[Any, ...]) -> Any:
        return observe(answer, trial.probe, arguments).get("value")

    def expected(arguments: tuple[Any, ...]) -> Any:
        return with_arrays(result(exercise.answer, arguments)) if is_compared else None

    if is_compared and trial.buggy:  # first those that the starter fails
        cases.sort(key=lambda c: same(result(trial.buggy, c[0]), expected(c[0])))
    return homework.pack(
        {
            "probe": trial.probe.__name__,
            "probe_source": standalone(trial.probe),
            "cases": [(*case, expected(case[0])) for case in cases[:VISIBLE_CASES]],
            "is_compared": is_compared,
            "tolerance": trial.tolerance,
            "forbidden": dict(trial.forbidden),
        }
    )
