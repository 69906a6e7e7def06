"""A robot arm with two joints, which must both be moved at every step."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from pgkit.support.errors import check_choice

LINK = 1.0  # the length of the upper arm, and of the forearm
MAX_TURN = 0.25  # radians in one step
STEPS = 10
START = (math.pi / 4, math.pi / 2)  # shoulder and elbow: the hand is straight above
MAX_TARGET_TURNS = (1.0, 0.9)  # how far each joint may have to turn

Observation = NDArray[np.float32]


def joints(shoulder: float, elbow: float) -> list[tuple[float, float]]:
    """Where the shoulder, the elbow and the hand are, each as (x, y)."""
    x, y = LINK * math.cos(shoulder), LINK * math.sin(shoulder)
    forearm = shoulder + elbow
    hand = x + LINK * math.cos(forearm), y + LINK * math.sin(forearm)
    return [(0.0, 0.0), (x, y), hand]


class Arm(gym.Env[Observation, Any]):
    """Bring the hand to a random target, which is always within reach.

    The observation is each joint's turn since the start, in radians, and then the
    x and y from the hand to the target. Each step's reward is minus the distance
    that remains. An episode is truncated after 10 steps.

    Args:
        actions: How the joints are driven. ``"box"``: a turn for each joint, of up to
            0.25 radians either way. ``"multi_discrete"``: for each joint, 0 for a full
            clockwise turn, 1 for none and 2 for anticlockwise. ``"multi_binary"``:
            four switches, the shoulder's clockwise and anticlockwise and then the
            elbow's. A joint with both switches on stays still.
    """

    def __init__(self, actions: str = "box") -> None:
        check_choice("actions", actions, ("box", "multi_discrete", "multi_binary"))
        self.actions = actions
        if actions == "box":
            self.action_space = spaces.Box(-MAX_TURN, MAX_TURN, (2,))
        elif actions == "multi_discrete":
            self.action_space = spaces.MultiDiscrete([3, 3])
        else:
            self.action_space = spaces.MultiBinary(4)
        limits = np.array([STEPS * MAX_TURN] * 2 + [4 * LINK] * 2, dtype=np.float32)
        self.observation_space = spaces.Box(-limits, limits)
        self.steps = STEPS  # no episode is running yet

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Put the arm in its starting pose, and draw a new target."""
        super().reset(seed=seed)
        pose = [
            angle + self.np_random.uniform(-turn, turn)
            for angle, turn in zip(START, MAX_TARGET_TURNS, strict=True)
        ]
        self.target = joints(*pose)[-1]
        self.shoulder, self.elbow, self.steps = 0.0, 0.0, 0
        return self._observe(), {}

    def step(
        self, action: ArrayLike
    ) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Turn both joints."""
        if self.steps == STEPS:
            raise gym.error.ResetNeeded("No episode is running: call reset first.")
        shoulder, elbow = self._turns(action)
        self.shoulder += shoulder
        self.elbow += elbow
        self.steps += 1
        observation = self._observe()
        distance = math.hypot(observation[2], observation[3])
        return observation, -distance, False, self.steps == STEPS, {}

    def _turns(self, action: ArrayLike) -> list[float]:
        # Plain floats, and no action_space.contains: it costs more than a whole step.
        array = np.asarray(action)
        if array.shape == self.action_space.shape:
            parts = array.tolist()
            if self.actions == "box" and all(map(math.isfinite, parts)):
                return [max(-MAX_TURN, min(turn, MAX_TURN)) for turn in parts]
            if self.actions == "multi_discrete" and set(parts) <= {0, 1, 2}:
                return [MAX_TURN * (choice - 1) for choice in parts]
            if self.actions == "multi_binary" and set(parts) <= {0, 1}:
                return [MAX_TURN * (parts[i + 1] - parts[i]) for i in (0, 2)]
        raise ValueError(f"The action {action!r} is not in {self.action_space}.")

    def _observe(self) -> Observation:
        x, y = joints(START[0] + self.shoulder, START[1] + self.elbow)[-1]
        seen = self.shoulder, self.elbow, self.target[0] - x, self.target[1] - y
        return np.array(seen, dtype=np.float32)
