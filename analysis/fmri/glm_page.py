"""The page that shows a group's maps, peaks and methods."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from nilearn.plotting import plot_glass_brain

from ..phrases import number
from ..reporting.page import Bullets, Part, Section, Table, plot, write_page
from ..reporting.style import PAGE, panels, styled
from . import design
from .group import ALPHA, REGION_P, GroupMap
from .images import Series
from .options import Options
from .regions import PPI

TITLES = design.TESTED | {PPI: "Seed × same or different outcome"}
CAPTION = "Peaks, in mm. All are in peaks.csv, and each numbered cluster is a mask under group/."
PEAKS = {
    "cluster": "Cluster",
    **{name: name for name in ("x", "y", "z", "t")},
    "z_score": "Z",
    "p": "Corrected p",
    "size_mm3": "Size (mm³)",
}
ROIS = {
    **{
        name: name.capitalize() for name in ("protocol", "session", "regressor", "region", "voxels")
    },
    "voxels_under_001": f"At p < {REGION_P}",
    "t": "Peak t",
    "p": "Corrected p",
    "mean_effect": "Mean effect (%)",
    "mean_t": "Its t",
}


def map_section(
    cohort: str, name: str, region: str, result: GroupMap, peaks: pd.DataFrame
) -> Section:
    """One group test. Its first part is the finding, in a sentence."""
    where = f" inside {region}" if region else ""
    surviving, title = int((result.p < ALPHA).sum()), f"{TITLES[name]}{where}, {cohort}"
    finding = (
        f"{surviving:,} of {len(result.p):,} voxels survive "
        f"{result.correction} correction at {ALPHA} (n = {result.participants})."
    )
    if surviving:
        top = peaks.iloc[int(peaks["t"].abs().argmax())]
        place = ", ".join(number(round(top[axis])) for axis in "xyz")
        finding += f" The peak is at {place} mm, t({result.participants - 1}) = {number(top['t'])}."
    elif result.correction != "FDR" and 0.5**result.participants >= ALPHA / (1 if region else 2):
        finding += " So few participants have too few sign flips for this test."
    shown = "The t values that survive." if surviving else "All t values, with no threshold."
    parts: list[Part] = [finding, plot(f"{cohort} {name}{where}", glass_brain(result), shown)]
    if (name,) in design.MODELS:
        parts.append("This modulator is alone in its model, so it also picks up ΔAO and ΔXO.")
    if surviving:
        rounded = peaks.assign(**{axis: peaks[axis].round().astype(int) for axis in "xyz"})
        parts.append(Table("", rounded, CAPTION, PEAKS))
    return Section(title, parts)


def write_report(
    out: Path,
    maps: Sequence[Section],
    rois: pd.DataFrame,
    runs: pd.DataFrame,
    found: Sequence[Series],
    options: Options,
) -> None:
    """Write report.html, and runs.csv with it."""
    findings = [f"{section.title}: {section.parts[0]}" for section in maps]
    columns = runs.columns.drop(
        ["participant", "session", "protocol", "run", "model", "image", "vif_pair"]
    )
    shown = [*(n for n in columns if not n.startswith(("vif_", "r_", "unit_"))), "vif_pair"]
    caption = (
        "Scan starts are on the log's clock. The first sample is the time of the first volume "
        "modelled. The file also holds each run's image, collinearity and units."
    )
    inside = (
        f"One-sided tests inside each mask. The paper's criterion is a voxel at p < {REGION_P}, "
        "uncorrected. The corrected p allows for the region's size."
    )
    sections = [
        Section("Findings", [Bullets(findings or ["A group test needs two participants."])]),
        *([Section("Maps", maps)] if maps else []),
        *([Section("Regions", [Table("rois", rois, inside, ROIS)])] if len(rois) else []),
        Section(
            "Design",
            [
                *design.describe_inflation(runs),
                *(_correlations(*each) for each in design.correlations(runs).items()),
                plot("design", design_figure(found[0]), f"Regressors of {found[0].run.label}."),
                Table("runs", runs, caption, {name: name.replace("_", " ") for name in shown}),
            ],
        ),
        Section("Methods", _methods(found[0], options)),
    ]
    write_page(out, "report.html", "Model-based fMRI", sections, f"Scanned runs: {len(found)}")


@styled
def glass_brain(result: GroupMap) -> Figure:
    """The surviving voxels, or all if none survive, through a see-through brain."""
    image = result.surviving if (result.p < ALPHA).any() else result.image(result.t)
    figure, (axes,) = panels(height=2.3)
    figure.set_layout_engine("none")
    axes.set_position((0, 0.03, 0.97, 0.94))
    plot_glass_brain(
        image, axes=axes, figure=figure, plot_abs=False, symmetric_cbar=True, threshold=1e-6
    )
    return figure


@styled
def design_figure(series: Series) -> Figure:
    """A run's convolved conditions and modulators, each on its own scale."""
    trains = design.conditions(series.run) | design.modulators(series.run)
    columns = design.regressors(trains, series.times)
    figure, (axes,) = panels(width=PAGE, height=0.6 + 0.4 * len(columns))
    for row, column in enumerate(columns.values()):
        axes.plot(series.times, 0.9 * (column - column.mean()) / np.ptp(column) - row, lw=0.8)
    axes.set_yticks(-np.arange(len(columns)), [TITLES.get(n, n.replace("_", " ")) for n in columns])
    axes.set_xlabel("Seconds from the first stored volume")
    return figure


