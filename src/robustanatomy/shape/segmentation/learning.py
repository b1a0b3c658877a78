"""From repaired cases with scans to an Appearance."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ...errors import InputError
from ...geometry import Grid, Volume
from ...geometry.masks import cropped, rasterise, subgrid, upright
from ...geometry.mesh import Surface
from ...geometry.parts import Part
from ...geometry.procrustes import Pose, align, fit_pose, nearest_rotation
from ...geometry.reslicing import box_around, boxed, placed, point_positions, reduced
from ...geometry.sampling import inside
from ...parallel import Mapper, run_all, thread_map
from ...progress import Progress, portion, silent
from ..appearance.augmentation import CROP_VOXELS, UNKNOWN, Examples, Subject
from ..appearance.intensity import HOUNSFIELD_BELOW, Window
from ..appearance.levels import Appearance, NetworkLevel, OrganFrame
from ..appearance.probability_maps import look_at
from ..appearance.scales import level_grids
from ..appearance.training import train
from ..cases import Case
from ..results import Cohort
from .labelling import painted
from .quality import agreement, learn_context, learn_profiles
from .search import learn_orientations, learn_template

FEWEST_SCANS = 2
EXAMPLES_PER_CASE, FEWEST_EXAMPLES, MOST_EXAMPLES = 100, 600, 6000  # for each level
COARSE_EXAMPLES = 1000  # at most: the coarsest level only has to bring the surface near
LEAST_IN_SCAN = 0.5  # share of a case's surface that its scan must cover
SPARE = 0.5  # radii of scan that are kept around each box, for misplaced views
PREPARING = 0.05  # share of the time


def learn_appearance(
    cases: Sequence[Case],
    cohort: Cohort,
    *,
    effort: float = 1.0,
    progress: Progress = silent,
    mapper: Mapper = thread_map,
) -> Appearance:
    """Cases are in the cohort's order and hold the repaired labels. Those without an image are passed over."""
    scans = {index: case.image for index, case in enumerate(cases) if case.image is not None}
    chosen = sorted(scans, key=lambda index: cases[index].name)
    _check(scans, cohort)
    mean = align(cohort.repaired, cohort.mirrored)(cohort.repaired).mean(axis=0)
    frame = OrganFrame(Surface(mean, cohort.triangles), cohort.part_of_point, None)
    shapes = cohort.repaired[chosen]
    poses = fit_pose(np.broadcast_to(mean, shapes.shape), shapes, mirrored=cohort.mirrored[chosen], scale=True)
    native_mm = np.median([_voxel_mm(scans[index].grid, poses[at]) for at, index in enumerate(chosen)], axis=0)
    grids = level_grids(poses.inverse()(shapes), native_mm, frame.radius_mm)
    jobs = [(cases[index], cohort.own_parts[index], shapes[at], poses[at]) for at, index in enumerate(chosen)]
    preparing = portion(progress, 0, PREPARING)
    subjects = run_all(partial(_subject, frame, grids), jobs, "Reading the scans", preparing, mapper)
    if np.mean([(scan.voxels[::2, ::2, ::2] < HOUNSFIELD_BELOW).any() for scan in scans.values()]) > 0.5:
        values = [frame.brightness(subject.scans[-1], subject.pose) for subject in subjects]
        frame = replace(frame, window=Window.of_ct(np.concatenate(values)))
    counts = effort * _example_counts(len(subjects), grids)
    levels = _trained_levels(frame, subjects, grids, counts, portion(progress, PREPARING, 1))
    template = learn_template(frame, subjects, grids[0])
    profiles = learn_profiles(frame, subjects, shapes, grids[-1])
    appearance = Appearance(
        frame, levels, learn_orientations(poses), template, *profiles, 1.0, np.ones(len(frame.parts))
    )
    looks = [look_at(appearance, levels[0], subject.scans[0], subject.pose) for subject in subjects]
    agreements = [agreement(frame, look, points) for look, points in zip(looks, shapes, strict=True)]
    return replace(appearance, context=learn_context(template, looks), agreement=np.median(agreements, axis=0))


def _check(scans: dict[int, Volume], cohort: Cohort) -> None:
    if len(scans) < FEWEST_SCANS:
        raise InputError(f"appearance needs at least {FEWEST_SCANS} cases with an image", "Give more images, or none")
    for index, scan in scans.items():
        if inside(scan.grid.shape, point_positions(scan.grid, cohort.repaired[index])).mean() < LEAST_IN_SCAN:
            remedy = "Check that they belong together, and that both files kept their origin and axes"
            raise InputError("most of the segmentation lies outside its image", remedy, cohort.names[index])


def _voxel_mm(grid: Grid, pose: Pose) -> np.ndarray:
    """The size of a scan's voxels along the axes of the organ's frame."""
    return np.linalg.norm(nearest_rotation(pose.matrix, None) @ grid.index_to_lps[:3, :3], axis=1)


def _subject(
    frame: OrganFrame, grids: list[Grid], job: tuple[Case, tuple[Part | None, ...], np.ndarray, Pose]
) -> Subject:
    case, own_parts, points, pose = job
    assert case.image is not None
    scan = upright(case.image)
    scans = tuple(reduced(scan, placed(grid, pose), SPARE * frame.radius_mm) for grid in grids)
    grid = case.labels[0].grid if case.labels else scan.grid
    box = box_around(grid, points, SPARE * frame.radius_mm)
    grid = boxed(grid, box)
    masks = [
        cropped(case.labels[own.layer], box).voxels == own.value
        if own and case.labels
        else rasterise(Surface(points, frame.mean.triangles).subset(part), grid)
        for own, part in zip(own_parts, frame.parts, strict=True)
    ]
    classes = np.pad(painted(masks), 1)  # the rim stands for all beyond the label map
    for part, own in enumerate(own_parts, 1):
        if own is None:  # the patient may lack it, or only the label map
            classes[classes == part] = UNKNOWN
    return Subject(scans, Volume(classes, subgrid(grid, classes.shape, np.full(3, -1))), pose)


def _example_counts(cases: int, grids: list[Grid]) -> np.ndarray:
    """For each level. A view that is learnt in many pieces needs more, however few the cases."""
    pieces = np.maximum([np.prod(grid.shape) / CROP_VOXELS for grid in grids], 1)
    counts = np.clip(EXAMPLES_PER_CASE * cases, FEWEST_EXAMPLES * np.cbrt(pieces), MOST_EXAMPLES)
    counts[0] = min(counts[0], COARSE_EXAMPLES)
    return counts


def _trained_levels(
    frame: OrganFrame, subjects: list[Subject], grids: list[Grid], counts: np.ndarray, progress: Progress
) -> tuple[NetworkLevel, ...]:
    marks = np.append(0, np.cumsum(counts)) / counts.sum()
    levels = []
    for level, grid in enumerate(grids):
        examples, step = Examples(frame, subjects, level, grid), portion(progress, *marks[level : level + 2])
        levels.append(NetworkLevel(grid, train(examples, len(frame.parts) + 1, int(counts[level]), step)))
    return tuple(levels)
