"""Find code that relies on what its reader has not seen, or that would stop them."""

import ast
from collections.abc import Iterator
from pathlib import Path

from pgbook.asserts import is_check
from pgbook.chapters import has_tag, place, read_cells

VISIBLE, FOLDED, CHECK = "a visible cell", "a folded cell", "a check"
MAY_USE = {VISIBLE: [VISIBLE], FOLDED: [VISIBLE, FOLDED]}
DEFINITIONS = ast.FunctionDef | ast.ClassDef
SCOPES = (
    DEFINITIONS
    | ast.Lambda
    | ast.ListComp
    | ast.SetComp
    | ast.DictComp
    | ast.GeneratorExp
)


def offences(path: Path) -> list[str]:
    found = []
    origins: dict[str, str] = {}  # where each name was last given a value
    for cell in read_cells(path).cells:
        if cell.cell_type != "code":
            continue
        statements = ast.parse(cell.source).body
        shows_asserts = has_tag(cell, "show-asserts")
        for statement in statements:
            kind = FOLDED if has_tag(cell, "hide-input") else VISIBLE
            stripped = is_check(statement, statements) and not shows_asserts
            if stripped or has_tag(cell, "check-only"):
                kind = CHECK
            else:
                found += [
                    f"{place(path, cell)}: {kind} uses {name}, set by {origins[name]}"
                    for name in sorted(_needs(statement))
                    if origins.get(name, kind) not in MAY_USE[kind]
                ]
                found += [
                    f"{place(path, cell)}: {kind} is left with `{ast.unparse(n)}`"
                    for n in ast.walk(statement)
                    if isinstance(n, ast.Assert) and not shows_asserts
                ]
            imports = isinstance(statement, ast.Import | ast.ImportFrom)
            for name in _sets(statement):
                # To import a name again hides nothing.
                if not (
                    imports
                    and origins.get(name) in MAY_USE.get(kind, [VISIBLE, FOLDED])
                ):
                    origins[name] = kind
    return list(dict.fromkeys(found))


def _sets(node: ast.AST) -> Iterator[str]:
    """The names that this code binds in the scope where it stands."""
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.arg):
        yield node.arg
    elif isinstance(node, DEFINITIONS | ast.ExceptHandler) and node.name:
        yield node.name
    if not isinstance(node, SCOPES):
        for child in ast.iter_child_nodes(node):
            yield from _sets(child)


def _needs(node: ast.AST) -> set[str]:
    """The names that this code reads before it has set them."""
    if isinstance(node, ast.Name):
        return {node.id} if isinstance(node.ctx, ast.Load) else set()
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, ast.FunctionDef | ast.Lambda):  # defaults are read outside
        local = {name for child in children for name in _sets(child)}
        inside = {name for child in children for name in _needs(child)}
        defaults = filter(None, node.args.defaults + node.args.kw_defaults)
        return (inside - local).union(*map(_needs, defaults))
    if isinstance(node, ast.AugAssign):
        return {*_sets(node.target)}.union(*map(_needs, children))
    # Take the parts in the order in which they run.
    first = getattr(node, "generators", None) or [
        getattr(node, field) for field in ("value", "iter") if hasattr(node, field)
    ]
    needed: set[str] = set()
    ready: set[str] = set()
    for child in sorted(children, key=lambda child: child not in first):
        needed |= _needs(child) - ready
        ready.update(_sets(child))
    return needed
