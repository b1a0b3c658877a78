"""What the shape jobs return. n counts cases, p points."""

from dataclasses import dataclass

import numpy as np

from ..geometry import Volume
from ..geometry.mesh import Surface
from ..geometry.parts import Part
from .settings import EvaluationSettings, RepairSettings


@dataclass(frozen=True, eq=False)
class Cohort:
    """Cases in the order given, with the same anatomy at each point, each in its own coordinates."""

    names: tuple[str, ...]
    parts: tuple[Part, ...]
    points: np.ndarray  # (n, p, 3), on the given surfaces, damage and all; predicted where a part is missing
    repaired: np.ndarray  # (n, p, 3), the same but for the flagged points
    flagged: np.ndarray  # (n, p), damaged or missing
    suspicion: np.ndarray  # (n,), the strongest local deviation, in units of the threshold for damage
    triangles: np.ndarray  # (t, 3); they face inwards in a mirrored case, which surface() puts right
    part_of_point: np.ndarray  # (p,), index into parts
    mirrored: np.ndarray  # (n,), of the other side than most
    own_parts: tuple[tuple[Part | None, ...], ...]  # for each case and part, what the case calls it; None if missing
    notes: tuple[str, ...]  # sentences for the user: mirrored cases, missing and ignored parts

    @property
    def missing(self) -> np.ndarray:
        """(n, parts): what each case lacks."""
        return np.array([[part is None for part in own] for own in self.own_parts])

    def surface(self, case: int, repaired: bool = False) -> Surface:
        points = (self.repaired if repaired else self.points)[case]
        return Surface(points, self.triangles[:, ::-1] if self.mirrored[case] else self.triangles)


@dataclass(frozen=True)
class Change:
    """One connected region that repair removes or adds."""

    part: Part
    kind: str  # "leak" and "island" are removed; "gap" and "hole" are filled
    centre_lps: tuple[float, float, float]
    volume_mm3: float
    depth_mm: float  # the farthest that the surface moves; for an island or a hole, its diameter


@dataclass(frozen=True, eq=False)
class RepairedCase:
    name: str
    index: int  # its place among the cases given
    suspicion: float  # above 1, a region deviates enough to count as damage
    changes: tuple[Change, ...]  # largest first; for a kept case, what would have changed
    kept: bool  # the user asked to leave it as it was
    labels: tuple[Volume, ...]  # the corrected layers, with the input's grid, type and values; none for meshes
    before: Surface
    after: Surface
    distance_mm: np.ndarray  # (p,), from after to before: positive where the input lay outside

    @property
    def changed_mm3(self) -> float:
        return sum(change.volume_mm3 for change in self.changes)


@dataclass(frozen=True, eq=False)
class Repair:
    cases: tuple[RepairedCase, ...]  # the most suspect first
    cohort: Cohort
    settings: RepairSettings

    @property
    def finding(self) -> str:
        changed = [case for case in self.cases if case.changes and not case.kept]
        if not changed:
            return f"None of the {len(self.cases)} cases was changed."
        volume_ml = sum(case.changed_mm3 for case in changed) / 1000
        volume = f"{volume_ml:,.2f} ml" if volume_ml >= 0.1 else f"{1000 * volume_ml:.3g} cubic mm"
        return (
            f"Repair changed {len(changed)} of {len(self.cases)} cases, by {volume} in all; "
            f"the most suspect is {self.cases[0].name}."
        )


@dataclass(frozen=True, eq=False)
class MethodEvaluation:
    """Curves for 1 to m modes. Distances are root mean squares over corresponding points."""

    method: str
    kernel_width: float  # as a multiple of the mean distance between shapes; infinite for a linear model
    generalisation_mm: np.ndarray  # (m,), from a left-out shape to its reconstruction
    specificity_mm: np.ndarray  # (m,), from a random shape to the nearest real one
    compactness: np.ndarray  # (m,), share of the variance
    case_errors_mm: np.ndarray  # (n, m), each case's generalisation; NaN for one that was not measured
    scores: np.ndarray  # (n, m), each case's place along each mode, in standard deviations

    @property
    def modes(self) -> np.ndarray:
        return np.arange(1, len(self.compactness) + 1)


@dataclass(frozen=True, eq=False)
class Evaluation:
    names: tuple[str, ...]
    methods: tuple[MethodEvaluation, ...]  # the model's own first
    against_references: bool  # measured against clean shapes, not against the training shapes as given
    settings: EvaluationSettings
    mode_count: int  # that the model keeps; the next two figures are with so many
    variance_share: float
    generalisation_mm: float

    @property
    def measured(self) -> int:
        """On how many cases generalisation was."""
        return int(np.isfinite(self.methods[0].case_errors_mm[:, 0]).sum())

    @property
    def finding(self) -> str:
        sample = f", measured on {self.measured} of them" * (self.measured < len(self.names))
        return (
            f"With {self.mode_count} modes, the {self.methods[0].method} model of {len(self.names)} cases holds "
            f"{self.variance_share:.0%} of the variance and fits an unseen shape to {self.generalisation_mm:.2f} mm"
            f"{sample}."
        )


@dataclass(frozen=True)
class Overlap:
    """How well one label agrees with its reference."""

    value: int
    dice: float
    hausdorff_mm: float  # infinite where either lacks the label
    volumetric_similarity: float
    name: str = ""  # of the part; two parts of a comparison can have one value
