"""Exercises for the chapter on experiments."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

import pgkit
from pgkit.lab import Bug, Cases, Function, Number, Written

Array = NDArray[np.float64]


def seeds_needed(spread: int = 85, margin: int = 20) -> int:
    return math.ceil((2 * spread) ** 2 / margin**2)


SEEDS_NEEDED = Number(
    "seeds-needed",
    title="How many seeds?",
    difficulty="easy",
    minutes=5,
    prompt="""
    A method's result has a standard deviation of <<spread>> from seed to seed. Take
    its 95% interval to be the mean plus or minus 2 standard errors. What is
    the smallest number of seeds for which that "plus or minus" is at most <<margin>>?
    """,
    hint=r"The standard error of the mean of $N$ results is $\sigma / \sqrt{N}$.",
    explanation=r"""
    We need $2 \cdot <<spread>> / \sqrt{N} \le <<margin>>$, so
    $N \ge (2 \cdot <<spread>> / <<margin>>)^2$. Rounding up gives <<answer>>. Halving
    the margin would take four times as many.
    """,
    answer=seeds_needed,
    vary={"spread": range(60, 120), "margin": range(12, 26)},
    mistakes={
        "That makes one standard error small enough. The interval spans two.": (
            lambda spread, margin: math.ceil(spread**2 / margin**2)
        ),
        "The error falls as the square root of the number of seeds, so square this.": (
            lambda spread, margin: math.ceil(2 * spread / margin)
        ),
        "Seeds come in whole numbers, so round up.": (
            lambda spread, margin: (2 * spread) ** 2 / margin**2
        ),
        "That leaves the interval slightly too wide. Round up, not down.": (
            lambda spread, margin: seeds_needed(spread, margin) - 1
        ),
    },
)


def episodes_to_solve(returns: Array, threshold: float, window: int) -> int:
    """How many episodes had been played when the task was first solved, or -1."""
    for played in range(window, len(returns) + 1):
        if np.mean(returns[played - window : played]) >= threshold:
            return played
    return -1


def counted_from(shift: int, returns: Array, threshold: float, window: int) -> int:
    played = episodes_to_solve(returns, threshold, window)
    return played if played < 0 else played + shift


def with_short_windows(returns: Array, threshold: float, window: int) -> int:
    for played in range(1, len(returns) + 1):
        if np.mean(returns[max(played - window, 0) : played]) >= threshold:
            return played
    return -1


def training_returns(rng: np.random.Generator) -> Cases:
    yield np.array([1.0, 5.0, 7.0]), 5.5, 2
    yield np.array([4.0, 6.0, 9.0]), 5.0, 2
    yield np.array([9.0, 0.0, 1.0]), 5.0, 2
    yield np.array([9.0]), 5.0, 2
    for length in (30, 300):
        rising = np.linspace(20, 600, length) + rng.normal(0, 40, length)
        # No mean is exactly 474.99, so rounding cannot decide the answer.
        yield rising.clip(9, 500).round(), 474.99, length // 15


EPISODES_TO_SOLVE = Function(
    "episodes-to-solve",
    title="When was it solved?",
    difficulty="easy",
    minutes=10,
    prompt="""
    For this exercise, call a run solved once its last `window` episodes average
    `threshold` or more. Write `episodes_to_solve`, which takes the return of every
    training episode in order, and gives the number of episodes played when that first
    happened. If it never did, return −1.
    """,
    hint="The earliest possible answer is `window`.",
    explanation="""
    Try each count from `window` up. Runs that give −1 need care in a report: leaving
    them out of a mean flatters an unreliable method. Say how many there were, and
    take a median in which they count as the slowest.
    """,
    answer=episodes_to_solve,
    cases=training_returns,
    mistakes={
        "That is the last episode's index. The number played is one more.": (
            lambda *run: counted_from(-1, *run)
        ),
        "That is where the window starts. Its episodes had to be played too.": (
            lambda *run: counted_from(-run[2], *run)
        ),
        "One lucky first episode solves nothing. Wait for a full window.": (
            with_short_windows
        ),
    },
)


def error_of_method(returns: Array) -> float:
    """The standard error of a method's mean return, from returns [seeds, episodes]."""
    results = returns.mean(axis=1)
    return float(results.std(ddof=1) / np.sqrt(len(results)))


def error_of_pooled_episodes(returns: Array) -> float:
    """The standard error of a method's mean return, from returns [seeds, episodes]."""
    results = returns.ravel()
    return float(results.std(ddof=1) / np.sqrt(len(results)))


def evaluations(rng: np.random.Generator) -> Cases:
    yield (np.array([[100.0, 110.0, 120.0], [400.0, 410.0, 390.0]]),)
    for seeds, episodes in ((3, 4), (5, 100), (20, 10)):
        skill = rng.uniform(100, 450, (seeds, 1))
        yield ((skill + rng.normal(0, 20, (seeds, episodes))).round(),)


