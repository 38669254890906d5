"""The report's sections on who is in the data, and on each participant."""

from collections import defaultdict
from collections.abc import Iterator

import pandas as pd

from ..behaviour.measures import block_measures, participant_measures
from ..data.keys import KEY, with_key
from ..data.recordings import Recording, count_actions
from ..inference.cohort import followed_model
from ..inference.fitting import unfit_reason
from ..jobs import Workers
from ..models.beliefs import trace
from ..models.model import Model
from ..models.parameter import Values
from ..phrases import counted
from .model_sections import parameter_headings
from .page import Bullets, Part, Section, Table, plot
from .participant_figure import plot_participant
from .results import Results
from .wording import file_name, folded_table, title


def data_section(results: Results) -> Section:
    """Every exclusion, every flag, and the tables that are too long to read."""
    people = results.participants
    excluded = people[people["exclude"]].drop(columns="exclude")
    excluded = excluded.assign(reason=excluded["reason"].replace("", "no reason given"))
    caption = "Excluded by the participants table." if len(excluded) else "Nobody was excluded."
    parts: list[Part] = [Table("exclusions", excluded, caption)]
    if results.notes:
        parts.append(Bullets(results.notes))
    measures = [with_key(s.key, participant_measures(s)) for s in results.samples]
    tables = {
        "Left out of the fits": Table("left_out", results.left_out),
        "Quality flags": Table("flags", results.flags, "A flag excludes nobody."),
        "Participants and groups": Table("included", people[~people["exclude"]].iloc[:, :2]),
        "Every test": Table("tests", results.tests),
        "Every fit by the paper's method": Table("fits", results.fits),
        "Behaviour by participant": Table("behaviour", pd.concat(measures or [pd.DataFrame()])),
        "Behaviour by block": Table("blocks", block_measures(results.recordings)),
    }
    if len(results.answers):
        tables["Other answers"] = Table("answers", results.answers)
    parts += [folded_table(heading, table) for heading, table in tables.items()]
    return Section("Data", parts)


def participants_section(results: Results) -> Section:
    """A folded section for each participant, with each of their recordings."""
    fits, flags = (dict(iter(table.groupby(KEY))) for table in (results.fits, results.flags))

    def describe(recording: Recording) -> list[Part]:
        key = tuple(recording.key.values())
        return list(_recording_parts(recording, results, fits.get(key), flags.get(key)))

    parts = defaultdict(list)
    described = Workers(1).map(describe, results.recordings, "drawing")
    for recording, own in zip(results.recordings, described, strict=True):
        parts[recording.participant].append(Section(title(recording.key), own))
    counts, groups = results.flags["participant"].value_counts(), results.groups
    sections = []
    for name, recorded in parts.items():
        labels = [name, groups[name], counted(counts[name], "flag") if name in counts else ""]
        sections.append(Section(" · ".join(filter(None, labels)), recorded, folded=True))
    return Section("Participants", ["Open a row for events, beliefs, fits and flags.", *sections])


def _recording_parts(
    recording: Recording, results: Results, fits: pd.DataFrame | None, flags: pd.DataFrame | None
) -> Iterator[Part]:
    if flags is not None:
        yield Bullets([f"Flag: {flag}." for flag in flags["flag"]])
    beliefs, caption = None, "Presses and outcomes."
    if not unfit_reason(recording) and (followed := _followed(recording, results, fits)):
        beliefs = trace(recording, *followed)
        caption = (
            f"As the paper's Figure 4, from {followed[0].name}: each action's belief about its own "
            "snack, and the background's about the free snack. Covariance, where the model has "
            "one, is positive when an action's belief moves with the background's."
        )
    if recording.blocks:
        name = file_name(f"sub-{recording.participant}", recording.key)
        yield plot(name, plot_participant(recording, beliefs), caption)
    if reason := unfit_reason(recording):
        yield f"Not fitted: {reason}."
    elif fits is not None:
        yield Table("", fits, "The paper's method.", parameter_headings(fits))


def _followed(
    recording: Recording, results: Results, fits: pd.DataFrame | None
) -> tuple[Model, Values] | None:
    """The best-supported pooled learner or, if none was fitted, the first of the paper's."""
    key = {"protocol": recording.protocol, "session": recording.session}
    if results.pooled and (best := results.pooled.best(key)):
        return best.model, best.shared[0]
    if fits is None or not (model := followed_model(results.models)):
        return None
    row = fits[fits["model"] == model.name].iloc[0].to_dict()
    return model, model.select(row, count_actions(recording.blocks))
