"""Write results whole or not at all, in place of a command's earlier ones and of nothing else."""

import logging
import shutil
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import pandas as pd

from ..task.errors import InputError
from . import ownership

CLOSE_IT = "is open in another program, or locked. Close it, and run the command again."
logger = logging.getLogger(__name__)


def staged(
    out: str | Path,
    *,
    replace: bool = True,
    inputs: Iterable[str | Path | None] = (),
    command: str | None = None,
    expected: Collection[str] = (),
    earlier: Collection[Path] = (),
    shared: Collection[str] = (),
) -> AbstractContextManager[Path]:
    """Yield an empty folder, whose files move into ``out`` once the block ends without an error.

    They take the place of all that the same command left there before. A file that somebody has
    added or edited is never removed or replaced, nor is another command's page. A table that two
    commands write under one name is the later one's.

    Parameters
    ----------
    replace
        Unset for logs, which replace nothing and are never removed.
    inputs
        Files that are never removed or replaced.
    command
        Whose results these are. By default, the calling module's. Results that come with another
        page count as another command's.
    expected
        Names that are sure to be written, so that a clash shows before the work.
    earlier
        Files that the caller knows to be its own, though the folder's ledger may not show it.
    shared
        Names whose old content the caller has merged into the new. They are never removed.
    """
    command = command or sys._getframe(1).f_globals["__name__"].rpartition("analysis.")[2]
    protected = {Path(path).resolve() for path in inputs if path}
    return _staged(Path(out), command, replace, protected, expected, set(earlier), shared)


def check_folder(out: Path) -> None:
    """Refuse a folder that denies writing, or that holds results which cannot be replaced now."""
    with _scratch(out, "check"):
        for files in ownership.read_ledger(out).values():
            for path in filter(_held, (out / name for name in files)):
                raise InputError(f"{path} {CLOSE_IT}")


@contextmanager
def _staged(
    out: Path,
    command: str,
    replace: bool,
    protected: set[Path],
    expected: Collection[str],
    earlier: set[Path],
    shared: Collection[str],
) -> Iterator[Path]:
    check_folder(out)
    if replace:
        _look_ahead(out, command, expected)
    with _scratch(out, command) as scratch:
        new, old = scratch / "new", scratch / "old"
        new.mkdir()
        old.mkdir()
        yield new
        if not old.is_dir():
            raise InputError(f"{out}: another run of this command has written its results here.")
        files = ownership.digests(new, new.rglob("*"))
        free, stale = _succeed(out, new, command, files, earlier, shared) if replace else ({}, {})
        for target in (out / name for name in files):
            if target.resolve() in protected:
                raise InputError(f"{target} is an input; choose another output folder.")
            if target.is_dir() or (target.exists() and not replace):
                raise InputError(f"{target} exists, and is never overwritten; nothing was written.")
            if target.exists() and target not in free and not any(map(target.samefile, stale)):
                raise _not_ours(target)
        removed = sorted(path for path in stale if path.resolve() not in protected)
        _swap(out, new, old, removed)
    if replace:
        _tidy(out, command, removed)


def _look_ahead(out: Path, command: str, expected: Collection[str]) -> None:
    """Say before the work what may keep its results out."""
    for owner, files in ownership.read_ledger(out).items():
        own, intact = owner.partition(" ")[0] == command, ownership.unedited(out, files)
        for name in (name for name in files if (out / name).exists()):
            edited = out / name not in intact
            if name in expected and (edited or (name.endswith(".html") and not own)):
                raise _not_ours(out / name)
            if own and edited:
                logger.warning(f"{out / name} has been edited. It is never removed or replaced.")
    for path in filter(_held, out.glob("*.csv")):
        logger.warning(f"{path} is open in another program. If it is a result, close it now.")


