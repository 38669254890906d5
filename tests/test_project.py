"""The project as a whole: what imports what, what the wheel holds, and where links lead."""

import ast
import os
import re
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FOLDERS = ("task", "analysis", "stimuli", "conditions")
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
HEAVY = {"numpy", "pandas", "numba", "scipy", "matplotlib", "psychopy", "pydantic"}


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr}"
    return done


def imported_by(*arguments):
    lines = run([sys.executable, "-X", "importtime", *arguments]).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_the_task_imports_neither_the_analysis_nor_numba():
    for path in (ROOT / "task").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [getattr(node, "module", None) or "", *(a.name for a in node.names)]
                assert not {"analysis", "numba"} & set(".".join(names).split(".")), path


def test_the_analysis_takes_only_the_tasks_core():
    modules = [
        path.relative_to(ROOT).with_suffix("") for path in (ROOT / "analysis").rglob("[a-z]*.py")
    ]
    code = "; ".join(f"import vending.{'.'.join(module.parts)}" for module in modules)
    loaded = run([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]).stdout.split()
    core = {path.stem for path in (ROOT / "task").glob("*.py")} - {"cli"}
    assert {name.split(".")[2] for name in loaded if name.startswith("vending.task.")} <= core
    assert not {"psychopy", "pyglet", "serial"} & set(loaded)


def test_an_editor_follows_the_public_names(tmp_path, links):
    jedi = pytest.importorskip("jedi")
    script = jedi.Script("from vending.analysis import fit", project=jedi.Project(tmp_path))
    (found,) = script.goto(follow_imports=True)
    assert found.module_path.resolve() == ROOT / "analysis" / "inference" / "fitting.py"


@pytest.mark.parametrize("package", ["", "fmri", "rats"])
def test_no_public_name_is_also_a_module(package):
    names = import_module(f"vending.analysis.{package}".rstrip(".")).__all__
    assert not {path.stem for path in (ROOT / "analysis" / package).iterdir()} & set(names)


@pytest.mark.parametrize("package", ["task", "analysis"])
def test_help_imports_nothing_heavy(package):
    loaded = imported_by("-c", f"from vending.{package}.cli import main; main()", "--help")
    assert f"vending.{package}.cli" in loaded
    assert not HEAVY & loaded


def test_the_wheel_holds_everything_and_works_outside_the_checkout(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for folder in FOLDERS:
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    shutil.copytree(ROOT / "scripts", source / "scripts")
    files = {f"vending/{p.relative_to(source).as_posix()}" for p in source.glob("*/**/*.*")}
    files = {name for name in files if name.split("/")[1] in FOLDERS}
    pip = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation", "--no-index"]
    run([*pip, "-w", tmp_path, source])
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("vending/")} == files
        wheel.extractall(site)

    code = "from vending.task import cli; print(cli.__file__); cli.main(['init', 'study'])"
    done = run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)}
    )
    assert done.stdout.startswith(str(site))
    assert list((tmp_path / "study").rglob("*.png"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
