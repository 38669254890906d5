import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import nibabel
import numpy as np
import pandas as pd
import pytest
from fmri.scanner_logs import FIRST_PULSE, ONE, TR, runs_in, write
from scipy.io import loadmat

from vending.analysis import simulate
from vending.analysis.cli import main
from vending.analysis.fmri import ScanFacts, export, prepare_runs, variance_inflation
from vending.analysis.ownership import LEDGER
from vending.task.errors import InputError

OWN_RULE = """
from vending.analysis import Parameter, Rule

def update(state, parameters, left, right, o1, o2):
    l1, l2, r1, r2, b1, b2 = state
    (rate,) = parameters
    return (l1 + rate * left * (o1 - l1), l2, r1, r2 + rate * right * (o2 - r2), b1, b2)

rule = Rule("mine", (Parameter("rate", 0.01, 1, 0.1),), lambda parameters: (0.0,) * 6, update)
"""


def validator_errors(folder):
    program = shutil.which("bids-validator-deno", path=sysconfig.get_path("scripts"))
    if not program:
        pytest.skip("the BIDS validator is not installed")
    quiet = os.environ | {"DENO_NO_UPDATE_CHECK": "1"}
    done = subprocess.run([program, folder, "--format", "json"], capture_output=True, env=quiet)
    return [i for i in json.loads(done.stdout)["issues"]["issues"] if i["severity"] == "error"]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def add_image(root, name):
    subject_and_session = [part for part in name.split("_") if part[:4] in ("sub-", "ses-")]
    path = root.joinpath(*subject_and_session, "func", f"{name}_bold.nii.gz")
    path.parent.mkdir(parents=True, exist_ok=True)
    image = nibabel.Nifti1Image(np.ones((2, 2, 2, 70), np.int16), np.eye(4))
    image.header.set_xyzt_units("mm", "sec")
    image.header["pixdim"][4] = TR
    image.to_filename(path)
    about = {"RepetitionTime": TR, "TaskName": name.partition("task-")[2].partition("_")[0]}
    path.with_name(f"{name}_bold.json").write_text(json.dumps(about))


@pytest.fixture
def data(tmp_path):
    write(tmp_path / "data", dummies=2, stored=True)
    return tmp_path / "data"


@pytest.fixture
def lab(tmp_path):
    """Somebody's BIDS data set, with other labels than ours."""
    root = tmp_path / "lab"
    add_image(root, "sub-007_ses-01_task-vending_acq-fast_run-02")
    add_image(root, "sub-007_ses-01_task-rest")
    (root / "dataset_description.json").write_text('{"Name": "A lab", "BIDSVersion": "1.9.0"}')
    (root / "participants.tsv").write_bytes(b"participant_id\tage\nsub-007\t31\n")
    return root


def test_the_official_validator_accepts_the_example_designs(tmp_path):
    names = ("money", "delay", "reversal", "devaluation", "transfer")
    for name in names:
        simulate(name, None, 1, 1, tmp_path / "data")
    out = tmp_path / "out"
    main(
        [
            "export",
            str(tmp_path / "data"),
            "--format",
            "bids",
            "--scan-start",
            "0",
            "--out",
            str(out),
        ]
    )
    assert len(list(out.rglob("*_events.tsv"))) == len(names)
    assert validator_errors(out) == []


