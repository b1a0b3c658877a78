"""A clip from any file or folder, and regions and labels on its pixels."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry import Grid, Volume
from ...motion.cine import Cine
from ..choices import CineChoices
from ..dicom.series import dicom_files, find_series, is_dicom
from ..labels.any_labels import read_labels
from ..numbering import numbered_runs
from ..paths import PICTURE_SUFFIXES, VOLUME_SUFFIXES, files_in, folders_in, place_and_files, reading, stem, suffix
from ..raster.volumes import flatten
from . import from_pictures as pictures
from .from_dicom import read_dicom_clip
from .from_rasters import read_raster_clip
from .label_pictures import read_drawn
from .overlays import grey_cine
from .raw_clip import RawClip, check_slice

CLIP_SUFFIXES = (*VOLUME_SUFFIXES, *pictures.STACK_SUFFIXES, *pictures.VIDEO_SUFFIXES, ".npz")
FORMATS = "DICOM, NIfTI, NRRD, MetaImage, Analyze, a TIFF stack, a video or a folder of numbered pictures"


def read_cine(path: str | Path | Sequence[str | Path], choices: CineChoices | None = None) -> Cine:
    """A grey clip with its geometry and frame times, from a file, a folder or the files of its frames.

    Burned-in text and traces are blanked.
    """
    (path, files), choices = place_and_files(path), choices or CineChoices()
    with reading(path, "a clip"):
        clip = _read_clip(path, files, choices)
        if len(clip.pixels) < 2:
            raise InputError("it holds a single frame", "Give a clip of frames through time, or their folder")
    times_s = clip.times_s
    times_s = times_s - times_s[0] if times_s is not None and (np.diff(times_s) > 0).all() else None
    return grey_cine(replace(clip, times_s=times_s), choices.keep_overlays)


def clips_in(folder: Path) -> list[Path]:
    """The files and folders that are each a whole clip, unless the folder is itself one, of frames."""
    if files := list(dicom_files(folder, deep=False)):
        return dicom_clips(files)
    clips = files_in(folder, CLIP_SUFFIXES)
    names = tuple(stem(clip) for clip in clips if suffix(clip) not in PICTURE_SUFFIXES)
    for run in numbered_runs(files_in(folder, PICTURE_SUFFIXES)).values():
        previews = len(run.files) <= len(names) and all(file.name.startswith(names) for file in run.files)
        if not (previews or pictures.is_stack(run.files[0])):
            return []
    folders = folders_in(folder)
    dicom = [inner for inner in folders if any(dicom_files(inner))]
    if dicom and not clips:
        return []  # slices, phases or series of one study
    return clips + [inner for inner in folders if inner in dicom or numbered_runs(files_in(inner, PICTURE_SUFFIXES))]


def dicom_clips(files: list[Path]) -> list[Path]:
    """The files, if they are several clips as ultrasound scanners save them. One that is damaged fails alone."""
    clips, damaged = [], []
    for file in files:
        try:
            frames = [frame for series in find_series([file]) for frame in series.frames]
        except InputError:
            damaged.append(file)
            continue
        if frames and "ImagePositionPatient" in frames[0].tags:
            return []
        if len(frames) > 1:
            clips.append(file)
    return clips + damaged if len(clips) > 1 else []


def read_cine_labels(path: str | Path, cine: Cine, frame: int | None = None) -> tuple[np.ndarray, int | None]:
    """Labels (slices, rows, cols) on the clip's pixels, and the frame that they belong to.

    A picture is laid over every slice. Of a 4D file, the given frame is taken, or else the one with most labels.
    """
    path = Path(path)
    with reading(path, "a label map"):
        if suffix(path) in PICTURE_SUFFIXES:
            drawn = read_drawn(path)
            labels = _on_grid(Volume(drawn[None], Grid.upright((1, *drawn.shape))), cine.grid)
        else:
            layers, segments = read_labels(path, cine.grid)
            if len(layers) == len(cine.frames) and not segments:
                drawn_on = [index for index, layer in enumerate(layers) if layer.voxels.any()]
                fullest = max(drawn_on, key=lambda index: np.count_nonzero(layers[index].voxels), default=0)
                frame = fullest if frame is None else frame
                if frame not in drawn_on:
                    raise InputError(f"frame {frame} has no labels", f"Pick a labelled frame: {drawn_on or 'none is'}")
                labels = _on_grid(layers[frame], cine.grid)
            elif len(layers) > 1 and not segments:
                raise InputError(f"it has {len(layers)} frames and the clip {len(cine.frames)}", "Give one frame")
            else:
                labels = _on_grid(flatten(layers, segments), cine.grid)
        if not labels.any():
            raise InputError("it marks nothing within the clip", "Draw it on the clip, and save it with its geometry")
    return labels, frame


def _read_clip(path: Path, files: Sequence[Path], choices: CineChoices) -> RawClip:
    kind = "" if path.is_dir() else suffix(path)
    if kind in VOLUME_SUFFIXES:
        clip = read_raster_clip(path, choices)
    elif kind in (*pictures.STACK_SUFFIXES, *PICTURE_SUFFIXES):
        clip = pictures.read_stack(path)
    elif kind in pictures.VIDEO_SUFFIXES:
        clip = pictures.read_video(path)
    elif kind == ".npz":
        clip = pictures.read_archive(path)
    elif dicom := list(filter(is_dicom, files) if files else dicom_files(path)):
        return read_dicom_clip(dicom, choices)
    elif runs := numbered_runs(files or files_in(path, PICTURE_SUFFIXES)):
        clip = pictures.read_picture_run(runs, choices)
    elif path.is_dir():
        raise InputError("it holds neither DICOM files nor numbered pictures", "Give each clip as an input of its own")
    else:
        raise InputError("this kind of file cannot be read", f"Give {FORMATS}")
    return clip if choices.slice is None else _one_slice(clip, choices.slice)


def _one_slice(clip: RawClip, index: int) -> RawClip:
    check_slice(index, clip.grid.shape[0])
    matrix = clip.grid.index_to_lps.copy()
    matrix[:3, 3] = clip.grid.to_lps(np.array([index, 0, 0]))
    return replace(clip, pixels=clip.pixels[:, index : index + 1], grid=Grid((1, *clip.grid.shape[1:]), matrix))


def _on_grid(labels: Volume, grid: Grid) -> np.ndarray:
    """By place in the patient or, where the labels have no geometry, pixel for pixel."""
    if np.allclose(labels.grid.index_to_lps, np.eye(4)):
        if labels.grid.shape not in (grid.shape, (1, *grid.shape[1:])):
            raise InputError("it has neither a geometry nor the clip's size", "Draw it on one of the clip's frames")
        return np.broadcast_to(labels.voxels, grid.shape).copy()
    kji = np.rint(labels.grid.to_kji(grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1)))).astype(int)
    inside = ((kji >= 0) & (kji < labels.grid.shape)).all(axis=-1)
    result = np.zeros(grid.shape, labels.voxels.dtype)
    result[inside] = labels.voxels[tuple(kji[inside].T)]
    return result
