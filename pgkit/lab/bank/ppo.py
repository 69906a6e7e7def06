"""Exercises for the chapter on PPO."""

from __future__ import annotations

import contextlib
import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgkit.lab import Bug, Cases, Function, Number, Written, steps

with contextlib.suppress(ImportError):  # the other exercises work without torch
    import torch
    from torch import Tensor

Array = NDArray[np.float64]


def clipped_total(up: float = 0.6, down: float = 0.2, psi: int = 3) -> float:
    return psi * min(up / 0.4, 1.2) + min(down / 0.4, 1.2)


CLIPPED_TOTAL = Number(
    "clipped-total",
    title="Clip two steps by hand",
    difficulty="easy",
    minutes=5,
    prompt=r"""
    The old policy gave each of two sampled actions the probability 0.4. The first has
    the weight $\Psi = <<psi>>$, and its probability is now <<up>>. The second has
    $\Psi = 1$, and its probability is now <<down>>. With $\epsilon = 0.2$, what is the
    sum over the two steps of
    $\min(\rho \Psi, \operatorname{clip}(\rho, 1 - \epsilon, 1 + \epsilon) \Psi)$?
    """,
    hint="Both ratios are outside the range. Does the minimum pick the clip for both?",
    explanation=r"""
    The first action is good and has become more likely, so its ratio counts as 1.2.
    The second is good and has become *less* likely. That is bad news, so the minimum
    keeps its real ratio. The sum is $1.2 \cdot <<psi>> + <<down>> / 0.4 = <<answer>>$.
    """,
    answer=clipped_total,
    vary={
        "up": steps(0.6, 0.9, 0.05),
        "down": steps(0.04, 0.24, 0.02),
        "psi": range(2, 7),
    },
    mistakes={
        "You clipped both ratios. The minimum keeps a ratio that went the wrong way.": (
            lambda up, down, psi: 1.2 * psi + 0.8
        ),
        "You clipped neither ratio. A good action earns nothing beyond 1 + ε.": (
            lambda up, down, psi: (up * psi + down) / 0.4
        ),
    },
)


def reweighted_return(returns: Array, new: Array, old: Array, mask: Array) -> float:
    """Estimate the new policy's J from the old policy's episodes.

    returns has shape [episodes]. The others have shape [episodes, time]: new and old
    are each policy's log-probabilities of the actions taken, and mask is 1 on real
    steps and 0 on padding, where the log-probabilities mean nothing.
    """
    ratios = np.exp(((new - old) * mask).sum(axis=1))
    return float((ratios * returns).mean())


def adds_the_ratios(returns: Array, new: Array, old: Array, mask: Array) -> float:
    return float(((np.exp(new - old) * mask).sum(axis=1) * returns).mean())


def normalises(returns: Array, new: Array, old: Array, mask: Array) -> float:
    total = reweighted_return(np.ones(len(returns)), new, old, mask)
    return reweighted_return(returns, new, old, mask) / total


def old_episodes(rng: np.random.Generator) -> Cases:
    for count, time in ((1, 1), (1, 2), (2, 2), (20, 6)):
        old = -rng.uniform(0.6, 2, (count, time)).round(1)
        new = (old + rng.uniform(0.1, 0.5, (count, time))).round(1)
        lengths = time - np.arange(count) % time
        mask = (np.arange(time) < lengths[:, None]).astype(float)
        yield rng.integers(1, 9, count).astype(float), new, old, mask


REWEIGHTED_RETURN = Function(
    "reweighted-return",
    title="Judge a policy that never played",
    difficulty="medium",
    minutes=12,
    prompt="""
    Write `reweighted_return`, the unbiased importance-sampling estimate of a new
    policy's expected return, from whole episodes that an old policy played.
    """,
    hint="An episode's ratio is the product of its steps' ratios. Add logarithms.",
    explanation="""
    Sum the differences of the log-probabilities over each episode's real steps, and
    exponentiate once. Multiplying each policy's probabilities first would give 0/0 on
    a long episode. Then take the plain mean of ratio times return.
    """,
    answer=reweighted_return,
    cases=old_episodes,
    mistakes={
        "Your ratio is upside down. The new policy goes on top.": (
            lambda returns, new, old, mask: reweighted_return(returns, old, new, mask)
        ),
        "You add the steps' ratios. They multiply.": adds_the_ratios,
        "You include the padding. Only real steps have a ratio.": (
            lambda r, new, old, mask: reweighted_return(r, new, old, np.ones_like(mask))
        ),
        "Padding puts a 0 into your product. Mask the logarithms, before you add.": (
            lambda r, new, old, mask: reweighted_return(
                r * mask.prod(axis=1), new, old, mask
            )
        ),
        "Dividing by the ratios' sum is quieter, but biased. Take the plain mean.": (
            normalises
        ),
    },
)


