"""The stop button and errors end a cell as they always do, and yet nothing is lost."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pgkit.runs.learner import Learner

KEPT = "Every finished update is kept: get it with pgkit.recover(), then .resume() it."
_latest: list[Any] = []


def recover() -> Any:
    """The latest run or study that the stop button or an error cut short.

    It has every update that was finished, and ``resume()`` makes the rest.
    """
    if not _latest:
        raise ValueError("No training has been cut short after finishing an update.")
    return _latest[0]


@contextmanager
def recoverable(result: Any, learners: Sequence[Learner]) -> Iterator[None]:
    """Put ``result`` on whatever is raised, and keep it for ``recover``."""
    try:
        yield
    except BaseException as error:
        error.result = result  # type: ignore[attr-defined]
        if any(learner.history for learner in learners):
            _latest[:] = [result]
            error.add_note(KEPT)
        if isinstance(error, KeyboardInterrupt):
            # Where the stop button struck is of no interest, but older IPythons
            # show no notes, so the way back goes in the message.
            error.args, error.__notes__ = tuple(getattr(error, "__notes__", ())), []
            raise error.with_traceback(None) from None
        raise
