"""What a report shows of a clip: each slice or, of a volume, three planes through a place."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from ... import motion
from ...geometry import Grid
from ...geometry.separable import resized
from ...motion.fields import lengths
from ..pictures import Orientation

MOST_SLICES = 16  # of a volume with more, only those of the clearest events are shown
MOST_PLACES = 5

Place = tuple[int, int, int]  # slice, row, column


@dataclass(frozen=True, eq=False)
class Plane:
    axis: int  # the one that is cut
    level: int
    grid: Grid

    @cached_property
    def view(self) -> Orientation:
        return Orientation.of(*(self.grid.index_to_lps[:3, 2 - own] for own in range(3) if own != self.axis))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(side for own, side in enumerate(self.grid.shape) if own != self.axis)

    def cut(self, values: np.ndarray) -> np.ndarray:
        """The plane's pixels, from the clip's voxels, from fewer nodes that span them, or from its slice alone."""
        if values.ndim == 3:
            share = self.level / max(self.grid.shape[self.axis] - 1, 1)
            values = values.take(round(share * (values.shape[self.axis] - 1)), self.axis)
        return resized(values, self.shape)

    def size(self, longest: int) -> tuple[int, int]:
        return self.view.size(self.shape[:: -1 if self.view.transposed else 1], longest)

    def fitted(self, pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        return np.asarray(Image.fromarray(self.view(pixels)).resize(size, Image.Resampling.BILINEAR))


@dataclass(frozen=True, eq=False)
class Layout:
    """A slice, and in a volume the two planes across it, side by side below."""

    grid: Grid
    is_volume: bool
    places: list[Place]

    @classmethod
    def of(cls, analysis: motion.CineAnalysis) -> "Layout":
        slices, (_, focus) = analysis.cine.grid.shape[0], highlight(analysis)
        events = sorted(analysis.events, key=lambda event: -event.score)[:MOST_PLACES]
        by_slice = {place[0]: place for place in (*map(_place_of, events[::-1]), focus)}
        shown = sorted(by_slice) if analysis.is_volume and slices > MOST_SLICES else range(slices)
        places = [by_slice.get(index, (index, *focus[1:])) for index in shown]
        return cls(analysis.cine.grid, analysis.is_volume, places)

    def nearest(self, slice_index: float) -> int:
        """The number of the place that shows a slice best."""
        return int(np.argmin([abs(place[0] - slice_index) for place in self.places]))

    @cached_property
    def planes(self) -> list[list[Plane]]:
        """Of each place."""
        places = np.clip(self.places, 0, np.subtract(self.grid.shape, 1)).tolist()  # an event can leave the view
        return [[Plane(axis, place[axis], self.grid) for axis in range(3 if self.is_volume else 1)] for place in places]

    def sizes(self, longest: int) -> list[tuple[int, int]]:
        first, *others = self.planes[0]
        return [first.size(longest), *(plane.size(max(first.size(longest)[0] // 2, 1)) for plane in others)]

    def size(self, longest: int) -> tuple[int, int]:
        (width, height), *others = self.sizes(longest)
        return width, height + max((own + 2 for _, own in others), default=0)

    def drawn(self, number: int, longest: int, draw: Callable[[Plane, tuple[int, int]], np.ndarray]) -> Image.Image:
        first, *others = map(Image.fromarray, map(draw, self.planes[number], self.sizes(longest)))
        if not others:
            return first
        picture = Image.new(first.mode, self.size(longest))
        picture.paste(first)
        for column, other in enumerate(others):
            picture.paste(other, ((2 * column + 1) * first.width // 4 - other.width // 2, first.height + 2))
        return picture


def highlight(analysis: motion.CineAnalysis) -> tuple[int, Place]:
    """The frame and place to show first: the clearest event, else the first label or point, else the largest motion."""
    if analysis.events:
        top = max(analysis.events, key=lambda event: event.score)
        return top.peak_frame, _place_of(top)
    grid, part = analysis.cine.grid, analysis.parts[len(analysis.parts) // 2]
    moved = lengths(part.motion.values - part.motion.values[part.zero_frame]) ** 2
    frame = int(moved.reshape(len(moved), -1).sum(axis=1).argmax())
    if analysis.trajectories:
        place = grid.to_kji(analysis.trajectories[0].positions_lps[frame])
    else:
        weight = moved[frame] ** 2 + 1e-20
        shares = [np.average(along, weights=weight) for along in np.indices(weight.shape)] / np.subtract(
            weight.shape, 1
        )
        place = np.r_[[part.slice] * (part.slice is not None), shares * np.subtract(part.motion.shape, 1)]
    slice_index, row, col = np.clip(np.rint(place), 0, np.subtract(grid.shape, 1)).astype(int).tolist()
    return frame, (slice_index, row, col)


def _place_of(event: motion.Event) -> Place:
    return round(event.slice), round(event.row), round(event.col)
