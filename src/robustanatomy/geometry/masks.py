"""From voxels to surfaces and back."""

import numpy as np

from .grids import Grid, Volume
from .mesh import Surface, averaging

Box = tuple[slice, ...]
# Taubin's pair of steps takes the stairs out of a voxel surface without shrinking it.
SMOOTHING_STEPS = (1.0, -1.04) * 3


def bounding_box(mask: np.ndarray, margin: int = 0) -> Box:
    """The box around a mask that is not empty."""
    plane = np.asarray(mask.any(axis=0))
    spans = [np.flatnonzero(hit) for hit in (mask.any(axis=(1, 2)), plane.any(axis=1), plane.any(axis=0))]
    return tuple(slice(max(span[0] - margin, 0), span[-1] + 1 + margin) for span in spans)


def subgrid(grid: Grid, shape: tuple[int, ...], first_kji: np.ndarray, step: np.ndarray | float = 1.0) -> Grid:
    """A grid along the same axes, whose voxel 0 is at first_kji and whose voxels are step times as long."""
    matrix = grid.index_to_lps.astype(float)
    matrix[:3, 3] = grid.to_lps(first_kji)
    matrix[:3, 2::-1] *= step
    return Grid(tuple(shape), matrix)


def cropped(volume: Volume, box: Box) -> Volume:
    voxels = volume.voxels[box]
    return Volume(voxels, subgrid(volume.grid, voxels.shape, np.array([side.start for side in box])))


def contour(field: Volume, level: float) -> Surface:
    """The closed surface around the voxels above a positive level."""
    from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkImageData
    from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

    padded = np.pad(field.voxels.astype(np.float32), 1)
    image = vtkImageData()
    image.SetDimensions(padded.shape[::-1])
    image.GetPointData().SetScalars(numpy_to_vtk(padded.ravel()))
    edges = vtkFlyingEdges3D()
    edges.SetInputData(image)
    edges.SetValue(0, level)
    edges.ComputeNormalsOff()
    edges.ComputeScalarsOff()
    edges.Update()
    mesh = edges.GetOutput()
    points = field.grid.to_lps(vtk_to_numpy(mesh.GetPoints().GetData())[:, ::-1].astype(float) - 1)
    triangles = vtk_to_numpy(mesh.GetPolys().GetConnectivityArray()).reshape(-1, 3).astype(np.intp)
    return Surface(points, triangles if np.linalg.det(field.grid.index_to_lps) > 0 else triangles[:, ::-1])


def mask_surface(mask: Volume, finest_mm: float = 0.0) -> Surface:
    """The smooth surface of a mask that is not empty. Voxels much finer than finest_mm are merged first."""
    mask = upright(cropped(mask, bounding_box(mask.voxels)))
    merged = np.maximum(finest_mm // mask.grid.spacing_mm, 1).astype(int)
    share = np.pad(mask.voxels, [(0, -size % step) for size, step in zip(mask.grid.shape, merged, strict=True)])
    for axis, step in enumerate(merged):
        share = np.array(
            [share[(slice(None),) * axis + (slice(at, None, step),)] for at in range(step)], np.float32
        ).sum(0)
    share /= share.max()
    # Just under a half, so that no point falls on a voxel's centre and makes triangles without area.
    surface = contour(Volume(share, subgrid(mask.grid, share.shape, (merged - 1) / 2, merged)), 0.499)
    points, average = surface.points, averaging(surface.triangles, len(surface.points))
    for step in SMOOTHING_STEPS:
        points = points + step * (average @ points - points)
    return Surface(points, surface.triangles)


def upright(volume: Volume) -> Volume:
    """The same voxels, stored along the patient's axes, so that the order in the file cannot matter."""
    axes = volume.grid.index_to_lps[:3, 2::-1]
    nearest = np.abs(axes).argmax(axis=0)
    signs = np.sign(axes[nearest, range(3)]).astype(int)
    voxels = volume.voxels[tuple(slice(None, None, sign) for sign in signs)]
    grid = subgrid(volume.grid, voxels.shape, (signs < 0) * (np.array(voxels.shape) - 1), signs)
    order = np.argsort(-nearest, kind="stable")
    voxels = voxels.transpose(order)
    return Volume(voxels, Grid(voxels.shape, grid.index_to_lps[:, [*(2 - order[::-1]), 3]]))


def rasterise(surface: Surface, grid: Grid) -> np.ndarray:
    """The mask of the voxels whose centres a closed surface encloses, whichever way its triangles face."""
    # The odd shift keeps edges and corners off the rows of voxel centres, where they would count twice.
    kji = grid.to_kji(surface.points) + np.array([1.37e-6, 2.71e-6, 0])
    mask = np.zeros(grid.shape, bool)
    start = np.clip(np.ceil(kji.min(axis=0)), 0, grid.shape).astype(int)
    stop = np.clip(np.ceil(kji.max(axis=0)), 0, grid.shape).astype(int)
    size = stop - start
    corners = (kji - start)[surface.triangles.T]
    low = np.clip(np.ceil(corners.min(axis=0)[:, :2]), 0, size[:2]).astype(int)
    span = np.clip(np.ceil(corners.max(axis=0)[:, :2]), 0, size[:2]).astype(int) - low
    counts = span.prod(axis=1)
    triangle = np.repeat(np.arange(len(counts)), counts)
    k, j = np.divmod(np.arange(len(triangle)) - (np.cumsum(counts) - counts)[triangle], span[triangle, 1])
    k, j = k + low[triangle, 0], j + low[triangle, 1]
    dk, dj = corners[:, triangle, 0] - k, corners[:, triangle, 1] - j
    areas = dk[[1, 2, 0]] * dj[[2, 0, 1]] - dk[[2, 0, 1]] * dj[[1, 2, 0]]  # barycentric, up to a factor
    hit = (areas > 0).all(axis=0) | (areas < 0).all(axis=0)
    areas = areas[:, hit]
    depth = (areas * corners[:, triangle[hit], 2]).sum(axis=0) / areas.sum(axis=0)
    winding = np.zeros(size + np.array([0, 0, 1]), np.int8)
    facing = np.sign(areas[0]) * np.sign(surface.volume_mm3 * np.linalg.det(grid.index_to_lps))
    np.add.at(winding, (k[hit], j[hit], np.clip(np.ceil(depth), 0, size[2]).astype(int)), facing.astype(np.int8))
    mask[tuple(map(slice, start, stop))] = winding.cumsum(axis=2, dtype=np.int8)[..., :-1] > 0
    return mask
