"""Exercises for the chapter on trajectories."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from pgkit.exact import TabularMDP, two_rooms
from pgkit.lab import Bug, Cases, Function, Number, Written, random_mdp, steps

Array = NDArray[np.float64]
READY_MADE = [
    "pgkit.*.expected_return",
    "pgkit.*.values",
    "pgkit.*.q_values",
    "pgkit.*.audit",
]


def path_chance(bold_0: float = 0.4, bold_1: float = 0.2) -> float:
    return 0.3 * (1 - bold_1) * 0.7 * bold_0 * 0.6


PATH_CHANCE = Number(
    "one-path",
    title="One path through the tree",
    difficulty="easy",
    minutes=4,
    prompt="""
    An agent chooses between safe and bold. It is bold with probability <<bold_0>> in
    room 0, and <<bold_1>> in room 1. Episodes start in room 1 with probability 0.3.
    Safe in room 1 leads to room 0 with probability 0.7, and bold in room 0 leads to
    the exit with probability 0.6. What is the probability of the trajectory
    (room 1, safe, room 0, bold, exit)?
    """,
    hint="There are five factors: three from the environment and two from the agent.",
    explanation=r"""
    Multiply the start, and then each action and each move, in order:
    $0.3 \times (1 - <<bold_1>>) \times 0.7 \times <<bold_0>> \times 0.6 = <<answer>>$.
    """,
    answer=path_chance,
    vary={"bold_0": steps(0.2, 0.9, 0.05), "bold_1": steps(0.1, 0.4, 0.02)},
    mistakes={
        "You left out the chance of starting in room 1.": (
            lambda bold_0, bold_1: path_chance(bold_0, bold_1) / 0.3
        ),
        "You have only the agent's factors. The environment's count too.": (
            lambda bold_0, bold_1: (1 - bold_1) * bold_0
        ),
        "The first action is safe, and you used the probability of bold.": (
            lambda bold_0, bold_1: path_chance(bold_0, 1 - bold_1)
        ),
        "You left out the last move, to the exit. It is part of the trajectory.": (
            lambda bold_0, bold_1: path_chance(bold_0, bold_1) / 0.6
        ),
    },
)


def trajectory_log_probability(
    mdp: TabularMDP, policy: Array, states: Sequence[int], actions: Sequence[int]
) -> float:
    """log p(τ), from mdp.initial[s], policy[s, a] and mdp.transitions[s, a, next s]."""
    total = np.log(mdp.initial[states[0]])
    for t, action in enumerate(actions):
        total += np.log(policy[states[t], action])
        total += np.log(mdp.transitions[states[t], action, states[t + 1]])
    return float(total)


def flawed_log_probability(
    mdp: TabularMDP, policy: Array, states: list[int], actions: list[int], flaw: str
) -> float:
    start = [mdp.initial[states[0]]]
    agent = list(policy[states[:-1], actions])
    moves = list(mdp.transitions[states[:-1], actions, states[1:]])
    if flaw == "multiplies first":
        return float(np.log(np.prod(start + agent + moves)))
    kept = {"no start": agent + moves, "agent only": agent}
    return float(np.log(kept[flaw]).sum())


def short_then_long_paths(rng: np.random.Generator) -> Cases:
    for length in (1, 2, 5, 2000):
        stay = rng.uniform(0.2, 0.8, size=(2, 2)).round(1)
        transitions = np.stack([stay, 1 - stay], axis=-1)
        mdp = TabularMDP([0.7, 0.3], transitions, np.ones((2, 2)), [0, 0], length)
        first = rng.uniform(0.2, 0.8, size=2).round(1)
        states, actions = rng.integers(2, size=length + 1), rng.integers(2, size=length)
        yield (
            mdp,
            np.column_stack([first, 1 - first]),
            states.tolist(),
            actions.tolist(),
        )


def show_log_probability() -> None:
    rooms, _ = two_rooms(horizon=2)
    mostly_safe = np.array([[0.75, 0.25]] * 3)
    print(np.exp(trajectory_log_probability(rooms, mostly_safe, [0, 1, 2], [0, 1])))


LOG_PROBABILITY = Function(
    "trajectory-log-probability",
    title="The probability of a long trajectory",
    difficulty="medium",
    minutes=10,
    prompt=r"""
    Write `trajectory_log_probability`, which returns $\log p_\theta(\tau)$, the natural
    logarithm of a trajectory's probability. `states` is one longer than `actions`.
    It must work for a trajectory of 2,000 steps, whose probability is too small for a
    floating-point number.
    """,
    hint=r"Never form the product: $\log(xy) = \log x + \log y$.",
    explanation="""
    The logarithm of a product is the sum of the logarithms, so add one term for the
    start and two for each step. The sum stays a modest number where the product would
    be rounded to 0. It also sets the agent's terms apart from the environment's, which
    is the key to differentiating it.
    """,
    answer=trajectory_log_probability,
    cases=short_then_long_paths,
    demo=show_log_probability,
    mistakes={
        "You multiply first, and a long product is rounded to 0. Add logarithms.": (
            partial(flawed_log_probability, flaw="multiplies first")
        ),
        "You leave out the chance of the first state.": (
            partial(flawed_log_probability, flaw="no start")
        ),
        "You have only the agent's factors. Add the start and the transitions.": (
            partial(flawed_log_probability, flaw="agent only")
        ),
    },
)


def objective_by_stages(mdp: TabularMDP, policy: Array) -> float:
    """J for policy[s, a], found without listing the trajectories."""
    still_to_come = np.zeros(len(mdp.initial))  # from each state, with no steps left
    for _ in range(mdp.horizon):
        after_action = mdp.rewards + mdp.transitions @ still_to_come
        still_to_come = (policy * after_action).sum(axis=1)
    return float(mdp.initial @ still_to_come)


def greedy_objective(mdp: TabularMDP, policy: Array) -> float:
    return objective_by_stages(mdp, np.eye(policy.shape[1])[policy.argmax(axis=1)])


def one_step_short(mdp: TabularMDP, policy: Array) -> float:
    if mdp.horizon == 1:
        return 0.0
    return objective_by_stages(mdp.copy(mdp.horizon - 1), policy)


def rooms_and_policies(rng: np.random.Generator) -> Cases:
    for horizon in (1, 2, 3, 60):
        safe = rng.uniform(0.6, 0.9, size=3).round(1)
        yield two_rooms(horizon)[0], np.column_stack([safe, 1 - safe])
    mdp = random_mdp(rng, 5)
    yield mdp, mdp.policy(rng.normal(size=mdp.rewards.shape))


def show_objective_by_stages() -> None:
    for horizon in (2, 50):
        rooms, _ = two_rooms(horizon)
        print(horizon, objective_by_stages(rooms, np.array([[0.75, 0.25]] * 3)))


OBJECTIVE_BY_STAGES = Function(
    "objective-by-stages",
    title="Add up the tree without listing it",
    difficulty="hard",
    minutes=20,
    prompt="""
    Write `objective_by_stages`, which returns the expected total reward of episodes of
    up to `mdp.horizon` steps. The horizon may be 60, so you cannot list the
    trajectories. Use only `policy[s, a]` and the tables `mdp.initial[s]`,
    `mdp.rewards[s, a]` and `mdp.transitions[s, a, next_s]`. A terminal state's rewards
    and transitions are all 0, so it needs no special treatment.
    """,
    hint="""
    Suppose you know, for each state, the expected reward still to come with $k$ steps
    left. What is it with $k + 1$ steps left? Start from $k = 0$.
    """,
    explanation="""
    With no steps left, nothing is still to come. With one more step, an action earns
    its reward plus the average, over next states, of what is still to come from there.
    Average that over the policy's actions. Repeat once for each step of the horizon,
    and finally average over the first state. The Markov property is what lets all the
    branches that reach a state at the same step share one number.
    """,
    answer=objective_by_stages,
    cases=rooms_and_policies,
    demo=show_objective_by_stages,
    forbidden={
        "Use only the policy and the MDP's tables.": READY_MADE,
        "Do not list the trajectories.": ["pgkit.*.trajectories"],
    },
    mistakes={
        "You take one step too many. An episode has at most mdp.horizon rewards.": (
            lambda mdp, policy: objective_by_stages(mdp.copy(mdp.horizon + 1), policy)
        ),
        "You take one step too few. An episode can have mdp.horizon rewards.": (
            one_step_short
        ),
        "You follow the likeliest action. Average over the policy's actions.": (
            greedy_objective
        ),
        "You count only the first step's reward.": (
            lambda mdp, policy: objective_by_stages(mdp.copy(1), policy)
        ),
    },
)


def listed_objective(mdp: TabularMDP, logits: Array) -> float:
    """J, as a sum over every trajectory of the MDP."""
    return sum(tau.probability * sum(tau.rewards) for tau in mdp.trajectories(logits))


def objective_from_a_table(mdp: TabularMDP, logits: Array) -> float:
    """J, as a sum over every trajectory of the MDP."""
    chance_of = {}
    for tau in mdp.trajectories(logits):
        chance_of[sum(tau.rewards)] = tau.probability
    return sum(chance * total for total, chance in chance_of.items())


def rooms_and_logits(rng: np.random.Generator) -> Cases:
    for horizon in (1, 2, 3, 4):
        yield two_rooms(horizon)[0], rng.normal(size=(3, 2)).round(1)


LISTED_OBJECTIVE = Bug(
    "listed-objective",
    title="An objective that is too low",
    difficulty="medium",
    minutes=8,
    prompt="""
    `mdp.trajectories(logits)` lists every trajectory, each with its `rewards` and its
    `probability`. This function uses them to find the expected return. On
    `mdp, logits = pgkit.exact.two_rooms()` it gives far less than sampled episodes
    average. Find out why, and repair it. It must still sum over the listed
    trajectories, and must not call `mdp.expected_return` or the MDP's other solvers.
    """,
    hint="What should the values of `chance_of` sum to? What do they sum to?",
    explanation="""
    Different trajectories can have the same total reward, and each one overwrites the
    last in the dictionary, so probability is lost. Either add to the entry in place of
    replacing it, or sum over the trajectories directly, as here. Checking that
    probabilities sum to 1 catches many bugs of this kind.
    """,
    answer=listed_objective,
    buggy=objective_from_a_table,
    cases=rooms_and_logits,
    forbidden={"Repair the sum over the listed trajectories instead.": READY_MADE},
    mistakes={
        "A plain mean is for samples. Weight listed trajectories by probability.": (
            lambda mdp, logits: np.mean(
                [tau.total_reward for tau in mdp.trajectories(logits)]
            )
        ),
        "You divide by the number of trajectories. The probabilities sum to 1.": (
            lambda mdp, logits: listed_objective(mdp, logits) / mdp.count_trajectories()
        ),
    },
)


def one_boldness() -> None:
    rooms, _ = two_rooms(horizon=2)
    bold = 0.25
    print(rooms.expected_return(np.log([[1 - bold, bold]] * 3)))


def plot_boldness() -> None:
    import matplotlib.pyplot as plt

    boldness = np.linspace(0.001, 0.999, 100)
    _, ax = plt.subplots(figsize=(7, 3), layout="constrained")
    for horizon, dashes in [(2, ":"), (5, "--"), (10, "-")]:
        rooms, _ = two_rooms(horizon)
        curve = [rooms.expected_return(np.log([[1 - b, b]] * 3)) for b in boldness]
        ax.plot(boldness, curve, dashes, label=f"horizon {horizon}")
    ax.set(xlabel="probability of bold", ylabel="expected return J")
    ax.legend()
    plt.show()


HOW_BOLD = Written(
    "how-bold",
    title="How bold should you be?",
    difficulty="medium",
    minutes=15,
    prompt="""
    In the two rooms, bold always pays more than safe on the step itself, but is more
    likely to end the episode. Give bold the same probability in both rooms, and plot
    $J$ against that probability for horizons of 2, 5 and 10. Go from 0.001 to 0.999,
    since 0 has no logarithm. Which policy is best at each horizon, and why? At horizon
    10, where would a learner end up if it began at 0.9 and only ever took small steps
    uphill?
    """,
    hint="What does the agent lose by reaching the exit with eight steps left?",
    explanation="""
    At horizons 2 and 5 the best of these policies is always bold, since leaving early
    costs little. At horizon 10 it is always safe, with $J = 7.0$ against 4.9: small
    rewards add up if you stay to collect them. So an action cannot be judged by its own
    reward alone.

    The curve for horizon 10 has a valley. A learner that starts at 0.9 climbs to
    always bold and stays there, although always safe is better. Such a point is a
    *local optimum*. Following the slope finds a nearby top, not always the highest.
    """,
    scaffold=one_boldness,
    demo=plot_boldness,
)


def total_the_chances() -> None:
    logits = np.random.default_rng(0).normal(size=(3, 2))
    for horizon in (1, 2, 5):
        paths = two_rooms(horizon)[0].trajectories(logits)
        total = sum(tau.probability for tau in paths)
        print(f"total {total:.4f} from {len(paths)} trajectories")


PATHS_SUM_TO_ONE = Written(
    "paths-sum-to-one",
    title="Prove it: no probability is lost",
    difficulty="medium",
    minutes=15,
    prompt=r"""
    An episode ends at a terminal state, or after $H$ steps. Write down
    $p_\theta(\tau)$, and prove that it sums to 1 over all trajectories, for every
    policy and every $H$. Take care of the episodes that end early.
    """,
    hint="Start at $H = 0$. What does one more step do to a trajectory's probability?",
    explanation=r"""
    The probability is the start's, times two factors for each step:

    $$
    \begin{aligned}
    p_\theta(\tau) = p(s_0) \prod_t {} & \pi_\theta(a_t \mid s_t) \\
    & \cdot p(s_{t+1} \mid s_t, a_t).
    \end{aligned}
    $$

    With $H = 0$ a trajectory is just a first state, and $\sum_s p(s) = 1$.

    Suppose that the total is 1 for some $H$, and allow one more step. A trajectory that
    has reached a terminal state stays as it is. Any other, now in a state $s$, is
    replaced by one for each action $a$ and next state $s'$. Together these have its
    probability, times

    $$
    \sum_a \pi_\theta(a \mid s) \sum_{s'} p(s' \mid s, a).
    $$

    The inner sum is 1 for every action, and then the outer sum is 1 too. Each new
    trajectory comes from exactly one old one, so the total is still 1. By induction it
    is 1 for every $H$.
    """,
    rubric=[
        r"Writes $p_\theta(\tau)$ with the start, the actions and the transitions.",
        "Gives the base case: the chances of the first state sum to 1.",
        "Sums over the last state, and then the last action, to remove one step.",
        "Treats the episodes that end early, and completes the induction.",
    ],
    demo=total_the_chances,
)

EXERCISES = [
    PATH_CHANCE,
    LOG_PROBABILITY,
    LISTED_OBJECTIVE,
    HOW_BOLD,
    OBJECTIVE_BY_STAGES,
    PATHS_SUM_TO_ONE,
]
