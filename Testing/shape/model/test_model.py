from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from shape_samples import blobs, cases, cohort, cohort_of, dice, mean_error, moved, turned

from robustanatomy import shape
from robustanatomy.errors import InputError
from robustanatomy.shape.model.kernel import Space, Span
from robustanatomy.shape.model.storage import from_arrays, to_arrays


@cache
def model(method="robust", kinds=1, **settings):
    return shape.model_of(cohort_of(blobs(31, kinds=kinds)[:30]), shape.ModelSettings(method=method, **settings))


def test_the_modes_of_pca_are_the_singular_vectors():
    pca = model("pca")
    _, values, vectors = np.linalg.svd((pca.shapes - pca.mean).reshape(30, -1), full_matrices=False)
    second = (pca.shape_at([0, 1]) - pca.mean).ravel()
    assert abs(second @ vectors[1]) == pytest.approx(values[1] / np.sqrt(29))
    np.testing.assert_allclose(pca.variance_shares, (values**2 / (values**2).sum())[: pca.mode_count], atol=1e-6)
    np.testing.assert_allclose(pca.scores.std(axis=0, ddof=1), 1)


def test_a_wide_kernel_gives_pca():
    wide, pca = model("kpca", kernel_width=1000.0, modes=5), model("pca", modes=5)
    unseen = blobs(31)[30]
    np.testing.assert_allclose(wide.shape_at([2, -1, 1]), pca.shape_at([2, -1, 1]), atol=1e-3)
    np.testing.assert_allclose(wide.back_project(unseen), pca.back_project(unseen), atol=1e-3)
    assert (pca.mode_limit, wide.mode_limit) == (3, np.sqrt(30))


@pytest.mark.parametrize("width", [np.inf, 1.0])
def test_leaving_one_out_equals_building_the_model_without_it(width):
    points = Span.of(blobs()).coordinates
    space, rest = Space.of(points, width), np.delete(points, 3, axis=0)
    rebuilt = Space.of(rest, space.sigma / Space.of(rest, 1).sigma)
    projected = space.without(np.array([3]), 4).project(points[None, 3:4], 4)[0]
    np.testing.assert_allclose(projected, rebuilt.project(points[3:4], 4), atol=1e-3)


def test_generalisation_of_many_cases_is_that_of_models_built_without_each():
    rng = np.random.default_rng(0)
    built = shape.model_of(cohort_of(blobs(90) + rng.normal(0, 0.1, (90, 600, 3))), shape.ModelSettings(method="pca"))
    truths = built.given + rng.normal(0, 0.1, built.given.shape) * (np.arange(90) % 2)[:, None, None]
    (result,) = shape.evaluate(replace(built, given=truths), shape.EvaluationSettings(modes=6, samples=10)).methods
    for case in (0, 1):
        rest = np.delete(built.shapes, case, axis=0).reshape(89, -1).astype(float)
        modes, offset = np.linalg.svd(rest - rest.mean(axis=0), False)[2][:6], truths[case].ravel() - rest.mean(axis=0)
        errors = np.sqrt((offset @ offset - np.cumsum((modes @ offset) ** 2)) / 600)
        np.testing.assert_allclose(result.case_errors_mm[case], errors, rtol=0.003)


def test_robust_takes_the_kernel_only_for_several_kinds_of_shape_where_its_samples_are_more_like_them():
    assert model().kernel_width == np.inf
    robust, pca = shape.evaluate(model(kinds=3), shape.EvaluationSettings(methods="PCA", modes=5)).methods
    assert robust.kernel_width < 2
    assert robust.specificity_mm[-1] < 0.7 * pca.specificity_mm[-1]


@pytest.mark.parametrize("method", shape.METHODS)
def test_back_projection_ignores_points_without_weight_and_keeps_the_pose(method):
    truth = turned(blobs(31)[30], 0)
    weights = np.arange(600) % 3 > 0
    result = model(method).back_project(np.where(weights[:, None], truth, 0), weights)
    assert mean_error(result, truth) < 0.8 * mean_error(turned(blobs(31)[:30].mean(axis=0), 0), truth)


def test_robust_back_projection_finds_outliers_by_itself_at_any_size():
    truth = 3 * turned(blobs(31)[30], 0)
    given = truth + 60 * (np.arange(600) % 7 == 0)[:, None]
    assert mean_error(model().back_project(given), truth) < 0.3


@pytest.mark.parametrize("settings", [{"modes": 1}, {"kernel_width": 0.05}])
def test_fewer_modes_or_a_narrow_kernel_hold_the_robust_back_projection_back(settings):
    unseen = blobs(31)[30]
    assert mean_error(model(**settings).back_project(unseen), unseen) > 1.5 * mean_error(
        model().back_project(unseen), unseen
    )


def test_a_cross_validated_kernel_leaves_the_robust_back_projection_linear():
    chosen, unseen = model(kinds=3), blobs(31, kinds=3)[30]
    assert np.isfinite(chosen.kernel_width)
    np.testing.assert_array_equal(
        chosen.back_project(unseen), replace(chosen, kernel_width=np.inf).back_project(unseen)
    )


def test_a_wide_kernel_gives_the_linear_robust_back_projection():
    unseen = blobs(31)[30]
    np.testing.assert_allclose(model(kernel_width=1000.0).back_project(unseen), model().back_project(unseen), atol=1e-3)


