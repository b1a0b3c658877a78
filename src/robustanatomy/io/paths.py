"""File names: their kinds, their order, and the names that cases take from them."""

import locale
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError, concerning, is_bug

VOLUME_SUFFIXES = (".nii", ".nii.gz", ".nrrd", ".seg.nrrd", ".seq.nrrd", ".nhdr", ".mha", ".mhd", ".hdr")
DETACHED_SUFFIXES = (".nhdr", ".mhd", ".hdr")  # headers whose data lies in a file beside them
MESH_SUFFIXES = (".stl", ".ply", ".obj", ".vtk", ".vtp")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
LIST_SUFFIXES = (".csv", ".tsv", ".txt")
MISSING = ("there is no such file or folder", "Check the path")
RECORDS = ".robustanatomy"  # the hidden folder in each output folder
DAMAGED = "Copy or export it again"
LABEL_WORDS = "seg|segmentation|label|labels|labelmap|mask|gt|manual|truth|annotation"  # that end a file's name
DEVICES = r"^(CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(COM|LPT)[\d¹²³])(?= *(\.|$))"  # on Windows, with any ending


def suffix(path: Path) -> str:
    """In lower case, and whole where it has two pieces."""
    name = path.name.lower()
    return max((known for known in VOLUME_SUFFIXES if name.endswith(known)), key=len, default=path.suffix.lower())


def check_suffix(path: Path, writable: Sequence[str]) -> None:
    if suffix(path) not in writable:
        raise InputError("this kind of file cannot be written", f"End its name in one of {' '.join(writable)}", path)


def stem(path: Path) -> str:
    if path.is_dir():
        return path.resolve().name
    if path.suffix[1:].isdigit():  # a DICOM file that is named after its UID
        return path.name
    return path.name[: len(path.name) - len(suffix(path))]


def is_named_as_labels(path: Path) -> bool:
    return suffix(path) == ".seg.nrrd" or bool(re.search(rf"(^|[-_. ])({LABEL_WORDS})$", stem(path), re.IGNORECASE))


def output_name(name: str, source: Path) -> str:
    """A result takes its source's format. DICOM, which cannot hold labels plainly, gives a segmentation."""
    writable = not source.is_dir() and suffix(source) in VOLUME_SUFFIXES + MESH_SUFFIXES
    return name + (source.name[len(stem(source)) :] if writable else ".seg.nrrd")


def natural_order(name: object) -> list[tuple[int, str]]:
    """A sort key that puts "Frame 2" before "frame 10"."""
    return [(int(number or -1), text) for number, text in re.findall(r"(\d*)(\D*)", str(name).casefold())]


def files_in(folder: Path, suffixes: Sequence[str] | None = None, deep: bool = False) -> list[Path]:
    """In natural order, without hidden files such as the ._ companions that macOS leaves."""
    depth = len(folder.parts)
    found = (
        path
        for path in folder.glob("**/*" if deep else "*")
        if not any(piece.startswith(".") for piece in path.parts[depth:])
        and (suffixes is None or suffix(path) in suffixes)
        and path.is_file()
    )
    return sorted(found, key=natural_order)


def folders_in(folder: Path) -> list[Path]:
    """In natural order, without hidden ones and those that hold this program's results."""
    return sorted((inner for inner in folder.glob("[!.]*/") if not (inner / RECORDS).exists()), key=natural_order)


def native(path: Path) -> str:
    """For ITK and VTK, which take UTF-8 whatever the locale. SimpleITK ends the process on any other name."""
    if os.name == "nt" and not str(path).isascii():
        locale.setlocale(locale.LC_CTYPE, ".UTF8")  # or the C library, which opens ITK's files, assumes a code page
    try:
        return os.fsencode(path).decode()
    except UnicodeDecodeError as error:
        raise InputError(
            "its path is in an old encoding, not Unicode", "Rename the file or its folder", path
        ) from error


def common_folder(files: Sequence[Path]) -> Path:
    """Of files on several drives, that of those on the first one's drive."""
    folders = [file.absolute().parent for file in files]
    return Path(os.path.commonpath([folder for folder in folders if folder.is_relative_to(folders[0].anchor)]))


def place_and_files(given: str | Path | Sequence[str | Path]) -> tuple[Path, list[Path]]:
    """One file or folder and nothing else; or the folder of several files, and those."""
    paths = [Path(given)] if isinstance(given, str | Path) else list(map(Path, given))
    for path in paths:
        if not path.exists():
            raise InputError(*MISSING, path)
    return (header_of(paths[0]), []) if len(paths) == 1 else (common_folder(paths), paths)


def header_of(path: Path) -> Path:
    """The data file of a detached header stands for that header."""
    if found := re.fullmatch(r"(.+)\.(img|raw|zraw)(\.gz)?", path.name, re.IGNORECASE):
        kinds = (*DETACHED_SUFFIXES, *map(str.upper, DETACHED_SUFFIXES))
        return next(filter(Path.is_file, (path.with_name(found[1] + kind) for kind in kinds)), path)
    return path


def distinct_names(paths: Sequence[Path], given: Sequence[str]) -> list[str]:
    """Each given name, or else the stem. Where they clash, in any case, folders that tell them apart come first."""
    names = [name or stem(path) for path, name in zip(paths, given, strict=True)]
    clashes: dict[str, list[int]] = {}
    for index, name in enumerate(names):
        clashes.setdefault(name.casefold(), []).append(index)
    for group in clashes.values():
        folders = [paths[index].resolve().parent.parts[:0:-1] for index in group]
        for depth in range(max(map(len, folders))):
            pieces = [own[depth : depth + 1] for own in folders]
            if len({names[index].casefold() for index in group}) < len(group) and len(set(pieces)) > 1:
                for index, piece in zip(group, pieces, strict=True):
                    names[index] = "_".join((*piece, names[index]))
    return numbered_apart(names)


def numbered_apart(names: Sequence[str]) -> list[str]:
    """The names, with _2, _3 and so on after those that repeat an earlier one."""
    taken = {name.casefold() for name in names}
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name.casefold()] += 1
        number, own = seen[name.casefold()], name
        while number > 1 and own.casefold() in taken:
            own, number = f"{name}_{number}", number + 1
        taken.add(own.casefold())
        result.append(own)
    return result


def file_name(text: str) -> str:
    """Users' text as one file name that every system accepts."""
    return re.sub(r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$', "_", re.sub(DEVICES, r"\1_", text, flags=re.IGNORECASE))


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into one message. Its own words may quote the header, so they go."""
    with concerning(path):
        try:
            if not path.exists():
                raise InputError(*MISSING)
            if path.is_file():
                with path.open("rb") as file:
                    if not file.read(1):
                        raise InputError("the file is empty", DAMAGED)
            yield
        except (InputError, MemoryError, ImportError):
            raise
        except PermissionError as error:
            raise InputError("you are not allowed to read it", "Check its permissions") from error
        except Exception as error:
            if is_bug(error):
                raise
            raise InputError(f"it is damaged, cut short or not {what}", DAMAGED) from error
