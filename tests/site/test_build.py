"""The build, run for real on a sample chapter."""

import re

import nbformat
import numpy as np
import pytest

from pgbook.markdown import plain_tex


def cell(code):
    return f"\n```{{code-cell}}\n{code}\n```\n"


def replace(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def sources(notebook, kind):
    cells = nbformat.read(notebook, as_version=4).cells
    return [cell.source for cell in cells if cell.cell_type == kind]


def test_outputs_are_kept_until_the_code_or_pgkit_changes(checkout):
    module = checkout.root / "pgkit/probe.py"
    module.write_text("def word():\n    return 'aardvark'\n")
    code = "import time, pgkit.probe\nprint(pgkit.probe.word(), time.time_ns())"
    listing = "```{source} pgkit.probe.word\n```\n"
    checkout.chapter.write_text(f"# Title\n{cell(code)}\nOld prose.\n\n{listing}")

    def output():
        checkout.build()
        return re.search(r"[a-z]+ \d{19}", checkout.page.read_text())[0]

    first = output()
    replace(checkout.chapter, "Old prose", "New prose")
    assert output() == first
    assert "New prose" in checkout.page.read_text()

    replace(checkout.chapter, "import time", "import os, time")
    assert output() != first

    replace(module, "aardvark", "zebra")
    assert output().startswith("zebra")
    assert "aardvark" not in checkout.page.read_text()


def test_one_switch_removes_solutions_even_from_an_earlier_build(checkout):
    checkout.chapter.write_text("# Title\n\n```{exercises}\n```\n")
    checkout.build()
    for secret in ("tarantula", "arachnid"):
        assert {"loss.html", "loss.ipynb"} <= checkout.files_holding(secret)
    assert "passages.js" not in checkout.files_holding("tarantula")

    checkout.build(SOLUTIONS="no")
    assert checkout.files_holding("tarantula") == set()
    assert checkout.files_holding("arachnid") == set()
    assert {"loss.html", "loss.ipynb"} <= checkout.files_holding("How many legs")
    # A check would give its answer away.
    assert checkout.files_holding("an insect") == set()
    assert not (checkout.site / "python").exists()
    assert 'class="answer"' not in checkout.page.read_text()
    assert checkout.page.read_text().count("Do this one in the") == 2


def test_a_build_that_cannot_fetch_python_says_so_and_links_to_notebooks(
    checkout, tmp_path
):
    offline = {"EXECUTE": "no", "BOOK_RUNTIME": str(tmp_path), "PIP_NO_INDEX": "1"}
    messages = checkout.build(REQUIRE_RUNTIME="no", **offline)
    assert "code exercises link to notebooks" in messages
    assert checkout.page.read_text().count('class="answer"') == 1  # the pencil problem
    messages = checkout.build(succeeds=False, REQUIRE_RUNTIME="yes", **offline)
    assert "could not be fetched, and REQUIRE_RUNTIME is yes" in messages


def test_checks_run_unseen_and_leave_the_outputs_as_a_learner_gets_them(checkout):
    cells = [
        "import numpy as np\nrng = np.random.default_rng(0)\nassert not print('okapi')",
        ":tags: [check-only]\nokapi = rng.random(5)",
        "# The okapi is there.\nassert len(okapi) == 5",
        "assert not print('okapi', rng.random())\nrng.random()\nassert okapi.any()",
        ":tags: [show-asserts]\nassert 'lesson'",
    ]
    checkout.chapter.write_text("# Title\n" + "".join(map(cell, cells)))
    checkout.build()
    assert not checkout.files_holding("okapi")
    assert str(np.random.default_rng(0).random()) in checkout.page.read_text()
    assert sources(checkout.notebook, "code")[2:] == ["rng.random()", "assert 'lesson'"]

    replace(checkout.chapter, "== 5", "== 6")
    assert "assert len(okapi) == 6" in checkout.build(succeeds=False)


def test_a_misspelt_switch_is_refused(checkout):
    messages = checkout.build(succeeds=False, SOLUTIONS="off")
    assert "SOLUTIONS must be yes or no" in messages


def test_a_solution_that_fails_its_check_fails_the_build(checkout):
    checkout.chapter.write_text("# Title\n\n```{exercises}\n```\n")
    with (checkout.root / "pgkit/lab/bank/loss.py").open("a") as bank:
        bank.write("Number.solution = 'legs = 18'\n")
    messages = checkout.build(succeeds=False)
    assert "book/loss.md:3 (spider-legs)" in messages
    assert "the solution fails" in messages


def test_each_fault_in_a_chapter_is_named(checkout):
    faults = {
        cell("import matplotlib.pyplot as plt\nplt.plot([1]);"): "needs an :alt:",
        cell("import warnings\nwarnings.warn('careful')"): "wrote to stderr",
        cell("import os\nprint(os.__file__)"): "a path on this machine",
        cell("object()"): "end its last line with ;",
        cell("import ipywidgets\nipywidgets.Button()"): "a widget would be dead",
        "```{nonsense}\n```": "Unknown directive type: 'nonsense'",
        "```{source} pgkit.nothing\n```": "cannot list pgkit.nothing",
        "A note[^a].\n\n[^a]: Here.": "a notebook cannot show 'footnote'",
        "{eq}`eq-nowhere`": "equation not found: eq-nowhere",
    }
    checkout.chapter.write_text("\n\n".join(["# Title", *faults]))
    messages = checkout.build(succeeds=False)
    assert [text for text in faults.values() if text not in messages] == []


def test_the_notebook_has_no_myst_left(sample):
    text = "\n".join(sources(sample.notebook, "markdown"))
    assert not re.search(r"```\{|\{\w[\w:]*\}`|\)=\n|\\agent|\\env|\(eq-", text)
    for expected in (
        r"\tag{5.1}$$",
        "Equation (5.1)",
        "costs <span>&#36;</span>1",
        "Williams [1992]",
        "- Ronald J. Williams. Simple statistical",
        "> **Note**",
        "> **Algorithm: count the legs**\n>\n> 1. Set",
        ">    1. Add its legs",
        "<summary><b>Proof</b></summary>",
        "def with_palette(",
    ):
        assert expected in text


def test_run_all_reaches_the_starter_and_never_the_solution(sample):
    code = sources(sample.notebook, "code")
    assert code[-1].startswith("legs = ...")
    assert code[-1].endswith('pgkit.check("spider-legs", legs)')
    assert "arachnid" not in "".join(code)
    assert re.search(
        r"(?s)<summary><b>Solution.*arachnid.*</details>",
        "".join(sources(sample.notebook, "markdown")),
    )


def test_drawing_cells_are_folded_in_colab(sample):
    cells = nbformat.read(sample.notebook, as_version=4).cells
    (drawing,) = [c for c in cells if c.source.startswith("# @title Draw a sine wave")]
    assert drawing.metadata.cellView == "form"


def test_with_no_repository_a_wheel_replaces_the_colab_button(sample):
    (wheel,) = sample.notebook.parent.glob("*.whl")
    assert f'"./{wheel.name}"' in sources(sample.notebook, "code")[0]
    assert f'href="../notebooks/{wheel.name}"' in sample.page.read_text()
    assert "Open in Colab" not in sample.page.read_text()
    assert not [n for n in sample.files_holding(str(sample.root)) if ".html" in n]


def test_a_fork_gets_its_own_buttons_and_keeps_its_password(checkout):
    commit = checkout.commit()
    remote = "https://someone:hunter2@github.com/Owner/fork.git"
    checkout.git("remote", "add", "origin", remote)
    checkout.build(EXECUTE="no")

    button = "colab.research.google.com/github/Owner/fork/blob/notebooks/loss.ipynb"
    assert button in checkout.page.read_text()
    notebook = checkout.notebook.read_text()
    assert f"git+https://github.com/Owner/fork@{commit}" in notebook
    assert "(https://owner.github.io/fork/book/advantages.html)" in notebook
    assert checkout.files_holding("hunter2") == set()
    assert not list(checkout.site.rglob("*.whl"))


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"\env{p_{1}} x", r"{\color{#D55E00}{p_{1}}} x"),
        (r"\env{\{a} b", r"{\color{#D55E00}{\{a}} b"),
        (r"\env{a \agent{b}}", r"{\color{#D55E00}{a {\color{#1A8CD0}{b}}}}"),
    ],
)
def test_colour_macros_are_written_out(tex, expected):
    assert plain_tex(tex) == expected
