"""See runs to their end: where they train, the progress bar, when to save."""

import os
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from tqdm.auto import tqdm

from pgkit.playing.fitting import check_fits, check_forgetful
from pgkit.playing.limits import check_memory
from pgkit.playing.task import EnvSource, Task
from pgkit.runs.groups import Tasks, lockstep_groups, rounds
from pgkit.runs.learner import Learner
from pgkit.support.errors import true_or_false
from pgkit.support.seeding import isolated

CHECKPOINT_SECONDS = 2.0
# Starting workers takes a few seconds, so only a long study is worth spreading.
TRIAL_SECONDS, WORTH_SPREADING_SECONDS = 1.0, 10.0


def finish(
    learners: list[Learner],
    tasks: Tasks,
    progress: bool | None,
    workers: int | None,
    save: Callable[[], None] | None,
) -> None:
    """Make every update that is owed."""
    try:
        with isolated(), _progress_bar(progress, _updates_left(learners)) as bar:
            _watch(_all_rounds(learners, tasks, workers), learners, bar, save)
    finally:
        if save:
            save()
    for learner in learners:
        if learner.failure:
            raise learner.failure


def _watch(
    training: Generator[None, None, None],
    learners: list[Learner],
    bar: Any,
    save: Callable[[], None] | None,
) -> None:
    """Between rounds, keep the progress bar and the checkpoint up to date."""
    next_report = next_save = 0.0
    with closing(training):
        for _ in training:
            now = time.monotonic()
            if now > next_report:
                _report(bar, learners)
                next_report = now + 0.1
            if save and now > next_save:
                save()
                cost = time.monotonic() - now  # spend a twentieth at most on saving
                next_save = now + max(CHECKPOINT_SECONDS, 20 * cost)
    _report(bar, learners)


def tasks_for(learners: list[Learner], env: EnvSource, strict: bool) -> Tasks:
    """The environments to train on, once it is clear that they suit the runs."""
    limits = {learner.settings.max_episode_steps for learner in learners}
    with isolated():
        tasks = {limit: Task(env, limit) for limit in limits}
        for learner in learners:
            settings, task = learner.settings, tasks[learner.settings.max_episode_steps]
            check_fits(learner.policy, task, strict)
            learner.policy.presentation = task.presentation
            check_memory(task, settings.episodes_per_update, task.time_limit or 1)
            if learner.history and strict:
                check_forgetful(task, "Resuming without strict=False")
            if settings.stop_at is not None or settings.evaluate_every:
                check_forgetful(task, "Using stop_at or evaluate_every")
    return tasks


def _all_rounds(
    learners: list[Learner], tasks: Tasks, workers: int | None
) -> Generator[None, None, None]:
    """Train here, on workers, or here until it is clear that workers would pay."""
    if workers is None and len(learners) > 1:
        import joblib

        workers = joblib.effective_n_jobs(None)  # more than 1 inside parallel_config
        if workers == 1 and _safe_to_spread(learners, tasks):
            yield from _until_long(learners, tasks)
            workers = joblib.cpu_count(only_physical_cores=True)
    if workers is not None and workers > 1 and _updates_left(learners):
        from pgkit.runs.workers import shifts

        for task in tasks.values():
            check_forgetful(task, "Training on several workers")
        yield from shifts(learners, tasks, workers)
    yield from _rounds_here(learners, tasks)


def _rounds_here(learners: list[Learner], tasks: Tasks) -> Generator[None, None, None]:
    for group in lockstep_groups(learners, tasks):
        yield from rounds(group, tasks)


def _until_long(learners: list[Learner], tasks: Tasks) -> Generator[None, None, None]:
    start, total = time.monotonic(), _updates_left(learners)
    with closing(_rounds_here(learners, tasks)) as training:
        for _ in training:
            yield
            if (elapsed := time.monotonic() - start) > TRIAL_SECONDS:
                left = _updates_left(learners)
                if elapsed * left / max(1, total - left) > WORTH_SPREADING_SECONDS:
                    return


def _safe_to_spread(learners: list[Learner], tasks: Tasks) -> bool:
    """A user's own code may keep state or be unpicklable, so it stays here unasked."""
    for task in tasks.values():
        if not (task.spec and str(task.spec.entry_point).startswith("gymnasium.")):
            return False
    return all(
        isinstance(learner.settings.advantage, str) and not learner.settings.network
        for learner in learners
    )


def _updates_left(learners: list[Learner]) -> int:
    return sum(learner.updates_owed for learner in learners if not learner.failure)


def _progress_bar(progress: bool | None, total: int) -> Any:
    """Unasked, the bar shows in a terminal or notebook once work has taken a second."""
    options: dict[str, Any] = {"disable": None, "delay": 1, "leave": False}
    if progress is not None:
        options = {"disable": not true_or_false("progress", progress)}
    if os.environ.get("PGKIT_PROGRESS") == "0":
        options = {"disable": True}
    return tqdm(total=total, unit="update", **options)


def _report(bar: Any, learners: list[Learner]) -> None:
    if not bar.disable:
        latest = [one.history[-1].returns.mean() for one in learners if one.history]
        mean = sum(latest) / max(1, len(latest))
        bar.set_postfix_str(f"return {mean:.4g}", refresh=False)
        bar.update(bar.total - _updates_left(learners) - bar.n)
