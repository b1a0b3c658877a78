import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from shape_samples import (
    SETTINGS,
    cases,
    cohort,
    dice,
    mean_error,
    moved,
    part_surface,
    restacked,
    sphere,
    turned,
    with_voxels,
)

from robustanatomy import shape
from robustanatomy.errors import InputError
from robustanatomy.geometry.mesh import joined


def test_points_lie_on_each_label_and_nothing_is_flagged_or_mirrored():
    result = cohort()
    assert result.points.shape == (8, 600, 3)
    assert not result.flagged.any() and not result.mirrored.any() and not result.notes
    for index, case in enumerate(cases()):
        for number, part in enumerate(case.parts):
            surface = result.surface(index).subset(result.part_of_point == number)
            assert dice(shape.rasterise(surface, case.labels[0].grid), case.mask(part)) > 0.96


def test_neither_the_order_of_cases_nor_of_their_axes_nor_the_mapper_changes_the_result():
    def far_away(function, items):
        return [pickle.loads(pickle.dumps(function))(pickle.loads(pickle.dumps(item))) for item in items]

    order = np.random.default_rng(0).permutation(8)
    shuffled = [replace(cases()[i], labels=(restacked(cases()[i].labels[0], i),)) for i in order]
    np.testing.assert_allclose(
        shape.correspond(shuffled, SETTINGS, mapper=far_away).points, cohort().points[order], atol=0.02
    )


def test_tilted_mirrored_and_rescaled_copies_get_the_points_of_their_original():
    matrices = np.tile(np.eye(4), (3, 1, 1))
    matrices[:, :3, :3] = (
        Rotation.random(3, random_state=1).as_matrix() * np.array([[1, 1, 1], [-1, 1, 1], [1e-3] * 3])[:, None]
    )
    copies = [replace(moved(cases()[0], matrix), name=f"copy {i}") for i, matrix in enumerate(matrices)]
    result = shape.correspond([*copies, *cases()[:4]], SETTINGS)
    assert result.mirrored.tolist() == [False, True] + [False] * 5
    assert "copy 1" in result.notes[0] and result.surface(1).volume_mm3 > 0
    for points, matrix in zip(result.points, matrices, strict=False):
        assert mean_error(points @ np.linalg.inv(matrix[:3, :3]).T, result.points[3]) < 0.5


def test_symmetric_shapes_in_any_pose_are_not_mirrored():
    rng, (x, y, z) = np.random.default_rng(0), sphere().points.T
    eggs = [
        np.c_[x, y + 0.4 * z**2, z] * (1 + 0.2 * z[:, None]) * rng.uniform([9, 13, 20], [11, 15, 24]) for _ in range(8)
    ]
    eggs = [egg * (1 + 0.02 * np.sin(sphere().points @ rng.normal(0, 2, (3, 1)))) for egg in eggs]
    meshes = [
        shape.Case.from_surface(str(i), shape.Surface(turned(egg, i), sphere().triangles)) for i, egg in enumerate(eggs)
    ]
    assert not shape.correspond(meshes, replace(SETTINGS, points=200)).mirrored.any()


def test_the_pieces_of_holed_meshes_in_any_pose_become_parts():
    meshes = []
    for index, case in enumerate(cases()[:4]):
        whole = joined([part_surface(case, part) for part in ((0, 1), (1, 0))[index % 2]])
        holed = whole.subset(np.linalg.norm(whole.points - whole.points[50 * index], axis=1) > 3)
        meshes.append(shape.Case.from_surface(case.name, shape.Surface(turned(holed.points, index), holed.triangles)))
    result = shape.correspond(meshes, SETTINGS)
    assert len(result.parts) == 2 and not result.mirrored.any()
    for index, case in enumerate(cases()[:4]):
        cap = result.surface(index).subset(result.part_of_point == 1)
        assert cap.volume_mm3 == pytest.approx(part_surface(case, 1).volume_mm3, rel=0.1)


def test_a_missing_part_is_named_and_predicted():
    case = cases()[2]
    result = shape.correspond([*cases()[:2], with_voxels(case, case.labels[0].voxels % 2), *cases()[3:6]], SETTINGS)
    cap = result.part_of_point == 1
    assert result.notes == ("case_03: cap is missing, and is predicted from the other cases.",)
    assert result.own_parts[2][1] is None and result.flagged[2, cap].all()
    assert dice(shape.rasterise(result.surface(2).subset(cap), case.labels[0].grid), case.mask(case.parts[1])) > 0.7


def test_cutting_a_shaft_does_not_drag_the_points_of_the_head():
    def cut(case, slices):
        voxels = case.labels[0].voxels.copy()
        voxels[:slices] = 0
        return with_voxels(case, voxels, name=f"{case.name} cut at {slices}")

    cuts = [cut(cases()[0], 12), cut(cases()[0], 17), *(cut(case, 12 + i) for i, case in enumerate(cases()[1:6]))]
    long, short = shape.correspond(cuts, SETTINGS).points[:2]
    head = long[:, 2] > 58
    assert mean_error(long[head], short[head]) < 1.5  # the cuts lie 10 mm apart


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda case: with_voxels(case, 0 * case.labels[0].voxels), "case_01: the segmentation is empty"),
        (
            lambda case: shape.Case.from_surface("odd", shape.Surface(sphere().points * 500, sphere().triangles)),
            "odd: it has nothing like",
        ),
        (
            lambda case: shape.Case.from_surface("nan", shape.Surface(sphere().points * np.nan, sphere().triangles)),
            "nan: some points",
        ),
    ],
)
def test_one_odd_case_is_named(spoil, message):
    with pytest.raises(InputError, match=message):
        shape.correspond([spoil(cases()[0]), *cases()[1:4]], SETTINGS)


@pytest.mark.parametrize(("job", "count"), [(shape.correspond, 1), (shape.build_model, 2), (shape.repair, 3)])
def test_too_few_cases_are_refused(job, count):
    with pytest.raises(InputError, match=f"at least {count + 1} cases, and has {count}"):
        job(cases()[:count])


def test_a_mesh_of_another_organ_is_named():
    stretches = [[9, 10, 90], [10, 11, 100], [11, 12, 95], [10, 12, 13]]
    meshes = [
        shape.Case.from_surface(str(s), shape.Surface(sphere().points * s, sphere().triangles)) for s in stretches
    ]
    with pytest.raises(InputError, match=r"13\]: it has nothing like"):
        shape.correspond(meshes, SETTINGS)
