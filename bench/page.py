"""Puts fresh figures into a page of docs/, when BENCH_WRITE is set."""

import os
import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"
PATH = DOCS / "performance.md"


def publish(heading, figures, path=PATH):
    """Replace the first table under this heading, and the list after it. Gives the section, to print."""
    if os.environ.get("BENCH_WRITE"):
        above, title, below = path.read_text(encoding="utf-8").partition(f"\n## {heading}\n")
        below, count = re.subn(r"(?m)(^\|.*\n)+(\n(- .*\n)+)?", lambda _: figures + "\n", below, count=1)
        if not count:
            raise LookupError(f"{path} has no table under {heading!r}")
        path.write_text(above + title + below, encoding="utf-8")
    return f"## {heading}\n\n{figures}"
