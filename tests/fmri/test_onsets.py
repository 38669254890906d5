import numpy as np
import pytest
from fmri.scanner_logs import FIRST_PULSE, TR, runs_in, write

from vending.analysis import fit, fit_group, read_logs, recordings
from vending.analysis.fmri import ScanFacts
from vending.analysis.fmri.design import conditions, modulators
from vending.task.errors import InputError


def first_block(run):
    return run.events["onset"].iloc[0]


@pytest.mark.parametrize(
    ("scanner", "facts", "volumes_before"),
    [
        ({}, {}, 0),
        ({"dummies": 4, "stored": True}, {}, 4),
        ({"dummies": 4}, {}, 0),
        ({"dummies": 4}, {"dummies_stored": True}, 4),
        ({"dummies": 4, "stored": True}, {"discarded": 3}, 1),
        ({"dummies": 4, "stored": True, "lost": [2, 20, 21]}, {}, 4),
        ({"dummies": 4, "lost": [4]}, {}, 1),
        ({"lost": [0]}, {"missed_pulses": 1}, 1),
        ({"dummies": 4, "lost": [0]}, {"missed_pulses": 1}, 1),
        ({"dummies": 4, "stored": True, "lost": [0, 1]}, {"missed_pulses": 2}, 6),
        ({"armed": FIRST_PULSE + 2.5 * TR}, {}, 3),
        ({"armed": FIRST_PULSE + 2.5 * TR, "dummies": 2}, {}, 1),
        ({"armed": 9, "extra": [7.3]}, {}, 0),
        ({"extra": [FIRST_PULSE + TR * n + 0.01 for n in range(99)], "dummies": 2}, {}, 0),
        ({"extra": [50.9]}, {}, 0),
        ({"dummies": 4}, {"scan_start": 0}, 0),
    ],
)
def test_onsets_count_from_the_first_stored_volume(tmp_path, scanner, facts, volumes_before):
    start = write(tmp_path, **scanner)
    (run,) = runs_in(tmp_path, every_scan=ScanFacts(**facts))
    assert first_block(run) == pytest.approx(volumes_before * TR, abs=1e-6)
    assert run.scan.tr == pytest.approx(TR)
    logs = read_logs(tmp_path)
    for event in ("press", "outcome"):
        onsets = run.events["onset"][run.events["trial_type"] == event]
        logged = logs["time"][logs["event"] == event]
        np.testing.assert_allclose(onsets, logged - start + volumes_before * TR, atol=1e-6)


def test_a_missed_first_pulse_is_pointed_out_when_the_scan_ends_early(tmp_path, caplog):
    write(tmp_path / "late", dummies=2, lost=[2, *range(64, 99)])  # a later pulse shifts nothing
    runs_in(tmp_path / "late")
    assert "missed_pulses" not in caplog.text
    write(tmp_path / "missed", lost=[0, *range(62, 99)])  # the scanner was set to 62 volumes
    runs_in(tmp_path / "missed")
    assert "missed_pulses = 1" in caplog.text


def test_the_pulses_outrank_the_rigs_tr(tmp_path, caplog):
    write(tmp_path, tr=2.3, lost=[0])
    (run,) = runs_in(tmp_path, every_scan=ScanFacts(missed_pulses=1))
    assert first_block(run) == pytest.approx(2.3)
    assert "the rig's TR is 2 s, but the pulses' is 2.300 s" in caplog.text


@pytest.mark.parametrize(
    "mishap",
    [{"extra": [FIRST_PULSE - 2.7]}, {"armed": FIRST_PULSE + 3.5 * TR, "lost": [2]}],
    ids=["a key press starts the run", "a pulse is missed before arming"],
)
def test_an_unclear_start_is_refused_until_corrected(tmp_path, mishap):
    start = write(tmp_path / "data", **mishap)
    with pytest.raises(InputError, match=r"007 mine run 1.*scan_start"):
        runs_in(tmp_path / "data")
    table = tmp_path / "scans.csv"
    table.write_text(f"participant,scan_start\n007,{FIRST_PULSE}\n")
    (run,) = runs_in(tmp_path / "data", scans=table)
    assert first_block(run) == pytest.approx(start - FIRST_PULSE)


