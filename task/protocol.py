"""A protocol is a design: its settings, its phases and its table of blocks."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, permutations, product
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, ValidationInfo, field_validator, model_validator

from .block_table import LETTERS, BlockRow, fault, seam_fault
from .conditions import MAX_OUTCOMES
from .contrast import CUE_LABELS, FREE_LABELS, RANKS, Contrast, Declared
from .design import ALWAYS_STATED
from .errors import InputError
from .log import check_name
from .phases import Asked, Order, Phase
from .settings import Lowered, Number, Settings, locate, numbered_rows, read_settings

BUILT_IN = Path(__file__).resolve().parents[1] / "conditions"
SNACKS = ("sweets", "crackers", "cookies")
MAX_BLOCKS = 200
MAX_PHASES = 500
MAX_ORDERED_LEVELS = 4
MAX_ORDERS = 24
MAX_RATING_POINTS = 1001
_NOT_DESIGN = {"blocks", "text", "pictures", "closing_seconds", "practice"}
_USUAL_PHASES = (Phase(instructions=""), Phase(blocks=""))

Snack = Annotated[str, Lowered, Field(pattern=r"^[a-z][a-z0-9_-]{0,39}$")]
Gap = Annotated[Number, Field(ge=0, le=600)]


class ProtocolSettings(Settings):
    """A protocol's YAML file. docs/protocols.md explains the settings."""

    blocks: str
    actions: Annotated[int, Field(ge=1, le=2)] = 2
    bin: Annotated[Number, Field(ge=0.1, le=60)] = 1.0
    snacks: Annotated[tuple[Snack, ...], Field(min_length=1, max_length=12)] = SNACKS
    outcomes: Annotated[int, Field(ge=1, le=MAX_OUTCOMES)] = 2
    worth: dict[Snack, Annotated[Number, Field(gt=0, le=1000)]] = Field(default_factory=dict)
    liking: bool = True
    lock: bool = True
    counterbalance_p_free: bool = False
    order: Order = "listed"
    practice: bool = False
    rating_min: int = 1
    rating_max: int = 7
    rate_all_pairs: bool = False
    ask: Annotated[tuple[Asked, ...], Field(min_length=1)] = ("cause",)
    rating_seconds: Annotated[Number, Field(ge=4, le=600)] = 20.0
    pause_seconds: Gap = 3.0
    jitter_seconds: Gap = 0.0
    baseline_seconds: Gap = 0.0
    closing_seconds: Gap = 8.0
    contrast: Declared = ""
    phases: Annotated[tuple[Phase, ...], Field(max_length=MAX_PHASES)] = ()
    text: str = ""
    pictures: str = ""

    @model_validator(mode="before")
    @classmethod
    def _lone_snack(cls, given: Any) -> Any:
        snacks = given.get("snacks") if isinstance(given, dict) else None
        return {"outcomes": 1} | given if isinstance(snacks, list) and len(snacks) == 1 else given

    @field_validator("snacks")
    @classmethod
    def _distinct(cls, snacks: tuple[str, ...]) -> tuple[str, ...]:
        if len({*snacks, "machine", "light"}) < len(snacks) + 2:
            raise ValueError("each must be listed once, and none may be called machine or light")
        return snacks

    @field_validator("outcomes", "worth", "ask", "jitter_seconds")
    @classmethod
    def _agrees(cls, value: Any, info: ValidationInfo) -> Any:
        name, snacks = info.field_name, info.data.get("snacks")
        if name == "outcomes" and snacks and value > len(snacks):
            raise ValueError(f"snacks lists only {len(snacks)}")
        if name == "worth" and snacks and set(value) - set(snacks):
            raise ValueError(f"it may name only the snacks, which are {', '.join(snacks)}")
        if name == "ask" and len(set(value)) < len(value):
            raise ValueError("each must be listed once")
        if name == "jitter_seconds" and value > info.data.get("pause_seconds", value):
            raise ValueError("it cannot be longer than pause_seconds")
        return value

    @model_validator(mode="after")
    def _usable_scale(self) -> "ProtocolSettings":
        if not 0 < self.rating_max - self.rating_min < MAX_RATING_POINTS:
            raise ValueError(
                f"rating_min is {self.rating_min} and rating_max is {self.rating_max}; "
                f"the scale must rise, and have 2 to {MAX_RATING_POINTS} points"
            )
        return self

    @property
    def scale(self) -> range:
        """The points of the rating scale."""
        return range(self.rating_min, self.rating_max + 1)


