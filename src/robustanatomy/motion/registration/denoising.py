"""Less noise in a clip's motion, from what its frames have in common."""

import numpy as np

from ...geometry.separable import blur
from .modes import Modes, explained

JITTER_KNOTS = 1.1  # noise is smoothed over this many knots, and over a frame either way
STEADY_FRAMES = 40  # with fewer, the motion's extremes pass for noise
NOISE_REACH = 2.5  # deviations; smoothing in time moves no knot further, so a brief event keeps its size


def steadied(coefficients: np.ndarray, weight: np.ndarray, reference: int) -> np.ndarray:
    """Take out the jitter that noise causes, and the error that the reference frame's noise gives every frame."""
    modes = Modes.of(coefficients, weight)
    main = explained(coefficients, modes.courses[:, modes.strong])
    rest = coefficients - main
    neighbours = [t for t in (reference - 1, reference + 1) if 0 <= t < len(rest)]
    # Noise is new in each frame, and motion is not.
    power = np.einsum("t...,t...->...", rest, rest) + np.float32(1e-12)
    persistence = np.clip(np.einsum("t...,t...->...", rest[1:], rest[:-1]) / power, 0, 1)
    reach = NOISE_REACH * np.sqrt(power * (1 - persistence) / len(rest))
    rest[reference] -= np.clip(rest[reference] - persistence * rest[neighbours].mean(axis=0), -reach, reach)
    jitter = (
        blur(
            rest + np.diff(rest, n=2, axis=0, prepend=rest[1:2], append=rest[-2:-1]) / 4, [JITTER_KNOTS] * rest.shape[1]
        )
        - rest
    )
    jitter *= 1 - persistence
    rest += np.clip(jitter, -reach, reach, out=jitter)
    main += rest
    return main
