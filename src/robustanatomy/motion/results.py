"""What a motion analysis returns.

Fields are as fields.py describes them. Lengths are in mm, or in pixels where the spacing is unknown.
"""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from ..geometry import Grid
from .cine import Cine, MotionSettings
from .envelopes import swept
from .fields import Motion, Spacing, node_spacing
from .quality import Quality

IRREGULAR_SPREAD = 0.18  # healthy beats and breaths stay under it; in atrial fibrillation beats vary by a fifth or more


class EventKind(StrEnum):
    LOCAL = "local"  # tissue moves in an unusual way
    TIMING = "timing"  # a cycle comes early, late or not at all
    AMPLITUDE = "amplitude"  # a cycle is unusually deep or shallow


class Verdict(StrEnum):
    IRREGULAR = "irregular"  # judged, but the rhythm has no usual length
    JUDGED = "judged"
    TOO_FEW_CYCLES = "too few cycles"  # nothing can be rare, so there are no events and no abnormal part
    STILL = "still"  # no motion stands out from the noise

    @property
    def judged(self) -> bool:
        return self in (Verdict.JUDGED, Verdict.IRREGULAR)


class InterruptionKind(StrEnum):
    CUT = "cut"
    FROZEN = "frozen"
    DOUBLED = "doubled"
    GAP = "gap"
    SHIFT = "shift"


@dataclass(frozen=True)
class Interruption:
    """Something that happened to the recording. It is no event, and no cycle is judged across it."""

    kind: InterruptionKind
    first_frame: int
    last_frame: int
    description: str


@dataclass(frozen=True)
class Cycle:
    """From halfway up one swing away from rest to the same point of the next. Frames may be fractions."""

    start_frame: float
    length_frames: float
    depth: float  # how far the tissue that moves most goes
    odd: bool


@dataclass(frozen=True)
class Event:
    kind: EventKind
    description: str  # a few words, such as "shallow cycle"
    first_frame: int
    peak_frame: int
    last_frame: int
    row: float  # the centre of the tissue that area or volume counts, in the peak frame
    col: float
    area: float | None  # of the tissue that moves by at least half of size; None in a volume
    size: float  # the largest departure from the usual motion
    score: float  # in units of the clip's own noise
    slice: float = 0
    volume: float | None = None  # in place of area
    doubtful: bool = False  # whether tracking failed there
    first_s: float | None = None  # None where the frame times are unknown
    peak_s: float | None = None
    last_s: float | None = None
    position_lps: tuple[float, float, float] | None = None  # set by analyse


@dataclass(frozen=True, eq=False)
class Rhythm:
    period_frames: float  # the mean length of a cycle
    cycle: np.ndarray  # of each frame, counted from 0
    phase: np.ndarray  # of each frame, from 0 up to 1; 0 is the resting end of the motion
    excursion: np.ndarray  # of each frame: how far the tissue that moves most is from rest
    cycles: tuple[Cycle, ...]  # the whole ones
    spread: float  # of their lengths, as a share; NaN with under four
    rate_per_minute: float | None = None  # None where the frame times are unknown

    @property
    def irregular(self) -> bool:
        return self.spread > IRREGULAR_SPREAD

    @property
    def name(self) -> str:
        """What the rate suggests in a human at rest; only a rate is measured."""
        if self.rate_per_minute is None:
            return "rhythm"
        return "heartbeat" if self.rate_per_minute >= 40 else "breathing"


@dataclass(frozen=True, eq=False)
class Decomposition:
    """The motion of one slice, or of a volume."""

    method: str
    verdict: Verdict
    reference: int
    zero_frame: int  # of strain
    motion: Motion  # the registration
    normal_motion: Motion  # what repeats
    abnormal_motion: Motion  # what is rare in this clip
    quality: Quality  # how well it was tracked
    abnormality: np.ndarray  # of each frame: the largest abnormal displacement
    remainder: np.ndarray  # of each frame: root mean square of displacement - normal - abnormal
    events: tuple[Event, ...]  # in order of time
    rhythms: tuple[Rhythm, ...]  # fastest first
    interruptions: tuple[Interruption, ...]
    # For each kind of event that was judged, the least that would have been seen: a length, or a ratio to the usual.
    sensitivity: dict[EventKind, float]
    rank_before: int  # of the descriptor
    rank_after: int  # of its normal part
    folds: int  # cells turned over in the parts; the registration and the robust method's parts have none
    slice: int | None = None  # of a stack that was analysed slice by slice

    @property
    def spacing(self) -> Spacing:
        return self.motion.spacing

    @property
    def within(self) -> Any:
        """The index of its place along a cine's slices."""
        return np.s_[:] if self.slice is None else self.slice

    @cached_property
    def displacement(self) -> np.ndarray:
        """The full fields are made on first use."""
        return self.motion.field()

    @cached_property
    def normal(self) -> np.ndarray:
        return self.normal_motion.field()

    @cached_property
    def abnormal(self) -> np.ndarray:
        return self.abnormal_motion.field()

    def motion_of(self, name: str) -> Motion:
        return {"displacement": self.motion, "normal": self.normal_motion, "abnormal": self.abnormal_motion}[name]


