import numpy as np
import pytest
from scipy import ndimage

from robustanatomy.shape.appearance.network import layers, unet
from robustanatomy.shape.appearance.network.optimiser import Optimiser


def test_a_convolution_equals_scipys_correlation():
    rng = np.random.default_rng(0)
    inputs, weights = rng.normal(size=(4, 5, 6, 2)), rng.normal(size=(55, 3))
    kernel = weights[:-1].reshape(3, 3, 3, 2, 3)
    expected = [
        sum(ndimage.correlate(inputs[..., c], kernel[..., c, out], mode="constant") for c in range(2))
        for out in range(3)
    ]
    assert layers.convolution(inputs, weights)[0] == pytest.approx(np.maximum(np.stack(expected, -1) + weights[-1], 0))


def test_unpacking_undoes_packing():
    array = np.random.default_rng(0).normal(size=(4, 6, 8, 3))
    assert np.array_equal(layers.unpacked(layers.packed(array)), array)


@pytest.mark.parametrize("layer", range(len(unet.GAINS)))
def test_each_layers_gradient_is_the_slope_of_the_cross_entropy(layer):
    rng = np.random.default_rng(layer)
    weights = [matrix + rng.normal(0, 0.01, matrix.shape) for matrix in unet.initial_weights(3, 2, rng)]
    view, hints = rng.normal(size=(8, 12, 8)), rng.normal(size=(4, 6, 4, 2))
    truth, counts = rng.integers(3, size=view.shape), rng.random(view.shape) < 0.8
    direction = rng.normal(size=weights[layer].shape)

    def loss(step):
        moved = [matrix + step * direction if at == layer else matrix for at, matrix in enumerate(weights)]
        chances = np.take_along_axis(unet.probabilities(moved, view, hints), truth[None], axis=0)
        return -(np.log(chances) * counts).mean()

    slope = np.vdot(unet.gradients(weights, view, hints, truth, counts)[layer], direction)
    assert slope == pytest.approx((loss(1e-7) - loss(-1e-7)) / 2e-7, rel=1e-3)


def test_training_learns_a_threshold_and_stays_in_single_precision():
    rng = np.random.default_rng(0)
    weights, hints = unet.initial_weights(2, 1, rng), np.zeros((6, 6, 6, 1), np.float32)
    optimiser = Optimiser(weights)
    for step in range(60):
        view = ndimage.gaussian_filter(rng.standard_normal((12, 12, 12), np.float32), 1) * 6
        gradients = unet.gradients(weights, view, hints, (view > 0).astype(np.uint8), np.ones(view.shape, bool))
        weights = optimiser.step(weights, gradients, (step + 0.5) / 60)
    assert (unet.probabilities(weights, -view, hints).argmax(axis=0) == (view < 0)).mean() > 0.9
    assert {matrix.dtype for matrix in weights} == {np.dtype(np.float32)}
