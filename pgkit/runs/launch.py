"""``train`` and ``compare``: from what a user types to finished runs."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from pgkit.playing.limits import MAX_RUNS, check_study_memory
from pgkit.playing.task import EnvSource, Task
from pgkit.runs.learner import Learner
from pgkit.runs.recipes import RECIPES
from pgkit.runs.results import Run, Study
from pgkit.runs.unused import check_used
from pgkit.settings import Settings
from pgkit.support.errors import check_choice, whole_number
from pgkit.support.files import FilePath
from pgkit.support.seeding import isolated

Request = tuple[Settings, list[str]]  # and which of them the user typed


def train(
    env: EnvSource,
    *,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    **settings: Any,
) -> Run:
    """Train one policy. After the stop button, ``recover()`` gives the run so far.

    Args:
        env: A gymnasium id, or a function that makes a new environment.
        seed: The same seed gives the same numbers.
        progress: Show a progress bar. Left out, long work shows one.
        checkpoint: A file that is kept up to date during training. If it exists,
            training continues from it.
        **settings: Any of ``Settings``, or ``recipe``, a name in ``RECIPES``.
    """
    chosen = _settings(settings, also=("seed", "progress", "checkpoint"))
    learners = _learners(env, {"": chosen}, [seed])
    return Run(learners, env)._finish(progress, 1, checkpoint)


def compare(
    env: EnvSource,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    *,
    seeds: int | Iterable[int] = 8,
    workers: int | None = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    **settings: Any,
) -> Study:
    """Train each variant on each seed. Each run equals ``train`` with that seed.

    Args:
        env: A gymnasium id, or a function that makes a new environment.
        variants: For each name, the settings that set it apart. Left out, there is
            one variant, ``"default"``.
        seeds: How many seeds, counting from 0, or the seeds themselves.
        workers: How many processes. Left out, a long study that runs no code of
            yours uses every core, and ``joblib.parallel_config`` is obeyed.
        progress: As for ``train``.
        checkpoint: As for ``train``.
        **settings: What the variants share. A variant's own settings, and its own
            recipe, win over these.
    """
    variants = {"default": {}} if variants is None else variants
    if not (
        isinstance(variants, Mapping)
        and variants
        and all(isinstance(own, Mapping) for own in variants.values())
    ):
        raise ValueError(
            "variants must map one or more names to settings, "
            "such as {'slow': {'lr': 0.003}, 'default': {}}."
        )
    also = ("seeds", "workers", "progress", "checkpoint")
    chosen = {
        str(n): _settings(settings, own, also=also) for n, own in variants.items()
    }
    if len(chosen) < len(variants):
        raise ValueError(
            f"Two of the variants {list(variants)} have the same name as text, so "
            "their results would be merged. Rename one."
        )
    learners = _learners(env, chosen, _seeds(seeds))
    return Study(learners, env)._finish(progress, workers, checkpoint)


def _settings(*layers: Mapping[str, Any], also: tuple[str, ...]) -> Request:
    """Later layers win, and within a layer a setting wins over the recipe."""
    merged: dict[str, Any] = {}
    for layer in map(dict, layers):
        if (recipe := layer.pop("recipe", None)) is not None:
            check_choice("recipe", recipe, RECIPES)
            merged |= RECIPES[recipe]
        merged |= layer
    for name in merged:
        if name in also:
            raise ValueError(f"{name} belongs to the whole study, not to a variant.")
        check_choice("setting", name, (*Settings.__dataclass_fields__, "recipe", *also))
    typed = [n for n in merged for layer in layers if layer.get(n, ...) is merged[n]]
    return Settings(**merged), typed


def _seeds(seeds: int | Iterable[int]) -> list[int]:
    if not np.iterable(seeds):
        return list(range(whole_number("seeds", seeds, 1, MAX_RUNS)))
    listed = list(islice(seeds, MAX_RUNS + 1))
    if not 1 <= len(listed) <= MAX_RUNS:
        size = (
            f"{seeds!r}" if isinstance(seeds, range) else "more" if listed else "none"
        )
        raise ValueError(f"seeds must hold from 1 to {MAX_RUNS:,} seeds; got {size}.")
    return listed


def _learners(
    env: EnvSource, variants: dict[str, Request], seeds: list[int]
) -> list[Learner]:
    whole_number("The number of runs", len(variants) * len(seeds), 1, MAX_RUNS)
    seeds = [whole_number("seed", seed, 0) for seed in seeds]
    if len(set(seeds)) < len(seeds):
        raise ValueError(f"A seed is repeated in {seeds}: its runs would be the same.")
    with isolated():
        task = Task(env)
    check_used(variants.values(), Settings().keywords, task.action_space)
    spaces = task.observation_space, task.action_space
    # One run of each variant tells the size of the whole, before the rest is made.
    firsts: list[Learner] = []
    needed = 0
    for name, (settings, _) in variants.items():
        firsts.append(Learner(*spaces, settings, seeds[0], name))
        needed += len(seeds) * sum(tensor.nbytes for tensor in firsts[-1].state)
        all_counted = len(firsts) == len(variants)
        check_study_memory(len(variants) * len(seeds), needed, all_counted)
    return [
        one if seed == one.seed else Learner(*spaces, one.settings, seed, one.variant)
        for one in firsts
        for seed in seeds
    ]
