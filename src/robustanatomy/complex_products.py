"""Real and complex matrices as stacks of real planes, so that a complex product takes three real ones, not four.

A matrix's parts are (real,) or (real, imaginary). To enter a product, two parts get their sum as a third plane.
"""

import numpy as np


def parts_of(matrix: np.ndarray) -> tuple[np.ndarray, ...]:
    """Views, through which the matrix can be filled."""
    return (matrix.real, matrix.imag) if np.iscomplexobj(matrix) else (matrix,)


def complete(planes: np.ndarray) -> np.ndarray:
    """Bring the third plane up to date."""
    if len(planes) > 1:
        np.add(planes[0], planes[1], out=planes[2])
    return planes


def factor(matrix: np.ndarray) -> np.ndarray:
    """A matrix as the right-hand side of product."""
    if not np.iscomplexobj(matrix):
        return matrix[None]
    return np.stack([-(matrix.real + matrix.imag), matrix.imag - matrix.real, matrix.real])


def product(planes: np.ndarray, right: np.ndarray, out: np.ndarray) -> np.ndarray:
    """The product's parts, in out's first planes."""
    if len(planes) == 1:
        return np.matmul(planes, right, out=out)
    np.matmul(planes[1::-1], right[:2], out=out[:2])
    out[:2] += planes[2] @ right[2]
    return out


def gram_terms(planes: np.ndarray) -> np.ndarray:
    """Terms of the Gram matrix that add up over blocks of rows. numpy halves the work for the first, which is A'A."""
    terms = np.empty((min(len(planes), 2), planes.shape[2], planes.shape[2]), planes.dtype)
    np.matmul(planes[-1].T, planes[-1], out=terms[0])
    if len(planes) > 1:
        np.matmul(planes[0].T, planes[1], out=terms[1])
    return terms


def gram(terms: np.ndarray) -> np.ndarray:
    if len(terms) == 1:
        return terms[0]
    square, cross = terms
    return square - cross - cross.T + 1j * (cross - cross.T)
