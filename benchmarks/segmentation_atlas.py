"""Hippocampus segmentation beside multi-atlas registration: affine, diffeomorphic demons and a majority vote."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from robustanatomy import shape
from robustanatomy.geometry import Volume
from robustanatomy.parallel import thread_map

from .harness import Row, timed
from .segmentation_data import dice_summary, read_split

ATLASES, SCANS = 20, 10


def run(data: Path) -> Iterator[Row]:
    training, unseen = read_split(data, "hippocampus", "train"), read_split(data, "hippocampus", "test")[:SCANS]
    images, truths = [case.image for case in unseen], [case.labels[0] for case in unseen]
    built = timed(lambda: shape.build_model(training))
    yield Row(f"Build a model with appearance from {len(training)} hippocampi", ours=built)
    ours = timed(lambda: list(thread_map(lambda image: shape.segment(built.result, image).labels, images)), repeats=2)
    # One registration to a core is faster, on scans this small, than ITK's own threads.
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    peer = timed(lambda: list(thread_map(lambda image: _vote(training[:ATLASES], image), images)))
    accuracy = f"{dice_summary(ours.result, truths)}; peer {dice_summary(peer.result, truths)}"
    yield Row(f"Segment {SCANS} hippocampi", accuracy, ours, peer, f"{ATLASES}-atlas demons")
    repaid = built.seconds * SCANS / (peer.seconds - ours.seconds)
    yield Row("Scans after which building the model has paid for itself", f"{repaid:.1f}")


def _vote(atlases: list[shape.Case], image: Volume) -> Volume:
    fixed = _itk(image, sitk.sitkFloat32)
    votes = np.array([sitk.GetArrayFromImage(_carried(atlas, fixed)) for atlas in atlases])
    counts = [(votes == value).sum(axis=0) for value in range(votes.max() + 1)]
    return Volume(np.argmax(counts, axis=0), image.grid)


def _carried(atlas: shape.Case, fixed: sitk.Image) -> sitk.Image:
    moving = sitk.HistogramMatching(_itk(atlas.image, sitk.sitkFloat32), fixed, 128, 7, False)
    centred = sitk.CenteredTransformInitializerFilter.GEOMETRY
    affine = sitk.CenteredTransformInitializer(fixed, moving, sitk.AffineTransform(3), centred)
    registration = sitk.ImageRegistrationMethod()
    registration.SetMetricAsCorrelation()
    registration.SetMetricSamplingStrategy(registration.RANDOM)
    registration.SetMetricSamplingPercentage(0.1, seed=1)
    registration.SetInterpolator(sitk.sitkLinear)
    registration.SetOptimizerAsRegularStepGradientDescent(1.0, 0.01, 60)
    registration.SetOptimizerScalesFromPhysicalShift()
    registration.SetInitialTransform(affine)
    registration.Execute(fixed, moving)
    demons = sitk.DiffeomorphicDemonsRegistrationFilter()
    demons.SetNumberOfIterations(30)
    demons.SetStandardDeviations(1.0)
    field = demons.Execute(fixed, sitk.Resample(moving, fixed, affine, useNearestNeighborExtrapolator=True))
    both = sitk.CompositeTransform([affine, sitk.DisplacementFieldTransform(field)])
    return sitk.Resample(_itk(atlas.labels[0], sitk.sitkUInt8), fixed, both, sitk.sitkNearestNeighbor)


def _itk(volume: Volume, kind: int) -> sitk.Image:
    """These crops all have the same axes, so the spacing is enough."""
    image = sitk.Cast(sitk.GetImageFromArray(volume.voxels), kind)
    image.SetSpacing(volume.grid.spacing_mm[::-1].tolist())
    return image
