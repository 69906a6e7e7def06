"""Exercises, answered on the page."""

import re

from bs4 import BeautifulSoup
from playwright.sync_api import expect

import pgkit
from pgkit.lab import Number
from pgkit.lab.catalog import chapters, exercises_in
from pgkit.lab.exercise import Checked

PHONE = {"viewport": {"width": 390, "height": 700}, "has_touch": True}
CHECKED = [e for c in chapters() for e in exercises_in(c) if isinstance(e, Checked)]
RIGHT = "def count_legs(spiders):\n    return 8 * spiders"


class Box:
    def __init__(self, page, name):
        self.form = page.locator(f".answer[data-name={name}]")
        self.input = self.form.get_by_role("textbox")
        self.verdict = self.form.get_by_role("status")
        self.tick = page.locator(f"section:has(> [data-name={name}]) .tick")
        self.form.scroll_into_view_if_needed()

    def press(self, button):
        self.form.get_by_role("button", name=button).click()

    def check(self, answer):
        self.input.fill(answer)
        self.press("Check")
        expect(self.verdict).to_have_attribute("data-status", re.compile("."))
        return self.verdict.text_content()


def every_box(visit, book):
    """One page with every chapter's boxes, so that Python starts only once."""
    page = visit(book, "search.html", "http")
    sections = []
    for chapter in chapters():
        soup = BeautifulSoup(
            (book / f"book/{chapter}.html").read_bytes(), "html.parser"
        )
        sections += soup.select("#exercises > section")
    for unneeded in [n for s in sections for n in s.select(".math, details")]:
        unneeded.decompose()
    soup.select_one("#pst-secondary-sidebar").clear()
    soup.article.clear()
    soup.article.extend(sections)
    page.route(
        "**/all.html", lambda r: r.fulfill(body=str(soup), content_type="text/html")
    )
    page.goto(page.url.replace("search.html", "book/all.html"))
    return page


def test_every_pencil_problem_gives_the_verdicts_of_pgkit(visit, book_with_checks):
    page = every_box(visit, book_with_checks)
    for problem in (e for e in CHECKED if isinstance(e, Number)):
        right = problem.value({})
        mistakes = [row.high[0] for row in problem.table() if row.mistake]
        typed = [
            right,
            float(f"{right:.3g}"),
            right * 1.004,
            right * 1.03,
            -77,
            *mistakes,
        ]
        said = page.locator(f".answer[data-name={problem.name}]").evaluate(
            """(box, typed) => typed.map(text => {
                box.querySelector('input').value = text;
                box.querySelector('.check').click();
                return box.querySelector('.verdict').textContent;
            })""",
            ["", *map(str, typed)],
        )
        assert said == [repr(pgkit.check(problem.name, x)) for x in [..., *typed]]
        assert "✓ passed" in said[1]
        assert "Likely cause" in said[-1]


def test_every_code_exercise_gives_the_verdicts_of_pgkit(
    visit, book_with_checks, runtime
):
    page = every_box(visit, book_with_checks)
    for exercise in (e for e in CHECKED if not isinstance(e, Number)):
        if exercise.needs_torch:
            section = page.locator(f"section:has(> #exercise-{exercise.name})")
            expect(section.get_by_role("link", name="notebook")).to_be_visible()
            continue
        mistake = next(iter(exercise.mistakes))
        mistaken = (
            "from pgkit.lab.catalog import find\n"
            f"{exercise.variable} = find({exercise.name!r}).mistakes[{mistake!r}]"
        )
        box = Box(page, exercise.name)
        assert box.form.locator(".listing").text_content() == exercise.starter.strip()
        verdicts = []
        for code in (exercise.starter, mistaken, exercise.solution):
            exec(code, namespace := {"__name__": "__main__"})
            verdicts.append(pgkit.check(exercise.name, namespace[exercise.variable]))
            said = box.check(code)
            assert said.split("\n")[0] == repr(verdicts[-1]).split("\n")[0], said
            assert said.partition("Likely cause: ")[2] == verdicts[-1].mistake, said
        assert list(map(bool, verdicts)) == [False, False, True]
        assert verdicts[1].mistake == mistake


def test_a_pencil_problem_takes_sums_from_disk_and_code_links_to_its_notebook(
    visit, sample
):
    page = visit(sample.site, "book/loss.html", "file", **PHONE)
    box = Box(page, "spider-legs")
    for text in (
        "3 × 8",
        "2^5 − 8",
        "-2**2 + 28",
        "(1 + 2) * 2**3",
        "np.sqrt(576)",
        "[2.4e1]",
    ):
        assert "✓ passed" in box.check(text), text
    for text in ("24 legs", "1/0", "(24", "alert(1)", "<b>24</b>", "2 4"):
        assert box.check(text).startswith("Give a number"), text
    assert box.check("2,4") == "Give 1 number(s), not 2."

    expect(page.locator(".answer[data-name=count-legs]")).to_be_hidden()
    with page.expect_download() as download:
        page.get_by_role("link", name="chapter’s notebook").click()
    assert download.value.suggested_filename == "loss.ipynb"