NARROW_INTERVAL = Bug(
    "narrow-interval",
    title="An interval too good to be true",
    difficulty="medium",
    minutes=10,
    prompt="""
    A student trains a method on five seeds, evaluates each policy on 100 episodes, and
    uses `error_of_method` to report 310 ± 9. A classmate repeats the experiment on five
    new seeds and gets 220 ± 10. Neither made a mistake in training. Repair the
    function.
    """,
    hint="Would a million episodes of a single policy tell you about the next seed's?",
    explanation="""
    Episodes from one policy share its luck in training, so they are not independent
    samples of the *method*. Reduce each run to one result, and take the standard error
    of those. More evaluation episodes sharpen each result a little. Only more seeds
    remove the spread between them.
    """,
    answer=error_of_method,
    buggy=error_of_pooled_episodes,
    cases=evaluations,
    mistakes={
        "You average over the seeds first, which hides their spread. Check the axis.": (
            lambda returns: error_of_method(returns.T)
        ),
        "You have one result a seed, but still divide by the root of all episodes.": (
            lambda returns: returns.mean(axis=1).std(ddof=1) / np.sqrt(returns.size)
        ),
        "That is the spread of single episodes. Take each seed's mean first.": (
            lambda returns: returns.std(ddof=1) / np.sqrt(len(returns))
        ),
        "With so few results, keep ddof=1 in the standard deviation.": (
            lambda returns: returns.mean(axis=1).std() / np.sqrt(len(returns))
        ),
    },
)


def one_entrant() -> None:
    settings = {"episodes_per_update": 4, "updates": 15}
    study = pgkit.compare("CartPole-v1", {"entrant": settings}, seeds=[0, 1, 2])
    print(np.mean([run.returns.mean() for run in study["entrant"]]))


def hold_a_contest() -> None:
    settings = {"episodes_per_update": 4, "updates": 15}
    study = pgkit.compare("CartPole-v1", {"entrant": settings}, seeds=90)
    results = np.array([run.returns.mean() for run in study["entrant"]])
    entrants = results[:60].reshape(20, 3).mean(axis=1)
    print(f"best of 20: {entrants.max():.0f}, worst: {entrants.min():.0f}")
    print("the winner's settings on 30 new seeds:", pgkit.interval(results[60:]))


WINNERS_CURSE = Written(
    "winners-curse",
    title="A contest between identical methods",
    difficulty="medium",
    minutes=15,
    prompt="""
    The cell rates one entrant by its mean over three seeds. Hold a contest between 20
    entrants with *identical* settings, each on three seeds of its own. How far ahead is
    the winner? Rate the winner again on 30 new seeds. What does this mean for someone
    who tries 20 learning rates and reports the best result?
    """,
    hint="Train 60 seeds in one study, and reshape their results to 20 rows of 3.",
    explanation="""
    The winner is far ahead of the loser, although there is nothing to choose between
    them, and on new seeds it falls back to the middle. Picking the largest of several
    noisy results picks the luckiest noise, so that result is biased upwards. Choose
    settings on one set of seeds, and report them on another.
    """,
    scaffold=one_entrant,
    demo=hold_a_contest,
)


def short_wide_runs(variants: dict[str, Any]) -> Any:
    """The first 180 episodes of the wide recipe, for each variant."""
    return pgkit.compare(
        "CartPole-v1",
        variants,
        seeds=6,
        recipe="wide_network",
        advantage="reward_to_go",
        updates=60,
        evaluate_every=None,
    )


def the_recipe_alone() -> None:
    print(short_wide_runs({"the recipe": {}}))


def change_one_thing() -> None:
    changes = {"narrow": {"hidden": (32,)}, "bolder": {"lr": 0.001}}
    print(short_wide_runs({"the recipe": {}, **changes}))


WHY_SO_SLOW = Written(
    "why-so-slow",
    title="Why is the wide recipe slow?",
    difficulty="hard",
    minutes=20,
    prompt="""
    The recipe `"wide_network"` has two hidden layers of 128 units and a learning rate
    of 0.0001, and needs thousands of episodes to solve CartPole. Is the large network
    to blame, or the small rate? The cell runs its first 180 episodes. Add variants that
    each change one thing, and give your verdict with intervals. What can so short an
    experiment not tell you?
    """,
    hint='A variant is a dict of settings, such as `{"hidden": (32,)}`.',
    explanation="""
    The rate. The narrow network is no faster, while at 0.001 the wide one is well ahead
    after the same 180 episodes. Adam moves each parameter by roughly the learning rate
    at most, so 60 updates at 0.0001 can move it by only about 0.006. A short experiment
    shows who starts fastest. It cannot show who ends highest, or who later collapses.
    """,
    scaffold=the_recipe_alone,
    demo=change_one_thing,
)

EXERCISES = [
    SEEDS_NEEDED,
    EPISODES_TO_SOLVE,
    NARROW_INTERVAL,
    WINNERS_CURSE,
    WHY_SO_SLOW,
]
