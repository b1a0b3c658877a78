"""Correspondence, judged by how well each femur's published landmarks follow from those of the other femurs."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from robustanatomy import shape
from robustanatomy.geometry.mesh import lengths, search_tree

from .harness import Row, timed
from .shape_data import read

POINTS = 10_000


def run(data: Path) -> Iterator[Row]:
    cases = read(data, "femurs/meshes")
    ours = timed(lambda: shape.correspond(cases, shape.CorrespondenceSettings(points=POINTS)))
    shapes = ours.result.points
    marks = np.array([_landmarks(data / f"shapes/femurs/landmarks/{case.name}.mrk.json") for case in cases])
    nearest = np.array([search_tree(points).query(own)[1] for points, own in zip(shapes, marks, strict=True)])
    predicted = [points[np.delete(nearest, case, axis=0)].mean(axis=0) for case, points in enumerate(shapes)]
    errors = lengths(np.array(predicted) - marks)
    accuracy = f"median error {np.median(errors):.1f} mm, {np.median(errors, axis=1).max():.1f} mm in the worst femur"
    yield Row(f"Match {len(cases)} femurs with {marks.shape[1]} landmarks", accuracy, ours)


def _landmarks(path: Path) -> list[list[float]]:
    """From a Slicer point list in LPS."""
    (markup,) = json.loads(path.read_text(encoding="utf-8"))["markups"]
    return [point["position"] for point in markup["controlPoints"]]
