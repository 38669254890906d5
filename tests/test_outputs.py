"""What a folder holds after a command, and what an interrupted job keeps."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from vending.analysis.cli import main
from vending.analysis.jobs import resumable
from vending.analysis.outputs import staged
from vending.analysis.ownership import LEDGER
from vending.task.errors import InputError

ROOT = Path(__file__).parents[1]
PAGE = '<title>{}</title><a class="file" href="figures/a.svg">figures/a.svg</a>'


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def run(out, files, **options):
    with staged(out, **options) as folder:
        put(folder, files)


def held(out, hidden=False):
    """Each file's text, and each empty folder."""
    return {
        p.relative_to(out).as_posix(): p.read_text() if p.is_file() else None
        for p in out.rglob("*")
        if (hidden or p.name != LEDGER) and (p.is_file() or not any(p.iterdir()))
    }


def lock(monkeypatch, path):
    """Behave as Windows does while Excel has a file open."""
    rename = Path.rename

    def refuse(source, target):
        if path in (source, target):
            raise PermissionError(13, "The file is being used by another process")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", refuse)


def test_a_command_keeps_its_last_run_alone_and_leaves_everything_else(tmp_path, caplog):
    run(tmp_path, {"a.csv": "1", "old/b.csv": "1", "mixed/c.csv": "1", "d.csv": "1", "e.csv": "1"})
    run(tmp_path, {"other.csv": "1"}, command="other")
    run(tmp_path, {"page.html": "1"})
    run(tmp_path, {"sub-1/log.csv": "1"}, replace=False)
    run(tmp_path, {"sub-2/log.csv": "1"}, replace=False)
    put(tmp_path, {"mixed/mine.txt": "mine", "d.csv": "edited"})
    run(tmp_path, {"a.csv": "2"}, inputs=[tmp_path / "e.csv"])
    same = dict.fromkeys(("e.csv", "other.csv", "page.html", "sub-1/log.csv", "sub-2/log.csv"), "1")
    assert held(tmp_path) == same | {"a.csv": "2", "mixed/mine.txt": "mine", "d.csv": "edited"}
    assert "d.csv has been edited" in caplog.text and ": 2 (mixed, old)" in caplog.text


@pytest.mark.parametrize("name", ["edited.csv", "added.csv", "page.html"])
def test_a_file_that_is_not_the_commands_stops_it_and_nothing_changes(tmp_path, name):
    run(tmp_path, {"page.html": "1"}, command="other")
    run(tmp_path, {"a.csv": "1", "edited.csv": "1", "stale.csv": "1"})
    put(tmp_path, {"edited.csv": "mine", "added.csv": "mine"})
    before = held(tmp_path, hidden=True)
    with pytest.raises(InputError, match=f"{name} has been edited or is not this command's"):
        run(tmp_path, {"a.csv": "2", name: "2"})
    if name != "added.csv":
        with pytest.raises(InputError, match=name), staged(tmp_path, expected=[name]):
            pytest.fail("the work began")
    assert held(tmp_path, hidden=True) == before


def test_a_table_that_two_commands_write_is_the_later_ones(tmp_path, caplog):
    run(tmp_path, {"fits.csv": "1", "both.csv": "1"}, command="fit")
    run(tmp_path, {"fits.csv": "2", "both.csv": "1"}, command="report")
    assert "fits.csv came from another" in caplog.text and "both.csv" not in caplog.text
    run(tmp_path, {}, command="fit")
    assert held(tmp_path) == {"fits.csv": "2", "both.csv": "1"}


def test_one_table_of_ours_vouches_for_no_other_file(tmp_path):
    run(tmp_path, {"fits.csv": "a,b,c,d\n1"}, command="fit")
    put(tmp_path, {"tests.csv": "mine"})
    with pytest.raises(InputError, match=r"tests\.csv has been edited or is not"):
        run(
            tmp_path,
            {"fits.csv": "a,b,c,d\n2", "tests.csv": "c", "report.html": ""},
            command="report",
        )


def test_with_no_ledger_a_page_vouches_for_its_links_and_a_table_for_itself(tmp_path):
    put(tmp_path, {"figures/a.svg": "1", "figures/mine.svg": "mine", "fits.csv": "a,b,c,d\n1"})
    put(tmp_path, {"report.html": PAGE.format("Ours"), "notes.csv": "who,why"})
    with pytest.raises(InputError, match=r"report\.html has been edited or is not"):
        run(tmp_path, {"report.html": PAGE.format("Another command's")})
    with pytest.raises(InputError, match=r"notes\.csv has been edited or is not"):
        run(tmp_path, {"notes.csv": "who,why,when"})
    run(tmp_path, {"fits.csv": "a,b,c,d,e\n2"})
    run(tmp_path, {"report.html": "<title>Ours</title>"})
    assert held(tmp_path).keys() == {"figures/mine.svg", "fits.csv", "report.html", "notes.csv"}


@pytest.mark.parametrize("ledger", ["", "[1]", '{"a": 1}'])
def test_a_damaged_ledger_vouches_for_nothing(tmp_path, ledger):
    run(tmp_path, {"a.csv": "1"})
    put(tmp_path, {LEDGER: ledger})
    run(tmp_path, {"b.csv": "1"})
    assert held(tmp_path) == {"a.csv": "1", "b.csv": "1"}


def test_a_file_left_open_is_named_before_the_work(tmp_path, monkeypatch):
    run(tmp_path, {"power.csv": "1"})
    lock(monkeypatch, tmp_path / "power.csv")
    with pytest.raises(SystemExit, match=r"power\.csv is open in another program"):
        main(["power", "--protocol", "never-read", "--out", str(tmp_path)])


