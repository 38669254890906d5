"""A pooled model plays, by the terms and the learner that its fits use."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....task.conditions import MAX_OUTCOMES, Conditions
from ....task.rules import EARNED, FREE, MEMORY_SIZE, NONE, PRESSES, Rules, begin_block
from ..addresses import Address
from ..compiling import compiled, compiled_leaf
from ..machine import DECISION, ONSET, OUTCOME, OWNER, close_bin
from ..model import Played
from ..parameter import Values
from ..rule import Rule
from .beliefs import (
    BELIEF_WEIGHTS,
    RATING_BELIEFS,
    RATING_HABITS,
    RATING_NOISE,
    choice_terms,
    rating_habits,
    rating_terms,
)
from .habit import (
    MICROTICK,
    TICK,
    WHEN,
    WHICH,
    new_memory,
    note_press,
    note_snack,
    when_terms,
    which_terms,
)
from .rounds import Round, lay_out, shape_of
from .ticks import learn, learner, next_step

SIGNALLED = MAX_OUTCOMES  # the column of ``Scene.blocks`` after the outcomes' places


class Person(NamedTuple):
    """Someone's weights on the habit's terms and, in one block, on the learner's mind."""

    when: np.ndarray
    which: np.ndarray
    mind: np.ndarray
    lapse: float
    rule: Address
    parameters: np.ndarray


class Scene(NamedTuple):
    """A round under way. Times are microseconds from its start."""

    actions: int
    first_side: int
    hidden: bool
    causes: int
    showing: np.ndarray  # the cues in each of its ticks
    blocks: np.ndarray  # where the learner holds each block's outcomes, and whether it is signalled
    presses: np.ndarray  # rows of time and action
    won: np.ndarray
    counts: (
        np.ndarray
    )  # of the presses made and met by a bin, the outcomes won and shown, the ticks
    habit: np.ndarray
    schedule: np.ndarray
    step: np.ndarray
    terms: np.ndarray  # room to work in

    @classmethod
    def of(cls, own: Round, causes: int, outcomes: int) -> "Scene":
        """Before the round's first tick."""
        ticks, spare = own.edges[-1], [0] * MAX_OUTCOMES
        rows = [[*(own.places(c) + spare)[:SIGNALLED], c.signalled] for c in own.plan]
        return cls(
            *(len(own.sides), sum(own.sides[:1]), own.plan[0].hidden, causes),
            *(own.showing(ticks), np.array(rows), np.empty((ticks, 2), np.int64)),
            np.empty((sum(c.bins for c in own.plan), 4), np.int64),
            *(np.zeros(5, np.int64), new_memory(), np.zeros(MEMORY_SIZE, np.int64)),
            *(np.zeros(causes + outcomes + 2), np.empty(len(WHEN))),
        )


def play_blocks(
    rule: Rule,
    plan: Sequence[Conditions],
    draws: Sequence[np.ndarray],
    values: Values,
    lapse: float,
    rng: np.random.Generator,
) -> list[Played]:
    """Play one person's blocks. As in a fit, beliefs steer those that have the most actions."""
    own, learnt = [p.name for p in rule.parameters], (*BELIEF_WEIGHTS, *rule.term_names)
    when, which, parameters, weights, habits, rated = (
        np.array([values.get(name, 0) for name in names], float)
        for names in (WHEN, WHICH, own, learnt, RATING_HABITS, RATING_BELIEFS)
    )
    noise = values.get(RATING_NOISE.name, RATING_NOISE.default)
    design, most = shape_of(plan), max(len(c.earns) for c in plan)
    played, drawn, minds = list[Played](), iter(draws), np.empty(2 * learner(rule, design).width)
    for round_ in lay_out(plan):
        scene, steers, ends = Scene.of(round_, *design[:2]), len(round_.sides) == most, []
        for place, c in enumerate(round_.plan):
            mind = learner(rule, shape := round_.shape(c, design))
            if not (c.carry and (played or place)):
                learn(mind.code, minds[:0], parameters, minds, True)
            steering = weights @ choice_terms(mind, shape, round_, c) * steers
            person = Person(when, which, steering, steers * lapse, mind.code, parameters)
            block = (place, round_.starts[place], round_.edges[place + 1])
            _play(person, scene, block, c.rules, next(drawn), c.cued, minds, rng)
            ends.append(rated @ rating_terms(mind, shape, round_) @ minds[: mind.width])
        for place, (c, end) in enumerate(zip(round_.plan, ends, strict=True)):
            events = _events(scene, place, *round_.starts[place : place + 2])
            means = rating_habits(events[1], c) @ habits + rng.normal(0, noise, 2)
            played.append(Played._make([*events, (means[: len(end)] + end).tolist()]))
    return played


