import base64
import html
import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from pytest import approx

from vending.analysis import analyse, report, simulate
from vending.analysis.cli import main
from vending.analysis.reporting.findings import behaviour_findings, findings
from vending.task.conditions import Conditions
from vending.task.errors import InputError
from vending.task.log import Event, Header, write_log
from vending.task.schedule import Schedule, bin_draws

GROUP = "<b>$x$ & co"


def text_of(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    return html.unescape(re.sub(r"<style>.*</style>|<[^>]*>", " ", page, flags=re.DOTALL))


def check_page(folder):
    """Every link leads to a file, every figure is that file, and no gap shows as a word."""
    page = (folder / "report.html").read_text(encoding="utf-8")
    links = re.findall(r'class="file" href="([^"]*)"', page)
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("[!.]*.*")}
    assert files == {"report.html", *links}
    embedded = [base64.b64decode(svg) for svg in re.findall(r'base64,([^"]*)"', page)]
    saved = [(folder / link).read_text(encoding="utf-8") for link in links if link.endswith("svg")]
    assert [svg.decode() for svg in embedded] == saved
    for svg in embedded:
        ElementTree.fromstring(svg)
    assert not re.findall(r"\b(?:nan|NaN|None|inf)\b|= –", text_of(folder))


def play(data, name, presses, *, session="", rating=None, blocks=2, planned=2, **conditions):
    """Write the log of someone who presses ``presses`` in turn, once every 2.5 s."""
    design = {"duration": 20, "bin": 1, "p_earn": 0.5, "p_free": 0.5, "free_snack": "a"}
    c = Conditions(**design | {"earns": {"left": "a", "right": "b"}} | conditions)
    events = []
    for number in range(1, planned + 1):
        schedule = Schedule(number, c, 30.0 * number, bin_draws(len(presses) + number, [c])[0])
        events.append(schedule.begin())
        if number > blocks:
            break
        for step in range(1, 50):
            now = schedule.start + step / 2
            events += schedule.advance(now)
            if presses and step % 5 == 0 and step < 2 * c.duration:
                action = {"l": "left", "r": "right"}[presses[step // 5 % len(presses)]]
                events.append(schedule.press(now + 0.1, action))
        values = rating or (None, None)
        for (action, snack), value in zip(c.earns.items(), values, strict=False):
            events.append(Event(number, now, "rating", action, snack, value=value))
    write_log(data, Header(name, "mine", session, blocks=planned, started=name), events)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Three protocols with unequal numbers, two groups and an exclusion, by the command line."""
    folder = tmp_path_factory.mktemp("report")
    for protocol, count in (("exp1", 6), ("exp1-signalled", 2), ("exp2", 4)):
        simulate(protocol, "kalman", count, 1, folder / "data", {"tau": 30})
    rows = [f"00{n},{GROUP if n % 2 else 'control'},," for n in range(1, 6)]
    rows = ["participant,group,exclude,reason", *rows, "006,,yes,=fell asleep"]
    (folder / "people.csv").write_text("\n".join(rows))
    options = ["--participants", folder / "people.csv", "--out", folder / "out"]
    options += ["--models", "habit+kalman,kalman,static,kalman+repeat,repeat"]
    main(["report", *map(str, [folder / "data", *options])])
    return folder / "out"


def test_the_page_is_whole(written):
    check_page(written)
    assert GROUP in text_of(written)
    assert "<b>" not in (written / "report.html").read_text(encoding="utf-8")
    for name in ("figure2_exp1", "figure3_exp1", "figure6_exp2", "sub-001_exp2", "groups_exp1"):
        assert (written / "figures" / f"{name}.svg").is_file()


def test_protocol_and_measure_pick_out_one_test(written):
    tests = pd.read_csv(written / "tests.csv").set_index(["protocol", "measure"]).sort_index()
    assert tests.index.is_unique
    for measure in ("rating", "presses", "share"):
        assert list(tests.loc[("exp1", measure), ["test", "df"]]) == ["paired t", 4]
    assert tests["statistic"]["exp1", "share"] > 0
    assert tests["test"]["exp2", "presses_interaction"] == "ANOVA F"
    weight = tests.loc["exp1", "background_by_group"]
    assert weight["p"] <= weight["p_holm"] and "kalman_tau_by_group" not in tests.loc["exp1"].index


def test_an_excluded_participant_is_listed_and_nowhere_else(written):
    assert "=fell asleep" in text_of(written)
    for path in written.glob("*.csv"):
        assert (path.name == "exclusions.csv") == bool(
            re.search("(?m)(^|,)006,", path.read_text("utf-8"))
        )
    assert not list(written.glob("figures/sub-006*"))


def test_methods_state_the_logs_own_settings(tmp_path):
    play(tmp_path / "data", "a", "lrr", rating=(2, 5), p_earn=0.7)
    report(tmp_path / "data", tmp_path / "out", models=["mbrl"])
    check_page(tmp_path / "out")
    text = text_of(tmp_path / "out")
    assert "2 blocks of 20 s" in text and "probability 0.7" in text and "fitted mbrl to" in text
    assert "5.00 for the contingent action and 2.00 for the degraded one (not tested" in text


def test_awkward_participants_are_flagged(tmp_path):
    data = tmp_path / "data"
    play(data, "idle", "")
    play(data, "onesided", "l", rating=(4, 4))
    play(data, "stopped", "lr", blocks=1)
    play(data, "unstarted", "lr", blocks=0)
    results = report(data, tmp_path / "out", models=["kalman", "repeat"])
    check_page(tmp_path / "out")
    flags = results.flags.groupby("participant")["flag"].agg("; ".join)
    assert "never pressed left or right" in flags["idle"] and "4 of 4 ratings" in flags["idle"]
    assert flags["onesided"] == "never pressed right; every rating is 4"
    assert "finished 1 of 2 blocks; unfinished and left out: block 2" in flags["stopped"]
    assert set(results.fits["participant"]) == {"onesided", "stopped"}


@pytest.mark.parametrize(
    "settings",
    [
        {"presses": ""},
        {"presses": "lr", "blocks": 0},
        {"presses": "lr", "p_free": 0},
        {"presses": "lr", "p_free": 0, "p_earn": 0},
        {"presses": "l", "earns": {"left": "a"}},
        {"presses": "l", "earns": {"left": "a"}, "free_snack": "b"},
        {"presses": "l", "earns": {"left": "a"}, "p_free": 0},
        {"presses": "llr", "duration": 0.5, "bin": 0.5},
    ],
    ids=str,
)
def test_thin_data_gives_a_page(tmp_path, settings):
    play(tmp_path / "data", "a", **settings)
    report(tmp_path / "data", tmp_path / "out", models=["static", "habit+kalman"])
    check_page(tmp_path / "out")


def test_sessions_are_compared_within_people(tmp_path):
    for name, lead in zip("abc", (2, 3, 4), strict=True):
        play(tmp_path / "data", name, "lrr", session="drug", rating=(1, 1 + lead + lead % 2))
        play(tmp_path / "data", name, "lr", session="placebo", rating=(3, 1))
    results = report(tmp_path / "data", tmp_path / "out", models=["static"])
    check_page(tmp_path / "out")
    tests = results.tests.set_index("measure")
    assert tests["n"]["rating"].tolist() == [3, 3]
    assert [len(cohort.recordings) for cohort in results.cohorts] == [3, 3]
    assert tests["estimate"]["rating_by_session"] == approx(16 / 3)
    assert tests["contrast"]["rating_by_session"] == "drug − placebo"


@pytest.mark.parametrize(("protocol", "count"), [("exp1", 3), ("exp2", 1)])
def test_the_full_report(tmp_path, protocol, count):
    simulate(protocol, "kalman", count, 1, tmp_path / "data", {"tau": 30})
    out, options = tmp_path / "out", ["--full", "--models", "kalman,repeat", "--seed", "7"]
    main(["report", str(tmp_path / "data"), "--out", str(out), *options])
    check_page(out)
    text = text_of(out)
    assert "On held-out blocks kalman predicts best" in text and "seed was 7" in text
    assert "Approximate 95% profile intervals" in text
    assert pd.read_csv(out / f"prediction_errors_{protocol}.csv")["model"][0] == "kalman"
    held_out = pd.read_csv(out / f"held_out_{protocol}.csv").groupby("model")["nll"].sum()
    summary = pd.read_csv(out / f"cross_validation_{protocol}.csv").set_index("model")
    assert summary["behind"]["repeat"] == approx(held_out["repeat"] - held_out["kalman"])


@pytest.mark.parametrize("p_free", [0, 0.5])
def test_the_full_report_on_one_block(tmp_path, p_free):
    play(tmp_path / "data", "a", "lrr", blocks=1, p_free=p_free)
    report(tmp_path / "data", tmp_path / "out", models=["static"], full=True)
    check_page(tmp_path / "out")
    assert "Nobody has the two blocks" in text_of(tmp_path / "out")


def test_bad_input_writes_nothing(tmp_path):
    play(tmp_path / "data", "a", "lr")
    table = tmp_path / "people.csv"
    table.write_text("participant,exclude\na,yes\n")
    with pytest.raises(InputError, match="excludes every participant"):
        report(tmp_path / "data", tmp_path / "out", table)
    assert {path.name for path in tmp_path.iterdir()} == {"data", "people.csv"}


def test_findings_on_the_study(study_logs):
    results = analyse(study_logs, models=["habit+kalman", "habit+mbrl", "kalman", "static"])
    text = str(findings(results))
    assert (
        "Participants learn" in text and "Playing as habit+kalman, with estimates from exp1" in text
    )
    assert "BIC" not in text

    sample = results.samples[1]
    text = " ".join(behaviour_findings(sample, results.tests.query("protocol == 'exp1-signalled'")))
    assert "The share of presses (%) was not reliably different" in text
    assert "rating was lower for the contingent action" in text


@pytest.mark.parametrize("count", [2, 3])
def test_very_few_people_with_one_action(tmp_path, count):
    simulate("exp2", None, count, 1, tmp_path / "data")
    report(tmp_path / "data", tmp_path / "out", models=["habit+kalman"])
    check_page(tmp_path / "out")
    assert "a verdict needs at least 8" in text_of(tmp_path / "out")
