"""Set up a rollout: seat the policies at their environments, and seed what needs it."""

from collections.abc import Sequence
from itertools import islice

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


class Arena:
    """A task's environments, kept from one rollout to the next."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.envs: Environments
        if task.spec and task.spec.id in cartpoles.IDS:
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
            Seat(owner, team.episodes, rng, policy.normalisers, team.training)
            for team in teams
            for policy, (owner, rng) in zip(
                team.policies, team.rngs.items(), strict=True
            )
        ]
        return collect(Lockstep(teams), self.envs)
