import numpy as np
import pytest

from robustanatomy import complex_products


def stacked(matrix):
    parts = complex_products.parts_of(matrix)
    return complex_products.complete(np.stack([*parts, 0 * parts[0]][: 2 * len(parts) - 1]))


@pytest.mark.parametrize("imaginary", [0, 1j])
def test_products_in_planes_equal_the_plain_ones(imaginary):
    rng = np.random.default_rng(0)
    left, right = (rng.normal(size=shape) + imaginary * rng.normal(size=shape) for shape in ((9, 5), (5, 4)))
    expected = np.stack(complex_products.parts_of(left @ right))
    assert np.allclose(
        complex_products.product(stacked(left), complex_products.factor(right), np.empty_like(expected)), expected
    )
    terms = complex_products.gram_terms(stacked(left[:4])) + complex_products.gram_terms(stacked(left[4:]))
    assert np.allclose(complex_products.gram(terms), left.conj().T @ left)
