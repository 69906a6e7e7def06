"""The lesson's own files, called as chapter 7 calls them."""

import ast
from functools import partial, wraps
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces
from numpy.testing import assert_allclose
from torch import nn

import pgkit
from pgkit.advantages import gae, reward_to_go, state_value_baseline, td_residual
from pgkit.buffer import EpisodeBuffer
from pgkit.critic import ValueNetwork, explained_variance, value_targets
from pgkit.estimator import Estimator
from pgkit.heads import head_for
from pgkit.loss import Steps, policy_loss
from pgkit.network import Policy, mlp
from pgkit.optimiser import Optimiser
from pgkit.ppo import clipped_loss, ppo_steps
from pgkit.settings import Settings
from pgkit.speed.pieces import STEPS_PER_PIECE
from pgkit.support.seeding import seeded
from pgkit.trainer import Agent, gradient_step, train_together, weighted_steps

CARTPOLE = "CartPole-v1"
PACKAGE = Path(pgkit.__file__).parent
RNG = np.random.default_rng


def new_policy(**settings):
    env, chosen = gym.make(CARTPOLE), Settings(init="normal", **settings)
    return Policy(env.observation_space, env.action_space, chosen, seed=0)


def flat(tensors):
    return torch.cat([tensor.detach().ravel() for tensor in tensors]).numpy()


def applied_gradient(batch, settings, step=gradient_step, *more):
    policy = new_policy()
    optimiser = Optimiser(policy, 1e-12, "sgd")
    step(policy, optimiser, weighted_steps(batch, settings), settings, *more)
    return flat(p.grad for p in policy.parameters())


def formula(batch, coef, per_step):
    """The loss's gradient for reward-to-go, an episode at a time."""
    policy, loss = new_policy(), 0
    for seen, done, n in zip(
        batch.observations, batch.actions, batch.lengths, strict=True
    ):
        pi = torch.distributions.Categorical(logits=policy(torch.tensor(seen[:n])))
        to_go = torch.arange(n, 0, -1)
        gains = to_go * pi.log_prob(torch.tensor(done[:n])) + coef * pi.entropy()
        loss = loss - (gains.mean() if per_step else gains.sum()) / len(batch.mask)
    return flat(torch.autograd.grad(loss, policy.parameters()))


@pytest.mark.parametrize("step", [(gradient_step,), (ppo_steps, RNG(0))])
@pytest.mark.parametrize(
    ("episodes", "coef", "average"),
    [(8, 0, "episodes"), (600, 0, "episodes"), (8, 20, "episode_steps")],
)
def test_every_step_of_any_batch_counts_as_the_formula_says(
    step, episodes, coef, average
):
    batch = pgkit.play(new_policy(), CARTPOLE, episodes)  # the settings say 32
    assert episodes == 8 or batch.mask.sum() > 2 * STEPS_PER_PIECE
    settings = Settings("reward_to_go", average=average, entropy_coef=coef)
    want = formula(batch, coef, per_step=average == "episode_steps")
    got = applied_gradient(batch, settings, *step)
    assert_allclose(got, want, atol=1e-4 * abs(want).max())


def test_ppo_deals_all_steps_afresh_in_each_epoch():
    policy, dealt = new_policy(), []
    policy.register_forward_pre_hook(lambda _, x: dealt.append(x[0][:, 0].tolist()))
    numbered = torch.arange(30.0)[:, None].repeat(1, 4)
    steps = Steps(numbered, torch.zeros(30).long(), torch.ones(30), torch.ones(30), 1)
    settings = Settings(epochs=2, minibatches=3)
    ppo_steps(policy, Optimiser(policy, 1e-3), steps, settings, RNG(0))
    assert [len(rows) for rows in dealt[1:]] == [10] * 6
    first, second = np.reshape(dealt[1:], (2, 30)).tolist()
    assert sorted(first) == sorted(second) == dealt[0]
    assert dealt[0] != first != second != dealt[0]


def test_the_lesson_trains_with_nothing_around_it():
    def play(agents):
        return [pgkit.play(a.policy, CARTPOLE, 32, seed=len(a.history)) for a in agents]

    agents = [Agent(new_policy(), Settings(updates=n)) for n in (2, 12)]
    assert len(list(train_together(agents, play))) == 12
    assert [len(agent.history) for agent in agents] == [2, 12]
    assert agents[1].history[-1].mean() > 3 * agents[1].history[0].mean()


def imports(path):
    nodes = ast.walk(ast.parse(path.read_text(encoding="utf-8")))
    return {node.module for node in nodes if isinstance(node, ast.ImportFrom)}


@pytest.mark.parametrize(
    ("files", "banned"),
    [
        ("[a-z]*.py", ("pgkit.runs", "pgkit.support.seeding", "pgkit.playing.limits")),
        ("draw/*.py", ("pgkit.runs",)),
        ("playing/c*.py", ("pgkit.network", "pgkit.playing.base_policy")),
    ],
)
def test_imports_go_one_way(files, banned):
    found = {name for path in PACKAGE.glob(files) for name in imports(path)}
    assert found and not [name for name in found if name.startswith(banned)]


