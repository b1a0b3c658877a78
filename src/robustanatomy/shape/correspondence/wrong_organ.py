"""Parts that are not damaged versions of the organ, but something else: a talus among kidneys."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ...geometry.mesh import Surface, dot
from ...geometry.procrustes import Pose
from ...parallel import Mapper, run_all
from ..recovery.damage_detection import MAD_TO_SD
from .pose import part_pose
from .targets import Target

SAMPLES = 500
# A leak leaves over half of a surface in place, so the median distance from the mean shape stays under 3 times the
# usual. It must also be a real distance, in radii, for cohorts of nearly identical shapes.
MISFIT, LEAST_MISFIT = 3.3, 0.15
SIZE_RATIO, SIZE_DEVIATIONS = 1.5, 5.0  # a radius must differ from the median by both


def strangeness(targets: Sequence[Target | None], poses: Sequence[Pose], mean: Surface, mapper: Mapper) -> np.ndarray:
    """For one part of each case: above 1, its shape or size is nothing like the others'. Poses lead to the mean."""
    having = {case: target for case, target in enumerate(targets) if target}
    items = [(target.thinned(4 * SAMPLES), poses[case]) for case, target in having.items()]
    misfits = np.array(run_all(partial(_misfit, mean=Target.of(mean)), items, mapper=mapper))
    sizes = np.log([target.radius for target in having.values()])
    sizes = np.abs(sizes - np.median(sizes))
    scores = np.zeros(len(targets))
    shape = misfits / max(MISFIT * np.median(misfits), LEAST_MISFIT)
    size = sizes / max(SIZE_DEVIATIONS * MAD_TO_SD * np.median(sizes), np.log(SIZE_RATIO))
    scores[list(having)] = np.linalg.norm([shape, size], 4, axis=0)  # the larger, and a little more if both are near
    return scores


def _misfit(item: tuple[Target, Pose], mean: Target) -> float:
    """The sum of the median distances both ways, in radii."""
    target = item[0].moved(part_pose(item[0], mean, item[1]))
    pairs = ((target, mean), (mean, target))
    return sum(float(np.median(np.abs(dot(*a.nearest(b.thinned(SAMPLES).points))))) for a, b in pairs) / mean.radius
