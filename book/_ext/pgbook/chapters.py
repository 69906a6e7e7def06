"""Read a chapter's MyST file into cells, with its exercises written out."""

import re
from pathlib import Path

from myst_nb.core.read import MystMetadataParsingError, read_myst_markdown_notebook
from nbformat import NotebookNode
from sphinx.errors import SphinxError

from pgbook.asserts import set_checks_apart
from pgbook.exercises import exercise_cells

TAGS = ("hide-input", "show-asserts", "check-only")
EXERCISES = re.compile(r"^```\{exercises\}\s*```[ \t]*$", re.MULTILINE)


class ChapterError(SphinxError):
    """A fault in a chapter. Sphinx prints it without a traceback of its own."""

    category = "Chapter error"


def read_cells(path: Path) -> NotebookNode:
    """The chapter as it is written, each cell knowing its line in the file."""
    text = path.read_text(encoding="utf-8-sig")
    # The reader splits at code cells, so the directive poses as one.
    marked = EXERCISES.sub("```{code-cell}\n:exercises: true\n```", text)
    try:
        notebook: NotebookNode = read_myst_markdown_notebook(
            marked, add_source_map=True, path=path
        )
    except MystMetadataParsingError as error:
        raise ChapterError(f"{path}: {error}") from None
    for cell, line in zip(notebook.cells, notebook.metadata.source_map, strict=True):
        cell.metadata.line = line
        # Other tags would make the page and the notebook behave differently.
        if unknown := set(cell.metadata.get("tags", [])) - set(TAGS):
            raise ChapterError(f"{path}:{line}: the tags are {TAGS}, not {unknown}")
    return notebook


def read_chapter(path: Path) -> NotebookNode:
    """The chapter with its exercises written out and its checks set apart."""
    notebook = read_cells(path)
    cells: list[NotebookNode] = []
    for cell in notebook.cells:
        expanded = [cell]
        if "exercises" in cell.metadata:
            expanded = exercise_cells(path.stem)
        elif cell.cell_type == "code":
            try:
                expanded = set_checks_apart(cell)
            except SyntaxError as error:
                raise ChapterError(f"{place(path, cell)}: {error}") from None
        for each in expanded:
            each.metadata.line = cell.metadata.line
        cells += expanded
    notebook.cells = cells
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    notebook.metadata.language_info = {"name": "python", "pygments_lexer": "ipython3"}
    return notebook


def has_tag(cell: NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def runnable_cells(notebook: NotebookNode) -> list[NotebookNode]:
    """The cells that the build executes: all code but the learner's own."""
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    return [cell for cell in code if not has_tag(cell, "starter")]


def drop_cells(notebook: NotebookNode, tag: str) -> None:
    notebook.cells = [cell for cell in notebook.cells if not has_tag(cell, tag)]
    # Sphinx's warnings take their line numbers from here.
    notebook.metadata.source_map = [cell.metadata.line for cell in notebook.cells]


def place(path: Path, cell: NotebookNode) -> str:
    """Where a cell comes from, for messages."""
    exercise = cell.metadata.get("exercise")
    return f"{path}:{cell.metadata.line}" + (f" ({exercise})" if exercise else "")
