"""Watch the runner from outside: enforce its limits, and believe only plain data."""

import contextlib
import json
import os
import pickle
import queue
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pgkit.lab.assignment.sandbox import job as jobs
from pgkit.lab.assignment.sandbox.walls import Walls
from pgkit.lab.observing import Outcome

MAX_OUTPUT_BYTES = 32_000_000
RESTARTS = 10  # for cells; two more are allowed for each exercise
NOTEBOOK_TIME = 100  # times a cell's, by the clock, and 20 more for each exercise
START_SECONDS, TICK = 60, 0.2


class Stopped(Exception):
    """The runner ended early. The message completes "Your answer ..."."""


@dataclass
class Supervisor:
    walls: Walls
    job: jobs.Job
    judge: Callable[[str, list[Outcome]], bytes]
    cancelled: threading.Event
    errors: dict[str, str] = field(default_factory=dict)  # each step's
    step: str = ""
    clock: float = 0  # seconds spent waiting, in whole ticks: a pause adds none
    deadline: float = 0

    def run(self) -> None:
        """Try the notebook's answers, and note each step that fails."""
        job, count = self.job, len(self.job.questions)
        self.give_up = job.limits.seconds * (NOTEBOOK_TIME + 20 * count)
        for _ in range(RESTARTS + 2 * count):
            if not job.questions:
                return
            try:
                if not (self._attempt() and job.forgiving):
                    return
                job.forgiving = False  # the cell may have stopped for the student too
            except Stopped as reason:
                self.errors[self.step] = str(reason)
                job.skip.add(self.step)
                if self.clock > self.give_up or not self.step:
                    break
        self.errors[""] = f"{jobs.OUT_OF_TIME} or crashed so often that it was left"

    def _attempt(self) -> bool:
        """Run the notebook once. True if a cell went on where a kernel's may stop."""
        self.step, self.deadline = "", self.clock + START_SECONDS
        with self.walls.start() as process:
            assert process.stdin
            for event in self._events(process):
                match event:
                    case {"step": str(step)}:
                        self.step = step[:200]
                        allowed = 2 * jobs.WAITING * self.job.limits.seconds_for(step)
                        self.deadline = min(self.clock + allowed + 5, self.give_up + 1)
                        if step in self.job.cells:  # its second turn may go better
                            self.errors.pop(step, None)
                    case {"failed": str(step), "error": str(error)}:
                        self.errors[step[:200]] = error[:500]
                    case {"exercise": str(name), "outcomes": list(outcomes)} if (
                        name in self.job.questions
                    ):
                        reply = self.judge(name, list(map(_outcome, outcomes)))
                        if reply == jobs.SETTLED:
                            del self.job.questions[name]
                        with contextlib.suppress(OSError):
                            os.write(process.stdin.fileno(), reply)
                    case {"done": bool(has_forgiven)}:
                        return has_forgiven
            raise Stopped(_cause_of_death(process))

    def _events(self, process: subprocess.Popen[bytes]) -> Iterator[Any]:
        lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

        def talk() -> None:
            assert process.stdin and process.stdout
            with contextlib.suppress(OSError):
                process.stdin.write(pickle.dumps(self.job))
                process.stdin.flush()
            with process.stdout as output:
                room = MAX_OUTPUT_BYTES
                while room > 0 and (line := output.readline(2 * jobs.MAX_EVENT_BYTES)):
                    lines.put(line)
                    room -= len(line) + 1000  # so that replies cannot fill their pipe
            lines.put(b"" if room > 0 else None)

        threading.Thread(target=talk, daemon=True).start()
        noise: bytes | None = b""  # the last line that is no event, until one comes
        while not self.cancelled.is_set():
            if self.clock > self.deadline:
                raise Stopped(jobs.OUT_OF_TIME)
            try:
                line = lines.get(timeout=TICK)
            except queue.Empty:
                self.clock += TICK
                continue
            if line is None:
                raise Stopped("wrote too much output")
            if not line and noise is not None:
                raise OSError(f"The sandbox failed to start: {noise[:300]!r}")
            if not line:
                return
            try:
                event, noise = json.loads(line), None
            except (ValueError, RecursionError):
                event, noise = None, None if noise is None else line
            yield event
        raise KeyboardInterrupt


def _cause_of_death(process: subprocess.Popen[bytes]) -> str:
    with contextlib.suppress(subprocess.TimeoutExpired):
        # Bubblewrap reports a signal as 128 plus its number, and Python as minus it.
        if abs(process.wait(5)) % 128 == getattr(signal, "SIGPROF", None):
            return jobs.OUT_OF_TIME
    return "crashed or closed Python"


def _is_shallow(value: Any, depth: int = 12) -> bool:
    """Whether the judge can walk through a value without running out of stack."""
    if not isinstance(value, list | dict):
        return True
    items = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_shallow(item, depth - 1) for item in items)


def _outcome(reported: Any) -> Outcome:
    match reported:
        case {"value": value} if _is_shallow(value):
            outcome = {"value": value}
        case {"error": str(error)}:
            outcome = {"error": error[:500]}
        case {"unanswered": True}:
            outcome = {"unanswered": True}
        case _:
            return {"error": "a result that cannot be read"}
    for key in reported.keys() & {"line", "printed"}:
        outcome[key] = str(reported[key])[:500]
    calls = reported.get("calls")
    return outcome | {"calls": list(map(str, calls)) if type(calls) is list else []}
