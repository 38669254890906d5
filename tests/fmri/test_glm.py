import json
import shutil
from dataclasses import replace

import nibabel
import numpy as np
import pandas as pd
import pytest
from fmri.scanner_logs import FIRST_PULSE, ONE, TR, TWO, runs_in, write
from nilearn.glm.first_level import FirstLevelModel, compute_regressor
from nilearn.maskers import NiftiMasker
from nilearn.mass_univariate import permuted_ols
from nilearn.signal import create_cosine_drift
from scipy.ndimage import gaussian_filter
from scipy.signal import lfilter

from vending.analysis.cli import main
from vending.analysis.fmri import (
    Options,
    ScanFacts,
    design,
    eigenvariate,
    glm,
    variance_inflation,
    write_synthetic,
)
from vending.analysis.fmri.first_level import _fit, autocorrelations, fit_first_level
from vending.analysis.fmri.group import cluster_masks, group_test, peaks, region_summary, volume
from vending.analysis.fmri.images import find_series
from vending.analysis.fmri.pipeline import first_levels
from vending.analysis.fmri.regions import interaction
from vending.task.errors import InputError

STRONG = dict.fromkeys(("delta_ao", "delta_xo", "ppi"), 1.5)
FUNC = "sub-007/func/sub-007_task-mine_run-1"
BOLD = f"{FUNC}_space-MNI152NLin2009cAsym_desc-preproc_bold"


def values(path):
    return nibabel.load(path).get_fdata()


def resize(images, change):
    image = nibabel.load(images / f"{BOLD}.nii.gz")
    kept = np.arange(image.shape[3] + change) % image.shape[3]
    data = np.asarray(image.dataobj)[..., kept]
    nibabel.Nifti1Image(data, image.affine, image.header).to_filename(images / f"{BOLD}.nii.gz")
    confounds = images / f"{FUNC}_desc-confounds_timeseries.tsv"
    pd.read_csv(confounds, sep="\t").iloc[kept].to_csv(confounds, sep="\t", index=False)


@pytest.fixture
def one(tmp_path):
    """One participant's runs and images: 62 volumes after two stored dummies."""
    write(tmp_path / "data", dummies=2, stored=True)
    runs = runs_in(tmp_path / "data")
    write_synthetic(runs, tmp_path / "images", STRONG, voxel=16)
    return runs, tmp_path / "images"


def test_convolution_and_drift_agree_with_nilearn(one):
    (run,), times = one[0], 1 + TR * np.arange(64)
    for train in (design.modulators(run)["delta_ao"], design.conditions(run)["rating_period"]):
        theirs = compute_regressor(train, "spm", times, oversampling=400)[0][:, 0]
        assert np.corrcoef(design.convolve(train, times), theirs)[0, 1] > 0.9999
    long = TR * np.arange(300)
    ours, theirs = list(design.drifts(long).values()), create_cosine_drift(1 / 128, long)
    assert len(ours) == theirs.shape[1]
    assert np.abs(design.residual(theirs, ours)).max() < 1e-9


def test_variance_inflation_follows_the_convolved_regressors_correlation(one):
    (run,) = one[0]
    times = np.arange(2.5 * TR, run.end, TR)
    pair = [design.convolve(design.modulators(run)[n], times) for n in ("delta_ao", "delta_xo")]
    expected = 1 / (1 - np.corrcoef(pair)[0, 1] ** 2)
    assert variance_inflation([run])["vif_pair"][0] == pytest.approx(expected, rel=1e-3)
    table = variance_inflation([run])
    assert table["r_delta_ao_delta_xo"][0] == pytest.approx(np.corrcoef(pair)[0, 1], abs=1e-3)
    for r, named in ((-0.95, True), (0.5, False)):
        said = " ".join(design.describe_inflation(table.assign(r_delta_ao_covariance=r)))
        assert ("delta_ao and covariance correlate" in said) == named


