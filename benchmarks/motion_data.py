"""The public clips that the motion benchmarks use."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk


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
