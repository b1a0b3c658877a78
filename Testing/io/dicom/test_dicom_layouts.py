"""One clip, however an archive splits it into series, folders and files; and series that have lost an end."""

import numpy as np
import pytest
from file_samples import ULTRASOUND, dicom_image, placement, save_dicom, texture, tilted_grid
from PIL import Image

from robustanatomy import io
from robustanatomy.cli.inputs import find_inputs
from robustanatomy.errors import InputError
from robustanatomy.io.cases.globs import joined_folders
from robustanatomy.io.cine.reading import clips_in

FRAMES = texture(10, 3, 8, 12).astype(np.uint16)
GRID = tilted_grid(FRAMES.shape[1:])


def write(folder, tags, frames=FRAMES, name="{t}_{z}.dcm", lost=()):
    for t, z in np.ndindex(frames.shape[:2]):
        if t not in lost and (t, z) not in lost:
            image = dicom_image(frames[t, z, None], **placement(GRID, z), **tags(t, z))
            save_dicom(folder / name.format(t=t, z=z), image)
    return folder


def phase(t, number=None, **tags):
    return {"SeriesInstanceUID": f"1.2.{t}", "SeriesNumber": 300 + t if number is None else number, **tags}


def gated(t, z, **tags):
    return {"InstanceNumber": 10 * z + t + 1, "TriggerTime": 80 * t, **tags}


def inputs(*paths):
    return joined_folders(find_inputs(paths, clips_in))


@pytest.mark.parametrize(
    "tags",
    [
        lambda t, z: phase(t, 99 - t, TriggerTime=80 * t),
        lambda t, z: phase(t, SeriesDescription=f"Lung {10 * t}.0%", AcquisitionTime=f"1200{(t + 3 * z) % 10:02}"),
        lambda t, z: phase(t, 99 - t, NominalPercentageOfRespiratoryPhase=10 * t),
        lambda t, z: phase(10 * z + t, 1, TriggerTime=80 * t),
    ],
    ids=["trigger times", "4D CT", "percentages", "a series for each file"],
)
def test_a_series_for_each_phase_is_one_clip(tmp_path, tags):
    write(tmp_path / "mip", lambda t, z: phase(77, SeriesDescription="MIP"), FRAMES[:1])
    cine = io.read_cine(write(tmp_path, tags, name="phase {t}/{z}"))
    assert np.array_equal(cine.frames, FRAMES) and cine.grid.matches(GRID)
    assert (cine.times_s is None) == ("TriggerTime" not in tags(0, 0))


@pytest.mark.parametrize(("lost", "cause"), [([4], "missing between 3_0.dcm and 5_0.dcm"), ([(4, 1)], "slice 1 has 9")])
def test_a_lost_phase_or_file_of_such_a_clip_is_noticed(tmp_path, lost, cause):
    with pytest.raises(InputError, match=cause):
        io.read_cine(write(tmp_path, lambda t, z: phase(t, InstanceNumber=z + 1), lost=lost))


def test_still_scans_of_one_place_are_no_clip_and_do_not_compete_with_one(tmp_path):
    with pytest.raises(InputError, match="more than one frame"):
        io.read_cine(write(tmp_path / "contrasts", lambda t, z: phase(t, EchoTime=10 + t)))
    write(tmp_path / "both", lambda t, z: phase(t), FRAMES[:4], "localiser{t}_{z}")
    cine = io.read_cine(write(tmp_path / "both", lambda t, z: gated(t, z, SeriesInstanceUID="1.9")))
    assert np.array_equal(cine.frames, FRAMES)


def test_the_other_objects_of_an_exported_study_are_passed_over(tmp_path):
    write(tmp_path, gated)
    save_dicom(tmp_path / "dose", dicom_image(FRAMES[:, 0], Modality="RTDOSE", **phase(1), **placement(GRID, 0)))
    save_dicom(tmp_path / "radiograph", dicom_image(np.zeros((1, 2100, 2100), np.uint8), **phase(2)))
    spectrum = dicom_image(FRAMES[0], "1.2.840.10008.5.1.4.1.1.4.2", **phase(3))
    del spectrum.PixelData, spectrum.BitsAllocated
    save_dicom(tmp_path / "spectrum", spectrum)
    assert np.array_equal(io.read_cine(tmp_path).frames, FRAMES)


def test_loose_frames_are_one_clip_for_each_folder_without_the_strays(tmp_path):
    write(write(tmp_path / "a", gated) / "../b", gated, FRAMES[::-1])
    (tmp_path / "a/notes.txt").write_text("stray")
    first, second = inputs(*sorted(tmp_path.glob("*/*")))
    assert (first.name, second.name) == ("a", "b")
    assert np.array_equal(io.read_cine(second.sources).frames, FRAMES[::-1])
    (chosen,) = inputs(*tmp_path.glob("a/*_1.dcm"))
    assert np.array_equal(io.read_cine(chosen.sources).frames, FRAMES[:, 1:2])
    assert np.array_equal(io.read_volume(list(tmp_path.glob("a/3_*"))).voxels, FRAMES[3])


