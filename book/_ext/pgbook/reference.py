"""Link the names of pgkit that a chapter mentions to their entries in the reference."""

import re

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.nodes import make_refnode

IMPORT = re.compile(r"^from (pgkit[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def link_names(app: Sphinx, doctree: nodes.document, docname: str) -> None:
    entries = app.env.domaindata["py"]["objects"]
    code = "\n".join(block.astext() for block in doctree.findall(nodes.literal_block))
    imported = {
        name: f"{module}.{name}"
        for module, names in IMPORT.findall(code)
        for name in re.findall(r"\w+", names)
    }
    for literal in list(doctree.findall(nodes.literal)):
        name = literal.get("lists") or literal.astext().partition("(")[0]
        entry = entries.get(imported.get(name, name))
        if entry and entry.docname != docname and not _in_link_or_title(literal):
            link = make_refnode(
                app.builder, docname, entry.docname, entry.node_id, literal.deepcopy()
            )
            literal.parent.replace(literal, link)


def _in_link_or_title(node: nodes.Element) -> bool:
    inside = isinstance(node, nodes.reference | nodes.title)
    return inside or (node.parent is not None and _in_link_or_title(node.parent))
