"""Choose the actions of many policies' episodes, in a few numpy calls a step."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgkit.heads import SoftmaxHead
from pgkit.network import Policy
from pgkit.playing.observations import Features
from pgkit.playing.seats import Flags
from pgkit.speed.stacks import Stack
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
        self.actors = [_Actor(team) for team in teams]
        edges = np.cumsum([0, *(len(team.policies) * team.episodes for team in teams)])
        self.rows = [slice(start, stop) for start, stop in pairwise(edges.tolist())]

    def act(self, observations: Features, running: Flags) -> NDArray[Any]:
        """An action for each row. Those of ended episodes mean nothing."""
        if len(self.actors) == 1:
            return self.actors[0].act(observations, running)
        teams = zip(self.actors, self.rows, strict=True)
        return np.concatenate([a.act(observations[r], running[r]) for a, r in teams])


class _Actor:
    """Acts for one team, and soon stops working for a policy whose episodes ended."""

    def __init__(self, team: Team) -> None:
        self.team, self.steps, head = team, 0, team.policies[0].head
        is_coin = type(head) is SoftmaxHead and head.outputs == 2
        self.choose = _larger_of_two if is_coin else head.choose
        self.stack = Stack(team.policies, team.episodes)
        self.rngs = list(team.rngs.values())
        self.rows = np.arange(len(self.rngs) * team.episodes)  # those in the stack
        self.places = self.rows  # for each of the team's rows, where it is in the stack
        each_step = len(self.rows) * head.outputs
        self.steps_per_draw = min(STEPS_PER_DRAW, NUMBERS_PER_DRAW // each_step + 1)

    def act(self, features: Features, running: Flags) -> NDArray[Any]:
        step = self.steps % self.steps_per_draw
        if step == 0:
            self._drop_ended(running)
            self._draw_noise()
        self.steps += 1
        whole = len(self.rows) == len(features)
        outputs = self.stack(features if whole else features.take(self.rows, axis=0))
        greedy = self.team.greedy
        actions = self.choose(outputs if greedy else outputs + self.noise[step])
        return actions if whole else actions.take(self.places, axis=0)

    def _drop_ended(self, running: Flags) -> None:
        if len(self.rngs) == 1:
            return
        rows = self.rows.reshape(-1, self.team.episodes)
        playing = np.count_nonzero(running[rows], axis=1) > 0
        playing[0] |= not playing.any()  # a stack cannot be empty
        if not playing.all():
            kept = np.flatnonzero(playing)
            self.stack.keep(kept)
            self.rngs, self.rows = [self.rngs[i] for i in kept], rows[kept].ravel()
            self.places = np.zeros_like(self.places)
            self.places[self.rows] = np.arange(len(self.rows))

    def _draw_noise(self) -> None:
        """Many steps' sampling noise at a time, because calls are slow."""
        if not self.team.greedy:
            shape = (self.steps_per_draw, self.team.episodes)
            pairs = zip(self.stack.policies, self.rngs, strict=True)
            self.noise = np.hstack([p.head.noise(rng, shape) for p, rng in pairs])


def _larger_of_two(logits: NDArray[Any]) -> NDArray[Any]:
    """``argmax``, without a branch for the processor to guess wrong in every row."""
    return (logits[:, 1] > logits[:, 0]).astype(np.int64)
