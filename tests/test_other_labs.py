"""Other labs' people get the whole analysis, and no number that rests on what is unknown."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from vending.analysis import InputError, analyse, import_events, read_logs, recordings, report
from vending.analysis.models.catalogue import get_model
from vending.analysis.planning.simulation import play
from vending.task.conditions import Conditions

PAGE = (Path(__file__).parents[1] / "docs" / "log-format.md").read_text("utf-8")
TWO = {"left": "juice", "right": "water"}
DEGRADED = [Conditions(60, 1, TWO, 0.3, 0.3, free) for free in [*TWO.values()] * 2]
UNEQUAL = [
    Conditions(60, 1, TWO, None, 0, p_earn_by_action=dict(zip(TWO, chances, strict=True)))
    for chances in [(0.5, 0.05), (0.05, 0.5)] * 2
]
ONE = [Conditions(60, 1, {"left": "juice"}, 0.4, p, "juice") for p in (0, 0.4) * 2]
MODELS = ["habit+kalman", "kalman", "static", "repeat"]


def imported(folder, plan, columns, more=""):
    """Ten learners' table, with only these optional columns, as ``read_logs`` gives it back."""
    model, rows = get_model("habit+kalman").adapted(plan), []
    for person in range(10):
        values = model.complete({"own": 12}, len(plan[0].earns))
        for b in play(plan, model, values, person):
            c = b.conditions
            own = {"participant": f"p{person}", "block": b.number, "group": "ab"[person % 2]}
            own |= {f"p_earn_{a}": c.chance(a) for a in c.earns} | {"p_free": c.p_free}
            own |= {f"rating_{action}": value for (action, _), value in b.ratings.items()}
            own["condition"] = "Free gifts" if c.p_free else "None"
            events = [(t, "LR"[a], "") for t, a in zip(b.press_times, b.press_actions, strict=True)]
            outcomes = zip(b.outcome_times, b.outcome_snacks, b.outcome_free, strict=True)
            events += [(t, c.outcomes[o], "free" if free else "earned") for t, o, free in outcomes]
            rows += [own | {"time": t / 1e6, "event": e, "source": s} for t, e, s in sorted(events)]
    table = pd.DataFrame(rows).filter(regex=f"^(participant|block|time|event|group|{columns})$")
    table.to_csv(folder / "lab.csv", index=False)
    sides = {"press": dict(zip(plan[0].earns, "LR", strict=False)), "reward": plan[0].earns}
    codes = "".join(f"{name}: {json.dumps(value)}\n" for name, value in sides.items())
    (folder / "map.yaml").write_text(f"species: human\nlength: 60\n{codes}{more}")
    import_events(folder / "lab.csv", folder / "logs", folder / "map.yaml")
    return read_logs(folder / "logs")


@pytest.mark.parametrize("plan", [DEGRADED, ONE], ids=["two", "one"])
def test_the_barest_table_gets_a_report_with_nothing_invented(plan, tmp_path):
    imported(tmp_path, plan, "")
    results = report(tmp_path / "logs", tmp_path / "out", models=MODELS, jobs=1)
    assert results.pooled.evidence["learns"].tolist() == [False, True]
    assert results.effects.query("primary")["measure"].tolist() == ["background"]
    assert set(results.fits["model"]) == {"kalman", "repeat"} and results.played.empty
    assert results.flags.empty and results.differences.mixed.empty
    assert results.tests["measure"].str.contains("_by_group").all()
    assert not results.pooled.estimates["parameter"].str.startswith("rating").any()
    blocks = pd.read_csv(tmp_path / "out" / "blocks.csv")
    unknown = ["p_earn", "p_free", "delta_p_programmed", "rating", "earned", "free"]
    assert blocks[unknown].isna().all().all() and blocks["outcomes"].notna().all()
    text = re.sub(r"<[^>]*>", " ", (tmp_path / "out" / "report.html").read_text("utf-8"))
    assert "No conditions are compared" in text and not re.search(r"\bnan\b|with probability", text)


