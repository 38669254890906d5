"""The editable install and the launcher. checks/windows.py runs the set-up whole."""

import shutil
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BUILD = "import build_backend; build_backend.build_editable('../dist')"
NO_LINKS = """import os, pathlib
def refuse(*arguments, **options):
    raise PermissionError
os.link = os.symlink = pathlib.Path.symlink_to = refuse
"""
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="checks/windows.py covers Windows")


@pytest.mark.parametrize("drive", ["", NO_LINKS], ids=["links", "exFAT"])
def test_a_second_editable_install_finds_files_that_are_added_later(drive, tmp_path):
    checkout, site = tmp_path / "Zoë's study", tmp_path / "site"
    for folder in ("task", "analysis", "stimuli", "conditions", "scripts"):
        shutil.copytree(ROOT / folder, checkout / folder, ignore=lambda *_: ["__pycache__"])
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, checkout)
    (tmp_path / "dist").mkdir()
    code = f"{drive}import sys; sys.path.insert(0, 'scripts'); {BUILD}; {BUILD}"
    subprocess.run([sys.executable, "-c", code], cwd=checkout, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        wheel.extractall(site)
    (checkout / "task" / "later.py").write_text("")
    code = f"import site; site.addsitedir({str(site)!r}); import vending.task.later"
    subprocess.run([sys.executable, "-I", "-S", "-c", code], check=True)
    assert any(checkout.glob("build/*/vending/task/later.py")) == (not drive)
    assert not list(checkout.glob(".link-*"))


@pytest.mark.parametrize(
    ("system", "place"), [("linux", "Zoë's $HOME"), ("darwin", "/Volumes/lab")]
)
def test_the_launcher_runs_in_its_folder_and_ends_at_a_prompt(system, place, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    install, checkout = import_module("install"), tmp_path / place.lstrip("/")
    shutil.copytree(ROOT / "scripts", checkout / "scripts")
    monkeypatch.setenv("HOME", str(tmp_path / "a home"))
    monkeypatch.setenv("SHELL", "/bin/sh")
    monkeypatch.setattr(install, "ROOT", tmp_path / place)
    folder = install.environment()
    assert (folder == checkout / ".venv") == (place != "/Volumes/lab")
    monkeypatch.setattr(install, "ROOT", checkout)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", system)
        launcher = install.write_launcher(folder)
    assert (launcher.suffix == ".command") == (system == "darwin")
    (study := tmp_path / "my study").mkdir()
    launcher = shutil.copy(launcher, study)

    def click():
        typed = "vending-task status\n"
        return subprocess.run([launcher], input=typed, capture_output=True, text=True).stdout

    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    assert "not set up here" in click()
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / "vending-task").write_text('#!/bin/sh\necho "$1 in $PWD"; exit 1')
    (folder / "bin" / "vending-task").chmod(0o755)
    assert click().splitlines() == [f"run in {study}", f"status in {study}"]
