"""The phases of a protocol, as its YAML file lists them."""

import re
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from .settings import Lowered, Number, Settings
from .tables import column_name

KINDS = ("instructions", "quiz", "blocks", "rating", "picture", "video", "rest")
_OPTIONS = {
    "order": ("blocks",),
    "jitter": ("rest",),
    "caption": ("picture", "video"),
    "seconds": ("instructions", "rating", "picture", "video"),
}
_NAME = r"[A-Za-z0-9_-]+"

Asked = Annotated[Literal["cause", "liking", "hunger", "confidence"], Lowered]
Order = Annotated[Literal["listed", "shuffled", "balanced"], Lowered]
Seconds = Annotated[Number, Field(gt=0, le=3600)]


class Phase(Settings):
    """One phase. Its kind is the one of ``KINDS`` that it names."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    instructions: str | None = None
    quiz: str | None = None
    blocks: str | None = None
    rating: Asked | None = None
    picture: str | None = None
    video: str | None = None
    rest: Seconds | None = None
    seconds: Seconds | None = None
    jitter: Annotated[Number, Field(ge=0)] = 0.0
    order: Order | None = None
    caption: Annotated[str, Field(pattern=f"^({_NAME})?$")] = ""

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, phase: Any) -> Any:
        """A bare ``blocks`` or ``instructions`` is a phase too, and names take any case."""
        phase = {phase: ""} if isinstance(phase, str) else phase
        return {column_name(k): v for k, v in phase.items()} if isinstance(phase, dict) else phase

    @model_validator(mode="after")
    def _possible(self) -> "Phase":
        if sum(getattr(self, kind) is not None for kind in KINDS) != 1:
            raise ValueError(f"each starts with a dash, and is one of {', '.join(KINDS)}")
        kind, name = self.kind, self.name
        for option, kinds in _OPTIONS.items():
            if getattr(self, option) and kind not in kinds:
                raise ValueError(f"{option} goes with {' or '.join(kinds)}, not with {kind}")
        if kind == "blocks" and not re.fullmatch(r"(\d{1,4}( ?[-–] ?\d{1,4})?)?", name):
            raise ValueError(f"blocks is {name}; it must be one number, or a range such as 1-4")
        if kind in ("instructions", "quiz", "picture", "video"):
            stem = re.sub(r"\{[a-d]\}", "x", name) if kind in ("picture", "video") else name
            if not re.fullmatch(_NAME, stem) and (name or kind != "instructions"):
                raise ValueError(
                    f"{kind} is {name or 'empty'}; it must be a name of letters, digits, - or _, "
                    "with no folder or ending"
                )
        if kind in ("picture", "video") and not self.seconds:
            raise ValueError(f"a {kind} needs seconds, so that the run's length is known")
        if self.jitter > (self.rest or 0):
            raise ValueError(f"jitter is {self.jitter:g}; it cannot be longer than its rest")
        return self

    @property
    def kind(self) -> str:
        """What happens in it."""
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    @property
    def name(self) -> str:
        """Its text, file or question; or the range of its blocks."""
        return "" if self.rest else getattr(self, self.kind)

    def rows(self, count: int) -> range:
        """Its blocks, as positions from 0 in a table of ``count``."""
        if self.blocks is None:
            return range(0)
        ends = [int(number) for number in re.findall(r"\d+", self.blocks)] or [1, count]
        return range(ends[0] - 1, ends[-1])
