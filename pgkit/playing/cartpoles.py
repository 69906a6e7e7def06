"""Gymnasium's own vector CartPole, which moves every cart in one numpy call."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from pgkit.playing.observations import Features
from pgkit.playing.seats import Flags, Outcome, Seat
from pgkit.playing.task import Task

IDS = ("CartPole-v0", "CartPole-v1")


class CartPoles:
    """As many carts as the seats need."""

    def __init__(self, task: Task) -> None:
        assert task.spec is not None
        self.seats: Sequence[Seat] = ()
        self.carts: Any = gym.make_vec(task.spec, max_episode_steps=task.time_limit)
        self.carts.action_space = _AnyAction()  # type: ignore[assignment]
        # numpy converts a Python float at every call, and takes an array as it is.
        for name, constant in vars(self.carts).items():
            if isinstance(constant, float):
                setattr(self.carts, name, np.array(constant))

    def reset(self) -> Features:
        """Start an episode in each row of each seat."""
        # The vector CartPole has one generator for all its carts. Start states are
        # its only randomness, so drawing them seat by seat keeps the runs apart.
        carts, starts = self.carts, []
        for seat in self.seats:
            carts.num_envs = seat.episodes
            carts.reset(seed=int(seat.rng.integers(2**63)))
            starts.append(carts.state)
        carts.num_envs = sum(seat.episodes for seat in self.seats)
        carts.reset()
        carts.state = np.hstack(starts)
        return np.ascontiguousarray(carts.state.T, dtype=np.float32)

    def step(self, actions: NDArray[Any], running: Flags) -> Outcome:
        """Step every cart. Those that ended restart, and the buffer ignores them."""
        observations, rewards, terminated, truncated, _ = self.carts.step(actions)
        return np.ascontiguousarray(observations), rewards, terminated, truncated

    def close(self) -> None:
        """Carts hold nothing that needs releasing."""


class _AnyAction:
    """Stands in for the carts' check: the index of one of two logits is 0 or 1."""

    def contains(self, actions: NDArray[Any]) -> bool:
        return True
