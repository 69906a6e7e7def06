"""Copies of any environment, stepped one by one, with checks on what they return."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pgkit.playing.limits import check_progress
from pgkit.playing.observations import Features, encode
from pgkit.playing.seats import Flags, Outcome, Seat
from pgkit.playing.task import OLD_GYM, Task
from pgkit.playing.wrapping import (
    Env,
    RewardMeter,
    forget_last_episode,
    one_number,
    share_statistics,
)
from pgkit.support.errors import TrainingError

VALUES_RETURNED = {"reset": 2, "step": 5}


class Copies:
    """Ordinary environments. Unlike a ``SyncVectorEnv``, ended ones cost nothing."""

    def __init__(
        self, task: Task, for_env: Callable[[NDArray[Any]], list[Any]]
    ) -> None:
        self.task, self.for_env = task, for_env
        self.seats: Sequence[Seat] = ()
        # Each run keeps its own, since a wrapper may remember earlier episodes.
        self.owned: dict[Hashable, list[Env]] = {}
        self.meters: dict[int, RewardMeter] = {}  # by the copy's id

    def reset(self) -> Features:
        """Start an episode in each row of each seat."""
        self.steps, self.largest = 0, max(seat.episodes for seat in self.seats)
        self.envs = [env for seat in self.seats for env in self._copies_for(seat)]
        draws = [seat.rng.integers(2**31, size=seat.episodes) for seat in self.seats]
        rows, seeds = list(range(len(self.envs))), np.hstack(draws).tolist()
        results = self._call("reset", _reset, rows, seeds)
        self.paid: list[list[float]] = []
        if self.meters:
            for env in self.envs:
                forget_last_episode(env)
                self.meters[id(env)].take()
        return self._encode([observation for observation, _ in results], rows)

    def step(self, actions: NDArray[Any], running: Flags) -> Outcome:
        """Step the copies whose episodes are still running."""
        check_progress(self.task, self.largest, self.steps)
        self.steps += 1
        live = running.nonzero()[0]
        rows, moves = live.tolist(), self.for_env(actions[live])
        results = self._call("step", lambda env, move: env.step(move), rows, moves)
        seen, paid, ended, cut_short, _ = zip(*results, strict=True)

        observations = np.zeros((len(running), self.task.features), dtype=np.float32)
        rewards = np.zeros(len(running))
        terminated, truncated = np.zeros((2, len(running)), dtype=bool)
        observations[live] = self._encode(seen, rows)
        rewards[live] = self._each("reward", one_number, paid, rows)
        terminated[live] = self._each("terminated", bool, ended, rows)
        truncated[live] = self._each("truncated", bool, cut_short, rows)
        self._check_finite("reward", rewards[live], rows)
        if self.meters:
            self.paid.append([self.meters[id(env)].take() for env in self.envs])
        return observations, rewards, terminated, truncated

    def own_rewards(self) -> list[NDArray[np.float64]]:
        """For each seat, [episodes, time]: the rewards beneath the reward wrappers."""
        ends = np.cumsum([seat.episodes for seat in self.seats])
        return np.split(np.array(self.paid).T, ends[:-1])

    def close(self) -> None:
        """Close every copy."""
        for copies in self.owned.values():
            for env in copies:
                env.close()

    def _copies_for(self, seat: Seat) -> list[Env]:
        key = seat.owner, seat.episodes, seat.training
        if key not in self.owned:
            self.owned[key] = [self.task.make() for _ in range(seat.episodes)]
            cores = [id(env.unwrapped) for envs in self.owned.values() for env in envs]
            if len(set(cores)) < len(cores):
                raise ValueError(
                    "The function returned the same environment twice. Episodes are "
                    "played side by side, so it must make a new one at each call."
                )
            for env in self.owned[key]:
                share_statistics(env, seat.statistics, seat.training)
                if self.task.wraps_rewards:
                    self.meters[id(env)] = RewardMeter(env)
        return self.owned[key]

    def _call(
        self, name: str, method: Callable[..., Any], rows: list[int], inputs: list[Any]
    ) -> list[Any]:
        results, size = [], VALUES_RETURNED[name]
        for row, value in zip(rows, inputs, strict=True):
            try:
                result = method(self.envs[row], value)
            except Exception as error:
                # An old reset refuses a seed; wrappers fail to unpack an old step.
                is_old = "'seed'" in str(error) or "values to unpack" in str(error)
                raise TrainingError(
                    f"The environment raised {error!r} {self._where(row)}. "
                    f"{OLD_GYM if is_old else ''}".strip()
                ) from error
            if not isinstance(result, (tuple, list)) or len(result) != size:
                raise TrainingError(f"{name} returned {result!r}. {OLD_GYM}")
            results.append(result)
        return results

    def _each(
        self, what: str, convert: Callable[[Any], Any], values: Any, rows: list[int]
    ) -> list[Any]:
        converted = []
        for row, value in zip(rows, values, strict=True):
            try:
                converted.append(convert(value))
            except (TypeError, ValueError, RuntimeError) as error:
                raise TrainingError(
                    f"{what} must be one number or flag, but is {value!r} "
                    f"{self._where(row)}."
                ) from error
        return converted

    def _encode(self, observations: Any, rows: list[int]) -> Features:
        try:
            features = encode(self.task.observation_space, observations)
        except (LookupError, TypeError, ValueError) as error:
            raise TrainingError(
                f"An observation after {self.steps} steps does not fit the "
                f"environment's observation_space: {error}"
            ) from error
        self._check_finite("observation", features, rows)
        return features

    def _check_finite(self, what: str, numbers: NDArray[Any], rows: list[int]) -> None:
        finite = np.isfinite(numbers)
        if not finite.all():
            first = np.argwhere(~finite)[0, 0]
            raise TrainingError(
                f"The environment's {what} is NaN or infinite ({numbers[first]}) "
                f"{self._where(rows[first])}. Make it return finite numbers."
            )

    def _where(self, row: int) -> str:
        rows = [(s.owner, n) for s in self.seats for n in range(s.episodes)]
        owner, episode = rows[row]
        moment = f"step {self.steps}" if self.steps else "the reset"
        return f"at {moment} of episode {episode + 1} of {owner}"


def _reset(env: Env, seed: int) -> Any:
    core = env.unwrapped
    if not type(core).__module__.startswith(("gymnasium.", "pgkit.")):
        # A first environment often forgets super().reset, or samples its own spaces.
        core.np_random = np.random.default_rng(seed)
        core.observation_space.seed(seed + 1)
        core.action_space.seed(seed + 2)
    return env.reset(seed=seed)
