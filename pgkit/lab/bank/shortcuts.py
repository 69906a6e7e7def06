"""Exercises for the chapter on shortcuts."""

import numpy as np
from numpy.typing import NDArray

from pgkit.lab import Bug, Cases, Estimator, Number, Written, steps

Array = NDArray[np.float64]


def per_step_slope(quick: int = 4, slow: int = 12, length: int = 6) -> float:
    return slow / length - quick


PER_STEP_SLOPE = Number(
    "per-step-slope",
    title="The long way round",
    difficulty="easy",
    minutes=5,
    prompt=r"""
    An agent makes one choice. With probability $p$ it takes the long way, an episode of
    <<length>> steps that pays <<slow>> in all. Otherwise it takes the short way, one
    step that pays <<quick>>. Steps after the first offer no choice, so their scores are
    0. Its code weights each score by the total reward, and takes the mean over the
    episode's steps. With $p$ itself as the parameter, what is the mean of its estimate
    $\hat g$?
    """,
    hint=r"This estimator follows the gradient of $\mathbb{E}[R/T]$.",
    explanation=r"""
    $\mathbb{E}[R/T] = p \cdot <<slow>>/<<length>> + (1 - p) \cdot <<quick>>$, whose
    slope is $<<slow>>/<<length>> - <<quick>> = <<answer>>$. It is negative, so the
    agent learns to take the short way, although the long way pays more.
    """,
    answer=per_step_slope,
    vary={"quick": range(4, 9), "slow": range(10, 20), "length": range(5, 11)},
    mistakes={
        "That is the true gradient. Each return is divided by its episode's length.": (
            lambda quick, slow, length: slow - quick
        ),
        "Divide each return by its own episode's length: the short way has one step.": (
            lambda quick, slow, length: (slow - quick) / length
        ),
        "Check the sign. A positive estimate makes the long way likelier.": (
            lambda quick, slow, length: quick - slow / length
        ),
    },
)


def discounted_gradient_weights(rewards: Array, gamma: float) -> Array:
    """Weights of shape [episodes, time] from zero-padded rewards of that shape."""
    discounted = rewards * gamma ** np.arange(rewards.shape[1])
    weights: Array = np.cumsum(discounted[:, ::-1], axis=1)[:, ::-1]
    return weights


def scaled_by_step(power: int, rewards: Array, gamma: float) -> Array:
    factors = gamma ** (power * np.arange(rewards.shape[1]))
    weights: Array = discounted_gradient_weights(rewards, gamma) * factors
    return weights


DISCOUNTED_GRADIENT = Estimator(
    "discounted-gradient",
    title="The discounted gradient, exactly",
    difficulty="medium",
    minutes=10,
    prompt=r"""
    Write `discounted_gradient_weights`. Its weights must give an unbiased estimate of
    the gradient of $J_\gamma = \mathbb{E}[r_0 + \gamma r_1 + \gamma^2 r_2 + \dots]$.
    Leave out the rewards before each step, and use no baseline.
    """,
    hint=r"$J_\gamma$ is the plain objective of a problem that pays $\gamma^k r_k$.",
    explanation=r"""
    Discount each reward from the start of the episode, then take the undiscounted
    reward-to-go. The result is $\sum_{k \ge t} \gamma^k r_k = \gamma^t G_t$.
    """,
    answer=discounted_gradient_weights,
    settings=[{"gamma": g, "objective_gamma": g} for g in (0.5, 0.9)],
    mistakes={
        "These are the usual weights, G[t]. The gradient needs a factor γᵗ as well.": (
            lambda rewards, gamma: scaled_by_step(-1, rewards, gamma)
        ),
        "You apply γᵗ twice: rewards discounted from step 0 include it already.": (
            lambda rewards, gamma: scaled_by_step(1, rewards, gamma)
        ),
        "Each weight holds only its own step's reward. Add the later ones too.": (
            lambda rewards, gamma: rewards * gamma ** np.arange(rewards.shape[1])
        ),
    },
)


