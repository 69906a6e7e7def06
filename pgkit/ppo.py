"""PPO: several gradient steps on one batch, made safe by clipping."""

import numpy as np
import torch
from torch import Tensor

from pgkit.loss import Steps, entropy_bonus
from pgkit.network import Policy
from pgkit.optimiser import Optimiser
from pgkit.settings import Settings
from pgkit.speed.pieces import STEPS_PER_PIECE, in_pieces
from pgkit.support.errors import real_number
from pgkit.support.loss_checks import check_loss_inputs


def clipped_loss(
    log_probs: Tensor,
    old_log_probs: Tensor,
    weights: Tensor,
    clip: float | None = 0.2,
    episodes: float = 1,
) -> Tensor:
    """−(1/N) Σₙ Σₜ min(ρ Ψ, clip(ρ, 1 − ε, 1 + ε) Ψ), where ρ = π / π_old."""
    check_loss_inputs(log_probs, old_log_probs, weights, episodes=episodes)
    ratios, weights = (log_probs - old_log_probs.detach()).exp(), weights.detach()
    gains = ratios * weights
    if clip is not None:
        clip = real_number("clip", clip, 0)
        gains = torch.minimum(gains, ratios.clamp(1 - clip, 1 + clip) * weights)
    return -gains.sum() / episodes


def ppo_steps(
    policy: Policy,
    optimiser: Optimiser,
    steps: Steps,
    settings: Settings,
    rng: np.random.Generator,
) -> None:
    """Go over the batch ``epochs`` times, with a gradient step for each minibatch."""
    outputs = in_pieces(policy, steps.observations)
    old_log_probs = policy.head.log_prob(outputs, steps.actions).detach()
    count, clip, coef = len(steps.weights), settings.clip, settings.entropy_coef
    minibatches = min(settings.minibatches, count)
    # A minibatch holds its share of the steps, so it stands for that share of N.
    steps = steps._replace(episodes=steps.episodes / minibatches)

    for _ in range(settings.epochs):
        shuffled = torch.from_numpy(rng.permutation(count))
        for minibatch in shuffled.tensor_split(minibatches):
            optimiser.zero_grad()
            for rows in torch.split(minibatch, STEPS_PER_PIECE):
                piece, old = steps.select(rows), old_log_probs[rows]
                outputs = policy(piece.observations)
                new = policy.head.log_prob(outputs, piece.actions)
                loss = clipped_loss(new, old, piece.weights, clip, steps.episodes)
                if coef:
                    loss = loss - entropy_bonus(policy, outputs, piece, coef)
                optimiser.backward(loss)
            optimiser.step()
