"""Frames made ready for registration: checked, evenly bright, and with a reference chosen."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np

from ... import limits
from ...errors import InputError
from ...parallel import batches, one_blas_thread, run_all
from .sampling import blur, blur_matrix, separable

SMALLEST_SIDE = 8  # pixels
THUMBNAIL_SIDE = 48  # enough to compare whole frames
BLANK = 0.05  # a frame with less than this share of the usual contrast shows nothing
REGION_MARGIN = 3.0  # pixels round a region that still count, since its edge is what shows its motion
BATCH_PIXELS = 1_000_000


@dataclass(frozen=True, eq=False)
class PreparedFrames:
    """One slice through time. The caller's frames are read a few at a time, and never copied or changed."""

    frames: np.ndarray
    readable: np.ndarray  # (rows, cols): pixels that show anatomy in every frame
    region: np.ndarray  # (rows, cols): those of them that the user asked about
    weight: np.ndarray  # (rows, cols): how much each pixel counts in the registration
    brightness: np.ndarray  # of each frame
    contrast: np.ndarray
    thumbnails: np.ndarray  # (frames, pixels), of length 1 or, in a blank slice, 0

    @classmethod
    @one_blas_thread()
    def of(
        cls, frames: np.ndarray, region: np.ndarray | None = None, anatomy: np.ndarray | None = None
    ) -> "PreparedFrames":
        frames = _checked(frames)
        readable = _readable(frames) & _mask(anatomy, frames, "anatomy")
        inside = _mask(region, frames, "region") & readable
        if not inside.any():
            raise InputError("the region holds no usable pixel", "Draw it over the anatomy, or leave it out")
        weight = np.ones(inside.shape, np.float32)
        if not inside.all():
            clear = blur((~readable).astype(np.float32), 1.5) < 0.05  # the edge of a mask is not anatomy
            weight = (
                np.minimum(4 * blur(inside.astype(np.float32), REGION_MARGIN), 1) * clear + np.float32(1e-6) * readable
            )
        down, across = (
            blur_matrix(n, min(n, THUMBNAIL_SIDE), max(0.4, 0.5 * n / THUMBNAIL_SIDE)) for n in weight.shape
        )
        share = (weight / weight.sum()).ravel()

        def measure(some: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            pixels = frames[some].astype(np.float32, order="C")
            pixels[:, ~readable] = 0
            flat = pixels.reshape(len(pixels), -1)
            offset = flat[:, share.argmax()].copy()  # taken out first, so that a flat frame has a contrast of exactly 0
            flat -= offset[:, None]
            mean = flat @ share
            flat -= mean[:, None]
            small = separable(down, pixels * weight, across).reshape(len(pixels), -1)
            return mean + offset, np.sqrt(flat**2 @ share), small

        parts = run_all(measure, batches(len(frames), BATCH_PIXELS // weight.size))
        brightness, contrast, thumbnails = (np.concatenate(each) for each in zip(*parts, strict=True))
        if contrast.any() and len(blank := np.flatnonzero(contrast <= BLANK * np.median(contrast))):
            raise InputError(f"frame {blank[0]} is blank", "Remove the blank frames from the clip")
        thumbnails /= np.maximum(np.linalg.norm(thumbnails, axis=1, keepdims=True), np.finfo(np.float32).tiny)
        return cls(frames, readable, inside, weight, brightness, contrast, thumbnails)

    @property
    def shape(self) -> tuple[int, int]:
        return self.frames.shape[1], self.frames.shape[2]

    def standardised(self, some: slice | np.ndarray | list[int], crop: tuple[slice, slice] = np.s_[:, :]) -> np.ndarray:
        """Frames of mean 0 and deviation 1. Unreadable pixels are 0."""
        pixels = self.frames[some, *crop].astype(np.float32, order="C")
        pixels -= self.brightness[some, None, None]
        pixels[:, ~self.readable[crop]] = 0
        pixels /= np.where(self.contrast[some] > 0, self.contrast[some], 1)[:, None, None]
        return pixels

    def deviation(self) -> np.ndarray:
        """Each frame's squared distance from the mean frame, which ranks them as their distance from all others."""
        return ((self.thumbnails - self.thumbnails.mean(axis=0)) ** 2).sum(axis=1)


def choose_reference(clips: list[PreparedFrames], wanted: int | None) -> int:
    """The wanted frame, else the one least deviated from the others (Law et al., end of section 4)."""
    if wanted is None:
        deviation = np.sum([clip.deviation() for clip in clips], axis=0)
        return int(np.argmax(deviation <= deviation.min() * 1.001))  # rounding does not decide between twins
    count = len(clips[0].frames)
    if not (isinstance(wanted, Integral) and 0 <= wanted < count):
        raise InputError(f"there is no frame {wanted}", f"Choose a reference frame from 0 to {count - 1}")
    return int(wanted)


def _checked(frames: np.ndarray) -> np.ndarray:
    frames = np.asarray(frames)
    if frames.ndim != 3 or frames.dtype.kind not in "buif":
        raise InputError(
            f"the frames are {frames.dtype} of shape {frames.shape}", "Give real numbers shaped (frames, rows, cols)"
        )
    if len(frames) < 2:
        raise InputError("motion needs at least two frames", "Give a cine clip, not a single picture")
    if min(frames.shape[1:]) < SMALLEST_SIDE:
        raise InputError(
            f"frames of {frames.shape[1]} x {frames.shape[2]} pixels are too small",
            f"Give at least {SMALLEST_SIDE} pixels each way",
        )
    limits.FRAMES.check(len(frames))
    limits.FRAME_PIXELS.check(frames[0].size)
    limits.CINE_PIXELS.check(frames.size)
    return frames


def _readable(frames: np.ndarray) -> np.ndarray:
    """NaN in the same pixels of every frame is a mask. Any other NaN is damage."""
    readable = np.isfinite(frames[0])
    if frames.dtype.kind == "f":
        for index, frame in enumerate(frames):
            if not np.array_equal(finite := np.isfinite(frame), readable) or not finite.any():
                damaged = index if (readable & ~finite).any() else 0
                raise InputError(f"frame {damaged} has NaN or infinite pixels", "Fill them in, or remove that frame")
    return readable


def _mask(mask: np.ndarray | None, frames: np.ndarray, name: str) -> np.ndarray:
    if mask is None:
        return np.ones(frames.shape[1:], bool)
    if np.shape(mask) != frames.shape[1:]:
        raise InputError(f"the {name} has shape {np.shape(mask)}", f"Give it a frame's shape, {frames.shape[1:]}")
    return np.asarray(mask) != 0
