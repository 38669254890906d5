"""A protocol's table of blocks, in which outcomes and actions go by letter.

Action A is the one that a participant's cell puts first, and outcome A is its own. B is the other.
"""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal
from unicodedata import normalize

from pydantic import AfterValidator, BeforeValidator, Field

from .conditions import COLOURS, tidy_label
from .log import microseconds
from .settings import Lowered, Number, Probability, Settings
from .tables import decimal_point

LETTERS = "abcd"
MAX_BLOCK_SECONDS = 7200
_ALWAYS_STATED = ("duration", "p_earn", "p_free", "free_snack", "signalled")
CueKind = tuple[tuple[str, ...], str]  # colours, and the letter of their outcome


def _schedule(text: str) -> str:
    match = re.fullmatch(r"([FV][RI])[ -]?(\d{1,4}(?:\.\d\d?)?) ?S?", decimal_point(text).upper())
    if not match:
        raise ValueError("it must be FR, VR, FI or VI and a number, such as VI 10")
    name, size = match[1], float(match[2])
    if size < (1 if name[1] == "R" else 0.1) or (name == "FR" and size % 1):
        raise ValueError("a ratio must be at least 1, a fixed one whole, and an interval above 0")
    return f"{name} {size:g}"


def _cues(text: Any) -> Any:
    """``red+green:A blue`` is two kinds of cue: a compound that brings A, and a lone colour."""
    if not isinstance(text, str):
        return text
    kinds = []
    for word in re.split(r"[\s,;]+", re.sub(r"\s*([+:])\s*", r"\1", text.lower().strip())):
        names, _, letter = word.partition(":")
        colours = tuple(names.split("+"))
        if set(colours) - set(COLOURS) or letter not in ("", *LETTERS):
            raise ValueError(
                f"write cues like red:A red+green:B blue, in the colours {', '.join(COLOURS)}"
            )
        kinds.append((tuple(c for c in COLOURS if c in colours), letter))
    return kinds


def _label(text: str) -> str:
    if (label := tidy_label(text)) != "_".join(normalize("NFC", text).lower().split()):
        raise ValueError("it must be up to 40 letters, digits, dots, +, - or _")
    return label


def _letters(text: Any) -> Any:
    return re.split(r"[\s,;+]+", text.lower()) if isinstance(text, str) else text


Letter = Annotated[Literal["a", "b", "c", "d"], Lowered]
Schedule = Annotated[str, AfterValidator(_schedule)]
Label = Annotated[str, AfterValidator(_label)]
Seconds = Annotated[Number, Field(ge=0, le=MAX_BLOCK_SECONDS)]


class BlockRow(Settings):
    """A row of the block table. docs/protocols.md explains the columns."""

    duration: Annotated[Seconds, Field(gt=0)]
    p_earn: Probability | None = None
    p_free: Probability | None = None
    free_snack: Letter | None = None
    signalled: bool = False
    actions: Annotated[Literal["both", "a", "b", "none"], Lowered] | None = None
    p_earn_a: Probability | None = None
    p_earn_b: Probability | None = None
    schedule: Schedule | None = None
    schedule_a: Schedule | None = None
    schedule_b: Schedule | None = None
    earns_a: Letter | None = None
    earns_b: Letter | None = None
    p_free_a: Probability | None = None
    p_free_b: Probability | None = None
    p_free_c: Probability | None = None
    p_free_d: Probability | None = None
    delay: Annotated[Number, Field(ge=0, le=60)] = 0.0
    cost: Annotated[Number, Field(ge=0, le=1000)] = 0.0
    lock: bool | None = None
    cues: Annotated[tuple[CueKind, ...], BeforeValidator(_cues)] = ()
    cue_seconds: Annotated[Seconds, Field(gt=0)] = 6.0
    cue_gap: Seconds = 6.0
    p_cued: Probability | None = None
    hidden: bool = False
    devalued: Annotated[tuple[Letter, ...], BeforeValidator(_letters)] = ()
    ratings: bool | None = None
    seamless: bool = False
    carry: bool = False
    label: Label | None = None
    label_a: Label | None = None
    label_b: Label | None = None

    @property
    def design(self) -> dict[str, Any]:
        """What a log records of it."""
        always = self.model_dump(include=set(_ALWAYS_STATED))
        return always | self.model_dump(mode="json", exclude_defaults=True)

    def offers(self, actions: int) -> str:
        """The letters of its actions, in a protocol that has this many."""
        return {None: "ab"[:actions], "both": "ab", "none": ""}.get(self.actions, str(self.actions))

    def own(self, column: str, action: str) -> Any:
        """One action's cell, such as ``p_earn_a``, or else the column that both share."""
        cell = getattr(self, f"{column}_{action}")
        return getattr(self, column, None) if cell is None else cell

    @property
    def free(self) -> dict[str, float]:
        """The chance of each free outcome, by its letter."""
        if self.p_free is not None:
            return {self.free_snack or "a": self.p_free}
        return {o: p for o in LETTERS if (p := getattr(self, f"p_free_{o}")) is not None}

    @property
    def showings(self) -> int:
        """How many cues it has room for, each after its gap."""
        return microseconds(self.duration) // microseconds(self.cue_gap + self.cue_seconds)


