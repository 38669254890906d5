"""What each screen shows, and where.

The stage is 4/3 wide and 1 high, with its origin in the middle and y upward. The window makes it
as large as fits.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

STAGE_WIDTH = 4 / 3
WALL, FLOOR, PANEL = "#2b3644", "#1d252f", "#46566a"
INK, FAINT, ACCENT = "#f3f6f9", "#a9b7c6", "#4fd6e8"

TILT_DEGREES, TILT_SECONDS, DROP_SECONDS = 9.0, 0.28, 0.3
TIMER_DOTS = 10
MOST_DISCS = 21  # a longer scale is a slider
_SCALE_Y, _SLIDER_WIDTH = -0.17, 1.04
_GROUND, _FOOTER, _MACHINE_WIDTH, _MACHINE_HEIGHT = -0.3, -0.43, 0.449, 0.7


class Picture(NamedTuple):
    """A picture, as large as fits its frame."""

    name: str
    width: float
    height: float


class Words(NamedTuple):
    """Centred text, wrapped and if need be shrunk to fit its frame."""

    text: str
    width: float
    height: float
    size: float
    colour: str = INK


class Shape(NamedTuple):
    """A rectangle, or a disc."""

    colour: str
    width: float
    height: float
    round: bool = False


class Video(NamedTuple):
    """One phase's showing of a video, as large as fits its frame."""

    name: str
    phase: int
    width: float
    height: float


Look = Picture | Words | Shape | Video


class Item(NamedTuple):
    """Something in its place. The angle is in degrees, clockwise, and a video's age in seconds."""

    look: Look
    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0
    age: float = 0.0


class Scene(NamedTuple):
    """One frame, back to front. Its name says what the participant is meant to do."""

    name: str
    items: tuple[Item, ...]
    flash: bool = False  # of the photodiode's patch


class Question(NamedTuple):
    """Something to rate. ``anchors`` name the scale's low end, its zero and its high end."""

    text: str
    action: str
    snack: str
    scale: range
    anchors: tuple[str, str, str]
    hint: str
    numbered: bool = True


COVER = (Item(Picture("cover", 0.62, 0.365), 0, -0.305),)


def tilt(action: str, age: float) -> float:
    """The machine's angle, ``age`` seconds after a press: a jolt, then a fall back."""
    lean = max(0.0, 1 - (age / TILT_SECONDS) ** 2)
    return TILT_DEGREES * lean * (-1 if action == "left" else 1)


