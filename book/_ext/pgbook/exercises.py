"""Lay out a chapter's exercises, which come from the lab's bank."""

from docutils import nodes
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell
from sphinx.application import Sphinx

import pgkit.lab

FENCE = "`" * 6  # longer than any fence inside a hint or an explanation


def exercise_cells(chapter: str) -> list[NotebookNode]:
    cells = [new_markdown_cell("## Exercises")]
    for number, exercise in enumerate(pgkit.lab.exercises_in(chapter), start=1):
        cells += _cells(number, exercise)
    return cells


def _cells(number: int, exercise: pgkit.lab.Exercise) -> list[NotebookNode]:
    cells = []

    def text(source: str, *tags: str) -> None:
        cells.append(new_markdown_cell(source, metadata={"tags": list(tags)}))

    def code(source: str, *tags: str) -> None:
        metadata = {
            "tags": list(tags),
            "exercise": exercise.name,
            "alt": f"The figure that the solution to “{exercise.title}” draws.",
        }
        cells.append(new_code_cell(source.strip(), metadata=metadata))

    text(
        f"(exercise-{exercise.name})=\n### {number}. {exercise.title}\n\n"
        f"*{exercise.difficulty.capitalize()}, about {exercise.minutes} minutes*\n\n"
        f"{exercise.prompt}"
    )
    if exercise.starter or exercise.check_call:
        code(f"{exercise.starter.rstrip()}\n\n{exercise.check_call}", "starter")
    text(_dropdown("Hint", exercise.hint))
    text(_dropdown("Solution", exercise.explanation), "solution")
    if exercise.solution:
        # A solution must work alone, without the chapter's variables.
        code("%reset -f", "solution", "remove-cell")
        code(exercise.solution, "solution")
    if exercise.check_call:
        check = f"import pgkit\nassert {exercise.check_call}, 'the solution fails'"
        code(check, "solution", "remove-cell")
    return cells


def _dropdown(title: str, body: str) -> str:
    option = f":class-container: {title.lower()}"
    return f"{FENCE}{{dropdown}} {title}\n{option}\n\n{body}\n{FENCE}"


def fold_solutions(app: Sphinx, doctree: nodes.document) -> None:
    """Move each solution's cell into the drop-down that precedes it."""
    for cell in list(doctree.findall(nodes.container)):
        if "tag_solution" in cell["classes"]:
            siblings = cell.parent
            dropdown = siblings[siblings.index(cell) - 1]
            assert isinstance(dropdown, nodes.container)
            siblings.remove(cell)
            dropdown.append(cell)
