import numpy as np
import pytest

from robustanatomy.errors import InputError
from robustanatomy.lowrank import numerical_rank, robust_pca


def planted(shape, complex_valued, seed=0):
    rng = np.random.default_rng(seed)

    def draw(*size):
        return rng.normal(size=size) + (1j * rng.normal(size=size) if complex_valued else 0)

    return draw(shape[0], 4) @ draw(4, shape[1]), 10 * draw(*shape) * (rng.random(shape) < 0.04)


def relative_error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize("complex_valued", [False, True])
@pytest.mark.parametrize("shape", [(300, 80), (80, 300), (4000, 90)])
def test_robust_pca_recovers_a_planted_matrix(shape, complex_valued):
    low_rank, sparse = planted(shape, complex_valued)
    parts = robust_pca(low_rank + sparse)
    assert relative_error(parts.low_rank, low_rank) < 1e-3
    assert relative_error(parts.sparse, sparse) < 1e-3
    assert numerical_rank(parts.low_rank) == 4
    assert np.mean(parts.sparse == 0) > 0.9


def test_a_tight_tolerance_is_met_in_double_precision():
    low_rank, sparse = planted((300, 80), True)
    assert relative_error(robust_pca(low_rank + sparse, tolerance=1e-8).low_rank, low_rank) < 1e-6


@pytest.mark.parametrize("unit", [1e-25, 1e25])
def test_the_parts_do_not_depend_on_the_unit_and_the_input_is_left_alone(unit):
    matrix = sum(planted((120, 40), False))
    given = matrix * unit
    assert relative_error(robust_pca(given).sparse.astype(float) / unit, robust_pca(matrix).sparse) < 1e-4
    assert np.array_equal(given, matrix * unit)


def test_zeros_have_rank_zero():
    parts = robust_pca(np.zeros((5, 3), int))
    assert parts.rank == 0
    assert not parts.low_rank.any()


@pytest.mark.parametrize("matrix", [np.ones(4), np.ones((0, 3)), np.full((3, 3), np.nan)])
def test_what_is_no_finite_matrix_is_refused(matrix):
    with pytest.raises(InputError, match="finite"):
        robust_pca(matrix)
