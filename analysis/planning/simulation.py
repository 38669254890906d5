"""Model participants play a protocol."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import accumulate

import numpy as np

from ...task.conditions import Conditions
from ...task.counterbalancing import Cell, cells, plan_blocks
from ...task.errors import InputError
from ...task.log import MICROSECONDS, Event, Header
from ...task.protocol import Protocol
from ...task.schedule import Schedule, bin_draws, open_schedule
from ...task.timetable import Step, timetable
from ..data.recordings import Block, Recording
from ..models.model import Model
from ..models.pressing import Pressing

# ``bursts`` is Pressing.like of the 30 participants of Morris et al. (2017), pooled.
PRESSING = {"steady": Pressing(2 / 3, 1 / 3, 0), "bursts": Pressing(0.30, 0.24, 1.21)}
MAX_PARTICIPANTS = 10_000
Planned = tuple[list[Conditions], list[tuple[float, Step]]]
_cells = lru_cache(cells)


def simulate_recording(
    protocol: Protocol,
    index: int,
    model: Model,
    parameters: Mapping[str, float],
    seed: int,
    pressing: str | Pressing = "steady",
) -> Recording:
    """Participant number ``index`` (from 0) of the study that ``seed`` fixes, without a log."""
    own_seed = int(np.random.SeedSequence([seed, index]).generate_state(1)[0])
    (plan, clock), settings = _plan(protocol, index, own_seed), protocol.settings
    scale = (settings.rating_min, settings.rating_max)
    about = {"model": model.name, "parameters": dict(parameters), "rating_scale": scale}
    header = Header(
        f"{index + 1:03}",
        protocol.name,
        origin="simulation",
        blocks=len(plan),
        seed=own_seed,
        about=about | {"design": protocol.design},
    )
    starts = [start for start, step in clock if step.kind == "blocks"]
    blocks = play(plan, model, parameters, own_seed, pressing, scale, starts)
    if "cause" not in settings.ask:
        blocks = tuple(replace(block, ratings={}) for block in blocks)
    return Recording(header.participant, "", protocol.name, blocks, (header,))


def first_plan(protocol: Protocol) -> list[Conditions]:
    """The blocks of a protocol's first cell, which show what a model must be able to do."""
    return _plan(protocol, 0, 0)[0]


def play(
    plan: Sequence[Conditions],
    model: Model,
    parameters: Mapping[str, float],
    seed: int,
    pressing: str | Pressing = "steady",
    scale: tuple[float, float] = (1, 7),
    starts: Iterable[float] = (),
) -> tuple[Block, ...]:
    """Play some blocks, and rate them on the ``scale``.

    Each round begins at the next of the ``starts``, or else 20 s after the last one's tail.
    """
    if isinstance(pressing, str):
        if pressing not in PRESSING:
            raise InputError(f"pressing is {pressing}; it must be {' or '.join(PRESSING)}.")
        pressing = PRESSING[pressing]
    rng, blocks, rounds, (low, high) = np.random.default_rng([seed, 1]), [], iter(starts), scale
    played, end, free = model.play(plan, bin_draws(seed, plan), parameters, pressing, rng), 0.0, 0.0
    for number, (c, own) in enumerate(zip(plan, played, strict=True), 1):
        ratings = {
            pair: round(low + (high - low) * min(max(rating, 0), 1))
            for pair, rating in zip(c.earns.items(), own.ratings, strict=True)
            if c.ratings
        }
        start = end if c.seamless else next(rounds, free)
        blocks.append(Block(number, c, *own[:5], start=start, ratings=ratings))
        end, free = start + c.duration, start + c.duration + c.tail + 20
    return tuple(blocks)


def check_count(name: str, count: int, limit: int) -> None:
    """Refuse a count outside 1 to ``limit``."""
    if not 1 <= count <= limit:
        raise InputError(f"{name} is {count:,}; it must be between 1 and {limit:,}.")


def log_events(protocol: Protocol, index: int, recording: Recording) -> Iterator[Event]:
    """The rows of a simulated participant's log, from the first block or baseline to the last.

    Only causal ratings are simulated, so the other questions have no answers.
    """
    seed = recording.headers[0].seed or 0
    plan, clock = _plan(protocol, index, seed)
    for start, step in clock:
        blocks, end = [recording.blocks[n - 1] for n in step.blocks], start + step.seconds
        if step.kind == "blocks":
            yield from round_events(open_schedule(step.blocks, plan, seed, start), blocks)
        elif step.kind == "ratings":
            number, middle = blocks[0].number, (start + end) / 2
            yield Event(number, start, "rating_start")
            for (action, snack), rating in blocks[0].ratings.items():
                yield Event(number, middle, "rating", action, snack, value=rating)
            yield Event(number, end, "rating_end")
        elif step.phase:
            row = Event(None, start, "phase_start", value=step.phase, note=step.kind)
            yield row._replace(detail={"name": step.name})
            yield row._replace(time=end, event="phase_end")


def round_events(schedule: Schedule, blocks: Sequence[Block]) -> Iterator[Event]:
    """Give a model's presses to the task's own schedule, which makes the rows of the log."""
    presses = [
        (block.start + time / MICROSECONDS, list(block.conditions.earns)[action])
        for block in blocks
        for time, action in zip(block.press_times.tolist(), block.press_actions, strict=True)
    ][::-1]
    yield schedule.begin()
    while not schedule.finished:
        now = schedule.next_deadline
        while presses and presses[-1][0] < now:
            yield schedule.press(*presses.pop())
        yield from schedule.advance(now)


def _plan(protocol: Protocol, index: int, seed: int) -> Planned:
    """A participant's blocks, and each step of their scanner run with its start."""
    design = _cells(protocol)
    return _planned(protocol, design[index % len(design)], seed * protocol.is_random)


@lru_cache
def _planned(protocol: Protocol, cell: Cell, seed: int) -> Planned:
    steps = timetable(protocol, cell, seed, scanner=True).clocked
    starts = [round(start, 6) for start in accumulate((s.seconds for s in steps), initial=0.0)]
    snacks = protocol.settings.snacks[: protocol.settings.outcomes]
    return plan_blocks(protocol, cell, snacks, seed), list(zip(starts, steps, strict=False))
