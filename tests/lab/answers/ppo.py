# %% clipped-total: typed
clipped_total = 4.10

# %% clipped-total: numpy
import numpy as np

ratios, weights = np.array([0.6, 0.2]) / 0.4, np.array([3, 1])
clipped_total = np.minimum(ratios * weights, ratios.clip(0.8, 1.2) * weights).sum()

# %% reweighted-return: products, in a loop
import math


def reweighted_return(returns, new, old, mask):
    total = 0
    for n, episode_return in enumerate(returns):
        real = range(int(sum(mask[n])))
        ratio = math.prod(math.exp(new[n][t] - old[n][t]) for t in real)
        total += ratio * episode_return
    return total / len(returns)


# %% reweighted-return: masked in place
import numpy as np


def reweighted_return(returns, new, old, mask):
    new[mask == 0] = old[mask == 0] = 0
    return np.mean(returns * np.exp(new.sum(axis=1) - old.sum(axis=1)))


# %% reuse-batch: repaired
import torch


def reuse_batch(logits, actions, weights, epochs):
    old_log_probs = logits.log_softmax(dim=0)[actions].detach()
    logits = logits.clone().requires_grad_()
    for _ in range(epochs):
        log_probs = logits.log_softmax(dim=0)[actions]
        ratios = (log_probs - old_log_probs).exp()
        gains = torch.minimum(ratios * weights, ratios.clamp(0.8, 1.2) * weights)
        (gradient,) = torch.autograd.grad(gains.mean(), logits)
        logits = logits + 0.1 * gradient
    return logits.detach()


# %% reuse-batch: an optimiser, on the logits that were passed in
import torch


def reuse_batch(logits, actions, weights, epochs):
    old = logits.softmax(-1)[actions].detach()
    theta = torch.nn.Parameter(logits)
    optimiser = torch.optim.SGD([theta], lr=0.1, maximize=True)
    for _ in range(epochs):
        ratios = theta.softmax(-1)[actions] / old
        capped = torch.where(weights > 0, ratios.clip(max=1.2), ratios.clip(min=0.8))
        optimiser.zero_grad()
        (capped * weights).mean().backward()
        optimiser.step()
    return theta


# %% gaussian-kl: typed
gaussian_kl = 0.375

# %% gaussian-kl: torch's own
import torch
from torch.distributions import Normal, kl_divergence

before, after = Normal(torch.zeros(3), 0.2), Normal(torch.full((3,), 0.1), 0.2)
gaussian_kl = kl_divergence(before, after).sum()
