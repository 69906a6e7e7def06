import gymnasium as gym
import pytest

import pgkit
from pgkit.runs import confirming

CARTPOLE = "CartPole-v1"


def test_policies_that_stop_hold_the_threshold():
    runs = pgkit.compare(CARTPOLE, seeds=range(300, 324), stop_at=475, workers=1)
    means = [pgkit.evaluate(r.policy, CARTPOLE, 400).mean() for r in runs["default"]]
    assert all(run.solved and run.updates < 60 for run in runs["default"])
    assert min(means) >= 475


def test_lucky_training_episodes_do_not_stop_a_run(toy):
    env = toy(reward=lambda env, _: env.np_random.normal())
    run = pgkit.train(env, stop_at=0.2, updates=40)
    looks = run.returns.reshape(40, 32)[:, -20:].mean(axis=1)
    assert (looks >= 0.2).sum() >= 3
    assert run.updates == 40 and run.finished and run.solved is False


def test_a_return_that_is_always_reached_is_confirmed_at_once(toy):
    env = toy(reward=lambda *_: 0.3, length=2)
    run = pgkit.train(env, stop_at=0.5)
    assert (run.updates, run.solved, len(env.sent)) == (1, True, 2 * (32 + 64))


def test_a_noisy_return_gets_the_episodes_that_it_needs(toy):
    env = toy(reward=lambda env, _: env.np_random.normal())
    study = pgkit.compare(env, seeds=4, stop_at=-0.15, updates=300)
    assert study.summary()[0]["solved"] == 4


def test_confirming_changes_no_number_and_survives_a_break(same, monkeypatch, tmp_path):
    whole = pgkit.train(CARTPOLE, stop_at=100)
    same(whole, pgkit.train(CARTPOLE, updates=whole.updates))

    def stop(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(confirming, "_settled", stop)
        pgkit.train(CARTPOLE, stop_at=100)
    assert not pgkit.recover().solved
    pgkit.recover().resume().save(tmp_path / "run")
    run = pgkit.load(tmp_path / "run")
    same(run, whole)
    assert run.solved and run.finished and run.resume().updates == whole.updates
    assert run.resume(1, stop_at=400).updates == whole.updates + 1


def test_without_stop_at_solved_goes_by_the_environments_threshold():
    def made_with(**options):
        return pgkit.train(lambda: gym.make(CARTPOLE, **options), updates=0).solved

    assert pgkit.train(CARTPOLE).solved is True
    assert pgkit.train(CARTPOLE, updates=2).solved is False
    assert made_with(render_mode=None) is False
    assert made_with(sutton_barto_reward=True) is None
    assert made_with(max_episode_steps=100) is None
    assert pgkit.train("Pendulum-v1", updates=0).solved is None
