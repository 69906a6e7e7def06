"""The program inside the sandbox. It runs a notebook, and judges nothing.

A job arrives pickled on standard input. Events leave as lines of JSON on standard
output. Each step is announced before it starts, so that if it hangs or kills the
process, the supervisor can start again without it.
"""

import contextlib
import gc
import importlib
import json
import math
import os
import pickle
import signal
import sys
import time
from collections.abc import Iterator
from typing import Any, NoReturn

from traitlets.config import Config

import pgkit.lab
from pgkit.lab.assignment.sandbox import job as jobs
from pgkit.lab.assignment.sandbox.shell import OutOfTime, Shell
from pgkit.lab.observing import describe, observe

TICK = 0.1  # seconds between looks at the clock
GRACE = 0.5  # for each statement after the one that used up its cell's time


class Runner:
    def __init__(self) -> None:
        self.events, self.replies = (
            os.fdopen(os.dup(1), "w"),
            os.fdopen(os.dup(0), "rb"),
        )
        self.job: jobs.Job = pickle.load(self.replies)
        self.step, self.left, self.used = "", math.inf, 0.0
        self.complete: set[str] = set()  # answers that lacked nothing when last tried
        config = Config(HistoryManager={"enabled": False})
        self.shell = Shell.instance(config=config, xmode="Minimal", display_page=True)
        self.shell.forgiving, self.shell.user_ns["pgkit"] = self.job.forgiving, pgkit
        vars(pgkit)["check"] = vars(pgkit.lab)["check"] = self.check

    def run(self) -> NoReturn:
        cells, questions = list(self.job.cells), self.job.questions
        while questions:
            waiting = [cell for cell in cells if self.lacks_a_name(cell)]
            for name, question in list(questions.items()):
                if question.variable in self.shell.user_ns:
                    self.check(name, self.shell.user_ns[question.variable])
                if name in self.complete:
                    questions.pop(name, None)
            # People run cells out of order too. For the sake of answers that are still
            # missing a part, the cells that lacked a name get another turn.
            if waiting in ([], cells):
                break
            cells = waiting
        self.finish()

    def lacks_a_name(self, cell: str) -> bool:
        if cell in self.job.skip:
            return False
        errors = self.shell.errors = []
        with self.timed(cell):
            importlib.invalidate_caches()  # cells follow faster than file times change
            self.shell.run_cell(self.job.cells[cell], store_history=True)  # type: ignore[no-untyped-call]
        if errors:
            is_late = isinstance(errors[0], OutOfTime)
            error = jobs.OUT_OF_TIME if is_late else describe(errors[0])
            self.send(failed=cell, error=error)
        return bool(errors) and isinstance(errors[0], NameError)

    def check(self, name: str, answer: object, /, **_: Any) -> pgkit.lab.Verdict:
        """Stands in for `pgkit.check`, and tries the answer on the unseen inputs."""
        question, step = self.job.questions.get(name), f"{name} at {self.step or 'end'}"
        reply = jobs.FAILED if question else jobs.PASSED
        if question and step not in self.job.skip:
            with self.timed(step):
                namespace: dict[str, Any] = {}
                exec(question.probe_source, namespace)
                probe = namespace[question.probe_name]
                outcomes = [
                    observe(answer, probe, case, question.watch)
                    for case in pickle.loads(question.cases)
                ]
                self.left = math.inf  # the judge's time is not the student's
                if len(json.dumps(outcomes)) > jobs.MAX_EVENT_BYTES:
                    outcomes = [{"error": "a result that is too large"}] * len(outcomes)
                self.complete.add(name)
                if any(
                    "unanswered" in o or "NameError" in o.get("error", "")
                    for o in outcomes
                ):
                    self.complete.remove(name)
                self.send(exercise=name, outcomes=outcomes)
                reply = self.replies.read(1)
        if reply == jobs.SETTLED:
            del self.job.questions[name]
            if not self.job.questions:
                self.finish()  # every mark is full
        passed = reply != jobs.FAILED
        return pgkit.lab.Verdict(name, "passed" if passed else "wrong", passed, "")

    @contextlib.contextmanager
    def timed(self, step: str) -> Iterator[None]:
        """Give a step its own time. The cell around a try pays one tick for it."""
        outer = self.step, self.left - TICK
        self.begin(step, self.job.limits.seconds_for(step))
        try:
            yield
        except OutOfTime:
            self.send(failed=step, error=jobs.OUT_OF_TIME)
        finally:
            self.begin(*outer)

    def begin(self, step: str, seconds: float) -> None:
        self.left = math.inf
        self.send(step=step)
        self.step, self.used, self.left = step, time.process_time(), seconds
        if sys.platform != "win32":
            # This one kills: no `except` and no loop in a C function can put it off.
            most = self.job.limits.seconds_for(step)
            signal.setitimer(signal.ITIMER_PROF, 1.2 * most + 4 * GRACE)

    def tick(self, *_: object) -> None:
        """Ticks are counted, not timed, so a suspended machine costs nobody marks."""
        before, self.used = self.used, time.process_time()
        self.left -= max(self.used - before, TICK / jobs.WAITING)
        if self.left < 0:
            self.left = GRACE
            raise OutOfTime

    def finish(self) -> NoReturn:
        self.send(done=self.shell.has_forgiven)
        os._exit(0)  # without waiting for any thread that the student started

    def send(self, **event: Any) -> None:
        self.events.write(json.dumps(event) + "\n")
        self.events.flush()


def main() -> None:
    # At the usual threshold, a fifth of the time to import torch goes on collecting.
    gc.set_threshold(100_000)
    runner = Runner()
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    if sys.platform != "win32":
        signal.signal(signal.SIGALRM, runner.tick)
        signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
    if sys.platform == "linux":
        import resource

        memory = runner.job.limits.memory_mb * 2**20
        for resource_id, most in {
            resource.RLIMIT_DATA: memory,
            resource.RLIMIT_AS: memory + 2**34,  # torch maps gigabytes of libraries
            resource.RLIMIT_STACK: 2**23,
            resource.RLIMIT_NPROC: 4096,  # threads
            resource.RLIMIT_NOFILE: 256,
            resource.RLIMIT_CORE: 0,
        }.items():
            with contextlib.suppress(ValueError):  # it is lower already
                resource.setrlimit(resource_id, (most, most))
    runner.run()