@pytest.mark.parametrize(
    ("plan", "columns", "more", "measure", "contrast"),
    [
        (DEGRADED, "source|rating_.*", "", "share", "contingent − degraded"),
        (UNEQUAL, "p_earn_.*", "", "share", "better − worse"),
        (ONE, "condition", "contrast: none vs free gifts", "presses", "none − free_gifts"),
    ],
    ids=["sources", "chances", "labels"],
)
def test_whatever_the_table_tells_makes_a_contrast(
    plan, columns, more, measure, contrast, tmp_path
):
    results = analyse(imported(tmp_path, plan, columns, more), models=["habit"], jobs=1)
    tests = results.tests.set_index("measure")
    assert tests["contrast"][measure] == contrast
    assert tests["estimate"][measure] > 0 and tests["p"][measure] < 0.05
    assert measure in set(results.effects.query("primary")["measure"])
    assert ("delta_p" in tests.index) == ("rating" in tests.index) == ("source" in columns)


def test_one_block_with_no_free_outcome_leaves_the_others_their_tests(tmp_path):
    imported(tmp_path, DEGRADED, "source|p_.*")
    table = pd.read_csv(tmp_path / "lab.csv")
    fewer = table.query("not (participant == 'p0' and block == 1 and source == 'free')")
    fewer.to_csv(tmp_path / "lab.csv", index=False)
    import_events(tmp_path / "lab.csv", tmp_path / "fewer", tmp_path / "map.yaml")
    tests = analyse(read_logs(tmp_path / "fewer"), models=["habit"], jobs=1).tests
    assert "degraded_vs_outcomes" in set(tests["measure"])


def test_a_contrast_of_labels_that_the_table_lacks_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"map.yaml, row 5: .* label gifts; .* free_gifts"):
        imported(tmp_path, ONE, "condition", "contrast: none vs gifts")


def write_by_the_page(path, conditions):
    """Only what the page says: its example's columns, and the rows that it calls enough."""
    columns = re.search(r"```csv\n(.*)", PAGE)[1].split(",")
    named = {"participant": "007", "protocol": "ours"}
    header = named | {"origin": "import", "about": {"rating_scale": [0, 100]}}
    rows = [
        {"time": 0, "event": "run_start", "detail": json.dumps(header), "block": ""},
        {"time": 5, "event": "block_start", "detail": json.dumps(conditions)},
        *({"time": 5.25 + n, "event": "press", "action": "right"} for n in range(20)),
        {"time": 9, "event": "outcome", "outcome": "Juice"},
        {"time": 12, "event": "outcome", "outcome": "water"},
        *({"time": 65, "event": event} for event in ("block_end", "tail_end")),
        {"time": 70, "event": "rating", "action": "right", "outcome": "Juice", "value": 80},
    ]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        writer.writerows({"format_version": 2, "run": 1, "block": 1} | named | row for row in rows)


def test_another_program_can_write_a_log_from_the_page_alone(tmp_path):
    (tmp_path / "logs").mkdir()
    write_by_the_page(tmp_path / "logs" / "x.csv", {"duration": 60, "earns": {"right": "Juice"}})
    (tmp_path / "logs" / "y.csv").write_text(
        re.search(r"```csv\n(.*?)```", PAGE, re.S)[1].replace("007", "8")
    )
    ours, example = recordings(read_logs(tmp_path / "logs"))
    assert np.array_equal(ours.blocks[0].press_times, 250_000 + 10**6 * np.arange(20))
    assert (ours.blocks[0].ratings, ours.rating_scale) == ({("right", "juice"): 80}, (0, 100))
    assert len(example.blocks[0].outcome_times) == 1
    results = report(tmp_path / "logs" / "x.csv", tmp_path / "out", models=MODELS, jobs=1)
    assert results.fits["n_choices"].tolist() == [60, 60]


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"earns": {"right": "juice"}}, "duration: field required"),
        ({"duration": 60, "earns": {"right": "juice"}, "p_earn": 20}, "p_earn: .* less than"),
        ({"duration": 60, "earns": {"right": "juice"}, "p_ern": 1}, "p_ern: .* no such key"),
        ({"duration": 60, "earns": {"up": "juice"}}, "earns must name"),
        ({"duration": 60, "earns": {"right": "juice"}, "p_free": 0}, "outcome is water"),
    ],
)
def test_conditions_that_cannot_be_right_are_refused(tmp_path, conditions, message):
    write_by_the_page(tmp_path / "x.csv", conditions)
    with pytest.raises(InputError, match=f"participant 007, ours, block 1: .*{message}"):
        recordings(read_logs(tmp_path))
