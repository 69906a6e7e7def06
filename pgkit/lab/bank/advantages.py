"""Exercises for the chapter on advantages."""

import numpy as np
from numpy.typing import NDArray

from pgkit.lab import Bug, Cases, Estimator, Function, Number, Written, steps

Array = NDArray[np.float64]


def first_return(gamma: float = 0.9, last: int = 10) -> float:
    return 1 + gamma * 2 + gamma**2 * last


FIRST_RETURN = Number(
    "first-return",
    title="A discounted return by hand",
    difficulty="easy",
    minutes=3,
    prompt=r"""
    An episode pays 1, then 2, then <<last>>, and ends. With $\gamma = <<gamma>>$, what
    is the reward-to-go at its first step?
    """,
    hint="The reward of the step itself is not discounted.",
    explanation=r"""
    Each reward is discounted once for every step it lies ahead:
    $1 + <<gamma>> \cdot 2 + <<gamma>>^2 \cdot <<last>> = <<answer>>$.
    """,
    answer=first_return,
    vary={"gamma": steps(0.5, 0.95, 0.05), "last": range(5, 30)},
    mistakes={
        "You discounted the first reward too.": lambda gamma, last: (
            gamma * first_return(gamma, last)
        ),
        "You added the rewards without discounting.": lambda gamma, last: 3 + last,
    },
)


def reward_to_go(rewards: Array, gamma: float) -> Array:
    """For each step of one episode, the discounted sum of rewards from there on."""
    returns = np.zeros(len(rewards))
    later = 0.0
    for t in reversed(range(len(rewards))):
        later = rewards[t] + gamma * later
        returns[t] = later
    return returns


def discounts_from_the_start(rewards: Array, gamma: float) -> Array:
    return reward_to_go(rewards * gamma ** np.arange(len(rewards)), 1.0)


def episodes(rng: np.random.Generator) -> Cases:
    yield np.ones(3), 0.9
    for length in (1, 2, 3, 5, 20, 200):
        yield rng.normal(size=length).round(1), round(rng.uniform(0.5, 0.99), 2)


def show_reward_to_go() -> None:
    print(reward_to_go(np.array([1, 1, 1]), gamma=0.9))


REWARD_TO_GO = Function(
    "reward-to-go",
    title="Reward-to-go",
    difficulty="easy",
    minutes=10,
    prompt=r"""
    Write `reward_to_go`. For each step $t$ of one episode it returns
    $r_t + \gamma r_{t+1} + \gamma^2 r_{t+2} + \dots$
    """,
    hint="Start from the last step and work backwards.",
    explanation="""
    The sum at one step is its reward plus $\\gamma$ times the sum at the next, so one
    backward pass finds them all. It fills a new array of floats: `np.zeros_like` of
    whole-number rewards would drop the fractions.
    """,
    answer=reward_to_go,
    cases=episodes,
    demo=show_reward_to_go,
    mistakes={
        "You discount from the episode's start. Discount from step t instead.": (
            discounts_from_the_start
        ),
        "You discount the step's own reward too. Only later ones are discounted.": (
            lambda rewards, gamma: gamma * reward_to_go(rewards, gamma)
        ),
    },
)


def returns_from_each_step(rewards: Array) -> Array:
    """The undiscounted reward-to-go of a batch of shape [episodes, time]."""
    return np.flip(np.cumsum(np.flip(rewards, axis=1), axis=1), axis=1)


def rewards_so_far(rewards: Array) -> Array:
    """The undiscounted reward-to-go of a batch of shape [episodes, time]."""
    return np.flip(np.cumsum(rewards, axis=1), axis=1)


def batches(rng: np.random.Generator) -> Cases:
    for shape in ((1, 2), (2, 3), (3, 3), (8, 50)):
        yield (rng.integers(-3, 6, shape) + np.arange(shape[1]) / 2,)


BACKWARDS_SUM = Bug(
    "backwards-sum",
    title="Right on CartPole, wrong elsewhere",
    difficulty="medium",
    minutes=8,
    prompt="""
    This function is right for a CartPole episode, in which every reward is 1. Find
    rewards for which it is wrong, and repair it.
    """,
    hint="Work out by hand what it gives for the rewards 0, 0, 1.",
    explanation="""
    It sums from the start and then reverses the sums, which is the reward-to-go only if
    the rewards read the same backwards. Reverse, sum, and reverse again.
    """,
    answer=returns_from_each_step,
    buggy=rewards_so_far,
    cases=batches,
    mistakes={
        "You reverse the rewards and sum them, but do not reverse the sums.": (
            lambda rewards: np.cumsum(np.flip(rewards, axis=1), axis=1)
        ),
        "You sum the rewards before each step, not those after it.": (
            lambda rewards: np.cumsum(rewards, axis=1)
        ),
    },
)


