"""The sections of the recovery, power and predictions pages."""

import pandas as pd

from ..data.keys import rows_of
from ..reporting.page import Bullets, Section, Table, plot
from ..reporting.pooled_sections import PLAY
from . import figures
from .recovery import FAIR, GOOD, UNJUDGED, Recovery
from .sample_size import MAX_SIZE, STUDIES, Power

QUESTIONS = {
    "contingency": "An effect of contingency on",
    "group": "A group difference in",
    "score": "A correlation with",
}


def recovery_findings(recovery: Recovery) -> list[str]:
    """Recovery in plain sentences, a model at a time."""
    sentences = []
    for model, won in recovery.confusion.groupby("model", sort=False):
        rows, shares = (
            rows_of(recovery.summary, {"model": str(model)}),
            won.set_index("winner")["share"],
        )
        reliably = won.set_index("winner")["reliably"][model]
        text = f"{model} won in {shares[model]:.0%} of its own {won['unit'].iloc[0]}"
        if pd.notna(reliably):
            text += f" (reliably in {reliably:.0%})"
        if shares.get(UNJUDGED):
            text = f"{model}'s studies have too few people or blocks for a verdict"
        elif shares.max() > shares[model]:
            text += f", and was more often mistaken for {shares.idxmax()} ({shares.max():.0%})"
        for method, own in rows.groupby("method", sort=False):
            verdicts = (
                f"{r.parameter} {r.recovery} ({r.correlation:.2f})" for r in own.itertuples()
            )
            text += f". {str(method).capitalize()} recovery: {', '.join(verdicts)}"
        sentences.append(f"{text}.")
    return sentences


def recovery_sections(recovery: Recovery) -> list[Section]:
    """The recovery page."""
    scoring = (
        f"Recovery is good from a rank correlation of {GOOD}, fair from {FAIR}, and poor below. "
        "Error is the root mean square, in log units unless the parameter can be negative. "
        "Coverage is the share of 95% intervals that hold the true value: approximate "
        "profile-likelihood intervals for individual fits, and posterior ones for pooled."
    )
    scatters = [
        plot(f"recovery-{model}", figures.plot_recovery(recovery.estimates, model), model)
        for model in recovery.estimates["model"].unique()
    ]
    confusion = figures.plot_confusion(recovery.confusion)
    return [
        Section("Findings", [Bullets(recovery_findings(recovery)), recovery.people]),
        Section(
            "Models",
            [
                plot(
                    "confusion",
                    confusion,
                    "How often each model won. A pooled model wins a study on held-out blocks, "
                    "and habit wins where no learning is found. One of the paper's wins a "
                    "participant by BIC.",
                )
            ],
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
    sentences = []
    for r in power.summary.to_dict("records"):
        short = pd.isna(r["needed"])
        people = f"even {r['most']} participants do not" if short else f"{r['needed']} participants"
        sentences.append(
            QUESTIONS.get(r["term"], f"An effect of {r['term']} on")
            + f" {r['measure']}"
            + f" ({r['design']})" * bool(r["design"])
            + f": {people} give {r['target']:.0%} power at alpha = {r['alpha']:g} "
            f"({r['effect']} = {r['effect_size']:.2f}), if people follow {r['model']}."
            + " A larger --pool tries more."
            * (short and r["most"] < MAX_SIZE)
        )
    return sentences


def power_sections(power: Power) -> list[Section]:
    """The power page."""
    method = (
        f"Each point is at least {STUDIES:,} studies drawn from the simulated people, and tested "
        "as the report tests them. A study succeeds if it finds the effect in its true direction."
    )
    curve = plot("power", figures.plot_power(power.curve, power.summary), method)
    return [
        Section("Findings", [Bullets(power_findings(power)), power.people]),
        Section("Power", [curve, Table("power", power.summary)]),
        Section("All values", [Table("power-curve", power.curve)], folded=True),
    ]


def prediction_findings(curves: pd.DataFrame) -> list[str]:
    """Where each model's beliefs end, beside the experienced contingency."""
    last = curves.groupby(["model", "condition"], sort=False).last()
    return [
        f"{model} ends at "
        + " and ".join(
            f"{row.belief:.3f} for the {name} action"
            + (f" (experienced ΔP {row.delta_p:.3f})" if pd.notna(row.delta_p) else "")
            for name, row in rows.droplevel(0).iterrows()
        )
        + "."
        for model, rows in last.groupby("model", sort=False)
    ]


def prediction_sections(
    played: pd.DataFrame, curves: pd.DataFrame, maps: pd.DataFrame
) -> list[Section]:
    """The predictions page."""
    contrast = played["contrast"].iloc[0]
    beliefs = plot(
        "beliefs",
        figures.plot_belief_curves(curves),
        "Mean beliefs of learners whose beliefs do not steer them, with default parameters. "
        "Dotted lines are the background's belief about the same snack. "
        "Dashed lines are the experienced ΔP.",
    )
    space = plot(
        "parameter-maps",
        figures.plot_parameter_maps(maps),
        f"The contrast is {contrast}. Blue is where a model favours its first side.",
    )
    return [
        Section("Findings", [Bullets(prediction_findings(curves))]),
        Section(
            "Behaviour",
            [
                Table(
                    "behaviour",
                    played,
                    f"Means over simulated people. Leads are {contrast}.",
                    {n: w for n, w in PLAY.items() if played[n].count()},
                )
            ],
        ),
        Section("Beliefs", [beliefs]),
        Section("Parameter space", [space]),
        Section(
            "All values", [Table("beliefs", curves), Table("parameter-maps", maps)], folded=True
        ),
    ]
