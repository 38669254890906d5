"""The words, pictures and videos that a protocol shows."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import permutations
from pathlib import Path

from PIL import Image, ImageOps

from ..block_table import LETTERS
from ..conditions import COLOURS
from ..errors import InputError
from ..hardware import video
from ..hardware.rig import Rig
from ..phases import Phase
from ..protocol import BUILT_IN, Protocol
from ..settings import locate
from .scenes import MOST_DISCS
from .texts import Texts, load_texts

PICTURES = BUILT_IN.parent / "stimuli"
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
MAX_VIDEOS = 24  # each waits in a process of its own
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Materials:
    """Checked words, pictures and videos."""

    texts: Texts
    pictures: dict[str, Image.Image]
    videos: dict[str, video.Clip]
    colours: tuple[str, ...]  # of the cues that the protocol uses

    @property
    def digest(self) -> str:
        """A fingerprint, which shows if any of them has changed between runs."""
        digest = hashlib.sha256(self.texts.model_dump_json(exclude={"extends"}).encode())
        for image in self.pictures.values():
            digest.update(image.tobytes())
        for clip in self.videos.values():
            with clip.path.open("rb") as file:
                digest.update(file.read(2**20))
        return digest.hexdigest()[:16]

    def on(self, rig: Rig) -> "Materials":
        """With the keys named for one room."""
        return replace(self, texts=self.texts.on(rig))


def load_materials(protocol: Protocol) -> Materials:
    """Read and check all that a protocol could show, to any participant."""
    settings = protocol.settings
    path, texts = load_texts(protocol, _unneeded_texts(protocol))
    folder = protocol.path.parent / settings.pictures if settings.pictures else PICTURES
    with _blaming(protocol.path, "pictures"):
        pictures = {"machine": _picture(folder, texts.machine), "light": _picture(folder, "light")}
    with _blaming(protocol.path, "snacks"):
        for snack in settings.snacks:
            pictures[snack] = _picture(folder, snack)
            _require(snack in texts.snacks, f"{path}: under snacks, {snack} has no name to show")

    used = {colour for row in protocol.blocks for shown, _ in row.cues for colour in shown}
    colours = tuple(colour for colour in COLOURS if colour in used)
    covers = ["cover"] * any(row.hidden for row in protocol.blocks)
    for name in (*covers, *(f"cue_{colour}" for colour in colours)):  # older folders lack these
        pictures[name] = _picture(folder if _files(folder, name) else PICTURES, name)

    videos, showings = {}, 0
    for number, phase in enumerate(protocol.phases):
        with _blaming(protocol.path, "phases", str(number)):
            _check_words(phase, texts, path)
            for name in file_names(phase.picture or "", settings.snacks):
                pictures.setdefault(name, _picture(folder, name))
            for name in file_names(phase.video or "", settings.snacks):
                showings += 1
                _require(showings <= MAX_VIDEOS, f"a protocol may hold {MAX_VIDEOS} videos at most")
                videos[name] = _clip(folder, name, phase.seconds or 0)
    return Materials(texts, pictures, videos, colours)


def file_names(name: str, snacks: Sequence[str]) -> list[str]:
    """Each picture or video that a name such as ``spoilt_{a}`` can stand for."""
    letters = [letter for letter in LETTERS if f"{{{letter}}}" in name]
    ways = permutations(snacks, len(letters)) if name else ()
    return [name.format(**dict(zip(letters, way, strict=True))) for way in ways]


def _unneeded_texts(protocol: Protocol) -> tuple[str, ...]:
    settings = protocol.settings
    asked = {*settings.ask, *(phase.rating for phase in protocol.phases)}
    needs = {
        "quiz": any(phase.quiz for phase in protocol.phases),
        "hunger": "hunger" in asked,
        "confidence": "confidence" in asked,
        "slider": len(settings.scale) > MOST_DISCS,
        "money": bool(settings.worth),
    }
    return tuple(start for start, needed in needs.items() if not needed)


def _check_words(phase: Phase, texts: Texts, path: Path) -> None:
    for setting, table in (("instructions", "pages"), ("quiz", "quizzes"), ("caption", "captions")):
        name, known = getattr(phase, setting), getattr(texts, table)
        _require(
            not name or name in known,
            f"{setting} is {name}, but under {table}, {path} has {', '.join(known) or 'nothing'}",
        )


def _files(folder: Path, name: str) -> list[Path]:
    """By any case, so that a study made on Windows runs anywhere."""
    return sorted(path for path in folder.glob("*") if path.stem.lower() == name.lower())


def _find(kind: str, folder: Path, name: str, suffixes: Sequence[str]) -> Path:
    files = _files(folder, name)
    found = [path for suffix in suffixes for path in files if path.suffix.lower() == suffix]
    _require(
        bool(found),
        f"the {kind} {folder / name}{suffixes[0]} is missing ({', '.join(suffixes[1:])} will do)",
    )
    return found[0]


def _picture(folder: Path, name: str) -> Image.Image:
    path = _find("picture", folder, name, PICTURE_SUFFIXES)
    try:
        with Image.open(path) as image:
            return ImageOps.exif_transpose(image).convert("RGBA")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not readable as a picture ({error}).") from None


def _clip(folder: Path, name: str, seconds: float) -> video.Clip:
    clip = video.read_clip(_find("video", folder, name, video.SUFFIXES), seconds)
    if clip.seconds > seconds + video.SLACK_SECONDS:
        logger.warning(f"{clip.path} lasts {clip.seconds:g} s, and is cut at {seconds:g} s.")
    if clip.sound:
        logger.warning(f"{clip.path} has sound, which is not played.")
    return clip


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise InputError(f"{fault}.")


@contextmanager
def _blaming(path: Path, *place: str) -> Iterator[None]:
    """Put the file and row of the setting that asked for it before any error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{locate(path, *place)}: {error}") from None
