"""The sections and methods that ``--full`` adds."""

from collections.abc import Iterator, Sequence

import pandas as pd

from ..inference.checks import REPEATS, ModelChecks
from ..inference.cohort import followed_model
from ..models.model import Model
from ..phrases import listed, number
from .check_figures import plot_intervals, plot_predictions
from .page import Bullets, Part, Section, Table, plot
from .wording import file_name, folded_table, title

VALIDATION = {
    "model": "Model",
    "nll": "Held-out NLL",
    "chance_nll": "Guessing",
    "behind": "Behind the best",
    "behind_se": "Standard error",
    "likelihood": "Likelihood per choice",
    "best": "Best for",
    "below_chance": "Worse than guessing for",
}
MISSES = {"model": "Model", "mean_error": "Mean error", "rms_error": "Root-mean-square error"}
GROUP = {"model": "Model", "parameter": "Parameter", "estimate": "Mean"}
GROUP |= {"low": "2.5% of people below", "high": "2.5% above"}


def check_section(checks: ModelChecks, models: Sequence[Model]) -> Section:
    """Cross-validation, uncertainty and predictive checks for one protocol and session."""
    parts: list[Part] = [
        Bullets(list(_summary(checks))),
        Section("Cross-validation", list(_validation(checks))),
        Section("Uncertainty in the parameters", list(_uncertainty(checks, models))),
        Section("Predictive checks", list(_predictions(checks))),
    ]
    return Section(f"Checks of the paper's method: {title(checks.cohort.key)}", parts)


def _summary(checks: ModelChecks) -> Iterator[str]:
    """What the checks show of the paper's fits."""
    if len(validation := checks.validation) > 1:
        best, second = validation.iloc[0], validation.iloc[1]
        clear = second["behind"] > 2 * second["behind_se"]
        error = second["behind_se"]
        yield (
            f"On held-out blocks {best['model']} predicts best, "
            f"{'' if clear else 'though not clearly '}ahead of {second['model']} "
            f"(by {number(second['behind'])} in log likelihood"
            + (f", standard error {number(error)})." if pd.notna(error) else ").")
        )
    if len(validation) and len(poor := validation.query("nll > chance_nll + 1e-6")):
        yield f"Over all held-out blocks, guessing does better than {listed(poor['model'])}."
    bounds = checks.intervals.merge(
        checks.cohort.parameters, on=["model", "parameter"], suffixes=("", "_bound")
    )
    reach = (bounds["low"] <= bounds["low_bound"]) | (bounds["high"] >= bounds["high_bound"])
    yield f"Of {len(bounds):,} approximate intervals for parameters, {reach.sum():,} reach a bound."
    if len(misses := checks.misses.dropna(subset="rms_error")):
        unit = "percentage points" if "share" in set(checks.curves["measure"]) else "P(press)"
        errors = misses["rms_error"].map(number) + " for " + misses["model"]
        yield (
            "When the fitted models play the task, they miss the participants' curves by "
            f"{listed(errors)} ({unit}, root mean square)."
        )


def check_methods(seed: int) -> str:
    """The sentences that the methods paragraph gains."""
    return (
        "Models were cross-validated by leaving out one block at a time. Approximate 95% intervals "
        "came from the profile likelihood, with a χ²(1) threshold. Hierarchical estimates were "
        "empirical-Bayes, with the rule's parameters and k shared. For predictive checks, each fit "
        f"played its participant's blocks {REPEATS} times. The random seed was {seed}."
    )


def _validation(checks: ModelChecks) -> Iterator[Part]:
    key = checks.cohort.key
    if checks.held_out.empty:
        yield "Nobody has the two blocks that this needs."
        return
    tested = set(checks.held_out["participant"])
    short = [r.participant for r in checks.cohort.recordings if r.participant not in tested]
    yield Table(
        file_name("cross_validation", key),
        checks.validation,
        "Each block is predicted from a fit to the participant's other blocks. The last two "
        "columns count participants, and the standard error is over participants."
        + (f" Left out, with one block: {', '.join(short)}." if short else ""),
        VALIDATION,
    )
    yield folded_table("Every held-out block", Table(file_name("held_out", key), checks.held_out))


def _uncertainty(checks: ModelChecks, models: Sequence[Model]) -> Iterator[Part]:
    key, (estimates, group) = checks.cohort.key, checks.hierarchy
    model = followed_model(models) or models[0]
    yield plot(
        file_name("intervals", key),
        plot_intervals(checks, model),
        f"Each participant's {model.name} parameters, in order of their own estimates. "
        "Profile-likelihood intervals are approximate, most of all for k and on a bound.",
    )
    yield Table(
        file_name("hierarchical_group", key),
        group,
        "The population that the hierarchical fit infers. Groups are pooled in it, so its "
        "estimates for participants are drawn together: do not compare groups on them.",
        GROUP,
    )
    yield folded_table(
        "Approximate 95% profile intervals", Table(file_name("intervals", key), checks.intervals)
    )
    yield folded_table("Hierarchical estimates", Table(file_name("hierarchical", key), estimates))


def _predictions(checks: ModelChecks) -> Iterator[Part]:
    key = checks.cohort.key
    if checks.curves["mean"].isna().all():
        yield "No block sets a contingent action against a degraded one, so there is no curve."
        return
    if checks.curves["source"].nunique() == 1:
        yield "The models cannot play these blocks, whose probabilities are not all known."
        return
    for design in checks.curves["design"].unique():
        yield plot(
            file_name("predictions", key | {"design": design}),
            plot_predictions(checks, design),
            f"Each fit plays its participant's blocks ({design}) {REPEATS} times. Thick lines are "
            "the model's mean; thin lines and bands are the participants' mean and standard error.",
        )
    caption = "Each model's curves less the participants', in the figure's units."
    yield Table(file_name("prediction_errors", key), checks.misses, caption, MISSES)
    yield folded_table("The curves", Table(file_name("predictions", key), checks.curves))
