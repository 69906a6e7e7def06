"""Run the networks of many runs as one.

A step costs call overhead, not arithmetic, so one product of stacked weights is
many times as fast as a loop over networks. Acting needs no gradient, and numpy
has the cheapest calls. It also multiplies each run's matrices on their own, so
a run's numbers are the same, bit for bit, whatever stands beside it.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from pgkit.network import Policy
from pgkit.playing.observations import Features
from pgkit.playing.seats import Flags
from pgkit.support.seeding import Generators

STEPS_PER_DRAW, NUMBERS_PER_DRAW = 50, 1_000_000  # at most


class Team(NamedTuple):
    """Policies of one shape, each of which is to play ``episodes`` episodes."""

    policies: Sequence[Policy]
    rngs: Generators  # one for each policy, under the name that errors give it
    episodes: int
    greedy: bool = False
    training: bool = False  # whether wrappers that keep statistics go on learning


class Lockstep:
    """Acts for every policy of some teams at once, with one row for each episode."""

    def __init__(self, teams: Sequence[Team]) -> None:
        self.batch_sizes = [team.episodes for team in teams for _ in team.policies]
        self.actors, start = [], 0
        for team in teams:
            stop = start + len(team.policies) * team.episodes
            self.actors.append((_actor(team), slice(start, stop)))
            start = stop

    def act(self, observations: Features, running: Flags) -> NDArray[Any]:
        """An action for each row. Those of ended episodes mean nothing."""
        if len(self.actors) == 1:
            return self.actors[0][0](observations)
        return np.concatenate([act(observations[rows]) for act, rows in self.actors])


def _actor(team: Team) -> Callable[[Features], NDArray[Any]]:
    forward, head = stacked(team.policies, team.episodes), team.policies[0].head
    if team.greedy:
        return lambda features: head.choose(forward(features))
    noise = _noise(team)
    return lambda features: head.choose(forward(features) + next(noise))


def _noise(team: Team) -> Iterator[NDArray[Any]]:
    """Each step's sampling noise, drawn many steps at a time because calls are slow."""
    each_step = len(team.policies) * team.episodes * team.policies[0].head.outputs
    shape = (min(STEPS_PER_DRAW, NUMBERS_PER_DRAW // each_step + 1), team.episodes)
    while True:
        pairs = zip(team.policies, team.rngs.values(), strict=True)
        yield from np.hstack([policy.head.noise(rng, shape) for policy, rng in pairs])


def stacked(
    policies: Sequence[Policy], episodes: int
) -> Callable[[Features], Features]:
    """A function from features to outputs, with ``episodes`` rows for each run."""
    settings = policies[0].settings
    if settings.network is not None:
        return lambda features: _one_by_one(policies, features)

    weights, biases = [], []
    for layers in zip(*map(_linear_layers, policies), strict=True):
        weights.append(np.array([layer.weight.detach().numpy().T for layer in layers]))
        bias = np.array([layer.bias.detach().numpy()[None] for layer in layers])
        biases.append(bias.repeat(episodes, axis=1))  # adding like shapes is quickest
    activate = {"tanh": _tanh, "relu": _relu}[settings.activation]

    def forward(features: Features) -> Features:
        x = features.reshape(len(policies), episodes, -1)
        for weight, bias in zip(weights[:-1], biases, strict=False):
            x = x @ weight
            x += bias
            activate(x)
        return np.asarray(x @ weights[-1] + biases[-1]).reshape(len(features), -1)

    return forward


def _linear_layers(policy: Policy) -> list[nn.Linear]:
    return [m for m in policy.network.children() if isinstance(m, nn.Linear)]


def _tanh(x: Features) -> None:
    np.tanh(x, out=x)


def _relu(x: Features) -> None:
    np.maximum(x, 0, out=x)


@torch.no_grad()
def _one_by_one(policies: Sequence[Policy], features: Features) -> Features:
    """A user's own module can hold anything, so it is called as it is."""
    pairs = zip(policies, torch.tensor(features).chunk(len(policies)), strict=True)
    return torch.cat([policy(rows) for policy, rows in pairs]).numpy()
