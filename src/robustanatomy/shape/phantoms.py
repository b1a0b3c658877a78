"""A generated cohort: a bent bone and the cap beside its head, in noisy scans."""

from dataclasses import replace

import numpy as np

from ..geometry import Grid, Volume
from ..geometry.mesh import lengths
from ..geometry.parts import Part
from .cases import Case

PARTS = (Part("bone", 1, (0.95, 0.84, 0.57)), Part("cap", 2, (0.44, 0.72, 0.82)))
GRID_SHAPE, SPACING_MM = (48, 40, 44), (2.0, 1.5, 1.5)
LEAK_EVERY = 4
BRIGHTNESS = np.array([40.0, 180.0, 110.0])  # of the background and each part
NOISE = 10.0


def sample_cases(count: int = 12, seed: int = 0, *, leaks: bool = True) -> list[Case]:
    """Cases with images. In every fourth, from the second on, the bone's label leaks, and the name says so.

    The same seed without leaks gives the true labels.
    """
    cases = [_case(index, np.random.default_rng([seed, index]), leaks) for index in range(count)]
    return [replace(case, parts=PARTS) for case in cases]


def _case(index: int, rng: np.random.Generator, leaks: bool) -> Case:
    from scipy.ndimage import gaussian_filter
    from scipy.spatial.transform import Rotation

    grid = Grid.upright(GRID_SHAPE, SPACING_MM)
    lps = grid.to_lps(np.moveaxis(np.indices(GRID_SHAPE), 0, -1))
    turn = Rotation.from_rotvec(rng.normal(0, 0.07, 3)).as_matrix()
    own = (lps - lps.mean(axis=(0, 1, 2)) - rng.uniform(-2, 2, 3)) @ turn / rng.uniform(0.9, 1.1, 3)
    own[..., 0] += rng.uniform(0.002, 0.008) * own[..., 2] ** 2 - 2

    def ball(centre: tuple[float, ...], radii: tuple[float, ...]) -> np.ndarray:
        """Roughly the distance from an ellipsoid."""
        return (lengths((own - centre) / radii) - 1) * min(radii)

    head, knob = rng.uniform(11, 14), rng.uniform(6, 8)
    pieces = [ball((0, 0, -4), (12, 9, 30)), ball((6, 0, 14), (head,) * 3), ball((0, 10, -18), (knob,) * 3)]
    bone = -2 * np.log(np.exp(-np.array(pieces) / 2).sum(axis=0))
    cap = ball((-14, -5, 22), (rng.uniform(7, 9), 11, rng.uniform(9, 12)))
    labels = np.where(bone < 0, 1, 2 * (cap < 0)).astype(np.uint8)
    image = gaussian_filter(BRIGHTNESS[labels], 0.6) + rng.normal(0, NOISE, GRID_SHAPE)
    name = f"case_{index + 1:02}"
    if leaks and index % LEAK_EVERY == 1:
        angle = rng.uniform(np.pi, 2 * np.pi)
        near = ball((14 * np.cos(angle), 12 * np.sin(angle), rng.uniform(-14, -2)), (12, 12, 12)) < 0
        labels[near & (bone < 7) & (labels == 0)] = 1
        name += "_leak"
    return Case.from_labels(name, Volume(labels, grid), Volume(image.astype(np.int16), grid))
