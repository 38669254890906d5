import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fmri.scanner_logs import FIRST_PULSE, ONE, TR, TWO, runs_in, write
from scipy.integrate import solve_ivp

from vending.analysis.cli import main
from vending.analysis.fmri import (
    Options,
    Parameters,
    compare_networks,
    fit_dcm,
    read_network,
    write_synthetic,
)
from vending.analysis.fmri.dcm import inversion
from vending.analysis.fmri.dcm.comparison import ALL_AT_ONCE, DIRECT, NOISE, controls, judge
from vending.analysis.fmri.dcm.dynamics import plan_course, predict, simulate_bold
from vending.analysis.fmri.dcm.network import PAPER_REGIONS
from vending.analysis.fmri.dcm.signals import bin_inputs
from vending.analysis.fmri.synthetic import planted_network
from vending.task.errors import InputError

PAPER = read_network(regions=dict.fromkeys(PAPER_REGIONS, "mask.nii"))
OWN = """
Regions:
  Left Motor: masks/left.nii.gz
  putamen: masks/putamen.nii.gz
connections: left motor ↔ Putamen
drives: [press -> left-motor]
models:
  down: {modulations: {Delta AO: [left_motor -> putamen]}}
  gain:
    modulations:
      delta_ao: putamen->putamen
"""


def events(rng, volumes, inputs=4, rate=0.15):
    return (
        rng.normal(size=(16 * volumes, inputs)) * (rng.random((16 * volumes, 1)) < rate) * 16 / TR
    )


def fit(y, u, wiring, **options):
    given = {"tr": TR, "confounds": np.ones((len(y), 1)), "delays": np.full(y.shape[1], TR / 2)}
    return fit_dcm(y, u, **given | wiring._asdict() | options)


