"""One subject's anatomy, as it was read."""

from dataclasses import dataclass

import numpy as np

from ..errors import InputError
from ..geometry import Volume
from .mesh import Surface

MOST_PARTS = 255  # more distinct values than this mean a scan, not a label map


@dataclass(frozen=True)
class Part:
    """An organ or a bone."""

    name: str = ""  # empty where the input has none
    value: int = 1  # in the label map
    colour: tuple[float, float, float] | None = None  # red, green and blue, from 0 to 1
    layer: int = 0  # which of its case's label maps holds it

    @property
    def title(self) -> str:
        return self.name or f"label {self.value}"


@dataclass(frozen=True, eq=False)
class Case:
    """Either label maps on one grid (several where segments overlap), or one surface for each part."""

    name: str
    parts: tuple[Part, ...]
    labels: tuple[Volume, ...] = ()
    surfaces: tuple[Surface, ...] = ()
    image: Volume | None = None

    @classmethod
    def from_labels(cls, name: str, labels: Volume, image: Volume | None = None) -> "Case":
        """A plain label map of any numeric type: each value but 0 is a part."""
        values = label_values(labels.voxels, name)
        return cls(name, tuple(Part(value=value) for value in values), (labels,), image=image)

    @classmethod
    def from_surface(cls, name: str, surface: Surface, image: Volume | None = None) -> "Case":
        return cls(name, (Part(),), surfaces=(surface,), image=image)

    def mask(self, part: Part) -> np.ndarray:
        return self.labels[part.layer].voxels == part.value


def label_values(voxels: np.ndarray, source: str = "") -> list[int]:
    """The values in a label map, without 0."""
    flat = voxels.ravel(order="K")
    values = np.unique(np.append(flat[:1], flat[1:][flat[1:] != flat[:-1]]))  # one voxel of each run is enough
    values = values[values != 0]
    if len(values) > MOST_PARTS or not np.isfinite(values).all() or (values != np.round(values)).any():
        cause = f"this is no label map: it has fractions, or over {MOST_PARTS} different values"
        raise InputError(cause, "Give the segmentation, not the scan or a probability map", source)
    return [int(value) for value in values]
