"""Exercises for the chapter on the entropy bonus."""

from __future__ import annotations

import contextlib
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgkit.lab import Bug, Cases, Function, Number, Written, steps

with contextlib.suppress(ImportError):  # the other exercises work without torch
    import torch
    from torch import Tensor

Array = NDArray[np.float64]


def bonus_price(gap: float = 2.0, beta: float = 1.5) -> float:
    return gap / (1 + math.exp(gap / beta))


BONUS_PRICE = Number(
    "bonus-price",
    title="What the bonus costs",
    difficulty="easy",
    minutes=5,
    prompt=r"""
    A one-step game has two actions, which pay <<gap>> and 0. A softmax policy is
    trained with an entropy bonus of weight $\beta = <<beta>>$ until it stops changing.
    By how much does its expected reward fall short of <<gap>>?
    """,
    hint=r"The policy comes to rest at the softmax of the rewards divided by $\beta$.",
    explanation=r"""
    The worse action keeps the probability $1 / (1 + e^{<<gap>> / <<beta>>})$, and loses
    <<gap>> each time that it is taken. So the shortfall is
    $<<gap>> / (1 + e^{<<gap>> / <<beta>>}) = <<answer>>$.
    """,
    answer=bonus_price,
    vary={"gap": steps(1.2, 4.0, 0.2), "beta": steps(1.1, 2.9, 0.1)},
    mistakes={
        "That is the chance of the worse action. Multiply it by what is lost.": (
            lambda gap, beta: bonus_price(gap, beta) / gap
        ),
        "That is the expected reward. The question asks for the shortfall.": (
            lambda gap, beta: gap - bonus_price(gap, beta)
        ),
        "That is the limit β log K. The real price is lower: find the policy first.": (
            lambda gap, beta: beta * math.log(2)
        ),
        "You multiplied the rewards by β. Divide them by it.": (
            lambda gap, beta: bonus_price(gap, 1 / beta)
        ),
    },
)


