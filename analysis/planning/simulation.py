"""Model participants play a protocol."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ...task.conditions import TAIL_BINS, Conditions
from ...task.counterbalancing import cells, plan_blocks
from ...task.errors import InputError
from ...task.log import MICROSECONDS, Event, Header
from ...task.protocol import Protocol
from ...task.schedule import Schedule, bin_draws
from ..data.recordings import Block, Recording
from ..models.model import Model
from ..models.pressing import Pressing

# ``bursts`` is Pressing.like of the 30 participants of Morris et al. (2017), pooled.
PRESSING = {"steady": Pressing(2 / 3, 1 / 3, 0), "bursts": Pressing(0.30, 0.24, 1.21)}
MAX_PARTICIPANTS = 10_000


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
    design, settings = cells(protocol), protocol.settings
    plan = plan_blocks(
        protocol, design[index % len(design)], (settings.snacks[0], settings.snacks[1])
    )
    scale = (settings.rating_min, settings.rating_max)
    about = {"model": model.name, "parameters": dict(parameters), "rating_scale": scale}
    header = Header(
        f"{index + 1:03}",
        protocol.name,
        origin="simulation",
        blocks=len(plan),
        seed=own_seed,
        about=about,
    )
    gap = settings.rating_seconds + settings.pause_seconds
    blocks = play(plan, model, parameters, own_seed, pressing, scale, gap)
    return Recording(header.participant, "", protocol.name, blocks, (header,))


def play(
    plan: Sequence[Conditions],
    model: Model,
    parameters: Mapping[str, float],
    seed: int,
    pressing: str | Pressing = "steady",
    scale: tuple[float, float] = (1, 7),
    gap: float = 20.0,
) -> tuple[Block, ...]:
    """Play some blocks, and rate each on the ``scale``. ``gap`` seconds follow each one's tail."""
    if isinstance(pressing, str):
        if pressing not in PRESSING:
            raise InputError(f"pressing is {pressing}; it must be {' or '.join(PRESSING)}.")
        pressing = PRESSING[pressing]
    rng, blocks, start, (low, high) = np.random.default_rng([seed, 1]), [], 0.0, scale
    played = model.play(plan, bin_draws(seed, plan), parameters, pressing, rng)
    for number, (c, own) in enumerate(zip(plan, played, strict=True), 1):
        ratings = {
            pair: round(low + (high - low) * min(max(rating, 0), 1))
            for pair, rating in zip(c.earns.items(), own.ratings, strict=True)
        }
        blocks.append(Block(number, c, *own[:5], start=start, ratings=ratings))
        start += c.duration + TAIL_BINS * c.bin + gap
    return tuple(blocks)


def check_count(name: str, count: int, limit: int) -> None:
    """Refuse a count outside 1 to ``limit``."""
    if not 1 <= count <= limit:
        raise InputError(f"{name} is {count:,}; it must be between 1 and {limit:,}.")


def log_events(recording: Recording, rating_seconds: float = 20.0) -> Iterator[Event]:
    """Give the model's presses to the task's own schedule, which makes the rows of the log."""
    drawn = bin_draws(recording.headers[0].seed or 0, [b.conditions for b in recording.blocks])
    for block, draws in zip(recording.blocks, drawn, strict=True):
        c, actions = block.conditions, list(block.conditions.earns)
        schedule = Schedule(block.number, c, block.start, draws)
        times = (block.start + block.press_times / MICROSECONDS).tolist()
        presses = list(zip(times, block.press_actions.tolist(), strict=True))[::-1]
        yield schedule.begin()
        while not schedule.finished:
            now = schedule.next_deadline
            while presses and presses[-1][0] < now:
                time, action = presses.pop()
                yield schedule.press(time, actions[action])
            yield from schedule.advance(now)
        yield Event(block.number, now, "rating_start")
        for (rated, snack), rating in block.ratings.items():
            yield Event(
                block.number, now + rating_seconds / 2, "rating", rated, snack, value=rating
            )
        yield Event(block.number, now + rating_seconds, "rating_end")
