"""From logs to runs: each one's events on its scan's clock, with a fitted model's updates."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.log import Header
from ..data.keys import KEY
from ..data.participants import read_participants
from ..data.recordings import Cohort, Recording, cohorts, count_actions, recordings
from ..data.recordings import runs as split_runs
from ..inference.evidence import cohort_fitter
from ..inference.fitting import fit_group, fit_recordings, fittable, unfit_reason
from ..models.catalogue import ModelName, get_model
from ..models.model import Model
from ..models.parameter import complete
from ..models.pooled.habit import TICK
from ..models.rule import TRACE_SECONDS
from .events import Learned, Rows, event_table
from .scans import RunKey, ScanFacts, read_scans, run_key, run_label
from .timing import Scan, locate_scan
from .updates import MODULATORS, updates

Values = dict[str, float]
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Learning:
    """The model behind a recording's regressors.

    ``fitted`` is ``group`` or ``individual``, and ``fixed`` names the values that the user set.
    ``values`` is empty if the recording cannot be modelled.
    A design divides each modulator by its entry in ``scales``, if it has one.
    """

    model: str
    fitted: str
    fixed: tuple[str, ...]
    values: Values
    scales: Values
    pooled: bool = False

    @property
    def placement(self) -> str:
        """Which update each event carries, in sentences."""
        if self.pooled:
            return (
                f"The learner ran in time, in steps of {TICK} s, on traces that faded over "
                f"{TRACE_SECONDS:g} s. A press carried the update of one second with no outcome, "
                "and an outcome that of one second that held it, from the beliefs and traces at "
                "that moment."
            )
        return (
            "A press carried the update that it makes if no outcome follows, and an outcome the "
            "whole update of its step."
        )


@dataclass(frozen=True, eq=False)
class Run:
    """One log, ready for imaging.

    Onsets in ``events``, and the log's ``end``, count from the start of the ``scan``. With no
    scan they are the log's own times.
    """

    header: Header
    events: pd.DataFrame
    end: float
    scan: Scan | None
    facts: ScanFacts
    learning: Learning
    group: str = ""

    @property
    def label(self) -> str:
        """How a message names this run."""
        return run_label(self.header)

    @property
    def key(self) -> dict[str, str | int]:
        """The columns that name this run in a table."""
        return {name: getattr(self.header, name) for name in (*KEY, "run")}


def prepare_runs(
    logs: pd.DataFrame,
    model: ModelName | None = None,
    parameters: str = "group",
    *,
    fixed: Mapping[str, float] | None = None,
    protocol: str | None = None,
    participants: str | Path | None = None,
    scans: str | Path | None = None,
    every_scan: ScanFacts | None = None,
    jobs: int | None = None,
) -> list[Run]:
    """Fit a model, and place its updates in each run's scan.

    Parameters
    ----------
    logs
        The table from ``read_logs``.
    model
        By default ``habit+kalman`` or, where individual parameters, ``k`` or ``tau`` are asked
        for, the paper's ``kalman``.
    parameters
        ``group`` for one set per protocol and session, or ``individual``.
    fixed
        Parameter values to use in place of the fitted ones.
    protocol
        Keep this protocol alone.
    participants, scans
        The participants table, for exclusions and groups, and the scans table.
    every_scan
        Facts that hold unless the table says otherwise. Its ``scan_start`` never overrides pulses.
    """
    papers = parameters == "individual" or {"k", "tau"} & set(fixed or ())
    chosen = get_model(model or ("kalman" if papers else "habit+kalman"))
    if not chosen.rule:
        raise InputError(f"{chosen.name} learns nothing, so it gives no regressors.")
    known = recordings(logs)
    every = [header for recording in known for header in recording.headers]
    people = read_participants(participants, (r.participant for r in known), headers=every)
    excluded = set(people["participant"][people["exclude"]])
    if excluded:
        logger.warning(f"Excluded by {participants}: {', '.join(sorted(excluded))}")
    recorded = _select([r for r in known if r.participant not in excluded], protocol)
    headers = [header for recording in recorded for header in recording.headers]
    told = read_scans(Path(scans), every, headers) if scans else {}
    values = _parameter_values(recorded, chosen, parameters, fixed or {}, jobs)

    owners = {run_key(header): r for r in recorded for header in r.headers}
    groups = dict(zip(people["participant"], people["group"], strict=True))
    runs = []
    for header, rows in split_runs(logs):
        if not (recording := owners.get(key := run_key(header))):
            continue
        facts = _facts(rows, every_scan or ScanFacts(), told, key)
        if facts.skip or "block_start" not in rows["event"]:
            why = "as the scans table asks" if facts.skip else "no block began"
            logger.warning(f"{run_label(header)} is left out: {why}.")
            continue
        own = values.get(recording, {})
        learned = _learn(recording, chosen, own)
        scales = _spreads(learned) if parameters == "individual" else {}
        learning = Learning(chosen.name, parameters, tuple(fixed or ()), own, scales, chosen.pooled)
        scan = locate_scan(header, rows, facts)
        zero = scan.start if scan else 0.0
        events = event_table(rows, [each for each in learned if each[0].run == header.run], zero)
        end = float(rows["time"][-1]) - zero
        runs.append(Run(header, events, end, scan, facts, learning, groups[header.participant]))
    if (
        every_scan
        and every_scan.scan_start is not None
        and any(r.scan and r.scan.pulses for r in runs)
    ):
        logger.warning("Logs with pulses keep their own scan start; only a --scans table moves it.")
    if not runs:
        raise InputError("no run is left to work on.")
    return sorted(runs, key=lambda run: run_key(run.header))


def scanned(runs: Sequence[Run]) -> list[Run]:
    """The runs that have a scan. The rest are named, and at least one must have."""
    cure = (
        "If they were scanned, say when the first stored volume began on the log's clock: "
        "--scan-start SECONDS for all, or scan_start in a --scans table."
    )
    without = [run for run in runs if not run.scan]
    if len(without) == len(runs):
        raise InputError(f"the logs hold no scanner pulses, and no scan start is guessed. {cure}")
    if without:
        logger.warning(f"Left out, with no pulses: {', '.join(r.label for r in without)}. {cure}")
    return [run for run in runs if run.scan]


def _select(recorded: list[Recording], protocol: str | None) -> list[Recording]:
    protocols = sorted({recording.protocol for recording in recorded})
    if not protocols:
        raise InputError("the logs hold no human participant who is not excluded.")
    if protocol not in (None, *protocols):
        raise InputError(f"protocol is {protocol}, but the logs hold {', '.join(protocols)}.")
    return [recording for recording in recorded if protocol in (None, recording.protocol)]


def _facts(rows: Rows, every: ScanFacts, told: Mapping[RunKey, dict], key: RunKey) -> ScanFacts:
    """One run's facts. Those for every scan never override pulses, or touch a desk run."""
    own = told.get(key, {})
    if "trigger" in rows["event"]:
        every = every.model_copy(update={"scan_start": None})
    elif every.scan_start is None and "scan_start" not in own:
        every = ScanFacts()
    return every.model_copy(update=own)