def _correlations(cohort: str, triangle: pd.DataFrame) -> Table:
    shown = triangle.round(3).rename(index=TITLES, columns=TITLES).reset_index(names="")
    return Table("", shown, f"{cohort}: the regressors' median correlations, after convolution.")


def _methods(first: Series, options: Options) -> list[str]:
    learning, sides = first.run.learning, "one-sided" if options.one_sided else "two-sided"
    fitted = (
        "with one set of parameters for each protocol and session"
        if learning.fitted == "group"
        else "with each participant's parameters, and divided by their standard deviation"
    )
    if learning.fixed:
        fitted += f" ({', '.join(f'{n} set to {learning.values[n]:g}' for n in learning.fixed)})"
    where = f"inside {Path(options.mask).name}" if options.mask else "over the whole brain"
    largest = (
        f"cluster, of voxels at p < {options.cluster_p:g} that share a face,"
        if options.cluster_p
        else "t"
    )
    paragraphs = [
        f"Updates came from the {learning.model} model, {fitted}. They were centred, and modulated "
        f"a stick function of presses and outcomes. {learning.placement} "
        "ΔAO and ΔXO shared a model, "
        "and each was adjusted for the other. Every other modulator had a model of its own. "
        "So had the press rate, which was every press, beside the outcomes and the blocks.",
        f"Images were smoothed by {options.smoothing:g} mm and scaled to per cent of each voxel's "
        "mean. Each model also held the unmodulated events, the rating periods, any events that "
        f"the learner did not use, six motion parameters and a {design.HIGH_PASS:g} s high-pass "
        "filter. It was fitted with SPM's canonical response and AR(1) noise in nilearn "
        f"{version('nilearn')}, with each voxel's autocorrelation corrected for the model's bias. "
        "Effects are in per cent of the signal for one standard deviation of the convolved "
        f"regressor, as averaged over the runs. They went into {sides} one-sample t tests, "
        f"corrected for family-wise error {where} by the largest {largest} in "
        f"{options.permutations:,} sign flips (seed {options.seed}).",
    ]
    if options.ppi:
        paragraphs.append(
            f"The interaction's seed was the first eigenvariate of {Path(options.ppi).name}, less "
            "motion and drift. It was deconvolved, multiplied by the difference of same-outcome "
            "and different-outcome blocks, and convolved again. The model held both main effects "
            "too. The group test was corrected over the brain by "
            + ("the size of clusters." if options.cluster_p else "false discovery rate.")
        )
    return paragraphs
