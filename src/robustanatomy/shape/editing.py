"""Carrying a mended surface into the label map, changing only the voxels at flagged points."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry import Volume
from .cases import Part
from .deformation import radius_of
from .mesh import Surface, area_vectors, components, dot, lengths
from .results import Change
from .targets import ISLAND_SHARE, search_tree
from .voxels import bounding_box, cropped, rasterise

ISLAND_VOLUME_SHARE = ISLAND_SHARE**1.5
LEAST_DEPTH = 0.08  # of the radius: a shallower change is within the error of the prediction


@dataclass(frozen=True, eq=False)
class Correction:
    """One part of one case."""

    part: Part
    mended: Surface
    given: np.ndarray  # (p, 3)
    flagged: np.ndarray  # (p,)


def correct(item: tuple[Sequence[Volume], Sequence[Correction]]) -> tuple[tuple[Volume, ...], tuple[Change, ...]]:
    """A case's corrected label maps, and the changes, largest first."""
    given, corrections = item
    layers = [Volume(layer.voxels.copy(), layer.grid) for layer in given]
    changes: list[Change] = []
    for correction in corrections:
        changes += _edit(layers, correction, corrections) if layers else _mesh_changes(correction)
    return tuple(layers if changes else given), tuple(sorted(changes, key=lambda change: -change.volume_mm3))


def _edit(layers: list[Volume], correction: Correction, all_corrections: Sequence[Correction]) -> Iterator[Change]:
    from scipy import ndimage

    part, mended = correction.part, correction.mended
    layer = layers[part.layer]
    reach = layer.voxels == part.value
    corners = np.rint(layer.grid.to_kji(mended.points[correction.flagged])).astype(int)
    reach[tuple(np.clip(corners, 0, np.array(reach.shape) - 1).T)] = True
    box = bounding_box(reach, margin=1)
    view = cropped(layer, box)
    grid, voxels = view.grid, view.voxels
    free = voxels == 0
    for other in (other.part for other in all_corrections if other.part.layer != part.layer):
        free &= layers[other.layer].voxels[box] != other.value
    tree, least = search_tree(mended.points), LEAST_DEPTH * radius_of(mended)

    def apply(kind: str, kji: np.ndarray, depth_mm: float | None = None) -> Change:
        voxels[tuple(kji.T)] = 0 if kind in ("leak", "island") else part.value
        volume = len(kji) * grid.voxel_mm3
        x, y, z = grid.to_lps(kji.mean(axis=0)).tolist()
        return Change(part, kind, (x, y, z), volume, depth_mm or float(np.cbrt(6 * volume / np.pi)))

    if correction.flagged.any():
        mask, inside = voxels == part.value, rasterise(mended, grid)
        moved = lengths(correction.given - mended.points)
        for kind, differing in (("leak", mask & ~inside), ("gap", inside & free)):
            kji = np.argwhere(differing)
            nearest = tree.query(grid.to_lps(kji))[1]
            differing[tuple(kji[~correction.flagged[nearest]].T)] = False
            for region in _regions(differing):
                depth = float(moved[tree.query(grid.to_lps(region[:: 1 + len(region) // 200]))[1]].max())
                if depth > least and len(region) * grid.voxel_mm3 > (2 * least) ** 3:
                    yield apply(kind, region, depth)
    mask = voxels == part.value
    small = ISLAND_VOLUME_SHARE * np.count_nonzero(mask)
    yield from (apply("island", region) for region in _regions(mask, smaller_than=small))
    pockets = ndimage.label(~np.pad(mask, 1))[0][1:-1, 1:-1, 1:-1] > 1
    yield from (apply("hole", region) for region in _regions(pockets & free, smaller_than=small))


def _regions(mask: np.ndarray, smaller_than: float = np.inf) -> Iterator[np.ndarray]:
    """The indices (m, 3) of each connected region."""
    from scipy import ndimage

    if mask.any():
        box = bounding_box(mask)
        numbers = ndimage.label(mask[box], np.ones((3, 3, 3)))[0]
        for number, within in enumerate(ndimage.find_objects(numbers), 1):
            own = numbers[within] == number
            if np.count_nonzero(own) < smaller_than:
                yield np.argwhere(own) + [outer.start + inner.start for outer, inner in zip(box, within, strict=True)]


def _mesh_changes(correction: Correction) -> Iterator[Change]:
    mended, flagged = correction.mended, correction.flagged
    if not flagged.any():
        return
    way = (correction.given - mended.points)[flagged]
    middle = (correction.given + mended.points) / 2
    volumes = dot(way, area_vectors(middle, mended.triangles)[flagged])
    region = components(mended.subset(flagged).triangles, len(way))
    for own in (region == number for number in np.flatnonzero(np.bincount(region) > 2)):
        x, y, z = np.average(middle[flagged][own], 0, np.abs(volumes[own]) + 1e-12).tolist()
        volume = float(volumes[own].sum())
        yield Change(
            correction.part, "leak" if volume > 0 else "gap", (x, y, z), abs(volume), float(lengths(way[own]).max())
        )
