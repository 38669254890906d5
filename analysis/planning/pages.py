"""The sections of the recovery, power and predictions pages."""

import pandas as pd

from ..reporting.page import Bullets, Section, Table, plot
from . import figures
from .population import SPREAD, Fits
from .recovery import FAIR, GOOD, Recovery
from .sample_size import MAX_SIZE, STUDIES, Power


def describe_people(fits: Fits, pressing: str, seed: int) -> str:
    """Where the simulated people came from."""
    source = (
        f"were drawn around each model's defaults (SD {SPREAD}, on a log scale where positive), "
        "not from real people: pass --fits to plan a real study"
        if fits is None
        else "were drawn from the fits given. Fits hold estimation noise, so these people differ "
        "more than real ones may"
    )
    return f"Parameters {source}. Pressing was {pressing}, and the seed was {seed}."


def recovery_findings(recovery: Recovery) -> list[str]:
    """Recovery in plain sentences, a model at a time."""
    sentences = []
    for model, rows in recovery.summary.groupby("model", sort=False):
        shares = recovery.confusion.set_index(["model", "winner"])["share"][model]
        text = f"{model} won on {shares[model]:.0%} of its own participants"
        if shares.max() > shares[model]:
            text += f", and was more often mistaken for {shares.idxmax()} ({shares.max():.0%})"
        for method, own in rows.groupby("method", sort=False):
            verdicts = (
                f"{r.parameter} {r.recovery} ({r.correlation:.2f})" for r in own.itertuples()
            )
            text += f". {str(method).capitalize()} recovery: {', '.join(verdicts)}"
        sentences.append(f"{text}.")
    return sentences


def recovery_sections(recovery: Recovery, people: str) -> list[Section]:
    """The recovery page."""
    scoring = (
        f"Recovery is good from a rank correlation of {GOOD}, fair from {FAIR}, and poor below. "
        "Error is the root mean square, in log units unless the parameter can be negative. "
        "Coverage is the share of 95% intervals that hold the true value: approximate "
        "profile-likelihood intervals for individual fits, and posterior ones for hierarchical."
    )
    scatters = [
        plot(f"recovery-{model}", figures.plot_recovery(recovery.estimates, model), model)
        for model in recovery.estimates["model"].unique()
    ]
    confusion = figures.plot_confusion(recovery.confusion)
    return [
        Section("Findings", [Bullets(recovery_findings(recovery)), people]),
        Section(
            "Models",
            [plot("confusion", confusion, "The share of participants that each model won.")],
        ),
        Section("Parameters", [Table("recovery", recovery.summary, scoring), *scatters]),
        Section(
            "All values",
            [Table("confusion", recovery.confusion), Table("estimates", recovery.estimates)],
            folded=True,
        ),
    ]


def power_findings(power: Power) -> list[str]:
    """The participants needed, in plain sentences."""
    return [
        f"{r.measure} ({r.design}): "
        + (
            f"even {MAX_SIZE} participants do not"
            if pd.isna(r.needed)
            else f"{r.needed} participants"
        )
        + f" give {r.target:.0%} power at alpha = {r.alpha:g} (dz = {r.effect_size:.2f}), "
        f"if people follow {r.model}."
        for r in power.summary.itertuples()
    ]


def power_sections(power: Power, people: str) -> list[Section]:
    """The power page."""
    method = (
        f"Each point is {STUDIES:,} studies drawn from the simulated people. A study succeeds if a "
        "two-tailed paired t-test finds the contingent action pressed more than the degraded one."
    )
    curve = plot("power", figures.plot_power(power.curve, power.summary), method)
    return [
        Section("Findings", [Bullets(power_findings(power)), people]),
        Section("Power", [curve, Table("power", power.summary)]),
        Section("All values", [Table("power-curve", power.curve)], folded=True),
    ]


def prediction_findings(curves: pd.DataFrame) -> list[str]:
    """Where each model's beliefs end, beside the experienced contingency."""
    last = curves.groupby(["model", "condition"], sort=False).last()
    return [
        f"{model} ends at "
        + " and ".join(
            f"{row.belief:.3f} for the {name} action (experienced ΔP {row.delta_p:.3f})"
            for name, row in rows.droplevel(0).iterrows()
        )
        + "."
        for model, rows in last.groupby("model", sort=False)
    ]


def prediction_sections(curves: pd.DataFrame, maps: pd.DataFrame) -> list[Section]:
    """The predictions page."""
    beliefs = plot(
        "beliefs",
        figures.plot_belief_curves(curves),
        "Mean beliefs of learners who choose at random, with default parameters. "
        "Dashed lines are the experienced ΔP.",
    )
    space = plot(
        "parameter-maps",
        figures.plot_parameter_maps(maps),
        "Contingent less degraded. Blue is where a model favours the causal action.",
    )
    return [
        Section("Findings", [Bullets(prediction_findings(curves))]),
        Section("Beliefs", [beliefs]),
        Section("Parameter space", [space]),
        Section(
            "All values", [Table("beliefs", curves), Table("parameter-maps", maps)], folded=True
        ),
    ]
