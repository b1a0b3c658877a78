import numpy as np
import pytest
from shape_samples import blobs, mean_error, sphere, turned

from robustanatomy import shape
from robustanatomy.errors import InputError
from robustanatomy.shape.model import rkpca

TRIANGLES = sphere().triangles


def scattered(truth, share, seed=0):
    return np.random.default_rng(seed).random((*truth.shape[:2], 1)) < share


def pushed(truth, cases, height):
    """The shapes with one region each of these cases pushed out, or in."""
    given, unit = truth.copy(), sphere().points
    for case in cases:
        given[case] += height * unit * np.clip((unit @ unit[case * 29] - 0.75) / 0.1, 0, 1)[:, None]
    return given


@pytest.mark.parametrize("method", shape.METHODS)
def test_no_method_depends_on_pose_order_or_the_unit_of_length(method):
    given = pushed(blobs(12), [3], 8)
    result = shape.recover(given, TRIANGLES, method)
    posed = np.array([turned(points, seed) for seed, points in enumerate(given)])
    again = shape.recover(posed[::-1] / 1000, TRIANGLES, method)[::-1] * 1000
    assert mean_error(result, given) < 0.7 * mean_error(given.mean(axis=0), given)
    # The L1 norm of rpca and rkpca is taken along the axes, so it turns a little with them.
    assert mean_error(again, np.array([turned(points, seed) for seed, points in enumerate(result)])) < (
        0.3 if method in ("rpca", "rkpca") else 0.01
    )


def test_sound_shapes_come_back_untouched():
    np.testing.assert_array_equal(shape.recover(blobs(), TRIANGLES), blobs())


@pytest.mark.parametrize(
    ("share", "wrong"), [(0.5, 0.0), (0.3, np.nan), (0.2, np.random.default_rng(1).uniform(-150, 150, (20, 600, 3)))]
)
def test_lost_points_are_restored_and_the_others_stay(share, wrong):
    truth = blobs()
    lost = scattered(truth, share)
    result = shape.recover(np.where(lost, wrong, truth), TRIANGLES)
    assert mean_error(result, truth) < 0.2
    assert (result == truth).all(axis=2)[~lost[..., 0]].mean() > 0.97


@pytest.mark.parametrize(("cases", "height"), [([4], 8), ([4, 9], -8), (range(20), 8)])
def test_leaks_and_dents_are_undone_in_few_shapes_or_in_all(cases, height):
    truth = blobs()
    given = pushed(truth, cases, height)
    assert mean_error(shape.recover(given, TRIANGLES), truth) < 0.35 * mean_error(given, truth)


def test_a_part_that_is_wholly_lost_is_placed_by_the_other():
    truth = np.concatenate([blobs(), blobs(seed=1) + np.array([90, 0, 0])], axis=1)
    given = truth.copy()
    given[5, 600:] = 0
    assert mean_error(shape.recover(given, np.r_[TRIANGLES, TRIANGLES + 600])[5, 600:], truth[5, 600:]) < 5


@pytest.mark.parametrize("method", ["rpca", "rkpca"])
def test_the_low_rank_methods_remove_sparse_errors(method):
    truth = blobs(30)
    given = np.where(scattered(truth, 0.1), 0, truth)
    assert mean_error(shape.recover(given, TRIANGLES, method), truth) < 0.15 * mean_error(given, truth)


def test_rkpca_gives_the_same_in_several_blocks_as_in_one(monkeypatch):
    given = np.where(scattered(blobs(30), 0.1), 0, blobs(30))
    whole = shape.recover(given, TRIANGLES, "rkpca")
    monkeypatch.setattr(rkpca, "BLOCK_VALUES", given.size // 3)
    assert mean_error(shape.recover(given, TRIANGLES, "rkpca"), whole) < 0.02


@pytest.mark.parametrize(
    "method", [method for method in shape.METHODS if method != "rpca"]
)  # which shrinks even rank 1
def test_identical_shapes_stay_as_they_are(method):
    same = np.repeat(blobs(1), 5, axis=0)
    np.testing.assert_allclose(shape.recover(same, TRIANGLES, method), same, atol=1e-4)


@pytest.mark.parametrize(
    ("points", "triangles", "method", "message"),
    [
        (blobs(2), TRIANGLES, "robust", "3 or more"),
        (blobs(4), TRIANGLES + 1, "robust", "do not fit"),
        (blobs(4), TRIANGLES, "best", "no method"),
    ],
)
def test_wrong_arguments_are_refused(points, triangles, method, message):
    with pytest.raises(InputError, match=message):
        shape.recover(points, triangles, method)
