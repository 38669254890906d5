"""Find each run's preprocessed image in fMRIPrep's layout, and check it against the log."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from zlib import error as ZlibError

import nibabel
import numpy as np
from nibabel.filebasedimages import ImageFileError
from nilearn.image import resample_to_img

from ...task.errors import InputError
from ...task.tables import decimal_point, read_table
from .bids import read_json
from .design import modulators
from .names import Name, entities, folder, names_in, stem
from .runs import Run
from .timing import FEW_PULSES, OFF_GRID, Scan

USUAL_SPACE = "MNI152NLin2009cAsym"
MOTION = ("trans_x", "trans_y", "trans_z", "rot_x", "rot_y", "rot_z")
MAX_OVERRUN = 180.0  # seconds for which a scan may go on after its log has ended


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


def find_series(
    root: Path, runs: Sequence[Run], space: str | None, slice_time: float | None
) -> list[Series]:
    """Pair scanned runs with their images, and keep those that have modulators.

    Only the images' headers are read, so a mismatch shows at once.
    """
    if not any(root.glob("sub-*")):
        raise InputError(f"{root}: no sub-* folder; it must be fMRIPrep's output folder.")
    found = [
        _series(run, run.scan, name, _bold(root / folder(name) / "func", name, space), slice_time)
        for run, name in names_in(root, runs, required=True).items()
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


def _bold(func: Path, name: Name, space: str | None) -> Path:
    spaces = {
        path.name.partition("_space-")[2].partition("_desc-")[0]: path
        for path in sorted(func.glob("*_space-*_desc-preproc_bold.nii*"))
        if entities(path) == name
    }
    wanted = space or ("" if len(spaces) == 1 else USUAL_SPACE)
    fitting = [wanted] if wanted in spaces else [s for s in spaces if s.startswith(wanted)]
    if len(fitting) != 1:
        raise InputError(
            f"{func} must hold one {stem(name)}_space-{wanted}*_desc-preproc_bold.nii.gz. Its "
            f"spaces are: {', '.join(spaces) or 'none'}. Choose one with --space."
        )
    return spaces[fitting[0]]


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

    confounds = f"{bold.name.partition('_space-')[0]}_desc-confounds_timeseries.tsv"
    motion, unsteady = _confounds(bold.with_name(confounds), bold, volumes)
    if (skipped := max(scan.dummies, unsteady)) > volumes - 2:
        raise InputError(f"{bold}: {skipped} of its {volumes} volumes are dummies or unsteady.")
    offset = about.get("StartTime", tr / 2) if slice_time is None else slice_time * tr
    if not (isinstance(offset, int | float) and 0 <= offset <= tr):
        raise InputError(f"{sidecar}: StartTime is {offset}; it must lie within the TR.")
    mask = bold.with_name(bold.name.replace("_desc-preproc_bold", "_desc-brain_mask"))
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
    if not path.is_file():
        raise InputError(f"{path} is missing; it holds the motion parameters of {bold.name}.")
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
