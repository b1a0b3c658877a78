"""Decomposing, in the child process. Nothing here or in Measuring knows Slicer."""

from collections.abc import Generator, Iterator
from dataclasses import asdict, dataclass
from math import prod
from typing import Any

import numpy as np

from robustanatomy import motion
from robustanatomy.geometry import Grid
from robustanatomy.io.cine.overlays import grey_cine
from robustanatomy.io.cine.raw_clip import RawClip
from robustanatomy.io.outputs import motion_tables
from robustanatomy.motion.fields import node_spacing
from robustanatomy.parallel import batches
from robustanatomy.progress import Progress, portion
from robustanatomy.report import motion_page
from robustanatomy.report.motion.comparison import analyse_both
from robustanatomy.report.motion.movies import Movies
from robustanatomy.report.motion.panels import Panels
from robustanatomy.report.motion.planes import highlight

from .Measuring import Curves, packedQuality, together, toLps

ANALYSIS_SHARE = 0.8  # of the time; the rest makes the clips and the report
RUN_PIXELS = 1 << 20  # handed over at a time
FIELDS = {"motion": "displacement", "normalMotion": "normal", "abnormalMotion": "abnormal"}  # by a result's role


@dataclass(frozen=True, eq=False)
class Request:
    clip: RawClip
    grid: Grid  # the clip node's own
    shown: int  # the frame
    settings: motion.MotionSettings
    region: np.ndarray | None
    keepOverlays: bool


@dataclass(frozen=True, eq=False)
class Summary:
    """All of a decomposition that is small, and one frame to show while the others arrive."""

    settings: motion.MotionSettings
    facts: dict[str, Any]  # what the result stores as JSON
    eventColumns: list[str]
    eventRows: list[dict[str, Any]]
    frameRows: list[dict[str, Any]]
    abnormality: np.ndarray  # of each frame
    followed: np.ndarray  # of each frame: the share of the tissue, in the worst slice
    region: Curves | None
    nodes: Grid  # on which the fields are given
    still: dict[str, np.ndarray]  # by role, (slices, rows, cols)
    quality: bytes
    mismatch: np.ndarray  # (frames, *mismatchNodes.shape), in percent
    mismatchNodes: Grid


@dataclass(frozen=True, eq=False)
class Frames:
    """A run of frames, by role."""

    run: slice
    volumes: dict[str, np.ndarray]  # (frames, slices, rows, cols)
    fields: dict[str, np.ndarray]  # (frames, *nodes.shape, 3), from the reference frame, in the clip's own LPS


Parts = Iterator[Summary | Frames | str]


def decompose(request: Request, progress: Progress) -> Parts:
    """The Summary, then Frames in order, then the report."""
    cine, own = grey_cine(request.clip, request.keepOverlays), portion(progress, 0, ANALYSIS_SHARE)
    analysis = motion.analyse(cine, request.settings, region=request.region, progress=own)
    progress("Drawing the result", ANALYSIS_SHARE)
    panels = yield from _handOver(analysis, request)
    yield motion_page(analysis, panels=panels)


def compare(request: Request, progress: Progress) -> Parts:
    """The same for the paper's method, and then for the default, whose report has both."""
    cine, own = grey_cine(request.clip, request.keepOverlays), portion(progress, 0, ANALYSIS_SHARE)
    analysis, published = analyse_both(cine, request.settings, own, region=request.region)
    progress("Drawing the result", ANALYSIS_SHARE)
    beside = yield from _handOver(published, request)
    yield motion_page(published, panels=beside)
    panels = yield from _handOver(analysis, request)
    yield motion_page(analysis, panels=panels, published=beside)


def _handOver(analysis: motion.CineAnalysis, request: Request) -> Generator[Summary | Frames, None, Panels]:
    yield (summary := _summary(analysis, request))
    movies, spacing = Movies.of(analysis), analysis.parts[0].spacing
    axes = toLps(request.grid, spacing)
    for run in batches(len(analysis.cine.frames), RUN_PIXELS // prod(request.grid.shape)):
        vectors = {
            role: np.stack(
                [part.motion_of(name)[run].field(part.motion.fine_nodes) for part in analysis.parts], axis=1
            ).reshape(-1, *summary.nodes.shape, len(spacing))
            @ axes
            for role, name in FIELDS.items()
        }
        yield Frames(run, {role: movie[run] for role, movie in vars(movies).items()}, vectors)
    return Panels.of(analysis, movies)


def _summary(analysis: motion.CineAnalysis, request: Request) -> Summary:
    parts, still = analysis.parts, Movies.of(analysis, slice(request.shown, request.shown + 1))
    match = motion.tracking_stack(analysis)[1]
    return Summary(
        analysis.settings,
        _facts(analysis),
        motion_tables.event_columns(analysis),
        motion_tables.event_rows(analysis),
        list(motion_tables.frame_rows(analysis)),
        np.max([part.abnormality for part in parts], axis=0),
        np.min([part.quality.followed for part in parts], axis=0),
        together(analysis.curves, parts[0].zero_frame) if analysis.curves else None,
        # Later steps measure strain from the transforms, so they keep every node that the motion has.
        _spanning(request.grid, analysis.fine_grid.shape),
        {role: movie[0] for role, movie in vars(still).items()},
        packedQuality([part.quality for part in parts]),
        100 - match,
        _spanning(request.grid, match.shape[1:]),
    )


def _spanning(grid: Grid, shape: tuple[int, ...]) -> Grid:
    return Grid(shape, grid.index_to_lps * (*node_spacing(shape, grid.shape, (1, 1, 1))[::-1], 1))


def _facts(analysis: motion.CineAnalysis) -> dict[str, Any]:
    kept = ("verdict", "rank_before", "rank_after", "folds")
    rhythms = analysis.parts[len(analysis.parts) // 2].rhythms
    return {
        "finding": analysis.finding,
        "reference": analysis.reference,
        "zero": analysis.parts[0].zero_frame,
        "spacing": analysis.parts[0].spacing,
        "times": analysis.cine.times_s,
        "unit": analysis.length_unit,
        "events": [asdict(event) for event in analysis.events],
        "cycles": list(motion_tables.cycle_rows(analysis)),
        "interruptions": [asdict(one) for one in analysis.interruptions],
        "scope": analysis.scope,
        "doubtful": np.flatnonzero(analysis.doubtful),
        "focus": highlight(analysis)[1],
        "slices": [{name: getattr(part, name) for name in kept} for part in analysis.parts],
        "rates": [rhythm.rate_per_minute for rhythm in rhythms if rhythm.rate_per_minute],
    }