def leave_one_out(rewards: Array) -> Array:
    """Weights of shape [episodes, time] from zero-padded rewards of that shape."""
    to_go = np.cumsum(rewards[:, ::-1], axis=1)[:, ::-1]
    others = (to_go.sum(axis=0) - to_go) / (len(rewards) - 1)
    weights: Array = to_go - others
    return weights


def includes_itself(rewards: Array) -> Array:
    to_go = returns_from_each_step(rewards)
    weights: Array = to_go - to_go.mean(axis=0)
    return weights


LEAVE_ONE_OUT = Estimator(
    "leave-one-out",
    title="A baseline from the other episodes",
    difficulty="medium",
    minutes=15,
    prompt="""
    Write `leave_one_out`. From each undiscounted reward-to-go it subtracts the mean
    reward-to-go of the *other* episodes at the same step. An episode that has ended
    counts as 0. Your function is audited on every possible batch of a tiny MDP.
    """,
    hint="The sum over the others is the sum over all, minus the episode's own.",
    explanation="""
    The other episodes do not depend on this episode's actions, so their mean is a true
    baseline and adds no bias. A mean that includes the episode itself shrinks the
    gradient to $(N-1)/N$ of its length.
    """,
    answer=leave_one_out,
    settings=[{"episodes_per_update": 2}, {"episodes_per_update": 3}],
    mistakes={
        "Your baseline includes its own episode.": includes_itself,
        "You divide the others' sum by N, but there are only N − 1 of them.": (
            lambda rewards: (
                includes_itself(rewards)
                + returns_from_each_step(rewards) / len(rewards)
            )
        ),
        "You subtract no baseline.": returns_from_each_step,
    },
)


def audit_one_bandit() -> None:
    from pgkit.exact import TabularMDP, audit

    # Both actions lead from state 0 to state 1, where the episode ends.
    rewards = np.array([[1.0, 0.0], [0.0, 0.0]])
    transitions = [[[0, 1], [0, 1]], [[0, 1], [0, 1]]]
    bandit = TabularMDP([1, 0], transitions, rewards, [False, True], horizon=1)
    print(audit(bandit, np.zeros((2, 2)), "reward_to_go", episodes_per_update=2))


def audit_two_estimators() -> None:
    from pgkit.exact import TabularMDP, audit

    for offset in (0, 10, 100):
        rewards = np.array([[1.0, 0.0], [0.0, 0.0]]) + offset
        transitions = [[[0, 1], [0, 1]], [[0, 1], [0, 1]]]
        bandit = TabularMDP([1, 0], transitions, rewards, [False, True], 1)
        for name in ("reward_to_go", "leave_one_out"):
            found = audit(bandit, np.zeros((2, 2)), name, episodes_per_update=2)
            print(f"offset {offset:3}  {name:14} variance {found.variance:.3f}")


REWARD_OFFSET = Written(
    "reward-offset",
    title="Add a constant to every reward",
    difficulty="medium",
    minutes=15,
    prompt="""
    A one-step problem pays 1 for one action and 0 for the other. Add 10, then 100, to
    both rewards. Predict what happens to the variance of `reward_to_go` and of
    `leave_one_out`, then audit both and explain what you find.
    """,
    hint="What does the offset do to the difference of two episodes' returns?",
    explanation="""
    Without a baseline the offset multiplies a score of mean zero, so it adds variance
    in proportion to its square. It cancels in the difference of two returns.
    """,
    scaffold=audit_one_bandit,
    demo=audit_two_estimators,
)


def bold_advantage(chance: float = 0.3, safe: int = 2, prize: int = 20) -> float:
    bold = 1 + 0.5 * prize
    return bold - (chance * bold + (1 - chance) * safe)


BOLD_ADVANTAGE = Number(
    "bold-advantage",
    title="An advantage by hand",
    difficulty="easy",
    minutes=6,
    prompt="""
    In some state, "safe" pays <<safe>> and ends the episode. "Bold" pays 1. Half of
    the time it then ends the episode, and otherwise it leads to a state whose value is
    <<prize>>. The policy is bold with probability <<chance>>. With no discount, what
    is the advantage of bold?
    """,
    hint="Find $Q$ for each action, and average them under the policy to get $V$.",
    explanation=r"""
    Bold has $Q = 1 + 0.5 \cdot <<prize>>$ and safe has $Q = <<safe>>$. $V$ is their
    mean, with the weights $<<chance>>$ and $1 - <<chance>>$, so for bold
    $Q - V = (1 - <<chance>>)(1 + 0.5 \cdot <<prize>> - <<safe>>) = <<answer>>$.
    The bolder the policy already is, the smaller this gets.
    """,
    answer=bold_advantage,
    vary={"chance": steps(0.1, 0.4, 0.05), "safe": range(1, 5), "prize": range(10, 30)},
    mistakes={
        "That is Q. Subtract the value of the state.": (
            lambda chance, safe, prize: 1 + 0.5 * prize
        ),
        "You compare bold with safe. Compare it with the policy's average, V.": (
            lambda chance, safe, prize: 1 + 0.5 * prize - safe
        ),
        "V weights each action by its probability, not equally.": (
            lambda chance, safe, prize: bold_advantage(0.5, safe, prize)
        ),
    },
)


