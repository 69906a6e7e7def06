"""Exercises whose answer is an advantage function, judged by the exact audit."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pgkit.lab.exercise import Checked, Parameters
from pgkit.lab.judging import TOLERANCE, Case, Trial, indented, same, show
from pgkit.lab.observing import call_on_batches, observe
from pgkit.lab.source import Code

# Imported when used: gymnasium would double the sandbox's start-up time.
if TYPE_CHECKING:
    from pgkit.exact import Audit, TabularMDP

Problem = tuple["TabularMDP", Any, dict[str, Any]]
INPUTS = ("rewards", "mask", "values", "q_values", "gamma", "lam")


def random_mdp(rng: np.random.Generator, horizon: int = 2) -> TabularMDP:
    """Three states and two actions, with few enough trajectories to audit quickly.

    State 2 is terminal. From the start, action 0 leads to state 0 or 1, and action 1
    leads to state 1 or ends the episode, so episodes differ in length.
    """
    from pgkit.exact import TabularMDP

    stay, go_on = rng.uniform(0.25, 0.75, 2).round(2)
    transitions = [
        [[stay, 1 - stay, 0], [0, go_on, 1 - go_on]],
        [[1, 0, 0], [0, 0, 1]],
        [[0, 0, 1], [0, 0, 1]],
    ]
    rewards = np.zeros((3, 2))
    rewards[:2] = rng.choice([-3, -2, -1, 1, 2, 3, 4, 5, 6], (2, 2), replace=False)
    return TabularMDP([1, 0, 0], transitions, rewards, [False, False, True], horizon)


@dataclass(eq=False, repr=False, kw_only=True)
class Estimator(Checked):
    """An advantage function, right if its gradient estimate has the right moments."""

    kind = "estimator"

    settings: Iterable[dict[str, Any]] = ({"episodes_per_update": 1},)
    buggy: Code | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.buggy:
            self.scaffold, self.kind = self.buggy, "bug"  # type: ignore[misc]

    def trial(self, seed: int = 0, parameters: Parameters | None = None) -> Trial:
        problems = self._problems(np.random.default_rng(seed))
        cases = [self._case(*problem) for problem in problems]
        return self._trial_of_code(call_on_batches, cases, buggy=self.buggy)

    def _problems(self, rng: np.random.Generator) -> Iterator[Problem]:
        for settings in self.settings:
            # Batches multiply: only small ones leave room for a third step.
            for horizon in (2, 3 if settings.get("episodes_per_update", 1) < 3 else 2):
                yield random_mdp(rng, horizon), rng.normal(0, 0.6, (3, 2)), settings

    def _case(self, mdp: TabularMDP, logits: Any, settings: dict[str, Any]) -> Case:
        from pgkit.exact import audit

        # The audit never calls the answer itself. It lists the batches, the answer
        # weighs them (perhaps in a sandbox), and the audit then reads those weights.
        batches: list[dict[str, Any]] = []

        def record(
            rewards: Any, mask: Any, values: Any, q_values: Any, gamma: Any, lam: Any
        ) -> Any:
            given = (rewards, mask, values, q_values, gamma, lam)
            batches.append(dict(zip(INPUTS, given, strict=True)))
            return rewards

        def split(weights: Any) -> list[Any]:
            ends = np.cumsum([batch["mask"].size for batch in batches])
            pieces = zip(np.split(weights, ends[:-1]), batches, strict=True)
            return [piece.reshape(batch["mask"].shape) for piece, batch in pieces]

        def audit_of(weights: Any) -> Audit:
            rows = iter(split(weights))
            return audit(mdp, logits, lambda rewards, gamma: next(rows), **settings)

        audit(mdp, logits, advantage=record, **settings)
        outcome = observe(self.answer, call_on_batches, (batches,))
        if "value" not in outcome:
            raise ValueError(f"The answer of {self.name} fails: {outcome}")
        weights = np.array(outcome["value"])
        target = audit_of(weights)

        def fault(value: Any) -> str | None:
            if value.shape != weights.shape:
                return "Give one weight for each step of each episode."
            if np.array_equal(value, weights):
                return None
            if np.isfinite(value).all():
                finding = self._compare(audit_of(value), target)
            else:
                finding = "Some weights are not finite: look for a division by 0."
            if finding is None:
                return None
            return f"{finding}\n{self._example(batches, split(value), split(weights))}"

        shown = ", ".join(f"{name} = {show(value)}" for name, value in settings.items())
        return Case((batches,), f"every possible batch of a tiny MDP, {shown}", fault)

    def _compare(self, found: Audit, target: Audit) -> str | None:
        if not same(found.mean, target.mean):
            if target.verdict != "unbiased":
                return "The mean gradient is not that of the estimator asked for."
            if found.verdict == "scaled":
                return f"Your mean gradient is {found.scale:.3g} times the true one."
            if np.isnan(found.angle):
                return "Your estimator is biased: its mean gradient is zero."
            return (
                f"Your estimator is biased: it is {found.angle:.3g}° off the gradient."
            )
        ours, theirs = target.variance, found.variance
        if abs(theirs - ours) > 10 * TOLERANCE * ours + 1e-9:
            return (
                f"The mean is right, but the variance is {theirs:.4g} where the "
                f"estimator asked for has {ours:.4g}."
            )
        return None

    def _example(self, batches: list[dict[str, Any]], found: Any, weights: Any) -> str:
        """The shortest batch on which two sets of weights differ."""
        wrong = [i for i in range(len(batches)) if not same(found[i], weights[i])]
        index = min(wrong, key=lambda i: batches[i]["mask"].sum(), default=0)
        lines = [
            f"{name} = {show(batches[index][name])}"
            for name in inspect.signature(self.answer).parameters
            if name in INPUTS
        ]
        lines += [f"expected {show(weights[index])}", f"got      {show(found[index])}"]
        return "One of those batches:\n" + indented("\n".join(lines))
