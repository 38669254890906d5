"""A text file: every word that a participant sees."""

import logging
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import yaml
from pydantic import AfterValidator, ConfigDict, Field, model_validator

from ..errors import InputError
from ..hardware.rig import Rig
from ..protocol import BUILT_IN, Protocol, Snack
from ..settings import Settings, locate, read_settings

TEXTS = BUILT_IN / "text"
ENGLISH = TEXTS / "en.yaml"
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
AboutMoney = Annotated[Line, Field(pattern=r"\{amount\}"), _blanks("amount")]


@cache
def _english() -> dict[str, Any]:
    return yaml.load(ENGLISH.read_text("utf-8"), yaml.BaseLoader)


def _optional(name: str) -> Any:
    """A text that a lab's file may lack, since older files do."""
    return Field(default_factory=lambda: _english()[name], validate_default=True)


class QuizItem(Settings):
    """A question with two answers, one for each button."""

    question: Plain
    right: Plain
    wrong: Plain

    @model_validator(mode="after")
    def _answerable(self) -> "QuizItem":
        if not (self.question and self.right and self.wrong) or self.right == self.wrong:
            raise ValueError("it needs a question, and right and wrong answers that differ")
        return self


class Texts(Settings):
    """A text file. The built-in English one explains it."""

    extends: str = ""
    machine: Snack = "machine"
    pages: dict[str, Annotated[tuple[Plain, ...], Field(min_length=1)]] = Field(default={})
    quizzes: dict[str, Annotated[tuple[QuizItem, ...], Field(min_length=1)]] = Field(default={})
    captions: dict[str, Plain] = Field(default={})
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
    paused: Plain = _optional("paused")
    quiz_hint: Plain = _optional("quiz_hint")
    quiz_right: Plain = _optional("quiz_right")
    quiz_wrong: Plain = _optional("quiz_wrong")
    quiz_again: Plain = _optional("quiz_again")
    hunger: Plain = _optional("hunger")
    hunger_low: Plain = _optional("hunger_low")
    hunger_high: Plain = _optional("hunger_high")
    confidence: AboutSnack = _optional("confidence")
    confidence_low: Plain = _optional("confidence_low")
    confidence_high: Plain = _optional("confidence_high")
    slider_hint: Plain = _optional("slider_hint")
    slider_prevents: Plain = _optional("slider_prevents")
    slider_zero: Plain = _optional("slider_zero")
    slider_causes: Plain = _optional("slider_causes")
    money: AboutMoney = _optional("money")
    money_decimal_mark: Annotated[str, Field(pattern=r"^[.,]$")] = _optional("money_decimal_mark")
    money_total: Plain = _optional("money_total")
    money_thanks: Plain = _optional("money_thanks")
    money_owed: AboutMoney = _optional("money_owed")

    @model_validator(mode="before")
    @classmethod
    def _without_warnings(cls, texts: Any) -> Any:
        """Older files hold the operator's warnings, which no participant sees."""
        if not isinstance(texts, dict):
            return texts
        return {name: text for name, text in texts.items() if not name.startswith("lost_")}

    def on(self, rig: Rig) -> "Texts":
        """With ``{left}``, ``{right}`` and ``{confirm}`` filled in for one room."""

        def name(key: str) -> str:
            return self.keys.get(key) or fill(self.key, key=key.replace("_", " ").upper())

        buttons = (name(rig.left), name(rig.right))
        if rig.trigger or rig.box_port:  # a box's buttons do not bear the keys that they send
            buttons = (self.left_button, self.right_button)
        keys = dict(zip(_KEY_BLANKS, (*buttons, name(rig.confirm)), strict=True))
        filled: Texts = _filled(self, keys)
        return filled


class _Opening(Settings):
    model_config = ConfigDict(extra="ignore")
    extends: str = ""


def fill(text: str, **values: object) -> str:
    """Put values into a text's ``{blanks}``. Those with no value stay."""
    return _BLANK.sub(lambda blank: str(values.get(blank[1], blank[0])), text)


def load_texts(protocol: Protocol, unneeded: tuple[str, ...]) -> tuple[Path, Texts]:
    """Read a protocol's text file, and tell what it lacks, but for names that begin as given."""
    path = _find(protocol.path, "text", protocol.settings.text) or ENGLISH
    texts = _read(path)
    lacking = [
        name
        for name in Texts.model_fields
        if name in _english().keys() - texts.model_fields_set and not name.startswith(unneeded)
    ]
    if lacking:
        logger.warning(f"{path} lacks {', '.join(lacking)}: these are as in {ENGLISH}.")
    return path, texts


def _find(origin: Path, setting: str, name: str) -> Path | None:
    """A text file by its path from another file, or by name: a study's own, or else built in."""
    folders = (origin.resolve().parent.parent / "text", TEXTS)
    places = [
        origin.parent / name,
        *(folder / f"{n}.yaml" for folder in folders for n in (name, name.lower())),
    ]
    found = next((path for path in places if path.is_file()), None)
    if name and not found:
        raise InputError(
            f"{locate(origin, setting)}: {setting} is {name}, but {places[0]} does not exist."
        )
    return found


def _read(path: Path, extending: tuple[Path, ...] = ()) -> Texts:
    """What a file leaves unsaid comes from the one that it ``extends``."""
    base = _find(path, "extends", read_settings(path, _Opening).extends)
    if base is None:
        try:
            return read_settings(path, Texts)
        except InputError as error:
            partial = str(error).startswith(f"{path}: ") and str(error).endswith(" is missing.")
            cure = " To take what it lacks from the English file, add the line extends: en"
            raise InputError(f"{error}{cure * partial}") from None
    if base.resolve() in extending:
        raise InputError(f"{locate(path, 'extends')}: {base} would extend itself.")
    inherited = _read(base, (*extending, path.resolve())).model_dump(exclude_unset=True)

    class Extension(Texts):
        @model_validator(mode="before")
        @classmethod
        def _inherit(cls, own: dict[str, Any]) -> dict[str, Any]:
            tables = (name for name in own if isinstance(inherited.get(name), dict))
            joined = {n: inherited[n] | own[n] for n in tables if isinstance(own[n], dict)}
            return inherited | own | joined

    return read_settings(path, Extension)


def _filled(text: Any, keys: Mapping[str, str]) -> Any:
    if isinstance(text, Settings):
        return text.model_copy(update=_filled(vars(text), keys))
    if isinstance(text, dict):
        return {name: _filled(part, keys) for name, part in text.items()}
    return fill(text, **keys) if isinstance(text, str) else tuple(_filled(t, keys) for t in text)
