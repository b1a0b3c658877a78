"""Burned-in text: how much can be read in a report, how much tissue goes with it, and whether events change.

Needs the DejaVu and Liberation fonts, and pydicom-data. The constants in lettering.py were set on seeds under 120,
with other fonts, other Sunnybrook slices and without the lung.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydicom.data import get_testdata_file
from scipy.ndimage import maximum_filter

from robustanatomy import io, motion
from robustanatomy.io.cine.overlays import grey_cine, to_grey
from robustanatomy.io.cine.raw_clip import RawClip
from robustanatomy.report import pictures
from robustanatomy.report.text_blur import TextBlur

from .files_text_trials import CODECS, SHADES, is_readable, make_trial
from .harness import Row
from .motion_data import real_clip, sunnybrook

SEEDS, PHANTOM_SEEDS = range(12000, 12120), range(12000, 12012)
FONTS = ("LiberationSans-Regular.ttf", "DejaVuSans-Bold.ttf", "LiberationMono-Regular.ttf", "DejaVuSerif.ttf")


def run(data: Path) -> Iterator[Row]:
    sources = [real_clip(data, name) for name in ("heart_free_breathing", "liver_regular", "lung")]
    echo = io.read_cine(str(get_testdata_file("color3d_jpeg_baseline.dcm"))).frames[:, 0, 40:420, 100:540]
    sources += [sunnybrook(data)[0][:, 5], echo]
    lines, lost, blurred, touched = [], [], [], 0
    for seed in SEEDS:
        trial = make_trial(sources[seed % len(sources)], FONTS, seed)
        marked, clean = _read(trial.marked), _read(trial.clean)
        before, after = to_grey(trial.marked), _shown(marked)
        lines += [(one.shade, trial.codec, is_readable(after, one)) for one in trial.lines if is_readable(before, one)]
        clear = trial.tissue & ~maximum_filter(trial.ink, 5)
        lost.append(0 if marked.anatomy is None else 1 - marked.anatomy[clear].mean())
        blurred.append(np.mean(clean.doubtful, where=trial.tissue))
        touched += clean.anatomy is not None
    for kind in ("all", *SHADES, *CODECS):
        read = [readable for *kinds, readable in lines if kind in ("all", *kinds)]
        yield Row(f"Lines still readable, {kind}", f"{sum(read)} of {len(read)}")
    yield Row("Tissue blanked, over 2 pixels from any ink", f"median {np.median(lost):.1%}, most {max(lost):.1%}")
    veiled = f"tissue blurred in the report: median {np.median(blurred):.1%}, most {max(blurred):.1%}"
    sharp = f"{blurred.count(0)} not blurred at all"
    yield Row("The same clips without text", f"{touched} of {len(SEEDS)} blanked anywhere; {sharp}; {veiled}")
    yield from _events()


def _events() -> Iterator[Row]:
    counts = {"without": np.zeros(3, int), "with": np.zeros(3, int)}
    for seed in PHANTOM_SEEDS:
        phantom = motion.beating_heart(seed, side=128)
        trial = make_trial(phantom.frames, FONTS, seed, len(phantom.frames))
        for name, pixels in (("without", trial.clean), ("with", trial.marked)):
            events = motion.analyse(_read(pixels)).events
            hits = [{t for t in phantom.bulge_frames if e.first_frame <= t <= e.last_frame} for e in events]
            counts[name] += len(set().union(*hits)), len(phantom.bulge_frames), hits.count(set())
    for name, (found, bulges, false) in counts.items():
        yield Row(f"Phantoms {name} text", f"{found} of {bulges} bulges found, {false} false events")


def _read(pixels: np.ndarray) -> motion.Cine:
    return grey_cine(replace(RawClip.flat(pixels, None, None), screen=True))


def _shown(cine: motion.Cine) -> np.ndarray:
    """The report's original view, before it is shrunk and compressed."""
    assert cine.doubtful is not None
    veil = TextBlur.over(cine.doubtful)
    return np.stack([veil(frame) for frame in pictures.grey(cine.frames[:, 0], *pictures.window(cine.frames))])
