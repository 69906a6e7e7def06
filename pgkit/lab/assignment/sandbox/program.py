"""Read a notebook's code, and pick out the statements that its answers depend on.

Leaving out the rest is what makes grading quick, and why a stray cell that trains for
an hour, raises or asks for input costs nothing.
"""

import ast
import builtins
import re
import textwrap
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from pgkit.lab.observing import describe
from pgkit.lab.source import global_names

Import = ast.Import | ast.ImportFrom
Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
IPYTHON_LINE = re.compile(r"\s*([%!?]|\w+\s*=\s*[%!]|pip3? \w|[\w.]+\?+\s*$)")
TIMING_MAGIC = re.compile(r"\A\s*%%(time|capture)\b.*|(?<![^\n ])%time ")
BINDS_ANYTHING = {"exec", "globals", "*"}


@dataclass(eq=False)
class Statement:
    cell: int  # counting code cells from 1
    node: ast.stmt
    binds: set[str]
    reads: set[str]


def checked_name(exercise: str) -> str:
    """The variable that keeps whatever was last given to this exercise's check."""
    return "_checked_" + exercise.replace("-", "_")


def parse_cell(source: str) -> list[ast.stmt]:
    """A cell's statements, without the lines that only IPython understands."""
    try:
        return ast.parse(source).body
    except SyntaxError:
        lines = textwrap.dedent(TIMING_MAGIC.sub("", source)).split("\n")
    if "".join(lines).lstrip().startswith("%%"):
        return []
    while True:
        try:
            return ast.parse("\n".join(lines)).body
        except SyntaxError as error:
            index = min(error.lineno or 1, len(lines)) - 1
            line = lines[index]
            if not IPYTHON_LINE.match(line):
                raise
            lines[index] = line[: len(line) - len(line.lstrip())] + "pass"


class Program:
    def __init__(self, cells: list[str], starters: list[str]) -> None:
        self.statements: list[Statement] = []
        self.unreadable: list[tuple[str, str]] = []  # each cell's text and its error
        for number, source in enumerate(cells, 1):
            try:
                nodes = [n for node in parse_cell(source) for n in _keep_checked(node)]
                self.statements += [_statement(number, node) for node in nodes]
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                said = describe(error).replace('File "<unknown>",', "a cell's")
                self.unreadable.append((source, said))
        self._drop_untouched_copies(starters)

    def needed_for(self, names: Collection[str]) -> list[Statement]:
        """The statements that could affect these names, in the notebook's order."""
        wanted, kept = set(names), set[Statement]()
        code = [s for s in self.statements if isinstance(s.node, Import | Definition)]
        data = {name for s in set(self.statements) - set(code) for name in s.binds}
        # Using data may change it, as in `table.append(x)` or `fill(table)`. So may
        # calling a function that changes a global.
        changes = {
            s: _changed_by(s.node) & (s.reads | s.binds) for s in self.statements
        }
        for s in code:
            if isinstance(s.node, Definition) and changes[s] & (data | s.binds):
                data |= s.binds

        def matters(s: Statement) -> bool:
            if (s.binds | s.reads) & BINDS_ANYTHING or s.binds & wanted:
                return True
            if isinstance(s.node, Definition):
                return bool(changes[s] & wanted & data)
            return bool(s.reads & wanted & data or _configured_by(s.node) & wanted)

        while new := [s for s in self.statements if s not in kept and matters(s)]:
            kept.update(new)
            for s in new:
                wanted |= s.reads
                if isinstance(s.node, Definition) or _is_alias(s.node):
                    wanted |= s.binds
        return [s for s in self.statements if s in kept]

    def pgkit_names(self, name: str) -> set[str]:
        """The parts of pgkit, as dotted names, that a variable's value is built on."""
        found: set[str] = set()
        seen: set[tuple[str, Statement]] = set()
        pending = [(name, len(self.statements))]
        while pending:
            dotted, position = pending.pop()
            root, dot, rest = dotted.partition(".")
            for index, s in self._binders(root, position):
                for local, module in _imported(s.node):
                    if local in (root, "*") and module.split(".")[0] == "pgkit":
                        found.add(module.replace("*", root) + dot + rest)
                if (root, s) not in seen and not isinstance(s.node, Import):
                    seen.add((root, s))
                    found |= _pgkit_inside(s.node)
                    uses = _dotted_names(s.node)
                    pending += [(u, index) for u in uses if u.split(".")[0] in s.reads]
        return found

    def imports(self, module: str) -> bool:
        names = (name for s in self.statements for _, name in _imported(s.node))
        return any(name.split(".")[0] == module for name in names)

    def _binders(self, name: str, position: int) -> list[tuple[int, Statement]]:
        """The last statement before `position` to bind a name, or else any that may."""
        numbered = list(enumerate(self.statements))
        binders = [(i, s) for i, s in numbered if name in s.binds]
        starred = [(i, s) for i, s in numbered if "*" in s.binds]
        earlier = [(i, s) for i, s in binders if i < position]
        return earlier[-1:] or binders or ([] if hasattr(builtins, name) else starred)

    def _drop_untouched_copies(self, starters: list[str]) -> None:
        """A spare copy of a starter must not replace the answer written above it."""
        issued = {
            ast.dump(node)
            for starter in starters
            for node in parse_cell(starter)
            if isinstance(node, Definition) or ast.unparse(node).endswith("= ...")
        }
        copies = {s for s in self.statements if ast.dump(s.node) in issued}
        written = {
            name
            for s in self.statements
            if s not in copies and not isinstance(s.node, Import)
            for name in s.binds
        }
        seen: set[str] = set()
        for s in list(self.statements):
            if s in copies and s.binds & written & seen:
                self.statements.remove(s)
            seen |= s.binds


