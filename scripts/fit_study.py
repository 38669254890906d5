"""Write the study's population, which the pooled models start from.

python scripts/fit_study.py DIR    # DIR holds the imported study
"""

import sys

from vending.analysis import fit_pooled, read_logs
from vending.analysis.models.pooled.study import CREDIT, TABLE

if __name__ == "__main__":
    pooled, key = fit_pooled(read_logs(sys.argv[1])), ["model", "parameter"]
    people = pooled.estimates.pivot(index=key, columns="participant", values="estimate")
    people.columns = [f"person_{number}" for number in range(1, people.shape[1] + 1)]
    table = pooled.population.set_index(key)[["mean", "sd"]].join(people)
    text = table.to_csv(float_format="%.3g", lineterminator="\n")
    TABLE.write_text(f'"{CREDIT}"\n{text}', encoding="utf-8")
