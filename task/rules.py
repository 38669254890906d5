"""Every schedule's rule, as plain scalar code. The window runs it, and simulations compile it.

For people, a block is cut into bins, and each is decided at its end from one uniform draw:

- The bin's latest press earns that action's outcome, by chance or when its schedule is met.
- With no press in the bin, an outcome may fall for free.
- Failing those, a cue that is showing may bring its own outcome, whatever was pressed.
- The lock-out: the bin after an outcome is won gives nothing. After a signalled one, two bins do.
- A delay moves an earned outcome later, and changes nothing else.
"""

import math
from typing import Any, NamedTuple

SCHEDULES = ("chance", "FR", "VR", "FI", "VI")
CHANCE, FIXED_RATIO, VARIABLE_RATIO, FIXED_INTERVAL, VARIABLE_INTERVAL = range(5)
DECISIONS = ("nothing", "earned", "free", "locked", "cued")
NOTHING, EARNED, FREE, LOCKED, CUED = range(5)
NONE = -1  # no press, or no outcome

# What a schedule remembers, as places in a row of whole numbers. The last two have one per action.
LOCK, PRESSES, DUE = 0, 1, 3
MEMORY_SIZE = 5
Memory = Any  # a list, or an array


class Rules(NamedTuple):
    """A block's conditions as numbers. Actions and outcomes are positions; times, microseconds."""

    bin: int
    schedules: tuple[int, int]
    sizes: tuple[float, float]  # each action's chance, or presses, or interval
    earns: tuple[int, int]
    p_free: tuple[float, float, float, float]  # of each outcome
    p_cued: float
    delay: int
    lock: bool
    signalled: bool


def begin_block(rules: Rules, memory: Memory) -> None:
    """Start the schedules afresh: the first outcome takes their usual size. A lock-out runs on."""
    for action in range(2):
        memory[PRESSES + action], memory[DUE + action] = 0, round(rules.sizes[action])


def decide_bin(
    rules: Rules, memory: Memory, end: int, latest: int, cued: int, draw: float
) -> tuple[int, int, int]:
    """Decide the bin that ends at ``end``. Returns the decision, its outcome and that one's onset.

    ``latest`` is the action of its latest press, and ``cued`` the outcome of the cue that showed in
    it. The ``memory`` must already count the bin's presses.
    """
    if memory[LOCK] > 0:
        memory[LOCK] -= 1
        return LOCKED, NONE, end

    chance = 0.0  # the draw is met by each possibility in turn, so their chances add up
    if latest != NONE:
        if rules.schedules[latest] == CHANCE:
            chance = rules.sizes[latest]
        if draw < chance or schedule_is_met(rules, memory, end, latest, draw):
            memory[LOCK] = rules.lock * 1
            return EARNED, rules.earns[latest], end + rules.delay
    else:
        for outcome, p_free in enumerate(rules.p_free):
            chance += p_free
            if draw < chance:
                memory[LOCK] = rules.lock * (1 + rules.signalled)
                return FREE, outcome, end + rules.signalled * rules.bin
    if cued != NONE and draw < chance + rules.p_cued:
        memory[LOCK] = rules.lock * 1
        return CUED, cued, end
    return NOTHING, NONE, end


def schedule_is_met(rules: Rules, memory: Memory, now: int, action: int, draw: float) -> bool:
    """Whether a pressed action's ratio or interval is met. If so, the ``draw`` sets the next."""
    schedule, size, due = rules.schedules[action], rules.sizes[action], memory[DUE + action]
    if schedule == CHANCE:
        return False
    if schedule == VARIABLE_RATIO and size > 1:  # as if each press won with a chance of 1 / size
        size = 1 + math.floor(math.log1p(-draw) / math.log1p(-1 / size))
    elif schedule == VARIABLE_INTERVAL:  # exponential: no moment is likelier than another
        size = -size * math.log1p(-draw)
    if schedule in (FIXED_RATIO, VARIABLE_RATIO):
        met, memory[DUE + action] = ratio(memory[PRESSES + action], due, round(size))
    else:
        met, memory[DUE + action] = interval(now, due, True, round(size))
    return met


# Each of these returns whether there is an outcome, and when the next is due.


def ratio(presses: int, due: int, size: int) -> tuple[bool, int]:
    """An outcome for every ``size`` presses. Those beyond it count toward the next.

    A bin pays once, so fast pressing must not bank outcomes that single presses collect later.
    """
    return (True, max(due + size, presses + 1)) if presses >= due else (False, due)


def interval(now: int, due: int, pressed: bool, size: int) -> tuple[bool, int]:
    """The first press after an interval earns an outcome, and starts the next interval."""
    return (True, now + size) if pressed and now >= due else (False, due)


def omission(now: int, due: int, pressed: bool, size: int) -> tuple[bool, int]:
    """An outcome for each spell of ``size`` with no press."""
    if pressed:
        return False, now + size
    return (True, now + size) if now >= due else (False, due)


def yoked(due: int, master_got_one: bool) -> tuple[bool, int]:
    """An outcome whenever another animal got one, whatever this one does."""
    return master_got_one, due
