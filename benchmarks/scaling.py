"""How the fit command's time and memory grow with participants and with the blocks' length.

python benchmarks/scaling.py
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from workloads import command, write_people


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
        measured[name] = wall, memory = command("fit", data, "--out", scratch / "out")
        print(
            f"{name:26} {wall:6.1f} s, {memory:5.0f} MB: {wall / measured[smaller][0]:.1f} times "
            f"the time and {memory / measured[smaller][1]:.1f} times the memory of {smaller}",
            flush=True,
        )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(folder))
