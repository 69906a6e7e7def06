"""Exercises for the chapter on expectation."""

import math

import numpy as np
from numpy.typing import NDArray

import pgkit
from pgkit.lab import Bug, Cases, Function, Number, Written, steps

Array = NDArray[np.float64]


def expected_prize(six: float = 0.4, prize: int = 20) -> float:
    return six * prize + (1 - six) / 5 * (1 + 2 + 3 + 4 + 5)


EXPECTED_PRIZE = Number(
    "expected-prize",
    title="An expectation by hand",
    difficulty="easy",
    minutes=4,
    prompt="""
    A loaded die shows six with probability <<six>>, and the other five faces are
    equally likely. A six pays <<prize>>, and any other face pays its own number. What
    is the expected prize?
    """,
    hint="The six probabilities must sum to 1. What is left for each other face?",
    explanation=r"""
    Each other face has probability $(1 - <<six>>)/5$, and those faces pay
    $1 + 2 + 3 + 4 + 5 = 15$ between them. So the expectation is
    $<<six>> \times <<prize>> + 15 \, (1 - <<six>>)/5 = <<answer>>$.
    """,
    answer=expected_prize,
    vary={"six": steps(0.3, 0.7, 0.05), "prize": range(8, 33)},
    mistakes={
        "You took the plain mean of the prizes. Weight each by its probability.": (
            lambda six, prize: (15 + prize) / 6
        ),
        "You left the other faces at 1/6 each, so the probabilities exceed 1.": (
            lambda six, prize: six * prize + 15 / 6
        ),
        "You averaged the faces. A six pays the prize, not 6.": (
            lambda six, prize: expected_prize(six, 6)
        ),
    },
)


def episodes_needed(spread: int = 120, error: float = 5) -> float:
    return (spread / error) ** 2


EPISODES_NEEDED = Number(
    "episodes-needed",
    title="How many episodes?",
    difficulty="easy",
    minutes=4,
    prompt="""
    A policy's returns have a standard deviation of <<spread>>. How many independent
    episodes give a mean return with a standard error of <<error>>?
    """,
    hint=r"Set $\sigma / \sqrt{N}$ equal to the error you want, and solve for $N$.",
    explanation=r"""
    From $<<spread>> / \sqrt{N} = <<error>>$ we get
    $N = (<<spread>> / <<error>>)^2 = <<answer>>$.
    """,
    answer=episodes_needed,
    vary={"spread": range(60, 410, 10), "error": [0.25, 0.5, 1.25, 2, 2.5, 5]},
    mistakes={
        "The error shrinks as the square root of N, so square that ratio.": (
            lambda spread, error: spread / error
        ),
        "You divided the variance by the error. Square the error too.": (
            lambda spread, error: spread**2 / error
        ),
        "That gives a 95% half-width of this size, which is two standard errors.": (
            lambda spread, error: 4 * episodes_needed(spread, error)
        ),
    },
)


def mean_and_standard_error(samples: Array) -> tuple[float, float]:
    """The mean of two or more independent samples, and its estimated standard error."""
    count = len(samples)
    mean = np.sum(samples) / count
    variance = np.sum((samples - mean) ** 2) / (count - 1)
    return float(mean), math.sqrt(variance / count)


def lists_of_samples(rng: np.random.Generator) -> Cases:
    yield (np.array([1.0, 5.0]),)
    for count in (3, 10, 200):
        yield (rng.normal(20, 10, size=count).round(1),)


