from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from robustanatomy import io, shape
from robustanatomy.errors import InputError
from robustanatomy.scene import space, views
from robustanatomy.scene.background.tasks import Run, Task, run_and_wait
from robustanatomy.scene.meshes import add_model, to_mesh, world_surface
from robustanatomy.scene.nodes import Node, all_or_nothing, in_folder, unique_name
from robustanatomy.scene.records import Record
from robustanatomy.scene.segments import add_segmentation, world_case
from robustanatomy.scene.tables import add_table
from robustanatomy.scene.volumes import add_volume, world_scan

from . import Display, StudyWork, Work
from .Cohorts import Cohort, CohortSource, ImageSource
from .Fit import Fit
from .Model import Model
from .Review import Review
from .Study import Study
from .Subjects import Subjects, TableSource


class RobustKernelSSMLogic(ScriptedLoadableModuleLogic):
    """Nodes in, new nodes out. Calls that take `run` wait and return their result, unless a panel passes its own."""

    showCase = staticmethod(Display.showCase)
    showModel = staticmethod(Display.showModel)
    showFit = staticmethod(Display.showFit)
    showStudy = staticmethod(Display.showStudy)

    def loadSample(self, count: int = 12) -> tuple[list[Node], Node]:
        """Generated segmentations with their scans, and one more scan to segment. The panel selects them."""
        cases: list[Any] = shape.sample_cases(count + 1)
        nodes: list[Node] = []
        with in_folder(unique_name(_("Sample cohort"))):
            for case in cases[:-1]:
                node = add_segmentation(unique_name(case.name), case.parts, case.labels)
                node.SetReferenceImageGeometryParameterFromVolumeNode(add_volume(f"{node.GetName()}_image", case.image))
                node.SetDisplayVisibility(False)
                nodes.append(node)
        scan = add_volume(unique_name(_("Sample scan")), cases[-1].image)
        parameters = Record(self.getParameterNode())
        parameters.set("source", 0)
        parameters.refer("cases", *nodes)
        parameters.refer("volume", scan)
        views.show_in_usual_views(scan)
        return nodes, scan

    def loadMeshes(self, paths: Sequence[Path]) -> list[Node]:
        """A model node for each file. The panel selects them; only the first is shown, since they overlap."""
        with all_or_nothing():
            nodes = _addSurfaces(_("Sample meshes"), {path.stem: io.read_mesh(path)[0] for path in paths})
        for node in nodes[1:]:
            node.SetDisplayVisibility(False)
        parameters = Record(self.getParameterNode())
        parameters.set("source", 0)
        parameters.refer("cases", *nodes)
        views.leave_our_layout()
        views.look_at(views.USUAL_3D, world_surface(nodes[0]).points)
        return nodes

    def loadSampleStudy(self, count: int = 24) -> tuple[list[Node], Node]:
        """Generated bones, of which the patients' are swollen, and their table. The panel selects them."""
        cases, columns = shape.sample_study(count)
        with in_folder(unique_name(_("Sample study"))):
            nodes = [add_segmentation(unique_name(case.name), case.parts, case.labels) for case in cases]
            table = add_table(_("Sample subjects"), {"case": [node.GetName() for node in nodes], **columns})
        for node in nodes:
            node.SetDisplayVisibility(False)
        parameters = Record(self.getParameterNode())
        for name, value in {"source": 0, "studyShapes": 0, "studyTest": "group", "studyAdjust0": "age"}.items():
            parameters.set(name, value)
        parameters.refer("cases", *nodes)
        parameters.refer("covariates", table)
        return nodes, table

    def check(self, cohort: CohortSource, images: ImageSource = True, *, run: Run = run_and_wait) -> list[Work.Checked]:
        """Each case's name, its image's name, and sentences on what would get in the way of a run."""
        return run(Task(Cohort.of(cohort, images).check(), list))

    def correspond(
        self,
        cohort: CohortSource,
        settings: shape.CorrespondenceSettings = shape.CorrespondenceSettings(),  # noqa: B008 - frozen
        *,
        run: Run = run_and_wait,
    ) -> list[Node]:
        """A model node on each case, all with the same anatomy at the same point number."""

        def fill(found: shape.Cohort) -> list[Node]:
            surfaces = map(found.surface, range(len(found.names)))
            return _addSurfaces(_("Corresponded"), dict(zip(found.names, surfaces, strict=True)))

        chosen = Cohort.of(cohort, False)
        return run(Task(partial(Work.correspond, chosen.cases(withImages=False), settings), fill, chosen.nodes))

    def recover(self, nodes: Sequence[Node], method: str = "robust", *, run: Run = run_and_wait) -> list[Node]:
        """Model nodes whose points already correspond, without their damage."""
        members = Cohort.of(nodes, False).members
        surfaces = [world_surface(node) for node in nodes]
        if len({len(surface.points) for surface in surfaces}) != 1:
            raise InputError(_("these models do not have the same points"), _("Put them in correspondence first"))

        def fill(points: np.ndarray) -> list[Node]:
            recovered = zip(members, points, surfaces, strict=True)
            return _addSurfaces(_("Recovered"), {one.name: shape.Surface(p, s.triangles) for one, p, s in recovered})

        points = np.stack([surface.points for surface in surfaces])
        return run(Task(partial(Work.recover, points, surfaces[0].triangles, method), fill, tuple(nodes)))

    def review(
        self,
        cohort: CohortSource,
        images: ImageSource = True,
        settings: shape.RepairSettings = shape.RepairSettings(),  # noqa: B008 - frozen
        *,
        run: Run = run_and_wait,
    ) -> Review:
        """Rank the cases, and propose repairs. Images are only shown behind them."""
        chosen = Cohort.of(cohort, images)
        work = partial(Work.review, chosen.cases(withImages=False), settings)
        return run(Task(work, partial(Review.add, chosen, settings), chosen.nodes))

    def createCorrected(self, review: Review) -> list[Node]:
        """A new node for each changed case whose repair has not been rejected.

        All start hidden, or each would be drawn over every other case's scan.
        """
        with all_or_nothing(), in_folder(unique_name(_("Corrected cases"))):
            nodes = [review.addCorrected(rank) for rank in review.ranksToCorrect()]
        for node in nodes:
            node.SetDisplayVisibility(False)
        return nodes

    def buildModel(
        self,
        cohort: CohortSource,
        images: ImageSource = True,
        settings: shape.ModelSettings = shape.ModelSettings(),  # noqa: B008 - frozen
        review: Review | None = None,
        *,
        run: Run = run_and_wait,
    ) -> Model:
        """Cases whose repair was rejected in the review are used as they are."""
        chosen = Cohort.of(cohort, images)
        work = partial(Work.buildModel, chosen.cases(withImages=True), settings, review.rejected if review else ())
        return run(Task(work, partial(Model.add, _("Shape model")), chosen.nodes))

    def saveModel(self, model: Model, path: str | Path) -> None:
        io.write_whole(path, model.file)

    def loadModel(self, path: str | Path) -> Model:
        with all_or_nothing():
            return Model.add(Path(path).stem, io.model_bytes(io.load_model(path)))

    def createModeShapes(self, model: Model, modes: int = 3) -> list[Node]:
        """The mean shape, then each of the first modes at both ends of its range. All start hidden."""
        shapes = model.shapeModel
        with all_or_nothing(), in_folder(unique_name(_("Mode shapes")), beside=model.node):
            nodes = [model.addShape(unique_name(_("Mean shape")), shapes.mean)]
            for mode in range(min(modes, shapes.mode_count)):
                for weight in (-shapes.mode_limit, shapes.mode_limit):
                    name = _("Mode {number} at {weight} SD").format(number=mode + 1, weight=f"{weight:+.2g}")
                    nodes.append(model.addShape(unique_name(name), shapes.shape_at([0.0] * mode + [weight])))
        for node in nodes:
            node.SetDisplayVisibility(False)
        return nodes

    def backProject(self, model: Model, cohort: CohortSource, *, run: Run = run_and_wait) -> list[Node]:
        """For each case, a model node of the plausible shape nearest to it, in the same place."""
        chosen = Cohort.of(cohort, False)
        work = partial(Work.project, model.file, chosen.cases(withImages=False))
        return run(Task(work, partial(_addSurfaces, _("Projected")), chosen.nodes))

    def evaluate(
        self,
        model: Model,
        settings: shape.EvaluationSettings = shape.EvaluationSettings(),  # noqa: B008 - frozen
        references: CohortSource | None = None,
        *,
        run: Run = run_and_wait,
    ) -> Node:
        """A table of the curves; their charts join the model's. References are clean cases under the same names."""
        clean = Cohort.of(references or (), False)
        work = partial(Work.evaluate, model.file, settings, clean.cases(withImages=False))
        return run(Task(work, lambda outcome: model.addEvaluation(*outcome), (model.node, *clean.nodes)))

    def loadCovariates(self, path: str | Path, source: Model | CohortSource) -> tuple[Node, tuple[str, ...]]:
        """A table node with a row for each case, and remarks. Slicer's own reader takes only plain CSV."""
        names = Subjects.of(source).names
        found = io.read_covariates(path, names)
        columns = {heading: cells for heading, cells in found.columns.items() if heading != "case"}
        table = add_table(Path(path).stem, {"case": names, **columns})
        table.SetLocked(False)
        return table, found.notes

    def study(
        self,
        source: Model | CohortSource,
        table: TableSource,
        question: shape.Question,
        settings: shape.StatisticsSettings = shape.StatisticsSettings(),  # noqa: B008 - frozen
        review: Review | None = None,
        *,
        run: Run = run_and_wait,
    ) -> Study:
        """Shapes are used as they were given, but for the repairs that were expressly accepted in the review."""
        if not (question.test or question.cases):
            raise InputError(_("there is no question"), _("Choose a column to test, or one case"))
        subjects = Subjects.of(source, question.test)
        if review:  # with its settings, the repairs are those that the user saw
            accepted = [name for name in review.accepted if name in subjects.names]
            question = replace(question, accept=[*question.accept, *accepted])
            settings = replace(settings, **asdict(review.settings(shape.RepairSettings)))
        work = partial(StudyWork.study, subjects.shapes(), subjects.covariates(table), question, settings)
        return run(Task(work, partial(Study.add, settings), subjects.nodes))

    def exportStudy(self, study: Study, path: str | Path, *, run: Run = run_and_wait) -> Path:
        """A .zip of the files that the command writes, with the points in every format."""

        def write(archive: bytes) -> Path:
            io.write_whole(path, archive)
            return Path(path)

        return run(Task(partial(StudyWork.export, study.archive), write, (study.node,)))

    def segment(
        self,
        model: Model,
        volume: Node,
        start: Node | None = None,
        settings: shape.SegmentationSettings = shape.SegmentationSettings(),  # noqa: B008 - frozen
        *,
        run: Run = run_and_wait,
    ) -> Fit:
        """Start is a point list whose last point is within the organ, or a markups ROI round it."""
        work = partial(Work.segment, model.file, world_scan(volume), settings, _start(start))
        return run(Task(work, partial(Fit.add, volume, model.shapeModel.parts, settings), (model.node, volume)))

    def compare(self, segmentation: Node, reference: Node, *, run: Run = run_and_wait) -> Node:
        """A table of each segment's Dice, Hausdorff distance and volumetric similarity."""

        def fill(overlaps: tuple[shape.Overlap, ...]) -> Node:
            measures = ("dice", "hausdorff_mm", "volumetric_similarity")
            columns = {name: [getattr(one, name) for one in overlaps] for name in measures}
            name = unique_name(_("{name} overlap").format(name=segmentation.GetName()))
            return add_table(name, {"segment": [shape.Part(one.name, one.value).title for one in overlaps], **columns})

        work = partial(Work.compare, world_case(segmentation), world_case(reference))
        return run(Task(work, fill, (segmentation, reference)))

    def placeStart(self, className: str) -> Node:
        """A new point list or ROI, which the next click in a view places."""
        markups = slicer.modules.markups.logic()
        node = markups.AddNewMarkupsNode(className, unique_name(_("Start")))
        markups.SetActiveList(node)
        # The logic's StartPlaceMode would go back to placing a point list.
        slicer.app.applicationLogic().GetInteractionNode().SwitchToSinglePlaceMode()
        return node


def _addSurfaces(title: str, surfaces: dict[str, shape.Surface]) -> list[Node]:
    with in_folder(unique_name(title)):
        return [add_model(name, to_mesh(surface)) for name, surface in surfaces.items()]


def _start(markups: Node | None) -> dict[str, Any]:
    if not markups:
        return {}
    if markups.IsA("vtkMRMLMarkupsROINode"):
        return {"box_lps": space.lattice(space.box_grid(markups), 2)}
    if not len(points := space.control_points(markups)):
        raise InputError(_("it has no point yet"), _("Click within the organ, or choose None"), markups.GetName())
    return {"point_lps": points[-1]}
