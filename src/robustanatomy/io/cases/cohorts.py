"""Cases from label maps, segmentations and meshes, given one by one, in folders or in a list."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...geometry.parts import Part, label_values
from ...limits import CASES
from ...parallel import run_all
from ...progress import Progress, silent
from ...shape.cases import Case
from ..labels import any_labels
from ..labels.dicom_labels import is_dicom_labels
from ..labels.layers import Labels
from ..labels.mask_files import are_masks_of_parts, read_masks
from ..labels.part_names import MASK_FOLDER, is_named_as_scan, masks_in, part_names, subject_folder
from ..mesh.files import read_mesh
from ..paths import (
    LABEL_WORDS,
    LIST_SUFFIXES,
    MESH_SUFFIXES,
    VOLUME_SUFFIXES,
    distinct_names,
    file_name,
    files_in,
    folders_in,
    header_of,
    is_named_as_labels,
    natural_order,
    reading,
    stem,
    suffix,
)
from ..raster.headers import check_same_space
from ..raster.volumes import read_volume
from .lists import read_list
from .part_files import are_parts

SHAPE_SUFFIXES = VOLUME_SUFFIXES + MESH_SUFFIXES
FORMATS = f"{any_labels.FORMATS} or a mesh (STL, PLY, OBJ, VTK, VTP)"
FEW_LABELS, SPECKLED = 20, 0.6  # in an atlas, far fewer than this share of voxels differ from their neighbour
# What people and nnU-Net add to a case's name to tell its files apart.
ROLE_WORDS = rf"([-_. ]({LABEL_WORDS}|0000|img|image|volume))+$"


@dataclass(frozen=True)
class CaseFiles:
    name: str
    path: Path
    image: Path | None = None
    reference: Path | None = None
    members: tuple[Path, ...] = ()  # where the case is several files: its frames, slices, meshes or masks
    parts: tuple[Part, ...] = ()  # one for each of those meshes or masks

    @property
    def sources(self) -> tuple[Path, ...]:
        return self.members or (self.path,)

    def read(self, allow_empty: bool = False) -> Case:
        if not self.members:
            return read_case(self.path, self.image, self.name, allow_empty)
        image = read_volume(self.image) if self.image else None
        if suffix(self.members[0]) in MESH_SUFFIXES:
            return Case(self.name, self.parts, surfaces=tuple(read_mesh(file)[0] for file in self.members), image=image)
        case = replace(_label_case(read_masks(self.members, self.parts), self.name), image=image)
        return case if allow_empty else _not_empty(case, self.path)


def read_case(path: str | Path, image: str | Path | None = None, name: str = "", allow_empty: bool = False) -> Case:
    """One subject from a label map, a segmentation, a folder of masks or a mesh, with its scan if there is one."""
    path, scan = header_of(Path(path)), read_volume(image) if image else None
    with reading(path, FORMATS):
        if suffix(path) in MESH_SUFFIXES:
            case = _mesh_case(path, name or stem(path))
        else:
            case = _label_case(any_labels.read_labels(path, scan.grid if scan else None), name or stem(path))
    if image:
        check_same_space(path, Path(image))
    return replace(case if allow_empty else _not_empty(case, path), image=scan)


def _not_empty(case: Case, path: Path) -> Case:
    if not case.parts:
        raise InputError("it is empty: no voxel has a label", "Segment it, or leave it out", path)
    return case


def read_cohort(
    paths: str | Path | Iterable[str | Path], images: str | Path | None = None, progress: Progress = silent
) -> list[Case]:
    """The cases of find_cases. The first bad file raises; read each CaseFiles yourself to get past it."""
    return run_all(CaseFiles.read, find_cases(paths, images), "Reading", progress)


def find_cases(
    paths: str | Path | Iterable[str | Path], images: str | Path | None = None, known_parts: Collection[str] = ()
) -> list[CaseFiles]:
    """The files of each case, unread, under distinct names. Paths are files, folders of them, or CSV lists.

    Meshes or masks that are named after the known parts, or alike in every subject's folder, are the parts of one case.
    """
    given = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    found = [files for path in given for files in _expand(path)]
    nested = all(subject_folder(files.path).parent in given for files in found)
    found = named_apart(_with_values(_gathered(found, nested, known_parts)))
    if images is None:
        return found
    unpaired = [files for files in found if files.image is None]
    named = partners(unpaired, Path(images), VOLUME_SUFFIXES, folders=True)
    paired = {files: _scan_of(files, image) for files, image in zip(unpaired, named, strict=True)}
    for files, image in paired.items():
        if image is None:
            raise InputError(
                f"{images} has no image of that name", "Give it the label's name, or use a list", files.path
            )
    return [replace(files, image=paired.get(files, files.image)) for files in found]


def named_apart(found: Sequence[CaseFiles]) -> list[CaseFiles]:
    """Each file once, and under its own name unless a list gives it another."""
    found = [replace(files, path=header_of(files.path)) for files in found]
    unique = list({files.path.resolve(): files for files in found}.values())
    CASES.check(len(unique))
    names = distinct_names([files.path for files in unique], [file_name(files.name) for files in unique])
    return [replace(files, name=name) for files, name in zip(unique, names, strict=True)]


def partners(
    cases: Sequence[CaseFiles], folder: Path, suffixes: Sequence[str], folders: bool = False
) -> list[Path | None]:
    """For each case, the file in the folder that has its name, if any: a scan if folders is set, and else labels."""
    with reading(folder, "a folder"):
        if not folder.is_dir() and len(cases) == 1:
            return [folder]
        if not folder.is_dir():
            raise InputError("this is a file", "Give the folder that holds one for each case")
        inner = (path for path in folder.iterdir() if path.is_dir())
        candidates = files_in(folder, suffixes) + [path for path in inner if folders or masks_in(path)]
        candidates += [] if folders else filter(is_dicom_labels, files_in(folder))
    own = {files.path.resolve() for files in cases}
    index: dict[str, list[Path]] = {}
    for path in (path for path in candidates if path.resolve() not in own):
        for key in {path.name.casefold() + "/", stem(path).casefold(), "~" + bare_name(stem(path))}:
            index.setdefault(key, []).append(path)
    taken: dict[Path, CaseFiles] = {}
    result = []
    for files in cases:
        name = files.name.casefold()
        keys = (name + suffix(files.path) + "/", name, stem(files.path).casefold(), "~" + bare_name(stem(files.path)))
        match: list[Path] = next((index[key] for key in keys if key in index), [])
        if len(match) > 1:
            raise InputError(f"both {match[0]} and {match[1]} have its name", "Pair them in a CSV list", files.path)
        if match and taken.setdefault(match[0], files) is not files:
            cause = f"{match[0]} has both its name and that of {taken[match[0]].path}"
            raise InputError(cause, "Pair them in a CSV list", files.path)
        result.append(match[0] if match else None)
    return result


def _scan_of(files: CaseFiles, named: Path | None) -> Path | None:
    """A subject's folder, whether named like the case or its own, may hold the scan beside the masks."""
    folder = named or files.path
    return next(filter(is_named_as_scan, files_in(folder, VOLUME_SUFFIXES) if folder.is_dir() else ()), named)


