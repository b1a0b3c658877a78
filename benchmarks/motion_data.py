"""The public clips that the motion benchmarks use."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

HEART_SPACING_MM = (10.0, 1.5, 1.5)  # nominal: the copy has lost the true one


def real_clip(data: Path, name: str) -> np.ndarray:
    with np.load(data / "cine" / f"{name}.npz") as stored:
        return stored["frames"]


def sunnybrook(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """The frames and the cavity's masks, each (phases, slices, rows, cols)."""
    frames, labels = (
        sitk.GetArrayFromImage(sitk.ReadImage(data / "cine" / "sunnybrook" / f"{name}_4d.nii.gz"))
        for name in ("cine", "labels")
    )
    return frames, labels == 1


@dataclass(frozen=True, eq=False)
class Pair:
    frames: np.ndarray  # (2, slices, rows, cols)
    spacing: tuple[float, ...]
    truth: dict[str, np.ndarray]  # landmarks or labels, of each frame


def liver_pairs(data: Path) -> list[Pair]:
    pairs = []
    for path in sorted((data / "cine" / "liver_3d").iterdir()):
        with np.load(path) as scan:
            for phases in ([0, 1], [0, 2]):
                landmarks = {place: scan[place][phases] for place in ("liver", "outside")}
                pairs.append(Pair(scan["frames"][phases], tuple(scan["spacing"].tolist()), landmarks))
    return pairs


def heart_pairs(data: Path) -> list[Pair]:
    """End diastole and end systole."""
    folder, pairs = data / "cine" / "acdc", []
    for path in sorted((folder / "cine").iterdir()):
        files = (folder / kind / path.name for kind in ("cine", "diastole", "systole"))
        frames, *labels = (sitk.GetArrayFromImage(sitk.ReadImage(file)) for file in files)
        pairs.append(Pair(frames, HEART_SPACING_MM, {"labels": np.array(labels)}))
    return pairs