def reuse_batch(
    logits: Tensor, actions: Tensor, weights: Tensor, epochs: int
) -> Tensor:
    """The logits of a one-state policy after PPO's epochs on one batch, with ε = 0.2.

    logits has shape [actions]. actions and weights have shape [steps].
    """
    logits = logits.clone().requires_grad_()
    old_log_probs = logits.log_softmax(dim=0)[actions].detach()
    for _ in range(epochs):
        ratios = (logits.log_softmax(dim=0)[actions] - old_log_probs).exp()
        gains = torch.minimum(ratios * weights, ratios.clamp(0.8, 1.2) * weights)
        (gradient,) = torch.autograd.grad(gains.mean(), logits)
        logits = logits + 0.1 * gradient
    return logits.detach()


def forgets_the_old_policy(
    logits: Tensor, actions: Tensor, weights: Tensor, epochs: int
) -> Tensor:
    """The logits of a one-state policy after PPO's epochs on one batch, with ε = 0.2.

    logits has shape [actions]. actions and weights have shape [steps].
    """
    logits = logits.clone().requires_grad_()
    for _ in range(epochs):
        log_probs = logits.log_softmax(dim=0)[actions]
        ratios = (log_probs - log_probs.detach()).exp()
        gains = torch.minimum(ratios * weights, ratios.clamp(0.8, 1.2) * weights)
        (gradient,) = torch.autograd.grad(gains.mean(), logits)
        logits = logits + 0.1 * gradient
    return logits.detach()


def climbs(
    gain: Any, logits: Tensor, actions: Tensor, weights: Tensor, epochs: int
) -> Tensor:
    logits = logits.clone().requires_grad_()
    old_log_probs = logits.log_softmax(dim=0)[actions].detach()
    for _ in range(epochs):
        ratios = (logits.log_softmax(dim=0)[actions] - old_log_probs).exp()
        (gradient,) = torch.autograd.grad(gain(ratios, weights).mean(), logits)
        logits = logits + 0.1 * gradient
    return logits.detach()


def keeps_the_old_graph(
    logits: Tensor, actions: Tensor, weights: Tensor, epochs: int
) -> Tensor:
    # The old log-probabilities hang on the first logits alone. Their gradient cancels
    # the new ones' there, so the first epoch is wasted.
    return reuse_batch(logits, actions, weights, epochs - 1)


def logits_after_reuse(
    function: Any,
    logits: list[float],
    actions: list[int],
    weights: list[float],
    epochs: int,
) -> Any:
    start, psi = (torch.tensor(x, dtype=torch.float64) for x in (logits, weights))
    return function(start, torch.tensor(actions), psi, epochs)


def reused_batches(rng: np.random.Generator) -> Cases:
    yield [0.0, 0.0], [0], [1.0], 1
    yield [0.0, 0.0], [0], [round(rng.uniform(0.8, 1.5), 2)], 20
    yield [0.0, 0.0], [0], [-round(rng.uniform(0.8, 1.5), 2)], 20
    # The strong sample drags the weak one's ratio out of range, the wrong way.
    yield [2.0, 0.0], [0, 1], [round(rng.uniform(8, 12), 1), 1.0], 20
    actions, weights = rng.integers(4, size=12), 3 * rng.normal(size=12)
    yield rng.normal(size=4).round(1).tolist(), actions.tolist(), weights.tolist(), 30


def show_where_reuse_stops() -> None:
    for epochs in (1, 10, 100):
        logits = reuse_batch(torch.zeros(2), torch.tensor([0]), torch.ones(1), epochs)
        print(f"{epochs:3} epochs: probability {logits.softmax(dim=0)[0]:.3f}")


REUSE_BATCH = Bug(
    "reuse-batch",
    title="Right for one epoch",
    difficulty="medium",
    minutes=10,
    prompt="""
    With one epoch this function is right. But give it a fifty-fifty policy, one good
    sample and 100 epochs, and it takes that action's probability above 0.9, where PPO
    should stop near 0.6. Repair it.
    """,
    hint="Print the ratios in each epoch.",
    explanation="""
    The "old" log-probabilities were taken from the current policy, so every ratio was
    1 and the clip never acted. Compute them once, before the loop. The repaired policy
    stops just past 0.6, since its last step begins inside the range and ends outside.
    """,
    answer=reuse_batch,
    buggy=forgets_the_old_policy,
    probe=logits_after_reuse,
    cases=reused_batches,
    demo=show_where_reuse_stops,
    mistakes={
        "You dropped the minimum, so a ratio that strays the wrong way is lost.": (
            partial(climbs, lambda rho, psi: rho.clamp(0.8, 1.2) * psi)
        ),
        "The first epoch does nothing. Detach the old log-probabilities.": (
            keeps_the_old_graph
        ),
        "The ratios are right now, but nothing clips them.": (
            partial(climbs, lambda rho, psi: rho * psi)
        ),
        "Multiply by the weights before the minimum: a negative one swaps the order.": (
            partial(climbs, lambda rho, psi: rho.clamp(max=1.2) * psi)
        ),
    },
)


