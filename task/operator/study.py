"""A lab's study folder: its own protocols, rigs, text and pictures."""

from itertools import count
from pathlib import Path

import yaml

from ..errors import InputError
from ..flow.materials import PICTURES
from ..hardware.rig import Rig
from ..protocol import BUILT_IN, ProtocolSettings

_OWN_FILES = {"text": "../text/en.yaml", "pictures": "../stimuli"}


def init_study(folder: Path) -> list[Path]:
    """Copy all that a lab may want to change into ``folder``, and list the new files."""
    artwork = (*PICTURES.glob("*.png"), *PICTURES.glob("*.mp4"))
    copies = {folder / "stimuli" / path.name: path.read_bytes() for path in artwork}
    for pattern in ("text/*.yaml", "rigs/*.yaml", "protocols/*.csv"):
        copies |= {folder / p.relative_to(BUILT_IN): p.read_bytes() for p in BUILT_IN.glob(pattern)}
    for path in BUILT_IN.glob("protocols/*.yaml"):
        copies[folder / path.relative_to(BUILT_IN)] = _with_every_setting(path).encode()
    for path in sorted(copies):
        if path.exists():
            raise InputError(f"{path} exists, and init overwrites nothing. Choose a new folder.")
    for path, content in copies.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return sorted(copies)


def save_rig(rig: Rig, notes: list[str], wanted: Path) -> Path:
    """Write a rig under ``notes``. If the file exists, it stays and the new one is numbered."""
    numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in count(2))
    path = next(path for path in numbered if not path.exists()) if wanted.exists() else wanted
    settings = yaml.safe_dump(rig.model_dump(exclude_none=True), sort_keys=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"# {note}\n" for note in notes) + settings, "utf-8")
    return path


def _with_every_setting(protocol: Path) -> str:
    text = protocol.read_text("utf-8")
    written = yaml.safe_load(text)
    settings = ProtocolSettings(**written).model_dump(mode="json", exclude=set(written))
    settings |= {name: path for name, path in _OWN_FILES.items() if name not in written}
    return text + yaml.safe_dump(settings, sort_keys=False, default_flow_style=False)
