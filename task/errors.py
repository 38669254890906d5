"""The one error that is the user's to fix, and how commands show it."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file, the row and the cause."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """End a command with a message, not a traceback, on bad input or a failing disk."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Δ is not in every code page
    try:
        yield
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except (KeyboardInterrupt, SystemError) as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):  # how Ctrl-C comes out of a call to compiled code
            cause = cause.__cause__
        if not isinstance(cause, KeyboardInterrupt):
            raise
        print("interrupted", file=sys.stderr)
        sys.exit(130)
