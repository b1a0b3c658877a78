"""The proposed repairs of a cohort, and what the user has decided about each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from robustanatomy.errors import InputError
from robustanatomy.geometry import Grid, Volume
from robustanatomy.scene.meshes import add_model, to_mesh
from robustanatomy.scene.nodes import OUTPUT, Node, Stored, in_folder, store_bytes, stored_arrays, unique_name
from robustanatomy.scene.records import Result
from robustanatomy.scene.segments import add_segmentation
from robustanatomy.scene.tables import add_table
from robustanatomy.scene.views import DIVERGING, add_colours
from robustanatomy.shape import Part, RepairSettings, Surface

from .Cohorts import Cohort
from .Work import Reviewed

DISTANCE = "Distance"


class Review(Result):
    """Two model nodes show one case at a time. All cases wait in one archive, since a scene of hundreds is slow."""

    kind = "review"

    @classmethod
    def add(cls, cohort: Cohort, settings: RepairSettings, outcome: Reviewed) -> "Review":
        with in_folder(name := unique_name(_("Review"))):
            review = cls.create(name)
            review.set_settings(settings)
            review.set("finding", outcome.finding)
            review.set("cases", outcome.cases)
            review.refer("archive", store_bytes(_("{name} repairs").format(name=name), outcome.archive))
            review.refer("table", add_table(_("{name} cases").format(name=name), _columns(outcome.cases)))
            review.keep_report(outcome.page)
            review.refer("colours", add_colours(_("{name} colours").format(name=name), DIVERGING))
            ranks = {case["name"]: rank for rank, case in enumerate(outcome.cases)}
            for member in cohort.members:
                review.refer(f"image{ranks[member.name]}", member.image)
            for role, title in (("before", _("{name} original")), ("after", _("{name} repaired"))):
                node = add_model(title.format(name=name), review._mesh(0, role))
                node.SetAttribute(OUTPUT, "true")
                review.refer(role, node)
        return review

    @property
    def cases(self) -> list[dict[str, Any]]:
        """The most suspect first. Each has a name, a suspicion, and changes as the library's Change describes them."""
        return self.get("cases")

    @property
    def decisions(self) -> dict[str, bool]:
        """By name: whether the repair was accepted. A repair that has not been rejected is applied."""
        return self.get("decisions", {})

    @property
    def accepted(self) -> list[str]:
        return [name for name, accepted in self.decisions.items() if accepted]

    @property
    def rejected(self) -> list[str]:
        return [name for name, accepted in self.decisions.items() if not accepted]

    @property
    def rankShown(self) -> int:
        return self.get("shown", 0)

    def decide(self, name: str, *, accept: bool) -> None:
        if name not in [case["name"] for case in self.cases]:
            raise InputError(_("this review has no such case"), _("Give a name from its table"), name)
        self.set("decisions", self.decisions | {name: accept})

    def select(self, rank: int) -> None:
        """Put a case into the two model nodes."""
        for role in ("before", "after"):
            self.part(role).SetAndObservePolyData(self._mesh(rank, role))
        self.set("shown", rank)

    def surface(self, rank: int, role: str) -> Surface:
        triangles = self._arrays["triangles"]
        return Surface(
            self._arrays[f"{rank}/{role}"], triangles[:, ::-1] if self.cases[rank]["mirrored"] else triangles
        )

    def distances(self, rank: int) -> np.ndarray:
        return self._arrays[f"{rank}/distance"]

    def ranksToCorrect(self) -> list[int]:
        rejected = self.rejected
        return [rank for rank, case in enumerate(self.cases) if case["changes"] and case["name"] not in rejected]

    def addCorrected(self, rank: int) -> Node:
        """A segmentation or, for a case that came as a mesh, a model."""
        case = self.cases[rank]
        name = unique_name(_("{name} corrected").format(name=case["name"]))
        if f"{rank}/labels" not in self._arrays:
            node = add_model(name, to_mesh(Surface(self._arrays[f"{rank}/points"], self._arrays[f"{rank}/triangles"])))
        else:
            layers = self._arrays[f"{rank}/labels"]
            grid = Grid(layers.shape[1:], self._arrays[f"{rank}/index_to_lps"])
            node = add_segmentation(
                name, [Part(**part) for part in case["parts"]], [Volume(one, grid) for one in layers]
            )
            if image := self.reference(f"image{rank}"):
                node.SetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole(), image.GetID())
        return node

    def _mesh(self, rank: int, role: str) -> Any:
        return to_mesh(self.surface(rank, role), **{DISTANCE: self.distances(rank)})

    @property
    def _arrays(self) -> Mapping[str, np.ndarray]:
        return stored_arrays(Stored.of(self.part("archive")))


def _columns(cases: list[dict[str, Any]]) -> dict[str, list]:
    return {
        "case": [case["name"] for case in cases],
        "suspicion": [case["suspicion"] for case in cases],
        "changes": [len(case["changes"]) for case in cases],
        "changed_mm3": [float(sum(change["volume_mm3"] for change in case["changes"])) for case in cases],
    }
