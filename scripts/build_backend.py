"""setuptools' backend, with an editable install that editors and mypy can follow.

By default setuptools maps ``vending.task`` to ``task/`` by an import hook, which no static tool
runs. Its strict mode puts real links on the path instead, but one to each file, so it misses every
file added later. This turns them into one link to each folder. Where links would not work, the
hook stays.
"""

import shutil
import sys
import warnings
from pathlib import Path

from links import holds_links, link
from setuptools import build_meta
from setuptools.build_meta import *  # noqa: F403

LINKS = "build/__editable__.*/vending/*"


def build_editable(
    wheel_directory: str, config_settings: dict | None = None, metadata_directory: str | None = None
) -> str:
    """Build the editable wheel."""
    warnings.filterwarnings("ignore", "Editable installation")  # a notice that looks like a fault
    checkout = Path.cwd()
    readable = sys.platform != "win32" or str(checkout).isascii()  # .pth files use the code page
    if not (readable and holds_links(checkout)):
        return build_meta.build_editable(wheel_directory, config_settings, metadata_directory)

    for folder in list(checkout.glob(LINKS)):  # setuptools empties the tree that holds them
        if folder.resolve() == (checkout / folder.name).resolve():
            folder.unlink()
    settings = {**(config_settings or {}), "editable_mode": "strict"}
    wheel = build_meta.build_editable(wheel_directory, settings, metadata_directory)
    for folder in list(checkout.glob(LINKS)):
        shutil.rmtree(folder)
        link(checkout / folder.name, folder)
    return wheel
