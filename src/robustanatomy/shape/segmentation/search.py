"""Likely places of the organ in a whole scan: weighted normalised correlation with the mean training scan."""

from collections.abc import Iterator

import numpy as np

from ...geometry import Grid, Volume
from ...geometry.procrustes import Pose, nearest_rotation
from ...geometry.reslicing import corners, placed, reduced, voxel_positions
from ...geometry.sampling import inside, linear
from ...parallel import thread_map
from ..appearance.augmentation import Subject
from ..appearance.levels import Appearance, OrganFrame

MIRROR = np.diag([-1.0, 1.0, 1.0])  # left and right, in LPS
REACH = np.radians(25)  # the turn that the template and the coarsest network forgive
TILT = np.radians(35)
MOST_ORIENTATIONS = 8
MOST_SEARCH_VOXELS = 4_000_000  # a tiny organ in a huge scan is sought more coarsely
PEAK_WIDTH = 5  # voxels within which only the best place counts
FLAT = 1e-4  # a region with less than this share of the scan's variance matches nothing


def learn_orientations(poses: Pose) -> np.ndarray:
    """A few rotations, with mirroring where the cases had it, that have nearly every training pose within reach."""
    left = nearest_rotation(poses.matrix, None)
    found: list[np.ndarray] = []
    while len(left) and len(found) < MOST_ORIENTATIONS:
        near = np.einsum("aij,bij->ab", left, left) > 1 + 2 * np.cos(REACH)
        group = near[near.sum(axis=1).argmax()]
        found.append(nearest_rotation(left[group].sum(axis=0), None))
        left = left[~group]
    return np.array(found)


def tilted(orientation: np.ndarray) -> np.ndarray:
    """The orientation turned both ways about each of the patient's axes."""
    from scipy.spatial.transform import Rotation

    return orientation @ Rotation.from_rotvec(TILT * np.vstack([np.eye(3), -np.eye(3)])).as_matrix()


def learn_template(frame: OrganFrame, subjects: list[Subject], grid: Grid) -> np.ndarray:
    """The mean view, and a weight that is high where most scans have voxels and agree on them."""
    views, known = [], []
    for subject in subjects:
        scan = subject.scans[0]
        positions = voxel_positions(scan.grid, placed(grid, subject.pose))
        views.append(frame.window_at(scan, subject.pose)(linear(scan.voxels, positions)))
        known.append(inside(scan.grid.shape, positions))
    variance = np.var(views, axis=0)
    weight = np.mean(known, axis=0) ** 2 / (variance + (variance.mean() or 1))
    return np.stack([np.mean(views, axis=0), weight / weight.max()], dtype=np.float32)


class Search:
    """One scan, made ready for correlation. The organ's centre is sought within the bounds (2, 3), in LPS."""

    def __init__(self, appearance: Appearance, scan: Volume, bounds: np.ndarray) -> None:
        from scipy import fft

        self._appearance = appearance
        coarse = appearance.levels[0].grid
        self._step_mm = max(np.cbrt(coarse.voxel_mm3), np.cbrt(np.prod(bounds[1] - bounds[0]) / MOST_SEARCH_VOXELS))
        self._places = np.round((bounds[1] - bounds[0])[::-1] / self._step_mm).astype(int) + 1
        turns = np.concatenate([appearance.orientations, tilted(appearance.orientations[0])])
        reach_mm = np.abs(corners(coarse) @ turns).max(axis=(0, 1))
        self._reach = np.ceil(reach_mm[::-1] / self._step_mm).astype(int)
        self._first_lps = bounds.mean(axis=0) - (self._places[::-1] - 1) / 2 * self._step_mm
        sizes = tuple(fft.next_fast_len(int(size), real=True) for size in self._places + 2 * self._reach)
        grid = self._grid(sizes, self._first_lps)
        self.scan = reduced(scan, grid)
        values = linear(self.scan.voxels, voxel_positions(self.scan.grid, grid))
        if appearance.frame.window:
            values = appearance.frame.window(values)
        values = (values - values.mean()) / (values.std() or 1)
        self._sizes, self._spectra = sizes, (fft.rfftn(values), fft.rfftn(values**2))

    def candidates(self, orientations: np.ndarray, count: int) -> list[Pose]:
        """The best pose in each orientation, then at most count runners-up; the better first within each group."""
        each = thread_map(lambda orientation: list(self._peaks(orientation, count + 1)), orientations)
        peaks = [peak for own in each for peak in enumerate(own)]
        peaks.sort(key=lambda peak: (peak[0] > 0, -peak[1][0]))
        return [pose for _, (_, pose) in peaks[: len(orientations) + count]]

    def _peaks(self, orientation: np.ndarray, count: int) -> Iterator[tuple[float, Pose]]:
        from scipy.ndimage import maximum_filter

        scores = self._correlation(orientation)
        peaks = np.argwhere(scores == maximum_filter(scores, PEAK_WIDTH))
        for peak in peaks[np.argsort(-scores[tuple(peaks.T)], kind="stable")[:count]]:
            yield scores[tuple(peak)], Pose(orientation, self._first_lps + peak[None, ::-1] * self._step_mm)

    def _correlation(self, orientation: np.ndarray) -> np.ndarray:
        from scipy import fft

        turned = placed(self._appearance.levels[0].grid, Pose(orientation, np.zeros((1, 3))))
        positions = voxel_positions(turned, self._grid(tuple(2 * self._reach + 1), np.zeros(3)))
        template, weight = linear(self._appearance.template, positions)
        weight *= inside(turned.shape, positions)
        weight /= weight.sum()
        template -= np.vdot(weight, template)
        template /= np.sqrt(np.vdot(weight, template**2)) or 1
        of_weight, of_template = (fft.rfftn(kernel, self._sizes).conj() for kernel in (weight, weight * template))
        products = self._spectra[0] * of_template, self._spectra[0] * of_weight, self._spectra[1] * of_weight
        match, mean, square = (fft.irfftn(each, self._sizes)[tuple(map(slice, self._places))] for each in products)
        return match / np.sqrt(np.maximum(square - mean**2, FLAT))

    def _grid(self, shape: tuple[int, ...], first_place_lps: np.ndarray) -> Grid:
        matrix = np.diag([self._step_mm] * 3 + [1.0])
        matrix[:3, 3] = first_place_lps - self._reach[::-1] * self._step_mm
        return Grid(shape, matrix)
