"""Small files as scanners and other programs write them, made with their own libraries and not with ours."""

import numpy as np
import pydicom
import SimpleITK as sitk
from PIL import Image, ImageDraw
from pydicom.dataset import Dataset, FileMetaDataset
from scipy.ndimage import gaussian_filter
from scipy.spatial.transform import Rotation

from robustanatomy.geometry import Grid, Volume

IDENTIFIERS = {"PatientName": "Quillfeather^Zed", "PatientID": "MRN7731904", "StudyDate": "19870412"}
TILT = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix()
MR, ULTRASOUND, ENHANCED_MR = (f"1.2.840.10008.5.1.4.1.1.{kind}" for kind in ("4", "3.1", "4.1"))


def tilted_grid(shape, spacing_mm=(5.0, 1.5, 1.25), turn=TILT):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = turn * spacing_mm[::-1], (10, -20, 30)
    return Grid(tuple(shape), matrix)


def texture(*shape, seed=0):
    """Smooth within each picture, and different in each."""
    smooth = gaussian_filter(np.random.default_rng(seed).normal(size=shape), 2, axes=(-2, -1))
    return (20 + 200 * (smooth - smooth.min()) / np.ptp(smooth)).astype(np.uint8)


def write_itk(path, voxels, grid, frame_time=None, **keys):
    """Voxels are [k, j, i] or [t, k, j, i]."""
    image = sitk.GetImageFromArray(voxels, isVector=False)
    extra, spacing = voxels.ndim - 3, grid.spacing_mm[::-1]
    direction = np.eye(voxels.ndim)
    direction[:3, :3] = grid.index_to_lps[:3, :3] / spacing
    image.SetSpacing([*spacing, *[frame_time or 1.0] * extra])
    image.SetOrigin([*grid.index_to_lps[:3, 3], *[0.0] * extra])
    image.SetDirection(direction.ravel().tolist())
    for key, value in keys.items():
        image.SetMetaData(key, value)
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(image, str(path))
    return path


def write_raw_nrrd(path, data, *lines):
    header = "\n".join(["NRRD0005", "type: uchar", "encoding: raw", f"dimension: {data.ndim}", *lines])
    path.write_bytes(f"{header}\nsizes: {' '.join(map(str, data.shape[::-1]))}\n\n".encode() + data.tobytes())
    return path


def restored(volume, rng):
    """The same voxels in the same places, stored along permuted and flipped axes. Leading axes stay."""
    order, flips = rng.permutation(3), rng.random(3) < 0.5
    voxels, matrix, lead = volume.voxels, volume.grid.index_to_lps.copy(), volume.voxels.ndim - 3
    for axis in np.flatnonzero(flips):
        voxels = np.flip(voxels, lead + axis)
        matrix[:3, 3] += matrix[:3, 2 - axis] * (volume.grid.shape[axis] - 1)
        matrix[:3, 2 - axis] *= -1
    voxels = voxels.transpose(*range(lead), *(lead + order))
    return Volume(np.ascontiguousarray(voxels), Grid(voxels.shape[lead:], matrix[:, [*(2 - order[::-1]), 3]]))


def dataset(**tags):
    result = Dataset()
    for keyword, value in tags.items():
        setattr(result, keyword, value)
    return result


def dicom_image(pixels, kind=MR, **tags):
    """Pixels are (frames, rows, cols) or (frames, rows, cols, 3)."""
    bits = 8 * pixels.itemsize
    defaults = {"SOPClassUID": kind, "SOPInstanceUID": pydicom.uid.generate_uid(), "SeriesInstanceUID": "1.2.3"}
    defaults |= {"Modality": "US" if kind == ULTRASOUND else "MR", "SeriesDescription": IDENTIFIERS["PatientID"]}
    defaults |= {"Rows": pixels.shape[1], "Columns": pixels.shape[2], "PixelRepresentation": 0}
    defaults |= {"BitsAllocated": bits, "BitsStored": bits, "HighBit": bits - 1, "PixelData": pixels.tobytes()}
    defaults |= {"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2"}
    if pixels.ndim == 4:
        defaults |= {"SamplesPerPixel": 3, "PhotometricInterpretation": "RGB", "PlanarConfiguration": 0}
    if len(pixels) > 1:
        defaults["NumberOfFrames"] = len(pixels)
    image = dataset(**(defaults | IDENTIFIERS | tags))
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    return image


def save_dicom(path, image):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save_as(path, enforce_file_format=True)
    return path


def placement(grid, number):
    steps = grid.index_to_lps[:3, :2] / grid.spacing_mm[:0:-1]
    return {
        "ImagePositionPatient": grid.to_lps(np.array([number, 0, 0])).round(5).tolist(),
        "ImageOrientationPatient": steps.T.ravel().round(7).tolist(),
        "PixelSpacing": grid.spacing_mm[1:].round(5).tolist(),
        "SliceThickness": round(grid.spacing_mm[0], 5),
    }


def write_dicom_folder(folder, frames, grid, series=1, timing=lambda frame: {"TriggerTime": 40 * frame}):
    """One file for each of (frames, slices), under names that tell nothing of their order."""
    names = np.random.default_rng(series).permutation(frames.shape[0] * frames.shape[1])
    for name, (frame, number) in zip(names, np.ndindex(frames.shape[:2]), strict=True):
        tags = {"SeriesInstanceUID": f"1.2.{series}", "SeriesNumber": series, **placement(grid, number)}
        save_dicom(folder / f"IM{name}_{series}", dicom_image(frames[frame, number, None], **tags, **timing(frame)))
    return folder


def write_video(path, frames, codec, rate=25, **options):
    import av

    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=rate, options=options)
        stream.codec_context.height, stream.codec_context.width = frames.shape[1:3]
        stream.codec_context.pix_fmt = "gray" if codec == "ffv1" else "yuv420p"
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray" if frame.ndim == 2 else "rgb24")))
        container.mux(stream.encode())
    return path


def cut_short(path, share=0.6):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    return path


def lettered(frames, text, corner, shade, opacity=1, size=11):
    """The 8-bit frames with the text burned in at (x, y), and where its ink is."""
    ink = Image.new("L", frames.shape[:0:-1])
    ImageDraw.Draw(ink).text(corner, text, 255, font_size=size)
    cover = np.asarray(ink) / 255
    return np.rint(frames + (float(shade) - frames) * opacity * cover).astype(np.uint8), cover > 0.2
