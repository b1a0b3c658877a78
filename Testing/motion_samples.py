import numpy as np
from scipy import ndimage


def texture(shape, seed=0):
    noise = np.random.default_rng(seed).normal(size=shape)
    return sum(ndimage.gaussian_filter(noise, sigma) * sigma for sigma in (1.5, 4, 10))


def rms(field):
    return np.sqrt((field**2).sum(axis=-1).mean())


def sliding_stack(shifts, shape=(28, 40, 44)):
    """Volumes whose tissue moves so many voxels along the slices."""
    scene = texture((shape[0] + 24, *shape[1:]))
    return np.stack([ndimage.shift(scene, (shift, 0, 0), order=3, mode="nearest")[12:-12] for shift in shifts])
