"""One subject's anatomy, as it was read."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Volume
from ..geometry.mesh import Surface
from ..geometry.parts import Part, label_values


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