def with_critic(rewards, values, gamma):
    return gae(rewards, values, gamma)


def own_discount(rewards, values, gamma=0.5):
    return gae(rewards, values, gamma)


@wraps(gae)
def wrapped(*arguments, **keywords):
    return gae(*arguments, **keywords)


DEFAULT_GAMMAS = [
    ("gae", 0.99),
    (gae, 0.99),
    (partial(gae, lam=0.5), 0.99),
    (wrapped, 0.99),
    (with_critic, 0.99),
    (partial(with_critic), 0.99),
    (partial(gae, gamma=0.9), 0.9),
    (own_discount, 0.5),
    (partial(own_discount), 0.5),
]


@pytest.mark.parametrize(("advantage", "gamma"), DEFAULT_GAMMAS)
def test_one_rule_gives_the_default_discount(advantage, gamma, tmp_path):
    def start(**settings):
        return pgkit.train(CARTPOLE, updates=0, **settings)

    assert start(advantage=advantage).settings.gamma == gamma
    start(advantage=partial(gae, gamma=0.3)).resume(lr=0.1).save(tmp_path / "run")
    assert (
        pgkit.load(tmp_path / "run").resume(advantage=advantage).settings.gamma == gamma
    )
    given = start(advantage="gae", gamma=0.99).resume(lr=0.1)
    assert given.resume(advantage=advantage).settings.gamma == 0.99
    assert Estimator(advantage).gamma == (1 if gamma == 0.99 else gamma)  # the audit's


def test_without_a_critic_nothing_is_discounted_unasked():
    for advantage in ["reward_to_go", partial(reward_to_go), lambda r, gamma: r]:
        assert Settings(advantage).gamma == 1
    halved = Settings(partial(gae, lam=0.5))
    assert (halved.lam, halved.changed({"advantage": "gae"}).lam) == (0.5, 0.95)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("space", [spaces.Discrete(3), spaces.MultiDiscrete([3])])
def test_an_impossible_action_adds_nothing(space, dtype):
    head = head_for(space, 1)
    logits = torch.tensor([[0, -np.inf, 0]] * 99, dtype=dtype, requires_grad=True)
    actions = head.choose(logits.detach().numpy() + head.noise(RNG(0), (99,)))
    assert set(actions.ravel()) == {0, 2}
    entropy = head.entropy(logits)
    assert_allclose(entropy.detach(), np.log(2), rtol=1e-6)
    (head.log_prob(logits, torch.tensor(actions)) + 1e3 * entropy).sum().backward()
    assert logits.grad.isfinite().all() and not logits.grad[:, 1].any()


@pytest.mark.parametrize("epochs", [1, 2])
def test_a_network_may_mask_an_action(toy, epochs):
    class Masked(nn.Linear):
        def forward(self, x):
            return super().forward(x) + torch.tensor([0, -np.inf, 0])

    env = toy(actions=lambda: spaces.Discrete(3), reward=lambda _, action: action)
    run = pgkit.train(env, network=Masked, entropy_coef=0.01, epochs=epochs, updates=30)
    assert 1 not in env.sent and run.policy.probabilities(0)[2] > 0.8
    assert np.isfinite([run.history["entropy"], run.history["kl"]]).all()


ONE = torch.zeros(1)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: gae([1], [0, 0], gamma=2, lam=0.4), "gamma"),
        (lambda: gae([1], [0, 0], gamma=0.4, lam=2), "lam"),
        (lambda: gae([1], [0, 0], gamma=-1, lam=-1), "gamma"),
        (lambda: gae([1], [0, 0], gamma=0, lam=-1), "lam"),
        (lambda: td_residual([1], [0, 0], gamma=2), "gamma"),
        (lambda: state_value_baseline([1], [0, 0], gamma=np.nan), "gamma"),
        (lambda: policy_loss(ONE, ONE, episodes=0), "episodes"),
        (lambda: clipped_loss(ONE, ONE, ONE, clip=-0.2), "clip"),
        (lambda: Optimiser(nn.Linear(1, 1), lr=-1), "lr"),
        (lambda: Optimiser(nn.Linear(1, 1), 1, "rmsprop"), "optimiser"),
        (lambda: head_for(spaces.Box(0, 1), 0), "initial_std"),
        (lambda: mlp([1, 1], init="zeros"), "init"),
    ],
)
def test_a_number_out_of_range_is_named(call, name):
    with pytest.raises(ValueError, match=name):
        call()


def value_network():
    with seeded(RNG(0)):
        return ValueNetwork(2, Settings())


def test_a_critic_learns_alike_in_any_units():
    states, predictions = np.eye(2, dtype=np.float32), []
    for unit in (2.0**-10, 2.0**20):
        network = value_network()
        network.fit(states, unit * np.array([1.0, 3.0]), 100, RNG(0))
        predictions.append(network.predict(states) / unit)
    assert_allclose(predictions, [[1, 3]] * 2, atol=0.05)