@dataclass(frozen=True, eq=False)
class StrainMaps:
    """Deformation as fractions, each on the reference frame's voxels."""

    area_change: np.ndarray | None  # in a slice
    volume_change: np.ndarray | None  # in a volume
    stretch: np.ndarray  # the largest principal (engineering) strain
    shortening: np.ndarray  # the smallest
    distortion: np.ndarray  # the difference of those two lengths over their sum, which in a slice is |mu|

    def named(self) -> dict[str, np.ndarray]:
        """The four that there are."""
        return {name: values for name, values in vars(self).items() if values is not None}


@dataclass(frozen=True, eq=False)
class RegionCurves:
    """One region of a slice or a volume through time. Each curve is (frames,); strains are means over the region."""

    label: int  # 0 for the whole analysed region, where no labels were given
    area: np.ndarray | None  # in a slice
    area_change: np.ndarray | None
    volume: np.ndarray | None  # in a volume
    volume_change: np.ndarray | None
    stretch: np.ndarray
    shortening: np.ndarray
    distortion: np.ndarray
    radial: np.ndarray | None  # for a label that is a ring in its slices
    circumferential: np.ndarray | None
    centre: np.ndarray  # (frames, axes), as indices
    doubtful: np.ndarray  # where the region was not followed
    slice: int | None = None

    @property
    def size(self) -> np.ndarray:
        """The area or the volume."""
        return np.asarray(self.volume if self.area is None else self.area)


@dataclass(frozen=True, eq=False)
class Trajectory:
    """The path of a point, or of a label's centre."""

    name: str
    positions_lps: np.ndarray  # (frames, 3)
    doubtful: np.ndarray  # (frames,)
    label: int | None = None

    @property
    def range_lps(self) -> np.ndarray:
        """From end to end along each of the patient's axes."""
        return np.ptp(self.positions_lps, axis=0)


