"""List the hidden names and leftover asserts of the chapters given, or of them all."""

import sys
from pathlib import Path

BOOK = Path(__file__).resolve().parents[1] / "book"
sys.path.insert(0, str(BOOK / "_ext"))

from pgbook.hidden_names import offences  # noqa: E402

if __name__ == "__main__":
    paths = [BOOK / f"{name}.md" for name in sys.argv[1:]] or sorted(BOOK.glob("*.md"))
    sys.exit("\n".join(line for path in paths for line in offences(path)) or None)