def playing(
    angle: float = 0.0,
    light: bool = False,
    snacks: Iterable[tuple[str, float, int]] = (),
    around: Iterable[Item] = (),
) -> Scene:
    """The machine, rocking on the edge of its base, and each snack with its age and place."""
    edge, rise, turn = (
        math.copysign(_MACHINE_WIDTH / 2, angle),
        _MACHINE_HEIGHT / 2,
        math.radians(angle),
    )
    x = edge - edge * math.cos(turn) + rise * math.sin(turn)
    y = _GROUND + edge * math.sin(turn) + rise * math.cos(turn)
    layers = ("machine", "light") if light else ("machine",)
    items = [Item(Shape(FLOOR, 40, 10), 0, _GROUND + 0.04 - 5)]
    items += [Item(Picture(name, _MACHINE_WIDTH, _MACHINE_HEIGHT), x, y, angle) for name in layers]
    for snack, age, place in snacks:
        fall = age / DROP_SECONDS
        height = 1 - fall**2 if fall < 1 else max(0.0, (fall - 1) * (1.6 - fall))
        across = 0.26 * ((place + 1) // 2) * (-1) ** place
        items.append(Item(Picture(snack, 0.3, 0.24), across, -0.365 + 0.17 * height))
    return Scene("block", (*items, *around))


def cues(lit: Collection[str], colours: Sequence[str]) -> tuple[Item, ...]:
    """Each colour has its own height, on both sides of the machine so as to favour neither."""
    size = min(0.26, 0.62 / max(len(colours), 1))
    return tuple(
        Item(Picture(f"cue_{colour}", size, size), x, 0.05 + size * ((len(colours) - 1) / 2 - row))
        for row, colour in enumerate(colours)
        if colour in lit
        for x in (-0.5, 0.5)
    )


@lru_cache(maxsize=8)
def total(label: str, amount: str) -> tuple[Item, ...]:
    """The money won so far."""
    heading = Item(Words(label, 0.3, 0.045, 0.03, FAINT), 0.5, 0.465)
    return heading, *_figure(amount, 0.5, 0.41, 0.056)


def fixation(name: str) -> Scene:
    """A cross to look at."""
    return Scene(name, (Item(Shape(INK, 0.06, 0.008)), Item(Shape(INK, 0.008, 0.06))))


def picture(name: str, caption: str) -> Scene:
    """A picture over its caption."""
    return Scene("picture", _captioned(Item(Picture(name, 1.2, 0.78)), caption))


def video(name: str, phase: int, age: float, caption: str) -> Scene:
    """One moment of a video, over its caption."""
    return Scene("video", _captioned(Item(Video(name, phase, 1.2, 0.78), age=age), caption))


def quiz(
    question: str, answers: Sequence[str], footer: str, chosen: int | None = None, verdict: str = ""
) -> Scene:
    """A question over two answers, one on each button's side."""
    items = [Item(Words(question, 1.2, 0.24, 0.048), 0, 0.27)]
    for side, answer in enumerate(answers):
        x, (back, ink) = 0.62 * side - 0.31, (ACCENT, FLOOR) if side == chosen else (PANEL, INK)
        items.append(Item(Shape(back, 0.56, 0.3), x, -0.06))
        items.append(Item(Words(answer, 0.5, 0.26, 0.04, ink), x, -0.06))
    items.append(Item(Words(verdict, 1.2, 0.1, 0.048), 0, -0.31))
    return Scene("quiz" if chosen is None else "verdict", (*items, _footer(footer)))


def page(name: str, text: str, footer: str) -> Scene:
    """A page of instructions, beside the machine."""
    machine = Item(Picture("machine", 0.36, 0.56), -0.43, 0.04)
    return Scene(name, (machine, Item(Words(text, 0.8, 0.76, 0.04), 0.22, 0.04), _footer(footer)))


def message(name: str, text: str, footer: str = "") -> Scene:
    """A line in the middle of the screen."""
    return Scene(name, (Item(Words(text, 1.2, 0.3, 0.056)), _footer(footer)))


def button_test(action: str, text: str) -> Scene:
    """Ask for one button, with the machine tilted its way."""
    machine = Item(Picture("machine", 0.32, 0.5), 0, 0.1, tilt(action, 0))
    return Scene(f"press_{action}", (machine, Item(Words(text, 1.2, 0.18, 0.056), 0, -0.3)))


def rating(question: Question, value: int, moved: bool, time_left: float | None) -> Scene:
    """A question over its scale. ``time_left`` is a fraction, or ``None`` without a time limit."""
    height = 0.385 if question.snack else 0.15
    items = [Item(Words(question.text, 1.26, 0.15, 0.048), 0, height), *_subject(question)]
    items += (_slider if len(question.scale) > MOST_DISCS else _discs)(question, value, moved)
    for dot in range(0 if time_left is None else TIMER_DOTS):
        colour = FAINT if dot < (time_left or 0) * TIMER_DOTS else FLOOR
        x = 0.03 * (dot - (TIMER_DOTS - 1) / 2)
        items.append(Item(Shape(colour, 0.014, 0.014, True), x, -0.345))
    return Scene("rating", (*items, _footer(question.hint)))


def closing(text: str, totals: Mapping[str, str]) -> Scene:
    """Thanks, and each snack over its total."""
    items = [Item(Words(text, 1.2, 0.2, 0.056), 0, 0.3)]
    room = min(0.58, 1.28 / len(totals))
    for index, (snack, count) in enumerate(totals.items()):
        x = room * (index - (len(totals) - 1) / 2)
        items.append(Item(Picture(snack, min(0.375, room - 0.02), 0.3), x, -0.01))
        items.append(Item(Words(count, room - 0.02, 0.14, 0.044), x, -0.26))
    return Scene("closing", tuple(items))


def waiting(scene: Scene) -> Scene:
    """A scene without its footer, while no key counts."""
    return Scene("wait", tuple(item for item in scene.items if item.y != _FOOTER))


def _subject(question: Question) -> list[Item]:
    snack = Picture(question.snack, 0.325, 0.26)
    if not question.action:
        return [Item(snack, 0, 0.11)] if question.snack else []
    machine = Item(Picture("machine", 0.21, 0.33), -0.22, 0.11, 1.4 * tilt(question.action, 0))
    return [machine, Item(snack, 0.2, 0.1)]


def _discs(question: Question, value: int, moved: bool) -> list[Item]:
    step = min(0.15, 1.1 / (len(question.scale) - 1))
    half, disc = step * (len(question.scale) - 1) / 2, min(0.088, 0.78 * step)
    items = [Item(Shape(PANEL, 2 * half, 0.008), 0, _SCALE_Y)]
    for index, point in enumerate(question.scale):
        x, chosen = index * step - half, point == value and moved
        if point == value:
            items.append(Item(Shape(ACCENT, 1.24 * disc, 1.24 * disc, True), x, _SCALE_Y))
        items.append(Item(Shape(ACCENT if chosen else PANEL, disc, disc, True), x, _SCALE_Y))
        number = Words(
            f"\N{LEFT-TO-RIGHT MARK}{point}", disc, disc, disc / 2, FLOOR if chosen else INK
        )
        items.append(Item(number, x, _SCALE_Y))
    reach = min(max(half, 0.14), 0.52)
    return [*items, _anchor(question.anchors[0], -reach), _anchor(question.anchors[2], reach)]


def _slider(question: Question, value: int, moved: bool) -> list[Item]:
    low, high = question.scale[0], question.scale[-1]

    def place(point: int) -> float:
        return _SLIDER_WIDTH * ((point - low) / (high - low) - 0.5)

    items = [Item(Shape(PANEL, _SLIDER_WIDTH, 0.012), 0, _SCALE_Y)]
    for point, text in zip((low, 0, high), question.anchors, strict=True):
        if text:
            items.append(Item(Shape(FAINT, 0.006, 0.05), place(point), _SCALE_Y))
            items.append(_anchor(text, place(point)))
    items.append(Item(Shape(ACCENT, 0.06, 0.06, True), place(value), _SCALE_Y))
    items.append(
        Item(Shape(ACCENT if moved else PANEL, 0.044, 0.044, True), place(value), _SCALE_Y)
    )
    if question.numbered:
        items += _figure(str(value).replace("-", "\N{MINUS SIGN}"), place(value), -0.105, 0.046)
    return items


def _anchor(text: str, x: float) -> Item:
    return Item(Words(text, 0.27, 0.09, 0.033), x, -0.275)


def _figure(text: str, x: float, y: float, size: float) -> list[Item]:
    """A number that changes, set digit by digit from pieces that were drawn beforehand."""
    pieces = re.findall(r"[\d.,\N{MINUS SIGN}]|[^\d.,\N{MINUS SIGN}]+", text)
    widths = [size * (0.3 if p in ".," else 0.58 if p.isdigit() else 0.66 * len(p)) for p in pieces]
    items, edge = [], x - sum(widths) / 2
    for piece, width in zip(pieces, widths, strict=True):
        items.append(Item(Words(piece, width + size, 1.6 * size, size), edge + width / 2, y))
        edge += width
    return items


def _captioned(item: Item, caption: str) -> tuple[Item, ...]:
    words = Item(Words(caption, 1.24, 0.13, 0.04), 0, -0.41)
    return (item._replace(y=0.07), words) if caption else (item,)


def _footer(text: str) -> Item:
    return Item(Words(text, 1.24, 0.13, 0.03, FAINT), 0, _FOOTER)