@dataclass(frozen=True)
class Protocol:
    """A checked design. Its name is its file's.

    A *round* is a block, with those that follow it seamlessly.
    """

    name: str
    path: Path
    settings: ProtocolSettings
    blocks: tuple[BlockRow, ...]

    def __hash__(self) -> int:
        return hash(self.path)

    @cached_property
    def design(self) -> dict[str, Any]:
        """What a log records of it, and what must be the same for two runs to be pooled."""
        stated = self.settings.model_dump(mode="json", include=set(ALWAYS_STATED))
        stated |= self.settings.model_dump(mode="json", exclude=_NOT_DESIGN, exclude_defaults=True)
        return stated | {"blocks": [block.design for block in self.blocks]}

    @property
    def phases(self) -> tuple[Phase, ...]:
        """Its phases. With none listed, they are the usual instructions and every block."""
        return self.settings.phases or _USUAL_PHASES

    @property
    def rounds(self) -> int:
        """How many rounds it has."""
        return sum(not block.seamless for block in self.blocks)

    @cached_property
    def is_random(self) -> bool:
        """Whether a run's seed sets its order of blocks or cues, or its jitter."""
        orders = [phase.order or self.settings.order for phase in self.phases]
        jitters = [self.settings.jitter_seconds, *(phase.jitter for phase in self.phases)]
        return "shuffled" in orders or any(jitters) or any(row.cues for row in self.blocks)

    @cached_property
    def orders(self) -> list[dict[float | None, float | None]]:
        """Each order of the ``p_free`` levels, as the level that replaces the table's."""
        if not self.settings.counterbalance_p_free:
            return [{block.p_free: block.p_free for block in self.blocks}]
        levels = sorted({block.p_free or 0.0 for block in self.blocks})
        return [dict(zip(levels, order, strict=True)) for order in permutations(levels)]

    @cached_property
    def order_count(self) -> int:
        """How many orders there are to counterbalance. An odd Latin square needs its mirror too."""
        sizes = [len(self.rounds_of(phase)) for phase in self.phases if self._balances(phase)]
        return len(self.orders) * math.lcm(*(n * (1 + n % 2) for n in sizes))

    def rounds_of(self, phase: Phase) -> list[range]:
        """A phase's rounds as listed, each as a range of positions in ``blocks``."""
        rows = phase.rows(len(self.blocks))
        starts = [row for row in rows if not self.blocks[row].seamless]
        return [range(*ends) for ends in pairwise([*starts, rows.stop])]

    def is_rated(self, row: BlockRow) -> bool:
        """Whether ratings follow this block, if it ends its round."""
        return bool(row.offers(self.settings.actions)) if row.ratings is None else row.ratings

    def where(self, phase: int) -> str:
        """The file and row of the phase with this number, for an error."""
        return locate(self.path, "phases", str(phase - 1))

    def _balances(self, phase: Phase) -> bool:
        return (phase.order or self.settings.order) == "balanced" and len(self.rounds_of(phase)) > 1


def find_file(kind: str, name: str | Path) -> Path:
    """The YAML file of a ``protocol`` or ``rig``, given its path or its name.

    Inside a study folder, a name means the study's own copy before the built-in one.
    """
    for path in (Path(name), *(folder / f"{name}.yaml" for folder in _folders(kind))):
        if path.is_file():
            return path
    raise InputError(f"{kind} is {name}; it must be a file, or one of {', '.join(names(kind))}.")


def names(kind: str) -> list[str]:
    """The protocols or rigs that can be given by name from here."""
    return sorted({path.stem for folder in _folders(kind) for path in folder.glob("[!.]*.yaml")})


def _folders(kind: str) -> tuple[Path, Path]:
    return Path(f"{kind}s"), BUILT_IN / f"{kind}s"


