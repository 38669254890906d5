"""The frame loop: wait, hear the room, show a scene, and write the log."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

from ..conditions import ACTIONS
from ..log import Event, LogWriter
from .plan import Plan
from .progress import Progress
from .pulses import Pulses
from .scenes import Scene

GRACE = 0.002  # after a deadline, for a press just before it to arrive
LATE_REFRESHES = 1.5
FLASH_SECONDS = 0.05
FLASHED = ("signal", "outcome", "cue", "phase_start")
SECOND_ESCAPE_SECONDS = 1.0
logger = logging.getLogger(__name__)


class Input(NamedTuple):
    """Something that happened in the room.

    ``kind`` is ``key`` or ``marker`` with its name or code, ``stop`` with the reason, or ``lost``
    or ``found`` with ``device``, ``markers``, ``video`` or ``focus``.
    """

    time: float
    kind: str
    name: str
    cause: str = ""


class Room(Protocol):
    """The clock, screen and devices that a run needs. Times are seconds on the run's clock."""

    def now(self) -> float:
        """The time."""

    def wait(self, until: float) -> None:
        """Let time pass."""

    def inputs(self) -> list[Input]:
        """What has happened since the last call."""

    def show(self, scene: Scene) -> float:
        """Put a scene on the screen, and return when it appeared."""

    def mark(self, events: Iterable[Event]) -> None:
        """Send the markers that these events have."""


class Stopped(Exception):
    """The run was told to end. The argument is the reason."""


