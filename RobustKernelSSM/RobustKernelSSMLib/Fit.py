"""A scan's segmentation by a model."""

from slicer.i18n import tr as _

from robustanatomy.scene.nodes import Node, in_folder, unique_name
from robustanatomy.scene.records import Result
from robustanatomy.scene.segments import add_segmentation
from robustanatomy.shape import Part, Segmentation, SegmentationSettings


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