@pytest.mark.parametrize("settings", [{}, {"modes": 2}, {"kernel_width": 0.3}, {"method": "pca", "modes": 5}])
def test_the_finding_measures_the_back_projection_of_models_built_without_each_case(settings):
    chosen = shape.ModelSettings(**settings)
    built = shape.model_of(cohort_of(blobs(9)), chosen)
    others = (shape.model_of(cohort_of(np.delete(built.given, case, axis=0)), chosen) for case in range(9))
    errors = [
        np.sqrt(3 * np.mean((other.back_project(own) - own) ** 2))
        for other, own in zip(others, built.given, strict=True)
    ]
    evaluation = shape.evaluate(built, shape.EvaluationSettings(modes=3, samples=10))
    assert evaluation.generalisation_mm == pytest.approx(np.mean(errors), rel=0.03)
    assert evaluation.finding.startswith(f"With {built.mode_count} modes")
    assert evaluation.finding.endswith(f"{evaluation.generalisation_mm:.2f} mm.")


def test_a_model_survives_as_plain_arrays():
    original = shape.model_of(cohort(), shape.ModelSettings(method="rkpca"))
    arrays = to_arrays(original)
    again = from_arrays(arrays)
    assert not any(array.dtype.hasobject for array in arrays.values())
    assert (again.parts, again.names, again.finding) == (original.parts, original.names, original.finding)
    np.testing.assert_array_equal(again.shape_at([1, -2]), original.shape_at([1, -2]))


@pytest.mark.parametrize(
    ("key", "spoil"),
    [
        ("shapes", lambda array: array[:, 1:]),
        ("shapes", lambda array: array * np.nan),
        ("triangles", lambda array: array + 1),
        ("method", lambda array: np.array("other")),
        ("mode_count", lambda array: array + 0.5),
        ("part_of_point", lambda array: array - 1),
    ],
)
def test_a_damaged_model_is_refused(key, spoil):
    arrays = to_arrays(model())
    with pytest.raises(InputError, match=f"damaged.*{key}"):
        from_arrays(arrays | {key: spoil(arrays[key])})


def test_evaluation_gives_every_method_curves_that_improve_with_more_modes():
    evaluation = shape.evaluate(model(), shape.EvaluationSettings(methods="all", modes=8, samples=50))
    assert tuple(own.method for own in evaluation.methods) == shape.METHODS
    for own in evaluation.methods:
        assert own.generalisation_mm[-1] < own.generalisation_mm[0]
        assert (np.diff(own.compactness) >= 0).all() and own.compactness[-1] < 1 + 1e-9
        assert own.case_errors_mm.shape == own.scores.shape == (30, 8) and (own.specificity_mm > 0).all()


def test_against_clean_references_the_robust_model_of_leaky_labels_beats_pca():
    leaky = cases(leaks=True)
    built = shape.build_model(leaky, shape.ModelSettings(points=600))
    references = [replace(clean, name=case.name) for clean, case in zip(cases()[:7], leaky, strict=False)]
    robust, pca = shape.evaluate(built, shape.EvaluationSettings(methods="pca"), references=references).methods
    assert robust.specificity_mm[-1] < pca.specificity_mm[-1]
    assert robust.generalisation_mm[-1] < pca.generalisation_mm[-1]
    assert np.isnan(robust.case_errors_mm[:, 0]).tolist() == [False] * 7 + [True]
    with pytest.raises(InputError, match="case_02: the model has no case"):
        shape.evaluate(built, references=cases())


def test_projecting_a_new_leaky_case_of_the_other_side_takes_its_leak_away():
    mirror = np.diag([-1.0, 1, 1, 1])
    leaky, true = (moved(cases(leaks=leaks, count=12)[9], mirror) for leaks in (True, False))
    built = shape.model_of(cohort())
    ((surface, distance),) = shape.project(built, [leaky])
    bone = shape.rasterise(surface.subset(built.part_of_point == 0), true.labels[0].grid)
    assert dice(bone, true.labels[0].voxels == 1) > 0.96 > dice(leaky.labels[0].voxels == 1, true.labels[0].voxels == 1)
    assert surface.volume_mm3 > 0 and distance.max() > 5


@pytest.mark.parametrize("method", ["robust", "pca"])
def test_a_model_without_size_has_no_mode_of_it_and_still_fits_shapes_of_any_size(method):
    factors = np.linspace(0.6, 1.4, 21)
    points = blobs(21) * factors[:, None, None]
    kept, removed = (
        shape.model_of(cohort_of(points[:20]), shape.ModelSettings(method=method, size=size))
        for size in ("keep", "remove")
    )
    assert abs(np.corrcoef(kept.scores[:, 0], factors[:20])[0, 1]) > 0.98
    assert removed.shapes.var(axis=1).sum(axis=1) == pytest.approx(removed.mean.var(axis=0).sum(), rel=0.02)
    assert np.linalg.norm(removed.back_project(points[20]) - points[20], axis=1).mean() < 0.5
    assert shape.evaluate(removed, shape.EvaluationSettings(samples=10)).generalisation_mm < 0.5


def test_a_large_robust_model_is_measured_on_a_stated_sample_with_the_same_errors():
    built = shape.model_of(cohort_of(blobs(12)))
    whole, some = (shape.evaluate(built, shape.EvaluationSettings("pca", 3, 10, held_out=most)) for most in (60, 5))
    for every, sampled in zip(whole.methods, some.methods, strict=True):
        measured = np.isfinite(some.methods[0].case_errors_mm[:, 0])
        assert sampled.case_errors_mm[measured] == pytest.approx(every.case_errors_mm[measured])
        assert np.isnan(sampled.case_errors_mm[~measured]).all()
        assert np.array_equal(sampled.specificity_mm, every.specificity_mm)
    assert "measured on 5 of them" in some.finding and "measured" not in whole.finding