def _parameter_values(
    recorded: list[Recording],
    model: Model,
    kind: str,
    fixed: Mapping[str, float],
    jobs: int | None,
) -> dict[Recording, Values]:
    """The parameters of each recording that can be modelled."""
    if kind not in ("group", "individual"):
        raise InputError(f"parameters is {kind}; it must be group or individual.")
    if model.pooled and kind != "group":
        raise InputError(f"{model.name}'s learner has one set of parameters for the group.")
    values: dict[Recording, Values] = {}
    for cohort in cohorts(recorded):
        unfit = defaultdict(list)
        for recording in cohort.recordings:
            if reason := unfit_reason(recording):
                unfit[reason].append(recording.participant)
        for reason, who in unfit.items():
            logger.warning(f"No modulators in {cohort.label}, {reason}: {', '.join(who)}")
        if not (members := fittable(cohort.recordings)):
            continue
        if why := model.misfit([c for member in members for c in member.plan]):
            raise InputError(f"{model.name} cannot follow {cohort.label}: {why}.")
        if model.pooled:
            values |= dict.fromkeys(
                members, _shared(replace(cohort, recordings=tuple(members)), model, fixed)
            )
            continue
        fits: list = (
            [fit_group(members, model)] * len(members)
            if kind == "group"
            else fit_recordings(members, [model], jobs).to_dict("records")
        )
        for member, fit in zip(members, fits, strict=True):
            actions = count_actions(member.blocks)
            values[member] = model.complete(model.select(fit, actions) | dict(fixed), actions)
        if bound := {name for fit in fits for name in fit["on_bound"].split()}.difference(fixed):
            ends = "the group's fit ends" if kind == "group" else "some fits end"
            logger.warning(f"In {cohort.label}, {ends} on a bound of {', '.join(sorted(bound))}.")
    return values


def _shared(cohort: Cohort, model: Model, fixed: Mapping[str, float]) -> Values:
    """The pooled fit's values of the rule's parameters. One near a bound takes its default."""
    known, fitter = complete(model.name, model.shared, fixed), cohort_fitter(cohort)
    fitted = dict(fitter.fit(model, fixed, 1).shared[0])
    for p in (p for p in model.shared if p.name not in fixed):
        low, *_, high = p.values(21)[1:-1]
        if not low < fitted[p.name] < high:
            logger.warning(
                f"{cohort.label} does not determine {p.name}, so it is {known[p.name]:g}."
            )
            fitted[p.name] = known[p.name]
    return fitted


def _learn(recording: Recording, model: Model, values: Values) -> list[Learned]:
    if not (values and model.rule):
        return []
    traces = zip(recording.blocks, model.trace(recording.blocks, values), strict=True)
    learned = [(block, *updates(block, trace)) for block, trace in traces]
    if not all(np.isfinite(at[:, :3]).all() or b.conditions.hidden for b, at, _ in learned):
        raise InputError(f"{recording.label}: {model.name}'s beliefs are not finite at {values}.")
    return learned


def _spreads(learned: list[Learned]) -> Values:
    """Each modulator's standard deviation. Its size follows the learning rate, a thousandfold."""
    if not learned:
        return {}
    table = pd.DataFrame(np.vstack([part for _, *parts in learned for part in parts]))
    return {name: sd for name, sd in zip(MODULATORS, table.std(), strict=True) if sd > 0}
