import itertools
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from torch import nn

import pgkit

CARTPOLE = "CartPole-v1"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"episodes_per_updat": 4}, "Did you mean 'episodes_per_update'"),
        ({"seeds": 4}, "Did you mean 'seed'"),
        ({"advantage": "reward-to-go"}, "Did you mean 'reward_to_go'"),
        ({"recipe": "wide"}, "Choices: wide_network"),
        ({"activation": "ReLu"}, "tanh, relu"),
        ({"gamma": 1.5}, "gamma must be a finite number from 0 to 1"),
        ({"lr": 0}, "lr must be above 0"),
        ({"lr": "0.1"}, "lr must be a finite number"),
        ({"lr": float("nan")}, "lr must be a finite number"),
        ({"updates": 2.5}, "updates must be a whole number"),
        ({"seed": -1}, "seed must be a whole number"),
        ({"hidden": (8, 0)}, "width in hidden"),
        ({"gamma_t": "False"}, "True or False"),
        ({"gamma": 0.9, "advantage": lambda r: r}, "would do nothing"),
        ({"lam": 0.5}, "lam=0.5 would do nothing"),
        ({"critic_lr": 0.5}, "no critic"),
        ({"gamma_t": True}, "gamma is 1"),
        ({"clip": 0.1}, "epochs or minibatches"),
        ({"initial_std": 0.1}, "Box actions"),
        ({"initial_std": 1e-6}, "initial_std must be .* from 4.5"),
        ({"hidden": 8, "network": nn.Linear}, "network replaces it"),
        ({"hidden": (), "activation": "relu"}, "no hidden layer"),
        ({"adam_eps": 0.1, "optimiser": "sgd"}, "not Adam"),
        ({"evaluate_episodes": 9}, "evaluate_every"),
        ({"lr": 10**400}, "lr must be a finite number"),
        ({"episodes_per_update": 1}, "use advantage='reward_to_go'"),
        ({"episodes_per_update": 90_000}, "GB of memory"),
        ({"episodes_per_update": 10**9}, "from 1 to 100,000"),
        ({"hidden": (10**5, 10**5)}, "too many for memory"),
        ({"advantage": lambda r: r.sum(axis=1)}, r"returned shape \(32,\)"),
        ({"advantage": lambda r: r[..., None]}, "shaped like rewards"),
        ({"advantage": lambda r, masks: r}, "Did you mean 'mask'"),
        ({"network": nn.Linear(4, 2)}, "function that makes a new module"),
        ({"network": lambda: nn.Linear(4, 2)}, "inputs, outputs"),
        ({"network": lambda i, o: nn.Linear(i, 5)}, r"returned \(3, 5\)"),
        ({"network": lambda i, o: nn.Linear(7, o)}, r"must map shape \(3, 4\)"),
        (
            {"network": lambda i, o: nn.Sequential(nn.Linear(i, o), nn.Softmax(-1))},
            "softmax",
        ),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        pgkit.train(CARTPOLE, **settings)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variants": {}}, "one or more names"),
        ({"variants": {"lr": 0.1}}, "names to settings"),
        ({"variants": {"a": {"seeds": 2}}}, "whole study"),
        ({"seeds": [1, 1]}, "repeated"),
        ({"seeds": 10**9}, "from 1 to 10,000"),
        ({"seeds": 5000, "hidden": (1000, 1000)}, "GB of memory"),
        ({"workers": 0}, "workers"),
        ({"seeds": range(10**30)}, r"10,000 seeds; got range\(0, 1000"),
        ({"seeds": itertools.count()}, "10,000 seeds; got more"),
        ({"seeds": []}, "got none"),
        ({"variants": {1: {}, "1": {"lr": 0.1}}}, "same name"),
        ({"variants": {"a": {"lam": 0.5}, "b": {"advantage": "gae"}}}, "lam=0.5"),
    ],
)
def test_a_bad_study_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        pgkit.compare(CARTPOLE, **arguments)


def test_numpy_numbers_are_fine():
    whole = {
        "seed": np.int64(1),
        "max_episode_steps": np.int64(5),
        "updates": np.int32(1),
    }
    run = pgkit.train(CARTPOLE, lr=np.float32(0.1), hidden=np.array([4, 4]), **whole)
    assert run.lengths.max() == 5


