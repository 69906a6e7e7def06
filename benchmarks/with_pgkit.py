"""pgkit's side of each race."""

import joblib  # noqa: F401  # imports are not timed, for anyone
import numpy as np
from harness import timed

from pgkit import compare, train

RECIPES = {"CartPole-v1": None, "Acrobot-v1": "acrobot", "Pendulum-v1": "pendulum"}
WEIGHTS = {
    name: {"advantage": name}
    for name in ["total_reward", "reward_to_go", "mean_total_baseline"]
}


def solve(env, threshold, seed):
    """Until fresh episodes confirm the threshold."""
    settings = {"recipe": RECIPES[env], "stop_at": threshold, "updates": 500}
    run, seconds = timed(train, env, seed=seed, **settings)
    ends = run.curve()[0]
    seems = [
        end >= 20 and run.returns[end - 20 : end].mean() >= threshold for end in ends
    ]
    first = int(np.argmax(seems)) + 1 if any(seems) else run.updates
    return {"seconds": seconds, "solved": run.solved, "seemed solved": first}


def seem_solved(env, threshold, seed, updates):
    """As far as the peer goes: until the last 20 training episodes average enough."""
    settings = {"recipe": RECIPES[env], "stop_at": None, "updates": updates}
    run, seconds = timed(train, env, seed=seed, **settings)
    return {"seconds": seconds, "solved": bool(run.returns[-20:].mean() >= threshold)}


def many_seeds(first):
    settings = {"updates": 50, "episodes_per_update": 16, "lr": 0.02}
    seeds = range(32 * first, 32 * first + 32)
    study, seconds = timed(compare, "CartPole-v1", seeds=seeds, **settings)
    final = sum(run.history["return"][-1] for run in study["default"]) / 32
    return {"seconds": seconds, "final": final}


def wide_network(seeds):
    settings = {"recipe": "wide_network", "evaluate_every": None, "seeds": seeds}
    study, seconds = timed(compare, "CartPole-v1", WEIGHTS, **settings)
    steps = sum(int(run.lengths.sum()) for runs in study.values() for run in runs)
    return {"rate": steps / seconds, "seconds": seconds}
