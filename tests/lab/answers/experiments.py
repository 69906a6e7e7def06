# %% seeds-needed: typed
seeds_needed = 73

# %% seeds-needed: rounded up, as a float
import numpy as np

seeds_needed = np.ceil((2 * 85 / 20) ** 2)

# %% episodes-to-solve: a queue of recent returns
from collections import deque
from statistics import fmean


def episodes_to_solve(returns, threshold, window):
    recent = deque(maxlen=window)
    for played, total in enumerate(returns, start=1):
        recent.append(total)
        if played >= window and fmean(recent) >= threshold:
            return played
    return -1


# %% episodes-to-solve: differences of a running sum
import numpy as np


def episodes_to_solve(returns, threshold, window):
    running = np.concatenate([[0], np.cumsum(returns)])
    solved = (running[window:] - running[:-window]) / window >= threshold
    return solved.argmax() + window if solved.any() else -1


# %% narrow-interval: repaired
import numpy as np


def error_of_method(returns):
    results = returns.mean(axis=1)
    return float(results.std(ddof=1) / np.sqrt(len(results)))


# %% narrow-interval: float32 torch
import torch


def error_of_method(returns):
    per_seed = torch.tensor(returns, dtype=torch.float32).mean(dim=1)
    return (per_seed.var() / per_seed.numel()).sqrt()
