"""What must hold for every exercise in the bank."""

import ast
import functools
import math
import os
import pickle
import re
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest

import pgkit
from pgkit.lab import Number, catalog
from pgkit.lab.exercise import Checked
from pgkit.lab.judging import show
from pgkit.lab.numeric import WRONG
from pgkit.lab.source import global_names, standalone

plt.switch_backend("agg")

CHAPTERS = os.environ.get("PGKIT_CHAPTERS", "").split() or catalog.chapters()
EXERCISES, BROKEN = [], {}
for chapter in CHAPTERS:
    try:
        EXERCISES += catalog.exercises_in(chapter)
    except Exception as error:  # one broken chapter must not hide the others
        BROKEN[chapter] = error
CHECKED = [e for e in EXERCISES if isinstance(e, Checked)]


def each(exercises):
    ids = [f"{e.chapter}:{e.name}" for e in exercises]
    return pytest.mark.parametrize("exercise", exercises, ids=ids)


def run(*cells):
    namespace = {"pgkit": pgkit, "__name__": "__main__"}
    for cell in cells:
        exec(cell, namespace)
    plt.close("all")
    return namespace


def definitions(cell):
    """Each name that a cell binds, with the statement that binds it."""
    found = {}
    for node in ast.parse(cell).body:
        for name in global_names(ast.unparse(node))[0]:
            if isinstance(node, ast.Import | ast.ImportFrom):
                found[name] = "import"
            else:
                found[name] = ast.unparse(node)
    return found


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_module_loads_and_has_three_exercises(chapter):
    if chapter in BROKEN:
        raise BROKEN[chapter]
    assert len(catalog.exercises_in(chapter)) >= 3


@each(EXERCISES)
def test_text_is_complete_and_plain_markdown(exercise):
    assert exercise.difficulty in ("easy", "medium", "hard")
    assert exercise.minutes > 0
    for text in (exercise.title, exercise.prompt, exercise.hint, exercise.explanation):
        assert text
        assert not re.search(r"\{[a-z:]+\}`|```\{|:::|<<\w+>>", text)
        assert not re.search(r"[\a\b\f\r\t\v]", text), "LaTeX needs a raw string"
    assert "pgkit.lab.bank" not in exercise.starter + exercise.solution


@each(EXERCISES)
def test_names_clash_with_no_other_exercise(exercise):
    others = [other for other in EXERCISES if other is not exercise]
    assert exercise.name not in [other.name for other in others]
    assert catalog.find(exercise.name) is exercise
    if isinstance(exercise, Checked):
        ours = definitions(exercise.starter)
        for other in set(others) & set(CHECKED):
            assert exercise.variable != other.variable, f"also in {other.name}"
            for name, text in definitions(other.starter).items():
                assert ours.get(name, text) == text, f"{name} is also in {other.name}"


# What an explanation says of its control, given the numbers on each printed line.
CONTROLS = {
    "sharper-policy": lambda rows: rows[2][1] > rows[4][1] and rows[4][4] > 490,
    "rare-jackpot": lambda rows: rows[1][2] < 30 and rows[5][2] > 90,
    "nudge-race": lambda rows: rows[0][1] > 10 and rows[1][0] < 0.01 < rows[9][0],
    "shifted-bandit": lambda rows: rows[0][1] < rows[3][2] < rows[2][1] < rows[1][1],
    "frozen-critic": lambda rows: rows[5][3] > 2 * rows[2][3] < rows[3][3],
    "first-std": lambda rows: rows[1][3] < rows[2][3] and rows[5][3] > rows[6][3],
    "cartpole-bonus": lambda rows: rows[2][2] > 400 < rows[4][2] and rows[5][2] < 40,
}


@each([e for e in EXERCISES if e not in CHECKED])
def test_written_cells_run_and_their_controls_hold(exercise, capsys):
    assert not exercise.check_call
    run(exercise.starter)
    capsys.readouterr()
    run(exercise.solution)
    if control := CONTROLS.get(exercise.name):
        lines = capsys.readouterr().out.splitlines()
        rows = [re.findall(r"-?\d+\.?\d*", line) for line in lines]
        assert control([list(map(float, row)) for row in rows if row]), lines


@each([e for e in EXERCISES if getattr(e, "rubric", ())])
def test_a_derivations_result_agrees_with_a_computation(exercise, capsys):
    assert 3 <= len(exercise.rubric) <= 5
    run(exercise.solution)
    output = capsys.readouterr().out
    pairs = re.findall(r"(\S+), formula (\S+)", output)
    pairs += [(total, 1) for total in re.findall(r"total (\S+)", output)]
    assert pairs
    for computed, derived in pairs:
        assert float(computed) == pytest.approx(float(derived), abs=1e-3)


