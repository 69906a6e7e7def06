"""Take in a user's own network: check it, and train only a copy."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor, nn


def try_out(network: object, inputs: int, outputs: int) -> None:
    """Find the faults of a user's network before any episode is played."""
    if not isinstance(network, nn.Module):
        raise ValueError(f"network must make a torch.nn.Module; it made {network!r}.")
    rows = outputs + 1  # unlike the output count, so that a transpose is caught
    rule = f"The network must map shape {(rows, inputs)} to shape {(rows, outputs)}"
    try:
        trial = network.eval()(torch.zeros(rows, inputs, dtype=torch.float32))
    except RuntimeError as error:
        raise ValueError(f"{rule}, in float32, but it raised: {error}") from error
    if getattr(trial, "shape", None) != (rows, outputs):
        got = tuple(trial.shape) if isinstance(trial, Tensor) else type(trial).__name__
        raise ValueError(f"{rule}, but it returned {got}.")
    if trial.grad_fn is None:
        raise ValueError("The network's outputs depend on no trainable parameter.")
    if trial.grad_fn.name().startswith("Softmax"):
        raise ValueError(
            "The network ends in a softmax, and the head would apply a second one. "
            "Remove it, and return the logits."
        )


def private_copy(
    network: nn.Module, make_another: Callable[[], nn.Module], inputs: int
) -> nn.Module:
    """A network that shares no weights with the user's, or with another run."""
    try:
        twin = copy.deepcopy(network)
        if not _uses(twin, network, inputs):
            return twin
    except (TypeError, RuntimeError):
        pass
    # It holds something that cannot be copied, such as a lambda that uses its layers.
    # Then it will do as it is, provided that the function makes a new one each time.
    if {*map(id, network.parameters())} & {*map(id, make_another().parameters())}:
        raise ValueError(
            "network returns the same weights each time, and they cannot be copied. "
            "Make a new module at each call, and fill it with load_state_dict."
        )
    for tensor in (*network.parameters(), *network.buffers()):
        tensor.data = tensor.data.clone()
    return network


def _uses(twin: nn.Module, original: nn.Module, inputs: int) -> bool:
    weights = [p for p in original.parameters() if p.requires_grad]
    outputs = twin(torch.zeros(2, inputs, dtype=torch.float32)).sum()
    gradients = torch.autograd.grad(outputs, weights, allow_unused=True)
    return any(gradient is not None for gradient in gradients)
