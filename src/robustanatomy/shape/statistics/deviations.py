"""One case against a normal group."""

from collections.abc import Sequence

import numpy as np

from ...errors import InputError
from ...geometry.mesh import Surface, dot
from ..settings import RegressionSettings
from .covariates import Column
from .design import LEAST_FREEDOM, NEGLIGIBLE, Design
from .results import Deviation, listed
from .sample import Sample
from .superimposition import outward_normals, steadied, superimposed


def deviation(
    sample: Sample, case: int, normal: np.ndarray, others: Sequence[Column], settings: RegressionSettings
) -> Deviation:
    """The normal group is a mask without the case, and neither has gaps in the other columns.

    Every case is treated alike, and measured against all the rest. So if the case is normal, its largest deviation
    is as likely to have one rank as another, whatever the distribution of shapes.
    """
    name, pool = sample.names[case], normal | (np.arange(len(normal)) == case)
    own, count = int(pool[:case].sum()), int(normal.sum())
    term = Column(name, 1.0 * (np.arange(count + 1) == own))
    design = Design.of(term, [other.among(pool) for other in others], None)
    if (freedom := design.freedom - 1) < LEAST_FREEDOM:
        raise InputError(f"{count} normal cases are too few to compare {name} with", "Add cases, or adjust for less")
    basis = design.nuisance
    spare = np.maximum(1 - dot(basis, basis), NEGLIGIBLE)[:, None]
    if spare[own] <= NEGLIGIBLE:
        cause = f"no normal case is like {name} in {listed(other.name for other in others)}"
        raise InputError(cause, "Add such cases, or adjust for less")
    keep_size = settings.size == "keep"
    shapes = steadied(superimposed(sample.points[pool], sample.mirrored[pool], keep_size), keep_size)
    mean = shapes.mean(axis=0)
    outward = dot(shapes - mean, outward_normals(mean, sample.triangles))
    rest = outward - basis @ (basis.T @ outward)
    # Externally studentised residuals: each is what a fit without that case would give.
    squares = rest**2 / spare
    z = np.sign(rest) * np.sqrt(freedom * squares / np.maximum((rest**2).sum(axis=0) - squares, 1e-18))
    peaks = np.sort(np.abs(z).max(axis=1))
    point_p = 1 - np.searchsorted(peaks, np.abs(z[own])) / len(peaks)
    surface = Surface(shapes[own], sample.triangles)
    expected = shapes[own] - np.tensordot(term.values - basis @ basis[own], shapes, 1) / spare[own]
    return Deviation(name, count, surface, expected, rest[own] / spare[own], z[own], point_p.round(12), settings.alpha)