class Run:
    """A run under way. Each screen calls ``listen`` and then ``show``, once a frame."""

    def __init__(self, plan: Plan, room: Room, log: LogWriter) -> None:
        self.plan, self.room, self.log = plan, room, log
        self.texts = plan.materials.texts
        self.now = room.now()  # when the room was last heard
        self.won, self.balance = plan.won.copy(), plan.balance
        self.progress = Progress()
        self.appearing: list[Event] = []  # to be logged with the next frame, whoever shows it
        self.gaps = sum(step.kind == "pause" for step in plan.timetable.clocked)  # still to come
        self.pausing = False  # whether the operator wants to wait at the next gap
        self.pulses = Pulses(plan.rig.tr or math.inf, plan.rig.dummy_pulses)
        self.scanning = False  # whether pulses should be arriving
        self.faults: dict[str, float] = {}  # what is lost, and since when
        self.last_press = -math.inf
        self.stray_keys = 0  # presses of keys that mean nothing on this rig
        self.work: list[float] = []  # each frame's seconds, apart from waiting and drawing
        self.delays: list[float] = []  # from when each frame was due to begin until it appeared
        self._roles, self._period = plan.rig.roles, 1 / plan.rig.frame_rate
        self._inputs: deque[Input] = deque()
        self._rows: list[Event] = []
        self._wake = self._next_frame = self.now
        self._escape = self._flashed = -math.inf
        self._strangers: set[str] = set()

    def count_from(self, start: float) -> None:
        """Begin a block's or a phase's counts. A stall before its ``start`` is not its own."""
        self.work, self.delays, self.stray_keys = [], [], 0
        self._next_frame = max(self._next_frame, start)

    def frame_report(self, block: int | None) -> Event:
        """How the frames have gone since ``count_from``."""
        work, delays = sorted(self.work) or [0.0], self.delays
        detail = {
            "frames": len(delays),
            "late": sum(delay > LATE_REFRESHES * self._period for delay in delays),
            "longest_ms": round(1e3 * max(delays, default=0), 1),
            "work_p99_ms": round(1e3 * work[math.ceil(0.99 * len(work)) - 1], 3),
            "stray_keys": self.stray_keys,
        }
        return Event(block, self.room.now(), "frames", detail=detail)

    def listen(
        self, due: float = math.inf, before: float = math.inf
    ) -> Iterator[tuple[float, str]]:
        """Wait for the next frame, then give the time and meaning of each new key.

        A frame begins right after ``due`` if that is near, so that what is due then makes the very
        next refresh. Keys from ``before`` on, and any that the caller leaves, wait for its next
        call. The meaning is ``left``, ``right``, ``confirm``, ``pause`` or ``pulse``.
        """
        near = due < self._next_frame + self._period
        self._wake = due + GRACE if near else self._next_frame
        self.room.wait(self._wake)
        self.now = self.room.now()
        self._inputs += sorted(self.room.inputs(), key=lambda heard: heard.time)
        while self._inputs and self._inputs[0].time < before:
            heard = self._inputs.popleft()
            if meaning := self._interpret(heard):
                yield heard.time, meaning
        if self.scanning and not self.pulses.arriving(self.now):
            self._lose("pulses", self.now, "No pulse is coming from the scanner. The run goes on.")

    def buttons(self, block: int | None, until: float = math.inf) -> Iterator[tuple[float, str]]:
        """``listen`` outside a block, where a press is logged as a ``button``."""
        for time, meaning in self.listen(until, until):
            if meaning in ACTIONS:
                self.record(Event(block, time, "button", meaning))
            yield time, meaning

    def record(self, *events: Event) -> None:
        """Send the events' markers now, and log them with this frame."""
        self._rows += events
        self.room.mark(events)

    def show(self, scene: Scene, appearing: Iterable[Event] = ()) -> float:
        """Show a frame, and log the events ``appearing`` with it at the time that it did."""
        appearing, self.appearing = [*self.appearing, *appearing], []
        if appearing and self.plan.rig.photodiode and any(e.event in FLASHED for e in appearing):
            self._flashed = self.now
        if self.now < self._flashed + FLASH_SECONDS:
            scene = scene._replace(flash=True)
        drawing = self.room.now()
        onset = self.room.show(scene)
        self.record(*(event._replace(time=onset) for event in appearing))
        self.save()
        alerts = [f"LOST {what}" for what in self.faults] + ["PAUSE"] * self.pausing
        self.progress.tell(self.now, self.pulses.volume if self.plan.rig.tr else None, alerts)
        self.work.append(drawing - self.now + self.room.now() - onset)
        self.delays.append(onset - self._wake)
        # A little under a refresh, so that a screen with vertical sync sets the pace itself.
        self._next_frame = self.now + 0.9 * self._period
        return onset

    def save(self, sync: bool = False) -> None:
        """Write what was recorded. If the disk refuses it, the log keeps it and the run goes on."""
        rows, self._rows = self._rows, []
        try:
            self.log.write(rows)
            if sync:
                self.log.sync()
        except OSError as error:
            advice = "Free some space. The run goes on, and its rows are kept in memory."
            self._lose("disk", self.now, f"{self.log.path} cannot be written ({error}). {advice}")
        else:
            self._find("disk", self.now, "The log is being written again, and no row was lost.")

    def _interpret(self, heard: Input) -> str | None:
        match heard.kind:
            case "stop":
                raise Stopped(heard.name)
            case "lost":
                self._lose(heard.name, heard.time, heard.cause)
            case "found":
                self._find(heard.name, heard.time, heard.cause)
            case "marker":
                self._rows.append(Event(None, heard.time, "marker", value=int(heard.name)))
            case _:
                return self._key(heard.time, heard.name)
        return None

    def _key(self, time: float, name: str) -> str | None:
        role = self._roles.get(name)
        if role == "trigger":
            return self._pulse(time)
        if time < 0:  # typed while the window was opening
            return None
        if role == "stop":
            if not self.plan.rig.escape_twice or time - self._escape < SECOND_ESCAPE_SECONDS:
                raise Stopped("escape")
            self._escape = time
            logger.warning("To end the run, press Escape twice within a second.")
            return None
        if role == "pause":
            self._ask_to_pause()
        elif role:
            self.last_press = time
            self.progress.press(role, time)
        elif "focus" not in self.faults:
            self.stray_keys += 1
            if name not in self._strangers:
                self._strangers.add(name)
                logger.warning("The key %s was pressed. It means nothing on this rig.", name)
        return role

    def _ask_to_pause(self) -> None:
        self.pausing = bool(self.gaps) and not self.pausing
        if self.pausing:
            effect = "scan will end" if self.plan.rig.trigger else "run will pause"
            key = self.plan.rig.pause.upper()
            logger.warning("The %s before the next round. To undo that, press %s.", effect, key)
        elif not self.gaps:
            logger.warning("No gap between rounds is left to pause in.")

    def _pulse(self, time: float) -> str | None:
        previous, row = self.pulses.volume, self.pulses.count(time)
        self.record(row)
        self._find("pulses", time, "Pulses are arriving again.")
        if row.event == "early_trigger":
            if self.pulses.volume == 1:
                logger.warning("The scanner is sending pulses, but the run is not armed yet.")
        elif self.pulses.volume > previous + 1:
            logger.warning("A pulse was missed before volume %d.", self.pulses.volume)
        return "pulse" if row.event == "trigger" and not row.note else None

    def _lose(self, what: str, time: float, cause: str) -> None:
        if what not in self.faults:
            self.faults[what] = time
            self._rows.append(Event(None, time, "lost", note=what, detail={"cause": cause}))
            logger.warning(cause)

    def _find(self, what: str, time: float, cause: str) -> None:
        if self.faults.pop(what, None) is not None:
            self._rows.append(Event(None, time, "found", note=what))
            logger.warning(cause)
