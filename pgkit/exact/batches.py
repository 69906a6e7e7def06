"""Every batch that a tiny MDP can produce, and the gradient estimate from each."""

import math
from collections.abc import Iterator
from itertools import chain, combinations_with_replacement, islice, product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgkit.advantages import Array
from pgkit.estimator import ARRAYS, Estimator
from pgkit.exact.mdp import TabularMDP
from pgkit.exact.trajectories import in_words

# A built-in advantage takes many batches in a call, and a user's own takes one.
MAX_BATCHES, MAX_BATCHES_OF_OWN = 2_000_000, 500_000
MAX_STEPS = 100_000_000
NUMBERS_AT_ONCE = 200_000

Choices = NDArray[np.int64]  # [batches, episodes]: which episodes make up each batch


class Episodes:
    """An MDP's distinct episodes, as the padded arrays that the trainer would see."""

    def __init__(
        self,
        mdp: TabularMDP,
        logits: ArrayLike,
        estimator: Estimator,
        values: ArrayLike | None,
    ) -> None:
        self.estimator, policy = estimator, mdp.policy(logits)
        # Only an advantage that reads observations can see the last state reached.
        # For any other, trajectories that differ only there are the same episode.
        stop = None if estimator.needs("observations") else -1
        chances: dict[tuple[tuple[int, ...], tuple[int, ...]], float] = {}
        for tau in mdp.trajectories(logits):
            key = tau.states[:stop], tau.actions
            chances[key] = chances.get(key, 0) + tau.probability
        self.probabilities = np.array(list(chances.values()))

        longest = max(len(actions) for _, actions in chances)
        states = np.full((len(chances), longest + 1), -1)
        actions = np.full((len(chances), longest), -1)
        for row, (visited, taken) in enumerate(chances):
            states[row, : len(visited)], actions[row, : len(taken)] = visited, taken
        mask, here, steps = actions >= 0, states[:, :-1], np.arange(longest)

        v = _value_table(mdp, mdp.values(logits, estimator.gamma), values)
        q = mdp.q_values(logits, estimator.gamma)
        arrays = {
            "rewards": mdp.rewards[here, actions] * mask,
            "mask": mask,
            "actions": actions * mask,
            "values": np.pad(v[steps, here] * mask, [(0, 0), (0, 1)]),
            "q_values": q[steps, here, actions] * mask,
        }
        if estimator.needs("observations"):
            one_hot = states[..., None] == np.arange(len(policy))
            arrays["observations"] = one_hot.astype(np.float32)
        wanted = ["rewards", "mask", *filter(estimator.needs, ARRAYS)]
        self.arrays: dict[str, Any] = {name: arrays[name] for name in wanted}
        self.states, self.actions, self.policy = here * mask, actions * mask, policy
        self.largest_weight = 0.0  # of all that ``estimates`` has seen

    def every_batch(self, size: int) -> Iterator[tuple[Choices, Array]]:
        """All batches of ``size`` episodes and their chances, a chunk at a time."""
        kinds, longest = self.actions.shape
        # The built-in advantages ignore the order of episodes. A user's might not.
        any_order = isinstance(self.estimator.advantage, str)
        count = math.comb(kinds + size - 1, size) if any_order else kinds**size
        limit = MAX_BATCHES if any_order else MAX_BATCHES_OF_OWN
        limit = min(limit, MAX_STEPS // (size * longest))
        if count > limit:
            raise ValueError(
                f"{kinds:,} distinct episodes make {in_words(count)} batches of "
                f"{size}, too many to audit: the limit here is {limit:,}. Lower "
                "episodes_per_update or the horizon, or use sample_gradients."
            )
        batches: Iterator[tuple[int, ...]] = product(range(kinds), repeat=size)
        if any_order:
            batches = combinations_with_replacement(range(kinds), size)
        while chunk := list(chain.from_iterable(islice(batches, self.at_once(size)))):
            choices = np.array(chunk).reshape(-1, size)
            factors = self.probabilities[choices]
            if any_order:  # the chance of these episodes in all their orders together
                factors = factors * np.arange(1, size + 1) / _repeats(choices)
            yield choices, factors.prod(axis=1)

    def at_once(self, size: int) -> int:
        """How many batches of this size to work on in one go."""
        return max(
            1, NUMBERS_AT_ONCE // max(size * self.actions.shape[1], self.policy.size)
        )

    def estimates(self, choices: Choices) -> Array:
        """Each batch's (1/N) Σₙ Σₜ w ∇log π, as [batches, states, actions]."""
        batches = {name: array[choices] for name, array in self.arrays.items()}
        if isinstance(self.estimator.advantage, str):
            weights = self.estimator.weights(**batches)
        else:
            weights = self._one_by_one(batches)
        if not np.isfinite(weights).all():
            first = np.argwhere(~np.isfinite(weights))[0, 0]
            raise ValueError(
                "The advantage is NaN or infinite for the rewards "
                f"{batches['rewards'][first].tolist()}."
            )
        self.largest_weight = max(self.largest_weight, float(np.abs(weights).max()))
        # The gradient of log π(a|s) is 1 at (s, a), minus π(·|s) along row s.
        count, (states, actions) = len(choices), self.policy.shape
        rows = np.arange(count)[:, None, None] * states + self.states[choices]
        cells = (rows * actions + self.actions[choices]).ravel()
        totals = np.bincount(cells, weights.ravel(), count * states * actions)
        totals = totals.reshape(count, states, actions) / choices.shape[1]
        return np.asarray(totals * _rest(self.policy) - _rest(totals) * self.policy)

    def score_size(self) -> float:
        """The mean size of Σₜ |∇log π| in an episode."""
        sizes = 2 * _rest(self.policy)[self.states, self.actions] * self.arrays["mask"]
        return float(self.probabilities @ sizes.sum(axis=1))

    def _one_by_one(self, batches: dict[str, Any]) -> Array:
        """Call a user's function as the trainer does: one batch, padded no further."""
        weights = np.zeros(batches["mask"].shape)
        full = weights.shape[2]
        lengths = batches["mask"].any(axis=1).sum(axis=1).tolist()
        for i, length in enumerate(lengths):
            end = length - full or None
            batch = {name: array[i, :, :end] for name, array in batches.items()}
            weights[i, :, :end] = self.estimator.weights(**batch)
        return weights


def _rest(table: Array) -> Array:
    """The sum of each entry's neighbours along the last axis.

    Adding them up keeps the digits that 1 − π loses when π is nearly 1.
    """
    others = np.zeros_like(table)
    others[..., 1:] += table[..., :-1].cumsum(axis=-1)
    others[..., :-1] += table[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return others


def _repeats(choices: Choices) -> Choices:
    """For sorted rows: 1 at an entry's first appearance, 2 at its second, and so on."""
    positions = np.arange(choices.shape[1])
    is_new = np.diff(choices, axis=1, prepend=-1) != 0
    return np.asarray(positions - np.maximum.accumulate(positions * is_new, axis=1) + 1)


def _value_table(mdp: TabularMDP, exact: Array, given: ArrayLike | None) -> Array:
    if given is None:
        return exact
    table = np.asarray(given, dtype=np.float64)
    if table.shape not in (mdp.initial.shape, exact.shape):
        raise ValueError(
            f"values must have shape {mdp.initial.shape}, one for each state, or "
            f"{exact.shape}, one for each step and state; got {table.shape}."
        )
    return np.broadcast_to(table, exact.shape)
