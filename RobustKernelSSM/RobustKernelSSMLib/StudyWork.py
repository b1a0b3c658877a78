"""What the child process does for a study. Nothing here knows Slicer."""

from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from robustanatomy import io, shape
from robustanatomy.io.outputs import statistics as outputs
from robustanatomy.io.outputs.landmarks import FORMATS, write_points
from robustanatomy.io.writing import write_text
from robustanatomy.parallel import run_all
from robustanatomy.progress import Progress, portion
from robustanatomy.report.shape.statistics import statistics_figures, statistics_page

from .Work import READING_SHARE

Shapes = list[shape.Case] | list[io.CaseFiles] | bytes  # the last is a model's file


@dataclass(frozen=True)
class Studied:
    finding: str
    maps: list[dict[str, Any]]  # each has a name, the labels of its two ends, and a covariate's values there
    tests: list[dict[str, Any]]
    scores: list[dict[str, Any]]
    classes: dict[str, list[int]]  # the rows of the scores that share a colour
    archive: bytes  # an .npz; the names of a map's arrays start with its number
    page: str


def study(
    shapes: Shapes,
    covariates: io.Covariates,
    question: shape.Question,
    settings: shape.StatisticsSettings,
    progress: Progress,
) -> Studied:
    source: Any = (
        io.model_from_bytes(shapes)
        if isinstance(shapes, bytes)
        else run_all(_case, cast(list[Any], shapes), "Reading", portion(progress, 0, READING_SHARE))
    )
    result = shape.study(source, covariates.columns, question, settings, progress=portion(progress, READING_SHARE, 0.9))
    result, sample = replace(result, notes=(*result.notes, *covariates.notes)), result.sample
    progress("Drawing the result", 0.9)
    figures = statistics_figures(result)
    page = statistics_page(result, figures)
    with TemporaryDirectory() as folder:
        outputs.write_statistics(Path(folder), result, [(one.title, one.picture) for one in figures])
        write_text(Path(folder) / "report.html", page)
        files = np.frombuffer(_zipped(Path(folder)), np.uint8)
    arrays: dict[str, Any] = {"files": files, "names": np.array(sample.names), "triangles": sample.triangles}
    arrays |= {"aligned": result.aligned} | ({"unaligned": sample.points} if sample.placed else {})
    maps = _maps(result)
    for number, (_, own) in enumerate(maps):
        arrays |= {f"{number}/{name}": values for name, values in own.items()}
    single = {name: one.astype(np.float32) for name, one in arrays.items() if one.dtype.kind == "f"}
    np.savez(archive := BytesIO(), **(arrays | single))
    classes = {title: np.flatnonzero(own).tolist() for title, own in result.classes.items()}
    tables = list(outputs.tests(result)), list(outputs.scores(result))
    return Studied(result.finding, [about for about, _ in maps], *tables, classes, archive.getvalue(), page)


def export(archive: bytes, progress: Progress) -> bytes:
    """A .zip of the command's files, with the points in every format."""
    arrays = np.load(BytesIO(archive))
    with TemporaryDirectory() as folder:
        progress("Writing", 0)
        write_points(Path(folder), FORMATS, arrays["names"].tolist(), arrays["aligned"], arrays.get("unaligned"))
        progress("Writing", 0.5)
        return _zipped(Path(folder), arrays["files"].tobytes())


def _case(one: shape.Case | io.CaseFiles) -> shape.Case:
    return one if isinstance(one, shape.Case) else replace(one, image=None).read()


def _maps(result: shape.Statistics) -> list[tuple[dict[str, Any], dict[str, np.ndarray]]]:
    about: dict[str, Any]
    maps = []
    for test in result.tests[:1]:
        values = None if test.groups else [test.design.term.values.min(), test.design.term.values.max()]
        for at, contrast in enumerate(test.contrasts, 1):
            about = {"name": contrast.name, "ends": [test.labels[0], test.labels[at]], "term": test.term}
            data = {name: one for name, one in outputs.map_data(test, contrast).items() if one.ndim == 1}
            maps.append((about | {"values": values}, data | {"ends": test.stages[[0, at]]}))
    for one in result.deviations:
        about = {"name": one.name, "ends": ["normal", one.name], "term": "", "values": None}
        maps.append((about, outputs.deviation_data(one) | {"ends": np.array([one.expected, one.surface.points])}))
    return maps


def _zipped(folder: Path, start: bytes = b"") -> bytes:
    with ZipFile(buffer := BytesIO(start), "a", ZIP_DEFLATED, compresslevel=1) as archive:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            archive.write(path, path.relative_to(folder))
    return buffer.getvalue()
