"""What holds in one block, for one participant."""

import json
import math
import re
from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, field, fields, replace
from functools import cache, cached_property, lru_cache
from typing import Annotated, Any, NamedTuple
from unicodedata import normalize

import numpy as np
from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from .errors import InputError
from .log import MICROSECONDS, Event, microseconds
from .rules import CHANCE, FIXED_INTERVAL, NONE, SCHEDULES, Rules

ACTIONS = ("left", "right")
COLOURS = ("red", "green", "blue", "purple", "orange", "white")
MAX_OUTCOMES = 4
MAX_LABEL = 40
TAIL_BINS = 2
UNKNOWN = "unknown"
_ALWAYS_LOGGED = ("p_earn", "p_free", "free_snack", "signalled")

Chance = Annotated[float, Field(ge=0, le=1)] | None  # None where it is not known
Seconds = Annotated[float, Field(ge=0, le=1e7)]


class Cue(NamedTuple):
    """One showing of one or more colours, in seconds from the block's start."""

    onset: Seconds
    seconds: Seconds
    colours: tuple[str, ...]
    outcome: str = ""  # that it brings, or in a test stands for


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Conditions:
    """One block's design, as its ``block_start`` row records it. docs/log-format.md explains it."""

    duration: Annotated[Seconds, Field(gt=0)]
    bin: Annotated[Seconds, Field(ge=0.001)]
    earns: Mapping[str, str]  # each available action's outcome
    p_earn: Chance = None
    p_free: Chance = None
    free_snack: str = ""
    signalled: bool = False
    p_earn_by_action: Mapping[str, Chance] = field(default_factory=dict)
    p_free_by_outcome: Mapping[str, Chance] = field(default_factory=dict)
    schedules: Mapping[str, Annotated[str, Field(pattern=r"^[FV][RI] \d+\.?\d*$")]] = field(
        default_factory=dict
    )
    delay: Seconds = 0.0
    lock: bool = True
    cues: tuple[Cue, ...] = ()
    p_cued: Chance = 0.0
    hidden: bool = False
    cost: float = 0.0
    worth: Mapping[str, float] = field(default_factory=dict)
    devalued: tuple[str, ...] = ()
    ratings: bool = True
    seamless: bool = False
    carry: bool = False
    label: str = ""
    label_by_action: Mapping[str, str] = field(default_factory=dict)
    others: tuple[str, ...] = ()  # outcomes that came, where nothing says why

    @property
    def detail(self) -> dict[str, Any]:
        """What the log holds: all but the later fields that have their defaults."""
        defaults: dict[str, Any] = {
            f.name: {} if f.default is MISSING else f.default for f in fields(self)
        }
        return {
            name: value
            for name, value in asdict(self).items()
            if value != defaults[name] or name in ("earns", *_ALWAYS_LOGGED)
        }

    @property
    def bins(self) -> int:
        """The number of whole bins."""
        return microseconds(self.duration) // microseconds(self.bin)

    @property
    def tail(self) -> float:
        """The seconds after its end, in which its last outcome can show in full."""
        return TAIL_BINS * self.bin + self.delay

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        """All that it names: the actions' own, then the free ones, then the rest."""
        cued = (cue.outcome for cue in self.cues)
        named = (*self.earns.values(), self.free_snack, *self.free, *cued, *self.others)
        return tuple(dict.fromkeys(filter(None, named)))

    def chance(self, action: str) -> float:
        """An action's chance of earning in a bin. It is NaN if unknown, or under a schedule."""
        chance = self.p_earn_by_action.get(action, self.p_earn)
        return math.nan if chance is None else chance

    @cached_property
    def free(self) -> dict[str, float]:
        """The outcomes that fall for free, each with its chance, which is NaN if unknown."""
        chances = self.p_free_by_outcome or {self.free_snack: self.p_free}
        return {o: math.nan if p is None else p for o, p in chances.items() if o and p != 0}

    def condition(self, action: str) -> str:
        """``degraded`` if the action's own outcome falls free, ``contingent`` if only others do,
        ``baseline`` if none does, and ``unknown`` if the log does not say."""
        if not self.free:
            return "baseline" if self.p_free == 0 else UNKNOWN
        return "degraded" if self.earns.get(action) in self.free else "contingent"

    @property
    def degraded(self) -> str | None:
        """The action whose own outcome also falls for free, or ``both``."""
        actions = [action for action in self.earns if self.condition(action) == "degraded"]
        return "both" if actions[1:] else next(iter(actions), None)

    @property
    def name(self) -> str:
        """Its label or its first action's. Failing those, which action is degraded; or with one,
        whether the free outcome is its own."""
        labels = self.label_by_action
        if self.label or not self.earns:
            return self.label or "no_action"
        for action, label in labels.items():
            return (
                label if [*labels.values()].count(label) == len(self.earns) else f"{action}_{label}"
            )
        if UNKNOWN in map(self.condition, self.earns):
            return UNKNOWN
        if len(self.earns) == 1:
            same = self.degraded or self.free_snack in self.earns.values()
            return "same" if same else "different"
        return f"{self.degraded or 'neither'}_degraded"

    def delta_p(self, action: str) -> float:
        """An action's programmed contingency, or NaN. A signalled outcome takes nothing from it."""
        if self.condition(action) == UNKNOWN:
            return math.nan
        return self.chance(action) - (not self.signalled) * self.free.get(
            self.earns.get(action, ""), 0
        )

    def value(self, outcome: str) -> float:
        """What an outcome is worth: 0 if devalued, and else its money as a part of the best's."""
        best = max(self.worth.values(), default=1)
        return 0.0 if outcome in self.devalued else self.worth.get(outcome, best) / best

    def gain(self, event: Event) -> float:
        """The money that one of its rows adds. A press in the tail costs nothing."""
        if event.event == "press":
            return 0.0 if event.note == "tail" else -self.cost
        return self.worth.get(event.outcome, 0.0) if event.event in ("outcome", "hidden") else 0.0

    @property
    def known(self) -> bool:
        """Whether it says enough to be played again."""
        chances = [self.chance(action) for action in self.earns if action not in self.schedules]
        stated = self.p_free == 0 or bool(self.free)
        return stated and not self.others and not math.isnan(sum([*chances, *self.free.values()]))

    @cached_property
    def rules(self) -> Rules:
        """What ``rules.decide_bin`` takes, by position in ``earns`` and ``outcomes``."""
        actions = [(*self._schedule(a), self.outcomes.index(o)) for a, o in self.earns.items()]
        schedules, sizes, earns = zip(*[*actions, *[(CHANCE, 0.0, 0)] * 2][:2], strict=True)
        free = [float(self.free.get(name, 0)) for name in self.outcomes] + [0.0] * MAX_OUTCOMES
        return Rules(
            bin=microseconds(self.bin),
            schedules=schedules,
            sizes=sizes,
            earns=earns,
            p_free=(free[0], free[1], free[2], free[3]),
            p_cued=float(self.p_cued or 0),
            delay=microseconds(self.delay),
            lock=self.lock,
            signalled=self.signalled,
        )

    @cached_property
    def cued(self) -> np.ndarray:
        """For each bin, the position among ``outcomes`` of what the cue that shows in it brings."""
        cued, width = np.full(self.bins, NONE), microseconds(self.bin)
        for onset, seconds, _, outcome in self.cues:
            first, bins = microseconds(onset) // width, microseconds(seconds) // width
            cued[first : first + bins] = self.outcomes.index(outcome) if outcome else NONE
        return cued

    def _schedule(self, action: str) -> tuple[int, float]:
        if action not in self.schedules:
            return CHANCE, float(self.chance(action))
        name, size = self.schedules[action].split()
        schedule = SCHEDULES.index(name)
        return schedule, float(size) * (MICROSECONDS if schedule >= FIXED_INTERVAL else 1)