def test_a_bad_environment_is_named(toy):
    one = gym.make(CARTPOLE)
    for env, message in [
        ("Cartpole-v1", "Did you mean: `CartPole`"),
        ("CartPole-v9", "v1"),
        (one, "function that makes a new"),
        (lambda: one, "same environment twice"),
        (lambda: gym.make_vec(CARTPOLE), "one gymnasium.Env"),
        (toy(observations=lambda: spaces.Text(3)), "Observations in Text"),
        (toy(actions=lambda: spaces.Tuple([spaces.Discrete(2)])), "Actions in Tuple"),
    ]:
        with pytest.raises(ValueError, match=message):
            pgkit.train(env)


@pytest.mark.parametrize(
    "old",
    [
        {"reset": lambda self: 0},
        {"reset": lambda self, seed: np.zeros(2)},
        {"step": lambda self, action: (0, 1.0, True, {})},
    ],
)
def test_an_old_gym_environment_is_told_what_to_change(old):
    parts = {
        "observation_space": spaces.Discrete(1),
        "action_space": spaces.Discrete(2),
        "reset": lambda self, seed: (0, {}),
        "step": lambda self, action: (0, 1.0, True, False, {}),
    }
    with pytest.raises(pgkit.TrainingError, match="old Gym"):
        pgkit.train(type("Old", (gym.Env,), parts | old))
    with pytest.raises(ValueError, match="old Gym"):
        pgkit.train(type("Older", (), parts | old))


def late(good, bad):
    """Good until the third step of the third update's first episode."""

    def function(env, *_):
        return bad() if len(env.sent) > 2 * 32 * 3 + 64 else good

    return function


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (
            {"reward": late(1, lambda: np.nan)},
            "reward is NaN.*step 3 of episode 1 of update 3",
        ),
        ({"reward": late(1, lambda: 1 / 0)}, "ZeroDivisionError.*step 3 of episode 1"),
        ({"reward": late(1, lambda: [1, 2])}, "one number"),
        ({"reward": late(1, lambda: None)}, "reward"),
        ({"observe": late([0], lambda: [np.inf])}, "observation is NaN or infinite"),
        ({"observe": late([0], lambda: [1, 2])}, "observation_space"),
        ({"reward": late(1, lambda: np.random.rand() * 1e300)}, "update 3.*too large"),
    ],
)
def test_a_fault_midway_says_where_and_keeps_the_finished_updates(toy, fault, message):
    env = toy(lambda: spaces.Box(0, 1), length=3, **fault)
    with pytest.raises(pgkit.TrainingError, match=message) as caught:
        pgkit.train(env)
    run = caught.value.result
    assert run.updates == 2
    assert all(p.isfinite().all() for p in run.policy.parameters())


def test_a_gradient_that_is_not_finite_leaves_the_last_good_weights(same):
    class Fragile(nn.Linear):
        calls = 0

        def forward(self, x):
            Fragile.calls += torch.is_grad_enabled()
            outputs = super().forward(x)
            if Fragile.calls == 7 and outputs.requires_grad:  # midway through update 2
                outputs.register_hook(lambda gradient: gradient * np.nan)
            return outputs

    with pytest.raises(
        pgkit.TrainingError, match=r"update 2.*gradient is NaN"
    ) as caught:
        pgkit.train(CARTPOLE, network=Fragile, epochs=3)
    same(
        caught.value.result,
        pgkit.train(CARTPOLE, network=nn.Linear, epochs=3, updates=1),
    )


def test_an_advantage_that_is_not_finite_is_located():
    with pytest.raises(pgkit.TrainingError, match="step 1 of episode 1"):
        pgkit.train(CARTPOLE, advantage=lambda r: r * np.nan)


def test_a_category_outside_its_space_is_refused(toy):
    with pytest.raises(pgkit.TrainingError, match="-1 is not in its space"):
        pgkit.train(toy(lambda: spaces.Discrete(3), observe=lambda env: -1))


