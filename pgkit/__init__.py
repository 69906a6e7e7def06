"""Policy gradients, small enough to read and fast enough to run on many seeds.

>>> import pgkit
>>> run = pgkit.train("CartPole-v1", seed=0)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pgkit.support.lazy import submodule

if TYPE_CHECKING:
    from pgkit.lab import check
    from pgkit.runs.episodes import evaluate, play
    from pgkit.runs.launch import compare, train
    from pgkit.runs.recipes import RECIPES
    from pgkit.runs.recovery import recover
    from pgkit.runs.results import Run, Study, load
    from pgkit.support.errors import TrainingError
    from pgkit.support.stats import interval

# Names are imported on first use: torch takes a second to load, and checking an
# exercise or auditing an estimator does not need it.
_HOMES = {
    "RECIPES": "pgkit.runs.recipes",
    "Run": "pgkit.runs.results",
    "Study": "pgkit.runs.results",
    "TrainingError": "pgkit.support.errors",
    "check": "pgkit.lab",
    "compare": "pgkit.runs.launch",
    "evaluate": "pgkit.runs.episodes",
    "interval": "pgkit.support.stats",
    "load": "pgkit.runs.results",
    "play": "pgkit.runs.episodes",
    "recover": "pgkit.runs.recovery",
    "train": "pgkit.runs.launch",
}
__all__ = [
    "RECIPES",
    "Run",
    "Study",
    "TrainingError",
    "check",
    "compare",
    "evaluate",
    "interval",
    "load",
    "play",
    "recover",
    "train",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    return submodule("pgkit", name)


def __dir__() -> list[str]:
    return [*__all__, "advantages", "draw", "envs", "exact"]