def bare_name(name: str) -> str:
    return re.sub(ROLE_WORDS, "", name.casefold())


def _expand(path: Path) -> list[CaseFiles]:
    if path.is_dir():
        if not (files := _cases_in(path)):
            remedy = f"Each case is {FORMATS}. For label maps in subfolders, give {path / '*' / 'NAME'}"
            raise InputError("it holds no label maps or meshes", remedy, path)
        return [CaseFiles("", file) for file in files]
    if suffix(path) not in LIST_SUFFIXES:
        return [CaseFiles("", path)]
    cases = []
    for row in read_list(path):
        members, parts = tuple(row.meshes.values()), tuple(map(Part, row.meshes))
        if not (labels := row.files.get("labels", row.files.get("file", next(iter(members), None)))):
            raise InputError(f"line {row.line} names no label map or mesh", "Fill in its labels column", path)
        cases.append(CaseFiles(row.name, labels, row.files.get("image"), row.files.get("reference"), members, parts))
    return cases


def _cases_in(folder: Path) -> list[Path]:
    """Without the scans that lie beside their labels."""
    if (folder / MASK_FOLDER).is_dir() and all(map(is_named_as_scan, files_in(folder, SHAPE_SUFFIXES))):
        return masks_in(folder)
    files = [file for file in files_in(folder) if suffix(file) in SHAPE_SUFFIXES or is_dicom_labels(file)]
    labels = [file for file in files if is_named_as_labels(file)]
    scans = {bare_name(stem(file)) for file in files if suffix(file) in VOLUME_SUFFIXES and file not in labels}
    if any(bare_name(stem(file)) in scans for file in labels):
        return labels
    subjects = folders_in(folder)
    files = files or [file for subject in subjects for file in files_in(subject, MESH_SUFFIXES)]
    if not files and subjects and len(first := masks_in(subjects[0])) > 1 and are_masks_of_parts(first):
        return [file for subject in subjects for file in masks_in(subject)]
    return [file for file in files if not is_named_as_scan(file)] or files