def standardise_batch(returns: Array, mask: NDArray[np.bool_]) -> Array:
    """Standardise [episodes, time] over the real steps, where ``mask`` is true.

    Padding stays 0. If the real steps are all equal, every weight is 0.
    """
    real = returns[mask]
    weights: Array = (returns - real.mean()) / (real.std() + 1e-8) * mask
    return weights


def standardise_everything(returns: Array, mask: NDArray[np.bool_]) -> Array:
    """Standardise [episodes, time] over the real steps, where ``mask`` is true.

    Padding stays 0. If the real steps are all equal, every weight is 0.
    """
    returns = returns * mask
    weights: Array = (returns - returns.mean()) / (returns.std() + 1e-8) * mask
    return weights


def with_statistics(returns: Array, mask: Array, mean: Array, std: Array) -> Array:
    weights: Array = (returns - mean) / (std + 1e-8) * mask
    return weights


def padded_returns(rng: np.random.Generator) -> Cases:
    yield np.array([[3.0, 2, 1], [1, 0, 0]]), np.arange(3) < np.array([[3], [1]])
    yield np.array([[2.0, 0], [4, 0]]), np.arange(2) < np.array([[1], [2]])
    yield np.array([[5.0, 5], [5, 0]]), np.arange(2) < np.array([[2], [1]])
    for episodes, longest in ((3, 4), (8, 30)):
        lengths = np.append(longest, rng.integers(1, longest, episodes - 1))
        mask = np.arange(longest) < lengths[:, None]
        yield rng.normal(3, 2, mask.shape).round(1) * mask, mask


UNEVEN_BATCH = Bug(
    "uneven-batch",
    title="Weights that do not average to zero",
    difficulty="medium",
    minutes=8,
    prompt="""
    This function should standardise the rewards-to-go over all the steps of a batch.
    Its weights have mean 0 late in CartPole training, when every episode lasts 500
    steps, but not early on. Repair it.
    """,
    hint="How many numbers does `returns.mean()` divide by?",
    explanation="""
    Setting the padding to 0 does not remove it: the zeros still count in the mean and
    in the standard deviation. Select the real steps with the mask. Selecting the
    non-zero entries is not the same, since a real step can have a return of 0.
    """,
    answer=standardise_batch,
    buggy=standardise_everything,
    cases=padded_returns,
    mistakes={
        "The mean is right now, but the standard deviation still counts the padding.": (
            lambda g, mask: with_statistics(g, mask, g[mask].mean(), g.std())
        ),
        "A real step can have a return of 0. Select the steps with the mask.": (
            lambda g, mask: with_statistics(g, mask, g[g != 0].mean(), g[g != 0].std())
        ),
        "Use numpy's standard deviation, which divides by n and not by n − 1.": (
            lambda g, mask: with_statistics(
                g, mask, g[mask].mean(), g[mask].std(ddof=1)
            )
        ),
    },
)


def habit_update(gamma: float = 0.5, prize: int = 30, cost: int = 20) -> float:
    return gamma * prize - cost


def follow_the_update() -> None:
    from pgkit.exact import TabularMDP, audit

    # State 1 follows work at step 0, and state 2 follows rest. Action 1 is work.
    transitions = np.eye(4)[[[2, 1], [3, 3], [3, 3], [3, 3]]]
    rewards = [[0, 0], [30, 30 - 20], [0, -20], [0, 0]]
    habit = TabularMDP([1, 0, 0, 0], transitions, rewards, [0, 0, 0, 1], horizon=2)
    for gamma_t in (True, False):
        logits = np.zeros((4, 2))
        for _ in range(100):
            update = audit(habit, logits, gamma=0.5, gamma_t=gamma_t).mean
            logits += 0.2 * update.sum(axis=0)  # all states share their logits
        p, total = habit.policy(logits)[0, 1], habit.expected_return(logits)
        print(f"gamma_t={gamma_t}: p goes from 0.5 to {p:.3f}, and J to {total:.2f}")


