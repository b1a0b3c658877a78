"""What a segmentation is asked for, and what it gives."""

from dataclasses import dataclass

import numpy as np

from ...geometry import Volume
from ...settings import Settings, setting


@dataclass(frozen=True)
class SegmentationSettings(Settings):
    side: str = setting(
        "auto",
        "Side",
        "Whether to look for the model's shape, its mirror image (the organ of the other side), or the better of both.",
        choices=("auto", "same", "mirrored"),
    )
    refine: bool = setting(
        True,
        "Refine freely",
        "Let the image decide the voxels near the surface. Without this, the result is a shape of the model.",
        advanced=True,
    )
    least_quality: float = setting(
        0.6,
        "Least quality",
        "A fit with a lower quality score counts as not found, and gives an empty label map. 0 keeps every fit.",
        limits=(0.0, 1.0),
        advanced=True,
    )


@dataclass(frozen=True, eq=False)
class Step:
    """The surface at one moment of a fit."""

    stage: str
    done: float  # share of the fit that is finished
    points: np.ndarray  # (p, 3) in LPS mm, in the model's point order


@dataclass(frozen=True, eq=False)
class Segmentation:
    labels: Volume  # on the image's grid, with the training label values; empty unless found
    points: np.ndarray  # (p, 3) in LPS mm, in the model's point order
    mirrored: bool  # the organ is the model's mirror image, so the model's triangles face inwards on these points
    quality: float  # 0 to 1; 1 is as convincing as a typical training scan
    found: bool
    volumes_mm3: tuple[float, ...]  # of each of the model's parts
    finding: str  # the result in a sentence
