"""Short logs as a scanner rig writes them: a model plays, and the task numbers the pulses."""

from dataclasses import replace

import numpy as np

from vending.analysis import read_logs
from vending.analysis.fmri import prepare_runs
from vending.analysis.models.catalogue import get_model
from vending.analysis.planning.simulation import play, round_events
from vending.task.conditions import Conditions
from vending.task.flow.pulses import Pulses
from vending.task.log import Event, Header, write_log
from vending.task.schedule import open_schedule

TR, FIRST_PULSE = 2.0, 10.0
TWO = [
    Conditions(40, 1, {"left": "sweets", "right": "crackers"}, 0.3, 0.3, free)
    for free in ("sweets", "crackers")
]
ONE = [
    Conditions(40, 1, {"left": "sweets"}, 0.3, 0.3, free)
    for free in ("sweets", "cookies", "cookies", "sweets")
]


def write(
    data,
    participant="007",
    *,
    plan=TWO,
    blocks=slice(None),
    dummies=0,
    stored=False,
    lost=(),
    extra=(),
    armed=0.0,
    tr=TR,
    cut=np.inf,
    scanner=True,
    seed=1,
    protocol="mine",
    **named,
):
    """Write a run whose scanner sends its first pulse at ``FIRST_PULSE``. Returns its first block's
    start. ``lost`` counts pulses from 0, ``extra`` gives times, and the log is ``cut`` at a time.
    """
    sent = [FIRST_PULSE + tr * n for n in range(2000) if n not in lost]
    counter = Pulses(TR, dummies, armed)
    pulses = [counter.count(time) for time in sorted([*sent, *extra])]
    start = next(row.time for row in pulses if row.event == "trigger" and not row.note)
    model = get_model("kalman")
    played = play(plan, model, model.complete({}, len(plan[0].earns)), seed)[blocks]
    played = tuple(replace(b, start=b.start - played[0].start + start) for b in played)
    rig = {"tr": TR, "dummy_pulses": dummies, "dummies_stored": stored} if scanner else {"tr": None}
    header = Header(participant, protocol, seed=seed, origin="simulation", about={"rig": rig})
    header = replace(header, **named)
    events = []
    for b in played:
        schedule = open_schedule([b.number], plan, seed, b.start)
        events += [*round_events(schedule, [b]), Event(b.number, schedule.end, "rating_start")]
        events += [
            Event(b.number, schedule.end + 10, "rating", *p, value=v) for p, v in b.ratings.items()
        ]
        events.append(Event(b.number, schedule.end + 20, "rating_end"))
    end = events[-1].time
    events += [row for row in pulses if row.time < end and scanner]
    events.append(Event(None, end + 5, "marker"))
    write_log(data, header, [row for row in events if row.time < cut])
    return start


def runs_in(data, **options):
    return prepare_runs(
        read_logs(data), jobs=1, **{"model": "kalman", "fixed": {"nu": 5, "k": 1}} | options
    )
