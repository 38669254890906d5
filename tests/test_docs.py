"""Run the commands of every ``sh`` block and all ``python`` blocks in the docs, page by page.

Commands that need hardware, a person, a download or minutes stand in ``console`` blocks, and are
only parsed.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from vending.analysis import cli as analysis_cli
from vending.analysis import simulate
from vending.task import cli as task_cli

ROOT = Path(__file__).parents[1]
PROGRAMS = {"vending-analysis": analysis_cli, "vending-task": task_cli}
BLOCK = re.compile(r"^```(sh|python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(text):
    lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", " ").splitlines())
    return [words for words in lines if words]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_the_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    simulate("exp1", "kalman", 3, 1, "data")
    shutil.copytree(ROOT / "examples", "examples")
    names = {"__name__": "__main__"}
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
            continue
        for program, *words in commands(text):
            if language == "sh":
                PROGRAMS[program].main(words)
            elif program in PROGRAMS:
                PROGRAMS[program].parser().parse_args(words)
            else:
                assert (ROOT / words[0]).is_file()
