"""Exercises for the chapter on debugging."""

import contextlib
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np
from gymnasium.envs.classic_control import cartpole
from numpy.typing import NDArray

from pgkit.lab import Bug, Cases, Function, Number, Written, steps

Array = NDArray[np.float64]
Flags = NDArray[np.bool_]


def merged_flags_value(gamma: float = 0.9, limit: int = 8) -> float:
    return 1 / (1 - gamma * (limit - 1) / limit)


MERGED_FLAGS = Number(
    "merged-flags",
    title="Predict a probe's symptom",
    difficulty="medium",
    minutes=8,
    prompt=r"""
    A probe has one state, pays 1 at every step, and is truncated after <<limit>> steps.
    A critic is fitted by least squares to the targets $r_t + \gamma \hat V(s_{t+1})$,
    with $\gamma = <<gamma>>$. By mistake, the last target of each episode is the reward
    alone. At what value does the critic settle?
    """,
    hint=r"It settles where $\hat V$ equals the mean of an episode's targets.",
    explanation=r"""
    All but one of the <<limit>> targets are $1 + \gamma \hat V$, and the last is 1. So
    $\hat V = 1 + <<gamma>> \cdot (1 - 1/<<limit>>) \cdot \hat V$, which gives
    $\hat V = 1 / (1 - <<gamma>> \cdot (1 - 1/<<limit>>)) = <<answer>>$. The bug acts as
    an extra discount. If you can predict the wrong number that a probe shows, you have
    found the bug and not just a suspect.
    """,
    answer=merged_flags_value,
    vary={"gamma": steps(0.8, 0.98, 0.01), "limit": range(4, 16)},
    mistakes={
        "That is the true value, which a critic without the bug would learn.": (
            lambda gamma, limit: 1 / (1 - gamma)
        ),
        "That is the first step's return. The critic has one value for all steps.": (
            lambda gamma, limit: (1 - gamma**limit) / (1 - gamma)
        ),
    },
)


def linear_critic_loss(weights: Array, states: Array, targets: Array) -> float:
    """The mean squared error of a linear critic.

    Shapes: weights [features, 1], states [steps, features], targets [steps].
    """
    predictions = (states @ weights)[:, 0]
    return float(((predictions - targets) ** 2).mean())


def stretched_critic_loss(weights: Array, states: Array, targets: Array) -> float:
    """The mean squared error of a linear critic.

    Shapes: weights [features, 1], states [steps, features], targets [steps].
    """
    predictions = states @ weights
    return float(((predictions - targets) ** 2).mean())


def critic_batches(rng: np.random.Generator) -> Cases:
    yield np.array([[-1.0], [1.0]]), np.eye(2), np.array([-1.0, 1.0])
    for count, features in ((2, 2), (3, 2), (5, 3), (60, 4)):
        shapes = (features, 1), (count, features), (count,)
        yield tuple(rng.normal(0, 2, shape).round(1) for shape in shapes)


BLIND_CRITIC = Bug(
    "blind-critic",
    title="A critic that ignores the state",
    difficulty="easy",
    minutes=5,
    prompt="""
    A critic trained on this loss passes a probe whose reward is always 1. On a probe
    that pays −1 in one state and 1 in the other, it predicts about 0 for both. Repair
    the loss.
    """,
    hint="What is the shape of `predictions - targets`?",
    explanation="""
    Shapes `[steps, 1]` and `[steps]` broadcast to `[steps, steps]`, so each prediction
    is compared with every target, and the best prediction is their mean. The final
    `.mean()` hides the evidence. Drop the extra axis, and in your own code assert that
    the two shapes are equal.
    """,
    answer=linear_critic_loss,
    buggy=stretched_critic_loss,
    cases=critic_batches,
    mistakes={
        "The shapes agree now, but you sum the squared errors. Take their mean.": (
            lambda w, s, targets: linear_critic_loss(w, s, targets) * len(targets)
        ),
        "You average before squaring, so errors of opposite sign cancel.": (
            lambda w, s, targets: (s @ w - targets).mean() ** 2
        ),
    },
)


