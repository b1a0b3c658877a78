import numpy as np
import pytest

from robustanatomy import planes


def stacked(matrix):
    parts = planes.parts_of(matrix)
    return planes.complete(np.stack([*parts, 0 * parts[0]][: 2 * len(parts) - 1]))


@pytest.mark.parametrize("imaginary", [0, 1j])
def test_products_in_planes_equal_the_plain_ones(imaginary):
    rng = np.random.default_rng(0)
    left, right = (rng.normal(size=shape) + imaginary * rng.normal(size=shape) for shape in ((9, 5), (5, 4)))
    expected = np.stack(planes.parts_of(left @ right))
    assert np.allclose(planes.product(stacked(left), planes.factor(right), np.empty_like(expected)), expected)
    terms = planes.gram_terms(stacked(left[:4])) + planes.gram_terms(stacked(left[4:]))
    assert np.allclose(planes.gram(terms), left.conj().T @ left)
