"""How often the rat report says that rats learn: ``python checks/rat_verdicts.py [--rats 24]``.

Each kind of simulated rat is judged in studies of 8, and all together. It fails if a whole kind
that does not learn is said to, or one that learns is not.
"""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from vending.analysis import fit_pooled
from vending.analysis.rats import hold_out_days, schedules, weigh_learning
from vending.analysis.rats.days import Rat
from vending.analysis.rats.learners import STEP
from vending.analysis.rats.simulation import Learner, as_day, lives

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from habitual_rats import habitual_rat, ritual_rat

STUDY = 8


def played(model, seed, **values):
    return replace(next(lives(Learner.named(model, values), 1, seed)).rat, name=f"rat{seed}")


def frozen(model, seed):
    """A rat that acts on values which it had learnt before the study, and never changes them."""
    rng, learner = np.random.default_rng(seed), Learner.named(model, {"beta": 4})
    learnt = learner.naive()
    for _, schedule in schedules.training(STEP, rng)[:5]:
        _, learnt = learner.play(learnt, schedule, rng)
    learner = Learner.named(model, {"beta": 4, "alpha": 0})
    boxes = (learner.play(learnt, own, rng)[0] for _, own in schedules.training(STEP, rng))
    return Rat(f"rat{seed}", "all", tuple(as_day(*pair) for pair in enumerate(boxes)))


LEARNERS = {
    "sequence-1": partial(played, "sequence-1"),
    "sequence-2, slow": partial(played, "sequence-2", alpha=0.02, beta=5),
    "factorized+bias": partial(played, "factorized+bias"),
}
OTHERS = {
    "sequence-1, alpha 0": partial(played, "sequence-1", alpha=0),
    "factorized+bias, alpha 0": partial(played, "factorized+bias", alpha=0),
    "sequence-2, frozen": partial(frozen, "sequence-2"),
    "factorized+bias, frozen": partial(frozen, "factorized+bias"),
    "bouts, moods": partial(habitual_rat, moods=0.4),
    "bouts, trend": partial(habitual_rat, moods=0.2, trend=1.5),
    "rituals": ritual_rat,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rats", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a part of the kinds' names")
    parser.add_argument("--pooled", action="store_true", help="judge the pooled models instead")
    arguments, right = parser.parse_args(), []
    for kind, make in (LEARNERS | OTHERS).items():
        if arguments.only not in kind:
            continue
        rats = [make(1000 * arguments.seed + index) for index in range(arguments.rats)]
        if arguments.pooled:  # they are not these learners, so only a false yes is a failure
            studies = [rats[first : first + STUDY] for first in range(0, len(rats), STUDY)]
            said = sum(fit_pooled(study).evidence["learns"].any() for study in studies)
            print(f"{kind}: {said} of {len(studies)} studies learn.", flush=True)
            right.append(kind in LEARNERS or not said)
            continue
        days = hold_out_days(rats)
        studies = [
            days[days["participant"].isin([rat.name for rat in rats[first : first + STUDY]])]
            for first in range(0, len(rats), STUDY)
        ]
        said = sum(weigh_learning(study)["learns"].any() for study in studies)
        table = weigh_learning(days).query("model.str.contains('+', regex=False)")
        gains = ", ".join(
            f"{r.model} {r.gain / r.animals:+.1f}{'*' * r.learns}" for r in table.itertuples()
        )
        print(f"{kind}: {said} of {len(studies)} studies learn. Gain per rat: {gains}", flush=True)
        right.append(table["learns"].any() == (kind in LEARNERS))
    sys.exit(not all(right))


if __name__ == "__main__":
    main()
