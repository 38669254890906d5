"""BIDS events files, for a new data set or beside the images of an existing one."""

import json
import logging
from collections.abc import Mapping
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ...task.errors import InputError
from ...task.tables import read_table, read_text
from ..outputs import as_text
from .names import Name, folder, stem
from .runs import Run

SOFTWARE, OURS = "vending-task", "VendingTask"  # the second is the sidecars' own key
COLUMNS: dict[str, dict[str, Any]] = {
    "trial_type": {
        "Description": "The kind of event.",
        "Levels": {
            "press": "A press in a block or its tail, at key-down.",
            "outcome": "A snack, at its onset.",
            "signal": "The light that comes before a signalled free snack.",
            "button": "A button pressed outside a block.",
            "block": "A finished block, without its tail.",
            "unfinished_block": "A block that was cut short.",
            "rating_period": "The time given to the ratings after a block.",
            "rating": "A causal rating, at the time it was logged.",
        },
    },
    "block": {"Description": "The block's number, from 1."},
    "condition": {
        "Description": "The block's condition.",
        "Levels": {
            "left_degraded": "The left action's snack also falls for free.",
            "right_degraded": "The right action's snack also falls for free.",
            "neither_degraded": "No snack falls for free.",
            "same": "One action; the free snack is its own.",
            "different": "One action; the free snack is another.",
        },
    },
    "p_free": {"Description": "The block's chance of a free snack in a bin with no press."},
    "action": {"Description": "The side that was pressed, that earned the snack, or was rated."},
    "outcome": {"Description": "The snack that was shown or rated."},
    "source": {"Description": "Whether the snack was earned or free. No model is told this."},
    "rating": {"Description": "How causal the action was rated."},
    "delta_ao": {"Description": "Update to the current action's belief about its own snack."},
    "delta_xo": {"Description": "Update to the background's belief about the current snack."},
    "prediction_error": {"Description": "The current snack (0 or 1), less the summed expectation."},
    "covariance": {"Description": "Positive when action and background beliefs move together."},
    "delta_other": {"Description": "Update to the other action's belief about the current snack."},
}
PLACEMENT = (
    "A press carries the update that it makes if no snack follows. An outcome carries the whole "
    "update of the step that it goes to. Values are not centred."
)
README = """\
Events of the vending-machine task, written by vending-task.

A participant tilts a vending machine for snacks, some of which also fall for free. Each press
and outcome carries a learning model's updates. The sidecar of each events file describes its
columns, the model and the zero of its onsets. Runs with no scan are under beh/.
"""
logger = logging.getLogger(__name__)


def write_bids(names: Mapping[Run, Name], staging: Path, out: Path) -> None:
    """Write into ``staging`` what the data set ``out`` is to gain."""
    _check_owners(names, out)
    for run, name in names.items():
        path = _events_path(run, name)
        _check_replaceable(out / path)
        (staging / path).parent.mkdir(parents=True, exist_ok=True)
        (staging / path).write_bytes(_tsv(run.events).encode())
        _write_json((staging / path).with_suffix(".json"), _sidecar(run, name))

    description = out / "dataset_description.json"
    if not description.exists():
        made = [{"Name": SOFTWARE, "Version": version(SOFTWARE)}]
        about = {"Name": "Vending-machine task", "BIDSVersion": "1.10.0", "DatasetType": "raw"}
        _write_json(staging / description.name, about | {"GeneratedBy": made})
        if not any(out.glob("README*")):
            (staging / "README").write_text(README, encoding="utf-8")
    ours = not description.exists() or any(
        isinstance(maker, dict) and maker.get("Name") == SOFTWARE
        for maker in read_json(description).get("GeneratedBy", [])
    )
    _list_participants(names, staging, out, ours)


def remove_superseded(names: Mapping[Run, Name], out: Path) -> None:
    """Remove what an earlier export of the same logs left under another name, as in ``beh/``."""
    for run, name in names.items():
        current = out / _events_path(run, name)
        kept = current.with_suffix(".json")
        for sidecar, about in _our_sidecars(out, name["sub"]).items():
            events = sidecar.with_suffix(".tsv")
            if about.get("LogDigest") == _digest(run) and not sidecar.samefile(kept):
                events.unlink(missing_ok=True)
                sidecar.unlink()
                if not any(events.parent.iterdir()):
                    events.parent.rmdir()
                logger.warning(f"{events} is removed: that run is now {current}.")


