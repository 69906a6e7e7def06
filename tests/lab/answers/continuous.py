# %% stepped-mean: typed
stepped_mean = 1.16

# %% stepped-mean: the parameter itself, after a step of SGD
import torch

stepped_mean = torch.nn.Parameter(torch.tensor(0.2))
log_density = torch.distributions.Normal(stepped_mean, 0.5).log_prob(torch.tensor(1.4))
(2 * log_density).backward()
with torch.no_grad():
    stepped_mean += 0.1 * stepped_mean.grad

# %% joint-log-density: lists, and a helper that is called log_prob
from math import exp, log, pi


def log_prob(a, mean, log_std):
    """As torch.distributions.Normal would give it."""
    return -(((a - mean) / exp(log_std)) ** 2) / 2 - log_std - log(2 * pi) / 2


def joint_log_density(actions, means, log_stds):
    steps = range(len(actions))
    return [sum(map(log_prob, actions[t], means[t], log_stds)) for t in steps]


# %% joint-log-density: float64 torch, in place
import math

import torch


def joint_log_density(actions, means, log_stds):
    u, means, log_stds = map(torch.from_numpy, (actions, means, log_stds))
    u.sub_(means).div_(log_stds.exp())
    constant = log_stds.sum() + len(log_stds) * math.log(math.tau) / 2
    return -u.square().sum(dim=-1) / 2 - constant


# %% act-and-score: repaired
import math


def act_and_score(means, std, noise):
    actions = (means + std * noise).detach()
    u = (actions - means) / std
    log_probs = -0.5 * u**2 - math.log(std * math.sqrt(2 * math.pi))
    return actions.clamp(-1, 1), log_probs


# %% act-and-score: a Normal, and numpy actions for the environment
import numpy as np
from torch.distributions import Normal


def act_and_score(means, std, noise):
    drawn = noise.mul_(std).add_(means.detach())
    return np.clip(drawn.numpy(), -1, 1), Normal(means, std).log_prob(drawn)


# %% best-std: typed
best_std = 0.849

# %% best-std: the highest point of a grid
import numpy as np

stds = np.arange(0, 2, 1e-4)
v = 0.3**2 + stds**2
best_std = stds[np.argmax(0.3 / np.sqrt(v) * np.exp(-(0.9**2) / (2 * v)))]
