"""The instructor's commands: ``pgkit exercises``, ``assign`` and ``grade``."""

from __future__ import annotations

import argparse
import shutil
from functools import partial
from pathlib import Path

from pgkit.lab import catalog
from pgkit.lab.assignment.handout import WHEEL_FOLDER, assign, mend, verify
from pgkit.lab.assignment.key import Assignment, valid_points
from pgkit.lab.assignment.roster import Roster, read_roster
from pgkit.lab.assignment.sandbox.job import Limits


def add_commands(commands: argparse._SubParsersAction[argparse.ArgumentParser]) -> None:
    listing = commands.add_parser("exercises", help="list the exercise bank")
    listing.set_defaults(handler=_list)
    _add_sources(listing)

    assigning = commands.add_parser("assign", help="write an assignment and its key")
    assigning.set_defaults(handler=_assign)
    add = assigning.add_argument
    add("names", nargs="*", metavar="EXERCISE", help="the same as --exercises")
    _add_sources(assigning)
    add("--exercises", nargs="+", action="extend", default=[], metavar="EXERCISE",
        help="single exercises, by the names that `pgkit exercises` lists")  # fmt: skip
    add("--points", nargs="+", action="extend", default=[], metavar="EXERCISE=POINTS",
        help="in place of 1 for easy, 2 for medium and 3 for hard")  # fmt: skip
    add("--roster", type=_path, help="a CSV class list: each gets their own numbers")
    add("--seed", type=int, help="for the numbers and unseen inputs (default: random)")
    add("--out", type=_path, required=True, help="a new folder, which names the work")

    mending = commands.add_parser("mend", help="write one again from its edited key")
    mending.set_defaults(handler=lambda args: _tell(mend(args.folder), args.folder))
    mending.add_argument("folder", type=_path, help="the one that `pgkit assign` wrote")

    grading = commands.add_parser("grade", help="grade a folder or zip of notebooks")
    grading.set_defaults(handler=_grade)
    add = grading.add_argument
    add("assignment", type=_path, help="the folder that `pgkit assign` wrote")
    add("submissions", type=_path, help="a folder or zip, as the platform gives it")
    add("--out", type=_path, required=True, help="the folder for results")
    add("--roster", type=_path, help="a class list, in place of the assignment's")
    add("--column", default="", help="its title in Canvas, if not the folder's name")
    add("--seconds", type=_positive, default=Limits.seconds,
        help="processor time for a cell; an exercise gets three times as much "
        "(default: %(default)s)")  # fmt: skip
    add("--memory", type=_positive, default=Limits.memory_mb, metavar="MB",
        help="memory for a submission (default: %(default)s)")  # fmt: skip
    add("--jobs", type=_positive, help="submissions at once (default: one a core)")
    add("--throwaway-machine", action="store_true",
        help="as root in a container: run them as other users")  # fmt: skip
    add("--trust-submissions", action="store_true",
        help="if there is no sandbox, run them with your own rights")  # fmt: skip


def _add_sources(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument, nargs="+", action="extend", default=[])
    add("--chapters", metavar="CHAPTER", help="every exercise in these chapters")
    add("--own", type=_path, metavar="FILE", help="every exercise in these files")


def _path(text: str) -> Path:
    return Path(text).expanduser()  # a shell leaves the ~ in --out=~/results


def _count(number: float, noun: str) -> str:
    return f"{number:g} {noun}{'s' * (number != 1)}"


def _describe(roster: Roster) -> None:
    if roster.columns:
        size = _count(len(roster.students), "student")
        print(f"The roster has {size}: {roster.columns}.")


def _positive(text: str) -> int:
    if not text.isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _list(args: argparse.Namespace) -> None:
    chapters = args.chapters or ([] if args.own else catalog.chapters())
    groups = {chapter: catalog.chapter_named(chapter) for chapter in chapters}
    for path in args.own:
        groups[str(path)] = catalog.exercises_from(path)
        for exercise in groups[str(path)]:
            verify(exercise)
    everything = [exercise for group in groups.values() for exercise in group]
    width = max((len(exercise.name) for exercise in everything), default=0)
    for chapter, exercises in groups.items():
        print(f"{chapter} ({sum(e.minutes for e in exercises)} minutes)")
        for e in exercises:
            print(
                f"  {e.name:{width}}  {e.kind:9}  {e.difficulty:6}  "
                f"{e.minutes:2} min  {e.title}"
            )
    checked = sum(bool(exercise.check_call) for exercise in everything)
    print(f"{_count(len(everything), 'exercise')}, {checked} checked automatically.")


def _assign(args: argparse.Namespace) -> None:
    points = {}
    for item in args.points:
        name, equals, value = item.partition("=")
        if not equals:
            raise ValueError(f"Write --points as in reward-to-go=5, not {item!r}.")
        points[name] = valid_points(value, "--points")
    roster = read_roster(args.roster) if args.roster else None
    assignment = assign(
        args.out,
        chapters=args.chapters,
        exercises=args.names + args.exercises,
        own=args.own,
        points=points,
        roster=roster,
        seed=args.seed,
    )
    if roster:
        _describe(roster)
    _tell(assignment, args.out)


def _tell(assignment: Assignment, folder: Path) -> None:
    minutes = sum(exercise.minutes for exercise in assignment.exercises)
    print(
        f"{assignment.name}: {_count(len(assignment.exercises), 'exercise')}, "
        f"{_count(sum(assignment.points.values()), 'point')}, about {minutes} minutes."
    )
    asks = assignment.asks_for and f" Students type their {assignment.asks_for} in it."
    if not assignment.issued:
        print(f"Hand out {folder / 'student' / assignment.name}.ipynb.{asks}")
    print(f"Keep {folder / 'key'} to yourself: grading needs it.")
    for wheel in (folder / WHEEL_FOLDER).glob("*.whl"):
        cause = "" if shutil.which("git") else " (git is not installed)"
        print(
            f"No repository is known to install pgkit from{cause}, so students who "
            f"lack it need {wheel}. Like any pgkit, it holds the bank's solutions."
        )


def _grade(args: argparse.Namespace) -> None:
    from pgkit.lab.assignment.grading.grader import grade  # other commands start sooner

    try:
        gradebook, store = grade(
            args.assignment,
            args.submissions,
            args.out,
            roster=args.roster,
            column=args.column,
            trust=args.trust_submissions,
            throwaway=args.throwaway_machine,
            limits=Limits(args.seconds, args.memory),
            jobs=args.jobs,
        )
    except KeyboardInterrupt:
        raise SystemExit("Stopped. The same command continues from here.") from None
    _describe(gradebook.roster)
    rows = gradebook.rows
    graded = sum(not row.marks.failure for row in rows)
    attention = sum(row.status not in ("ok", "excused") for row in rows)
    print(f"Graded {graded} of {len(rows)}. Statuses to look at: {attention}.")
    if unmarked := gradebook.uncounted:
        print(
            f"Totals are out of {gradebook.maximum:g}, without {', '.join(unmarked)}. "
            "Mark the written answers in summary.html, and grade again."
        )
    print(f"See {args.out / 'grades.csv'} and {args.out / 'summary.html'}.")
    for message in dict.fromkeys(store.messages):
        print(message)
