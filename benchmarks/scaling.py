"""How the fit command's time and memory grow with participants and with the blocks' length.

python benchmarks/scaling.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from workloads import command, write_people

# isort: split
from vending.analysis.models.catalogue import PAPERS, POOLED


def main(scratch: Path) -> None:
    """Print each case as a multiple of the one that is a tenth of its size."""
    rows = "".join(f"1200,0.2,0.2,{snack}\n" for snack in "ABBAAB")
    (scratch / "long.csv").write_text(f"duration,p_earn,p_free,free_snack\n{rows}")
    (scratch / "long.yaml").write_text("blocks: long.csv\n")
    cases = {
        "30 people": (30, "exp1", "30 people"),
        "300 people": (300, "exp1", "30 people"),
        "3,000 people": (3000, "exp1", "300 people"),
        "30 people, 1,200 s blocks": (30, scratch / "long.yaml", "30 people"),
    }
    command("fit", write_people(scratch / "warm", 1), "--out", scratch / "out")
    measured = {}
    for index, (name, (count, protocol, smaller)) in enumerate(cases.items()):
        data = write_people(scratch / str(index), count, protocol)
        for family, models in (("pooled", POOLED), ("paper's", PAPERS)):
            words = [
                "fit",
                data,
                "--out",
                scratch / "out",
                "--models",
                ",".join(m.name for m in models),
            ]
            measured[name, family] = wall, memory = command(*words)
            print(
                f"{name:26} {family:8} {wall:6.1f} s, {memory:5.0f} MB: "
                f"{wall / measured[smaller, family][0]:.1f} times the time of {smaller}",
                flush=True,
            )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
