"""A file that is kept up to date during training, and from which it can continue."""

import hashlib
import os
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from filelock import FileLock, Timeout

from pgkit.playing.task import EnvSource
from pgkit.runs import storage
from pgkit.runs.fingerprints import Fingerprint, fingerprint
from pgkit.runs.learner import Learner
from pgkit.support import files


class Checkpoint:
    """The checkpoint of a "Run" or a "Study"."""

    def __init__(
        self, path: files.FilePath, kind: str, learners: list[Learner], env: EnvSource
    ) -> None:
        self.path, self.kind = files.full_path(path), kind
        self.learners, self.env = learners, env
        self.functions = self._fingerprint()
        self.error: OSError | None = None  # of the latest save

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Keep other processes of this machine from using the same file."""
        if files.is_stream(self.path):
            raise ValueError(f"A checkpoint must be a plain file; {self.path} is not.")
        files.check_writable(self.path)
        # The system frees the lock if we are killed, and it leaves no file beside ours.
        name = hashlib.sha256(os.fsencode(Path.home()) + bytes(self.path)).hexdigest()
        lock = FileLock(Path(tempfile.gettempdir(), f"pgkit-{name[:24]}.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise ValueError(
                f"The checkpoint {self.path} is in use by training that is still going "
                "on. Stop that, or choose another path."
            ) from None
        try:
            files.remove_drafts(self.path)
            yield
        finally:
            lock.release()

    def catch_up(self, earlier: Sequence[Learner]) -> None:
        """Bring the runs up to the file, if there is one. Refuse anyone else's.

        ``earlier`` are the same runs before ``resume`` changed their settings.
        """
        if not (self.path.exists() and self.path.stat().st_size):
            return
        saved = storage.read(self.path)
        if len(earlier) == len(saved.runs) and all(map(_same, saved.runs, earlier)):
            return
        if difference := self._difference(saved):
            raise ValueError(
                f"The checkpoint {self.path} is of other work: {difference}. It was "
                "left as it is. Choose another path, or delete it to start again. To "
                "continue it anyway, use pgkit.load(path, ...).resume(checkpoint=path)."
            )
        for learner, run in zip(self.learners, saved.runs, strict=True):
            if len(run.history) > learner.settings.updates:
                raise ValueError(
                    f"The checkpoint {self.path} already holds {len(run.history)} "
                    f"updates, more than the {learner.settings.updates} asked for. "
                    "Open it with load."
                )
            if len(run.history) > len(learner.history):
                run.fill(learner)

    def save(self) -> None:
        """Write the file. If the disk is full, training goes on and we try again."""
        if not any(learner.history for learner in self.learners):
            return
        # A value that training changes, such as a counter, says nothing about the code.
        now = self._fingerprint()
        for name, _ in self.functions.items() - now.items():
            del self.functions[name]
        try:
            storage.write(self.path, self.kind, self.learners, self.env, self.functions)
            self.error = None
        except OSError as error:
            if self.error is None:
                warnings.warn(f"The checkpoint was not written: {error}", stacklevel=1)
            self.error = error

    def _fingerprint(self) -> Fingerprint:
        things: dict[str, Any] = {}
        if not isinstance(self.env, str):
            things["env"] = self.env
        elif (spec := gym.registry.get(self.env.split(":")[-1])) and not str(
            spec.entry_point
        ).startswith("gymnasium."):
            maker: Any = spec.entry_point
            if isinstance(maker, str):
                maker = gym.envs.registration.load_env_creator(maker)
            things["env"] = maker, spec.kwargs, spec.max_episode_steps
        for learner in self.learners:
            for name in ("advantage", "network"):
                if callable(function := getattr(learner.settings, name)):
                    things[f"{learner.variant} {name}".strip()] = function
        return fingerprint(things)

    def _difference(self, saved: storage.Saved) -> str | None:
        """The first thing that tells the file from our runs, apart from its length."""
        policy = self.learners[0].policy
        if saved.spaces != (policy.observation_space, policy.action_space):
            return "its environment has other spaces"
        pairs: list[tuple[str, Any, Any]] = [
            ("env", saved.env, storage.plain_id(self.env)),
            ("the number of runs", len(saved.runs), len(self.learners)),
        ]
        for run, learner in zip(saved.runs, self.learners, strict=False):
            pairs += [("variant", run.variant, learner.variant)]
            pairs += [("seed", run.seed, learner.seed)]
            new = storage.plain_settings(learner.settings)
            pairs += [(name, run.settings[name], new[name]) for name in new]
        for name, there, here in pairs:
            if there != here and name != "updates":
                return f"there {name} is {there!r}, and here {here!r}"
        if not all(map(_agree, saved.runs, self.learners)):
            return "its episodes are not this run's"
        if saved.functions is None:  # format 1 cannot say
            return None
        if self.functions and not saved.functions:
            return "it was not written as a checkpoint of these functions"
        for name, checksum in self.functions.items():
            if saved.functions.get(name, checksum) != checksum:
                return f"your {name} has changed since"
        return None


def _agree(run: storage.SavedRun, learner: Learner) -> bool:
    """Whether the two histories are the same, as far as both go."""
    return all(
        np.array_equal(old.returns, new.returns)
        for old, new in zip(run.history, learner.history, strict=False)
    )


def _same(run: storage.SavedRun, learner: Learner) -> bool:
    """Whether the file holds this very run."""
    return (
        len(run.history) == len(learner.history)
        and _agree(run, learner)
        and all(map(np.array_equal, run.state, learner.snapshot()))
    )
