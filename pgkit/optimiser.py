"""Gradient descent that refuses a gradient that is not finite."""

import math
from typing import Self

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from pgkit.settings import Settings
from pgkit.support.errors import TrainingError, check_choice, positive_number


class Optimiser:
    """Adam or plain gradient descent on a module's parameters.

    This calls the function behind ``torch.optim.Adam``. The class itself loads
    torch's compiler, which takes longer than solving CartPole.
    """

    def __init__(
        self,
        module: nn.Module,
        lr: float,
        method: str = "adam",
        eps: float = 1e-8,
        max_norm: float | None = None,
    ) -> None:
        check_choice("optimiser", method, ("adam", "sgd"))
        self.lr, self.eps = positive_number("lr", lr), positive_number("eps", eps)
        self.method, self.max_norm = method, max_norm
        if max_norm is not None:
            positive_number("max_norm", max_norm)
        self.parameters: list[Tensor] = [
            parameter for parameter in module.parameters() if parameter.requires_grad
        ]
        self.means = [torch.zeros_like(p) for p in self.parameters]
        self.squares = [torch.zeros_like(p) for p in self.parameters]
        self.counts = [torch.zeros((), dtype=torch.float32) for _ in self.parameters]
        self.last_loss = self.last_norm = math.nan

    @classmethod
    def from_settings(cls, policy: nn.Module, settings: Settings) -> Self:
        """The policy's optimiser."""
        s = settings
        return cls(policy, s.lr, s.optimiser, s.adam_eps, s.max_grad_norm)

    def zero_grad(self) -> None:
        """Forget the last gradient."""
        for parameter in self.parameters:
            parameter.grad = None
        self.last_loss = 0.0

    def backward(self, loss: Tensor) -> None:
        """Add this loss's gradient to those so far."""
        loss.backward()  # type: ignore[no-untyped-call]
        self.last_loss += loss.item()

    def step(self) -> None:
        """Take one step down the gradient."""
        with torch.no_grad():
            self._step(self._gradients())

    def state(self) -> list[Tensor]:
        """What Adam remembers between steps."""
        return [*self.means, *self.squares, *self.counts]

    def _gradients(self) -> list[Tensor]:
        gradients = [
            torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters
        ]
        self.last_norm = math.hypot(*map(torch.linalg.vector_norm, gradients))
        if not math.isfinite(self.last_norm):
            raise TrainingError(
                "The gradient is NaN or infinite. Scale down huge rewards or "
                "observations, lower lr, or check your own network."
            )
        if self.max_norm is not None and self.last_norm > self.max_norm:
            return [g * (self.max_norm / self.last_norm) for g in gradients]
        return gradients

    def _step(self, gradients: list[Tensor]) -> None:
        if self.method == "sgd":
            for parameter, gradient in zip(self.parameters, gradients, strict=True):
                parameter -= self.lr * gradient
            return
        adam(
            self.parameters,
            gradients,
            self.means,
            self.squares,
            [],
            self.counts,
            lr=self.lr,
            eps=self.eps,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            amsgrad=False,
            maximize=False,
            fused=True,
        )
