"""Show cells as their author saw them, with nothing that runs or calls another host."""

import base64
import contextlib
import html
import re
from collections.abc import Callable, Iterable
from typing import Any

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from pgkit.lab.assignment.grading.notebook import Cell

MAX_PRINTED = 20_000  # characters of one output
PICTURE = re.compile(r"data:image/(png|jpeg|gif|webp|svg\+xml);base64,(.*)", re.S)
MATHML = {
    *("math", "mrow", "mi", "mo", "mn", "mtext", "mspace", "msub", "msup", "msubsup"),
    *("mfrac", "msqrt", "mroot", "mover", "munder", "munderover", "mtable", "mtr"),
    *("mtd", "mstyle", "mpadded", "mphantom", "menclose"),
}
LAYOUT = {
    *("display", "displaystyle", "stretchy", "fence", "form", "accent", "width"),
    *("mathvariant", "columnalign", "linethickness", "minsize", "maxsize", "linebreak"),
}
ATTRIBUTES = {"img": {"src", "alt"}} | {tag: LAYOUT for tag in MATHML}
ATTRIBUTES |= {tag: {"colspan", "rowspan"} for tag in ("td", "th")}


def _maths(tex: str, display: bool = True) -> str:
    if not re.search(r"\\(\w*command|def|\w*environment)\b", tex):  # macros can loop
        with contextlib.suppress(Exception):
            tex_known = tex.replace("{aligned}", "{align*}")
            return convert(tex_known, display="block" if display else "inline")
    return f"<code>{html.escape(tex)}</code>"


MARKDOWN = MarkdownIt("commonmark", {"html": True}).enable(["table", "strikethrough"])
MARKDOWN.use(amsmath_plugin, renderer=_maths)
MARKDOWN.use(
    dollarmath_plugin,
    double_inline=True,
    renderer=lambda tex, options: _maths(tex, options["display_mode"]),
)


def render_markdown(text: str) -> Markup:
    return _clean(MARKDOWN.render(text), lambda data, suffix: "")


def render_cells(cells: Iterable[Cell], keep: Callable[[bytes, str], str]) -> Markup:
    """`keep` stores a picture, given its ending, and returns its address."""
    pieces = []
    for cell in cells:
        is_prose = cell.kind == "markdown"
        pieces.append(MARKDOWN.render(cell.text) if is_prose else _code(cell.text))
        pieces += map(_output, cell.outputs)
    # Each is cleaned apart, so that a tag left open cannot swallow the next.
    return Markup("\n").join(_clean(piece, keep) for piece in pieces)


def _code(text: str) -> str:
    return f"<pre><code>{html.escape(text)}</code></pre>" if text else ""


def _output(forms: dict[str, str]) -> str:
    if svg := forms.get("image/svg+xml"):
        forms = forms | {"image/svg+xml": base64.b64encode(svg.encode()).decode()}
    for kind in ("image/png", "image/jpeg", "image/gif", "image/svg+xml"):
        if kind in forms:
            address = html.escape(f"data:{kind};base64,{forms[kind]}")
            return f'<img alt="A plot" src="{address}">'
    if prose := forms.get("text/markdown") or forms.get("text/latex"):
        return str(MARKDOWN.render(prose))
    if "text/html" in forms and nh3.clean(forms["text/html"], tags=set()).strip():
        return forms["text/html"]
    text = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", forms.get("text/plain", ""))
    if len(text) > MAX_PRINTED:
        text = f"{text[: MAX_PRINTED // 2]}\n[…]\n{text[-MAX_PRINTED // 2 :]}"
    return f"<pre><samp>{html.escape(text)}</samp></pre>"


def _clean(markup: str, keep: Callable[[bytes, str], str]) -> Markup:
    def own_pictures_only(tag: str, attribute: str, value: Any) -> Any:
        if attribute != "src":
            return value
        if not (picture := PICTURE.fullmatch(value)):
            return None
        if picture[1] == "svg+xml":  # as a file of its own, it could run scripts
            return value
        with contextlib.suppress(ValueError):
            return keep(base64.b64decode(picture[2]), f".{picture[1]}") or None
        return None

    cleaned = nh3.clean(
        markup.encode(errors="replace").decode(),
        tags=nh3.ALLOWED_TAGS | MATHML,
        attributes=ATTRIBUTES,
        attribute_filter=own_pictures_only,
        url_schemes={"data"},
    )
    return Markup(cleaned)
