import pytest

from robustanatomy.shape import Part
from robustanatomy.shape.part_pairs import pair_parts


@pytest.mark.parametrize(
    ("own", "others", "partners"),
    [
        ([Part("kidney", 1)], [Part("", 1), Part("Kidney", 2)], [1]),
        ([Part("Left kidney", 1)], [Part("kidney_R", 1), Part("kidney_L", 2)], [1]),
        ([Part("kidney", 1)], [Part("liver", 1), Part("left kidney", 2)], [1]),
        ([Part("kidney", 1), Part("cyst", 2)], [Part("kidney", 1), Part("liver", 2)], [0, None]),
        ([Part("kidney", 1), Part("cyst", 2)], [Part("Zyste", 2), Part("Niere", 1)], [1, 0]),
        ([Part("", 1), Part("", 2)], [Part("Segment_1", 1), Part("Segment_2", 1, layer=1)], [0, 1]),
        ([Part("", 1)], [Part("", 2)], [None]),
    ],
)
def test_names_pair_parts_before_values_do_and_no_part_is_dropped(own, others, partners):
    paired = [(part, None if j is None else others[j]) for part, j in zip(own, partners, strict=True)]
    left = [(None, part) for j, part in enumerate(others) if j not in partners]
    assert pair_parts(own, others) == paired + left
