"""``Run`` and ``Study``: what training returns."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from pgkit.playing.task import EnvSource, Task
from pgkit.runs import storage, tables
from pgkit.runs.diagnostics import MEASURES
from pgkit.runs.episodes import evaluate
from pgkit.runs.flat_returns import flat_note, warn_if_flat
from pgkit.runs.learner import Learner
from pgkit.runs.recovery import recoverable
from pgkit.runs.schedule import finish, tasks_for
from pgkit.runs.unused import check_used
from pgkit.settings import Settings
from pgkit.support.errors import check_choice, true_or_false, whole_number
from pgkit.support.files import FilePath
from pgkit.support.seeding import isolated

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DIAGNOSTICS = ("return", "entropy", "kl", "explained_variance")


class Result:
    """What a run and a study can both do."""

    def __init__(self, learners: list[Learner], env: EnvSource | None) -> None:
        self._learners = learners
        self.env = env  # None after loading a run whose environment was a function
        self._functions: dict[str, int] = {}  # their fingerprint, from a checkpoint

    def resume(
        self,
        updates: int | None = None,
        *,
        env: EnvSource | None = None,
        workers: int | None = None,
        progress: bool | None = None,
        checkpoint: FilePath | None = None,
        strict: bool = True,
        **changes: Any,
    ) -> Self:
        """A copy trained for ``updates`` more updates, or to its planned end.

        The numbers are those of training without a break. ``changes`` are new
        settings, such as ``lr``, or ``stop_at=None`` to go on after solving.
        ``strict`` is as for ``evaluate``.
        """
        learners = [learner.continued(updates, changes) for learner in self._learners]
        first = self._learners[0]
        requests = [(learner.settings, changes) for learner in learners]
        check_used(requests, first.settings.keywords, first.policy.action_space)
        if updates and all(learner.stopped for learner in learners):
            raise ValueError(
                "Training has reached stop_at. To go on, use "
                f"resume(updates={updates}, stop_at=None)."
            )
        resumed = type(self)(learners, env or self.env)
        return resumed._finish(progress, workers, checkpoint, self._learners, strict)

    @property
    def finished(self) -> bool:
        """False if the stop button or an error left planned updates unmade."""
        return not any(learner.updates_owed for learner in self._learners)

    def save(self, path: FilePath) -> None:
        """Write everything that ``load`` and ``resume`` need, atomically."""
        kind = type(self).__name__
        storage.write(path, kind, self._learners, self.env, self._functions)

    def to_csv(self, path: FilePath) -> None:
        """Write one row for each training episode, with its update's measures."""
        tables.write_csv(path, self._learners)

    def summary(self) -> tables.Table:
        """A table with one row for each variant, and 95% intervals across seeds."""
        return tables.summary(self._learners)

    def plot(
        self, y: str = "return", x: str = "episodes", ax: "Axes | None" = None
    ) -> "Axes":
        """Draw the learning curve: across seeds, the mean and its 95% interval.

        Args:
            y: ``"greedy_return"``, or a key of ``Run.history``.
            x: ``"episodes"``, ``"updates"`` or ``"steps"``.
            ax: Where to draw. Left out, on a new figure.
        """
        from pgkit.draw.curves import learning_curves

        curves: dict[str, list[Any]] = {}
        for learner in self._learners:
            curve = Run([learner], self.env).curve(y, x)
            curves.setdefault(learner.variant, []).append(curve)
        return learning_curves(curves, x, y, ax)

    def plot_diagnostics(self, x: str = "updates") -> list["Axes"]:
        """Draw the return, entropy, KL and, with a critic, its explained variance."""
        from pgkit.draw.curves import panels

        with_critic = any(learner.critic for learner in self._learners)
        names = DIAGNOSTICS if with_critic else DIAGNOSTICS[:-1]
        return panels(names, lambda name, ax: self.plot(name, x, ax))

    def _finish(
        self,
        progress: bool | None,
        workers: int | None,
        checkpoint: FilePath | None,
        earlier: Sequence[Learner] = (),
        strict: bool = True,
    ) -> Self:
        if self.env is None:
            raise ValueError(
                "A file cannot hold the function that made the environment. "
                "Give it again: resume(..., env=make_env)."
            )
        if workers is not None:
            workers = whole_number("workers", workers, 1)
        with ExitStack() as stack:
            kept = save = None
            if checkpoint is not None:
                from pgkit.runs.checkpoints import Checkpoint

                kind = type(self).__name__
                kept = Checkpoint(checkpoint, kind, self._learners, self.env)
                stack.enter_context(kept.claimed())
                kept.catch_up(earlier)
                self._functions, save = kept.functions, kept.save
            tasks = tasks_for(self._learners, self.env, true_or_false("strict", strict))
            with recoverable(self, self._learners):
                finish(self._learners, tasks, progress, workers, save)
                if kept and kept.error:
                    raise kept.error
                shaped = any(task.wraps_rewards for task in tasks.values())
                warn_if_flat(self._learners, shaped)
        return self


