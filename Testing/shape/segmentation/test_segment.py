from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial.transform import Rotation

from robustanatomy import shape
from robustanatomy.errors import InputError
from robustanatomy.geometry import Grid, Volume
from robustanatomy.geometry.masks import subgrid
from robustanatomy.geometry.reslicing import corners
from robustanatomy.shape import Case, ModelSettings, SegmentationSettings, segment
from robustanatomy.shape.appearance.levels import Appearance
from robustanatomy.shape.segmentation import segmenter
from robustanatomy.shape.segmentation.search import MIRROR

QUICK = ModelSettings(points=600, effort=0.4)
GOOD = 0.9  # Dice; the unfitted mean shape reaches about 0.8


@pytest.fixture(scope="module")
def cases():
    return shape.sample_cases(8, 0)


@pytest.fixture(scope="module")
def model(cases):
    return shape.build_model(cases, QUICK)


@pytest.fixture(scope="module")
def unseen():
    return shape.sample_cases(1, 5, leaks=False)[0]


@pytest.fixture(scope="module")
def plain(model, unseen):
    return segment(model, unseen.image)


def dice(result, truth):
    """Of the worst label."""
    return min(each.dice for each in shape.overlap(result.labels, truth))


def moved(volume, matrix, shift=(0, 0, 0)):
    """The anatomy moves with the voxels."""
    motion = np.eye(4)
    motion[:3, :3], motion[:3, 3] = matrix, shift
    return Volume(volume.voxels, Grid(volume.grid.shape, motion @ volume.grid.index_to_lps))


def resampled(volume, turn, step, order):
    """The anatomy stays, and the voxels turn about the middle and change their size."""
    sizes = np.round(1.2 * np.array(volume.grid.shape) / step).astype(int)
    grid = moved(Volume(None, subgrid(volume.grid, tuple(sizes.tolist()), np.zeros(3), step)), turn).grid
    shift = corners(volume.grid).mean(axis=0) - corners(grid).mean(axis=0)
    grid = moved(Volume(None, grid), np.eye(3), shift).grid
    kji = volume.grid.to_kji(grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1)))
    return Volume(ndimage.map_coordinates(volume.voxels, np.moveaxis(kji, -1, 0), order=order, mode="mirror"), grid)


def background(size, seed=0):
    return np.random.default_rng(seed).normal(40, 10, size)


def with_voxels(volume, voxels):
    return Volume(voxels, Grid(voxels.shape, volume.grid.index_to_lps))


def test_an_unseen_scan_is_labelled_on_its_own_grid(plain, unseen):
    assert plain.found
    assert not plain.mirrored
    assert plain.quality > 0.85
    assert plain.labels.grid is unseen.image.grid
    assert dice(plain, unseen.labels[0]) > GOOD
    volumes = np.bincount(unseen.labels[0].voxels.ravel())[1:] * unseen.image.grid.voxel_mm3
    assert plain.volumes_mm3 == pytest.approx(volumes, rel=0.1)


def test_a_leak_in_a_training_label_is_not_learnt(model, cases):
    truth = shape.sample_cases(2, 0, leaks=False)[1].labels[0].voxels
    leak = cases[1].labels[0].voxels != truth
    assert segment(model, cases[1].image).labels.voxels[leak].mean() < 0.15


def test_without_refinement_the_result_is_a_shape_of_the_model(model, unseen, plain):
    result = segment(model, unseen.image, SegmentationSettings(refine=False))
    gaps = [np.abs(model.back_project(each.points) - each.points).mean() for each in (result, plain)]
    assert gaps[0] < gaps[1]
    assert 0.85 < dice(result, unseen.labels[0]) < dice(plain, unseen.labels[0])


def test_the_robust_model_follows_the_edges_more_closely_than_pca(model, unseen):
    settings = SegmentationSettings(refine=False)
    robust, pca = (segment(replace(model, method=name), unseen.image, settings) for name in ("robust", "pca"))
    assert dice(robust, unseen.labels[0]) > dice(pca, unseen.labels[0])


def test_the_order_and_direction_of_the_axes_do_not_matter(model, unseen, plain):
    voxels, grid = unseen.image.voxels, unseen.image.grid
    flipped = subgrid(grid, grid.shape, np.array([grid.shape[0] - 1, 0, 0]), np.array([-1, 1, 1]))
    stored = voxels[::-1].transpose(2, 0, 1)
    result = segment(model, Volume(stored, Grid(stored.shape, flipped.index_to_lps[:, [1, 2, 0, 3]])))
    assert np.array_equal(result.labels.voxels, plain.labels.voxels[::-1].transpose(2, 0, 1))
    assert result.points == pytest.approx(plain.points, abs=0.01)