@pytest.mark.parametrize("pattern", ["*", "*/*"])
def test_the_folders_of_the_phases_are_one_clip(tmp_path, pattern):
    (case,) = inputs(*write(tmp_path, lambda t, z: phase(t), name="{t}/{z}").glob(pattern))
    assert np.array_equal(io.read_cine(case.sources).frames, FRAMES)


def test_loose_pictures_are_one_clip_and_loose_loops_are_one_each(tmp_path):
    for t, frame in enumerate(FRAMES, 5):
        Image.fromarray(frame[0]).save(tmp_path / f"f{t}.png")
    (case,) = inputs(*sorted(tmp_path.glob("*.png")))
    assert np.array_equal(io.read_cine(case.sources).frames, FRAMES[:, :1])
    loops = [save_dicom(tmp_path / f"{n}.dcm", dicom_image(FRAMES[:, n], ULTRASOUND)) for n in range(2)]
    assert [case.path for case in inputs(*loops)] == loops


@pytest.mark.parametrize(
    ("tags", "lost"),
    [
        (lambda t, z: gated(t, z, CardiacNumberOfImages=10), [0]),
        (lambda t, z: gated(t, z, CardiacNumberOfImages=10), [7, 8, 9]),
        (lambda t, z: gated(t, z, CardiacNumberOfImages=10, HeartRate=75), range(5, 10)),
        (lambda t, z: {"TemporalPositionIdentifier": t + 1, "NumberOfTemporalPositions": 10}, range(4, 10)),
    ],
)
@pytest.mark.parametrize("slices", [1, 3])
def test_frames_lost_from_an_end_are_noticed_and_the_rest_can_be_asked_for(tmp_path, tags, lost, slices):
    write(tmp_path, tags, FRAMES[:, :slices], lost=lost)
    with pytest.raises(InputError, match=f"{10 - len(lost)} of the 10 phases.*--partial"):
        io.read_cine(tmp_path)
    assert np.array_equal(
        io.read_cine(tmp_path, io.CineChoices(partial=True)).frames, np.delete(FRAMES, lost, 0)[:, :slices]
    )


def test_a_slice_that_is_shorter_than_the_others_is_read_only_if_its_numbers_show_it_whole(tmp_path):
    with pytest.raises(InputError, match="9 of the 10 frames that the other slices have"):
        io.read_cine(write(tmp_path / "lost", gated, lost=[(9, 1)]), io.CineChoices(slice=1))
    write(tmp_path / "whole", lambda t, z: gated(t, z, InstanceNumber=(1, 11, 20)[z] + t), lost=[(9, 1)])
    assert len(io.read_cine(tmp_path / "whole", io.CineChoices(slice=1)).frames) == 9


@pytest.mark.parametrize(
    ("stated", "slices"),
    [
        ({"CardiacNumberOfImages": 30}, 1),
        ({"CardiacNumberOfImages": 1, "NumberOfTemporalPositions": 0}, 1),
        ({"CardiacNumberOfImages": 12, "NumberOfTemporalPositions": 10}, 1),
        ({"CardiacNumberOfImages": 12, "NominalInterval": 800}, 1),
        ({"CardiacNumberOfImages": 12}, 3),
    ],
    ids=["all slices", "unset", "one of two is right", "the beat is full", "numbered through"],
)
def test_a_sloppy_count_does_not_get_a_whole_series_refused(tmp_path, stated, slices):
    write(tmp_path, lambda t, z: gated(t, z, **stated), FRAMES[:, :slices])
    assert np.array_equal(io.read_cine(tmp_path).frames, FRAMES[:, :slices])


@pytest.mark.parametrize("signed", [0, 1])
@pytest.mark.parametrize(("slope", "intercept"), [(1, 0), (1, -1024), (30, 0), (0.37, 2)])
def test_pixels_are_rescaled_and_lose_their_unused_bits(tmp_path, signed, slope, intercept):
    noise = np.random.default_rng(0).integers(0, 2**16, (2, 5, 7), np.uint16)
    tags = {"BitsStored": 12, "HighBit": 11, "PixelRepresentation": signed}
    for z, pixels in enumerate(noise):
        image = dicom_image(pixels[None], RescaleSlope=slope, RescaleIntercept=intercept, **tags, **placement(GRID, z))
        save_dicom(tmp_path / f"{z}.dcm", image)
    stored = (noise << 4).view(np.int16 if signed else np.uint16) >> 4
    decoded = slope * stored.astype(float) + intercept
    assert io.read_volume(tmp_path).voxels == pytest.approx(decoded, abs=1e-3)