def played(truth, u, rng, noise=0.1):
    bold = simulate_bold(truth, plan_course(u, len(u) // 16, TR, np.full(len(truth.A), TR / 2)))
    return bold + noise * rng.normal(size=bold.shape)


@pytest.mark.parametrize("name", ["forward", *(f"case{n}" for n in range(1, 6))])
def test_predictions_and_fits_match_spms(public_data, name):
    folder = public_data("dcm") / name
    case = json.loads((folder / "case.json").read_text())

    def table(file):
        return np.loadtxt(folder / file, delimiter=",", skiprows=1)

    u, theirs = table(case["inputs"]), table("bold_at_truth.csv")
    course = plan_course(u, case["volumes"], case["tr"], np.array(case["delays"]))
    ours = simulate_bold(Parameters(**case["truth"]), course)
    np.testing.assert_allclose(ours, theirs, atol=0.001 * np.abs(theirs).max())
    for prior in case.get("fits", {}).values():
        for model, masks in case["models"].items():
            found = fit_dcm(
                table("y.csv"),
                u,
                tr=case["tr"],
                **masks,
                confounds=table(case["confounds"]),
                delays=case["delays"],
                noise_prior=(prior["hE"], prior["hC"]),
            )
            assert found.free_energy == pytest.approx(prior[model]["F"], abs=0.02)
            assert found.converged and found.scale == pytest.approx(case["data_scale"], rel=1e-5)
            for field, mean, sd in zip(Parameters._fields, found.mean, found.sd, strict=True):
                np.testing.assert_allclose(mean, prior[model]["Ep"][field], atol=0.001)
                np.testing.assert_allclose(sd, prior[model]["sd"][field], atol=0.001)


def solved(p, u, lags, expanded):
    """BOLD by a general solver: of the balloon model itself, or of its expansion around rest."""

    def slope(_, state, now):
        z, s, f, v, q = state.reshape(5, -1)
        change = np.tensordot(now, p.B, 1)
        coupling, tau = p.A + change, 2 * np.exp(p.transit)
        np.fill_diagonal(coupling, -np.exp(p.A.diagonal()) / 2 * (1 + change.diagonal()))
        if expanded:
            blood = f, s, f - v / 0.32, (1 + 1.5 * math.log(0.6)) * f - (1 / 0.32 - 1) * v - q
        else:
            f, v, q = np.exp([f, v, q])
            out = v ** (1 / 0.32)
            blood = f - 1, s / f, (f - out) / v, (f * (1 - 0.6 ** (1 / f)) / 0.4 - out * q / v) / q
        signal = z - 0.64 * np.exp(p.decay) * s - 0.32 * blood[0]
        neural = coupling @ z + p.C @ now / 16
        return np.concatenate([neural, signal, blood[1], blood[2] / tau, blood[3] / tau])

    states = [np.zeros(5 * len(p.A))]
    for now in u:
        step = solve_ivp(slope, (0, TR / 16), states[-1], args=(now,), rtol=1e-9, atol=1e-13)
        states.append(step.y[:, -1])
    v, q = np.exp(np.reshape(states[:-1], (len(u), 5, -1))[:, 3:]).swapaxes(0, 1)
    e = np.exp(p.epsilon)
    bold = 4 * (2.77264 * (1 - q) + 0.4 * e * (1 - q / v) + (1 - e) * (1 - v))
    return np.column_stack([bold[lag::16, region] for region, lag in enumerate(lags)])


@pytest.mark.parametrize(("size", "expanded", "error"), [(1, True, 1e-6), (0.002, False, 0.002)])
def test_the_prediction_agrees_with_a_general_solver(size, expanded, error):
    rng = np.random.default_rng(1)
    shapes = ((4, 4), (2, 4, 4), (4, 2), 4, (), ())
    p = Parameters(*(rng.normal(0, 0.2, shape) for shape in shapes))
    p, u = p._replace(C=5 * size * p.C), events(rng, 12, 2)
    u[100:150] = u[100] + 1  # a period, and then rest
    u[150:] = 0
    ours = simulate_bold(p, plan_course(u, 12, TR, np.array([0, 0.31, 1, 2])))
    theirs = solved(p, u, [0, 1, 7, 15], expanded)
    np.testing.assert_allclose(ours, theirs, atol=error * np.abs(theirs).max())


def test_each_run_starts_from_rest_and_each_set_keeps_its_lane():
    rng, truth, delays = np.random.default_rng(1), planted_network("segregate"), np.ones(3)
    u = events(rng, 20)
    apart = [simulate_bold(truth, plan_course(half, 10, TR, delays)) for half in np.split(u, 2)]
    course = plan_course(u, 20, TR, delays, [0, 10])
    sets = Parameters(*(np.array([part] * 20) for part in truth))
    sets.C[:19] = 0
    together = predict(sets, course)
    np.testing.assert_allclose(together[:, 19].T, np.vstack(apart), atol=1e-7)
    assert not together[:, :19].any()


@pytest.mark.parametrize("truth", ["integrate", "segregate", "none"])
def test_a_fit_recovers_the_parameters_and_the_model(truth):
    rng, planted = np.random.default_rng(1), planted_network(truth)
    u = events(rng, 400) / 2
    y = played(planted, u, rng, 0.05)
    fits = {name: fit(y, u, wiring) for name, wiring in PAPER.models.items()}
    name = max(fits, key=lambda name: fits[name].free_energy)
    assert name == truth.replace("none", "no modulation")
    best = fits[name]
    for found, sd, real in zip(best.mean[:2], best.sd, planted, strict=False):
        assert (np.abs(found - real) <= 3 * sd).all()
    np.testing.assert_allclose(best.B, planted.B, atol=0.08)
    assert np.exp(-best.log_precision / 2) == pytest.approx(0.05 * best.scale, rel=0.1)
    assert best.explained == pytest.approx(1 - 0.05**2 / y.var(axis=0).mean(), abs=0.01)


def test_eight_regions_are_recovered():
    rng, a = np.random.default_rng(1), np.eye(8, k=-1) * 0.3
    truth = Parameters(a, np.zeros((2, 8, 8)), np.eye(8, 2), np.zeros(8), 0, 0)
    u = events(rng, 150, 2) / 4
    masks = {"a": a + np.eye(8), "b": truth.B, "c": truth.C}
    found = fit(played(truth, u, rng, 0.01), u, PAPER.models["integrate"], **masks)
    np.testing.assert_allclose(found.A, a, atol=0.1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": np.ones((20, 3))}, "never changes"),
        ({"y": np.full((20, 3), np.nan)}, "y holds a value that is not finite"),
        ({"u": np.zeros((321, 4))}, "multiple of y's 20"),
        ({"u": np.full((320, 4), 1e9)}, "far too large"),
        ({"b": np.zeros((3, 3, 4))}, r"b has the shape \(3, 3, 4\); it must have the shape \(4, 3"),
        ({"delays": [1, 1, 1000]}, "between 0 and tr"),
        ({"confounds": np.ones((19, 1))}, "confounds has 19 rows"),
        ({"noise_prior": (3, 0)}, "variance above 0"),
    ],
)
def test_bad_arrays_are_named(change, message):
    rng = np.random.default_rng(1)
    given = {"y": rng.normal(size=(20, 3)), "u": events(rng, 20)} | change
    with pytest.raises(InputError, match=message):
        fit(wiring=PAPER.models["integrate"], **given)


@pytest.mark.parametrize(
    ("best", "control", "winner", "said"),
    [
        ((27, 2, 1), None, "integrate", "27 of 30"),
        ((1, 20, 9), None, "segregate", "20 of 30"),
        ((20, 10, 0), None, None, "not clearly ahead of segregate"),
        ((3, 0, 0), None, None, "not clearly ahead"),
        ((4, 0, 26), None, None, "No winner among integrate and segregate"),
        ((30, 0, 0), ALL_AT_ONCE, None, "modulations at once"),
        ((30, 0, 0), DIRECT, None, "drive the regions directly"),
    ],
)
def test_a_winner_must_lead_its_rivals_and_the_controls(best, control, winner, said):
    energies = pd.DataFrame(20 * np.eye(3).repeat(best, axis=0), columns=list(PAPER.models))
    energies = energies.assign(**{name: 40 * (name == control) for name in controls(PAPER)})
    verdict = judge(energies, PAPER)
    assert verdict.winner == winner and said in verdict.sentence
    assert verdict.selection["winner"].sum() == bool(winner)
    assert verdict.selection["log_bayes_factor"].tolist() == [20 * (n - max(best)) for n in best]


def test_the_default_models_differ_in_their_modulations_alone():
    integrate, segregate, none = PAPER.models.values()
    assert PAPER.inputs == ("delta_ao", "delta_xo", "prediction_error", "covariance")
    assert np.argwhere(integrate.b).tolist() == [[3, 2, 0], [3, 2, 1]]
    assert np.argwhere(segregate.b).tolist() == [[3, 0, 2], [3, 1, 2]] and not none.b.any()
    for wiring in PAPER.models.values():
        assert wiring.a.tolist() == [[1, 0, 1], [0, 1, 1], [1, 1, 1]]
        assert (wiring.c == np.eye(3, 4)).all()


def test_a_labs_own_network_is_read_as_typed(tmp_path):
    (tmp_path / "own.yaml").write_text(OWN, encoding="utf-8")
    network = read_network(tmp_path / "own.yaml")
    assert network.regions["left_motor"] == tmp_path / "masks/left.nii.gz"
    assert network.inputs == ("delta_ao", "press")
    assert list(network.models) == ["down", "gain", "no modulation"]
    down, gain, _ = network.models.values()
    assert down.a.all() and down.c.tolist() == [[0, 1], [0, 0]]
    assert np.argwhere(down.b).tolist() == [[0, 1, 0]] and gain.b[0, 1, 1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("putamen->putamen", "putamen->putamin", "model gain, putamin is not one of left_motor, "),
        ("putamen->putamen", "putamen - putamen", "must look like left_motor -> putamen"),
        ("putamen->putamen", "left motor -> putamen", "down and gain are the same"),
        ("motor ↔ Putamen", "motor -> left motor", "left_motor -> putamen is modulated, but not"),
        ("[press -> left-motor]", "[]", "no drive reaches left_motor"),
        ("drives", "drive", "row 6: drive is not a known setting; is it drives"),
        ("  putamen: m", "".join(f"  r{n}: x\n" for n in range(7)) + "  putamen: m", "9 regions"),
    ],
)
def test_a_fault_in_a_network_is_named(tmp_path, old, new, message):
    (tmp_path / "own.yaml").write_text(OWN.replace(old, new), encoding="utf-8")
    with pytest.raises(InputError, match=rf"own\.yaml.*{message}"):
        read_network(tmp_path / "own.yaml")


