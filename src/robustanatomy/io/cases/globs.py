"""Paths from a shell's glob, such as scan/*.dcm, that are together one clip or scan."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ...errors import InputError
from ..cine.from_dicom import moving_series
from ..cine.from_pictures import is_stack
from ..cine.reading import CLIP_SUFFIXES, dicom_clips
from ..dicom.series import dicom_files, find_series, is_dicom
from ..paths import PICTURE_SUFFIXES, common_folder, suffix
from .cohorts import CaseFiles, named_apart


def gathered(paths: Sequence[Path]) -> list[CaseFiles]:
    """Single frames or slices of one folder become one input, and the stray files given with them are dropped."""
    folders: dict[Path, list[Path]] = {}
    for path in paths:
        folders.setdefault(path.parent, []).append(path)
    return [case for folder, own in folders.items() for case in _gathered(folder, own)]


def joined_folders(cases: Sequence[CaseFiles]) -> list[CaseFiles]:
    """Folders of DICOM without any motion, such as one for each phase, can only be a clip together."""
    with suppress(InputError, OSError):  # reading the cases will name the file
        if len(cases) > 1 and all(map(_is_still, cases)):
            members = tuple(file for case in cases for file in _dicom_of(case))
            if moving_series(members):
                return named_apart([CaseFiles("", common_folder(members), members=members)])
    return list(cases)


def _gathered(folder: Path, paths: list[Path]) -> list[CaseFiles]:
    files = [path for path in paths if path.is_file()] if len(paths) > 1 else []
    dicom = [path for path in files if suffix(path) not in CLIP_SUFFIXES and _is_image(path)]
    pictures = [path for path in files if suffix(path) in PICTURE_SUFFIXES]
    if len(dicom) > 1 and (clips := dicom_clips(dicom)):
        found = [CaseFiles("", clip) for clip in clips]
    elif len(dicom) > 1 and not _is_whole(dicom[0]):
        found = [CaseFiles("", folder, members=tuple(dicom))]
    elif len(pictures) > 1 and not is_stack(pictures[0]):
        found = [CaseFiles("", folder, members=tuple(pictures))]
    else:
        return [CaseFiles("", path) for path in paths]
    others = (path for path in paths if not path.is_file() or suffix(path) in {*CLIP_SUFFIXES} - {*PICTURE_SUFFIXES})
    return found + [CaseFiles("", path) for path in others]


def _is_image(path: Path) -> bool:
    with suppress(OSError):
        return path.name.upper() != "DICOMDIR" and is_dicom(path)
    return True  # it cannot be opened, which reading it will say


def _is_whole(file: Path) -> bool:
    with suppress(InputError):
        return any(len(series.frames) > 1 for series in find_series([file]))
    return False


def _dicom_of(case: CaseFiles) -> list[Path]:
    return [file for path in case.sources for file in dicom_files(path)]


def _is_still(case: CaseFiles) -> bool:
    files = _dicom_of(case)
    return bool(files) and not moving_series(files)
