"""All that the sandbox is told. None of it is a right answer."""

from dataclasses import dataclass, field

WAITING = 3  # a step that sleeps or blocks gets this many times its processor time
MAX_EVENT_BYTES = 4_000_000
OUT_OF_TIME = "ran out of time"
# The replies to a try. A pass that leans on pgkit may yet be bettered.
FAILED, PASSED, SETTLED = b"0", b"1", b"2"


@dataclass(frozen=True)
class Limits:
    seconds: float = 10  # of processor time, for one cell
    memory_mb: int = 2048

    def seconds_for(self, step: str) -> float:
        return self.seconds * (1 if step.isdecimal() else 3)


@dataclass(frozen=True)
class Question:
    variable: str
    probe_name: str
    probe_source: str
    cases: bytes  # pickled apart, since they may import torch
    watch: tuple[str, ...]


@dataclass
class Job:
    """A step is a cell, as in "7", or a try of an answer, as in "own-loss at 7"."""

    cells: dict[str, str]
    questions: dict[str, Question]  # those that are not settled yet
    limits: Limits
    forgiving: bool = True  # whether a cell goes on past what only the sandbox lacks
    skip: set[str] = field(default_factory=set)  # steps that took Python down
