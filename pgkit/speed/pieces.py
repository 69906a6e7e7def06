"""Work on a large batch a piece at a time, so that it fits the processor's cache."""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from pgkit.loss import Steps
from pgkit.settings import Settings

STEPS_PER_PIECE = 4096


def pieces(steps: Steps, settings: Settings) -> Iterator[Steps]:
    """The steps in pieces, without any piece that adds exactly 0 to the loss.

    Leave-one-out gives every step the weight 0 when all episodes are perfect.
    """
    weights = steps.weights.numpy()
    for start in range(0, len(weights), STEPS_PER_PIECE):
        rows = slice(start, start + STEPS_PER_PIECE)
        if settings.entropy_coef or weights[rows].any():
            yield steps if len(weights) <= STEPS_PER_PIECE else steps.select(rows)


@torch.no_grad()
def in_pieces(network: nn.Module, inputs: Tensor) -> Tensor:
    """``network(inputs)``, with no gradient."""
    return torch.cat([network(rows) for rows in torch.split(inputs, STEPS_PER_PIECE)])