def test_an_event_falls_in_its_bin_with_an_area_in_standard_deviations(tmp_path):
    write(tmp_path, dummies=2, stored=True)
    (run,) = runs_in(tmp_path)
    tiny = replace(run, events=run.events.assign(delta_ao=run.events["delta_ao"] / 1e4))
    rows, expected = run.events.dropna(subset="delta_ao"), np.zeros(16 * 60)
    areas = (rows["delta_ao"] - rows["delta_ao"].mean()) / rows["delta_ao"].std(ddof=0)
    for onset, area in zip(rows["onset"], areas, strict=True):
        expected[int((onset - 2 * TR) / 0.125 + 0.5)] += area / 0.125
    for each in (run, tiny):
        u = bin_inputs([(each, 2, 60, TR)], ["delta_ao", "press"])
        np.testing.assert_allclose(u[:, 0], expected, atol=1e-9)
    assert u[:, 1].sum() * 0.125 == (run.events["trial_type"] == "press").sum()


@pytest.fixture(scope="module")
def cohort(tmp_path_factory):
    """Seven people, one of them resumed."""
    data = tmp_path_factory.mktemp("data")
    for seed in range(6):
        write(data, f"P{seed}", plan=TWO * 4, seed=seed, dummies=3, stored=seed % 2 == 0)
    write(data, "again", plan=TWO * 4, cut=FIRST_PULSE + 4 * 62 + 20)
    write(data, "again", plan=TWO * 4, blocks=slice(4, None), run=2)
    return data


