"""From a batch's rewards to the weight on each step's log-probability."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgkit.advantages import ADVANTAGES, Array, standardise
from pgkit.support.setting_checks import check_estimator
from pgkit.support.signatures import chosen_default, name_if_built_in, parameters

ARRAYS = ("mask", "values", "q_values", "observations", "actions")


@dataclass
class Estimator:
    """The settings that decide the gradient estimate, for trainer and audit alike.

    Attributes:
        advantage: A name in ``pgkit.advantages``, or your own function. It gets
            ``rewards`` first, then whichever of ``mask``, ``values``, ``q_values``,
            ``observations``, ``actions``, ``gamma`` and ``lam`` it has parameters
            for, and returns one weight a step, shaped like ``rewards``.
        gamma: The discount γ. Left out, it is the default that you gave it in your
            own function or ``partial``. Failing that it is 1, or 0.99 in a run
            that learns a critic.
        lam: GAE's λ, also used for the critic's targets. Left out, it is your own
            default likewise, or else 0.95.
        gamma_t: Multiply step t's weight by γᵗ, as the discounted gradient does.
        standardise: Standardise the weights over the batch's steps.
        average: ``"episodes"`` sums over steps and averages over episodes, as the
            formula does. ``"episode_steps"`` averages over each episode's steps
            too, and ``"batch_steps"`` over all the steps of the batch.
    """

    advantage: str | Callable[..., Any] = "leave_one_out"
    gamma: float = None  # type: ignore[assignment]  # settled in __post_init__
    lam: float = None  # type: ignore[assignment]
    gamma_t: bool = False
    standardise: bool = False
    average: str = "episodes"

    def __post_init__(self) -> None:
        self.advantage = name_if_built_in(self.advantage)
        self.parameters = parameters(self.function, (*ARRAYS, "gamma", "lam"))
        if self.gamma is None:
            self.gamma = chosen_default(self.function, "gamma", otherwise=1.0)
        if self.lam is None:
            self.lam = chosen_default(self.function, "lam", otherwise=0.95)
        check_estimator(self)

    def weights(self, rewards: Array, mask: NDArray[np.bool_], **arrays: Any) -> Array:
        """The weights w in the estimate (1/N) Σₙ Σₜ w ∇log π, and 0 on padding."""
        psi = self.psi(rewards, mask=mask, **arrays)
        if self.standardise:
            psi = standardise(psi, mask)
        if self.gamma_t:
            psi = psi * self.gamma ** np.arange(psi.shape[-1])
        return np.where(mask, psi, 0.0) * self.shares(mask)

    def shares(self, mask: NDArray[np.bool_]) -> Array:
        """How much each step counts, under the chosen way of averaging."""
        if self.average == "episodes":
            return mask.astype(np.float64)
        lengths = mask.sum(axis=-1, keepdims=True)
        if self.average == "batch_steps":
            lengths = lengths.mean(axis=-2, keepdims=True)
        return np.asarray(mask / lengths)

    def psi(self, rewards: Array, **arrays: Any) -> Array:
        """Call the advantage function with the inputs that it asks for by name."""
        # Copies, so that a function that works in place spoils nothing.
        inputs = {name: arrays[name].copy() for name in ARRAYS if self.needs(name)}
        inputs |= {n: getattr(self, n) for n in ("gamma", "lam") if self.needs(n)}
        psi = np.asarray(self.function(rewards.copy(), **inputs), dtype=np.float64)
        if psi.shape != rewards.shape:
            raise ValueError(
                f"The advantage function returned shape {psi.shape}. It must return "
                f"one weight a step, shaped like rewards: {rewards.shape}, "
                "which is [episodes, time]."
            )
        return psi

    def needs(self, name: str) -> bool:
        """Whether the advantage function has a parameter of this name."""
        return name in self.parameters

    @property
    def needs_critic(self) -> bool:
        """Whether the advantage asks for V or Q."""
        return self.needs("values") or self.needs("q_values")

    @property
    def function(self) -> Callable[..., Any]:
        """The advantage function itself."""
        chosen = self.advantage
        return ADVANTAGES[chosen] if isinstance(chosen, str) else chosen
