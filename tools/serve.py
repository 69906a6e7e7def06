"""Serve the built site to this machine's browser: make serve."""

import contextlib
import sys
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SITE = Path(__file__).resolve().parents[1] / "_build" / "html"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def server_for(site: Path, port: int = 0) -> ThreadingHTTPServer:
    return ThreadingHTTPServer(
        ("127.0.0.1", port), partial(QuietHandler, directory=site)
    )


def main(port: str = "8000") -> None:
    if not (SITE / "index.html").exists():
        sys.exit("The book is not built yet: run make book first.")
    try:
        server = server_for(SITE, int(port))
    except (OSError, OverflowError, ValueError) as error:
        sys.exit(f"Cannot serve on port {port}: {error}. Try make serve PORT=8001.")
    print(f"Open http://127.0.0.1:{server.server_port}/ (Ctrl-C stops it)", flush=True)
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
