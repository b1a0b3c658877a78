"""A whole segmentation: search, fit from coarse to fine, refine, label and judge."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ...geometry import Grid, Volume
from ...progress import Progress, silent
from ..procrustes import Pose
from ..voxels import upright
from .appearance import Appearance
from .fitting import Fitter
from .labelling import decided, enclosed, label_map, posterior
from .looking import Look, look_at
from .quality import likeness, presence
from .results import Segmentation, SegmentationSettings, Step
from .sampling import placed, reduced
from .search import Search
from .start import Start, orientation_rounds

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ..model import ShapeModel

CANDIDATES = 6  # places that are tried in each round of the search
COARSE_LOOKS = 2
CONVINCING = 0.85  # a score at which the search ends
CLEARLY_BETTER = 0.05  # what a fit from a later, less likely round must gain
LEAST_PRESENCE = 0.2  # under this, a part counts as not there
SPARE = 0.3  # radii of scan that are kept around a box, for the pose to move in
SEARCHING, FITTING = 0.3, 0.9  # the share of the work that is done after each


@dataclass(frozen=True, eq=False)
class _Fit:
    points: np.ndarray
    look: Look
    presence: np.ndarray
    quality: float


def segment(
    model: ShapeModel,
    image: Volume,
    settings: SegmentationSettings = SegmentationSettings(),  # noqa: B008 - frozen
    *,
    point_lps: ArrayLike | None = None,
    box_lps: ArrayLike | None = None,
    progress: Progress = silent,
) -> Segmentation:
    """Find and label the model's organ: anywhere in the image, at a point (3,), or in the box around corners (m, 3)."""
    steps = segmentation_steps(model, image, settings, point_lps=point_lps, box_lps=box_lps)
    done = 0.0
    while True:
        try:
            step = next(steps)
        except StopIteration as end:
            progress("Segmented", 1.0)
            return end.value
        done = max(done, step.done)  # a fit that does not convince starts again elsewhere
        progress(step.stage, done)


def segmentation_steps(
    model: ShapeModel,
    image: Volume,
    settings: SegmentationSettings = SegmentationSettings(),  # noqa: B008 - frozen
    *,
    point_lps: ArrayLike | None = None,
    box_lps: ArrayLike | None = None,
) -> Generator[Step, None, Segmentation]:
    """segment() step by step, for previews. The generator returns the result."""
    appearance = model.appearance
    if appearance is None:
        raise InputError("the model was built without images, so it cannot segment", "Build it again with images")
    start, scan = Start.of(image, point_lps, box_lps), upright(image)
    fitter = Fitter(appearance.frame, model.back_project)
    search = Search(appearance, scan, start.bounds(appearance.frame))
    best = None
    for orientations in orientation_rounds(appearance, settings.side):
        rough = yield from _located(appearance, fitter, search, orientations, start)
        if best is None or np.sqrt(rough.quality) > best.quality + CLEARLY_BETTER:
            fit = yield from _fitted(appearance, fitter, scan, rough)
            best = fit if best is None or fit.quality > best.quality + CLEARLY_BETTER else best
        if best.quality >= CONVINCING:
            break
    assert best is not None
    points = fitter.freed(best.look, best.points) if settings.refine else best.points
    yield Step("Labelling", FITTING, points)
    return _result(model, appearance, best, points, image.grid, settings)


def _located(
    appearance: Appearance, fitter: Fitter, search: Search, orientations: np.ndarray, start: Start
) -> Generator[Step, None, _Fit]:
    """The best coarse fit from the search's candidates."""
    fits, mean = [], appearance.frame.mean.points
    for pose in search.candidates(orientations, CANDIDATES):
        for _ in range(COARSE_LOOKS):
            look = look_at(appearance, appearance.levels[0], search.scan, pose)
            pose = fitter.aligned(look)
        points = fitter.constrained(look, pose(mean))
        seen = presence(appearance, look, points) * start.admits(points, appearance.frame)
        fits.append(_Fit(points, look, seen, float(seen.mean())))
        yield Step("Finding the organ", SEARCHING * len(fits) / CANDIDATES, points)
        if fits[-1].quality >= CONVINCING:
            break
    return max(fits, key=lambda fit: fit.quality)


def _fitted(appearance: Appearance, fitter: Fitter, scan: Volume, rough: _Fit) -> Generator[Step, None, _Fit]:
    points, look = rough.points, rough.look
    levels = appearance.levels[1:]
    for index, level in enumerate(levels):
        pose: Pose = fitter.pose_of(points, look.pose)
        near = reduced(scan, placed(level.grid, pose), SPARE * appearance.frame.radius_mm)
        for careful in (False, True) if level is levels[-1] else (False,):
            look = look_at(appearance, level, near, fitter.pose_of(points, pose), careful)
            points = fitter.constrained(look, points)
            yield Step("Fitting the model", SEARCHING + (FITTING - SEARCHING) * (index + careful) / len(levels), points)
    alike = likeness(appearance, near, look.pose, points)
    return _Fit(points, look, rough.presence, float(np.sqrt(rough.quality * alike)))


def _result(
    model: ShapeModel, appearance: Appearance, fit: _Fit, points: np.ndarray, grid: Grid, settings: SegmentationSettings
) -> Segmentation:
    found = fit.quality >= settings.least_quality
    if not found:
        classes = np.zeros(grid.shape, np.uint8)
    elif settings.refine:
        classes = decided(posterior(appearance.frame, fit.look, points), fit.look.grid, grid)
    else:
        classes = enclosed(appearance.frame, points, grid)
    seen = fit.presence >= min(LEAST_PRESENCE, settings.least_quality)
    counts = np.bincount(classes[classes > 0], minlength=len(seen) + 1)[1:] * seen
    labels = label_map(classes, grid, [part.value if kept else 0 for part, kept in zip(model.parts, seen, strict=True)])
    mirrored = bool(np.linalg.det(fit.look.pose.matrix) < 0)
    if found:
        side = " as the model's mirror image" if mirrored else ""
        finding = f"Found the organ{side}: {counts.sum() * grid.voxel_mm3 / 1000:,.1f} ml, quality {fit.quality:.2f}."
        if missing := [part.title for part, count in zip(model.parts, counts, strict=True) if not count]:
            finding += f" Not seen: {', '.join(missing)}."
    else:
        finding = (
            f"The organ was not found: the best fit has quality {fit.quality:.2f}, under {settings.least_quality:g}."
        )
    volumes = tuple((counts * grid.voxel_mm3).tolist())
    return Segmentation(labels, points, mirrored, fit.quality, found, volumes, finding)
