"""A whole segmentation: search, fit from coarse to fine, refine, label and judge."""

from __future__ import annotations

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ...errors import InputError
from ...geometry import Grid, Volume
from ...geometry.masks import upright
from ...geometry.procrustes import Pose
from ...geometry.reslicing import placed, reduced
from ...progress import Progress, silent
from ..appearance.levels import Appearance
from ..appearance.probability_maps import Look, advised, look_at
from .fitting import Fitter
from .labelling import decided, enclosed, label_map, posterior
from .quality import LEAST_PRESENCE, combined, context, likeness, overall, presence
from .results import Segmentation, SegmentationSettings, Step
from .search import Search
from .search_hints import Start, has_twins, orientation_rounds, turned_over

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ..model.shape_model import ShapeModel

RUNNERS_UP = 4  # places that are tried in each round of the search, beyond the best of each orientation
COARSE_LOOKS = 2  # each corrects the pose
PROMISING = 0.85  # a presence at which no further place is tried
CONVINCING = (0.85, 0.8, 0.8, 0.8, 0.8)  # for each round, the quality of a complete fit that makes the next needless
CLEARLY_BETTER = 0.05  # what a fit from a later, less likely round must gain
SPARE = 0.3  # radii of scan that are kept around a box, for the pose to move in
SEARCHING, FITTING = 0.3, 0.9  # the share of the work that is done after each


@dataclass(frozen=True, eq=False)
class _Fit:
    points: np.ndarray
    look: Look
    presence: np.ndarray
    quality: float
    familiar: bool  # it began in an orientation of the first round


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
    fitting = _Fitting(
        appearance, Fitter(appearance.frame, model.back_project), image, Start.of(image, point_lps, box_lps)
    )
    best = None
    for orientations, enough in zip(orientation_rounds(appearance, settings.side), CONVINCING, strict=False):
        rough = yield from fitting.located(orientations, familiar=best is None)
        if best is None or np.sqrt(rough.quality) > best.quality + CLEARLY_BETTER:
            fit = yield from fitting.fitted(rough)
            best = fit if best is None or fit.quality > best.quality + CLEARLY_BETTER else best
        if best.quality >= enough and best.presence.min() >= LEAST_PRESENCE:
            break
    assert best is not None
    points = fitting.fitter.freed(best.look, best.points) if settings.refine else best.points
    yield Step("Labelling", FITTING, points)
    return _result(model, appearance, best, points, image.grid, settings)


class _Fitting:
    """The fits of one model to one scan."""

    def __init__(self, appearance: Appearance, fitter: Fitter, image: Volume, start: Start) -> None:
        self.fitter, self._appearance, self._start, self._scan = fitter, appearance, start, upright(image)
        self._search = Search(appearance, self._scan, start.bounds(appearance.frame))

    def located(self, orientations: np.ndarray, familiar: bool) -> Generator[Step, None, _Fit]:
        """The best coarse fit from the search's candidates."""
        candidates = self._search.candidates(orientations, RUNNERS_UP)
        fits: list[_Fit] = []
        for pose in candidates:
            look = self._coarse_look(pose)
            for _ in range(COARSE_LOOKS):
                pose = self.fitter.aligned(look)
                look = self._coarse_look(pose)
            points = self.fitter.constrained(look, pose(self._appearance.frame.mean.points))
            presences = self._presences(look, points)
            fits.append(_Fit(points, look, presences, overall(presences, familiar), familiar))
            yield Step("Finding the organ", SEARCHING * len(fits) / len(candidates), points)
            if len(fits) >= len(orientations) and max(fit.quality for fit in fits) >= PROMISING:
                break
        return max(fits, key=lambda fit: fit.quality)

    def fitted(self, rough: _Fit) -> Generator[Step, None, _Fit]:
        """The fit through the finer levels. A lone one looks twice, since the coarse fit's pose is rough."""
        points, look, levels = rough.points, rough.look, self._appearance.levels[1:]
        levels = levels * 2 if len(levels) == 1 else levels
        for index, level in enumerate(levels, 1):
            pose, before = self.fitter.pose_of(points, look.pose), look
            near = reduced(self._scan, placed(level.grid, pose), SPARE * self._appearance.frame.radius_mm)
            look = look_at(self._appearance, level, near, pose, careful=index == len(levels))
            if level is not levels[0]:  # the coarsest level is too rough to give advice
                look = advised(look, before)
            points = self.fitter.constrained(look, points)
            yield Step("Fitting the model", SEARCHING + (FITTING - SEARCHING) * index / (len(levels) + 1), points)
        coarse = self._coarse_look(look.pose)
        presences = np.minimum(self._presences(coarse, points), self._presences(look, points))
        alike = likeness(self._appearance, near, look.pose, points, presences >= LEAST_PRESENCE)
        quality = min(combined(self._appearance, presences, rough.familiar, alike), context(self._appearance, coarse))
        return _Fit(points, look, presences, quality, rough.familiar)

    def _coarse_look(self, pose: Pose) -> Look:
        return look_at(self._appearance, self._appearance.levels[0], self._search.scan, pose)

    def _presences(self, look: Look, points: np.ndarray) -> np.ndarray:
        allowed = self.fitter.plausible(points) and self._start.admits(points, self._appearance.frame)
        return presence(self._appearance, look, points) * allowed


def _result(
    model: ShapeModel, appearance: Appearance, fit: _Fit, points: np.ndarray, grid: Grid, settings: SegmentationSettings
) -> Segmentation:
    over = fit.quality >= settings.least_quality and turned_over(appearance, fit.look.pose)
    # A scan that is turned over may be mirrored as well, and nothing then tells a left part from a right one.
    swappable = over and has_twins(appearance) and settings.least_quality > 0
    if fit.quality < settings.least_quality or swappable:
        classes = np.zeros(grid.shape, np.uint8)
    elif settings.refine:
        classes = decided(posterior(appearance.frame, fit.look, points), fit.look.grid, grid)
    else:
        classes = enclosed(appearance.frame, points, grid)
    seen = fit.presence >= min(LEAST_PRESENCE, settings.least_quality)
    labels = label_map(classes, grid, [part.value if kept else 0 for part, kept in zip(model.parts, seen, strict=True)])
    volumes = np.bincount(classes[classes > 0], minlength=len(seen) + 1)[1:] * seen * grid.voxel_mm3
    found, mirrored = bool(volumes.any()), bool(np.linalg.det(fit.look.pose.matrix) < 0)
    cause = "left cannot be told from right" if swappable else f"the best fit has quality {fit.quality:.2f}"
    finding = f"The organ was not {'labelled' if swappable else 'found'}: {cause}."
    if found:
        side = " as the model's mirror image" if mirrored and not over else ""
        finding = f"Found the organ{side}: {volumes.sum() / 1000:,.1f} ml, quality {fit.quality:.2f}."
        if missing := [part.title for part, volume in zip(model.parts, volumes, strict=True) if not volume]:
            finding += f" Not seen: {', '.join(missing)}."
    if over:
        finding += " It lies turned over, so the scan may have lost its orientation: export it again with its geometry."
    return Segmentation(labels, points, mirrored, fit.quality, found, tuple(volumes.tolist()), finding)
