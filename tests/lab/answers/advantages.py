# %% first-return: typed
first_return = 10.9

# %% first-return: a polynomial
import numpy as np

first_return = np.polyval([10, 2, 1], 0.9)


# %% reward-to-go: recursion on lists
def reward_to_go(rewards, gamma):
    if len(rewards) <= 1:
        return list(rewards)
    later = reward_to_go(rewards[1:], gamma)
    return [rewards[0] + gamma * later[0], *later]


# %% reward-to-go: in place
def reward_to_go(rewards, gamma):
    for t in range(len(rewards) - 2, -1, -1):
        rewards[t] += gamma * rewards[t + 1]
    return rewards


# %% reward-to-go: a triangular matrix
import numpy as np


def reward_to_go(rewards, gamma):
    t = np.arange(len(rewards))
    return np.triu(gamma ** np.abs(t - t[:, None])) @ rewards


# %% bold-advantage: typed
bold_advantage = 6.30

# %% bold-advantage: decimals
from decimal import Decimal

safe, bold = Decimal(2), 1 + Decimal("0.5") * 20
bold_advantage = bold - (Decimal("0.3") * bold + Decimal("0.7") * safe)

# %% backwards-sum: repaired
import numpy as np


def returns_from_each_step(rewards):
    return np.flip(np.cumsum(np.flip(rewards, axis=1), axis=1), axis=1)


# %% backwards-sum: nested lists
def returns_from_each_step(rewards):
    return [[sum(row[t:]) for t in range(len(row))] for row in rewards.tolist()]


# %% to-go-minus-value: repaired
def to_go_minus_value(rewards, values):
    to_go = rewards.sum(1, keepdims=True) - rewards.cumsum(1) + rewards
    return to_go - values[:, :-1]


# %% to-go-minus-value: float32 torch
import torch


def to_go_minus_value(rewards, values):
    r, v = torch.tensor(rewards).float(), torch.tensor(values).float()
    return r.flip(1).cumsum(1).flip(1) - v[:, : r.shape[1]]


# %% leave-one-out: in place, deleting each row in turn
import numpy as np


def leave_one_out(rewards):
    for t in reversed(range(rewards.shape[1] - 1)):
        rewards[:, t] += rewards[:, t + 1]
    return [row - np.delete(rewards, n, 0).mean(0) for n, row in enumerate(rewards)]


# %% leave-one-out: float32 matrices
import torch


def leave_one_out(rewards):
    n, steps = rewards.shape
    to_go = torch.Tensor(rewards) @ torch.ones(steps, steps).tril()
    others = (1 - torch.eye(n)) / (n - 1)
    return (to_go - others @ to_go).numpy()


# %% quietest-baseline: typed
quietest_baseline = 3.60

# %% quietest-baseline: solved, as an array of one number
import numpy as np

# (10 - b) * 0.2 = (2 - b) * -0.8
quietest_baseline = np.linalg.solve([[0.2 + 0.8]], [10 * 0.2 + 2 * 0.8])
