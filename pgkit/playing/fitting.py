"""Refuse to run a policy on observations that mean something else than in training."""

from typing import Any

import numpy as np
from gymnasium import Space, spaces

from pgkit.playing.base_policy import BasePolicy
from pgkit.playing.observations import feature_count
from pgkit.playing.task import Task

ON_PURPOSE = "If the difference is on purpose, pass strict=False."


def check_fits(policy: BasePolicy, task: Task, strict: bool = True) -> None:
    """Unless ``strict``, it is enough that the network can read the observations."""
    seen, done = policy.observation_space, policy.action_space
    readable = feature_count(seen) == task.features and done == task.action_space
    trained = policy.presentation
    if readable and strict and trained and not trained.matches(task.presentation):
        alike = str(trained) == str(task.presentation)
        raise ValueError(
            f"The policy was trained with {trained}, but this environment has "
            f"{task.presentation}{' set up differently' * alike}, so its observations "
            f"mean something else. Use the one that it was trained on. {ON_PURPOSE}"
        )
    if not readable or (strict and not _same(seen, task.observation_space)):
        raise ValueError(
            f"The policy maps {seen} to {done}, but {task.name} has "
            f"{task.observation_space} and {task.action_space}. Use the environment, "
            f"and the wrappers, that it was trained on. {ON_PURPOSE * readable}".strip()
        )


def check_forgetful(task: Task, what: str) -> None:
    """Refuse work that needs new copies, if they would lack what the old ones knew."""
    if task.presentation.remembers:
        raise ValueError(
            f"{what} needs new copies of the environment, but its observations depend "
            f"on earlier episodes, through {task.presentation}. Use gymnasium's "
            "NormalizeObservation, whose statistics the run keeps, or a fixed scale."
        )


def _same(one: Space[Any], other: Space[Any]) -> bool:
    """Equality, but the order of a Dict's keys counts and a float's width does not."""
    if isinstance(one, spaces.Dict) and isinstance(other, spaces.Dict):
        return list(one) == list(other) and all(_same(one[k], other[k]) for k in one)
    if isinstance(one, spaces.Tuple) and isinstance(other, spaces.Tuple):
        return len(one) == len(other) and all(map(_same, one, other))
    if isinstance(one, spaces.Box) and isinstance(other, spaces.Box):
        return (
            one.shape == other.shape
            and (one.dtype == np.uint8) == (other.dtype == np.uint8)  # as pixels
            and np.allclose(_bounds(one), _bounds(other))
        )
    return bool(one == other)


def _bounds(box: spaces.Box) -> Any:
    """A huge bound is a way of saying that there is none."""
    return np.array([box.low, box.high], dtype=float).clip(-1e30, 1e30)
