"""A protocol is a design: its settings, its table of blocks, and their counterbalancing."""

from dataclasses import dataclass
from itertools import permutations, product
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, Field, field_validator, model_validator

from .errors import InputError
from .log import check_name, microseconds
from .schedule import ACTIONS, Conditions
from .settings import Lowered, Number, Probability, Settings, read_rows, read_settings

BUILT_IN = Path(__file__).resolve().parents[1] / "conditions"
SNACKS = ("sweets", "crackers", "cookies")
NOTE_COLUMNS = ("notes", "note", "remarks", "comments", "comment")
MAX_BLOCKS = 200
MAX_BLOCK_SECONDS = 7200
MAX_ORDERED_LEVELS = 4
MAX_RATING_POINTS = 21
_NOT_DESIGN = {"blocks", "text", "pictures", "closing_seconds", "practice"}

Snack = Annotated[str, Lowered, Field(pattern=r"^[a-z][a-z0-9_-]{0,39}$")]


class BlockRow(Settings):
    """A row of the block table.

    ``free_snack`` is ``a`` or ``b``. With two actions, ``a`` is the snack of the action that is
    degraded first. With one, ``a`` is that action's own snack and ``b`` is the different one.
    """

    duration: Annotated[Number, Field(gt=0, le=MAX_BLOCK_SECONDS)]
    p_earn: Probability
    p_free: Probability
    free_snack: Annotated[Literal["a", "b"], Lowered]
    signalled: bool = False


class ProtocolSettings(Settings):
    """A protocol's YAML file."""

    blocks: str
    actions: Annotated[int, Field(ge=1, le=2)] = 2
    bin: Annotated[Number, Field(ge=0.1, le=60)] = 1.0
    snacks: Annotated[tuple[Snack, ...], Field(min_length=2, max_length=12)] = SNACKS
    liking: bool = True
    counterbalance_p_free: bool = False
    practice: bool = False
    rating_min: int = 1
    rating_max: int = 7
    rate_all_pairs: bool = False
    rating_seconds: Annotated[Number, Field(ge=4, le=600)] = 20.0
    pause_seconds: Annotated[Number, Field(ge=0, le=600)] = 3.0
    closing_seconds: Annotated[Number, Field(ge=0, le=600)] = 8.0
    text: str = ""
    pictures: str = ""

    @field_validator("snacks")
    @classmethod
    def _distinct(cls, snacks: tuple[str, ...]) -> tuple[str, ...]:
        if len({*snacks, "machine", "light"}) < len(snacks) + 2:
            raise ValueError("each must be listed once, and none may be called machine or light")
        return snacks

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
    """A checked design. Its name is its file's."""

    name: str
    path: Path
    settings: ProtocolSettings
    blocks: tuple[BlockRow, ...]

    @property
    def design(self) -> dict[str, Any]:
        """What a log records of it, and what must be the same for two runs to be pooled."""
        blocks = [block.model_dump() for block in self.blocks]
        return self.settings.model_dump(mode="json", exclude=_NOT_DESIGN) | {"blocks": blocks}

    @property
    def orders(self) -> list[dict[float, float]]:
        """Each order of the ``p_free`` levels, as the level that replaces the table's."""
        levels = sorted({block.p_free for block in self.blocks})
        orders = permutations(levels) if self.settings.counterbalance_p_free else [tuple(levels)]
        return [dict(zip(levels, order, strict=True)) for order in orders]


@dataclass(frozen=True)
class Cell:
    """One participant's place in the counterbalancing."""

    swapped: bool = False  # the second of the two snacks is the left action's
    first_degraded: str = "left"
    order: int = 1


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
    return sorted({path.stem for folder in _folders(kind) for path in folder.glob("*.yaml")})


def _folders(kind: str) -> tuple[Path, Path]:
    return Path(f"{kind}s"), BUILT_IN / f"{kind}s"


def load_protocol(name: str | Path) -> Protocol:
    """Read and check a protocol, given its path or its built-in name."""
    path = find_file("protocol", name)
    settings = read_settings(path, ProtocolSettings)
    table = path.parent / settings.blocks
    if not table.is_file():
        raise InputError(f"{path}: blocks is {settings.blocks}, but {table} does not exist.")
    rows = read_rows(table, _rows_of_whole_bins(settings.bin))
    blocks = tuple(BlockRow(**row.model_dump()) for row in rows)
    if not 0 < len(blocks) <= MAX_BLOCKS:
        raise InputError(f"{table}: {len(blocks)} blocks; there must be 1 to {MAX_BLOCKS}.")
    if settings.counterbalance_p_free and len({b.p_free for b in blocks}) > MAX_ORDERED_LEVELS:
        raise InputError(f"{table}: at most {MAX_ORDERED_LEVELS} p_free levels can be reordered.")
    protocol = Protocol(check_name(f"{path}: the file's name", path.stem), path, settings, blocks)
    _check_orders(protocol, table)
    return protocol


def _check_orders(protocol: Protocol, table: Path) -> None:
    """Reordering the levels of ``p_free`` must give nobody a block that the table lacks."""
    listed = set(protocol.blocks)
    for order, (number, row) in product(protocol.orders, enumerate(protocol.blocks, 1)):
        if row.model_copy(update={"p_free": order[row.p_free]}) not in listed:
            raise InputError(
                f"{table}, block {number}: counterbalance_p_free would run it with p_free "
                f"{order[row.p_free]:g} and p_earn {row.p_earn:g}, which the table lacks. "
                "Give every level of p_free the same kinds of block, or turn that setting off."
            )


def _rows_of_whole_bins(bin_seconds: float) -> type[BlockRow]:
    """A row as it is read: it may hold a note, and its error can name the table's row."""

    class Row(BlockRow):
        notes: str = Field("", validation_alias=AliasChoices(*NOTE_COLUMNS), exclude=True)

        @field_validator("duration")
        @classmethod
        def _whole_bins(cls, duration: float) -> float:
            if duration < bin_seconds or microseconds(duration) % microseconds(bin_seconds):
                raise ValueError(f"it must be a whole number of {bin_seconds:g} s bins")
            return duration

    return Row


def cells(protocol: Protocol) -> list[Cell]:
    """Every cell of the design."""
    degraded = ACTIONS[: protocol.settings.actions]
    orders = range(1, len(protocol.orders) + 1)
    return [Cell(s, d, o) for o, d, s in product(orders, degraded, (False, True))]


def plan_blocks(protocol: Protocol, cell: Cell, snacks: tuple[str, str]) -> list[Conditions]:
    """The conditions that a participant in ``cell`` meets, block by block."""
    sides = snacks[::-1] if cell.swapped else snacks
    earns = dict(zip(ACTIONS[: protocol.settings.actions], sides, strict=False))
    a, b = sides[::-1] if cell.first_degraded == "right" and len(earns) == 2 else sides
    p_free = protocol.orders[cell.order - 1]
    return [
        Conditions(
            duration=row.duration,
            bin=protocol.settings.bin,
            earns=earns,
            p_earn=row.p_earn,
            p_free=p_free[row.p_free],
            free_snack=a if row.free_snack == "a" else b,
            signalled=row.signalled,
        )
        for row in protocol.blocks
    ]
