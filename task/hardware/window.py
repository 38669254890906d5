"""The PsychoPy window: it fits the stage to any screen, and draws scenes."""

import time
from collections.abc import Iterable
from typing import Any

import pyglet
from PIL import ImageOps
from psychopy import visual
from pyglet import gl

from ..errors import InputError
from ..flow.materials import Materials
from ..flow.run import Input
from ..flow.scenes import STAGE_WIDTH, WALL, Look, Scene, Shape, Video
from .painting import check_letters, paint, start_qt
from .rig import Rig
from .video import Decoder

WINDOWED_SIZE = (1024, 768)
VIDEO_LAG_SECONDS = 0.25
_NEWS = {
    "focus": (
        "The task's window is no longer in front. Click on it.",
        "The task's window is in front again.",
    ),
    "video": (
        "The video is falling behind. It may be damaged, or too large for this computer.",
        "The video has caught up, or is over.",
    ),
}


class _Film:
    """A texture that a video's frames are copied into, which is quicker than making new ones."""

    def __init__(self, decoder: Decoder) -> None:
        self.decoder = decoder
        self.colorTexture = gl.GLuint()  # the name by which PsychoPy looks for it
        gl.glGenTextures(1, self.colorTexture)
        gl.glBindTexture(gl.GL_TEXTURE_2D, self.colorTexture)
        gl.glTexParameteri(gl.GL_TEXTURE_2D, gl.GL_TEXTURE_MIN_FILTER, gl.GL_LINEAR)
        for edge in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
            gl.glTexParameteri(gl.GL_TEXTURE_2D, edge, gl.GL_CLAMP_TO_EDGE)
        pixels = (gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, decoder.take(0))
        gl.glTexImage2D(gl.GL_TEXTURE_2D, 0, gl.GL_RGBA8, *decoder.size, 0, *pixels)
        gl.glBindTexture(gl.GL_TEXTURE_2D, 0)

    def advance(self, age: float) -> bool:
        """Take up the frame that is due. Returns whether the decoder has fallen behind."""
        if frame := self.decoder.take(age):
            gl.glBindTexture(gl.GL_TEXTURE_2D, self.colorTexture)
            pixels = (gl.GL_RGBA, gl.GL_UNSIGNED_BYTE, frame)
            gl.glTexSubImage2D(gl.GL_TEXTURE_2D, 0, 0, 0, *self.decoder.size, *pixels)
            gl.glBindTexture(gl.GL_TEXTURE_2D, 0)
        return self.decoder.lag(age) > VIDEO_LAG_SECONDS


class Window:
    """An open window. ``news`` gathers what the desktop tells it."""

    def __init__(self, rig: Rig, materials: Materials, windowed: bool) -> None:
        start_qt()
        check_letters(materials.texts.model_dump_json(), materials.texts.font)
        self._materials = materials
        self._stimuli: dict[Look, Any] = {}
        self._films: dict[Video, _Film] = {}
        self._window = _open(rig.screen, windowed)
        self.pixels = width, height = tuple(map(int, self._window.frameBufferSize))
        self._unit = rig.size * min(height, width / STAGE_WIDTH)
        self.orient(rig.mirror, rig.upside_down)
        self._patches = [self._patch(rig, shade) for shade in ("black", "white") if rig.photodiode]

        self.news: list[Input] = []
        self.first_key: float | None = None  # when the desktop first sent this window a key
        handle = self._window.winHandle
        self._in_front, self._faults = True, {"focus": False, "video": False}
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
        for patch in self._patches:
            patch.draw()
        self._window.clearBuffer()

    def show(self, scene: Scene) -> None:
        """Draw a scene, and return once it is on the screen."""
        unit, height = self._unit, self.pixels[1]
        lagging = False
        for look, x, y, angle, age in scene.items:
            stimulus = self._stimulus(look)
            if isinstance(look, Video):
                lagging = self._films[look].advance(age)
            place = (round(x * unit) * self._across / height, round(y * unit) * self._up / height)
            if place != tuple(stimulus.pos):
                stimulus.pos = place
            if (angle := angle * self._across * self._up) != stimulus.ori:
                stimulus.ori = angle
            stimulus.draw()
        if self._patches:
            self._patches[scene.flash].draw()
        self._window.flip()
        for what, lost in (("focus", not self._in_front), ("video", lagging)):
            if lost != self._faults[what]:  # compared once a frame: focus can flicker
                self._faults[what] = lost
                self._tell("lost" if lost else "found", what, _NEWS[what][not lost])

    def close(self) -> None:
        """Close the window."""
        for film in self._films.values():
            film.decoder.close()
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
        if isinstance(look, Video):
            return self._build_video(look)
        image = paint(look, self._unit, materials.texts.font, materials.pictures)
        image = ImageOps.mirror(image) if self._across < 0 else image
        image = ImageOps.flip(image) if self._up < 0 else image
        size = [side / height for side in image.size]
        return visual.ImageStim(self._window, image, size=size, interpolate=True)

    def _build_video(self, look: Video) -> Any:
        box = (round(look.width * self._unit), round(look.height * self._unit))
        film = self._films[look] = _Film(Decoder(self._materials.videos[look.name], *box))
        width, height = film.decoder.size
        scale = min(box[0] / width, box[1] / height) / self.pixels[1]
        size = (self._across * width * scale, self._up * height * scale)
        return visual.ImageStim(self._window, film, size=size)

    def _patch(self, rig: Rig, shade: str) -> Any:
        """In a corner of the screen itself, however the stage is flipped or shrunk."""
        side, aspect = rig.photodiode_size, self.pixels[0] / self.pixels[1]
        x = (aspect - side) / 2 * (-1 if "left" in rig.photodiode else 1)
        y = (1 - side) / 2 * (1 if "top" in rig.photodiode else -1)
        return visual.Rect(self._window, side, side, pos=(x, y), fillColor=shade, lineColor=None)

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
