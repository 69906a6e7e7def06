"""The exact mean and variance of an estimator, from every batch that could occur."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pgkit.advantages import Array
from pgkit.estimator import Estimator
from pgkit.exact.batches import MAX_STEPS, Episodes
from pgkit.exact.mdp import TabularMDP
from pgkit.support.errors import whole_number
from pgkit.support.setting_checks import check_batch_size, check_names

MAX_EPISODES = 1000


@dataclass(frozen=True, eq=False)
class Audit:
    """How an estimator relates to the true gradient.

    Attributes:
        mean: The estimate's exact mean, [states, actions].
        variance: Its exact variance, summed over all entries.
        gradient: The true gradient that it is compared with.
    """

    mean: Array
    variance: float
    gradient: Array

    @property
    def scale(self) -> float:
        """How far the mean goes along the gradient, in gradients. NaN if that is 0."""
        if self._negligible(self.gradient):
            return np.nan
        return float(np.vdot(self.mean, self.gradient) / (self.gradient**2).sum())

    @property
    def cosine(self) -> float:
        """The cosine of the angle between the two. NaN if either is 0."""
        if self._negligible(self.mean):
            return np.nan
        ratio = np.linalg.norm(self.gradient) / np.linalg.norm(self.mean)
        return float(np.clip(self.scale * ratio, -1, 1))

    @property
    def angle(self) -> float:
        """The angle between the mean and the gradient, in degrees."""
        return float(np.degrees(np.arccos(self.cosine)))

    @property
    def bias(self) -> float:
        """The distance from the mean to the gradient."""
        return float(np.linalg.norm(self.mean - self.gradient))

    @property
    def verdict(self) -> str:
        """``"unbiased"``, ``"scaled"`` by a positive factor, or ``"biased"``."""
        if self._negligible(self.mean - self.gradient):
            return "unbiased"
        in_line = self._negligible(self.mean - self.scale * self.gradient)
        return "scaled" if in_line and self.cosine > 0 else "biased"

    def __repr__(self) -> str:
        detail = {
            "unbiased": "",
            "scaled": f" by {self.scale:.4g}",
            "biased": f", {self.angle:.1f}° off the gradient",
        }[self.verdict]
        if self.verdict == "biased" and np.isnan(self.angle):
            detail = f" by {self.bias:.4g}"
        return f"Audit: {self.verdict}{detail}; variance {self.variance:.4g}"

    def _negligible(self, vector: Array) -> bool:
        """Whether rounding explains it, even a user's rounding to float32."""
        typical = np.sqrt(
            self.variance + (self.mean**2).sum() + (self.gradient**2).sum()
        )
        return bool(np.linalg.norm(vector) <= 1e-7 * typical + 1e-13)


def audit(
    mdp: TabularMDP,
    logits: ArrayLike,
    advantage: str | Callable[..., Any] = "reward_to_go",
    episodes_per_update: int = 1,
    *,
    values: ArrayLike | None = None,
    objective_gamma: float = 1.0,
    **settings: Any,
) -> Audit:
    """Run the trainer's own weighting on every possible batch, and average exactly.

    Args:
        mdp: The problem.
        logits: The policy, [states, actions].
        advantage: A name or your own function, as for ``pgkit.train``.
        episodes_per_update: N, the number of episodes in a batch.
        values: A critic's V, by state or by step and state. Left out, the exact V.
        objective_gamma: Compare with the gradient of J discounted by this.
        **settings: Any other setting of ``Estimator``, such as ``gamma``.
    """
    episodes, size = _prepare(
        mdp, logits, advantage, episodes_per_update, values, settings
    )
    mean, variance, seen = np.zeros(mdp.rewards.shape), 0.0, 0.0
    for choices, chances in episodes.every_batch(size):
        # Welford's running mean and variance, which lose nothing to cancellation.
        estimates, seen = episodes.estimates(choices), seen + chances.sum()
        offsets = estimates - mean
        if seen > 0:
            mean = mean + np.tensordot(chances, offsets, axes=1) / seen
        variance += chances @ (offsets * (estimates - mean)).sum(axis=(1, 2))
    return Audit(mean, max(0.0, float(variance)), mdp.gradient(logits, objective_gamma))


def sample_gradients(
    mdp: TabularMDP,
    logits: ArrayLike,
    advantage: str | Callable[..., Any] = "reward_to_go",
    episodes_per_update: int = 1,
    *,
    batches: int = 1000,
    seed: int = 0,
    values: ArrayLike | None = None,
    **settings: Any,
) -> Array:
    """The estimates of random batches, [batches, states, actions]. See ``audit``."""
    episodes, size = _prepare(
        mdp, logits, advantage, episodes_per_update, values, settings
    )
    batches = whole_number(
        "batches", batches, 1, MAX_STEPS // max(size, mdp.rewards.size)
    )
    rng, chances = np.random.default_rng(seed), episodes.probabilities
    choices = rng.choice(len(chances), size=(batches, size), p=chances)
    chunks = np.array_split(choices, -(-batches // episodes.at_once(size)))
    return np.concatenate([episodes.estimates(chunk) for chunk in chunks])


def _prepare(
    mdp: TabularMDP,
    logits: ArrayLike,
    advantage: str | Callable[..., Any],
    size: int,
    values: ArrayLike | None,
    settings: dict[str, Any],
) -> tuple[Episodes, int]:
    check_names(Estimator, settings)
    estimator = Estimator(advantage, **settings)
    size = whole_number("episodes_per_update", size, 1, MAX_EPISODES)
    check_batch_size(estimator, size)
    return Episodes(mdp, logits, estimator, values), size
