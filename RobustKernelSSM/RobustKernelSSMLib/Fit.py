"""A scan's segmentation by a model, and its agreement with a reference."""

import numpy as np
from slicer.i18n import tr as _

from robustanatomy.errors import InputError
from robustanatomy.geometry import Volume
from robustanatomy.scene.nodes import Node, in_folder, unique_name
from robustanatomy.scene.records import Result
from robustanatomy.scene.segments import add_segmentation, world_case
from robustanatomy.shape import Case, Part, Segmentation, SegmentationSettings


class Fit(Result):
    kind = "fit"

    @classmethod
    def add(
        cls, scan: Node, parts: tuple[Part, ...], settings: SegmentationSettings, outcome: tuple[Segmentation, str]
    ) -> "Fit":
        found, page = outcome
        with in_folder(name := unique_name(_("{name} fit").format(name=scan.GetName()))):
            fit = cls.create(name)
            fit.set_settings(settings)
            for key in ("finding", "found", "quality"):
                fit.set(key, getattr(found, key))
            fit.refer("scan", scan)
            fit.keep_report(page)
            if found.found:
                fit.set("bounds", [found.points.min(axis=0), found.points.max(axis=0)])
                oneLayer = [Part(part.name, part.value, part.colour) for part in parts]
                title = unique_name(_("{name} segmentation").format(name=scan.GetName()))
                node = add_segmentation(title, oneLayer, [found.labels])
                node.SetNodeReferenceID(node.GetReferenceImageGeometryReferenceRole(), scan.GetID())
                fit.refer("segmentation", node)
        return fit

    @property
    def segmentation(self) -> Node | None:
        """None if the organ was not found."""
        return self.reference("segmentation")

    @property
    def quality(self) -> float:
        return self.get("quality")


def maskPairs(node: Node, referenceNode: Node) -> dict[str, tuple[Volume, Volume]]:
    """The mask of each segment and that of its reference: by name if any names agree, else by label value."""
    result, reference = world_case(node), world_case(referenceNode)
    for key in (lambda part: part.name.strip().casefold(), lambda part: part.value):
        others = {key(part): part for part in reference.parts if key(part)}
        if matched := [part for part in result.parts if key(part) in others]:
            return {part.title: (_mask(result, part), _mask(reference, others[key(part)])) for part in matched}
    cause = _("none of its segments has the name or value of one in {name}").format(name=result.name)
    raise InputError(cause, _("Name the segments alike"), reference.name)


def _mask(case: Case, part: Part) -> Volume:
    if not case.labels:
        raise InputError(_("it holds no labels"), _("Give a segmentation or a label map"), case.name)
    return Volume(case.mask(part).view(np.uint8), case.labels[part.layer].grid)
