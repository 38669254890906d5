"""Resolve the pins for each system with no compiler: ``python checks/wheels.py``. Needs a network.

Every package must have a wheel, except those in ``SOURCE_ONLY``. These are built here, to show that
they are pure Python. The pins that differ from Linux's are printed.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
SOURCE_ONLY = {"esprima", "pyparallel"}
SYSTEMS = [  # its name, Python, uv's name for it, and the version of macOS
    *(("Linux", python, "x86_64-manylinux_2_36", "") for python in ("3.11", "3.10", "3.12")),
    ("Windows", "3.11", "x86_64-pc-windows-msvc", ""),
    *(
        (f"macOS {version} on {name}", "3.11", f"{processor}-apple-darwin", f"{version}.0")
        for name, processor in (("Apple Silicon", "aarch64"), ("Intel", "x86_64"))
        for version in (12, 15)
    ),
]


def run(*arguments, **settings):
    command = [sys.executable, "-m", *arguments]
    done = subprocess.run(command, cwd=ROOT, env=os.environ | settings, capture_output=True)
    if done.returncode:
        sys.exit(f"FAILED: {' '.join(arguments)}\n{done.stderr.decode(errors='replace')}")
    return done.stdout.decode()


def versions(text):
    return dict(re.findall(r"^([\w.-]+)==([\w.]+)", text, re.MULTILINE))


def resolve(python, platform, macos):
    options = ["--python-version", python, "--python-platform", platform, "--only-binary", ":all:"]
    options += [f"--no-binary={name}" for name in SOURCE_ONLY]
    settings = {"MACOSX_DEPLOYMENT_TARGET": macos} if macos else {}
    return versions(run("uv", "pip", "compile", "requirements.txt", *options, **settings))


if __name__ == "__main__":
    pinned, linux, sources = versions((ROOT / "requirements.txt").read_text()), {}, set()
    for name, python, *target in SYSTEMS:
        found = resolve(python, *target)
        linux = linux or found
        built = [f"{package}=={found[package]}" for package in sorted(SOURCE_ONLY & set(found))]
        other = [f"{p} {found[p]}" for p in pinned if found[p] != linux[p]]
        sources.update(built)
        print(f"{name}, Python {python}: {len(found) - len(built)} wheels, and", *built, end=". ")
        print(", ".join(other), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        run("pip", "wheel", "--no-deps", "--wheel-dir", folder, *sources)
        if compiled := [p.name for p in Path(folder).iterdir() if "-none-any" not in p.name]:
            sys.exit(f"FAILED: {compiled} needed a compiler")
    print("All resolve, and what has no wheel is pure Python.")
