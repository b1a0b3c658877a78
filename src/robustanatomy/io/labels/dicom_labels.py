"""Labels in a DICOM file of either kind."""

from contextlib import suppress
from pathlib import Path

from ...errors import InputError
from ...geometry import Grid
from ..dicom.frames import quietly
from ..dicom.series import is_dicom
from ..paths import DAMAGED, MESH_SUFFIXES, VOLUME_SUFFIXES, reading, suffix
from .dicom_seg import read_segmentation
from .layers import Labels
from .structure_sets import read_structure_set

MODALITIES = ("SEG", "RTSTRUCT")


def is_dicom_labels(path: Path) -> bool:
    import pydicom

    if not path.is_file() or suffix(path) in VOLUME_SUFFIXES + MESH_SUFFIXES:
        return False
    with suppress(InputError), reading(path, "DICOM"), quietly():
        return (
            is_dicom(path)
            and pydicom.dcmread(path, force=True, specific_tags=["Modality"]).get("Modality") in MODALITIES
        )
    return True  # it is damaged, which reading it will say


def read_dicom_labels(path: Path, scan: Grid | None = None) -> Labels:
    """Outlines have no voxels of their own, so they take the scan's if there is one."""
    import pydicom

    with reading(path, "a DICOM segmentation or structure set"):
        with quietly():
            file = pydicom.dcmread(path, force=True, stop_before_pixels=True)
            outlined = file.Modality == "RTSTRUCT"
            # pydicom reads a file as far as it goes. This follows the outlines in every structure set.
            if outlined and "RTROIObservationsSequence" not in file:
                raise InputError("it is cut short", DAMAGED)
        return read_structure_set(file, scan) if outlined else read_segmentation(path, file)
