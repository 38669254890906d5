"""A lab's code map: what its files mean. docs/rat-files.md describes each setting."""

import re
import unicodedata
from collections import Counter
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Annotated, Literal, NamedTuple

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ....task.conditions import ACTIONS
from ....task.contrast import Declared
from ....task.log import SAFE_NAME
from ....task.settings import Lowered, Number, Settings
from ....task.tables import decimal_point

KINDS = ("press", "visit", "reward")
EVENTS = ("press", "visit", "outcome")  # the same, in a log's words
NEITHER, UNSIDED = "neither", ""
NOTHING = "nothing"  # what an action with no reward earns
_PACKING = r"time\.code|time\*10+\+code|code\*10+\+time|separate|paired|table"


@lru_cache(maxsize=4096)
def plain_code(text: str) -> str:
    """One spelling for a code: ``011`` and ``11,0`` are ``11``, and ``Lever`` is ``lever``."""
    word = " ".join(unicodedata.normalize("NFKC", text).lower().split()).strip(" \"'“”„‘’")
    if re.fullmatch(r"[0-9]{1,18}(?:[.,][0-9]{0,9})?", word):
        return f"{Decimal(decimal_point(word)).normalize():f}"
    return word.rstrip(".") or word


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _codes(value: object) -> object:
    """``[100, 110]``, and also ``100``, ``100, 110`` and ``[100; 110]``."""
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str | int | float) for item in items):
        return value
    parts = [part for item in items for part in re.split("[,;]", str(item))]
    return tuple(dict.fromkeys(filter(None, map(plain_code, parts))))


def _keyed(value: object) -> object:
    """A mapping with lower-case keys. Anything else stands under the key ``UNSIDED``."""
    if isinstance(value, dict):
        return {key.strip().lower(): item for key, item in value.items() if item}
    return {UNSIDED: value} if value else {}


Codes = Annotated[tuple[str, ...], BeforeValidator(_codes)]
Sided = Annotated[dict[str, Codes], BeforeValidator(_keyed), Field(default_factory=dict)]
Seconds = Annotated[Number, Field(gt=0)]
Letter = Annotated[str, Lowered, Field(pattern="^[a-z]?$")]
DateOrder = Literal["month/day/year", "day/month/year", "year/month/day"]
Headings = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Meaning(NamedTuple):
    """What a code stands for, in a log's words."""

    kind: str
    action: str = ""
    outcome: str = ""
    source: str = ""


