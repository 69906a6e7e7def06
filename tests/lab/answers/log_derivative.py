# %% left-logit-slope: typed
left_logit_slope = 0.640

# %% left-logit-slope: autograd
import torch

logits = torch.tensor([0.2, 0.8]).log().requires_grad_()
(logits.softmax(0) @ torch.tensor([7.0, 3.0])).backward()
left_logit_slope = logits.grad[0]

# %% softmax-score: float32 autograd
import torch


def softmax_score(logits, action):
    z = torch.tensor(logits, dtype=torch.float32, requires_grad=True)
    torch.distributions.Categorical(logits=z).log_prob(torch.tensor(action)).backward()
    return z.grad


# %% softmax-score: in place, returning a tuple
import math


def softmax_score(logits, action):
    logits -= max(logits)
    total = sum(map(math.exp, logits))
    return tuple((k == action) - math.exp(z) / total for k, z in enumerate(logits))


# %% chance-of-a-good-batch: typed
chance_of_a_good_batch = 0.410

# %% chance-of-a-good-batch: a binomial sum
from math import comb

chance_of_a_good_batch = sum(comb(5, k) * 0.1**k * 0.9 ** (5 - k) for k in range(1, 6))

# %% episode-gradient: repaired
import numpy as np


def episode_gradient(policy, states, actions, rewards):
    score = np.zeros(policy.shape)
    np.add.at(score, states, np.eye(policy.shape[1])[actions] - policy[states])
    return score * float(np.sum(rewards))


# %% episode-gradient: float64 autograd
import torch


def episode_gradient(policy, states, actions, rewards):
    logits = torch.nn.Parameter(torch.from_numpy(policy).log())
    log_probability = logits.log_softmax(dim=1)[states, actions].sum()
    (gradient,) = torch.autograd.grad(log_probability * rewards.sum(), logits)
    return gradient.numpy()
