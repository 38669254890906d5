"""The window and the devices together, on one clock that nobody can set."""

import gc
import signal
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import TYPE_CHECKING

from ..errors import InputError
from ..flow.materials import Materials
from ..flow.run import Input
from ..flow.scenes import Scene
from ..log import Event
from .keyboard import deaf
from .layout import printed_names
from .listener import Listener
from .markers import Markers
from .rig import BOX_PREFIX, Rig

if TYPE_CHECKING:
    from .window import Window

DEAF_SECONDS = 2.0
ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


class RealRoom:
    """What ``flow.run.Room`` describes. Its clock starts when it is made."""

    def __init__(self, window: "Window", listener: Listener, markers: Markers | None) -> None:
        self.window, self._listener, self._markers = window, listener, markers
        self._origin = time.perf_counter()
        self._has_heard = False

    def restart(self) -> None:
        """Set the clock to zero, for another run in the same window."""
        self._origin = time.perf_counter()

    def now(self) -> float:
        """The time."""
        return time.perf_counter() - self._origin

    def wait(self, until: float) -> None:
        """Let time pass."""
        if (seconds := until - self.now()) > 0:
            time.sleep(seconds)

    def inputs(self) -> list[Input]:
        """What has happened since the last call."""
        heard = self._listener.poll()
        self._check_hearing(heard)
        heard += self._markers.poll() if self._markers else []
        while self.window.news:
            heard.append(self.window.news.pop(0))
        return [one._replace(time=one.time - self._origin) for one in heard]

    def show(self, scene: Scene) -> float:
        """Put a scene on the screen, and return when it appeared."""
        self.window.show(scene)
        return self.now()

    def mark(self, events: Iterable[Event]) -> None:
        """Send the markers that these events have."""
        if self._markers:
            self._markers.send(events)

    def _check_hearing(self, heard: list[Input]) -> None:
        """Psychtoolbox can start well and yet hear nothing, as on a Mac without permission."""
        self._has_heard = self._has_heard or any(one.kind == "key" for one in heard)
        typed = self.window.first_key
        if typed and not self._has_heard and time.perf_counter() - typed > DEAF_SECONDS:
            raise deaf("a key reached the window, but not its queue")


@contextmanager
def open_room(
    rig: Rig, materials: Materials, windowed: bool, scenes: Iterable[Scene] = ()
) -> Iterator[RealRoom]:
    """Connect the devices, open the window and prepare the ``scenes``, or say what is wrong."""
    with graphics():
        from psychopy.hardware.keyboard import keyNames

        from .window import Window

    names = printed_names(keyNames)
    _check_keys(rig, set(names.values()))
    with ExitStack() as opened:
        listener = opened.enter_context(closing(Listener(rig, names)))
        markers = opened.enter_context(closing(Markers(rig))) if rig.marker_port else None
        window = opened.enter_context(closing(Window(rig, materials, windowed)))
        window.prepare(scenes)
        gc.freeze()  # a sweep through all that was imported would cost several frames

        def stop(number: int, frame: object) -> None:
            window.news.append(
                Input(time.perf_counter(), "stop", signal.Signals(number).name.lower())
            )

        for ending in (getattr(signal, name) for name in ENDING_SIGNALS if hasattr(signal, name)):
            opened.callback(signal.signal, ending, signal.signal(ending, stop))
        yield RealRoom(window, listener, markers)


@contextmanager
def graphics() -> Iterator[None]:
    """Import PsychoPy's graphics inside this, to turn a failure into advice."""
    try:
        from psychopy import logging

        logging.console.setLevel(logging.ERROR)
        yield
    except Exception as error:  # pyglet and Qt raise errors of their own kinds
        raise InputError(
            f"No window can be opened ({type(error).__name__}: {error}). The task needs a screen "
            "(on a server, start it with xvfb-run) and the set-up that the README describes."
        ) from None


def _check_keys(rig: Rig, names: set[str]) -> None:
    for key, role in rig.roles.items():
        known = key in names or key.startswith((BOX_PREFIX, "code_"))
        if role in ("left", "right", "trigger") and not known:
            raise InputError(
                f"The rig's {role} is {key}, which is not the name of a key. "
                "`vending-task check` learns the names when the buttons are pressed."
            )
