"""``pgkit train`` and ``pgkit compare``."""

import argparse
import ast
import math
import sys
from pathlib import Path
from typing import Any

import pgkit
from pgkit.settings import Settings
from pgkit.support.errors import check_choice
from pgkit.support.files import atomic_write, check_writable, full_path, is_stream

SETTINGS_HELP = (
    "Any setting can follow the id as an option, such as --updates 30 --lr 0.01 "
    "--hidden 64,64 --stop-at 475 --advantage gae --recipe acrobot."
)


def add_training_commands(commands: Any) -> None:
    """Add the two commands to the parser's."""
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
        "for two settings, one for each pair",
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
        command.set_defaults(handler=train_or_compare)


def train_or_compare(args: argparse.Namespace) -> int:
    """Train, and write whatever was finished, however training ends."""
    options = _settings(args.rest)
    if args.command == "train":
        options |= {"seed": args.seed}
    else:
        options |= {"variants": _variants(args.vary or [], options)}
        options |= {"seeds": args.seeds, "workers": args.workers}
    _check_outputs(args)
    if ":" in args.env:  # "module:Env-v0" names a module, which is likely to be here
        sys.path.append(str(Path.cwd()))
    start = getattr(pgkit, args.command)
    try:
        result = start(args.env, checkpoint=args.checkpoint, **options)
    except (Exception, KeyboardInterrupt) as error:
        result = getattr(error, "result", None)
        # With no finished update, there is nothing worth an older file.
        if result is not None and any(row["seeds"] for row in result.summary()):
            _report(result, args)
        raise
    return 0 if _report(result, args) else 1


def _check_outputs(args: argparse.Namespace) -> None:
    """Find a bad path now, not when the training is over."""
    kept = {full_path(p) for p in (args.save, args.checkpoint) if p is not None}
    paths = [*kept, *(full_path(p) for p in (args.csv, args.plot) if p is not None)]
    files = [path for path in paths if not is_stream(path)]
    if len(set(files)) < len(files):  # a save and a checkpoint hold the same thing
        raise ValueError("Two outputs have the same path. Give each its own.")
    if args.plot and Path(args.plot).suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError("--plot needs a name that ends in .png, .svg or .pdf.")
    for path in paths:
        check_writable(path)


def _report(result: Any, args: argparse.Namespace) -> bool:
    """Try every output, even if one fails. Returns whether all were written."""

    def plot(path: str) -> None:
        with atomic_write(path) as file:
            result.plot().figure.savefig(file, format=Path(path).suffix[1:], dpi=150)

    outputs = [(args.save, result.save), (args.csv, result.to_csv), (args.plot, plot)]
    written = True
    for path, write in outputs:
        try:
            if path:
                write(path)
        except OSError as error:
            print(f"pgkit: {error}", file=sys.stderr)
            written = False
    # The summary stays out of a pipe that carries one of the outputs.
    piped = any(path in ("/dev/stdout", "/dev/fd/1") for path, _ in outputs)
    print(result, file=sys.stderr if piped else sys.stdout)
    return written


def _settings(words: list[str]) -> dict[str, Any]:
    """From ``--stop-at 475 --gamma-t`` to ``{"stop_at": 475, "gamma_t": True}``."""
    settings: dict[str, Any] = {}
    waiting = None
    for word in words:
        if word.startswith("--"):
            option, equals, text = word[2:].partition("=")
            name = _new_name(option, settings, also=("progress",))
            settings[name] = _value(text) if equals else True
            waiting = None if equals else name
        elif waiting is not None:
            settings[waiting], waiting = _value(word), None
        else:
            raise ValueError(f"Unexpected {word!r}. {SETTINGS_HELP}")
    return settings


def _variants(varied: list[list[str]], shared: dict[str, Any]) -> dict[str, Any]:
    from pgkit.playing.limits import MAX_RUNS

    if (count := math.prod(len(words) - 1 for words in varied)) > MAX_RUNS:
        raise ValueError(f"--vary makes {count:,} variants; the limit is {MAX_RUNS:,}.")
    variants: dict[str, dict[str, Any]] = {"": {}}
    for option, *texts in varied:
        name = _new_name(option, shared | next(iter(variants.values())))
        values = list(map(_value, texts))
        if not values:
            raise ValueError("--vary needs a setting and values: --vary lr 0.003 0.03")
        if repeated := [value for value in values if values.count(value) > 1]:
            raise ValueError(f"--vary {option} has the value {repeated[0]} twice.")
        variants = {
            f"{label} {option}={text}".strip(): {**own, name: value}
            for label, own in variants.items()
            for text, value in zip(texts, values, strict=True)
        }
    return variants if varied else {"default": {}}


def _new_name(option: str, earlier: dict[str, Any], also: tuple[str, ...] = ()) -> str:
    name = option.replace("-", "_")
    if name == "env":
        raise ValueError(f"env is not a setting: the id comes first. {SETTINGS_HELP}")
    check_choice("setting", name, (*Settings.__dataclass_fields__, "recipe", *also))
    if name in earlier:
        raise ValueError(f"{option} is given twice. Give it, or --vary it, once.")
    return name


def _value(text: str) -> Any:
    try:
        return ast.literal_eval(text.capitalize())  # so that true and none work too
    except (ValueError, SyntaxError, TypeError):
        return text
