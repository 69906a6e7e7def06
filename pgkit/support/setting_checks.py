"""The allowed range of every setting. Each check also makes the value plain Python."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from pgkit.support.errors import (
    check_choice,
    positive_number,
    real_number,
    true_or_false,
    whole_number,
)

if TYPE_CHECKING:
    from pgkit.estimator import Estimator
    from pgkit.settings import Settings

AVERAGES = ("episodes", "episode_steps", "batch_steps")
MAX_EPISODES_PER_UPDATE = 100_000


def check_names(kind: "type[Estimator | Settings]", names: Iterable[str]) -> None:
    """Refuse a name that is not a setting, suggesting a cure for a misspelt one."""
    for name in names:
        check_choice("setting", name, (field.name for field in fields(kind)))


def check_estimator(estimator: "Estimator") -> None:
    """Check the settings that the trainer and the audit share."""
    _check(estimator, real_number, ["gamma", "lam"], 0, 1)
    _check(estimator, true_or_false, ["gamma_t", "standardise"])
    check_choice("average", estimator.average, AVERAGES)
    discounts = estimator.gamma_t or estimator.needs("gamma") or estimator.needs_critic
    if estimator.gamma != 1 and not discounts:
        raise ValueError(
            f"gamma={estimator.gamma} would do nothing: give your advantage function "
            "a parameter named gamma."
        )


def check_batch_size(estimator: "Estimator", episodes_per_update: int) -> None:
    """Refuse a batch too small for the advantage to mean anything."""
    if estimator.advantage == "leave_one_out" and episodes_per_update < 2:
        raise ValueError(
            "advantage='leave_one_out' compares each episode with the others, so "
            "it needs episodes_per_update of 2 or more. With one episode an "
            "update, use advantage='reward_to_go'."
        )


def check_settings(s: "Settings") -> None:
    """Check the settings that only the trainer has."""

    def given(*names: str) -> list[str]:
        return [name for name in names if getattr(s, name) is not None]

    _check(s, whole_number, ["updates", "critic_steps"], 0)
    _check(s, whole_number, ["epochs", "minibatches"], 1)
    batch_sizes = ["episodes_per_update", "evaluate_episodes"]
    _check(s, whole_number, batch_sizes, 1, MAX_EPISODES_PER_UPDATE)
    _check(s, positive_number, ["lr", "critic_lr", "adam_eps", "initial_std"])
    _check(s, real_number, ["entropy_coef"], 0)
    _check(s, whole_number, given("max_episode_steps", "evaluate_every"), 1)
    _check(s, positive_number, given("clip", "max_grad_norm"))
    _check(s, real_number, given("stop_at"))
    check_batch_size(s.estimator, s.episodes_per_update)
    check_choice("activation", s.activation, ("tanh", "relu"))
    check_choice("init", s.init, ("near_uniform", "torch", "normal"))
    check_choice("optimiser", s.optimiser, ("adam", "sgd"))

    _check(s, _widths, ["hidden", "critic_hidden"])
    is_module = hasattr(s.network, "state_dict") and not isinstance(s.network, type)
    if is_module or not (s.network is None or callable(s.network)):
        raise ValueError(
            "network must be a function that makes a new module for each run, "
            "such as network=lambda inputs, outputs: nn.Linear(inputs, outputs)."
        )


def _check(
    owner: object, check: Callable[..., Any], names: list[str], *span: int
) -> None:
    for name in names:
        setattr(owner, name, check(name, getattr(owner, name), *span))


def _widths(what: str, widths: Any) -> tuple[int, ...]:
    """Layer widths as a tuple. A lone number means one layer."""
    widths = widths if np.iterable(widths) else [widths]
    return tuple(whole_number(f"Each width in {what}", width, 1) for width in widths)
