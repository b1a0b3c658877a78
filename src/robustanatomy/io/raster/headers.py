"""NIfTI, Analyze, NRRD and MetaImage files through SimpleITK, header first."""

import gzip
import math
import os
import re
import shlex
import shutil
import weakref
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import numpy as np

from ...errors import InputError
from ...geometry import Grid
from ...limits import VOXELS
from ..paths import (
    DAMAGED,
    DETACHED_SUFFIXES,
    PICTURE_SUFFIXES,
    VOLUME_SUFFIXES,
    files_in,
    native,
    reading,
    stem,
    suffix,
)
from . import nifti, nrrd

FORMATS = "a NIfTI, NRRD or MetaImage file"
CONVERT = "Save it as NIfTI or NRRD from a viewer in which you have checked its orientation"
NO_DATA = ("the data file that it names is missing", "Copy both files again")
NRRD, NIFTI, META = "NrrdImageIO", "NiftiImageIO", "MetaImageIO"
LIBRARIES = {"nii": NIFTI, "gz": NIFTI, "hdr": NIFTI, "nrrd": NRRD, "nhdr": NRRD, "mha": META, "mhd": META}


def library_for(path: Path) -> str:
    return LIBRARIES[suffix(path).rpartition(".")[2]]


def _stand_in(reader: Any, name: str) -> Path:
    """Point the reader at a private file, which lasts as long as the reader."""
    scratch = mkdtemp()
    weakref.finalize(reader, shutil.rmtree, scratch, ignore_errors=True)
    reader.SetFileName(native(Path(scratch) / name))
    return Path(scratch) / name


def _point_at_nifti(reader: Any, path: Path, skew: bool) -> None:
    """ITK goes by names: it misreads a file packed against its name, and prefers the voxels of an a.nii beside it."""
    data, pair = _data_file(path), suffix(path) == ".hdr"
    fitting = (".img" if pair else ".nii") + ".gz" * nifti.is_packed(data)
    rivals = (path.with_name(stem(path) + kind) for kind in (".nii", *[".nii.gz"] * pair))
    if skew or not data.name.endswith(fitting) or any(rival != path and rival.exists() for rival in rivals):
        copy = _stand_in(reader, "copy.hdr" if pair else f"copy{fitting}")
        for source, name in {path: copy.name, data: f"copy{fitting}"}.items():
            shutil.copyfile(source, copy.with_name(name))
        if skew:
            nifti.forget_orientation(copy)


def _data_file(path: Path) -> Path:
    """The file with the voxels of a NIfTI or Analyze image."""
    beside = (path.with_suffix(kind) for kind in (".img", ".IMG", ".img.gz"))
    if data := next(filter(Path.exists, beside if suffix(path) == ".hdr" else [path]), None):
        return data
    raise InputError(*NO_DATA)


def data_files(header: Path) -> list[Path]:
    """Those that a detached header may read. For a list or a pattern, they are all in its folder."""
    if suffix(header) == ".hdr":
        return [_data_file(header)]
    found = re.search(rb"^(?:ElementDataFile\s*=|data ?file:)\s*(.*\S)", header.read_bytes(), re.MULTILINE)
    named = header.parent / os.fsdecode(found[1]) if found else header
    return [named] if named.is_file() else files_in(named.parent)


def check_same_space(first: Path, second: Path) -> None:
    """Analyze has no orientation that programs agree on, so it lies over another file only voxel for voxel."""
    if ".hdr" not in (suffix(first), suffix(second)) or suffix(second) in PICTURE_SUFFIXES:
        return
    rasters = []
    for path in (path for path in (first, second) if suffix(path) in VOLUME_SUFFIXES):
        with reading(path, FORMATS):
            rasters.append(Raster.open(path))
    same = len(rasters) == 2 and rasters[0].grid().matches(rasters[1].grid())
    for raster in rasters:
        if raster.is_analyze and not same:
            other = second if raster.path == first else first
            raise InputError(f"an Analyze file does not say how it lies in {other.name}", CONVERT, raster.path)


