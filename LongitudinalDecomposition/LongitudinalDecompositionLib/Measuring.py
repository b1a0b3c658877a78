"""What the child process makes of a result's motion later: strain, carried segments and points, and a still clip."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import product
from math import prod
from typing import Any

import numpy as np

from robustanatomy import motion
from robustanatomy.geometry import Grid
from robustanatomy.geometry.separable import resized
from robustanatomy.io.outputs.motion_tables import STRAINS
from robustanatomy.motion.fields import as_motion, node_spacing
from robustanatomy.motion.measures.strain import curves_of, shares_of
from robustanatomy.motion.quality import DOUBTFUL_SHARE
from robustanatomy.motion.splines import Knots
from robustanatomy.parallel import batches, run_all
from robustanatomy.progress import Progress

BATCH_PIXELS = 100_000  # they stay in the cache
MAPS = ("stretch", "shortening", "distortion")  # after the change of area or volume
REACH = 99  # the percentile at which a strain map's colours end, short of the few extremes at the image's edge
# For each frame: "centre" as (slice, row, column), and "doubtful" where the result knows how well it tracked.
# A region also has its "area" or "volume", and those of its strains that could be measured.
Curves = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Tracking:
    """What later steps need of a result."""

    vectors: np.ndarray  # (frames, *nodes.shape, 3), from the reference frame, in the clip's own LPS
    nodes: Grid
    grid: Grid  # of the clip
    spacing: tuple[float, ...]  # of the analysis: three lengths for a volume, two for slices
    quality: bytes | None = None  # results of 0.1.0 have none

    def parts(self) -> list[tuple[Any, motion.Motion, motion.Quality | None]]:
        """The volume or each slice: its index along the clip's slices, its motion, and how well it was tracked."""
        axes = len(self.spacing)
        fields, shape = self.vectors @ np.linalg.pinv(toLps(self.grid, self.spacing)), self.grid.shape[-axes:]
        places = [slice(None)] if axes == 3 else range(self.grid.shape[0])
        qualities = _unpacked(self.quality, shape, self.spacing) if self.quality else [None] * len(places)
        return [
            (k, as_motion(fields[:, k], self.spacing, shape), own) for k, own in zip(places, qualities, strict=True)
        ]


def packedQuality(qualities: Sequence[motion.Quality]) -> bytes:
    knots, file = qualities[0].match.knots, BytesIO()
    assert knots
    match, followed = np.array([one.match.values for one in qualities], np.float16), [one.followed for one in qualities]
    np.savez(file, match=match, followed=followed, extent=knots.extent, cells=knots.cells)
    return file.getvalue()


def _unpacked(packed: bytes, shape: tuple[int, ...], spacing: tuple[float, ...]) -> list[Any]:
    with np.load(BytesIO(packed)) as stored:
        knots = Knots(tuple(stored["extent"].tolist()), tuple(stored["cells"].tolist()))
        pairs = zip(stored["match"], stored["followed"], strict=True)
        return [motion.Quality(motion.Motion(match, knots, shape, spacing), followed) for match, followed in pairs]


