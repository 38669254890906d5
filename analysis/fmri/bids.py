"""BIDS events files, for a new data set or beside the images of an existing one."""

import io
import json
import logging
from collections.abc import Collection, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ...task.errors import InputError
from ...task.tables import read_text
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
            "unfinished_block": "A block that was cut short, damaged or ruled out as spoilt.",
            "rating_period": "The time given to the ratings after a block.",
            "rating": "A causal rating, at the time it was logged.",
            "answer": "Any other rating, at the time it was logged.",
            "cue": "One or more coloured lights.",
            "instructions": "Pages of instructions.",
            "quiz": "A quiz on the instructions.",
            "questions": "Ratings that are a phase of their own.",
            "picture": "A picture.",
            "video": "A video.",
            "rest": "A rest.",
        },
    },
    "block": {"Description": "The block's number, from 1."},
    "condition": {
        "Description": "The block's condition.",
        "Levels": {
            "left_degraded": "The left action's snack also falls for free.",
            "right_degraded": "The right action's snack also falls for free.",
            "neither_degraded": "No snack falls for free.",
            "both_degraded": "Both actions' snacks also fall for free.",
            "no_action": "There is nothing to press.",
            "unknown": "The log does not say what falls for free.",
            "same": "One action; the free snack is its own.",
            "different": "One action; the free snack is another.",
        },
    },
    "p_free": {"Description": "The block's chance of a free snack in a bin with no press."},
    "action": {"Description": "The side that was pressed, that earned the snack, or was rated."},
    "outcome": {"Description": "The snack that was shown or rated."},
    "source": {"Description": "Whether the snack was earned or free. No model is told this."},
    "rating": {"Description": "How causal the action was rated, or another question's answer."},
    "label": {"Description": "The protocol's label for the action in this block."},
    "stimulus": {"Description": "A cue's colours, what a question asked, or a phase's name."},
    "delta_ao": {"Description": "Update to the current action's belief about its own snack."},
    "delta_xo": {"Description": "Update to the background's belief about the current snack."},
    "prediction_error": {"Description": "The current snack (0 or 1), less the summed expectation."},
    "covariance": {"Description": "Positive when action and background beliefs move together."},
    "delta_other": {"Description": "Update to the other action's belief about the current snack."},
}
README = """\
Events of the vending-machine task, written by vending-task.

A participant tilts a vending machine for snacks, some of which also fall for free. Each press
and outcome carries a learning model's updates. The sidecar of each events file describes its
columns, the model and the zero of its onsets. Runs with no scan are under beh/.
"""
# The data set's own files, which its keepers fill in. They outlive any one export.
SHARED = ("dataset_description.json", "README", "participants.tsv", "participants.json")
logger = logging.getLogger(__name__)


def write_bids(names: Mapping[Run, Name], staging: Path, out: Path, own: Collection[Path]) -> None:
    """Write into ``staging`` what the data set ``out`` is to gain. It is to lose our ``own``."""
    _check_owners(names, out)
    for run, name in names.items():
        path = _events_path(run, name)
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
    _list_participants(names, staging, out, ours, own)


def exported_events(out: Path) -> list[Path]:
    """The sidecars in a data set that say they are ours, and their events files."""
    sidecars = (path for path in out.glob("sub-*/**/*_events.json") if _is_ours(path))
    return [path.with_suffix(suffix) for path in sidecars for suffix in (".json", ".tsv")]


def placeholders(names: Mapping[Run, Name], out: Path) -> set[Path]:
    """Those of the runs' events files that hold the bare header row that converters leave."""
    paths = (out / _events_path(run, name) for run, name in names.items())
    return {p for p in paths if p.is_file() and len(p.read_bytes().strip().splitlines()) < 2}


def read_json(path: Path) -> dict[str, Any]:
    """A sidecar's content."""
    try:
        return dict(json.loads(read_text(path)))
    except (ValueError, TypeError) as error:
        raise InputError(f"{path}: not a valid JSON object ({error}).") from None


def _events_path(run: Run, name: Name) -> Path:
    return folder(name) / ("func" if run.scan else "beh") / f"{stem(name)}_events.tsv"


def _is_ours(sidecar: Path) -> bool:
    return f'"{OURS}"'.encode() in sidecar.read_bytes()


