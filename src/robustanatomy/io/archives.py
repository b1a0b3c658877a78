"""numpy archives, read without pickle and without trusting their headers."""

import math
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from ..limits import Limit


def read_arrays(source: Path | IO[bytes], limit: Limit) -> dict[str, np.ndarray]:
    """The limit is on the values in all arrays together."""
    arrays, total = {}, 0
    with zipfile.ZipFile(source) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                np.lib.format.read_magic(file)
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)  # later versions are for record arrays
                total += math.prod(shape) * math.ceil(dtype.itemsize / 8)
                limit.check(total)
                file.seek(0)
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(file, allow_pickle=False)
                file.read(1)  # the checksum is tested at the end
    return arrays