def strainMaps(tracking: Tracking, zero: int, progress: Progress) -> dict[str, tuple[np.ndarray, float]]:
    """Each of the library's maps as (frames, slices, rows, cols), where the tissue is in each frame, and its reach."""
    count, change = len(tracking.vectors), "volume_change" if len(tracking.spacing) == 3 else "area_change"
    maps = {name: np.empty((count, *tracking.grid.shape), np.float32) for name in (change, *MAPS)}

    def fill(job: tuple[tuple[Any, motion.Motion, Any], slice]) -> None:
        (k, moving, _), some = job
        spacing = node_spacing(moving.nodes, moving.shape, moving.spacing)
        strain = motion.strain_maps(moving[some].field(moving.nodes), spacing, moving[[zero]].field(moving.nodes)[0])
        back = motion.invert(moving[some], moving.spacing)
        for name, values in strain.named().items():
            motion.pull_back(resized(values, moving.shape), back, moving.spacing, maps[name][some, k])

    runs = batches(count, BATCH_PIXELS // prod(tracking.grid.shape[-len(tracking.spacing) :]))
    run_all(fill, product(tracking.parts(), runs), "Mapping strain", progress)
    return {name: (one, float(np.percentile(np.abs(one[..., ::4, ::4]), REACH))) for name, one in maps.items()}


def stabilise(tracking: Tracking, pictures: np.ndarray, progress: Progress) -> np.ndarray:
    """Pictures are (frames, slices, rows, cols), with a last axis if they are in colour."""
    channels, parts = pictures.reshape(*pictures.shape[:4], -1), tracking.parts()
    result = np.empty_like(channels)
    for done, ((k, moving, _), channel) in enumerate(jobs := list(product(parts, range(channels.shape[-1])))):
        progress("Taking the motion out", done / len(jobs))
        motion.pull_back(channels[:, k, ..., channel], moving, moving.spacing, result[:, k, ..., channel])
    return result.reshape(pictures.shape)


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
    for done, (layer, k, moving, quality) in enumerate(drawn):
        progress("Carrying", done / len(drawn))
        carried[:, layer, k] = motion.carry(layers[layer, k], frame, moving, moving.spacing)
        for label, share in shares_of(layers[layer, k], frame, moving).items():
            one = replace(curves_of(share, moving, zero, label), slice=None if isinstance(k, slice) else k)
            if quality:
                doubtful = quality.doubtful_in(share)
                one = replace(one, doubtful=doubtful | doubtful[zero])
            curves.setdefault((layer, label), []).append(one)
    return carried, {key: together(slices, zero, bool(tracking.quality)) for key, slices in curves.items()}


def follow(tracking: Tracking, points: np.ndarray, frame: int, reference: int, progress: Progress) -> list[Curves]:
    """Points are (n, 3), as (slice, row, column) in one frame."""
    parts = tracking.parts()
    paths: list[Curves] = []
    for point in points:
        progress("Carrying", len(paths) / len(points))
        _, moving, quality = parts[int(np.clip(round(point[0]), 0, len(parts) - 1))]
        axes, path = len(moving.shape), np.tile(point, (len(moving), 1))
        path[:, -axes:] = motion.carry_points(point[None, -axes:], frame, moving, moving.spacing)[:, 0]
        paths.append({"centre": path})
        if quality:
            share, last = np.zeros(moving.fine_nodes, np.float32), np.subtract(moving.fine_nodes, 1)
            share[*np.rint(path[reference, -axes:] * last / np.subtract(moving.shape, 1)).clip(0, last).astype(int)] = 1
            doubtful = quality.doubtful_in(share)
            paths[-1]["doubtful"] = doubtful | doubtful[frame]
    return paths


def together(slices: Sequence[motion.RegionCurves], zero: int, checked: bool = True) -> Curves:
    """Areas are summed over the slices of a stack, and all else is averaged by area."""
    sizes = np.array([one.size for one in slices])
    curves, shares = {"area" if slices[0].volume is None else "volume": sizes.sum(axis=0)}, sizes / sizes.sum(axis=0)
    for name in ("area_change", "volume_change", *STRAINS):
        if measured := [one for one in slices if getattr(one, name) is not None]:
            weights = [one.size[zero] for one in measured]
            curves[name] = np.average([getattr(one, name) for one in measured], 0, weights)
    centres = [one.centre if one.slice is None else np.insert(one.centre, 0, one.slice, axis=1) for one in slices]
    curves["centre"] = np.einsum("sf,sfa->fa", shares, centres)
    if checked:
        curves["doubtful"] = np.sum(shares * [one.doubtful for one in slices], axis=0) > DOUBTFUL_SHARE
    return curves


def toLps(grid: Grid, spacing: Sequence[float]) -> np.ndarray:
    """(axes, 3). By way of pixels, since the analysis may have had another spacing than the node."""
    return (grid.index_to_lps[:3, : len(spacing)].T / np.array(spacing)[::-1, None]).astype(np.float32, order="C")
