"""Run the commands of every ``sh`` block and all ``python`` blocks in the docs, page by page.

Commands that need hardware, a person, a download or minutes stand in ``console`` blocks.
"""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from vending.analysis import cli, simulate

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_command(words):
    if words[0] == "vending-analysis":  # in this process, which has the models loaded
        cli.main(words[1:])
        return
    program = shutil.which(words[0], path=str(Path(sys.executable).parent))
    display = ["xvfb-run", "-a"] if "--rehearse" in words else []
    subprocess.run(
        [*display, program, *words[1:]], check=True, timeout=300, stdin=subprocess.DEVNULL
    )


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text(encoding="utf-8"))], ids=lambda p: p.name
)
def test_the_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate("exp1", "kalman", 3, 1, "data")
    shutil.copytree(ROOT / "examples", "examples")
    names = {"__name__": "__main__"}
    for language, text in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
            continue
        for line in text.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                run_command(words)
