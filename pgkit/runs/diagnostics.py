"""What an update did to the policy: the curves to read when learning goes wrong."""

import math

import numpy as np
import torch

from pgkit.buffer import Batch
from pgkit.support.errors import TrainingError
from pgkit.trainer import Agent

SAMPLED_STEPS = 256
# Golden-ratio spacing is even, and cannot fall into step with the episodes.
SPREAD = np.arange(SAMPLED_STEPS) * 0.6180339887 % 1
MEASURES = (
    "loss",
    "gradient_norm",
    "entropy",
    "kl",
    "clip_fraction",
    "explained_variance",
)


class UpdateMeter:
    """Compares the policy before and after an update, on a sample of its steps."""

    @torch.no_grad()
    def __init__(self, agent: Agent, batch: Batch) -> None:
        rows = np.flatnonzero(batch.mask)
        if len(rows) > SAMPLED_STEPS:
            rows = rows[(SPREAD * len(rows)).astype(int)]
        where = np.divmod(rows, batch.mask.shape[1])
        self.observations = torch.from_numpy(batch.observations[where])
        self.actions = torch.from_numpy(batch.actions[where])
        outputs, head = agent.policy(self.observations), agent.policy.head
        self.log_probs = head.log_prob(outputs, self.actions).numpy()
        self.entropy = head.entropy(outputs).mean().item()

    @torch.no_grad()
    def measure(self, agent: Agent) -> dict[str, float]:
        """The measures of the update just made. Those that do not apply are NaN."""
        policy, optimiser, settings = agent.policy, agent.optimiser, agent.settings
        outputs = policy(self.observations)
        log_probs = policy.head.log_prob(outputs, self.actions).numpy()
        log_ratios = (log_probs - self.log_probs).astype(float)
        if not math.isfinite(log_ratios.sum()):
            raise TrainingError("The step made the policy NaN or infinite. Lower lr.")
        changes = np.expm1(log_ratios.clip(max=100))

        measures = dict.fromkeys(MEASURES, math.nan)
        measures["loss"] = optimiser.last_loss
        measures["gradient_norm"] = optimiser.last_norm
        measures["entropy"] = self.entropy
        # ρ − 1 − log ρ averages to KL(old ‖ new), and no sample of it is negative.
        measures["kl"] = float((changes - log_ratios).mean())
        if settings.reuses_batches and settings.clip is not None:
            measures["clip_fraction"] = float((abs(changes) > settings.clip).mean())
        if agent.critic:
            measures["explained_variance"] = agent.critic.last_explained_variance
        return measures