@pytest.mark.parametrize(("first", "last"), [("delta_xo", "delta_ao"), ("delta_ao", "delta_xo")])
def test_each_modulator_is_tested_as_the_last_one_orthogonalised(one, first, last, monkeypatch):
    white = lambda data, _: np.zeros(data.shape[1])  # noqa: E731
    monkeypatch.setattr("vending.analysis.fmri.first_level.autocorrelations", white)
    (series,) = find_series(one[1], one[0], None, None)
    fitted = fit_first_level([series], 8, {}, None, dict.fromkeys(design.TESTED, 1))
    assert series.skipped == 2 and series.times[0] == pytest.approx(2.5 * TR)
    others = [
        "time",
        "prediction_error",
        "covariance",
        "delta_other",
        "press_rate",
        "outcome",
        "block",
    ]
    matrix = fitted.designs[0].drop(columns=others)
    assert {"rating_period", "trans_x", "rot_z", "drift_1"} <= set(matrix)
    matrix[last] = design.residual(matrix[last].to_numpy(), [matrix["event"], matrix[first]])
    model = FirstLevelModel(mask_img=series.mask, smoothing_fwhm=8, noise_model="ols")
    with pytest.warns(RuntimeWarning, match="Generation of a mask"):
        model.fit(nibabel.load(series.bold).slicer[..., 2:], design_matrices=matrix)
    theirs = model.compute_contrast(last, output_type="stat").get_fdata()[fitted.brain]
    np.testing.assert_allclose(fitted.contrasts[last].stat(), theirs, atol=0.02, rtol=0.02)


@pytest.mark.parametrize("rho", [0, 0.3, 0.6])
def test_a_participants_t_is_nominal_in_autocorrelated_noise(one, rho):
    (series,) = find_series(one[1], one[0], None, None)
    rng, times = np.random.default_rng(1), 2.91 * np.arange(290)
    slow = dict(enumerate(rng.normal(size=(6, 290)).cumsum(axis=1))) | design.drifts(times)
    sticks = design.Train(rng.uniform(0, 840, 500), np.zeros(500), rng.normal(size=500))
    noise = lfilter([1], [1, -rho], rng.normal(size=(290, 8000)), axis=0)
    ((_, contrast),) = _fit(series, noise, {"x": design.convolve(sticks, times)}, slow)
    assert contrast.stat().std() == pytest.approx(1.005, abs=0.03)
    assert np.mean(np.abs(contrast.stat()) > 1.969) == pytest.approx(0.05, abs=0.008)
    found = autocorrelations(noise, np.column_stack(list(slow.values())))
    assert found.mean() == pytest.approx(rho, abs=0.01)


def test_an_effect_is_the_signals_size_in_per_cent_whatever_the_modulators_scale(tmp_path):
    write(tmp_path / "data", plan=TWO * 6)
    (run,), sizes = runs_in(tmp_path / "data"), {"delta_ao": 0.5, "press_rate": 2}
    write_synthetic([run], tmp_path, sizes, voxel=8)
    tiny = replace(run, events=run.events.assign(delta_ao=run.events["delta_ao"] / 1e4))
    for each in (run, tiny):
        found = find_series(tmp_path, [each], None, None)
        maps = first_levels(found, tmp_path / "out", Options(smoothing=0), {})
        for name, size in sizes.items():
            inside = values(tmp_path / f"{name}.nii.gz") > 0
            effect = values(maps["mine", "", name, ""][0])[inside].mean()
            assert effect == pytest.approx(size, rel=0.12)


