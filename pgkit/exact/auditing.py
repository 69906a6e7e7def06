"""The exact mean and variance of an estimator, from every batch that could occur."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pgkit.advantages import Array
from pgkit.estimator import Estimator
from pgkit.exact.batches import MAX_STEPS, Episodes
from pgkit.exact.mdp import TabularMDP
from pgkit.support.errors import whole_number
from pgkit.support.setting_checks import check_batch_size, check_names

MAX_EPISODES = 1000
ROUNDING, FLOAT32_ROUNDING = 1e-14, 1e-7  # as shares of the numbers that are added up
NEGLIGIBLE = 1e-4  # more of the gradient than this is never put down to rounding


class Precision(NamedTuple):
    """How finely an audit can see, as lengths beside that of the gradient."""

    mean: float  # what rounding may have added to the mean
    gradient: float  # and to the gradient
    yardstick: float  # the gradient's length or, if that is 0, what the rewards allow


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
    _precision: Precision = field(repr=False)

    @property
    def scale(self) -> float:
        """How far the mean goes along the gradient, in gradients. NaN if that is 0."""
        if np.linalg.norm(self.gradient) <= self._precision.gradient:
            return np.nan
        return float(np.vdot(self.mean, self.gradient) / (self.gradient**2).sum())

    @property
    def cosine(self) -> float:
        """The cosine of the angle between the two. NaN if either is 0."""
        if np.linalg.norm(self.mean) <= self._tolerance(0):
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
        """``"unbiased"``, ``"scaled"`` by a positive factor, or ``"biased"``.

        It is ``"undecided"`` if the weights are so large that rounding hides the rest.
        """
        if self.bias <= self._tolerance(1):
            blurred = self._precision.mean > NEGLIGIBLE * self._precision.yardstick
            return "undecided" if blurred else "unbiased"
        aside = np.linalg.norm(self.mean - self.scale * self.gradient)
        in_line = aside <= self._tolerance(self.scale)
        return "scaled" if in_line and self.cosine > 0 else "biased"

    def __repr__(self) -> str:
        detail = {
            "unbiased": "",
            "undecided": ", as the weights are too large to add up precisely",
            "scaled": f" by {self.scale:.4g}",
            "biased": f", {self.angle:.1f}° off the gradient",
        }[self.verdict]
        if self.verdict == "biased" and np.isnan(self.angle):
            detail = f" by {self.bias:.4g}"
        return f"Audit: {self.verdict}{detail}; variance {self.variance:.4g}"

    def _tolerance(self, scale: float) -> float:
        """How far rounding can take the mean from ``scale`` times the gradient."""
        mean, gradient, yardstick = self._precision
        # A user's function may round to float32, but only a little of that is excused.
        length = float(np.linalg.norm(self.mean))
        coarse = FLOAT32_ROUNDING * np.sqrt(self.variance + length**2)
        excused = min(float(coarse), NEGLIGIBLE * max(yardstick * abs(scale), length))
        return max(mean + abs(scale) * gradient, excused)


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
    gradient = mdp.gradient(logits, objective_gamma)
    precision = _precision(episodes, gradient)
    return Audit(mean, max(0.0, float(variance)), gradient, precision)


def _precision(episodes: Episodes, gradient: Array) -> Precision:
    """Rounding grows with the terms of a sum, however small the sum itself is."""
    scores = episodes.score_size()
    largest_return = float(np.abs(episodes.arrays["rewards"]).sum(axis=1).max())
    of_gradient = ROUNDING * largest_return * scores
    yardstick = float(np.linalg.norm(gradient))
    if yardstick <= of_gradient:
        yardstick = (largest_return or 1) * scores
    of_mean = ROUNDING * episodes.largest_weight * scores
    return Precision(of_mean, of_gradient, yardstick)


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
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    chances = episodes.probabilities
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
    named = isinstance(estimator.advantage, str)
    if named and estimator.lam != Estimator().lam and not estimator.needs("lam"):
        raise ValueError(f"lam={estimator.lam} would do nothing: it is for 'gae'.")
    size = whole_number("episodes_per_update", size, 1, MAX_EPISODES)
    check_batch_size(estimator, size)
    return Episodes(mdp, logits, estimator, values), size
