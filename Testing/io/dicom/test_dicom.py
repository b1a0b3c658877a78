import shutil
from io import BytesIO

import numpy as np
import pydicom
import pytest
from file_samples import (
    ENHANCED_MR,
    IDENTIFIERS,
    ULTRASOUND,
    cut_short,
    dataset,
    dicom_image,
    placement,
    save_dicom,
    texture,
    tilted_grid,
    write_dicom_folder,
)
from PIL import Image
from pydicom.pixels import convert_color_space

from robustanatomy import io
from robustanatomy.errors import InputError

FRAMES = texture(6, 3, 16, 24).astype(np.uint16)
GRID = tilted_grid(FRAMES.shape[1:])


def test_a_shuffled_folder_is_sorted_into_slices_and_frames(tmp_path):
    write_dicom_folder(tmp_path / "inner", FRAMES, GRID)
    shutil.copy(tmp_path / "inner/IM0_1", tmp_path / "IM0_1 - Copy")
    (tmp_path / "notes.txt").write_text("stray")
    cine = io.read_cine(tmp_path)
    assert np.array_equal(cine.frames, FRAMES)
    assert cine.grid.matches(GRID)
    assert cine.times_s == pytest.approx(0.04 * np.arange(6))


def test_mixed_series_are_listed_without_identifiers_and_a_still_one_is_passed_over(tmp_path):
    write_dicom_folder(tmp_path, FRAMES[:1], GRID, series=2)
    write_dicom_folder(tmp_path, FRAMES, GRID, series=5)
    assert np.array_equal(io.read_cine(tmp_path).frames, FRAMES)
    write_dicom_folder(tmp_path, FRAMES[::-1, :1], GRID, series=7)
    with pytest.raises(InputError, match=r"--series: 5 \(MR.*3 x 6.*; 7 \(") as refusal:
        io.read_cine(tmp_path)
    assert not any(value in str(refusal.value) for value in IDENTIFIERS.values())
    assert np.array_equal(io.read_cine(tmp_path, io.CineChoices(series="7")).frames, FRAMES[::-1, :1])


@pytest.mark.parametrize(
    "timing",
    [
        lambda frame: {"AcquisitionTime": f"235959.{4 * frame + 80}" if frame < 5 else f"000000.{4 * frame - 20:02}"},
        lambda frame: {"InstanceNumber": frame + 1, "TriggerTime": 40 * frame % 330},
        lambda frame: {"InstanceNumber": frame + 1, "FrameTime": 40, "AcquisitionTime": "120000"},
    ],
    ids=["a clock past midnight", "triggers that restart at each beat", "instance numbers"],
)
def test_a_real_time_series_keeps_its_order(tmp_path, timing):
    frames = texture(20, 1, 8, 8).astype(np.uint16)
    cine = io.read_cine(write_dicom_folder(tmp_path, frames, GRID, timing=timing))
    assert np.array_equal(cine.frames, frames)
    assert cine.times_s == pytest.approx(0.04 * np.arange(20))


def test_a_missing_file_is_noticed_and_another_slice_can_still_be_read(tmp_path):
    write_dicom_folder(tmp_path, FRAMES, GRID)
    lost = pydicom.dcmread(tmp_path / "IM0_1")
    (tmp_path / "IM0_1").unlink()
    number = round(GRID.to_kji(np.array(lost.ImagePositionPatient, float))[0])
    with pytest.raises(InputError, match=f"slice {number} has 5 frames.*--slice"):
        io.read_cine(tmp_path)
    other = (number + 1) % 3
    assert np.array_equal(io.read_cine(tmp_path, io.CineChoices(slice=other)).frames[:, 0], FRAMES[:, other])


@pytest.mark.parametrize("share", [0.2, 0.4, 0.9, 0.998])
def test_a_file_that_is_cut_short_is_named(tmp_path, share):
    cut_short(write_dicom_folder(tmp_path, FRAMES[:, :1], GRID) / "IM3_1", share)
    with pytest.raises(InputError, match=r"IM3_1: .*cut short"):
        io.read_cine(tmp_path)


