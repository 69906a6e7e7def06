"""Separate the code that a reader sees from the checks that only the build runs."""

import ast
import re
from collections.abc import Callable

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

UNSEEN = 'with __import__("unseen").unseen(globals()): pass'
GAP = "\0"  # stands for a line that is taken out


def set_checks_apart(cell: NotebookNode) -> list[NotebookNode]:
    """The cell without its checks, and a cell that no reader sees for the final ones.

    Those run apart so that the last line that is shown is also the last line run, as
    its value is displayed. A cell with checks in its middle runs `metadata.to_run`.
    """
    tags = cell.metadata.get("tags", [])
    if "show-asserts" in tags:
        return [cell]
    statements = ast.parse(cell.source).body
    checks = [s for s in statements if "check-only" in tags or is_check(s, statements)]
    if not checks:
        return [cell]
    last_shown = max((s.lineno for s in statements if s not in checks), default=0)
    final = [check for check in checks if check.lineno > last_shown]

    cells = []
    if last_shown:
        cell.metadata.to_run = _rewrite(
            cell.source, checks, lambda s: GAP if s in final else _unseen([s])
        )
        cell.source = _rewrite(cell.source, checks, lambda s: GAP)
        cells.append(cell)
    if final:
        cells.append(new_code_cell(_unseen(final), metadata={"tags": ["remove-cell"]}))
    return cells


def is_check(statement: ast.stmt, cell: list[ast.stmt]) -> bool:
    """Whether this statement of a cell is an assert, with its lines to itself."""
    others = {n for other in cell if other is not statement for n in _lines(other)}
    return isinstance(statement, ast.Assert) and others.isdisjoint(_lines(statement))


def _lines(statement: ast.stmt) -> range:
    return range(statement.lineno - 1, statement.end_lineno or statement.lineno)


def _unseen(statements: list[ast.stmt]) -> str:
    (block,) = ast.parse(UNSEEN).body
    assert isinstance(block, ast.With)
    block.body = statements
    return ast.unparse(block)


def _rewrite(code: str, checks: list[ast.stmt], new: Callable[[ast.stmt], str]) -> str:
    """Replace each check, and the comments just above it."""
    lines = code.split("\n")
    for check in reversed(checks):
        start = check.lineno - 1
        while start and lines[start - 1].startswith("#"):
            start -= 1
        lines[start : check.end_lineno] = [new(check)]
    # Of the blank lines above and below a gap, the longer run stays.
    return re.sub(
        rf"(\n*{GAP})+\n*", lambda gap: max(gap[0].split(GAP)), "\n".join(lines)
    ).strip()
