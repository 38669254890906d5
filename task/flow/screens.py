"""Screens that wait for a key or a time, and never take a press that was meant for another."""

import math
from collections.abc import Collection
from dataclasses import dataclass

from ..log import Event
from . import scenes
from .run import Run
from .scenes import Scene

QUIET_SECONDS = 1.2  # longer than the gaps of someone who presses once a bin
SETTLE_SECONDS = 0.5
READING_SECONDS = 2.0


@dataclass
class Gate:
    """Counts no press until a screen has been up for a while and the keys have gone quiet."""

    opens: float
    refused: bool = False

    @classmethod
    def after(cls, run: Run, seconds: float) -> "Gate":
        """The gate of the screen that is about to appear."""
        return cls(max(run.room.now() + seconds, run.last_press + QUIET_SECONDS))

    def admits(self, time: float) -> bool:
        """Whether a press counts. One that does not keeps the gate shut for longer."""
        if time >= self.opens:
            return True
        self.opens, self.refused = max(self.opens, time + QUIET_SECONDS), True
        return False


def hold(
    run: Run,
    scene: Scene,
    keys: Collection[str] = (),
    until: float = math.inf,
    *,
    block: int | None = None,
    gate: Gate | None = None,
    number: int | None = None,
) -> tuple[float, str]:
    """Show a scene until one of the keys or the time. Returns when that came, and the key.

    Behind a ``gate``, the footer that says what to press waits for it to open. With no keys and no
    time, the scene ends when it does.
    """
    appearing = [Event(block, 0, "page", value=number, note=scene.name)]
    while run.now < until:
        shut = gate is not None and run.now < gate.opens
        if not (shut or keys or until < math.inf):
            return run.now, ""
        run.show(scenes.waiting(scene) if shut and keys else scene, appearing)
        appearing = []
        for time, key in run.buttons(block, until):
            if (key == "pulse" or gate is None or gate.admits(time)) and key in keys:
                return time, key
    return until, ""