@pytest.mark.parametrize("name", ["z.csv", "stale.csv", "new/n.csv"])
def test_a_file_opened_during_the_work_changes_nothing(tmp_path, monkeypatch, name):
    run(tmp_path, {"a.csv": "1", "stale.csv": "1", "z.csv": "1"})
    before = held(tmp_path, hidden=True)
    with pytest.raises(InputError, match="Nothing was changed"), staged(tmp_path) as folder:
        put(folder, {"a.csv": "2", "new/n.csv": "2", "z.csv": "2"})
        lock(monkeypatch, tmp_path / name)
    assert held(tmp_path, hidden=True) == before


def test_a_folder_that_denies_writing_is_refused_before_the_work(tmp_path, monkeypatch):
    def deny(*_, **__):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "mkdir", deny)
    with pytest.raises(SystemExit, match=r"cannot be written here \(Access is denied\)"):
        main(["power", "--protocol", "never-read", "--out", str(tmp_path)])


def test_results_are_made_with_the_folders_own_access(tmp_path):
    (tmp_path / "plain").mkdir()
    with staged(tmp_path / "out") as folder:
        assert folder.is_relative_to(tmp_path / "out")
        assert folder.parent.stat().st_mode == (tmp_path / "plain").stat().st_mode
        put(folder, {"a.csv": "1"})


def test_of_two_runs_at_once_the_first_to_finish_stands(tmp_path):
    with pytest.raises(InputError, match="another run"), staged(tmp_path) as slow:
        put(slow, {"a.csv": "slow"})
        run(tmp_path, {"a.csv": "quick"})
        put(slow, {"b.csv": "slow"})
    assert held(tmp_path) == {"a.csv": "quick"}


def test_a_job_redoes_a_damaged_task_and_keeps_another_jobs(tmp_path):
    for label in ("one", "other"):
        with pytest.raises(KeyboardInterrupt), resumable(tmp_path, 1) as workers:
            workers.map(abs, [-1], label)
            raise KeyboardInterrupt
    for file in tmp_path.glob("*/*"):
        file.write_bytes(b"")
    with resumable(tmp_path, 1) as workers:
        assert workers.map(abs, [-1], "one") == [1]
    assert len(list(tmp_path.glob("*/*"))) == 1


# Runs commands, stops each after two tasks if asked, and prints how many tasks each did.
COUNTING = """
import sys
from vending.analysis import cli, jobs

def counted(function, index, task, run=jobs._numbered):
    if done == [2] and sys.argv[1] == "stop":
        raise KeyboardInterrupt
    done[0] += 1
    return run(function, index, task)

jobs._numbered = counted
for command in sys.argv[2:]:
    done = [0]
    try:
        cli.main([*command.split(), "--jobs", "1", "--out", "out"])
    except SystemExit as stopped:
        assert stopped.code == 130, stopped
    print("tasks", done[0])
"""


def python(folder, code, *arguments, seed):
    environment = os.environ | {"PYTHONHASHSEED": str(seed)}
    command = [sys.executable, "-B", "-c", code, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_power_and_predict_resume_in_another_process(tmp_path):
    commands = (
        "power --protocol demo --model kalman --pool 220",
        "predict --protocol demo --models mbrl --participants 1",
    )

    def tasks(how, seed):
        lines = python(tmp_path, COUNTING, how, *commands, seed=seed)
        return [int(line.split()[1]) for line in lines if line.startswith("tasks")]

    assert tasks("stop", 1) == [2, 2]
    assert tasks("go on", 2) == [3 - 2, 81 - 2]
    main([*commands[0].split(), "--out", str(tmp_path / "whole")])
    for table in (tmp_path / "whole").glob("*.csv"):
        assert table.read_text() == (tmp_path / "out" / table.name).read_text()
    assert (tmp_path / "out/power.html").exists() and not list(tmp_path.glob("out/.fin*"))


def test_a_tasks_key_follows_every_edit_to_code_and_nothing_else(tmp_path):
    for folder in ("analysis", "task"):
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / folder, tmp_path / "copy_of_ours" / folder, ignore=skipped)
    model = """
import numba, lab
from dataclasses import dataclass
RATE = 0.5
@dataclass
class Own:
    names: frozenset = frozenset("abcdef")
    @property
    def gain(self): return 2
@numba.njit
def inner(x): return x * RATE + 1
def update(x): return [inner(each) + lab.ZERO + Own().gain for each in x] or update(x)
"""
    put(tmp_path, {"model.py": model, "lab.py": "ZERO = 0"})
    code = """
import runpy, sys
from pathlib import Path
def key():
    for name in ("lab", "copy_of_ours.analysis.fingerprints"):
        sys.modules.pop(name, None)
    from copy_of_ours.analysis.fingerprints import fingerprint, software
    function = runpy.run_path("model.py")["update"]
    print(fingerprint((software(), function)))
key()
for name, old, new in zip(*[iter(sys.argv[1:])] * 3):
    Path(name).write_text(Path(name).read_text("utf-8").replace(old, new), "utf-8")
    key()
"""
    edits = [
        *("model.py", "0.5", "0.6", "model.py", "+ 1", "- 1", "model.py", "return 2", "return 3"),
        *("lab.py", "0", "1", "copy_of_ours/task/schedule.py", "import", "import "),
        *("copy_of_ours/analysis/data/operant/codes.py", "import", "import "),
    ]
    first, keys = python(tmp_path, code, seed=1), python(tmp_path, code, *edits, seed=2)
    assert keys[:1] == first and len(set(keys)) == 7
