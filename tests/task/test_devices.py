"""Serial devices on pseudo-terminals, and the keyboard's clock."""

import math
import random
import struct
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vending.task.errors import InputError
from vending.task.hardware import button_box, keyboard
from vending.task.hardware.button_box import PACKET_BYTES, ButtonBox, parse_xid
from vending.task.hardware.markers import Markers
from vending.task.hardware.rig import Rig
from vending.task.log import Event
from vending.task.operator.room_check import time_frames


def packet(key, pressed=True, timer=0):
    return struct.pack("<cBI", b"k", key % 8 << 5 | pressed << 4, timer)


def parse_in_pieces(data, cuts):
    keys, rest = [], b""
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), None], strict=True):
        found, rest = parse_xid(rest + data[start:end])
        assert len(rest) < PACKET_BYTES
        keys += found
    return keys


packets = st.tuples(st.integers(1, 8), st.booleans(), st.integers(0, 3_600_000))
cuts = st.lists(st.integers(0, 200))
noise = st.binary(max_size=8).map(lambda junk: junk.replace(b"k", b""))


@given(st.lists(st.tuples(noise, st.integers(0, 3), packets)), cuts)
def test_every_press_survives_stray_bytes_and_split_packets(stream, cuts):
    data = b"".join(junk + b"k" * stray + packet(*fields) for junk, stray, fields in stream)
    assert parse_in_pieces(data, cuts) == [f"box_{key}" for *_, (key, down, _) in stream if down]


awkward = st.lists(st.sampled_from(b"k\x00\x01\x10\x30\xff"), min_size=4, max_size=4).map(bytes)


@given(st.lists(st.tuples(st.integers(1, 8), awkward)), cuts)
def test_no_timer_costs_a_press(stream, cuts):
    data = b"".join(packet(key)[:2] + timer for key, timer in stream)
    assert parse_in_pieces(data, cuts) == [f"box_{key}" for key, _ in stream]


def test_a_packet_cut_short_does_not_swallow_the_next():
    assert parse_xid(packet(1)[:2] + packet(2, timer=5000)) == (["box_2"], b"")


def test_a_timer_that_looks_like_a_packet_is_not_one():
    assert parse_xid(packet(1, timer=0x306B) + packet(2)) == (["box_1", "box_2"], b"")


def test_another_port_is_not_a_button():
    assert parse_xid(b"k\x32\0\0\0\0")[0] == ["box_1_port2"]


def gather(device, count):
    heard, give_up = [], time.monotonic() + 30
    while len(heard) < count and time.monotonic() < give_up:
        heard += [(one.kind, one.name) for one in device.poll()]
        time.sleep(0.001)
    return heard


def test_an_xid_box_through_split_packets_unplugging_and_plugging_in(cable, monkeypatch):
    monkeypatch.setattr(button_box, "SCRAP_SECONDS", 60)
    with cable.answering():
        box = ButtonBox(cable.port, "xid", 115200)
    with closing(box):
        heard, hours = [], 5 * 3_600_000
        for byte in packet(1, True, hours) + packet(1, False) + b"\xffk" + packet(5)[:-1]:
            cable.write(bytes([byte]))
            heard += [(one.kind, one.name) for one in box.poll()]
        cable.write(b"\0")
        assert heard + gather(box, 2 - len(heard)) == [("key", "box_1"), ("key", "box_5")]

        cable.unplug()
        assert gather(box, 1) == [("lost", "device")]
        cable.plug()
        with cable.answering():
            assert gather(box, 1) == [("found", "device")]
        cable.write(packet(2))
        assert gather(box, 1) == [("key", "box_2")]


def test_an_xid_box_is_found_at_its_own_baud_rate_and_put_into_xid_mode(cable):
    with cable.answering(mode=b"3", baud=19200, chatter=packet(5, timer=0x53535353)):
        box = ButtonBox(cable.port, "xid", 115200)
    with closing(box):
        cable.write(packet(4) + packet(2)[:3])
        assert gather(box, 1) == [("key", "box_4")]
        time.sleep(2 * button_box.SCRAP_SECONDS)
        assert box.poll() == []
        cable.write(packet(1))
        assert gather(box, 1) == [("key", "box_1")], "a packet cut short spoilt the next"