@dataclass(frozen=True, eq=False)
class Raster:
    """A file whose header has been read. Axes are in the file's order: i, j, k, and then time."""

    path: Path
    reader: Any
    header: str  # of an NRRD file
    sform: np.ndarray | None = None  # of a NIfTI file, where ITK would make it square

    @classmethod
    def open(cls, path: Path) -> "Raster":
        import SimpleITK as sitk

        reader = sitk.ImageFileReader()
        reader.SetImageIO(library_for(path))
        header = nrrd.read_header(path) if library_for(path) == NRRD else ""
        detached = nrrd.field(header, "data ?file")
        if not ("%" in detached or detached.startswith("LIST") or (path.parent / detached).exists()):
            raise InputError(*NO_DATA)
        reader.SetFileName(native(path))
        sform = nifti.skew_sform(path) if library_for(path) == NIFTI else None
        if restated := nrrd.restated_header(path, header):
            _stand_in(reader, "restated.nhdr").write_bytes(os.fsencode(restated))
            header = restated + header  # the file's own fields serve where ITK must not see them
        elif library_for(path) == NIFTI:
            _point_at_nifti(reader, path, skew=sform is not None)
        reader.ReadImageInformation()
        raster = cls(path, reader, header, sform)
        VOXELS.check(math.prod(raster.size) * raster.components)
        return raster

    @property
    def size(self) -> tuple[int, ...]:
        return tuple(self.reader.GetSize())

    @property
    def components(self) -> int:
        return int(self.reader.GetNumberOfComponents())

    @property
    def dtype(self) -> np.dtype:
        import SimpleITK as sitk

        return sitk.GetArrayFromImage(sitk.Image([1, 1], self.reader.GetPixelID())).dtype

    @property
    def is_analyze(self) -> bool:
        """A NIfTI pair has the same endings, and an orientation."""
        return self.keys.get("nifti_type") == "0"

    @cached_property
    def keys(self) -> dict[str, str]:
        return {key: self.reader.GetMetaData(key) for key in self.reader.GetMetaDataKeys()}

    def per_axis(self, field: str) -> list[str]:
        """An NRRD field such as kinds or units, of which SimpleITK passes on more or less by version."""
        return shlex.split(nrrd.field(self.header, field).lower())

    def grid(self, axes: tuple[int, ...] = (0, 1, 2)) -> Grid:
        """Of the given axes. Where there are two, the third is their normal and has length 1."""
        count = len(self.size)
        axes = tuple(axis for axis in axes if axis < count)
        steps = np.reshape(self.reader.GetDirection(), (count, count)) * self.reader.GetSpacing()
        matrix = np.eye(4)
        matrix[: min(count, 3), : len(axes)] = steps[:3, axes]
        matrix[: min(count, 3), 3] = self.reader.GetOrigin()[:3]
        if self.sform is not None and max(axes) < 3:
            matrix[:3, : len(axes)], matrix[:3, 3] = self.sform[:, axes], self.sform[:, 3]
        matrix[:3] *= nrrd.millimetres(self.header)[:, None]
        if len(axes) == 2:
            normal = np.cross(matrix[:3, 0], matrix[:3, 1])
            matrix[:3, 2] = normal / np.linalg.norm(normal)
        if not (np.isfinite(matrix).all() and np.linalg.det(matrix)):
            raise InputError("its header gives the voxels no size or direction", "Export it again with its geometry")
        return Grid((1,) * (3 - len(axes)) + tuple(self.size[axis] for axis in axes[::-1]), matrix)

    def values(self) -> np.ndarray:
        """With the axes in reverse order, and then one for the components."""
        import SimpleITK as sitk

        if library_for(self.path) == NIFTI:
            self.check_length()
        try:
            values = sitk.GetArrayFromImage(self.reader.Execute())
        except RuntimeError as error:
            if suffix(self.path) not in DETACHED_SUFFIXES:
                raise
            raise InputError("the data file that it names is missing or cut short", "Copy both files again") from error
        if np.iscomplexobj(values):
            values = np.abs(values)
        return values.reshape(*self.size[::-1], -1)

    def check_length(self) -> None:
        """SimpleITK fills what a NIfTI file lacks with zeros, and says nothing."""
        dimensions = [int(self.keys[f"dim[{axis + 1}]"]) for axis in range(int(self.keys["dim[0]"]))]
        needed = int(float(self.keys["vox_offset"])) + math.prod(dimensions) * int(self.keys["bitpix"]) // 8
        data = _data_file(self.path)
        length = data.stat().st_size
        if nifti.is_packed(data):
            with data.open("rb") as file:
                file.seek(-4, os.SEEK_END)
                if int.from_bytes(file.read(), "little") == needed % 2**32:
                    return  # a whole gzip file ends with its length, which saves unpacking it twice
            with gzip.open(data) as unpacked:
                length = unpacked.seek(needed)
        if length < needed:
            raise InputError(f"it is cut short: it holds {length:,} of {needed:,} bytes", DAMAGED)