def start_states(episodes: int, seed: int) -> Array:
    """The first observation of each CartPole episode of a repeatable run."""
    env = gym.make("CartPole-v1")
    starts = []
    for episode in range(episodes):
        observation, _ = env.reset(seed=seed if episode == 0 else None)
        starts.append(observation)
    return np.array(starts)


def reseeded_starts(episodes: int, seed: int) -> Array:
    """The first observation of each CartPole episode of a repeatable run."""
    env = gym.make("CartPole-v1")
    starts = []
    for _ in range(episodes):
        observation, _ = env.reset(seed=seed)
        starts.append(observation)
    return np.array(starts)


def starts_from(seeds: Any) -> Array:
    env = gym.make("CartPole-v1")
    return np.array([env.reset(seed=seed)[0] for seed in seeds])


def three_runs(answer: Any, episodes: int, seed: int) -> dict[str, Any]:
    starts: list[Array] = []

    def noted(reset: Any) -> Any:
        def reset_and_note(*arguments: Any, **options: Any) -> Any:
            observation, info = reset(*arguments, **options)
            starts.extend(np.reshape(observation, (-1, 4)).copy())
            return observation, info

        return reset_and_note

    with contextlib.ExitStack() as stack:
        for kind in (cartpole.CartPoleEnv, cartpole.CartPoleVectorEnv):
            stack.enter_context(mock.patch.object(kind, "reset", noted(kind.reset)))
        first = answer(episodes, seed)
    return {
        "first": first,
        "starts": starts,
        "again": answer(episodes, seed),
        "next seed": answer(episodes, seed + 1),
    }


UNREPEATABLE = "Two runs with one seed differ. The seed must still decide the starts."
SHARED_STARTS = "Runs with neighbouring seeds share episodes, so they are not separate."


def varied_and_repeatable(runs: Any, episodes: int, seed: int) -> str | None:
    first = runs["first"]
    if first.shape != (episodes, 4):
        return f"Return shape {(episodes, 4)}: one observation for each episode."
    if not all(any(np.allclose(row, s) for s in runs["starts"]) for row in first):
        return "Each row must be an observation that CartPole's reset returned."
    if not np.array_equal(first, runs["again"]):
        return UNREPEATABLE
    if len(np.unique(first, axis=0)) < episodes:
        return "Some episodes of one run start in exactly the same state."
    if len(np.unique(np.vstack([first, runs["next seed"]]), axis=0)) < 2 * episodes:
        return SHARED_STARTS
    return None


def seeded_runs(rng: np.random.Generator) -> Cases:
    yield 2, 0
    for episodes in (3, 20):
        yield episodes, int(rng.integers(1, 1000))


SAME_START = Bug(
    "same-start",
    title="Good in training, poor in the test",
    difficulty="easy",
    minutes=6,
    prompt="""
    An agent whose episodes start like this can do well in training, and yet poorly when
    it is tested. Repair the function. The same seed must still give the same run, and
    runs with different seeds must have no start in common.
    """,
    hint="Print `start_states(3, 0)`. What does `reset` do when it is given no seed?",
    explanation="""
    A seed restarts the environment's generator, so every episode began in the same
    state. Seed the first reset only, and the later ones carry on from there. Using
    `seed + episode` is a poor repair: runs 0 and 1 would share all but one of their
    starts, and would agree more than separate runs should.
    """,
    answer=start_states,
    buggy=reseeded_starts,
    cases=seeded_runs,
    probe=three_runs,
    judge=varied_and_repeatable,
    mistakes={
        UNREPEATABLE: lambda episodes, seed: starts_from([None] * episodes),
        SHARED_STARTS: lambda episodes, seed: starts_from(range(seed, seed + episodes)),
    },
)


def real_step_mask(terminated: Flags, truncated: Flags) -> Flags:
    """Which steps of a vector environment are real. All shapes are [time, envs]."""
    ended = terminated | truncated
    real = np.ones(ended.shape, dtype=bool)
    real[1:] = ~ended[:-1]
    return real


