# %% two-episode-loss: typed
two_episode_loss = 3.34

# %% two-episode-loss: a tensor that has a gradient
import torch

chances = torch.tensor([0.5, 0.25, 0.8], requires_grad=True)
two_episode_loss = -(torch.tensor([3, 3, 2]) * chances.log()).sum() / 2

# %% loss-from-logits: a Categorical
from torch.distributions import Categorical


def loss_from_logits(logits, actions, weights, episodes):
    weights /= episodes
    return -(Categorical(logits=logits).log_prob(actions) * weights).sum()


# %% loss-from-logits: a loop over steps, from a loss of shape [1]
import torch


def loss_from_logits(logits, actions, weights, episodes):
    loss = torch.zeros(1)
    for row, action, weight in zip(logits, actions, weights, strict=True):
        loss -= weight.item() * (row[action] - torch.logsumexp(row, 0))
    return loss / episodes


# %% classifier-style-loss: repaired
import torch


def classifier_style_loss(logits, actions, weights, episodes):
    surprise = torch.nn.functional.cross_entropy(logits, actions, reduction="none")
    print(surprise.shape)
    return (weights * surprise).sum() / episodes


# %% classifier-style-loss: one-hot, in float64
from torch.nn.functional import log_softmax, one_hot


def classifier_style_loss(logits, actions, weights, episodes):
    targets = one_hot(actions, logits.size(1)) * weights.double().unsqueeze(1)
    return -(targets * log_softmax(logits.double(), dim=-1)).sum() / episodes


# %% stalled-chance: typed
stalled_chance = 0.632

# %% stalled-chance: the lowest point of a grid
import numpy as np

q = np.linspace(0.0001, 0.9999, 9999)
stalled_chance = q[np.argmin(-0.3 * 4 * np.log(q) - 0.7 * 1 * np.log(1 - q))]
