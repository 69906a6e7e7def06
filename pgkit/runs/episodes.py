"""Play episodes with a policy, without learning from them."""

import math
from collections.abc import Iterator
from contextlib import closing

import numpy as np
from numpy.typing import NDArray

from pgkit.buffer import Batch
from pgkit.network import Policy
from pgkit.playing.arena import Arena
from pgkit.playing.fitting import check_fits, check_forgetful
from pgkit.playing.limits import check_memory, episodes_side_by_side
from pgkit.playing.lockstep import Team
from pgkit.playing.task import EnvSource, Task
from pgkit.support.errors import true_or_false, whole_number
from pgkit.support.seeding import isolated, stream

MAX_EPISODES = 10_000_000


def evaluate(
    policy: Policy,
    env: EnvSource,
    episodes: int = 100,
    greedy: bool = False,
    seed: int = 0,
    max_episode_steps: int | None = None,
    strict: bool = True,
) -> NDArray[np.float64]:
    """The return of each of ``episodes`` new episodes, in the environment's rewards.

    Actions are sampled unless ``greedy``. The time limit is ``max_episode_steps``,
    or else the environment's own, or else the one the policy was trained with.
    If ``strict``, an environment that presents its observations differently from
    the one in training is refused.
    """
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    with isolated():
        task = _task(policy, env, max_episode_steps, strict)
        count = math.ceil(episodes / episodes_side_by_side(task))
        batches = _batches(
            policy, task, math.ceil(episodes / count), count, greedy, seed
        )
        return np.concatenate([batch.returns for batch in batches])[:episodes]


def play(
    policy: Policy,
    env: EnvSource,
    episodes: int = 1,
    greedy: bool = False,
    seed: int = 0,
    max_episode_steps: int | None = None,
    strict: bool = True,
) -> Batch:
    """Like ``evaluate``, but keeps every observation, action and reward."""
    episodes = whole_number("episodes", episodes, 1, MAX_EPISODES)
    with isolated():
        task = _task(policy, env, max_episode_steps, strict)
        check_memory(task, episodes, task.time_limit or 1)
        (batch,) = _batches(policy, task, episodes, 1, greedy, seed)
    return batch


def _task(policy: Policy, env: EnvSource, limit: int | None, strict: bool) -> Task:
    if not isinstance(policy, Policy):
        got = type(policy).__name__
        raise ValueError(f"Pass a policy, such as run.policy; got a {got}.")
    task = Task(
        env, limit if limit is None else whole_number("max_episode_steps", limit, 1)
    )
    if task.time_limit is None:
        task = Task(env, policy.settings.max_episode_steps)
    check_fits(policy, task, true_or_false("strict", strict))
    if strict:
        check_forgetful(task, "Playing without strict=False")
    return task


def _batches(
    policy: Policy, task: Task, episodes: int, count: int, greedy: bool, seed: int
) -> Iterator[Batch]:
    seed, greedy = whole_number("seed", seed, 0), true_or_false("greedy", greedy)
    with closing(Arena(task)) as arena:
        for index in range(count):
            rngs = {"the evaluation": stream(seed, "evaluation", index)}
            yield from arena.play(Team([policy], rngs, episodes, greedy))[0]
