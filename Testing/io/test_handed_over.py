"""Files after copying, renaming and exporting: each reads as the clean one does, or is refused with its cause."""

import gzip
import shutil

import av
import numpy as np
import pydicom
import pytest
from file_samples import (
    ULTRASOUND,
    cut_short,
    dicom_image,
    placement,
    save_dicom,
    texture,
    tilted_grid,
    write_itk,
    write_raw_nrrd,
    write_video,
)
from PIL import Image
from vtkmodules.vtkFiltersSources import vtkSphereSource
from vtkmodules.vtkIOLegacy import vtkPolyDataWriter

from robustanatomy import io
from robustanatomy.errors import InputError
from robustanatomy.io.cine.reading import clips_in
from robustanatomy.io.raster.volumes import scans_in

FRAMES = texture(12, 1, 16, 24)
GRID = tilted_grid(FRAMES.shape[1:])


def pictures(folder, name=lambda n: f"f{n}.png"):
    for number, frame in enumerate(FRAMES):
        Image.fromarray(frame[0]).save(folder / name(number))
    return folder


def series(folder, tags=lambda n: {"InstanceNumber": n + 1, "TriggerTime": 40 * n}):
    for number, frame in enumerate(FRAMES):
        save_dicom(folder / f"IM{number}", dicom_image(frame, **(placement(GRID, 0) | tags(number))))
    return folder


@pytest.mark.parametrize(
    "name",
    [
        lambda n: f"t{n * 0.125}.png",
        lambda n: f"t{n / 30:.2f}.png",
        lambda n: f"1.{n + 1}.png",
        lambda n: f"1.2.840.{n}.png",
        lambda n: f"case7_{5 * n:04}.png",
        lambda n: f"{n}_{33 * n}ms.png",
        lambda n: f"f{n}.{'tiff' if n == 4 else 'tif'}",
    ],
)
def test_pictures_are_in_order_however_they_are_numbered(tmp_path, name):
    assert np.array_equal(io.read_cine(pictures(tmp_path, name)).frames, FRAMES)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "missing between f4.png and f6.png"),
        (lambda path: shutil.copy(path, path.with_name("f05.png")), "same number"),
        (lambda path: Image.fromarray(FRAMES[5, 0].astype(np.uint16) * 257).save(path), "f5.png: its bit depth"),
    ],
)
def test_one_odd_picture_is_named(tmp_path, spoil, cause):
    spoil(pictures(tmp_path) / "f5.png")
    with pytest.raises(InputError, match=cause):
        io.read_cine(tmp_path)


def test_pictures_of_several_slices_are_not_joined_into_one_clip(tmp_path):
    with pytest.raises(InputError, match="starts again at s1_f0"):
        io.read_cine(pictures(tmp_path, lambda n: f"s{n // 6}_f{n % 6}.png"))


@pytest.mark.parametrize(
    ("tags", "lost", "cause"),
    [
        (lambda n: {"InstanceNumber": n + 1}, 5, "missing between IM4 and IM6"),
        (lambda n: {"TriggerTime": 40 * n}, 5, "missing between IM4 and IM6"),
        (lambda n: {"TriggerTime": 40 * n, "CardiacNumberOfImages": 12}, 11, "11 of the 12 phases"),
    ],
)
def test_a_missing_dicom_frame_is_noticed_in_a_single_slice(tmp_path, tags, lost, cause):
    (series(tmp_path, tags) / f"IM{lost}").unlink()
    with pytest.raises(InputError, match=cause):
        io.read_cine(tmp_path)


@pytest.mark.parametrize(
    "tags",
    [
        lambda n: {"InstanceNumber": n + 1, "AcquisitionTime": f"1200{n + 9 * (n > 5):02}"},
        lambda n: {"InstanceNumber": n + 1 + 9 * (n > 5), "TriggerTime": 40 * n},
        lambda n: {"InstanceNumber": n + 1, "ImageOrientationPatient": [0] * 6},
        lambda n: {},
    ],
    ids=["a pause", "even phases", "no orientation", "names alone"],
)
def test_a_whole_dicom_series_is_read_despite_its_header(tmp_path, tags):
    cine = io.read_cine(series(tmp_path, tags))
    assert np.array_equal(cine.frames, FRAMES) and cine.grid.spacing_mm == pytest.approx(GRID.spacing_mm)


def test_a_dicom_file_that_was_not_copied_is_named(tmp_path):
    (series(tmp_path) / "IM11").write_bytes(b"")
    with pytest.raises(InputError, match="IM11: it is empty"):
        io.read_cine(tmp_path)


def test_a_frame_that_was_exported_twice_is_named(tmp_path):
    image = pydicom.dcmread(series(tmp_path) / "IM3")
    image.SOPInstanceUID = "1.9"
    save_dicom(tmp_path / "again", image)
    with pytest.raises(InputError, match="again and IM3 are the same frame"):
        io.read_cine(tmp_path)


