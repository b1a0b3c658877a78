from dataclasses import replace

import numpy as np
import pytest
from shape_samples import cohort_of, turned
from study_samples import BUMP, generated, halves, shapes, swollen

from robustanatomy import io, shape
from robustanatomy.errors import InputError
from robustanatomy.shape import Question

SETTINGS = shape.StatisticsSettings(points=600, permutations=199)


def study(points, covariates, **question):
    source = cohort_of(points) if isinstance(points, np.ndarray) else points
    return shape.study(source, covariates, Question(**question), SETTINGS)


def test_a_swelling_in_label_maps_is_found_at_the_back_of_the_bone():
    result = study(*generated(), test="GROUP", adjust=["age"], part="Bone")
    group, age = result.tests
    outward = np.where(group.point_p <= 0.05, group.contrasts[0].outward_mm, 0)
    assert outward.max() > 2 and group.mean.points[outward.argmax()] == pytest.approx([0, 10, 0], abs=6)
    assert age.point_p.min() > 0.05 and result.separation.auc > 0.9


def test_only_accepted_repairs_are_used_and_the_finding_says_which():
    cohort = replace(cohort_of(swollen(shapes(), 6 * halves())), repaired=shapes())
    for source in (cohort, shape.model_of(cohort)):
        given = study(source, {"group": halves()}, test="group")
        assert given.tests[0].point_p.min() <= 0.05 and "as they were given, without repair" in given.finding
        assert "accepted repairs of s1." in study(source, {"group": halves()}, test="group", accept=["s1"]).finding
        assert study(source, {"group": halves()}, test="group", accept=cohort.names).tests[0].point_p.min() > 0.05


def test_a_saved_model_gives_the_same_answer_and_the_points_in_their_own_places():
    points = np.array([turned(own * [-1 if seed == 3 else 1, 1, 1], seed) for seed, own in enumerate(shapes())])
    cohort = replace(cohort_of(points), mirrored=np.arange(24) == 3)
    model = io.model_from_bytes(io.model_bytes(shape.model_of(cohort, shape.ModelSettings(size="remove"))))
    direct, stored = (study(source, {"group": halves()}, test="group") for source in (cohort, model))
    assert stored.tests[0].p == direct.tests[0].p and stored.sample.points == pytest.approx(points, abs=1e-3)


def test_cases_with_a_gap_or_without_a_part_are_left_out_by_name():
    cohort = cohort_of(shapes())
    cohort = replace(cohort, own_parts=((None,), *cohort.own_parts[1:]))
    result = study(cohort, {"group": halves(), "age": [*range(23), "n/a"]}, test="group", adjust=["age"])
    assert result.left_out == {"s0": "no label 1", "s23": "no age"} and len(result.tests[0].names) == 22
    assert "Left out: s0 (no label 1); s23 (no age)." in result.finding


def test_the_shapes_own_size_can_be_tested_and_adjusted_for():
    factors = 1 + 0.3 * halves() + np.linspace(0, 0.4, 24)
    points = swollen(shapes(), 20 * (factors - 1)) * factors[:, None, None]
    assert study(points, {}, test="size").tests[0].p == 0.005
    assert study(points, {"group": halves()}, test="group").tests[0].point_p.min() <= 0.05
    assert study(points, {"group": halves()}, test="group", adjust=["size"]).tests[0].point_p.min() > 0.05


def test_groups_that_do_not_differ_are_told_apart_by_chance_even_with_repeated_scans_or_a_confounder():
    subjects, scores = np.repeat(np.arange(20), 2), []
    for seed in range(8):
        age = halves(20) + np.random.default_rng(seed).normal(0, 0.5, 20)
        covariates = {"group": halves(20)[subjects], "age": age[subjects], "subject": subjects}
        points = swollen(shapes(20, seed), 5 * age)[subjects]
        scores.append(study(points, covariates, test="group", adjust=["age"], subject="subject").separation.auc)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.12)


def test_one_case_is_mapped_against_a_normal_group_of_its_age():
    age = np.linspace(20, 80, 40)
    points = swollen(shapes(40), 0.2 * (age - 50) - 9 * (np.arange(40) == 30))
    covariates = {"group": ["Normal"] * 30 + ["ill"] * 10, "age": age}
    dented, sound = study(points, covariates, cases=["s30", "s31"], normal="group=normal", adjust=["age"]).deviations
    assert dented.normal_count == 30 and "s30 deviates" in dented.finding and "inwards" in dented.finding
    assert dented.outward_mm[BUMP.argmax()] == pytest.approx(-9, abs=2.5) and BUMP[dented.point_p <= 0.05].min() > 0.05
    assert (dented.surface.points - dented.expected)[BUMP.argmax()] == pytest.approx([0, -9, 0], abs=2.5)
    assert "does not deviate" in sound.finding
    assert "untested" in study(points[:10], {}, cases=["s0"]).deviations[0].finding


def test_exactly_one_normal_case_in_twenty_deviates():
    assert sum(study(shapes(20), {}, cases=[f"s{n}"]).deviations[0].point_p.min() <= 0.05 for n in range(20)) == 1


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"test": "sex"}, "no column called 'sex'. Choose one of group, age"),
        ({"test": "group", "adjust": ["Group"]}, "both tested and adjusted"),
        ({"test": "group", "baseline": "well"}, "no group of group called 'well'"),
        ({"test": "age", "baseline": "40"}, "Test a column of groups"),
        ({"cases": ["case_01"], "normal": "control"}, "COLUMN=VALUE"),
        ({"test": "group", "accept": ["other"]}, "no case called 'other'"),
    ],
)
def test_a_wrong_question_is_refused_before_any_work(question, message):
    steps = []
    with pytest.raises(InputError, match=message):
        shape.study(*generated(), Question(**question), progress=lambda *step: steps.append(step))
    assert not steps
