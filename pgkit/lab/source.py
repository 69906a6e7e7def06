"""Turn the functions of an exercise module into code cells that stand alone."""

import ast
import inspect
import re
import symtable
import textwrap
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any

Code = Callable[..., Any]
UNWRITTEN = "raise NotImplementedError  # your code here"
LINTER_COMMENT = re.compile(r"  # (?:type: ignore|noqa)[^\n]*")


def global_names(code: str) -> tuple[set[str], set[str]]:
    """The global names that some code binds, and those it reads."""
    module = symtable.symtable(code, "<cell>", "exec")
    bound = {
        symbol.get_name()
        for symbol in module.get_symbols()
        if symbol.is_assigned() or symbol.is_imported()
    }
    read, tables = set(), [module]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            if symbol.is_referenced() and (table is module or symbol.is_global()):
                read.add(symbol.get_name())
    return bound, read


class Module:
    """The top-level statements of one Python file, as text."""

    def __init__(self, text: str) -> None:
        self.lines = LINTER_COMMENT.sub("", text).split("\n")
        self.statements: list[ast.stmt] = []
        for node in ast.parse(text).body:  # an optional import is inside a `with`
            inner = node.body if isinstance(node, ast.With) else [node]
            optional = isinstance(inner[0], ast.Import | ast.ImportFrom)
            self.statements += inner if optional else [node]
        self.names = [global_names(ast.unparse(node)) for node in self.statements]

    def definition(self, code: Code, name: str = "") -> str:
        """A function or class as written, under another name if one is given."""
        text = self._text(self._node(code))
        return re.sub(rf"\b{code.__name__}\b", name or code.__name__, text)

    def stub(self, code: Code) -> str:
        """A function or class with its signatures and docstrings, and no bodies."""
        return self._stub(self._node(code))

    def body(self, code: Code) -> str:
        """What is inside a function, as top-level code."""
        node = self._node(code)
        return textwrap.dedent(
            "\n".join(self.lines[self._header_end(node) : node.end_lineno])
        ).strip("\n")

    def cell(self, *parts: str, leave_out: Collection[str] = ()) -> str:
        """Pieces of code, after the imports and helpers that they need."""
        bound, read = global_names("\n".join(parts))
        skipped = bound | set(leave_out)
        wanted: set[str] = set()
        while new := read - skipped - wanted:
            wanted |= new
            for binds, reads in self.names:
                if binds & new:
                    read |= reads

        imports, helpers = [], []
        for node, (binds, _) in zip(self.statements, self.names, strict=True):
            if not binds & wanted:
                continue
            if isinstance(node, ast.Import | ast.ImportFrom):
                imports.append(_only(node, wanted))
            else:
                helpers.append(self._text(node))
        return "\n\n\n".join(filter(None, ["\n".join(imports), *helpers, *parts]))

    def _node(self, code: Code) -> ast.FunctionDef | ast.ClassDef:
        name = getattr(code, "__name__", repr(code))
        for node in self.statements:
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
                return node
        raise ValueError(
            f"{name} is shown to learners, so it must be a def or a class at the top "
            "level of the exercise's own module."
        )

    def _text(self, node: ast.stmt) -> str:
        return "\n".join(self.lines[_first_line(node) - 1 : node.end_lineno])

    def _header_end(self, node: ast.FunctionDef | ast.ClassDef) -> int:
        """The last line of the signature: comments below it belong to the body."""
        line = _first_line(node.body[0]) - 1
        while self.lines[line - 1].strip()[:1] in ("", "#"):
            line -= 1
        return line

    def _stub(self, node: ast.FunctionDef | ast.ClassDef) -> str:
        documented = ast.get_docstring(node) is not None
        end = node.body[0].end_lineno if documented else self._header_end(node)
        head = "\n".join(self.lines[_first_line(node) - 1 : end])
        if isinstance(node, ast.FunctionDef):
            return f"{head}\n{' ' * node.body[0].col_offset}{UNWRITTEN}"
        members = [
            self._stub(member)
            if isinstance(member, ast.FunctionDef)
            else self._text(member)
            for member in node.body[documented:]
        ]
        return head + ("\n\n" if documented else "\n") + "\n\n".join(members)


def standalone(code: Code) -> str:
    """A function's text, with all that it needs from its module."""
    module = module_of(code)
    return module.cell(module.definition(code))


def module_of(code: Code) -> Module:
    return _parse(Path(inspect.getfile(code)).read_text(encoding="utf-8-sig"))


_parse = cache(Module)


def _first_line(node: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return decorators[0].lineno if decorators else node.lineno


def _only(node: ast.Import | ast.ImportFrom, wanted: set[str]) -> str:
    names = [a for a in node.names if (a.asname or a.name.split(".")[0]) in wanted]
    if isinstance(node, ast.Import):
        return ast.unparse(ast.Import(names))
    return ast.unparse(ast.ImportFrom(node.module, names, node.level))