@pytest.mark.parametrize("size", [1e-3, 1e3])
def test_targets_of_a_new_size_do_not_move_the_predictions(size):
    network, states = value_network(), np.eye(2, dtype=np.float32)
    network.fit(states, np.array([1.0, 3.0]), 20, RNG(0))
    before = network.predict(states)
    network.fit(states, np.full(2, size), 0, RNG(0))
    assert_allclose(network.predict(states), before, rtol=1e-5)
    assert network.scale == pytest.approx(max(size, 5**0.5))


def test_the_buffer_cuts_batches_of_any_sizes_and_refuses_a_running_episode():
    buffer, never = EpisodeBuffer(), np.zeros(3, dtype=bool)
    seen = np.arange(24.0).reshape(4, 3, 2) + 1
    for t in range(3):
        buffer.add(seen[t], seen[t], seen[t, :, 0], np.arange(3) == t, never)
    one, two = buffer.take(seen[3], [1, 2])
    assert one.observations.tolist() == [[[1, 2], [7, 8]]]
    assert two.rewards.tolist() == [[3, 9, 0], [5, 11, 17]]
    assert two.real_steps(two.observations)[:, 1].tolist() == [4, 10, 6, 12, 18]
    assert two.real_steps(two.actions)[:, 1].tolist() == [4, 10, 6, 12, 18]
    buffer.add(seen[0], seen[0], np.ones(3), np.arange(3) > 0, never)
    with pytest.raises(ValueError, match="still running"):
        buffer.take(seen[1])


@pytest.mark.parametrize("network", [None, nn.Linear])
def test_greedy_episodes_and_long_neighbours_change_no_number(network, same):
    shared = {"updates": 14, "episodes_per_update": 8, "network": network}
    slow, tested = {"lr": 1e-4}, {"lr": 0.1, "evaluate_every": 2}
    study = pgkit.compare(CARTPOLE, {"a": slow, "b": tested}, seeds=2, **shared)
    run = study["b"][1]
    assert run.lengths.max() > 100 > 2 * study["a"][0].lengths.mean()
    same(run, pgkit.train(CARTPOLE, seed=1, **shared, **tested))
    untested = pgkit.train(CARTPOLE, seed=1, lr=0.1, **shared)
    assert untested.returns.tolist() == run.returns.tolist()
    assert run.curve("greedy_return", "updates")[0].tolist() == list(range(0, 15, 2))


def test_a_greedy_rollout_takes_the_action_that_act_takes():
    policy = new_policy()
    batch = pgkit.play(policy, CARTPOLE, 3, greedy=True)
    want = [policy.act(s, greedy=True) for s in batch.real_steps(batch.observations)]
    assert batch.real_steps(batch.actions).tolist() == want


def test_the_first_weights_are_as_the_settings_describe():
    with seeded(RNG(0)):
        normal, fair = (mlp([99, 99, 2], init=i) for i in ("normal", "near_uniform"))
    assert normal[0].weight.std().item() == pytest.approx(0.3, rel=0.05)
    assert_allclose(flat([normal[0].bias, normal[2].bias]), 0.1)
    assert fair(torch.ones(99)).abs().max() < 0.02


def test_an_episode_can_terminate_on_the_step_that_truncates_it():
    buffer, both = EpisodeBuffer(), np.ones(1, dtype=bool)
    buffer.add(np.ones((1, 1)), np.ones(1), np.ones(1), both, both)
    (batch,) = buffer.take(np.ones((1, 1)))
    assert batch.terminated.all() and batch.truncated.all()


def test_the_critics_targets_blend_by_lambda():
    buffer, no = EpisodeBuffer(), np.zeros(1, dtype=bool)
    for ended in (no, ~no):
        buffer.add(np.ones((1, 1)), np.ones(1), np.ones(1), ended, no)
    (batch,) = buffer.take(np.ones((1, 1)))
    settings = Settings("gae", gamma=1, lam=0.25)
    targets = value_targets(batch, np.array([[0.0, 5, 0]]), settings)
    assert targets.tolist() == [[0.75 * (1 + 5) + 0.25 * (1 + 1), 1]]


def test_explained_variance_ignores_a_constant_error():
    targets = np.array([1.0, 3.0])
    scores = [explained_variance(p, targets) for p in (targets + 7, targets / 2)]
    assert scores == [1, 0.75]


@pytest.mark.parametrize(("length", "moved"), [(0.5, 0.5), (3, 1)])
def test_only_a_long_gradient_is_shortened(length, moved):
    layer = nn.Linear(1, 1, bias=False)
    layer.weight.data.zero_()
    optimiser = Optimiser(layer, 1, "sgd", max_norm=1)
    optimiser.zero_grad()
    optimiser.backward(length * layer.weight.sum())
    optimiser.step()
    assert layer.weight.item() == pytest.approx(-moved)
    assert optimiser.last_norm == length
