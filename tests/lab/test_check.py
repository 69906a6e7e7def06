"""`pgkit.check`, as a learner meets it."""

import random
import runpy
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
import torch

import pgkit
from pgkit.lab import Function, Number


def with_lists(rewards, gamma):
    if not rewards:  # an error for an array
        return []
    later = with_lists(rewards[1:], gamma)
    return [rewards[0] + gamma * (later[0] if later else 0), *later]


def with_numpy(rewards, gamma):
    steps = np.arange(len(rewards))
    return np.triu(gamma ** (steps - steps[:, None])) @ rewards


def with_float32_torch(rewards, gamma):
    steps = torch.arange(len(rewards))
    return torch.triu(gamma ** (steps - steps[:, None])) @ rewards


def with_a_list_of_tensors(rewards, gamma):
    return [torch.tensor(x, requires_grad=True) for x in with_numpy(rewards, gamma)]


def in_place(rewards, gamma):
    for t in range(len(rewards) - 2, -1, -1):
        rewards[t] += gamma * rewards[t + 1]
    return rewards


@pytest.mark.parametrize(
    "answer",
    [with_lists, with_numpy, with_float32_torch, with_a_list_of_tensors, in_place],
)
def test_every_right_way_passes(exercises, answer):
    assert pgkit.check(exercises["to-go"], answer)


def test_a_failure_shows_the_smallest_input_and_names_the_mistake(exercises):
    result = pgkit.check(exercises["to-go"], lambda r, g: np.cumsum(r[::-1])[::-1])
    assert (result.mistake, result.credit) == ("No discount.", 0.25)
    for text in ("rewards = [0.13, -0.13]", "expected [0.013, -0.13]", "[0, -0.13]"):
        assert text in repr(result)


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (..., "not answered"),
        (None, "not answered"),
        (3, "not callable"),
        (lambda r, g: None, "return missing"),
        (lambda r, g: 1 / 0, "ZeroDivisionError"),
        (lambda r, g: sys.exit(), "SystemExit"),
        (lambda r, g: "<b>", "<b>"),
        (lambda r, g: [[1], [2, 3]], "[[1], [2, 3]]"),
        (lambda r, g: r * np.nan, "division by 0"),
        (lambda r, g: with_numpy(r, g)[:, None], "The shape is (2, 1), not (2,)"),
    ],
)
def test_no_answer_makes_check_raise(exercises, answer, said):
    result = pgkit.check(exercises["to-go"], answer)
    assert not result
    assert said in repr(result)
    assert "<b>" not in result._repr_html_()


@pytest.mark.parametrize(
    "answer", [8.1, 8.13, "8.1", [8.1], Fraction(81, 10), torch.tensor(8.1)]
)
def test_a_number_in_any_form(exercises, answer):
    assert pgkit.check(exercises["bonus"], answer)


@pytest.mark.parametrize("answer", [8, 9, -8.1, [8.1, 8.1], "eight", np.nan, np.inf])
def test_a_wrong_number_fails_without_showing_the_right_one(exercises, answer):
    result = pgkit.check(exercises["bonus"], answer)
    assert not result
    assert " 8.1" not in repr(result)


def test_an_error_is_the_one_the_learner_would_recognise(exercises, tmp_path):
    cell = tmp_path / "ipython-input-1.py"
    cell.write_text("def f(r, g):\n    r = r.flip(0)\n    return r.view(7)\n")
    detail = pgkit.check(exercises["to-go"], runpy.run_path(str(cell))["f"]).detail
    assert "in the line: return r.view(7)" in detail


def test_a_student_checks_their_own_numbers(exercises):
    assert pgkit.check(exercises["bonus"], 5, gamma=0.5, prize=20)
    assert pgkit.check(exercises["bonus"], 10, gamma=0.5, prize=20).mistake
    assert "book's" in pgkit.check(exercises["bonus"], 8.1, prize=20).mistake


def text():
    fields = ("title", "prompt", "hint", "explanation")
    return dict.fromkeys(fields, "x") | {"difficulty": "easy", "minutes": 1}


def test_a_count_must_be_exact():
    count = Number("count", answer=lambda: 1024, mistakes={}, **text())
    assert pgkit.check(count, 1024.0)
    assert not pgkit.check(count, 1023)


def test_estimators_are_judged_by_their_moments(exercises):
    exercise = exercises["others-mean"]

    def another_way(r, mask):  # in torch, and with rubbish on the padding
        total = r.sum(dim=1, keepdim=True)
        return torch.where(mask, total - total.flip(0), torch.nan)

    assert pgkit.check(exercise, another_way)
    shrunk = pgkit.check(exercise, exercise.mistakes["It includes itself."])
    assert "0.5 times the true one" in shrunk.detail
    assert "biased" in pgkit.check(exercise, lambda r: r**2).detail
    no_baseline = pgkit.check(exercise, lambda r: r.sum(axis=1, keepdims=True) + 0 * r)
    assert "variance" in no_baseline.detail
    assert "passed by name" in pgkit.check(exercise, lambda r, m: r).detail
    assert "same shape" in pgkit.check(exercise, lambda r: r.sum(axis=1)).detail


def test_a_class_starts_as_stubs_and_is_probed(exercises):
    starter = exercises["tally"].starter
    assert starter.count("raise NotImplementedError") == 2
    assert "self.count" not in starter

    class Forgetful:
        def add(self, amount):
            return amount

    assert "For second" in pgkit.check(exercises["tally"], Forgetful).detail


def draw():
    return [random.random(), np.random.rand(), torch.rand(1).item()]


def test_random_answers_repeat_and_leave_the_generators_alone():
    def seed():
        random.seed(5), np.random.seed(5), torch.manual_seed(5)

    exercise = Function(
        "draw", answer=draw, cases=lambda rng: [()], mistakes={}, **text()
    )
    seed()
    expected = draw()
    seed()
    assert pgkit.check(exercise, draw)
    assert draw() == expected


def test_a_misspelt_name_gets_a_suggestion():
    name = pgkit.lab.exercises_in("advantages")[0].name
    with pytest.raises(ValueError, match=f"Did you mean '{name}'"):
        pgkit.check(name + "s", 1)
    assert pgkit.lab.exercises_in("no-such-chapter") == []


def test_the_lab_imports_nothing_heavy():
    code = "import sys, pgkit.lab.assignment.commands; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "matplotlib"} & set(modules)


def test_a_script_is_told_the_result(capsys):
    result = pgkit.check("first-return", 13)
    assert not result and str(result) in capsys.readouterr().out
