"""Ten times the pixels, or ten times the frames; and the command line beside the library."""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from robustanatomy import io, motion
from robustanatomy.io.outputs.sequences import write_sequence

from .harness import Row, Timing, timed


def run(data: Path) -> Iterator[Row]:
    base = _decomposed(400, 128)
    for frames, side in ((1000, 256), (4000, 128)):
        large = _decomposed(frames, side)
        growth = f"{large.seconds / base.seconds:.1f} times as long as 128 x 128 x 400 ({base.seconds:.2f} s)"
        yield Row(f"decompose {side} x {side} x {frames}", f"{growth}; {large.result}", large)
    for name in ("formats/short_axis.seq.nrrd", "formats/heart_free_breathing.mp4", "sunnybrook/cine_4d.nii.gz"):
        path = data / "cine" / name
        cine = io.read_cine(path)
        library = timed(lambda cine=cine: motion.analyse(cine).finding, 2)
        yield Row(
            f"command line, {path.name} {cine.frames.shape}",
            "",
            timed(lambda path=path: _command(path), 2),
            library,
            "analyse alone",
        )


def _decomposed(frames: int, side: int) -> Timing:
    # Tiled from whole cycles of both rhythms, with fresh noise, since making the frames takes longer than the job.
    tile = motion.beating_heart(0, 352, side, bulges=0, noise=0, beats=np.arange(352) / 16).frames
    clip = np.resize(tile, (frames, side, side))
    clip += 0.02 * np.random.default_rng(0).standard_normal(clip.shape, np.float32)
    timing = timed(lambda: len(motion.decompose(clip).events), 2)
    return replace(timing, result=f"{timing.result} false events")


def command_on(make: Callable[[], motion.Cine]) -> Timing:
    """The whole command, from a file to all its outputs, and its finding. The clip is out of memory by then."""
    with TemporaryDirectory() as folder:
        path, cine = Path(folder, "clip.seq.nrrd"), make()
        write_sequence(path, cine.frames, cine)
        del cine
        return timed(lambda: _command(path))


def _command(path: Path) -> str:
    with TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "robustanatomy", "decompose", str(path), "-o", folder]
        subprocess.run(command, check=True, capture_output=True)
        return json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))["finding"]
