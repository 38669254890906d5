"""Event markers for EEG: one byte each, to a serial port."""

import queue
import threading
import time
from collections.abc import Iterable

import serial

from ..errors import InputError
from ..flow.run import Input
from ..log import Event
from .button_box import open_port
from .rig import Rig

PULSE_SECONDS = 0.005
CODES = {
    ("block_start", ""): 1,
    ("block_end", ""): 2,
    ("press", "left"): 11,
    ("press", "right"): 12,
    ("signal", ""): 20,
    ("outcome", "earned"): 21,
    ("outcome", "free"): 22,
    ("cue", ""): 23,
    ("cue_end", ""): 24,
    ("rating_start", ""): 31,
    ("rating_end", ""): 32,
    ("phase_start", ""): 41,
    ("phase_end", ""): 42,
}


class Markers:
    """Sends from a thread, so that a slow or unplugged port never holds up a frame."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._port: serial.Serial | None = self._open()
        self._codes: queue.SimpleQueue[int] = queue.SimpleQueue()
        self._news: queue.SimpleQueue[Input] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def send(self, events: Iterable[Event]) -> None:
        """Queue the marker of each event that has one."""
        for event in events:
            if code := CODES.get((event.event, event.source or event.action)):
                self._codes.put(code)

    def poll(self) -> list[Input]:
        """Each marker with the time at which it left, and news of the port."""
        return [self._news.get() for _ in range(self._news.qsize())]

    def close(self) -> None:
        """Send what is queued, and let go of the port."""
        self._codes.put(0)
        self._thread.join(timeout=2)
        if self._port is not None:
            self._port.close()

    def _open(self) -> serial.Serial:
        return open_port("marker_port", self._rig.marker_port, self._rig.marker_baud)

    def _serve(self) -> None:
        while code := self._codes.get():
            try:
                if self._port is None:
                    self._port = self._open()
                    self._tell("found", "markers", "The marker port is back.")
                self._pulse(self._port, code)
            except (OSError, InputError) as error:
                self._port = None
                self._tell("lost", "markers", f"Markers cannot be sent ({error}).")

    def _pulse(self, port: serial.Serial, code: int) -> None:
        port.write(bytes([code]))
        self._tell("marker", str(code))
        if self._rig.marker_reset:
            time.sleep(PULSE_SECONDS)
            port.write(b"\0")
            time.sleep(PULSE_SECONDS)

    def _tell(self, kind: str, name: str, cause: str = "") -> None:
        self._news.put(Input(time.perf_counter(), kind, name, cause))
