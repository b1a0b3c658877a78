from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from shape_samples import sphere, turned
from study_samples import BUMP, QUICK, TRIANGLES, halves, regress, shapes, swollen

from robustanatomy import shape
from robustanatomy.errors import InputError
from robustanatomy.shape.model.sizes import sizes_mm
from robustanatomy.shape.statistics.superimposition import steadied, superimposed

FINE = shape.RegressionSettings(permutations=9999)


@pytest.mark.parametrize("height", [6, -6, 15])
def test_a_swelling_or_a_dent_is_found_only_there_and_at_its_height(height):
    test = regress(swollen(shapes(), height * halves()), {"group": np.array(["control", "case"])[halves()]})
    (contrast,) = test.contrasts
    assert contrast.name == "case against control" and test.point_p[BUMP.argmax()] <= 0.01
    assert BUMP[test.point_p <= 0.01].min() > 0.01
    assert contrast.outward_mm[BUMP.argmax()] == pytest.approx(height, rel=0.25)
    assert test.shape_at("CASE") - test.shape_at("control") == pytest.approx(contrast.shift_mm)


def test_pose_side_and_the_turn_of_the_triangles_change_nothing():
    points, group = swollen(shapes(), 4 * halves()), {"group": halves()}
    moved = np.array([turned(own * [-1 if seed % 5 == 1 else 1, 1, 1], seed) for seed, own in enumerate(points)])
    plain, other = regress(points, group), shape.regress(moved, TRIANGLES[:, ::-1], group, "group", QUICK)
    assert other.p == plain.p and other.point_p == pytest.approx(plain.point_p, abs=0.011)
    assert other.contrasts[0].outward_mm == pytest.approx(plain.contrasts[0].outward_mm, abs=0.01)


def test_size_is_tested_on_its_own_and_counts_as_shape_only_if_it_is_kept():
    points, group = shapes() * (1 + 0.2 * halves())[:, None, None], {"group": halves()}
    removed, kept = regress(points, group), regress(points, group, replace(QUICK, size="keep"))
    assert removed.p == regress(shapes(), group).p > 0.05 and removed.size_p == kept.p == 0.005
    assert removed.contrasts[0].size_change == pytest.approx(0.2, abs=0.03) and "Size differs" in removed.finding
    assert kept.contrasts[0].outward_mm.min() > 0
    assert regress(points / sizes_mm(points)[:, None, None], group).size_p is None


def test_a_covariate_gives_the_shape_at_any_value_and_a_bystander_is_cleared_by_adjusting():
    age = np.linspace(20, 80, 24)
    points, weight = swollen(shapes(), 0.2 * age), age + np.random.default_rng(1).normal(0, 8, 24)
    test = regress(points, {"age": age, "weight": weight})
    assert np.linalg.norm((test.shape_at(100) - test.shape_at(50))[BUMP.argmax()]) == pytest.approx(10, rel=0.2)
    assert test.point_p.min() <= 0.05 and regress(points, {"weight": weight}).point_p.min() <= 0.05
    assert regress(points, {"weight": weight, "age": age}).point_p.min() > 0.05


def test_of_three_groups_only_the_one_that_differs_is_told_from_the_baseline():
    groups = np.array(["a", "b", "c"] * 12)
    test = regress(swollen(shapes(36), 7 * (groups == "a")), {"group": groups}, baseline="C")
    assert [(one.name, one.point_p.min() <= 0.05) for one in test.contrasts] == [
        ("a against c", True),
        ("b against c", False),
    ]


def test_pairing_finds_a_change_that_the_differences_between_subjects_hide():
    subjects = np.arange(24) // 2
    scans = shapes(12)[subjects] + np.random.default_rng(0).normal(0, 0.1, (24, len(BUMP), 3))
    points, visit = swollen(scans, 0.6 * halves()), {"visit": np.array(["pre", "post"])[halves()]}
    assert regress(points, visit).p > 0.5
    paired = regress(points[:-1], {"visit": visit["visit"][:-1]}, subjects=subjects[:-1])
    assert paired.p <= 0.01 and paired.left_out == {"case 23": "the only scan of its subject"}
    assert paired.contrasts[0].outward_mm[BUMP.argmax()] == pytest.approx(0.6, abs=0.15)


def test_scanning_subjects_again_adds_no_evidence_of_a_difference_between_them():
    subjects = np.repeat(np.arange(12), 4)
    once = regress(shapes(12), {"group": halves(12)})
    again = regress(shapes(12)[subjects], {"group": halves(12)[subjects]}, subjects=subjects)
    assert again.p == pytest.approx(once.p, abs=0.011) and again.r_squared == pytest.approx(once.r_squared, rel=1e-3)


