"""What the organ looks like in scans. All of it is in the organ's frame: the mean shape's, in its usual pose."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...errors import InputError
from ...geometry import Grid, Volume
from ...geometry.masks import rasterise, subgrid
from ...geometry.mesh import Surface
from ...geometry.procrustes import Pose
from ...geometry.reslicing import point_positions
from ...geometry.sampling import inside, linear
from ...limits import Limit
from .intensity import Window
from .network.unet import SIDE_MULTIPLE, Weights, weight_shapes

FORMAT = 1  # a change to the network, its hints or the window needs a new one, and the old one must stay readable
VIEW_VOXELS = Limit(8_000_000, "voxels in a view of the organ", "Build the model again")
PROBES = 1000
PROBE_SPREAD = 0.4  # of the organ's radius; well above a fit's errors, which must not change the window
PRIOR_BLUR_CELLS = 1.0
PROFILE_STEPS = np.array([-2.0, -1.0, 1.0, 2.0])  # along the normal, in voxels of the finest level


@dataclass(frozen=True, eq=False)
class OrganFrame:
    """The mean shape, and how scans around it are brought to one brightness."""

    mean: Surface
    part_of_point: np.ndarray
    window: Window | None  # fixed for CT; None where each scan needs its own

    @cached_property
    def radius_mm(self) -> float:
        return float(np.sqrt(self.mean.points.var(axis=0).sum()))

    @cached_property
    def parts(self) -> list[np.ndarray]:
        """Each part's points, as a mask."""
        return [self.part_of_point == part for part in range(self.part_of_point.max() + 1)]

    @cached_property
    def _probes(self) -> np.ndarray:
        points = self.mean.points[np.linspace(0, len(self.mean.points) - 1, PROBES).astype(int)]
        scatter = np.sin(np.arange(PROBES)[:, None] * np.sqrt([2, 3, 5]))  # even, and the same in every numpy
        return points + PROBE_SPREAD * self.radius_mm * scatter

    def brightness(self, scan: Volume, pose: Pose) -> np.ndarray:
        """The scan's values near the surface."""
        positions = point_positions(scan.grid, pose(self._probes))
        known = inside(scan.grid.shape, positions)
        return linear(scan.voxels, positions[:, known] if known.any() else positions)

    def window_at(self, scan: Volume, pose: Pose) -> Window:
        return self.window or Window.of(self.brightness(scan, pose))

    def masks(self, points: np.ndarray, grid: Grid) -> np.ndarray:
        """(parts, k, j, i): the voxels inside each part of a shape."""
        return np.stack([rasterise(Surface(points, self.mean.triangles).subset(part), grid) for part in self.parts])

    def hints(self, grid: Grid) -> np.ndarray:
        """What the network is told of each cell of a view: where it is, and which part is usually there."""
        from scipy.ndimage import gaussian_filter

        cells = subgrid(grid, tuple(size // 2 for size in grid.shape), np.full(3, 0.5), 2)
        places = cells.to_lps(np.moveaxis(np.indices(cells.shape), 0, -1)) / self.radius_mm
        usual = gaussian_filter(
            self.masks(self.mean.points, cells).astype(np.float32), PRIOR_BLUR_CELLS, axes=(1, 2, 3)
        )
        return np.concatenate([places, np.moveaxis(usual, 0, -1)], axis=-1, dtype=np.float32)


@dataclass(frozen=True, eq=False)
class NetworkLevel:
    """One scale: a box of voxels around the mean shape, and the network that reads it."""

    grid: Grid
    weights: Weights


@dataclass(frozen=True, eq=False)
class Appearance:
    frame: OrganFrame
    levels: tuple[NetworkLevel, ...]  # from coarse to fine
    orientations: np.ndarray  # (m, 3, 3), how the organ lay in the training scans; mirrored ones too; commonest first
    template: np.ndarray  # (2, k, j, i) on the coarsest grid: the mean scan, and how far each voxel can be trusted
    profiles: np.ndarray  # (steps, p), the mean brightness across the surface
    likeness: float  # the correlation of a typical training scan with the profiles of the others
    context: float  # the same for its coarsest view and the template
    agreement: np.ndarray  # (parts,), of the coarsest network with a typical training shape

    @cached_property
    def hints(self) -> dict[NetworkLevel, np.ndarray]:
        return {level: self.frame.hints(level.grid) for level in self.levels}

    def to_arrays(self) -> dict[str, np.ndarray]:
        frame = self.frame
        arrays = {
            "format": np.array(FORMAT),
            "mean": frame.mean.points,
            "triangles": frame.mean.triangles,
            "part_of_point": frame.part_of_point,
            "window": np.array([frame.window.centre, frame.window.width] if frame.window else []),
            "orientations": self.orientations,
            "template": self.template,
            "profiles": self.profiles,
            "likeness": np.array(self.likeness),
            "context": np.array(self.context),
            "agreement": self.agreement,
            "grid_shapes": np.array([level.grid.shape for level in self.levels]),
            "grid_matrices": np.array([level.grid.index_to_lps for level in self.levels]),
        }
        for layer, matrices in enumerate(zip(*(level.weights for level in self.levels), strict=True)):
            arrays[f"layer_{layer}"] = np.stack(matrices)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Appearance":
        def read(name: str, *shape: int | None, below: int | None = None) -> np.ndarray:
            return _checked(arrays, name, shape, below)

        if read("format") != FORMAT:
            raise InputError("the model's appearance comes from a later release", "Update RobustAnatomy")
        mean = read("mean", None, 3)
        part_of_point = read("part_of_point", len(mean), below=len(mean))
        window = Window(*read("window", 2).tolist()) if np.shape(arrays.get("window", 0)) != (0,) else None
        frame = OrganFrame(Surface(mean, read("triangles", None, 3, below=len(mean))), part_of_point, window)
        shapes = read("grid_shapes", None, 3, below=VIEW_VOXELS.most)
        matrices, orientations = read("grid_matrices", len(shapes), 4, 4), read("orientations", None, 3, 3)
        VIEW_VOXELS.check(int(shapes.prod(axis=1, dtype=float).max()))
        flat = not (np.linalg.det(matrices).all() and np.linalg.det(orientations).all() and frame.radius_mm)
        if flat or not shapes.all() or (shapes % SIDE_MULTIPLE).any() or not np.bincount(part_of_point).all():
            raise _damaged("geometry")
        parts = len(frame.parts)
        layers = [
            read(f"layer_{layer}", len(shapes), *shape).astype(np.float32)
            for layer, shape in enumerate(weight_shapes(parts + 1, parts + 3))
        ]
        levels = tuple(
            NetworkLevel(Grid(tuple(shape.tolist()), matrix), tuple(weights))
            for shape, matrix, *weights in zip(shapes, matrices, *layers, strict=True)
        )
        template = read("template", 2, *shapes[0]).astype(np.float32)
        profiles = read("profiles", len(PROFILE_STEPS), len(mean))
        return cls(
            frame,
            levels,
            orientations,
            template,
            profiles,
            float(read("likeness")),
            float(read("context")),
            read("agreement", parts),
        )


def _checked(
    arrays: Mapping[str, np.ndarray], name: str, shape: tuple[int | None, ...], below: int | None
) -> np.ndarray:
    """A finite array of that shape, where None is any size. With below, it holds indices under that bound."""
    array = np.asarray(arrays.get(name, ""))
    fits = array.ndim == len(shape) and all(size in (None, own) for size, own in zip(shape, array.shape, strict=True))
    if not (fits and array.size and array.dtype.kind in ("i" if below else "if") and np.isfinite(array).all()):
        raise _damaged(name)
    if below and not 0 <= array.min() <= array.max() < below:
        raise _damaged(name)
    return array


def _damaged(what: str) -> InputError:
    return InputError(f"the model's appearance is damaged ({what})", "Build the model again")
