"""The models again, slowly and in matrix form, with no code shared with the package."""

import numpy as np

from vending.analysis.data.recordings import Block
from vending.task.conditions import Conditions

SECOND = 10**6
WAIT = 2


def block(presses, outcomes, *, bins=10, width=1.0, actions=2, signalled=False, number=1):
    """A block from (microseconds, action) presses and (microseconds, snack, free) outcomes."""
    earns = dict(list({"left": "a", "right": "b"}.items())[:actions])
    conditions = Conditions(bins * width, width, earns, 0.2, 0.2, "a", signalled)
    p = np.array(sorted(set(presses)), np.int64).reshape(-1, 2)
    o = np.array(sorted(outcomes), np.int64).reshape(-1, 3)
    return Block(number, conditions, p[:, 0], p[:, 1], o[:, 0], o[:, 1], o[:, 2].astype(bool))


def steps(b, k, before=np.inf):
    """[action, outcome] for each step, from the events before a time."""
    width = round(b.conditions.bin * SECOND)
    events = [(t, 1 + a, a) for t, a in zip(b.press_times, b.press_actions, strict=True)]
    pressed = {t // width for t in b.press_times}
    outcomes = zip(b.outcome_times, b.outcome_snacks, b.outcome_free, strict=True)
    events += [(t, 3, s) for t, s, free in outcomes if not (free and b.conditions.signalled)]
    events = [event for event in events if event[0] < before]
    ends = [(s + 1) * width for s in range(b.conditions.bins) if s not in pressed]
    events += [(end, 0, WAIT) for end in ends if end <= before]

    made, press, press_time = [], None, None
    for time, kind, what in sorted(events, key=lambda event: event[:2]):
        if kind < 3:
            made.append([what, None])
            if kind:
                press, press_time = made[-1], time
        elif press and press[1] is None and time - press_time <= round(k * SECOND):
            press[1] = what
        elif made and made[-1] == [WAIT, None]:
            made[-1][1] = what
        else:
            made.append([WAIT, what])
    return made


def beliefs(made, model, p):
    """The beliefs before each step, and after the last."""
    m, c = np.full((3, 2), 1 / 3 if model == "mbrl" else 0.0), np.eye(3)
    history = [m]
    for action, outcome in made:
        a, o = np.array([action == 0, action == 1, 1.0]), 1.0 * (np.arange(2) == outcome)
        if model == "mbrl":
            m = m + p["alpha"] * np.outer(np.arange(3) == action, o - m[action])
        elif model == "prediction-error":
            m = m + p["alpha"] * np.outer(a, o - m.T @ a)
        else:
            s = p["nu"] + a @ c @ a
            m = m + np.outer(c @ a, o - m.T @ a) / s
            c = c - np.outer(c @ a, a @ c) / s + p.get("drift", 0) * np.eye(3)
        history.append(m)
    return history


def nll(blocks, model, p):
    total, rule = 0.0, model.removesuffix("+repeat")
    for b in blocks:
        width, choices = round(b.conditions.bin * SECOND), []  # (chosen, log odds for it)
        if len(b.conditions.earns) == 2:
            made = steps(b, p["k"])
            for (action, _), m in zip(made, beliefs(made, rule, p), strict=False):
                if action != WAIT:
                    choices.append((action, p["tau"] * (m[action].max() - m[1 - action].max())))
        else:
            for s in range(b.conditions.bins):
                q = beliefs(steps(b, p["k"], before=s * width), rule, p)[-1][0, 0]
                pressed = s in b.press_times // width
                choices.append((pressed, (p["tau"] * q + p["bias"]) * (1 if pressed else -1)))
        for index, (chosen, odds) in enumerate(choices):
            repeat = 0 if index == 0 else 1 if chosen == choices[index - 1][0] else -1
            total += np.logaddexp(0, -odds - p.get("rho", 0) * repeat)
    return total