STANDARD_ERROR = Function(
    "standard-error",
    title="A mean with its error",
    difficulty="medium",
    minutes=8,
    prompt=r"""
    Write `mean_and_standard_error`. It returns two numbers: the mean of the $N$
    samples, and that mean's standard error. Estimate the variance of one sample by
    dividing the summed squared distances from the mean by $N - 1$.
    """,
    hint="For the samples 1 and 5, the variance is 8 and the standard error is 2.",
    explanation=r"""
    The estimated variance of one sample is $\hat\sigma^2$, so that of the mean is
    $\hat\sigma^2 / N$, and the standard error is its square root. In numpy this is
    `samples.std(ddof=1) / np.sqrt(len(samples))`.
    """,
    answer=mean_and_standard_error,
    cases=lists_of_samples,
    mistakes={
        "That is the spread of one sample. The mean's is smaller by a factor of √N.": (
            lambda x: (np.mean(x), np.std(x, ddof=1))
        ),
        "You divide the standard deviation by N. Divide it by √N.": (
            lambda x: (np.mean(x), np.std(x, ddof=1) / len(x))
        ),
        "Your variance divides by N, as np.std does. Use N − 1, or ddof=1.": (
            lambda x: (np.mean(x), np.std(x) / np.sqrt(len(x)))
        ),
    },
)


def estimate_prize(drawn: NDArray[np.int64], prizes: Array, chances: Array) -> float:
    """Estimate the expected prize from outcomes that were drawn with these chances."""
    return float(np.mean(prizes[drawn]))


def weighted_prize(drawn: NDArray[np.int64], prizes: Array, chances: Array) -> float:
    """Estimate the expected prize from outcomes that were drawn with these chances."""
    return float(np.average(prizes[drawn], weights=chances[drawn]))


def draws_of_a_loaded_die(rng: np.random.Generator) -> Cases:
    yield np.array([0, 1, 1]), np.array([0.0, 10.0]), np.array([0.2, 0.8])
    for count in (10, 100, 1000):
        chances = rng.dirichlet(np.full(6, 2))
        yield (
            rng.choice(6, size=count, p=chances),
            rng.normal(5, 3, 6).round(1),
            chances,
        )


LOADED_ESTIMATE = Bug(
    "loaded-estimate",
    title="Right for a fair die only",
    difficulty="medium",
    minutes=10,
    prompt="""
    Outcome `i` has probability `chances[i]` and pays `prizes[i]`, and `drawn` lists the
    outcomes of some rolls. This function should give the Monte Carlo estimate of the
    expected prize. It works for a fair die. But for a die with chances 0.1, 0.1, 0.1,
    0.1, 0.1 and 0.5 that pays its face, it settles on 5.5, and the truth is 4.5.
    Repair it.
    """,
    hint="In how many ways does a likely outcome get extra influence here?",
    explanation="""
    A likely outcome already appears more often in `drawn`. Weighting it by its chance
    counts the probability twice, as if the die's chances were in proportion to
    $p(x)^2$. The plain mean is right, and does not need `chances` at all.
    """,
    answer=estimate_prize,
    buggy=weighted_prize,
    cases=draws_of_a_loaded_die,
    mistakes={
        "That is the exact expectation. Estimate it from the outcomes drawn.": (
            lambda drawn, prizes, chances: np.sum(chances * prizes)
        ),
        "You still multiply by the chances. The draws reflect them already.": (
            lambda drawn, prizes, chances: np.mean(chances[drawn] * prizes[drawn])
        ),
        "You average the outcomes' numbers. Average their prizes.": (
            lambda drawn, prizes, chances: np.mean(drawn)
        ),
    },
)


def one_lottery_interval() -> None:
    rng = np.random.default_rng(0)
    tickets = rng.choice([0, 1, 500], size=20, p=[0.499, 0.5, 0.001])
    print(pgkit.interval(tickets))


def many_lottery_intervals() -> None:
    rng = np.random.default_rng(0)
    for jackpot in (500, 5):  # the control has the same mean, from a common jackpot
        chances = [0.5 - 0.5 / jackpot, 0.5, 0.5 / jackpot]
        for count in (20, 200, 2000, 10_000):
            tickets = rng.choice([0, 1, jackpot], size=(count, 500), p=chances)
            _, low, high = pgkit.interval(tickets)
            caught = np.mean((low <= 1) & (high >= 1))
            print(f"jackpot {jackpot:3}, N = {count:6,}: {caught:4.0%} contain 1")


