"""Index the book passage by passage, for book/_static/searchtools.js."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

PASSAGES = (
    nodes.title,
    nodes.paragraph,
    nodes.literal_block,
    nodes.row,
    nodes.definition_list_item,
    addnodes.desc_signature,
)
# Outputs mean little without their cells, and an excerpt would spoil a solution.
LEFT_OUT = {"cell_output", "solution", "toctree-wrapper"}
DEFINING_LABEL = re.compile(r"(def|setting)-(.+)")
GLOSSARY = "book/glossary"
TEX = "\0"  # stands on both sides of a formula


class Index:
    def __init__(self) -> None:
        self.passages: list[dict[str, Any]] = []
        # Each is a name, and the address that defines it. The first has first claim.
        self.terms: list[tuple[str, str]] = []
        self.labels: list[tuple[str, str]] = []
        self.objects: list[tuple[str, str]] = []

    def add(self, app: Sphinx, doctree: nodes.document, docname: str) -> None:
        page = f"{docname}.html"
        chapter = app.env.titles[docname].astext()
        heading = ""
        labels: list[re.Match[str]] = []
        for number, node in enumerate(_in_order(doctree)):
            is_passage = isinstance(node, PASSAGES)
            for inner in node.findall(nodes.Element) if is_passage else [node]:
                labels += filter(None, map(DEFINING_LABEL.fullmatch, inner["ids"]))
            if not is_passage:
                continue
            if isinstance(node.parent, nodes.section) and isinstance(node, nodes.title):
                heading, anchors = _text(node), node.parent["ids"]
            else:
                anchored = node
                if isinstance(node, nodes.definition_list_item):  # which has no tag
                    anchored = next(node.findall(nodes.term))
                anchors = anchored["ids"] = anchored["ids"] or [f"passage-{number}"]
            addresses = [f"{page}#{anchors[0]}"]
            if not isinstance(node, nodes.title):  # its label is for the text below it
                addresses += [f"{page}#{label[0]}" for label in labels]
                self.labels += [(label[2], f"{page}#{label[0]}") for label in labels]
                labels = []
            if isinstance(node, addnodes.desc_signature):
                names = (anchors[0], anchors[0].rpartition(".")[2])
                self.objects += [(name, addresses[0]) for name in names]
            if docname == GLOSSARY and isinstance(node, nodes.row):
                self.terms += _terms(node)
            where = dict.fromkeys([chapter, heading])
            self.passages.append(
                {
                    "at": addresses,
                    "under": " › ".join(where),
                    "text": _text(node),
                    "kind": node.tagname,
                }
            )

    def write(self, app: Sphinx, error: Exception | None) -> None:
        index = {
            "passages": self.passages,
            "names": self.terms + self.labels + self.objects,
        }
        # A script, as a page opened from disk may fetch nothing else.
        script = f"Search.setIndex({json.dumps(index)})"
        Path(app.outdir, "passages.js").write_text(script)
        Path(app.outdir, "searchindex.js").write_text("")  # which every page loads


def _in_order(node: nodes.Element) -> Iterator[nodes.Element]:
    """Each element, down as far as the passages."""
    if LEFT_OUT.isdisjoint(node["classes"]):
        yield node
        for child in [] if isinstance(node, PASSAGES) else node.children:
            if isinstance(child, nodes.Element):
                yield from _in_order(child)


def _text(node: nodes.Node) -> str:
    if isinstance(node, nodes.math | nodes.math_block):
        return f"{TEX}{node.astext()}{TEX}"
    if isinstance(node, nodes.raw):
        return ""
    if isinstance(node, nodes.Text | addnodes.desc_signature):
        return node.astext()
    gap = "" if isinstance(node, nodes.TextElement) else " · "
    return gap.join(filter(None, map(_text, node.children)))


def _terms(row: nodes.row) -> Iterator[tuple[str, str]]:
    """The names in one row of the glossary, in each language, and where they lead."""
    term, _meaning, *translations = row.children
    for link in term.findall(nodes.reference):
        for name in (link, *translations):
            yield name.astext(), f"book/{link.get('refuri')}"
