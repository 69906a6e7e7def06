"""`pgkit exercises` and `pgkit assign`."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pytest

from pgkit.lab import exercises_in, install
from pgkit.lab.assignment.key import Assignment

HERE = Path(__file__).parent


def test_the_bank_is_listed(course, capsys):
    assert course.pgkit("exercises", "--chapters", "advantages") == 0
    listing = capsys.readouterr().out
    assert all(e.name in listing for e in exercises_in("advantages"))


def test_the_students_copy_is_valid_runs_and_gives_nothing_away(course):
    assert course.assign("--chapters", "advantages") == 0
    for path in course.hw.rglob("*.ipynb"):
        nbformat.validate(nbformat.read(path, 4))
    cells = nbformat.read(course.hw / "student/hw1.ipynb", 4).cells
    text = "\n".join(cell.source for cell in cells)
    assignment = Assignment.load(course.hw / "key")
    assert str(assignment.seed) not in text
    for exercise in assignment.exercises:
        assert exercise.prompt in text
        assert exercise.explanation not in text
        assert not exercise.solution or exercise.solution not in text
    namespace = {}
    for cell in cells:  # Run All, with nothing answered
        if cell.cell_type == "code":
            exec(cell.source, namespace)


def test_the_wheel_is_not_part_of_the_students_copy(course, monkeypatch, capsys):
    monkeypatch.setattr(install, "find_repository", lambda: None)
    assert course.assign() == 0
    assert [path.name for path in (course.hw / "student").iterdir()] == ["hw1.ipynb"]
    (wheel,) = course.hw.rglob("*.whl")
    assert wheel.parent == course.hw / "pgkit-with-solutions"
    assert f"need {wheel}. Like any pgkit, it holds" in capsys.readouterr().out
    assert wheel.name in (course.hw / "student/hw1.ipynb").read_text()


def test_each_student_gets_their_own_numbers(course):
    roster = course.folder / "roster.csv"
    roster.write_text("id,name\n" + "".join(f"s{i},<i>{i}\n" for i in range(200)))
    assert course.assign("--roster", roster) == 0
    assignment = Assignment.load(course.hw / "key")
    drawn = {tuple(assignment.numbers(f"s{i}")["bonus"].values()) for i in range(200)}
    assert len(drawn) > 120  # 200 free draws from 249 sets give about 138
    assert (0.9, 10) not in drawn


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--chapters", "advantage"], "Did you mean 'advantages'"),
        (["--points", "togo=2"], "Did you mean 'to-go'"),
        (["--points", "to-go=-1"], "0 or more"),
        (["--points", "to-go=nan"], "0 or more"),
        (["--points", "5"], "as in"),
        (["--roster", "nowhere.csv"], "nowhere.csv"),
        (["--own", "nowhere.py"], "nowhere.py"),
        (["--seed", "0"], "students see"),
    ],
)
def test_bad_options_name_the_cause_and_write_nothing(course, capsys, options, cause):
    assert course.assign(*options) == 1
    assert cause in capsys.readouterr().err
    assert not course.hw.exists()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("EXERCISES = ", "OTHERS = ", "no list called EXERCISES"),
        ("import numpy as np", "import nothing_there", "does not run"),
        ("to_go(rewards, 1)", "to_go(rewards, gamma)", "No case of to-go catches"),
        ("sums.append(later)", "sums.add(later)", "The answer of to-go fails"),
        ("answer=Tally", "answer=lambda: Tally()", "must be a def or a class"),
        ("tally_class()\n", "tally_class(); to_go([], 1)\n", "uses the answer to_go"),
        ('"tally"', '"bonus"', "Two of the exercises are called bonus"),
    ],
)
def test_a_faulty_exercise_is_refused(course, capsys, old, new, cause):
    path = course.folder / "mine.py"
    path.write_text((HERE / "course.py").read_text().replace(old, new))
    assert course.pgkit("assign", "--own", path, "--out", course.hw) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize("page", ["docs/exercises.md", "book/instructors.md"])
def test_the_example_in_the_manual_can_be_assigned(course, page):
    manual = (HERE.parents[1] / page).read_text(encoding="utf-8")
    path = course.folder / "mine.py"
    path.write_text(re.search(r"```python\n(.*?)```", manual, re.DOTALL)[1])
    assert course.pgkit("assign", "--own", path, "--out", course.hw) == 0


def test_assigning_again_after_a_kill_and_without_git(course, monkeypatch, capsys):
    (course.hw / ".draft/key").mkdir(parents=True)
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("GITHUB_REPOSITORY", raising=False)
    assert course.assign() == 0
    assert "git is not installed" in capsys.readouterr().out
    assert not (course.hw / ".draft").exists()


def test_a_key_is_never_overwritten(course, capsys):
    assert course.assign() == 0
    key = (course.hw / "key/key.json").read_text()
    assert course.assign() == 1
    assert "not empty" in capsys.readouterr().err
    assert (course.hw / "key/key.json").read_text() == key


def test_a_version_2_key_opens(tmp_path):
    shutil.copy(HERE / "data/key_2.json", tmp_path / "key.json")
    assignment = Assignment.load(tmp_path)
    assert assignment.numbers("s1") == {
        "left-logit-slope": {"chance": 0.2, "left": 10, "right": 4}
    }
    assert assignment.students[0].types == "s1"


def test_a_version_1_key_opens_and_a_newer_one_is_refused(tmp_path):
    stored = {
        "version": 1,
        "name": "hw1",
        "seed": 7,
        "points": {"bonus": 2.5},
        "own": ["course.py"],
        "students": [{"id": "s1", "name": "Ana", "aliases": ["Ana"]}],
        "numbers": {"s1": {"bonus": {"gamma": 0.5, "prize": 20}}},
    }
    (tmp_path / "own").mkdir()
    shutil.copy(HERE / "course.py", tmp_path / "own")
    (tmp_path / "key.json").write_text(json.dumps(stored))
    assignment = Assignment.load(tmp_path)
    trial = assignment.checked[0].trial(7, assignment.numbers("s1")["bonus"])
    assert trial.judge(trial.run(5))
    for text, cause in [
        (json.dumps(stored | {"version": 3}), "newer"),
        ("{", "damaged"),
        (json.dumps(stored | {"seed": "7"}), "damaged"),
        (json.dumps(stored | {"points": []}), "damaged"),
    ]:
        (tmp_path / "key.json").write_text(text)
        with pytest.raises(ValueError, match=cause):
            Assignment.load(tmp_path)
