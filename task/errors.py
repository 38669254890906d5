"""The one error that is the user's to fix, and how commands show it."""

import codecs
import io
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message names the file, the row and the cause."""


@contextmanager
def plain_errors() -> Iterator[None]:
    """End a command with a message, not a traceback, on bad input or a failing disk."""
    codecs.register_error("spell", _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spell")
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


def _spell(error: UnicodeError) -> tuple[str, int]:
    """Windows redirects output in a code page, with no minus sign or Greek. Lose neither."""
    if not isinstance(error, UnicodeEncodeError):
        raise error
    letter = error.object[error.start].replace("−", "-")
    name = unicodedata.name(letter, "")
    if name.startswith("GREEK") and " WITH " not in name:
        return name.split()[-1].lower(), error.start + 1
    return ascii(letter)[1:-1], error.start + 1
