from dataclasses import replace

import numpy as np
import pytest
from shape_samples import cases, moved, sphere, with_voxels

from robustanatomy import shape
from robustanatomy.shape import Part
from robustanatomy.shape.correspondence.part_matching import match_parts
from robustanatomy.shape.correspondence.targets import case_targets

NAMED, PLAIN = (Part("bone", 1), Part("cap", 2)), (Part("", 1), Part("", 2))


def swapped(case, parts):
    """The bone has value 2, and the cap 1."""
    return with_voxels(case, np.array([0, 2, 1], np.uint8)[case.labels[0].voxels], parts=parts)


def matched(cohort):
    return match_parts([case_targets(case, 600) for case in cohort])


@pytest.mark.parametrize(
    ("usual", "odd"),
    [
        (NAMED, (Part(" CAP", 1), Part("Bone", 2))),
        (NAMED, (Part("Left cap", 1), Part("bone_L", 2))),
        (NAMED, (Part("Segment_1", 1), Part("Segment_2", 2))),
        (NAMED, (Part("Kappe", 1), Part("Knochen", 2))),
        (NAMED, PLAIN),
        (PLAIN, (Part("cap", 1), Part("bone", 2))),
    ],
)
def test_a_case_with_other_names_and_values_is_matched_part_for_part(usual, odd):
    matching = matched([swapped(cases()[0], odd), *(replace(case, parts=usual) for case in cases()[1:3])])
    assert matching.parts == usual
    assert [part.value for part in matching.own_parts[0]] == [2, 1]


def test_left_and_right_parts_of_one_case_stay_apart():
    parts = (Part("left kidney", 1), Part("right kidney", 2))
    assert matched([replace(case, parts=parts) for case in cases()[:2]]).parts == parts


def test_an_overlapping_extra_segment_is_left_out_and_never_stands_in_for_a_missing_one():
    case = cases()[0]
    extra = replace(case, parts=(NAMED[0], Part("tumour", 2, layer=1)), labels=case.labels * 2)
    matching = matched([extra, *cases()[1:3]])
    assert matching.own_parts[0] == (NAMED[0], None)
    assert [note.split(",")[0] for note in matching.notes[0]] == ["cap is missing", "tumour is left out"]


def test_overlapping_segments_with_one_value_on_separate_layers_are_both_kept():
    parts = (Part("Segment_1", 1), Part("Segment_2", 1, layer=1))

    def layered(case):
        labels = case.labels[0]
        masks = (labels.voxels > 0, labels.voxels == 2)
        return replace(case, parts=parts, labels=tuple(replace(labels, voxels=mask.view(np.uint8)) for mask in masks))

    cohort = [layered(case) for case in cases()[:3]]
    matching = matched(cohort)
    assert matching.parts == (Part("Segment_1", 1), Part("Segment_2", 2))
    assert matching.own_parts == (parts,) * 3
    assert not any(matching.notes) and not any(shape.problems(cohort))


def test_problems_name_an_empty_case_a_missing_part_and_a_wrong_image():
    a, b, c, d = shape.sample_cases(4)
    far = np.eye(4)
    far[0, 3] = 500
    voxels = b.labels[0].voxels
    found = shape.problems([with_voxels(a, 0 * voxels), with_voxels(b, voxels % 2), moved(c, far), d])
    assert [len(own) for own in found] == [1, 1, 1, 0]
    assert "empty" in found[0][0] and "cap is missing" in found[1][0] and "outside the image" in found[2][0]


def test_parts_of_the_same_size_are_told_apart_by_their_surfaces_where_values_disagree():
    unit, triangles = sphere().points, sphere().triangles
    ball, box = (shape.Surface(p / p.std(), triangles) for p in (unit, unit / np.abs(unit).max(axis=1, keepdims=True)))
    named = [
        shape.Case("a", (Part("ball", 1), Part("box", 2)), surfaces=(ball, box)),
        shape.Case("b", (Part("box", 1), Part("ball", 2)), surfaces=(box, ball)),
    ]
    matching = matched([shape.Case("c", PLAIN, surfaces=(box, ball)), *named])
    assert [(part.name, own.value) for part, own in zip(matching.parts, matching.own_parts[0], strict=True)] == [
        ("ball", 2),
        ("box", 1),
    ]
