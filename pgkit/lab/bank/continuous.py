"""Exercises for the chapter on continuous and joint actions."""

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


def stepped_mean(sample: float = 1.4, std: float = 0.5, psi: int = 2) -> float:
    return 0.2 + 0.1 * psi * (sample - 0.2) / std**2


STEPPED_MEAN = Number(
    "stepped-mean",
    title="One step for a Gaussian's mean",
    difficulty="easy",
    minutes=5,
    prompt=r"""
    A Gaussian policy has $\mu = 0.2$ and $\sigma = <<std>>$, and $\mu$ is itself a
    parameter. It draws <<sample>>. Actions must lie between $-1$ and $1$, so the
    environment receives 1. The step gets the weight $\Psi = <<psi>>$. What is $\mu$
    after one step of plain gradient ascent on this sample, with learning rate 0.1?
    """,
    hint=r"The score for the mean is $(a - \mu) / \sigma^2$. Which number is $a$?",
    explanation=r"""
    The score is taken at the sample, not at the clipped action. So the new mean is
    $0.2 + 0.1 \cdot <<psi>> \cdot (<<sample>> - 0.2) / <<std>>^2 = <<answer>>$.
    """,
    answer=stepped_mean,
    vary={
        "sample": steps(1.1, 2.0, 0.1),
        "std": steps(0.5, 0.9, 0.1),
        "psi": range(1, 7),
    },
    mistakes={
        "You used the clipped action. Use the number that was drawn.": (
            lambda sample, std, psi: stepped_mean(1, std, psi)
        ),
        "You divided by σ. The score divides by σ squared.": (
            lambda sample, std, psi: stepped_mean(sample, std**0.5, psi)
        ),
        "You stepped downhill. Ascent adds the gradient.": (
            lambda sample, std, psi: stepped_mean(sample, std, -psi)
        ),
    },
)


def joint_log_density(actions: Array, means: Array, log_stds: Array) -> Array:
    """One log-density for each step, of shape [steps].

    actions and means have shape [steps, joints], and log_stds has shape [joints].
    """
    u = (actions - means) / np.exp(log_stds)
    each_joint = -0.5 * u**2 - log_stds - 0.5 * np.log(2 * np.pi)
    return np.asarray(each_joint.sum(axis=1))


def gaussian_steps(rng: np.random.Generator) -> Cases:
    for shape in ((1, 1), (1, 2), (3, 2), (2, 2), (50, 7)):
        actions, means = rng.normal(size=(2, *shape)).round(1)
        yield actions, means, -rng.uniform(0.2, 1.5, shape[1]).round(1)


def show_a_positive_log_density() -> None:
    at_the_mean = np.zeros((1, 2))
    print(joint_log_density(at_the_mean, at_the_mean, np.log([0.1, 0.1])))


JOINT_LOG_DENSITY = Function(
    "joint-log-density",
    title="The log-density of a joint action",
    difficulty="medium",
    minutes=10,
    prompt=r"""
    Each joint of an arm draws its action independently from a Gaussian of its own.
    Write `joint_log_density`, which gives $\log \pi(a \mid s)$ for each step, constants
    included. Do not use `torch.distributions`.
    """,
    hint=r"""
    For one joint it is $-u^2/2 - \log \sigma - \tfrac12 \log 2\pi$, with
    $u = (a - \mu)/\sigma$. What do logarithms do when densities multiply?
    """,
    explanation=r"""
    Work out each joint's log-density and add along the joints' axis. The term
    $-\log \sigma$ matters: without it, widening the bell would seem to make every
    action more likely. The example prints a positive number, since a narrow density
    is higher than 1.
    """,
    answer=joint_log_density,
    cases=gaussian_steps,
    demo=show_a_positive_log_density,
    forbidden={"The task is to write the formula yourself.": ["torch.distributions.*"]},
    mistakes={
        "You average over the joints. Their log-densities add.": (
            lambda a, m, s: joint_log_density(a, m, s) / len(s)
        ),
        "You left out −log σ, which keeps the area under the bell at 1.": (
            lambda a, m, s: joint_log_density(a, m, s) + s.sum()
        ),
        "You left out the constant −log(2π)/2 of each joint.": (
            lambda a, m, s: joint_log_density(a, m, s) + len(s) * np.log(2 * np.pi) / 2
        ),
        "You return one number for each joint. A step has one log-density: add them.": (
            lambda a, m, s: (
                -0.5 * ((a - m) / np.exp(s)) ** 2 - s - np.log(2 * np.pi) / 2
            )
        ),
    },
)