def _succeed(
    out: Path,
    new: Path,
    command: str,
    files: ownership.Files,
    earlier: set[Path],
    shared: Collection[str],
) -> tuple[Collection[Path], Collection[Path]]:
    """Stage the next ledger. Returns the files that may be replaced, and those to be removed."""
    pages = [name for name in files if name.endswith(".html")]
    owner, ledger = " ".join([command, *pages]), ownership.read_ledger(out)
    recorded = {out / name for own in ledger.values() for name in own}
    others = {out / name for other in ledger.keys() - {owner} for name in ledger[other]}
    targets, merged = {out / name for name in files}, {out / name for name in shared}

    own = ownership.unedited(out, ledger.get(owner, {})) | earlier
    free = own | merged | ownership.unedited(out, files)
    if owner not in ledger:  # version 0.1 kept no ledger, and replaced files by their names
        own |= {path for page in pages for path in ownership.linked_files(out / page, new / page)}
        alike = {out / name for name in files if ownership.same_table(out / name, new / name)}
        free |= (own | alike) - recorded
    for other in ledger.keys() - {owner}:
        clashes = {
            n: digest for n, digest in ledger[other].items() if n in files and n not in pages
        }
        for path in sorted(ownership.unedited(out, clashes) - free):
            logger.warning(f"{path} came from another command, and is now this one's.")
            free.add(path)
    ownership.write_ledger(new, ledger, owner, {n: d for n, d in files.items() if n not in shared})
    return free, own - targets - others - merged


def _swap(out: Path, new: Path, old: Path, removed: Iterable[Path]) -> None:
    """Move the files in ``new`` into ``out``, and what they displace into ``old``. Or none."""
    moves = {p: out / p.relative_to(new) for p in sorted(new.rglob("*")) if p.is_file()}
    with ExitStack() as undo:
        try:
            for number, path in enumerate([*removed, *moves.values()]):
                if path.exists():
                    undo.callback(_move_back, old / str(number), path)
                    path.rename(old / str(number))
            for source, path in moves.items():
                _make_folder(path.parent, undo)
                undo.callback(_move_back, path, source)
                source.rename(path)
        except PermissionError:
            cause = CLOSE_IT if _held(path) else "cannot be written: its folder denies it."
            raise InputError(f"{path} {cause} Nothing was changed.") from None
        undo.pop_all()


def _move_back(source: Path, target: Path) -> None:
    if source.exists():
        source.rename(target)


def _tidy(out: Path, command: str, removed: list[Path]) -> None:
    """Name the removed files, and clear away emptied folders and what killed runs left."""
    for path in removed:
        for folder in path.relative_to(out).parents[:-1]:
            _remove_if_empty(out / folder)
    for scratch in out.glob(f".unfinished-{command}-*"):
        shutil.rmtree(scratch, ignore_errors=True)
    if places := list(dict.fromkeys(path.relative_to(out).parts[0] for path in removed)):
        shown = ", ".join(places[:12]) + (", ..." if len(places) > 12 else "")
        logger.warning(f"Earlier results removed from {out}: {len(removed)} ({shown}).")


@contextmanager
def _scratch(out: Path, command: str) -> Iterator[Path]:
    """A hidden folder in ``out``, for the time being. ``out`` stays only if it gains something.

    Not from ``tempfile``: on Windows that retries a denied folder for hours, and its files stay
    closed to colleagues after they have been moved out.
    """
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; the output must be a folder.")
    scratch = out / f".unfinished-{command}-{uuid4().hex[:8]}"
    with ExitStack() as undo:
        try:
            _make_folder(scratch, undo)
        except OSError as error:
            raise InputError(
                f"{out}: results cannot be written here ({error.strerror}). Choose another folder."
            ) from None
        undo.callback(shutil.rmtree, scratch, ignore_errors=True)
        yield scratch


def _make_folder(folder: Path, undo: ExitStack) -> None:
    for each in (*reversed(folder.parents), folder):
        if not each.is_dir():
            each.mkdir(exist_ok=True)
            undo.callback(_remove_if_empty, each)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _held(path: Path) -> bool:
    """Windows refuses to rename a file that Excel has open, even to its own name."""
    try:
        path.rename(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} has been edited or is not this command's, and is never overwritten; nothing was "
        "written. Move it away, or choose another output folder."
    )


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table in which no text can run as a spreadsheet formula."""
    text = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{name: text[name].astype(object).map(as_text) for name in text.columns})
    safe.rename(columns=as_text).to_csv(path, index=False, lineterminator="\n")


def as_text(cell: object) -> object:
    """A cell that a spreadsheet shows as text, even if it starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