def load_protocol(name: str | Path) -> Protocol:
    """Read and check a protocol, given its path or its built-in name."""
    path = find_file("protocol", name)
    settings = read_settings(path, ProtocolSettings)
    table = path.parent / settings.blocks
    if not table.is_file():
        raise InputError(f"{path}: blocks is {settings.blocks}, but {table} does not exist.")
    rows = numbered_rows(table, BlockRow)
    if not 0 < len(rows) <= MAX_BLOCKS:
        raise InputError(f"{table}: {len(rows)} blocks; there must be 1 to {MAX_BLOCKS}.")
    name = check_name(f"{path}: the file's name", path.stem)
    protocol = Protocol(name, path, settings, tuple(rows.values()))
    _check_phases(protocol)
    firsts = {phase.rows(len(rows)).start for phase in protocol.phases}
    for at, (number, row) in enumerate(rows.items()):
        before = None if at in firsts else protocol.blocks[at - 1]
        if cause := fault(row, dict(settings)) or seam_fault(before, row, settings.actions):
            raise InputError(f"{table}, row {number}: {cause}.")
    _check_orders(protocol, table)
    _check_contrast(protocol)
    return protocol


def _check_phases(protocol: Protocol) -> None:
    """Each block must be in one phase, and a phase may name only what there is."""
    count, played = len(protocol.blocks), set[int]()
    for number, phase in enumerate(protocol.phases, 1):
        rows, cause = phase.rows(count), ""
        if phase.kind == "blocks" and not 0 <= rows.start < rows.stop <= count:
            cause = f"blocks is {phase.name}, but the table has blocks 1 to {count}"
        elif twice := played.intersection(rows):
            cause = f"block {min(twice) + 1} is already in an earlier phase"
        elif phase.rating in ("cause", "confidence") and not played:
            cause = f"a rating of {phase.rating} needs a block before it"
        for letter in LETTERS[protocol.settings.outcomes :]:
            if f"{{{letter}}}" in phase.name:
                cause = f"there is no outcome {letter.upper()}; see the setting outcomes"
        if cause:
            raise InputError(f"{protocol.where(number)}: {cause}.")
        played.update(rows)
    for row in sorted(set(range(count)) - played):
        raise InputError(f"{locate(protocol.path, 'phases')}: block {row + 1} is in no phase.")


def _check_orders(protocol: Protocol, table: Path) -> None:
    """Reordering the levels of ``p_free`` must give nobody a block that the table lacks."""
    listed, reorders = set(protocol.blocks), protocol.settings.counterbalance_p_free
    if reorders and len({row.p_free for row in listed}) > MAX_ORDERED_LEVELS:
        raise InputError(f"{table}: at most {MAX_ORDERED_LEVELS} p_free levels can be reordered.")
    for order, (number, row) in product(protocol.orders, enumerate(protocol.blocks, 1)):
        if row.model_copy(update={"p_free": order[row.p_free]}) not in listed:
            earning = "" if row.p_earn is None else f" and p_earn {row.p_earn:g}"
            raise InputError(
                f"{table}, block {number}: counterbalance_p_free would run it with p_free "
                f"{order[row.p_free]:g}{earning}, which the table lacks. "
                "Give every level of p_free the same kinds of block, or turn that setting off."
            )
    if reorders and protocol.order_count > len(protocol.orders):
        raise InputError(
            f"{locate(protocol.path, 'counterbalance_p_free')}: counterbalance_p_free cannot go "
            "with a balanced order; keep one."
        )
    if protocol.order_count > MAX_ORDERS:
        raise InputError(
            f"{locate(protocol.path, 'order')}: a balanced order would need "
            f"{protocol.order_count} orders, and the limit is {MAX_ORDERS}. Shuffle the blocks, or "
            "balance them in phases of one size."
        )


def _check_contrast(protocol: Protocol) -> None:
    settings = protocol.settings
    acting = [(row, a) for row in protocol.blocks for a in row.offers(settings.actions)]
    known = {label for row, a in acting for label in (row.label, row.own("label", a)) if label}
    known.update(CUE_LABELS * any(row.cues for row, _ in acting))
    known.update(FREE_LABELS if any(any(row.free.values()) for row, _ in acting) else ["baseline"])
    chances = [{row.own("p_earn", a) for a in row.offers(settings.actions)} for row, _ in acting]
    known.update(RANKS * any(len(own - {None}) > 1 for own in chances))
    if settings.contrast and (cause := Contrast.parse(settings.contrast).lacks(known)):
        raise InputError(f"{locate(protocol.path, 'contrast')}: {cause}.")
