"""Test a room before the participant arrives, and learn its rig."""

import logging
import math
import statistics
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from ..errors import InputError
from ..flow import scenes
from ..flow.pulses import measure_tr
from ..flow.run import Input
from ..flow.scenes import Item, Scene, Shape, Words
from ..hardware.rig import Rig
from ..hardware.room import RealRoom

FRAMES, PULSES, PRESSES = 120, 6, 3
FASTEST_FINGER = 0.02  # seconds between presses
DAWDLE = 0.4  # of a frame
_ONE_KEY = (
    "That sent several keys. Press one button only. If the box types a line of digits, "
    "change its mode."
)
logger = logging.getLogger(__name__)


def check_room(room: RealRoom, rig: Rig) -> tuple[Rig, list[str]]:
    """Walk the operator through the room. Returns its rig, and what was measured."""
    learnt = rig.model_dump() | _test_card(room, rig)
    rate, frames = time_frames(room)
    learnt["frame_rate"] = rate
    notes = ["Screen {}: {} × {} pixels.".format(rig.screen, *room.window.pixels), frames]

    pulses = _hear_pulses(room)
    if pulses:
        times = [pulse.time for pulse in pulses]
        tr = measure_tr(times)
        error = max(abs(later - earlier - tr) for earlier, later in pairwise(times))
        if error > 0.2 * tr or not 0.05 <= tr <= 30:
            gaps = ", ".join(f"{later - earlier:.2f}" for earlier, later in pairwise(times))
            raise InputError(f"The pulses came {gaps} s apart, which is no steady TR. Check again.")
        learnt |= {"trigger": pulses[0].name, "tr": round(tr, 3), "escape_twice": True}
        notes.append(f"Trigger: {pulses[0].name}. TR: {tr:.3f} s, within {1e3 * error:.0f} ms.")
    else:
        learnt |= {"trigger": "", "tr": None, "dummy_pulses": 0}

    learnt["left"] = _hear_button(room, "left", learnt["trigger"], "")
    learnt["right"] = _hear_button(room, "right", learnt["trigger"], learnt["left"])
    notes.append("Left button: {left}. Right button: {right}.".format(**learnt))
    return Rig(**learnt), notes


def _keys(room: RealRoom, scene: Scene) -> Iterator[Input]:
    """Show one frame, and give the keys pressed during it."""
    room.wait(room.show(scene) + 0.01)
    for heard in room.inputs():
        if heard.kind == "stop" or heard.name == "escape":
            raise InputError("The check was stopped, and no rig was saved.")
        if (heard.kind, heard.name) == ("lost", "device"):
            raise InputError(heard.cause)
        if heard.kind == "key" and heard.time > 0:
            yield heard


def _test_card(room: RealRoom, rig: Rig) -> dict[str, Any]:
    view = {"mirror": rig.mirror, "upside_down": rig.upside_down}
    card = _card()
    logger.info("Look at the test card. M mirrors, U turns it upside down, and Space goes on.")
    while True:
        for key in _keys(room, card):
            if key.name == "space":
                return view
            if flip := {"m": "mirror", "u": "upside_down"}.get(key.name):
                view[flip] = not view[flip]
                room.window.orient(**view)


def _card() -> Scene:
    right, top, line = scenes.STAGE_WIDTH / 2 - 0.005, 0.495, 0.01
    text = (
        "From the participant's place, the frame should be whole, the disc round "
        "and these words readable.\n\nM mirrors.   U turns upside down.   Space goes on."
    )
    greys = [f"#{level:02x}{level:02x}{level:02x}" for level in range(0, 256, 51)]
    colours = [*greys, "#e0281e", "#2ba63c", "#1f78dc", "#ffe61f"]
    items = (
        *(Item(Shape(scenes.ACCENT, line, 1), x, 0) for x in (-right, right)),
        *(Item(Shape(scenes.ACCENT, scenes.STAGE_WIDTH, line), 0, y) for y in (-top, top)),
        Item(Shape(scenes.PANEL, 0.42, 0.42, True), 0, 0.22),
        Item(scenes.Picture("machine", 0.2, 0.31), 0, 0.22),
        Item(Words("LEFT", 0.3, 0.1, 0.06), -0.47, 0.22),
        Item(Words("RIGHT", 0.3, 0.1, 0.06), 0.47, 0.22),
        *(Item(Shape(c, 0.1, 0.08), 0.1 * i - 0.45, -0.08) for i, c in enumerate(colours)),
        Item(Words(text, 1.15, 0.28, 0.036), 0, -0.31),
    )
    return Scene("card", items, flash=True)


def time_frames(room: RealRoom) -> tuple[float, str]:
    """Draw the task's busiest scene as fast as the screen allows."""
    busy = [
        scenes.playing(math.sin(frame / 10) * 9, snacks=[("sweets", 1, 0)])
        for frame in range(FRAMES)
    ]
    room.window.prepare(busy)
    gaps = [later - earlier for earlier, later in pairwise([room.show(scene) for scene in busy])]
    usual = statistics.median(gaps)
    late = sum(gap > 1.5 * usual for gap in gaps)
    report = f"Frames: {1 / usual:.1f} a second, {late} of {len(gaps)} late"
    report += f", the longest {1e3 * max(gaps):.1f} ms."
    if 20 <= 1 / usual <= 1000 and _keeps_its_beat(room, usual):
        return round(1 / usual, 1), report
    return 60.0, (
        f"{report} That is not a screen's steady beat: turn on vertical sync in the graphics "
        "driver, or onsets will be logged up to a frame early."
    )


def _keeps_its_beat(room: RealRoom, period: float) -> bool:
    """With vertical sync, at any rate, a frame comes no later for some dawdling before it."""
    blank, extra = Scene("blank", ()), []
    for _ in range(FRAMES // 4):
        first, second = room.show(blank), room.show(blank)
        while room.now() < second + DAWDLE * period:  # a sleep this short may overshoot
            pass
        extra.append((room.show(blank) - second) - (second - first))
    return statistics.median(extra) < DAWDLE * period / 2


def _hear_pulses(room: RealRoom) -> list[Input]:
    """The first key to come ``PULSES`` times, or nothing if the operator says that none will."""
    logger.info("Start the scanner, or press Space if there is none.")
    heard: dict[str, list[Input]] = {}
    while True:
        most = max(map(len, heard.values()), default=0)
        text = f"Start the scanner, and touch no button.\nPulses: {most} of {PULSES}"
        for key in _keys(room, scenes.message("pulses", text, "No scanner? Press Space.")):
            if key.name == "space":
                return []
            heard.setdefault(key.name, []).append(key)
            if len(heard[key.name]) == PULSES:
                return heard[key.name]


def _hear_button(room: RealRoom, side: str, trigger: str, taken: str) -> str:
    logger.info("Press the %s button %d times.", side.upper(), PRESSES)
    presses: list[Input] = []
    hint = ""
    while len(presses) < PRESSES:
        text = f"Press the {side.upper()} button {PRESSES} times.\nPresses: {len(presses)}"
        for key in _keys(room, scenes.message("button", text, hint)):
            if key.name == taken:
                hint = "That is the left button."
            elif key.name not in (trigger, "space"):
                presses.append(key)
        if any(b.name != a.name or b.time - a.time < FASTEST_FINGER for a, b in pairwise(presses)):
            presses, hint = [], _ONE_KEY
    return presses[0].name
