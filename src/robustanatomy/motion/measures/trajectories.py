"""The paths of labels and points through the patient."""

import numpy as np

from ..results import CineAnalysis, Trajectory
from .warping import carry_points


def label_trajectories(analysis: CineAnalysis) -> list[Trajectory]:
    """Of each label's centre. Slices that were tracked singly count by their area."""
    trajectories = []
    for label in sorted({curves.label for curves in analysis.curves}):
        own = [curves for curves in analysis.curves if curves.label == label]
        sizes = np.array([curves.size for curves in own])
        shares = sizes / sizes.sum(axis=0)
        centres = np.array([_in_stack(curves.centre, curves.slice) for curves in own])
        path = analysis.cine.grid.to_lps(np.einsum("sf,sfa->fa", shares, centres))
        doubtful = np.sum(shares * [curves.doubtful for curves in own], axis=0) > 0.25
        trajectories.append(Trajectory(f"label {label}", path, doubtful, label))
    return trajectories


def point_trajectory(analysis: CineAnalysis, name: str, point_lps: np.ndarray, frame: int) -> Trajectory:
    start = analysis.cine.grid.to_kji(point_lps)
    part = analysis.part_at(start[0])
    path = carry_points(start[None, -len(part.spacing) :], frame, part.motion, part.spacing)[:, 0]
    nodes = np.array(part.motion.fine_nodes)
    share = np.zeros(nodes, np.float32)
    share[
        *np.rint(path[part.reference] * (nodes - 1) / np.subtract(part.motion.shape, 1)).clip(0, nodes - 1).astype(int)
    ] = 1
    doubtful = part.quality.doubtful_in(share)
    return Trajectory(name, analysis.cine.grid.to_lps(_in_stack(path, start[0])), doubtful | doubtful[frame])


def _in_stack(path: np.ndarray, index: float | None) -> np.ndarray:
    return path if path.shape[1] == 3 else np.c_[np.full(len(path), index), path]
