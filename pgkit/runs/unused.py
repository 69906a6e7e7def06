"""Refuse a setting that would change nothing, and so would mislabel the results."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from gymnasium import Space, spaces

from pgkit.settings import Settings
from pgkit.support.errors import real_number

STD_LIMITS = math.exp(-10), math.exp(10)  # where GaussianHead.std clamps σ


def check_used(
    requests: Iterable[tuple[Settings, Iterable[str]]],
    before: Mapping[str, Any],
    actions: Space[Any],
) -> None:
    """Each request is a variant's settings, and the names that the user gave it.

    A setting passes if one variant that was given it can use it, or if it has
    the value that it had ``before``.
    """
    used, idle = set(), {}
    for settings, names in requests:
        reasons = _unusable(settings, actions)
        for name in names:
            if name not in reasons:
                used.add(name)
            elif (value := getattr(settings, name)) != before[name]:
                idle[name] = f"{name}={value!r} would do nothing: {reasons[name]}."
        if "initial_std" in names:
            real_number("initial_std", settings.initial_std, *STD_LIMITS)
    for name, complaint in idle.items():
        if name not in used:
            raise ValueError(complaint)


def _unusable(s: Settings, actions: Space[Any]) -> dict[str, str]:
    no_critic = "no critic is learned without an advantage such as 'gae'"
    rules = [
        (not s.has_critic, "critic_hidden critic_lr critic_steps", no_critic),
        (not (s.has_critic or s.estimator.needs("lam")), "lam", no_critic),
        (s.gamma == 1, "gamma_t", "gamma is 1"),
        (not s.reuses_batches, "clip", "it needs epochs or minibatches above 1"),
        (not s.hidden, "activation", "there is no hidden layer"),
        (s.network is not None, "hidden activation init", "network replaces it"),
        (not isinstance(actions, spaces.Box), "initial_std", "it is for Box actions"),
        (s.optimiser != "adam", "adam_eps", "the optimiser is not Adam"),
        (not s.evaluate_every, "evaluate_episodes", "it needs evaluate_every"),
    ]
    return {n: why for holds, names, why in rules if holds for n in names.split()}
