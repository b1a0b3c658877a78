"""A whole cine scan, slice by slice, with its results in patient space."""

from dataclasses import replace

import numpy as np

from .. import limits
from ..errors import InputError
from ..geometry import Grid
from ..parallel import cores, one_blas_thread, run_all, thread_map
from ..progress import Progress, portion, silent
from .cine import Cine, MotionSettings
from .decomposition import checked_times, decompose_clip
from .measures.strain import curves_of, region_curves
from .measures.warping import carry
from .registration.frames import PreparedFrames, choose_reference
from .registration.pyramid import checked_spacing
from .results import CineAnalysis, Decomposition, Event

DEFAULTS = MotionSettings()


@one_blas_thread()
def analyse(
    cine: Cine,
    settings: MotionSettings = DEFAULTS,
    *,
    region: np.ndarray | None = None,
    labels: np.ndarray | None = None,
    label_frame: int | None = None,
    progress: Progress = silent,
) -> CineAnalysis:
    """Decompose each slice from one reference frame.

    region, (rows, cols) or (slices, rows, cols), limits what is followed and judged; a slice that it misses is left
    still. labels (slices, rows, cols), drawn on label_frame or else on the reference frame, are carried and measured.
    """
    limits.CINE_PIXELS.check(cine.frames.size)
    cine = _calibrated(cine, settings)
    if labels is not None:
        _check_labels(labels, label_frame or 0, cine)
    spacing = checked_spacing((cine.grid.spacing_mm[1], cine.grid.spacing_mm[2]))
    clips = _clips(cine, region)
    reference = choose_reference(clips, settings.reference)
    # Many slices keep the cores busy by themselves, and then report as each is done.
    side_by_side = len(clips) >= 2 * cores()

    def one(index: int) -> Decomposition:
        own = silent if side_by_side else portion(progress, index / len(clips), (index + 1) / len(clips))
        part = decompose_clip(clips[index], spacing, reference, settings.method, cine.times_s, own)
        return replace(part, events=tuple(_placed(event, index, cine.grid) for event in part.events))

    slices = run_all(one, range(len(clips)), "Analysing slices", progress, thread_map if side_by_side else map)
    curves = [
        curves_of(clip.region, part.displacement, spacing, index, 0)
        for index, (clip, part) in enumerate(zip(clips, slices, strict=True))
        if labels is None
    ]
    events = sorted((event for part in slices for event in part.events), key=lambda event: event.peak_frame)
    analysis = CineAnalysis(cine, settings, tuple(slices), tuple(events), tuple(curves), None)
    return analysis if labels is None else track(analysis, labels, reference if label_frame is None else label_frame)


def track(analysis: CineAnalysis, labels: np.ndarray, frame: int) -> CineAnalysis:
    """The analysis with labels (slices, rows, cols), drawn on one frame, carried through all and measured."""
    _check_labels(labels, frame, analysis.cine)
    carried = np.zeros(analysis.cine.frames.shape, labels.dtype)
    curves = []
    for index, (drawn, part) in enumerate(zip(labels, analysis.slices, strict=True)):
        if drawn.any():
            carried[:, index] = carry(drawn, frame, part.displacement, part.spacing)
            curves += region_curves(drawn, frame, part.displacement, part.spacing, index)
    return replace(analysis, labels=carried, curves=tuple(curves))


def _calibrated(cine: Cine, settings: MotionSettings) -> Cine:
    if settings.pixel_spacing_mm:
        matrix = cine.grid.index_to_lps.copy()
        matrix[:3, :2] *= settings.pixel_spacing_mm / np.linalg.norm(matrix[:3, :2], axis=0)
        cine = replace(cine, grid=Grid(cine.grid.shape, matrix), spacing_known=True)
    return replace(cine, times_s=checked_times(settings.frame_time_s or cine.times_s, len(cine.frames)))


def _clips(cine: Cine, region: np.ndarray | None) -> list[PreparedFrames]:
    shape = cine.frames.shape[1:]
    if region is not None and np.shape(region) not in (shape, shape[1:]):
        raise InputError(f"the region has shape {np.shape(region)}", f"Give it a frame's shape, {shape}")
    regions = np.broadcast_to(True if region is None else region, shape)
    nothing = np.broadcast_to(np.uint8(0), cine.frames[:, 0].shape)
    return [
        PreparedFrames.of(cine.frames[:, index], own, cine.anatomy)
        if own.any() or not regions.any()
        else PreparedFrames.of(nothing)
        for index, own in enumerate(regions)
    ]


def _check_labels(labels: np.ndarray, frame: int, cine: Cine) -> None:
    if labels.shape != cine.frames.shape[1:]:
        raise InputError(f"the labels have shape {labels.shape}", f"Draw them on one frame, {cine.frames.shape[1:]}")
    if not labels.any():
        raise InputError("the labels are empty", "Draw the tissue to follow on one frame")
    if not 0 <= frame < len(cine.frames):
        raise InputError(f"there is no frame {frame}", f"Give the labels' frame, from 0 to {len(cine.frames) - 1}")


def _placed(event: Event, index: int, grid: Grid) -> Event:
    left, posterior, superior = grid.to_lps(np.array([index, event.row, event.col])).tolist()
    return replace(event, slice=index, position_lps=(left, posterior, superior))
