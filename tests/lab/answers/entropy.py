# %% bonus-price: typed
bonus_price = 0.417

# %% bonus-price: float64 torch
import torch

pays = torch.tensor([2, 0], dtype=torch.float64)
bonus_price = 2 - torch.softmax(pays / 1.5, dim=0).dot(pays)

# %% softmax-entropy: lists, skipping the zeros
import math


def softmax_entropy(logits):
    entropies = []
    for row in logits:
        powers = [math.exp(z - max(row)) for z in row]
        chances = [power / sum(powers) for power in powers]
        entropies.append(-sum(p * math.log(p) for p in chances if p > 0))
    return entropies


# %% softmax-entropy: a float32 Categorical
import torch


def softmax_entropy(logits):
    logits = torch.as_tensor(logits, dtype=torch.float32)
    return torch.distributions.Categorical(logits=logits).entropy().numpy()


# %% resting-std: typed
resting_std = 0.194

# %% resting-std: a root of the slope
import numpy as np

resting_std = np.roots([-2 * 4, 0, 0.3]).max()

# %% loss-with-bonus: repaired
import torch


def loss_with_bonus(logits, actions, weights, beta):
    log_probs = logits.log_softmax(dim=1)
    chosen = log_probs[torch.arange(len(actions)), actions]
    entropies = -(log_probs.exp() * log_probs).sum(dim=1)
    return -(weights * chosen + beta * entropies).sum()


# %% loss-with-bonus: a Categorical for each step
from torch.distributions import Categorical


def loss_with_bonus(logits, actions, weights, beta):
    loss = 0
    for t, row in enumerate(logits):
        policy = Categorical(logits=row)
        loss -= weights[t] * policy.log_prob(actions[t]) + beta * policy.entropy()
    return loss
