"""Exercises for the chapter on the log-derivative trick."""

import numpy as np
from numpy.typing import NDArray

from pgkit.lab import Bug, Cases, Function, Number, Written, steps

Array = NDArray[np.float64]
Indices = NDArray[np.int64]


def left_logit_slope(chance: float = 0.2, left: int = 7, right: int = 3) -> float:
    objective = chance * left + (1 - chance) * right
    return chance * (left - objective)


LEFT_LOGIT_SLOPE = Number(
    "left-logit-slope",
    title="An exact gradient by hand",
    difficulty="easy",
    minutes=5,
    prompt=r"""
    A game lasts one step. Left pays <<left>> and right pays <<right>>. A softmax over
    two logits chooses left with probability <<chance>>. What is the derivative of the
    expected reward $J$ with respect to the logit of left?
    """,
    hint=r"""
    For each action, multiply its probability, its reward and the derivative of its
    log-probability. Choosing right changes the logit of left too.
    """,
    explanation=r"""
    With $p = <<chance>>$, the derivative of the log-probability is $1 - p$ if left is
    chosen and $-p$ if right is. So the answer is
    $p \cdot <<left>> \cdot (1 - p) + (1 - p) \cdot <<right>> \cdot (-p) = <<answer>>$.
    Only the difference between the two rewards matters.
    """,
    answer=left_logit_slope,
    vary={"chance": steps(0.1, 0.9, 0.1), "left": range(6, 13), "right": range(1, 6)},
    mistakes={
        "You counted only the episodes that go left. Going right lowers this logit.": (
            lambda chance, left, right: chance * (1 - chance) * left
        ),
        "That is the slope by the probability of left, not by its logit.": (
            lambda chance, left, right: left - right
        ),
        "That is one episode's estimate, if it goes left. Average over both actions.": (
            lambda chance, left, right: (1 - chance) * left
        ),
        "That is probability times reward. Each action's term needs its score too.": (
            lambda chance, left, right: chance * left
        ),
    },
)


def softmax_score(logits: Array, action: int) -> Array:
    """The gradient of log π(action) with respect to each of the logits."""
    powers = np.exp(logits - np.max(logits))
    score: Array = -powers / powers.sum()
    score[action] += 1
    return score


def logits_and_an_action(rng: np.random.Generator) -> Cases:
    yield np.zeros(2), 0
    for size in (2, 3, 6, 20):
        yield rng.normal(size=size).round(1), int(rng.integers(size))


def show_the_dies_score() -> None:
    print(softmax_score(np.log([1, 1, 1, 1, 1, 5]), action=3))


SOFTMAX_SCORE = Function(
    "softmax-score",
    title="The score of a softmax",
    difficulty="easy",
    minutes=8,
    prompt=r"""
    A policy is the softmax of a vector of logits. Write `softmax_score`, which returns
    $\nabla \log \pi(a)$: one derivative for each logit. Actions count from 0.
    """,
    hint=r"Differentiate $\log \pi(a) = z_a - \log \sum_j e^{z_j}$ by each $z_k$.",
    explanation="""
    The second term gives minus the probability of every action, and the first adds 1
    for the action taken. The entries sum to zero, because adding the same amount to
    every logit changes nothing.
    """,
    answer=softmax_score,
    cases=logits_and_an_action,
    demo=show_the_dies_score,
    mistakes={
        "The sign is reversed: the score raises the logit of the action taken.": (
            lambda logits, action: -softmax_score(logits, action)
        ),
        "You add 1 for every logit. Only the action taken gets the 1.": (
            lambda logits, action: (
                softmax_score(logits, action) + (np.arange(len(logits)) != action)
            )
        ),
        "Only the chosen logit moves. The others are in the softmax's sum too.": (
            lambda logits, action: np.maximum(softmax_score(logits, action), 0)
        ),
        "That is the gradient of the probability, not of its logarithm.": (
            lambda logits, action: (
                softmax_score(logits, action)
                * (1 - softmax_score(logits, action)[action])
            )
        ),
    },
)


def episode_gradient(
    policy: Array, states: Indices, actions: Indices, rewards: Array
) -> Array:
    """One episode's estimate of the gradient by the logits, [states, actions]."""
    score = np.zeros(policy.shape)
    for state, action in zip(states, actions, strict=True):
        score[state] += np.eye(policy.shape[1])[action] - policy[state]
    return score * float(np.sum(rewards))


def gradient_without_a_loop(
    policy: Array, states: Indices, actions: Indices, rewards: Array
) -> Array:
    """One episode's estimate of the gradient by the logits, [states, actions]."""
    score = np.zeros(policy.shape)
    score[states] += np.eye(policy.shape[1])[actions] - policy[states]
    return score * float(np.sum(rewards))


