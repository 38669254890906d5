"""From runs and preprocessed images to maps, peaks and a report."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...task.errors import InputError
from ...task.log import check_name
from ..jobs import Workers
from ..outputs import staged, write_csv
from ..ownership import read_ledger, written_with
from ..reporting.page import Section
from .design import block_conditions, modulators
from .exporting import run_table
from .first_level import Options, fit_first_level
from .glm_page import map_section, write_report
from .group import PEAK_COLUMNS, GroupMap, group_test, peaks, volume
from .images import Series, find_series, load, read_mask
from .names import folder, stem
from .regions import CONTRASTED, PPI
from .runs import Run, scanned
from .updates import MODULATORS

Test = tuple[str, str, str]  # protocol, session and regressor
WRITTEN = ("report.html", "peaks.csv", "runs.csv")
logger = logging.getLogger(__name__)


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
    found = find_series(Path(images), _usable(runs, options), options.space, options.slice_time)
    regions = _regions(options, found[0])
    inputs = [*inputs, options.mask, options.ppi, *options.regions]
    earlier = _unrecorded(Path(out))
    with staged(out, inputs=inputs, command="glm", expected=WRITTEN, earlier=earlier) as staging:
        effects = first_levels(found, staging, options, regions)
        if not effects:
            raise InputError("no regressor can be estimated: the runs are too short.")
        order = [*MODULATORS, PPI]
        tests = sorted(effects, key=lambda test: (*test[:2], order.index(test[2])))
        for protocol, session in dict.fromkeys(t[:2] for t in tests if len(effects[t]) < 2):
            logger.warning(f"{protocol} {session}".strip() + ": one participant is no group.")
        tests = [test for test in tests if len(effects[test]) > 1]
        maps = Workers(jobs).map(
            lambda test: group_test(test[2], effects[test], options), tests, "testing the group"
        )
        results = [_save(test, result, staging) for test, result in zip(tests, maps, strict=True)]
        columns = ["protocol", "session", "regressor", "correction", *PEAK_COLUMNS]
        tables = [table for table, _ in results if len(table)]
        table = pd.concat(tables)[columns] if tables else pd.DataFrame(columns=columns)
        write_csv(table, staging / "peaks.csv")
        write_report(staging, [s for _, s in results], _run_table(found), found, options)
    return table.reset_index(drop=True)


def first_levels(
    found: Sequence[Series], out: Path, options: Options, regions: Mapping[str, np.ndarray]
) -> dict[Test, list[Path]]:
    """Fit and save one participant at a time. Returns the effect maps that each test takes."""
    visits, effects = defaultdict(list), defaultdict(list)
    for series in found:
        visits[_visit(series.run)].append(series)

    def fit(visit: tuple[str, str, str]) -> None:
        own, seed = visits[visit], _region_name(options.ppi) if options.ppi else None
        fitted = fit_first_level(own, options.smoothing, regions, seed)
        home, affine = out / folder(own[0].name), load(own[0].bold).affine
        home.mkdir(parents=True, exist_ok=True)
        for series, design, signals in zip(own, fitted.designs, fitted.regions, strict=True):
            write_csv(design, home / f"{stem(series.name)}_design.csv")
            if regions:
                write_csv(signals, home / f"{stem(series.name)}_regions.csv")
        start = stem({entity: label for entity, label in own[0].name.items() if entity != "run"})
        for name, contrast in fitted.contrasts.items():
            paths = [home / f"{start}_{name}_{kind}.nii.gz" for kind in ("effect", "t")]
            for path, values in zip(paths, (contrast.effect_size(), contrast.stat()), strict=True):
                volume(values, fitted.brain, affine, np.nan).to_filename(path)
            effects[(*visit[1:], name)].append(paths[0])

    Workers(1).map(fit, visits, "fitting images")
    return effects


def _unrecorded(out: Path) -> set[Path]:
    """The maps and their tables in a folder with no ledger, as version 0.1 left it."""
    page, peaks = out / "report.html", out / "peaks.csv"
    if "glm report.html" in read_ledger(out) or not (page.is_file() and peaks.is_file()):
        return set()
    image = rf"({'|'.join([*MODULATORS, PPI])})_(effect|t|logp|surviving)\.nii\.gz"
    name = rf"(sub-.+_task-.+_)?{image}|sub-.+_task-.+_(design|regions)\.csv"
    paths = (*out.glob("sub-*/**/*"), *out.glob("group/**/*"))
    return written_with(page, [peaks, *(p for p in paths if re.fullmatch(name, p.name))])


def _visit(run: Run) -> tuple[str, str, str]:
    return run.header.participant, run.header.protocol, run.header.session


def _usable(runs: Sequence[Run], options: Options) -> list[Run]:
    """The scanned runs of each visit with something to test. A false start has an image too."""
    runs, visits = scanned(runs), set()
    for run in runs:
        if modulators(run):
            visits.add(_visit(run))
        else:
            logger.warning(f"{run.label} is left out: it has no finished block with modulators.")
    usable = [run for run in runs if _visit(run) in visits]
    if not usable:
        raise InputError("no scanned run has a finished block with modulators.")
    if options.ppi and not any(block_conditions(run).keys() >= set(CONTRASTED) for run in usable):
        raise InputError(
            "the interaction needs a run with one action, and blocks of both the same and a "
            "different free snack, as in exp2."
        )
    return usable


def _regions(options: Options, first: Series) -> dict[str, np.ndarray]:
    """The regions' masks by name. The group's mask is read too, so that a bad one fails early."""
    grid = load(first.mask)
    if (
        options.mask
        and not (read_mask(Path(options.mask), grid) & read_mask(first.mask, grid)).any()
    ):
        raise InputError(f"{options.mask} lies outside the brain in {first.mask}.")
    paths = {Path(path).resolve(): path for path in (*options.regions, options.ppi) if path}
    regions = {_region_name(path): read_mask(Path(path), grid) for path in paths.values()}
    if len(regions) < len(paths) or "time" in regions:
        raise InputError("each region's file needs a name of its own, other than time.")
    return regions


def _region_name(path: Path) -> str:
    return Path(path).name.removesuffix(".gz").removesuffix(".nii")


def _save(test: Test, result: GroupMap, out: Path) -> tuple[pd.DataFrame, Section]:
    """Save one group test's maps. Returns its peaks, and its part of the report."""
    protocol, session, name = test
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
    named = {"protocol": protocol, "session": session, "regressor": name}
    table = peaks(result).assign(**named, correction=result.correction)
    return table, map_section(f"{protocol} {session}".strip(), name, result, table)


def _run_table(found: Sequence[Series]) -> pd.DataFrame:
    return run_table({series.run: series.name for series in found}).assign(
        tr=[series.times[1] - series.times[0] for series in found],
        volumes=[series.skipped + len(series.times) for series in found],
        pulses=pd.array([(s.run.scan and s.run.scan.pulses) or None for s in found], "Int64"),
        skipped=[series.skipped for series in found],
        first_sample=[series.times[0] for series in found],
    )
