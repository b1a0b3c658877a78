"""A whole cine scan, as a volume or slice by slice, with its results in patient space."""

from dataclasses import replace

import numpy as np

from .. import limits
from ..errors import InputError
from ..geometry import Grid
from ..geometry.separable import resized
from ..parallel import cores, one_blas_thread, run_all, thread_map
from ..progress import Progress, portion, silent
from .cine import Cine, MotionSettings
from .decomposition import checked_times, decompose_clip
from .measures.strain import curves_of, shares_of
from .measures.trajectories import label_trajectories, point_trajectory
from .measures.warping import carry
from .registration.frames import PreparedFrames, checked_frame, choose_reference
from .results import CineAnalysis, Decomposition, Event, RegionCurves
from .stacks import as_volume

DEFAULTS = MotionSettings()


@one_blas_thread()
def analyse(
    cine: Cine,
    settings: MotionSettings = DEFAULTS,
    *,
    region: np.ndarray | None = None,
    labels: np.ndarray | None = None,
    label_frame: int | None = None,
    points_lps: np.ndarray | None = None,
    progress: Progress = silent,
) -> CineAnalysis:
    """Decompose a clip from one reference frame.

    region, (rows, cols) or (slices, rows, cols), limits what is followed and judged. labels (slices, rows, cols) and
    points (n, 3), which lie on label_frame or else on frame 0, are carried and measured.
    """
    limits.CINE_PIXELS.check(cine.frames.size)
    cine = _calibrated(cine, settings)
    _check_marks(labels, points_lps, label_frame or 0, cine)
    if settings.zero_frame is not None:
        checked_frame(settings.zero_frame, len(cine.frames), "the zero of strain")
    volume, why = as_volume(cine, settings)
    given = cine.frames, tuple(cine.grid.spacing_mm), region, cine.anatomy
    clips = [PreparedFrames.of(*given)] if volume else PreparedFrames.of_slices(*given)
    reference = choose_reference(clips, settings.reference)
    # Many slices keep the cores busy by themselves, and then report as each is done.
    side_by_side = len(clips) >= 2 * cores()

    def one(index: int) -> Decomposition:
        own = silent if side_by_side else portion(progress, index / len(clips), (index + 1) / len(clips))
        part = decompose_clip(clips[index], reference, settings.method, cine.times_s, own)
        events = part.events if volume else (replace(event, slice=index) for event in part.events)
        events = tuple(_placed(event, cine.grid) for event in events)
        zero = part.zero_frame if settings.zero_frame is None else settings.zero_frame
        return replace(part, slice=None if volume else index, events=events, zero_frame=zero)

    parts = run_all(one, range(len(clips)), "Analysing slices", progress, thread_map if side_by_side else map)
    curves = [
        _curves(part, resized(clip.region.astype(np.float32), part.motion.fine_nodes), 0)
        for clip, part in zip(clips, parts, strict=True)
        if labels is None
    ]
    analysis = CineAnalysis(cine, settings, tuple(parts), tuple(curves), notes=(why,) if why else ())
    return analysis if labels is None and points_lps is None else track(analysis, labels, label_frame, points_lps)


@one_blas_thread()
def track(
    analysis: CineAnalysis, labels: np.ndarray | None, frame: int | None = None, points_lps: np.ndarray | None = None
) -> CineAnalysis:
    """The analysis with labels (slices, rows, cols) or points (n, 3) of one frame, carried through all and measured."""
    if frame is None:
        frame, what = 0, "points" if labels is None else "labels"
        analysis = replace(analysis, notes=(*analysis.notes, f"The {what} name no frame, so frame 0 was taken."))
    _check_marks(labels, points_lps, frame, analysis.cine)
    if labels is not None:
        zero = frame if analysis.settings.zero_frame is None else analysis.settings.zero_frame
        parts = tuple(replace(part, zero_frame=zero) for part in analysis.parts)
        carried, curves = np.zeros(analysis.cine.frames.shape, labels.dtype), []
        for part in (part for part in parts if labels[part.within].any()):
            carried[:, part.within] = carry(labels[part.within], frame, part.motion, part.spacing)
            shares = shares_of(labels[part.within], frame, part.motion)
            curves += [_curves(part, share, label) for label, share in shares.items()]
        analysis = replace(analysis, parts=parts, labels=carried, curves=tuple(curves))
    trajectories = [] if analysis.labels is None else label_trajectories(analysis)
    for number, point in enumerate(() if points_lps is None else np.reshape(points_lps, (-1, 3)), 1):
        trajectories.append(point_trajectory(analysis, f"point {number}", point, frame))
    return replace(analysis, trajectories=tuple(trajectories))


def _curves(part: Decomposition, share: np.ndarray, label: int) -> RegionCurves:
    doubtful = part.quality.doubtful_in(share) if label else part.quality.doubtful
    curves = curves_of(share, part.motion, part.zero_frame, label)
    return replace(curves, slice=part.slice, doubtful=doubtful | doubtful[part.zero_frame])


def _calibrated(cine: Cine, settings: MotionSettings) -> Cine:
    if settings.pixel_spacing_mm:
        matrix = cine.grid.index_to_lps.copy()
        sides = np.linalg.norm(matrix[:3, :2], axis=0)  # a video knows its pixels' shape, though not their size
        matrix[:3, :2] *= settings.pixel_spacing_mm / (sides if cine.spacing_known else sides[1])
        cine = replace(cine, grid=Grid(cine.grid.shape, matrix), spacing_known=True)
    return replace(cine, times_s=checked_times(settings.frame_time_s or cine.times_s, len(cine.frames)))


def _check_marks(labels: np.ndarray | None, points_lps: np.ndarray | None, frame: int, cine: Cine) -> None:
    checked_frame(frame, len(cine.frames), "the labels' frame")
    shape = cine.frames.shape[1:]
    if labels is not None and labels.shape != shape:
        raise InputError(f"the labels have shape {labels.shape}", f"Draw them on one frame, {shape}")
    if labels is not None and not labels.any():
        raise InputError("the labels are empty", "Draw the tissue to follow on one frame")
    for point in () if points_lps is None else np.reshape(points_lps, (-1, 3)):
        if not (np.abs(cine.grid.to_kji(point) - np.subtract(shape, 1) / 2) <= np.divide(shape, 2)).all():
            raise InputError(f"the point {point.round(1).tolist()} lies outside the scan", "Give its place in LPS mm")


def _placed(event: Event, grid: Grid) -> Event:
    left, posterior, superior = grid.to_lps(np.array([event.slice, event.row, event.col])).tolist()
    return replace(event, position_lps=(left, posterior, superior))
