from pathlib import Path

import pytest
from hypothesis import settings

from vending.analysis import import_morris, read_logs, recordings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """The folder of public recordings, which is not part of the project."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the public recordings are not at {folder}")
    return folder


@pytest.fixture(scope="session")
def study_folder(public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    import_morris(public_data / "morris2017", folder)
    return folder


@pytest.fixture(scope="session")
def study_logs(study_folder):
    return read_logs(study_folder)


@pytest.fixture(scope="session")
def study(study_logs):
    """The 30 recordings from the scanner."""
    return [r for r in recordings(study_logs) if r.protocol == "exp1"]
