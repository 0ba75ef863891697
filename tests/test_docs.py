"""Runs each page's Python examples in order. A text block right after one, with prose at most between,
is its output."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if "```python" in page.read_text()
]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
END = "-- end of example --\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path):
    blocks = BLOCK.findall(page.read_text()) + [("", "")]
    examples = [(code, after) for (kind, code), after in zip(blocks, blocks[1:]) if kind == "python"]
    script = tmp_path / "example.py"
    script.write_text("".join(f"{code}\nprint({END!r}, end='')\n" for code, _ in examples))
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    for printed, (_, (kind, shown)) in zip(run.stdout.split(END), examples):
        if printed and kind == "text":
            assert printed.strip() == shown.strip()


def test_links():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"\]\((?!http)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
