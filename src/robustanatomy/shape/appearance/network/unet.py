"""A very small U-Net that gives each voxel of a view the probability of the background and of each part.

It works on cells of 2 x 2 x 2 voxels and on blocks of 2 x 2 x 2 cells, so a view's sides are multiples of four.
Full resolution enters as the 4 x 4 x 4 patch around each cell, and leaves as eight answers for each cell.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .layers import TAPS, convolution, dense, packed, unpacked

Weights = tuple[np.ndarray, ...]

SIDE_MULTIPLE = 4
PATCH = 4
WIDTH = 16  # channels of a cell; for the same training time, 24 were no more accurate
# Small last layers of each branch let training start from a nearly linear network.
GAINS = (1.0, 1.0, 1.0, 1.0, 0.5, 0.5, 1.0, 1.0, 0.1)
BACKGROUND_LOGIT = 2.0  # at the start of training: most of a view is background
LEAST_LOGIT = -30.0  # keeps float32 out of the denormal range, where it is very slow


def weight_shapes(classes: int, hints: int) -> list[tuple[int, int]]:
    inputs, cell, block = PATCH**3 + hints, WIDTH, 2 * WIDTH
    down = [(inputs, cell), (TAPS * cell, cell), (8 * cell, block), (TAPS * block, block), (TAPS * block, block)]
    up = [(block, 8 * cell), (TAPS * cell, cell), (cell + inputs, block), (block, 8 * classes)]
    return [(rows + 1, columns) for rows, columns in down + up]


def initial_weights(classes: int, hints: int, rng: np.random.Generator) -> Weights:
    weights = []
    for shape, gain in zip(weight_shapes(classes, hints), GAINS, strict=True):
        weights.append(rng.normal(0, gain * np.sqrt(2 / shape[0]), shape).astype(np.float32))
        weights[-1][-1] = 0
    weights[-1][-1, ::classes] = BACKGROUND_LOGIT
    return tuple(weights)


def probabilities(weights: Weights, view: np.ndarray, hints: np.ndarray) -> np.ndarray:
    """(classes, k, j, i) for a view (k, j, i) and what is known of its cells (k / 2, j / 2, i / 2, hints)."""
    return _forward(weights, view, hints)[0]


def gradients(weights: Weights, view: np.ndarray, hints: np.ndarray, truth: np.ndarray, counts: np.ndarray) -> Weights:
    """Of the mean cross-entropy with the true classes (k, j, i), in which each voxel has the weight counts."""
    error, backward = _forward(weights, view, hints)
    error -= truth == np.arange(len(error), dtype=truth.dtype)[:, None, None, None]
    error *= counts / error.dtype.type(view.size)
    return backward(error)


def _forward(
    weights: Weights, view: np.ndarray, hints: np.ndarray
) -> tuple[np.ndarray, Callable[[np.ndarray], Weights]]:
    patches = sliding_window_view(np.pad(view, 1, "edge"), (PATCH,) * 3)[::2, ::2, ::2]
    inputs = np.concatenate([patches.reshape(*hints.shape[:3], -1), hints], axis=-1)
    cells, back_0 = dense(inputs, weights[0])
    cells, back_1 = convolution(cells, weights[1])
    blocks, back_2 = dense(packed(cells), weights[2])
    blocks, back_3 = convolution(blocks, weights[3])
    wider, back_4 = convolution(blocks, weights[4])
    context, back_5 = dense(blocks + wider, weights[5], rectify=False)
    merged, back_6 = convolution(cells + unpacked(context), weights[6])
    hidden, back_7 = dense(np.concatenate([merged, inputs], axis=-1), weights[7])
    logits, back_8 = dense(hidden, weights[8], rectify=False)

    def backward(error: np.ndarray) -> Weights:
        error, change_8 = back_8(packed(np.moveaxis(error, 0, -1)))
        error, change_7 = back_7(error)
        of_cells, change_6 = back_6(error[..., :WIDTH])
        of_blocks, change_5 = back_5(packed(of_cells))
        error, change_4 = back_4(of_blocks)
        error, change_3 = back_3(of_blocks + error)
        error, change_2 = back_2(error)
        error, change_1 = back_1(of_cells + unpacked(error))
        return back_0(error)[1], change_1, change_2, change_3, change_4, change_5, change_6, change_7, change_8

    return _softmax(np.ascontiguousarray(np.moveaxis(unpacked(logits), -1, 0))), backward


def _softmax(logits: np.ndarray) -> np.ndarray:
    logits -= logits.max(axis=0)
    np.exp(np.maximum(logits, LEAST_LOGIT, out=logits), out=logits)
    logits /= logits.sum(axis=0)
    return logits
