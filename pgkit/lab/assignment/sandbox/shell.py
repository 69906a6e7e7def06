"""IPython's own shell, as a student's kernel has it, less what a sandbox lacks."""

import sys
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from IPython.utils.text import SList

# A library, a file, the network or a keyboard: the student may well have had them.
LACKING = (ImportError, OSError, EOFError)


class OutOfTime(BaseException):
    """The grader's stop button. `except Exception` does not catch it."""


class Shell(InteractiveShell):
    """Collects errors in `errors`, and shows none."""

    errors: list[BaseException]
    forgiving = True
    has_lacked = has_forgiven = False

    async def run_code(self, *arguments: Any, **named: Any) -> bool:
        """Run one statement, and say whether its cell stops there."""
        self.has_forgiven |= any(isinstance(e, LACKING) for e in self.errors)
        if not await super().run_code(*arguments, **named):  # type: ignore[no-untyped-call]
            return False
        error = self.errors[-1]
        self.has_lacked |= isinstance(error, LACKING)
        # After a failed import, each use of the library is a NameError.
        forgiven = self.has_lacked and isinstance(error, (*LACKING, NameError))
        self.has_forgiven |= forgiven and isinstance(error, NameError)
        return not (isinstance(error, OutOfTime) or (forgiven and self.forgiving))

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        error = exc_tuple[1] if isinstance(exc_tuple, tuple) else sys.exception()
        self.errors += [error] if error else []

    showsyntaxerror = showindentationerror = showtraceback  # type: ignore[assignment]

    def system(self, *_: Any, **__: Any) -> SList:
        """No process can start, and a kernel goes on past a command that fails."""
        return SList([""])

    getoutput = enable_gui = ask_exit = system