def softmax_entropy(logits: Array) -> Array:
    """The entropy in nats of each row's softmax: from [states, actions] to [states]."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    log_probs = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    return np.asarray(-(np.exp(log_probs) * log_probs).sum(axis=1))


def logs_the_probabilities(logits: Array) -> Array:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    chances = powers / powers.sum(axis=1, keepdims=True)
    return np.asarray(-(chances * np.log(chances)).sum(axis=1))


def rows_of_logits(rng: np.random.Generator) -> Cases:
    yield (np.zeros((1, 2)),)
    for shape in ((1, 3), (2, 2), (20, 6)):
        yield (rng.normal(size=shape).round(1),)
    yield (np.array([[1000.0, -1000.0], [1000.0, 1000.0]]),)


def show_two_entropies() -> None:
    print(softmax_entropy(np.array([[0.0, 0.0], [1000.0, -1000.0]])))


SOFTMAX_ENTROPY = Function(
    "softmax-entropy",
    title="Entropy from logits",
    difficulty="medium",
    minutes=10,
    prompt=r"""
    Write `softmax_entropy`, which gives $-\sum_a \pi_a \log \pi_a$ for each row of
    logits. It must stay finite for a policy as certain as the logits `[1000, -1000]`.
    """,
    hint="""
    Find the log-probabilities first, straight from the logits, after subtracting each
    row's largest. Then exponentiate them to get the probabilities.
    """,
    explanation=r"""
    A probability can round to 0, and then $0 \cdot \log 0$ is NaN. Its logarithm, taken
    from the logits, is only a large negative number, and 0 times that is 0.
    Subtracting the largest logit changes no probability and prevents overflow.
    """,
    answer=softmax_entropy,
    cases=rows_of_logits,
    demo=show_two_entropies,
    mistakes={
        "The sign is reversed: entropy is minus the sum.": (
            lambda logits: -softmax_entropy(logits)
        ),
        "That is in bits. Use the natural logarithm.": (
            lambda logits: softmax_entropy(logits) / np.log(2)
        ),
        "You average over the actions. The probabilities are the weights, so add.": (
            lambda logits: softmax_entropy(logits) / logits.shape[1]
        ),
        "A probability rounded to 0, and you took its log. Work from the logits.": (
            logs_the_probabilities
        ),
    },
)


def loss_with_bonus(
    logits: Tensor, actions: Tensor, weights: Tensor, beta: float
) -> Tensor:
    """One episode's loss, with an entropy bonus at each step.

    logits has shape [steps, actions]. actions and weights have shape [steps].
    """
    log_probs = logits.log_softmax(dim=1)
    chosen = log_probs[torch.arange(len(actions)), actions]
    entropies = -(log_probs.exp() * log_probs).sum(dim=1)
    return -(weights * chosen + beta * entropies).sum()


def bonus_from_the_sample(
    logits: Tensor, actions: Tensor, weights: Tensor, beta: float
) -> Tensor:
    """One episode's loss, with an entropy bonus at each step.

    logits has shape [steps, actions]. actions and weights have shape [steps].
    """
    log_probs = logits.log_softmax(dim=1)
    chosen = log_probs[torch.arange(len(actions)), actions]
    entropies = -chosen  # entropy is the mean surprise, and these are samples of it
    return -(weights * chosen + beta * entropies).sum()


def detaches_the_bonus(
    logits: Tensor, actions: Tensor, weights: Tensor, beta: float
) -> Tensor:
    bonus = loss_with_bonus(logits.detach(), actions, 0 * weights, beta)
    return loss_with_bonus(logits, actions, weights, 0) + bonus


def bonus_loss_and_gradient(
    function: Any, logits: Array, actions: list[int], weights: Array, beta: float
) -> dict[str, Any]:
    leaves = torch.tensor(logits, requires_grad=True)
    loss = function(leaves.clone(), torch.tensor(actions), torch.tensor(weights), beta)
    loss.backward()
    return {"loss": loss, "gradient": leaves.grad}


def scored_episodes(rng: np.random.Generator) -> Cases:
    yield np.array([[2.0, 0.0]]), [0], np.array([0.0]), 1.0
    for length, choices in ((2, 2), (3, 4), (30, 3)):
        logits = rng.normal(size=(length, choices)).round(1)
        actions = rng.integers(choices, size=length).tolist()
        yield logits, actions, rng.normal(size=length).round(1), 0.5


LOSS_WITH_BONUS = Bug(
    "loss-with-bonus",
    title="A bonus that does nothing",
    difficulty="hard",
    minutes=15,
    prompt="""
    On average this loss has exactly the right *value*. Yet its bonus gives the policy
    no push towards being random, whatever `beta` is. Work out why, and repair it so
    that it uses each state's exact entropy.
    """,
    hint="Collect the terms that multiply `chosen`. What has `beta` become?",
    explanation=r"""
    The buggy loss is $-\sum_t (\Psi_t - \beta) \log \pi(a_t \mid s_t)$. The bonus has
    become a constant baseline, which adds nothing to the mean gradient. A sample can
    estimate a mean without its gradient estimating the mean's gradient, because the
    chance of drawing that sample depends on the policy too. Sum over all the actions
    instead, and let the gradient flow through their probabilities.
    """,
    answer=loss_with_bonus,
    buggy=bonus_from_the_sample,
    probe=bonus_loss_and_gradient,
    cases=scored_episodes,
    mistakes={
        "Your loss rises with entropy, which makes it a penalty. Reverse its sign.": (
            lambda z, a, w, beta: loss_with_bonus(z, a, w, -beta)
        ),
        "You average the entropy over the steps, but sum the rest. Sum both.": (
            lambda z, a, w, beta: loss_with_bonus(z, a, w, beta / len(a))
        ),
        "The value is right, but the entropy is detached, so it has no gradient.": (
            detaches_the_bonus
        ),
    },
)


def resting_std(cost: float = 4.0, beta: float = 0.3) -> float:
    return math.sqrt(beta / (2 * cost))


RESTING_STD = Number(
    "resting-std",
    title="A Gaussian with a bonus",
    difficulty="medium",
    minutes=10,
    prompt=r"""
    A one-step game pays $-<<cost>>\,a^2$, and its action has no bounds. A Gaussian
    policy learns both $\mu$ and $\sigma$, with an entropy bonus of weight
    $\beta = <<beta>>$. Where does $\sigma$ come to rest?
    """,
    hint=r"""
    $\mathbb{E}[a^2] = \mu^2 + \sigma^2$, and the entropy is $\log \sigma$ plus a
    constant. Set the slope of $J + \beta H$ to zero.
    """,
    explanation=r"""
    The mean goes to 0, which leaves $-<<cost>>\,\sigma^2 + \beta \log \sigma$. Its
    slope is zero where $2 \cdot <<cost>>\,\sigma = \beta / \sigma$, so
    $\sigma = \sqrt{<<beta>> / (2 \cdot <<cost>>)} = <<answer>>$. The price is
    $<<cost>>\,\sigma^2 = \beta / 2$, however sharp the peak.
    If the action were clipped, the loss from noise would have a limit while
    the entropy had none, and a large bonus could drive $\sigma$ up for ever.
    """,
    answer=resting_std,
    vary={"cost": steps(2.0, 9.0, 0.5), "beta": steps(0.1, 0.9, 0.05)},
    mistakes={
        "That is σ squared. Take the square root.": lambda cost, beta: beta / cost / 2,
        "You lost a factor of 2: the slope of σ² is 2σ.": (
            lambda cost, beta: math.sqrt(beta / cost)
        ),
    },
)


def try_no_bonus() -> None:
    import pgkit

    study = pgkit.compare("CartPole-v1", {"0": {}}, seeds=2, updates=25)
    print(study)


def try_bonuses_on_cartpole() -> None:
    import gymnasium as gym

    import pgkit

    def pays_a_hundredth() -> Any:  # the control
        return gym.wrappers.TransformReward(gym.make("CartPole-v1"), lambda _: 0.01)

    for pay, betas in [(1, (0, 0.01, 1, 100)), (0.01, (0, 1))]:
        env = "CartPole-v1" if pay == 1 else pays_a_hundredth
        variants = {str(beta): {"entropy_coef": beta} for beta in betas}
        for beta, runs in pgkit.compare(env, variants, seeds=4, updates=25).items():
            length = pgkit.interval([run.history["length"][-1] for run in runs])
            entropy = pgkit.interval([run.history["entropy"][-1] for run in runs])
            print(f"pay {pay:<4} β = {beta:4} length {length!s:22} entropy {entropy}")


CARTPOLE_BONUS = Written(
    "cartpole-bonus",
    title="How large is large?",
    difficulty="medium",
    minutes=15,
    prompt="""
    Train CartPole for 25 updates with `entropy_coef` at 0, 0.01, 1 and 100, on at
    least four seeds. Compare the last batch's return and entropy, which are in
    `run.history`. Which values make a difference that you can detect? Explain the
    answer from the size of the weights.
    """,
    hint="""
    The default weight is a reward-to-go minus that of the other episodes. Roughly how
    many steps of balancing can one good action be worth?
    """,
    explanation="""
    A bonus of 0.01 does nothing that these seeds can detect, and even 1 still lets the
    pole balance. The weights are differences between returns, often in the tens or
    hundreds, and β must be compared with what an action is worth in those units. At
    100 the entropy stays near its maximum, log 2 = 0.693, and the return stays low. The
    control pays 0.01 a step. It learns as well as ever with no bonus, but now β = 1
    does what 100 did.
    """,
    scaffold=try_no_bonus,
    demo=try_bonuses_on_cartpole,
)

EXERCISES = [BONUS_PRICE, SOFTMAX_ENTROPY, RESTING_STD, CARTPOLE_BONUS, LOSS_WITH_BONUS]