def read_json(path: Path) -> dict[str, Any]:
    """A sidecar's content."""
    try:
        return dict(json.loads(read_text(path)))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: not a valid JSON object ({error}).") from None


def _events_path(run: Run, name: Name) -> Path:
    return folder(name) / ("func" if run.scan else "beh") / f"{stem(name)}_events.tsv"


def _digest(run: Run) -> str:
    """What tells a log from its namesake in another data folder, without giving away its date."""
    identity = json.dumps([run.key, run.header.seed, run.header.started])
    return sha256(identity.encode()).hexdigest()[:12]


def _our_sidecars(out: Path, label: str) -> dict[Path, dict[str, Any]]:
    """Our own part of each sidecar that earlier exports wrote for one participant."""
    found = {path: read_json(path) for path in (out / f"sub-{label}").rglob("sub-*_events.json")}
    return {path: content[OURS] for path, content in found.items() if OURS in content}


def _sidecar(run: Run, name: Name) -> dict[str, Any]:
    zero = "the start of the first stored volume" if run.scan else "the log's zero (no scan)"
    return {
        "TaskName": name["task"],
        "onset": {"Description": f"Seconds from {zero}.", "Units": "s"},
        "duration": {"Description": "A period's length; 0 for other events.", "Units": "s"},
        **COLUMNS,
        OURS: {
            "Version": version(SOFTWARE),
            "Log": run.key,
            "LogDigest": _digest(run),
            "ScanStart": run.scan and run.scan.start,
            "Corrections": run.facts.model_dump(exclude_defaults=True),
            "Model": run.learning.model,
            "ParametersFittedTo": run.learning.fitted,
            "ParametersSetByUser": run.learning.fixed,
            "Parameters": run.learning.values,
            "Placement": PLACEMENT,
        },
    }


def _check_owners(names: Mapping[Run, Name], out: Path) -> None:
    """Refuse a label under which an earlier export put somebody else."""
    for label, participant in {n["sub"]: r.header.participant for r, n in names.items()}.items():
        for sidecar, about in _our_sidecars(out, label).items():
            other = about.get("Log", {}).get("participant", participant)
            if other != participant:
                raise InputError(
                    f"{sidecar} is participant {other}'s, so {participant} cannot be sub-{label} "
                    "too. Give another bids_subject in a --scans table."
                )


def _check_replaceable(events: Path) -> None:
    """Only our own events may be replaced, and the bare header row that converters leave."""
    sidecar = events.with_suffix(".json")
    if sidecar.exists() and OURS in read_json(sidecar):
        return
    filled = events.exists() and len(events.read_bytes().strip().splitlines()) > 1
    if filled or sidecar.exists():
        raise InputError(
            f"{events if filled else sidecar} was not written by this program, and is never "
            "overwritten; nothing was written. Move it away, or choose another output folder."
        )


def _list_participants(names: Mapping[Run, Name], staging: Path, out: Path, ours: bool) -> None:
    """Make participants.tsv, or add rows to it, but only in a data set that we began."""
    rows = {path.name: "" for path in out.glob("sub-*") if path.is_dir()}
    rows |= {f"sub-{name['sub']}": str(as_text(run.group)) for run, name in names.items()}
    table = pd.DataFrame(sorted(rows.items()), columns=["participant_id", "group"])
    path = out / "participants.tsv"
    if path.exists():
        listed = read_table(path, ["participant_id"]).columns
        table = table[~table["participant_id"].isin([c.strip() for c in listed["participant_id"]])]
        if len(table) and ours:
            added = _tsv(table.reindex(columns=list(listed))).split("\n", 1)[1]
            kept = read_text(path).rstrip("\r\n")
            (staging / path.name).write_bytes(f"{kept}\n{added}".encode())
        elif len(table):
            logger.warning(f"{path} is left as it is. Add {', '.join(table['participant_id'])}.")
    elif ours:
        (staging / path.name).write_bytes(_tsv(table).encode())
        if not path.with_suffix(".json").exists():
            group = {"group": {"Description": "The group in the participants table."}}
            _write_json(staging / "participants.json", group)


def _tsv(table: pd.DataFrame) -> str:
    return table.replace("", None).to_csv(sep="\t", index=False, na_rep="n/a", lineterminator="\n")


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
