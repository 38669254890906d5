"""Links to folders, which not every drive can hold."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4


def link(folder: Path, name: Path) -> None:
    """Make ``name`` lead to ``folder``. ``Path.unlink`` removes it and leaves the folder alone."""
    if sys.platform == "win32":  # a symbolic link would need an administrator
        from _winapi import CreateJunction

        CreateJunction(str(folder.resolve()), str(name))
    else:  # relative, because another computer may know a share by another name
        name.symlink_to(os.path.relpath(folder.resolve(), name.parent.resolve()))


def holds_links(checkout: Path) -> bool:
    """Try one and follow it: exFAT refuses links, and a share may take one that leads nowhere."""
    trial = checkout / f".link-{uuid4().hex[:8]}"
    try:
        link(checkout / "scripts", trial)
        return (trial / "links.py").is_file()
    except OSError:
        return False
    finally:
        for remove in (trial.unlink, trial.rmdir):  # a failed junction leaves an empty folder
            with suppress(OSError):
                remove()
