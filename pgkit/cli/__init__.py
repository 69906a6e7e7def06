"""The ``pgkit`` command."""

import argparse
import sys
import warnings
from collections.abc import Sequence

from pgkit.cli.training import SETTINGS_HELP, add_training_commands, train_or_compare
from pgkit.lab.assignment.commands import add_commands
from pgkit.support.errors import TrainingError

INTERRUPTED = 130  # the usual exit status after Ctrl-C


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    parser = _parser()
    words = list(sys.argv[1:] if arguments is None else arguments)
    args, rest = parser.parse_known_args(words)
    if rest and args.handler is not train_or_compare:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    args.rest = rest
    try:
        if rest and words.index(rest[0]) < words.index(args.env):
            raise ValueError(
                f"Put the id first, and no {rest[0]} before it. {SETTINGS_HELP}"
            )
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return int(args.handler(args) or 0)
    except (ValueError, OSError, TrainingError) as error:
        print(f"pgkit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("pgkit: stopped.", file=sys.stderr)
        return INTERRUPTED


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"pgkit: {message}", file=sys.stderr)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pgkit", description="Policy gradients.")
    commands = parser.add_subparsers(dest="command", required=True)
    add_training_commands(commands)
    add_commands(commands)
    return parser
