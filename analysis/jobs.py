"""Run many independent tasks, with progress, on this machine's cores or on a Dask cluster."""

import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from ..task.errors import InputError
from .fingerprints import fingerprint, software

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    """Where tasks run. Their results never depend on it.

    Attributes
    ----------
    jobs
        How many cores to use; all by default. They run threads, as compiled code frees the GIL.
    cluster
        The address of a Dask scheduler to use instead.
    keep
        A folder that keeps each finished task, so that an interrupted job goes on where it stopped.
    """

    jobs: int | None = None
    cluster: str | None = None
    keep: Path | None = None
    _labels: set[str] = field(default_factory=set, init=False, repr=False, compare=False)

    def map(self, function: Callable[[T], R], tasks: Iterable[T], label: str) -> list[R]:
        """``function`` of each task, in order. ``label`` names the progress bar."""
        tasks = list(tasks)
        self._labels.add(label)
        files = _files(self.keep, label, function, tasks) if self.keep else {}
        done = {}
        for index, file in files.items():
            with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError):  # as by a power cut
                done[index] = pickle.loads(file.read_bytes())
        calls = [delayed(_numbered)(function, i, t) for i, t in enumerate(tasks) if i not in done]
        delay = 0 if sys.stderr.isatty() else 3  # keeps short jobs' bars out of saved output
        with (
            self._backend(),
            tqdm(desc=label, total=len(tasks), initial=len(done), leave=False, delay=delay) as bar,
        ):
            for index, result in Parallel(return_as="generator_unordered")(calls):
                done[index] = result
                if files:
                    part = files[index].with_suffix(".part")
                    part.write_bytes(cloudpickle.dumps(result))
                    part.replace(files[index])
                bar.update()
        return [done[index] for index in range(len(tasks))]

    @contextmanager
    def _backend(self) -> Iterator[None]:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"jobs is {self.jobs}; it must be at least 1.")
        if not self.cluster:
            # Under Wine, a BLAS with threads of its own hangs when ours share it.
            alone = nullcontext() if self.jobs == 1 else threadpool_limits(1, "blas")
            with alone, parallel_config("threading", n_jobs=self.jobs or -1):
                yield
            return
        try:
            from distributed import Client
        except ImportError:
            raise InputError(
                'a cluster needs Dask: pip install ".[dask]" in the checkout.'
            ) from None
        with Client(self.cluster, timeout=10), parallel_config("dask", n_jobs=-1):
            yield


@contextmanager
def resumable(out: Path, jobs: int | None, cluster: str | None = None) -> Iterator[Workers]:
    """Workers that keep finished tasks under ``out`` until the whole job has succeeded."""
    keep = out / ".finished-tasks"
    yield (workers := Workers(jobs, cluster, keep))
    for label in workers._labels:  # another command's interrupted job stays
        for file in keep.glob(f"{_prefix(label)}*"):
            file.unlink()
    with suppress(OSError):
        keep.rmdir()


def _numbered(function: Callable[[T], R], index: int, task: T) -> tuple[int, R]:
    return index, function(task)


def _prefix(label: str) -> str:
    return fingerprint(label)[:8]


def _files(keep: Path, label: str, function: Callable, tasks: list[Any]) -> dict[int, Path]:
    """A file for each task, named by the task and by the code, so that no stale result is used."""
    keep.mkdir(parents=True, exist_ok=True)
    job = fingerprint((software(), function))
    names = (fingerprint((job, task))[:32] for task in tasks)
    return {index: keep / f"{_prefix(label)}-{name}.pickle" for index, name in enumerate(names)}
