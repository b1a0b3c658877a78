"""Clips as TIFF stacks, folders of numbered pictures, videos and numpy archives."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry import Grid
from ...limits import CINE_PIXELS, FRAME_PIXELS
from ..archives import read_arrays
from ..choices import CineChoices, choose_series
from ..numbering import Run
from ..paths import DAMAGED, reading
from .raw_clip import RawClip, check_size, even_times

STACK_SUFFIXES = (".tif", ".tiff", ".gif")
VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".wmv", ".mpg", ".mpeg")
# Whatever its name, a video may be any of these, but not a playlist, which FFmpeg would follow to other files.
CONTAINERS = {"format_whitelist": "mov,avi,matroska,asf,mpeg,mpegts,mpegvideo"}
MILLIMETRES = {"mm": 1.0, "cm": 10.0, "um": 1e-3, "micron": 1e-3, "microns": 1e-3, "\\u00B5m": 1e-3}
SECONDS = {"sec": 1.0, "s": 1.0, "ms": 1e-3, "msec": 1e-3, "min": 60.0}
SPARE_FRAMES = 3  # a whole video may fall this far short of the length in its header
DESCRIPTION, X_RESOLUTION, Y_RESOLUTION = 270, 282, 283  # TIFF tags


def read_picture_run(runs: dict[str, Run], choices: CineChoices) -> RawClip:
    files = choose_series(runs, choices.series and choices.series.casefold()).in_order()
    frames: list[np.ndarray] = []
    for file in files:
        with reading(file, "a picture"), open_picture(file) as picture:
            check_size(len(files), picture.height, picture.width)
            if getattr(picture, "n_frames", 1) > 1:
                raise InputError("it is a whole stack, not one frame", "Give each stack as an input of its own")
            frames.append(picture_pixels(picture))
            if frames[-1].shape[:2] != frames[0].shape[:2]:
                raise InputError(f"its size is not that of {files[0].name}", "Give pictures of one size")
            if frames[-1].itemsize != frames[0].itemsize:
                raise InputError(f"its bit depth is not that of {files[0].name}", "Export all frames in one way")
    return replace(RawClip.flat(np.stack(np.broadcast_arrays(*frames)), None, None), screen=True)


def is_stack(path: Path) -> bool:
    try:
        with reading(path, "a picture"), open_picture(path) as picture:
            return bool(getattr(picture, "is_animated", False))
    except InputError:
        return False  # reading the clip will name it


def read_stack(path: Path) -> RawClip:
    """With the slices, spacing and frame time that ImageJ notes in a TIFF file. Pages are frames otherwise."""
    from PIL import ImageSequence

    with open_picture(path) as picture:
        tags = dict(getattr(picture, "tag_v2", {}))
        notes = dict(re.findall(r"^(\w+)=(.*)$", str(tags.get(DESCRIPTION, "")), re.MULTILINE))
        count = getattr(picture, "n_frames", 1)
        if int(notes.get("images", count)) > count:
            raise InputError(f"it is cut short: it holds {count} of {notes['images']} pictures", DAMAGED)
        channels = int(notes.get("channels", 1))
        slices = int(notes.get("slices", 1)) if int(notes.get("frames", 1)) > 1 else 1
        check_size(count // (channels * slices), channels * slices, picture.height, picture.width)
        pages = [picture_pixels(page) for page in ImageSequence.Iterator(picture)]
    if odd := [number for number, page in enumerate(pages) if page.shape[:2] != pages[0].shape[:2]]:
        raise InputError(f"page {odd[0]} has another size than page 0", "Save the frames alone, without thumbnails")
    pixels = np.stack(np.broadcast_arrays(*pages))
    pixels = pixels.reshape(-1, slices, channels, *pixels.shape[1:])
    pixels = pixels[:, :, 0] if channels == 1 else pixels.mean(axis=2, dtype=np.float32)
    unit_mm = MILLIMETRES.get(notes.get("unit", ""))
    spacing_mm = (1.0, 1.0, 1.0)
    if known := bool(unit_mm and tags.get(X_RESOLUTION) and tags.get(Y_RESOLUTION)):
        steps = (float(notes.get("spacing", 1)), 1 / float(tags[Y_RESOLUTION]), 1 / float(tags[X_RESOLUTION]))
        spacing_mm = tuple(unit_mm * step for step in steps)  # type: ignore[assignment, operator]
    step_s = float(notes.get("finterval", 0)) * SECONDS.get(notes.get("tunit", "sec"), 0)
    grid = Grid.upright(pixels.shape[1:4], spacing_mm)
    return RawClip(pixels, grid, even_times(len(pixels), step_s), known, screen=True)


def read_video(path: Path) -> RawClip:
    import av

    frames: list[np.ndarray] = []
    times = []
    with path.open("rb") as file, av.open(file, "r", container_options=CONTAINERS) as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_type = "AUTO"
        rate = float(stream.average_rate or 0)
        pixel_width = float(stream.sample_aspect_ratio or 1)  # in pixel heights
        promised = _promised_frames(container, stream, rate)
        check_size(max(promised, 1), stream.codec_context.height, stream.codec_context.width)
        for frame in container.decode(stream):
            check_size(len(frames) + 1, frame.height, frame.width)
            frames.append(frame.to_ndarray(format="rgb24"))
            times.append(frame.time)
    times_s = np.array(times, float)
    if not (np.diff(times_s) > 0).all():
        times_s = np.arange(len(frames)) / (rate or np.nan)
    # Dropped frames leave the duration whole.
    if len(frames) < promised and times_s.max(initial=0) * rate < promised - SPARE_FRAMES:
        raise InputError(f"it is cut short: it holds {len(frames)} of {promised} frames", DAMAGED)
    return replace(RawClip.flat(np.stack(frames), (1.0, pixel_width), times_s), spacing_known=False, screen=True)


def _promised_frames(container: Any, stream: Any, rate: float) -> int:
    """0 where the header does not say."""
    if "mov" in container.format.name and stream.duration:  # a trimmed MP4 counts frames that it hides
        return min(stream.frames, round(stream.duration * stream.time_base * rate))
    if stream.frames:
        return int(stream.frames)
    if len(container.streams) == 1:  # Matroska states only a duration, that of its longest track
        return round((container.duration or 0) / 1e6 * rate)
    length = stream.metadata.get("DURATION", "0")
    return round(rate * float(np.polyval([float(piece) for piece in length.split(":")], 60)))


def read_archive(path: Path) -> RawClip:
    arrays = read_arrays(path, CINE_PIXELS)
    if len(stacks := [array for array in arrays.values() if array.ndim == 3]) == 1:
        arrays = {"frames": stacks[0], **arrays}
    if "frames" not in arrays or arrays["frames"].ndim != 3 or arrays["frames"].dtype.kind not in "uif":
        raise InputError("it has no array named frames of shape (frames, rows, cols)", "Save the clip under that name")
    frames = arrays["frames"]
    check_size(*frames.shape)
    spacing, step_s = np.ravel(arrays.get("spacing", np.nan)), np.ravel(arrays.get("frame_time", 0))
    if len(spacing) not in (1, 2) or len(step_s) != 1 or {spacing.dtype.kind, step_s.dtype.kind} - set("uif"):
        raise InputError("its spacing is not (row, column), or its frame_time not one number", "Save them so")
    rows_mm, cols_mm = np.broadcast_to(spacing, 2).tolist()
    spacing_mm = (rows_mm, cols_mm) if rows_mm > 0 and cols_mm > 0 and (rows_mm, cols_mm) != (1, 1) else None
    return RawClip.flat(frames, spacing_mm, even_times(len(frames), float(step_s[0])))


def open_picture(path: Path) -> Any:
    from PIL import Image

    try:
        return Image.open(path, formats=("PNG", "JPEG", "BMP", "TIFF", "GIF"))
    except Image.DecompressionBombError as error:
        raise InputError(f"its frames are far past the limit of {FRAME_PIXELS.most:,} pixels", "Crop them") from error


def picture_pixels(picture: Any) -> np.ndarray:
    """(rows, cols, 1 or 3)."""
    FRAME_PIXELS.check(picture.width * picture.height)
    if picture.mode in ("L", "F") or picture.mode.startswith("I"):
        return np.asarray(picture)[..., None]
    return np.asarray(picture.convert("RGB"))
