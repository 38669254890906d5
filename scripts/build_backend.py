"""setuptools' backend, with an editable install that editors and mypy can follow.

By default setuptools maps ``vending.task`` to ``task/`` by an import hook, which no static tool
runs. Its strict mode puts real links on the path instead, but one to each file, so it misses every
file added later. This turns them into one link to each folder.
"""

import shutil
import sys
from pathlib import Path

from setuptools import build_meta
from setuptools.build_meta import *  # noqa: F403

if sys.platform == "win32":  # a symbolic link would need an administrator
    from _winapi import CreateJunction as link
else:
    from os import symlink as link


def build_editable(
    wheel_directory: str, config_settings: dict | None = None, metadata_directory: str | None = None
) -> str:
    """Build the editable wheel."""
    settings = {**(config_settings or {}), "editable_mode": "strict"}
    wheel = build_meta.build_editable(wheel_directory, settings, metadata_directory)
    for folder in list(Path("build").glob("__editable__.*/vending/*")):
        if folder.resolve() != Path(folder.name).resolve():
            shutil.rmtree(folder)
            link(str(Path(folder.name).resolve()), str(folder))  # noqa: PTH211
    return wheel
