import pytest

from vending.analysis import read_logs
from vending.analysis.rats import import_rats, read_rats


@pytest.fixture
def imported(tmp_path):
    """Import ``{name: text or bytes}`` with a code map, and give the counts and the animals."""

    def run(files, codes):
        folder = tmp_path / f"try-{len(list(tmp_path.iterdir()))}"
        (folder / "raw").mkdir(parents=True)
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            (folder / "raw" / name).write_bytes(data)
        (folder / "map.yaml").write_text(codes, encoding="utf-8")
        counts = import_rats(folder / "raw", folder / "logs", folder / "map.yaml")
        return counts, read_rats(read_logs(folder / "logs"))

    return run
