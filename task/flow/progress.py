"""The live line that tells the operator how the run is going."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Iterable

from ..conditions import ACTIONS

IDLE_SECONDS = 10
logger = logging.getLogger(__name__)


class Progress:
    """The step under way and its presses. Its words are ASCII, which every console can print."""

    def __init__(self) -> None:
        self._line = ""
        self.begin("", 0.0)

    def begin(
        self, name: str, now: float, end: float = math.inf, expected: Collection[str] = ()
    ) -> None:
        """Count afresh. An ``expected`` button is pointed out once it has long been silent."""
        self._name, self._end = name, end
        self._presses = Counter[str]()
        self._heard = dict.fromkeys(expected, now)

    def press(self, action: str, time: float) -> None:
        """Count a press."""
        self._presses[action] += 1
        if action in self._heard:
            self._heard[action] = time

    def tell(self, now: float, pulses: int | None, alerts: Iterable[str]) -> None:
        """Send the line to the terminal, if it has changed."""
        if not logger.isEnabledFor(logging.INFO):
            return
        step = self._name
        if self._end < math.inf:
            step += " ({}:{:02} to go)".format(*divmod(max(0, math.ceil(self._end - now)), 60))
        buttons = ", ".join(self._button(action, now) for action in ACTIONS)
        scanner = [] if pulses is None else [f"pulses {pulses}"]
        self._send(" | ".join([*alerts, step, buttons, *scanner]))

    def end(self) -> None:
        """Take the line away."""
        self._send("")

    def _button(self, action: str, now: float) -> str:
        idle = int(now - self._heard.get(action, now))
        return f"{action} {self._presses[action]}" + f" IDLE {idle} s" * (idle >= IDLE_SECONDS)

    def _send(self, line: str) -> None:
        if line != self._line:
            self._line = line
            logger.info(line, extra={"live": True})