def recorded_flags(rng: np.random.Generator) -> Cases:
    second = np.array([[False], [True], [False], [False]])
    never = np.zeros_like(second)
    yield second, never
    yield never, second
    yield np.roll(second, 2), never
    for shape in ((6, 2), (50, 8)):
        kinds = rng.choice(4, shape, p=[0.7, 0.1, 0.1, 0.1])
        for t in range(1, len(kinds)):  # a step that only resets ends nothing
            kinds[t, kinds[t - 1] > 0] = 0
        yield kinds % 2 == 1, kinds >= 2


REAL_STEPS = Function(
    "real-steps",
    title="The step that never happened",
    difficulty="medium",
    minutes=10,
    prompt="""
    When an episode ends in one of gymnasium's vector environments, the *next* call to
    `step` ignores that environment's action, resets it, and reports a reward of 0. A
    new episode then carries on. Write `real_step_mask`. From the flags recorded since
    the first reset, it returns true for the steps that belong in the batch.
    """,
    hint="Whether a step is real depends only on the flags of the step before it.",
    explanation="""
    Shift the endings down by one step, and leave the first step real. The step that
    ends an episode is real too, and often carries the reward that matters most. Use
    the flags, and never the reward, since a real step can also pay 0.
    """,
    answer=real_step_mask,
    cases=recorded_flags,
    mistakes={
        "You drop the step that ends an episode. It is real; the next one is not.": (
            lambda terminated, truncated: ~(terminated | truncated)
        ),
        "A truncated episode is followed by a reset too.": (
            lambda terminated, truncated: real_step_mask(terminated, terminated)
        ),
        "Your shift wraps the last step round to the first, which is always real.": (
            lambda terminated, truncated: ~np.roll(terminated | truncated, 1, axis=0)
        ),
    },
)


class FragileHeater(gym.Env):
    """Keep the gap from 20 degrees small. A gap above 2 ends the episode."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, shape=(1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, bonus: float = 0.0) -> None:
        self.bonus = bonus  # added to every reward

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        super().reset(seed=seed)
        self.gap = self.np_random.uniform(-1.5, 1.5)
        return np.array([self.gap], dtype=np.float32), {}

    def step(self, action: Any) -> Any:
        self.gap += 0.5 if action == 1 else -0.5
        reward = self.bonus - 1 - abs(self.gap)  # a running cost, and discomfort
        ruined = abs(self.gap) > 2
        return np.array([self.gap], dtype=np.float32), reward, ruined, False, {}


def quitting_start() -> None:
    import pgkit

    run = pgkit.train(FragileHeater, max_episode_steps=20, updates=20)
    print(run)


def quitting_study() -> None:
    from functools import partial

    import pgkit

    for bonus in (0, 3):
        make = partial(FragileHeater, bonus)
        study = pgkit.compare(make, seeds=5, max_episode_steps=20, updates=20)
        lengths = [run.history["length"][-1] for run in study["default"]]
        print(f"bonus {bonus}: episodes last {pgkit.interval(lengths)} steps of 20")


QUITTING_HEATER = Written(
    "quitting-heater",
    title="A rising return and a ruined room",
    difficulty="hard",
    minutes=20,
    prompt="""
    This heater pays a running cost and a cost for discomfort. To save time, its author
    ends the episode once the room is 2 degrees from the target. The return rises during
    training. Look at the episodes' lengths, or play a few, and explain what the agent
    has learned. Then find a `bonus` that cures it. Why does adding a constant to every
    reward change the best policy here, when subtracting a baseline never does?
    """,
    hint="What does the agent earn on each step after termination?",
    explanation="""
    Every step costs at least 1, and termination stops the costs. So the best policy
    ruins the room as fast as it can, and the agent finds it. The algorithm has no bug.
    A bonus of 3 makes every step within the limits worth having. A constant on each
    reward adds that constant times the episode's *length* to the return, and the agent
    controls the length. A baseline does not depend on the action at all.
    """,
    scaffold=quitting_start,
    demo=quitting_study,
)

EXERCISES = [BLIND_CRITIC, SAME_START, MERGED_FLAGS, REAL_STEPS, QUITTING_HEATER]