@lru_cache(maxsize=1024)
def read_conditions(detail: str) -> Conditions:
    """The conditions in a ``block_start`` row's detail. Another program may leave some unsaid."""
    try:
        c = _checker().validate_python({"bin": 1.0} | json.loads(detail))
    except ValidationError as error:
        fault = error.errors()[0]
        known = fault["type"] != "unexpected_keyword_argument"
        cause = fault["msg"].lower() if known else "the log format has no such key"
        raise InputError(f"{fault['loc'][0]}: {cause}") from None
    if set(c.earns) - set(ACTIONS) or not all(c.earns.values()):
        raise InputError("earns must name an outcome for left, for right, or for both")
    each = list(c.p_free_by_outcome.values())
    return replace(
        c,
        earns={action: c.earns[action].lower() for action in ACTIONS if action in c.earns},
        free_snack=c.free_snack.lower(),
        p_free=sum(filter(None, each))
        if c.p_free is None and each and None not in each
        else c.p_free,
        p_free_by_outcome={name.lower(): p for name, p in c.p_free_by_outcome.items()},
        carry=c.carry or c.seamless,
        label=tidy_label(c.label),
        label_by_action={action: tidy_label(label) for action, label in c.label_by_action.items()},
    )


def tidy_label(text: str) -> str:
    """A label in lower case, and safe in a file's name."""
    return re.sub(r"[^\w.+-]+", "_", normalize("NFC", text).strip().lower())[:MAX_LABEL]


@cache
def _checker() -> TypeAdapter[Conditions]:
    return TypeAdapter(Conditions)
