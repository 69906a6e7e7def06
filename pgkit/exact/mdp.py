"""A tiny MDP: a table that can be solved exactly, and a real gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from pgkit.advantages import Array
from pgkit.exact.trajectories import Trajectory, count_by_length, list_trajectories
from pgkit.support.errors import real_number, whole_number

MAX_HORIZON = 10_000


def softmax(logits: ArrayLike) -> Array:
    """Probabilities in proportion to exp(logit), along the last axis."""
    logits = np.asarray(logits, dtype=np.float64)
    powers = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


class TabularMDP(gym.Env[int, int]):
    """A finite MDP. Its policies are tables: π(a|s) = softmax(logits[s])[a].

    The horizon is part of the task, so reaching it terminates the episode. To train
    on it, pass ``mdp.copy``, a function that makes a new environment.

    Args:
        initial: [states], the chance of starting in each state.
        transitions: [states, actions, states], the chance of each next state.
        rewards: [states, actions], what each action pays.
        terminal: [states], true where arriving ends the episode. These states' rows
            of ``transitions`` and ``rewards`` are ignored.
        horizon: The most steps that an episode can have.
    """

    def __init__(
        self,
        initial: ArrayLike,
        transitions: ArrayLike,
        rewards: ArrayLike,
        terminal: ArrayLike,
        horizon: int,
    ) -> None:
        self.rewards = _table("rewards", rewards)
        if self.rewards.ndim != 2 or not self.rewards.size:
            raise ValueError("rewards must be a table of shape [states, actions].")
        states, actions = self.rewards.shape
        self.initial = _table("initial", initial, (states,))
        self.transitions = _table("transitions", transitions, (states, actions, states))
        flags = _table("terminal", terminal, (states,))
        if not np.isin(flags, (0, 1)).all():
            raise ValueError("terminal must hold True or False for each state.")
        self.terminal = flags == 1
        self.horizon = whole_number("horizon", horizon, 1, MAX_HORIZON)

        self.rewards[self.terminal] = self.transitions[self.terminal] = 0
        _check_chances("initial", self.initial)
        if self.initial[self.terminal].any():
            raise ValueError("initial must give a terminal state no chance.")
        for s in np.flatnonzero(~self.terminal):
            for a in range(actions):
                _check_chances(f"transitions[{s}][{a}]", self.transitions[s, a])
        self.ended = True
        self.observation_space = gym.spaces.Discrete(states)  # type: ignore[assignment]
        self.action_space = gym.spaces.Discrete(actions)  # type: ignore[assignment]

    def __repr__(self) -> str:
        states, actions = self.rewards.shape
        return f"TabularMDP({states} states, {actions} actions, horizon {self.horizon})"

    __str__ = __repr__

    def copy(self, horizon: int | None = None) -> "TabularMDP":
        """A new environment with the same tables, and another horizon if given."""
        tables = self.initial, self.transitions, self.rewards, self.terminal
        return TabularMDP(*tables, self.horizon if horizon is None else horizon)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Start an episode."""
        super().reset(seed=seed)
        self.state, self.steps, self.ended = self._draw(self.initial), 0, False
        return self.state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Take one action."""
        if self.ended:
            raise gym.error.ResetNeeded("No episode is under way: call reset first.")
        if not 0 <= action < self.rewards.shape[1]:
            raise ValueError(f"The action {action} is not in {self.action_space}.")
        reward = float(self.rewards[self.state, action])
        self.state = self._draw(self.transitions[self.state, action])
        self.steps += 1
        self.ended = bool(self.terminal[self.state]) or self.steps == self.horizon
        return self.state, reward, self.ended, False, {}

    def policy(self, logits: ArrayLike) -> Array:
        """π(a|s), as a table [states, actions]."""
        return softmax(_table("logits", logits, self.rewards.shape))

    def q_values(self, logits: ArrayLike, gamma: float = 1.0) -> Array:
        """Q[t, s, a]: the expected reward-to-go after action a in state s at step t."""
        policy, gamma = self.policy(logits), real_number("gamma", gamma, 0, 1)
        q = np.zeros((self.horizon, *policy.shape))
        next_values = np.zeros(len(policy))
        for t in reversed(range(self.horizon)):
            q[t] = self.rewards + gamma * self.transitions @ next_values
            next_values = (policy * q[t]).sum(axis=1)
        return q

    def values(self, logits: ArrayLike, gamma: float = 1.0) -> Array:
        """V[t, s] for t from 0 to the horizon, where it is 0."""
        values = (self.policy(logits) * self.q_values(logits, gamma)).sum(axis=2)
        return np.vstack([values, np.zeros(len(self.initial))])

    def expected_return(self, logits: ArrayLike, gamma: float = 1.0) -> float:
        """J: an episode's mean total reward, discounted if ``gamma`` is below 1."""
        return float(self.initial @ self.values(logits, gamma)[0])

    def gradient(self, logits: ArrayLike, gamma: float = 1.0) -> Array:
        """∇J with respect to the logits: Σₜ γᵗ p(s at step t) π(a|s) (Q − V)."""
        policy = self.policy(logits)
        moves = np.einsum("sa,san->sn", policy, self.transitions)
        visits, gradient = self.initial, np.zeros_like(policy)
        for q in self.q_values(logits, gamma):
            # Measured from the likeliest action, Q − V keeps its digits as π nears 1.
            q = q - np.take_along_axis(q, policy.argmax(axis=1)[:, None], axis=1)
            advantage = q - (policy * q).sum(axis=1, keepdims=True)
            gradient += visits[:, None] * policy * advantage
            visits = gamma * visits @ moves
        return gradient

    def trajectories(self, logits: ArrayLike) -> list[Trajectory]:
        """Every trajectory that the environment allows, with its probability."""
        return list_trajectories(self, self.policy(logits))

    def count_trajectories(self) -> int:
        """How many trajectories there are, however many that is."""
        return sum(count_by_length(self))

    def _draw(self, chances: Array) -> int:
        ends = chances.cumsum()
        return int(ends.searchsorted(self.np_random.random() * ends[-1], side="right"))


def _table(
    name: str, numbers: ArrayLike, shape: tuple[int, ...] | None = None
) -> Array:
    try:
        table = np.asarray(numbers, dtype=np.float64).copy()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a regular table of numbers.") from error
    if shape is not None and table.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, but has {table.shape}.")
    if not np.isfinite(table).all():
        raise ValueError(f"{name} holds NaN or infinity.")
    return table


def _check_chances(name: str, chances: Array) -> None:
    if chances.min() < 0 or abs(chances.sum() - 1) > 1e-6:
        raise ValueError(
            f"{name} must be probabilities that sum to 1, but is {chances.tolist()}."
        )
    chances /= chances.sum()  # so that 0.3333333 three times is exactly a third each
