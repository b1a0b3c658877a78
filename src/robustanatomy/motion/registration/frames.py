"""Frames made ready for registration: checked, evenly bright, no larger than needed, and with a reference chosen."""

import math
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from ... import limits
from ...errors import InputError
from ...geometry.separable import Shape, blur, resized
from ...parallel import batches, one_blas_thread, run_all
from ..fields import Spacing, checked_spacing

SMALLEST_SIDE = 8  # pixels, along two axes at least
MOST_VOXELS = {2: 75_000, 3: 2_000_000}  # larger frames are registered at this size; motion is smoother than anatomy
THUMBNAIL_VOXELS, ALL_THUMBNAILS = (2_300, 16_000), 2_000_000  # large enough to show tags and speckle, in a short clip
BLANK = 0.05  # a frame with less than this share of the usual contrast shows nothing
REGION_MARGIN = 3.0  # voxels round a region that still count, since its edge is what shows its motion
MASK_MARGIN = 1.5  # voxels beside a mask that do not count, since its edge is no anatomy
STILL_EDGE = 0.25  # beside padding, voxels have its value less often than this; beside a moving outline, more often
SAMPLED_FRAMES = 12
BATCH_VOXELS = 1_000_000


@dataclass(frozen=True, eq=False)
class PreparedFrames:
    """A slice or a volume through time. The caller's frames are read a few at a time, and never changed."""

    shape: Shape  # of a frame as it was given
    spacing: Spacing
    frames: np.ndarray  # the caller's, or a smaller copy; the masks below have its shape
    readable: np.ndarray  # voxels that show anatomy in every frame
    region: np.ndarray  # those of them that the user asked about
    weight: np.ndarray  # how much each voxel counts in the registration
    brightness: np.ndarray  # of each frame
    contrast: np.ndarray
    thumbnails: np.ndarray  # (frames, voxels), of length 1 or, in a blank clip, 0
    thumbnail_shape: Shape

    @classmethod
    @one_blas_thread()
    def of(
        cls,
        frames: np.ndarray,
        spacing: Spacing | None = None,
        region: np.ndarray | None = None,
        anatomy: np.ndarray | None = None,
    ) -> "PreparedFrames":
        frames = checked_frames(frames)
        shape, spacing = frames.shape[1:], checked_spacing(spacing, frames.ndim - 1)
        extent = np.subtract(shape, 1) * np.array(spacing)
        readable = _readable(frames) & _mask(anatomy, shape, "anatomy")
        readable &= ~_padding(frames)
        inside = _mask(region, shape, "region") & readable
        if not inside.any():
            raise InputError("the region holds no usable pixel", "Draw it over the anatomy, or leave it out")
        if (smaller := fitting(shape, extent, MOST_VOXELS[len(shape)])) != shape:
            frames, readable, inside = _shrunk(frames, readable, inside, smaller)
        weight = _weight(readable, inside, extent)
        share = (weight / weight.sum()).ravel()
        thumbnail = fitting(smaller, extent, np.clip(ALL_THUMBNAILS // len(frames), *THUMBNAIL_VOXELS))

        def measure(some: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            voxels = frames[some].astype(np.float32, order="C")
            voxels[:, ~readable] = 0
            flat = voxels.reshape(len(voxels), -1)
            offset = flat[:, share.argmax()].copy()  # taken out first, so that a flat frame has a contrast of exactly 0
            flat -= offset[:, None]
            mean = flat @ share
            flat -= mean[:, None]
            small = resized(voxels * weight, thumbnail).reshape(len(voxels), -1)
            return mean + offset, np.sqrt(flat**2 @ share), small

        parts = run_all(measure, batches(len(frames), BATCH_VOXELS // weight.size))
        brightness, contrast, thumbnails = (np.concatenate(each) for each in zip(*parts, strict=True))
        if contrast.any() and len(blank := np.flatnonzero(contrast <= BLANK * np.median(contrast))):
            raise InputError(f"frame {blank[0]} is blank", "Remove the blank frames from the clip")
        thumbnails /= np.maximum(np.linalg.norm(thumbnails, axis=1, keepdims=True), np.finfo(np.float32).tiny)
        return cls(shape, spacing, frames, readable, inside, weight, brightness, contrast, thumbnails, thumbnail)

    @classmethod
    def of_slices(
        cls, frames: np.ndarray, spacing: Spacing, region: np.ndarray | None = None, anatomy: np.ndarray | None = None
    ) -> list["PreparedFrames"]:
        """Each slice of a stack by itself. One that the region misses is blank, and so stays still."""
        regions, nothing = _mask(region, frames.shape[1:], "region"), np.broadcast_to(np.uint8(0), frames[:, 0].shape)
        return [
            cls.of(frames[:, index], spacing[1:], own, anatomy)
            if own.any() or not regions.any()
            else cls.of(nothing, spacing[1:])
            for index, own in enumerate(regions)
        ]

    def only(self, frames: np.ndarray) -> "PreparedFrames":
        """Some of the frames, in order."""
        if len(frames) == len(self.frames):
            return self
        return replace(
            self,
            frames=self.frames[frames],
            brightness=self.brightness[frames],
            contrast=self.contrast[frames],
            thumbnails=self.thumbnails[frames],
        )

    @property
    def working_spacing(self) -> np.ndarray:
        return np.subtract(self.shape, 1) * np.array(self.spacing) / np.subtract(self.weight.shape, 1)

    @property
    def change(self) -> np.ndarray:
        """How much each voxel varies through the clip."""
        return self.standardised(np.s_[:: -(-len(self.frames) // (2 * SAMPLED_FRAMES))]).std(axis=0)

    def standardised(self, some: slice | np.ndarray | list[int], crop: tuple[slice, ...] = ()) -> np.ndarray:
        """Frames of mean 0 and deviation 1. Unreadable voxels are 0."""
        voxels = self.frames[some, *crop].astype(np.float32, order="C")
        each = (-1, *[1] * len(self.shape))
        voxels -= self.brightness[some].reshape(each)
        voxels[:, ~self.readable[crop]] = 0
        voxels /= np.where(self.contrast[some] > 0, self.contrast[some], 1).reshape(each)
        return voxels

    def deviation(self) -> np.ndarray:
        """Each frame's squared distance from the mean frame, which ranks them as their distance from all others."""
        return ((self.thumbnails - self.thumbnails.mean(axis=0)) ** 2).sum(axis=1)


def fitting(shape: Shape, extent: np.ndarray, most: int) -> Shape:
    """The same view in at most so many voxels. The finest axes give way first."""
    size, fewer = float(np.min(extent / np.subtract(shape, 1))), shape
    while math.prod(fewer) > most:
        size *= 1.02
        fewer = tuple(np.minimum(shape, np.maximum(np.rint(extent / size) + 1, 3)).astype(int).tolist())
    return fewer


def choose_reference(clips: list[PreparedFrames], wanted: int | None) -> int:
    """The wanted frame, else the one least deviated from the others (Law et al., end of section 4)."""
    if wanted is None:
        deviation = np.sum([clip.deviation() for clip in clips], axis=0)
        return int(np.argmax(deviation <= deviation.min() * 1.001))  # rounding does not decide between twins
    return checked_frame(wanted, len(clips[0].frames), "a reference frame")


def checked_frame(frame: int, count: int, role: str) -> int:
    if not (isinstance(frame, Integral) and 0 <= frame < count):
        raise InputError(f"there is no frame {frame}", f"Choose {role} from 0 to {count - 1}")
    return int(frame)


def checked_frames(frames: np.ndarray) -> np.ndarray:
    frames = np.asarray(frames)
    if frames.ndim not in (3, 4) or frames.dtype.kind not in "buif":
        remedy = "Give real numbers shaped (frames, rows, cols) or (frames, slices, rows, cols)"
        raise InputError(f"the frames are {frames.dtype} of shape {frames.shape}", remedy)
    if len(frames) < 2:
        raise InputError("motion needs at least two frames", "Give a cine clip, not a single picture")
    sides = sorted(frames.shape[1:])
    if sides[-2] < SMALLEST_SIDE or min(frames.shape[-2:]) < 2 or not sides[0]:
        size = " x ".join(map(str, frames.shape[1:]))
        raise InputError(f"frames of {size} pixels are too small", f"Give at least {SMALLEST_SIDE} pixels each way")
    limits.FRAMES.check(len(frames))
    limits.FRAME_PIXELS.check(math.prod(sides[-2:]))
    limits.CINE_PIXELS.check(frames.size)
    return frames


def _readable(frames: np.ndarray) -> np.ndarray:
    """NaN in the same voxels of every frame is a mask. Any other NaN is damage."""
    readable = np.isfinite(frames[0])
    if frames.dtype.kind == "f":
        for index, frame in enumerate(frames):
            if not np.array_equal(finite := np.isfinite(frame), readable) or not finite.any():
                damaged = index if (readable & ~finite).any() else 0
                raise InputError(f"frame {damaged} has NaN or infinite pixels", "Fill them in, or remove that frame")
    return readable


def _padding(frames: np.ndarray) -> np.ndarray:
    """What lies round a CT's circle or an ultrasound's fan: one value, up to an edge that stays."""
    some = frames[:: -(-len(frames) // SAMPLED_FRAMES)]
    corners = some[0][np.ix_(*[(0, -1)] * (frames.ndim - 1))]
    values, counts = np.unique(corners, return_counts=True)
    value, padding = values[counts.argmax()], np.ones(frames.shape[1:], bool)
    for frame in some:
        padding &= frame == value
    # Only runs that reach the border count: black inside the scan is anatomy.
    reaching, edge = np.zeros((2, *padding.shape), bool)
    for axis in range(padding.ndim if padding.any() else 0):
        reaching |= np.logical_and.accumulate(padding, axis)
        reaching |= np.flip(np.logical_and.accumulate(np.flip(padding, axis), axis), axis)
    for axis in range(padding.ndim if reaching.any() else 0):
        ahead, beside = np.moveaxis(reaching, axis, 0), np.moveaxis(edge, axis, 0)
        beside[1:] |= ahead[:-1]
        beside[:-1] |= ahead[1:]
    edge &= ~reaching
    return reaching & bool(edge.any() and np.mean(some[:, edge] == value) < STILL_EDGE)


def _shrunk(
    frames: np.ndarray, readable: np.ndarray, inside: np.ndarray, shape: Shape
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    result = np.empty((len(frames), *shape), np.float32)
    seen, wanted = (resized(mask.astype(np.float32), shape) for mask in (readable, inside))

    def shrink(some: slice) -> None:
        voxels = frames[some].astype(np.float32, order="C")
        voxels[:, ~readable] = 0
        result[some] = resized(voxels, shape) / np.maximum(seen, 1e-6)

    run_all(shrink, batches(len(frames), BATCH_VOXELS // readable.size))
    return result, seen >= 0.5 * seen.max(), wanted >= 0.5 * wanted.max()


def _weight(readable: np.ndarray, inside: np.ndarray, extent: np.ndarray) -> np.ndarray:
    if inside.all():
        return np.ones(inside.shape, np.float32)
    spacing = extent / np.subtract(inside.shape, 1)
    voxel = np.median(spacing) / spacing
    clear = blur((~readable).astype(np.float32), MASK_MARGIN * voxel) < 0.05
    return (
        np.minimum(4 * blur(inside.astype(np.float32), REGION_MARGIN * voxel), 1) * clear + np.float32(1e-6) * readable
    )


def _mask(mask: np.ndarray | None, shape: Shape, name: str) -> np.ndarray:
    if mask is None:
        return np.ones(shape, bool)
    if np.shape(mask) not in (shape, shape[-2:]):
        raise InputError(f"the {name} has shape {np.shape(mask)}", f"Give it a frame's shape, {shape}")
    return np.broadcast_to(np.asarray(mask) != 0, shape)
