"""Probes: environments so small that each tests one part of an agent.

All have the same spaces, so one agent runs on all of them unchanged. There are
three states, seen one-hot, and two actions. A probe's class is a function that
makes an environment, so ``pgkit.train(BetterAction)`` works.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike, NDArray

from pgkit.support.errors import real_number

Observation = NDArray[np.float32]

STATES = 3
END = None  # in place of a next state: the episode terminates
VALUE_TOLERANCE = 0.05  # as a share of the true value, or of 1 if that is larger
SURE = 0.9  # the least probability for a best action that counts as learned


def observations() -> Observation:
    """What the agent sees in each state, one state to a row."""
    return np.eye(STATES, dtype=np.float32)


class ProbeEnv(gym.Env[Observation, int]):
    """What the probes share. Each gives its ``rule``, and its known answers.

    Attributes:
        starts: The states in which an episode can start, all equally likely.
        time_limit: Episodes are truncated after this many steps.
        best_actions: The right action, in each state where the choice matters.
    """

    starts: ClassVar[tuple[int, ...]] = (0,)
    time_limit: ClassVar[int] = 8
    best_actions: ClassVar[Mapping[int, int]] = {}

    def __init__(self) -> None:
        self.observation_space = gym.spaces.Box(0, 1, (STATES,), np.float32)
        self.action_space = gym.spaces.Discrete(2)  # type: ignore[assignment]

    def rule(self, state: int, action: int) -> tuple[float, int | None]:
        """The reward, and the next state or ``END``."""
        raise NotImplementedError

    @staticmethod
    def true_values(gamma: float) -> dict[int, float]:
        """V by state. Empty for a probe of the policy, whose V changes as it learns."""
        return {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start an episode."""
        super().reset(seed=seed)
        self.state = self.starts[self.np_random.integers(len(self.starts))]
        self.steps = 0
        return observations()[self.state], {}

    def step(
        self, action: int
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take one action."""
        if action not in (0, 1):
            raise ValueError(f"The action {action} is not in {self.action_space}.")
        reward, following = self.rule(self.state, int(action))
        # A final observation looks like an ordinary one, so that an agent which
        # bootstraps after termination is caught.
        self.state = self.state if following is END else following
        self.steps += 1
        truncated = self.steps >= self.time_limit
        return observations()[self.state], reward, following is END, truncated, {}

    @classmethod
    def faults(
        cls,
        probabilities: ArrayLike | None = None,
        values: ArrayLike | None = None,
        gamma: float = 1.0,
    ) -> list[str]:
        """What a trained agent has got wrong. An empty list is a pass.

        Args:
            probabilities: [3, 2], the policy's output for ``observations()``.
                A probe of the critic does not need it.
            values: [3], the critic's output for them. A probe of the policy does
                not need it.
            gamma: The discount that the critic was trained with.
        """
        found = []
        for state, action in cls.best_actions.items():
            chance = _table("probabilities", probabilities, (STATES, 2))[state, action]
            if not chance >= SURE:
                found.append(f"π({action}|{state}) is {chance:.2f}, not near 1")
        for state, true in cls.true_values(real_number("gamma", gamma, 0, 1)).items():
            value = _table("values", values, (STATES,))[state]
            if not abs(value - true) <= VALUE_TOLERANCE * max(1, abs(true)):
                found.append(f"V({state}) is {value:.2f}, not {true:.4g}")
        return found


class ConstantReward(ProbeEnv):
    """One step that pays 1. Can the critic learn a number?"""

    def rule(self, state: int, action: int) -> tuple[float, int | None]:
        return 1.0, END

    @staticmethod
    def true_values(gamma: float) -> dict[int, float]:
        return {0: 1.0}


class StateReward(ProbeEnv):
    """One step that pays −1 in state 0 and 1 in state 1. Can the critic see?"""

    starts = (0, 1)

    def rule(self, state: int, action: int) -> tuple[float, int | None]:
        return (1.0 if state == 1 else -1.0), END

    @staticmethod
    def true_values(gamma: float) -> dict[int, float]:
        return {0: -1.0, 1: 1.0}


class LateReward(ProbeEnv):
    """Two steps, of which the second pays 1. Are later rewards discounted back?"""

    def rule(self, state: int, action: int) -> tuple[float, int | None]:
        return (0.0, 1) if state == 0 else (1.0, END)

    @staticmethod
    def true_values(gamma: float) -> dict[int, float]:
        return {0: gamma, 1: 1.0}


class EndlessReward(ProbeEnv):
    """Reward 1 for ever, truncated after 8 steps. Does the critic look beyond?"""

    def rule(self, state: int, action: int) -> tuple[float, int | None]:
        return 1.0, 0

    @staticmethod
    def true_values(gamma: float) -> dict[int, float]:
        if gamma == 1:
            raise ValueError("Reward for ever has a finite value only if gamma < 1.")
        return {0: 1 / (1 - gamma)}


class BetterAction(ProbeEnv):
    """One step, in which action 1 pays 1. Does the policy move the right way?"""

    best_actions: ClassVar[Mapping[int, int]] = {0: 1}

    def rule(self, state: int, action: int) -> tuple[float, int | None]:
        return float(action), END


class MatchState(ProbeEnv):
    """One step, in which the action equal to the state pays 1. Can the policy see?"""

    starts = (0, 1)
    best_actions: ClassVar[Mapping[int, int]] = {0: 0, 1: 1}

    def rule(self, state: int, action: int) -> tuple[float, int | None]:
        return float(action == state), END


class LateCredit(ProbeEnv):
    """Action 1 at the first step earns 1 at the second. Does it get the credit?"""

    best_actions: ClassVar[Mapping[int, int]] = {0: 1}

    def rule(self, state: int, action: int) -> tuple[float, int | None]:
        return (0.0, 1 + action) if state == 0 else (float(state == 2), END)


PROBES: tuple[type[ProbeEnv], ...] = (
    ConstantReward,
    StateReward,
    LateReward,
    EndlessReward,
    BetterAction,
    MatchState,
    LateCredit,
)


def _table(
    name: str, numbers: ArrayLike | None, shape: tuple[int, ...]
) -> NDArray[np.float64]:
    table = np.asarray(numbers, dtype=np.float64)
    if table.shape != shape:
        got = "none" if numbers is None else f"shape {table.shape}"
        raise ValueError(
            f"This probe needs {name} of shape {shape}, for the rows of "
            f"observations(); got {got}."
        )
    return table