def test_the_answer_claims_a_difference_only_where_both_tests_together_allow_it():
    test = regress(swollen(shapes(), 6 * halves()), {"group": halves()})
    assert min(test.p, test.point_p.min()) <= test.overall_p <= 2 * min(test.p, test.point_p.min())
    assert replace(test, p=0.4).answer.startswith("Shape differs locally by group")
    assert "inconclusive" in replace(test, p=0.04, overall_p=0.07).answer
    assert "no difference in shape" in replace(test, p=0.4, point_p=np.ones(600), overall_p=0.6).answer


def test_the_seed_alone_decides_the_permutations():
    first, second, other = (regress(shapes(), {"group": halves()}, replace(QUICK, seed=seed)) for seed in (1, 1, 2))
    assert np.array_equal(first.point_p, second.point_p) and not np.array_equal(first.point_p, other.point_p)


@pytest.mark.parametrize("design", ["a small group that varies more", "a bystander", "three visits"])
def test_false_findings_come_at_the_stated_rate(design):
    """Of 150 trials, 7.5 are expected."""
    rng, ball, found = np.random.default_rng(0), sphere(40), []
    for _ in range(150):
        noise, small, options = rng.normal(0, 0.5, (30, 40, 3)), np.arange(30) < 8, {}
        if design == "a bystander":
            noise[small, 0] += 5
            covariates = {"x": small + rng.normal(0, 0.4, 30), "group": small}
        elif design == "three visits":
            noise += np.repeat(rng.normal(0, 2, (10, 40, 3)), 3, axis=0)
            covariates, options = {"x": list("abc") * 10}, {"subjects": np.arange(30) // 3}
        else:
            noise[small] *= 2
            covariates = {"x": small}
        test = shape.regress(30 * ball.points + noise, ball.triangles, covariates, "x", QUICK, **options)
        found.append([test.p <= 0.05, test.point_p.min() <= 0.05, test.overall_p <= 0.05])
    assert np.sum(found, axis=0).max() <= 15 and np.mean(found) > 0


def test_p_agrees_with_the_exact_permutation_tests_of_scipy():
    points = swollen(shapes(10), 3 * halves(10))
    aligned, group = superimposed(points, None, False), halves(10)

    def distance(a, b):
        return np.sum((aligned[a].mean(axis=0) - aligned[b].mean(axis=0)) ** 2)

    test, members = regress(points, {"group": group}, FINE), [np.flatnonzero(group == one) for one in (0, 1)]
    assert test.p == pytest.approx(stats.permutation_test(members, distance, alternative="greater").pvalue, abs=0.015)
    points = shapes(20)
    sizes = sizes_mm(points).reshape(10, 2).T
    exact = stats.permutation_test(sizes, lambda a, b: np.mean(a - b), permutation_type="samples").pvalue
    paired = regress(points, {"visit": halves(20)}, FINE, subjects=np.arange(20) // 2)
    assert paired.size_p == pytest.approx(exact, abs=0.015)


def test_each_point_agrees_with_the_manova_of_statsmodels():
    manova = pytest.importorskip("statsmodels.multivariate.manova")
    groups, age = np.arange(24) % 3, np.random.default_rng(0).uniform(20, 80, 24)
    points = swollen(shapes(), 2 * groups)
    test = regress(points, {"group": groups, "age": age}, groups=["group"])
    aligned, design = steadied(superimposed(points, None, False), False), np.c_[groups == 1, groups == 2, age, age**0]
    for point in (BUMP.argmax(), 0, 400):
        table = manova.MANOVA(aligned[:, point], design).mv_test([("group", np.eye(4)[:2])]).results["group"]["stat"]
        assert test.pillai[point] == pytest.approx(table["Value"]["Pillai's trace"], rel=1e-3)


@pytest.mark.parametrize(
    ("covariates", "message"),
    [
        ({"group": ["a"] * 12}, "roup is constant: it is a"),
        ({"group": halves(12), "site": [3] * 12}, "ite is constant"),
        ({"group": halves(12), "age": range(12), "site": ["x", "y"] * 6}, "roup is confounded with site,"),
        ({"group": halves(12), "years": range(12), "months": range(0, 144, 12)}, "ears is confounded with months"),
        ({"group": [*"aaabbb", *[""] * 6]}, r"6 cases \(3 a, 3 b\) are too few"),
        ({"group": [*"aaaaaabbbbb", "bb"]}, "nly one case has group 'bb'"),
        ({"group": [None] * 12}, "too few cases"),
        ({"note": list("abcdefghijkl")}, "12 different texts"),
        ({"age": [1, 2]}, "2 values for 12 cases"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused_with_its_cause(covariates, message):
    with pytest.raises(InputError, match=message):
        regress(shapes(12), covariates)


def test_five_pairs_are_too_few_and_nearly_confounded_terms_are_remarked_on():
    with pytest.raises(InputError, match=r"5 subjects.*too few"):
        regress(shapes(10), {"visit": halves(10)}, subjects=np.arange(10) // 2)
    assert "hard to ascribe" in regress(shapes(), {"group": halves(), "dose": halves() + np.arange(24) / 100}).finding
