"""Compile with numba, and cache the result safely."""

from collections.abc import Callable
from hashlib import sha256
from inspect import isfunction
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable
from tqdm import tqdm

from ...task import rules

F = TypeVar("F", bound=Callable[..., Any])

for _rule in vars(rules).values():  # simulated people and rats call the task's own rules
    if isfunction(_rule) and _rule.__module__ == rules.__name__:
        register_jitable(_rule)


def digest(*sources: str | Path) -> str:
    """A fingerprint of Python files, and of the Python files in folders."""
    paths = [Path(source) for source in sources]
    files = [file for path in paths for file in (path.rglob("*.py") if path.is_dir() else [path])]
    return sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:12]


MODELS = digest(Path(__file__).parent, rules.__file__)
try:
    CAN_CACHE = bool(numba.njit(cache=True)(digest))
except RuntimeError:  # neither the installation nor the user's home is writable
    CAN_CACHE = False


def compiler(fingerprint: str = "", **options: Any) -> Callable[[F], F]:
    """A decorator that compiles a function, to run without the GIL, and caches it on disk.

    numba's cache watches only the function's own file, and would return old answers after an
    edit to a function that it calls. So the cache's name holds a fingerprint of this package and
    the task's rules. Pass the ``digest`` of any other file that the function calls into.
    """

    def decorate(function: F) -> F:
        function.__qualname__ += f"_{MODELS}{fingerprint}"
        common = {
            "cache": CAN_CACHE,
            "nogil": True,
            "error_model": "numpy",
            "no_cfunc_wrapper": True,
        }
        return cast(F, numba.njit(**common, **options)(function))

    return decorate


compiled = compiler()
# For inner loops that make no array: reference counting would cost more than their work.
compiled_leaf = compiler(_nrt=False)


class _Progress(event.Listener):
    """Counts the functions compiled, so that the wait after an installation is explained."""

    def __init__(self) -> None:
        self.depth = 0
        self.bar: tqdm | None = None

    def on_start(self, started: event.Event) -> None:
        if not self.depth:  # numba compiles in one thread at a time
            form = "compiling, the first time only: {n} functions in {elapsed}"
            self.bar = tqdm(bar_format=form, leave=False, delay=1, mininterval=0.5)
        self.depth += 1

    def on_end(self, ended: event.Event) -> None:
        assert self.bar is not None
        self.depth -= 1
        self.bar.update()
        if not self.depth:
            self.bar.close()


event.register("numba:compile", _Progress())
