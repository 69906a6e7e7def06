"""Set up a rollout: seat the policies at their environments, and seed what needs it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from pgkit.buffer import Batch
from pgkit.heads import head_for
from pgkit.playing import cartpoles
from pgkit.playing.copies import Copies
from pgkit.playing.limits import check_memory
from pgkit.playing.lockstep import Lockstep, Team
from pgkit.playing.seats import Environments, Seat
from pgkit.playing.task import Task
from pgkit.rollout import collect
from pgkit.support.seeding import seed_globals


def is_vectorised(task: Task) -> bool:
    """Whether one call steps every copy, so that more episodes cost little more."""
    return task.spec is not None and task.spec.id in cartpoles.IDS


class Arena:
    """A task's environments, kept from one rollout to the next."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.envs: Environments
        if is_vectorised(task):
            self.envs = cartpoles.CartPoles(task)
        else:
            self.envs = Copies(task, head_for(task.action_space, 1).for_env)

    def play(self, *teams: Team) -> list[list[Batch]]:
        """For each team, a batch for each policy, as if the teams played in turn."""
        playing = [team for team in teams if team.policies]
        # Carts share every step's cost, and nothing else. Other environments gain
        # nothing by it, and their wrappers may carry something from team to team.
        together = isinstance(self.envs, cartpoles.CartPoles) and playing
        rollouts = [playing] if together else [[team] for team in playing]
        batches = (batch for some in rollouts for batch in self._roll_out(some))
        return [list(islice(batches, len(team.policies))) for team in teams]

    def close(self) -> None:
        """Release the environments."""
        self.envs.close()

    def _roll_out(self, teams: Sequence[Team]) -> list[Batch]:
        for team in teams:
            check_memory(self.task, team.episodes, self.task.time_limit or 0)
        # For the environments, networks and advantages that use np.random.
        seed_globals(next(iter(teams[-1].rngs.values())))
        self.envs.seats = [
            Seat(owner, team.episodes, rng, policy.statistics, team.training)
            for team in teams
            for policy, (owner, rng) in zip(
                team.policies, team.rngs.items(), strict=True
            )
        ]
        batches = collect(Lockstep(teams), self.envs)
        if not (isinstance(self.envs, Copies) and self.task.wraps_rewards):
            return batches
        return list(map(_with_own, batches, self.envs.own_rewards(), self.envs.seats))


@dataclass(frozen=True)
class WrappedBatch(Batch):
    """It learns from a wrapper's rewards, and its returns are the environment's own."""

    own_rewards: NDArray[np.float64]

    @property
    def returns(self) -> NDArray[np.float64]:
        """Each episode's total reward, before any wrapper changed it."""
        return np.asarray(self.own_rewards.sum(axis=1))


def _with_own(batch: Batch, rewards: NDArray[np.float64], seat: Seat) -> Batch:
    rewards = rewards[:, : batch.mask.shape[1]].copy()
    if seat.training:
        return WrappedBatch(**vars(batch), own_rewards=rewards)
    return replace(batch, rewards=rewards)
