"""The report's sections on the paper's models."""

from collections.abc import Iterator

import pandas as pd

from ..inference.cohort import FittedCohort, followed_model
from ..inference.comparison import EVIDENCE
from ..phrases import counted, number, p_value
from .model_figures import plot_comparison, plot_parameters
from .page import Part, Section, Table, plot
from .results import Results
from .wording import SYMBOLS, file_name, title

SELECTION = {
    "model": "Model",
    "repeat": "Repeat term",
    "best": "Best for",
    "frequency": "Expected frequency",
    "exceedance": "Exceedance",
    "omnibus_risk": "Omnibus risk",
    "protected_exceedance": "Protected exceedance",
}
PARAMETERS = {
    "model": "Model",
    "parameter": "Parameter",
    "median": "Median",
    "quartile_1": "First quartile",
    "quartile_3": "Third quartile",
    "empty": "Not determined",
    "low": "Lower bound",
    "high": "Upper bound",
    "on_bound": "Fits on a bound",
}


def model_section(cohort: FittedCohort, results: Results) -> Section:
    """Table 1, random-effects selection and the parameters, for one protocol and session."""
    choices = counted(int(cohort.comparison["n_choices"].iloc[0]), "choice")
    return Section(
        f"The paper's method: {title(cohort.key)}",
        [
            "Each person is fitted alone, and the models are compared by BIC, as in the paper. "
            "This can credit habit to learning and can miss real learning, so no finding rests "
            "on it.",
            Table(
                file_name("table1", cohort.key),
                cohort.comparison,
                f"As the paper's Table 1, over {choices}. The likelihood-ratio test and pseudo-R² "
                "are against guessing. The log Bayes factor is half the lead in BIC over the "
                f"reference; a participant counts for or against beyond ±{EVIDENCE}. Models with "
                "the repeat term have a reference of their own.",
                view=_side_by_side(cohort.comparison),
            ),
            plot(
                file_name("comparison", cohort.key),
                plot_comparison(cohort),
                "How well each model predicts, its group Bayes factor, and random-effects "
                "selection. Models without the repeat term are compared apart from those with it.",
            ),
            Table(
                file_name("selection", cohort.key),
                cohort.selection,
                "Random-effects selection. Exceedance is the probability that a model is the most "
                "frequent; the protected value allows for the risk that all are equally frequent.",
                SELECTION,
            ),
            Section("Parameters", list(_parameters(cohort, results))),
        ],
        folded=True,
    )


def parameter_headings(table: pd.DataFrame) -> dict[str, str]:
    """Headings for the columns of a table of fits that hold something."""
    words = {"nll": "NLL", "bic": "BIC", "n_choices": "choices"} | SYMBOLS
    names = table.dropna(axis=1, how="all").columns
    hidden = {"participant", "protocol", "session", "n_parameters"}
    return {name: words.get(name, name.replace("_", " ")) for name in names if name not in hidden}


def _parameters(cohort: FittedCohort, results: Results) -> Iterator[Part]:
    if model := followed_model(results.models):
        yield plot(
            file_name("parameters", cohort.key),
            plot_parameters(cohort, model, results.groups),
            f"Each participant's {model.name} fit, with a bar at the median and the bounds dotted.",
        )
        yield Table(
            file_name("group_parameters", cohort.key),
            cohort.group_fit,
            "One parameter set for the whole group, by maximum likelihood on everyone's choices. "
            "The fit is the same for every k from k low to k high.",
            parameter_headings(cohort.group_fit),
        )
    yield Table(
        file_name("parameters", cohort.key),
        cohort.parameters,
        "The participants' parameters, where their data determine them. A value on a bound is a "
        "limit, not an estimate; for k it "
        "means that the range of equal fits reaches a bound. fits.csv flags each such fit.",
        PARAMETERS,
    )


def _side_by_side(comparison: pd.DataFrame) -> pd.DataFrame:
    """A column for each model, with its +repeat twin beside it."""
    cells = {}
    for row in comparison.to_dict("records"):
        own = row["model"] != row["reference"]
        cells[row["model"]] = {
            "Free parameters": number(row["df"] // row["participants"]),
            "Negative log likelihood": number(row["nll"]),
            "Likelihood per choice": number(row["likelihood"]),
            "Likelihood-ratio χ²": number(row["chi2"]),
            "df": number(row["df"]),
            "p": p_value(row["p"]),
            "Pseudo-R²": number(row["pseudo_r2"]),
            "BIC": number(row["bic"]),
            "Log Bayes factor": number(row["log_bayes_factor"]) if own else "reference",
            "For / against": f"{row['n_for']} / {row['n_against']}" if own else "–",
        }
    bases = [name.split("+")[0] for name in cells]
    order = sorted(cells, key=lambda name: bases.index(name.split("+")[0]))
    table = pd.DataFrame({name.replace("+", " +"): cells[name] for name in order})
    return table.rename_axis("").reset_index()