@pytest.mark.parametrize(
    ("box", "cause"),
    [
        ({"baud": 300}, "no XID box answers"),
        ({"mode": b"3", "obeys": False}, "stays out of XID mode"),
        ({"product": b"S"}, "StimTracker is there, which is not supported"),
    ],
)
def test_a_box_that_would_lose_presses_is_refused(cable, box, cause):
    with cable.answering(**box), pytest.raises(InputError, match=cause):
        ButtonBox(cable.port, "xid", 115200)
    ButtonBox(cable.port, "ascii", 9600).close()  # the port was let go


def test_an_ascii_box_and_a_port_that_is_taken(cable):
    with closing(ButtonBox(cable.port, "ascii", 9600)) as box:
        cable.write(b"1\r\n\0T2")
        assert [name for _, name in gather(box, 3)] == ["box_1", "box_t", "box_2"]
        with pytest.raises(InputError, match="close any other program"):
            ButtonBox(cable.port, "ascii", 9600)


def test_markers_are_single_bytes_and_survive_unplugging(cable):
    events = [
        Event(1, 0, "press", "right"),
        Event(1, 0, "bin"),
        Event(1, 0, "outcome", "left", "x", "earned"),
    ]
    with closing(Markers(Rig(left="a", right="b", marker_port=cable.port))) as markers:
        markers.send(events)
        assert cable.read(4) == bytes([12, 0, 21, 0])
        assert gather(markers, 2) == [("marker", "12"), ("marker", "21")]
        cable.unplug()
        markers.send(events[:1])
        assert gather(markers, 1) == [("lost", "markers")]
        cable.plug()
        markers.send(events[:1])
        assert gather(markers, 2) == [("found", "markers"), ("marker", "12")]


@pytest.fixture
def psychtoolbox(monkeypatch):
    """A stand-in whose clock can be set."""
    fake = SimpleNamespace(shift=1e9, events=[])
    fake.GetSecs = lambda: time.perf_counter() + fake.shift
    queue = SimpleNamespace(
        queue_start=lambda: None,
        flush=lambda: len(fake.events),
        queue_get_event=lambda: (fake.events.pop(0), 0),
    )
    fake.hid = SimpleNamespace(get_keyboard_indices=lambda: ([1], [], []), Keyboard=lambda _: queue)
    monkeypatch.setitem(sys.modules, "psychtoolbox", fake)
    return fake


@pytest.mark.parametrize("step", [3600, -3600])
def test_setting_the_system_clock_moves_no_press(psychtoolbox, step):
    keys, true_times = keyboard.Keyboards({1: "left"}), []
    for shift in (0, step):
        psychtoolbox.shift += shift
        true_times.append(time.perf_counter())
        psychtoolbox.events.append(
            {"Pressed": 1, "Keycode": 1, "Time": true_times[-1] + psychtoolbox.shift}
        )
    assert [press.time for press in keys.poll()] == pytest.approx(true_times, abs=0.5)


def test_an_unplugged_keyboard_is_noticed(psychtoolbox, tmp_path, monkeypatch):
    monkeypatch.setattr(keyboard, "DEVICE_FILES", tmp_path)
    monkeypatch.setattr(keyboard, "LOOK_SECONDS", 0)
    (tmp_path / "event3").touch()
    keys = keyboard.Keyboards({})
    assert keys.poll() == []
    (tmp_path / "event3").unlink()
    assert gather(keys, 1) == [("lost", "device")]


class Display:
    """A room whose frames wait for the next refresh or, with no sync, just take that long."""

    def __init__(self, rate, synced):
        self.period, self.synced, self.time, self.chance = 1 / rate, synced, 0, random.Random(1)
        self.window = SimpleNamespace(prepare=lambda scenes: None)

    def now(self):
        self.time += 1e-5
        return self.time

    def show(self, scene):
        beat = math.floor(self.time / self.period + 1) * self.period
        self.time = (beat if self.synced else self.time + self.period) + self.chance.random() / 4e3
        return self.time


@pytest.mark.parametrize("rate", [60, 144, 360, 540])
def test_check_tells_vertical_sync_from_a_steady_pace_at_any_rate(rate):
    measured, report = time_frames(Display(rate, synced=True))
    assert measured == pytest.approx(rate, rel=0.02)
    assert "vertical sync" not in report
    assert "turn on vertical sync" in time_frames(Display(rate, synced=False))[1]
