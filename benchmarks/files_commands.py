"""What the command line adds to the library: start-up, reading, writing and reports."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pydicom
import SimpleITK as sitk

from robustanatomy import io, motion

from .harness import Row, timed


def run(data: Path) -> Iterator[Row]:
    bare = timed(lambda: subprocess.run([sys.executable, "-c", "import numpy, SimpleITK"], check=True), 3)
    for words in (["--version"], ["decompose", "--help"], ["segment", "--help"]):
        yield Row(f"Start-up, {' '.join(words)}", "", timed(lambda w=words: _command(*w), 3), bare, "numpy + SimpleITK")

    folder = data / "cine/sunnybrook/dicom"
    ours, peer = timed(lambda: io.read_cine(folder), 2), timed(lambda: _read_with_pydicom(folder), 2)
    same = np.array_equal(np.sort(ours.result.frames, axis=None), np.sort(peer.result, axis=None))
    yield Row("Reading and sorting 240 DICOM files", f"same pixels: {same}", ours, peer, "pydicom, unsorted")

    labels = sorted((data / "shapes/kidneys/labels").iterdir())
    peer = timed(lambda: [np.unique(sitk.GetArrayFromImage(sitk.ReadImage(path))) for path in labels])
    yield Row("Reading 40 label maps and their values", "", timed(lambda: io.read_cohort(labels)), peer, "SimpleITK")

    clip = data / "cine/heart_free_breathing.npz"
    cine = io.read_cine(clip)
    library = timed(lambda: motion.analyse(cine), 2)
    with TemporaryDirectory() as scratch:
        first, again = (timed(lambda: _command("decompose", clip, "-o", scratch)) for _ in range(2))
        size = f"report {(Path(scratch) / 'report.html').stat().st_size / 1e6:.1f} MB"
    yield Row("decompose, 478 frames, with every output", size, first, library, "motion.analyse alone")
    yield Row("decompose, rerun", "", again, first, "first run")


def _command(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "robustanatomy", *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def _read_with_pydicom(folder: Path) -> np.ndarray:
    return np.stack([pydicom.dcmread(path).pixel_array for path in folder.glob("*.dcm")])
