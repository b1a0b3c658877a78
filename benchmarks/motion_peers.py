"""Other tools' ways of doing the steps of a decomposition. Fields are in pixels, and those of volumes in mm."""

import numpy as np
import SimpleITK as sitk
from scipy import sparse
from scipy.sparse.linalg import splu

from robustanatomy.geometry.separable import resized


def dis_flow(frames: np.ndarray, reference: int) -> np.ndarray:
    import cv2

    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    pictures = np.rint((frames - frames.min()) * (255 / float(np.ptp(frames)))).astype(np.uint8)
    return np.stack([flow.calc(pictures[reference], picture, None) for picture in pictures])


def demons(frames: np.ndarray, reference: int) -> np.ndarray:
    """Diffeomorphic demons over three levels."""
    images = [sitk.GetImageFromArray(frame.astype(np.float32)) for frame in frames]

    def pyramid(image: sitk.Image) -> list[sitk.Image]:
        return [*(sitk.BinShrink(image, (shrink, shrink)) for shrink in (4, 2)), image]

    method = sitk.DiffeomorphicDemonsRegistrationFilter()
    method.SetStandardDeviations(1.5)
    fixed_levels, fields = pyramid(images[reference]), []
    for image in images:
        field = sitk.Image((1, 1), sitk.sitkVectorFloat64)
        for fixed, moving, steps in zip(fixed_levels, pyramid(image), (30, 30, 20), strict=True):
            method.SetNumberOfIterations(steps)
            field = method.Execute(fixed, moving, sitk.Resample(field, fixed, useNearestNeighborExtrapolator=True))
        fields.append(sitk.GetArrayFromImage(field))
    return np.stack(fields)


def elastix(frames: np.ndarray, reference: int) -> np.ndarray:
    """elastix's default B-spline registration, with knots 8 pixels apart."""
    import tempfile

    import itk

    parameters = itk.ParameterObject.New()
    settings = parameters.GetDefaultParameterMap("bspline", 3, 8.0)
    parameters.AddParameterMap(settings)
    images, fields = [itk.image_from_array(frame.astype(np.float32)) for frame in frames], []
    with tempfile.TemporaryDirectory() as folder:
        for image in images:
            _, transform = itk.elastix_registration_method(images[reference], image, parameter_object=parameters)
            fields.append(np.array(itk.transformix_deformation_field(image, transform, output_directory=folder)))
    return np.stack(fields)


def elastix_volume(frames: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """A 20 mm B-spline by correlation, in three levels of 300 steps that do not shrink across the slices."""
    import tempfile

    import itk

    parameters = itk.ParameterObject.New()
    settings = parameters.GetDefaultParameterMap("bspline", 3, 20.0)
    settings["Metric"] = ["AdvancedNormalizedCorrelation"]  # without the default's bending penalty, which is slow
    settings["Registration"] = ["MultiResolutionRegistration"]
    settings["MaximumNumberOfIterations"] = ["300"]
    settings["ImagePyramidSchedule"] = [str(shrink) for level in (4, 2, 1) for shrink in (level, level, 1)]
    settings["WriteResultImage"] = ["false"]
    parameters.AddParameterMap(settings)
    fixed, moving = (itk.image_from_array(frame.astype(np.float32)) for frame in frames)
    for image in (fixed, moving):
        image.SetSpacing(spacing[::-1])
    _, transform = itk.elastix_registration_method(fixed, moving, parameter_object=parameters)
    with tempfile.TemporaryDirectory() as folder:
        return np.array(itk.transformix_deformation_field(moving, transform, output_directory=folder))


def convex_adam(frames: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """With its defaults. It knows no spacing, so it is given cubic voxels of the same volume."""
    import torch
    from convexAdam.convex_adam_MIND import convex_adam_pt

    shape, extent = frames.shape[1:], np.subtract(frames.shape[1:], 1) * spacing
    cubic = np.rint(extent / np.cbrt(np.prod(spacing))).astype(int) + 1
    fixed, moving = torch.from_numpy(resized(frames.astype(np.float32), tuple(cubic.tolist())))
    field = convex_adam_pt(fixed, moving, dtype=torch.float32, device=torch.device("cpu")) * extent / (cubic - 1)
    return np.moveaxis(resized(np.moveaxis(field[..., ::-1], -1, 0).astype(np.float32), shape), 0, -1)


def pyrpca(matrix: np.ndarray, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    from pyrpca import rpca_pcp_ialm

    return rpca_pcp_ialm(matrix, max(matrix.shape) ** -0.5, tol=tolerance, verbose=False)


def beltrami_by_splu(mu: np.ndarray) -> np.ndarray:
    """Equation 18 assembled for square pixels and solved directly, with a border that stays still."""
    rows, cols = mu.shape[-2] + 1, mu.shape[-1] + 1
    index = np.arange(rows * cols).reshape(rows, cols)
    points = sparse.eye_array(index.size, format="csr")
    across = points[np.ravel([index[:-1, 1:], index[1:, 1:]])] - points[np.ravel([index[:-1, :-1], index[1:, :-1]])]
    down = points[np.ravel([index[1:, :-1], index[1:, 1:]])] - points[np.ravel([index[:-1, :-1], index[:-1, 1:]])]
    inner, identity = index[1:-1, 1:-1].ravel(), np.indices((rows, cols))[::-1].reshape(2, -1).T
    fields = np.zeros((len(mu), index.size, 2))
    for field, own in zip(fields, mu.reshape(len(mu), -1).astype(complex), strict=True):
        xx, xy, yy = (
            sparse.diags_array(each / (1 - abs(own) ** 2))
            for each in (abs(1 - own) ** 2, -2 * own.imag, abs(1 + own) ** 2)
        )
        system = (across.T @ (xx @ across + xy @ down) + down.T @ (xy @ across + yy @ down)).tocsr()[inner]
        field[inner] = splu(system[:, inner].tocsc()).solve(-(system @ identity))
    return fields.reshape(len(mu), rows, cols, 2)
