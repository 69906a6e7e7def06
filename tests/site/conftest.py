import os
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from serve import server_for

from pgbook.runtime import FetchError, fetch

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = Path(__file__).parent / "sample"
RUNTIME = str(ROOT / "_build/runtime")  # fetched once, for the book and every test
SWITCHES = ("SOLUTIONS", "STALE", "EXECUTE", "GITHUB_REPOSITORY", "PGKIT_REPOSITORY")

expect.set_options(timeout=60_000)  # a slow machine is no fault


class Checkout:
    """A copy of the project whose only chapter is the sample."""

    def __init__(self, root):
        self.root = root
        self.chapter = root / "book/loss.md"
        self.site = root / "_build/page/loss/_build/html"
        self.page = self.site / "book/loss.html"
        self.notebook = self.site / "notebooks/loss.ipynb"
        for folder in ("pgkit", "tools", "book/_ext", "book/_static"):
            shutil.copytree(ROOT / folder, root / folder)
        for file in ("_config.yml", "_toc.yml", "pyproject.toml", "README.md"):
            shutil.copy(ROOT / file, root)
        shutil.copy(SAMPLE / "loss.md", self.chapter)
        shutil.copy(SAMPLE / "references.bib", root / "book")
        shutil.copy(SAMPLE / "bank.py", root / "pgkit/lab/bank/loss.py")

    def build(self, *, succeeds=True, **switches):
        """Build the chapter, and return the messages."""
        env = {k: v for k, v in os.environ.items() if k not in SWITCHES}
        done = subprocess.run(
            [sys.executable, self.root / "tools/page.py", "loss"],
            env=env
            | {"PYTHONPATH": str(self.root), "BOOK_RUNTIME": RUNTIME}
            | switches,
            capture_output=True,
            text=True,
        )
        assert (done.returncode == 0) == succeeds, done.stderr
        return done.stderr

    def commit(self):
        """Make this a git repository, and return its commit."""
        who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        self.git("init")
        self.git("add", "pgkit", "pyproject.toml", "README.md")
        self.git(*who, "commit", "--no-gpg-sign", "-m", "Test")
        return self.git("rev-parse", "HEAD")

    def git(self, *arguments):
        command = ["git", "-C", self.root, *arguments]
        return subprocess.check_output(command, text=True).strip()

    def files_holding(self, text):
        files = [file for file in self.site.parent.rglob("*") if file.is_file()]
        return {file.name for file in files if text.encode() in file.read_bytes()}


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "checkout")


@pytest.fixture(scope="session")
def sample(tmp_path_factory):
    built = Checkout(tmp_path_factory.mktemp("sample"))
    built.build()
    return built


def skip_unless_required(reason):
    stop = pytest.fail if os.environ.get("PGKIT_REQUIRE_BROWSER") else pytest.skip
    stop(reason)


@pytest.fixture(scope="session")
def book():
    site = Path(os.environ.get("BOOK_SITE", ROOT / "_build/html"))
    if not (site / "index.html").exists():
        skip_unless_required("the book is not built: run make book first")
    return site


@pytest.fixture
def book_with_checks(book):
    if not (book / "book/policies.html").read_bytes().count(b"tag_solution"):
        pytest.skip("the book was built with SOLUTIONS=no, so it has no checks")
    return book


# Not for the whole session: playwright's event loop would get in other tests' way.
@pytest.fixture(scope="module")
def browser():
    path = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    if path is None:
        skip_unless_required("no browser: install chromium, or name one in CHROMIUM")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture
def firefox_path():
    path = shutil.which(os.environ.get("FIREFOX", "firefox-esr"))
    return path or skip_unless_required("install firefox-esr, or name one in FIREFOX")


@pytest.fixture
def serve():
    """Serves a site, and gives its address."""
    with ExitStack() as stack:

        def start(site):
            server = stack.enter_context(server_for(site))
            threading.Thread(target=server.serve_forever, args=[0.02]).start()
            stack.callback(server.shutdown)
            return f"http://127.0.0.1:{server.server_port}"

        yield start


@pytest.fixture
def visit(serve, browser):
    """Opens a page, and afterwards fails if it met an error or left the site."""
    faults, contexts = [], []

    def open_page(site, file, scheme, **options):
        root = serve(site) if scheme == "http" else site.as_uri()

        def refuse(route):
            faults.append(f"outside request: {route.request.url}")
            route.abort()

        contexts.append(browser.new_context(**options))
        contexts[-1].set_default_timeout(120_000)
        page = contexts[-1].new_page()
        page.context.route(lambda url: not url.startswith(root), refuse)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda m: m.type == "error" and faults.append(m.text))
        page.goto(f"{root}/{file}")
        page.faults = faults  # for a test that means to cause one
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []


@pytest.fixture(scope="session")
def runtime():
    try:
        fetch(Path(RUNTIME))
    except FetchError as error:
        skip_unless_required(f"Python for the browser could not be fetched: {error}")
