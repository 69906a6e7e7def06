"""Exercises whose answer is a function or a class, to write or to repair."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pgkit.lab.exercise import Checked, Parameters
from pgkit.lab.judging import TOLERANCE, Case, Trial, difference, show, with_arrays
from pgkit.lab.observing import call, observe
from pgkit.lab.source import Code

Cases = Iterable[tuple[Any, ...]]


@dataclass(eq=False, repr=False, kw_only=True)
class Function(Checked):
    """A function or class to write."""

    kind = "function"

    cases: Callable[[np.random.Generator], Cases]
    probe: Code | None = None
    judge: Callable[..., str | None] | None = None
    tolerance: float = TOLERANCE

    def trial(self, seed: int = 0, parameters: Parameters | None = None) -> Trial:
        cases = [self._case(case) for case in self.cases(np.random.default_rng(seed))]
        if not cases:
            raise ValueError(f"{self.name} has no cases.")
        return self._trial_of_code(self.probe or call, cases, tolerance=self.tolerance)

    def _case(self, arguments: tuple[Any, ...]) -> Case:
        if not isinstance(arguments, tuple):
            raise ValueError(f"Each case of {self.name} must be a tuple of arguments.")
        names = list(inspect.signature(self.probe or self.answer).parameters)
        names = names[1:] if self.probe else names
        shown = "\n".join(
            f"{name} = {show(value)}"
            for name, value in zip(names, arguments, strict=False)
        )

        if judge := self.judge:
            return Case(arguments, shown, lambda value: judge(value, *arguments))
        outcome = observe(self.answer, self.probe or call, arguments)
        if "value" not in outcome:
            raise ValueError(f"The answer of {self.name} fails on {shown}: {outcome}")
        expected = with_arrays(outcome["value"])
        return Case(
            arguments, shown, lambda value: difference(value, expected, self.tolerance)
        )


@dataclass(eq=False, repr=False, kw_only=True)
class Bug(Function):
    """Code that runs without complaint and is wrong. The learner repairs it."""

    kind = "bug"

    buggy: Code

    def __post_init__(self) -> None:
        super().__post_init__()
        self.scaffold = self.buggy

    def trial(self, seed: int = 0, parameters: Parameters | None = None) -> Trial:
        trial = super().trial(seed)
        trial.buggy = self.buggy
        return trial
