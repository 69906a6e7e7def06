"""Exercises for the chapter on actor and critic."""

import numpy as np
from numpy.typing import NDArray

from pgkit.lab import Bug, Cases, Function, Number, Written, steps

Array = NDArray[np.float64]
Flags = NDArray[np.bool_]


def first_advantage(lam: float = 0.5, start: int = 4, middle: int = 6) -> float:
    return round((1 + 0.9 * middle - start) + 0.9 * lam * (2 - middle), 6)


FIRST_ADVANTAGE = Number(
    "first-advantage",
    title="GAE by hand",
    difficulty="easy",
    minutes=5,
    prompt=r"""
    An episode pays 1, then 2, and terminates. The critic predicts
    $\hat V(s_0) = <<start>>$ and $\hat V(s_1) = <<middle>>$. With $\gamma = 0.9$ and
    $\lambda = <<lam>>$, what is the GAE weight of the first step?
    """,
    hint="Find the two TD residuals first. After termination the value is 0.",
    explanation=r"""
    The residuals are $\hat\delta_0 = 1 + 0.9 \cdot <<middle>> - <<start>>$ and
    $\hat\delta_1 = 2 + 0 - <<middle>>$. Then
    $\hat A_0 = \hat\delta_0 + 0.9 \cdot <<lam>> \cdot \hat\delta_1 = <<answer>>$.
    """,
    answer=first_advantage,
    vary={"lam": steps(0.3, 0.8, 0.1), "start": range(3, 10), "middle": range(5, 12)},
    mistakes={
        "That is the first TD residual alone. GAE adds a share of the second.": (
            lambda lam, start, middle: first_advantage(0, start, middle)
        ),
        "The second residual is weighted by γλ, not by λ alone.": (
            lambda lam, start, middle: first_advantage(lam / 0.9, start, middle)
        ),
    },
)


def gae_weights(rewards: Array, values: Array, gamma: float, lam: float) -> Array:
    """GAE for each step of one episode.

    ``values`` is one longer than ``rewards``: its last is the bootstrap value.
    """
    weights = np.zeros(len(rewards))
    later = 0.0
    for t in reversed(range(len(rewards))):
        residual = rewards[t] + gamma * values[t + 1] - values[t]
        later = residual + gamma * lam * later
        weights[t] = later
    return weights


def valued_episodes(rng: np.random.Generator) -> Cases:
    yield np.array([1.0]), np.array([2.0, 10.0]), 0.9, 0.5
    yield np.array([1.0, 2.0]), np.array([4.0, 6.0, 0.0]), 0.9, 0.5
    for length, lam in ((3, 0.0), (3, 1.0), (5, 0.7), (100, 0.95)):
        rewards, values = rng.normal(size=length), rng.normal(0, 3, length + 1)
        yield rewards.round(1), values.round(1), round(rng.uniform(0.8, 0.99), 2), lam


def show_gae_weights() -> None:
    rewards, values = np.array([0, 0, 1, 0, -0.5]), np.array([1, 4, -3, -2, -1, -1])
    print(gae_weights(rewards, values, gamma=0.99, lam=0.7).round(2))


GAE_WEIGHTS = Function(
    "gae-weights",
    title="GAE in one backward pass",
    difficulty="medium",
    minutes=12,
    prompt=r"""
    Write `gae_weights`. For each step $t$ it returns
    $\hat A_t = \sum_{l \ge 0} (\gamma\lambda)^l \hat\delta_{t+l}$, summed to the end of
    the episode, where $\hat\delta_t = r_t + \gamma \hat V(s_{t+1}) - \hat V(s_t)$.
    """,
    hint="Write the weight at step $t$ in terms of the weight at step $t + 1$.",
    explanation=r"""
    $\hat A_t = \hat\delta_t + \gamma\lambda \hat A_{t+1}$, with nothing after the last
    step. The function need not know how the episode ended: the caller says so through
    the last value, which is 0 after termination.
    """,
    answer=gae_weights,
    cases=valued_episodes,
    demo=show_gae_weights,
    mistakes={
        "Later residuals fade by γλ a step. You use λ alone.": (
            lambda r, v, gamma, lam: gae_weights(r, v, gamma, lam / gamma)
        ),
        "You take the final value as 0. Use the last entry of values.": (
            lambda r, v, gamma, lam: gae_weights(r, np.append(v[:-1], 0), gamma, lam)
        ),
        "Those are the critic's targets. The weights do not add V back.": (
            lambda r, v, gamma, lam: gae_weights(r, v, gamma, lam) + v[:-1]
        ),
    },
)


def one_step_targets(
    rewards: Array, next_values: Array, terminated: Flags, truncated: Flags
) -> Array:
    """The critic's target for each of some steps, at γ = 0.9."""
    return rewards + 0.9 * np.where(terminated, 0, next_values)


def targets_until_done(
    rewards: Array, next_values: Array, terminated: Flags, truncated: Flags
) -> Array:
    """The critic's target for each of some steps, at γ = 0.9."""
    done = terminated | truncated
    return rewards + 0.9 * np.where(done, 0, next_values)


