# %% softmax-by-hand: typed
chance_of_left = 0.786

# %% softmax-by-hand: a float32 tensor
import torch

chance_of_left = torch.tensor([2, 0.5, -1]).softmax(0)[0]

# %% stable-softmax: lists, and a helper that is called softmax
import math


def softmax(numbers):
    powers = [math.exp(x) for x in numbers]
    return [power / sum(powers) for power in powers]


def stable_softmax(logits):
    biggest = max(logits)
    return softmax([z - biggest for z in logits])


# %% stable-softmax: float32 torch, through logsumexp
import torch


def stable_softmax(logits):
    z = torch.tensor(logits, dtype=torch.float32)
    z -= z.max()
    return torch.exp(z - torch.logsumexp(z, dim=0))


# %% episode-loop: repaired
def episode_total(env, choose):
    state, _ = env.reset()
    total, ended = 0.0, False
    while not ended:
        action = choose(state)
        state, reward, terminated, truncated, _ = env.step(action)
        total += float(reward)
        ended = terminated or truncated
    return total


# %% episode-loop: recursion, with keywords
def episode_total(env, choose):
    def rest_from(state):
        state, reward, *flags, _ = env.step(action=choose(state=state))
        return reward if any(flags) else reward + rest_from(state)

    total = rest_from(env.reset()[0])
    env.close()
    print("total:", total)
    return total


# %% break-even-lever: typed
break_even = 0.557

# %% break-even-lever: a fraction
from fractions import Fraction

right = Fraction(35, 100)
break_even = (1 - right) * Fraction(3, 10) / right
