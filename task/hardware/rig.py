"""A rig is one room: its screen, buttons, trigger and serial ports."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, model_validator

from ..protocol import find_file
from ..settings import Lowered, Number, Settings, read_settings
from ..tables import column_name

BOX_PREFIX = "box_"  # starts the name of each key of a serial button box
OPERATOR_KEYS = {
    "escape": "stop",
    **dict.fromkeys(("space", "return", "num_enter"), "confirm"),
    **dict.fromkeys(("p", "f9"), "pause"),
}

Key = Annotated[str, Lowered, BeforeValidator(lambda key: "equal" if key == "=" else key)]
Corner = Annotated[
    Literal["", "top_left", "top_right", "bottom_left", "bottom_right"],
    BeforeValidator(lambda corner: "" if corner in ("no", "none") else corner),
    BeforeValidator(lambda corner: column_name(corner) if isinstance(corner, str) else corner),
]
Baud = Annotated[int, Field(ge=300, le=4_000_000)]


class Rig(Settings):
    """A rig's YAML file. docs/scanner.md explains each setting."""

    left: Annotated[Key, Field(min_length=1)]
    right: Annotated[Key, Field(min_length=1)]
    trigger: Key = ""
    tr: Annotated[Number, Field(ge=0.05, le=30)] | None = None
    dummy_pulses: Annotated[int, Field(ge=0, le=100)] = 0
    dummies_stored: bool = False
    timed_ratings: bool = False
    escape_twice: bool = False
    screen: Annotated[int, Field(ge=1)] = 1
    mirror: bool = False
    upside_down: bool = False
    size: Annotated[Number, Field(ge=0.2, le=1)] = 1.0
    frame_rate: Annotated[Number, Field(ge=20, le=1000)] = 60.0
    photodiode: Corner = ""
    photodiode_size: Annotated[Number, Field(ge=0.01, le=0.3)] = 0.06
    box_port: str = ""
    box_protocol: Annotated[Literal["xid", "ascii"], Lowered] = "xid"
    box_baud: Baud = 115_200
    marker_port: str = ""
    marker_baud: Baud = 115_200
    marker_reset: bool = True

    @model_validator(mode="after")
    def _consistent(self) -> "Rig":
        keys = [key for key in (self.left, self.right, self.trigger) if key]
        if len({*keys, "escape"}) <= len(keys):
            raise ValueError("left, right and trigger must be different keys, and not escape")
        if bool(self.trigger) != bool(self.tr):
            raise ValueError("trigger and tr go together: set both for a scanner, or neither")
        if self.dummy_pulses and not self.trigger:
            raise ValueError("dummy_pulses needs a trigger")
        if not self.box_port and any(key.startswith(BOX_PREFIX) for key in keys):
            raise ValueError(f"a key that starts with {BOX_PREFIX} needs box_port")
        if self.marker_port and self.marker_port == self.box_port:
            raise ValueError("marker_port and box_port must be different ports")
        for pair in (("space", "return"), ("p", "f9")):
            if set(pair) <= set(keys):
                raise ValueError("one of {} and {} must stay free for the operator".format(*pair))
        return self

    @property
    def roles(self) -> dict[str, str]:
        """What each key means in this room."""
        own = {self.left: "left", self.right: "right", self.trigger: "trigger"}
        return OPERATOR_KEYS | {key: role for key, role in own.items() if key}

    @property
    def confirm(self) -> str:
        """The key that confirms and arms: Space, unless that is a button."""
        return next(key for key, role in self.roles.items() if role == "confirm")

    @property
    def pause(self) -> str:
        """The key that pauses: P, unless that is a button."""
        return next(key for key, role in self.roles.items() if role == "pause")

    @property
    def timed(self) -> bool:
        """Whether ratings end by the clock, which gives the run a fixed length."""
        return self.timed_ratings or bool(self.trigger)


def load_rig(name: str | Path) -> Rig:
    """Read and check a rig, given its path or its built-in name."""
    return read_settings(find_file("rig", name), Rig)
