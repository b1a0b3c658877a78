"""What the names of one subject's files say."""

import re
from collections.abc import Sequence
from pathlib import Path

from ..paths import VOLUME_SUFFIXES, files_in, stem

SEPARATOR = r"[-_. ]"
MASK_FOLDER = "segmentations"  # beside each subject's scan, as TotalSegmentator has it
SCAN_NAMES = ("ct", "mr", "mri", "image", "img", "imaging", "scan", "volume")


def masks_in(subject: Path) -> list[Path]:
    folder = subject / MASK_FOLDER if (subject / MASK_FOLDER).is_dir() else subject
    return [file for file in files_in(folder, VOLUME_SUFFIXES) if not is_named_as_scan(file)]


def is_named_as_scan(file: Path) -> bool:
    return stem(file).casefold() in SCAN_NAMES


def subject_folder(file: Path) -> Path:
    return file.parent.parent if file.parent.name == MASK_FOLDER else file.parent


def part_names(files: Sequence[Path]) -> list[str]:
    """What tells one subject's files apart: s1_tibia.stl and s1_talus.stl are its tibia and talus."""
    words = [re.split(SEPARATOR, stem(file)) for file in files]
    for end in (0, -1):
        while min(map(len, words), default=0) > 1 and len({own[end].casefold() for own in words}) == 1:
            for own in words:
                del own[end]
    return [" ".join(own) for own in words]
