"""Before a run stops at ``stop_at``, fresh episodes must show that it has got there.

The training episodes cannot: an earlier policy played them, and a run that stops
at its first good batch stops on its luck.
"""

from collections.abc import Sequence
from contextlib import closing

import numpy as np

from pgkit.advantages import Array
from pgkit.playing.arena import Arena, is_vectorised
from pgkit.playing.limits import episodes_side_by_side
from pgkit.playing.lockstep import Team
from pgkit.playing.task import Task
from pgkit.runs.learner import RECENT_EPISODES, Confirmation, Learner

EPISODES = 64  # at least, for a run to stop
EPISODES_BETWEEN_LOOKS = 16  # where each episode costs, so as to give up early
STANDARD_ERRORS = 3  # not the usual two, because a run may try many times
SHARE_OF_TRAINING = 0.25  # of its episodes, that a close call may take to settle


def is_due(learner: Learner) -> bool:
    """Whether the last 20 episodes, all played since any earlier try, look enough."""
    goal, tried = learner.settings.stop_at, learner.confirmation
    if goal is None or learner.failure:
        return False
    since = learner.history[tried.update if tried else 0 :][-RECENT_EPISODES:]
    enough = sum(len(record.returns) for record in since) >= RECENT_EPISODES
    return enough and bool(learner.recent_returns.mean() >= goal)


def confirm(group: Sequence[Learner], task: Task) -> None:
    """Test each run that is due, on episodes that it does not learn from."""
    due, room = list(filter(is_due, group)), episodes_side_by_side(task)
    episodes = min(EPISODES if is_vectorised(task) else EPISODES_BETWEEN_LOOKS, room)
    while due:
        some, due = due[: room // episodes], due[room // episodes :]
        with closing(Arena(task)) as arena:
            _confirm_together(some, arena, episodes)


def _confirm_together(learners: list[Learner], arena: Arena, episodes: int) -> None:
    streams = {learner: learner.stream("confirming") for learner in learners}
    returns = {learner: np.zeros(0) for learner in learners}
    while rngs := {learner: streams[learner].spawn(1)[0] for learner in returns}:
        (batches,) = arena.play(Team([one.policy for one in rngs], rngs, episodes))
        for learner, batch in zip(rngs, batches, strict=True):
            returns[learner] = np.append(returns[learner], batch.returns)
            if _settled(learner, returns[learner]):
                level = _level(returns.pop(learner))
                learner.confirmation = Confirmation(len(learner.history), level)


def _level(returns: Array) -> float:
    """A mean return that the policy can be trusted to reach."""
    if len(returns) < EPISODES:
        return -np.inf
    margin = STANDARD_ERRORS * returns.std(ddof=1) / np.sqrt(len(returns))
    return float(max(returns.mean() - margin, returns.min()))


def _settled(learner: Learner, returns: Array) -> bool:
    """Whether the goal is met, or could not be with the episodes that we can afford."""
    settings = learner.settings
    assert settings.stop_at is not None
    if len(returns) < EPISODES_BETWEEN_LOOKS:
        return False
    trained = len(learner.history) * settings.episodes_per_update
    most = max(EPISODES, SHARE_OF_TRAINING * trained)
    least_margin = STANDARD_ERRORS * returns.std(ddof=1) / np.sqrt(most)
    at_best = max(returns.mean() - least_margin, returns.min())
    hopeless = len(returns) >= most or at_best < settings.stop_at
    return bool(hopeless or _level(returns) >= settings.stop_at)