def test_episodes_that_never_end_are_refused_with_the_cure():
    with pytest.raises(pgkit.TrainingError, match="max_episode_steps=200"):
        pgkit.train("CliffWalking-v1")
    run = pgkit.train("CliffWalking-v1", max_episode_steps=20, updates=1)
    assert pgkit.play(run.policy, "CliffWalking-v1", greedy=True).lengths[0] <= 20


def test_a_policy_is_refused_another_environment_or_observation():
    run = pgkit.train(CARTPOLE, updates=0)
    with pytest.raises(ValueError, match="trained on"):
        pgkit.evaluate(run.policy, "Acrobot-v1")
    with pytest.raises(ValueError, match=r"run\.policy"):
        pgkit.evaluate(run, CARTPOLE)
    with pytest.raises(ValueError, match=r"shape \(2, 4\)"):
        run.policy.act(np.zeros((2, 4)))
    with pytest.raises(ValueError, match=r"observation, info"):
        run.policy.act(gym.make(CARTPOLE).reset())


def test_a_functions_time_limit_cannot_be_lifted_silently():
    with pytest.raises(ValueError, match="own limit of 500"):
        pgkit.train(lambda: gym.make(CARTPOLE), max_episode_steps=600)


def test_one_run_that_diverges_lets_the_others_finish():
    variants = {"bad": {"advantage": lambda r: r * np.nan}, "good": {}}
    with pytest.raises(pgkit.TrainingError, match="'bad', seed 0") as caught:
        pgkit.compare(CARTPOLE, variants, seeds=2, updates=3)
    study = caught.value.result
    assert [run.updates for runs in study.values() for run in runs] == [0, 0, 3, 3]
    assert study.summary()[0]["unfinished"] == 2 and not study.finished
    assert "unfinished: 3 more" in repr(study["bad"][0])


def test_a_setting_passes_if_some_variant_can_use_it():
    variants = {"plain": {}, "critic": {"advantage": "gae"}}
    study = pgkit.compare(CARTPOLE, variants, lam=0.5, seeds=1, updates=0)
    assert study.resume(lam=0.7)["critic"][0].settings.lam == 0.7
    with pytest.raises(ValueError, match="would do nothing"):
        study["plain"][0].resume(lam=0.7)
    run = pgkit.train(CARTPOLE, recipe="acrobot", advantage="reward_to_go", updates=0)
    assert not run.settings.has_critic  # the recipe's lam is not the user's fault


def test_a_studys_size_is_the_sum_of_its_variants():
    variants = {**{str(n): {} for n in range(99)}, "large": {"hidden": (2000, 2000)}}
    study = pgkit.compare(CARTPOLE, variants, seeds=1, updates=0)
    assert len(study) == 100
    # Four million weights, each with two numbers of Adam's, at four bytes.
    with pytest.raises(ValueError, match=r"10,000 runs need 4\.8 GB"):
        pgkit.compare(CARTPOLE, variants, seeds=100, updates=0)


@pytest.mark.parametrize("length", [None, 1])
def test_evaluating_many_actions_takes_little_memory(toy, length):
    env = toy(actions=lambda: spaces.Discrete(5000))
    policy = pgkit.train(env, updates=0, max_episode_steps=length).policy
    tracemalloc.start()
    assert len(pgkit.evaluate(policy, env, 1000)) == 1000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


@pytest.mark.parametrize("advantage", ["leave_one_out", "reward_to_go"])
def test_a_run_whose_episodes_all_pay_the_same_says_so(advantage):
    settings = {"updates": 3, "max_episode_steps": 5, "advantage": advantage}
    with pytest.warns(UserWarning, match="Every episode paid -5.*reward progress"):
        study = pgkit.compare("MountainCar-v0", seeds=2, **settings)
    assert "Every episode paid -5" in repr(study["default"][0])
    assert study.summary()[0]["every episode paid the same"] == 2
    assert "Every episode" not in repr(pgkit.train(CARTPOLE, updates=1))


def test_equal_pay_at_different_times_is_a_signal_under_a_discount():
    def penalty_only():
        return gym.make(CARTPOLE, sutton_barto_reward=True)

    assert "Every episode" in repr(pgkit.train(penalty_only, updates=1))
    assert "Every episode" not in repr(pgkit.train(penalty_only, updates=1, gamma=0.9))
