"""Motion results as .seq.nrrd files, which Slicer opens as sequences of volumes and of transforms."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from ... import motion
from ...geometry import Grid, Volume
from ...geometry.parts import Part
from ...parallel import batches, run_all
from ..raster.nrrd import write_nrrd
from ..raster.volumes import LabelHeader, write_labels

FIELDS = ("displacement", "normal", "abnormal")
FILES = (
    *(f"{name}.seq.nrrd" for name in ("original", "normal", "abnormal", "heat", "tracking")),
    *(f"{name}_transform.seq.nrrd" for name in FIELDS),
)
SCALARS = {"DataNodeClassName": "vtkMRMLScalarVolumeNode"}
BATCH_PIXELS = 1 << 20


def write_sequence(
    path: Path, frames: np.ndarray, cine: motion.Cine, *, sparse: bool = False, labels: bool = False
) -> None:
    """Frames are (frames, slices, rows, cols). Only sparse ones repay the time that compression takes."""
    keys = {"DataNodeClassName": "vtkMRMLLabelMapVolumeNode"} if labels else SCALARS
    narrow = np.dtype(np.int32 if labels else np.float32)  # Slicer's tools do not all take 64-bit voxels
    _write(path, frames, frames.dtype if frames.itemsize < 8 else narrow, cine, cine.grid, keys, compress=sparse)


def write_results(folder: Path, analysis: motion.CineAnalysis, movies: Mapping[str, np.ndarray]) -> None:
    """Movies are the normal, abnormal and heat sequences."""
    cine = analysis.cine
    jobs = [
        partial(write_sequence, folder / f"{name}.seq.nrrd", frames, cine, sparse=name == "heat")
        for name, frames in {"original": cine.frames, **movies}.items()
    ]
    jobs += [partial(_write_transform, folder / f"{name}_transform.seq.nrrd", analysis, name) for name in FIELDS]
    jobs.append(partial(_write_tracking, folder / "tracking.seq.nrrd", analysis))
    run_all(lambda job: job(), jobs)


def write_strain_maps(folder: Path, analysis: motion.CineAnalysis) -> None:
    grid, count = analysis.fine_grid, len(analysis.cine.frames)
    runs = batches(count, BATCH_PIXELS // math.prod(grid.shape))
    maps = run_all(partial(motion.strain_stack, analysis), runs)
    for name in maps[0]:
        blocks = (own[name] for own in maps)
        _write(folder / f"{name}.seq.nrrd", blocks, np.dtype(np.float32), analysis.cine, grid, SCALARS, compress=False)


def write_envelopes(path: Path, analysis: motion.CineAnalysis) -> None:
    """Each label's on a layer of its own, since they overlap."""
    labels = [one.label for one in analysis.trajectories if one.label is not None]
    parts = tuple(Part(f"Envelope of label {label}", 1, layer=layer) for layer, label in enumerate(labels))
    layers = [Volume(analysis.envelope(label), analysis.cine.grid) for label in labels]
    write_labels(path, LabelHeader(parts, np.dtype(np.uint8)), layers)


def _write_tracking(path: Path, analysis: motion.CineAnalysis) -> None:
    grid, percent = motion.tracking_stack(analysis)
    _write(path, percent, percent.dtype, analysis.cine, grid, SCALARS, compress=False)


def _write_transform(path: Path, analysis: motion.CineAnalysis, name: str) -> None:
    """From the reference frame to each frame: Slicer's "modeling" direction, which is the transform to the parent."""
    cine, grid = analysis.cine, analysis.transform_grid(name)
    runs = batches(len(cine.frames), BATCH_PIXELS // math.prod(grid.shape))
    blocks = (analysis.field_lps(name, run, grid) for run in runs)
    keys = {"DataNodeClassName": "vtkMRMLGridTransformNode", "displacement field type": "modeling"}
    keys["intent_code"] = "1006"  # NIfTI's for a displacement; without it Slicer opens the file as volumes
    _write(path, blocks, np.dtype(np.float32), cine, grid, keys, compress=name == "abnormal", vectors=True)


def _write(
    path: Path,
    blocks: Iterable[np.ndarray],
    dtype: np.dtype,
    cine: motion.Cine,
    grid: Grid,
    keys: Mapping[str, str],
    *,
    compress: bool,
    vectors: bool = False,
) -> None:
    count, timed = len(cine.frames), cine.times_s is not None
    values = np.arange(count) if cine.times_s is None else cine.times_s
    others = '"" ' * (4 if vectors else 3)
    header = {"labels": others + ('"time"' if timed else '"frame"'), "units": others + ('"s"' if timed else '""')}
    if vectors:
        header["measurement frame"] = "(1,0,0) (0,1,0) (0,0,1)"  # tells Slicer to turn the vectors from LPS to RAS
    index = {"axis 3 index type": "numeric", "axis 3 index values": " ".join(f"{value:.9g}" for value in values)}
    axes = {"first_axis": ("vector", 3) if vectors else None, "last_axis": ("list", count)}
    write_nrrd(path, blocks, dtype, grid, **axes, fields=header, keys={**keys, **index}, compress=compress)
