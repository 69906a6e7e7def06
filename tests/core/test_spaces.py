import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

import pgkit
from pgkit.playing.observations import encode

OBSERVATIONS = {
    "scalar": lambda: Box(-1, 1, ()),
    "matrix": lambda: Box(-np.inf, np.inf, (2, 3), np.float64),
    "integers": lambda: Box(-3, 3, (2,), np.int64),
    "flags": lambda: Box(0, 1, (2,), np.bool_),
    "discrete": lambda: Discrete(4, start=-2),
    "multi-discrete": lambda: MultiDiscrete([[2, 3], [4, 2]], start=[[1, -1], [0, 5]]),
    "multi-binary": lambda: MultiBinary([2, 2]),
    "odd keys": lambda: spaces.Dict(
        [((0, 1), Discrete(2)), (np.int64(3), Discrete(2))]
    ),
    "nested": lambda: spaces.Dict(
        z=spaces.Tuple([Discrete(3), Box(0, 1, (2,))]), a=MultiBinary(2)
    ),
}
ACTIONS = {
    "discrete": lambda: Discrete(3, start=-1),
    "multi-discrete": lambda: MultiDiscrete([[2, 3], [4, 2]], start=[[1, -1], [0, 5]]),
    "multi-binary": lambda: MultiBinary([2, 3]),
    "scalar": lambda: Box(-1, 1, ()),
    "matrix": lambda: Box(0.1, 0.3, (2, 2), np.float64),
    "half-open": lambda: Box(5, np.inf, (1,)),
    "integers": lambda: Box(0, 9, (2,), np.int32),
}


@pytest.mark.parametrize("name", OBSERVATIONS)
def test_observations_are_encoded_as_gymnasium_flattens_them(name, toy, tmp_path):
    space = OBSERVATIONS[name]()
    space.seed(0)
    samples = [space.sample() for _ in range(5)]
    want = np.array([spaces.flatten(space, s) for s in samples], dtype=np.float32)
    assert encode(space, samples).tolist() == want.tolist()

    run = pgkit.train(toy(OBSERVATIONS[name]), updates=1)
    run.save(tmp_path / "run")
    loaded = pgkit.load(tmp_path / "run").policy
    assert loaded.observation_space == space
    assert loaded.outputs(samples).tolist() == run.policy.outputs(samples).tolist()


def test_pixels_are_scaled():
    pixels = np.array([[[0, 255]]], dtype=np.uint8)
    assert encode(Box(0, 255, (1, 2), np.uint8), pixels).tolist() == [[0, 1]]


@pytest.mark.parametrize("name", ACTIONS)
def test_the_environment_receives_actions_in_its_space(name, toy, tmp_path):
    env, space = toy(actions=ACTIONS[name], length=2), ACTIONS[name]()
    every_part = {"advantage": "q_minus_v", "epochs": 2, "entropy_coef": 0.1}
    pgkit.train(env, updates=2, critic_steps=2, **every_part).save(tmp_path / "run")
    policy = pgkit.load(tmp_path / "run").policy
    sent = [*env.sent, policy.act(0), policy.act(0, greedy=True)]
    assert all(space.contains(action) for action in sent)
    assert len({str(action) for action in sent}) >= 3


def test_a_gaussian_steps_with_the_clipped_action_and_scores_the_sample(toy):
    env = toy(actions=lambda: Box(-1, 1))
    batch = pgkit.play(pgkit.train(env, updates=0, initial_std=3).policy, env, 50)
    assert batch.actions.max() > 3
    assert np.ravel(env.sent).tolist() == batch.actions.clip(-1, 1).ravel().tolist()


def test_an_observation_changed_in_place_is_not_lost(toy):
    def count(env):
        env.array = getattr(env, "array", np.zeros(1, np.float32))
        env.array[0] = env.steps
        return env.array

    env = toy(lambda: Box(0, 3), observe=count, length=3)
    batch = pgkit.play(pgkit.train(env, updates=0).policy, env)
    assert batch.observations.ravel().tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("seed", range(2))
class TestDefaultsLearnOneStepProblems:
    def test_a_bandit(self, toy, seed):
        def pay(env, arm):
            return [0, 1, 0.3][arm + 1] + env.np_random.normal()

        env = toy(actions=ACTIONS["discrete"], reward=pay)
        assert pgkit.train(env, seed=seed).policy.probabilities(0)[1] > 0.9

    @pytest.mark.parametrize(("middle", "reach"), [(0, 1), (150, 50)])
    def test_a_real_action_that_depends_on_the_observation(
        self, toy, seed, middle, reach
    ):
        def closeness(env, action):  # an array of one number, as learners write it
            return -((action - middle - 0.7 * reach * env.seen) ** 2)

        actions = lambda: Box(middle - reach, middle + reach)  # noqa: E731
        policy = pgkit.train(
            toy(lambda: Box(-1, 1), actions, reward=closeness), seed=seed
        ).policy
        xs = np.linspace(-0.9, 0.9, 9)
        chosen = np.ravel([policy.act([x], greedy=True) for x in xs])
        # The best action that ignores the observation is off by 0.35 on average.
        assert np.abs((chosen - middle) / reach - 0.7 * xs).mean() < 0.15

    @pytest.mark.parametrize(
        ("name", "best"),
        [
            ("multi-binary", [[1, 0, 1], [0, 0, 1]]),
            ("multi-discrete", [[2, -1], [3, 5]]),
        ],
    )
    def test_a_combination(self, toy, seed, name, best):
        env = toy(actions=ACTIONS[name], reward=lambda _, a: (a == best).sum())
        assert pgkit.train(env, seed=seed).policy.act(0, greedy=True).tolist() == best


class FirstAttempt(gym.Env):
    """No super().reset, None for false, and a reward that is sometimes an array."""

    observation_space, action_space = Box(-1, 1), Box(-1, 1)

    def reset(self, seed=None, options=None):
        self.steps = 0
        return self.observation_space.sample(), {}

    def step(self, action):
        self.steps += 1
        reward = action * self.np_random.random() if action > 0 else 0
        return self.action_space.sample(), reward, self.steps == 4 or None, None, {}


def test_a_learners_first_environment_works_and_repeats(same):
    run = pgkit.train(FirstAttempt, updates=2)
    assert (run.lengths == 4).all()
    same(run, pgkit.train(FirstAttempt, updates=2))


def test_normalised_observations_mean_the_same_after_training(toy, tmp_path, same):
    raw = toy(lambda: Box(100, 102), reward=lambda env, a: a == (env.seen[0] > 101))

    def env():
        return gym.wrappers.NormalizeObservation(raw())

    pgkit.train(env, updates=20).save(tmp_path / "run")
    run = pgkit.load(tmp_path / "run", env)
    assert pgkit.evaluate(run.policy, env).mean() > 0.8
    same(run.resume(2), pgkit.train(env, updates=22))
