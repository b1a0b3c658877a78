"""Labels in whatever form they are given."""

from pathlib import Path

from ...errors import InputError
from ...geometry import Grid
from ...geometry.parts import Part
from ..paths import VOLUME_SUFFIXES, files_in, reading, suffix
from ..raster.volumes import read_label_map
from .dicom_labels import is_dicom_labels, read_dicom_labels
from .layers import Labels
from .mask_files import read_masks
from .part_names import masks_in, part_names

FORMATS = "a label map (NIfTI, NRRD, MetaImage), a .seg.nrrd, a DICOM SEG or RTSTRUCT, a folder of masks"


def read_labels(path: str | Path, scan: Grid | None = None) -> Labels:
    """Layers of whole numbers, and their segments if any are described. An RTSTRUCT is filled on the scan's grid."""
    path = Path(path)
    with reading(path, "a label map"):
        if path.is_dir() and (masks := masks_in(path)):
            return read_masks(masks, [Part(name, value) for value, name in enumerate(part_names(masks), 1)])
        if suffix(path) in VOLUME_SUFFIXES:
            return read_label_map(path)
        if len(dicom := list(filter(is_dicom_labels, files_in(path) if path.is_dir() else [path]))) == 1:
            return read_dicom_labels(dicom[0], scan)
        raise InputError("this kind of file cannot be read as labels", f"Give {FORMATS}")
