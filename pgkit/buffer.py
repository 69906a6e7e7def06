"""The episode buffer: it holds one batch of whole episodes, and nothing is replayed."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Batch:
    """Whole episodes, padded with zeros to the length of the longest.

    Attributes:
        observations: [episodes, time + 1, features], with each episode's final one.
        actions: [episodes, time], and one more axis for several actions at once.
        rewards: [episodes, time].
        mask: [episodes, time], true on the steps that really happened.
        terminated: [episodes], true where the task itself ended the episode.
        truncated: [episodes], true where a time limit was hit. Both can be true.
    """

    observations: NDArray[np.float32]
    actions: NDArray[Any]
    rewards: NDArray[np.float64]
    mask: NDArray[np.bool_]
    terminated: NDArray[np.bool_]
    truncated: NDArray[np.bool_]

    @property
    def returns(self) -> NDArray[np.float64]:
        """Each episode's total reward."""
        return np.asarray(self.rewards.sum(axis=1))

    @property
    def lengths(self) -> NDArray[np.int64]:
        """Each episode's number of steps."""
        return np.asarray(self.mask.sum(axis=1))

    def real_steps(self, padded: NDArray[Any]) -> NDArray[Any]:
        """Drop the padding: from [episodes, time, ...] to [steps, ...]."""
        return np.asarray(padded[:, : self.mask.shape[1]][self.mask])


class EpisodeBuffer:
    """Records episodes that advance side by side, one row for each episode."""

    def __init__(self) -> None:
        self.steps: list[tuple[NDArray[Any], ...]] = []

    def __len__(self) -> int:
        return len(self.steps)

    def add(
        self,
        observations: NDArray[Any],
        actions: NDArray[Any],
        rewards: NDArray[Any],
        terminated: NDArray[np.bool_],
        truncated: NDArray[np.bool_],
    ) -> None:
        """Record one step of every episode: what was seen, done and earned."""
        self.steps.append((observations, actions, rewards, terminated, truncated))

    def take(
        self, final_observations: NDArray[Any], sizes: Sequence[int] | None = None
    ) -> list[Batch]:
        """Empty the buffer into one batch, or into batches of these sizes."""
        seen, *others = zip(*self.steps, strict=True)
        self.steps = []
        columns = [np.array([*seen, final_observations]), *map(np.array, others)]
        edges = [0, *accumulate(sizes or [len(final_observations)])]
        return [
            _cut_at_endings(*(column[:, start:stop] for column in columns))
            for start, stop in pairwise(edges)
        ]


def _cut_at_endings(*columns: NDArray[Any]) -> Batch:
    """Keep each episode up to its first ending. What follows is not part of it."""
    observations, actions, rewards, terminated, truncated = columns
    ended = terminated | truncated  # like every column, it is [time, episodes]
    last_steps = ended.argmax(axis=0), np.arange(ended.shape[1])
    if not ended[last_steps].all():
        raise ValueError("An episode is still running: a batch needs whole episodes.")
    lengths = last_steps[0] + 1
    return Batch(
        observations=_padded(observations, lengths + 1),
        actions=_padded(actions, lengths),
        rewards=_padded(rewards, lengths).astype(np.float64),
        mask=np.arange(lengths.max()) < lengths[:, None],
        terminated=terminated[last_steps],
        truncated=truncated[last_steps],
    )


def _padded(column: NDArray[Any], lengths: NDArray[np.int64]) -> NDArray[Any]:
    """From [time, episodes] to [episodes, time], with zeros after each ending."""
    episodes = column[: lengths.max()].swapaxes(0, 1).copy()
    for episode, length in enumerate(lengths.tolist()):
        episodes[episode, length:] = 0
    return episodes
