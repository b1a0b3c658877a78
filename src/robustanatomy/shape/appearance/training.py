"""Training one level's network."""

from functools import partial

import numpy as np

from ...parallel import batches, thread_map
from ...progress import Progress
from .augmentation import Examples
from .network.optimiser import Optimiser
from .network.unet import Weights, gradients, initial_weights

# Learners train apart and average their weights after each round. Their number is fixed, so that the result
# does not depend on the machine's cores.
LEARNERS = 2
ROUND_STEPS = 10


def train(examples: Examples, classes: int, count: int, progress: Progress) -> Weights:
    """The weights after count examples."""
    rng = np.random.default_rng(0)
    weights = initial_weights(classes, examples.hints.shape[-1], rng)
    learners = [(Optimiser(weights), own) for own in rng.spawn(LEARNERS)]
    steps = count // LEARNERS
    schedule = (np.arange(steps) + 0.5) / steps
    for batch in batches(steps, ROUND_STEPS):
        results = list(thread_map(partial(_round, examples, weights, schedule[batch].tolist()), learners))
        weights = tuple(np.mean(matrices, axis=0) for matrices in zip(*results, strict=True))
        progress("Learning the appearance", batch.stop / steps)
    return weights


def _round(
    examples: Examples, weights: Weights, schedule: list[float], learner: tuple[Optimiser, np.random.Generator]
) -> Weights:
    optimiser, rng = learner
    for done in schedule:
        weights = optimiser.step(weights, gradients(weights, *examples.draw(rng)), done)
    return weights
