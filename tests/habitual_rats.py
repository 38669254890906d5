"""Simulated rats that never learn, but are far from constant. No model of ours made them."""

import numpy as np

from vending.analysis.rats.days import Day, Rat


def habitual_rat(seed, days=10, seconds=1800, trend=0.0, moods=0.0):
    """A rat that works in bouts, answers the feeder's click, and slows as it is fed.

    Its press rate grows by the factor e^``trend`` over its days, whatever they bring, and its two
    rates vary from day to day by ``moods`` on a log scale.
    """
    rng = np.random.default_rng(seed)
    pace, curiosity, bout = rng.uniform(0.4, 1.2), rng.uniform(0.05, 0.2), rng.uniform(8, 30)
    found = []
    for day in range(days):
        press, visit = np.exp(rng.normal(0, moods, 2)) * [
            pace * np.exp(trend * (day / days - 1)),
            curiosity,
        ]
        now, due, working, food, meals, events = 0.0, 0.0, False, False, 0, []
        while True:
            rates = [
                press * working * np.exp(-meals / 80),
                1.5 if food else visit * (1 if working else 0.3),
                1 / bout if working else 1 / 25,
            ]
            now += rng.exponential(1 / sum(rates))
            if now >= seconds:
                break
            kind = np.searchsorted(np.cumsum(rates), rng.random() * sum(rates))
            if kind == 2:
                working = not working
                continue
            events.append((now, kind))
            if kind == 0 and now >= due:
                events.append((now, 2))
                food, due = True, now + rng.exponential(_interval(day))
            eats = kind == 1 and food
            now += rng.gamma(4, 1.0 if eats else 0.06)
            food, meals = food and not eats, meals + eats
        found.append(_day(day, seconds, events))
    return Rat(f"rat{seed}", "all", tuple(found))


def ritual_rat(seed, days=10, seconds=1800):
    """A rat that presses a set number of times and then looks, and rests for long after a meal."""
    rng = np.random.default_rng(seed)
    usual, found = rng.integers(3, 8), []
    for day in range(days):
        now, due, events = 0.0, 0.0, []
        while now < seconds:
            for _ in range(usual + rng.integers(-1, 2)):
                now += rng.gamma(9, 0.06)
                events.append((now, 0))
                if fed := now >= due:
                    events.append((now, 2))
                    due = now + rng.exponential(_interval(day))
                    break
            now += rng.gamma(20, 0.03 if fed else 0.06)
            events.append((now, 1))
            now += rng.gamma(10, 1.5) if fed else rng.gamma(2, 2.5)
        found.append(_day(day, seconds, [event for event in events if event[0] < seconds]))
    return Rat(f"rat{seed}", "all", tuple(found))


def _interval(day):
    return (8, 15, 30, 60)[min(day, 3)]


def _day(index, seconds, events):
    times, kinds = np.transpose(events)
    times = (times * 100).astype(np.int64) * 10**4  # as a box with a 10 ms clock records them
    return Day(f"day-{index + 1}", seconds * 10**6, times, kinds.astype(int))
