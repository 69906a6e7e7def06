"""Exercises, and the kit that turns them into assignments and grades."""

import os
import sys
from typing import Any

from pgkit.lab.catalog import exercises_in, find
from pgkit.lab.estimators import Estimator, random_mdp
from pgkit.lab.exercise import Checked, Exercise, Written
from pgkit.lab.functions import Bug, Cases, Function
from pgkit.lab.homework import CURRENT, UNSIGNED
from pgkit.lab.judging import Verdict
from pgkit.lab.numeric import Number, steps

__all__ = [
    "Bug",
    "Cases",
    "Estimator",
    "Exercise",
    "Function",
    "Number",
    "Verdict",
    "Written",
    "check",
    "exercises_in",
    "random_mdp",
    "steps",
]


def check(name: str | Exercise, answer: object, /, **numbers: Any) -> Verdict:
    """Check an answer to an exercise, and say what is wrong with it.

    The verdict is true if the answer passes. A wrong or missing answer never raises.
    It is shown once, in a notebook or a script, wherever the call is.
    A pencil problem can be given other numbers than the book's, as keywords.
    """
    verdict = _judge(name, answer, numbers)
    if os.environ.get("NBGRADER_VALIDATING") and verdict.status in (
        "wrong",
        "unanswered",
    ):
        raise AssertionError(verdict)  # Validate counts any quiet cell as a pass
    if (ipython := sys.modules.get("IPython")) and ipython.get_ipython():
        verdict._ipython_display_()
    # Python's own prompt echoes what is typed at it. Nothing else does.
    elif not hasattr(sys, "ps1") or sys._getframe(1).f_code.co_name != "<module>":
        encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
        print(repr(verdict).encode(encoding, "backslashreplace").decode(encoding))
    return verdict


def _judge(name: str | Exercise, answer: object, numbers: dict[str, Any]) -> Verdict:
    if isinstance(name, str) and not numbers:  # it may be part of an assignment
        if name in CURRENT.pencil and not CURRENT.student:
            return Verdict(name, "unanswered", 0.0, UNSIGNED)
        if name in CURRENT.own:
            return CURRENT.check_own(name, answer)
        numbers = CURRENT.numbers(name)
    exercise = name if isinstance(name, Exercise) else find(name)
    if not isinstance(exercise, Checked):
        raise ValueError(f"{exercise.name} has a written answer, which a person marks.")
    trial = exercise.trial(parameters=numbers)
    return trial.judge(trial.run(answer))
