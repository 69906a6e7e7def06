"""Runs on disk: a numpy ``.npz`` archive of plain arrays, with a JSON header.

The header, ``pgkit``, holds the format version, the environment's id, its spaces
and, in a checkpoint, the fingerprint of the user's functions. For each run it holds
the settings, which of them were ``left_out``, the greedy evaluations, the latest
confirmation of ``stop_at``, the presentation of its observations and the statistics
of its normalising wrappers. Run i's arrays are named ``i/state/k`` (the tensors of
``Learner.state``), ``i/returns``, ``i/lengths``, ``i/episodes`` (a count for each
update) and ``i/measures``.
"""

import inspect
import io
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space
from gymnasium.wrappers.utils import RunningMeanStd

from pgkit.playing.presentation import Presentation
from pgkit.playing.task import EnvSource
from pgkit.playing.wrapping import NORMALISERS
from pgkit.runs.diagnostics import MEASURES
from pgkit.runs.learner import Confirmation, Learner, Record
from pgkit.runs.migrations import from_version_1
from pgkit.runs.saved_spaces import space_from_data, space_to_data
from pgkit.settings import Settings
from pgkit.support.errors import check_choice, whole_number
from pgkit.support.files import FilePath, atomic_write, full_path

FORMAT_VERSION = 2


class SavedRun:
    """One run of a file. Whatever is missing or inconsistent raises an error here."""

    def __init__(self, data: dict[str, Any], arrays: Mapping[str, Any], i: int) -> None:
        self.variant, self.seed = data["variant"] + "", data["seed"]
        whole_number("seed", self.seed, 0)
        self.settings = {n: data["settings"][n] for n in Settings.__dataclass_fields__}
        self.left_out = list(data["left_out"])
        self.settings_with({"network": _absent_network})

        self.state = [arrays[f"{i}/state/0"]]
        while (name := f"{i}/state/{len(self.state)}") in arrays:
            self.state.append(arrays[name])
        self.history = _history(arrays, i)
        self.evaluations = {int(k): float(mean) for k, mean in data["evaluations"]}
        tried, seen = data["confirmation"], data["presentation"]
        self.confirmation = tried and Confirmation(int(tried[0]), float(tried[1]))
        self.presentation = seen and Presentation(**seen)
        self.statistics = {
            name: [_normaliser(*saved) for saved in data["statistics"][name]]
            for name in NORMALISERS
        }

    def settings_with(self, functions: Mapping[str, Any]) -> Settings:
        """The settings, with the functions that the user has given again."""

        def given(name: str) -> Any:
            own = functions.get(name)
            return own.get(self.variant) if isinstance(own, Mapping) else own

        settings = dict(self.settings)
        if settings["network"]:
            settings["network"] = given("network") or _absent_network()
        if isinstance(settings["advantage"], dict):
            parameters = settings["advantage"]["parameters"]
            settings["advantage"] = given("advantage") or _absent_advantage(parameters)
        made = Settings(**settings)
        made.left_out = self.left_out
        return made

    def fill(self, learner: Learner) -> None:
        """Give a learner all that this run had learned and recorded."""
        if [array.shape for array in self.state] != [t.shape for t in learner.state]:
            raise ValueError(
                "The saved weights do not fit this network's shape: the file is "
                "damaged, or the function that you gave is not the one that made it."
            )
        learner.restore(self.state)
        learner.history, learner.evaluations = self.history, self.evaluations
        learner.confirmation = self.confirmation
        learner.policy.statistics = self.statistics
        learner.policy.presentation = self.presentation


class Saved(NamedTuple):
    """What a file holds."""

    kind: str
    env: str | None
    spaces: tuple[Space[Any], Space[Any]]
    functions: dict[str, int] | None
    runs: list[SavedRun]

    def learners(self, functions: Mapping[str, Any]) -> list[Learner]:
        """The runs, ready to use."""
        learners = []
        for run in self.runs:
            settings = run.settings_with(functions)
            learners.append(Learner(*self.spaces, settings, run.seed, run.variant))
            run.fill(learners[-1])
        return learners


