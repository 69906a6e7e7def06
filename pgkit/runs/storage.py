"""Runs on disk: a numpy ``.npz`` archive of plain arrays, with a JSON header.

The header, ``pgkit``, holds the format version, the environment's id, its spaces
and each run's settings. Run i's arrays are named ``i/state/k`` (the tensors of
``Learner.state``), ``i/returns``, ``i/lengths``, ``i/episodes`` (a count for each
update) and ``i/measures``. The header also holds its greedy evaluations, and the
statistics of any ``NormalizeObservation`` wrapper.
"""

import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.wrappers.utils import RunningMeanStd

from pgkit.playing.task import EnvSource
from pgkit.runs.diagnostics import MEASURES
from pgkit.runs.learner import Learner, Record
from pgkit.runs.saved_spaces import space_from_data, space_to_data
from pgkit.settings import Settings
from pgkit.support.files import FilePath, atomic_write
from pgkit.support.setting_checks import check_names

FORMAT_VERSION = 1


def write(
    path: FilePath, kind: str, learners: list[Learner], env: EnvSource | None
) -> None:
    """Save a "Run" or a "Study"."""
    header = {"version": FORMAT_VERSION, "kind": kind, **_describe(learners, env)}
    arrays: dict[str, Any] = {}
    for i, (learner, run) in enumerate(zip(learners, header["runs"], strict=True)):
        history = learner.history
        run["evaluations"] = list(learner.evaluations.items())
        run["left_out"] = learner.settings.left_out
        run["normalisers"] = [
            [rms.mean.tolist(), rms.var.tolist(), rms.count, str(rms.mean.dtype)]
            for rms in learner.policy.normalisers
        ]
        arrays |= {f"{i}/state/{k}": a for k, a in enumerate(learner.snapshot())}
        arrays[f"{i}/episodes"] = np.array([len(r.returns) for r in history], int)
        arrays[f"{i}/returns"] = np.hstack([np.zeros(0), *(r.returns for r in history)])
        arrays[f"{i}/lengths"] = np.hstack(
            [np.zeros(0, int), *(r.lengths for r in history)]
        )
        arrays[f"{i}/measures"] = [[r.measures[m] for m in MEASURES] for r in history]
    text = np.frombuffer(json.dumps(header).encode(), dtype=np.uint8)
    with atomic_write(path) as file:
        np.savez(file, pgkit=text, **arrays)


def read(
    path: FilePath, functions: dict[str, Any]
) -> tuple[str, list[Learner], str | None]:
    """Open a file: its kind, its runs, and its environment's id if it had one."""
    header, arrays = _open(path)
    spaces = [space_from_data(space) for space in header["spaces"]]
    learners = []
    for i, run in enumerate(header["runs"]):
        settings = _settings(run, functions)
        learners.append(
            Learner(spaces[0], spaces[1], settings, run["seed"], run["variant"])
        )
        _fill(learners[-1], run, arrays, i)
    return header["kind"], learners, _plain_id(header["env"])


def catch_up(
    path: FilePath, learners: list[Learner], env: EnvSource, earlier: Sequence[Learner]
) -> None:
    """Bring runs up to their checkpoint, if there is one. Refuse anyone else's.

    ``earlier`` are the same runs before ``resume`` changed their settings.
    """
    if not Path(path).expanduser().exists():
        return
    header, arrays = _open(path)
    done = [len(arrays[f"{i}/episodes"]) for i in range(len(header["runs"]))]
    if done == [len(learner.history) for learner in earlier] and not _difference(
        header, _describe(earlier, env)
    ):
        return
    if difference := _difference(header, _describe(learners, env)):
        raise ValueError(
            f"The checkpoint {path} is of other work: {difference}. It was left "
            "as it is. Choose another path, or delete it to start again."
        )
    for i, (learner, run) in enumerate(zip(learners, header["runs"], strict=True)):
        if done[i] > learner.settings.updates:
            raise ValueError(
                f"The checkpoint {path} already holds {done[i]} updates, more than "
                f"the {learner.settings.updates} asked for. Open it with load."
            )
        if done[i] > len(learner.history):
            _fill(learner, run, arrays, i)


def _open(path: FilePath) -> tuple[dict[str, Any], dict[str, Any]]:
    with Path(path).expanduser().open("rb") as file:
        # Our first entry's name stands at byte 30, and survives a lost ending.
        start = file.read(39)
        file.seek(0)
        is_zip = b"PK\x03\x04".startswith(start[:4])
        if not (is_zip and b"pgkit.npy".startswith(start[30:])):
            raise ValueError(f"{path} is not a pgkit file: it was not made by save.")
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                arrays = dict(archive)
            header = json.loads(arrays["pgkit"].tobytes())
            version = int(header["version"])
        except (
            Exception
        ) as e:  # damage can trip the zip, array and JSON readers many ways
            raise ValueError(f"{path} is truncated or damaged: {e}") from e
    if version > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, from a newer pgkit; this one "
            f"reads up to version {FORMAT_VERSION}. Upgrade pgkit."
        )
    return header, arrays


