"""Exercises for the chapter on policies."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

import pgkit
from pgkit.exact import softmax
from pgkit.lab import Bug, Cases, Function, Number, Written, steps

Array = NDArray[np.float64]


def chance_of_left(left: float = 2.0, stay: float = 0.5, right: float = -1.0) -> float:
    return math.exp(left) / (math.exp(left) + math.exp(stay) + math.exp(right))


SOFTMAX_BY_HAND = Number(
    "softmax-by-hand",
    title="A softmax by hand",
    difficulty="easy",
    minutes=3,
    prompt="""
    A softmax policy has three actions. In some state the logits are <<left>> for left,
    <<stay>> for stay and <<right>> for right. What is the probability of left?
    """,
    hint="Exponentiate all three logits. What share of their total belongs to left?",
    explanation=r"""
    Divide left's exponential by the sum of all three:
    $e^{<<left>>} / (e^{<<left>>} + e^{<<stay>>} + e^{<<right>>}) = <<answer>>$.
    """,
    answer=chance_of_left,
    vary={
        "left": steps(1.1, 2.5, 0.1),
        "stay": steps(0.3, 0.9, 0.1),
        "right": steps(-1.2, -0.6, 0.2),
    },
    mistakes={
        "You divided the logits by their sum. Exponentiate them first.": (
            lambda left, stay, right: left / (left + stay + right)
        ),
        "Your denominator leaves out left itself. It must cover every action.": (
            lambda left, stay, right: (
                math.exp(left) / (math.exp(stay) + math.exp(right))
            )
        ),
        "Your denominator leaves out right. It must cover all three actions.": (
            lambda left, stay, right: 1 / (1 + math.exp(stay - left))
        ),
        "You used left's logit alone, in a sigmoid. The other logits matter too.": (
            lambda left, stay, right: 1 / (1 + math.exp(-left))
        ),
    },
)


def stable_softmax(logits: Array) -> Array:
    """The probabilities for one state's logits, which may be huge. Shape [actions]."""
    powers = np.exp(logits - np.max(logits))
    probabilities: Array = powers / powers.sum()
    return probabilities


def plain_softmax(logits: Array) -> Array:
    probabilities: Array = np.exp(logits) / np.exp(logits).sum()
    return probabilities


def small_then_huge_logits(rng: np.random.Generator) -> Cases:
    for actions in (2, 3, 6):
        yield (rng.normal(size=actions).round(1),)
    yield (np.array([1000.0, 999.0]),)
    yield (np.array([-1000.0, 1000.0, 0.0]),)
    yield (rng.normal(size=3).round(1) - 1000,)


def show_stable_softmax() -> None:
    print(stable_softmax(np.array([1.0, 0.0])))
    print(stable_softmax(np.array([1000.0, 999.0])))


STABLE_SOFTMAX = Function(
    "stable-softmax",
    title="A softmax that cannot overflow",
    difficulty="easy",
    minutes=8,
    prompt="""
    Write `stable_softmax` without calling a library's softmax. It must work for logits
    such as `[1000, 999]`, although $e^{1000}$ is too large for a floating-point number.
    """,
    hint="Adding the same number to every logit changes nothing. Which number helps?",
    explanation="""
    Subtract the largest logit from them all. The probabilities are unchanged, and the
    largest exponential is now $e^0 = 1$. So nothing overflows, and the sum is at least
    1, so there is no division by zero.
    """,
    answer=stable_softmax,
    cases=small_then_huge_logits,
    demo=show_stable_softmax,
    forbidden={"The task is to write it without a library's softmax.": ["*softm[ai]*"]},
    mistakes={
        "The formula is right, but exp overflows. Shift the logits first.": (
            plain_softmax
        ),
        "Shifting is right, but yours can leave a huge logit. Subtract the largest.": (
            lambda logits: plain_softmax(logits - np.mean(logits))
        ),
        "Clipping changes the differences between logits. Shift them instead.": (
            lambda logits: plain_softmax(np.clip(logits, -50, 50))
        ),
        "You shift and exponentiate, but do not divide by the sum.": (
            lambda logits: np.exp(logits - np.max(logits))
        ),
    },
)


