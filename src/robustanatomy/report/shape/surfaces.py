"""Shaded pictures of meshes, drawn with Pillow so that no graphics card is needed."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from ...geometry.mesh import Surface, normals, unit

SUPERSAMPLING = 2
LIGHT = unit(np.array([-0.35, 0.45, 0.82]))  # from the upper left, in the camera's axes
AMBIENT = 0.45
# Left, anterior and superior: the sides that face the viewer, or the top of the picture.
SIDES = np.diag([1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Camera:
    axes: np.ndarray  # rows: right, up, towards the viewer
    centre: np.ndarray
    extent: np.ndarray  # width and height in mm

    @classmethod
    def framing(cls, points: np.ndarray, feature: np.ndarray | None = None) -> "Camera":
        """From the broad side, with the long axis upright; or turned so that a feature stands out at the right."""
        middle = points.mean(axis=0)
        thin, _, long = np.argsort(points.var(axis=0))
        towards, up = SIDES[thin], SIDES[long]
        if feature is not None:
            nearby = points[np.argsort(np.linalg.norm(points - feature, axis=1))[: len(points) // 4]]
            outwards = np.cross(np.cross(up, feature - nearby.mean(axis=0)), up)
            if outwards.any():
                towards = unit(unit(outwards) + 1.2 * unit(np.cross(outwards, up)))
        axes = np.array([np.cross(up, towards), up, towards])
        seen = (points - middle) @ axes.T
        return cls(axes, middle + (seen.min(axis=0) + seen.max(axis=0)) / 2 @ axes, 1.08 * np.ptp(seen, axis=0)[:2])

    def draw(self, surface: Surface, colours: np.ndarray, size: tuple[int, int] = (320, 300)) -> Image.Image:
        """Colours are RGB from 0 to 255, for each point."""
        canvas = SUPERSAMPLING * np.array(size)
        seen = (surface.points - self.centre) @ self.axes.T
        xy = seen[:, :2] * (canvas / self.extent).min() * (1, -1) + canvas / 2
        light = np.abs(normals(seen, surface.triangles) @ LIGHT)
        shaded = colours * (AMBIENT + (1 - AMBIENT) * light[:, None])
        a, b, c = seen[surface.triangles.T]
        facing = np.cross(b - a, c - a)[:, 2] * np.sign(surface.volume_mm3) > 0
        # Those that face away go first, and show only on the back of an open sheet.
        ordered = surface.triangles[np.lexsort(((a + b + c)[:, 2], facing))]
        fills = shaded[ordered].mean(axis=1).astype(int) @ (1, 1 << 8, 1 << 16)
        picture = Image.new("RGB", tuple(canvas), "white")
        pen = ImageDraw.Draw(picture)
        for corners, fill in zip(xy[ordered].reshape(-1, 6).tolist(), fills.tolist(), strict=True):
            pen.polygon(corners, fill)
        return picture.reduce(SUPERSAMPLING)
