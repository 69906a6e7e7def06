"""What a rollout asks of its environments: one row for each episode."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from pgkit.playing.observations import Features
from pgkit.playing.wrapping import Statistics

Flags = NDArray[np.bool_]
Outcome = tuple[Features, NDArray[Any], Flags, Flags]


class Seat(NamedTuple):
    """One run's place in a rollout: the next ``episodes`` rows."""

    owner: Hashable  # it keeps its copies between rollouts, and errors name it
    episodes: int
    rng: np.random.Generator  # for the resets
    statistics: Statistics  # those of its normalising wrappers
    training: bool  # whether those statistics go on learning


class Environments(Protocol):
    """Copies of one environment that step together."""

    seats: Sequence[Seat]  # who plays in the coming rollout

    def reset(self) -> Features:
        """Start an episode in each row of each seat."""

    def step(self, actions: NDArray[Any], running: Flags) -> Outcome:
        """Observations, rewards, terminated, truncated. Ended rows mean nothing."""

    def close(self) -> None:
        """Release the copies."""