def write(
    path: FilePath,
    kind: str,
    learners: list[Learner],
    env: EnvSource | None,
    functions: dict[str, int],
) -> None:
    """Save a "Run" or a "Study"."""
    spaces = learners[0].policy.observation_space, learners[0].policy.action_space
    header = {
        "version": FORMAT_VERSION,
        "kind": kind,
        "env": plain_id(env),
        "spaces": list(map(space_to_data, spaces)),
        "functions": functions,
        "runs": list(map(_describe, learners)),
    }
    arrays: dict[str, Any] = {}
    for i, learner in enumerate(learners):
        history = learner.history
        arrays |= {f"{i}/state/{k}": a for k, a in enumerate(learner.snapshot())}
        arrays[f"{i}/episodes"] = np.array([len(r.returns) for r in history], int)
        arrays[f"{i}/returns"] = np.hstack([np.zeros(0), *(r.returns for r in history)])
        arrays[f"{i}/lengths"] = np.hstack(
            [np.zeros(0, int), *(r.lengths for r in history)]
        )
        arrays[f"{i}/measures"] = [[r.measures[m] for m in MEASURES] for r in history]
    text = np.frombuffer(json.dumps(header, default=int).encode(), dtype=np.uint8)
    with atomic_write(path) as file:
        np.savez(file, pgkit=text, **arrays)


def read(path: FilePath) -> Saved:
    """Open a file of any version, or say what is wrong with it."""
    with full_path(path).open("rb") as file:
        # Our first entry's name stands at byte 30, and survives a lost ending.
        start = file.read(39)
        is_zip = b"PK\x03\x04".startswith(start[:4])
        if not (is_zip and b"pgkit.npy".startswith(start[30:])):
            raise ValueError(f"{path} is not a pgkit file, or its start is damaged.")
        contents = io.BytesIO(start + file.read())
    try:
        with np.lib.npyio.NpzFile(contents, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(arrays["pgkit"].tobytes())
        if (version := header["version"]) <= FORMAT_VERSION:
            return _parse(header, arrays)
    except Exception as error:  # damage can trip each reader in many ways
        why = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} is truncated or damaged: {why}") from error
    raise ValueError(
        f"{path} has format version {version}, from a newer pgkit; this one "
        f"reads up to version {FORMAT_VERSION}. Upgrade pgkit."
    )


def plain_id(env: object) -> str | None:
    """Gymnasium imports the module in an id like "module:Env-v0", which runs code."""
    return env.split(":")[-1] if isinstance(env, str) else None


def plain_settings(settings: Settings) -> dict[str, Any]:
    """The settings as they will read back: no functions, and lists for tuples."""
    plain = settings.keywords | {"network": None if settings.network is None else "own"}
    if callable(settings.advantage):
        plain["advantage"] = {"parameters": settings.estimator.parameters}
    return dict(json.loads(json.dumps(plain)))


def _describe(learner: Learner) -> dict[str, Any]:
    seen = learner.policy.presentation
    return {
        "variant": learner.variant,
        "seed": learner.seed,
        "settings": plain_settings(learner.settings),
        "left_out": learner.settings.left_out,
        "evaluations": list(learner.evaluations.items()),
        "confirmation": learner.confirmation,
        "presentation": seen and seen._asdict(),
        "statistics": {
            name: [
                [rms.mean.tolist(), rms.var.tolist(), rms.count, str(rms.mean.dtype)]
                for rms in kept
            ]
            for name, kept in learner.policy.statistics.items()
        },
    }


def _parse(header: dict[str, Any], arrays: Mapping[str, Any]) -> Saved:
    if whole_number("version", header["version"], 1) == 1:
        header = from_version_1(header, arrays)
    check_choice("kind", header["kind"], ("Run", "Study"))
    runs = [SavedRun(run, arrays, i) for i, run in enumerate(header["runs"])]
    if not runs or f"{len(runs)}/state/0" in arrays:
        raise ValueError("a run is missing.")
    if header["kind"] == "Run" and len(runs) > 1:
        raise ValueError("one run has become several.")
    seen, done = map(space_from_data, header["spaces"])
    env = plain_id(header["env"])
    return Saved(header["kind"], env, (seen, done), header["functions"], runs)


def _history(arrays: Mapping[str, Any], i: int) -> list[Record]:
    ends = np.append(0, arrays[f"{i}/episodes"]).cumsum()
    returns, lengths, measures = (
        arrays[f"{i}/{name}"] for name in ("returns", "lengths", "measures")
    )
    if not (returns.shape == lengths.shape == (ends[-1],)):
        raise ValueError("its episodes do not add up.")
    return [
        Record(returns[a:b], lengths[a:b], dict(zip(MEASURES, row, strict=True)))
        for a, b, row in zip(ends[:-1], ends[1:], measures.tolist(), strict=True)
    ]


def _normaliser(mean: Any, var: Any, count: float, dtype: str) -> Any:
    rms = RunningMeanStd(epsilon=count)  # type: ignore[no-untyped-call]
    rms.mean, rms.var = np.array(mean, dtype), np.array(var, dtype)
    return rms


def _absent_network(*_: int) -> Any:
    raise ValueError(
        "This run used your own network, and a file holds no code. "
        "Give the function again: pgkit.load(path, network=make_network)."
    )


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
