"""Give each exercise a box to answer it in, or else a link to its notebook."""

import sys
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2
from docutils import nodes
from sphinx.application import Sphinx
from sphinx.errors import ConfigError

from pgbook import runtime
from pgkit.lab import Number, Verdict, exercises_in
from pgkit.lab.exercise import Checked
from pgkit.lab.numeric import WRONG

BOX: jinja2.Template = jinja2.Template(
    Path(__file__).with_name("answers.html").read_text(), autoescape=True
)
FORGET = '<p><button class="forget-answers">Reset all answers</button></p>'


class Answers:
    """The boxes of one build.

    Args:
        checked: The exercises to check on the page, by chapter.
        notebook_link: Makes a link to a chapter's notebook.
    """

    def __init__(
        self, checked: dict[str, list[Checked]], notebook_link: Callable[[str], str]
    ) -> None:
        self.checked = checked
        self.notebook_link = notebook_link
        self.sizes: dict[str, int] = {}

    def add_runtime(self, store: Path, site: Path, *, required: bool) -> None:
        """Publish what code exercises need, or else leave them to the notebooks."""
        pencil: dict[str, list[Checked]] = {
            chapter: [e for e in exercises if isinstance(e, Number)]
            for chapter, exercises in self.checked.items()
        }
        if pencil == self.checked:
            return
        try:
            self.sizes = runtime.publish(store, site)
        except runtime.FetchError as error:
            message = f"{error}\n\nPython for the browser could not be fetched"
            if required:
                raise ConfigError(f"{message}, and REQUIRE_RUNTIME is yes.") from None
            # Not a warning, which would fail the build.
            print(f"{message}, so code exercises link to notebooks.", file=sys.stderr)
            self.checked = pencil

    def add_boxes(self, app: Sphinx, doctree: nodes.document, docname: str) -> None:
        chapter = PurePosixPath(docname).name
        checked = {e.name: e for e in self.checked.get(chapter, [])}
        for cell in list(doctree.findall(nodes.container)):
            if "tag_starter" not in cell["classes"]:
                continue
            link = self.notebook_link(chapter)
            text = f'<p class="in-notebook">Do this one in the {link}.</p>'
            if exercise := checked.get(cell["cell_metadata"]["exercise"]):
                verdicts = isinstance(exercise, Number) and _verdicts(exercise)
                box = BOX.render(exercise=exercise, verdicts=verdicts, sizes=self.sizes)
                text = box + text
            cell.parent.insert(cell.parent.index(cell) + 1, _html(text))

    def add_counts(self, app: Sphinx, doctree: nodes.document, docname: str) -> None:
        """Show what is solved, in the front page's longest list of chapters."""
        if docname != app.config.root_doc:
            return
        pages = {f"{name}.html": found for name, found in self.checked.items() if found}

        def links(node: nodes.Element) -> dict[str, nodes.reference]:
            found = reversed(list(node.findall(nodes.reference)))
            return {r["refuri"]: r for r in found if r.get("refuri") in pages}

        kinds = nodes.table | nodes.bullet_list | nodes.enumerated_list
        lists = [
            node
            for node in doctree.findall(nodes.Element)
            if isinstance(node, kinds) and links(node)
        ]
        if lists:
            route = max(lists, key=lambda node: len(links(node)))
            for page, link in links(route).items():
                names = " ".join(exercise.name for exercise in pages[page])
                count = f'<span class="solved-count" data-exercises="{names}"></span>'
                link.parent.append(_html(count))
            route.parent.insert(route.parent.index(route) + 1, _html(FORGET))


def checkable(chapter: str) -> list[Checked]:
    """The exercises that a browser can check: it has no torch, and runs each alone."""
    checked = [e for e in exercises_in(chapter) if isinstance(e, Checked)]
    return [
        e
        for e in checked
        if isinstance(e, Number) or not (e.needs_torch or e.builds_on)
    ]


def _verdicts(problem: Number) -> dict[str, Any]:
    """All that `pgkit.check` can say of a number, which {} stands for."""

    def verdict(status: str, detail: str = "", mistake: str = "") -> dict[str, str]:
        text = repr(Verdict(problem.name, status, 0, detail, mistake))
        return {"status": status, "text": text}

    table = problem.table()
    count = len(table[0].low)
    return {
        "blank": verdict("unanswered"),
        "rows": [
            {"low": row.low, "high": row.high}
            | verdict("wrong" if row.detail else "passed", row.detail, row.mistake)
            for row in table
        ],
        # If no row fits: one for each entry that may be the first to be wrong.
        "wrong": [
            verdict("wrong", WRONG + f" See entry {entry + 1}." * (count > 1))
            for entry in range(count)
        ],
    }


def _html(text: str) -> nodes.raw:
    return nodes.raw("", text, format="html")
