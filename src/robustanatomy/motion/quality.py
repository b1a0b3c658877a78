"""How well a registration tracked, by frame and by place: whether the moved frames look like the reference."""

from dataclasses import dataclass

import numpy as np

from .fields import Motion

FAILED = 0.5  # a place whose match is below this was not followed
DOUBTFUL_SHARE = 0.25  # of the tissue; with more of it not followed, numbers about it are doubtful


@dataclass(frozen=True, eq=False)
class Quality:
    match: Motion  # one value for each frame and place, from 0 to 1; 0 also where tissue has left the view
    followed: np.ndarray  # of each frame: the share of the changing tissue in view that was followed

    @property
    def doubtful(self) -> np.ndarray:
        """Of each frame."""
        return self.followed < 1 - DOUBTFUL_SHARE

    def map(self, shape: tuple[int, ...] | None = None) -> np.ndarray:
        """(frames, *shape): the match on the reference frame's voxels, or on so many nodes."""
        return self.match.at(shape or self.match.shape)[:, 0]

    def doubtful_in(self, share: np.ndarray) -> np.ndarray:
        """Of each frame, for a region that is given on nodes of the reference frame."""
        assert self.match.knots
        weight = self.match.knots.gather(share).ravel()
        return (self.match.values < FAILED).reshape(len(self.match), -1) @ weight > DOUBTFUL_SHARE * weight.sum()
