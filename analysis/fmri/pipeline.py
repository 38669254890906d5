"""From runs and preprocessed images to maps, peaks and a report."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.log import check_name
from ..jobs import Workers
from ..outputs import staged, write_csv
from ..ownership import read_ledger, written_with
from ..reporting.page import Section
from .design import TESTED, block_conditions, tested
from .exporting import run_table
from .first_level import fit_first_level
from .glm_page import map_section, write_report
from .group import PEAK_COLUMNS, GroupMap, cluster_masks, group_test, peaks, region_summary, volume
from .images import Series, Visit, by_visit, find_series, load, read_mask
from .names import folder, stem
from .options import Options
from .regions import CONTRASTED, PPI
from .runs import Run

WRITTEN = ("report.html", "peaks.csv", "runs.csv")
MAX_MASKS = 20  # of one map's clusters, the largest
logger = logging.getLogger(__name__)


class Test(NamedTuple):
    """A group test: of the whole brain, or inside a named ``region``."""

    protocol: str
    session: str
    regressor: str
    region: str = ""


def glm(
    runs: Sequence[Run],
    images: str | Path,
    out: str | Path,
    options: Options | None = None,
    jobs: int | None = None,
    inputs: Sequence[str | Path | None] = (),
) -> pd.DataFrame:
    """Fit each participant's images, test the group, and write maps and a report into ``out``.

    ``runs`` come from ``prepare_runs``, and ``images`` is fMRIPrep's output folder. ``jobs`` group
    tests run at once. No file among ``inputs`` is overwritten. Returns ``peaks.csv``.
    """
    options = options or Options()
    found = find_series(Path(images), runs, options.space, options.slice_time)
    regions = _regions(options, found)
    inputs = [*inputs, options.mask, options.ppi, *options.regions, *(p for _, p in options.rois)]
    earlier = _unrecorded(Path(out))
    with staged(out, inputs=inputs, command="glm", expected=WRITTEN, earlier=earlier) as staging:
        effects = first_levels(found, staging, options, regions)
        if not effects:
            raise InputError("no regressor can be estimated: the runs are too short.")
        tests = _tests(effects, options)
        maps = Workers(jobs).map(
            lambda test: group_test(test.regressor, effects[test._replace(region="")], tests[test]),
            tests,
            "testing the group",
        )
        results = dict(zip(tests, maps, strict=True))
        saved = [_save(test, result, staging) for test, result in results.items()]
        columns = ["protocol", "session", "regressor", "correction", *PEAK_COLUMNS, "region"]
        tables = [table for table, _ in saved if len(table)]
        table = pd.concat(tables)[columns] if tables else pd.DataFrame(columns=columns)
        write_csv(table, staging / "peaks.csv")
        rois = pd.DataFrame(t._asdict() | region_summary(r) for t, r in results.items() if t.region)
        write_report(staging, [s for _, s in saved], rois, _run_table(found), found, options)
    return table.reset_index(drop=True)


def first_levels(
    found: Sequence[Series], out: Path, options: Options, regions: Mapping[str, np.ndarray]
) -> dict[Test, list[Path]]:
    """Fit and save one participant at a time. Returns the effect maps that each test takes."""
    visits, units, effects = by_visit(found), _units(found), defaultdict(list)
    starts = {visit: re.sub("_run-.*", "", stem(own[0].name)) for visit, own in visits.items()}
    claims = Counter(starts.values())  # two visits in one BIDS session keep their runs' numbers

    def fit(visit: Visit) -> None:
        own, seed = visits[visit], _region_name(options.ppi) if options.ppi else None
        fitted = fit_first_level(own, options.smoothing, regions, seed, units[own[0]])
        home, affine = out / folder(own[0].name), load(own[0].bold).affine
        home.mkdir(parents=True, exist_ok=True)
        for series, design, signals in zip(own, fitted.designs, fitted.regions, strict=True):
            write_csv(design, home / f"{stem(series.name)}_design.csv")
            if regions:
                write_csv(signals, home / f"{stem(series.name)}_regions.csv")
        start = starts[visit] if claims[starts[visit]] == 1 else stem(own[0].name)
        for name, contrast in fitted.contrasts.items():
            paths = [home / f"{start}_{name}_{kind}.nii.gz" for kind in ("effect", "t")]
            for path, values in zip(paths, (contrast.effect_size(), contrast.stat()), strict=True):
                volume(values, fitted.brain, affine, np.nan).to_filename(path)
            effects[Test(*visit[1:], name)].append(paths[0])

    Workers(1).map(fit, visits, "fitting images")
    return effects


def _units(found: Sequence[Series]) -> dict[Series, dict[str, float]]:
    """Each regressor's mean standard deviation over the runs of a protocol and session.

    One unit for all keeps the effects of people who press more and less comparable.
    """
    spreads = pd.DataFrame({n: r.std() for n, r in tested(s.run, s.times).items()} for s in found)
    cohorts = [str((series.run.header.protocol, series.run.header.session)) for series in found]
    means = spreads.groupby(np.array(cohorts)).transform("mean")
    return {series: dict(means.iloc[row].dropna()) for row, series in enumerate(found)}


def _tests(effects: Mapping[Test, list[Path]], options: Options) -> dict[Test, Options]:
    """The group tests in the report's order, each with its own options."""
    order, tests = [*TESTED, PPI], {}
    for protocol, session in dict.fromkeys(t[:2] for t in effects if len(effects[t]) < 2):
        logger.warning(f"{protocol} {session}".strip() + ": one participant is no group.")
    for test in sorted(effects, key=lambda test: (*test[:2], order.index(test.regressor))):
        if len(effects[test]) > 1:
            tests[test] = options
            for path in (path for name, path in options.rois if name == test.regressor):
                inside = replace(options, mask=path, one_sided=True, cluster_p=None)
                tests[test._replace(region=_region_name(path))] = inside
    return tests


