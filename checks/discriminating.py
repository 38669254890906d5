"""How often does the true learner reliably beat both rivals, in studies of 30 like the original?

    python checks/discriminating.py [STUDIES] [PROTOCOL ...]

It exits with 1 unless the first protocol reaches 90% for every learner. No search used this seed.
"""

import logging
import sys

from scipy.stats import binomtest

from vending.analysis import recover
from vending.task.protocol import load_protocol
from vending.task.timetable import timetable

LEARNERS = ["habit+kalman", "habit+prediction-error", "habit+tally"]
SEED, TARGET = 7, 0.9


def measure(protocol: str, studies: int) -> float:
    """Print each learner's share of reliable wins with its 95% interval, and return the lowest."""
    confusion = recover(protocol, LEARNERS, 30, SEED, studies=studies).confusion
    own = confusion[confusion["model"] == confusion["winner"]]
    print(f"{protocol}, {timetable(load_protocol(protocol)).seconds:g} s")
    for row in own.itertuples():
        wins = round(row.reliably * studies)
        low, high = binomtest(wins, studies).proportion_ci()
        print(f"  {row.model:23} {wins} of {studies} ({low:.0%} to {high:.0%})", flush=True)
    return own["reliably"].min()


if __name__ == "__main__":
    logging.disable()
    count = int(sys.argv[1]) if sys.argv[1:] else 100
    lowest = [measure(name, count) for name in sys.argv[2:] or ("discriminate", "exp1")]
    sys.exit(int(lowest[0] < TARGET))