def test_a_log_with_no_pulses_has_a_scan_only_if_the_user_gives_one(tmp_path):
    write(tmp_path, scanner=False)
    assert runs_in(tmp_path)[0].scan is None
    (run,) = runs_in(tmp_path, every_scan=ScanFacts(scan_start=-1.5))
    assert first_block(run) == FIRST_PULSE + 1.5
    with pytest.raises(InputError, match="cannot go with"):
        runs_in(tmp_path, every_scan=ScanFacts(scan_start=0, discarded=4))


def test_a_resumed_run_is_a_scan_of_its_own_and_the_cut_block_stays_in_the_first(tmp_path):
    write(tmp_path, cut=FIRST_PULSE + 62 + 25)
    write(tmp_path, run=2, blocks=slice(1, None), dummies=3, stored=True)
    first, second = runs_in(tmp_path)
    assert (first_block(first), first_block(second)) == (0, 3 * TR)
    assert set(second.events["block"]) == {2}
    assert len(conditions(second)["unfinished_block"].onsets) == 0

    trains, cut = conditions(first), first.events[first.events["block"] == 2]
    assert trains["unfinished_block"].onsets.tolist() == [62]
    assert 23 < trains["unfinished_block"].durations[0] < 25
    assert cut["delta_ao"].isna().all()
    assert set(cut["onset"][cut["trial_type"] == "press"]) <= set(trains["other_press"].onsets)
    assert (cut["trial_type"] == "press").sum() > 5
    assert trains["event"].onsets.max() < 62


def test_parameters_are_the_groups_for_each_session_or_each_participants(tmp_path):
    for seed, (who, session) in enumerate([("1", "drug"), ("2", "drug"), ("1", "placebo")]):
        write(tmp_path, who, session=session, seed=seed)
    logs = read_logs(tmp_path)
    for run in runs_in(tmp_path, model="kalman", fixed={}):
        shared = fit_group([r for r in recordings(logs) if r.session == run.header.session])
        assert run.learning.values == {name: shared[name] for name in ("nu", "k", "tau")}
    own = runs_in(tmp_path, fixed={}, parameters="individual")
    assert [run.learning.values["nu"] for run in own] == fit(logs, ["kalman"], 1)["nu"].tolist()
    assert modulators(own[0])["delta_ao"].heights.std(ddof=1) == pytest.approx(1)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("7,,1", "sub-007"),
        ("007,3,1", "no log fits it.*007 mine run 2"),
        ("007,,1", "missed_pulses belongs to one run"),
        ("007,1,1\nsub-007,1,2", "given twice"),
        ("007,1,-1", "row 2: missed_pulses is -1"),
    ],
)
def test_a_scans_row_that_is_unclear_is_refused(tmp_path, rows, message):
    write(tmp_path / "data", blocks=slice(1))
    write(tmp_path / "data", run=2, blocks=slice(1, None))
    (tmp_path / "scans.csv").write_text(f"participant,run,missed_pulses\n{rows}\n")
    with pytest.raises(InputError, match=message):
        runs_in(tmp_path / "data", scans=tmp_path / "scans.csv")


def test_the_scans_table_corrects_one_run_as_a_spreadsheet_saves_it(tmp_path):
    for who in ("007", "008", "009"):
        write(tmp_path / "data", who, scanner=who != "009")
    table = tmp_path / "scans.csv"
    table.write_text(
        "Participant;Missed pulses;Scan start;Remarks\n007;1;;late\n009;;2,5;\n", "utf-8-sig"
    )
    assert list(map(first_block, runs_in(tmp_path / "data", scans=table))) == [TR, 0, 7.5]
