"""What the child process does. Nothing here knows Slicer, and nothing else knows the motion library's results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import product
from math import prod
from typing import Any

import numpy as np

from robustanatomy import motion
from robustanatomy.geometry import Grid
from robustanatomy.geometry.separable import resized
from robustanatomy.io.cine.overlays import grey_cine
from robustanatomy.io.cine.raw_clip import RawClip
from robustanatomy.io.outputs import motion_tables
from robustanatomy.motion.fields import as_motion, node_spacing
from robustanatomy.parallel import batches, run_all
from robustanatomy.progress import Progress, portion
from robustanatomy.report import motion_page
from robustanatomy.report.motion.movies import Movies
from robustanatomy.report.motion.panels import Panels

ANALYSIS_SHARE = 0.8  # of the time; the rest makes the clips and the report
BATCH_PIXELS = 100_000  # they stay in the cache
MAPS = ("area_change", "stretch", "shortening", "distortion")  # in a volume, the first is the change of volume
RUN_PIXELS = 1 << 20  # handed over at a time
REACH = 99  # the percentile at which a strain map's colours end, short of the few extremes at the image's edge
FIELDS = {"motion": "displacement", "normalMotion": "normal", "abnormalMotion": "abnormal"}  # by a result's role
Curves = dict[
    str, np.ndarray
]  # a region's "area" or "volume", and those of its strains that could be measured, for each frame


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
    spacing: tuple[float, ...]  # of the analysis: three lengths for a volume, two for slices

    def parts(self) -> list[tuple[Any, motion.Motion]]:
        """The volume or each slice: its index along the clip's slices, and its motion."""
        axes = len(self.spacing)
        fields = self.vectors @ np.linalg.pinv(_toLps(self.grid, self.spacing))
        places = [slice(None)] if axes == 3 else range(self.grid.shape[0])
        return [(k, as_motion(fields[:, k], self.spacing, self.grid.shape[-axes:])) for k in places]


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
    movies, count, spacing = Movies.of(analysis), len(cine.frames), analysis.parts[0].spacing
    # Later steps measure strain from these transforms, so they keep every node that the motion has.
    shape = analysis.fine_grid.shape
    nodes = Grid(shape, grid.index_to_lps * (*node_spacing(shape, grid.shape, (1, 1, 1))[::-1], 1))
    yield Summary(
        analysis.settings,
        _facts(analysis),
        motion_tables.event_columns(analysis),
        motion_tables.event_rows(analysis),
        list(motion_tables.frame_rows(analysis)),
        np.max([part.abnormality for part in analysis.parts], axis=0),
        _together(analysis.curves, analysis.parts[0].zero_frame) if analysis.curves else None,
        nodes,
        {role: movie[shown] for role, movie in vars(movies).items()},
    )
    toLps = _toLps(grid, spacing)
    for run in batches(count, RUN_PIXELS // prod(grid.shape)):
        vectors = {
            role: np.stack(
                [part.motion_of(name)[run].field(part.motion.fine_nodes) for part in analysis.parts], axis=1
            ).reshape(-1, *shape, len(spacing))
            @ toLps
            for role, name in FIELDS.items()
        }
        yield Frames(run, {role: movie[run] for role, movie in vars(movies).items()}, vectors)
    yield motion_page(analysis, panels=Panels.of(analysis, movies))


def strainMaps(tracking: Tracking, zero: int, progress: Progress) -> dict[str, tuple[np.ndarray, float]]:
    """Each of the library's maps as (frames, slices, rows, cols), where the tissue is in each frame, and its reach."""
    count = len(tracking.vectors)
    maps = {name: np.empty((count, *tracking.grid.shape), np.float32) for name in MAPS}

    def fill(job: tuple[tuple[Any, motion.Motion], slice]) -> None:
        (k, moving), some = job
        spacing = node_spacing(moving.nodes, moving.shape, moving.spacing)
        strain = motion.strain_maps(moving[some].field(moving.nodes), spacing, moving[[zero]].field(moving.nodes)[0])
        back = motion.invert(moving[some], moving.spacing)
        for name, values in zip(MAPS, strain.named().values(), strict=True):
            motion.pull_back(resized(values, moving.shape), back, moving.spacing, maps[name][some, k])

    runs = batches(count, BATCH_PIXELS // prod(tracking.grid.shape[-len(tracking.spacing) :]))
    run_all(fill, product(tracking.parts(), runs), "Mapping strain", progress)
    return {name: (one, float(np.percentile(np.abs(one[..., ::4, ::4]), REACH))) for name, one in maps.items()}


def carry(
    tracking: Tracking, layers: np.ndarray, frame: int, zero: int, progress: Progress
) -> tuple[np.ndarray, Mapping[tuple[int, int], Curves]]:
    """The labels as (frames, layers, slices, rows, cols), and the curves of each layer and value."""
    layers = layers.astype(np.uint8) if layers.min() >= 0 and layers.max() <= 255 else layers
    carried = np.zeros((len(tracking.vectors), *layers.shape), layers.dtype)
    curves: dict[tuple[int, int], list[motion.RegionCurves]] = {}
    drawn = [
        (layer, *part) for layer, part in product(range(len(layers)), tracking.parts()) if layers[layer, part[0]].any()
    ]
    for done, (layer, k, moving) in enumerate(drawn):
        progress("Carrying", done / len(drawn))
        carried[:, layer, k] = motion.carry(layers[layer, k], frame, moving, moving.spacing)
        for one in motion.region_curves(layers[layer, k], frame, moving, moving.spacing, zero):
            curves.setdefault((layer, one.label), []).append(one)
    return carried, {key: _together(slices, zero) for key, slices in curves.items()}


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
        "slices": [{name: getattr(part, name) for name in kept} for part in analysis.parts],
        "rates": [rhythm.rate_per_minute for rhythm in rhythms if rhythm.rate_per_minute],
    }


def _together(slices: Sequence[motion.RegionCurves], zero: int) -> Curves:
    """Areas are summed over the slices of a stack, and strains averaged by area."""
    curves = {"area" if slices[0].volume is None else "volume": np.sum([one.size for one in slices], axis=0)}
    for name in ("area_change", "volume_change", *motion_tables.STRAINS):
        if measured := [one for one in slices if getattr(one, name) is not None]:
            weights = [one.size[zero] for one in measured]
            curves[name] = np.average([getattr(one, name) for one in measured], 0, weights)
    return curves


def _toLps(grid: Grid, spacing: Sequence[float]) -> np.ndarray:
    """(axes, 3). By way of pixels, since the analysis may have had another spacing than the node."""
    return (grid.index_to_lps[:3, : len(spacing)].T / np.array(spacing)[::-1, None]).astype(np.float32, order="C")