def _gathered(found: list[CaseFiles], nested: bool, known_parts: Collection[str]) -> list[CaseFiles]:
    """One case for the meshes or masks of each folder, or of each name in a list, if they are its parts."""
    kinds = {suffix(files.path) for files in found}
    if any(files.members for files in found) or not (kinds <= {*MESH_SUFFIXES} or kinds <= {*VOLUME_SUFFIXES}):
        return found
    subjects: dict[str, dict[Path, CaseFiles]] = {}
    for files in found:
        subjects.setdefault(files.name or str(subject_folder(files.path.absolute())), {})[files.path] = files
    if not are_parts({subject: list(own) for subject, own in subjects.items()}, nested, known_parts):
        return found
    if kinds <= {*VOLUME_SUFFIXES} and not are_masks_of_parts(list(next(iter(subjects.values())))):
        return found
    cases = []
    for own in subjects.values():
        first, members = next(iter(own.values())), tuple(own)
        parts = tuple(map(Part, part_names(members)))
        path = first.path if first.name else subject_folder(first.path)
        cases.append(replace(first, path=path, members=members, parts=parts))
    return cases


def _with_values(found: list[CaseFiles]) -> list[CaseFiles]:
    """A part has the same label value in every case, whichever others a case lacks."""
    names = sorted({part.name.casefold() for files in found for part in files.parts}, key=natural_order)
    values = {name: value for value, name in enumerate(names, 1)}
    return [
        replace(files, parts=tuple(Part(part.name, values[part.name.casefold()]) for part in files.parts))
        for files in found
    ]


def _label_case(labels: Labels, name: str) -> Case:
    layers, segments = labels
    present = [label_values(layer.voxels) for layer in layers]
    if segments:
        parts = [one for one in segments if one.value in present[one.layer]]
    elif len(layers) == 1:
        _check_is_labels(layers[0].voxels, len(present[0]))
        parts = [Part(value=value) for value in present[0]]
    else:
        raise InputError(f"it holds {len(layers)} volumes", "Give one 3D label map, or a .seg.nrrd, for each case")
    return Case(name, tuple(parts), layers)


def _check_is_labels(voxels: np.ndarray, count: int) -> None:
    """An 8-bit scan has whole values too, and a background of 1 or -1 would be modelled as a box-shaped part."""
    if count > FEW_LABELS and np.count_nonzero(np.diff(voxels)) > SPECKLED * np.count_nonzero(voxels):
        raise InputError(
            f"its {count} values change from voxel to voxel, so it is no label map", "Give labels, not a scan"
        )
    if voxels.all():
        raise InputError("it has no background: no voxel is 0", "Set the background to 0, or crop it less tightly")


def _mesh_case(path: Path, name: str) -> Case:
    surface, labels = read_mesh(path)
    if labels is None:
        return Case.from_surface(name, surface)
    values = np.unique(labels).tolist()
    surfaces = tuple(surface.subset(labels == value) for value in values)
    return Case(name, tuple(Part(value=value) for value in values), surfaces=surfaces)
