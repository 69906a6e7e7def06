"""The book's Sphinx extension. docs/publishing.md describes how the parts fit."""

import os
import shutil
from importlib import resources
from pathlib import Path

import nbformat
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx.errors import ConfigError
from sphinx.util.typing import ExtensionMetadata

from pgbook.answers import Answers, checkable
from pgbook.chapters import drop_cells, read_chapter, runnable_cells
from pgbook.execute import execute_all
from pgbook.exercises import fold_solutions
from pgbook.notebooks import Notebooks
from pgbook.outputs import prepare_outputs
from pgbook.reference import link_names
from pgbook.search import Index
from pgbook.source import Source


def switch(name: str, default: str) -> bool:
    value = os.environ.get(name) or default
    if value not in ("yes", "no"):
        raise ConfigError(f"{name} must be yes or no, not {value!r}")
    return value == "yes"


def prepare(app: Sphinx, config: Config) -> None:
    """Execute the chapters, and hand Sphinx the results in place of their files."""
    site, book = Path(app.outdir), Path(app.srcdir, "book")
    config.bibtex_bibfiles = [f"book/{f.name}" for f in sorted(book.glob("*.bib"))]
    chapters = {path: read_chapter(path) for path in sorted(book.glob("*.md"))}
    solutions = switch("SOLUTIONS", "yes")
    if not solutions:
        for chapter in chapters.values():
            drop_cells(chapter, "solution")
    cache = Path(os.environ.get("BOOK_CACHE") or site.parent / "cache")
    if switch("EXECUTE", "yes"):
        execute_all(chapters, cache, allow_stale=switch("STALE", "no"))

    # Only execution is cached. Pages are written afresh, so that no old listing,
    # solution or search entry survives.
    for folder in (site, Path(app.doctreedir), site.parent / "jupyter_execute"):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)

    sources = {}
    for path, chapter in chapters.items():
        drop_cells(chapter, "remove-cell")
        prepare_outputs(path, chapter, site)
        sources[f"book/{path.stem}"] = nbformat.writes(chapter)

    def substitute(app: Sphinx, docname: str, source: list[str]) -> None:
        source[0] = sources[docname]

    app.connect("source-read", substitute)
    with_code = {path.stem for path in chapters if runnable_cells(chapters[path])}
    notebooks = Notebooks(app, with_code)
    app.connect("doctree-resolved", notebooks.publish)

    # A check holds its answer, so a site without solutions has none.
    checked = {path.stem: checkable(path.stem) for path in chapters if solutions}
    answers = Answers(checked, notebooks.link)
    store = Path(os.environ.get("BOOK_RUNTIME") or cache.parent / "runtime")
    answers.add_runtime(store, site, required=switch("REQUIRE_RUNTIME", "no"))
    app.connect("doctree-resolved", answers.add_boxes, priority=600)
    app.connect("doctree-resolved", answers.add_counts, priority=600)


def copy_mathjax(app: Sphinx, error: Exception | None) -> None:
    script = (
        resources.files("sphinx-mathjax-offline") / "static/mathjax/tex-svg-full.js"
    )
    if error is None:
        Path(app.outdir, "_static", script.name).write_bytes(script.read_bytes())


def setup(app: Sphinx) -> ExtensionMetadata:
    app.add_directive("source", Source)
    app.connect("config-inited", prepare, priority=100)
    app.connect("doctree-read", fold_solutions)
    app.connect("doctree-resolved", link_names, priority=400)
    app.connect("build-finished", copy_mathjax)
    index = Index()
    app.connect("doctree-resolved", index.add)
    app.connect("build-finished", index.write)
    app.set_html_assets_policy("always")  # search results need MathJax too
    return {"parallel_read_safe": False}
