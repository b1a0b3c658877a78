"""The reference frame set in motion by each part of a decomposition."""

from dataclasses import dataclass

import numpy as np

from ... import motion
from ...motion.fields import lengths
from ...parallel import batches

BATCH_VOXELS = 4_000_000


@dataclass(frozen=True, eq=False)
class Movies:
    """Each is (frames, slices, rows, cols); the first two have the clip's own type."""

    normal: np.ndarray
    abnormal: np.ndarray
    heat: np.ndarray  # the length of the abnormal displacement, where the tissue is in each original frame

    @classmethod
    def of(cls, analysis: motion.CineAnalysis, frames: slice = slice(None)) -> "Movies":
        still, numbers = analysis.cine.frames[analysis.reference], np.arange(len(analysis.cine.frames))[frames]
        shape, abnormal = (len(numbers), *still.shape), np.broadcast_to(still, (len(numbers), *still.shape))
        if any(part.abnormality[frames].any() for part in analysis.parts):
            abnormal = abnormal.copy()
        movies = cls(np.empty(shape, still.dtype), abnormal, np.zeros(shape, np.float32))
        for part in analysis.parts:
            image, rare = still[part.within], np.flatnonzero(part.abnormality[frames] > 0)
            motion.warp(image, part.normal_motion[frames], part.spacing, movies.normal[:, part.within])
            for run in (rare[some] for some in batches(len(rare), BATCH_VOXELS // image.size)):
                own, out = part.abnormal_motion[numbers[run]], np.empty((len(run), *image.shape), image.dtype)
                movies.abnormal[run, part.within] = motion.warp(image, own, part.spacing, out)
                length = lengths(own.at(image.shape))
                movies.heat[run, part.within] = motion.warp(length, part.motion[numbers[run]], part.spacing)
        return movies
