import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium import wrappers as w

import pgkit

CARTPOLE = "CartPole-v1"
SMALL = {"episodes_per_update": 4, "max_episode_steps": 15}


class Scale(gym.ObservationWrapper):
    def __init__(self, env, factor):
        super().__init__(env)
        self.factor = factor

    def observation(self, observation):
        return observation * self.factor


class Centre(gym.Wrapper):
    """A running mean of the user's own."""

    mean = 0

    def step(self, action):
        observation, *rest = self.env.step(action)
        self.mean = 0.9 * self.mean + 0.1 * observation
        return observation - self.mean, *rest


class Unseeded(gym.ObservationWrapper):
    def observation(self, observation):
        return observation + np.random.default_rng().normal(size=4)


class PassThrough(gym.Wrapper):
    pass


def wrapped(*layers):
    def make():
        env = gym.make(CARTPOLE)
        for layer in layers:
            env = layer(env)
        return env

    return make


PRESENTATIONS = {
    "bare": wrapped(),
    "normalised": wrapped(w.NormalizeObservation),
    "twice": wrapped(w.NormalizeObservation, w.NormalizeObservation),
    "doubled": wrapped(lambda e: Scale(e, 2)),
    "tripled": wrapped(lambda e: Scale(e, 3)),
    "normalised, doubled": wrapped(w.NormalizeObservation, lambda e: Scale(e, 2)),
    "reversed": wrapped(lambda e: w.TransformObservation(e, np.flip, None)),
    "negated": wrapped(lambda e: w.TransformObservation(e, np.negative, None)),
    "delayed": wrapped(lambda e: w.DelayObservation(e, 1)),
    "noisy": wrapped(Unseeded),
}


@pytest.mark.parametrize("name", PRESENTATIONS)
def test_a_policy_plays_only_on_observations_as_it_learned_them(name, tmp_path):
    pgkit.train(PRESENTATIONS[name], updates=1, **SMALL).save(tmp_path / "run")
    run = pgkit.load(tmp_path / "run")
    for other, env in PRESENTATIONS.items():
        for use in (
            lambda e: pgkit.evaluate(run.policy, e, 2),
            lambda e: pgkit.play(run.policy, e),
            lambda e: run.resume(1, env=e),
        ):
            if other == name:
                use(env)
            else:
                with pytest.raises(ValueError, match="trained on"):
                    use(env)
    assert len(pgkit.evaluate(run.policy, CARTPOLE, 2, strict=False)) == 2


def test_what_leaves_observations_alone_is_accepted():
    def heavier(env):
        env.unwrapped.gravity = 20
        return env

    neutral = [PassThrough, w.FlattenObservation, w.NormalizeReward, heavier]
    bare = pgkit.train(CARTPOLE, updates=0).policy
    assert len(pgkit.evaluate(bare, wrapped(*neutral), 2)) == 2
    doubled = pgkit.train(PRESENTATIONS["doubled"], updates=0).policy
    same_way = wrapped(
        *neutral, lambda e: w.TransformObservation(e, lambda x: 2 * x, None)
    )
    assert len(pgkit.evaluate(doubled, same_way, 2)) == 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (spaces.Box(0, 40), spaces.Box(32, 104)),
        (spaces.Box(0, 255, (1,), np.uint8), spaces.Box(0, 255)),
        (spaces.Discrete(3), spaces.Discrete(3, start=1)),
        (
            spaces.Dict([("a", spaces.Box(0, 1)), ("b", spaces.Box(0, 1))]),
            spaces.Dict([("b", spaces.Box(0, 1)), ("a", spaces.Box(0, 1))]),
        ),
    ],
)
def test_another_space_of_the_same_size_is_refused(toy, one, other):
    policy = pgkit.train(toy(lambda: one), updates=0).policy
    with pytest.raises(ValueError, match="strict=False"):
        pgkit.evaluate(policy, toy(lambda: other))


def test_statistics_that_a_run_cannot_keep_are_not_started_afresh():
    env = wrapped(Centre)
    run = pgkit.train(env, updates=1, **SMALL)
    for use in (
        lambda: pgkit.evaluate(run.policy, env),
        lambda: run.resume(1),
        lambda: pgkit.train(env, stop_at=100),
        lambda: pgkit.compare(env, seeds=2, workers=2),
    ):
        with pytest.raises(ValueError, match="earlier episodes, through Centre"):
            use()
    assert run.solved is None and run.resume(1, strict=False).updates == 2


@pytest.mark.parametrize(
    "layers",
    [
        [w.NormalizeReward],
        [lambda e: w.ClipReward(e, 0, 0.1)],
        [w.NormalizeReward, lambda e: w.TransformReward(e, np.tanh), PassThrough],
    ],
)
def test_returns_are_in_the_environments_own_rewards(layers):
    env, learned_from = wrapped(*layers), []

    def spy(rewards):
        learned_from.append(rewards.sum(axis=1))
        return rewards

    run = pgkit.train(env, updates=3, advantage=spy, evaluate_every=3, **SMALL)
    assert run.returns.tolist() == run.lengths.tolist()  # CartPole pays 1 a step
    assert not np.allclose(np.hstack(learned_from), run.returns)
    assert run.curve("greedy_return")[1].min() >= 8
    batch = pgkit.play(run.policy, env, 3)
    assert (batch.rewards == batch.mask).all()
    assert pgkit.evaluate(run.policy, env, 3).tolist() == batch.lengths.tolist()
    assert pgkit.train(env, stop_at=12).solved


@pytest.mark.parametrize("moment", [50, 80, 120, 150, 200])
def test_a_break_under_normalisers_changes_nothing(moment, tmp_path, same):
    steps = []

    class Stop(gym.RewardWrapper):
        def reward(self, reward):
            steps.append(1)
            if len(steps) == moment:
                raise KeyboardInterrupt
            return reward

    env = wrapped(w.NormalizeObservation, w.NormalizeReward, Stop)
    with pytest.raises(KeyboardInterrupt) as caught:
        pgkit.train(env, updates=5, **SMALL)
    caught.value.result.save(tmp_path / "run")
    same(
        pgkit.load(tmp_path / "run", env).resume(), pgkit.train(env, updates=5, **SMALL)
    )