@pytest.mark.parametrize("step", [0.5, 1.0])
def test_tilted_and_finer_voxels_give_the_same_surface(model, unseen, plain, step):
    result = segment(model, resampled(unseen.image, Rotation.from_rotvec([0.2, 0.1, 0.4]).as_matrix(), step, 1))
    assert shape.surface_distance(result.points, plain.points) < 0.8
    assert result.volumes_mm3 == pytest.approx(plain.volumes_mm3, rel=0.1)


@pytest.mark.parametrize("turn", [(0.3, 0, 0), (0, 0.7, 0), (0.3, -0.3, 0.3)])
def test_a_tilted_patient_is_found(model, unseen, turn):
    motion = Rotation.from_rotvec(turn).as_matrix(), (300, -200, 50)
    assert dice(segment(model, moved(unseen.image, *motion)), moved(unseen.labels[0], *motion)) > GOOD


def test_the_other_side_is_found_and_named(model, unseen):
    result = segment(model, moved(unseen.image, MIRROR))
    assert result.mirrored
    assert "mirror image" in result.finding
    assert dice(result, moved(unseen.labels[0], MIRROR)) > GOOD


def test_a_scan_whose_axes_were_reversed_is_labelled_right_and_said_to_be_turned_over(model, unseen):
    flip = np.diag([1.0, 1, -1])
    result = segment(model, moved(unseen.image, flip))
    assert "turned over" in result.finding and "mirror image" not in result.finding
    assert dice(result, moved(unseen.labels[0], flip)) > GOOD


def test_a_turned_over_scan_gets_no_labels_that_could_be_of_the_wrong_side(model, unseen, monkeypatch):
    monkeypatch.setattr(segmenter, "has_twins", lambda appearance: True)
    result = segment(model, moved(unseen.image, np.diag([1.0, -1, -1])))
    assert not result.labels.voxels.any()
    assert "left cannot be told from right" in result.finding


def test_the_side_setting_chooses_between_both_organs_of_a_scan(model, unseen):
    both = with_voxels(unseen.image, np.concatenate([unseen.image.voxels[..., ::-1], unseen.image.voxels], axis=2))
    for side, half in (("auto", 1), ("same", 1), ("mirrored", 0)):
        columns = np.nonzero(segment(model, both, SegmentationSettings(side=side)).labels.voxels)[2]
        assert set(columns // unseen.image.grid.shape[2]) == {half}


def test_mr_of_any_brightness_and_with_gaps_gives_the_same_labels(model, unseen, plain):
    voxels = unseen.image.voxels * 3000.0
    voxels[0, :3] = np.nan
    given = voxels.copy()
    assert dice(segment(model, with_voxels(unseen.image, voxels)), plain.labels) > 0.98
    assert np.array_equal(voxels, given, equal_nan=True)


def test_the_organ_is_found_among_other_things_in_a_larger_scan(model, unseen):
    voxels, truth = background((110, 100, 120)), np.zeros((110, 100, 120), np.uint8)
    voxels[5:45, 10:30, 10:28], voxels[60:90, 60:90, 10:30] = 180, 110
    voxels[55:103, 8:48, 70:114], truth[55:103, 8:48, 70:114] = unseen.image.voxels, unseen.labels[0].voxels
    assert dice(segment(model, with_voxels(unseen.image, voxels)), with_voxels(unseen.image, truth)) > GOOD


@pytest.mark.parametrize("which", [0, 1])
@pytest.mark.parametrize("start", ["point_lps", "box_lps"])
def test_a_point_or_a_box_chooses_between_two_organs(model, unseen, which, start):
    two = with_voxels(unseen.image, np.tile(unseen.image.voxels, (1, 2, 1)))
    truth = np.zeros(two.grid.shape, np.uint8)
    np.split(truth, 2, axis=1)[which][:] = unseen.labels[0].voxels
    organ = two.grid.to_lps(np.argwhere(truth))
    result = segment(model, two, **{start: organ[0] if start == "point_lps" else organ})
    assert dice(result, Volume(truth, two.grid)) > GOOD


def test_a_scan_that_ends_inside_the_organ_is_labelled_up_to_its_edge(model, unseen):
    image, truth = (with_voxels(volume, volume.voxels[18:]) for volume in (unseen.image, unseen.labels[0]))
    assert dice(segment(model, image), truth) > GOOD


@pytest.mark.parametrize("scan", ["noise", "blank", "slab", "tiny", "blobs", "balls"])
def test_a_scan_without_the_organ_says_so_and_has_no_labels(model, unseen, scan):
    voxels = background((3, 4, 2) if scan == "tiny" else unseen.image.grid.shape) * (scan != "blank")
    voxels[20:26] += 140 * (scan == "slab")
    if scan == "blobs":
        voxels += 140 * (ndimage.gaussian_filter(background(voxels.shape, 1), 4) > 40.1)
    for value, brightness in enumerate((180, 110), 1) if scan == "balls" else ():
        part = unseen.labels[0].voxels == value
        places = unseen.image.grid.to_lps(np.moveaxis(np.indices(part.shape), 0, -1))
        reach = np.linalg.norm(places - places[part].mean(axis=0), axis=-1)
        voxels[reach < np.quantile(reach, part.mean())] = brightness
    result = segment(model, with_voxels(unseen.image, voxels))
    assert not result.found
    assert not result.labels.voxels.any()
    assert "not found" in result.finding


def test_a_missing_part_is_named_and_left_out(model, unseen):
    truth = unseen.labels[0].voxels
    gone = ndimage.binary_dilation(truth == 2, iterations=2) & (truth != 1)
    result = segment(model, with_voxels(unseen.image, np.where(gone, background(truth.shape), unseen.image.voxels)))
    assert result.finding.endswith("Not seen: cap.")
    assert dice(result, with_voxels(unseen.image, truth * (truth == 1))) > GOOD


def test_the_steps_close_in_on_the_result(model, unseen, plain):
    steps = list(shape.segmentation_steps(model, unseen.image))
    gaps = [np.linalg.norm(step.points - plain.points, axis=1).mean() for step in steps]
    assert gaps[0] > gaps[-2] > gaps[-1] == 0


def test_progress_only_rises_and_can_cancel(model, unseen):
    shares = []
    segment(model, moved(unseen.image, MIRROR), progress=lambda _, done: shares.append(done))
    assert shares == sorted(shares)
    assert shares[-1] == 1
    with pytest.raises(ZeroDivisionError):
        segment(model, unseen.image, progress=lambda _, done: 1 / 0)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ({"point_lps": (500, 0, 0)}, "point lies outside the image"),
        ({"point_lps": (1, 2)}, "three finite coordinates"),
        ({"box_lps": [(0, 0, 0), (np.nan, 9, 9)]}, "three finite coordinates"),
        ({"box_lps": [(500, 0, 0), (600, 9, 9)]}, "box lies outside"),
        ({"box_lps": [(0, 0, 0), (9, 9, 9)], "point_lps": (40, 40, 40)}, "point lies outside the box"),
    ],
)
def test_a_start_that_cannot_be_right_is_refused(model, unseen, start, message):
    with pytest.raises(InputError, match=message):
        segment(model, unseen.image, **start)


