"""From runs and preprocessed images to each participant's fits, a verdict and a page."""

import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ....task.errors import InputError
from ...jobs import Workers
from ...outputs import staged, write_csv
from ..images import Series, Visit, by_visit, find_series, load, read_mask
from ..options import Options
from ..runs import Run
from .comparison import (
    Fits,
    Verdict,
    controls,
    group_connections,
    judge,
    parameter_rows,
    why_left_out,
)
from .inversion import WIDE, fit_dcm
from .network import Network
from .page import PAGE, write_report
from .signals import Signals, read_signals, trains

logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class DcmResults:
    """The tables that ``compare_networks`` writes as ``dcm_NAME.csv``, and its findings.

    Attributes
    ----------
    fits
        A row per participant and model. ``left_out`` says why a participant does not count.
    parameters
        A row per participant, model and parameter.
    selection
        A row per protocol, session and model. ``winner`` is the verdict that the page prints.
    connections
        A row per protocol, session, model and parameter, over the participants who count.
    """

    fits: pd.DataFrame
    parameters: pd.DataFrame
    selection: pd.DataFrame
    connections: pd.DataFrame
    findings: list[str]


def compare_networks(
    runs: Sequence[Run],
    images: str | Path,
    out: str | Path,
    network: Network,
    options: Options | None = None,
    noise_prior: tuple[float, float] = WIDE,
    jobs: int | None = None,
    inputs: Sequence[str | Path | None] = (),
) -> DcmResults:
    """Fit each model of a ``network`` to each participant, compare them, and write ``dcm.html``.

    ``runs`` come from ``prepare_runs``, ``images`` is fMRIPrep's output folder, and ``network``
    comes from ``read_network``. No file among ``inputs`` is overwritten.
    """
    options = options or Options()
    found = find_series(Path(images), runs, options.space, options.slice_time)
    visits, regions = by_visit(found), _regions(network, found[0])
    lacking = {visit: _lacking(own, network) for visit, own in visits.items()}
    if all(lacking.values()):
        raise InputError(
            f"the models need {min(lacking.values())}, which this learning model and protocol lack."
        )
    inputs = [*inputs, network.file, *network.regions.values()]
    with staged(out, inputs=inputs, command="dcm", expected=[PAGE]) as staging:
        with threadpool_limits(1):
            read = Workers(jobs).map(
                lambda own: read_signals(own, regions, network.inputs, options.smoothing),
                visits.values(),
                "reading regions",
            )
            signals = dict(zip(visits, read, strict=True))
            fitted = fit_visits(signals, network, noise_prior, jobs)
        left_out = {
            visit: f"there is no {lacking[visit]}"
            if lacking[visit]
            else why_left_out(fits, network)
            for visit, fits in fitted.items()
        }
        results, verdicts = summarise(fitted, left_out, network)
        write_csv(_series_table(visits, signals, network), staging / "dcm_series.csv")
        write_report(staging, results, verdicts, network, found[0].run, options, noise_prior)
    return results


def fit_visits(
    signals: Mapping[Visit, Signals],
    network: Network,
    noise_prior: tuple[float, float] = WIDE,
    jobs: int | None = None,
) -> dict[Visit, Fits]:
    """Each visit's fit of each model, and of the controls."""
    models = network.models | controls(network)
    fits = iter(
        Workers(jobs).map(
            lambda task: fit_dcm(**task[0]._asdict(), **task[1]._asdict(), noise_prior=noise_prior),
            product(signals.values(), models.values()),
            "fitting networks",
        )
    )
    return {visit: {name: next(fits) for name in models} for visit in signals}


def summarise(
    fitted: Mapping[Visit, Fits], left_out: Mapping[Visit, str], network: Network
) -> tuple[DcmResults, dict[tuple[str, str], Verdict]]:
    """The tables, and the verdict for each protocol and session in which somebody counts."""
    rows, parameters = [], []
    cohorts: dict[tuple[str, str], dict[Visit, Fits]] = defaultdict(dict)
    for visit, fits in fitted.items():
        cohorts[visit[1:]][visit] = fits
        for name, fit in fits.items():
            key = _key(visit) | {"model": name, "left_out": left_out[visit]}
            shares = zip(network.regions, fit.explained_by_region, strict=True)
            rows.append(
                key
                | {"free_energy": fit.free_energy, "explained": fit.explained}
                | {f"explained_{region}": share for region, share in shares}
                | {"scale": fit.scale, "iterations": fit.iterations, "converged": fit.converged}
            )
            if name in network.models:
                parameters += [key | p for p in parameter_rows(fit, network.models[name], network)]

    verdicts, findings, selections = {}, [], []
    for (protocol, session), members in sorted(cohorts.items()):
        label = f"{protocol} {session}".strip()
        energies = {
            visit[0]: {name: fit.free_energy for name, fit in fits.items()}
            for visit, fits in members.items()
            if not left_out[visit]
        }
        if energies:
            verdicts[protocol, session] = verdict = judge(pd.DataFrame(energies).T, network)
            selections.append(verdict.selection.assign(protocol=protocol, session=session))
        findings.append(f"{label}: {verdict.sentence if energies else 'No winner: no fit counts.'}")
        findings += [f"{label}: {v[0]} is left out: {left_out[v]}." for v in members if left_out[v]]
    if any(not np.array_equal(x.c, y.c) for x, y in combinations(network.models.values(), 2)):
        findings.append("The models differ in their drives, so the drives alone may decide.")

    selection = pd.concat(
        selections or [pd.DataFrame(columns=["protocol", "session", "model", "winner"])]
    )
    selection = selection.set_index(["protocol", "session"]).reset_index()
    each = pd.DataFrame(parameters)
    connections = group_connections(each[each["left_out"] == ""])
    return DcmResults(pd.DataFrame(rows), each, selection, connections, findings), verdicts


def _key(visit: Visit) -> dict[str, object]:
    return {"participant": visit[0], "session": visit[2], "protocol": visit[1]}


def _lacking(runs: Sequence[Series], network: Network) -> str:
    present = {name for series in runs for name in trains(series.run)}
    return " and ".join(name for name in network.inputs if name not in present)


def _regions(network: Network, first: Series) -> dict[str, np.ndarray]:
    """Each region's own voxels. One that two regions share would pass for a connection."""
    grid = load(first.mask)
    regions = {name: read_mask(path, grid) for name, path in network.regions.items()}
    shared = np.sum(list(regions.values()), axis=0) > 1
    for name, region in regions.items():
        if not (region & ~shared).any():
            raise InputError(f"{network.regions[name]}: {name} lies wholly inside other regions.")
        if count := (region & shared).sum():
            logger.warning(f"{name} shares {count} voxels with other regions; they are left out.")
    return {name: region & ~shared for name, region in regions.items()}


def _series_table(
    visits: Mapping[Visit, list[Series]], signals: Mapping[Visit, Signals], network: Network
) -> pd.DataFrame:
    return pd.concat(
        pd.DataFrame(
            series.run.key | {"time": series.times} | dict(zip(network.regions, y.T, strict=True))
        )
        for visit, own in signals.items()
        for series, y in zip(visits[visit], np.split(own.y, own.starts[1:]), strict=True)
    )