def test_the_official_validator_accepts_every_kind_of_run(tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    write(data, "P-01", cut=FIRST_PULSE + 80)
    write(data, "P-01", run=2, blocks=slice(1, None))
    write(data, "P-01", protocol="follow_up", scanner=False)
    for session in ("day-1", "day-2"):
        write(data, "002", session=session, plan=ONE, protocol="one")
    main(["export", str(data), "--model", "kalman", "--format", "bids", "--out", str(out)])
    assert sorted(p.relative_to(out).as_posix() for p in out.rglob("*_events.tsv")) == [
        "sub-002/ses-day1/func/sub-002_ses-day1_task-one_run-1_events.tsv",
        "sub-002/ses-day2/func/sub-002_ses-day2_task-one_run-1_events.tsv",
        "sub-P01/beh/sub-P01_task-followup_run-1_events.tsv",
        "sub-P01/func/sub-P01_task-mine_run-1_events.tsv",
        "sub-P01/func/sub-P01_task-mine_run-2_events.tsv",
    ]
    write(data, "003")
    main(["export", str(data), "--model", "kalman", "--format", "bids", "--out", str(out)])
    assert validator_errors(out) == []
    (out / "sub-003/func/sub-003_task-mine_run-1_events.tsv").write_text("time\n1\n")
    assert validator_errors(out)


def test_the_study_goes_under_beh_and_is_never_given_a_scan_start(study_logs, tmp_path):
    runs = prepare_runs(study_logs, "kalman")
    export(runs, "bids", tmp_path)
    assert len(list(tmp_path.glob("sub-*/beh/*_events.tsv"))) == 49
    assert validator_errors(tmp_path) == []
    updates = (run.events.dropna(subset="delta_ao") for run in runs)
    modelled = pd.concat(events for events in updates if len(events))
    assert (modelled["trial_type"] == "press").sum() == 27_297
    pair = variance_inflation(runs)["vif_pair"].dropna()
    assert len(pair) == 30 and pair.between(1, 5).all()
    for format in ("spm", "fsl"):
        with pytest.raises(InputError, match="no scan start is guessed"):
            export(runs, format, tmp_path / format)


def test_an_existing_data_set_keeps_its_files_and_lends_its_labels(data, lab):
    events = lab / "sub-007/ses-01/func/sub-007_ses-01_task-vending_acq-fast_run-02_events.tsv"
    before = contents(lab)
    write(data, protocol="desk", scanner=False)
    events.write_text("onset\tduration\n")  # as converters leave it
    with pytest.raises(InputError, match=r"task-mine.*rest, vending.*--task"):
        export(runs_in(data), "bids", lab)
    for _ in range(2):
        main(["export", str(data), "--out", str(lab), "--task", "vending", "--model", "kalman"])
    after = contents(lab)
    assert {path: after[path] for path in before} == before
    added = {LEDGER, events.name, events.with_suffix(".json").name, "runs.csv"}
    added |= {f"sub-007_task-desk_run-1_events.{suffix}" for suffix in ("tsv", "json")}
    assert {path.name for path in after.keys() - before.keys()} == added
    assert pd.read_csv(events, sep="\t")["onset"][0] == 2 * TR
    assert validator_errors(lab) == []


def test_reconstructions_share_their_events_and_acquisitions_can_be_chosen(data, lab):
    func, start = lab / "sub-007/ses-01/func", "sub-007_ses-01_task-vending_acq-fast"
    add_image(lab, f"{start}_rec-norm_run-02")
    export(runs_in(data, every_scan=ScanFacts(bids_task="vending")), "bids", lab)
    assert [path.name for path in func.glob("*.tsv")] == [f"{start}_run-02_events.tsv"]
    assert validator_errors(lab) == []

    add_image(lab, "sub-007_ses-01_task-vending_acq-slow_run-02")
    with pytest.raises(InputError, match="its bids_image, such as acq-fast"):
        export(runs_in(data, every_scan=ScanFacts(bids_task="vending")), "bids", lab)
    main(
        [
            "export",
            str(data),
            *["--model", "kalman", "--task", "vending", "--choose", "acq-slow", "--out"],
            str(lab),
        ]
    )
    assert ["acq-slow" in path.name for path in func.glob("*.tsv")] == [True]


def test_other_peoples_events_and_unclear_runs_stop_the_export(data, lab, tmp_path):
    runs = runs_in(data, every_scan=ScanFacts(bids_task="vending"))
    events = lab / "sub-007/ses-01/func/sub-007_ses-01_task-vending_acq-fast_run-02_events.tsv"
    events.write_text("onset\tduration\n1\t0\n")
    before = contents(lab)
    with pytest.raises(InputError, match="never overwritten"):
        export(runs, "bids", lab)
    assert contents(lab) == before

    add_image(lab, "sub-007_ses-01_task-vending_acq-fast_run-03")
    with pytest.raises(InputError, match=r"007 mine run 1.*run-02.*run-03"):
        export(runs, "bids", lab)
    (tmp_path / "scans.csv").write_text("participant,bids_task,bids_run\n007,vending,3\n")
    table = export(runs_in(data, scans=tmp_path / "scans.csv"), "bids", lab)
    assert table["name"].tolist() == ["sub-007_ses-01_task-vending_acq-fast_run-03"]


def test_somebody_elses_participants_file_is_left_alone(data, lab, caplog):
    write(data, "008")
    before = (lab / "participants.tsv").read_bytes()
    export(runs_in(data, every_scan=ScanFacts(bids_task="vending")), "bids", lab)
    assert (lab / "participants.tsv").read_bytes() == before
    assert "Add sub-008" in caplog.text


def test_a_corrected_run_leaves_no_earlier_copy(tmp_path):
    write(tmp_path / "data", scanner=False)
    for facts in (ScanFacts(), ScanFacts(scan_start=4, bids_session="a")):
        export(runs_in(tmp_path / "data", every_scan=facts), "bids", tmp_path / "out")
    names = sorted(path.name for path in tmp_path.glob("out/sub-007/**/*.*"))
    assert names == [f"sub-007_ses-a_task-mine_run-1_events.{end}" for end in ("json", "tsv")]
    assert not (tmp_path / "out/sub-007/beh").exists()


@pytest.mark.parametrize("ledger", [True, False])
@pytest.mark.parametrize("format", ["bids", "spm", "fsl"])
def test_an_exclusion_and_a_corrected_group_leave_no_trace(data, tmp_path, format, ledger):
    out, who = tmp_path / "out", tmp_path / "who.csv"
    for participant in ("008", "009"):
        write(data, participant)
    who.write_text("participant,group\n007,patient\n008,control\n009,control\n")
    export(runs_in(data, participants=who), format, out)
    if not ledger:
        (out / LEDGER).unlink()
    edited = next(p for p in out.glob("sub-009/**/*.*") if p.suffix != ".json")
    edited.write_text("mine")
    os.utime(edited, (2e9, 4e9))
    (out / "sub-007/notes.txt").write_text("mine")

    who.write_text("participant,group,exclude\n007,control,\n008,,yes\n009,control,yes\n")
    for folder in (out, tmp_path / "fresh"):
        export(runs_in(data, participants=who), format, folder)
    after, expected = contents(out), contents(tmp_path / "fresh")
    expected |= {edited.relative_to(out): b"mine", Path("sub-007/notes.txt"): b"mine"}
    if format == "bids":
        listed = b"participant_id\tgroup\nsub-007\tcontrol\nsub-009\tcontrol\n"
        expected[Path("participants.tsv")] = listed
    for files in (after, expected):  # a MAT file begins with its date, which the ledger follows
        del files[Path(LEDGER)]
        files |= {p: data[128:] for p, data in files.items() if data.startswith(b"MATLAB")}
    assert after == expected and not (out / "sub-008").exists()


def test_formats_share_a_folder_and_a_labs_own_columns_stay(data, tmp_path):
    out, who = tmp_path / "out", tmp_path / "who.csv"
    for format in ("spm", "fsl", "bids"):
        export(runs_in(data), format, out)
    assert {path.suffix for path in out.glob("sub-007/*.*")} == {".mat", ".txt"}
    (out / "participants.tsv").write_text(
        "participant_id\tAge\tgroup\r\nsub-007\t031\tx\r\n\t\t\r\n"
    )
    who.write_text("participant,group\n007,control\n")
    for table in (who, None):
        export(runs_in(data, participants=table), "bids", out)
        listed = (out / "participants.tsv").read_text()
        assert listed == "participant_id\tAge\tgroup\nsub-007\t031\tcontrol\n"
    assert (out / "README").exists() and (out / "dataset_description.json").exists()


def test_two_ids_never_share_a_label(tmp_path):
    write(tmp_path / "data/a", "A-1")
    write(tmp_path / "data/b", "A_1", protocol="other")
    for format in ("bids", "spm", "fsl"):
        with pytest.raises(InputError, match="A-1 and A_1 would both be sub-A1"):
            export(runs_in(tmp_path / "data"), format, tmp_path / "out")
    export(runs_in(tmp_path / "data/a"), "bids", tmp_path / "out")
    with pytest.raises(InputError, match="participant A-1's"):
        export(runs_in(tmp_path / "data/b"), "bids", tmp_path / "out")
    (tmp_path / "scans.csv").write_text("participant,bids_subject\nA_1,A1b\n")
    export(runs_in(tmp_path / "data", scans=tmp_path / "scans.csv"), "bids", tmp_path / "out")
    listed = pd.read_csv(tmp_path / "out/participants.tsv", sep="\t")["participant_id"]
    assert listed.tolist() == ["sub-A1", "sub-A1b"]


def test_spm_gets_both_orders_and_no_empty_condition(data, tmp_path):
    (run,) = runs_in(data)
    export([run], "spm", tmp_path / "out")
    modelled = run.events.dropna(subset="delta_ao")
    for order in (["delta_xo", "delta_ao"], ["delta_ao", "delta_xo"], ["covariance"]):
        saved = loadmat(tmp_path / f"out/sub-007/sub-007_task-mine_run-1_kalman_{order[-1]}.mat")
        assert [name.item() for name in saved["names"][0]] == ["event", "rating_period"]
        assert saved["onsets"][0, 0].ravel().tolist() == modelled["onset"].tolist()
        assert saved["durations"][0, 1].tolist() == [[20, 20]]
        first, second = saved["pmod"][0]
        assert [name.item() for name in first["name"][0]] == order
        centred = modelled[order[-1]] - modelled[order[-1]].mean()
        np.testing.assert_allclose(first["param"][0, -1].ravel(), centred, atol=1e-12)
        assert second["name"].size == 0
    blocks = loadmat(tmp_path / "out/sub-007/sub-007_task-mine_run-1_kalman_blocks.mat")
    assert blocks["names"][0, 1].item() == "right_degraded"
    assert blocks["onsets"][0, 1].item() == 2 * TR + 62


def test_the_summary_gives_the_regressors_correlations_and_spms_setting(data, tmp_path, capsys):
    main(["export", str(data), "--model", "kalman", "--format", "spm", "--out", str(tmp_path)])
    printed, row = capsys.readouterr().out, pd.read_csv(tmp_path / "runs.csv").iloc[0]
    assert len(row.filter(regex="^r_").dropna()) == 10
    assert f"{row['r_delta_xo_prediction_error']:.3f}" in printed
    assert "microtime resolution 16 and onset 9" in printed
    saved = loadmat(tmp_path / "sub-007/sub-007_task-mine_run-1_kalman_press_rate.mat")
    names = [name.item() for name in saved["names"][0]]
    assert names == ["press_rate", "outcome", "block", "rating_period"]


def test_fsl_gets_three_columns_from_the_first_kept_volume(data, tmp_path):
    out = tmp_path / "out"
    main(
        [
            "export",
            str(data),
            "--format",
            "fsl",
            "--out",
            str(out),
            "--discarded",
            "2",
            "--model",
            "kalman",
        ]
    )
    start = "sub-007/sub-007_task-mine_run-1_kalman"
    assert np.loadtxt(out / f"{start}_block_left_degraded.txt").tolist() == [0, 40, 1]
    assert np.loadtxt(out / f"{start}_signal.txt").tolist() == [0, 0, 0]
    sticks, heights = (np.loadtxt(out / f"{start}_{name}.txt") for name in ("event", "delta_ao"))
    assert (sticks[:, :2] == heights[:, :2]).all() and (sticks[:, 1:] == [0.1, 1]).all()
    assert abs(heights[:, 2].mean()) < 1e-6 * heights[:, 2].std()


def test_a_researchers_own_rule_gives_regressors_without_the_covariance(data, tmp_path):
    (tmp_path / "mine.py").write_text(OWN_RULE)
    (run,) = runs_in(data, model=tmp_path / "mine.py", fixed={"rate": 0.5, "k": 1})
    assert run.events["delta_ao"][run.events["source"] == "earned"].iloc[0] == 0.5
    assert run.events["covariance"].isna().all()
    export([run], "spm", tmp_path / "out")
    assert not list(tmp_path.glob("out/*/*covariance*"))


def test_excluded_participants_are_left_out_and_groups_are_listed(data, tmp_path):
    write(data, "008")
    (tmp_path / "who.csv").write_text("participant,group,exclude\n007,control,\n008,,yes\n")
    export(runs_in(data, participants=tmp_path / "who.csv"), "bids", tmp_path / "out")
    listed = (tmp_path / "out/participants.tsv").read_text()
    assert listed == "participant_id\tgroup\nsub-007\tcontrol\n"


def test_without_nilearn_export_works_and_glm_names_the_extra(data, tmp_path):
    script = (
        "import sys; sys.modules.update(nilearn=None, nibabel=None)\n"
        "from vending.analysis.cli import main\n"
        "main(['export', 'data', '--model', 'kalman', '--out', 'out'])\n"
        "main(['glm', 'data', '--images', 'x', '--out', 'out'])"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert b"variance inflation" in done.stdout
    assert done.stderr.strip().endswith(b'pip install ".[glm]" in the checkout.')
