"""Worker processes that leave Ctrl-C to their parent, and end when it does."""

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker

import joblib


@contextmanager
def processes(count: int) -> Iterator[joblib.Parallel]:
    """A pool from joblib's active backend, with its workers started."""
    backend, _ = joblib.parallel.get_active_backend()
    own = isinstance(backend, joblib.parallel.LokyBackend) and os.name == "posix"
    start = {"initializer": _serve, "initargs": (os.getpid(),)} if own else {}
    with joblib.Parallel(count, batch_size=1, max_nbytes=None, **start) as pool:
        if own:
            # A process inherits its parent's blocked signals, so even while it starts
            # it does not hear Ctrl-C. Starting Python's tracker would unblock them.
            resource_tracker.ensure_running()
            with stop_button_waits():
                usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
                try:
                    pool(joblib.delayed(int)() for _ in range(count))
                finally:
                    signal.pthread_sigmask(signal.SIG_SETMASK, usual)
        yield pool


def _serve(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def follow_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=follow_parent, daemon=True).start()


@contextmanager
def stop_button_waits() -> Iterator[None]:
    """Hold Ctrl-C back until the block is over. A second one acts at once."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    presses = []

    def note(*_: object) -> None:
        presses.append(True)
        if len(presses) > 1:
            usual(signal.SIGINT, None)

    signal.signal(signal.SIGINT, note)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if len(presses) == 1:
            usual(signal.SIGINT, None)
