"""Turn the .mat files of Morris et al. (2017) into our logs."""

import math
import re
from pathlib import Path

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from ...task.conditions import ACTIONS, Conditions
from ...task.errors import InputError
from ...task.log import MICROSECONDS, Event, Header, microseconds, write_log
from ...task.protocol import BUILT_IN, load_protocol
from ...task.schedule import Schedule
from ..outputs import staged

FILE_NAME = re.compile(r"(\d+)(deg|sig)_preprocessed\.mat", re.IGNORECASE)
PROTOCOLS = {"deg": "exp1", "sig": "exp1-signalled"}
SNACKS = {"left": "left_snack", "right": "right_snack"}  # the files do not say which was which
RATING_SECONDS = 20.0
FOLLOW_UP_SECONDS = 60


def import_morris(source: str | Path, out: str | Path) -> list[Path]:
    """Write a log under ``out`` for each of the study's files in ``source``, and list them."""
    source = Path(source)
    found = sorted(source.rglob("*")) if source.is_dir() else [source]
    files = [(path, name) for path in found if (name := FILE_NAME.fullmatch(path.name))]
    if not files:
        raise InputError(
            f"{source}: no file named like 100deg_preprocessed.mat. "
            "MED-PC files and event tables need --codes."
        )
    headers = []
    with staged(out, replace=False) as folder:
        for path, name in files:
            protocol = PROTOCOLS[name[2].lower()]
            events = _read(path, protocol)
            blocks = sum(event.event == "block_start" for event in events)
            about = {"file": path.name}
            headers.append(Header(name[1], protocol, origin="import", blocks=blocks, about=about))
            write_log(folder, headers[-1], events)
    return [header.path(Path(out)) for header in headers]


def _read(path: Path, protocol: str) -> list[Event]:
    try:
        study = loadmat(path, squeeze_me=True)
        rows = load_protocol(BUILT_IN / "protocols" / f"{protocol}.yaml").blocks
        return [
            event
            for index, row in enumerate(rows)
            for event in _block(study, index, ACTIONS[row.free_snack == "b"], row.signalled)
        ]
    except KeyError as error:
        raise InputError(f"{path}: the variable {error} is missing.") from None
    except (MatReadError, OSError, ValueError, IndexError, TypeError) as error:
        raise InputError(f"{path}: not readable as one of the study's files ({error}).") from None


def _block(study: dict[str, np.ndarray], index: int, degraded: str, follow_up: bool) -> list[Event]:
    """One block's rows. Every stored press is kept, in the block that it was stored in."""
    number, start = index + 1, float(study["trialStarts"][index])

    def times(kind: str, action: str) -> list[float]:
        return list(np.atleast_1d(study[kind.format(action.title())][index]).astype(float))

    events = [
        Event(number, time, "press", action)
        for action in ACTIONS
        for time in times("{}PressesBlock", action)
    ]
    if follow_up:  # no block ends and no outcomes were stored
        last = max((event.time for event in events), default=start)
        end = start + max(FOLLOW_UP_SECONDS, math.floor(last - start) + 1)
    else:
        end = float(study["trialEnds"][index])
        for action, snack in SNACKS.items():
            earned, free = times("Earn{}Block", action), times("Free{}Block", action)
            events += [Event(number, time, "outcome", action, snack, "earned") for time in earned]
            events += [Event(number, time, "outcome", "", snack, "free") for time in free]

    duration = (microseconds(end) - microseconds(start)) / MICROSECONDS
    conditions = Conditions(duration, 1.0, SNACKS, 0.2, 0.2, SNACKS[degraded], follow_up)
    ratings = [
        Event(number, end, "rating", action, SNACKS[action], value=int(rating))
        for action, rating in zip(ACTIONS, study["ratings"][index], strict=True)
    ]
    if not follow_up:  # the last stored period runs on to the scan's end, so it is not used
        last_block = number == len(study["trialStarts"])
        seconds = RATING_SECONDS if last_block else float(study["Nontrialdurations"][number])
        ratings = [
            Event(number, end, "rating_start"),
            *ratings,
            Event(number, end + seconds, "rating_end"),
        ]
    return [
        Schedule(number, conditions, start, []).begin(),
        *sorted(events, key=lambda event: event.time),
        Event(number, end, "block_end"),
        Event(number, end, "tail_end"),
        *ratings,
    ]
