import numpy as np
import pytest
from shape_samples import cases, dice, mean_error, part_surface, restacked, sphere, turned

from robustanatomy import shape
from robustanatomy.errors import InputError
from robustanatomy.geometry import Grid, Volume
from robustanatomy.geometry.mesh import edge_lengths, joined
from robustanatomy.geometry.procrustes import align, fit_pose
from robustanatomy.shape.correspondence.targets import Target, tidied
from robustanatomy.shape.correspondence.template import remesh, vote


def ball(radius, centre=0.0):
    return shape.Surface(sphere().points * radius + centre, sphere().triangles)


@pytest.mark.parametrize("seed", range(4))
def test_the_surface_of_a_mask_encloses_that_mask_however_its_axes_are_stored(seed):
    labels = restacked(cases()[0].labels[0], seed)
    surface = shape.mask_surface(Volume(labels.voxels == 1, labels.grid))
    assert dice(shape.rasterise(surface, labels.grid), labels.voxels == 1) > 0.995
    assert surface.volume_mm3 == pytest.approx((labels.voxels == 1).sum() * labels.grid.voxel_mm3, rel=0.02)
    np.testing.assert_allclose(surface.points, part_surface(cases()[0]).points, atol=1e-9)


def test_a_surface_that_leaves_the_grid_is_rasterised_as_far_as_the_grid_goes():
    grid = Grid.upright((20, 20, 20))
    inside = np.linalg.norm(np.indices(grid.shape), axis=0) < 14.5
    assert dice(shape.rasterise(ball(14.5), grid), inside) > 0.99
    assert not shape.rasterise(ball(5, 100), grid).any()


def test_a_mesh_of_loose_triangles_with_an_island_is_tidied_into_one_outward_surface():
    whole = joined([ball(10), ball(1, 30)])
    triangles = whole.triangles.copy()
    triangles[::3] = triangles[::3, ::-1]
    triangles = np.r_[triangles, [[0, 0, 1], [2, 2, 2]]]
    tidy = tidied(shape.Surface(whole.points[triangles].reshape(-1, 3), np.arange(triangles.size).reshape(-1, 3)))
    assert len(tidy.points) == len(sphere().points)
    assert tidy.volume_mm3 == pytest.approx(ball(10).volume_mm3)


def test_the_vote_ignores_a_minority_and_a_hole():
    holed = ball(10).subset(sphere().points[:, 2] < 0.9)
    voted = vote([Target.of(surface) for surface in (ball(10), ball(10), holed, ball(10), ball(10, 4))])
    np.testing.assert_allclose(np.linalg.norm(voted.points, axis=1), 10, atol=0.6)


def test_remeshing_gives_a_closed_even_mesh_of_exactly_so_many_points():
    surface = part_surface(cases()[0])
    mesh = remesh(surface, 500)
    edges = edge_lengths(mesh).data
    assert (len(mesh.points), len(mesh.triangles)) == (500, 2 * 500 - 4)
    assert edges.std() < 0.25 * edges.mean()
    assert mesh.volume_mm3 == pytest.approx(surface.volume_mm3, rel=0.04)


def test_procrustes_undoes_poses_and_mirroring_and_keeps_size():
    points = part_surface(cases()[0]).points
    shapes = np.array([turned(points, 1), turned(points * [-1, 1, 1], 2), turned(points, 3)])
    aligned = align(shapes, np.array([False, True, False]))(shapes)
    assert np.ptp(aligned, axis=0).max() < 1e-8
    assert mean_error(fit_pose(aligned[0], points)(aligned[0]), points) < 1e-8


def test_overlap_of_two_boxes_is_what_their_sides_say():
    grid, result, reference = Grid.upright((12, 12, 12), (2, 1, 1)), *np.zeros((2, 12, 12, 12), np.uint8)
    result[2:6, 2:8, 2:8], reference[2:8, 2:8, 2:8], reference[10, 10, 10] = 1, 1, 2
    for stored in (Volume(result, grid), restacked(Volume(result, grid), 1)):
        box, missed = shape.overlap(stored, Volume(reference, grid))
        assert (box.dice, box.hausdorff_mm, box.volumetric_similarity) == pytest.approx((0.8, 4, 0.8))
        assert missed == shape.Overlap(2, 0, np.inf, 0)


def test_a_probability_map_is_refused_as_labels():
    with pytest.raises(InputError, match="soft: this is no label map"):
        shape.Case.from_labels("soft", Volume(np.full((2, 2, 2), 0.5), Grid.upright((2, 2, 2))))
