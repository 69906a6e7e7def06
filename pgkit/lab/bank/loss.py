"""Exercises for the chapter on the loss."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from pgkit.lab import Bug, Cases, Function, Number, Written, steps

with contextlib.suppress(ImportError):  # the other exercises work without torch
    import torch
    from torch import Tensor


def two_episode_loss(chance: float = 0.25, first: int = 3, second: int = 2) -> float:
    long_episode = first * (math.log(0.5) + math.log(chance))
    short_episode = second * math.log(0.8)
    return -(long_episode + short_episode) / 2


TWO_EPISODE_LOSS = Number(
    "two-episode-loss",
    title="A loss by hand",
    difficulty="easy",
    minutes=5,
    prompt="""
    A batch holds two episodes. The first took two actions, with probabilities 0.5 and
    <<chance>>, and its total reward was <<first>>. The second took one action, with
    probability 0.8, and its total reward was <<second>>. With the total reward as the
    weight, what is the policy-gradient loss?
    """,
    hint="Sum over steps, average over episodes, and use natural logarithms.",
    explanation=r"""
    Both steps of the first episode get its total reward as their weight:
    $-\frac{1}{2} [<<first>> (\log 0.5 + \log <<chance>>) + <<second>> \log 0.8]
    = <<answer>>$. We divide by the 2 episodes, not by the 3 steps.
    """,
    answer=two_episode_loss,
    vary={
        "chance": steps(0.1, 0.45, 0.05),
        "first": range(3, 10),
        "second": range(1, 6),
    },
    mistakes={
        "You divided by the number of steps. Divide by the number of episodes.": (
            lambda **numbers: two_episode_loss(**numbers) * 2 / 3
        ),
        "That is the sum over the episodes. Divide by their number.": (
            lambda **numbers: two_episode_loss(**numbers) * 2
        ),
        "The minus sign is missing: an optimiser goes downhill.": (
            lambda **numbers: -two_episode_loss(**numbers)
        ),
        "You used logarithms to base 10. Use natural ones.": (
            lambda **numbers: two_episode_loss(**numbers) / math.log(10)
        ),
    },
)


def loss_from_logits(
    logits: Tensor, actions: Tensor, weights: Tensor, episodes: int
) -> Tensor:
    """The loss of a batch. Logits are [steps, actions]; actions and weights [steps]."""
    log_probs = logits.log_softmax(dim=1)[torch.arange(len(actions)), actions]
    return -(weights * log_probs).sum() / episodes


def loss_and_its_gradient(
    loss_function: Callable[..., Any],
    logits: list[list[float]],
    actions: list[int],
    weights: list[float],
    episodes: int,
) -> dict[str, Any]:
    outputs = torch.tensor(logits, requires_grad=True)
    loss = loss_function(
        outputs.clone(), torch.tensor(actions), torch.tensor(weights), episodes
    )
    (gradient,) = torch.autograd.grad(loss, outputs)
    return {"loss": loss.item(), "its gradient by the logits": gradient}


def ordinary_batches(rng: np.random.Generator) -> Cases:
    yield [[0.0, 0.0], [0.0, 1.0]], [0, 1], [3.0, 1.0], 1
    for length, choices, episodes in ((3, 2, 2), (5, 3, 2), (40, 4, 6)):
        logits = rng.normal(size=(length, choices)).round(1).tolist()
        weights = rng.normal(1, 2, length).round(1).tolist()
        yield logits, rng.integers(choices, size=length).tolist(), weights, episodes


def batches_with_a_rare_action(rng: np.random.Generator) -> Cases:
    yield from ordinary_batches(rng)
    yield [[1000.0, -1000.0]], [1], [1.0], 1


def with_a_small_constant(
    logits: Tensor, actions: Tensor, weights: Tensor, episodes: int
) -> Tensor:
    chances = logits.softmax(dim=1)[torch.arange(len(actions)), actions]
    return -(weights * (chances + 1e-10).log()).sum() / episodes


def with_a_column_of_weights(
    logits: Tensor, actions: Tensor, weights: Tensor, episodes: int
) -> Tensor:
    return loss_from_logits(logits, actions, weights[:, None], episodes)


def averaged_over_steps(
    logits: Tensor, actions: Tensor, weights: Tensor, episodes: int
) -> Tensor:
    return loss_from_logits(logits, actions, weights, len(actions))


LOSS_FROM_LOGITS = Function(
    "loss-from-logits",
    title="From logits to a loss",
    difficulty="medium",
    minutes=12,
    prompt=r"""
    Write `loss_from_logits` in PyTorch. `episodes` is $N$, the size of the batch. All
    its steps come in one list, with a row of logits, an action and a weight for each.
    Return
    $-\frac{1}{N} \sum_n \sum_t \Psi \log \pi(a \mid s)$ as a tensor that can be
    differentiated. It must be right even for an extremely unlikely action.
    """,
    hint="Take `log_softmax` of each row, then pick out the action of each row.",
    explanation="""
    `log_softmax` works from the logits, so it never forms a probability that could
    round to zero. Indexing by the row numbers and the actions together picks one entry
    from each row. `torch.distributions.Categorical(logits=logits).log_prob(actions)`
    does the same, as does minus `cross_entropy` with `reduction="none"`. The older
    habit, `log(p + 1e-10)`, differs only for actions too rare to be drawn in training.
    """,
    answer=loss_from_logits,
    cases=batches_with_a_rare_action,
    probe=loss_and_its_gradient,
    mistakes={
        "You average over steps. Sum over them, and divide by the episodes.": (
            averaged_over_steps
        ),
        "The minus sign is missing, so an optimiser would make rewards smaller.": (
            lambda *batch: -loss_from_logits(*batch)
        ),
        "Adding a constant is wrong for an action rarer than it. Use log_softmax.": (
            with_a_small_constant
        ),
        "Your weights and log-probabilities broadcast to a steps × steps table.": (
            with_a_column_of_weights
        ),
    },
)


def classifier_style_loss(
    logits: Tensor, actions: Tensor, weights: Tensor, episodes: int
) -> Tensor:
    """The policy-gradient loss, written as a weighted cross-entropy."""
    surprise = torch.nn.functional.cross_entropy(logits, actions, reduction="none")
    return (weights * surprise).sum() / episodes


def loss_with_the_usual_reduction(
    logits: Tensor, actions: Tensor, weights: Tensor, episodes: int
) -> Tensor:
    """The policy-gradient loss, written as a weighted cross-entropy."""
    surprise = torch.nn.functional.cross_entropy(logits, actions)
    return (weights * surprise).sum() / episodes


CLASSIFIER_STYLE_LOSS = Bug(
    "classifier-style-loss",
    title="Borrowed from a classifier",
    difficulty="medium",
    minutes=10,
    prompt="""
    Logits are `[steps, actions]`, and actions and weights are `[steps]`. This loss is
    right whenever all the weights are equal. Yet an agent that is trained with it
    cannot tell its good episodes from its bad ones. Repair it.
    """,
    hint="Print the shape of `surprise`.",
    explanation="""
    By default `cross_entropy` returns one number, the mean over the steps. So in effect
    every step gets the mean weight, and the link between an action and its outcome is
    lost. With `reduction="none"` each step keeps its own surprise.
    """,
    answer=classifier_style_loss,
    buggy=loss_with_the_usual_reduction,
    cases=ordinary_batches,
    probe=loss_and_its_gradient,
    mistakes={
        "Cross-entropy is already minus the log-probability: add no minus sign.": (
            lambda *batch: -classifier_style_loss(*batch)
        ),
        "cross_entropy takes logits. You give it probabilities: a second softmax.": (
            lambda logits, *rest: classifier_style_loss(logits.softmax(dim=1), *rest)
        ),
        "You average over steps. Sum over them, and divide by the episodes.": (
            averaged_over_steps
        ),
    },
)


def stalled_chance(chance: float = 0.3, left: int = 4, right: int = 1) -> float:
    return chance * left / (chance * left + (1 - chance) * right)


STALLED_CHANCE = Number(
    "stalled-chance",
    title="Where a reused batch stalls",
    difficulty="hard",
    minutes=15,
    prompt="""
    A game lasts one step. Left pays <<left>> and right pays <<right>>. You collect one
    huge batch from a policy that goes left with probability <<chance>>. Then you
    minimise that batch's loss, weighted by the reward, all the way to the bottom. With
    what probability does the policy go left now?
    """,
    hint=r"""
    Call it $q$. The loss has the form $-u \log q - v \log (1 - q)$. Find $u$ and $v$,
    and set the derivative to zero.
    """,
    explanation=r"""
    The loss is $-u \log q - v \log (1 - q)$, with $u = <<chance>> \cdot <<left>>$ and
    $v = (1 - <<chance>>) \cdot <<right>>$. Its derivative $-u/q + v/(1 - q)$ is zero at
    $q = u / (u + v) = <<answer>>$. The best policy always goes left, but the minimum of
    the loss only reweights the old policy. Fresh batches are needed to go further.
    """,
    answer=stalled_chance,
    vary={"chance": steps(0.1, 0.45, 0.05), "left": range(4, 13), "right": range(1, 4)},
    mistakes={
        "That maximises J. The minimum of an old batch's loss is somewhere else.": (
            lambda chance, left, right: 1.0
        ),
        "You used the rewards, but not how often each action is in the batch.": (
            lambda chance, left, right: left / (left + right)
        ),
    },
)


def start_with_one_bandit() -> None:
    from pgkit.exact import softmax

    rng = np.random.default_rng(0)
    means, logits = rng.normal(4, 1, 10), np.zeros(10)
    for _ in range(500):
        chances = softmax(logits)
        arm = rng.choice(10, p=chances)
        logits += 0.4 * rng.normal(means[arm]) * (np.eye(10)[arm] - chances)
    print("best arm:", means.argmax(), " policy:", softmax(logits).round(2))


def shift_the_bandit() -> None:
    import pgkit
    from pgkit.exact import softmax

    rng, runs = np.random.default_rng(0), np.arange(1000)
    # The control tosses a coin for the sign at every pull: as much noise, and no lean.
    for shifts in ([4], [0], [-4], [4, -4]):
        means, logits = rng.normal(0, 1, (1000, 10)), np.zeros((1000, 10))
        tried = np.zeros((1000, 10))
        for _ in range(500):
            chances = softmax(logits)
            arms = (chances.cumsum(axis=1) > rng.random((1000, 1))).argmax(axis=1)
            rewards = rng.normal(means[runs, arms]) + rng.choice(shifts, 1000)
            logits += 0.4 * rewards[:, None] * (np.eye(10)[arms] - chances)
            tried[runs, arms] = 1
        best = pgkit.interval(chances[runs, means.argmax(axis=1)])
        favourite, count = chances.max(axis=1).mean(), tried.sum(axis=1).mean()
        print(f"{shifts!s:7} best {best}, favourite {favourite:.2f}, {count:.1f} tried")


SHIFTED_BANDIT = Written(
    "shifted-bandit",
    title="Carrots and sticks",
    difficulty="medium",
    minutes=20,
    prompt="""
    The starter trains one ten-armed gradient bandit with no baseline. Its arms' means
    are centred on +4. Centre them on 0 and on −4 as well, which changes neither the
    best arm nor the true gradient. Predict which centre does worst.

    For each centre, average over a few hundred bandits the final probability of the
    best arm, and that of the policy's favourite arm. Are +4 and −4 equally harmful?
    Explain what you find.
    """,
    hint="After a pull, is the same arm more or less likely to be pulled next?",
    explanation="""
    Every centre ends with a policy that is almost certain of one arm, and centre 0 is
    right most often. Both shifts do harm, but +4 does more.

    The control adds +4 or −4 at the toss of a coin, which is noise of the same size
    with no steady sign. It does nearly as badly as +4, so noise alone explains most of
    that harm. The surprise is −4, which beats the control. There a pulled arm becomes
    *less* likely, and all ten get a turn, against about five at +4. The size of the
    noise is not the whole story: it also matters where a noisy step leaves the policy.
    """,
    scaffold=start_with_one_bandit,
    demo=shift_the_bandit,
)


def minimise_one_batch() -> None:
    from pgkit.exact import softmax

    old, rewards = np.array([0.5, 0.3, 0.2]), np.array([1.0, 2.0, 6.0])
    logits, start = np.log(old), old @ rewards
    for _ in range(500):  # gradient descent on the one batch's loss
        logits += 0.3 * (old * rewards - start * softmax(logits))
    formula = start + old @ (rewards - start) ** 2 / start
    print(f"new expected reward {softmax(logits) @ rewards:.4f}, formula {formula:.4f}")


REWEIGHTING_HELPS = Written(
    "reweighting-helps",
    title="Prove it: the bottom of the loss is no worse",
    difficulty="hard",
    minutes=25,
    prompt=r"""
    A game lasts one step, and action $a$ pays $r_a > 0$. A huge batch is drawn from a
    policy $\pi$, whose expected reward is $J$. For a new policy $q$, that batch's loss
    is $L = -\sum_a \pi_a r_a \log q_a$. Derive the $q$ that minimises it, and prove
    that its expected reward is at least $J$. When is there no gain?
    """,
    hint=r"""
    Let $q$ be a softmax of logits $z$. The slope of $\log q_a$ by $z_k$ is $1 - q_k$ if
    $a = k$, and $-q_k$ otherwise.
    """,
    explanation=r"""
    Let $q$ be a softmax of logits $z$. Every term gives $-q_k$ times its weight, and
    the weights $\pi_a r_a$ sum to $J$. The term $a = k$ gives its weight as well. So

    $$
    \frac{\partial L}{\partial z_k} = J q_k - \pi_k r_k.
    $$

    This is zero only at $q_k = \pi_k r_k / J$. That is the minimum, since $L$ is never
    negative and grows without limit as the chance of any sampled action falls to 0.
    With expectations under $\pi$, the new expected reward is

    $$
    \begin{aligned}
    \sum_a q_a r_a &= \frac{\mathbb{E}[r^2]}{J} \\
    &= J + \frac{\operatorname{Var}[r]}{J},
    \end{aligned}
    $$

    because $\mathbb{E}[r^2] = J^2 + \operatorname{Var}[r]$. A variance is never
    negative and $J > 0$, so this is at least $J$. There is no gain only when every
    action that $\pi$ takes pays the same.
    """,
    rubric=[
        "Differentiates the loss, keeping the new probabilities' sum at 1.",
        r"Finds the minimum at $q_a = \pi_a r_a / J$.",
        r"Writes the new expected reward as $\mathbb{E}[r^2] / J$.",
        "Shows that it is at least $J$, and equal only if the rewards do not vary.",
    ],
    demo=minimise_one_batch,
)

EXERCISES = [
    TWO_EPISODE_LOSS,
    LOSS_FROM_LOGITS,
    CLASSIFIER_STYLE_LOSS,
    SHIFTED_BANDIT,
    STALLED_CHANCE,
    REWEIGHTING_HELPS,
]
