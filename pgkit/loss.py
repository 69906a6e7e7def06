"""The losses whose gradients are the policy-gradient estimates."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from pgkit.advantages import Array
from pgkit.buffer import Batch
from pgkit.network import Policy
from pgkit.support.loss_checks import check_loss_inputs, check_weights


def policy_loss(log_probs: Tensor, weights: Tensor, episodes: float = 1) -> Tensor:
    """−(1/N) Σₙ Σₜ Ψ log π(a|s), from one entry for each step of N episodes."""
    check_loss_inputs(log_probs, weights, episodes=episodes)
    return -(weights.detach() * log_probs).sum() / episodes


class Steps(NamedTuple):
    """The real steps of a batch, one to a row, ready for the loss."""

    observations: Tensor
    actions: Tensor
    weights: Tensor
    shares: Tensor  # how much each step counts: 1, unless steps are averaged
    episodes: float  # N, by which the loss is divided

    @classmethod
    def from_batch(cls, batch: Batch, weights: Array, shares: Array) -> Self:
        """Drop the padding from a batch, and from its weights and shares."""
        check_weights(weights)
        return cls(
            # A copy, because a product's last bits can depend on memory's alignment.
            torch.tensor(batch.real_steps(batch.observations)),
            torch.from_numpy(batch.real_steps(batch.actions)),
            torch.from_numpy(batch.real_steps(weights).astype(np.float32)),
            torch.from_numpy(batch.real_steps(shares).astype(np.float32)),
            episodes=len(batch.mask),
        )

    def select(self, rows: slice | Tensor) -> Self:
        """Some of the steps, each counting for as much as it did."""
        columns = self.observations, self.actions, self.weights, self.shares
        observations, actions, weights, shares = (
            c[rows] if isinstance(rows, slice) else c.index_select(0, rows)
            for c in columns
        )
        return type(self)(observations, actions, weights, shares, self.episodes)


def entropy_bonus(policy: Policy, outputs: Tensor, steps: Steps, coef: float) -> Tensor:
    """β (1/N) Σₙ Σₜ H(π at s): subtracted from the loss, it rewards staying random."""
    return coef * (steps.shares * policy.head.entropy(outputs)).sum() / steps.episodes
