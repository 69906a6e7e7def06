"""Spread a study over cores or machines, through joblib.

Workers train in short shifts and hand their runs back, so that the progress bar,
the checkpoint and the stop button all see the finished updates.
"""

import copy
import math
import time
from collections.abc import Generator
from contextlib import closing

import joblib

from pgkit.runs.groups import Tasks, has_work, lockstep_groups, rounds
from pgkit.runs.learner import RECENT_EPISODES, Learner
from pgkit.runs.processes import processes, stop_button_waits
from pgkit.support.seeding import isolated

SHIFT_SECONDS = 2.0


def shifts(
    learners: list[Learner], tasks: Tasks, workers: int
) -> Generator[None, None, None]:
    """Train on ``workers`` processes, yielding after each shift."""
    workers = min(workers, sum(map(has_work, learners)))
    with processes(workers) as pool:
        while left := sum(map(has_work, learners)):
            groups = lockstep_groups(learners, tasks, math.ceil(left / workers))
            # The runs furthest behind go first, so that all end at about one time.
            groups.sort(key=lambda g: len(g[0].history) - g[0].settings.updates)
            groups = groups[:workers]
            with stop_button_waits():
                results = pool(
                    joblib.delayed(_work)([_light(r) for r in g], tasks, SHIFT_SECONDS)
                    for g in groups
                )
                for group, (trained, _) in zip(groups, results, strict=True):
                    for learner, returned in zip(group, trained, strict=True):
                        _take_back(learner, returned)
            for _, error in results:
                if error is not None:
                    raise error
            yield


def _work(
    group: list[Learner], tasks: Tasks, seconds: float
) -> tuple[list[Learner], Exception | None]:
    deadline = time.monotonic() + seconds
    try:
        with isolated(), closing(rounds(group, tasks)) as training:
            for _ in training:
                if time.monotonic() > deadline:
                    break
    except Exception as error:  # returned, so that the finished updates come too
        return group, error
    return group, None


def _light(learner: Learner) -> Learner:
    """A copy that is cheap to send.

    Training reads only the history's length and its latest records. So the older
    ones are replaced by one record repeated, which is sent once.
    """
    light, history = copy.copy(learner), learner.history
    light.history = history[:1] * (len(history) - RECENT_EPISODES)
    light.history += history[-RECENT_EPISODES:]
    return light


def _take_back(learner: Learner, trained: Learner) -> None:
    learner.take_over(trained)
    learner.history += trained.history[len(learner.history) :]
    learner.failure = trained.failure