def each_step_alone(
    policy: Array, states: Indices, actions: Indices, rewards: Array
) -> Array:
    columns = states[:, None], actions[:, None], rewards[:, None]
    parts = [episode_gradient(policy, *step) for step in zip(*columns, strict=True)]
    return np.asarray(np.sum(parts, axis=0))


def episodes_in_a_table(rng: np.random.Generator) -> Cases:
    policy = np.array([[0.6, 0.4], [0.2, 0.8]])
    yield policy, np.array([0, 0]), np.array([1, 1]), np.array([1.0, 2.0])
    for length in (4, 6, 30):
        policy = rng.dirichlet([3, 3, 3], size=3)
        states, actions = rng.integers(3, size=(2, length))
        yield policy, states, actions, rng.uniform(0.5, 3, length).round(1)


EPISODE_GRADIENT = Bug(
    "episode-gradient",
    title="One episode's estimate",
    difficulty="medium",
    minutes=12,
    prompt=r"""
    `policy[s, a]` is the probability of action `a` in state `s`, from a table of
    logits. This function should return
    $R(\tau) \sum_t \nabla \log \pi(a_t \mid s_t)$ for one episode, given the state,
    action and reward of each step. It is right for an episode that visits the states
    0, 1, 2 in turn, but not for every episode. Repair it.
    """,
    hint="Try `x = np.zeros(2)` and then `x[[0, 0]] += 1`. What did you expect?",
    explanation="""
    With an array of indices, `+=` writes to a repeated index only once. So a state
    that is visited twice keeps just its last visit's score, and the sum over steps
    loses terms. Use a loop, or `np.add.at`, which adds once for every index.
    """,
    answer=episode_gradient,
    buggy=gradient_without_a_loop,
    cases=episodes_in_a_table,
    mistakes={
        "You average over the steps. The score of a trajectory is their sum.": (
            lambda policy, states, actions, rewards: (
                episode_gradient(policy, states, actions, rewards) / len(states)
            )
        ),
        "Each action gets only its own step's reward. It needs the whole total.": (
            each_step_alone
        ),
    },
)


def chance_of_a_good_batch(chance: float = 0.1, size: int = 5) -> float:
    return 1 - (1 - chance) ** size


GOOD_BATCH = Number(
    "chance-of-a-good-batch",
    title="Unbiased, and often silent",
    difficulty="medium",
    minutes=8,
    prompt=r"""
    A game lasts one step. Left pays 1 and right pays 0, and a softmax policy chooses
    left with probability <<chance>>. You estimate $\nabla J$ from a batch of <<size>>
    episodes. What is the probability that the estimate points strictly uphill?
    """,
    hint="What does an episode that goes right add to the estimate?",
    explanation=r"""
    An episode that goes right has weight 0 and adds nothing. One that goes left adds a
    push towards left, which is uphill. So the estimate is zero unless at least one
    episode goes left, which has probability
    $1 - (1 - <<chance>>)^{<<size>>} = <<answer>>$. This is why rare rewards make
    learning slow: many batches teach nothing at all.
    """,
    answer=chance_of_a_good_batch,
    vary={"chance": steps(0.02, 0.25, 0.01), "size": range(3, 12)},
    mistakes={
        "That is the chance that the estimate is zero.": (
            lambda chance, size: (1 - chance) ** size
        ),
        "That is the expected number of lefts. A batch can hold more than one.": (
            lambda chance, size: chance * size
        ),
        "That is the chance for one episode. Any episode of the batch can go left.": (
            lambda chance, size: chance
        ),
    },
)


def start_one_nudge_race() -> None:
    from pgkit.exact import softmax

    rng, faces = np.random.default_rng(0), np.arange(1, 7)
    theta = np.log([1, 1, 1, 1, 1, 5])
    rolls = rng.choice(faces, size=1200, p=softmax(theta))
    print("an estimate of J:", rolls.mean())


def race_the_nudges() -> None:
    from pgkit.exact import softmax

    rng, faces = np.random.default_rng(0), np.arange(1, 7)
    theta = np.log([1, 1, 1, 1, 1, 5])
    p = softmax(theta)

    def mean_roll(logits: Array) -> Array:
        """The mean of 100 rolls, in each of 1,000 repeats of the experiment."""
        return np.asarray(rng.multinomial(100, softmax(logits), 1000) @ faces / 100)

    def report(name: str, estimates: Array) -> None:
        errors = ((estimates - p * (faces - 4.5)) ** 2).sum(axis=1)
        print(f"{name:12} typical error {np.sqrt(errors.mean()):.2f}")

    for nudge in (0.01, 0.1, 1, 2, 5):
        rises = [mean_roll(theta + d) - mean_roll(theta - d) for d in nudge * np.eye(6)]
        report(f"nudge {nudge}", np.transpose(rises) / (2 * nudge))
        # The control: the same nudges with exact values of J, and so with no noise.
        moves = nudge * np.eye(6)
        exact = (softmax(theta + moves) - softmax(theta - moves)) @ faces
        report("  exact J", exact[None] / (2 * nudge))
    counts = rng.multinomial(1200, p, 1000)
    report("the trick", (counts * faces) @ (np.eye(6) - p) / 1200)