def episode_total(env: Any, choose: Callable[[Any], int]) -> float:
    """The total reward of one episode, with each action from choose(state)."""
    state, _ = env.reset()
    total, ended = 0.0, False
    while not ended:
        state, reward, terminated, truncated, _ = env.step(choose(state))
        total += float(reward)
        ended = terminated or truncated
    return total


def total_from_first_state(env: Any, choose: Callable[[Any], int]) -> float:
    """The total reward of one episode, with each action from choose(state)."""
    state, _ = env.reset()
    total, ended = 0.0, False
    while not ended:
        action = choose(state)
        _, reward, terminated, truncated, _ = env.step(action)
        total += float(reward)
        ended = terminated or truncated
    return total


def flawed_loop(env: Any, choose: Callable[[Any], int], flaw: str) -> float:
    state, _ = env.reset()
    rewards, ended = [], False
    while not ended:
        state, reward, terminated, truncated, _ = env.step(choose(state))
        rewards.append(float(reward))
        ended = terminated or (truncated and flaw != "ignores the time limit")
    if flaw == "counts the steps":
        rewards = [1.0] * len(rewards)
    return sum(rewards[:-1] if flaw == "drops the last reward" else rewards)


class PaysForUpright(gym.Wrapper[Any, Any, Any, Any]):
    """CartPole from one fixed start, with a reward that is not always 1."""

    def __init__(self, seed: int, time_limit: int) -> None:
        super().__init__(gym.make("CartPole-v1", max_episode_steps=time_limit))
        self.start = seed

    def reset(self, **ignored: Any) -> Any:
        return self.env.reset(seed=self.start)

    def step(self, action: Any) -> Any:
        state, _, *rest = self.env.step(action)
        return state, 0.9 - abs(float(state[2])), *rest


def follow_the_lean(play: Any, seed: int, time_limit: int) -> Any:
    asked = []

    def choose(state: Any) -> int:
        asked.append(state)
        return int(state[2] > 0)

    total = play(PaysForUpright(seed, time_limit), choose)
    return total if asked else "a total from actions that did not come from choose"


def seeds_and_time_limits(rng: np.random.Generator) -> Cases:
    for time_limit in (500, 500, 20, 15):
        yield int(rng.integers(1000)), time_limit


EPISODE_LOOP = Bug(
    "episode-loop",
    title="Worse than tossing a coin",
    difficulty="medium",
    minutes=8,
    prompt="""
    `episode_total` plays one episode of a Gymnasium environment. On CartPole, every
    greedy policy that you give it as `choose` earns about 9, even a good one, while
    tossing a coin earns about 22. Find the bug and repair it. The check uses an agent
    that pushes the way the pole leans, and pays rewards of its own.
    """,
    hint="Print what `choose` is given at each step.",
    explanation="""
    The loop throws away the new state that `env.step` returns. The agent is shown the
    first state for ever, so it repeats one push until the pole falls. Assign the new
    state to `state`.
    """,
    answer=episode_total,
    buggy=total_from_first_state,
    probe=follow_the_lean,
    cases=seeds_and_time_limits,
    mistakes={
        "You play on past the time limit. Stop when truncated is true as well.": (
            partial(flawed_loop, flaw="ignores the time limit")
        ),
        "You leave out the last reward. The step that ends an episode pays too.": (
            partial(flawed_loop, flaw="drops the last reward")
        ),
        "You count the steps. Add up the rewards, which need not be 1.": (
            partial(flawed_loop, flaw="counts the steps")
        ),
    },
)


def lean_returns(sharpness: float, episodes: int = 200) -> list[int]:
    """Returns of the policy whose logits are 0 and sharpness × angle."""
    env, rng = gym.make("CartPole-v1"), np.random.default_rng(0)
    returns = []
    for seed in range(1, episodes + 1):
        state, _ = env.reset(seed=seed)
        length, ended = 0, False
        while not ended:
            right = softmax([0, sharpness * state[2]])[1]
            state, _, terminated, truncated, _ = env.step(int(rng.random() < right))
            length, ended = length + 1, terminated or truncated
        returns.append(length)
    return returns


