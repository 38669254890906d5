"""A Cedrus Lumina, or any button box that speaks XID or ASCII over a serial port."""

import contextlib
import re
import time

import serial

from ..errors import InputError
from ..flow.run import Input
from .rig import BOX_PREFIX

PACKET_BYTES = 6
RETRY_SECONDS = 0.5
REPLY_SECONDS = 0.25
BYTE_SECONDS = 0.002  # older boxes need 1 ms between the bytes of a command
SCRAP_SECONDS = 0.1  # the rest of a packet comes sooner than this, or never
BAUD_RATES = (115_200, 19_200, 9_600, 57_600, 38_400)
ASK_MODE, SELECT_XID, ASK_PRODUCT, RESET_TIMER = b"_c1", b"c10", b"_d2", b"e5"
UNSUPPORTED = {b"S": "StimTracker", b"4": "c-pod"}
_PACKET = re.compile(rb"k.{0,5}", re.DOTALL)


def parse_xid(data: bytes) -> tuple[list[str], bytes]:
    """The keys pressed in ``data``, and the bytes that may begin a packet still on its way.

    A packet is ``k``, a byte of port (bits 0-3), pressed (bit 4) and key (bits 5-7, 0 for 8), and
    four bytes of milliseconds, lowest first. Ports end at 3. Any timer will do, unless it looks
    like the start of the real packet: too high for a box that was reset, holding a ``k``, and
    followed by no packet. Whatever does not fit is skipped, one byte at a time.
    """
    keys, at = [], data.find(b"k")
    while 0 <= at <= len(data) - PACKET_BYTES:
        end = at + PACKET_BYTES
        info, timer, following = data[at + 1], data[at + 2 : end], data[end : end + 1]
        port, pressed, key = info & 0x0F, info & 0x10, info >> 5 or 8
        is_packet = port <= 3 and not (timer[-1] and b"k" in timer and following not in b"k")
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
        self._port: serial.Serial | None = None
        self._pending, self._last_byte = b"", 0.0
        self._due = 0.0  # when next to look for a lost box
        self._connect(*dict.fromkeys((baud, *BAUD_RATES)))

    def poll(self) -> list[Input]:
        """The presses since the last call, timed on arrival because the box's own timer drifts."""
        now = time.perf_counter()
        if self._port is None:
            return self._reconnect() if now >= self._due else []
        try:
            data = self._port.read(4096)
        except OSError as error:
            self.close()
            self._due = now + RETRY_SECONDS
            cause = f"The button box on {self._name} is lost ({error}). Plug it in again."
            return [Input(now, "lost", "device", cause)]
        keys, self._pending = (parse_xid if self._xid else parse_ascii)(self._pending + data)
        if data:
            self._last_byte = time.perf_counter()
        elif now - self._last_byte > SCRAP_SECONDS:
            self._pending = b""
        return [Input(time.perf_counter(), "key", key) for key in keys]

    def close(self) -> None:
        """Let go of the port."""
        if self._port is not None:
            with contextlib.suppress(OSError):
                self._port.close()
        self._port = None

    def _reconnect(self) -> list[Input]:
        try:
            self._connect(self._baud)
        except InputError:
            self._due = time.perf_counter() + RETRY_SECONDS
            return []
        return [Input(time.perf_counter(), "found", "device", "The button box is back.")]

    def _connect(self, *bauds: int) -> None:
        self._port = port = open_port("box_port", self._name, bauds[0])
        self._pending = b""
        try:
            if self._xid:
                self._baud = _greet(port, bauds)
        except (InputError, OSError) as error:
            self.close()
            raise InputError(f"box_port is {self._name}, but {error}") from None


def _greet(port: serial.Serial, bauds: tuple[int, ...]) -> int:
    """Find an XID box's baud rate, and see that it is one that we can read, in XID mode."""
    for baud in bauds:
        port.baudrate = baud
        if mode := _ask(port, ASK_MODE, rb"_xid\d"):
            break
    else:
        raise InputError(
            "no XID box answers there. Check that it is switched on, or set box_protocol to ascii."
        )
    if mode != b"_xid0":
        _send(port, SELECT_XID)
        time.sleep(REPLY_SECONDS)
        if _ask(port, ASK_MODE, rb"_xid\d") != b"_xid0":
            raise InputError("the box stays out of XID mode. Select XID on the box itself.")
    if product := UNSUPPORTED.get(_ask(port, ASK_PRODUCT, rb"\w")):
        raise InputError(
            f"a Cedrus {product} is there, which is not supported. Use a response pad."
        )
    _send(port, RESET_TIMER)
    return baud


def _ask(port: serial.Serial, command: bytes, reply: bytes) -> bytes:
    """The reply to a command, among any presses and pulses, or nothing."""
    port.reset_input_buffer()
    _send(port, command)
    data, give_up = b"", time.perf_counter() + REPLY_SECONDS
    while True:
        late = time.perf_counter() > give_up
        data += port.read(4096)
        found = re.search(reply, _PACKET.sub(b"", data))
        if found or late:
            return found[0] if found else b""
        time.sleep(BYTE_SECONDS)


def _send(port: serial.Serial, command: bytes) -> None:
    for byte in command:
        port.write(bytes([byte]))
        time.sleep(BYTE_SECONDS)
