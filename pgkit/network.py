"""The policy: a network from observations to outputs, and a head from there on."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pgkit.heads import head_for
from pgkit.playing.base_policy import BasePolicy
from pgkit.settings import Settings
from pgkit.speed.tanh import Tanh  # nn.Tanh, made faster


def mlp(
    sizes: Sequence[int], activation: str = "tanh", init: str = "torch"
) -> nn.Sequential:
    """Linear layers of these sizes, such as [4, 32, 2], with activations between."""
    layers = [nn.Linear(a, b, dtype=torch.float32) for a, b in pairwise(sizes)]
    with torch.no_grad():
        if init == "near_uniform":  # so that every action is tried at the start
            layers[-1].weight *= 0.01
            layers[-1].bias.zero_()
        elif init == "normal":
            for layer in layers:
                layer.weight.normal_(std=0.3)
                layer.bias.fill_(0.1)
        elif init != "torch":
            raise ValueError(f"init is near_uniform, normal or torch; got {init!r}.")

    network = nn.Sequential()
    for layer in layers[:-1]:
        network.extend([layer, {"tanh": Tanh, "relu": nn.ReLU}[activation]()])
    return network.append(layers[-1])


class Policy(BasePolicy):
    """π(a|s), for an environment's observations and actions."""

    def build(self, settings: Settings) -> None:
        """Make the head, and a network with as many outputs as the head needs."""
        self.head = head_for(self.action_space, settings.initial_std)
        if settings.network is None:
            sizes = [self.inputs, *settings.hidden, self.head.outputs]
            self.network = mlp(sizes, settings.activation, settings.init)
        else:  # the user's own
            self.network = settings.network(self.inputs, self.head.outputs)

    def forward(self, features: Tensor) -> Tensor:
        """The logits, or a Gaussian's means, for one row of features a step."""
        outputs: Tensor = self.network(features)
        return outputs

    def outputs(self, observations: Sequence[Any] | NDArray[Any]) -> NDArray[Any]:
        """The logits, or a Gaussian's means, for a list of raw observations."""
        with torch.no_grad():
            return np.asarray(self(self.features(observations)).detach().numpy())

    def act(self, observation: Any, greedy: bool = False) -> Any:
        """One raw observation in, one action for ``env.step`` out."""
        outputs = self.outputs([observation])
        if not greedy:
            outputs = outputs + self.head.noise(self.rng, (1,))
        return self.head.for_env(self.head.choose(outputs))[0]

    def probabilities(self, observation: Any) -> NDArray[Any]:
        """Each action's probability, for one raw observation or an array of them."""
        if self.is_many(observation):
            return self.head.probabilities(self.outputs(observation))
        return np.asarray(self.head.probabilities(self.outputs([observation]))[0])
