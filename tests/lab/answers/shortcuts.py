# %% per-step-slope: typed
per_step_slope = -2

# %% per-step-slope: autograd
import torch

p = torch.tensor([0.3], requires_grad=True)
(p * 12 / 6 + (1 - p) * 4 / 1).backward()
per_step_slope = p.grad


# %% discounted-gradient: nested lists
def discounted_gradient_weights(rewards, gamma):
    def weight(row, t):
        return sum(gamma**k * row[k] for k in range(t, len(row)))

    return [[weight(row, t) for t in range(len(row))] for row in rewards]


# %% discounted-gradient: discounted in place, then pgkit's reward-to-go
import numpy as np

import pgkit


def discounted_gradient_weights(rewards, gamma):
    rewards *= gamma ** np.arange(rewards.shape[1])
    return pgkit.advantages.reward_to_go(rewards, gamma=1.0)


# %% uneven-batch: repaired
def standardise_batch(returns, mask):
    returns = returns * mask
    weights = (returns - returns[mask].mean()) / (returns[mask].std() + 1e-8) * mask
    return weights


# %% uneven-batch: a masked array, and a branch in place of the epsilon
import numpy as np


def standardise_batch(returns, mask):
    real = np.ma.masked_array(returns, ~mask)
    if real.min() == real.max():
        return np.zeros_like(returns)
    return ((real - real.mean()) / real.std()).filled(0)


# %% shared-habit: typed
habit_update = -5.00

# %% shared-habit: every episode listed, in fractions
from fractions import Fraction
from itertools import product

p, gamma = Fraction(1, 3), Fraction(1, 2)
chance, score = {1: p, 0: 1 - p}, {1: 1 / p, 0: -1 / (1 - p)}
habit_update = sum(
    chance[a] * chance[b] * (gamma * score[a] + score[b]) * (30 * a - 20 * b)
    for a, b in product((0, 1), repeat=2)
)