def _unrecorded(out: Path) -> set[Path]:
    """The maps and their tables in a folder with no ledger, as version 0.1 left it."""
    page, peaks = out / "report.html", out / "peaks.csv"
    if "glm report.html" in read_ledger(out) or not (page.is_file() and peaks.is_file()):
        return set()
    image = rf"({'|'.join([*TESTED, PPI])})_(effect|t|logp|surviving)\.nii\.gz"
    name = rf"(sub-.+_task-.+_)?{image}|sub-.+_task-.+_(design|regions)\.csv"
    paths = (*out.glob("sub-*/**/*"), *out.glob("group/**/*"))
    return written_with(page, [peaks, *(p for p in paths if re.fullmatch(name, p.name))])


def _regions(options: Options, found: Sequence[Series]) -> dict[str, np.ndarray]:
    """The regions' masks by name. The group's are read too, so that a bad one fails early."""
    if options.ppi and not any(block_conditions(s.run).keys() >= set(CONTRASTED) for s in found):
        raise InputError(
            "the interaction needs a run with one action, and blocks of both the same and a "
            "different free snack, as in exp2."
        )
    grid, available = load(found[0].mask), {n for unit in _units(found).values() for n in unit}
    for path in filter(None, (options.mask, *(path for _, path in options.rois))):
        if not (read_mask(Path(path), grid) & read_mask(found[0].mask, grid)).any():
            raise InputError(f"{path} lies outside the brain in {found[0].mask}.")
    for name, path in options.rois:
        if name not in available:
            raise InputError(f"{path} is to test {name}, which this model and protocol lack.")
    paths = {Path(path).resolve(): path for path in (*options.regions, options.ppi) if path}
    regions = {_region_name(path): read_mask(Path(path), grid) for path in paths.values()}
    rois = {(name, _region_name(path).lower()) for name, path in options.rois}
    if len(regions) < len(paths) or "time" in regions or len(rois) < len(options.rois):
        raise InputError("each region's file needs a name of its own, other than time.")
    return regions


def _region_name(path: Path) -> str:
    return Path(path).name.removesuffix(".gz").removesuffix(".nii")


def _save(test: Test, result: GroupMap, out: Path) -> tuple[pd.DataFrame, Section]:
    """Save one group test's maps. Returns its peaks, and its part of the report."""
    protocol, session, regressor, region = test
    name = f"{regressor}_in_{region}" if region else regressor
    home = out / "group" / check_name("protocol", protocol)
    home /= session and check_name("session", session)
    home.mkdir(parents=True, exist_ok=True)
    for kind, image in {
        "effect": result.image(result.mean),
        "t": result.image(result.t),
        "logp": result.image(-np.log10(np.maximum(result.p, 1e-300))),
        "surviving": result.surviving,
    }.items():
        image.to_filename(home / f"{name}_{kind}.nii.gz")
    table = peaks(result).assign(**test._asdict(), correction=result.correction)
    for number, mask in cluster_masks(result, table.nlargest(MAX_MASKS, "size_mm3")).items():
        mask.to_filename(home / f"{name}_cluster-{number}.nii.gz")
    return table, map_section(f"{protocol} {session}".strip(), regressor, region, result, table)


def _run_table(found: Sequence[Series]) -> pd.DataFrame:
    units = pd.DataFrame(_units(found).values()).add_prefix("unit_")
    return (
        run_table({series.run: series.name for series in found})
        .assign(
            tr=[series.tr for series in found],
            volumes=[series.skipped + len(series.times) for series in found],
            pulses=pd.array([(s.run.scan and s.run.scan.pulses) or None for s in found], "Int64"),
            skipped=[series.skipped for series in found],
            first_sample=[series.times[0] for series in found],
            image=[series.bold.name for series in found],
        )
        .join(units)
    )
