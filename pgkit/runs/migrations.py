"""Bring the header of an older saved file up to the present format."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym


def from_version_1(header: dict[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Version 1 knew nothing of functions, wrappers or confirming ``stop_at``."""
    spec = gym.registry.get(header["env"])
    unwrapped = spec is not None and str(spec.entry_point).startswith("gymnasium.")
    for i, run in enumerate(header["runs"]):
        normalisers, recent = run.pop("normalisers"), arrays[f"{i}/returns"][-20:]
        run["statistics"] = {"obs_rms": normalisers, "return_rms": []}
        run.setdefault("left_out", [])  # so its γ stays as it is

        if unwrapped:
            run["presentation"] = {"normalisers": 0}
        elif len(recent):
            unknown = {"wrappers": None, "sample": None}
            run["presentation"] = {**unknown, "normalisers": len(normalisers)}
        else:
            run["presentation"] = None

        # A run that had stopped, by its last 20 episodes, stays stopped.
        goal, updates = run["settings"]["stop_at"], len(arrays[f"{i}/episodes"])
        stopped = goal is not None and len(recent) == 20 and recent.mean() >= goal
        run["confirmation"] = [updates, goal] if stopped else None
    return {**header, "functions": None}