class Run(Result):
    """One trained policy and its history.

    Attributes:
        policy: The policy after the last update.
        critic: The learned critic, or ``None``.
        seed: The run's seed.
    """

    def __init__(self, learners: list[Learner], env: EnvSource | None) -> None:
        super().__init__(learners, env)
        (learner,) = learners
        self._learner, self.seed = learner, learner.seed
        self.policy, self.critic = learner.policy, learner.critic

    @property
    def settings(self) -> Settings:
        """Every setting, with the defaults filled in."""
        return self._learner.settings

    @property
    def returns(self) -> NDArray[np.float64]:
        """Each training episode's return, in the environment's own rewards."""
        return np.concatenate(
            [np.zeros(0), *(r.returns for r in self._learner.history)]
        )

    @property
    def lengths(self) -> NDArray[np.int64]:
        """The number of steps of each training episode, in order."""
        lengths = (record.lengths for record in self._learner.history)
        return np.concatenate([np.zeros(0, dtype=np.int64), *lengths])

    @property
    def updates(self) -> int:
        """How many updates have been made."""
        return len(self._learner.history)

    @cached_property
    def solved(self) -> bool | None:
        """With ``stop_at``, whether fresh episodes confirmed it.

        Without, whether 100 new episodes average the ``reward_threshold`` that the
        environment was registered with. ``None`` if there is nothing to go by: it has
        no threshold, was made with other arguments, or was not given to ``load``.
        """
        if self.settings.stop_at is not None:
            return self._learner.stopped
        if self.env is None:
            return None
        limit = self.settings.max_episode_steps
        with isolated():
            task = Task(self.env, limit)
            if task.threshold is None or task.presentation.remembers:
                return None
        returns = evaluate(
            self.policy, self.env, seed=self.seed, max_episode_steps=limit
        )
        return bool(returns.mean() >= task.threshold)

    @property
    def history(self) -> dict[str, NDArray[np.float64]]:
        """One entry for each update, NaN where a measure does not apply.

        The keys are ``return``, ``length``, ``loss``, ``gradient_norm``, ``entropy``,
        ``kl``, ``clip_fraction`` and ``explained_variance``.
        """
        records = self._learner.history
        return {
            "return": np.array([record.returns.mean() for record in records]),
            "length": np.array([record.lengths.mean() for record in records]),
            **{
                name: np.array([r.measures[name] for r in records]) for name in MEASURES
            },
        }

    def curve(
        self, y: str = "return", x: str = "episodes"
    ) -> tuple[NDArray[Any], NDArray[Any]]:
        """The points that ``plot`` draws for this run, as ``(xs, ys)``."""
        check_choice("curve", y, ("return", "greedy_return", "length", *MEASURES))
        records = self._learner.history
        costs = {
            "episodes": [len(record.lengths) for record in records],
            "updates": [1] * len(records),
            "steps": [record.lengths.sum() for record in records],
        }
        check_choice("x axis", x, costs)
        spent = np.cumsum([0, *costs[x]])
        if y != "greedy_return":
            return spent[1:], self.history[y]
        greedy = self._learner.evaluations
        return spent[list(greedy)], np.array(list(greedy.values()))

    def __repr__(self) -> str:
        recent, advantage = self._learner.recent_returns, self.settings.advantage
        name = self.env if isinstance(self.env, str) else "your own environment"
        lines = [
            f"Run on {name}, seed {self.seed}, "
            f"advantage {getattr(advantage, '__name__', advantage)}",
            f"  {self.updates:,} updates, {len(self.returns):,} episodes, "
            f"{self.lengths.sum():,} steps",
        ]
        if len(recent):
            first = self._learner.history[0].returns.mean()
            solved = " (solved)" * self._learner.stopped
            lines.append(
                f"  mean return {first:.4g} in the first batch, {recent.mean():.4g} "
                f"in the last {len(recent)} episodes{solved}"
            )
        if owed := self._learner.updates_owed:
            lines.append(f"  unfinished: {owed:,} more updates were planned")
        if note := flat_note(self._learner):
            lines += [f"  {line}" for line in textwrap.wrap(note, 78)]
        return "\n".join(lines)


class Study(Result, Mapping[str, list[Run]]):
    """Runs of several variants on the same seeds. ``study[name]`` lists the runs.

    Like a ``Run``, it has ``summary``, ``plot``, ``plot_diagnostics``, ``resume``,
    ``save`` and ``to_csv``.
    """

    def __getitem__(self, name: str) -> list[Run]:
        own = [learner for learner in self._learners if learner.variant == str(name)]
        if not own:
            raise KeyError(f"No variant {name!r}. The variants are {list(self)}.")
        return [Run([learner], self.env) for learner in own]

    def __iter__(self) -> Iterator[str]:
        return iter(dict.fromkeys(learner.variant for learner in self._learners))

    def __len__(self) -> int:
        return len(list(iter(self)))

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()


def load(path: FilePath, env: EnvSource | None = None, **functions: Any) -> Any:
    """Open a saved ``Run`` or ``Study``. No code in the file is ever run.

    So your own functions are not in the file, and you give them again: ``network``
    to load at all, and ``env`` or ``advantage`` to resume. For a study whose
    variants differ, give ``network`` or ``advantage`` as a dict by variant name.
    """
    for name in functions:
        check_choice("argument", name, ("env", "network", "advantage"))
    saved = storage.read(path)
    kind = Run if saved.kind == "Run" else Study
    return kind(saved.learners(functions), env or saved.env)
