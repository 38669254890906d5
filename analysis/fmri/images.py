"""Find each run's preprocessed image in fMRIPrep's layout, and check it against the log."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from zlib import error as ZlibError

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nilearn.glm.first_level import mean_scaling
from nilearn.image import resample_to_img
from nilearn.masking import apply_mask
from scipy.ndimage import find_objects

from ...task.errors import InputError
from ...task.tables import decimal_point, read_table
from .bids import read_json
from .design import drifts, modulators
from .names import Name, acquisition, entities, folder, is_chosen, names_in, stem
from .runs import Run, scanned
from .timing import FEW_PULSES, OFF_GRID, Scan

USUAL_SPACE = "MNI152NLin2009cAsym"
MOTION = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z")
MAX_OVERRUN = 180.0  # seconds for which a scan may go on after its log has ended
Visit = tuple[str, str, str]  # participant, protocol and session
logger = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Series:
    """A run and its image.

    ``times`` says when each volume was sampled, on the run's onsets' clock. The first ``skipped``
    volumes, dummies or not yet steady, are left out of ``times``, ``motion`` and the model.
    """

    run: Run
    name: Name
    bold: Path
    mask: Path
    times: np.ndarray
    motion: dict[str, np.ndarray]
    skipped: int

    @property
    def tr(self) -> float:
        """Seconds from volume to volume."""
        return float(self.times[1] - self.times[0])

    @property
    def nuisance(self) -> dict[str, np.ndarray]:
        """Motion, the high-pass filter's cosines, and a constant."""
        return {n: m - m.mean() for n, m in self.motion.items() if np.ptp(m)} | drifts(self.times)


def find_series(
    root: Path, runs: Sequence[Run], space: str | None, slice_time: float | None
) -> list[Series]:
    """Pair scanned runs with their images, and keep those that have modulators.

    Only the images' headers are read, so a mismatch shows at once.
    """
    runs, visits = scanned(runs), set()
    for run in runs:
        if modulators(run):
            visits.add(_visit(run))
        else:
            logger.warning(f"{run.label} is left out: it has no finished block with modulators.")
    if not visits:
        raise InputError("no scanned run has a finished block with modulators.")
    if not any(root.glob("sub-*")):
        raise InputError(f"{root}: no sub-* folder; it must be fMRIPrep's output folder.")
    paired = [run for run in runs if _visit(run) in visits]  # a false start has an image too
    found = [
        _series(run, run.scan, name, _bold(root, run, name, space), slice_time)
        for run, name in names_in(root, paired, required=True).items()
        if run.scan and modulators(run)
    ]
    first = load(found[0].bold)
    for path in (path for series in found for path in (series.bold, series.mask)):
        image = load(path)
        if image.shape[:3] != first.shape[:3] or not np.allclose(image.affine, first.affine):
            raise InputError(
                f"{path} ({_grid(image)}) is not on the grid of {found[0].bold} ({_grid(first)}). "
                "Choose a template with --space."
            )
    return found


def by_visit(found: Sequence[Series]) -> dict[Visit, list[Series]]:
    """The runs of each participant, protocol and session. A resumed run joins the one before."""
    visits = defaultdict(list)
    for series in found:
        visits[_visit(series.run)].append(series)
    return dict(visits)


