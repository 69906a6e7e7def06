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
        kept = any(learner.history for learner in learners)
        if kept:
            _latest[:] = [result]
        if isinstance(error, KeyboardInterrupt):
            # A new one has no long traceback, and a message that every IPython shows.
            stop = KeyboardInterrupt(KEPT if kept else "No update had been finished.")
            stop.result = result  # type: ignore[attr-defined]
            raise stop from None
        error.result = result  # type: ignore[attr-defined]
        if kept:
            error.add_note(KEPT)
        raise
