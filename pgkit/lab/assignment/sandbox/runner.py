"""The program inside the sandbox. It reports what answers do, and judges nothing.

A job arrives pickled on standard input. Events leave as lines of JSON on standard
output. Each step is announced before it starts, so that if it hangs or kills the
process, the supervisor can start again without it.
"""

import __future__

import ast
import contextlib
import gc
import importlib
import json
import os
import pickle
import re
import signal
import sys
import types
from dataclasses import dataclass, field
from typing import Any

import pgkit
from pgkit.lab.assignment.sandbox.program import Program, Statement, checked_name
from pgkit.lab.observing import Outcome, describe, observe

MAX_EVENT_BYTES = 4_000_000
MAX_CAUSES = 3


@dataclass(frozen=True)
class Limits:
    seconds: float = 10  # of processor time, for one statement
    memory_mb: int = 2048

    def seconds_for(self, step: str) -> float:
        return self.seconds * (1 if step.startswith("statement") else 3)


@dataclass(frozen=True)
class Question:
    """All that the sandbox learns of an exercise."""

    name: str
    variable: str
    starter: str
    probe_name: str
    probe_source: str
    cases: bytes  # pickled apart, since they may import torch


@dataclass
class Job:
    cells: list[str]
    questions: list[Question]
    limits: Limits
    skip: dict[str, str] = field(default_factory=dict)  # each step, and why


class Runner:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.events = os.fdopen(os.dup(1), "w")
        null = os.open(os.devnull, os.O_RDWR)
        for stream in (0, 1, 2):
            os.dup2(null, stream)
        # Classes and dataclasses expect to find the module that they were defined in.
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        self.namespace = vars(main)
        self.namespace.update(pgkit=pgkit, display=print)
        vars(pgkit)["check"] = lambda *_, **__: True
        self.errors: dict[Statement, str] = {}

    def run(self) -> None:
        self.begin("reading")
        questions = self.job.questions
        program = Program(self.job.cells, [question.starter for question in questions])
        names = {q.name: (checked_name(q.name), q.variable) for q in questions}
        # Sent before any of the student's code has run, so it cannot be forged.
        self.send(
            uses={
                exercise: [sorted(program.pgkit_names(name)) for name in pair]
                for exercise, pair in names.items()
            }
        )
        self.execute(program.needed_for([n for pair in names.values() for n in pair]))
        for question in questions:
            if f"exercise {question.name}" not in self.job.skip:
                self.begin(f"exercise {question.name}")
                self.answer(question, names[question.name], program)

    def execute(self, statements: list[Statement]) -> None:
        pending = dict(enumerate(statements))
        while pending:
            # Cells may be out of order, so what lacks a name gets another turn.
            waiting = {}
            for number, statement in pending.items():
                if self.lacks_a_name(f"statement {number}", statement):
                    waiting[number] = statement
            pending = waiting if len(waiting) < len(pending) else {}

    def lacks_a_name(self, step: str, statement: Statement) -> bool:
        if step in self.job.skip:
            self.errors[statement] = f"a statement that {self.job.skip[step]}"
            return False
        self.begin(step)
        try:
            module = ast.Module([statement.node], [])
            flags = __future__.annotations.compiler_flag
            exec(compile(module, "<cell>", "exec", flags), self.namespace)
        except BaseException as error:
            self.errors[statement] = describe(error)
            return isinstance(error, NameError)
        self.errors.pop(statement, None)
        return False

    def answer(
        self, question: Question, names: tuple[str, ...], program: Program
    ) -> None:
        """Observe what the student last checked, and their variable's final value."""
        namespace: dict[str, Any] = {}
        exec(question.probe_source, namespace)
        probe, cases = namespace[question.probe_name], pickle.loads(question.cases)
        observed: list[object] = []
        for candidate, name in enumerate(names):
            answer = self.namespace.get(name)
            if answer is None or answer is ... or any(answer is o for o in observed):
                continue
            observed.append(answer)
            outcomes = [observe(answer, probe, case) for case in cases]
            failed = any("error" in outcome for outcome in outcomes)
            if failed and "torch" not in sys.modules and program.imports("torch"):
                # In the student's own session it was offered tensors too.
                importlib.import_module("torch")
                outcomes = [observe(answer, probe, case) for case in cases]
            for outcome in outcomes:
                if "error" in outcome:
                    outcome["error"] = self.with_cause(outcome["error"], program)
            self.report(question, candidate, outcomes)
        if not observed and (reason := self.why_missing(question.variable, program)):
            reason = self.with_cause(reason, program)
            self.report(question, 1, [{"error": reason}] * len(cases))

    def with_cause(self, error: str, program: Program) -> str:
        """An undefined name's error, followed by why the name was never defined."""
        for _ in range(MAX_CAUSES):
            name = re.search(r"NameError: name '(\w+)' is not defined$", error)
            if not name or not (cause := self.why_missing(name[1], program)):
                break
            error += f", because of {cause}"
        return error

    def why_missing(self, variable: str, program: Program) -> str:
        named = re.compile(rf"\b{variable}\b")
        reasons = [error for text, error in program.unreadable if named.search(text)]
        reasons += [error for s, error in self.errors.items() if variable in s.binds]
        return reasons[-1] if reasons else ""

    def report(
        self, question: Question, candidate: int, outcomes: list[Outcome]
    ) -> None:
        if len(json.dumps(outcomes)) > MAX_EVENT_BYTES:
            outcomes = [{"error": "a result that is far too large"}] * len(outcomes)
        self.send(exercise=question.name, candidate=candidate, outcomes=outcomes)

    def begin(self, step: str) -> None:
        self.send(step=step)
        # Processor time, so that a busy machine costs nobody marks. The signal kills
        # the process, which no `except` and no loop inside a C function can put off.
        if sys.platform != "win32":
            signal.setitimer(signal.ITIMER_PROF, self.job.limits.seconds_for(step))

    def send(self, **event: Any) -> None:
        print(json.dumps(event), file=self.events, flush=True)


def main() -> None:
    # At the usual threshold, a fifth of the time to import torch goes on collecting.
    gc.set_threshold(100_000)
    job: Job = pickle.load(sys.stdin.buffer)
    if sys.platform == "linux":
        import resource

        memory = job.limits.memory_mb * 2**20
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
    runner = Runner(job)
    runner.run()
    runner.send(done=True)
    os._exit(0)  # without waiting for any thread that the student started
