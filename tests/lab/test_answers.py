"""The checks accept right answers that look nothing like the bank's own.

answers/<chapter>.py holds notebook cells, each under a line `# %% <exercise>: <style>`.
They were written from the prompts, without sight of the solutions or the checks. So if
a check refuses one that its prompt allows, change the check and keep the answer.
"""

import re
from pathlib import Path

import pytest

import pgkit
from pgkit.lab import catalog

FOLDER = Path(__file__).with_name("answers")
HEADING = re.compile(r"^# %% (\S+): (.+)\n", re.MULTILINE)
UNSEEN_SEED = 7321


def answer_cells():
    """Each answer's cell text, as {exercise name: {style: text}}."""
    cells = {}
    for path in sorted(FOLDER.glob("*.py")):
        _, *parts = HEADING.split(path.read_text(encoding="utf-8"))
        for name, style, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            cells.setdefault(name, {})[style] = text.strip()
    return cells


CELLS = answer_cells()


def run_cell(exercise, text, namespace):
    """Run the answers that the exercise builds on, then its starter, then `text`."""
    for earlier in exercise.builds_on:
        run_cell(earlier, next(iter(CELLS[earlier.name].values())), namespace)
    exec(exercise.starter, namespace)
    exec(text, namespace)
    return namespace[exercise.variable]


@pytest.mark.parametrize("chapter", catalog.chapters())
def test_every_checked_exercise_has_two_answers(chapter):
    names = [e.name for e in catalog.exercises_in(chapter) if e.check_call]
    assert [name for name in names if len(CELLS.get(name, ())) < 2] == []


@pytest.mark.parametrize(
    ("name", "style"), [(name, style) for name in CELLS for style in CELLS[name]]
)
def test_a_right_answer_passes(name, style):
    exercise = catalog.find(name)
    answer = run_cell(exercise, CELLS[name][style], {"__name__": "__main__"})
    seen = pgkit.check(name, answer)
    assert seen, str(seen)
    trial = exercise.trial(UNSEEN_SEED)
    unseen = trial.judge(trial.run(answer))
    assert unseen, str(unseen)