def test_dicom_without_a_preamble_is_read(tmp_path):
    for path in series(tmp_path).iterdir():
        data = path.read_bytes()
        path.write_bytes(data[144 + int.from_bytes(data[140:144], "little") :])
    assert np.array_equal(io.read_cine(tmp_path).frames, FRAMES)


def test_a_packed_nifti_is_not_mixed_up_with_an_unpacked_one_beside_it(tmp_path):
    write_itk(tmp_path / "a.nii", FRAMES[::-1].copy(), GRID)
    assert np.array_equal(io.read_cine(write_itk(tmp_path / "a.nii.gz", FRAMES, GRID)).frames, FRAMES)
    assert np.array_equal(io.read_cine(tmp_path / "a.nii").frames, FRAMES[::-1])


def test_a_nifti_is_read_whether_or_not_its_name_says_that_it_is_packed(tmp_path):
    plain = write_itk(tmp_path / "a.nii", FRAMES, GRID).read_bytes()
    for name, data in (("b.nii.gz", plain), ("c.nii", gzip.compress(plain))):
        (tmp_path / name).write_bytes(data)
        assert np.array_equal(io.read_cine(tmp_path / name).frames, FRAMES)
        with pytest.raises(InputError, match="cut short"):
            io.read_cine(cut_short(tmp_path / name))


def test_a_colour_sequence_in_ras_keeps_its_place_and_times(tmp_path):
    lines = (
        "space: right-anterior-superior",
        "space directions: none (2,0,0) (0,3,0) (0,0,4) none",
        "space origin: (1,2,3)",
        "kinds: RGB-color domain domain domain list",
        'units: "" "" "" "" "ms"',
        f"axis 4 index values:={' '.join(str(40 * n) for n in range(12))}",
    )
    cine = io.read_cine(write_raw_nrrd(tmp_path / "a.seq.nrrd", np.stack([FRAMES] * 3, axis=-1), *lines))
    assert np.array_equal(cine.frames, FRAMES) and cine.times_s[1] == pytest.approx(0.04)
    assert cine.grid.to_lps(np.array([0, 1, 1])) == pytest.approx([-3, -5, 3])


def test_a_matroska_video_that_is_cut_short_is_refused(tmp_path):
    path = write_video(tmp_path / "a.mkv", texture(40, 32, 32), "ffv1")
    assert len(io.read_cine(path).frames) == 40
    with pytest.raises(InputError, match="cut short"):
        io.read_cine(cut_short(path))


def test_a_video_that_was_trimmed_without_encoding_it_again_is_not_cut_short(tmp_path):
    whole = write_video(tmp_path / "a.mp4", texture(40, 32, 32), "libx264")
    with av.open(whole) as source, av.open(tmp_path / "b.mp4", "w") as trimmed:
        stream = trimmed.add_stream_from_template(source.streams.video[0])
        for packet in (packet for packet in source.demux() if packet.size):
            second = round(1 / packet.time_base)
            packet.pts, packet.dts, packet.stream = packet.pts - second, packet.dts - second, stream
            trimmed.mux(packet)
    assert np.array_equal(io.read_cine(tmp_path / "b.mp4").frames, io.read_cine(whole).frames[25:])


def test_a_video_is_known_by_its_content_and_a_playlist_is_not_followed(tmp_path):
    video = write_video(tmp_path / "a.avi", FRAMES[:, 0], "ffv1")
    assert np.array_equal(io.read_cine(shutil.copy(video, tmp_path / "b.mp4")).frames, FRAMES)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.avi\n")
    with pytest.raises(InputError, match="not a clip"):
        io.read_cine(tmp_path / "list.mp4")


@pytest.mark.parametrize(("name", "codec"), [("a.wmv", "wmv2"), ("a.mpg", "mpeg2video")])
def test_older_kinds_of_video_are_read(tmp_path, name, codec):
    frames = texture(40, 32, 32)
    cine = io.read_cine(write_video(tmp_path / name, frames, codec, qmax="2"))
    assert np.abs(cine.frames[:, 0] - frames.astype(int)).mean() < 4
    assert cine.times_s == pytest.approx(0.04 * np.arange(40))


def test_an_archive_with_one_stack_needs_no_name_for_it(tmp_path):
    np.savez(tmp_path / "a.npz", FRAMES[:, 0], frame_time=[0.1])
    cine = io.read_cine(tmp_path / "a.npz")
    assert np.array_equal(cine.frames, FRAMES) and cine.times_s[1] == pytest.approx(0.1)