def _statement(cell: int, node: ast.stmt) -> Statement:
    binds, reads = global_names(ast.unparse(node))
    if isinstance(node, Import):
        binds |= {alias.name for alias in node.names if alias.name == "*"}
    for part in ast.walk(node):
        if isinstance(part, ast.Global):
            binds.update(part.names)
    if isinstance(node, ast.AugAssign):
        reads |= binds
    return Statement(cell, node, binds, reads)


def _keep_checked(node: ast.stmt) -> Iterator[ast.stmt]:
    """Turn ``pgkit.check("name", x)`` into an assignment of x to `checked_name`."""
    is_bare_check = False
    for call in () if isinstance(node, Definition) else ast.walk(node):
        match call:
            case ast.Call(
                ast.Name("check") | ast.Attribute(attr="check"),
                [ast.Constant(str(name)), answer],
            ) if checked_name(name).isidentifier():
                yield ast.parse(f"{checked_name(name)} = {ast.unparse(answer)}").body[0]
                is_bare_check = isinstance(node, ast.Expr | ast.Assert)
    if not is_bare_check:
        yield node


def _changed_by(node: ast.AST) -> set[str]:
    """Names used as in ``global x``, ``x[i] = y`` or ``x.append(y)``."""
    names = set()
    for part in ast.walk(node):
        match part:
            case ast.Global(declared):
                names.update(declared)
            case ast.Subscript(ast.Name(name), ctx=ast.Store()):
                names.add(name)
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name)))):
                names.add(name)
    return names


def _configured_by(node: ast.AST) -> set[str]:
    """Names used as in ``Buffer.add = add`` or ``np.random.seed(0)``."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(owner, "seed" | "manual_seed"))):
            return {name.split(".")[0] for name in _dotted_names(owner)}
    return {
        part.value.id
        for part in ast.walk(node)
        if isinstance(part, ast.Attribute)
        and isinstance(part.ctx, ast.Store)
        and isinstance(part.value, ast.Name)
    }


def _is_alias(node: ast.stmt) -> bool:
    """Whether changing the name that this binds changes another, as after ``b = a``."""
    views = ast.Name | ast.Subscript | ast.Attribute
    return isinstance(node, ast.Assign) and isinstance(node.value, views)


def _imported(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that an import binds, and the dotted name that it stands for."""
    if isinstance(node, ast.Import):
        for alias in node.names:
            top = alias.name.split(".")[0]
            yield alias.asname or top, alias.name if alias.asname else top
    elif isinstance(node, ast.ImportFrom):
        for alias in node.names:
            yield alias.asname or alias.name, f"{node.module}.{alias.name}"


def _dotted_names(node: ast.AST) -> set[str]:
    is_name = isinstance(node, ast.Name | ast.Attribute)
    if is_name and re.fullmatch(r"[\w.]+", text := ast.unparse(node)):
        return {text}
    return {name for part in ast.iter_child_nodes(node) for name in _dotted_names(part)}


def _pgkit_inside(node: ast.AST) -> set[str]:
    """Parts of pgkit that a function imports for itself, or names in a string."""
    found = set()
    for part in ast.walk(node):
        for local, module in _imported(part):
            uses = [u for u in _dotted_names(node) if u.split(".")[0] == local]
            found |= {module + use.removeprefix(local) for use in uses}
        if isinstance(part, ast.Constant) and isinstance(part.value, str):
            found.add(part.value)
    return {name for name in found if re.fullmatch(r"pgkit(\.\w+)*", name)}
