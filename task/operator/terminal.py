"""The operator's terminal: messages that stay, above one live line that rewrites itself."""

import logging
import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from logging.handlers import QueueHandler, QueueListener
from queue import Queue
from typing import TextIO

REDIRECTED_SECONDS = 10.0  # between live lines where they cannot be rewritten, as in a file
_unprinted: Queue[logging.LogRecord] = Queue()


class Terminal(logging.Handler):
    """Prints records. One marked ``live`` takes the place of the last such."""

    def __init__(self, stream: TextIO) -> None:
        super().__init__()
        self._stream, self._live, self._printed = stream, "", -math.inf

    def emit(self, record: logging.LogRecord) -> None:
        """Print one record. A terminal that has gone does not end the run."""
        text, live = record.getMessage(), hasattr(record, "live")
        with suppress(OSError, ValueError):
            if self._stream.isatty():
                self._rewrite(*(("", text) if live else (f"{text}\n", self._live)))
            elif not live:
                self._stream.write(f"{text}\n")
            elif text and record.created - self._printed >= REDIRECTED_SECONDS:
                self._printed = record.created
                self._stream.write(f"{text}\n")
            self._stream.flush()

    def _rewrite(self, message: str, live: str) -> None:
        """With spaces and returns alone, which every console knows. A wrapped line would stay."""
        width = 80
        with suppress(OSError):
            width = os.get_terminal_size(self._stream.fileno()).columns or width
        wipe = f"\r{' ' * (width - 1)}\r" if self._live else ""
        self._live = live
        self._stream.write(wipe + message + live[: width - 1])


@contextmanager
def messages() -> Iterator[None]:
    """Print from a thread: a terminal with text selected in it would otherwise freeze the task."""
    logger, handler = logging.getLogger(__name__.rsplit(".", 2)[0]), QueueHandler(_unprinted)
    printer, level = QueueListener(_unprinted, Terminal(sys.stderr)), logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    printer.start()
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        printer.stop()


def flush() -> None:
    """Wait until every message is out, so that what is printed next lands on no live line."""
    _unprinted.join()
