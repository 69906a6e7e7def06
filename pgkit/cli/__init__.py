"""The ``pgkit`` command."""

import argparse
import ast
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pgkit
from pgkit.lab.assignment.commands import add_commands
from pgkit.support.errors import TrainingError
from pgkit.support.files import atomic_write

INTERRUPTED = 130  # the usual exit status after Ctrl-C
SETTINGS_HELP = (
    "Any setting can follow as an option, such as --updates 30 --lr 0.01 "
    "--hidden 64,64 --stop-at 475 --advantage gae --recipe acrobot."
)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status."""
    parser = _parser()
    args, rest = parser.parse_known_args(arguments)
    if rest and args.handler is not _train:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    args.rest = rest
    try:
        return int(args.handler(args) or 0)
    except (ValueError, OSError, TrainingError) as error:
        print(f"pgkit: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("pgkit: stopped.", file=sys.stderr)
        return INTERRUPTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="pgkit", description="Policy gradients.")
    commands = parser.add_subparsers(dest="command", required=True)
    train, compare = (
        commands.add_parser(name, help=job, epilog=SETTINGS_HELP, allow_abbrev=False)
        for name, job in [
            ("train", "train one policy"),
            ("compare", "compare settings"),
        ]
    )
    train.add_argument("--seed", type=int, default=0)
    compare.add_argument(
        "--vary",
        nargs="+",
        action="append",
        metavar=("SETTING", "VALUE"),
        help="one variant for each value, as in --vary lr 0.003 0.03; "
        "given twice, one for each pair",
    )
    compare.add_argument("--seeds", type=int, default=8, help="how many (default 8)")
    compare.add_argument("--workers", type=int, help="how many processes")
    for command in (train, compare):
        command.add_argument("env", help="a gymnasium id, such as CartPole-v1")
        command.add_argument("--save", metavar="FILE", help="keep it for pgkit.load")
        command.add_argument("--csv", metavar="FILE", help="one row for each episode")
        command.add_argument(
            "--plot", metavar="FILE", help="the curve, as PNG, SVG or PDF"
        )
        command.add_argument("--checkpoint", metavar="FILE", help="continue from here")
        command.set_defaults(handler=_train)
    add_commands(commands)
    return parser


def _train(args: argparse.Namespace) -> int:
    _check_outputs(args)
    if ":" in args.env:  # "module:Env-v0" names a module, which is likely to be here
        sys.path.append(str(Path.cwd()))
    options = {**_settings(args.rest), "checkpoint": args.checkpoint}
    try:
        if args.command == "train":
            result: Any = pgkit.train(args.env, seed=args.seed, **options)
        else:
            options |= {"seeds": args.seeds, "workers": args.workers}
            result = pgkit.compare(args.env, _variants(args.vary or []), **options)
    except TrainingError as error:
        _write(error.result, args)
        raise
    print(result)
    _write(result, args)
    return 0 if result.finished else INTERRUPTED


def _check_outputs(args: argparse.Namespace) -> None:
    """Find a bad path now, not when the training is over."""
    kept = {args.save, args.checkpoint} - {None}  # these two hold the same thing
    paths = [Path(p).resolve() for p in (*kept, args.csv, args.plot) if p]
    if len(set(paths)) < len(paths):
        raise ValueError("Two outputs have the same path. Give each its own.")
    if args.plot and Path(args.plot).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError("--plot needs a name that ends in .png, .svg or .pdf.")
    for path in paths:
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Give the name of a file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


def _write(result: Any, args: argparse.Namespace) -> None:
    if args.save:
        result.save(args.save)
    if args.csv:
        result.to_csv(args.csv)
    if args.plot:
        with atomic_write(args.plot) as file:
            kind = Path(args.plot).suffix[1:]
            result.plot().figure.savefig(file, format=kind, dpi=150)


def _settings(words: list[str]) -> dict[str, Any]:
    """From ``--stop-at 475 --gamma-t`` to ``{"stop_at": 475, "gamma_t": True}``."""
    settings: dict[str, Any] = {}
    name = None
    for word in words:
        if word.startswith("--"):
            option, equals, text = word[2:].partition("=")
            settings[option.replace("-", "_")] = _value(text) if equals else True
            name = None if equals else option.replace("-", "_")
        elif name is not None:
            settings[name], name = _value(word), None
        else:
            raise ValueError(
                f"Unexpected {word!r}. {SETTINGS_HELP} They follow the id."
            )
    return settings


def _variants(varied: list[list[str]]) -> dict[str, dict[str, Any]]:
    variants: dict[str, dict[str, Any]] = {"": {}}
    for name, *texts in varied:
        if not texts:
            raise ValueError("--vary needs a setting and values: --vary lr 0.003 0.03")
        variants = {
            f"{label} {name}={text}".strip(): {
                **own,
                name.replace("-", "_"): _value(text),
            }
            for label, own in variants.items()
            for text in texts
        }
    return variants if varied else {"default": {}}


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text.capitalize())  # so that true and none work too
    except (ValueError, SyntaxError):
        return text
