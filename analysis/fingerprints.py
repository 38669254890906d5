"""Name a piece of work by its content and its code, the same way in every process."""

import pickle
import sys
import sysconfig
from dataclasses import fields, is_dataclass
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

PACKAGE = __name__.partition(".")[0]
LIBRARIES = ("numba", "numpy", "pandas", "scipy")


def fingerprint(thing: object) -> str:
    """A digest of data, and of any functions and classes in it that no import would find."""
    digest = sha256()
    _Canonical(SimpleNamespace(write=digest.update)).dump(thing)
    return digest.hexdigest()


def software() -> str:
    """A digest of this package, the libraries' versions, and any modules of the researcher's."""
    own = [
        Path(file)
        for name, module in sys.modules.copy().items()
        if name.partition(".")[0] not in (PACKAGE, "__main__", "__mp_main__")
        and isinstance(module, ModuleType)
        and (file := vars(module).get("__file__"))
        and not file.startswith(sysconfig.get_path("stdlib"))
        and not {"site-packages", "dist-packages"} & set(Path(file).parts)
    ]
    return fingerprint((_OURS, sys.version, list(map(version, LIBRARIES)), _contents(own)))


class _Canonical(pickle.Pickler):
    """Pickles equal things to equal bytes, which are good for a digest alone.

    A plain pickle depends on the order of sets, on which objects are one and the same, on cached
    properties, and on the random names that cloudpickle and numba give to classes and functions.
    """

    def __init__(self, file: Any) -> None:
        super().__init__(file, protocol=4)
        self.fast = True  # no memo of objects seen
        self.code: dict[object, int] = {}

    def persistent_id(self, thing: Any) -> object:
        if isinstance(thing, set | frozenset):
            return sorted(map(fingerprint, thing))
        if isinstance(thing, ModuleType):
            return thing.__name__
        if isinstance(thing, CodeType):
            return thing.co_code, thing.co_consts, thing.co_names
        if isinstance(thing, FunctionType | type):
            return self._definition(thing)
        if isinstance(thing, np.ndarray):
            values = thing.tolist() if thing.dtype.hasobject else thing.tobytes()
            return str(thing.dtype), thing.shape, values
        if isinstance(thing, pd.DataFrame):
            return thing.to_dict("tight")
        if is_dataclass(thing):
            return type(thing), [getattr(thing, field.name) for field in fields(thing)]
        if type(thing).__module__.startswith("numba.") and hasattr(thing, "py_func"):
            return [thing.py_func]
        return None

    def _definition(self, thing: Any) -> object:
        """An importable one goes by its name, for ``software`` covers its file."""
        name, home = thing.__qualname__, thing.__module__
        if home in sys.modules and home != "__main__" and "<" not in name:
            return home, name
        if thing in self.code:  # it may refer to itself
            return self.code[thing]
        self.code[thing] = len(self.code)
        if isinstance(thing, type):
            members = {n: m for n, m in vars(thing).items() if not n.startswith(("__", "_abc"))}
            bodies = ("__func__", "fget", "func")  # of static methods and properties
            inner = {
                n: next((getattr(m, body) for body in bodies if hasattr(m, body)), m)
                for n, m in members.items()
                if not hasattr(m, "__objclass__")
            }
            special = [m for m in vars(thing).values() if isinstance(m, FunctionType)]
            return name, thing.__bases__, inner, [method.__code__ for method in special]
        used = {n: thing.__globals__[n] for n in _names(thing.__code__) if n in thing.__globals__}
        closure = [cell.cell_contents for cell in thing.__closure__ or ()]
        return thing.__code__, thing.__defaults__, thing.__kwdefaults__, closure, used


def _names(code: CodeType) -> list[str]:
    inner = (name for c in code.co_consts if isinstance(c, CodeType) for name in _names(c))
    return [*code.co_names, *inner]


def _contents(paths: list[Path]) -> list[str]:
    return sorted(sha256(path.read_bytes()).hexdigest() for path in paths if path.is_file())


# Read at import, as the code is: an edit made while a job runs is not the code that runs.
_ROOT = Path(__file__).parents[1]
_OURS = _contents(
    [
        path
        for path in (*_ROOT.glob("analysis/**/[!.]*"), *_ROOT.glob("task/*.py"))
        if "__pycache__" not in path.parts
    ]
)