@each(CHECKED)
def test_solution_cell_passes(exercise):
    namespace = run(exercise.solution)
    result = eval(exercise.check_call, namespace)
    assert result, result
    unseen = exercise.trial(seed=1)
    result = unseen.judge(unseen.run(namespace[exercise.variable]))
    assert result, result


@each(CHECKED)
def test_starter_cell_runs_and_fails(exercise):
    result = eval(exercise.check_call, run(exercise.starter))
    assert not result
    assert result.credit < 1
    if exercise.kind == "bug":
        assert "stopped with" not in result.detail, "the bug must be silent"
        assert result.credit == 0
        assert not result.mistake, "the first check gives the bug away"
    elif not exercise.scaffold:
        assert result.status == "unanswered", result


@each(CHECKED)
def test_each_mistake_fails_and_is_named(exercise):
    assert len(exercise.mistakes) >= 2
    for seed in (0, 1):
        trial = exercise.trial(seed)
        for message, wrong in trial.mistakes.items():
            result = trial.judge(trial.run(wrong))
            assert not result, f"passes with seed {seed}: {message}"
            assert result.mistake == message, result
            assert message in repr(result)


@each(CHECKED)
def test_what_enters_the_sandbox_holds_no_answer(exercise):
    trial = exercise.trial(seed=1)
    arguments = pickle.dumps([case.arguments for case in trial.cases])
    assert b"pgkit.lab.bank" not in arguments
    assert exercise.variable not in global_names(standalone(trial.probe))[0]


@each([e for e in CHECKED if isinstance(e, Number)])
def test_every_student_can_have_their_own_numbers(exercise):
    assert math.prod(map(len, exercise.vary.values())) >= 200
    variants = [exercise.draw.numbers("", "", str(id)) for id in range(200)]
    caught = dict.fromkeys(exercise.mistakes, 0)
    for numbers in variants:
        trial = exercise.trial(parameters=numbers)
        assert trial.judge(trial.run(exercise.value(numbers))), numbers
        for message in caught:
            caught[message] += not trial.judge(trial.run(trial.mistakes[message]))
    assert min(caught.values()) >= 180, caught


@each([e for e in CHECKED if isinstance(e, Number)])
def test_a_pencil_problems_table_agrees_with_its_check(exercise):
    assert re.match(
        rf"(?s).*^{exercise.variable} = -?[\d.]{{1,7}}$", exercise.solution, re.M
    )
    rows, trial = exercise.table(), exercise.trial()
    for edge in [edge[0] for row in rows for edge in (row.low, row.high)]:
        for x in (edge - 1e-7, edge, edge + 1e-7):
            row = next((row for row in rows if row.low[0] <= x <= row.high[0]), None)
            verdict = trial.judge(trial.run(x))
            assert verdict.detail == (row.detail if row else WRONG).format(show(x))
            assert verdict.mistake == (row.mistake if row else "")
            assert bool(verdict) == (row is rows[0])


def constant(value):
    return lambda *arguments: value


@each([e for e in CHECKED if not isinstance(e, Number)])
def test_constants_and_doing_nothing_earn_nothing(exercise):
    for seed in range(4):
        trial, right = exercise.trial(seed), []

        @functools.wraps(exercise.answer)
        def noted(*arguments, right=right, **named):
            right.append(exercise.answer(*arguments, **named))
            return right[-1]

        if not isinstance(exercise.answer, type):  # an instance is no constant
            trial.run(noted)
        answers = [constant(value) for value in [None, 0, 1, -1, [], {}, *right[:8]]]
        answers += [lambda x, *rest: x, lambda x, *rest: np.zeros(len(x))]
        answers += [lambda x, *rest: np.zeros_like(x), lambda x, *rest: np.ones_like(x)]
        answers += [
            lambda x, *rest, v=v: np.full(len(x), np.ravel(v)[0]) for v in right[:1]
        ]
        for answer in answers:
            verdict = trial.judge(trial.run(answer))
            assert (bool(verdict), verdict.credit) == (False, 0), (seed, verdict)
            if wrong := re.match(r"Wrong on (\d+) of (\d+)", verdict.detail):
                assert wrong[1] == wrong[2] or "marks" in verdict.detail.lower()


def test_only_the_exercises_that_need_torch_need_it():
    code = """
import sys
sys.modules["torch"] = None
import pgkit
from pgkit.lab import catalog
for exercise in (e for c in catalog.chapters() for e in catalog.exercises_in(c)):
    if exercise.check_call and exercise.needs_torch:
        assert "import torch" in exercise.starter or "from torch" in exercise.starter
    elif exercise.check_call:
        exec(f"{exercise.solution}\\nassert {exercise.check_call}", {"pgkit": pgkit})
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    needing = {e.name for e in CHECKED if e.needs_torch}
    assert not needing & {"own-buffer", "own-returns", "softmax-entropy"}
