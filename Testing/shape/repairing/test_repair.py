from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from shape_samples import SETTINGS, blobs, cases, dice, part_surface, sphere, with_voxels

from robustanatomy import shape
from robustanatomy.errors import InputError
from robustanatomy.geometry.procrustes import Pose
from robustanatomy.shape.correspondence.damage_review import review
from robustanatomy.shape.correspondence.targets import Target
from robustanatomy.shape.recovery.inpainting import Mended

LEAKY, KEPT, SPECKLED, BITTEN = 1, 5, 2, 3


@cache
def given():
    spoiled = list(cases(leaks=True, count=12))
    voxels = spoiled[SPECKLED].labels[0].voxels.astype(np.float32)
    voxels[1:3, 1:3, 1:3], voxels[24, 20, 22] = 1, 0
    spoiled[SPECKLED] = with_voxels(spoiled[SPECKLED], voxels)
    voxels = spoiled[BITTEN].labels[0].voxels.copy()
    lps = spoiled[BITTEN].labels[0].grid.to_lps(np.moveaxis(np.indices(voxels.shape), 0, -1))
    voxels[np.linalg.norm(lps - [52, 29, 61], axis=-1) < 11] = 0
    spoiled[BITTEN] = with_voxels(spoiled[BITTEN], voxels)
    for case in spoiled:
        case.labels[0].voxels.flags.writeable = False  # so that a change to the input fails
    return spoiled


@cache
def repaired():
    return shape.repair(given(), SETTINGS, keep=[given()[KEPT].name])


def result(index):
    return next(case for case in repaired().cases if case.index == index)


def truth(index):
    return cases(count=12)[index].labels[0].voxels


def test_the_damaged_cases_rank_first_and_the_sound_ones_do_not_change():
    assert {case.index for case in repaired().cases[:4]} == {LEAKY, KEPT, BITTEN, 9}
    assert [case.suspicion > 1 for case in repaired().cases] == [True] * 4 + [False] * 8
    for index in (0, 4, 6, 7, 8, 10, 11):
        assert not result(index).changes
        np.testing.assert_array_equal(result(index).labels[0].voxels, truth(index))


@pytest.mark.parametrize(("index", "kind"), [(LEAKY, "leak"), (BITTEN, "gap")])
def test_damage_is_undone_and_listed_with_its_place_and_volume(index, kind):
    before, after = given()[index].labels[0], result(index).labels[0].voxels
    damage, changed = before.voxels != truth(index), before.voxels != after
    change = result(index).changes[0]
    assert (after != truth(index)).sum() < 0.3 * damage.sum()
    assert (change.kind, change.part.name) == (kind, "bone")
    assert change.volume_mm3 == pytest.approx(changed.sum() * before.grid.voxel_mm3, rel=0.05)
    assert result(index).changed_mm3 == pytest.approx(changed.sum() * before.grid.voxel_mm3)
    assert np.linalg.norm(change.centre_lps - before.grid.to_lps(np.argwhere(damage).mean(axis=0))) < 2
    assert (changed & ~damage).sum() < 0.1 * changed.sum()
    np.testing.assert_array_equal(after == 2, before.voxels == 2)
    assert (result(index).distance_mm.sum() > 0) == (kind == "leak")


def test_an_island_and_a_hole_are_mended_in_the_type_of_the_input():
    case = result(SPECKLED)
    assert [change.kind for change in case.changes] == ["island", "hole"]
    assert case.labels[0].voxels.dtype == np.float32
    np.testing.assert_array_equal(case.labels[0].voxels, truth(SPECKLED))


def test_a_change_of_a_few_voxels_is_not_reported_as_nothing():
    assert "by 40.5 cubic mm" in replace(repaired(), cases=(result(SPECKLED),)).finding


def test_a_kept_case_is_listed_but_stays_as_it_was():
    case = result(KEPT)
    assert case.kept and case.changes[0].kind == "leak" and not case.distance_mm.any()
    np.testing.assert_array_equal(case.labels[0].voxels, given()[KEPT].labels[0].voxels)
    with pytest.raises(InputError, match="no case 'typo'"):
        shape.repair(given(), keep=["typo"])


