"""The rat report's findings and section on the pooled models."""

from collections.abc import Iterator

from ..data.keys import rows_of
from ..inference.evidence import Pooled
from ..inference.verdict import verdict
from ..reporting.page import Part, Section, Table, plot
from ..reporting.pooled_figures import plot_evidence, plot_weights
from ..reporting.pooled_sections import EVIDENCE, filled
from ..reporting.wording import folded_table

METHOD = (
    "These are the models fitted to people. With one lever they predict when an animal presses, "
    "and with two, which. Beliefs carry across days. Habit also knows the visits, meals, recent "
    "rates and the day before. Every other day is predicted by a fit to everyone's other days; "
    "the first with a lever is always fitted. The gain is tested over animals, one-sided, and must "
    "also add to a twin who sees the presses but no reward. Test days count like any others, and "
    "all groups share one population."
)


def pooled_findings(pooled: Pooled) -> Iterator[str]:
    """The verdict for the animals with one lever, and for those with two."""
    for protocol, evidence in pooled.evidence.groupby("protocol"):
        yield f"Pooled models, {protocol!s} animals. {' '.join(verdict(evidence, 'animals'))}"


def pooled_section(pooled: Pooled) -> Section:
    """The held-out comparison, each animal's gains and weights, and the tables."""
    parts: list[Part] = [METHOD]
    for protocol in pooled.evidence["protocol"].unique():
        key = {"protocol": protocol, "session": ""}
        evidence = rows_of(pooled.evidence, key)
        parts.append(Table("", evidence, f"The {protocol} animals.", filled(EVIDENCE, evidence)))
        if best := pooled.best(key):
            gains = "Each animal's held-out gain over habit, with the mean and its 95% interval."
            weights = f"Each animal's weights in {best.model.name}, with 95% posterior intervals."
            parts.append(plot(f"evidence_{protocol}", plot_evidence(pooled, key), gains))
            parts.append(plot(f"weights_{protocol}", plot_weights(best), weights))
    for name in ("evidence", "population", "estimates"):
        parts.append(folded_table(name.title(), Table(name, getattr(pooled, name))))
    return Section("Pooled models", parts)