def test_a_single_slice_and_a_model_without_images_are_refused(model, unseen):
    with pytest.raises(InputError, match="not a volume"):
        segment(model, with_voxels(unseen.image, unseen.image.voxels[:1]))
    with pytest.raises(InputError, match="without images"):
        segment(replace(model, appearance=None), unseen.image)


def test_a_stored_appearance_gives_the_same_labels(model, unseen, plain):
    stored = replace(model, appearance=Appearance.from_arrays(model.appearance.to_arrays()))
    assert np.array_equal(segment(stored, unseen.image).labels.voxels, plain.labels.voxels)


def test_any_missing_misshapen_or_unreal_array_is_refused(model):
    arrays = model.appearance.to_arrays()
    for name, array in arrays.items():
        spoiled = [array[None], np.full(array.shape or (), np.nan)] if array.size else [np.ones(3)]
        for damaged in [*(arrays | {name: each} for each in spoiled), {k: v for k, v in arrays.items() if k != name}]:
            with pytest.raises(InputError, match="damaged"):
                Appearance.from_arrays(damaged)
    with pytest.raises(InputError, match="later release"):
        Appearance.from_arrays(arrays | {"format": np.array(99)})


def test_ct_of_both_sides_on_other_grids_than_its_labels_or_meshes_trains_as_well(unseen):
    def as_ct(image):
        return with_voxels(image, image.voxels * 8 - 1000)

    turn, cases = Rotation.from_rotvec([0, 0.1, 0.3]).as_matrix(), []
    for index, case in enumerate(shape.sample_cases(7, 1, leaks=False)):
        side = MIRROR if index % 3 == 1 else np.eye(3)
        image = moved(as_ct(resampled(case.image, turn, 0.9, 1)), side) if index else None
        case = replace(case, labels=(moved(case.labels[0], side),), image=image)
        if index > 4:
            surfaces = tuple(shape.mask_surface(Volume(case.mask(part), case.labels[0].grid)) for part in case.parts)
            case = Case(case.name, case.parts, surfaces=surfaces, image=image)
        cases.append(case)
    model = shape.build_model(cases, QUICK)
    assert model.appearance.frame.window is not None
    for side in (np.eye(3), MIRROR):
        assert dice(segment(model, moved(as_ct(unseen.image), side)), moved(unseen.labels[0], side)) > GOOD


def test_an_image_that_misses_its_labels_is_named(cases):
    astray = replace(cases[2], image=moved(cases[2].image, np.eye(3), (45, 0, 0)))
    with pytest.raises(InputError, match=astray.name):
        shape.build_model([*cases[:2], astray, *cases[3:5]], QUICK)