def to_go_minus_value(rewards: Array, values: Array) -> Array:
    """Reward-to-go minus a baseline. `values` has one more column than `rewards`."""
    to_go: Array = rewards.sum(1, keepdims=True) - rewards.cumsum(1) + rewards
    return to_go - values[:, :-1]


def to_go_minus_next_value(rewards: Array, values: Array) -> Array:
    """Reward-to-go minus a baseline. `values` has one more column than `rewards`."""
    to_go: Array = rewards.sum(1, keepdims=True) - rewards.cumsum(1) + rewards
    return to_go - values[:, 1:]


TO_GO_MINUS_VALUE = Estimator(
    "to-go-minus-value",
    title="The shapes agree",
    difficulty="medium",
    minutes=10,
    prompt="""
    `rewards` is `[episodes, time]`, and `values` holds the exact $V$ of every state
    visited, from the first to the last. This function should subtract $V$ as a
    baseline. A baseline cannot add bias, and yet the audit finds some. Repair it.
    """,
    hint="Is everything that is subtracted at step $t$ known before $a_t$ is chosen?",
    explanation="""
    It subtracts $V(s_{t+1})$, which depends on the action and so is no baseline. On
    average it cancels all the later rewards, and leaves an agent that cares only for
    the next one. Drop the last column of `values`, not the first.
    """,
    answer=to_go_minus_value,
    buggy=to_go_minus_next_value,
    mistakes={
        "That is unbiased, but you subtract no baseline at all.": (
            returns_from_each_step
        ),
        "You subtract the first state's value at every step. Use each step's own.": (
            lambda rewards, values: returns_from_each_step(rewards) - values[:, :1]
        ),
    },
)


def quietest_baseline(chance: float = 0.8, left: int = 10, right: int = 2) -> float:
    return (1 - chance) * left + chance * right


QUIETEST_BASELINE = Number(
    "quietest-baseline",
    title="A baseline with no variance at all",
    difficulty="hard",
    minutes=15,
    prompt=r"""
    A game lasts one step. Left pays <<left>> and right pays <<right>>, and a softmax
    policy goes left with probability <<chance>>. For one number $b$, the estimate
    $(R - b)\, \nabla \log \pi(a)$ has a variance of exactly zero. Find it.
    """,
    hint="Write down the estimate for the logit of left after each action, and equate.",
    explanation=r"""
    With $p = <<chance>>$, the estimate for the logit of left is
    $(<<left>> - b)(1 - p)$ after left, and $(<<right>> - b)(-p)$ after right. They are
    equal when $b = (1 - p) \cdot <<left>> + p \cdot <<right>> = <<answer>>$. That is
    the mean reward with the probabilities *swapped*. The rare action has the long
    score, so it is the one whose weight most needs to be small.
    """,
    answer=quietest_baseline,
    vary={"chance": steps(0.6, 0.95, 0.05), "left": range(6, 16), "right": range(1, 5)},
    mistakes={
        "That is the mean reward: a good baseline, but not the best one.": (
            lambda chance, left, right: chance * left + (1 - chance) * right
        ),
        "The midpoint is best only when the actions are equally likely.": (
            lambda chance, left, right: (left + right) / 2
        ),
    },
)


def measure_the_bias() -> None:
    policy, b = np.array([0.5, 0.3, 0.2]), np.array([1.0, 4.0, -2.0])
    scores = np.eye(3) - policy  # a row for each action
    bias, formula = -(policy * b) @ scores, policy * (policy @ b - b)
    for k in range(3):
        print(f"bias {bias[k]:.4f}, formula {formula[k]:.4f}")