def sphere(path, writer, resolution=20):
    source = vtkSphereSource()
    source.SetThetaResolution(resolution)
    source.SetPhiResolution(resolution)
    source.GenerateNormalsOff()
    writer.SetInputConnection(source.GetOutputPort())
    writer.SetFileName(str(path))
    writer.Write()
    return path


@pytest.mark.parametrize("file_type", [1, 2], ids=["text", "binary"])
def test_a_large_vtk_file_cut_among_its_cells_is_refused(tmp_path, file_type):
    writer = vtkPolyDataWriter()
    writer.SetFileType(file_type)
    path = sphere(tmp_path / "a.vtk", writer, resolution=100)
    assert io.read_case(path).parts
    with pytest.raises(InputError, match="cut short"):
        io.read_case(cut_short(path, 0.9))


@pytest.mark.parametrize(
    ("voxels", "cause"), [(FRAMES[:, 0] - 20, "no label map"), (np.where(FRAMES[:, 0] > 120, 1, -1), "no background")]
)
def test_an_8_bit_scan_or_a_map_without_background_is_no_label_map(tmp_path, voxels, cause):
    with pytest.raises(InputError, match=cause):
        io.read_case(write_itk(tmp_path / "a.nrrd", voxels.astype(np.int16), GRID))


def painted(kind):
    """A picture of labels, its file name, and the labels."""
    labels = np.zeros(FRAMES.shape[2:], np.uint8)
    labels[2:10, 3:11], labels[6:14, 14:22] = 1, 2
    if kind in ("palette", "colours"):
        picture = Image.fromarray(labels)
        picture.putpalette([0, 0, 0, 0, 128, 0, 128, 0, 0])
        return picture if kind == "palette" else picture.convert("RGB"), "a.png", labels
    mask = np.minimum(labels, 1)
    if kind == "jpeg":
        return Image.fromarray(255 * mask), "a.jpg", mask
    paint = np.full_like(mask, kind == "white on clear")
    return Image.fromarray(np.dstack([paint, paint, paint, mask]) * np.uint8(255)), "a.png", mask * (paint * 254 + 1)


@pytest.mark.parametrize("kind", ["palette", "colours", "jpeg", "white on clear", "black on clear"])
def test_painted_labels_stay_apart_and_gain_no_others(tmp_path, kind):
    picture, name, labels = painted(kind)
    picture.save(tmp_path / name)
    assert np.array_equal(io.read_cine_labels(tmp_path / name, io.read_cine(pictures(tmp_path)))[0][0], labels)


def test_a_frame_of_the_scan_is_no_mask(tmp_path):
    with pytest.raises(InputError, match="no mask"):
        io.read_cine_labels(tmp_path / "f0.png", io.read_cine(pictures(tmp_path)))


@pytest.mark.parametrize("suffix", [".tif", ".dcm", ".nii"])
def test_a_folder_of_numbered_clips_is_a_study_and_their_previews_are_no_frames(tmp_path, suffix):
    paths, pages = [tmp_path / f"mouse{n}{suffix}" for n in (1, 2)], [Image.fromarray(one[0]) for one in FRAMES]
    for path in paths:
        if suffix == ".tif":
            pages[0].save(path, save_all=True, append_images=pages[1:])
        elif suffix == ".dcm":
            save_dicom(path, dicom_image(FRAMES[:, 0], ULTRASOUND))
        else:
            write_itk(path, FRAMES, GRID)
            pages[0].save(path.with_suffix(".png"))
    assert clips_in(tmp_path) == paths


def test_the_folders_of_frames_in_a_study_are_clips_too(tmp_path):
    (tmp_path / "c").mkdir()
    clips = [write_itk(tmp_path / "a.nii", FRAMES, GRID), series(tmp_path / "b"), pictures(tmp_path / "c")]
    assert clips_in(tmp_path) == clips and scans_in(tmp_path) == clips[:2]


def test_a_folder_of_frames_is_one_clip_even_beside_its_video(tmp_path):
    write_video(tmp_path / "f.avi", FRAMES[:, 0], "ffv1")
    assert clips_in(pictures(tmp_path)) == []


@pytest.mark.parametrize("name", ["a.mhd", "a.nhdr"])
def test_a_header_without_its_data_file_says_so(tmp_path, name):
    assert np.array_equal(io.read_cine(write_itk(tmp_path / name, FRAMES, GRID)).frames, FRAMES)
    (tmp_path / "a.raw").unlink()
    with pytest.raises(InputError, match="data file that it names is missing"):
        io.read_cine(tmp_path / name)


def test_a_single_case_takes_its_image_as_a_file_of_any_name(tmp_path):
    labels, scan = (write_itk(tmp_path / name, FRAMES[0] // 128, GRID) for name in ("drawn.nii", "t1.nii"))
    assert io.find_cases(labels, scan)[0].image == scan
