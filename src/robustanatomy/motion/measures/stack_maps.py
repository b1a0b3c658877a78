"""Maps of a whole analysis as stacks (frames, slices, rows, cols), whether it is of a volume or of slices."""

import numpy as np

from ...geometry import Grid
from ..fields import node_spacing
from ..results import CineAnalysis
from .strain import strain_maps
from .warping import pull_back


def strain_stack(analysis: CineAnalysis, frames: slice = slice(None)) -> dict[str, np.ndarray]:
    """The four strain maps by name, on analysis.fine_grid, where the tissue is in the reference frame."""
    stacks: dict[str, np.ndarray] = {}
    for part in analysis.parts:
        nodes = part.motion.fine_nodes
        field, zero = part.motion[frames].field(nodes), part.motion[[part.zero_frame]].field(nodes)[0]
        for name, values in (
            strain_maps(field, node_spacing(nodes, part.motion.shape, part.spacing), zero).named().items()
        ):
            stacks.setdefault(name, np.empty((len(field), *analysis.fine_grid.shape), np.float32))[:, part.within] = (
                values
            )
    return stacks


def tracking_stack(analysis: CineAnalysis) -> tuple[Grid, np.ndarray]:
    """How well each place of the reference frame was matched, in percent, and the few nodes that this is given on."""
    nodes = tuple(np.minimum(analysis.parts[0].quality.match.values.shape[2:], analysis.parts[0].motion.shape).tolist())
    grid = analysis.node_grid(nodes)
    percent = np.empty((len(analysis.cine.frames), *grid.shape), np.uint8)
    for part in analysis.parts:
        percent[:, part.within] = np.rint(100 * part.quality.map(nodes))
    return grid, percent


def stabilised(analysis: CineAnalysis, frames: slice = slice(None)) -> np.ndarray:
    """The clip with its motion taken out: each frame's tissue where it is in the reference frame."""
    given = analysis.cine.frames[frames]
    result = np.empty(given.shape, given.dtype)
    for part in analysis.parts:
        pull_back(given[:, part.within], part.motion[frames], part.spacing, result[:, part.within])
    return result
