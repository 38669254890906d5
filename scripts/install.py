"""Install the checkout with all that it needs, and write the launcher that an operator clicks.

``setup.sh`` and ``setup.cmd`` run this with whatever Python they find, so it keeps to the standard
library of Python 3.8. It does only what is still undone, and then needs no network.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from links import holds_links

ROOT = Path(__file__).resolve().parents[1]
WINDOWS = sys.platform == "win32"
PROGRAMS = "Scripts" if WINDOWS else "bin"

# Each ends at a prompt, and not with "press any key": the scanner's next pulse is a key.
WINDOWS_LAUNCHER = r"""@echo off
rem Starts the task in the folder that holds this file. Copy it into your study's folder.
title Vending task
set "programs=%USERPROFILE%\{programs}"
set "PATH=%programs%;%PATH%"
if not exist "%programs%\vending-task.exe" goto missing
pushd "%~dp0" && "%programs%\vending-task.exe" run %*
goto prompt
:missing
echo error: the task is not set up for this account. Run scripts\setup.cmd in the project's folder,
echo and use the start-task.cmd that it writes there.
:prompt
cmd /k
"""
UNIX_LAUNCHER = """#!/bin/sh
# Starts the task in the folder that holds this file. Copy it into your study's folder.
programs={programs}
export PATH="$programs:$PATH"
trap : INT
if [ -x "$programs/vending-task" ]; then
    cd "$(dirname "$0")" && "$programs/vending-task" run "$@"
else
    echo "error: the task is not set up here. Run bash scripts/setup.sh in the project's folder."
fi
exec "${{SHELL:-/bin/sh}}"
"""


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:8]


def environment() -> Path:
    """Where the packages go: ``.venv``, unless the checkout's drive is no place for them.

    An environment serves one computer, and needs links. On Windows it also serves one account, and
    its files' paths would pass 260 characters in a deep folder.
    """
    if WINDOWS or Path("/Volumes") in ROOT.parents or not holds_links(ROOT):
        return Path.home() / ".vending-task" / digest(bytes(ROOT))
    return ROOT / ".venv"


def python_of(folder: Path) -> Path:
    return folder / PROGRAMS / ("python.exe" if WINDOWS else "python")


def imports(folder: Path, module: str) -> bool:
    """Whether the environment in ``folder`` starts, and has the module."""
    command = [python_of(folder), "-I", "-c", f"import {module}"]
    try:
        return subprocess.run(command, capture_output=True).returncode == 0
    except OSError:
        return False


def suitable() -> bool:
    """Whether every package comes ready-built for this Python. checks/wheels.py tries each."""
    if sys.platform == "linux":
        return sys.version_info[:2] in ((3, 10), (3, 11), (3, 12))
    return sys.version_info[:2] == (3, 11) and (
        not WINDOWS or sysconfig.get_platform() == "win-amd64"
    )


def create(folder: Path) -> None:
    """Make an empty environment, from this Python or else from one that uv finds or fetches."""
    if suitable():
        run(sys.executable, "-m", "venv", "--clear", folder)
        return
    print(f"PsychoPy needs another Python than {sys.version.split()[0]}. Getting 3.11.", flush=True)
    wanted = "cpython-3.11-windows-x86_64" if WINDOWS else "3.11"
    with tempfile.TemporaryDirectory() as tools:
        python = python_of(Path(tools))
        run(sys.executable, "-m", "venv", tools)
        run(python, "-m", "pip", "install", "--quiet", "--only-binary", "uv", "uv")
        run(python, "-m", "uv", "venv", "--seed", "--clear", "--python", wanted, folder)


def install(folder: Path, requirements: str) -> None:
    """Bring the environment up to date with the requirements file, and with where we are."""
    if not imports(folder, "pip"):
        create(folder)
    lists = [ROOT / "pyproject.toml", *sorted(ROOT.glob("requirements*.txt"))]
    state = digest(bytes(ROOT), *(path.read_bytes() for path in lists))
    stamp = folder / f"installed-{requirements}"
    if stamp.exists() and stamp.read_text() == state and imports(folder, "vending.task.cli"):
        return
    print(f"Installing packages in {folder}. The first time takes a few minutes.", flush=True)
    stamp.unlink(missing_ok=True)
    run(python_of(folder), "-m", "pip", "install", "--quiet", "-r", requirements)
    stamp.write_text(state)


def write_launcher(folder: Path) -> Path:
    """It names a personal environment from the home folder, and so serves every account."""
    programs, personal = folder / PROGRAMS, folder.parent != ROOT
    programs = programs.relative_to(Path.home()) if personal else programs
    if WINDOWS:
        suffix, text = ".cmd", WINDOWS_LAUNCHER.format(programs=programs).replace("\n", "\r\n")
    else:
        suffix = ".command" if sys.platform == "darwin" else ".sh"
        text = UNIX_LAUNCHER.format(programs="~/" * personal + shlex.quote(str(programs)))
    path, content = ROOT / f"start-task{suffix}", os.fsencode(text)
    if not path.exists() or path.read_bytes() != content:
        path.unlink(missing_ok=True)
        path.touch(0o777)
        path.write_bytes(content)
    return path


def run(*command: str | Path) -> None:
    if subprocess.call(command, cwd=ROOT):
        sys.exit(
            "error: the set-up stopped, for the reason above. Put that right and run it again."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--dev", action="store_true", help="add what the tests need")
    parser.add_argument("--demo", nargs=argparse.REMAINDER, help="then play it, with these options")
    arguments = parser.parse_args()
    folder = environment()
    install(folder, "requirements-dev.txt" if arguments.dev else "requirements.txt")
    print(f"Set up. To start the task, open {write_launcher(folder)}", flush=True)
    if sys.platform == "darwin":
        print("In System Settings, Privacy & Security, allow Input Monitoring for Terminal.")
    if arguments.demo is not None:
        demo = [python_of(folder), ROOT / "scripts" / "demo.py", *arguments.demo]
        sys.exit(subprocess.call(demo, cwd=ROOT))


if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")
    try:
        main()
    except OSError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
