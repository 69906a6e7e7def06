"""The {source} directive: list part of pgkit from the file that really runs."""

import ast
import inspect
import pkgutil
import textwrap
from pathlib import Path
from typing import ClassVar

from docutils import nodes
from docutils.parsers.rst import directives
from sphinx.util.docutils import SphinxDirective
from sphinx.util.typing import OptionSpec

import pgkit


class Source(SphinxDirective):
    required_arguments = 1
    option_spec: ClassVar[OptionSpec] = {"no-docstring": directives.flag}

    def run(self) -> list[nodes.Node]:
        name = self.arguments[0]
        try:
            target = pkgutil.resolve_name(name)
            target = inspect.unwrap(getattr(target, "fget", target))
            code = textwrap.dedent(inspect.getsource(target))
            file = Path(inspect.getfile(target)).relative_to(Path(pgkit.__path__[0]))
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise self.error(f"cannot list {name}: {error}") from None
        if "no-docstring" in self.options:
            code = _without_docstring(code, inspect.ismodule(target))
        caption = nodes.paragraph(
            "", "", nodes.literal(text=f"pgkit/{file}", lists=name)
        )
        listing = nodes.literal_block(code, code, language="python")
        return [nodes.container("", caption, listing, classes=["source-listing"])]


def _without_docstring(code: str, is_module: bool) -> str:
    tree = ast.parse(code)
    owner = tree if is_module else tree.body[0]
    assert isinstance(owner, ast.Module | ast.FunctionDef | ast.ClassDef)
    lines = code.splitlines()
    if ast.get_docstring(owner):
        del lines[owner.body[0].lineno - 1 : owner.body[0].end_lineno]
    return "\n".join(lines)
