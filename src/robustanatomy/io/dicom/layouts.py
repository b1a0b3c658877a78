"""Files whose frames are not simply one after another in time. Each picture gets the tags that it would have alone."""

import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...errors import InputError

Tags = dict[str, Any]
# PS3.3 C.8.4.8. Frames that differ in these are other pictures of the same moment.
VIEW_VECTORS = ("EnergyWindowVector", "DetectorVector", "RRIntervalVector", "RotationVector", "AngularViewVector")
TIMING = ("FrameTime", "FrameTimeVector", "CineRate", "TemporalPositionIndex")
UPRIGHT = (1, 0, 0, 0, 1, 0)


def laid_out(header: Any, frames: list[Tags]) -> Iterator[tuple[int, Tags]]:
    """The pictures of a file, each with the number of the frame that holds it."""
    for tags in frames:  # an ultrasound volume has a space of its own
        for own, usual in (
            ("ImagePositionVolume", "ImagePositionPatient"),
            ("ImageOrientationVolume", "ImageOrientationPatient"),
        ):
            if own in tags:
                tags.setdefault(usual, tags[own])
    if "MOSAIC" in frames[0].get("ImageType", ()):
        return ((0, tile) for tile in _tiles(header, frames[0]))
    if len(frames) > 1 and "PerFrameFunctionalGroupsSequence" not in header:
        return enumerate(_by_vectors(header, frames))
    return enumerate(frames)


def _by_vectors(header: Any, frames: list[Tags]) -> Iterator[Tags]:
    """Nuclear medicine and secondary captures list each frame's slice and time slot."""

    def vector(keyword: str) -> np.ndarray:
        return np.broadcast_to(np.array(header.get(keyword) or 0, float), len(frames))

    shared = dict(frames[0])
    for detector in header.get("DetectorInformationSequence", ())[:1]:
        place = ("ImagePositionPatient", "ImageOrientationPatient")
        shared |= {keyword: tuple(detector.get(keyword)) for keyword in place if detector.get(keyword)}
    for beat in header.get("GatedInformationSequence", ())[:1]:
        for data in beat.get("DataInformationSequence", ())[:1]:
            shared["FrameTime"] = data.get("FrameTime") or 0
    gap_mm = float(shared.get("SpacingBetweenSlices", shared.get("SliceThickness", 1)))
    heights = vector("SliceLocationVector") + gap_mm * vector("SliceVector")
    moments = np.column_stack([vector(keyword) for keyword in ("PhaseVector", "TimeSliceVector", "TimeSlotVector")])
    views = np.column_stack([vector(keyword) for keyword in VIEW_VECTORS])
    listed = heights.any() or moments.any() or views.any()
    if not listed and "SpacingBetweenSlices" in shared and not shared.keys() & set(TIMING):
        heights = gap_mm * np.arange(len(frames))
    order = np.unique(moments, axis=0, return_inverse=True)[1].ravel()
    normal = np.cross(*np.array(shared.get("ImageOrientationPatient", UPRIGHT), float).reshape(2, 3))
    for height, number, view in zip(heights - heights[0], order.tolist(), views.tolist(), strict=True):
        tags = shared | {"view": tuple(view)}
        if moments.any():
            tags |= {"TemporalPositionIndex": number + 1, "whole volume": True}
        if np.ptp(heights):
            tags["ImagePositionPatient"] = tuple(
                np.array(shared.get("ImagePositionPatient", 0), float) + height * normal
            )
        yield tags


def _tiles(header: Any, tags: Tags) -> Iterator[Tags]:
    """Siemens lays the slices of a volume side by side, and places the whole sheet as if it were the first slice."""
    stated = header.get(0x0019100A)
    count = _siemens_numbers(header, b"NumberOfImagesInMosaic", 1) or [stated and stated.value]
    if not isinstance(count[0], int | float) or not 0 < count[0] <= tags["Rows"] or "SpacingBetweenSlices" not in tags:
        raise InputError("it is a mosaic that does not say how its slices lie", "Export it as single slices")
    side = math.ceil(math.sqrt(count[0]))
    rows, cols = tags["Rows"] // side, tags["Columns"] // side
    across, down = np.reshape(tags["ImageOrientationPatient"], (2, 3))
    rows_mm, cols_mm = tags["PixelSpacing"]
    inset = across * cols_mm * (tags["Columns"] - cols) / 2 + down * rows_mm * (tags["Rows"] - rows) / 2
    normal = np.array(_siemens_numbers(header, b"SliceNormalVector", 3) or np.cross(across, down))
    for number in range(int(count[0])):
        position = tags["ImagePositionPatient"] + inset + number * float(tags["SpacingBetweenSlices"]) * normal
        own = {"Rows": rows, "Columns": cols, "corner": (number // side * rows, number % side * cols)}
        yield tags | own | {"ImagePositionPatient": tuple(position), "whole volume": True}


def _siemens_numbers(header: Any, name: bytes, count: int) -> list[float]:
    """From the private CSA header: a name in 64 bytes, 20 bytes about it, then texts with their lengths in 16."""
    data = header[0x00291010].value if 0x00291010 in header else b""
    start = data.find(name + b"\0") if isinstance(data, bytes) else -1
    if start < 0 or not int.from_bytes(data[start + 76 : start + 80], "little"):
        return []
    numbers: list[float] = []
    start += 84
    for _ in range(count):
        length = int.from_bytes(data[start + 4 : start + 8], "little")
        numbers += map(float, re.findall(rb"[-+.\deE]+", data[start + 16 : start + 16 + length].partition(b"\0")[0]))
        start += 16 + length + -length % 4
    return numbers
