"""The page of one segmentation: its contours over the scan."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from ...geometry import Grid, Volume
from ...shape import Case, Overlap, ShapeModel
from ...shape.part_pairs import pair_parts
from ...shape.segmentation import Segmentation, SegmentationSettings
from .. import pictures
from ..html import Html, described, facts, figure, note, page, row, section, swatch, table
from .slices import SIDE, Cut, part_colours

REFERENCE = "#ff4fd8"  # no part has it by default
SURROUNDINGS = 0.75  # the pictures reach this share of the organ's length from its centre
NEAR_ORGAN = 0.75  # the grey window is set within this share of the picture, so that air and bone do not flatten it


def segmentation_page(
    segmentation: Segmentation,
    image: Volume,
    model: ShapeModel,
    settings: SegmentationSettings | None = None,
    name: str = "",
    overlaps: Sequence[Overlap] = (),
    reference: Case | None = None,
) -> str:
    """Overlaps are those with the reference, if there is one."""
    colours = part_colours(model.parts)
    views = [
        figure(pictures.image(picture, f"The {plane} slice", class_="scan"), plane.capitalize())
        for plane, picture in segmentation_views(segmentation, image, model, reference=reference)
    ]
    keys = [[swatch(colour, part.title), " "] for colour, part in zip(colours, model.parts, strict=True)]
    keys += [[swatch(REFERENCE, "reference")]] if reference else []
    about = {"Quality": f"{segmentation.quality:.2f}", "Training cases": len(model.names)}
    about |= {"Side": "mirror image of the model"} if segmentation.mirrored and segmentation.found else {}
    shown = note(keys) if segmentation.found else note("The best place that was tried. Nothing was labelled.")
    meaning = note(
        "A quality of 1 is as convincing as a typical training scan. Check the contours before you use them."
    )
    volumes = _volumes(segmentation, model, overlaps) if segmentation.found else None
    return page(
        f"Segmentation of {name}" if name else "Segmentation",
        segmentation.finding,
        section("Contours over the scan", row(views), shown),
        section("Measurements", facts(about), meaning, volumes),
        settings=described(settings or SegmentationSettings()),
    )


def segmentation_views(
    segmentation: Segmentation, image: Volume, model: ShapeModel, side: int = SIDE, reference: Case | None = None
) -> list[tuple[str, Image.Image]]:
    """Each plane's name and picture, through the place where it shows most parts and most of them."""
    points, labels = segmentation.points, segmentation.labels.voxels
    centre, radius_mm = (points.min(axis=0) + points.max(axis=0)) / 2, SURROUNDINGS * np.ptp(points, axis=0).max()
    kji, views = image.grid.to_kji(points), []
    for axis in range(3):
        through = image.grid.to_kji(centre)
        levels, level_of_point = np.unique(np.rint(kji[:, axis]), return_inverse=True)
        crossings = np.zeros((len(levels), len(model.parts)))
        np.add.at(crossings, (level_of_point, model.part_of_point), 1)
        typical = np.abs(levels - np.median(kji[:, axis])) / (np.ptp(levels) + 1)
        through[axis] = levels[((crossings > 0).sum(axis=1) - typical).argmax()]
        cut, near = (Cut.through(image.grid, image.grid.to_lps(through), axis, r * radius_mm) for r in (1, NEAR_ORGAN))
        ground = cut.scan(image.voxels, pictures.window(near(image.voxels), 2))
        masks = [cut(labels) == part.value for part in model.parts]
        outlines = [(mask, REFERENCE) for mask in _reference_masks(reference, model, cut, image.grid)]
        outlines += zip(masks, part_colours(model.parts), strict=True)
        views.append((cut.view.plane, cut.draw(ground, outlines, side)))
    return sorted(views, key=lambda view: view[0])


def _reference_masks(reference: Case | None, model: ShapeModel, cut: Cut, grid: Grid) -> list[np.ndarray]:
    """Of the parts that the model has. The reference may be on another grid than the scan."""
    if reference is None:
        return []
    indices = [cut(np.broadcast_to(index, grid.shape)) for index in np.indices(grid.shape, sparse=True)]
    own = reference.labels[0].grid
    kji = np.rint(own.to_kji(grid.to_lps(np.stack(indices, axis=-1)))).astype(int)
    within = tuple(np.moveaxis(kji.clip(0, np.array(own.shape) - 1), -1, 0))
    inside = ((kji >= 0) & (kji < own.shape)).all(axis=-1)
    parts = [other for part, other in pair_parts(model.parts, reference.parts) if part and other]
    return [inside & (reference.labels[part.layer].voxels[within] == part.value) for part in parts]


def _volumes(segmentation: Segmentation, model: ShapeModel, overlaps: Sequence[Overlap]) -> Html:
    scores = {
        one.value: [
            f"{one.dice:.3f}",
            f"{one.hausdorff_mm:.1f} mm".replace("inf mm", "none"),
            f"{one.volumetric_similarity:.3f}",
        ]
        for one in overlaps
    }
    rows = [
        [part.title, part.value, f"{volume_mm3 / 1000:,.2f} ml", *scores.get(part.value, [])]
        for part, volume_mm3 in zip(model.parts, segmentation.volumes_mm3, strict=True)
    ]
    compared = ["Dice", "Hausdorff distance", "Volumetric similarity"] if overlaps else []
    return table(["Part", "Label", "Volume", *compared], rows)
