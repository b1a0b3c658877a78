"""Recovery beside pyrpca, and correspondence beside pycpd."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pycpd import DeformableRegistration
from pyrpca import rpca_pcp_ialm

from robustanatomy import shape
from robustanatomy.geometry import Volume
from robustanatomy.geometry.mesh import farthest_points, lengths
from robustanatomy.shape.correspondence.targets import Target

from .harness import Row, Timing, timed
from .shape_data import kidneys, point_error, read, without_points

POINTS, CASES = 2000, 20


def run(data: Path) -> Iterator[Row]:
    truth, triangles = kidneys(data)
    given = without_points(truth, 0.3)
    matrix = given.reshape(len(given), -1).T
    peer = timed(lambda: rpca_pcp_ialm(matrix, len(matrix) ** -0.5, verbose=False)[0].T.reshape(given.shape), repeats=2)
    for method in ("rkpca", "robust"):
        ours = timed(lambda method=method: shape.recover(given, triangles, method), repeats=3)
        accuracy = f"{point_error(ours.result, truth)}; peer {point_error(peer.result, truth)}"
        yield Row(f"Recover 30 kidney pairs with 30% lost, {method}", accuracy, ours, peer, "pyrpca")
    yield _correspondence(data)


def _correspondence(data: Path) -> Row:
    """Ours goes from the label maps, and also finds poses, the template and damage. The peer gets two centred sets."""
    cases = [shape.Case(case.name, case.parts[:1], case.labels) for case in read(data, "kidneys/labels", CASES)]
    whole = timed(lambda: shape.correspond(cases, shape.CorrespondenceSettings(points=POINTS)))
    targets = [Target.of(shape.mask_surface(Volume(c.mask(c.parts[0]), c.labels[0].grid)), 50_000) for c in cases[:2]]
    moving, fixed = ((t.points[farthest_points(t.points, POINTS)] - t.centre) / targets[1].radius for t in targets)
    peer = timed(
        lambda: DeformableRegistration(X=fixed, Y=moving).register()[0] * targets[1].radius + targets[1].centre
    )
    off = [np.mean(lengths(targets[1].project(points) - points)) for points in (whole.result.points[1], peer.result)]
    ours = Timing(whole.result, whole.seconds / CASES, whole.peak_mb)
    accuracy = f"{off[0]:.2f} mm from the surface; peer {off[1]:.2f} mm"
    return Row(f"Match one kidney of {POINTS:,} points, in a cohort of {CASES}", accuracy, ours, peer, "pycpd")
