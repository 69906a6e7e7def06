"""What an environment's wrappers do to its observations.

A policy learns what its inputs mean. To tell whether two environments present them
alike, we feed the same made-up observations through the wrappers of each.
"""

import copy
import warnings
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from pgkit.playing.observations import encode
from pgkit.playing.wrapping import Env, wrappers
from pgkit.support.seeding import seeded

STEPS, NUMBERS_KEPT = 6, 64
LEAVE_OBSERVATIONS_ALONE = tuple(
    f"gymnasium.wrappers.{kind}_{part}"
    for kind in ("transform", "stateful")
    for part in ("reward", "action")
)
Rows = list[list[float]]


class Presentation(NamedTuple):
    """The default is an environment whose observations arrive as it makes them."""

    wrappers: list[str] | None = []  # noqa: RUF012  # by name; None if not known
    normalisers: int = 0  # how many of them are NormalizeObservation
    sample: Rows | None = []  # noqa: RUF012  # their output; None if it cannot be had
    remembers: bool = False  # whether it depends on earlier episodes

    def matches(self, other: "Presentation") -> bool:
        """Whether observations mean the same in both, as far as can be told."""
        if self.normalisers != other.normalisers:
            return False
        if self.sample is not None and other.sample is not None:
            return _alike(self.sample, other.sample)
        return (
            None in (self.wrappers, other.wrappers) or self.wrappers == other.wrappers
        )

    def __str__(self) -> str:
        if self.wrappers is None:
            return f"{self.normalisers or 'no'} NormalizeObservation"
        return " around ".join(self.wrappers) or "no observation wrapper"


def suspects(env: Env) -> list[str]:
    """The names of the wrappers that might change observations."""
    harmless = (*LEAVE_OBSERVATIONS_ALONE, "gymnasium.wrappers.common")
    found = wrappers(env, gym.Wrapper)
    return [
        type(w).__name__
        for w in found
        if type(w).__module__ not in harmless and type(w).__name__ != "RecordVideo"
    ]


def presentation(make: Callable[[], Env]) -> Presentation:
    """Try out the wrappers of two new environments."""
    with closing(make()) as one, closing(make()) as two, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        names = suspects(one)
        count = len(list(wrappers(one, gym.wrappers.NormalizeObservation)))
        try:
            (sample, changed), _, (later, _) = (_episode(one, n) for n in (0, 0, 0))
            (twin, _), _, (after_others, _) = (_episode(two, n) for n in (0, 1, 0))
        except Exception:  # they cannot take made-up observations, so go by name
            return Presentation(names, count, None)
    if not _alike(sample, twin):  # noise that no seed controls
        return Presentation(names, count, None)
    remembers = not _alike(later, after_others)
    if not (changed or remembers):
        return Presentation()
    return Presentation(names, count, sample, remembers)


def _episode(env: Env, seed: int) -> tuple[Rows, bool]:
    """Part of what comes out for a few made-up observations, and if it is changed."""
    for wrapper in wrappers(env, gym.wrappers.NormalizeObservation):
        # A run brings its own statistics, so those of the moment must not count.
        wrapper.obs_rms = rms = copy.copy(wrapper.obs_rms)
        rms.mean, rms.var = np.ones_like(rms.mean), np.full_like(rms.var, 4)
        wrapper.update_running_mean = False
    core, made_up = env.unwrapped, []
    space, actions = copy.deepcopy((core.observation_space, env.action_space))
    space.seed(seed), actions.seed(0)

    def replacing(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*args: Any, **keywords: Any) -> Any:
            made_up.append(space.sample())
            return copy.deepcopy(made_up[-1]), *method(*args, **keywords)[1:]

        return call

    with seeded(np.random.default_rng(0)), ExitStack() as undo:
        for name in ("reset", "step"):
            method = getattr(core, name)
            undo.callback(setattr, core, name, method)
            setattr(core, name, replacing(method))
        core.np_random = np.random.default_rng(0)
        seen, ended = [(copy.deepcopy(env.reset(seed=0)[0]), made_up[-1])], False
        while len(seen) <= STEPS and not ended:
            observation, _, terminated, truncated, _ = env.step(actions.sample())
            seen.append((copy.deepcopy(observation), made_up[-1]))
            ended = terminated or truncated
    outer, inner = zip(*seen, strict=True)
    rows = encode(env.observation_space, outer)
    changed = env.observation_space != space or not np.allclose(
        rows, encode(space, inner), atol=0
    )
    if rows.shape[1] > NUMBERS_KEPT:  # random sums, to which every number contributes
        mix = np.random.default_rng(0).random((rows.shape[1], 4))
        return (rows @ mix).tolist(), changed
    return rows.tolist(), changed


def _alike(one: Rows, other: Rows) -> bool:
    """Episodes may end at different times, so only their common start is compared."""
    return bool(one) == bool(other) and all(
        len(a) == len(b) and np.allclose(a, b, rtol=1e-4, atol=1e-7, equal_nan=True)
        for a, b in zip(one, other, strict=False)
    )
