"""Watch the runner from outside: enforce its limits, and believe only plain data."""

import contextlib
import json
import pickle
import queue
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pgkit.lab.assignment.sandbox.runner import MAX_EVENT_BYTES, Job
from pgkit.lab.assignment.sandbox.walls import Walls
from pgkit.lab.observing import Outcome

MAX_OUTPUT_BYTES = 32_000_000
WAITING = 3  # a step that sleeps or blocks gets this many times its processor time
RESTARTS = 8  # for statements; one more is allowed for each exercise


@dataclass
class Observations:
    """What a notebook's answers did. Each exercise has up to two candidate answers."""

    outcomes: dict[str, dict[int, list[Outcome]]] = field(default_factory=dict)
    uses: dict[str, list[list[str]]] = field(default_factory=dict)
    stopped: dict[str, str] = field(default_factory=dict)  # each step, and why
    finished: bool = False


class Stopped(Exception):
    """The runner ended early. The message completes "Your answer ..."."""


def supervise(walls: Walls, job: Job, cancelled: threading.Event) -> Observations:
    seen = Observations(stopped=job.skip)
    limits, count = job.limits, len(job.questions)
    give_up = time.monotonic() + WAITING * limits.seconds * (RESTARTS + 3 * count) + 60
    for _ in range(RESTARTS + count):
        step, deadline = "", [time.monotonic() + 60]
        try:
            with walls.start() as process:
                for event in _events(process, job, deadline, cancelled):
                    if isinstance(event.get("step"), str):
                        step = event["step"][:200]
                        allowed = WAITING * limits.seconds_for(step)
                        deadline[0] = min(time.monotonic() + allowed, give_up)
                    elif step == "reading" and not seen.uses and "uses" in event:
                        seen.uses = event["uses"]
                    elif "done" in event:
                        seen.finished = True
                        return seen
                    elif not step:
                        raise OSError(f"The sandbox failed to start: {event['noise']}")
                    else:
                        _record(seen, event, job)
        except Stopped as reason:
            if cancelled.is_set():
                break
            if not step:
                raise OSError(f"The sandbox failed to start: it {reason}.") from None
            job.skip[step] = str(reason)
            if step == "reading" or time.monotonic() >= give_up:
                break
    return seen


def _events(
    process: subprocess.Popen[bytes],
    job: Job,
    deadline: list[float],
    cancelled: threading.Event,
) -> Iterator[dict[str, Any]]:
    lines: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()

    def talk() -> None:
        assert process.stdin and process.stdout
        with contextlib.suppress(OSError), process.stdin:
            pickle.dump(job, process.stdin)
        with process.stdout:
            room = MAX_OUTPUT_BYTES
            while room > 0 and (line := process.stdout.readline(2 * MAX_EVENT_BYTES)):
                lines.put(line)
                room -= len(line) + 100  # many tiny lines cost memory too
            lines.put(b"" if room > 0 else None)

    threading.Thread(target=talk, daemon=True).start()
    noise = b""
    while time.monotonic() < deadline[0] and not cancelled.is_set():
        try:
            line = lines.get(timeout=0.2)
        except queue.Empty:
            continue
        if line is None:
            raise Stopped("wrote too much output")
        if not line:
            yield {"noise": noise.decode(errors="replace").strip()}
            raise Stopped(_cause_of_death(process))
        try:
            yield dict(json.loads(line))
        except (ValueError, TypeError, RecursionError):
            noise = line[:300]
    raise Stopped("ran out of time")


def _cause_of_death(process: subprocess.Popen[bytes]) -> str:
    with contextlib.suppress(subprocess.TimeoutExpired):
        # Bubblewrap reports a signal as 128 plus its number, and Python as minus it.
        if abs(process.wait(1)) % 128 == getattr(signal, "SIGPROF", None):
            return "ran out of time"
    return "crashed or closed Python"


def _record(seen: Observations, event: dict[str, Any], job: Job) -> None:
    match event:
        case {"exercise": str(name), "candidate": 0 | 1, "outcomes": list(outcomes)}:
            if any(question.name == name for question in job.questions):
                candidates = seen.outcomes.setdefault(name, {})
                candidates[int(event["candidate"])] = list(map(_outcome, outcomes))


def _is_shallow(value: Any, depth: int = 12) -> bool:
    """Whether the judge can walk through a value without running out of stack."""
    if not isinstance(value, list | dict):
        return True
    items = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_is_shallow(item, depth - 1) for item in items)


def _outcome(reported: Any) -> Outcome:
    match reported:
        case {"value": value} if _is_shallow(value):
            return {"value": value}
        case {"error": str(error)}:
            return {"error": error[:500]}
        case {"unanswered": True}:
            return {"unanswered": True}
    return {"error": "a result that cannot be read"}
