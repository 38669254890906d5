"""What only the user can know about a scan: corrections to its start, and its BIDS name."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from ...task.errors import InputError
from ...task.log import Header
from ...task.log_reader import MAX_TIME
from ...task.settings import Number, Settings, read_rows

MAX_VOLUMES = 100_000
Label = Annotated[str, Field(pattern=r"^[A-Za-z0-9]{1,60}$")]
Count = Annotated[int, Field(ge=0, le=MAX_VOLUMES)]
ENTITY = "[a-z]+-[A-Za-z0-9]+"
RunKey = tuple[str, str, str, int]
ONE_RUN_ONLY = ("scan_start", "missed_pulses", "bids_run")


class ScanFacts(Settings):
    """Facts about a run's scan that its log lacks, or has wrong.

    Attributes
    ----------
    scan_start
        When the image file's first volume began, in seconds on the log's clock.
    missed_pulses
        How many pulses the scanner sent before the first one in the log.
    dummies_stored
        Whether the image file holds the dummy pulses' volumes, where the rig has it wrong.
    discarded
        How many volumes were cut from the start of the image file.
    volumes
        The image file's length, where the pulses cannot vouch for it.
    skip
        Leave the run out.
    bids_image
        Parts of the image's name, such as ``rec-norm_echo-2``, that tell it from a run's others.
    """

    scan_start: Annotated[Number, Field(gt=-MAX_TIME, lt=MAX_TIME)] | None = None
    missed_pulses: Count = 0
    dummies_stored: bool | None = None
    discarded: Count = 0
    volumes: Count | None = None
    skip: bool = False
    bids_subject: Label | None = None
    bids_session: Label | None = None
    bids_task: Label | None = None
    bids_run: Annotated[str, Field(pattern=r"^[0-9]{1,6}$")] | None = None
    bids_image: Annotated[str, Field(pattern=rf"^{ENTITY}(_{ENTITY})*$")] | None = None


class ScanRow(ScanFacts):
    """A row of the scans table. It holds for each run that its first four columns fit."""

    participant: str
    session: str | None = None
    protocol: str | None = None
    run: int | None = None
    note: str = ""


def run_key(header: Header) -> RunKey:
    """What tells a run from all others."""
    return header.participant, header.session, header.protocol, header.run


def run_label(header: Header) -> str:
    """How a message names a run."""
    named = filter(None, (header.participant, header.session, header.protocol))
    return f"{' '.join(named)} run {header.run}"


def read_scans(
    path: Path, known: Sequence[Header], chosen: Sequence[Header]
) -> dict[RunKey, dict[str, Any]]:
    """The facts that a scans table gives for each ``chosen`` run, out of all ``known`` ones."""
    by_participant = defaultdict(list)
    for header in known:
        by_participant[header.participant.lower()].append(header)
    facts: dict[RunKey, dict[str, Any]] = {run_key(header): {} for header in chosen}
    for row in read_rows(path, ScanRow):
        where = f"{path}, the row for {row.participant}"
        typed = row.participant.lower()
        own = by_participant.get(typed) or by_participant.get(typed.removeprefix("sub-"), [])
        fitting = [header for header in own if _fits(row, header)]
        if not fitting:
            raise InputError(f"{where}: no log fits it. {_hint(own)}")
        fitting = [header for header in fitting if run_key(header) in facts]
        given = row.model_dump(include=set(ScanFacts.model_fields), exclude_unset=True)
        if len(fitting) > 1 and (single := [name for name in ONE_RUN_ONLY if name in given]):
            raise InputError(
                f"{where}: {single[0]} belongs to one run, but the row fits "
                f"{' and '.join(map(run_label, fitting))}. Fill in session, protocol or run."
            )
        for header in fitting:
            if twice := given.keys() & facts[run_key(header)].keys():
                raise InputError(f"{where}: {min(twice)} is given twice for {run_label(header)}.")
            facts[run_key(header)] |= given
    return facts


def _fits(row: ScanRow, header: Header) -> bool:
    pairs = (row.session, header.session), (row.protocol, header.protocol), (row.run, header.run)
    return all(typed is None or str(typed).lower() == str(real).lower() for typed, real in pairs)


def _hint(own: Sequence[Header]) -> str:
    if own:
        return f"The logs hold {', '.join(map(run_label, own))}."
    return "If a spreadsheet has turned an ID such as 007 into 7, write it as sub-007."
