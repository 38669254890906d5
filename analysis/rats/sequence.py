"""The event-sequence model: the state is the last n events, and each has a table of values.

    Q(s, a) += alpha (r + gamma Q(s', a') - Q(s, a))

A state is a number in base 5, with the latest event as its last digit. A forgotten event is 0.
"""

import numpy as np

from ...task.log import microseconds
from .days import REWARDED, Day, Rat
from .models import Parameters, Timing, compiled, inlined
from .steps import EVENTS, PRESS, RD, WAIT, Course, Steps, join, magazine, td_error, with_waits

FO = -1
PROMPT = 100_000  # microseconds: an event this soon after a step is part of that step


@inlined
def remember(state: int, event: int, states: int) -> int:
    """The state after an event, among ``states`` = 5 ** n. Forgetting wipes all n."""
    return 0 if event == FO else (5 * state + event + 1) % states


@inlined
def learn(q: np.ndarray, p: Parameters, last: tuple[int, int], state: int, action: int) -> None:
    """Update the ``last`` state and action, now that the next are known."""
    q[last] += p.alpha * td_error(p.cost, last[1], q[last], p.gamma * q[state, action])


@inlined
def advantages(q: np.ndarray, state: int, food: bool) -> tuple[float, float]:
    """How much more pressing, and going to the magazine, are worth than waiting."""
    return q[state, PRESS] - q[state, WAIT], q[state, magazine(food)] - q[state, WAIT]


@compiled
def replay(
    steps: Steps, starts: np.ndarray, p: Parameters, rows: np.ndarray, out: np.ndarray
) -> None:
    """Learn from an animal's own steps, and put the advantages before its ``rows`` in ``out``."""
    q, row = np.zeros((steps.cue.max() + 1 if len(steps.cue) else 0, 4)), 0
    for day in range(len(starts) - 1):
        last = (0, WAIT)
        for i in range(starts[day], starts[day + 1]):
            state, action = int(steps.cue[i]), int(steps.action[i])
            if row < len(rows) and rows[row] == i:
                out[0, row], out[1, row] = advantages(q, state, steps.food[i])
                row += 1
            if i > starts[day]:
                learn(q, p, last, state, action)
            last = (state, action)


def course(rat: Rat, timing: Timing, memory: int) -> Course:
    """An animal's steps. The cue is the state's place among those that the animal met."""
    joined = join([day_steps(day, timing, memory) for day in rat.days])
    joined.steps.cue[:] = np.unique(joined.steps.cue, return_inverse=True)[1]
    return joined


def day_steps(day: Day, timing: Timing, memory: int) -> Steps:
    """A day's steps, with the state as cue.

    An event that the animal did not cause, a free reward or forgetting, also updates the values:
    the time before it is learnt as a wait. That wait is no choice.
    """
    wait, forget = microseconds(timing.wait), microseconds(timing.forget)
    acts = np.append(0, day.times[day.kinds != REWARDED])
    counts = np.diff(acts, append=day.duration) // wait
    nth = 1 + np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    time, action, food, _ = with_waits(day, np.repeat(acts, counts) + nth * wait)
    forgets = day.times[np.diff(day.times, append=day.duration) >= forget] + forget
    rewards = day.of(REWARDED)

    # At one time: wait, forgetting, the animal's actions, reward.
    times = np.concatenate([time, forgets, rewards])
    ranks = np.concatenate([np.where(action == WAIT, 0, 2), 0 * forgets + 1, 0 * rewards + 3])
    order = np.lexsort((ranks, times))
    times, ranks = times[order], ranks[order]
    chosen = ranks % 2 == 0
    actions, foods = np.full(len(times), WAIT, np.int8), np.zeros(len(times), bool)
    actions[chosen], foods[chosen] = action, food
    events = np.select([ranks == 1, ranks == 3], [FO, RD], actions)
    states = _states(events, ranks > 0, 5**memory)
    kept = chosen | (np.diff(times, prepend=0) > PROMPT)
    columns = times, actions, foods, chosen.astype(np.float32), states
    return Steps(*(column[kept] for column in columns))


def state_name(state: int, memory: int) -> str:
    """A state as the paper writes it, oldest event first: ``LP&RD``, ``FO&LP`` or ``FO``."""
    digits = np.base_repr(state, 5).zfill(memory) if state else "0"
    return "&".join(("FO", *EVENTS)[int(digit)] for digit in digits)


@compiled
def _states(events: np.ndarray, happened: np.ndarray, count: int) -> np.ndarray:
    before, state = np.empty(len(events), np.int64), 0
    for i in range(len(events)):
        before[i] = state
        if happened[i]:
            state = remember(state, events[i], count)
    return before
