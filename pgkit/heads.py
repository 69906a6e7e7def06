"""Heads turn a network's outputs into a distribution over actions.

Every head samples the same way: add noise to the outputs, then choose. With no
noise, that choice is the greedy action. Sampling needs no gradient and uses
numpy. Scoring needs one and uses torch.
"""

import math
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from numpy.typing import NDArray
from torch import Tensor, nn

from pgkit.playing.observations import Features, categories, one_hot
from pgkit.support.errors import positive_number

NEEDS_DISCRETE = "probabilities needs Discrete actions; see outputs."


class SoftmaxHead(nn.Module):
    """One of several actions, with probabilities softmax(logits)."""

    def __init__(self, space: Space[Any]) -> None:
        super().__init__()
        self.space = space
        self.sizes, self.starts = categories(space)
        self.outputs = int(self.sizes.sum())

    def noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
        """Gumbel noise: the largest noisy logit is a sample from the softmax."""
        return -np.log(rng.standard_exponential((*shape, self.outputs)))

    def choose(self, logits: NDArray[Any]) -> NDArray[Any]:
        """The index of the largest logit in each row."""
        return np.asarray(logits.argmax(axis=-1))

    def log_prob(self, logits: Tensor, actions: Tensor) -> Tensor:
        """log π(a|s) for each row, from the logits, so that it is never log 0."""
        # Actions go down the rows here: torch is slow along a short last axis.
        return logits.T.log_softmax(dim=0).gather(0, actions[None])[0]

    def entropy(self, logits: Tensor) -> Tensor:
        """−Σ π log π for each row."""
        log_probs = logits.T.log_softmax(dim=0)
        # An impossible action adds nothing, but 0 × −∞ would be NaN.
        return -(log_probs.exp() * log_probs.clamp(min=-1000)).sum(dim=0)

    def probabilities(self, logits: NDArray[Any]) -> NDArray[Any]:
        """π(·|s) for each row."""
        return torch.tensor(logits, dtype=torch.float64).softmax(dim=-1).numpy()

    def for_env(self, actions: NDArray[Any]) -> list[Any]:
        """The actions as ``env.step`` takes them."""
        return list((actions + self.starts[0]).tolist())

    def features(self, actions: NDArray[Any]) -> Features:
        """The actions as a Q critic reads them."""
        return one_hot(actions.reshape(len(actions), -1), self.sizes)


class JointHead(SoftmaxHead):
    """Several choices at once, each with a softmax over its own share of the logits."""

    def choose(self, logits: NDArray[Any]) -> NDArray[Any]:
        """The index of the largest logit of each choice."""
        shares = np.split(logits, self.sizes.cumsum()[:-1], axis=-1)
        return np.stack([share.argmax(axis=-1) for share in shares], axis=-1)

    def log_prob(self, logits: Tensor, actions: Tensor) -> Tensor:
        """The choices' probabilities multiply, so their logarithms add."""
        log_prob = super().log_prob
        pairs = zip(self._shares(logits), actions.T, strict=True)
        return torch.stack([log_prob(share, chosen) for share, chosen in pairs]).sum(0)

    def entropy(self, logits: Tensor) -> Tensor:
        """The entropies of independent choices add too."""
        return torch.stack(list(map(super().entropy, self._shares(logits)))).sum(0)

    def probabilities(self, logits: NDArray[Any]) -> NDArray[Any]:
        """Not offered: there are too many combinations to list."""
        raise ValueError(NEEDS_DISCRETE)

    def for_env(self, actions: NDArray[Any]) -> list[Any]:
        """The actions as ``env.step`` takes them."""
        shifted = (actions + self.starts).astype(self.space.dtype)
        return list(shifted.reshape(len(actions), *(self.space.shape or ())))

    def _shares(self, logits: Tensor) -> tuple[Tensor, ...]:
        return torch.split(logits, self.sizes.tolist(), dim=-1)


class GaussianHead(nn.Module):
    """Real-valued actions: the network gives the means, and σ is learned beside it.

    Samples are in units where the action's bounds are −1 and 1.
    """

    def __init__(self, space: spaces.Box, initial_std: float) -> None:
        super().__init__()
        self.space = space
        self.low, self.high = (b.ravel().astype(float) for b in (space.low, space.high))
        self.outputs = len(self.low)
        log_std = math.log(positive_number("initial_std", initial_std))
        start = torch.full((self.outputs,), log_std, dtype=torch.float32)
        self.log_std = nn.Parameter(start)

        # A huge bound is a way of saying that there is none.
        bounded = np.maximum(np.abs(self.low), np.abs(self.high)) < 1e9
        low, high = np.where(bounded, self.low, -1), np.where(bounded, self.high, 1)
        self.middle = np.clip((low + high) / 2, self.low, self.high)
        self.half_width = (high - low) / 2

    def std(self) -> Tensor:
        """σ, kept within limits so that dividing by it stays finite."""
        return self.log_std.clamp(-10, 10).exp()

    def noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[Any]:
        """Normal noise with standard deviation σ."""
        std: NDArray[np.float32] = self.std().detach().numpy()
        return std * rng.standard_normal((*shape, self.outputs))

    def choose(self, noisy_means: NDArray[Any]) -> NDArray[Any]:
        """The noisy mean is the sample. The buffer keeps it unclipped."""
        return noisy_means.astype(np.float32)

    def log_prob(self, means: Tensor, actions: Tensor) -> Tensor:
        """The log-density of each row's sample, summed over its dimensions."""
        std = self.std()
        # The sample is data. If it still depended on the mean, the two would cancel.
        u = (actions.detach() - means) / std
        return (-0.5 * u**2 - std.log() - 0.5 * math.log(2 * math.pi)).sum(dim=-1)

    def entropy(self, means: Tensor) -> Tensor:
        """Σ log(σ √(2πe)), the same for each row."""
        each = self.std().log() + 0.5 * math.log(2 * math.pi * math.e)
        return each.sum().expand(len(means))

    def probabilities(self, means: NDArray[Any]) -> NDArray[Any]:
        """Not offered: a real-valued action has a density instead."""
        raise ValueError(NEEDS_DISCRETE)

    def for_env(self, actions: NDArray[Any]) -> list[Any]:
        """The samples in the environment's units, clipped to its bounds."""
        clipped = (self.middle + self.half_width * actions).clip(self.low, self.high)
        if self.space.dtype.kind != "f":
            clipped = clipped.round()
        shaped = clipped.astype(self.space.dtype).reshape(-1, *self.space.shape)
        return [shaped[row, ...] for row in range(len(shaped))]

    def features(self, actions: NDArray[Any]) -> Features:
        """The actions as a Q critic reads them."""
        return actions


Head = SoftmaxHead | GaussianHead


def head_for(space: Space[Any], initial_std: float) -> Head:
    """Choose the head that suits an action space."""
    if isinstance(space, spaces.Discrete):
        return SoftmaxHead(space)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        return JointHead(space)
    if isinstance(space, spaces.Box):
        return GaussianHead(space, initial_std)
    raise ValueError(
        f"Actions in {space} are not supported. Use a gymnasium.ActionWrapper to make "
        "them Discrete, MultiDiscrete, MultiBinary or Box."
    )
