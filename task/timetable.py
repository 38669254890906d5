"""A run, step by step. Its length is known beforehand, whatever its jitter and order."""

import random
from collections.abc import Collection, Iterator
from itertools import accumulate, count
from typing import NamedTuple

from .conditions import TAIL_BINS
from .counterbalancing import Cell, play_order
from .errors import InputError
from .protocol import Protocol

READING_SECONDS = 20.0  # for instructions within a scan, unless they say otherwise
_CLOCKED = ("blocks", "ratings", "rest")  # the clock runs from the first of these to the last


class Step(NamedTuple):
    """One thing that a run shows.

    Attributes
    ----------
    kind
        A phase's kind; or ``baseline``, a ``pause`` before a round, or a round's ``ratings``.
    seconds
        Its length where it is timed. That of ``blocks`` includes the tail.
    phase
        Its number among the phases, or 0 for blocks and what goes with them.
    blocks, round
        The numbers, in order of play, of its blocks and of their round.
    again
        For a quiz, the name of the instructions to show again after a wrong answer.
    """

    kind: str
    seconds: float
    phase: int = 0
    name: str = ""
    blocks: tuple[int, ...] = ()
    round: int = 0
    again: str | None = None
    caption: str = ""
    jitter: float = 0.0


class Timetable(NamedTuple):
    """The steps that a scan must cover, and the self-paced ones before and after it."""

    before: tuple[Step, ...]
    clocked: tuple[Step, ...]
    after: tuple[Step, ...]

    @property
    def seconds(self) -> float:
        """The length of the clocked steps."""
        return round(sum(step.seconds for step in self.clocked), 6)


def timetable(
    protocol: Protocol,
    cell: Cell | None = None,
    seed: int = 0,
    *,
    blocks: Collection[int] | None = None,
    done: Collection[int] = (),
    scanner: bool = False,
    timed: bool = False,
) -> Timetable:
    """The steps of one run.

    Parameters
    ----------
    blocks, done
        For a resumed run, the blocks still to play, and the phases that are over.
    scanner, timed
        Whether a pulse starts the run, and whether every clocked step must keep to its time.
    """
    steps = [s for s in _steps(protocol, cell or Cell(), seed, blocks) if s.phase not in done]
    clocked = [at for at, step in enumerate(steps) if step.kind in _CLOCKED]
    if not any(step.kind == "blocks" for step in steps):
        return Timetable((), (), tuple(steps))
    before, during = steps[: clocked[0]], steps[clocked[0] : clocked[-1] + 1]
    for quiz in (step for step in during if timed and step.kind == "quiz"):
        raise InputError(
            f"{protocol.where(quiz.phase)}: a quiz repeats until it is passed, so on a timed rig "
            "it must come before the first block or rest, or after the last."
        )
    if scanner and protocol.settings.baseline_seconds:
        during.insert(0, Step("baseline", protocol.settings.baseline_seconds))
    return Timetable(tuple(before), _jittered(during, seed), tuple(steps[clocked[-1] + 1 :]))


def _steps(
    protocol: Protocol, cell: Cell, seed: int, wanted: Collection[int] | None
) -> Iterator[Step]:
    settings, numbers, rounds = protocol.settings, count(1), count(1)
    again, begun = None, False
    phases = zip(protocol.phases, play_order(protocol, cell, seed), strict=True)
    for place, (phase, played) in enumerate(phases, 1):
        usual = {"instructions": READING_SECONDS, "rating": settings.rating_seconds}
        seconds = phase.rest or phase.seconds or usual.get(phase.kind, 0.0)
        again = phase.name if phase.kind == "instructions" else again
        if not played:
            step = Step(phase.kind, seconds, place, phase.name, caption=phase.caption)
            yield step._replace(again=again if phase.quiz else None, jitter=phase.jitter)
        for rows in played:
            number, rated = next(rounds), protocol.is_rated(protocol.blocks[rows[-1]])
            table = {next(numbers): protocol.blocks[row] for row in rows}
            for blocks in _unbroken([n for n in table if wanted is None or n in wanted]):
                if begun:
                    pause, jitter = settings.pause_seconds, settings.jitter_seconds
                    yield Step("pause", pause, round=number, jitter=jitter)
                ends = accumulate(table[n].duration for n in blocks)
                last = max(end + table[n].delay for n, end in zip(blocks, ends, strict=True))
                yield Step("blocks", last + TAIL_BINS * settings.bin, blocks=blocks, round=number)
                if rated and blocks[-1] == max(table):
                    yield Step("ratings", settings.rating_seconds, blocks=blocks[-1:], round=number)
                begun = True


def _unbroken(numbers: list[int]) -> Iterator[tuple[int, ...]]:
    """Runs of consecutive numbers. A round is broken where only some of its blocks are redone."""
    starts = [at for at, number in enumerate(numbers) if number - 1 not in numbers]
    for first, last in zip(starts, [*starts[1:], len(numbers)], strict=False):
        yield tuple(numbers[first:last])


def _jittered(steps: list[Step], seed: int) -> tuple[Step, ...]:
    """Move each jittered gap by whole milliseconds that add up to nothing.

    Gaps of one jitter make up for each other. A lone one is made up for by a closing rest.
    """
    chance, jitters = random.Random(f"{seed} jitter"), [step.jitter for step in steps]
    for jitter in sorted(set(jitters) - {0}):
        if jitters.count(jitter) == 1:
            steps.append(Step("rest", jitter, jitter=jitter))
        gaps, reach = [at for at, s in enumerate(steps) if s.jitter == jitter], int(1000 * jitter)
        shifts = [chance.randint(-reach, reach) for _ in gaps[1::2]]
        shifts += [*(-shift for shift in shifts), *[0] * (len(gaps) % 2)]
        chance.shuffle(shifts)
        for at, shift in zip(gaps, shifts, strict=True):
            steps[at] = steps[at]._replace(seconds=round(steps[at].seconds + shift / 1000, 6))
    return tuple(steps)