def test_answers_and_ticks_are_kept_counted_and_reset(visit, book_with_checks):
    problem = next(e for e in CHECKED if isinstance(e, Number))
    page = visit(book_with_checks, f"book/{problem.chapter}.html", "http")
    Box(page, problem.name).check(answer := str(problem.value({})))
    page.reload()
    box = Box(page, problem.name)
    expect(box.input).to_have_value(answer)
    expect(box.tick).to_be_visible()

    total = page.locator(".answer").count()
    page.goto(page.url.replace(problem.chapter, "index"))
    counts = page.locator(".solved-count")
    expect(counts).to_have_count(len(chapters()))
    expect(counts.first).to_have_text(f"1 of {total} solved")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Reset all answers").click()
    expect(counts.first).to_have_text(f"0 of {total} solved")


def test_code_is_typed_checked_kept_and_reset_by_keyboard(visit, sample, runtime):
    page = visit(sample.site, "book/loss.html", "http", color_scheme="dark", **PHONE)
    box = Box(page, "count-legs")
    box.input.tap()
    page.keyboard.press("Control+a")
    page.keyboard.type(
        "def count_legs(spiders):\nprint('<b>', spiders)\nreturn spiders * 16 / 2"
    )
    assert not page.evaluate(
        "performance.getEntries().some(e => /worker/.test(e.name))"
    )
    page.keyboard.press("Shift+Enter")
    expect(box.verdict).to_contain_text("✓ passed")
    expect(box.form.locator(".printed")).to_have_text("<b> 1")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.reload()
    box = Box(page, "count-legs")
    expect(box.input).to_contain_text("16 / 2")
    expect(box.tick).to_be_visible()
    box.input.focus()
    for key in ("Escape", "Tab", "Tab", "Enter"):  # past Check, to Reset
        page.keyboard.press(key)
    expect(box.input).to_contain_text("raise NotImplementedError")
    expect(box.tick).to_be_hidden()
    box.press("Undo")
    expect(box.input).to_contain_text("16 / 2")


def test_faults_in_code_are_named_and_an_endless_loop_is_stopped(
    visit, sample, runtime
):
    box = Box(visit(sample.site, "book/loss.html", "http"), "count-legs")
    for code, message in {
        "a = 1\nb = 1 / 0": "Line 2: ZeroDivisionError",
        "import torch": "no torch",
        "raise SystemExit": "SystemExit",
        "a = 1": "Keep the name count_legs",
        "def count_legs(n):\n    return count_legs(n)": "RecursionError",
        "def count_legs(n):\n    return n[0]": "in the line: return n[0]",
        "a = 1\ndef count_legs(n)\n    pass": "Line 2:",
    }.items():
        assert message in box.check(code)
    expect(box.form.locator(".cm-lintRange-error").first).to_contain_text("def")

    box.input.fill("while True:\n    print('on and on')")
    box.press("Check")
    expect(box.verdict).to_have_text("Running…")
    box.press("Stop")
    expect(box.verdict).to_have_text("Stopped.")
    assert "✓ passed" in box.check(RIGHT)


def test_a_failed_download_says_so_and_can_be_retried(visit, checkout, runtime):
    checkout.build(EXECUTE="no")
    folder, aside = checkout.site / "python", checkout.root
    files = ("editor.js", "pyodide.mjs", "pyodide.asm.wasm")
    (folder / files[0]).rename(aside / files[0])
    page = visit(checkout.site, "book/loss.html", "http")
    box = Box(page, "count-legs")
    expect(box.verdict).to_contain_text("The editor could not be downloaded")
    (aside / files[0]).rename(folder / files[0])
    box.press("Check")
    for name in files[1:]:
        (folder / name).rename(aside / name)
        assert "Python could not be downloaded" in box.check(RIGHT)
        (aside / name).rename(folder / name)
    box.verdict.evaluate(
        """part => new MutationObserver(() => window.said += part.textContent)
            .observe(part, {childList: true})"""
    )
    assert "✓ passed" in box.check(RIGHT)
    assert "Downloading Python" in page.evaluate("said")
    page.faults[:] = [fault for fault in page.faults if "404" not in fault]
