"""Limits that turn an endless wait, or a crash for lack of memory, into an error."""

from collections.abc import Sequence
from itertools import pairwise

from pgkit.playing.task import Task
from pgkit.support.errors import TrainingError

MAX_STEPS_WITHOUT_LIMIT = 10_000
MAX_BATCH_BYTES = 4 * 10**9
MAX_WEIGHTS = 20_000_000
MAX_RUNS = 10_000
MAX_STUDY_BYTES = 4 * 10**9

# Past these sizes, lockstep gains no speed and only costs memory.
LOCKSTEP_EPISODES = 1024
LOCKSTEP_BYTES = 3 * 10**8


def batch_bytes(task: Task, episodes: int, steps: int) -> int:
    """Roughly the memory that a batch needs, counting the copies made to learn."""
    one_step = 32 * task.outputs  # the outputs, and their noise
    return episodes * ((steps + 1) * (12 * task.features + 80) + one_step)


def check_memory(task: Task, episodes: int, steps: int) -> None:
    """Refuse a batch that would not fit in memory."""
    needed = batch_bytes(task, episodes, steps)
    if needed > MAX_BATCH_BYTES:
        raise ValueError(
            f"{episodes:,} episodes of {steps:,} steps need about {needed / 1e9:,.1f} "
            f"GB of memory, and the limit for one batch is {MAX_BATCH_BYTES / 1e9:g} "
            "GB. Play fewer episodes at once, or lower max_episode_steps."
        )


def check_network_size(sizes: Sequence[int]) -> None:
    """Refuse layers of these sizes, if they would not fit in memory."""
    weights = sum(a * b for a, b in pairwise(sizes))
    if weights > MAX_WEIGHTS:
        raise ValueError(
            f"A network with layers {list(sizes)} has {weights:,} weights, too many "
            f"for memory: the limit is {MAX_WEIGHTS:,}. Make hidden smaller."
        )


def check_study_memory(runs: int, needed: int, all_counted: bool) -> None:
    """Refuse a study whose networks would not fit in memory together."""
    if needed > MAX_STUDY_BYTES:
        raise ValueError(
            f"The networks of {runs:,} runs need {'' if all_counted else 'more than '}"
            f"{needed / 1e9:,.1f} GB of memory, and the limit is "
            f"{MAX_STUDY_BYTES / 1e9:g} GB. Use fewer seeds, or make hidden smaller."
        )


def check_progress(task: Task, episodes: int, steps: int) -> None:
    """Refuse to go on with episodes that have lasted this long, if it is too long."""
    check_memory(task, episodes, task.time_limit or steps)
    if task.time_limit is None and steps >= MAX_STEPS_WITHOUT_LIMIT:
        raise TrainingError(
            f"An episode of {task.name} has not ended after {steps:,} steps, and the "
            "environment has no time limit. Set one, such as max_episode_steps=200."
        )


def episodes_side_by_side(task: Task) -> int:
    """How many episodes to play at once, when there is a choice."""
    each = batch_bytes(task, 1, task.time_limit or 1000)
    return max(1, min(LOCKSTEP_EPISODES, LOCKSTEP_BYTES // each))
