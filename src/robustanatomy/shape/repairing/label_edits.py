"""Carrying a mended surface into the label map, changing only the voxels at flagged points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...geometry import Volume
from ...geometry.masks import bounding_box, cropped, rasterise
from ...geometry.mesh import Surface, area_vectors, dot, lengths, normals, radius_of, search_tree
from ...geometry.parts import Part
from ..correspondence.targets import ISLAND_SHARE, SEARCH_SLACK
from ..results import Change

ISLAND_VOLUME_SHARE = ISLAND_SHARE**1.5
LEAST_DEPTH = 0.08  # of the radius: a shallower change is within the error of the prediction
CAUTION = 0.025  # of the radius: a prediction is rounder than the anatomy, so edits stop this far short of it
REMOVED = ("leak", "island")


@dataclass(frozen=True, eq=False)
class Correction:
    """One part of one case."""

    part: Part
    mended: Surface
    given: np.ndarray  # (p, 3)
    flagged: np.ndarray  # (p,)


@dataclass(frozen=True, eq=False)
class Edit:
    change: Change
    voxels: np.ndarray  # flat indices into the part's label map; none for a mesh


def plan_edits(case: tuple[Sequence[Volume], Sequence[Correction]]) -> list[Edit]:
    """The edits of a case, given as its label maps and corrections. No voxel is given to two parts."""
    layers = [Volume(layer.voxels.copy(), layer.grid) for layer in case[0]]
    parts = [correction.part for correction in case[1]]
    return [edit for own in case[1] for edit in (_label_edits(layers, own, parts) if layers else _mesh_edits(own))]


def apply_edits(layers: tuple[Volume, ...], edits: Sequence[Edit]) -> tuple[Volume, ...]:
    if not layers or not edits:
        return layers
    layers = tuple(Volume(layer.voxels.copy(), layer.grid) for layer in layers)
    for edit in edits:
        part = edit.change.part
        layers[part.layer].voxels.ravel()[edit.voxels] = 0 if edit.change.kind in REMOVED else part.value
    return layers


def _label_edits(layers: list[Volume], correction: Correction, parts: list[Part]) -> Iterator[Edit]:
    """Each edit is also made in layers, so that the next one sees it."""
    part, mended = correction.part, correction.mended
    layer = layers[part.layer]
    reach = layer.voxels == part.value
    corners = np.rint(layer.grid.to_kji(mended.points[correction.flagged])).astype(int)
    reach[tuple(np.clip(corners, 0, np.array(reach.shape) - 1).T)] = True
    box = bounding_box(reach, margin=1)
    view = cropped(layer, box)
    grid, voxels = view.grid, view.voxels
    free = voxels == 0
    for other in parts:
        if other.layer != part.layer:
            free &= layers[other.layer].voxels[box] != other.value

    def edit(kind: str, kji: np.ndarray, depth_mm: float | None = None) -> Edit:
        voxels[tuple(kji.T)] = 0 if kind in REMOVED else part.value
        volume = len(kji) * grid.voxel_mm3
        x, y, z = grid.to_lps(kji.mean(axis=0)).tolist()
        change = Change(part, kind, (x, y, z), volume, depth_mm or float(np.cbrt(6 * volume / np.pi)))
        return Edit(change, np.ravel_multi_index(tuple((kji + [side.start for side in box]).T), layer.grid.shape))

    if correction.flagged.any():
        tree, radius = search_tree(mended.points), radius_of(mended)
        least = LEAST_DEPTH * radius
        way = correction.given - mended.points
        moved = lengths(way)
        cautious = mended.points + way * (CAUTION * radius / np.maximum(moved, CAUTION * radius))[:, None]
        mask, inside = voxels == part.value, rasterise(Surface(cautious, mended.triangles), grid)
        outward = dot(way, normals(mended.points, mended.triangles))
        for kind, differing, depths in (("leak", mask & ~inside, outward), ("gap", inside & free, -outward)):
            kji = np.argwhere(differing)
            differing[tuple(kji[~correction.flagged[tree.query(grid.to_lps(kji), eps=SEARCH_SLACK)[1]]].T)] = False
            for region in _regions(differing, at_least=(2 * least) ** 3 / grid.voxel_mm3):
                depth = float(depths[tree.query(grid.to_lps(region[:: 1 + len(region) // 200]))[1]].max())
                if depth > least:
                    yield edit(kind, region, depth)
    mask = voxels == part.value
    small = ISLAND_VOLUME_SHARE * float(np.count_nonzero(mask))
    yield from (edit("island", region) for region in _regions(mask, under=small))
    yield from (edit("hole", region) for region in _regions(_enclosed(mask) & free, under=small))


def _enclosed(mask: np.ndarray) -> np.ndarray:
    from scipy import ndimage

    return ndimage.label(~np.pad(mask, 1))[0][1:-1, 1:-1, 1:-1] > 1


def _regions(mask: np.ndarray, at_least: float = 0, under: float = np.inf) -> Iterator[np.ndarray]:
    """The indices (m, 3) of each connected region with so many voxels."""
    from scipy import ndimage

    if not mask.any():
        return
    box = bounding_box(mask)
    numbers, count = ndimage.label(mask[box], np.ones((3, 3, 3)))
    boxes = ndimage.find_objects(numbers) if count > 1 else [tuple(slice(0, size) for size in numbers.shape)]
    for number, within in enumerate(boxes, 1):
        own = numbers[within] == number
        if at_least <= np.count_nonzero(own) < under:
            yield np.argwhere(own) + [outer.start + inner.start for outer, inner in zip(box, within, strict=True)]


def _mesh_edits(correction: Correction) -> Iterator[Edit]:
    mended, flagged = correction.mended, correction.flagged
    if not flagged.any():
        return
    way = (correction.given - mended.points)[flagged]
    middle = (correction.given + mended.points) / 2
    volumes = dot(way, area_vectors(middle, mended.triangles)[flagged])
    region = mended.regions(flagged)[flagged]
    for own in (region == number for number in np.unique(region)):
        x, y, z = np.average(middle[flagged][own], 0, np.abs(volumes[own]) + 1e-12).tolist()
        volume, depth = float(volumes[own].sum()), float(lengths(way[own]).max())
        change = Change(correction.part, "leak" if volume > 0 else "gap", (x, y, z), abs(volume), depth)
        yield Edit(change, np.zeros(0, int))