RARE_JACKPOT = Written(
    "rare-jackpot",
    title="A jackpot that you have not seen",
    difficulty="hard",
    minutes=15,
    prompt="""
    A lottery ticket pays 1 with probability 0.5, pays 500 with probability 0.001, and
    otherwise pays nothing. Work out its expected prize. Then, for $N$ = 20, 200, 2,000
    and 10,000 tickets, measure how often the 95% interval contains that value, over 500
    repeats. Is the sample mean biased? What does this suggest about a task in which
    the agent is very seldom rewarded?
    """,
    hint="""
    Given an array of shape [tickets, repeats], `pgkit.interval` returns a mean, a low
    end and a high end for each repeat. How likely are 20 tickets to hold no jackpot?
    """,
    explanation=r"""
    The expectation is $0.5 \times 1 + 0.001 \times 500 = 1$, and half of it comes from
    the jackpot. Twenty tickets hold no jackpot 98% of the time, since
    $0.999^{20} = 0.98$. Then the mean is near 0.5 and the interval is narrow, because
    the samples show no sign of what is missing. The intervals approach their promised
    95% only when $N$ is large enough to hold several jackpots. In the control a
    jackpot of 5 comes one time in ten, and 200 tickets are enough.

    The sample mean is still unbiased: it is usually too low, and now and then far too
    high. In the same way, an agent can learn nothing about a reward that none of its
    episodes has reached.
    """,
    scaffold=one_lottery_interval,
    demo=many_lottery_intervals,
)


def average_the_squares() -> None:
    import itertools

    faces = np.arange(1, 7)
    for count in (2, 3, 4):
        rolls = np.array(list(itertools.product(faces, repeat=count)))  # every sample
        squares = ((rolls - rolls.mean(axis=1, keepdims=True)) ** 2).sum(axis=1)
        print(f"E[S] = {squares.mean():.4f}, formula {(count - 1) * faces.var():.4f}")


WHY_N_MINUS_ONE = Written(
    "why-n-minus-one",
    title="Prove it: why N − 1?",
    difficulty="hard",
    minutes=20,
    prompt=r"""
    Independent samples $x_1, \dots, x_N$ each have mean $\mu$ and variance $\sigma^2$.
    Their sample mean is $\hat\mu$, and $S = \sum_n (x_n - \hat\mu)^2$. Prove that
    $S / (N - 1)$ is an unbiased estimate of $\sigma^2$. You may use
    $\operatorname{Var}[\hat\mu] = \sigma^2 / N$.
    """,
    hint=r"Write $x_n - \hat\mu$ as $(x_n - \mu) - (\hat\mu - \mu)$, and square it.",
    explanation=r"""
    Measure from the true mean: let $d_n = x_n - \mu$ and $e = \hat\mu - \mu$. Then
    $x_n - \hat\mu = d_n - e$, and $\sum_n d_n = N e$. So

    $$
    \begin{aligned}
    S &= \sum_n d_n^2 - 2 e \sum_n d_n + N e^2 \\
    &= \sum_n d_n^2 - N e^2.
    \end{aligned}
    $$

    By the definition of variance, $\mathbb{E}[d_n^2] = \sigma^2$. The sample mean is
    unbiased, so $\mathbb{E}[e^2]$ is its variance, $\sigma^2 / N$. The expectation of a
    sum is the sum of the expectations, which gives
    $\mathbb{E}[S] = N \sigma^2 - \sigma^2$. Divide by $N - 1$ to get $\sigma^2$. The
    cell checks this on every possible sample of a fair die.
    """,
    rubric=[
        r"Rewrites $x_n - \hat\mu$ with distances from $\mu$, and expands the square.",
        r"Reaches $S = \sum_n (x_n - \mu)^2 - N (\hat\mu - \mu)^2$.",
        r"Finds the two expectations, $N \sigma^2$ and $\sigma^2$, with reasons.",
        r"Concludes that $\mathbb{E}[S / (N - 1)] = \sigma^2$.",
    ],
    demo=average_the_squares,
)

EXERCISES = [
    EXPECTED_PRIZE,
    EPISODES_NEEDED,
    STANDARD_ERROR,
    LOADED_ESTIMATE,
    RARE_JACKPOT,
    WHY_N_MINUS_ONE,
]