def try_one_sharpness() -> None:
    print(np.mean(lean_returns(0)))


def returns_seeing_the_swing(sharpness: float) -> list[float]:
    """The control: the angle a quarter of a second ahead, in place of the angle."""
    env, rng = gym.make("CartPole-v1"), np.random.default_rng(0)
    env.reset(seed=0)

    def choose(state: Array) -> int:
        ahead = state[2] + 0.25 * state[3]
        return int(rng.random() < softmax([0, sharpness * ahead])[1])

    return [episode_total(env, choose) for _ in range(20)]


def try_many_sharpnesses() -> None:
    for sharpness in (0, 10, 30, 100, 2000):
        angle = pgkit.interval(lean_returns(sharpness))
        swing = pgkit.interval(returns_seeing_the_swing(sharpness))
        print(f"k = {sharpness:4}: angle only {angle}, with its velocity {swing}")


SHARPER_POLICY = Written(
    "sharper-policy",
    title="Is greedy always better?",
    difficulty="medium",
    minutes=15,
    prompt="""
    This CartPole policy looks only at the pole's angle. Left has the logit 0, and right
    has $k$ times the angle, where $k$ is `sharpness` in the code. At $k = 0$ it tosses
    a coin, and at $k = 2000$ it is almost greedy. Predict how the mean return changes
    with $k$. Then measure it at 0, 10, 30, 100 and 2000, and explain what you find.
    """,
    hint="""
    The pole leans a little to the right, but is already swinging quickly back to the
    left. What does the greedy agent do, and is that wise?
    """,
    explanation="""
    The return rises from about 22, peaks at a middling $k$, and falls back to about 40
    for the greedy policy. That agent cannot see that the pole is already swinging back,
    and pushes until it is past upright. The control lets the policy see the angular
    velocity too, and then greed costs nothing: the return rises to 500 and stays there.
    When a policy cannot see everything that matters, its best version may be random.
    """,
    scaffold=try_one_sharpness,
    demo=try_many_sharpnesses,
)


def break_even(right: float = 0.35, pays_left: float = 0.3) -> float:
    return (1 - right) * pays_left / right


BREAK_EVEN = Number(
    "break-even-lever",
    title="How much better must it be?",
    difficulty="hard",
    minutes=10,
    prompt="""
    An agent pulls a bandit's right arm with probability <<right>>, and otherwise its
    left. Whenever a pull pays, it adds 0.1 to that arm's logit. The left arm pays with
    probability <<pays_left>>. With what probability must the right arm pay for the two
    logits to gain equally, on average, at the next pull?
    """,
    hint="An arm is nudged when it is pulled *and* pays. How often is that for each?",
    explanation=r"""
    Call the unknown probability $q$. Right is nudged on a share $<<right>> \, q$ of
    pulls, and left on $(1 - <<right>>) \times <<pays_left>>$. They are equal at
    $q = (1 - <<right>>) \times <<pays_left>> / <<right>> = <<answer>>$. A right arm
    that pays anywhere between <<pays_left>> and that is the better one, and still
    tends to lose ground.
    """,
    answer=break_even,
    vary={"right": steps(0.3, 0.45, 0.01), "pays_left": steps(0.2, 0.4, 0.01)},
    mistakes={
        "Equal chances of paying are not enough: left is also pulled more often.": (
            lambda right, pays_left: pays_left
        ),
        "Your ratio is upside down. The arm pulled less must pay more often.": (
            lambda right, pays_left: right * pays_left / (1 - right)
        ),
    },
)

EXERCISES = [SOFTMAX_BY_HAND, STABLE_SOFTMAX, EPISODE_LOOP, SHARPER_POLICY, BREAK_EVEN]