def _sidecar(run: Run, name: Name) -> dict[str, Any]:
    zero = "the start of the first stored volume" if run.scan else "the log's zero (no scan)"
    labels = dict.fromkeys(run.events["condition"].dropna(), "From the protocol's own labels.")
    levels = labels | COLUMNS["condition"]["Levels"]
    return {
        "TaskName": name["task"],
        "onset": {"Description": f"Seconds from {zero}.", "Units": "s"},
        "duration": {"Description": "A period's length; 0 for other events.", "Units": "s"},
        **{column: about for column, about in COLUMNS.items() if column in run.events},
        "condition": COLUMNS["condition"] | {"Levels": levels},
        OURS: {
            "Version": version(SOFTWARE),
            "Log": run.key,
            "ScanStart": run.scan and run.scan.start,
            "Corrections": run.facts.model_dump(exclude_defaults=True),
            "Model": run.learning.model,
            "ParametersFittedTo": run.learning.fitted,
            "ParametersSetByUser": run.learning.fixed,
            "Parameters": run.learning.values,
            "Placement": f"{run.learning.placement} Values are not centred.",
        },
    }


def _check_owners(names: Mapping[Run, Name], out: Path) -> None:
    """Refuse a label under which an earlier export put somebody else."""
    for label, participant in {n["sub"]: r.header.participant for r, n in names.items()}.items():
        for sidecar in filter(_is_ours, out.glob(f"sub-{label}/**/*_events.json")):
            other = read_json(sidecar).get(OURS, {}).get("Log", {}).get("participant", participant)
            if other != participant:
                raise InputError(
                    f"{sidecar} is participant {other}'s, so {participant} cannot be sub-{label} "
                    "too. Give another bids_subject in a --scans table."
                )


def _list_participants(
    names: Mapping[Run, Name], staging: Path, out: Path, ours: bool, own: Collection[Path]
) -> None:
    """Make or correct participants.tsv, but only in a data set that we began."""
    groups = {f"sub-{name['sub']}": str(as_text(run.group)) for run, name in names.items()}
    present = groups.keys() | {
        home.name
        for home in out.glob("sub-*")
        if any(path.is_file() and path not in own for path in home.rglob("*"))
    }
    path = out / "participants.tsv"
    before = _read_participants(path)
    table = before.reindex([*before.index, *sorted(present.difference(before.index))])
    if any(groups.values()):  # with no participants table, the groups are not known here
        table.loc[list(groups), "group"] = list(groups.values())
    table = table.fillna("")
    if ours:
        typed = (table.drop(columns="group", errors="ignore") != "").any(axis=1)
        table = table[table.index.isin(present) | typed].rename_axis("participant_id")
        if not table.equals(before):
            (staging / path.name).write_bytes(_tsv(table.reset_index()).encode())
        if not path.exists() and not path.with_suffix(".json").exists():
            about = {"group": {"Description": "The group in the participants table."}}
            _write_json(staging / "participants.json", about)
    elif path.exists():
        if missing := sorted(groups.keys() - set(before.index)):
            logger.warning(f"{path} is left as it is. Add {', '.join(missing)}.")
        for label, group in groups.items():
            if group and "group" in before and before["group"].get(label, group) != group:
                logger.warning(f"{path} is left as it is. The group of {label} is {group}.")


def _read_participants(path: Path) -> pd.DataFrame:
    """Each listed participant's cells, as typed."""
    text = read_text(path) if path.exists() else "participant_id\tgroup"
    try:
        table = pd.read_csv(io.StringIO(text), sep="\t", dtype=str, keep_default_na=False)
        labels = table.pop("participant_id").str.strip()
    except (ValueError, KeyError):
        raise InputError(f"{path}: not a table with tabs and the column participant_id.") from None
    table = table.set_index(labels).replace("n/a", "").fillna("").drop(index="", errors="ignore")
    if table.index.has_duplicates:
        raise InputError(f"{path}: {table.index[table.index.duplicated()][0]} is listed twice.")
    return table


def _tsv(table: pd.DataFrame) -> str:
    return table.replace("", None).to_csv(sep="\t", index=False, na_rep="n/a", lineterminator="\n")


def _write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
