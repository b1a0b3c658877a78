"""What a motion analysis returns.

A field is (frames, rows, cols, 2), last axis (along columns, along rows), on the reference frame's pixels: tissue at
x in the reference frame is at x + field[t, x] in frame t. Lengths are in mm, or in pixels where the spacing is unknown.
"""

from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from .cine import Cine, MotionSettings


class EventKind(StrEnum):
    LOCAL = "local"  # tissue moves in an unusual way
    TIMING = "timing"  # a cycle comes early, late or not at all
    AMPLITUDE = "amplitude"  # a cycle is unusually deep or shallow


class Verdict(StrEnum):
    JUDGED = "judged"
    TOO_FEW_CYCLES = "too few cycles"  # nothing can be rare, so there are no events and no abnormal part
    STILL = "still"  # no motion stands out from the noise


@dataclass(frozen=True)
class Event:
    kind: EventKind
    description: str  # a few words, such as "shallow cycle"
    first_frame: int
    peak_frame: int
    last_frame: int
    row: float  # the centre of the tissue that area counts, in the peak frame
    col: float
    area: float  # of the tissue that moves by at least half of size
    size: float  # the largest departure from the usual motion
    score: float  # in units of the clip's own noise
    slice: int = 0
    first_s: float | None = None  # None where the frame times are unknown
    peak_s: float | None = None
    last_s: float | None = None
    position_lps: tuple[float, float, float] | None = None  # set by analyse


@dataclass(frozen=True, eq=False)
class Rhythm:
    period_frames: float
    cycle: np.ndarray  # of each frame, counted from 0
    phase: np.ndarray  # of each frame, from 0 up to 1; 0 is the resting end of the motion
    excursion: np.ndarray  # of each frame: how far the tissue that moves most is from rest
    rate_per_minute: float | None = None  # None where the frame times are unknown

    @property
    def name(self) -> str:
        """What the rate suggests in a human at rest; only a rate is measured."""
        if self.rate_per_minute is None:
            return "rhythm"
        return "heartbeat" if self.rate_per_minute >= 40 else "breathing"


@dataclass(frozen=True, eq=False)
class Decomposition:
    """The motion of one slice."""

    method: str
    verdict: Verdict
    reference: int
    spacing: tuple[float, float]  # between rows, between columns
    displacement: np.ndarray  # field: the registration
    normal: np.ndarray  # field: what repeats
    abnormal: np.ndarray  # field: what is rare in this clip
    abnormality: np.ndarray  # of each frame: the largest abnormal displacement
    remainder: np.ndarray  # of each frame: root mean square of displacement - normal - abnormal
    events: tuple[Event, ...]  # in order of time
    rhythms: tuple[Rhythm, ...]  # fastest first
    rank_before: int  # of the descriptor
    rank_after: int  # of its normal part
    folds: int  # triangles turned over, in the three fields together


@dataclass(frozen=True, eq=False)
class StrainMaps:
    """Deformation from the reference frame, as fractions, each (..., rows, cols) on the reference frame's pixels."""

    area_change: np.ndarray
    stretch: np.ndarray  # the larger principal (engineering) strain
    shortening: np.ndarray  # the smaller one
    distortion: np.ndarray  # |mu|


@dataclass(frozen=True, eq=False)
class RegionCurves:
    """One region of one slice through time. Each curve is (frames,); strains are means over the region."""

    slice: int
    label: int  # 0 for the whole analysed region, where no labels were given
    area: np.ndarray
    area_change: np.ndarray
    stretch: np.ndarray
    shortening: np.ndarray
    distortion: np.ndarray
    radial: np.ndarray | None  # for a ring-shaped label only
    circumferential: np.ndarray | None


@dataclass(frozen=True, eq=False)
class CineAnalysis:
    """All slices of a clip, measured from one reference frame."""

    cine: Cine  # with the spacing and frame time of the settings applied
    settings: MotionSettings
    slices: tuple[Decomposition, ...]
    events: tuple[Event, ...]  # of all slices, in order of time
    curves: tuple[RegionCurves, ...]
    labels: np.ndarray | None  # (frames, slices, rows, cols): the given labels, carried through the clip

    @property
    def reference(self) -> int:
        return self.slices[0].reference

    @property
    def length_unit(self) -> str:
        return "mm" if self.cine.spacing_known else "px"

    @property
    def verdict(self) -> Verdict:
        verdicts = {part.verdict for part in self.slices}
        return next(verdict for verdict in Verdict if verdict in verdicts)

    @property
    def finding(self) -> str:
        """The outcome in one sentence."""
        if self.verdict is Verdict.STILL:
            return "No motion stands out from the noise in this clip."
        if self.verdict is Verdict.TOO_FEW_CYCLES:
            return "This clip has too few cycles for anything to be rare; its motion and strain were measured."
        frames = f"{len(self.cine.frames)} frames"
        if not self.events:
            return f"No rare motion in {frames}."
        top = max(self.events, key=lambda event: event.score)
        when = f"frame {top.peak_frame}" if top.peak_s is None else f"{top.peak_s:.1f} s"
        which = (
            f"One event in {frames}" if len(self.events) == 1 else f"{len(self.events)} events in {frames}; clearest"
        )
        return f"{which}: {top.description} at {when}, {top.size:.1f} {self.length_unit} from the usual."

    def field_lps(self, name: str, frames: int | slice = slice(None)) -> np.ndarray:
        """The field "displacement", "normal" or "abnormal" as patient-space vectors, (..., slices, rows, cols, 3)."""
        axes = self.cine.grid.index_to_lps[:3, :2]
        directions = (axes / np.linalg.norm(axes, axis=0)).T.astype(np.float32)
        return np.stack([getattr(part, name)[frames] for part in self.slices], axis=-4) @ directions
