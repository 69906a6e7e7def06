"""``train`` and ``compare``: from what a user types to finished runs."""

from collections.abc import Iterable, Mapping
from typing import Any

from pgkit.playing.limits import MAX_RUNS, check_study_memory
from pgkit.playing.task import EnvSource, Task
from pgkit.runs.learner import Learner
from pgkit.runs.recipes import RECIPES
from pgkit.runs.results import Run, Study
from pgkit.settings import Settings
from pgkit.support.errors import check_choice, whole_number
from pgkit.support.files import FilePath
from pgkit.support.seeding import isolated


def train(
    env: EnvSource,
    *,
    seed: int = 0,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    **settings: Any,
) -> Run:
    """Train one policy. The stop button, or Ctrl-C, returns the run so far.

    Args:
        env: A gymnasium id, or a function that makes a new environment.
        seed: The same seed gives the same numbers.
        progress: Show a progress bar. Left out, long work shows one.
        checkpoint: A file that is kept up to date during training. If it exists,
            training continues from it.
        **settings: Any of ``Settings``, or ``recipe``, a name in ``RECIPES``.
    """
    chosen = _settings(settings, also=("seed", "progress", "checkpoint"))
    return Run(_learners(env, {"": chosen}, [seed]), env)._finish(
        progress, 1, checkpoint
    )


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
    if not isinstance(seeds, Iterable):
        seeds = range(whole_number("seeds", seeds, 1, MAX_RUNS))
    learners = _learners(env, chosen, list(seeds))
    return Study(learners, env)._finish(progress, workers, checkpoint)


def _settings(*layers: Mapping[str, Any], also: tuple[str, ...]) -> Settings:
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
    return Settings(**merged)


def _learners(
    env: EnvSource, variants: dict[str, Settings], seeds: list[int]
) -> list[Learner]:
    whole_number("The number of runs", len(variants) * len(seeds), 1, MAX_RUNS)
    seeds = [whole_number("seed", seed, 0) for seed in seeds]
    if len(set(seeds)) < len(seeds):
        raise ValueError(f"A seed is repeated in {seeds}: its runs would be the same.")
    learners = []
    with isolated():
        task = Task(env)
        spaces = task.observation_space, task.action_space
        for name, settings in variants.items():
            for seed in seeds:
                learners.append(Learner(*spaces, settings, seed, name))
                if seed == seeds[0]:
                    size = sum(tensor.nbytes for tensor in learners[-1].state)
                    check_study_memory(len(variants) * len(seeds), size)
    weights = [id(p) for learner in learners for p in learner.policy.parameters()]
    if len(set(weights)) < len(weights):
        raise ValueError(
            "network gave two runs the same weights, so they would train one another. "
            "It must make a new module at each call."
        )
    return learners
