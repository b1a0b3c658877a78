"""decompose: events, curves, sequences for Slicer and a report, for each clip."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ... import io, motion
from ...errors import InputError
from ...io.cases.globs import joined_folders
from ...io.cine.reading import clips_in
from ...io.outputs import motion_tables, sequences
from ...io.outputs.folder import OutputFolder
from ...io.raster.headers import check_same_space
from ...io.writing import write_text
from ...progress import Progress, portion
from ...report.html import count, described
from ...report.motion.comparison import analyse_both
from ...report.motion.movies import Movies
from ...report.motion.page import motion_page, motion_picture
from ...report.motion.panels import Panels
from ...report.pictures import data_url
from ..inputs import find_inputs
from ..options import add_output, add_scheduler, add_settings, lps_points, settings_from
from ..study import CaseSummary, Study

EXAMPLE = "heart.seq.nrrd -o heart_motion"
PAGE = "report.html"
PUBLISHED = "paper"
THUMBNAIL_HEIGHT = 80


def configure(parser: ArgumentParser) -> None:
    text = "Clips: DICOM, NIfTI, NRRD, TIFF, video or numbered pictures; a folder of clips; or a CSV list."
    parser.add_argument("inputs", nargs="+", type=Path, metavar="INPUT", help=text)
    add_output(parser)
    add = parser.add_argument
    add("--region", type=Path, metavar="FILE", help="A label map or picture: only what it marks is analysed.")
    add("--labels", type=Path, metavar="FILE", help="Labels on one frame, to carry through the clip and measure.")
    text = "A point to follow, in LPS mm; give it again for each further one."
    add("--point", nargs=3, type=float, action="append", metavar=("X", "Y", "Z"), help=text)
    add("--ras", action="store_true", help="The points are RAS, as Slicer shows coordinates.")
    add("--label-frame", type=int, metavar="N", help="The frame that the labels and points lie on. By default, 0.")
    text = "Also run the paper's method: the report shows both, and its own files go into the folder paper."
    add("--compare", action="store_true", help=text)
    add("--stabilise", action="store_true", help="Also write the clip with its motion taken out.")
    add("--strain-maps", action="store_true", help="Also write sequences of size change, strain and distortion.")
    add("--no-sequences", action="store_true", help="Write the tables and the report alone, which take little room.")
    add_scheduler(parser)
    add_settings(parser, motion.MotionSettings)
    add_settings(parser, io.CineChoices, "reading")


def run(arguments: Namespace) -> int:
    if arguments.compare and arguments.method != motion.MotionSettings.method:
        raise InputError("--compare runs the default method and the paper's", "Leave out --method or --compare")
    cases = joined_folders(find_inputs(arguments.inputs, (lambda _: []) if arguments.series else clips_in))
    work = Work(
        settings_from(arguments, motion.MotionSettings),
        settings_from(arguments, io.CineChoices),
        arguments.region and arguments.region.absolute(),
        arguments.labels and arguments.labels.absolute(),
        arguments.label_frame,
        lps_points(arguments.point, arguments.ras),
        arguments.stabilise,
        arguments.strain_maps,
        compare=arguments.compare,
        with_sequences=not arguments.no_sequences,
        own_folders=len(cases) > 1,
    )
    inputs = [*arguments.inputs, *(path for case in cases for path in (case.path, *work.other_inputs(case)))]
    study = Study("decompose", work, OutputFolder.at(arguments.output, inputs, arguments.overwrite))
    outcomes = study.run(cases, arguments.scheduler, in_turn=True)
    done = [outcome.result.columns for outcome in outcomes if not outcome.status]
    events = [columns["events"] for columns in done if columns["events"]]
    found = f"{count(sum(events), 'event')} in {len(events)} of" if events else "No events in"
    finding = f"{found} {count(len(done), 'analysed clip')}."
    if unjudged := sum(not motion.Verdict(columns["verdict"]).judged for columns in done):
        finding += f" {unjudged} had too few cycles or no motion."
    if doubted := sum(columns["doubtful_frames"] > 0 for columns in done):
        finding += f" Tracking is doubtful in some frames of {doubted}."
    return study.close(outcomes, finding, f"Motion study of {len(cases)} clips", described(work.settings))


@dataclass(frozen=True)
class Work:
    settings: motion.MotionSettings
    choices: io.CineChoices
    region: Path | None
    labels: Path | None
    label_frame: int | None
    points_lps: list | None
    stabilise: bool
    strain_maps: bool
    compare: bool
    with_sequences: bool
    own_folders: bool

    def other_inputs(self, case: io.CaseFiles) -> list[Path | None]:
        return [self.region, case.reference or self.labels]

    def outputs(self, case: io.CaseFiles) -> list[str]:
        names = (PAGE, *motion_tables.FILES, *(sequences.FILES if self.with_sequences else ()))
        names += tuple(f"{PUBLISHED}/{name}" for name in names if self.compare)
        return [f"{case.name}/{name}" if self.own_folders else name for name in names]

    def compute(self, case: io.CaseFiles, progress: Progress) -> Callable[[Path], CaseSummary]:
        progress(f"Reading {case.name}", 0)
        analysis, *others = self._analyse(case, portion(progress, 0.05, 0.8))
        page = self.outputs(case)[0]

        def write(draft: Path) -> CaseSummary:
            progress(f"Writing {case.name}", 0.8)
            folder = (draft / page).parent
            published = self._write(folder / PUBLISHED, others[0], case.name) if others else None
            picture = motion_picture(self._write(folder, analysis, case.name, published))
            picture.save(folder / "overview.png", compress_level=1)
            picture.thumbnail((picture.width, THUMBNAIL_HEIGHT))
            return CaseSummary(analysis.finding, motion_tables.study_columns(analysis), page, data_url(picture))

        return write

    def _write(self, folder: Path, analysis: motion.CineAnalysis, name: str, published: Panels | None = None) -> Panels:
        folder.mkdir(parents=True, exist_ok=True)
        motion_tables.write_all(folder, analysis)
        if self.stabilise:
            sequences.write_sequence(folder / "stabilised.seq.nrrd", motion.stabilised(analysis), analysis.cine)
        if self.strain_maps:
            sequences.write_strain_maps(folder, analysis)
        movies = Movies.of(analysis)
        if self.with_sequences:
            sequences.write_results(folder, analysis, vars(movies))
        panels = Panels.of(analysis, movies)
        write_text(folder / PAGE, motion_page(analysis, name, panels, published))
        return panels

    def _analyse(self, case: io.CaseFiles, progress: Progress) -> tuple[motion.CineAnalysis, ...]:
        """The analysis and, to compare, that by the paper's method."""
        cine = io.read_cine(case.sources, self.choices)
        for drawn in filter(None, self.other_inputs(case)):
            check_same_space(case.path, drawn)
        region = io.read_cine_labels(self.region, cine)[0] != 0 if self.region else None
        labels, frame = None, self.label_frame
        if path := case.reference or self.labels:
            labels, frame = io.read_cine_labels(path, cine, self.label_frame)
        points = None if self.points_lps is None else np.array(self.points_lps)
        marks: dict[str, Any] = {"region": region, "labels": labels, "label_frame": frame, "points_lps": points}
        if self.compare:
            return analyse_both(cine, self.settings, progress, **marks)
        return (motion.analyse(cine, self.settings, progress=progress, **marks),)
