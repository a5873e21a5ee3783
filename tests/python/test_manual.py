"""Runs the Python of each page of the manual, block after block, in a folder that has the examples."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BLOCKS = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if (blocks := re.findall(r"^```python\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL))
}


def test_the_pages_are_found():
    assert {"README.md", "python.md"} <= BLOCKS.keys()


@pytest.mark.filterwarnings("error", "ignore:.* is saturated")
@pytest.mark.parametrize("page", BLOCKS)
def test_its_python_runs(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in BLOCKS[page]:
        exec(compile(block, page, "exec"), names)