def flagged_steps(rng: np.random.Generator) -> Cases:
    for ended, cut in ((False, False), (True, False), (False, True), (True, True)):
        yield np.array([1.0]), np.array([10.0]), np.array([ended]), np.array([cut])
    for count in (4, 40):
        kinds = rng.permutation(count) % 4
        rewards, values = rng.normal(size=count), rng.uniform(1, 9, count)
        yield rewards.round(1), values.round(1), kinds % 2 == 1, kinds >= 2


PESSIMISTIC_CRITIC = Bug(
    "pessimistic-critic",
    title="A critic that expects too little",
    difficulty="medium",
    minutes=8,
    prompt=r"""
    A critic is trained on these targets, with $\gamma = 0.9$, in a task that pays 1 at
    every step and never fails. Episodes last 20 steps. The true value is 10, but the
    critic settles near 7. Repair the targets, for any task.
    """,
    hint="The two flags make four combinations. In which is there no future?",
    explanation=r"""
    Only termination ends the future. Here one target in 20 wrongly left it out, so the
    critic solved $V = 1 + 0.9 \cdot \frac{19}{20} V$, which gives 6.9. The right
    function does not need `truncated` at all: if both flags are set, the task has
    still ended.
    """,
    answer=one_step_targets,
    buggy=targets_until_done,
    cases=flagged_steps,
    mistakes={
        "You always bootstrap. After termination there is nothing more to earn.": (
            lambda r, v, ended, cut: r + 0.9 * v
        ),
        "When both flags are set the task has ended, so do not bootstrap.": (
            lambda r, v, ended, cut: r + 0.9 * v * (~ended | cut)
        ),
        "The flags are swapped: truncation is the one that leaves a future.": (
            lambda r, v, ended, cut: r + 0.9 * v * ~cut
        ),
    },
)


def frozen_critic_start() -> None:
    import pgkit

    run = pgkit.train("CartPole-v1", advantage="gae", critic_steps=0, lam=0, updates=12)
    print(run)


def frozen_critic_study() -> None:
    import pgkit

    frozen = {f"frozen, {x}": {"lam": x, "critic_steps": 0} for x in (0, 0.5, 0.95)}
    control = {f"learning, {x}": {"lam": x} for x in (0, 0.5)}
    study = pgkit.compare(
        "CartPole-v1", frozen | control, seeds=8, advantage="gae", updates=12
    )
    print(study)


FROZEN_CRITIC = Written(
    "frozen-critic",
    title="A critic that never learns",
    difficulty="medium",
    minutes=15,
    prompt=r"""
    With `critic_steps=0`, pgkit's critic predicts 0 for ever. Work out what GAE's
    weights are then. Predict how CartPole training goes at $\lambda = 0$, 0.5 and 0.95,
    and test your prediction on several seeds.
    """,
    hint=r"With $\hat V = 0$, what is the TD residual?",
    explanation=r"""
    Each residual is just the reward, so GAE is reward-to-go with the discount
    $\gamma\lambda$. At $\lambda = 0$ every weight is 1, whatever the action, so the
    mean update is zero and the policy merely drifts. At 0.5 an action looks about two
    steps ahead, and these runs learn nothing. At 0.95 it looks about 17 steps ahead,
    and they learn. The control lets the critic train, and then the two low values
    learn too. A high $\lambda$ is insurance against a bad critic.
    """,
    scaffold=frozen_critic_start,
    demo=frozen_critic_study,
)


def false_hope(lam: float = 0.8, error: int = 10, gamma: float = 0.9) -> float:
    return round(gamma * (1 - lam) * error, 6)


OVERRATED_STATE = Number(
    "overrated-state",
    title="How much of an error gets through",
    difficulty="hard",
    minutes=12,
    prompt=r"""
    From the start, action 0 leads to state X and action 1 to state Y. One more step
    then terminates the episode. Every reward is 0, so the actions are equally good. The
    critic rightly predicts 0 everywhere, except that $\hat V(Y) = <<error>>$. With
    $\gamma = <<gamma>>$ and $\lambda = <<lam>>$, by how much does GAE's weight for
    action 1 exceed its weight for action 0?
    """,
    hint="The wrong value appears in two residuals, with opposite signs.",
    explanation=r"""
    After action 0 both residuals are 0. After action 1 they are
    $\gamma \hat V(Y)$, a false hope, and then $-\hat V(Y)$, the disappointment. GAE
    counts the second $\gamma\lambda$ times, leaving
    $\gamma (1 - \lambda) \hat V(Y)$, or
    $<<gamma>> \cdot (1 - <<lam>>) \cdot <<error>> = <<answer>>$. The bias is in
    proportion to $1 - \lambda$, and at $\lambda = 1$ the two cancel exactly.
    """,
    answer=false_hope,
    vary={
        "lam": steps(0.6, 0.9, 0.1),
        "error": range(5, 25),
        "gamma": steps(0.7, 0.9, 0.1),
    },
    mistakes={
        "That is the first residual alone. The second takes some of it back.": (
            lambda lam, error, gamma: gamma * error
        ),
        "The value of the next state is discounted by γ in the first residual.": (
            lambda lam, error, gamma: (1 - gamma * lam) * error
        ),
    },
)

EXERCISES = [
    FIRST_ADVANTAGE,
    GAE_WEIGHTS,
    PESSIMISTIC_CRITIC,
    FROZEN_CRITIC,
    OVERRATED_STATE,
]
