"""The page that shows a group's maps, peaks and methods."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from nilearn.plotting import plot_glass_brain

from ..reporting.page import Bullets, Part, Section, Table, number, plot, write_page
from ..reporting.style import PAGE, panels, styled
from . import design
from .first_level import Options
from .group import ALPHA, GroupMap
from .images import Series
from .regions import PPI
from .updates import MODULATORS

TITLES = MODULATORS | {PPI: "Seed × same or different outcome"}
PEAKS = {
    "cluster": "Cluster",
    **{name: name for name in ("x", "y", "z", "t")},
    "z_score": "Z",
    "p": "Corrected p",
    "size_mm3": "Size (mm³)",
}


def map_section(cohort: str, name: str, result: GroupMap, peaks: pd.DataFrame) -> Section:
    """One group test. Its first part is the finding, in a sentence."""
    surviving, title = int((result.p < ALPHA).sum()), f"{TITLES[name]}, {cohort}"
    finding = (
        f"{surviving:,} of {len(result.p):,} voxels survive "
        f"{result.correction} correction at {ALPHA} (n = {result.participants})."
    )
    if surviving:
        top = peaks.iloc[int(peaks["t"].abs().argmax())]
        place = ", ".join(number(round(top[axis])) for axis in "xyz")
        finding += f" The peak is at {place} mm, t({result.participants - 1}) = {number(top['t'])}."
    elif result.correction == "FWE" and 0.5**result.participants >= ALPHA / 2:
        finding += " So few participants have too few sign flips for a two-sided test."
    shown = "The t values that survive." if surviving else "All t values, with no threshold."
    parts: list[Part] = [finding, plot(f"{cohort} {name}", glass_brain(result), shown)]
    if (name,) in design.MODELS:
        parts.append("This modulator is alone in its model, so it also picks up ΔAO and ΔXO.")
    if surviving:
        rounded = peaks.assign(**{axis: peaks[axis].round().astype(int) for axis in "xyz"})
        parts.append(Table("", rounded, "Peaks, in mm. All are in peaks.csv.", PEAKS))
    return Section(title, parts)


def write_report(
    out: Path,
    maps: Sequence[Section],
    runs: pd.DataFrame,
    found: Sequence[Series],
    options: Options,
) -> None:
    """Write report.html, and runs.csv with it."""
    findings = [f"{section.title}: {section.parts[0]}" for section in maps]
    columns = runs.columns.drop(["participant", "session", "protocol", "run", "model"])
    shown = [name for name in columns if not name.startswith("vif_") or name == "vif_pair"]
    caption = (
        "Scan starts are on the log's clock. The first sample is the time of the first volume "
        "modelled. The file also holds each modulator's variance inflation in its whole model."
    )
    sections = [
        Section("Findings", [Bullets(findings or ["A group test needs two participants."])]),
        *([Section("Maps", maps)] if maps else []),
        Section(
            "Design",
            [
                *design.describe_inflation(runs),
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
    paragraphs = [
        f"Updates came from the {learning.model} model, {fitted}. They were centred, and modulated "
        "a stick function of presses and outcomes. A press carried the update that it makes if no "
        "outcome follows, and an outcome the whole update of its step. ΔAO and ΔXO shared a model, "
        "and each was adjusted for the other. Every other modulator had a model of its own.",
        f"Images were smoothed by {options.smoothing:g} mm and scaled to per cent of each voxel's "
        "mean. Each model also held the unmodulated events, the rating periods, any events that "
        f"the learner did not use, six motion parameters and a {design.HIGH_PASS:g} s high-pass "
        "filter. It was fitted with SPM's canonical response and AR(1) noise in nilearn "
        f"{version('nilearn')}. Effects went into {sides} one-sample t tests, corrected for "
        f"family-wise error {where} by the largest t in {options.permutations:,} sign flips "
        f"(seed {options.seed}).",
    ]
    if options.ppi:
        paragraphs.append(
            f"The interaction's seed was the first eigenvariate of {Path(options.ppi).name}, less "
            "motion and drift. It was multiplied, without deconvolution, by the convolved "
            "difference of same-outcome and different-outcome blocks. The model held both main "
            "effects too. The group test was corrected over the brain by false discovery rate."
        )
    return paragraphs
