"""Checks on what goes into a loss, where a mistake would otherwise be silent."""

import numpy as np
from torch import Tensor

from pgkit.advantages import Array
from pgkit.support.errors import TrainingError

LARGEST_WEIGHT = float(np.finfo(np.float32).max)


def check_loss_inputs(log_probs: Tensor, *others: Tensor, episodes: float) -> None:
    """Refuse shapes such as (N,) and (N, 1), which would broadcast to N × N."""
    for other in others:
        if other.shape != log_probs.shape:
            raise ValueError(
                f"The log-probabilities have shape {tuple(log_probs.shape)}, so each "
                f"step's weight must too, but got shape {tuple(other.shape)}."
            )
    if not episodes > 0:
        raise ValueError(f"episodes must be above 0; got {episodes!r}.")


def check_weights(weights: Array) -> None:
    """Refuse weights that the network's 32-bit numbers cannot hold."""
    usable = np.abs(weights) <= LARGEST_WEIGHT
    if not usable.all():
        episode, step = np.argwhere(~usable)[0] + 1
        raise TrainingError(
            f"The advantage is NaN, infinite or too large at step {step} of episode "
            f"{episode}. Look for a division by zero, or scale down huge rewards."
        )
