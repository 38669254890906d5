"""The words and pictures that a protocol shows."""

import hashlib
import logging
import re
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import yaml
from PIL import Image
from pydantic import AfterValidator, Field, model_validator

from ..errors import InputError
from ..hardware.rig import Rig
from ..protocol import BUILT_IN, Protocol, Snack
from ..settings import Settings, read_settings

TEXT = BUILT_IN / "text" / "en.yaml"
PICTURES = BUILT_IN.parent / "stimuli"
_BLANK = re.compile(r"\{([^{}]*)\}")
_KEY_BLANKS = ("left", "right", "confirm")  # any text may name the rig's keys
logger = logging.getLogger(__name__)


def _blanks(*allowed: str) -> AfterValidator:
    def check(text: str) -> str:
        for name in sorted(set(_BLANK.findall(text)).difference(allowed, _KEY_BLANKS)):
            known = ", ".join(f"{{{blank}}}" for blank in (*allowed, *_KEY_BLANKS))
            raise ValueError(f"it cannot hold {{{name}}}; it may hold {known}")
        return text.strip()

    return AfterValidator(check)


Line = Annotated[str, Field(max_length=2000)]
Plain = Annotated[Line, _blanks()]
AboutSnack = Annotated[Line, _blanks("snack")]


@cache
def _english() -> dict[str, Any]:
    return yaml.load(TEXT.read_text("utf-8"), yaml.BaseLoader)


def _optional(name: str) -> Any:
    """A text that a lab's file may lack, since older files do."""
    return Field(default_factory=lambda: _english()[name], validate_default=True)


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
    welcome: Plain = _optional("welcome")
    go_on: Plain = _optional("go_on")
    go_back: Plain = _optional("go_back")
    round_over: Plain = _optional("round_over")
    let_go: Plain = _optional("let_go")
    move_first: Plain = _optional("move_first")
    ask_again: Annotated[Line, _blanks("block")] = _optional("ask_again")
    key: Annotated[Line, _blanks("key")] = _optional("key")
    keys: dict[str, Plain] = _optional("keys")
    left_button: Plain = _optional("left_button")
    right_button: Plain = _optional("right_button")

    @model_validator(mode="before")
    @classmethod
    def _without_warnings(cls, texts: Any) -> Any:
        """Older files hold the operator's warnings, which no participant sees."""
        if not isinstance(texts, dict):
            return texts
        return {name: text for name, text in texts.items() if not name.startswith("lost_")}


@dataclass(frozen=True)
class Materials:
    """Checked words and pictures."""

    texts: Texts
    pictures: dict[str, Image.Image]

    @property
    def digest(self) -> str:
        """A fingerprint, which shows if a word or a picture has changed between runs."""
        digest = hashlib.sha256(self.texts.model_dump_json().encode())
        for image in self.pictures.values():
            digest.update(image.tobytes())
        return digest.hexdigest()[:16]

    def on(self, rig: Rig) -> "Materials":
        """With ``{left}``, ``{right}`` and ``{confirm}`` filled in for one room."""
        texts = self.texts

        def name(key: str) -> str:
            return texts.keys.get(key) or fill(texts.key, key=key.replace("_", " ").upper())

        buttons = (name(rig.left), name(rig.right))
        if rig.trigger or rig.box_port:  # a box's buttons do not bear the keys that they send
            buttons = (texts.left_button, texts.right_button)
        keys = dict(zip(_KEY_BLANKS, (*buttons, name(rig.confirm)), strict=True))
        named = {
            field: fill(text, **keys)
            if isinstance(text, str)
            else tuple(fill(page, **keys) for page in text)
            for field, text in texts
            if not isinstance(text, dict)
        }
        return replace(self, texts=texts.model_copy(update=named))


def fill(text: str, **values: object) -> str:
    """Put values into a text's ``{blanks}``. Those with no value stay."""
    return _BLANK.sub(lambda blank: str(values.get(blank[1], blank[0])), text)


def load_materials(protocol: Protocol) -> Materials:
    """Read a protocol's text file and every picture that it could show."""
    settings, folder = protocol.settings, protocol.path.parent
    path = folder / settings.text if settings.text else TEXT
    if not path.is_file():
        raise InputError(f"{protocol.path}: text is {settings.text}, but {path} does not exist.")
    texts = read_settings(path, Texts)
    if lacking := [name for name in Texts.model_fields if name not in texts.model_fields_set]:
        logger.warning(f"{path} lacks {', '.join(lacking)}: these appear in English, as in {TEXT}.")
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
