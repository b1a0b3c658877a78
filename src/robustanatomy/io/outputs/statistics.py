"""The results of a study as tables and meshes."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL.Image import Image

from ...shape import Contrast, Deviation, ShapeTest, Statistics, Surface
from ...shape.model.sizes import sizes_mm
from ..mesh.files import write_mesh
from ..paths import file_name, numbered_apart
from ..writing import write_table
from .shape_tables import Row, label_data

TESTS, SCORES = "tests.csv", "scores.csv"
MOST_SCORES, LONGEST_NAME = 100, 60


def write_statistics(folder: Path, result: Statistics, figures: Sequence[tuple[str, Image]]) -> None:
    """Each figure comes with its title."""
    sample = result.sample
    write_table(folder / SCORES, scores(result))
    meshes: list[tuple[str, str, Surface, dict[str, np.ndarray]]] = []
    if result.tests:
        write_table(folder / TESTS, tests(result))
        write_table(folder / "contrasts.csv", contrasts(result))
        test = result.tests[0]
        meshes += [("maps", one.name, test.mean, map_data(test, one)) for one in test.contrasts]
        stages = zip(test.labels, test.stages, strict=True)
        meshes += [("shapes", f"{test.term} {label}", Surface(own, sample.triangles), {}) for label, own in stages]
    if result.deviations:
        write_table(folder / "deviations.csv", deviations(result))
        meshes += [("deviations", one.name, one.surface, deviation_data(one)) for one in result.deviations]
    for name, (inner, _, surface, data) in zip(_file_names([mesh[1] for mesh in meshes]), meshes, strict=True):
        write_mesh(folder / inner / f"{name}.vtp", surface, data | label_data(sample.parts, sample.part_of_point))
    for name, (_, picture) in zip(_file_names([title for title, _ in figures]), figures, strict=True):
        (folder / "figures").mkdir(exist_ok=True)
        picture.save(folder / "figures" / f"{name}.png", dpi=(300, 300))


def _file_names(titles: Sequence[str]) -> list[str]:
    """Titles hold cells of the user's table, of any length."""
    return numbered_apart([file_name(title[:LONGEST_NAME].replace(" ", "_")) for title in titles])


def map_data(test: ShapeTest, contrast: Contrast) -> dict[str, np.ndarray]:
    data = _map_data(contrast, test.settings.alpha) | {"Shift": contrast.shift_mm}
    return data | ({"AnyGroupP": test.point_p} if len(test.contrasts) > 1 else {})


def deviation_data(deviation: Deviation) -> dict[str, np.ndarray]:
    return _map_data(deviation, deviation.alpha) | {"Z": deviation.z}


def _map_data(found: Contrast | Deviation, alpha: float) -> dict[str, np.ndarray]:
    significant = np.where(found.point_p <= alpha, found.outward_mm, 0)
    return {"Outward": found.outward_mm, "SignificantOutward": significant, "CorrectedP": found.point_p}


def tests(result: Statistics) -> Iterator[Row]:
    for number, test in enumerate(result.tests):
        separation = None if number else result.separation
        yield {
            "term": test.term,
            "p": test.p,
            "role": "adjusted for" if number else "tested",
            "kind": "groups" if test.groups else "number",
            "cases": len(test.names),
            "r_squared": test.r_squared,
            "chance_r_squared": test.chance_r_squared,
            "least_point_p": float(test.point_p.min()),
            "significant_share": test.significant_share(),
            "overall_p": test.overall_p,
            "size_p": test.size_p,
            "balanced_accuracy": separation and separation.balanced_accuracy,
            "auc": separation and separation.auc,
        }


def contrasts(result: Statistics) -> Iterator[Row]:
    for test in result.tests:
        for one in test.contrasts:
            yield {
                "term": test.term,
                "contrast": one.name,
                "p": one.p,
                "distance_mm": one.distance_mm,
                "most_outward_mm": float(one.outward_mm.max()),
                "most_inward_mm": float(one.outward_mm.min()),
                "significant_share": test.significant_share(one.point_p),
                "size_change": one.size_change,
                "size_p": one.size_p,
            }


def deviations(result: Statistics) -> Iterator[Row]:
    for one in result.deviations:
        at = np.abs(one.z).argmax()
        found = {"p": one.point_p[at], "z": one.z[at], "outward_mm": one.outward_mm[at]}
        yield {"case": one.name, "normal_cases": one.normal_count} | {key: float(v) for key, v in found.items()}


def scores(result: Statistics) -> Iterator[Row]:
    """A covariate whose heading is one of ours gets a number after it."""
    sample, assigned = result.sample, {}
    if separation := result.separation:
        groups = np.array(separation.groups)[separation.scores.argmax(axis=1)]
        assigned = dict(zip(result.tests[0].names, groups, strict=True))
    ours: dict[str, Sequence[object]] = {
        "left_out": [result.left_out.get(name, "") for name in sample.names],
        "repaired": [name in sample.repaired for name in sample.names],
        "mirrored": sample.mirrored.tolist(),
        **({"assigned_group": [str(assigned.get(name, "")) for name in sample.names]} if assigned else {}),
        "size_mm": sizes_mm(sample.points).tolist(),
        **{f"mode_{mode}_mm": own for mode, own in enumerate(result.scores_mm.T[:MOST_SCORES].tolist(), 1)},
    }
    theirs = {heading: cells for heading, cells in result.covariates.items() if tuple(cells) != sample.names}
    headings = numbered_apart(["case", *ours, *theirs])[1 + len(ours) :]
    columns = {"case": sample.names, **dict(zip(headings, theirs.values(), strict=True)), **ours}
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))
