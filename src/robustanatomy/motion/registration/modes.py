"""The few patterns in time that carry a clip's motion."""

from dataclasses import dataclass

import numpy as np

MOST_MODES = 32  # the last mode stands for the noise
RARE = 0.4  # the largest share of the cycles that still counts as rare
BRIEF_FRAMES, BRIEF_ENERGY = 0.2, 0.85  # a brief course has this much of its energy in so few frames
CLEAR_OF_NOISE = 2.0  # times the last mode's strength


@dataclass(frozen=True, eq=False)
class Modes:
    courses: np.ndarray  # (frames, modes), orthonormal, each of mean 0
    strengths: np.ndarray  # singular values, largest first

    @classmethod
    def of(cls, motion: np.ndarray, weight: np.ndarray, most: int = MOST_MODES) -> "Modes":
        """By subspace iteration, whose cost is linear in the number of frames. motion is (frames, ...)."""
        matrix = ((motion - motion.mean(axis=0)) * weight).reshape(len(motion), -1)
        count = max(1, min(most, len(matrix) // 2, matrix.shape[1] // 4))
        # A start in time, not in space, is the same for a flipped clip.
        basis = np.random.default_rng(0).standard_normal((len(matrix), min(count + 8, len(matrix))), np.float32)
        for _ in range(3):
            basis = np.linalg.qr(matrix @ (matrix.T @ basis))[0]
        patterns = (basis.T @ matrix).astype(float)
        energies, rotation = np.linalg.eigh(patterns @ patterns.T)
        courses = (basis @ rotation[:, ::-1][:, :count]).astype(np.float32)
        return cls(courses, np.sqrt(np.maximum(energies[::-1][:count], 0)))

    @property
    def floor(self) -> float:
        """The strength above which a mode stands clear of the noise, and of rounding."""
        return float(max(CLEAR_OF_NOISE * self.strengths[-1], 1e-4 * self.strengths[0]))

    @property
    def strong(self) -> np.ndarray:
        return self.strengths > self.floor


def recurs(courses: np.ndarray, period: float, least: float) -> np.ndarray:
    """Whether each course reaches this share of its largest excursion in more than the rare few of its cycles."""
    starts = np.linspace(0, len(courses), max(1, int(len(courses) / period)), endpoint=False).astype(int)
    size = np.abs(courses - np.median(courses, axis=0))
    reach = np.maximum.reduceat(size, starts)
    often, nearly_always = np.quantile(reach, [1 - RARE, 0.15], axis=0) > least * reach.max(axis=0)
    # In a short clip, two brief events can touch most of the cycles.
    energy = np.sort(size**2, axis=0)
    brief = energy[int((1 - BRIEF_FRAMES) * len(energy)) :].sum(axis=0) > BRIEF_ENERGY * energy.sum(axis=0)
    return nearly_always | (often & ~brief)


def explained(motion: np.ndarray, courses: np.ndarray) -> np.ndarray:
    """The mean of the motion, and its part that follows the courses."""
    flat = motion.reshape(len(motion), -1)
    mean = flat.mean(axis=0)
    result = courses @ (courses.T @ flat - np.outer(courses.sum(axis=0), mean))
    result += mean
    return result.reshape(motion.shape)
