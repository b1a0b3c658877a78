"""Voxels in patient space. The library's patient space is DICOM's and ITK's: LPS, in millimetres."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Grid:
    """Where the voxels of an array indexed [k, j, i] lie."""

    shape: tuple[int, ...]  # (k, j, i): slices, rows, columns
    index_to_lps: np.ndarray  # 4 x 4, from (i, j, k, 1)

    @classmethod
    def upright(cls, shape: tuple[int, ...], spacing_mm: tuple[float, ...] = (1.0, 1.0, 1.0)) -> "Grid":
        """A grid at the origin, along the patient's axes. Spacing is in array order."""
        return cls(tuple(shape), np.diag([*spacing_mm[::-1], 1.0]))

    @property
    def spacing_mm(self) -> np.ndarray:
        """In array order: between slices, rows and columns."""
        return np.linalg.norm(self.index_to_lps[:3, :3], axis=0)[::-1]

    @property
    def voxel_mm3(self) -> float:
        return float(abs(np.linalg.det(self.index_to_lps[:3, :3])))

    def to_lps(self, kji: np.ndarray) -> np.ndarray:
        """Positions (..., 3) of array indices (..., 3), which may be fractions."""
        return np.asarray(kji) @ self.index_to_lps[:3, 2::-1].T + self.index_to_lps[:3, 3]

    def to_kji(self, lps: np.ndarray) -> np.ndarray:
        return (np.asarray(lps) - self.index_to_lps[:3, 3]) @ np.linalg.inv(self.index_to_lps[:3, 2::-1]).T

    def matches(self, other: "Grid") -> bool:
        """Whether both have the same voxels, to within the rounding of file headers."""
        corners = np.vstack([np.zeros(3), np.diag(self.shape)])
        return self.shape == other.shape and np.allclose(other.to_kji(self.to_lps(corners)), corners, atol=0.01)


@dataclass(frozen=True, eq=False)
class Volume:
    """A scan or a label map."""

    voxels: np.ndarray  # [k, j, i]
    grid: Grid
