"""The layers of a convolutional network, on float32 arrays (k, j, i, channels).

Each returns its output and a function that takes the output's gradient to those of the input and the weights.
A weight matrix is (inputs + 1, outputs); its last row is the bias.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import as_strided

Backward = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
TAPS = 27


def dense(inputs: np.ndarray, weights: np.ndarray, rectify: bool = True) -> tuple[np.ndarray, Backward]:
    rows = _rows(inputs)
    outputs = _activated(rows @ weights[:-1], weights, rectify)

    def backward(gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient = _rows(gradient) * (outputs > 0) if rectify else _rows(gradient)
        return (gradient @ weights[:-1].T).reshape(inputs.shape), _with_bias(rows.T @ gradient, gradient)

    return outputs.reshape(*inputs.shape[:-1], -1), backward


def convolution(inputs: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, Backward]:
    """3 x 3 x 3, padded with zeros and rectified."""
    slices, rows, columns, channels = inputs.shape
    kernel = weights[:-1].reshape(3, 3, 3, channels, -1)
    outputs = _activated(_correlated(_neighbours(inputs), kernel, inputs.shape), weights, True)

    def backward(gradient: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        gradient = gradient * (outputs > 0)
        neighbours = _neighbours(gradient)
        padded = np.zeros((slices, rows + 1, columns, channels), inputs.dtype)
        padded[:, :rows] = inputs
        change = (_rows(padded).T @ neighbours).reshape(3, 3, channels, 3, -1).swapaxes(2, 3)[::-1, ::-1, ::-1]
        before = _correlated(neighbours, kernel[::-1, ::-1, ::-1].swapaxes(3, 4), inputs.shape)
        return before, _with_bias(change.reshape(TAPS * channels, -1), _rows(gradient))

    return outputs, backward


def packed(array: np.ndarray) -> np.ndarray:
    """Half the size, with each 2 x 2 x 2 block in the channels."""
    k, j, i = (size // 2 for size in array.shape[:3])
    return array.reshape(k, 2, j, 2, i, -1).transpose(0, 2, 4, 1, 3, 5).reshape(k, j, i, -1)


def unpacked(array: np.ndarray) -> np.ndarray:
    k, j, i = array.shape[:3]
    return array.reshape(k, j, i, 2, 2, -1).transpose(0, 3, 1, 4, 2, 5).reshape(2 * k, 2 * j, 2 * i, -1)


def _neighbours(array: np.ndarray) -> np.ndarray:
    """(3, 3, voxels, 3 channels): each voxel's neighbours, with one row of padding after each slice.

    Only the neighbours along i are copied. The nine shifts along k and j are views, which saves most of the time.
    """
    slices, rows, columns, channels = array.shape
    padded = np.zeros((slices + 3, rows + 1, columns + 2, channels), array.dtype)
    padded[1 : slices + 1, 1:, 1:-1] = array
    triples = as_strided(padded, (slices + 3, rows + 1, columns, 3 * channels), padded.strides).copy()
    return as_strided(triples, (3, 3, slices * (rows + 1) * columns, 3 * channels), triples.strides)


def _correlated(neighbours: np.ndarray, kernel: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    kernel = np.ascontiguousarray(kernel).reshape(3, 3, neighbours.shape[-1], -1)
    total = neighbours[0, 0] @ kernel[0, 0]
    term = np.empty_like(total)
    for shift in list(np.ndindex(3, 3))[1:]:
        total += np.matmul(neighbours[shift], kernel[shift], out=term)
    return total.reshape(shape[0], shape[1] + 1, shape[2], -1)[:, :-1]


def _activated(sums: np.ndarray, weights: np.ndarray, rectify: bool) -> np.ndarray:
    outputs = sums + weights[-1]
    return np.maximum(outputs, 0, out=outputs) if rectify else outputs


def _with_bias(change: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    return np.vstack([change, np.ones(len(gradient), gradient.dtype) @ gradient])


def _rows(array: np.ndarray) -> np.ndarray:
    return array.reshape(-1, array.shape[-1])
