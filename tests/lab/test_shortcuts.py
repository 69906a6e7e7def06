"""Shortcuts are seen as they run, whatever they are called."""

import sys
from functools import partial

import numpy as np
import pytest
import torch
from torch import softmax as squash

import pgkit
from pgkit.lab import find

LAYER = torch.nn.Softmax(dim=0)


def softmax(logits):
    powers = np.exp(logits - logits.max())
    return powers / powers.sum()


def helper(logits):
    return torch.nn.functional.softmax(logits, dim=0)


@pytest.mark.parametrize(
    "answer",
    [
        lambda z: squash(z, 0),
        lambda z: helper(z),
        lambda z: z.softmax(0),
        lambda z: z.log_softmax(0).exp(),
        lambda z: torch.special.softmax(z, 0),
        lambda z: LAYER(z),
        lambda z: torch.distributions.Categorical(logits=z).probs,
        lambda z: np.apply_along_axis(pgkit.exact.softmax, 0, z),
        partial(torch.softmax, dim=0),
        LAYER,
        pgkit.exact.softmax,
    ],
)
def test_a_library_softmax_earns_nothing(answer):
    verdict = pgkit.check("stable-softmax", answer)
    assert (verdict.status, verdict.credit) == ("wrong", 0)
    assert "without a library's softmax" in verdict.detail


def test_a_learners_own_softmax_is_no_shortcut():
    assert pgkit.check("stable-softmax", softmax)
    assert pgkit.check("stable-softmax", lambda z: softmax(z))
    assert sys.getprofile() is None


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("listed-objective", lambda mdp, z: mdp.expected_return(z)),
        ("listed-objective", lambda mdp, z: mdp.initial @ mdp.values(z)[0]),
        ("objective-by-stages", lambda mdp, p: mdp.expected_return(np.log(p))),
    ],
)
def test_the_mdp_may_not_do_the_sum(name, answer):
    verdict = pgkit.check(name, answer)
    assert (verdict.status, verdict.credit) == ("wrong", 0)
    assert "pgkit.exact.TabularMDP." in verdict.detail


def test_torch_distributions_may_not_give_the_density():
    def density(actions, means, log_stds):
        normal = torch.distributions.Normal(means, log_stds.exp())
        return normal.log_prob(actions).sum(1)

    verdict = pgkit.check("joint-log-density", density)
    assert verdict.credit == 0
    assert "torch.distributions.Normal" in verdict.detail


def test_an_answer_must_use_what_it_is_given():
    def own_rule(env, choose):
        return find("episode-loop").answer(env, lambda state: int(state[2] > 0))

    def own_loss(env, network, optimiser, buffer, weigh, loss_of, *counts):
        loop, loss = find("own-training-loop").answer, find("own-loss").answer
        return loop(env, network, optimiser, buffer, weigh, loss, *counts)

    def no_cartpole(episodes, seed):
        return np.random.default_rng(seed).uniform(-0.05, 0.05, (episodes, 4))

    for name, answer, said in [
        ("episode-loop", own_rule, "did not come from choose"),
        ("own-training-loop", own_loss, "never call loss_of"),
        ("same-start", no_cartpole, "CartPole's reset"),
    ]:
        verdict = pgkit.check(name, answer)
        assert verdict.credit == 0
        assert said in verdict.detail


def test_what_is_borrowed_from_pgkit_is_listed_and_the_mark_stands():
    def borrows(rewards, gamma):
        return pgkit.advantages.reward_to_go(np.array([rewards], float), gamma)[0]

    def uses_what_is_offered(mdp, z):
        return sum(tau.probability * tau.total_reward for tau in mdp.trajectories(z))

    verdict = pgkit.check("reward-to-go", borrows)
    assert verdict.credit == 1
    assert verdict.borrowed == ("pgkit.advantages.reward_to_go",)
    verdict = pgkit.check("listed-objective", uses_what_is_offered)
    assert (verdict.credit, verdict.borrowed) == (1, ())
    assert find("first-return").trial().watch == ()
