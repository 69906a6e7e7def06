"""The choices of Ψ: the weight that each step's log-probability gets in the loss.

Each is a pure function of padded arrays. The trainer and the exact audit call
the very same ones.

- ``rewards`` is [episodes, time], and 0 once an episode has ended.
- ``mask`` is [episodes, time], and true on the steps that really happened.
- ``values`` is [episodes, time + 1]: V of each state visited. The entry after an
  episode's last step is its bootstrap value, 0 if the episode terminated.
- ``q_values`` is [episodes, time]: Q of each action taken.

Time is the last axis, and lists work too. One episode needs no episode axis.
What a function returns for a padded step is never used.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgkit.support.errors import real_number

Array = NDArray[np.float64]


def reward_to_go(rewards: ArrayLike, gamma: float = 1.0) -> Array:
    """The rewards from each step onward: G[t] = r[t] + γ G[t+1]."""
    backwards = _steps(rewards)[..., ::-1]
    if real_number("gamma", gamma, 0, 1) == 1:
        return backwards.cumsum(axis=-1)[..., ::-1].copy()
    by_step = np.moveaxis(backwards, -1, 0).copy()
    for t in range(1, len(by_step)):
        by_step[t] += gamma * by_step[t - 1]
    return np.moveaxis(by_step[::-1], 0, -1).copy()


def total_reward(rewards: ArrayLike, gamma: float = 1.0) -> Array:
    """The whole episode's reward R, the same at every step."""
    to_go = reward_to_go(rewards, gamma)
    return np.zeros_like(to_go) + to_go[..., :1]


def leave_one_out(rewards: ArrayLike, gamma: float = 1.0) -> Array:
    """G[t] minus the mean G[t] of the *other* episodes. Ended episodes count as 0."""
    to_go = np.atleast_2d(reward_to_go(rewards, gamma))
    episodes = to_go.shape[-2]
    if episodes < 2:
        raise ValueError("leave_one_out needs the rewards of two or more episodes.")
    others = to_go.sum(axis=-2, keepdims=True) - to_go
    return np.asarray(to_go - others / (episodes - 1))


def mean_total_baseline(rewards: ArrayLike, gamma: float = 1.0) -> Array:
    """G[t] minus the batch's mean total. It shrinks the gradient by (N − 1)/N."""
    to_go = reward_to_go(rewards, gamma)
    totals = to_go[..., :1]
    return np.asarray(to_go - totals.mean(axis=_batch_axes(totals), keepdims=True))


def episode_standardised(
    rewards: ArrayLike, gamma: float = 1.0, mask: ArrayLike = True
) -> Array:
    """G[t], standardised within its own episode. Biased."""
    return standardise(reward_to_go(rewards, gamma), mask, per_episode=True)


def batch_standardised(
    rewards: ArrayLike, gamma: float = 1.0, mask: ArrayLike = True
) -> Array:
    """G[t], standardised over all the steps of the batch. Biased."""
    return standardise(reward_to_go(rewards, gamma), mask)


def state_value_baseline(
    rewards: ArrayLike, values: ArrayLike, gamma: float = 1.0, mask: ArrayLike = True
) -> Array:
    """G[t] − V(s[t]), where G ends with the bootstrap value."""
    # With λ = 1 the residuals telescope, leaving only the rewards and the two ends.
    return gae(rewards, values, gamma, lam=1.0, mask=mask)


def q_value(rewards: ArrayLike, q_values: ArrayLike) -> Array:
    """Q(s[t], a[t]): the reward-to-go that the action earns on average."""
    return _beside(rewards, q_values, "q_values", longer_by=0)


def q_minus_v(rewards: ArrayLike, q_values: ArrayLike, values: ArrayLike) -> Array:
    """The advantage proper: Q(s[t], a[t]) − V(s[t])."""
    values = _beside(rewards, values, "values", longer_by=1)
    return q_value(rewards, q_values) - values[..., :-1]


def td_residual(
    rewards: ArrayLike, values: ArrayLike, gamma: float = 1.0, mask: ArrayLike = True
) -> Array:
    """δ[t] = r[t] + γ V(s[t+1]) − V(s[t])."""
    values = _beside(rewards, values, "values", longer_by=1)
    gamma = real_number("gamma", gamma, 0, 1)
    residuals = _steps(rewards) + gamma * values[..., 1:] - values[..., :-1]
    return np.where(mask, residuals, 0.0)


def gae(
    rewards: ArrayLike,
    values: ArrayLike,
    gamma: float = 1.0,
    lam: float = 0.95,
    mask: ArrayLike = True,
) -> Array:
    """Generalised advantage estimation: δ[t] + γλ δ[t+1] + (γλ)² δ[t+2] + ...

    ``values`` is one longer than ``rewards``: its last is the bootstrap value.
    """
    residuals = td_residual(rewards, values, gamma, mask)
    return reward_to_go(residuals, gamma * real_number("lam", lam, 0, 1))


def standardise(
    weights: ArrayLike, mask: ArrayLike = True, per_episode: bool = False
) -> Array:
    """(weights − mean) / std over the real steps, and 0 where all are equal."""
    weights, real = _steps(weights), np.asarray(mask, dtype=bool)
    axes = (-1,) if per_episode else _batch_axes(weights)
    mean = weights.mean(axis=axes, keepdims=True, where=real)
    std = weights.std(axis=axes, keepdims=True, where=real)
    # Equal weights can differ by rounding, which dividing by std would blow up.
    varied = std > 1e-12 * np.abs(mean)
    return np.asarray((weights - mean) / np.where(varied, std, np.inf) * real)


ADVANTAGES: dict[str, Callable[..., Array]] = {
    "total_reward": total_reward,
    "reward_to_go": reward_to_go,
    "leave_one_out": leave_one_out,
    "mean_total_baseline": mean_total_baseline,
    "episode_standardised": episode_standardised,
    "batch_standardised": batch_standardised,
    "state_value_baseline": state_value_baseline,
    "q_value": q_value,
    "q_minus_v": q_minus_v,
    "td_residual": td_residual,
    "gae": gae,
}


def _steps(numbers: ArrayLike) -> Array:
    # Floats from the start: an integer array would round every discounted sum.
    return np.atleast_1d(np.asarray(numbers, dtype=np.float64))


def _batch_axes(array: Array) -> tuple[int, ...]:
    return (-2, -1) if array.ndim > 1 else (-1,)


def _beside(rewards: ArrayLike, other: ArrayLike, name: str, longer_by: int) -> Array:
    shape, other = _steps(rewards).shape, _steps(other)
    wanted = (*shape[:-1], shape[-1] + longer_by)
    if other.shape != wanted:
        why = ": one longer, ending with the bootstrap value" if longer_by else ""
        raise ValueError(
            f"{name} has shape {other.shape}, but rewards of shape {shape} "
            f"need {wanted}{why}."
        )
    return other
