import numpy as np
import pytest
from shape_samples import cases

from robustanatomy import shape
from robustanatomy.geometry import Volume


def bone(case, kept):
    whole = shape.mask_surface(Volume(case.labels[0].voxels == 1, case.labels[0].grid))
    height = whole.points[:, 2]
    return shape.Case.from_surface(case.name, whole.subset(height <= np.quantile(height, kept)))


@pytest.mark.parametrize(("opened", "changed"), [(1, [0]), (7, [])])
def test_an_opening_is_damage_unless_most_cases_have_one(opened, changed):
    cohort = [bone(case, 0.85 if number < opened else 1) for number, case in enumerate(cases()[:7])]
    repair = shape.repair(cohort, shape.RepairSettings(points=400))
    assert [case.index for case in repair.cases if case.changes] == changed
    assert [case.index for case in repair.cases if case.suspicion > 1] == changed