SHARED_HABIT = Number(
    "shared-habit",
    title="Climbing to the bottom",
    difficulty="hard",
    minutes=15,
    prompt=r"""
    An episode has two steps. At each, the agent works with probability $p$ and
    otherwise rests: it cannot tell the steps apart. Work at step 0 adds <<prize>> to
    the reward of step 1. Work at step 1 takes <<cost>> from that same reward. There are
    no other rewards. The agent weights its scores by $G_t$ with $\gamma = <<gamma>>$,
    and no factor $\gamma^t$. With $p$ itself as the parameter, what is the mean of its
    estimate $\hat g$? Compare the sign with those of $dJ/dp$ and $dJ_\gamma/dp$.
    """,
    hint=r"""
    Each step contributes the mean of its $G_t$ after work, minus the mean after rest.
    Which of the two effects is delayed?
    """,
    explanation=r"""
    Work at step 0 raises $G_0$ by $\gamma \cdot <<prize>>$, and work at step 1 lowers
    $G_1$ by <<cost>>. The update is their sum,
    $<<gamma>> \cdot <<prize>> - <<cost>> = <<answer>>$, so $p$ falls to 0. But
    $J = p\,(<<prize>> - <<cost>>)$ and $J_\gamma = \gamma J$ both *rise* with $p$. The
    update discounts the prize and not the cost, although both arrive at step 1, and it
    ends at the worst policy for either objective.
    """,
    answer=habit_update,
    vary={
        "gamma": steps(0.3, 0.6, 0.05),
        "prize": range(27, 33),
        "cost": range(20, 27),
    },
    demo=follow_the_update,
    mistakes={
        "That is the slope of the discounted objective. Here step 1 has no factor γ.": (
            lambda gamma, prize, cost: gamma * (prize - cost)
        ),
        "That is the slope of J. The prize comes a step late, so it is discounted.": (
            lambda gamma, prize, cost: prize - cost
        ),
    },
)


def penalty_only_start() -> None:
    import gymnasium as gym

    import pgkit

    run = pgkit.train(
        lambda: gym.make("CartPole-v1", sutton_barto_reward=True),
        advantage="episode_standardised",
        gamma=1.0,
        updates=8,
    )
    print(run.history["length"].round())


def penalty_only_study() -> None:
    import textwrap
    import warnings

    import gymnasium as gym

    import pgkit

    with warnings.catch_warnings(record=True) as warned:
        study = pgkit.compare(
            lambda: gym.make("CartPole-v1", sutton_barto_reward=True),
            {"gamma = 1": {"gamma": 1.0}, "gamma = 0.99": {"gamma": 0.99}},
            advantage="episode_standardised",
            seeds=6,
            updates=8,
            episodes_per_update=12,
        )
    for warning in warned:  # it is about gamma = 1
        print(textwrap.fill(str(warning.message)))
    for name, runs in study.items():
        length = pgkit.interval([run.history["length"][-1] for run in runs])
        largest = max(run.history["gradient_norm"].max() for run in runs)
        print(f"{name:13} last length {length}, largest gradient {largest:.2f}")


PENALTY_ONLY = Written(
    "penalty-only",
    title="The same pole, paid differently",
    difficulty="medium",
    minutes=15,
    prompt=r"""
    With `sutton_barto_reward=True`, CartPole pays −1 when the pole falls and 0 at every
    other step. Predict whether `advantage="episode_standardised"` learns it at
    $\gamma = 1$, and at $\gamma = 0.99$. Then train a few seeds for 8 updates, compare
    the episodes' lengths, and explain.
    """,
    hint="Write down $G_t$ for an episode of three steps, at each discount.",
    explanation=r"""
    At $\gamma = 1$ every $G_t$ is −1, so every standardised weight is 0 and the
    gradient is exactly zero. At 0.99, $G_t = -\gamma^{T-1-t}$ falls towards the end of
    the episode. Standardising stretches that small slope into the familiar weights,
    positive early and negative late, and the episodes grow longer. The discount, which
    looks like a detail, carries the whole signal. Learning is no proof that these
    weights follow the gradient: they are biased, and can point away from it later on.
    """,
    scaffold=penalty_only_start,
    demo=penalty_only_study,
)

EXERCISES = [
    PER_STEP_SLOPE,
    DISCOUNTED_GRADIENT,
    UNEVEN_BATCH,
    PENALTY_ONLY,
    SHARED_HABIT,
]
