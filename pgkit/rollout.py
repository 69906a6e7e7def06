"""The agent-environment loop: play one batch of episodes for each policy."""

import numpy as np

from pgkit.buffer import Batch, EpisodeBuffer
from pgkit.playing.lockstep import Lockstep
from pgkit.playing.seats import Environments


def collect(policies: Lockstep, envs: Environments) -> list[Batch]:
    """Play exactly one whole episode in each environment, all side by side.

    Keeping the first episodes to finish instead would favour the short ones.
    """
    buffer = EpisodeBuffer()
    observations = envs.reset()
    running = np.ones(len(observations), dtype=bool)

    while np.count_nonzero(running):
        actions = policies.act(observations, running)
        next_observations, rewards, terminated, truncated = envs.step(actions, running)
        buffer.add(observations, actions, rewards, terminated, truncated)
        observations = next_observations
        running[terminated | truncated] = False
    return buffer.take(observations, policies.batch_sizes)
