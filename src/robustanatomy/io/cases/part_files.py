"""Cases that are several meshes or masks, such as the tibia.stl, fibula.stl and talus.stl of each subject."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ..labels.part_names import part_names

SIDES_AND_NUMBERS = r"(?<![a-z])(left|right|l|r)(?![a-z])|[\W\d_]"


def are_parts(subjects: Mapping[str, Sequence[Path]], certain: bool, known: Collection[str] = ()) -> bool:
    """Whether each group of files is the parts of one subject, and not several cases.

    Parts have names that recur in most groups, or that a model knows. So do the visits or sides of subjects, and
    the subjects in a folder for each bone. Unless the groups are certain to be subjects, those are ruled out.
    """
    names = [[name.casefold() for name in part_names(files)] for files in subjects.values()]
    counts = Counter(name for own in names for name in set(own))
    if any(len(set(own)) < len(own) for own in names) or len(counts) < 2:
        return False
    if counts.keys() <= {name.casefold() for name in known}:
        return True
    shared = [name for name, count in counts.items() if count > max(1, len(names) / 2)]
    if len(shared) < 2 or 2 * sum(counts[name] for name in shared) <= counts.total():
        return False
    worded = len({re.sub(SIDES_AND_NUMBERS, "", name) for name in shared}) > 1
    numbered = all(re.search(r"\d", Path(subject).name) for subject in subjects)
    return (certain or worded) and (numbered or len(names) >= len(shared))