NUDGE_RACE = Written(
    "nudge-race",
    title="Why not nudge and roll?",
    difficulty="hard",
    minutes=25,
    prompt=r"""
    A softmax die has the logits $\log(1, 1, 1, 1, 1, 5)$ and pays its face. You may
    roll 1,200 times to estimate $\nabla J$. One way is finite differences: nudge each
    logit up and down, and estimate each of those twelve values of $J$ from 100 fresh
    rolls. The other way is the log-derivative trick on all 1,200.

    Measure the typical error of each over many repeats, for nudges from 0.01 to 5.
    Why is there a best nudge? What would change with a million parameters?
    """,
    hint=r"""
    The exact gradient is $p(k)\,(k - 4.5)$. `rng.multinomial(100, p)` counts the faces
    of 100 rolls in one call.
    """,
    explanation="""
    A small nudge divides the noise in two sample means by a small number: a tenth of
    the nudge gives ten times the error. A large nudge is quiet but biased, because $J$
    is not a straight line over so wide a span. With exact values of $J$, the first
    error vanishes and the second stays. Even near its best, nudging is less accurate
    than the trick, and you need the exact answer to find that best.

    With a million parameters, nudging needs two million separate batches. The trick
    still needs one, since each episode says something about every parameter.
    """,
    scaffold=start_one_nudge_race,
    demo=race_the_nudges,
)


def differentiate_a_moving_world() -> None:
    def objective(theta: float) -> float:
        """Try with chance p, and then succeed with chance p. Success pays 1."""
        return float(1 / (1 + np.exp(-theta)) ** 2)

    theta = 0.3
    p = 1 / (1 + np.exp(-theta))
    slope = (objective(theta + 1e-6) - objective(theta - 1e-6)) / 2e-6
    # One trajectory pays. Its chance is p², and each log-factor has the slope 1 − p.
    print(f"true slope {slope:.4f}, formula {p**2 * ((1 - p) + (1 - p)):.4f}")
    print(f"the agent's term alone {p**2 * (1 - p):.4f}")


MOVING_WORLD = Written(
    "moving-world",
    title="Derive it: when the environment stays in",
    difficulty="medium",
    minutes=20,
    prompt=r"""
    Suppose that $\theta$ also sets the shape of a robot's body, so the transitions are
    $p_\theta(s' \mid s, a)$. The first state and the total reward $R(\tau)$ of a given
    trajectory do not depend on $\theta$. Starting from
    $J = \sum_\tau p_\theta(\tau) R(\tau)$, derive $\nabla J$ as an expectation. Why can
    the usual policy gradient do without a model of the environment, and this one not?
    """,
    hint=r"Use the usual trick. Which terms of $\log p_\theta(\tau)$ now move?",
    explanation=r"""
    Only the probabilities depend on $\theta$, and
    $\nabla p_\theta = p_\theta \nabla \log p_\theta$. So

    $$
    \begin{aligned}
    \nabla J &= \sum_\tau R(\tau) \nabla p_\theta(\tau) \\
    &= \mathbb{E}[R(\tau) \nabla \log p_\theta(\tau)].
    \end{aligned}
    $$

    The logarithm turns the product into $\log p(s_0)$, plus a term for each action and
    one for each transition. The first has no gradient, and the others stay:

    $$
    \begin{aligned}
    \nabla J = \mathbb{E}\Big[ & R(\tau) \sum_t \big(
    \nabla \log \pi_\theta(a_t \mid s_t) \\
    & + \nabla \log p_\theta(s_{t+1} \mid s_t, a_t) \big) \Big].
    \end{aligned}
    $$

    To compute the second term you must know the transition probabilities, which is to
    have a model. Usually they do not depend on $\theta$, so that term is zero, and the
    environment is only needed to supply samples. In the cell, leaving it out loses half
    of the gradient.
    """,
    rubric=[
        "Moves the gradient inside the sum, onto the probability alone.",
        "Applies the log-derivative trick, and writes the sum as an expectation.",
        r"Expands $\log p_\theta(\tau)$, dropping the start and keeping transitions.",
        "Explains that the new term needs a model, and why it is usually zero.",
    ],
    demo=differentiate_a_moving_world,
)

EXERCISES = [
    LEFT_LOGIT_SLOPE,
    SOFTMAX_SCORE,
    GOOD_BATCH,
    EPISODE_GRADIENT,
    NUDGE_RACE,
    MOVING_WORLD,
]
