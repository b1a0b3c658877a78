"""What the child process does. Nothing here knows Slicer, and nothing else knows the motion library's results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from itertools import product
from math import prod
from typing import Any

import numpy as np

from robustanatomy import motion
from robustanatomy.geometry import Grid
from robustanatomy.io.cine.overlays import grey_cine
from robustanatomy.io.cine.raw_clip import RawClip
from robustanatomy.io.outputs import motion_tables
from robustanatomy.motion.registration.sampling import Sampler
from robustanatomy.parallel import batches, run_all
from robustanatomy.progress import Progress, portion
from robustanatomy.report import motion_page
from robustanatomy.report.motion.movies import Movies
from robustanatomy.report.motion.player import Panels

ANALYSIS_SHARE = 0.8  # of the time; the rest makes the clips and the report
BATCH_PIXELS = 100_000  # they stay in the cache
RUN_PIXELS = 1 << 20  # handed over at a time
REACH = 99  # the percentile at which a strain map's colours end, short of the few extremes at the image's edge
FIELDS = {"motion": "displacement", "normalMotion": "normal", "abnormalMotion": "abnormal"}  # by a result's role
Curves = dict[str, np.ndarray]  # a region's "area", and those of its strains that could be measured, for each frame


@dataclass(frozen=True, eq=False)
class Summary:
    """All of a decomposition that is small, and one frame to show while the others arrive."""

    settings: motion.MotionSettings
    facts: dict[str, Any]  # what the result stores as JSON
    eventColumns: list[str]
    eventRows: list[dict[str, Any]]
    frameRows: list[dict[str, Any]]
    abnormality: np.ndarray  # of each frame
    region: Curves | None
    nodes: Grid  # on which the fields are given
    still: dict[str, np.ndarray]  # by role, (slices, rows, cols)


@dataclass(frozen=True, eq=False)
class Frames:
    """A run of frames, by role."""

    run: slice
    volumes: dict[str, np.ndarray]  # (frames, slices, rows, cols)
    fields: dict[str, np.ndarray]  # (frames, *nodes.shape, 3), from the reference frame, in the clip's own LPS


@dataclass(frozen=True, eq=False)
class Tracking:
    """What later steps need of a result."""

    vectors: np.ndarray  # of the role "motion", as in Frames
    nodes: Grid
    grid: Grid  # of the clip
    spacing: tuple[float, float]  # of the analysis

    @cached_property
    def fields(self) -> np.ndarray:
        """(slices, frames, rows, cols, 2). Decompose puts a node on every pixel."""
        return self.vectors.swapaxes(0, 1) @ np.linalg.pinv(_toLps(self.grid, self.spacing))


def decompose(
    clip: RawClip,
    grid: Grid,
    shown: int,
    settings: motion.MotionSettings,
    region: np.ndarray | None,
    keepOverlays: bool,
    progress: Progress,
) -> Iterator[Summary | Frames | str]:
    """The Summary with the frame shown, then Frames in order, then the report. The grid is the clip node's own."""
    cine = grey_cine(clip, keepOverlays)
    analysis = motion.analyse(cine, settings, region=region, progress=portion(progress, 0, ANALYSIS_SHARE))
    progress("Drawing the result", ANALYSIS_SHARE)
    movies, count = Movies.of(analysis), len(cine.frames)
    yield Summary(
        analysis.settings,
        _facts(analysis),
        motion_tables.event_columns(analysis),
        motion_tables.event_rows(analysis),
        list(motion_tables.frame_rows(analysis)),
        np.max([part.abnormality for part in analysis.slices], axis=0),
        _together(analysis.curves, analysis.reference) if analysis.curves else None,
        grid,
        {role: movie[shown] for role, movie in vars(movies).items()},
    )
    toLps = _toLps(grid, analysis.slices[0].spacing)
    for run in batches(count, RUN_PIXELS // prod(grid.shape)):
        inPlane = {role: [getattr(part, name)[run] for part in analysis.slices] for role, name in FIELDS.items()}
        vectors = {role: np.stack(slices, axis=1, dtype=np.float32) @ toLps for role, slices in inPlane.items()}
        yield Frames(run, {role: movie[run] for role, movie in vars(movies).items()}, vectors)
    yield motion_page(analysis, panels=Panels.of(analysis, movies))


def strainMaps(tracking: Tracking, progress: Progress) -> dict[str, tuple[np.ndarray, float]]:
    """Each of the library's maps as (frames, slices, rows, cols), where the tissue is in each frame, and its reach."""
    slices, frames, rows, cols, _axes = tracking.fields.shape
    maps = {field.name: np.empty((frames, slices, rows, cols), np.float32) for field in fields(motion.StrainMaps)}
    row, col = np.indices((rows, cols), np.float32)

    def fill(place: tuple[int, slice]) -> None:
        k, some = place
        back = motion.invert(tracking.fields[k, some], tracking.spacing)
        origins = row + back[..., 1] / tracking.spacing[0], col + back[..., 0] / tracking.spacing[1]
        for name, values in vars(motion.strain_maps(tracking.fields[k, some], tracking.spacing)).items():
            maps[name][some, k] = Sampler(values).at(*origins)[0]

    run_all(fill, product(range(slices), batches(frames, BATCH_PIXELS // row.size)), "Mapping strain", progress)
    return {name: (one, float(np.percentile(np.abs(one[..., ::4, ::4]), REACH))) for name, one in maps.items()}


def carry(
    tracking: Tracking, layers: np.ndarray, frame: int, reference: int, progress: Progress
) -> tuple[np.ndarray, Mapping[tuple[int, int], Curves]]:
    """The labels as (frames, layers, slices, rows, cols), and the curves of each layer and value."""
    layers = layers.astype(np.uint8) if layers.min() >= 0 and layers.max() <= 255 else layers
    carried = np.zeros((tracking.fields.shape[1], *layers.shape), layers.dtype)
    curves: dict[tuple[int, int], list[motion.RegionCurves]] = {}
    drawn = np.argwhere(layers.any(axis=(2, 3))).tolist()
    for done, (layer, k) in enumerate(drawn):
        progress("Carrying", done / len(drawn))
        field = tracking.fields[k]
        carried[:, layer, k] = motion.carry(layers[layer, k], frame, field, tracking.spacing)
        for one in motion.region_curves(layers[layer, k], frame, field, tracking.spacing, k):
            curves.setdefault((layer, one.label), []).append(one)
    return carried, {key: _together(slices, reference) for key, slices in curves.items()}


def _facts(analysis: motion.CineAnalysis) -> dict[str, Any]:
    kept = ("verdict", "rank_before", "rank_after", "folds")
    rhythms = analysis.slices[len(analysis.slices) // 2].rhythms
    return {
        "finding": analysis.finding,
        "reference": analysis.reference,
        "spacing": analysis.slices[0].spacing,
        "times": analysis.cine.times_s,
        "unit": analysis.length_unit,
        "events": [asdict(event) for event in analysis.events],
        "slices": [{name: getattr(part, name) for name in kept} for part in analysis.slices],
        "rates": [rhythm.rate_per_minute for rhythm in rhythms if rhythm.rate_per_minute],
    }


def _together(slices: Sequence[motion.RegionCurves], reference: int) -> Curves:
    """Areas are summed over the slices of a stack, and strains averaged by area."""
    curves = {"area": np.sum([one.area for one in slices], axis=0)}
    for name in motion_tables.STRAINS:
        if measured := [one for one in slices if getattr(one, name) is not None]:
            weights = [one.area[reference] for one in measured]
            curves[name] = np.average([getattr(one, name) for one in measured], 0, weights)
    return curves


def _toLps(grid: Grid, spacing: Sequence[float]) -> np.ndarray:
    """(2, 3). By way of pixels, since the analysis may have had another spacing than the node."""
    return (grid.index_to_lps[:3, :2].T / np.array(spacing)[::-1, None]).astype(np.float32, order="C")
