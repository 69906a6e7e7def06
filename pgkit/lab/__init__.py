"""Exercises, and the kit that turns them into assignments and grades."""

import sys
from typing import Any

from pgkit.lab.catalog import exercises_in, find
from pgkit.lab.estimators import Estimator, random_mdp
from pgkit.lab.exercise import Checked, Exercise, Written
from pgkit.lab.functions import Bug, Cases, Function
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

    The result is true if the answer passes. A wrong or missing answer never raises.
    A notebook shows the result, and in a script it is printed.
    An assignment that gives you your own numbers passes them as keywords.
    """
    exercise = name if isinstance(name, Exercise) else find(name)
    if not isinstance(exercise, Checked):
        raise ValueError(f"{exercise.name} has a written answer, which a person marks.")
    trial = exercise.trial(parameters=numbers)
    result = trial.judge(trial.run(answer))
    if not hasattr(sys, "ps1"):  # a notebook or prompt shows the result; a script won't
        print(result)
    return result
