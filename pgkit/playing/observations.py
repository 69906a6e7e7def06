"""Turn raw observations into rows of numbers that a network can read."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

Features = NDArray[np.float32]


def feature_count(space: Space[Any]) -> int:
    """The length of one encoded observation."""
    if isinstance(space, spaces.Tuple | spaces.Dict):
        return sum(feature_count(part) for part in _parts(space).values())
    simple = spaces.Box | spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary
    if not isinstance(space, simple):
        raise ValueError(
            f"Observations in {space} are not supported. Wrap the environment so "
            "that they are Box, Discrete, MultiDiscrete or MultiBinary, "
            "or a Tuple or Dict of these."
        )
    return int(spaces.flatdim(space))


def encode(space: Space[Any], observations: Sequence[Any] | NDArray[Any]) -> Features:
    """Encode a list of observations as an array [observations, features].

    Categories become one-hot, because state 8 is not twice state 4. Pixels are
    divided by 255. Other numbers are flattened and left as they are.
    """
    if isinstance(space, spaces.Tuple | spaces.Dict):
        parts = _parts(space).items()
        return np.hstack([encode(p, [o[k] for o in observations]) for k, p in parts])

    try:
        raw = np.asarray(observations)
    except ValueError as error:
        raise ValueError(
            f"The observations do not all fit their space {space}. Note that "
            "env.reset() returns a pair: observation, info."
        ) from error
    if raw.shape[1:] != space.shape and not (
        raw.size == len(raw) and np.prod(space.shape or ()) == 1
    ):
        raise ValueError(
            f"An observation has shape {raw.shape[1:]}, "
            f"but its space {space} has shape {space.shape}."
        )
    rows = raw.reshape(len(raw), -1)
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        sizes, starts = categories(space)
        indices = rows - starts
        outside = (indices < 0) | (indices >= sizes) | (indices % 1 != 0)
        if outside.any():
            culprit = raw[outside.any(axis=1)][0]
            raise ValueError(f"The observation {culprit} is not in its space {space}.")
        return one_hot(indices.astype(np.int64), sizes)

    features = rows.astype(np.float32)
    is_bytes = isinstance(space, spaces.Box) and space.dtype == np.uint8
    if is_bytes and space.high.max() == 255:  # type: ignore[attr-defined]
        features /= 255
    return features


def categories(space: Space[Any]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The number of options, and the first option, of each choice in a space."""
    sizes: Any
    starts: Any
    if isinstance(space, spaces.Discrete):
        sizes, starts = space.n, space.start
    elif isinstance(space, spaces.MultiDiscrete):
        sizes, starts = space.nvec, space.start
    else:  # MultiBinary: switches that are off or on
        sizes, starts = np.full(space.shape or (), 2), np.zeros(space.shape or ())
    return np.ravel(sizes).astype(np.int64), np.ravel(starts).astype(np.int64)


def one_hot(indices: NDArray[np.int64], sizes: NDArray[np.int64]) -> Features:
    """One-hot encode each column of [rows, choices], and set them side by side."""
    encoded = np.zeros((len(indices), sizes.sum()), dtype=np.float32)
    encoded[np.arange(len(indices))[:, None], indices + sizes.cumsum() - sizes] = 1
    return encoded


def _parts(space: Any) -> dict[Any, Space[Any]]:
    """The parts of a Tuple by position, or of a Dict by key."""
    parts = space.spaces
    return dict(parts) if isinstance(parts, dict) else dict(enumerate(parts))
