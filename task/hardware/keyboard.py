"""Key-down times from Psychtoolbox's queues, the ones behind PsychoPy's ``Keyboard``.

They are read directly, because ``Keyboard.getKeys`` sorts presses by whether they have been
released yet, and so loses or repeats those that are shorter than a frame.
"""

import sys
import time
from collections.abc import Mapping
from pathlib import Path

from ..errors import InputError
from ..flow.run import Input

DEVICE_FILES = Path("/dev/input")  # Linux alone shows its keyboards coming and going
LOOK_SECONDS = 0.5
_CURES = {
    "linux": "Install its libraries: sudo apt-get install libasound2 libjack-jackd2-0 "
    "(and use an X11 session).",
    "darwin": "In System Settings, Privacy & Security, allow Input Monitoring for your terminal.",
}


def deaf(cause: object) -> InputError:
    """The refusal to run with a keyboard that could lose presses."""
    cure = _CURES.get(sys.platform, "Reinstall it: pip install --force-reinstall psychtoolbox")
    return InputError(f"Psychtoolbox cannot read the keyboard ({cause}). {cure}")


class Keyboards:
    """Every keyboard, and every button box that acts as one."""

    def __init__(self, names: Mapping[int, str]) -> None:
        try:
            from psychtoolbox import GetSecs, hid

            devices = [None] if sys.platform == "win32" else hid.get_keyboard_indices()[0]
            self._queues = [hid.Keyboard(device) for device in devices]
            for queue in self._queues:
                queue.queue_start()
        except Exception as error:  # Psychtoolbox raises errors of any kind
            raise deaf(error) from None
        if not self._queues:
            raise deaf("it finds none")
        self._names, self._their_clock = names, GetSecs
        self._offset = self._clock_offset()
        self._plugged, self._looked = set(DEVICE_FILES.glob("event*")), time.perf_counter()

    def poll(self) -> list[Input]:
        """The keys pressed since the last call, timed on ``time.perf_counter``."""
        events = []
        for queue in self._queues:
            while queue.flush():  # which only counts
                events.append(queue.queue_get_event()[0])

        # On Linux their clock is the wall clock, which may have been set since the last call.
        # Of the offsets before and after, the right one puts a new press close to now.
        before, self._offset = self._offset, self._clock_offset()
        now, heard = time.perf_counter(), []
        for event in events:
            if event["Pressed"]:
                times = (event["Time"] + self._offset, event["Time"] + before)
                code = int(event["Keycode"])
                name = self._names.get(code, f"code_{code}")
                heard.append(Input(min(times, key=lambda t: abs(now - t)), "key", name))
        return heard + self._unplugged(now)

    def _clock_offset(self) -> float:
        """Our clock less theirs. An interruption between the two readings only adds to it."""
        return min(-self._their_clock() + time.perf_counter() for _ in range(3))

    def _unplugged(self, now: float) -> list[Input]:
        if now - self._looked < LOOK_SECONDS:
            return []
        before, self._plugged, self._looked = self._plugged, set(DEVICE_FILES.glob("event*")), now
        cause = (
            "A keyboard, button box or mouse was unplugged. If the buttons are dead, "
            "end the run, plug it in and start the participant again."
        )
        return [Input(now, "lost", "device", cause)] if before - self._plugged else []
