"""The environment that a user asked for: how to make one, and what its spaces are."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from pgkit.heads import head_for
from pgkit.playing.observations import feature_count
from pgkit.playing.presentation import Presentation, presentation, suspects
from pgkit.playing.wrapping import REWARD_WRAPPERS, wrappers

EnvSource = str | Callable[[], gym.Env[Any, Any]]

OLD_GYM = (
    "Environments written for the old Gym must be ported: subclass gymnasium.Env, "
    "make reset(seed=None, options=None) return (observation, info), and make step "
    "return (observation, reward, terminated, truncated, info)."
)


class Task:
    """An id, or a function that makes an environment, with an optional time limit."""

    def __init__(self, source: EnvSource, max_episode_steps: int | None = None) -> None:
        if not (isinstance(source, str) or callable(source)):
            raise ValueError(
                "Episodes are played side by side, each in its own environment, so "
                "pass an id such as 'CartPole-v1', or a function that makes a new "
                f"environment, such as `lambda: MyEnv()`. Got {source!r}."
            )
        self.source, self.max_episode_steps = source, max_episode_steps
        self.spec: EnvSpec | None = None
        with self.make() as env:
            self.observation_space = env.observation_space
            self.action_space = env.action_space
            self.features = feature_count(env.observation_space)
            self.outputs = head_for(env.action_space, 1).outputs
            limits = wrappers(env, gym.wrappers.TimeLimit)
            self.time_limit = min((w._max_episode_steps for w in limits), default=None)
            spec = env.unwrapped.spec
            self.name = spec.id if spec else type(env.unwrapped).__name__
            self.threshold = _threshold(spec, self.time_limit)
            self.wraps_rewards = any(wrappers(env, REWARD_WRAPPERS))
            self.may_wrap_observations = bool(suspects(env))
        if max_episode_steps not in (None, self.time_limit):
            raise ValueError(
                f"max_episode_steps={max_episode_steps} cannot lift the environment's "
                f"own limit of {self.time_limit}. Set it inside your function: "
                f"gym.make(..., max_episode_steps={max_episode_steps})."
            )
        # Only an id promises an environment exactly as it was registered.
        self.spec = gym.spec(self.name) if isinstance(source, str) else None

    def make(self) -> gym.Env[Any, Any]:
        """A new environment."""
        limit = self.max_episode_steps
        if isinstance(self.source, str):
            return _make_by_id(self.spec or self.source, limit)
        env = self.source()
        if not isinstance(env, gym.Env):
            is_old = hasattr(env, "step") and not isinstance(env, gym.vector.VectorEnv)
            raise ValueError(
                "The function must return one gymnasium.Env, but it returned "
                f"{type(env).__name__}. {OLD_GYM if is_old else ''}".strip()
            )
        for name in ("observation_space", "action_space"):
            if not isinstance(getattr(env, name, None), gym.Space):
                raise ValueError(f"The environment needs a gymnasium space as {name}.")
        return env if limit is None else gym.wrappers.TimeLimit(env, limit)

    @cached_property
    def presentation(self) -> Presentation:
        """What its wrappers do to its observations."""
        return presentation(self.make) if self.may_wrap_observations else Presentation()


def _threshold(spec: EnvSpec | None, time_limit: int | None) -> float | None:
    """The return that counts as solving it, which holds only as it was registered."""
    if spec is None:
        return None
    registered = gym.registry.get(spec.id, spec)
    made_with, usual = (
        repr(sorted({**one.kwargs, "render_mode": None}.items()))
        for one in (spec, registered)
    )
    same = made_with == usual and registered.max_episode_steps in (None, time_limit)
    return spec.reward_threshold if same else None


def _make_by_id(name: str | EnvSpec, limit: int | None) -> gym.Env[Any, Any]:
    try:
        return gym.make(name, max_episode_steps=limit, disable_env_checker=True)
    except (gym.error.Error, ImportError) as error:  # it suggests the nearest id
        raise ValueError(f"Cannot make the environment {name!r}: {error}") from error