def read_brain(
    runs: Sequence[Series], smoothing: float, within: np.ndarray | bool = True
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The live voxels of one visit's brain, and each run's volumes × those, in per cent."""
    grid = load(runs[0].mask)
    brain = np.logical_and.reduce([read_mask(series.mask, grid) for series in runs]) & within
    if not brain.any():
        raise InputError(f"the regions lie outside the brain in {runs[0].mask}.")
    smoothed = [_read_bold(series, brain, smoothing) for series in runs]
    brain[brain] = varies = np.logical_and.reduce([np.ptp(data, axis=0) > 0 for data in smoothed])
    if not varies.any():
        raise InputError(f"{runs[0].bold}: no voxel of the brain changes over time.")
    return brain, [mean_scaling(smoothed.pop(0).compress(varies, axis=1))[0] for _ in runs]


def load(path: Path) -> nibabel.Nifti1Image:
    """An image whose data is still on disk."""
    with reading(path):
        return nibabel.load(path)  # type: ignore[return-value]


def read_mask(path: Path, grid: nibabel.Nifti1Image) -> np.ndarray:
    """The voxels of ``grid`` at which an image is neither zero nor NaN."""
    image = load(path)
    if np.prod(image.shape[3:]) != 1:
        raise InputError(f"{path} has the shape {image.shape}; a mask must be one volume.")
    with reading(path):
        inside = np.nan_to_num(np.asarray(image.dataobj)).reshape(image.shape[:3]) != 0
    if inside.shape != grid.shape[:3] or not np.allclose(image.affine, grid.affine):
        binary = nibabel.Nifti1Image(inside.astype(np.float32), image.affine)
        inside = resample_to_img(binary, grid, "nearest").get_fdata() > 0
    if not inside.any():
        raise InputError(f"{path}: the mask holds no voxel of the images.")
    return inside


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file, if an image turns out to be missing, damaged or cut short."""
    try:
        yield
    except (ImageFileError, OSError, EOFError, ZlibError) as error:
        raise InputError(f"{path}: not readable as a NIfTI image ({error}).") from None


def _visit(run: Run) -> Visit:
    return run.header.participant, run.header.protocol, run.header.session


def _read_bold(series: Series, brain: np.ndarray, smoothing: float) -> np.ndarray:
    """Smoothed volumes × voxels. Only what the kernel can reach is held in memory."""
    image = load(series.bold)
    reach = np.ceil(2 * smoothing / np.array(image.header.get_zooms()[:3])).astype(int)
    (tight,) = find_objects(brain.astype(np.uint8))
    box = tuple(slice(max(s.start - r, 0), s.stop + r) for s, r in zip(tight, reach, strict=True))
    with reading(series.bold):
        part = image.slicer[(*box, slice(series.skipped, None))]
        mask = nibabel.Nifti1Image(brain[box].astype(np.uint8), part.affine)
        data = apply_mask(part, mask, smoothing_fwhm=smoothing or None)
    if np.median(data[0]) < 1:
        raise InputError(
            f"{series.bold} has a median of {np.median(data[0]):.3g} in the brain. It must keep "
            "the scanner's intensities, as effects are in per cent of the mean."
        )
    return np.asarray(data)


def _bold(root: Path, run: Run, name: Name, space: str | None) -> Path:
    """A run's one image: in the space wanted, of magnitudes, and with its echoes combined."""
    func, spaces = root / folder(name) / "func", defaultdict(list)
    for path in sorted(func.glob("sub-*_space-*_desc-preproc_bold.nii*")):
        if acquisition(entities(path.name)) == acquisition(name):
            spaces[path.name.partition("_space-")[2].partition("_desc-")[0]].append(path)
    wanted = space or ("" if len(spaces) == 1 else USUAL_SPACE)
    fitting = [wanted] if wanted in spaces else [s for s in spaces if s.startswith(wanted)]
    if len(fitting) != 1:
        raise InputError(
            f"{func} must hold one {stem(name)}_space-{wanted}*_desc-preproc_bold.nii.gz. Its "
            f"spaces are: {', '.join(spaces) or 'none'}. Choose one with --space."
        )
    named = {path: entities(path.name) for path in spaces[fitting[0]]}
    paths = [p for p, n in named.items() if is_chosen(n, run) and n.get("part", "mag") == "mag"]
    paths = [path for path in paths if "echo" not in named[path]] or paths
    if len(paths) != 1:
        raise InputError(
            f"{run.label} needs one image of magnitudes, but {len(paths)} fit among "
            f"{', '.join(path.name for path in named)} in {func}. Choose one by a part of its "
            "name, as with --choose echo-2 or --choose rec-norm."
        )
    return paths[0]


def _companion(bold: Path, *endings: str) -> Path:
    """The file with one of these endings that shares most of an image's name, and no other part."""
    own = entities(bold.name.partition("_desc-")[0])
    for ending in endings:
        named = {
            p: entities(p.name.partition("_desc-")[0]) for p in bold.parent.glob(f"s*{ending}")
        }
        fitting = [
            path
            for path, name in sorted(named.items())
            if name.items() <= own.items()
            and acquisition(name) == acquisition(own)
            and (path.suffix == ".tsv" or "space" in name)
        ]
        if fitting:
            return max(fitting, key=lambda path: len(named[path]))
    raise InputError(f"{bold} has no *{endings[0]} beside it.")


def _series(run: Run, scan: Scan, name: Name, bold: Path, slice_time: float | None) -> Series:
    image, start = load(bold), bold.name.partition("_desc-preproc_bold")[0]
    sidecar = bold.with_name(f"{start}_desc-preproc_bold.json")
    about = read_json(sidecar) if sidecar.exists() else {}
    if image.ndim != 4 or image.shape[3] < 2:
        raise InputError(f"{bold} has the shape {image.shape}; it must be a series of volumes.")
    volumes, tr = image.shape[3], _tr(bold, image, about)
    if scan.tr and abs(scan.tr - tr) > 0.001 * tr + 0.05 / volumes:
        raise InputError(f"{run.label} has a TR of {scan.tr:.3f} s, but {bold} has {tr:.3f} s.")
    _check_length(run, scan, bold, volumes, tr)
    if scan.tr and scan.pulses > FEW_PULSES:
        tr = scan.tr  # by the log's clock, so that the two clocks' drift cancels

    confounds = _companion(bold, "_desc-confounds_timeseries.tsv", "_desc-confounds_regressors.tsv")
    motion, unsteady = _confounds(confounds, bold, volumes)
    if (skipped := max(scan.dummies, unsteady)) > volumes - 2:
        raise InputError(f"{bold}: {skipped} of its {volumes} volumes are dummies or unsteady.")
    for key in ("StartTime", "DelayTime"):
        if not (isinstance(value := about.get(key, 0), int | float) and 0 <= value <= tr):
            raise InputError(f"{sidecar}: {key} is {value}; it must lie within the TR.")
    middle = (tr - about.get("DelayTime", 0)) / 2  # the scanner is silent at each TR's end
    offset = about.get("StartTime", middle) if slice_time is None else slice_time * tr
    mask = _companion(bold, "_desc-brain_mask.nii.gz", "_desc-brain_mask.nii")
    times = offset + tr * np.arange(skipped, volumes)
    return Series(
        run, name, bold, mask, times, {n: m[skipped:] for n, m in motion.items()}, skipped
    )


def _tr(bold: Path, image: nibabel.Nifti1Image, about: dict) -> float:
    unit = {"sec": 1, "msec": 1e-3}.get(image.header.get_xyzt_units()[1])
    in_header = unit and round(float(image.header.get_zooms()[3]) * unit, 6)
    tr = about.get("RepetitionTime", in_header)
    if not (isinstance(tr, int | float) and 0 < tr < math.inf):
        raise InputError(f"{bold}: its JSON sidecar must give RepetitionTime, in seconds.")
    if in_header and not math.isclose(tr, in_header, rel_tol=0.001):
        raise InputError(f"{bold} has a TR of {in_header:g} s, but its sidecar says {tr:g} s.")
    return tr


def _check_length(run: Run, scan: Scan, bold: Path, volumes: int, tr: float) -> None:
    """Refuse a length that the log rules out: it means the wrong run, or shifted onsets."""
    has = f"but {bold} has {volumes}"
    if run.facts.volumes is not None:
        if volumes != run.facts.volumes:
            raise InputError(f"{run.label} is said to have {run.facts.volumes} volumes, {has}.")
        return
    most = math.ceil((run.end + MAX_OVERRUN) / tr)
    if scan.pulses > 1:
        least, stopped = scan.pulses, run.end > (scan.pulses + OFF_GRID) * tr
        most = least if stopped else most
        cure = (
            "If the scanner began before the first pulse logged, give missed_pulses in a --scans "
            "table; if the file has gained or lost its first volumes, dummies_stored or discarded."
        )
    else:
        blocks = run.events[run.events["trial_type"] == "block"]
        least = int((blocks["onset"] + blocks["duration"]).max() / tr)
        cure = "Check that this is the run's image, and its scan start."
    if not least <= volumes <= most:
        expected = least if least == most else f"{least} to {most}"
        raise InputError(
            f"{run.label}: the log calls for {expected} volumes, {has}. {cure} If the start is "
            f"right and only the end differs, confirm it with volumes = {volumes} in a --scans "
            f"table, or with --volumes {volumes} for every run."
        )


def _confounds(path: Path, bold: Path, volumes: int) -> tuple[dict[str, np.ndarray], int]:
    """The six motion parameters, and how many volumes fMRIPrep found not yet steady."""
    table = read_table(path, MOTION)
    if len(table.numbers) != volumes:
        raise InputError(f"{path} has {len(table.numbers)} rows, but {bold} has {volumes} volumes.")
    motion = {name: np.full(volumes, np.nan) for name in MOTION}
    for name in MOTION:
        for index, cell in enumerate(table.columns[name]):
            with suppress(ValueError):
                motion[name][index] = float(decimal_point(cell))
            if not math.isfinite(motion[name][index]):
                raise table.error(index, f"{name} is {cell or 'empty'}; it must be a number.")
    return motion, sum(name.startswith("non_steady_state") for name in table.columns)


def _grid(image: nibabel.Nifti1Image) -> str:
    origin = ", ".join(f"{x:g}" for x in image.affine[:3, 3])
    return f"{' x '.join(map(str, image.shape[:3]))} voxels from {origin} mm"
