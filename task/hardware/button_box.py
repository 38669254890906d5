"""A Cedrus Lumina, or any button box that speaks XID or ASCII over a serial port."""

import contextlib
import time

import serial

from ..errors import InputError
from ..flow.run import Input
from .rig import BOX_PREFIX

PACKET_BYTES = 6
RETRY_SECONDS = 0.5
TIMER_RESET_SECONDS = 3600.0
SELECT_XID, RESET_TIMER = b"c10", b"e5"


def parse_xid(data: bytes) -> tuple[list[str], bytes]:
    """The keys pressed in ``data``, and the bytes that may begin a packet still on its way.

    A packet is ``k``, a byte of port (bits 0-3), pressed (bit 4) and key (bits 5-7, 0 for 8), and
    four bytes of milliseconds, lowest first. Ports end at 3, and the timer is reset often enough
    that its last byte is 0. Whatever does not fit is skipped, one byte at a time.
    """
    keys, at = [], data.find(b"k")
    while 0 <= at <= len(data) - PACKET_BYTES:
        info = data[at + 1]
        port, pressed, key = info & 0x0F, info & 0x10, info >> 5 or 8
        is_packet = port <= 3 and data[at + PACKET_BYTES - 1] == 0
        if is_packet and pressed:
            keys.append(f"{BOX_PREFIX}{key}" + (f"_port{port}" if port else ""))
        at = data.find(b"k", at + (PACKET_BYTES if is_packet else 1))
    return keys, data[at:] if at >= 0 else b""


def parse_ascii(data: bytes) -> tuple[list[str], bytes]:
    """Each printable character is a press."""
    return [BOX_PREFIX + chr(byte).lower() for byte in data if 0x20 < byte < 0x7F], b""


def open_port(setting: str, port: str, baud: int) -> serial.Serial:
    """Open a serial port that never makes its caller wait for long."""
    try:
        return serial.Serial(port, baud, timeout=0, write_timeout=0.2, exclusive=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{setting} is {port}, which cannot be opened ({error}). "
            "Check its cable and name, and close any other program that uses it."
        ) from None


class ButtonBox:
    """An open box. If it is unplugged, it says so and keeps trying to connect again."""

    def __init__(self, port: str, protocol: str, baud: int) -> None:
        self._name, self._xid, self._baud = port, protocol == "xid", baud
        self._port: serial.Serial | None = open_port("box_port", port, baud)
        self._pending, self._greeting = b"", SELECT_XID
        self._due = 0.0  # when next to reset the box's timer or, once it is lost, to look for it

    def poll(self) -> list[Input]:
        """The presses since the last call, timed on arrival because the box's own timer drifts."""
        now = time.perf_counter()
        if self._port is None:
            return self._reconnect(now) if now >= self._due else []
        try:
            if self._xid and now >= self._due:
                self._port.write(self._greeting + RESET_TIMER)
                self._greeting, self._due = b"", now + TIMER_RESET_SECONDS
            data = self._pending + self._port.read(4096)
        except OSError as error:
            self.close()
            self._due = now + RETRY_SECONDS
            cause = f"The button box on {self._name} is lost ({error}). Plug it in again."
            return [Input(now, "lost", "device", cause)]
        keys, self._pending = (parse_xid if self._xid else parse_ascii)(data)
        return [Input(time.perf_counter(), "key", key) for key in keys]

    def close(self) -> None:
        """Let go of the port."""
        if self._port is not None:
            with contextlib.suppress(OSError):
                self._port.close()
        self._port = None

    def _reconnect(self, now: float) -> list[Input]:
        try:
            self._port = open_port("box_port", self._name, self._baud)
        except InputError:
            self._due = now + RETRY_SECONDS
            return []
        self._pending, self._greeting = b"", SELECT_XID
        return [Input(now, "found", "device", "The button box is back.")]
