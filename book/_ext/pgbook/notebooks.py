"""Publish each chapter as a notebook, and put buttons for it on the chapter's page."""

import base64
import html
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import nbformat
from docutils import nodes
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from sphinx.application import Sphinx

from pgbook.markdown import MarkdownWriter, escape
from pgkit.lab import install

FOLDER = "notebooks"
BRANCH = "notebooks"  # where .github/workflows/book.yml pushes them, for Colab to open


class Notebooks:
    """Writes the notebooks of one build, given the names of the pages with code."""

    def __init__(self, app: Sphinx, chapters: set[str]) -> None:
        self.app = app
        self.chapters = chapters
        self.repository = install.find_repository()
        self.github = self.repository.github if self.repository else None
        self.folder = Path(app.outdir, FOLDER)
        self.folder.mkdir()
        if self.repository is None:
            install.write_wheel(self.folder)

    def publish(self, app: Sphinx, doctree: nodes.document, docname: str) -> None:
        name = PurePosixPath(docname).name
        if name not in self.chapters:
            return
        writer = MarkdownWriter(self._link, lambda n: self._equation_number(docname, n))
        cells = [new_code_cell(install.install_cell(self.repository))]
        _fold(cells[0], "Install pgkit")
        for node in _in_order(doctree):
            if node.get("nb_element") == "cell_code":
                cells.append(_code_cell(node))
            elif text := writer.write(node):
                if cells[-1].cell_type == "code" or isinstance(node, nodes.title):
                    cells.append(new_markdown_cell(text))
                else:
                    cells[-1].source += f"\n\n{text}"
        if references := self._references(docname):
            cells.append(new_markdown_cell("\n".join(["## References\n", *references])))
        for number, cell in enumerate(cells):
            cell.id = f"cell-{number}"  # not random, so that a rebuild changes nothing

        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        notebook = new_notebook(cells=cells, metadata={"kernelspec": kernel})
        nbformat.write(notebook, self.folder / f"{name}.ipynb")

        title = next(doctree.findall(nodes.title))
        buttons = nodes.raw("", self._buttons(name), format="html")
        title.parent.insert(title.parent.index(title) + 1, buttons)

    def link(self, name: str) -> str:
        """Words for a chapter's notebook, as a link that opens or saves it."""
        if self.github:
            return f'<a href="{self._in_colab(name)}">chapter’s notebook, in Colab</a>'
        file = f"{name}.ipynb"
        return f'<a href="../{FOLDER}/{file}" download="{file}">chapter’s notebook</a>'

    def _in_colab(self, name: str) -> str:
        colab = f"https://colab.research.google.com/github/{self.github}"
        return html.escape(f"{colab}/blob/{BRANCH}/{name}.ipynb")

    def _buttons(self, name: str) -> str:
        links = []
        if self.github:
            links.append(f'<a href="{self._in_colab(name)}">Open in Colab</a>')
        file = f"{name}.ipynb"
        content = base64.b64encode((self.folder / file).read_bytes()).decode()
        links.append(
            f'<a href="../{FOLDER}/{file}" download="{file}" '
            f'data-file="data:application/x-ipynb+json;base64,{content}">'
            "Download notebook</a>"
        )
        if self.repository is None:
            wheel = f"../{FOLDER}/{install.wheel_name()}"
            links.append(
                f'<a href="{wheel}" download>Download pgkit, to put beside it</a>'
            )
        return f'<p class="notebook-buttons">{"".join(links)}</p>'

    def _link(self, address: str) -> str | None:
        """Where a link on the page should lead from a notebook, if anywhere."""
        page = address.partition("#")[0]
        if ":" in page:
            return address
        if page and self.github:
            owner, name = self.github.split("/")
            host = f"{owner.lower()}.github.io"
            site = host if name.lower() == host else f"{host}/{name}"
            return f"https://{site}/book/{address}"
        chapter = page.removesuffix(".html")
        return f"{chapter}.ipynb" if chapter in self.chapters else None

    def _equation_number(self, docname: str, node: nodes.Element) -> str:
        numbers = self.app.env.toc_fignumbers.get(docname, {}).get("displaymath", {})
        return ".".join(map(str, numbers[node["ids"][0]]))

    def _references(self, docname: str) -> list[str]:
        domain: Any = self.app.env.get_domain("cite")
        uses = [use for use in domain.citation_refs if use.docname == docname]
        keys = {target.key for use in uses for target in use.targets}
        entries = [c.formatted_entry for c in domain.citations if c.key in keys]
        return [f"- {escape(entry.text.render_as('text'))}" for entry in entries]


def _in_order(parent: nodes.Element) -> Iterator[nodes.Element]:
    """A page's titles, paragraphs, cells and so on, with its sections opened out."""
    for node in parent.children:
        if isinstance(node, nodes.section):
            yield from _in_order(node)
        elif isinstance(node, nodes.Element):
            yield node


def _code_cell(node: nodes.Element) -> NotebookNode:
    metadata = node["cell_metadata"]
    cell: NotebookNode = new_code_cell(next(node.findall(nodes.literal_block)).astext())
    if "hide-input" in metadata.get("tags", []):
        _fold(cell, metadata.get("title", "Draw the figure"))
    return cell


def _fold(cell: NotebookNode, title: str) -> None:
    cell.source = f"# @title {title}\n{cell.source}"
    cell.metadata.update(cellView="form", jupyter={"source_hidden": True})