def fault(row: BlockRow, settings: Mapping[str, Any]) -> str:
    """Why a row is impossible under a protocol's settings, if it is."""
    checks = (_timing_fault, _earning_fault, _free_fault, _cue_fault, _letter_fault)
    return next((cause for check in checks if (cause := check(row, settings))), "")


def seam_fault(before: BlockRow | None, row: BlockRow, actions: int) -> str:
    """Why a row cannot follow the one ``before`` it in its phase with no sign, if it is to."""
    if not row.seamless:
        return ""
    if before is None:
        return "seamless is yes, but no block comes straight before this one"
    if before.ratings:
        return "seamless is yes, but the block before has ratings, which would show the change"
    if (before.offers(actions), before.hidden) != (row.offers(actions), row.hidden):
        return "seamless is yes, but a change of actions or of hidden would show"
    return ""


def _timing_fault(row: BlockRow, settings: Mapping[str, Any]) -> str:
    width = settings["bin"]
    for name in ("duration", *["cue_seconds", "cue_gap"] * bool(row.cues)):
        seconds = getattr(row, name)
        if 0 < seconds < width or microseconds(seconds) % microseconds(width):
            return f"{name} is {seconds:g}; it must be a whole number of {width:g} s bins"
    return ""


def _earning_fault(row: BlockRow, settings: Mapping[str, Any]) -> str:
    offered = row.offers(settings["actions"])
    if settings["actions"] == 1:
        for name in ("p_earn_b", "schedule_b", "earns_b", "label_b"):
            if getattr(row, name):
                return f"{name} is given, but the protocol has one action"
        if "b" in offered:
            return f"actions is {row.actions}, but the protocol has one action"
    for action in offered:
        for column in ("p_earn", "schedule"):
            if None not in (getattr(row, column), getattr(row, f"{column}_{action}")):
                return f"{column} and {column}_{action} are both given; keep one"
        chance, schedule = row.own("p_earn", action), row.own("schedule", action)
        if chance is None and schedule is None:
            return f"p_earn is missing; or give p_earn_{action}, or a schedule"
        if chance is not None and schedule:
            return f"action {action.upper()} has both a chance and a schedule; keep one"
    if row.ratings and not offered and "cause" in settings["ask"]:
        return "ratings is yes, but there is no action to rate"
    if row.cost and not settings["worth"]:
        return "a cost needs money: give the protocol a worth for its outcomes"
    return ""


def _free_fault(row: BlockRow, settings: Mapping[str, Any]) -> str:
    each = [name for o in LETTERS if getattr(row, name := f"p_free_{o}") is not None]
    if each and (row.p_free is not None or row.free_snack):
        return f"{each[0]} goes in place of p_free and free_snack; keep one or the other"
    if row.free_snack and row.p_free is None:
        return "p_free is missing"
    if row.p_free and not row.free_snack and settings["outcomes"] > 1:
        return "free_snack is missing"
    if settings["counterbalance_p_free"] and (row.p_free is None or not row.free_snack):
        return "counterbalance_p_free needs p_free and free_snack in every row"
    if (total := sum(row.free.values())) > 1 + 1e-9:
        return f"the free outcomes' chances add up to {total:g}; a bin holds only one"
    if row.signalled and (row.hidden or row.p_cued):
        return "signalled cannot go with hidden outcomes, or with cues that bring outcomes"
    return ""


def _cue_fault(row: BlockRow, settings: Mapping[str, Any]) -> str:
    paired = any(letter for _, letter in row.cues)
    if paired and row.p_cued is None:
        return "p_cued is missing: the chance of a cue's outcome in each bin, or 0 in a test"
    if row.p_cued and not paired:
        return "p_cued is given, but no cue has an outcome; write it like red:A"
    if len(row.cues) > row.showings:
        needed = len(row.cues) * (row.cue_gap + row.cue_seconds)
        return f"duration is {row.duration:g}, but its cues and their gaps need {needed:g} s"
    chances = [row.own("p_earn", action) or 0 for action in row.offers(settings["actions"])]
    if (total := (row.p_cued or 0) + max([sum(row.free.values()), *chances])) > 1 + 1e-9:
        return f"p_cued and the bin's other chances add up to {total:g}; it holds only one outcome"
    return ""


def _letter_fault(row: BlockRow, settings: Mapping[str, Any]) -> str:
    count = settings["outcomes"]
    named: dict[str, Iterable[str | None]] = {
        "free_snack": [row.free_snack],
        **{f"p_free_{letter}": [letter] for letter, p in row.free.items() if p and not row.p_free},
        "earns_a": [row.earns_a],
        "earns_b": [row.earns_b],
        "cues": [letter for _, letter in row.cues],
        "devalued": row.devalued,
    }
    for name, letters in named.items():
        for letter in sorted(set(filter(None, letters)) - set(LETTERS[:count])):
            return f"{name} names outcome {letter.upper()}, but the setting outcomes is {count}"
    return ""
