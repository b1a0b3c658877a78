"""A shape model in the scene: its file, a model node that the sliders move, and its charts."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from slicer.i18n import tr as _

from robustanatomy import io
from robustanatomy.errors import InputError
from robustanatomy.io.outputs import shape_tables
from robustanatomy.scene.meshes import add_model, move_points, to_mesh
from robustanatomy.scene.nodes import OUTPUT, Node, Stored, in_folder, store_bytes, unique_name
from robustanatomy.scene.records import Result
from robustanatomy.scene.segments import colour_of
from robustanatomy.scene.tables import add_chart, add_series, add_table, as_columns
from robustanatomy.shape import Evaluation, ShapeModel, Surface

COLOURS = "Colours"


class Model(Result):
    kind = "model"

    @classmethod
    def add(cls, name: str, file: bytes) -> "Model":
        with in_folder(name := unique_name(name)):
            model = cls.create(name)
            model.refer("file", store_bytes(_("{name} file").format(name=name), file))
            shapes = model.shapeModel
            model.set("finding", " ".join([shapes.finding, *shapes.notes]))
            model.refer("shape", model.addShape(_("{name} shape").format(name=name), shapes.mean))
            model._addScores()
        return model

    @property
    def file(self) -> bytes:
        return Stored.of(self.part("file")).read()

    @property
    def shapeModel(self) -> ShapeModel:
        """The library's model."""
        return _opened(Stored.of(self.part("file")))

    @property
    def shapeNode(self) -> Node:
        return self.part("shape")

    @property
    def weights(self) -> list[float]:
        """How far along each mode shapeNode is, in standard deviations."""
        weights = self.get("weights", [])
        return weights + [0.0] * (self.shapeModel.mode_count - len(weights))

    def setWeights(self, weights: Sequence[float]) -> None:
        shapes = self.shapeModel
        if len(weights) > shapes.mode_count or not np.isfinite(weights).all():
            remedy = _("Give at most {count} numbers").format(count=shapes.mode_count)
            raise InputError(_("these weights do not fit the model"), remedy, self.name)
        move_points(self.shapeNode.GetPolyData(), Surface(shapes.shape_at(weights), shapes.triangles))
        self.set("weights", [float(weight) for weight in weights])

    def addShape(self, name: str, points: np.ndarray) -> Node:
        """A model node with the points of a shape, in the colours of the parts."""
        shapes = self.shapeModel
        colours = np.rint(255 * np.array([colour_of(part) for part in shapes.parts]))[shapes.part_of_point]
        node = add_model(name, to_mesh(Surface(points, shapes.triangles), **{COLOURS: colours.astype(np.uint8)}))
        node.SetAttribute(OUTPUT, "true")
        display = node.GetDisplayNode()
        display.SetActiveScalarName(COLOURS)
        display.SetScalarRangeFlag(display.UseDirectMapping)
        display.SetScalarVisibility(True)
        return node

    def addEvaluation(self, evaluation: Evaluation, page: str) -> Node:
        """Returns the table of the curves. Earlier evaluations stay in their folders."""
        with in_folder(name := unique_name(_("Evaluation")), beside=self.node):
            longest = max((one.modes for one in evaluation.methods), key=len)
            measures = {
                "generalisation_mm": (_("Generalisation"), _("Error on an unseen shape (mm)")),
                "specificity_mm": (_("Specificity"), _("Distance to the nearest real shape (mm)")),
                "compactness": (_("Compactness"), _("Share of the variance")),
            }
            columns = {"modes": longest}
            for one in evaluation.methods:
                padding = np.full(len(longest) - len(one.modes), np.nan)
                columns |= {f"{one.method}_{key}": np.append(getattr(one, key), padding) for key in measures}
            table = add_table(name, columns)
            charts = []
            for key, (title, axis) in measures.items():
                series = [add_series(table, "modes", f"{one.method}_{key}", one.method) for one in evaluation.methods]
                charts.append(add_chart(title, _("Modes"), axis, series))
            add_table(_("{name} cases").format(name=name), as_columns(shape_tables.scores(evaluation)))
            self.refer("charts", *self.references("scoreChart"), *charts)
            self.set("evaluationFinding", evaluation.finding)
            self.keep_report(page)
        return table

    def _addScores(self) -> None:
        shapes = self.shapeModel
        scores = {f"mode_{mode + 1}": values for mode, values in enumerate(shapes.scores.T)}
        table = add_table(_("{name} scores").format(name=self.name), {"case": shapes.names, **scores})
        self.refer("scores", table)
        second = min(2, shapes.mode_count)
        series = add_series(table, "mode_1", f"mode_{second}", _("Cases"), dots=True, labels="case")
        axis = _("Mode {number} (standard deviations)")
        self.refer("scoreChart", add_chart(_("Scores"), axis.format(number=1), axis.format(number=second), [series]))
        self.add_charts(self.part("scoreChart"))


@lru_cache(maxsize=1)
def _opened(file: Stored) -> ShapeModel:
    return io.model_from_bytes(file.read())