def test_the_interaction_is_formed_of_neural_activity():
    rng, times, seconds = np.random.default_rng(1), 2.91 * (np.arange(260) + 0.5), np.arange(750.0)
    onsets, ones = np.arange(0, 740, 10.0), np.ones(37)
    blocks = {"same": onsets[::2], "different": onsets[1::2]}
    blocks = {name: design.Train(each, 10 * ones, ones) for name, each in blocks.items()}
    neural, sign = gaussian_filter(rng.normal(size=750), 2), np.where(seconds // 10 % 2, -0.5, 0.5)
    seed, truth = (
        compute_regressor((seconds, np.ones(750), heights), "spm", times)[0][:, 0]
        for heights in (neural, neural * sign)
    )
    ours = interaction(seed, blocks, times, [np.ones(260)])["ppi"]
    same, different = (design.convolve(train, times) for train in blocks.values())
    undeconvolved = seed * (same - different)
    assert np.corrcoef(ours, truth)[0, 1] > 0.96 > 0.93 > np.corrcoef(undeconvolved, truth)[0, 1]


def test_planted_effects_are_found_in_their_own_region_alone(tmp_path):
    data, images, out = (tmp_path / name for name in ("data", "images", "out"))
    for seed in range(9):
        write(data, f"P{seed}", plan=ONE * 2, seed=seed, dummies=3, stored=seed % 2 == 0)
    write(data, "again", plan=ONE * 2, cut=FIRST_PULSE + 20)
    write(data, "again", plan=ONE * 2, cut=FIRST_PULSE + 4 * 62 + 20, run=2)
    write(data, "again", plan=ONE * 2, blocks=slice(4, None), run=3)
    write_synthetic(runs_in(data), images, STRONG, voxel=12)
    options = (
        "--model kalman --set nu=5 --set k=1 --permutations 500 --jobs 1 --ppi images/seed.nii.gz "
        "--roi delta_ao=images/ba9.nii.gz --roi delta_ao=images/dacc.nii.gz"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path)
        main(["glm", "data", "--images", "images", "--out", "out", *options.split()])

    regions = {name: values(images / f"{name}.nii.gz") > 0 for name in STRONG}
    table = pd.read_csv(out / "peaks.csv")
    for name in STRONG:
        found = values(out / f"group/mine/{name}_surviving.nii.gz")
        assert (found[regions[name]] > 0).mean() > 0.5
        assert not any(found[regions[other]].any() for other in STRONG if other != name)
        top = table[table["regressor"] == name].iloc[0]
        assert top["t"] == pytest.approx(found.max()) and top["df"] == 9 and top["p"] < 0.05
        assert top["correction"] == ("FDR" if name == "ppi" else "FWE")
        mask = values(out / f"group/mine/{name}_cluster-{top['cluster']}.nii.gz") > 0
        assert found[mask].all() and mask[regions[name]].mean() > 0.5
    rois = pd.read_csv(out / "rois.csv").set_index("region")
    assert (rois["p"] < 0.05).to_dict() == {"ba9": True, "dacc": False}
    assert (rois["voxels_under_001"] > 0).tolist() == (rois["mean_p"] < 0.01).tolist() == [1, 0]
    assert len(pd.read_csv(out / "runs.csv")) == 11
    assert list(pd.read_csv(out / "sub-P1/sub-P1_task-mine_run-1_regions.csv")) == ["time", "seed"]
    page = (out / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/svg+xml") == 9 and "http" not in page.replace("http-equiv", "")
    assert "median correlations" in page


def effect_maps(folder, effects):
    inside, paths = (
        np.ones((round(len(effects[0]) ** (1 / 3)),) * 3, bool),
        [folder / f"{n}.nii" for n in range(len(effects))],
    )
    for path, effect in zip(paths, effects, strict=True):
        volume(effect, inside, np.diag([-2.0, 2, 2, 1]), np.nan).to_filename(path)
    return paths


def test_three_participants_cannot_reach_significance(tmp_path):
    effects = 10 + np.random.default_rng(1).normal(0, 0.1, (3, 64))
    result = group_test("delta_ao", effect_maps(tmp_path, effects), Options(permutations=2000))
    assert result.p.min() == pytest.approx(2 / 8, abs=0.03)
    assert peaks(result).empty


def test_a_mask_on_another_grid_and_one_side_confine_the_test(tmp_path):
    effects = np.random.default_rng(1).normal(size=(12, 4, 4, 4))
    effects[:, 1, 1, 1] -= 4
    effects[:, 3, 3, 3] += 4
    effects[0, 0, 0, 0] = np.nan
    maps = effect_maps(tmp_path, effects.reshape(12, -1))
    whole = group_test("delta_ao", maps, Options(permutations=500))
    assert len(whole.p) == 63
    assert peaks(whole)[["x", "y", "z"]].to_numpy().tolist() == [[-6, 6, 6], [-2, 2, 2]]
    one_sided = group_test("delta_ao", maps, Options(permutations=500, one_sided=True))
    assert peaks(one_sided)["x"].tolist() == [-6]

    mask = np.zeros((8, 8, 8), np.uint8)
    mask[:4, :4, :4] = 1
    nibabel.Nifti1Image(mask, np.diag([-1.0, 1, 1, 1])).to_filename(tmp_path / "mask.nii")
    masked = group_test("delta_ao", maps, Options(permutations=500, mask=tmp_path / "mask.nii"))
    assert len(masked.p) == 7 and peaks(masked)["x"].tolist() == [-2]


@pytest.mark.filterwarnings("ignore:Data array used to create a new image")
def test_clusters_find_a_broad_weak_effect_as_nilearn_does_and_become_masks(tmp_path):
    effects = gaussian_filter(
        np.random.default_rng(1).normal(size=(20, 12, 12, 12)), (0, 1, 1, 1), mode="wrap"
    )
    options = Options(permutations=1000, cluster_p=0.01)
    null = group_test("delta_ao", effect_maps(tmp_path, effects.reshape(20, -1)), options)
    assert null.p.min() > 0.05

    effects[:, :5, :5, :5] += 0.12
    effects[:, 7:, 7:, 7:] -= 0.12
    result = group_test("delta_ao", effect_maps(tmp_path, effects.reshape(20, -1)), options)
    masker = NiftiMasker(result.image(np.ones(12**3)), standardize=None).fit()
    theirs = permuted_ols(
        np.ones((20, 1)),
        effects.reshape(20, -1),
        n_perm=200,
        masker=masker,
        threshold=0.01,
        random_state=1,
    )
    np.testing.assert_allclose(result.p, 10 ** -theirs["logp_max_size"][0], atol=0.1)
    masks = [mask.get_fdata() > 0 for mask in cluster_masks(result, peaks(result)).values()]
    assert [(m[:5, :5, :5].any(), m[7:, 7:, 7:].any()) for m in masks] == [(1, 0), (0, 1)]
    assert sum(masks).sum() == (result.p < 0.05).sum()
    by_voxel = group_test("delta_ao", sorted(tmp_path.glob("*.nii")), Options(permutations=1000))
    np.testing.assert_allclose(by_voxel.p, 10 ** -theirs["logp_max_t"][0], atol=0.1)
    assert (by_voxel.p < 0.05).sum() < (result.p < 0.05).sum() / 2
    assert region_summary(by_voxel)["t"] == pytest.approx(theirs["t"].max(), rel=1e-4)


def test_the_eigenvariate_of_one_shared_series_is_that_series():
    series = np.sin(np.arange(50.0))
    for sign in (1, -1):
        shared = np.tile(sign * series[:, None], 7)
        np.testing.assert_allclose(eigenvariate(shared), sign * series, atol=1e-12)


@pytest.mark.parametrize("change", [-2, 1, 200])
def test_a_length_that_the_pulses_rule_out_is_refused_until_confirmed(one, tmp_path, change):
    runs, images = one
    resize(images, change)
    with pytest.raises(InputError, match=rf"calls for 64 volumes, but .* has {64 + change}\."):
        glm(runs, images, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    confirmed = runs_in(tmp_path / "data", every_scan=ScanFacts(volumes=64 + change))
    assert len(find_series(images, confirmed, None, None)[0].times) == 62 + change


def test_a_corrected_first_pulse_fits_the_longer_image(one, tmp_path):
    resize(one[1], 1)
    corrected = runs_in(tmp_path / "data", every_scan=ScanFacts(missed_pulses=1))
    assert len(find_series(one[1], corrected, None, None)[0].times) == 63


def test_with_no_pulses_the_image_must_cover_the_blocks(one, tmp_path):
    write(tmp_path / "desk", scanner=False)
    runs = runs_in(tmp_path / "desk", every_scan=ScanFacts(scan_start=-100))
    with pytest.raises(InputError, match=r"calls for 106 to \d+ volumes, but .* has 64"):
        find_series(one[1], runs, None, None)


def test_fmripreps_spaces_slice_times_and_unsteady_volumes_are_followed(one):
    runs, images = one
    for path in list(images.glob(f"{FUNC}_space-*")):
        for space in ("T1w", "MNI152NLin6Asym_res-2"):
            shutil.copy(path, str(path).replace("MNI152NLin2009cAsym", space))
    (images / f"{BOLD}.json").write_text(json.dumps({"RepetitionTime": TR, "StartTime": 0.25}))
    confounds = images / f"{FUNC}_desc-confounds_timeseries.tsv"
    unsteady = {f"non_steady_state_outlier0{n}": np.arange(64) == n for n in range(3)}
    pd.read_csv(confounds, sep="\t").assign(**unsteady).to_csv(confounds, sep="\t", index=False)

    (usual,) = find_series(images, runs, None, None)
    assert "2009cAsym" in usual.bold.name and usual.times[0] == pytest.approx(3 * TR + 0.25)
    (other,) = find_series(images, runs, "MNI152NLin6Asym", 0)
    assert "res-2" in other.bold.name and other.times[0] == pytest.approx(3 * TR)
    with pytest.raises(InputError, match=r"spaces are: .*T1w"):
        find_series(images, runs, "fsaverage", None)


@pytest.mark.parametrize(
    ("kinds", "choice", "taken"),
    [
        (["run-1_echo-1", "run-1", "run-1_echo-2"], None, "run-1"),
        (["run-1_part-mag", "run-1_part-phase"], None, "run-1_part-mag"),
        (["run-1_echo-1", "run-1_echo-2", "run-1_echo-3"], "echo-2", "run-1_echo-2"),
        (["rec-a_run-1", "rec-b_run-1", "run-1"], "rec-a", "rec-a_run-1"),
        (["run-1_echo-1", "run-1_echo-2"], None, None),
        (["rec-a_run-1", "run-1"], None, None),
        (["run-1_part-phase"], None, None),
        (["run-1"], "rec-a", None),
    ],
)
def test_of_a_runs_several_images_the_right_one_is_taken_or_none(one, kinds, choice, taken):
    (run,), images = one
    for path in list(images.glob(f"{BOLD}.*")):
        content = path.read_bytes()
        path.unlink()
        for kind in kinds:
            path.with_name(path.name.replace("run-1", kind)).write_bytes(content)
    run = replace(run, facts=ScanFacts(bids_image=choice))
    if taken:
        assert f"mine_{taken}_space" in find_series(images, [run], None, None)[0].bold.name
    else:
        with pytest.raises(InputError, match=r"needs one image .* --choose"):
            find_series(images, [run], None, None)


def test_an_older_confounds_name_and_a_silent_gap_are_followed(one):
    runs, images = one
    confounds = images / f"{FUNC}_desc-confounds_timeseries.tsv"
    confounds.rename(images / f"{FUNC}_desc-confounds_regressors.tsv")
    (images / f"{BOLD}.json").write_text(json.dumps({"RepetitionTime": TR, "DelayTime": 0.8}))
    assert find_series(images, runs, None, None)[0].times[0] == pytest.approx(2 * TR + 0.6)
    (images / f"{FUNC}_desc-confounds_regressors.tsv").rename(str(confounds).replace("n-1", "n-2"))
    with pytest.raises(InputError, match=r"has no .*confounds_timeseries"):
        find_series(images, runs, None, None)


def test_another_tr_is_refused(one, tmp_path):
    write(tmp_path / "slower", dummies=2, stored=True, tr=2.01)
    with pytest.raises(InputError, match=r"TR of 2\.010 s, but .* has 2\.000 s"):
        find_series(one[1], runs_in(tmp_path / "slower"), None, None)
    (one[1] / f"{BOLD}.json").write_text(json.dumps({"RepetitionTime": 2.5}))
    with pytest.raises(InputError, match=r"TR of 2 s, but its sidecar says 2\.5 s"):
        find_series(one[1], one[0], None, None)


def test_a_missing_run_is_refused(one, tmp_path):
    write(tmp_path / "data", "008")
    with pytest.raises(InputError, match=r"008 mine run 1 has a log, .* no image of sub-008"):
        glm(runs_in(tmp_path / "data"), one[1], tmp_path / "out")
    shutil.rmtree(tmp_path / "data/sub-008")
    write(tmp_path / "data", plan=TWO * 2, blocks=slice(2, None), run=2)
    with pytest.raises(InputError, match=r"run 1, 007 mine run 2, but .* holds sub-007_task-mine_"):
        glm(runs_in(tmp_path / "data"), one[1], tmp_path / "out")


def test_damaged_inputs_are_named(one, tmp_path):
    runs, images = one
    with pytest.raises(InputError, match="needs a run with one action"):
        glm(runs, images, tmp_path / "out", Options(ppi=images / "seed.nii.gz"))
    with pytest.raises(InputError, match=r"nowhere\.nii: not readable"):
        glm(runs, images, tmp_path / "out", Options(mask=tmp_path / "nowhere.nii"))
    bold = images / f"{BOLD}.nii.gz"
    bold.write_bytes(bold.read_bytes()[:20_000])
    with pytest.raises(InputError, match=r"preproc_bold\.nii\.gz: not readable"):
        glm(runs, images, tmp_path / "out")
    confounds = images / f"{FUNC}_desc-confounds_timeseries.tsv"
    table = pd.read_csv(confounds, sep="\t")
    table.loc[3, "rot_x"] = np.nan
    table.to_csv(confounds, sep="\t", index=False, na_rep="n/a")
    with pytest.raises(InputError, match="row 5: rot_x is n/a"):
        glm(runs, images, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_one_participant_with_dead_voxels_gets_maps_and_no_group_test(one, tmp_path):
    runs, images = one
    image = nibabel.load(images / f"{BOLD}.nii.gz")
    data = np.asarray(image.dataobj)
    data[4, 5, 4] = 0
    nibabel.Nifti1Image(data, image.affine, image.header).to_filename(images / f"{BOLD}.nii.gz")
    assert glm(runs, images, tmp_path / "out", Options(smoothing=0)).empty
    t = values(tmp_path / "out/sub-007/sub-007_task-mine_delta_ao_t.nii.gz")
    assert np.isnan(t[4, 5, 4]) and np.isfinite(t[4, 5, 5])
    assert "needs two participants" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_two_visits_in_one_bids_session_keep_their_own_maps(tmp_path):
    for seed, session in enumerate(("pre", "post")):
        write(
            tmp_path / "data", session=session, seed=seed, about={"rig": {"tr": TR}, "group": "a"}
        )
    scans = tmp_path / "scans.csv"
    scans.write_text("participant,session,bids_session,bids_run\n007,pre,1,1\n007,post,1,2")
    runs = runs_in(tmp_path / "data", scans=scans)
    assert {run.group for run in runs} == {"a"}
    write_synthetic(runs, tmp_path / "images", voxel=16)
    found = find_series(tmp_path / "images", runs, None, None)
    effects = first_levels(found, tmp_path / "out", Options(), {})
    assert len({path for paths in effects.values() for path in paths}) == len(effects)
