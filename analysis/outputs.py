"""Write results whole or not at all, and never over the input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from ..task.errors import InputError


@contextmanager
def staged(
    out: str | Path, *, replace: bool = True, inputs: Iterable[str | Path | None] = ()
) -> Iterator[Path]:
    """Yield an empty folder, whose files move into ``out`` once the block ends without an error.

    Earlier results of the same name are replaced only if ``replace`` is set, and never if they
    are among ``inputs``. Other files in ``out`` stay as they are.
    """
    out = Path(out)
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file; the output must be a folder.")
    protected = {Path(path).resolve() for path in inputs if path}
    nearest = next(
        folder for folder in (out.absolute(), *out.absolute().parents) if folder.exists()
    )
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{out}: results cannot be written to this folder. Choose another.")
    with TemporaryDirectory(prefix=".unfinished-", dir=nearest) as name:
        yield Path(name)
        moves = {p: out / p.relative_to(name) for p in sorted(Path(name).rglob("*")) if p.is_file()}
        for target in moves.values():
            if target.resolve() in protected:
                raise InputError(f"{target} is an input; choose another output folder.")
            if target.is_dir() or (target.exists() and not replace):
                raise InputError(f"{target} exists, and is never overwritten; nothing was written.")
        for source, target in moves.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            source.replace(target)


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Write a table in which no text can run as a spreadsheet formula."""
    text = table.select_dtypes(exclude=["number", "bool"])
    safe = table.assign(**{name: text[name].astype(object).map(as_text) for name in text.columns})
    safe.rename(columns=as_text).to_csv(path, index=False, lineterminator="\n")


def as_text(cell: object) -> object:
    """A cell that a spreadsheet shows as text, even if it starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell
