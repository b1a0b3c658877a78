"""Order, grouping, dimensions and values, as PS3.3 means them."""

import numpy as np
import pydicom
import pytest
from file_samples import ENHANCED_MR, ULTRASOUND, dataset, dicom_image, placement, save_dicom, texture, tilted_grid

from robustanatomy import io
from robustanatomy.errors import InputError
from robustanatomy.io.cine.from_dicom import read_dicom_clip

FRAMES = texture(22, 3, 8, 12).astype(np.uint16)
GRID = tilted_grid(FRAMES.shape[1:])
JITTER = np.random.default_rng(0).normal(300, 4, 22).round(2)
NM, ULTRASOUND_VOLUME = "1.2.840.10008.5.1.4.1.1.20", "1.2.840.10008.5.1.4.1.1.6.2"


def write(folder, tags, frames=FRAMES[:, :1], grid=GRID):
    for t, z in np.ndindex(frames.shape[:2]):
        image = dicom_image(frames[t, z, None], **placement(grid, z) | tags(t, z))
        save_dicom(folder / f"{image.SOPInstanceUID}.dcm", image)
    return folder


def clock(seconds):
    return {"AcquisitionTime": f"12{int(seconds // 60):02}{seconds % 60:09.6f}"}


def raw(folder, **choices):
    return read_dicom_clip(sorted(folder.iterdir()), io.CineChoices(**choices))


@pytest.mark.parametrize(
    ("tags", "step_s"),
    [
        (lambda t, z: {"TriggerTime": JITTER[t], **clock(0.8 * t)}, 0.8),
        (lambda t, z: {"TriggerTime": round(10 * JITTER[t]) - 2600, **clock(0.8 * t)}, 0.8),
        (lambda t, z: {"TriggerTime": JITTER[t], "InstanceNumber": t + 1}, None),
        (lambda t, z: {"TriggerTime": 40 * t % 790, **clock(0.04 * t)}, 0.04),
        (lambda t, z: {"TriggerTime": 40 * t % 790, "InstanceNumber": t + 1}, 0.04),
        (lambda t, z: {"TriggerTime": (700 + 40 * t) % 1100, "InstanceNumber": t + 1}, 0.04),
        (lambda t, z: {"TriggerTime": 40 * t, **clock(7 * t % 22)}, 0.04),
        (lambda t, z: {"TriggerTime": 40 * t, "InstanceNumber": (t + 5) % 22}, 0.04),
    ],
    ids=["once a beat", "widely", "no clock", "over a beat", "numbered", "under a beat", "gated", "gated and rotated"],
)
def test_frames_are_in_the_order_of_time(tmp_path, tags, step_s):
    clip = raw(write(tmp_path, tags))
    assert np.array_equal(clip.pixels[..., 0], FRAMES[:, :1])
    assert clip.times_s is None if step_s is None else clip.times_s == pytest.approx(step_s * np.arange(22))


@pytest.mark.parametrize(
    "other",
    [
        lambda t: {"InstanceNumber": t + 23},
        lambda t: {"EchoTime": 4.8},
        lambda t: {"PatientID": "another", "InstanceNumber": t + 23, "TriggerTime": 40 * t + 880},
    ],
    ids=["phase described like magnitude", "a second echo", "another patient"],
)
def test_pictures_of_two_kinds_in_one_series_are_two_clips(tmp_path, other):
    write(tmp_path, lambda t, z: {"TriggerTime": 40 * t, "InstanceNumber": t + 1})
    write(tmp_path, lambda t, z: {"TriggerTime": 40 * t, "InstanceNumber": t + 1} | other(t), FRAMES[:, 1:2])
    with pytest.raises(InputError, match="2 series"):
        raw(tmp_path)
    assert {raw(tmp_path, series=name).pixels.tobytes() for name in ("1.1", "1.2")} == {
        FRAMES[:, z].tobytes() for z in (0, 1)
    }


@pytest.mark.parametrize("tag", ["PatientID", "StudyInstanceUID"])
def test_still_pictures_of_several_patients_are_no_clip(tmp_path, tag):
    with pytest.raises(InputError, match="more than one frame"):
        raw(write(tmp_path, lambda t, z: {"SeriesInstanceUID": f"1.{t}", "SeriesNumber": t, tag: f"1.{t}"}))


def test_a_series_for_each_slice_is_one_stack_and_each_can_still_be_chosen(tmp_path):
    write(tmp_path, lambda t, z: {"SeriesInstanceUID": f"1.{z}", "SeriesNumber": 9 - z, "TriggerTime": 40 * t}, FRAMES)
    clip = raw(tmp_path)
    assert np.array_equal(clip.pixels[..., 0], FRAMES) and clip.grid.matches(GRID)
    assert np.array_equal(raw(tmp_path, series="8").pixels[:, 0, ..., 0], FRAMES[:, 1])
    write(tmp_path, lambda t, z: {"SeriesInstanceUID": "1.10", "SeriesNumber": 10, "TriggerTime": 40 * t})
    with pytest.raises(InputError, match="4 series"):  # a slice was taken twice
        raw(tmp_path)


@pytest.mark.parametrize(
    ("tags", "simultaneous"),
    [
        (lambda t, z: {"TriggerTime": 40 * t, **clock(15 * z)}, True),
        (lambda t, z: clock(t + 0.1 * z), True),
        (lambda t, z: clock(0.25 * t + 10 * z), False),
        (lambda t, z: {"TriggerTime": 40 * t % 330, **clock(0.04 * t + 10 * z)}, False),
        (lambda t, z: {"InstanceNumber": 22 * z + t}, None),
    ],
    ids=["gated", "volume by volume", "slice by slice", "slice by slice with an ECG", "not said"],
)
def test_a_stack_says_whether_its_slices_show_one_instant(tmp_path, tags, simultaneous):
    assert raw(write(tmp_path, tags, FRAMES)).simultaneous is simultaneous


def test_gated_spect_has_slices_and_time_slots(tmp_path):
    slot, level = np.divmod(np.arange(66), 3)
    tags = placement(GRID, 0)
    detector = dataset(**{key: tags.pop(key) for key in ("ImagePositionPatient", "ImageOrientationPatient")})
    tags |= {"TimeSlotVector": (slot + 1).tolist(), "SliceVector": (level + 1).tolist(), "SpacingBetweenSlices": 5}
    tags["GatedInformationSequence"] = [dataset(DataInformationSequence=[dataset(FrameTime=50)])]
    save_dicom(tmp_path / "a", dicom_image(FRAMES[slot, level], NM, DetectorInformationSequence=[detector], **tags))
    clip = raw(tmp_path)
    assert np.array_equal(clip.pixels[..., 0], FRAMES) and clip.grid.matches(GRID) and clip.times_s[1] == 0.05


@pytest.mark.parametrize("tags", [{"SliceVector": [1, 2, 3]}, {"SliceLocationVector": [0, 5, 10]}, {}])
def test_the_slices_of_a_still_volume_are_not_taken_for_time(tmp_path, tags):
    path = save_dicom(tmp_path / "a", dicom_image(FRAMES[0], ULTRASOUND, SpacingBetweenSlices=5, **tags))
    volume = io.read_volume(path)
    assert np.array_equal(volume.voxels, FRAMES[0]) and volume.grid.spacing_mm[0] == 5
    with pytest.raises(InputError, match="more than one frame"):
        io.read_cine(path)


def test_an_ultrasound_volume_is_placed_in_its_own_space(tmp_path):
    groups = [
        dataset(
            PlanePositionVolumeSequence=[dataset(ImagePositionVolume=[0, 0, 0.5 * z])],
            TemporalPositionSequence=[dataset(TemporalPositionTimeOffset=0.05 * t)],
        )
        for t, z in np.ndindex(22, 3)
    ]
    image = dicom_image(FRAMES.reshape(66, 8, 12), ULTRASOUND_VOLUME, PerFrameFunctionalGroupsSequence=groups)
    clip = raw(save_dicom(tmp_path / "a", image).parent)
    assert np.array_equal(clip.pixels[..., 0], FRAMES) and clip.simultaneous and clip.times_s[1] == 0.05


@pytest.mark.filterwarnings("ignore:The DICOM readers")
def test_a_real_mosaic_is_the_volume_that_nibabel_reads(tmp_path):
    from importlib.resources import files

    from nibabel.nicom.dicomwrappers import wrapper_from_file
    from nibabel.openers import ImageOpener

    with ImageOpener(str(files("nibabel") / "nicom/tests/data/siemens_dwi_1000.dcm.gz")) as file:
        (tmp_path / "a.dcm").write_bytes(file.read())
    theirs, ours = wrapper_from_file(tmp_path / "a.dcm"), io.read_volume(tmp_path / "a.dcm")
    assert ours.grid.index_to_lps == pytest.approx(theirs.affine[:, [1, 0, 2, 3]], abs=1e-3)
    assert np.array_equal(ours.voxels, theirs.get_data().transpose(2, 0, 1))


@pytest.mark.parametrize(
    ("tags", "spacing_mm"),
    [
        ({"EstimatedRadiographicMagnificationFactor": 1.5}, 0.2),
        ({"DistanceSourceToDetector": 1200, "DistanceSourceToPatient": 800, "PixelSpacing": [0.3, 0.3]}, 0.2),
        ({"EstimatedRadiographicMagnificationFactor": 1.5, "PixelSpacing": [0.25, 0.25]}, 0.25),
    ],
)
def test_an_angiogram_is_measured_in_the_patient(tmp_path, tags, spacing_mm):
    save_dicom(tmp_path / "a", dicom_image(FRAMES[:, 0], Modality="XA", ImagerPixelSpacing=[0.3, 0.3], **tags))
    assert raw(tmp_path).grid.spacing_mm[1:] == pytest.approx(spacing_mm) and raw(tmp_path).screen


def test_an_inset_on_another_scale_is_left_out(tmp_path):
    def region(last_col, step_cm):
        box = {"RegionLocationMaxX1": last_col, "RegionLocationMaxY1": 7, "RegionSpatialFormat": 1}
        units = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
        return dataset(**box, **units, PhysicalDeltaX=step_cm, PhysicalDeltaY=step_cm)

    regions = [region(2, 0.01), region(11, 0.05)]
    clip = raw(save_dicom(tmp_path / "a", dicom_image(FRAMES[:, 0], SequenceOfUltrasoundRegions=regions)).parent)
    assert clip.grid.spacing_mm[1:] == pytest.approx(0.5) and clip.picture[0].tolist() == [False] * 3 + [True] * 9


@pytest.mark.parametrize("compressed", [False, True])
def test_each_frame_of_an_enhanced_slice_keeps_its_rescale(tmp_path, compressed):
    groups = [
        dataset(
            PixelValueTransformationSequence=[dataset(RescaleSlope=t + 0.5, RescaleIntercept=-t)],
            PlanePositionSequence=[dataset(ImagePositionPatient=[10, 20, 30])],
        )
        for t in range(22)
    ]
    image = dicom_image(FRAMES[:, 0], ENHANCED_MR, PerFrameFunctionalGroupsSequence=groups)
    if compressed:
        image.compress(pydicom.uid.RLELossless)
    t = np.arange(22)[:, None, None]
    assert np.array_equal(io.read_cine(save_dicom(tmp_path / "a", image)).frames[:, 0], FRAMES[:, 0] * (t + 0.5) - t)


def test_micro_ct_beside_a_structure_set_without_a_preamble_is_a_volume(tmp_path):
    grid = tilted_grid(GRID.shape, (0.02, 0.02, 0.02))
    structures = dataset(SpecificCharacterSet="ISO_IR 100", SOPClassUID=pydicom.uid.RTStructureSetStorage)
    structures.save_as(write(tmp_path, lambda t, z: {}, FRAMES[:1], grid) / "RS.dcm", implicit_vr=True)
    volume = io.read_volume(tmp_path)
    assert np.array_equal(volume.voxels, FRAMES[0]) and volume.grid.matches(grid)
