"""Where a visit stands, and so what its next run must do."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from ..counterbalancing import play_order
from ..design import differences, recorded_design
from ..errors import InputError
from ..flow.plan import SHOWN, Plan, Topic, blocks_before
from ..flow.steps import name_step
from ..protocol import Protocol
from .assignment import cell_of
from .correcting import block_numbers
from .doubts import name_visit
from .history import PastRun, blocks_done, blocks_spoilt, blocks_unrated

logger = logging.getLogger(__name__)

Ask = Callable[[str], bool]


class Standing(NamedTuple):
    """What a visit's runs have left. Unless ``kept``, they have nothing that binds the next."""

    kept: bool
    blocks: tuple[int, ...]  # still to play
    redo: Sequence[int]
    spoilt: dict[int, str]  # among those, with the fault
    lost: list[int]  # spoilt, and too late to play again
    unrated: dict[int, frozenset[Topic]]
    done: set[int]  # phases
    answered: dict[int, set[Topic]]


def take_stock(
    protocol: Protocol, earlier: Sequence[PastRun], redo: str, skip_intro: bool
) -> Standing:
    """A phase that ended is never shown again. One that did not is shown from its start."""
    kept = any(run.kept for run in earlier)
    again = block_numbers("--redo", redo, {block for run in earlier for block in run.finished})
    sound, closed = blocks_done(earlier).difference(again), _closed_blocks(protocol, earlier)
    for block in set(again).intersection(closed):
        raise InputError(f"--redo is {redo}, but {too_late([block])}")
    blocks = [block for block in range(1, len(protocol.blocks) + 1) if block not in sound]

    done: set[int] = set()
    answered: dict[int, set[Topic]] = {}
    # Whoever came before the first run that is kept may have been someone else.
    for run in earlier[next((at for at, run in enumerate(earlier) if run.kept), len(earlier)) :]:
        done.update(run.phases_ended)
        for phase, topic in run.answered:
            answered.setdefault(phase, set()).add(topic)
    if skip_intro or any(run.finished for run in earlier):
        done.update(
            number
            for number, phase in enumerate(protocol.phases, 1)
            if phase.kind in ("instructions", "quiz", "rating")
            and not blocks_before(protocol, number)
        )
    return Standing(
        kept,
        tuple(block for block in blocks if block not in closed),
        again,
        {block: why for block, why in blocks_spoilt(earlier).items() if block not in closed},
        [block for block in blocks if block in closed],
        {block: topics for block, topics in blocks_unrated(earlier).items() if block in sound},
        done,
        answered,
    )


def too_late(blocks: Collection[int]) -> str:
    """Why some blocks cannot be redone."""
    return (
        f"block {', '.join(map(str, blocks))} cannot be played again, since a snack has been "
        "devalued after it."
    )


def check_same_design(plan: Plan, last: PastRun) -> None:
    """Refuse to go on with other blocks than the visit began with."""
    protocol, cell = plan.protocol, plan.cell
    if changes := differences(recorded_design(last.header), protocol.design):
        raise InputError(
            f"{protocol.path} is not the design that {last.path} began: {'; '.join(changes)}. "
            "To go on, undo the change to the protocol."
        )
    if cell_of(last) != cell:
        raise InputError(f"--cell is not the cell that {last.path} began in. Leave it out.")
    old, new = (play_order(protocol, cell, run.header.seed or 0) for run in (last, plan))
    if old != new:
        raise InputError(f"--seed would change the order that {last.path} began. Leave it out.")


def offer_to_resume(plan: Plan, spoilt: Mapping[int, str], ask: Ask | None) -> None:
    """Unasked, go on only if nothing that is kept could be joined to a different person's."""
    fact = f"{plan.header.participant} has not completed {name_visit(plan.header)}."
    fact += "".join(f" Block {block} is {why}." for block, why in spoilt.items())
    steps = [f"finish the ratings of block {block}" for block in plan.unrated]
    steps += [f"play block {block} again" for block in spoilt]
    onward = []
    for step in sum(plan.timetable, ()):
        if step.kind == "blocks":
            onward += [f"block {block}" for block in step.blocks if block not in spoilt]
        elif step.phase and (plan.resumed or step.kind in SHOWN):
            onward.append(f"the start of phase {step.phase} ({name_step(step)})")
    rest = " and ".join([*steps, *(f"go on from {place}" for place in onward[:1])])
    if ask:
        if not ask(f"{fact} Is this the same person, to {rest}?"):
            raise InputError("Nothing was started. A new participant needs a new ID.")
    elif plan.resumed:
        raise InputError(f"{fact} To {rest} with the same person, add --resume.")
    else:
        logger.warning("%s No block was finished, so it resumes from block 1, in a new log.", fact)


def _closed_blocks(protocol: Protocol, earlier: Sequence[PastRun]) -> range:
    """Training cannot be had again once the devaluation that follows it has begun."""
    shown = (phase for run in earlier for phase in run.shown if phase <= len(protocol.phases))
    befores = (blocks_before(protocol, phase) for phase in shown)
    devaluing = (n for n in befores if any(row.devalued for row in protocol.blocks[n:]))
    return range(1, max(devaluing, default=0) + 1)