def gaussian_kl(shift: float = 0.1, std: float = 0.2, joints: int = 3) -> float:
    return joints * shift**2 / (2 * std**2)


GAUSSIAN_KL = Number(
    "gaussian-kl",
    title="The KL of a small nudge",
    difficulty="hard",
    minutes=15,
    prompt=r"""
    An arm has <<joints>> joints, each with an independent Gaussian of
    $\sigma = <<std>>$. An update moves every mean by <<shift>> and leaves $\sigma$
    alone. What is $\mathrm{KL} = \mathbb{E}_{\text{old}}[-\log \rho]$ for the joint
    action, in nats?
    """,
    hint=r"""
    Take one joint, and write $a = \mu_{\text{old}} + \sigma u$ in both log-densities.
    The noise $u$ has mean 0.
    """,
    explanation=r"""
    For one joint and a shift $d$, the constants cancel and leave
    $-\log \rho = ((\sigma u - d)^2 - (\sigma u)^2) / 2\sigma^2$. The term in $u$
    averages to zero, which leaves $d^2 / 2\sigma^2$. Log-probabilities add over the
    joints, so the total is
    $<<joints>> \cdot <<shift>>^2 / (2 \cdot <<std>>^2) = <<answer>>$. Halving $\sigma$
    makes the same shift four times as large in KL: as a policy grows precise, a fixed
    learning rate grows more daring.
    """,
    answer=gaussian_kl,
    vary={
        "shift": steps(0.04, 0.2, 0.02),
        "std": steps(0.1, 0.4, 0.05),
        "joints": range(3, 8),
    },
    mistakes={
        "That is one joint's KL. The joints' log-probabilities add.": (
            lambda shift, std, joints: gaussian_kl(shift, std, 1)
        ),
        "You lost the 2 in the Gaussian's 2σ².": (
            lambda shift, std, joints: 2 * gaussian_kl(shift, std, joints)
        ),
        "You divided by σ, where the log-density divides by σ squared.": (
            lambda shift, std, joints: gaussian_kl(shift, math.sqrt(std), joints)
        ),
    },
)


def try_ten_epochs() -> None:
    import pgkit
    from pgkit.envs.arm import Arm

    print(pgkit.compare(Arm, {"10": {"epochs": 10}}, seeds=2, updates=10, lr=0.01))


def try_more_epochs() -> None:
    import pgkit
    from pgkit.envs.arm import Arm

    variants: dict[str, dict[str, Any]] = {
        "1": {},
        "10": {"epochs": 10},
        "40": {"epochs": 40},
        "40, no clip": {"epochs": 40, "clip": None},
    }
    study = pgkit.compare(Arm, variants, seeds=4, updates=10, lr=0.01)
    for name, runs in study.items():
        last = pgkit.interval([run.history["return"][-1] for run in runs])
        kl = np.median([run.history["kl"] for run in runs])
        print(f"epochs {name:12} last return {last!s:24} median KL {kl:.3f}")


MORE_EPOCHS = Written(
    "more-epochs",
    title="How much is there in one batch?",
    difficulty="medium",
    minutes=15,
    prompt="""
    Every episode of the robot arm has 10 steps, so equal episodes are equal steps too.
    Train it for 10 updates at `lr=0.01` with 1, 10 and 40 epochs, and with 40 epochs
    and `clip=None`, on at least four seeds. Compare the last batch's return and the
    median KL, from `run.history`. Do four times the epochs give four times the gain?
    """,
    hint="What is a sample's gradient once its ratio has passed the clip?",
    explanation="""
    Ten epochs learn much faster than one at this rate. Forty add little or nothing, and
    move the policy no further than ten do: a sample that has passed the clip stops
    pushing. Removing the clip shows that it was the brake. The KL is then many times as
    large, and the last return is worse.
    """,
    scaffold=try_ten_epochs,
    demo=try_more_epochs,
)

EXERCISES = [CLIPPED_TOTAL, REWEIGHTED_RETURN, REUSE_BATCH, MORE_EPOCHS, GAUSSIAN_KL]