class CodeMap(Settings):
    """The settings, and what follows from them."""

    species: Annotated[Literal["rat", "human"], Lowered] = "rat"
    protocol: Annotated[str, Field(pattern=f"^{SAFE_NAME}$")] = "operant"
    packing: str = "table"
    array: Letter = ""
    code_array: Letter = ""
    tick: Annotated[Number, Field(ge=1e-6, le=3600)] = 1.0
    intervals: bool = False
    press: Sided
    visit: Codes = ()
    reward: Sided
    free: Sided
    rating: Sided
    start: Codes = ()
    end: Codes = ()
    length: Annotated[dict[str, Seconds], BeforeValidator(_keyed)] = Field(default_factory=dict)
    bin: Seconds = 1.0
    rating_scale: tuple[Number, Number] = (1, 7)
    contrast: Declared = ""
    dates: Annotated[DateOrder | None, Lowered] = None
    animals: dict[str, str] = Field(default_factory=dict)
    columns: dict[str, Headings] = Field(default_factory=dict)

    @property
    def human(self) -> bool:
        """Whether the files are people's."""
        return self.species == "human"

    @cached_property
    def levers(self) -> dict[str, str]:
        """Each press code's action. A plain pair is two actions, and a longer list is one."""
        plain = sorted(self.press.get(UNSIDED, ()), key=lambda code: code == "r" or "right" in code)
        if len(plain) == len(ACTIONS):
            return dict(zip(plain, ACTIONS, strict=True))
        return {code: side or ACTIONS[0] for side, codes in self.press.items() for code in codes}

    @cached_property
    def outcomes(self) -> dict[str, str]:
        """The outcome that each side's rewards are, named by its first code."""
        return {side: _outcome(codes[0]) for side, codes in (self.free | self.reward).items()}

    @cached_property
    def earns(self) -> dict[str, str | None]:
        """Each action's outcome, or ``None`` where the map does not say which it is."""
        plain = self.reward.get(UNSIDED, ())
        other = None if len(plain) > 1 else self.outcomes.get(UNSIDED, NOTHING)
        return {a: self.outcomes.get(a, other) for a in ACTIONS if a in self.levers.values()}

    @cached_property
    def meanings(self) -> dict[str, Meaning]:
        """What each code stands for."""
        return dict(self._meanings())

    def _meanings(self) -> list[tuple[str, Meaning]]:
        found = [(code, Meaning("press", action)) for code, action in self.levers.items()]
        for side, codes in self.reward.items():
            offered = side == UNSIDED or side in self.earns
            source = "free" if not offered else "earned" if self.free else ""
            for code in codes:
                outcome = self.outcomes[side] if side else _outcome(code)
                found.append((code, Meaning("reward", "", outcome, source)))
        for side, codes in self.free.items():
            found += [(code, Meaning("reward", "", self.outcomes[side], "free")) for code in codes]
        for side, codes in self.rating.items():
            found += [(code, Meaning("rating", side or next(iter(self.earns)))) for code in codes]
        kinds = ("visit", "start", "end")
        return found + [(code, Meaning(kind)) for kind in kinds for code in getattr(self, kind)]

    @field_validator("packing")
    @classmethod
    def _known_packing(cls, text: str) -> str:
        packing = "".join(text.lower().split())
        if not re.fullmatch(_PACKING, packing) or len(packing) > 20:
            raise ValueError(
                "it must be time.code, time*10000+code, code*10000+time, separate, paired or table"
            )
        return packing

    @field_validator("press", "reward", "free", "rating")
    @classmethod
    def _filled(cls, sides: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        return {side: codes for side, codes in sides.items() if codes}

    @model_validator(mode="after")
    def _sides_agree(self) -> "CodeMap":
        for name in ("press", "reward", "free", "rating"):
            allowed = (*ACTIONS, NEITHER) if name in ("reward", "free") else ACTIONS
            for side in set(getattr(self, name)) - {UNSIDED, *allowed}:
                raise ValueError(f"{name} has {side}; it must be {' or '.join(allowed)}")
        several = {name: len(getattr(self, name).get(UNSIDED, ())) > 1 for name in KINDS[::2]}
        sided = set(self.reward) - {UNSIDED}
        for name, unclear in {
            "press": several["press"] and set(ACTIONS) & sided,
            "reward": several["reward"] and (self.human or self.free),
            "free": self.free and (UNSIDED in self.free) != (UNSIDED in self.reward),
            "rating": UNSIDED in self.rating and len(self.earns) != 1,
        }.items():
            if unclear:
                like = " like reward's" if name == "free" else ", as in {left: [a], right: [b]}"
                raise ValueError(f"the codes under {name} need sides{like}")
        if self.human and not (self.press and self.reward):
            raise ValueError("a map of people's files needs codes under press and reward")
        if self.human and len({*self.earns.values(), *self.outcomes.values()}) > 2:
            raise ValueError("with two actions, people's outcomes are left's and right's only")
        return self

    @model_validator(mode="after")
    def _consistent(self) -> "CodeMap":
        if not (self.press or self.visit or self.reward):
            raise ValueError("the map needs codes under press, visit or reward")
        pressed = [code for codes in self.press.values() for code in codes]
        others = [code for code, meaning in set(self._meanings()) if meaning.kind != "press"]
        for code, count in sorted(Counter(pressed + others).items()):
            if count > 1:
                raise ValueError(f"the code {code} is listed under two kinds of event")
            if self.packing == "separate" and not re.fullmatch("[a-z]", code):
                raise ValueError(f"with packing separate, {code} must be an array's letter")
        if self.packing != "table" and "tick" not in self.model_fields_set:
            raise ValueError("tick is missing: give the seconds per unit of time, such as 0.1")
        if self.packing not in ("separate", "table") and not self.array:
            raise ValueError(f"array is missing: packing {self.packing} needs its letter")
        if (self.packing == "paired") != bool(self.code_array):
            raise ValueError("packing paired and code_array go together")
        return self


def _outcome(code: str) -> str:
    """An outcome's name in a log, which no spreadsheet takes for a formula."""
    return code if code[0].isalnum() else f"reward {code}"
