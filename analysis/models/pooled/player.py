"""A pooled model plays one block, by the terms and the learner that its fits use."""

import math
from typing import NamedTuple

import numpy as np

from ....task.rules import FREE, MEMORY_SIZE, PRESSES, Rules, begin_block
from ..addresses import Address
from ..compiling import compiled, compiled_leaf
from ..machine import close_bin, playing
from .habit import MICROTICK, TICK, new_memory, note_press, note_snack, when_terms, which_terms
from .ticks import NONE, learn, next_step


class Person(NamedTuple):
    """Someone's weights on the habit's terms and, for the learnt terms, on the learner's mind."""

    when: np.ndarray
    which: np.ndarray
    mind: np.ndarray
    lapse: float
    rule: Address
    parameters: np.ndarray


class Design(NamedTuple):
    """A block's conditions, as compiled code takes them. Lengths are in microseconds."""

    actions: int
    causes: int
    outcomes: int
    ticks: int
    rules: Rules


@playing
def play_block(
    person: Person, d: Design, draws: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The presses (time, action), the outcomes (time, snack, decision) and the last mind."""
    presses, outcomes = np.empty((d.ticks, 2), np.int64), np.empty((len(draws), 4), np.int64)
    memories, terms, width = new_memory(), np.empty(len(person.when)), len(person.mind)
    step, minds = np.zeros(d.causes + d.outcomes + 2), np.empty(2 * width)
    learn(person.rule, step[:0], person.parameters, minds, True)
    made = drawn = shown = decided = tick = 0
    memory = np.zeros(MEMORY_SIZE, np.int64)
    begin_block(d.rules, memory)
    while tick < d.ticks or decided < len(draws) or shown < drawn:
        m, now, belief = memories[0], tick * MICROTICK, _dot(person.mind, minds)
        when_terms(m, tick * TICK, d.ticks * TICK, terms)
        odds, lapse = _dot(person.when, terms), 0.0
        if d.actions == 1:
            odds, lapse = odds + belief, person.lapse
        pressing = tick < d.ticks and _chooses(odds, lapse, TICK / 2, rng)
        moment = now + (1 + int(rng.random() * (MICROTICK - 1)) if pressing else MICROTICK)
        pressed, first = NONE, shown
        for until in (moment, now + MICROTICK):
            while decided < len(draws) and (decided + 1) * d.rules.bin <= until:
                active = made > 0 and presses[made - 1, 0] >= decided * d.rules.bin
                latest, end = presses[made - 1, 1] if active else NONE, (decided + 1) * d.rules.bin
                bin_ = (0, 0, end, latest, NONE, draws[decided])
                drawn = close_bin(d.rules, memory, bin_, outcomes, drawn)
                decided += 1
            while shown < drawn and outcomes[shown, 0] < until:
                note_snack(m, outcomes[shown, 0] / 1e6)
                shown += 1
            if pressing and pressed == NONE:
                which_terms(m, moment / 1e6, terms)
                odds = _dot(person.which, terms) + belief
                pressed = 0 if d.actions == 1 or _chooses(odds, person.lapse, 0.5, rng) else 1
                note_press(m, moment / 1e6, 1.0 - 2 * pressed)
                presses[made, 0], presses[made, 1], made = moment, pressed, made + 1
                memory[PRESSES + pressed] += 1

        coming = shown < drawn and outcomes[shown, 0] - d.rules.bin < now + MICROTICK
        lit = d.rules.signalled and coming and outcomes[shown, 2] == FREE
        next_step(step, d.causes, tick, pressed, 0 if lit else NONE)
        for outcome in range(first, shown):
            step[d.causes + outcomes[outcome, 1]] += 1
        learn(person.rule, step, person.parameters, minds, False)
        for entry in range(width):
            minds[entry] = minds[width + entry]
        tick += 1
    return presses[:made].T.copy(), outcomes[:drawn].T.copy(), minds[:width]


@compiled_leaf
def _dot(weights: np.ndarray, terms: np.ndarray) -> float:
    total = 0.0
    for index in range(len(weights)):
        total += weights[index] * terms[index]
    return total


@compiled
def _chooses(odds: float, lapse: float, guess: float, rng: np.random.Generator) -> bool:
    return rng.random() < lapse * guess + (1 - lapse) / (1 + math.exp(min(-odds, 700.0)))
