"""segment: a label map and a report for each scan."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from ... import io, shape
from ...errors import InputError
from ...io.cases.cohorts import partners
from ...io.outputs import shape_tables
from ...io.outputs.folder import OutputFolder
from ...io.paths import VOLUME_SUFFIXES, output_name
from ...io.raster.headers import check_same_space
from ...io.raster.volumes import LabelHeader, scans_in, write_labels
from ...io.writing import write_table, write_text
from ...progress import Progress
from ...report.html import count, described
from ...report.pictures import data_url
from ...report.shape.segmentation import segmentation_page, segmentation_views
from ..inputs import find_inputs
from ..options import add_model, add_output, add_scheduler, add_settings, lps_points, settings_from
from ..study import CaseSummary, Study

EXAMPLE = "kidney.npz new_scans/ -o segmented"
THUMBNAIL_SIDE = 96


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    text = "Scans: NIfTI, NRRD, MetaImage or a DICOM folder; a folder of scans; or a CSV list."
    parser.add_argument("inputs", nargs="+", type=Path, metavar="IMAGE", help=text)
    add_output(parser)
    add = parser.add_argument
    add("--point", nargs=3, type=float, metavar=("X", "Y", "Z"), help="Start from this point in the organ: LPS, mm.")
    corners = ("X0", "Y0", "Z0", "X1", "Y1", "Z1")
    add("--box", nargs=6, type=float, metavar=corners, help="Look only between these two corners: LPS, mm.")
    add("--ras", action="store_true", help="The point or box is RAS, as Slicer shows coordinates.")
    add("--series", metavar="TEXT", help="The series to read, where a DICOM folder holds several.")
    add(
        "--references", type=Path, metavar="DIR", help="Label maps, named like the scans, to score the results against."
    )
    add("--surfaces", action="store_true", help="Also write each fitted surface, with the model's points.")
    add_scheduler(parser)
    add_settings(parser, shape.SegmentationSettings)


def run(arguments: Namespace) -> int:
    cases = find_inputs(arguments.inputs, scans_in)
    if arguments.references:
        references = partners(cases, arguments.references, VOLUME_SUFFIXES)
        if not any(references):
            raise InputError("it has no file that is named like a scan", "Rename them", arguments.references)
        cases = [replace(case, reference=path or case.reference) for case, path in zip(cases, references, strict=True)]
    inputs = [arguments.model, *arguments.inputs, *(path for case in cases for path in (*case.sources, case.reference))]
    folder = OutputFolder.at(arguments.output, inputs, arguments.overwrite)
    work = Work(
        arguments.model.absolute(),
        folder.fingerprint([arguments.model]),
        settings_from(arguments, shape.SegmentationSettings),
        lps_points(arguments.point, arguments.ras),
        lps_points(arguments.box, arguments.ras),
        arguments.series,
        arguments.surfaces,
        alone=len(cases) == 1,
    )
    if work.model().appearance is None:
        raise InputError("this model has not learned from images", "Build it again with --images", arguments.model)
    study = Study("segment", work, folder)
    outcomes = study.run(cases, arguments.scheduler)
    done = [outcome.result.columns for outcome in outcomes if not outcome.status]
    finding = f"Found the organ in {sum(columns['found'] for columns in done)} of {count(len(done), 'scan')}."
    if dice := [value for columns in done for name, value in columns.items() if name.startswith("dice ")]:
        finding += f" Mean Dice against the references: {np.mean(dice):.3f}."
    return study.close(outcomes, finding, f"Segmentation study of {len(cases)} scans", described(work.settings))


@dataclass(frozen=True)
class Work:
    model_path: Path
    model_fingerprint: str
    settings: shape.SegmentationSettings
    point_lps: list | None
    box_lps: list | None
    series: str | None
    surfaces: bool
    alone: bool

    def model(self) -> shape.ShapeModel:
        return _loaded(self.model_path, self.model_fingerprint)

    def other_inputs(self, case: io.CaseFiles) -> list[Path | None]:
        return [case.reference]

    def outputs(self, case: io.CaseFiles) -> list[str]:
        """The label map and the page."""
        return [output_name(case.name, case.path), "report.html" if self.alone else f"reports/{case.name}.html"]

    def compute(self, case: io.CaseFiles, progress: Progress) -> Callable[[Path], CaseSummary]:
        model, image = self.model(), io.read_volume(case.sources, self.series)
        if case.reference:
            check_same_space(case.path, case.reference)
        point, box = self.point_lps and np.array(self.point_lps[0]), self.box_lps and np.array(self.box_lps)
        fit = shape.segment(model, image, self.settings, point_lps=point, box_lps=box, progress=progress)
        segmented = shape.Case(case.name, model.parts, (fit.labels,))
        reference = io.read_case(case.reference) if case.reference else None
        scores = shape.compare(segmented, reference) if reference else ()
        modelled = {(part.name, part.value) for part in model.parts}
        overlaps = [score for score in scores if (score.name, score.value) in modelled]
        columns = shape_tables.segmentation_columns(fit, model.parts, overlaps)

        def write(draft: Path) -> CaseSummary:
            labels, page = self.outputs(case)
            write_labels(draft / labels, LabelHeader(model.parts, fit.labels.voxels.dtype), [fit.labels])
            if self.surfaces and fit.found:
                surface = shape.Surface(fit.points, model.triangles[:, ::-1] if fit.mirrored else model.triangles)
                data = shape_tables.label_data(model.parts, model.part_of_point)
                io.write_mesh(draft / f"{case.name}.vtp", surface, data)
            if self.alone:
                write_table(draft / "summary.csv", [{"case": case.name, **columns, "finding": fit.finding}])
            (draft / page).parent.mkdir(exist_ok=True)
            write_text(
                draft / page, segmentation_page(fit, image, model, self.settings, case.name, overlaps, reference)
            )
            thumbnail = segmentation_views(fit, image, model, THUMBNAIL_SIDE, reference)[0][1]
            dice = {"Dice": float(np.mean([overlap.dice for overlap in overlaps]))} if overlaps else {}
            return CaseSummary(fit.finding, columns, page, data_url(thumbnail), dice | {"Quality": float(fit.quality)})

        return write


@lru_cache(maxsize=1)
def _loaded(path: Path, fingerprint: str) -> shape.ShapeModel:
    """Once in each process, however many scans it is given."""
    return io.load_model(path)
