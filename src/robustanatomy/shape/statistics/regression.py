"""Whether and where shape depends on one covariate, adjusted for others."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from ...geometry.mesh import Surface, area_vectors, dot, lengths
from ...progress import Progress, portion, silent
from ..model.sizes import sizes_mm
from ..settings import RegressionSettings
from .covariates import Column, named
from .design import Design, design_of
from .permutation import Shuffler
from .results import Contrast, ShapeTest
from .superimposition import checked, outward_normals, steadied, superimposed

SAME_SIZE = 1e-5  # sizes that the columns explain to this share of themselves leave nothing to test


def regress(
    points: np.ndarray,
    triangles: np.ndarray,
    covariates: Mapping[str, Iterable[object]],
    term: str,
    settings: RegressionSettings = RegressionSettings(),  # noqa: B008 - frozen
    *,
    subjects: Iterable[object] | None = None,
    groups: Collection[str] = (),
    baseline: str = "",
    names: Sequence[str] | None = None,
    mirrored: np.ndarray | None = None,
    progress: Progress = silent,
) -> ShapeTest:
    """Test one column of the covariates against corresponding points (n, p, 3) of any pose, adjusted for the others.

    Cases with the same value in subjects are scans of one subject. Columns named in groups are groups even if they
    hold numbers. Each group is compared with the baseline. Cases with a gap are left out, and named in the result.
    """
    points, triangles = checked(points, triangles)
    names = [f"case {number + 1}" for number in range(len(points))] if names is None else list(names)
    term, groups = named(term, covariates, "column"), [named(name, covariates, "column") for name in groups]
    columns = {name: Column.of(name, cells, names, name in groups) for name, cells in covariates.items()}
    tested = columns.pop(term)
    owners = None if subjects is None else Column.of("subject", subjects, names, as_groups=True)
    design, used, left_out = design_of(tested, list(columns.values()), owners, names, baseline)
    sides = None if mirrored is None else np.asarray(mirrored, bool)[used]
    kept = [name for name, own in zip(names, used, strict=True) if own]
    return test_of(design, points[used], triangles, sides, kept, left_out, settings, progress)


def test_of(
    design: Design,
    points: np.ndarray,
    triangles: np.ndarray,
    mirrored: np.ndarray | None,
    names: Sequence[str],
    left_out: Mapping[str, str],
    settings: RegressionSettings,
    progress: Progress = silent,
) -> ShapeTest:
    notes = design.check(settings.alpha)
    aligned, sizes = superimposed(points, mirrored, settings.size == "keep"), sizes_mm(points)
    shapes = steadied(aligned, settings.size == "keep")
    mean, term, tested = shapes.mean(axis=0), design.term, design.tested
    rows, whole_rows, size_rows = (design.rows(one.reshape(len(one), -1)) for one in (shapes, aligned, sizes))
    count = tested.shape[1]
    runs = count + 1 if count > 1 else 1

    def shuffler(own: np.ndarray, nuisance: np.ndarray) -> Shuffler:
        return Shuffler(own, nuisance, design.subjects if design.within else None, settings.permutations, settings.seed)

    whole, responses = shuffler(tested, design.nuisance), ([whole_rows, size_rows], rows.reshape(len(rows), -1, 3))
    outcomes = [whole.test(*responses, portion(progress, 0, 1 / runs))]
    for index in range(runs - 1):  # each group against the baseline, with the other groups among the nuisance
        nuisance = np.linalg.qr(np.c_[design.nuisance, np.delete(tested, index, axis=1)])[0]
        step = portion(progress, (index + 1) / runs, (index + 2) / runs)
        outcomes.append(shuffler(tested[:, [index]], nuisance).test(*responses, step))

    own, rest = whole.residual(tested), whole.residual(whole_rows)
    solver = np.linalg.pinv(own)
    slopes, size_slopes = solver @ rows, solver @ size_rows[:, 0]
    size_rest = whole.residual(size_rows)[:, 0] - own @ size_slopes
    has_size = bool(size_rest.std() > SAME_SIZE * sizes.mean())
    # The shapes that are shown: each group's, or those at both ends of the range, at the mean of the other columns.
    values = np.array([term.values.min(), term.values.max()])
    places = (np.eye(count + 1)[:, 1:] if term.groups else values[:, None]) - term.matrix.mean(axis=0)
    stages, stage_sizes = mean + (places @ slopes).reshape(len(places), -1, 3), sizes.mean() + places @ size_slopes
    labels, normals = term.groups or tuple(f"{value:.4g}" for value in values), outward_normals(mean, triangles)
    contrasts = [
        Contrast(
            name=f"{labels[at]} against {labels[0]}" if term.groups else f"{term.name} from {' to '.join(labels)}",
            shift_mm=stages[at] - stages[0],
            outward_mm=dot(stages[at] - stages[0], normals),
            point_p=np.minimum(count * outcome.point_p, 1),
            p=min(count * float(outcome.p[0]), 1.0),
            size_change=float(stage_sizes[at] / stage_sizes[0] - 1),
            size_p=min(count * float(outcome.p[1]), 1.0) if has_size else None,
        )
        for at, outcome in enumerate(outcomes[-count:], 1)
    ]
    areas = lengths(area_vectors(mean, triangles))
    return ShapeTest(
        design=design,
        names=tuple(names),
        left_out=dict(left_out),
        p=float(outcomes[0].p[0]),
        overall_p=outcomes[0].overall_p,
        r_squared=float(np.sum((np.linalg.qr(own)[0].T @ rest) ** 2) / (np.vdot(rest, rest) + 1e-300)),
        size_p=float(outcomes[0].p[1]) if has_size else None,
        point_p=outcomes[0].point_p,
        pillai=outcomes[0].pillai,
        contrasts=tuple(contrasts),
        mean=Surface(mean, triangles),
        area_shares=areas / areas.sum(),
        labels=labels,
        stages=stages,
        settings=settings,
        notes=tuple(notes),
    )
