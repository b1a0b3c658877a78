"""The reference frame set in motion by each part of a decomposition."""

from dataclasses import dataclass

import numpy as np

from ... import motion


@dataclass(frozen=True, eq=False)
class Movies:
    """Each is (frames, slices, rows, cols); the first two have the clip's own type."""

    normal: np.ndarray
    abnormal: np.ndarray
    heat: np.ndarray  # the length of the abnormal displacement, where the tissue is in each original frame

    @classmethod
    def of(cls, analysis: motion.CineAnalysis) -> "Movies":
        frames = analysis.cine.frames
        movies = cls(np.empty_like(frames), np.empty_like(frames), np.zeros(frames.shape, np.float32))
        for number, part in enumerate(analysis.slices):
            still = frames[part.reference, number]
            rare = np.flatnonzero(part.abnormality > 0)
            movies.normal[:, number] = _like(motion.warp(still, part.normal, part.spacing), still)
            movies.abnormal[:, number] = still
            if rare.size:
                movies.abnormal[rare, number] = _like(motion.warp(still, part.abnormal[rare], part.spacing), still)
                length = np.hypot(part.abnormal[rare, ..., 0], part.abnormal[rare, ..., 1])
                movies.heat[rare, number] = motion.warp(length, part.displacement[rare], part.spacing)
        return movies


def _like(warped: np.ndarray, still: np.ndarray) -> np.ndarray:
    return warped if still.dtype.kind == "f" else np.rint(warped.clip(still.min(), still.max(), out=warped), out=warped)
