# %% one-path: typed
path_chance = 0.0403

# %% one-path: a sum of logarithms
import numpy as np

path_chance = np.exp(np.log([0.3, 1 - 0.2, 0.7, 0.4, 0.6]).sum())

# %% trajectory-log-probability: a loop with math.log
import math


def trajectory_log_probability(mdp, policy, states, actions):
    total = math.log(mdp.initial[states[0]])
    for t, action in enumerate(actions):
        total += math.log(policy[states[t]][action])
        total += math.log(mdp.transitions[states[t]][action][states[t + 1]])
    return total


# %% trajectory-log-probability: float32 torch, logging whole tables
import torch


def trajectory_log_probability(mdp, policy, states, actions):
    start, agent, world = (
        torch.tensor(table, dtype=torch.float32).log()
        for table in (mdp.initial, policy, mdp.transitions)
    )
    s, a = torch.tensor(states), torch.tensor(actions, dtype=torch.long)
    return start[s[0]] + agent[s[:-1], a].sum() + world[s[:-1], a, s[1:]].sum()


# %% listed-objective: repaired
def listed_objective(mdp, logits):
    chance_of = {}
    for tau in mdp.trajectories(logits):
        total = sum(tau.rewards)
        chance_of[total] = chance_of.get(total, 0) + tau.probability
    return sum(chance * total for total, chance in chance_of.items())


# %% listed-objective: a weighted average
import numpy as np


def listed_objective(mdp, logits):
    listed = list(mdp.trajectories(logits=logits))
    chances = [tau.probability for tau in listed]
    print("the chances sum to", sum(chances))
    return np.average([np.sum(tau.rewards) for tau in listed], weights=chances)


# %% objective-by-stages: cached recursion
from functools import cache


def objective_by_stages(mdp, policy):
    states, actions = range(len(policy)), range(len(policy[0]))

    @cache
    def value(s, left):
        return sum(policy[s, a] * q(s, a, left) for a in actions) if left else 0

    def q(s, a, left):
        later = sum(mdp.transitions[s, a, n] * value(n, left - 1) for n in states)
        return mdp.rewards[s, a] + later

    return sum(mdp.initial[s] * value(s, mdp.horizon) for s in states)


# %% objective-by-stages: forwards, by matrix powers
import numpy as np


def objective_by_stages(mdp, policy):
    moves = np.einsum("sa,san->sn", policy, mdp.transitions)
    visits = sum(np.linalg.matrix_power(moves, t) for t in range(mdp.horizon))
    policy *= mdp.rewards
    return mdp.initial @ visits @ policy.sum(axis=1)