def paper(images):
    return read_network(regions={name: images / f"{name}.nii.gz" for name in PAPER_REGIONS})


def test_the_command_finds_the_planted_model_and_names_who_has_no_signal(cohort, tmp_path, capsys):
    images, out, runs = tmp_path / "images", tmp_path / "out", runs_in(cohort)
    truth = planted_network("segregate")
    write_synthetic(runs, images, voxel=16, network=truth._replace(B=2 * truth.B, C=3 * truth.C))
    write_synthetic(runs[:1], tmp_path / "noise", {}, voxel=16)
    for path in tmp_path.glob("noise/sub-P0/func/*"):
        path.replace(images / "sub-P0/func" / path.name)
    words = ["dcm", cohort, "--images", images, "--out", out, "--smoothing", 0, "--model", "kalman"]
    words += [f"--region={name}={images / name}.nii.gz" for name in reversed(PAPER_REGIONS)]
    main([*map(str, words), "--set", "nu=5", "--set", "k=1"])

    printed, page = capsys.readouterr().out, (out / "dcm.html").read_text(encoding="utf-8")
    for text in (printed, page):
        assert "The winner is segregate (6 of 6" in text and "P0 is left out: the best" in text
    fits = pd.read_csv(out / "dcm_fits.csv")
    assert (fits.groupby("participant").size() == 6).all() and fits["participant"].nunique() == 7
    assert fits.query(f"model == '{NOISE}'")["explained"].abs().max() < 1e-9
    links = pd.read_csv(out / "dcm_connections.csv").query("model == 'segregate' and matrix == 'B'")
    assert links["target"].tolist() == ["ba9", "dacc"] and (links["participants"] == 6).all()
    assert links["low"].iloc[0] > 0 > links["high"].iloc[1]
    assert set(pd.read_csv(out / "dcm_series.csv").query("participant == 'again'")["run"]) == {1, 2}


def test_with_no_modulation_neither_model_wins(cohort, tmp_path):
    write_synthetic(runs := runs_in(cohort), tmp_path, voxel=16, network="none")
    found = compare_networks(runs, tmp_path, tmp_path / "out", paper(tmp_path), Options(0))
    assert not found.selection["winner"].any() and not found.fits["left_out"].any()
    assert "No winner among integrate and segregate" in found.findings[0]


def test_a_fit_that_does_not_converge_is_named_and_does_not_count(cohort, tmp_path, monkeypatch):
    write_synthetic(runs := runs_in(cohort)[:1], tmp_path, voxel=16, network="none")
    monkeypatch.setattr(inversion, "MAX_ITERATIONS", 3)
    found = compare_networks(runs, tmp_path, tmp_path / "out", paper(tmp_path))
    assert found.selection.empty and found.connections.empty
    assert "P0 is left out: the fit of integrate" in found.findings[1]


def test_one_person_and_a_labs_own_network(tmp_path, caplog):
    write(tmp_path / "data", plan=ONE * 2)
    runs = runs_in(tmp_path / "data")
    write_synthetic(runs, tmp_path, {"press_rate": 2}, voxel=16)
    own = OWN.replace("masks/left", "caudate").replace("masks/putamen", "ba9")
    (file := tmp_path / "own.yaml").write_text(own, encoding="utf-8")
    found = compare_networks(runs, tmp_path, tmp_path / "out", read_network(file))
    assert found.fits["explained_left_motor"][0] > 0.5 and "No winner" in found.findings[0]
    same = read_network(file, {"putamen": tmp_path / "seed.nii.gz"})
    with pytest.raises(InputError, match="left_motor lies wholly inside other regions"):
        compare_networks(runs, tmp_path, tmp_path / "out", same)
    file.write_text(own.replace("Delta AO", "delta_other"), encoding="utf-8")
    with pytest.raises(InputError, match="the models need delta_other"):
        compare_networks(runs, tmp_path, tmp_path / "out", read_network(file))
