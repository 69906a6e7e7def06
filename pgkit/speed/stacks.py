"""Run the networks of many runs as one.

A step costs call overhead, not arithmetic, so one product of stacked weights is
many times as fast as a loop over networks. Acting needs no gradient, and numpy
has the cheapest calls. It also multiplies each run's matrices on their own, so
a run's numbers are the same, bit for bit, whatever stands beside it.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from pgkit.network import Policy
from pgkit.playing.observations import Features

CACHE_LINE = 64  # bytes
# BLAS starts threads for larger products, and they only wait for one another.
ROWS_PER_PRODUCT = 16

Layers = list[tuple[Features, Features]]  # weights [..., inputs, outputs], and biases


class Stack:
    """From features to outputs, with ``episodes`` rows for each policy in turn."""

    def __init__(self, policies: Sequence[Policy], episodes: int) -> None:
        self.policies, self.episodes = list(policies), episodes
        self.layers: Layers = []
        for same_depth in zip(*map(_layers, policies), strict=True):
            weights, biases = zip(*same_depth, strict=True)
            # Adding like shapes is quickest.
            repeated = np.array(biases)[:, None].repeat(episodes, axis=1)
            self.layers.append((_aligned(weights), repeated))
        self.floors = _floors(policies[0], self.layers)

    def __call__(self, features: Features) -> Features:
        """The logits, or a Gaussian's means."""
        if not self.layers:
            return _one_by_one(self.policies, features)
        x = features.reshape(len(self.policies), self.episodes, -1)
        return _forward(self.layers, self.floors, x).reshape(len(features), -1)

    def keep(self, kept: NDArray[np.intp]) -> None:
        """Leave only the policies at these positions."""
        self.policies = [self.policies[i] for i in kept]
        self.layers = [
            (_aligned([w[i] for i in kept]), b[kept]) for w, b in self.layers
        ]
        self.floors = _floors(self.policies[0], self.layers)


class View:
    """``policy(features)`` to within rounding. It follows the weights as they learn."""

    def __init__(self, policy: Policy) -> None:
        self.policy, self.layers = policy, _layers(policy)
        self.floors = _floors(policy, self.layers)

    def __call__(self, features: Features) -> Features:
        """The logits, or a Gaussian's means."""
        if not self.layers:
            return _one_by_one([self.policy], features)
        count, inputs = features.shape
        rows = count if count % ROWS_PER_PRODUCT else ROWS_PER_PRODUCT
        x = features.reshape(-1, rows, inputs)
        return _forward(self.layers, self.floors, x).reshape(count, -1)


def _forward(layers: Layers, floors: list[Features | None], x: Features) -> Features:
    for (weight, bias), floor in zip(layers, floors, strict=False):
        x = x @ weight
        x += bias
        if floor is None:
            np.tanh(x, out=x)
        else:
            np.maximum(x, floor, out=x)
    weight, bias = layers[-1]
    x = x @ weight
    x += bias
    return x


def _layers(policy: Policy) -> Layers:
    """None for a user's own module, which can hold anything."""
    if policy.settings.network is not None:
        return []
    linear = [m for m in policy.network.children() if isinstance(m, nn.Linear)]
    return [(m.weight.numpy(force=True).T, m.bias.numpy(force=True)) for m in linear]


def _floors(policy: Policy, layers: Layers) -> list[Features | None]:
    """For each hidden layer, None for tanh or zeros for ReLU: a plain 0 is slower."""
    is_relu = policy.settings.activation == "relu"
    return [np.zeros_like(bias) if is_relu else None for _, bias in layers[:-1]]


def _aligned(weights: Sequence[Features]) -> Features:
    """Stacked from the start of a cache line, which numpy does not see to."""
    shape = (len(weights), *weights[0].shape)
    size = 4 * math.prod(shape)
    memory = np.empty(size + CACHE_LINE, dtype=np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    stack = memory[start : start + size].view(np.float32).reshape(shape)
    for place, weight in zip(stack, weights, strict=True):
        place[...] = weight
    return stack


@torch.no_grad()
def _one_by_one(policies: Sequence[Policy], features: Features) -> Features:
    pairs = zip(policies, torch.tensor(features).chunk(len(policies)), strict=True)
    return torch.cat([policy(rows) for policy, rows in pairs]).numpy()