@compiled
def _events(s: Scene, place: int, start: int, end: int) -> tuple[np.ndarray, ...]:
    """A played block's presses and outcomes, as the first five of ``Played``."""
    presses, won = s.presses[: s.counts[0]], s.won[: s.counts[2]]
    made = presses[
        (presses[:, 0] >= start) & ((presses[:, 0] < end) | (place == len(s.blocks) - 1))
    ]
    own = won[won[:, OWNER] == place]
    free = own[:, DECISION] != EARNED
    return (
        made[:, 0] - start,
        made[:, 1].copy(),
        own[:, ONSET] - start,
        own[:, OUTCOME].copy(),
        free,
    )


@compiled_leaf
def _play(
    person: Person,
    s: Scene,
    block: tuple[int, int, int],
    rules: Rules,
    draws: np.ndarray,
    cued: np.ndarray,
    minds: np.ndarray,
    rng: np.random.Generator,
) -> None:
    """Play the round's next ``block``: its place, its start and the tick that ends it.

    The first half of ``minds`` is the learner's mind, before and after.
    """
    (place, start, last), ticks, presses, won, step = (
        block,
        len(s.showing),
        s.presses,
        s.won,
        s.step,
    )
    terms, width, final = s.terms, len(person.mind), place == len(s.blocks) - 1
    made, met, drawn, shown, tick = s.counts
    decided = 0
    begin_block(rules, s.schedule)
    while tick < last or decided < len(draws) or (final and shown < drawn):
        m, now = s.habit[0], tick * MICROTICK
        when_terms(m, tick * TICK, ticks * TICK, terms)
        odds, lapse = _dot(person.when, terms), 0.0
        if s.actions == 1:
            odds, lapse = odds + _dot(person.mind, minds), person.lapse
        pressing = tick < ticks and s.actions > 0 and _chooses(odds, lapse, TICK / 2, rng)
        moment = now + (1 + int(rng.random() * (MICROTICK - 1)) if pressing else MICROTICK)
        pressed, first = NONE, shown
        for until in (moment, now + MICROTICK):
            while decided < len(draws) and start + (decided + 1) * rules.bin <= until:
                end, latest = (decided + 1) * rules.bin, NONE
                while met < made and presses[met, 0] < start + end:
                    latest, met = presses[met, 1], met + 1
                    s.schedule[PRESSES + latest] += 1
                bin_ = (place, start, end, latest, cued[decided], draws[decided])
                count = close_bin(rules, s.schedule, bin_, won, drawn)
                drawn, decided = drawn if s.hidden else count, decided + 1
            while shown < drawn and won[shown, ONSET] < until:
                note_snack(m, won[shown, ONSET] / 1e6)
                shown += 1
            if pressing and pressed == NONE:
                which_terms(m, moment / 1e6, terms)
                odds = _dot(person.which, terms) + _dot(person.mind, minds)
                action = 0 if s.actions == 1 or _chooses(odds, person.lapse, 0.5, rng) else 1
                pressed = s.first_side + action
                note_press(m, moment / 1e6, 1.0 - 2 * pressed)
                presses[made, 0], presses[made, 1], made = moment, action, made + 1

        lit = s.showing[tick] if tick < ticks else 0
        for row in range(shown, drawn):
            if won[row, DECISION] == FREE and won[row, ONSET] - rules.bin < now + MICROTICK:
                lit |= s.blocks[won[row, OWNER], SIGNALLED]
        next_step(step, s.causes, tick, pressed, lit, s.hidden)
        for row in range(first, shown):
            step[s.causes + s.blocks[won[row, OWNER], won[row, OUTCOME]]] += 1
        learn(person.rule, step, person.parameters, minds, False)
        for entry in range(width):
            minds[entry] = minds[width + entry]
        tick += 1
    for index, count in enumerate((made, met, drawn, shown, tick)):
        s.counts[index] = count


@compiled_leaf
def _dot(weights: np.ndarray, terms: np.ndarray) -> float:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index] * terms[index]
    return total


@compiled_leaf
def _chooses(odds: float, lapse: float, guess: float, rng: np.random.Generator) -> bool:
    return rng.random() < lapse * guess + (1 - lapse) / (1 + math.exp(min(-odds, 700.0)))
