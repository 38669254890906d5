"""BIDS names for runs: made from the log, or taken from the images that a data set holds."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...task.errors import InputError
from .runs import Run

Name = dict[str, str]  # BIDS entities in order, such as {"sub": "007", "task": "exp1", "run": "1"}
# The entities that tell one acquisition from another. Echoes and spaces share their events, and
# so do reconstructions, whose events then have no ``rec``.
ENTITIES = ("sub", "ses", "task", "acq", "ce", "rec", "dir", "run")
logger = logging.getLogger(__name__)


def stem(name: Name) -> str:
    """The start of a file's name."""
    return "_".join(f"{entity}-{label}" for entity, label in name.items())


def folder(name: Name) -> Path:
    """A participant's or session's folder."""
    return Path(*(f"{entity}-{name[entity]}" for entity in ("sub", "ses") if entity in name))


def entities(text: str) -> Name:
    """All the entities in a file's name."""
    return dict(part.split("-", 1) for part in text.split("_") if "-" in part)


def acquisition(name: Name) -> Name:
    """The entities that all images of one scan share."""
    return {entity: name[entity] for entity in ENTITIES if entity in name and entity != "rec"}


def is_chosen(name: Name, run: Run, among: Iterable[str] | None = None) -> bool:
    """Whether a name has what the run's ``bids_image`` asks, of all entities or ``among`` some."""
    asked = entities(run.facts.bids_image or "")
    return all(name.get(e) == label for e, label in asked.items() if among is None or e in among)


def own_names(runs: Sequence[Run]) -> dict[Run, Name]:
    """Each run's name from its log, less - and _, unless the user gave a label."""
    names: dict[Run, Name] = {}
    meanings: dict[tuple[str, str], str] = {}
    for run in runs:
        header, facts, name = run.header, run.facts, {}
        for entity, text, given, column in (
            ("sub", header.participant, facts.bids_subject, "bids_subject"),
            ("ses", header.session, facts.bids_session, "bids_session"),
            ("task", header.protocol, facts.bids_task, "bids_task"),
        ):
            if not (label := given or re.sub(r"[^A-Za-z0-9]", "", text)):
                continue
            name[entity] = label
            if given and entity != "sub":  # as visit 1 is one's drug and another's placebo
                continue
            if (other := meanings.setdefault((entity, label.lower()), text)) != text:
                raise InputError(
                    f"{other} and {text} would both be {entity}-{label}, as BIDS labels hold only "
                    f"letters and digits. Give one of them another {column} in a --scans table."
                )
        names[run] = name | {"run": facts.bids_run or str(header.run)}
    return _distinct(names)


def names_in(root: Path, runs: Sequence[Run], *, required: bool = False) -> dict[Run, Name]:
    """Each run's name, which for a scanned run is that of its image under ``root``.

    A run with no image keeps its own name, unless an image is ``required``.
    """
    spelt = {path.name[4:].lower(): path.name[4:] for path in root.glob("sub-*")}
    names = {
        run: name | {"sub": spelt.get(name["sub"].lower(), name["sub"])}
        for run, name in own_names(runs).items()
    }
    images: dict[str, dict[str, Name]] = defaultdict(dict)
    for pattern in ("sub-*/func/*_bold.nii*", "sub-*/ses-*/func/*_bold.nii*"):
        for path in sorted(root.glob(pattern)):
            whole = entities(path.name)
            name = {entity: whole[entity] for entity in ENTITIES if entity in whole}
            if {"sub", "task"} <= name.keys() and path.name.startswith("sub-"):
                own, shared = images[name["sub"].lower()], acquisition(name)
                own[stem(shared)] = name if own.get(stem(shared), name) == name else shared
    visits = defaultdict(list)
    for run in runs:
        if run.scan:
            visits[stem(names[run] | {"run": ""})].append(run)

    for visit in visits.values():
        name = names[visit[0]]
        theirs = list(images.get(name["sub"].lower(), {}).values())
        if found := _candidates(root, visit[0], name, theirs):
            names |= _pair(root, visit, found)
        elif required or images:
            missing = (
                f"{visit[0].label} has a log, but {root} has no image of "
                f"{stem({entity: name[entity] for entity in name if entity != 'run'})}"
            )
            if required:
                raise InputError(f"{missing}. To go on without it, give skip in a --scans table.")
            logger.warning(f"{missing} yet.")
    return _distinct(names)


def _candidates(root: Path, run: Run, name: Name, images: list[Name]) -> list[Name]:
    """Those of a participant's images that have this run's session and task."""

    def agree(entity: str, among: list[Name]) -> list[Name]:
        wanted = name.get(entity, "").lower()
        return [image for image in among if not wanted or image.get(entity, "").lower() == wanted]

    if images and not agree("task", images) and not run.facts.bids_task:
        raise InputError(
            f"{run.label} would be task-{name['task']}, but that participant's images in {root} "
            f"are of {_list(image['task'] for image in images)}. Say which it is with --task."
        )
    images = agree("task", images)
    if not any("ses" in image for image in images):
        return images
    if not agree("ses", images) and not run.facts.bids_session:
        raise InputError(
            f"{run.label} would be ses-{name['ses']}, but its images in {root} are "
            f"{_list(map(stem, images))}. Give its bids_session in a --scans table."
        )
    return agree("ses", images)


def _pair(root: Path, visit: list[Run], images: list[Name]) -> dict[Run, Name]:
    """Match a visit's logs to its images: as far as the user has said, and then in order."""

    def number(image: Name) -> int:
        return int(image["run"]) if image.get("run", "").isdecimal() else 1

    def fitting(run: Run) -> list[Name]:
        wanted = run.facts.bids_run
        chosen = (image for image in images if is_chosen(image, run, set(ENTITIES) - {"rec"}))
        return [image for image in chosen if not wanted or number(image) == int(wanted)]

    told = [run for run in visit if run.facts.bids_run or run.facts.bids_image]
    pairs = {run: fitting(run)[0] for run in told if len(fitting(run)) == 1}
    rest = [run for run in visit if run not in pairs]
    left = (image for image in images if image not in pairs.values())
    free = sorted((image for image in left if any(image in fitting(r) for r in rest)), key=number)
    series = {stem(acquisition(image) | {"run": ""}) for image in free}
    if rest and (len(rest) != len(free) or len(series) > 1 or any(r.facts.bids_run for r in rest)):
        raise InputError(
            f"the logs hold {_list(run.label for run in visit)}, but {root} holds "
            f"{_list(map(stem, images))}. In a --scans table, give each log's bids_run and "
            "bids_session, or its bids_image, such as acq-fast; or skip it."
        )
    return pairs | dict(zip(rest, free, strict=False))


def _distinct(names: dict[Run, Name]) -> dict[Run, Name]:
    owners: dict[str, Run] = {}
    for run, name in names.items():
        if (other := owners.setdefault(stem(name).lower(), run)) is not run:
            raise InputError(
                f"{other.label} and {run.label} would both be {stem(name)}. In a --scans table, "
                "give each its own bids_session or bids_run, or skip one."
            )
    return names


def _list(words: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(words))
