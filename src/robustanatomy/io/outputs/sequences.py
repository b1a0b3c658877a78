"""Motion results as .seq.nrrd files, which Slicer opens as sequences of volumes and of transforms."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path

import numpy as np

from ... import motion
from ...geometry import Grid
from ...parallel import batches, run_all
from ..raster.nrrd import write_nrrd

FIELDS = ("displacement", "normal", "abnormal")
FILES = (
    *(f"{name}.seq.nrrd" for name in ("original", "normal", "abnormal", "heat")),
    *(f"{name}_transform.seq.nrrd" for name in FIELDS),
)
BATCH_PIXELS = 1 << 20
# Fields are smooth, so a transform needs a node only every few pixels. At worst it then strays by the lesser of these.
WORST_ERROR_PIXELS, WORST_ERROR_SHARE = 0.25, 0.05  # the share is of the largest displacement
WIDEST_STEP = 8


def write_sequence(
    path: Path, frames: np.ndarray, cine: motion.Cine, *, sparse: bool = False, labels: bool = False
) -> None:
    """Frames are (frames, slices, rows, cols). Only sparse ones repay the time that compression takes."""
    keys = {"DataNodeClassName": "vtkMRMLLabelMapVolumeNode" if labels else "vtkMRMLScalarVolumeNode"}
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
    run_all(lambda job: job(), jobs)


def write_strain_maps(folder: Path, analysis: motion.CineAnalysis) -> None:
    maps = [motion.strain_maps(part.displacement, part.spacing) for part in analysis.slices]
    for name in (field.name for field in fields(motion.StrainMaps)):
        frames = np.stack([getattr(own, name) for own in maps], axis=1, dtype=np.float32)
        write_sequence(folder / f"{name}.seq.nrrd", frames, analysis.cine)


def _write_transform(path: Path, analysis: motion.CineAnalysis, name: str) -> None:
    """From the reference frame to each frame: Slicer's "modeling" direction, which is the transform to the parent."""
    cine = analysis.cine
    step = min(_node_step(getattr(part, name), min(part.spacing)) for part in analysis.slices)
    rows, cols = (np.minimum(np.arange(0, size + step - 1, step), size - 1) for size in cine.grid.shape[1:])
    grid = Grid((len(analysis.slices), len(rows), len(cols)), cine.grid.index_to_lps * (step, step, 1, 1))
    axes = cine.grid.index_to_lps[:3, :2]
    directions = (axes / np.linalg.norm(axes, axis=0)).T.astype(np.float32)

    def block(run: slice) -> np.ndarray:
        nodes = [_nodes(getattr(part, name)[run], rows, cols, step) for part in analysis.slices]
        return np.stack(nodes, axis=1) @ directions

    blocks = map(block, batches(len(cine.frames), BATCH_PIXELS // math.prod(grid.shape)))
    keys = {"DataNodeClassName": "vtkMRMLGridTransformNode", "displacement field type": "modeling"}
    keys["intent_code"] = "1006"  # NIfTI's for a displacement; without it Slicer opens the file as volumes
    _write(path, blocks, np.dtype(np.float32), cine, grid, keys, compress=name == "abnormal", vectors=True)


def _nodes(field: np.ndarray, rows: np.ndarray, cols: np.ndarray, step: int) -> np.ndarray:
    """The last node may lie past the edge. It is set so that the edge itself is met."""
    nodes = field.take(rows, axis=1).take(cols, axis=2)
    for along, indices in ((nodes.swapaxes(0, 1), rows), (nodes.swapaxes(0, 2), cols)):
        along[-1] += (along[-1] - along[-2]) * (step / (indices[-1] - indices[-2]) - 1)
    return nodes


def _node_step(field: np.ndarray, pixel: float) -> int:
    """Linear interpolation over a step s strays by at most s^2 / 8 of the second differences along both axes."""
    bend = 0.0
    for run in batches(len(field), BATCH_PIXELS // field[0].size):
        bend = max(bend, sum(float(np.abs(np.diff(field[run], 2, axis)).max(initial=0)) for axis in (1, 2)))
    allowed = min(WORST_ERROR_PIXELS * pixel, WORST_ERROR_SHARE * max(field.max(), -field.min()))
    return int(np.clip(math.sqrt(8 * allowed / bend), 1, WIDEST_STEP)) if bend else WIDEST_STEP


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
