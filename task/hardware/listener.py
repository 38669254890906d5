"""Hear the keyboard and the button box in a process of their own.

Psychtoolbox stamps a key when its thread gets to run. In the task's own process, a freeze would
give every press made during it the time of the thaw. Here they keep their true times.
"""

import contextlib
import math
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Mapping
from typing import Any

from ..errors import InputError
from ..flow.run import Input
from .button_box import ButtonBox
from .keyboard import Keyboards, deaf
from .rig import Rig

POLL_SECONDS = 0.001
START_SECONDS = 60.0
FROZEN_SECONDS = 1.0  # with no sign of life
RESTART_SECONDS = 2.0  # after that


class Listener:
    """The task's end of the line to that process, which ends as soon as the line closes."""

    def __init__(self, rig: Rig, key_names: Mapping[int, str]) -> None:
        self._arguments = (rig, key_names)
        self._start()
        try:
            fault = self._line.recv() if self._line.poll(START_SECONDS) else deaf("no answer")
        except EOFError:
            fault = deaf("it crashed")
        if fault:
            self.close()
            raise fault

    def poll(self) -> list[Input]:
        """What was heard since the last call. A listener that died or stays frozen is replaced."""
        heard: list[Input] = []
        try:
            while self._line.poll():
                message = self._line.recv()
                if isinstance(message, InputError):
                    raise message
                heard += message or [Input(time.perf_counter(), "found", "device", "It is back.")]
        except (EOFError, OSError):
            cause = "The process that reads the buttons died, and is being started again."
            heard.append(Input(time.perf_counter(), "lost", "device", cause))
            self.close()
            self._start()
        return heard + self._watch()

    def close(self) -> None:
        """End the process."""
        self._line.close()
        self._process.kill()
        self._process.join()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._alive = context.RawValue("d", math.inf)  # when it last looked at its devices
        self._noticed = math.inf
        self._line, far_end = context.Pipe()
        arguments = (far_end, self._alive, *self._arguments)
        self._process = context.Process(target=_listen, args=arguments, daemon=True)
        self._process.start()
        far_end.close()

    def _watch(self) -> list[Input]:
        """A frozen listener would give its presses the time of the thaw, or never give them."""
        now, alive = time.perf_counter(), self._alive.value
        if now - alive < FROZEN_SECONDS:
            thawed, self._noticed = self._noticed < math.inf, math.inf
            return [Input(now, "found", "device", "The buttons are heard again.")] * thawed
        if self._noticed == math.inf:
            self._noticed = now
            return [Input(alive, "lost", "device", "The process that reads the buttons is frozen.")]
        if now - self._noticed > RESTART_SECONDS:
            self._process.kill()  # the next call finds it dead
        return []


def _listen(line: Any, alive: Any, rig: Rig, key_names: Mapping[int, str]) -> None:
    """Send an ``InputError`` or ``None`` to say how the start went, and then lists of inputs."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setsid()  # so that Ctrl-Z does not stop it along with the task
    with contextlib.suppress(EOFError, OSError):  # the task has gone
        try:
            devices: list[Keyboards | ButtonBox] = [Keyboards(key_names)]
            if rig.box_port:
                devices.append(ButtonBox(rig.box_port, rig.box_protocol, rig.box_baud))
        except InputError as error:
            line.send(error)
            return
        line.send(None)
        while not line.poll():
            alive.value = time.perf_counter()
            if heard := [one for device in devices for one in device.poll()]:
                line.send(heard)
            time.sleep(POLL_SECONDS)
