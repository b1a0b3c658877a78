"""The pixels of DICOM frames. Plain grey ones come from pydicom; compressed and coloured ones from SimpleITK's GDCM."""

import math
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ...limits import VOXELS
from ...parallel import run_all
from ..paths import native, reading
from .frames import DicomFrame, numbers_in, quietly

IMAGE_PIXEL_MODULE = (slice(0x00280002, 0x00280012), slice(0x00280100, 0x00280104), slice(0x00281101, 0x00281224))
SECONDARY_CAPTURE = "1.2.840.10008.5.1.4.1.1.7.3"  # of many frames


def read_pixels(frames: Sequence[DicomFrame]) -> np.ndarray:
    """(frames, rows, cols, 1 or 3): rescaled grey values, or RGB whatever the file's colour model."""
    paths = list(dict.fromkeys(frame.path for frame in frames))
    files = dict(zip(paths, run_all(stored_pixels, paths), strict=True))
    pixels = np.stack([files[frame.path][frame.index][frame.window] for frame in frames])
    slopes = np.nan_to_num(numbers_in(frames, "RescaleSlope"), nan=1)
    slopes[slopes == 0] = 1
    return _rescaled(pixels, slopes, np.nan_to_num(numbers_in(frames, "RescaleIntercept")))


def stored_pixels(path: Path) -> np.ndarray:
    """All frames of the file, (frames, rows, cols, 1 or 3), before any rescaling."""
    import pydicom

    with reading(path, "a DICOM image"):
        with quietly():
            file = pydicom.dcmread(path, force=True)
            shape = int(file.get("NumberOfFrames") or 1), file.Rows, file.Columns
            VOXELS.check(math.prod(shape))
            syntax = file.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian).value
            if not syntax.is_compressed and file.get("PhotometricInterpretation") == "MONOCHROME2":
                pixels = file.pixel_array.reshape(-1, *shape[1:], 1)[: shape[0]]
                unused = file.BitsAllocated - file.get("BitsStored", file.BitsAllocated)  # pydicom 2 leaves them set
                return pixels << unused >> unused if unused else pixels
        return _through_gdcm(file).reshape(*shape, -1)


def _through_gdcm(file: Any) -> np.ndarray:
    """From a copy with pixels alone: ITK rescales all frames alike, and refuses frames that lie in one place."""
    import pydicom
    import SimpleITK as sitk

    bare: Any = pydicom.Dataset()
    with TemporaryDirectory() as folder:
        with quietly():
            for tags in (*IMAGE_PIXEL_MODULE, slice(0x7FE00010, 0x7FE00011)):
                bare.update(file[tags])
            bare.pop("FrameIncrementPointer", None)
            bare.SOPClassUID, bare.SOPInstanceUID = SECONDARY_CAPTURE, "2.25.1"
            bare.file_meta, bare.preamble = pydicom.dataset.FileMetaDataset(), bytes(128)
            bare.file_meta.MediaStorageSOPClassUID, bare.file_meta.MediaStorageSOPInstanceUID = (
                SECONDARY_CAPTURE,
                "2.25.1",
            )
            bare.file_meta.FileMetaInformationGroupLength = 0
            syntax = bare.file_meta.TransferSyntaxUID = file.file_meta.TransferSyntaxUID
            bare.is_implicit_VR, bare.is_little_endian = syntax.is_implicit_VR, syntax.is_little_endian
            bare.save_as(copy := Path(folder) / "bare.dcm")
        return sitk.GetArrayFromImage(sitk.ReadImage(native(copy), imageIO="GDCMImageIO"))


def _rescaled(pixels: np.ndarray, slopes: np.ndarray, intercepts: np.ndarray) -> np.ndarray:
    """In the narrowest type that holds the result."""
    if pixels.shape[-1] > 1 or ((slopes == 1).all() and not intercepts.any()):
        return pixels
    largest = np.abs(np.outer([float(pixels.min()), float(pixels.max())], slopes) + intercepts).max()
    whole = pixels.dtype.kind != "f" and not (np.r_[slopes, intercepts] % 1).any() and largest < 2**31
    result = np.empty(pixels.shape, np.float32 if not whole else np.int16 if largest < 2**15 else np.int32)
    for index, (slope, intercept) in enumerate(zip(slopes, intercepts, strict=True)):
        result[index] = pixels[index] * slope + intercept
    return result