def test_holes_that_most_cases_have_are_anatomy():
    hollow = [with_voxels(case, case.labels[0].voxels.copy()) for case in cases()[:5]]
    for case in hollow:
        case.labels[0].voxels[24, 20, 22] = 0
    assert not any(case.changes for case in shape.repair(hollow, replace(SETTINGS, points=300)).cases)


def test_the_review_clears_a_sound_end_that_the_search_cut_off_and_upholds_a_leak():
    ball, given = sphere(), blobs(12)
    repaired, flagged = given.copy(), np.zeros((12, 600), bool)
    flagged[0], flagged[1] = given[0, :, 2] > 25, ball.points[:, 0] > 0.7
    repaired[0, flagged[0], 2] = 25
    given[1] += 8 * ball.points * (ball.points[:, :1] > 0.8)
    targets = [[Target.of(replace(ball, points=points))] for points in given]
    found, mean = Mended(repaired, flagged, 2.0 * flagged.any(axis=1)), replace(ball, points=repaired.mean(axis=0))
    points, upheld = review(
        given,
        found,
        np.zeros_like(flagged),
        [mean],
        targets,
        [Pose(np.eye(3), np.zeros((1, 3)))] * 12,
        np.zeros((12, 1)),
        1.0,
        map,
    )
    assert np.flatnonzero(upheld.flagged.any(axis=1)).tolist() == np.flatnonzero(upheld.suspicion > 1).tolist() == [1]
    np.testing.assert_array_equal(upheld.points[:2], [points[0], repaired[1]])
    np.testing.assert_allclose(targets[0][0].project(points[0]), points[0], atol=0.1)


@pytest.mark.parametrize("kind", ["shape", "size"])
def test_another_organ_is_named_ranked_first_and_left_as_it_is(kind):
    meshes = [shape.Case.from_surface(case.name, part_surface(case)) for case in cases()]
    bone, ball = meshes[0].surfaces[0], sphere()
    other = (
        replace(ball, points=ball.points * [15, 18, 22]) if kind == "shape" else replace(bone, points=bone.points * 2)
    )
    result = shape.repair([*meshes[1:], shape.Case.from_surface("other", other)], replace(SETTINGS, points=400))
    assert result.cases[0].name == "other" and not any(case.changes for case in result.cases)
    assert [note.split(":")[0] for note in result.cohort.notes if "another organ" in note] == ["other"]


def test_the_finding_names_the_case_that_ranks_first_even_if_it_is_unchanged():
    meshes = [shape.Case.from_surface(case.name, part_surface(case)) for case in cases(leaks=True)]
    bone = meshes[0].surfaces[0]
    result = shape.repair([*meshes, shape.Case.from_surface("other", replace(bone, points=bone.points * 2))], SETTINGS)
    assert not result.cases[0].changes
    assert result.finding.endswith("the most suspect is other.")


def test_a_leak_in_a_mesh_is_mended_too():
    meshes = [shape.Case.from_surface(case.name, part_surface(case)) for case in cases(leaks=True)]
    first = shape.repair(meshes, SETTINGS).cases[0]
    true = cases()[first.index].labels[0]
    leak = (cases(leaks=True)[first.index].labels[0].voxels != true.voxels).sum() * true.grid.voxel_mm3
    assert first.name.endswith("leak") and first.changes[0].volume_mm3 == pytest.approx(leak, rel=0.3)
    assert dice(shape.rasterise(first.after, true.grid), true.voxels == 1) > 0.97


@pytest.mark.parametrize(("usual", "odd"), [(20, 13), (14, 20)])
def test_a_shaft_that_is_cut_longer_or_shorter_than_the_others_is_not_damage(usual, odd):
    cut = [with_voxels(case, case.labels[0].voxels.copy()) for case in cases(count=12)]
    for index, case in enumerate(cut):
        voxels = case.labels[0].voxels
        voxels[:24] = voxels[24] * (np.arange(24) >= (usual if index else odd))[:, None, None]
    assert not any(case.changes for case in shape.repair(cut, replace(SETTINGS, points=400)).cases)