def _describe(learners: Sequence[Learner], env: EnvSource | None) -> dict[str, Any]:
    policy = learners[0].policy
    runs = []
    for learner in learners:
        settings = learner.settings.keywords
        if callable(settings["advantage"]):
            settings["advantage"] = {
                "parameters": learner.settings.estimator.parameters
            }
        settings["network"] = settings["network"] and "own"
        runs.append(
            {"variant": learner.variant, "seed": learner.seed, "settings": settings}
        )
    spaces = [space_to_data(s) for s in (policy.observation_space, policy.action_space)]
    text = json.dumps(
        {"env": _plain_id(env), "spaces": spaces, "runs": runs}, default=int
    )
    return dict(json.loads(text))  # as it will read back, with lists for tuples


def _plain_id(env: object) -> str | None:
    # Gymnasium imports the module in an id such as "module:Env-v0", which runs code.
    return env.split(":")[-1] if isinstance(env, str) else None


def _difference(saved: dict[str, Any], wanted: dict[str, Any]) -> str | None:
    """The first thing that two descriptions disagree on, apart from their length."""
    if saved["spaces"] != wanted["spaces"]:
        return "its environment has other spaces"
    pairs = [("env", saved["env"], wanted["env"])]
    pairs.append(("the number of runs", len(saved["runs"]), len(wanted["runs"])))
    for old, new in zip(saved["runs"], wanted["runs"], strict=False):
        pairs += [(name, old[name], new[name]) for name in ("variant", "seed")]
        pairs += [(n, old["settings"][n], v) for n, v in new["settings"].items()]
    for name, old, new in pairs:
        if old != new and name != "updates":
            return f"there {name} is {old!r}, and here {new!r}"
    return None


def _settings(run: dict[str, Any], functions: dict[str, Any]) -> Settings:
    def given(name: str) -> Any:
        own = functions.get(name)
        return own.get(run["variant"]) if isinstance(own, Mapping) else own

    settings = dict(run["settings"])
    if settings["network"]:
        if given("network") is None:
            raise ValueError(
                "This run used your own network, and a file holds no code. "
                "Give the function again: pgkit.load(path, network=make_network)."
            )
        settings["network"] = given("network")
    if isinstance(settings["advantage"], dict):
        parameters = settings["advantage"]["parameters"]
        settings["advantage"] = given("advantage") or _absent_advantage(parameters)
    check_names(Settings, settings)
    made = Settings(**settings)
    made.left_out = run.get("left_out", [])  # 0.1.0 did not say, so its γ stays
    return made


def _absent_advantage(parameters: list[str]) -> Callable[..., Any]:
    """Stands in for the user's function, with its parameters, until it is needed."""

    def your_own(*_: Any, **__: Any) -> Any:
        raise ValueError(
            "This run used your own advantage function, and a file holds no code. "
            "Give the function again: resume(..., advantage=my_advantage)."
        )

    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    named = [inspect.Parameter(n, kind, default=None) for n in ["_", *parameters]]
    your_own.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
    return your_own


def _fill(
    learner: Learner, run: dict[str, Any], arrays: Mapping[str, Any], i: int
) -> None:
    shapes = [tuple(tensor.shape) for tensor in learner.state]
    state: list[Any] = []
    while (name := f"{i}/state/{len(state)}") in arrays:
        state.append(arrays[name])
    if [array.shape for array in state] != shapes:
        raise ValueError("The saved weights do not fit this network's shape.")
    learner.restore(state)
    ends = arrays[f"{i}/episodes"].cumsum()
    returns, lengths = (
        np.split(arrays[f"{i}/{n}"], ends) for n in ("returns", "lengths")
    )
    learner.history = [
        Record(returns[k], lengths[k], dict(zip(MEASURES, row, strict=True)))
        for k, row in enumerate(arrays[f"{i}/measures"].tolist())
    ]
    learner.evaluations = dict(run["evaluations"])
    learner.policy.normalisers = [_normaliser(*saved) for saved in run["normalisers"]]


def _normaliser(mean: Any, var: Any, count: float, dtype: str) -> Any:
    rms = RunningMeanStd(epsilon=count)  # type: ignore[no-untyped-call]
    rms.mean, rms.var = np.array(mean, dtype), np.array(var, dtype)
    return rms
