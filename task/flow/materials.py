"""The words and pictures that a protocol shows."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from PIL import Image
from pydantic import AfterValidator, Field

from ..errors import InputError
from ..protocol import BUILT_IN, Protocol, Snack
from ..settings import Settings, read_settings

TEXT = BUILT_IN / "text" / "en.yaml"
PICTURES = BUILT_IN.parent / "stimuli"
_BLANK = re.compile(r"\{([^{}]*)\}")


def _blanks(*allowed: str) -> AfterValidator:
    def check(text: str) -> str:
        for name in sorted(set(_BLANK.findall(text)).difference(allowed)):
            known = " and ".join(f"{{{blank}}}" for blank in allowed) or "nothing in braces"
            raise ValueError(f"it cannot hold {{{name}}}; it may hold {known}")
        return text.strip()

    return AfterValidator(check)


Line = Annotated[str, Field(max_length=2000)]
Plain = Annotated[Line, _blanks()]
AboutSnack = Annotated[Line, _blanks("snack")]


class Texts(Settings):
    """A text file: every word that a participant sees."""

    font: Plain
    snacks: dict[Snack, Plain]
    instructions_two_actions: tuple[Plain, ...]
    instructions_one_action: tuple[Plain, ...]
    instructions_practice: tuple[Plain, ...]
    next_page: Plain
    press_left: Plain
    press_right: Plain
    arm: Plain
    arm_operator: Plain
    armed: Plain
    next_block: Annotated[Line, _blanks("block", "blocks")]
    liking: AboutSnack
    liking_low: Plain
    liking_high: Plain
    rating_left: AboutSnack
    rating_right: AboutSnack
    rating_low: Plain
    rating_high: Plain
    scale_confirm: Plain
    scale_timed: Plain
    closing: Plain
    snack_total: Annotated[Line, _blanks("count", "snack")]
    lost_focus: Plain
    lost_device: Plain
    lost_pulses: Plain
    lost_markers: Plain
    lost_disk: Plain


@dataclass(frozen=True)
class Materials:
    """Checked words and pictures."""

    texts: Texts
    pictures: dict[str, Image.Image]


def fill(text: str, **values: object) -> str:
    """Put values into a text's ``{blanks}``."""
    return _BLANK.sub(lambda blank: str(values[blank[1]]), text)


def load_materials(protocol: Protocol) -> Materials:
    """Read a protocol's text file and every picture that it could show."""
    settings, folder = protocol.settings, protocol.path.parent
    path = folder / settings.text if settings.text else TEXT
    if not path.is_file():
        raise InputError(f"{protocol.path}: text is {settings.text}, but {path} does not exist.")
    texts = read_settings(path, Texts)
    pictures = folder / settings.pictures if settings.pictures else PICTURES
    names = ("machine", "light", *settings.snacks)
    images = {name: _read_picture(pictures / f"{name}.png", protocol) for name in names}
    for snack in settings.snacks:
        if snack not in texts.snacks:
            raise InputError(f"{path}: under snacks, {snack} has no name to show.")
    return Materials(texts, images)


def _read_picture(path: Path, protocol: Protocol) -> Image.Image:
    if not path.is_file():
        raise InputError(f"{protocol.path}: the picture {path} is missing.")
    try:
        with Image.open(path) as image:
            return image.convert("RGBA")
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: not readable as a picture ({error}).") from None
