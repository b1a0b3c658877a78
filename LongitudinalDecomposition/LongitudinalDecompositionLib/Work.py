"""What the child process does. Nothing here knows Slicer."""

from dataclasses import dataclass, fields
from itertools import product

import numpy as np

from robustanatomy import motion, report
from robustanatomy.io.cine.overlays import grey_cine
from robustanatomy.io.cine.raw_clip import RawClip
from robustanatomy.motion.registration.sampling import Sampler
from robustanatomy.parallel import batches, run_all
from robustanatomy.progress import Progress, portion
from robustanatomy.report.motion.movies import Movies
from robustanatomy.report.motion.player import Panels

ANALYSIS_SHARE = 0.8  # of the time; the rest makes the clips and the report
BATCH_PIXELS = 100_000  # they stay in the cache
REACH = 99  # the percentile at which a strain map's colours end, short of the few extremes at the image's edge


@dataclass(frozen=True, eq=False)
class Decomposed:
    analysis: motion.CineAnalysis
    movies: Movies
    page: str


@dataclass(frozen=True, eq=False)
class Tracking:
    """What later steps need of a result."""

    fields: np.ndarray  # (slices, frames, rows, cols, 2)
    spacing: tuple[float, float]


def decompose(
    clip: RawClip, settings: motion.MotionSettings, region: np.ndarray | None, keepOverlays: bool, progress: Progress
) -> Decomposed:
    cine = grey_cine(clip, keepOverlays)
    analysis = motion.analyse(cine, settings, region=region, progress=portion(progress, 0, ANALYSIS_SHARE))
    progress("Drawing the result", ANALYSIS_SHARE)
    movies = Movies.of(analysis)
    return Decomposed(analysis, movies, report.motion_page(analysis, panels=Panels.of(analysis, movies)))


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
    tracking: Tracking, layers: np.ndarray, frame: int, progress: Progress
) -> tuple[np.ndarray, list[list[motion.RegionCurves]]]:
    """The labels as (frames, layers, slices, rows, cols), and each layer's curves."""
    layers = layers.astype(np.uint8) if layers.min() >= 0 and layers.max() <= 255 else layers
    carried = np.zeros((tracking.fields.shape[1], *layers.shape), layers.dtype)
    curves: list[list[motion.RegionCurves]] = [[] for _ in layers]
    drawn = np.argwhere(layers.any(axis=(2, 3))).tolist()
    for done, (layer, k) in enumerate(drawn):
        progress("Carrying", done / len(drawn))
        field = tracking.fields[k]
        carried[:, layer, k] = motion.carry(layers[layer, k], frame, field, tracking.spacing)
        curves[layer] += motion.region_curves(layers[layer, k], frame, field, tracking.spacing, k)
    return carried, curves
