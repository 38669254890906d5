"""The PsychoPy window: it fits the stage to any screen, and draws scenes."""

import time
from collections.abc import Iterable
from typing import Any

import pyglet
from PIL import ImageOps
from psychopy import visual

from ..errors import InputError
from ..flow.materials import Materials
from ..flow.run import Input
from ..flow.scenes import STAGE_WIDTH, WALL, Look, Scene, Shape
from .painting import check_letters, paint, start_qt
from .rig import Rig

WINDOWED_SIZE = (1024, 768)
_FOCUS_NEWS = {
    False: ("lost", "focus", "The task's window is no longer in front. Click on it."),
    True: ("found", "focus", "The task's window is in front again."),
}


class Window:
    """An open window. ``news`` gathers what the desktop tells it."""

    def __init__(self, rig: Rig, materials: Materials, windowed: bool) -> None:
        start_qt()
        check_letters(materials.texts.model_dump_json(), materials.texts.font)
        self._materials = materials
        self._stimuli: dict[Look, Any] = {}
        self._window = _open(rig.screen, windowed)
        self.pixels = width, height = tuple(map(int, self._window.frameBufferSize))
        self._unit = rig.size * min(height, width / STAGE_WIDTH)
        self.orient(rig.mirror, rig.upside_down)

        self.news: list[Input] = []
        self.first_key: float | None = None  # when the desktop first sent this window a key
        handle = self._window.winHandle
        self._in_front = self._was_in_front = True
        handle.on_deactivate = lambda: setattr(self, "_in_front", False)
        handle.on_activate = lambda: setattr(self, "_in_front", True)
        handle.on_close = lambda: self._tell("stop", "closed")
        handle.on_key_press = self._note_key

    def orient(self, mirror: bool, upside_down: bool) -> None:
        """Flip everything, text too, from left to right or from top to bottom."""
        self._across, self._up = -1 if mirror else 1, -1 if upside_down else 1
        self._stimuli.clear()

    def prepare(self, scenes: Iterable[Scene]) -> None:
        """Build and draw these scenes out of sight, so that showing them later costs no time."""
        for look in {item.look for scene in scenes for item in scene.items}:
            self._stimulus(look).draw()
        self._window.clearBuffer()

    def show(self, scene: Scene) -> None:
        """Draw a scene, and return once it is on the screen."""
        unit, height = self._unit, self.pixels[1]
        for look, x, y, angle in scene.items:
            stimulus = self._stimulus(look)
            place = (round(x * unit) * self._across / height, round(y * unit) * self._up / height)
            if place != tuple(stimulus.pos):
                stimulus.pos = place
            if (angle := angle * self._across * self._up) != stimulus.ori:
                stimulus.ori = angle
            stimulus.draw()
        self._window.flip()
        if self._in_front != self._was_in_front:  # compared once a frame: focus can flicker
            self._was_in_front = self._in_front
            self._tell(*_FOCUS_NEWS[self._in_front])

    def close(self) -> None:
        """Close the window."""
        self._stimuli.clear()
        self._window.close()

    def _stimulus(self, look: Look) -> Any:
        if look not in self._stimuli:
            self._stimuli[look] = self._build(look)
        return self._stimuli[look]

    def _build(self, look: Look) -> Any:
        height, materials = self.pixels[1], self._materials
        if isinstance(look, Shape) and not look.round:
            size = [side * self._unit / height for side in (look.width, look.height)]
            return visual.Rect(self._window, *size, fillColor=look.colour, lineColor=None)
        image = paint(look, self._unit, materials.texts.font, materials.pictures)
        image = ImageOps.mirror(image) if self._across < 0 else image
        image = ImageOps.flip(image) if self._up < 0 else image
        size = [side / height for side in image.size]
        return visual.ImageStim(self._window, image, size=size, interpolate=True)

    def _tell(self, kind: str, name: str, cause: str = "") -> None:
        self.news.append(Input(time.perf_counter(), kind, name, cause))

    def _note_key(self, symbol: int, modifiers: int) -> None:
        self.first_key = self.first_key or time.perf_counter()


def _open(screen: int, windowed: bool) -> Any:
    screens = pyglet.canvas.get_display().get_screens()
    if screen > len(screens):
        raise InputError(
            f"The rig's screen is {screen}, but this computer has {len(screens)}. "
            "Connect that screen and extend the desktop onto it, or change the rig."
        )
    size = full = (screens[screen - 1].width, screens[screen - 1].height)
    if windowed:
        shrink = min(
            1, *(0.9 * most / side for most, side in zip(full, WINDOWED_SIZE, strict=True))
        )
        size = (2 * round(WINDOWED_SIZE[0] * shrink / 2), 2 * round(WINDOWED_SIZE[1] * shrink / 2))
    window = visual.Window(
        size,
        screen=screen - 1,
        fullscr=not windowed,
        allowGUI=windowed,
        color=WALL,
        units="height",
        title="Vending task",
        checkTiming=False,
        autoLog=False,
        gammaErrorPolicy="ignore",
    )
    window.winHandle.activate()
    return window
