"""Which command wrote each file in a folder of results, and whether it has changed since."""

import json
import re
from collections.abc import Iterable, Mapping
from hashlib import sha256
from pathlib import Path

LEDGER = ".vending-results.json"
Files = dict[str, str]  # each file's path within the folder, and its digest


def read_ledger(out: Path) -> dict[str, Files]:
    """Each command's files. A missing or damaged ledger vouches for none."""
    try:
        ledger = json.loads((out / LEDGER).read_bytes())
        return {
            command: {name: digest for name, digest in files.items() if _inside(name)}
            for command, files in ledger.items()
        }
    except (FileNotFoundError, ValueError, AttributeError):
        return {}


def write_ledger(folder: Path, earlier: Mapping[str, Files], command: str, files: Files) -> None:
    """Enter a command's files. Another command keeps a share in one only if it has not changed."""
    ledger = {
        other: {name: digest for name, digest in own.items() if files.get(name, digest) == digest}
        for other, own in earlier.items()
    }
    text = json.dumps(ledger | {command: files}, indent=1, sort_keys=True)
    (folder / LEDGER).write_text(text, encoding="utf-8")


def digests(folder: Path, paths: Iterable[Path]) -> Files:
    """Those of some ``paths`` under a folder that are files, as the ledger holds them."""
    return {
        path.relative_to(folder).as_posix(): sha256(path.read_bytes()).hexdigest()
        for path in sorted(paths)
        if path.is_file()
    }


def unedited(out: Path, files: Files) -> set[Path]:
    """Those of some files that are still as they were written."""
    now = digests(out, (out / name for name in files))
    return {out / name for name, _ in now.items() & files.items()}


def written_with(index: Path, paths: Iterable[Path]) -> set[Path]:
    """Those of ``paths`` that are no newer than ``index``, the file that a command wrote last."""
    return {p for p in paths if p.is_file() and p.stat().st_mtime <= index.stat().st_mtime}


def linked_files(page: Path, successor: Path) -> set[Path]:
    """With no ledger, an earlier page with the title of its successor vouches for its links."""
    if not page.is_file():
        return set()
    old, new = (path.read_text("utf-8", "replace") for path in (page, successor))
    title = re.search("<title>.*</title>", new)
    if not (title and title[0] in old):
        return set()
    links = filter(_inside, re.findall('<a class="file" href="[^"]*">([^<]+)</a>', old))
    return written_with(page, [page, *(page.parent / link for link in links)])


def same_table(old: Path, new: Path) -> bool:
    """Whether two tables share most of the old one's headings, and too many for chance."""
    if old.suffix != ".csv" or not old.is_file():
        return False
    was, now = (
        set(path.read_bytes().partition(b"\n")[0].strip().split(b",")) for path in (old, new)
    )
    return len(was & now) > max(len(was) / 2, 3)


def _inside(name: str) -> bool:
    return not Path(name).anchor and ".." not in Path(name).parts