@dataclass(frozen=True, eq=False)
class CineAnalysis:
    """A whole clip, measured from one reference frame."""

    cine: Cine  # with the spacing and frame time of the settings applied
    settings: MotionSettings
    parts: tuple[Decomposition, ...]  # one volume, or each slice
    curves: tuple[RegionCurves, ...]
    labels: np.ndarray | None = None  # (frames, slices, rows, cols): the given labels, carried through the clip
    trajectories: tuple[Trajectory, ...] = ()
    notes: tuple[str, ...] = ()  # sentences on what was assumed

    @property
    def is_volume(self) -> bool:
        return self.parts[0].slice is None

    @property
    def reference(self) -> int:
        return self.parts[0].reference

    @property
    def events(self) -> tuple[Event, ...]:
        """Of all slices, in order of time."""
        return tuple(sorted((event for part in self.parts for event in part.events), key=lambda one: one.peak_frame))

    @property
    def length_unit(self) -> str:
        return "mm" if self.cine.spacing_known else "px"

    @property
    def verdict(self) -> Verdict:
        verdicts = {part.verdict for part in self.parts}
        return next(verdict for verdict in Verdict if verdict in verdicts)

    @property
    def judged(self) -> bool:
        return self.verdict.judged

    @property
    def interruptions(self) -> tuple[Interruption, ...]:
        """In order of time. Slices mostly share them."""
        found = {(one.first_frame, one.kind): one for part in self.parts for one in part.interruptions}
        return tuple(found[key] for key in sorted(found))

    @property
    def scope(self) -> tuple[str, ...]:
        """Sentences on which kinds of event were judged, and the smallest that would have been seen."""
        sentences = []
        for kind, what in zip(EventKind, ("Local motion", "Timing", "Depth"), strict=True):
            least = max((part.sensitivity[kind] for part in self.parts if kind in part.sensitivity), default=None)
            if least is None:
                sentences.append(f"{what} was not judged.")
            elif kind is EventKind.LOCAL:
                sentences.append(
                    f"{what} shows from about {float(f'{least:.1g}'):g} {self.length_unit} in usual tissue."
                )
            else:
                sentences.append(f"{what} shows from {least - 1:.0%} more than the usual cycle's.")
        return tuple(sentences)

    @property
    def doubtful(self) -> np.ndarray:
        """Of each frame: whether tracking failed in any slice, label or point."""
        return np.any(
            [part.quality.doubtful for part in self.parts] + [one.doubtful for one in self.trajectories], axis=0
        )

    @property
    def finding(self) -> str:
        """The outcome in a sentence, and what it rests on that the user has to know."""
        failed, count = int(self.doubtful.sum()), len(self.cine.frames)
        doubt = (
            f"Tracking failed, or could not be confirmed, in {failed} of {count} frames; their numbers are doubtful."
        )
        broken = [f"At frame {one.first_frame}, {one.description}." for one in self.interruptions]
        broken = broken if len(broken) < 4 else [f"The recording is interrupted {len(broken)} times."]
        return " ".join([*self._irregularity(), self._outcome(), *broken, *[doubt] * (failed > 0), *self.notes])

    @property
    def fine_grid(self) -> Grid:
        """The clip's own, unless its voxels are far finer than the motion."""
        return self.node_grid(self.parts[0].motion.fine_nodes)

    def part_at(self, slice_index: float) -> Decomposition:
        return self.parts[int(np.clip(round(slice_index), 0, len(self.parts) - 1))]

    def envelope(self, label: int) -> np.ndarray:
        """(slices, rows, cols): the voxels that a label covers in any frame, or passes between two."""
        if self.labels is None:
            return np.zeros(self.cine.grid.shape, bool)
        return swept(frame == label for frame in self.labels)

    def transform_grid(self, name: str) -> Grid:
        """The fewest nodes that hold the field "displacement", "normal" or "abnormal" closely."""
        nodes = np.max([part.motion_of(name).nodes for part in self.parts], axis=0).tolist()
        return self.node_grid(tuple(nodes))

    def node_grid(self, nodes: tuple[int, ...]) -> Grid:
        """Nodes that span the clip: so many along rows and columns and, in a volume, along the slices."""
        grid = self.cine.grid
        shape = (*grid.shape[: 3 - len(nodes)], *nodes)
        return Grid(shape, grid.index_to_lps * (*node_spacing(shape, grid.shape, (1, 1, 1))[::-1], 1))

    def field_lps(self, name: str, frames: slice = slice(None), grid: Grid | None = None) -> np.ndarray:
        """A field as patient-space vectors (frames, slices, rows, cols, 3), on the clip's voxels or on a node grid."""
        axes = len(self.parts[0].spacing)
        shape, steps = (grid or self.cine.grid).shape, self.cine.grid.index_to_lps[:3, :axes]
        fields = np.stack([part.motion_of(name)[frames].field(shape[-axes:]) for part in self.parts], axis=1)
        return fields.reshape(-1, *shape, axes) @ (steps / np.linalg.norm(steps, axis=0)).T.astype(np.float32)

    def _irregularity(self) -> list[str]:
        rhythms = [part.rhythms[0] for part in self.parts if part.verdict is Verdict.IRREGULAR]
        return [f"The {one.name} is irregular: its cycles vary by {one.spread:.0%} in length." for one in rhythms[:1]]

    def _outcome(self) -> str:
        if self.verdict is Verdict.STILL:
            return "No motion stands out from the noise in this clip."
        if self.verdict is Verdict.TOO_FEW_CYCLES:
            return "This clip has too few cycles for anything to be rare; its motion and strain were measured."
        frames, events = f"{len(self.cine.frames)} frames", self.events
        if not events:
            kinds = [kind for kind in EventKind if any(kind in part.sensitivity for part in self.parts)]
            return f"No {' or '.join(kinds).replace(' or ', ', ', len(kinds) - 2)} event in {frames}."
        top = max(events, key=lambda event: event.score)
        when = f"frame {top.peak_frame}" if top.peak_s is None else f"{top.peak_s:.1f} s"
        which = f"One event in {frames}" if len(events) == 1 else f"{len(events)} events in {frames}; clearest"
        return f"{which}: {top.description} at {when}, {top.size:.1f} {self.length_unit} from the usual."
