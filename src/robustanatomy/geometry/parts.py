"""The parts that a label map holds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..errors import InputError

MOST_PARTS = 255  # more distinct values than this mean a scan, not a label map
DEFAULT_NAME = re.compile(r"(segment|segmentation|label|mask|model)?\d*")
SIDES = {"left": "left", "l": "left", "right": "right", "r": "right"}


@dataclass(frozen=True)
class Part:
    """An organ or a bone: what Slicer calls a segment."""

    name: str = ""  # empty where the input has none
    value: int = 1  # in the label map
    colour: tuple[float, float, float] | None = None  # red, green and blue, from 0 to 1
    layer: int = 0  # which of its case's label maps holds it
    details: dict[str, str] = field(default_factory=dict, compare=False, repr=False)  # Slicer's ID and terminology

    @property
    def title(self) -> str:
        return self.name or f"label {self.value}"

    @property
    def organ(self) -> str:
        """The name without its side, case and punctuation. Empty for one that says nothing, such as Segment_1."""
        name = "".join(word for word in self.words if word not in SIDES)
        return "" if DEFAULT_NAME.fullmatch(name) else name

    @property
    def side(self) -> str:
        return next((SIDES[word] for word in self.words if word in SIDES), "")

    @property
    def words(self) -> list[str]:
        return re.findall(r"[^\W_]+", self.name.casefold())


def distinct_values(parts: Sequence[Part]) -> list[int]:
    """Each part's value. Slicer starts every layer at 1, so one that is taken gives way to the next that is free."""
    values: list[int] = []
    own = {part.value for part in parts}
    for part in parts:
        value = part.value
        while value in values or (value != part.value and value in own):
            value += 1
        values.append(value)
    return values


def label_values(voxels: np.ndarray, source: str = "") -> list[int]:
    """The values in a label map, without 0."""
    flat = voxels.ravel(order="K")
    values = np.unique(np.append(flat[:1], flat[1:][flat[1:] != flat[:-1]]))  # one voxel of each run is enough
    values = values[values != 0]
    if len(values) > MOST_PARTS or not np.isfinite(values).all() or (values != np.round(values)).any():
        cause = f"this is no label map: it has fractions, or over {MOST_PARTS} different values"
        raise InputError(cause, "Give the segmentation, not the scan or a probability map", source)
    return [int(value) for value in values]
