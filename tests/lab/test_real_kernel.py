"""Generated notebooks get the same verdicts from a real kernel and from the grader.

PGKIT_NOTEBOOKS=300 runs that many, in place of the quick sample.
"""

# ruff: noqa: E501  # students' cells
import os
import random
import re

import nbformat
from nbclient import NotebookClient

from pgkit.lab import find
from pgkit.lab.assignment import notebooks

COUNT = int(os.environ.get("PGKIT_NOTEBOOKS", 8))

# Ways to answer, each a list of cells. A "?" is filled with a right or a wrong piece.
ANSWERS = {
    "reward-to-go": (
        ("gamma", "1"),
        [
            "def returns(r, gamma):\n    return sum(x * ?**k for k, x in enumerate(r))",
            "def reward_to_go(rewards, gamma):\n"
            "    return [returns(rewards[t:], gamma) for t in range(len(rewards))]",
        ],
        [
            "%%writefile helpers.py\ndef go(r, gamma):\n"
            "    if not len(r): return []\n    rest = go(r[1:], gamma)\n"
            "    return [r[0] + ? * [*rest, 0][0], *rest]",
            "from helpers import go as reward_to_go",
        ],
        [
            "%%time\nimport numpy as np\ndef reward_to_go(rewards, gamma):\n"
            "    return [rewards[t:] @ powers(len(rewards) - t, gamma)"
            " for t in range(len(rewards))]",
            "powers = lambda n, gamma: float(?) ** np.arange(n)",
        ],
    ),
    "left-logit-slope": (
        ("0.2", "0.3"),
        ["p = ?", "left_logit_slope = p * (1 - p) * (7 - 3)"],
        ["p = ?\np * (1 - p) * 4", "left_logit_slope = _"],
        ["%env P=?", "import os\np = float(os.environ['P'])\nleft_logit_slope = 4*p*(1-p)"],
        ["parts = []\ndef add(x): parts.append(x)", "add(4 * ?)\nadd(-4 * ?**2)",
         "left_logit_slope = sum(parts)"],
        ["p = ?\n%pip install --help \\\n  --quiet\nleft_logit_slope = 4 * p * (1 - p)"],
        ["import torch\nz = torch.tensor([?, 1 - ?]).log().requires_grad_()",
         "J = z.softmax(0) @ torch.tensor([7.0, 3.0])\nJ.backward()",
         "left_logit_slope = z.grad[0]"],
    ),
    "own-buffer": (
        ("[]", "self.all"),
        [
            "class StepBuffer:\n    def __init__(self): self.all, self.done = [], True",
            "def add(self, state, action, reward, done):\n"
            "    if self.done: self.all.append(dict(states=[], actions=[], rewards=[]))\n"
            "    for key, x in zip(self.all[-1], (state, action, reward)):\n"
            "        self.all[-1][key].append(x)\n    self.done = done\n"
            "StepBuffer.add = add",
            "def take(self):\n    taken, self.all = self.all, ?\n    return taken\n"
            "setattr(StepBuffer, 'take', take)",
        ],
    ),
}  # fmt: skip
STRAY = [
    *("sum = 0", "del sum", "def returns(r, gamma): return 0", "p = 0.9", "np = None"),
    *("powers = 3", "parts = [1]", "zip = range", "StepBuffer.take = None"),
    *("1 / 0\nreward_to_go = None", "left_logit_slope = 1\nraise ValueError"),
    *("def broken(:", "print(never_defined)\np = 0", "assert False, 'todo'", "len?"),
    *("!echo hello", "%who", "%%bash\necho hello", "x = !echo 1", "%nonsense", "7"),
    *("%%capture\np = 0.5", "%timeit -n1 -r1 p = 1", "%reset -f\nimport pgkit"),
    *("import asyncio\nawait asyncio.sleep(0)", "import sys\nsys.exit()"),
    "reward_to_go = reward_to_go([1.0], 1.0)",
]


def generate(rng):
    cells = ["import pgkit"]
    for name in rng.sample(list(ANSWERS), len(ANSWERS)):
        (right, wrong), *ways = ANSWERS[name]
        exercise = find(name)
        cells += [exercise.starter] * (rng.random() < 0.3)
        for _ in range(rng.choice([1, 1, 2])):  # a second attempt
            piece = right if rng.random() < 0.75 else wrong
            for cell in rng.choice(ways):
                cells += [cell.replace("?", piece)]
                cells += rng.choices(STRAY, k=rng.choice([0, 0, 0, 1]))
            cells += [exercise.check_call] * (rng.random() < 0.8)
    return cells + rng.choices(STRAY, k=rng.randrange(3))


def passed_in_a_kernel(cells, folder):
    folder.mkdir()
    at_the_end = [find(name).check_call for name in ANSWERS]
    book = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(cell) for cell in cells + at_the_end]
    )
    resources = {"metadata": {"path": folder}}
    NotebookClient(book, allow_errors=True, timeout=120, resources=resources).execute()
    return set(re.findall(r"([a-z-]+): ✓ passed", nbformat.writes(book)))


def test_the_grader_agrees_with_a_real_kernel(course):
    assert course.pgkit("assign", *ANSWERS, "--out", course.hw) == 0
    expected = {}
    for seed in range(COUNT):
        cells = generate(random.Random(seed))
        course.hand_in(f"n{seed}.ipynb", list(map(notebooks.code, cells)))
        expected[f"n{seed}"] = passed_in_a_kernel(cells, course.folder / f"home{seed}")
    grades = course.grades()
    found = {
        student: {
            name
            for name in ANSWERS
            if f"{name}: ✓ passed" in course.page(f"feedback/{student}")
        }
        for student in grades
    }
    assert found == expected
    passes = sum(map(len, expected.values()))
    print(f"{passes} of {COUNT * len(ANSWERS)} answers pass in both.")
    assert 0 < passes < COUNT * len(ANSWERS)