PEEKING_BASELINE = Written(
    "peeking-baseline",
    title="Prove it: a baseline must not see the action",
    difficulty="medium",
    minutes=20,
    prompt=r"""
    A game lasts one step, and the policy $\pi$ is a softmax with a logit $z_k$ for each
    action. Someone subtracts a number $b_a$ that depends on the action, and estimates
    the gradient by $(R - b_a) \nabla \log \pi_a$. Derive the bias in the entry for
    $z_k$. Prove that the estimate is unbiased if, and only if, all the $b_a$ are equal.
    """,
    hint=r"""
    The slope of $\log \pi_a$ by $z_k$ is $1 - \pi_k$ if $a = k$, and $-\pi_k$
    otherwise.
    """,
    explanation=r"""
    The mean of $R \nabla \log \pi_a$ is $\nabla J$, so the bias is the mean of
    $-b_a \nabla \log \pi_a$. In the entry for $z_k$, every action's score holds
    $-\pi_k$, and action $k$'s holds a 1 as well. With $\bar b = \sum_a \pi_a b_a$,

    $$
    \begin{aligned}
    \text{bias}_k &= \pi_k \sum_a \pi_a b_a - \pi_k b_k \\
    &= \pi_k (\bar b - b_k).
    \end{aligned}
    $$

    If all the $b_a$ are equal, each is $\bar b$, and every entry is zero. Conversely,
    suppose that every entry is zero. A softmax never has $\pi_k = 0$, so $b_k = \bar b$
    for every $k$, and they are all equal.
    """,
    rubric=[
        r"Identifies the bias as the mean of $-b_a \nabla \log \pi_a$.",
        r"Uses the softmax's score to reach $\pi_k (\bar b - b_k)$.",
        "Shows that equal numbers give no bias.",
        r"Shows the converse, using $\pi_k > 0$.",
    ],
    demo=measure_the_bias,
)


def search_for_the_baseline() -> None:
    policy, rewards = np.array([0.7, 0.2, 0.1]), np.array([1.0, 4.0, 9.0])
    scores = np.eye(3) - policy  # a row for each action

    def variance(b: float) -> float:
        estimates = (rewards - b)[:, None] * scores
        return float(policy @ ((estimates - policy @ estimates) ** 2).sum(axis=1))

    found = min(np.arange(0, 10, 0.001).tolist(), key=variance)
    say = policy * (scores**2).sum(axis=1)
    print(f"by search {found:.3f}, formula {say @ rewards / say.sum():.3f}")


BEST_BASELINE = Written(
    "best-baseline",
    title="Derive it: the baseline of least variance",
    difficulty="hard",
    minutes=25,
    prompt=r"""
    A game lasts one step. Write $u$ for the score of the action taken, and estimate the
    gradient by $\hat g = (R - b)\, u$. Its variance, summed over its entries, is
    $\mathbb{E}[\|\hat g\|^2] - \|\mathbb{E}[\hat g]\|^2$. Derive the number $b$ that
    makes this least, and show that it is a minimum. Give a condition under which it is
    the mean reward.
    """,
    hint="Only one of the two terms depends on $b$, and it is a quadratic.",
    explanation=r"""
    The score has mean zero, so $\mathbb{E}[\hat g] = \mathbb{E}[R u]$ whatever $b$ is.
    Only the first term is left to minimise. With $w = \|u\|^2$, it is

    $$
    \begin{aligned}
    \mathbb{E}[(R - b)^2 w] = {} & \mathbb{E}[R^2 w] - 2 b\, \mathbb{E}[R w] \\
    & + b^2\, \mathbb{E}[w].
    \end{aligned}
    $$

    Its slope in $b$ is $2 b\, \mathbb{E}[w] - 2\, \mathbb{E}[R w]$, which is zero at

    $$
    b = \frac{\mathbb{E}[R w]}{\mathbb{E}[w]}.
    $$

    The coefficient of $b^2$ is positive unless every score is zero, so this is a
    minimum. It is a mean of the rewards that gives more say to actions with long
    scores. If all the scores have the same length, as under a uniform softmax, $w$
    cancels and leaves $\mathbb{E}[R]$.
    """,
    rubric=[
        "Uses the score's zero mean to show that the second term ignores $b$.",
        "Expands the first term as a quadratic in $b$.",
        r"Solves for $b = \mathbb{E}[R \|u\|^2] / \mathbb{E}[\|u\|^2]$, a minimum.",
        "Gives a valid condition for the mean reward, such as equally long scores.",
    ],
    demo=search_for_the_baseline,
)

EXERCISES = [
    FIRST_RETURN,
    REWARD_TO_GO,
    BOLD_ADVANTAGE,
    BACKWARDS_SUM,
    TO_GO_MINUS_VALUE,
    LEAVE_ONE_OUT,
    REWARD_OFFSET,
    QUIETEST_BASELINE,
    PEEKING_BASELINE,
    BEST_BASELINE,
]
