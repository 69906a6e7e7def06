"""Wrappers that keep statistics, or that change what an environment pays."""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium as gym

Env = gym.Env[Any, Any]
Statistics = dict[str, list[Any]]  # for each key of NORMALISERS, from the outside in

NORMALISERS = {
    "obs_rms": gym.wrappers.NormalizeObservation,
    "return_rms": gym.wrappers.NormalizeReward,
}
REWARD_WRAPPERS = (gym.RewardWrapper, gym.wrappers.NormalizeReward)


def wrappers(env: Env, kind: type | tuple[type, ...]) -> Iterator[Any]:
    """The environment's wrappers of one kind, from the outside in."""
    while isinstance(env, gym.Wrapper):
        if isinstance(env, kind):
            yield env
        env = env.env


def share_statistics(env: Env, statistics: Statistics, training: bool) -> None:
    """Make the normalising wrappers use a run's statistics, frozen unless training."""
    for name, kind in NORMALISERS.items():
        shared = statistics[name]
        for index, wrapper in enumerate(wrappers(env, kind)):
            if index == len(shared):
                shared.append(copy.deepcopy(getattr(wrapper, name)))
            setattr(wrapper, name, shared[index])
            wrapper.update_running_mean = training and wrapper.update_running_mean


def forget_last_episode(env: Env) -> None:
    """``NormalizeReward`` carries a sum past a reset, which a resumed run lacks."""
    for wrapper in wrappers(env, gym.wrappers.NormalizeReward):
        wrapper.discounted_reward = wrapper.discounted_reward * 0


class RewardMeter(gym.Wrapper[Any, Any, Any, Any]):
    """Sits beneath the reward wrappers, and notes what the environment itself pays."""

    def __init__(self, env: Env) -> None:
        *_, innermost = wrappers(env, REWARD_WRAPPERS)
        super().__init__(innermost.env)
        innermost.env = self
        self.paid = 0.0

    def step(self, action: Any) -> Any:
        """Step, and add up the reward: a wrapper above may take several steps."""
        result = self.env.step(action)
        self.paid += one_number(result[1])
        return result

    def take(self) -> float:
        """What has been paid since the last call."""
        paid, self.paid = self.paid, 0.0
        return paid


def one_number(reward: Any) -> float:
    """Rewards computed from a Box action are often arrays of one number."""
    return float(reward.item() if hasattr(reward, "item") else reward)
