"""Write Sphinx's finished document tree as Markdown that Colab and Jupyter can show.

By this point Sphinx has numbered the equations and resolved every link and citation.
"""

import re
import textwrap
from collections.abc import Callable, Iterable

from docutils import nodes
from sphinx.util import logging

# Notebooks have no style sheet, so these are colours that suit light and dark pages.
COLOURS = {"agent": "#1A8CD0", "env": "#D55E00"}

logger = logging.getLogger(__name__)


class MarkdownWriter:
    """Each `write_x` method turns one kind of node into text."""

    def __init__(
        self,
        link: Callable[[str], str | None],
        equation_number: Callable[[nodes.Element], str],
    ) -> None:
        self.link = link
        self.equation_number = equation_number

    def write(self, node: nodes.Node) -> str:
        if isinstance(node, nodes.Text):
            return escape(node.astext())
        for kind in type(node).__mro__:
            if method := getattr(self, f"write_{kind.__name__}", None):
                return str(method(node))
        logger.warning(
            f"a notebook cannot show {type(node).__name__!r}; see docs/writing.md",
            location=node,
        )
        return ""

    def inline(self, node: nodes.Element) -> str:
        return "".join(map(self.write, node.children))

    def blocks(self, children: Iterable[nodes.Node]) -> str:
        return "\n\n".join(filter(None, map(self.write, children)))

    write_paragraph = write_inline = write_PassthroughTextElement = inline

    def write_Invisible(self, node: nodes.Element) -> str:  # labels and comments
        return ""

    def write_container(self, node: nodes.Element) -> str:
        # A solution's cell becomes a listing, so that Run All leaves it alone.
        if "cell_output" not in node["classes"]:
            return self.blocks(node.children)
        printed = self.blocks(node.findall(nodes.literal_block))
        return printed and f"It prints:\n\n{printed}"

    write_definition_list = write_definition_list_item = write_container

    def write_compound(self, node: nodes.Element) -> str:  # the table of contents
        return ""

    def write_title(self, node: nodes.Element) -> str:
        depth, section = 0, node.parent
        while isinstance(section, nodes.section):
            depth, section = depth + 1, section.parent
        return (
            f"{'#' * depth} {self.inline(node)}" if depth else self.write_strong(node)
        )

    def write_strong(self, node: nodes.Element) -> str:
        return f"**{self.inline(node)}**"

    write_term = write_rubric = write_strong

    def write_emphasis(self, node: nodes.Element) -> str:
        return f"*{self.inline(node)}*"

    def write_literal(self, node: nodes.Element) -> str:
        return f"`{node.astext()}`"

    def write_literal_block(self, node: nodes.Element) -> str:
        names = {"ipython3": "python", "myst-ansi": "text", "default": "text"}
        language = node.get("language", "text")
        return f"````{names.get(language, language)}\n{node.astext().rstrip()}\n````"

    def write_raw(self, node: nodes.Element) -> str:
        return node.astext() if node["format"] == "html" else ""

    def write_transition(self, node: nodes.Element) -> str:
        return "---"

    def write_reference(self, node: nodes.Element) -> str:
        address = self.link(node.get("refuri", ""))
        return f"[{self.inline(node)}]({address})" if address else self.inline(node)

    def write_math(self, node: nodes.Element) -> str:
        tex = plain_tex(node.astext())
        if isinstance(node.parent.parent, nodes.entry):  # a bar would end the column
            tex = tex.replace(r"\|", r"\Vert ").replace("|", r"\vert ")
        return f"${tex.strip()}$"

    def write_math_block(self, node: nodes.Element) -> str:
        tex = plain_tex(node.astext())
        if r"\\" in tex and r"\begin" not in tex:
            tex = rf"\begin{{aligned}}{tex}\end{{aligned}}"
        if node.get("number"):
            tex += rf" \tag{{{self.equation_number(node)}}}"
        return f"$${tex}$$"

    def write_bullet_list(self, node: nodes.Element) -> str:
        return "\n".join(self._item("- ", item) for item in node.children)

    def write_enumerated_list(self, node: nodes.Element) -> str:
        numbered = enumerate(node.children, start=node.get("start", 1))
        return "\n".join(self._item(f"{n}. ", item) for n, item in numbered)

    def _item(self, marker: str, item: nodes.Node) -> str:
        text = textwrap.indent(self.blocks(item.children), " " * len(marker))
        return marker + text.lstrip()

    def write_block_quote(self, node: nodes.Element) -> str:
        return _quote(self.blocks(node.children))

    write_definition = write_admonition = write_block_quote

    def write_Admonition(self, node: nodes.Element) -> str:  # note, tip, warning, ...
        name = node.tagname.replace("seealso", "see also").capitalize()
        return _quote(f"**{name}**\n\n{self.blocks(node.children)}")

    def write_dropdown_main(self, node: nodes.Element) -> str:
        title, *body = node.children
        summary = title.children[0].astext()
        return (
            f"<details>\n<summary><b>{escape(summary)}</b></summary>\n\n"
            f"{self.blocks(body)}\n\n</details>"
        )

    def write_table(self, node: nodes.Element) -> str:
        head, *body = (
            [self.blocks(entry.children).replace("|", r"\|") for entry in row.children]
            for row in node.findall(nodes.row)
        )
        rows = [head, ["---"] * len(head), *body]
        return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def escape(text: str) -> str:
    text = re.sub(r"([\\`*_])", r"\\\1", text).replace("<", "&lt;")
    return text.replace("$", "<span>&#36;</span>")  # Jupyter takes even \$ for maths


def plain_tex(tex: str) -> str:
    """The formula on one line, with the book's two colour macros written out."""
    while macro := re.search(r"\\(agent|env)\s*\{", tex):
        depth, end = 1, len(tex)
        for token in re.finditer(r"\\.|[{}]", tex[macro.end() :]):
            depth += {"{": 1, "}": -1}.get(token[0], 0)
            if depth == 0:
                end = macro.end() + token.end()
                break
        coloured = rf"{{\color{{{COLOURS[macro[1]]}}}{{{tex[macro.end() : end]}}}"
        tex = tex[: macro.start()] + coloured + tex[end:]
    return " ".join(tex.split())


def _quote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.splitlines())
