import os
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import settings

from vending.analysis import import_morris, read_logs, recordings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """Find a folder of public recordings or reference cases, which are not part of the project."""
    setting = os.environ.get("VENDING_TEST_DATA")
    if not setting:
        pytest.skip("VENDING_TEST_DATA names no folder of public data; see docs/code.md")
    root = Path(setting).expanduser().resolve()
    if not root.is_dir():
        pytest.fail(f"VENDING_TEST_DATA is {root}, which is not a folder")

    def find(name):
        found = [folder for folder in (root / name, root / "data" / name) if folder.is_dir()]
        return found[0] if found else pytest.skip(f"VENDING_TEST_DATA holds no {name}")

    return find


@pytest.fixture(scope="session")
def study_folder(public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    import_morris(public_data("morris2017"), folder)
    return folder


@pytest.fixture(scope="session")
def study_logs(study_folder):
    return read_logs(study_folder)


@pytest.fixture(scope="session")
def study(study_logs):
    """The 30 recordings from the scanner."""
    return [r for r in recordings(study_logs) if r.protocol == "exp1"]


@pytest.fixture
def links(tmp_path_factory):
    """Skip without symbolic links, which Windows allows only to some."""
    trial = tmp_path_factory.mktemp("links") / "link"
    with suppress(OSError):
        trial.symlink_to(Path(__file__))
    if not trial.exists():
        pytest.skip("symbolic links cannot be made here")