def test_an_enhanced_file_is_sorted_by_its_functional_groups(tmp_path):
    order = np.random.default_rng(0).permutation(list(np.ndindex(6, 3)))
    tags = placement(GRID, 0)
    shared = dataset(
        PlaneOrientationSequence=[dataset(ImageOrientationPatient=tags["ImageOrientationPatient"])],
        PixelMeasuresSequence=[dataset(PixelSpacing=tags["PixelSpacing"], SliceThickness=5)],
    )
    groups = [
        dataset(
            PlanePositionSequence=[dataset(ImagePositionPatient=placement(GRID, number)["ImagePositionPatient"])],
            CardiacSynchronizationSequence=[dataset(NominalCardiacTriggerDelayTime=40.0 * frame)],
        )
        for frame, number in order
    ]
    sequences = {"SharedFunctionalGroupsSequence": [shared], "PerFrameFunctionalGroupsSequence": groups}
    cine = io.read_cine(save_dicom(tmp_path / "a.dcm", dicom_image(FRAMES[tuple(order.T)], ENHANCED_MR, **sequences)))
    assert np.array_equal(cine.frames, FRAMES) and cine.grid.matches(GRID)
    assert cine.times_s[1] == pytest.approx(0.04)


def ultrasound(grey, encoding):
    rgb = np.stack([grey] * 3, axis=-1)
    if encoding == "palette":
        image = dicom_image(255 - grey, ULTRASOUND, PhotometricInterpretation="PALETTE COLOR")
        for colour in ("Red", "Green", "Blue"):
            image.add_new(f"{colour}PaletteColorLookupTableDescriptor", "US", [256, 0, 16])
            image.add_new(f"{colour}PaletteColorLookupTableData", "OW", (np.arange(255, -1, -1, "<u2") * 257).tobytes())
    elif encoding == "ybr":
        image = dicom_image(
            convert_color_space(rgb, "RGB", "YBR_FULL"), ULTRASOUND, PhotometricInterpretation="YBR_FULL"
        )
    elif encoding == "ybr 422":
        pairs = np.concatenate([grey.reshape(-1, 2), np.full((grey.size // 2, 2), 128, np.uint8)], axis=1)
        image = dicom_image(rgb, ULTRASOUND, PhotometricInterpretation="YBR_FULL_422", PixelData=pairs.tobytes())
    elif encoding == "planar":
        image = dicom_image(rgb, ULTRASOUND, PlanarConfiguration=1, PixelData=np.moveaxis(rgb, -1, 1).tobytes())
    elif encoding == "jpeg":
        buffers = [BytesIO() for _ in rgb]
        for frame, buffer in zip(rgb, buffers, strict=True):
            Image.fromarray(frame).save(buffer, "JPEG", quality=98, subsampling=1)
        data = pydicom.encaps.encapsulate([buffer.getvalue() for buffer in buffers])
        image = dicom_image(rgb, ULTRASOUND, PhotometricInterpretation="YBR_FULL_422", PixelData=data)
        image.file_meta.TransferSyntaxUID = pydicom.uid.JPEGBaseline8Bit
    else:
        image = dicom_image(rgb, ULTRASOUND)
        if encoding == "rle":
            image.compress(pydicom.uid.RLELossless)
    return image


@pytest.mark.parametrize("encoding", ["rgb", "planar", "ybr", "ybr 422", "palette", "rle", "jpeg"])
def test_ultrasound_gives_the_same_grey_clip_in_every_encoding(tmp_path, encoding):
    grey = texture(6, 32, 40)
    image = ultrasound(grey, encoding)
    image.FrameTime = 20
    box = {"RegionLocationMinX0": 0, "RegionLocationMinY0": 4, "RegionLocationMaxX1": 39, "RegionLocationMaxY1": 31}
    units = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3, "PhysicalDeltaX": 0.03, "PhysicalDeltaY": 0.05}
    image.SequenceOfUltrasoundRegions = [dataset(RegionSpatialFormat=1, **box, **units)]
    cine = io.read_cine(save_dicom(tmp_path / "echo", image))
    assert cine.frames.dtype == np.uint8
    assert np.abs(cine.frames[:, 0, 4:] - grey[:, 4:].astype(int)).max() <= 3
    assert cine.anatomy[4:].all() and not cine.anatomy[:4].any()
    assert cine.grid.spacing_mm[1:] == pytest.approx([0.5, 0.3])
    assert cine.times_s[1] == pytest.approx(0.02)


def test_a_folder_of_slices_is_a_volume_in_rescaled_units(tmp_path):
    write_dicom_folder(tmp_path, FRAMES[:1], GRID, timing=lambda _: {"RescaleSlope": 2, "RescaleIntercept": -1000})
    volume = io.read_volume(tmp_path)
    assert np.array_equal(volume.voxels, 2 * FRAMES[0].astype(int) - 1000) and volume.grid.matches(GRID)


def test_a_volume_with_a_missing_slice_is_refused(tmp_path):
    for number in (0, 1, 2, 4):
        save_dicom(tmp_path / f"{number}.dcm", dicom_image(FRAMES[0, :1], **placement(GRID, number)))
    with pytest.raises(InputError, match="not evenly spaced"):
        io.read_volume(tmp_path)
