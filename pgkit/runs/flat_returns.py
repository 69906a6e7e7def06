"""Say so when every episode has paid the same, which leaves nothing to learn from."""

import warnings
from collections.abc import Sequence

import numpy as np

from pgkit.runs.learner import Learner

UPDATES_BEFORE_WARNING = 3


def flat_note(learner: Learner) -> str | None:
    """What has happened and what to try, if all of a run's returns are equal."""
    history = learner.history
    if not history or len(history) * len(history[0].returns) < 2:
        return None
    paid = history[0].returns[0]
    if any((record.returns != paid).any() for record in history):
        return None
    # With a discount it matters when the pay came, so lengths tell episodes apart.
    if learner.settings.gamma < 1 and any(np.ptp(r.lengths) for r in history):
        return None
    return (
        f"Every episode paid {paid:g}, so the returns show no action to be better "
        "than another. If a goal was never reached, reward progress towards it, or "
        "give luck more chances with max_episode_steps or episodes_per_update."
    )


def warn_if_flat(learners: Sequence[Learner], shaped: bool) -> None:
    """Warn once, unless a critic or ``shaped`` rewards may have had use for them."""
    for learner in learners:
        if len(learner.history) < UPDATES_BEFORE_WARNING:
            continue
        moved = any(record.measures["gradient_norm"] for record in learner.history)
        if not (moved and (shaped or learner.critic)) and (note := flat_note(learner)):
            warnings.warn(note, stacklevel=4)
            return
