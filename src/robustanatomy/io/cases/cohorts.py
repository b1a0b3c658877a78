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
from ..mesh.files import read_mesh
from ..paths import (
    LIST_SUFFIXES,
    MESH_SUFFIXES,
    VOLUME_SUFFIXES,
    distinct_names,
    file_name,
    files_in,
    folders_in,
    header_of,
    natural_order,
    reading,
    stem,
    suffix,
)
from ..raster.headers import check_same_space
from ..raster.volumes import read_labels, read_volume
from .lists import read_list
from .part_files import are_parts, part_names

SHAPE_SUFFIXES = VOLUME_SUFFIXES + MESH_SUFFIXES
FORMATS = "a label map (NIfTI, NRRD, MetaImage), a .seg.nrrd or a mesh (STL, PLY, OBJ, VTK, VTP)"
FEW_LABELS, SPECKLED = 20, 0.6  # in an atlas, far fewer than this share of voxels differ from their neighbour
# What people and nnU-Net add to a case's name to tell its files apart.
ROLE_WORDS = r"([-_. ](0000|seg|segmentation|label|labels|labelmap|mask|gt|img|image|volume))+$"


@dataclass(frozen=True)
class CaseFiles:
    name: str
    path: Path
    image: Path | None = None
    reference: Path | None = None
    members: tuple[Path, ...] = ()  # where the case is several files: its frames, slices or meshes
    parts: tuple[Part, ...] = ()  # one for each of those meshes

    @property
    def sources(self) -> tuple[Path, ...]:
        return self.members or (self.path,)

    def read(self) -> Case:
        if not self.members:
            return read_case(self.path, self.image, self.name)
        surfaces = tuple(read_mesh(file)[0] for file in self.members)
        return Case(self.name, self.parts, surfaces=surfaces, image=read_volume(self.image) if self.image else None)


def read_case(path: str | Path, image: str | Path | None = None, name: str = "", allow_empty: bool = False) -> Case:
    """One subject from a label map, a segmentation or a mesh, with its scan if there is one."""
    path = header_of(Path(path))
    with reading(path, FORMATS):
        if suffix(path) not in SHAPE_SUFFIXES:
            raise InputError("this kind of file cannot be read", f"Give {FORMATS}")
        case = (_mesh_case if suffix(path) in MESH_SUFFIXES else _label_case)(path, name or stem(path))
        if not (case.parts or allow_empty):
            raise InputError("it is empty: no voxel has a label", "Segment it, or leave it out")
    if image:
        case = replace(case, image=read_volume(image))
        check_same_space(path, Path(image))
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

    Meshes that are named after the known parts, or alike in every subject's folder, are the parts of one case.
    """
    given = [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))
    found = [files for path in given for files in _expand(path)]
    nested = all(files.path.parent.parent in given for files in found)
    found = named_apart(_with_values(_gathered(found, nested, known_parts)))
    if images is None:
        return found
    unpaired = [files for files in found if files.image is None]
    paired = dict(zip(unpaired, partners(unpaired, Path(images), VOLUME_SUFFIXES, folders=True), strict=True))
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
    """For each case, the file in the folder that has its name, if there is one."""
    with reading(folder, "a folder"):
        if not folder.is_dir() and len(cases) == 1:
            return [folder]
        if not folder.is_dir():
            raise InputError("this is a file", "Give the folder that holds one for each case")
        candidates = files_in(folder, suffixes) + [path for path in folder.iterdir() if folders and path.is_dir()]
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


def bare_name(name: str) -> str:
    return re.sub(ROLE_WORDS, "", name.casefold())


def _expand(path: Path) -> list[CaseFiles]:
    if path.is_dir():
        files = files_in(path, SHAPE_SUFFIXES)
        files = files or [file for folder in folders_in(path) for file in files_in(folder, MESH_SUFFIXES)]
        if not files:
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


def _gathered(found: list[CaseFiles], nested: bool, known_parts: Collection[str]) -> list[CaseFiles]:
    """One case for the meshes of each folder, or of each name in a list, if they are its parts."""
    if any(files.members or suffix(files.path) not in MESH_SUFFIXES for files in found):
        return found
    subjects: dict[str, dict[Path, CaseFiles]] = {}
    for files in found:
        subjects.setdefault(files.name or str(files.path.absolute().parent), {})[files.path] = files
    if not are_parts({subject: list(own) for subject, own in subjects.items()}, nested, known_parts):
        return found
    cases = []
    for own in subjects.values():
        first, members = next(iter(own.values())), tuple(own)
        parts = tuple(map(Part, part_names(members)))
        cases.append(replace(first, path=first.path if first.name else first.path.parent, members=members, parts=parts))
    return cases


def _with_values(found: list[CaseFiles]) -> list[CaseFiles]:
    """A part has the same label value in every case, whichever others a case lacks."""
    names = sorted({part.name.casefold() for files in found for part in files.parts}, key=natural_order)
    values = {name: value for value, name in enumerate(names, 1)}
    return [
        replace(files, parts=tuple(Part(part.name, values[part.name.casefold()]) for part in files.parts))
        for files in found
    ]


def _label_case(path: Path, name: str) -> Case:
    layers, segments = read_labels(path)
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
