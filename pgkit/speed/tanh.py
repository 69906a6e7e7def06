"""``nn.Tanh``, made faster on large batches.

On some processors torch's tanh takes ten times as long as numpy's, and is then
nearly half the cost of an update.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

WORTH_IT = 20_000  # numbers; below this, the detour costs more than it saves


class Tanh(nn.Tanh):
    """The same function as ``nn.Tanh``, with the same gradient."""

    def forward(self, input: Tensor) -> Tensor:
        """tanh of each number."""
        if input.numel() < WORTH_IT or not input.is_cpu:
            return input.tanh()
        output: Tensor = _ThroughNumpy.apply(input)  # type: ignore[no-untyped-call]
        return output


class _ThroughNumpy(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, input: Tensor) -> Tensor:
        output = torch.from_numpy(np.tanh(input.detach().numpy()))
        ctx.save_for_backward(output)
        return output

    @staticmethod
    def backward(ctx: Any, *gradient: Tensor) -> Any:
        return torch.ops.aten.tanh_backward(*gradient, *ctx.saved_tensors)