def act_and_score(means: Tensor, std: float, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Actions in [-1, 1] for the environment, and log-probabilities for the loss.

    means and noise have shape [steps], and the noise is standard Gaussian.
    """
    samples = (means + std * noise).detach()
    u = (samples - means) / std
    log_probs = -0.5 * u**2 - math.log(std * math.sqrt(2 * math.pi))
    return samples.clamp(-1, 1), log_probs


def scores_what_was_sent(
    means: Tensor, std: float, noise: Tensor
) -> tuple[Tensor, Tensor]:
    """Actions in [-1, 1] for the environment, and log-probabilities for the loss.

    means and noise have shape [steps], and the noise is standard Gaussian.
    """
    actions = (means + std * noise).detach().clamp(-1, 1)
    u = (actions - means) / std
    log_probs = -0.5 * u**2 - math.log(std * math.sqrt(2 * math.pi))
    return actions, log_probs


def sends_the_sample(means: Tensor, std: float, noise: Tensor) -> tuple[Tensor, Tensor]:
    return means + std * noise, act_and_score(means, std, noise)[1]


def clips_the_mean(means: Tensor, std: float, noise: Tensor) -> tuple[Tensor, Tensor]:
    return act_and_score(means.clamp(-1, 1), std, noise)


def keeps_the_graph(means: Tensor, std: float, noise: Tensor) -> tuple[Tensor, Tensor]:
    actions, log_probs = act_and_score(means, std, noise)
    return actions, log_probs.detach() + 0 * means


def actions_and_scores(
    function: Any, means: list[float], std: float, noise: list[float]
) -> dict[str, Any]:
    leaves = torch.tensor(means, dtype=torch.float64, requires_grad=True)
    actions, log_probs = function(leaves.clone(), std, leaves.new_tensor(noise))
    # The zero term gives a gradient of 0, not an error, if the means were never used.
    (log_probs.sum() + 0 * leaves.sum()).backward()
    return {"actions": actions, "log_probs": log_probs, "gradient": leaves.grad}


def noisy_means(rng: np.random.Generator) -> Cases:
    yield [0.0], 0.5, [1.0]
    yield [0.5], 0.5, [round(rng.uniform(1.5, 3), 1)]
    yield [-1.5, 0.2], 0.5, [2.0, round(rng.uniform(-3, 3), 1)]
    yield rng.normal(size=40).round(2).tolist(), 0.7, rng.normal(size=40).tolist()


ACT_AND_SCORE = Bug(
    "act-and-score",
    title="Fine until the motor works hard",
    difficulty="medium",
    minutes=10,
    prompt="""
    An agent built on this function estimates its gradient well on gentle tasks. On
    tasks that need the motor's full strength, the estimate is biased. Repair the
    function. The environment must still get actions between −1 and 1.
    """,
    hint="Try a mean of 0.5, σ = 0.5 and a noise of 3. What did the policy draw?",
    explanation="""
    It took the log-probability of the clipped action, which was not drawn from the
    Gaussian, so the score no longer averaged to zero. Keep two numbers: the sample for
    the log-probability, and a clipped copy for the environment. The sample must stay
    detached.
    """,
    answer=act_and_score,
    buggy=scores_what_was_sent,
    probe=actions_and_scores,
    cases=noisy_means,
    mistakes={
        "The log-probabilities are right, but the actions are no longer clipped.": (
            sends_the_sample
        ),
        "You clip the mean, which changes the policy and cuts off its gradient.": (
            clips_the_mean
        ),
        "No gradient reaches the mean. Detach the sample, then subtract the mean.": (
            keeps_the_graph
        ),
    },
)


def best_std(distance: float = 0.9, width: float = 0.3) -> float:
    return math.sqrt(distance**2 - width**2)


BEST_STD = Number(
    "best-std",
    title="How wide should the bell be?",
    difficulty="hard",
    minutes=15,
    prompt=r"""
    A one-step game pays $R(a) = e^{-a^2 / 2w^2}$, a hill of width $w = <<width>>$ at 0.
    For a Gaussian policy its expected reward is

    $$
    J = \frac{w}{\sqrt{w^2 + \sigma^2}}
    \exp\left(-\frac{\mu^2}{2(w^2 + \sigma^2)}\right).
    $$

    The mean is held at $\mu = <<distance>>$, and only $\sigma$ learns. Where does
    $\sigma$ settle?
    """,
    hint=r"Put $v = w^2 + \sigma^2$, and find where $\log J$ has zero slope in $v$.",
    explanation=r"""
    With $v = w^2 + \sigma^2$, we have $\log J = \log w - \tfrac12 \log v - \mu^2 / 2v$.
    Its slope is $-1/2v + \mu^2/2v^2$, which is positive below $v = \mu^2$ and negative
    above. So $\sigma^2 = \mu^2 - w^2$, and
    $\sigma = \sqrt{<<distance>>^2 - <<width>>^2} = <<answer>>$. The policy keeps about
    as much noise as its aim is wrong, and wants none once $|\mu| \le w$.
    """,
    answer=best_std,
    vary={"distance": steps(0.7, 1.6, 0.05), "width": steps(0.3, 0.6, 0.025)},
    mistakes={
        "That is σ squared. Take the square root.": lambda distance, width: (
            distance**2 - width**2
        ),
        "That is the square root of w² + σ². Take away the hill's own width first.": (
            lambda distance, width: distance
        ),
        "Noise only costs near the top. From here, it is how the hill is reached.": (
            lambda distance, width: 0.0
        ),
    },
)


def try_one_initial_std() -> None:
    import pgkit
    from pgkit.envs.arm import Arm

    variants = {"0.5": {"initial_std": 0.5}}
    print(pgkit.compare(Arm, variants, seeds=2, lr=0.01, updates=30))


def try_three_initial_stds() -> None:
    import pgkit
    from pgkit.envs.arm import Arm

    variants = {str(std): {"initial_std": std} for std in (0.01, 0.5, 10)}
    print(pgkit.compare(Arm, variants, seeds=4, lr=0.01, updates=30))

    class OneTarget(Arm):  # the control: no episode is luckier than another
        def reset(self, **ignored: Any) -> Any:
            return super().reset(seed=0)

    print("\nWith the same target in every episode:")
    print(pgkit.compare(OneTarget, variants, seeds=4, lr=0.01, updates=30))


FIRST_STD = Written(
    "first-std",
    title="Too little noise, or too much",
    difficulty="medium",
    minutes=15,
    prompt="""
    Train the robot arm with `initial_std` at 0.01, 0.5 and 10, on at least four seeds.
    The unit is half the range of an action. Predict which does best. Then
    explain what you find: what goes wrong at each extreme?
    """,
    hint="""
    What share of the samples is clipped when σ is 10? When σ is 0.01, how much of the
    difference between two episodes' returns is due to their actions, and how much to
    their targets?
    """,
    explanation="""
    The middle value wins, and both extremes learn little. With σ = 0.01 the actions
    barely differ, so returns differ almost only by the luck of the target. The control
    takes that luck away, and then the tiny σ does best of all. It does not rescue
    σ = 10, where over nine samples in ten are clipped, and the joints jerk at full
    speed. Adam changes log σ by at most about the learning rate in each update, so 30
    updates leave either σ near where it began.
    """,
    scaffold=try_one_initial_std,
    demo=try_three_initial_stds,
)

EXERCISES = [STEPPED_MEAN, JOINT_LOG_DENSITY, ACT_AND_SCORE, FIRST_STD, BEST_STD]
