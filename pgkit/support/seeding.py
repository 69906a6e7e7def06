"""Randomness that depends on the seed alone, and leaves the caller's untouched."""

import random
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

Generators = Mapping[Any, np.random.Generator]  # one for each run

PURPOSES = (
    "weights",
    "episodes",
    "learning",
    "critic",
    "greedy",
    "evaluation",
    "acting",
    "confirming",
)


def stream(seed: int, purpose: str, update: int = 0) -> np.random.Generator:
    """An independent generator for one purpose in one update of one run.

    No generator outlives its update, so a run's numbers do not depend on the
    runs beside it, or on whether it was saved and resumed on the way.
    """
    key = (PURPOSES.index(purpose), update)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def seed_globals(rng: np.random.Generator) -> None:
    """Seed the global generators, which users' networks and environments may use."""
    seed = int(rng.spawn(1)[0].integers(2**32))  # spawning draws nothing from rng
    random.seed(seed)
    np.random.seed(seed)
    torch.default_generator.manual_seed(seed)


@contextmanager
def seeded(rng: np.random.Generator) -> Iterator[None]:
    """Seed the global generators for a while, such as while weights are drawn."""
    with isolated():
        seed_globals(rng)
        yield


@contextmanager
def isolated() -> Iterator[None]:
    """Work on one thread, then put back the global generators and thread count."""
    python_state, numpy_state = random.getstate(), np.random.get_state()
    torch_state, threads = torch.get_rng_state(), torch.get_num_threads()
    try:
        # Our tensors are small: more threads only wait for one another.
        torch.set_num_threads(1)
        with torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(threads)
        torch.set_rng_state(torch_state)
        np.random.set_state(numpy_state)
        random.setstate(python_state)
