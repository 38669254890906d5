"""The page that shows the models, which one wins, its connections, and how much it explains."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ...reporting.page import Bullets, Section, Table, plot, write_page
from ...reporting.style import BLUE, GREY, RED, SKY, panels, styled
from ..design import HIGH_PASS
from ..options import Options
from ..runs import Run
from .comparison import OVER_ALL, OVER_EACH, POSITIVE_EVIDENCE, Verdict
from .network import Network, Wiring

if TYPE_CHECKING:
    from .pipeline import DcmResults

PAGE = "dcm.html"
ACROSS = 3  # diagrams in a row
SHORT = {"delta_ao": "ΔAO", "delta_xo": "ΔXO", "ba9": "BA9", "dacc": "dACC"}
SELECTION = {
    "model": "Model",
    "log_bayes_factor": "Log group Bayes factor",
    "best": "Best for",
    "frequency": "Expected frequency",
    "exceedance": "Exceedance",
    "protected_exceedance": "Protected",
}


def write_report(
    out: Path,
    results: "DcmResults",
    verdicts: Mapping[tuple[str, str], Verdict],
    network: Network,
    first: Run,
    options: Options,
    noise_prior: tuple[float, float],
) -> None:
    """Write the page, and its tables with it."""
    drawn = "Black is a connection, and grey a drive. Orange is modulated; as a box, its own link."
    tables = [
        Table("dcm_fits", results.fits, "Each participant's fits. Those in brackets are controls."),
        *(
            Table(f"dcm_{name}", getattr(results, name), caption, view=pd.DataFrame())
            for name, caption in (
                ("parameters", "Each participant's posterior means and SDs."),
                ("selection", "Model selection, by fixed and random effects."),
                ("connections", "The group's parameters under every model."),
            )
        ),
    ]
    sections = [
        Section("Findings", [Bullets(results.findings)]),
        Section("Models", [plot("dcm models", draw_models(network), drawn)]),
        *(_cohort(*cohort, verdict, results) for cohort, verdict in verdicts.items()),
        Section("Tables", [Section("Participants", tables[:1], folded=True), *tables[1:]]),
        Section("Methods", _methods(first, options, noise_prior)),
    ]
    people = results.fits["participant"].nunique()
    write_page(out, PAGE, "Dynamic causal models", sections, f"Participants: {people}")


def _cohort(protocol: str, session: str, verdict: Verdict, results: "DcmResults") -> Section:
    label = f"{protocol} {session}".strip()
    fits, links = (
        table[(table["protocol"] == protocol) & (table["session"] == session)]
        for table in (results.fits, results.connections)
    )
    fits, links = (table[table["model"] == verdict.best] for table in (fits, links))
    shares = fits["explained"][fits["left_out"] == ""]
    names = [
        f"{_short(source)} → {_short(target)}" + (by and f", by {_short(by)}")
        for source, target, by in links[["source", "target", "modulator"]].to_numpy()
    ]
    kinds = links["matrix"].map({"A": "connection", "B": "modulation", "C": "drive"})
    shown = links.assign(parameter=names, kind=kinds)
    columns = {name: name.capitalize() for name in ("parameter", "kind", "estimate", "low", "high")}
    return Section(
        label,
        [
            f"{verdict.sentence} Under {verdict.best}, the variance explained has a median of "
            f"{shares.median():.0%} ({shares.min():.0%} to {shares.max():.0%}).",
            plot(
                f"dcm selection {label}",
                draw_selection(verdict.selection, fits),
                "Fixed effects, random effects, and the variance that the leading model explains "
                "in each participant. Crosses are participants who are left out.",
            ),
            Table("", verdict.selection.round(3), "Bayes factors are against the best.", SELECTION),
            Table(
                "",
                shown,
                f"Means under {verdict.best}, with 95% intervals and an uncorrected test against "
                "the prior. Connections are in Hz, and modulations in Hz per unit of input. A "
                "region's link to itself is the log of its self-inhibition over 0.5 Hz.",
                columns | {"t": "t", "p": "p"},
            ),
        ],
    )


@styled
def draw_models(network: Network) -> Figure:
    """A diagram of each model."""
    across = min(len(network.models), ACROSS if len(network.regions) < 5 else 2)
    figure, axes = panels(-(-len(network.models) // across), across, height=6.9 / max(across, 2))
    for each in axes:
        each.set(xlim=(-2.1, 2.1), ylim=(-2.1, 2.1), aspect="equal")
        each.set_axis_off()
    for each, (name, wiring) in zip(axes, network.models.items(), strict=False):
        each.set_title(name, loc="center")
        _draw_model(each, wiring, network)
    return figure


def _draw_model(axes: Axes, wiring: Wiring, network: Network) -> None:
    angles = -np.pi / 2 - 2 * np.pi * np.arange(1, len(wiring.a) + 1) / len(wiring.a)
    places = 1.15 * np.column_stack([np.cos(angles), np.sin(angles)])
    inputs, boxes = np.array([_short(name) for name in network.inputs]), []
    for name, place, drives, own in zip(
        network.regions, places, wiring.c, wiring.b.diagonal(0, 1, 2).T, strict=True
    ):
        frame = {"boxstyle": "round,pad=0.45", "fc": "white", "ec": RED if own.any() else "black"}
        text = axes.text(place[0], place[1], _short(name), ha="center", va="center", bbox=frame)
        boxes.append(text.get_bbox_patch())
        if drives.any():
            arrow = {"arrowstyle": "-|>", "color": GREY, "patchB": boxes[-1]}
            start = place * (1.5, 1.1) + (0, 0.6 if place[1] > -0.1 else -0.72)
            label = ", ".join(inputs[drives])
            axes.annotate(label, place, start, ha="center", color=GREY, arrowprops=arrow)
    for to, source in np.argwhere(wiring.a & ~np.eye(len(places), dtype=bool)):
        modulated = wiring.b[:, to, source].any()
        arrow = {"arrowstyle": "-|>", "connectionstyle": "arc3,rad=0.18", "patchA": boxes[source]}
        look = {"color": RED, "lw": 1.8} if modulated else {"color": "black", "lw": 0.8}
        axes.annotate(
            "", places[to], places[source], arrowprops=arrow | look | {"patchB": boxes[to]}
        )
    if by := ", ".join(inputs[wiring.b.any(axis=(1, 2))]):
        axes.text(0, 2.05, f"modulated by {by}", color=RED, ha="center", va="top")


@styled
def draw_selection(selection: pd.DataFrame, fits: pd.DataFrame) -> Figure:
    """Fixed-effects evidence, random-effects probabilities, and the variance explained."""
    y = np.arange(len(selection))
    figure, (fixed, random, explained) = panels(1, 3, height=1.3 + 0.28 * max(len(y), 3))
    fixed.barh(y, selection["free_energy"] - selection["free_energy"].min(), 0.7, color=GREY)
    fixed.set_yticks(y, selection["model"])
    fixed.set(xlabel="Log evidence over the worst", ylim=(len(y) - 0.4, -0.6))
    random.barh(y - 0.18, selection["frequency"], 0.36, color=SKY, label="Expected frequency")
    chances = selection["protected_exceedance"]
    random.barh(y + 0.18, chances, 0.36, color=BLUE, label="Protected exceedance")
    random.set(xlabel="Probability", xlim=(0, 1), ylim=fixed.get_ylim(), yticks=[])
    figure.legend(loc="outside upper center", ncols=2)

    shares = fits.filter(like="explained")
    spread, counts = np.linspace(-0.25, 0.25, len(fits)), (fits["left_out"] == "").to_numpy()
    for row, name in enumerate(shares):
        for who, marker, colour in ((counts, ".", BLUE), (~counts, "x", RED)):
            explained.plot(100 * shares[name][who], row + spread[who], marker, color=colour)
    names = [_short(name.partition("_")[2]) or "all" for name in shares.columns]
    explained.set_yticks(range(len(names)), names)
    explained.set(xlabel="Variance explained (%)", ylim=(len(names) - 0.4, -0.6))
    explained.set_xlim(min(explained.get_xlim()[0], 0), None)
    return figure


def _short(name: str) -> str:
    return SHORT.get(name, name.replace("_", " "))


def _methods(first: Run, options: Options, noise_prior: tuple[float, float]) -> list[str]:
    return [
        f"Each region's series was the first eigenvariate of its mask, after {options.smoothing:g} "
        "mm of smoothing, in per cent of the mean. Motion, a "
        f"{HIGH_PASS:g} s high-pass filter, the rating periods and, unless they were inputs, the "
        "unmodulated events were confounds. Modulators came from the "
        f"{first.learning.model} model, centred and divided by their standard deviation over each "
        "participant's events. A resumed participant's runs were fitted together, each from rest.",
        "Bilinear, one-state, deterministic models (Friston, Harrison and Penny, 2003) were "
        "inverted by variational Laplace under SPM's priors, with a log noise precision of mean "
        f"{noise_prior[0]:g} and variance {noise_prior[1]:g}. A participant counted if every fit "
        f"converged, and the best had a log Bayes factor of {POSITIVE_EVIDENCE:g} over noise "
        f"alone. A winner needed a protected exceedance probability of {OVER_ALL} among all models "
        f"and {OVER_EACH} against each modulated rival. It also had to be more frequent than "
        "two controls: one with all the modulations, and one in which the modulating inputs drive "
        "every region.",
    ]
