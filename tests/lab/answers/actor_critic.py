# %% first-advantage: typed
first_advantage = 0.600

# %% first-advantage: float32 numpy
import numpy as np

rewards, values = np.float32([1, 2]), np.float32([4, 6, 0])
residuals = rewards + 0.9 * values[1:] - values[:-1]
first_advantage = residuals[0] + np.float32(0.9 * 0.5) * residuals[1]

# %% gae-weights: accumulated backwards, into a deque
from collections import deque


def gae_weights(rewards, values, gamma, lam):
    rewards, values = list(rewards), list(values)
    weights, weight = deque(), 0
    while rewards:
        residual = rewards.pop() + gamma * values.pop() - values[-1]
        weight = residual + gamma * lam * weight
        weights.appendleft(weight)
    return weights


# %% gae-weights: a triangular matrix in float32 torch
import torch


def gae_weights(rewards, values, gamma, lam):
    r, v = torch.tensor(rewards).float(), torch.tensor(values).float()
    t = torch.arange(len(r))
    decay = torch.triu((gamma * lam) ** (t - t[:, None]).abs().float())
    return decay @ (r + gamma * v[1:] - v[:-1])


# %% pessimistic-critic: repaired
import numpy as np


def one_step_targets(rewards, next_values, terminated, truncated):
    done = terminated
    return rewards + 0.9 * np.where(done, 0, next_values)


# %% pessimistic-critic: in place, with a global
GAMMA = 0.9


def one_step_targets(rewards, next_values, terminated, truncated):
    next_values[terminated] = 0
    rewards += GAMMA * next_values
    return rewards


# %% overrated-state: typed
false_hope = 1.80


# %% overrated-state: a helper
def first_weight(value, gamma=0.9, lam=0.8):
    return (gamma * value - 0) + gamma * lam * (0 - value)


false_hope = first_weight(10) - first_weight(0)
