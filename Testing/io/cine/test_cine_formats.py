import numpy as np
import pytest
from file_samples import cut_short, restored, texture, tilted_grid, write_itk, write_raw_nrrd, write_video
from PIL import Image

from robustanatomy import io
from robustanatomy.errors import InputError
from robustanatomy.geometry import Grid, Volume

FRAMES = texture(12, 1, 32, 48)
GRID = tilted_grid(FRAMES.shape[1:])
LIST_FIRST = "kinds: list domain domain domain"
SPACE = ("space: left-posterior-superior", "space origin: (1,2,3)")


def write_tiff(path, pages, **options):
    first, *rest = map(Image.fromarray, pages)
    first.save(path, save_all=True, append_images=rest, **options)
    return path


def write_pictures(folder, pattern="Frame {}.PNG", frames=FRAMES[:, 0]):
    folder.mkdir(exist_ok=True)
    for number, frame in enumerate(frames, 1):
        Image.fromarray(frame).save(folder / pattern.format(number))
    return folder


@pytest.mark.parametrize("name", ["a b.nii", "сердце.nii.gz", "心.nrrd", "clip.mha"])
def test_a_4d_file_keeps_its_frames_and_geometry(tmp_path, name):
    written = write_itk(tmp_path / f"plain.{name.partition('.')[2]}", FRAMES, GRID, frame_time=0.04)
    cine = io.read_cine(written.rename(tmp_path / name))
    assert np.array_equal(cine.frames, FRAMES)
    assert cine.grid.matches(GRID) and cine.spacing_known and cine.anatomy is None
    if ".nii" in name:
        assert cine.times_s == pytest.approx(0.04 * np.arange(12))
    else:
        assert cine.times_s is None  # these formats give the fourth axis no unit


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("slices", [1, 3])
def test_each_pixel_stays_in_its_place_however_the_axes_are_stored(tmp_path, seed, slices):
    frames = texture(4, slices, 8, 10)
    grid = tilted_grid(frames.shape[1:])
    stored = restored(Volume(frames, grid), np.random.default_rng(seed))
    cine = io.read_cine(write_itk(tmp_path / "clip.nii", stored.voxels, stored.grid))
    assert cine.frames.shape[1] == slices
    kji = np.rint(grid.to_kji(cine.grid.to_lps(np.moveaxis(np.indices(cine.grid.shape), 0, -1)))).astype(int)
    assert np.array_equal(cine.frames, frames[:, kji[..., 0], kji[..., 1], kji[..., 2]])


@pytest.mark.parametrize(
    ("data", "lines"),
    [
        (FRAMES, ["kinds: domain domain domain list", 'units: "" "" "" "ms"', "axis 3 index values:={}"]),
        (np.moveaxis(FRAMES, 0, -1), [LIST_FIRST, 'units: "ms" "" "" ""', "axis 0 index values:={}"]),
        (
            np.moveaxis(FRAMES, 0, -1),
            [LIST_FIRST, "MultiVolume.FrameLabels:={}", "MultiVolume.FrameIdentifyingDICOMTagUnits:=ms"],
        ),
        (FRAMES, ["kinds: space space space time", 'units: "" "" "" "s"', "spacings: nan nan nan 0.04"]),
    ],
)
def test_a_sequence_gives_its_times_whichever_axis_lists_the_frames(tmp_path, data, lines):
    directions = ["(2,0,0)", "(0,3,0)", "(0,0,4)"]
    directions.insert(0 if LIST_FIRST in lines else 3, "none")
    lines = [line.format(" ".join(str(10 + 40 * frame) for frame in range(12))) for line in lines]
    path = write_raw_nrrd(tmp_path / "a.seq.nrrd", data, *SPACE, f"space directions: {' '.join(directions)}", *lines)
    cine = io.read_cine(path)
    assert np.array_equal(cine.frames, FRAMES)
    assert cine.grid.spacing_mm == pytest.approx([4, 3, 2])
    assert cine.times_s == pytest.approx(0.04 * np.arange(12))


def test_a_coronal_plane_through_time_lies_where_its_header_says(tmp_path):
    lines = (*SPACE, "space directions: (2,0,0) (0,0,3) none", "kinds: domain domain list")
    cine = io.read_cine(write_raw_nrrd(tmp_path / "a.nrrd", FRAMES[:, 0], *lines))
    assert np.array_equal(cine.frames, FRAMES)
    assert cine.grid.to_lps(np.array([0, 1, 1])) == pytest.approx([3, 2, 6])


def test_a_colour_sequence_is_read_as_grey(tmp_path):
    lines = (
        *SPACE,
        "space directions: none (2,0,0) (0,3,0) (0,0,4) none",
        "kinds: RGB-color domain domain domain list",
    )
    cine = io.read_cine(write_raw_nrrd(tmp_path / "a.seq.nrrd", np.stack([FRAMES] * 3, axis=-1), *lines))
    assert np.array_equal(cine.frames, FRAMES)


def test_a_3d_file_that_names_its_time_axis_needs_no_option(tmp_path):
    lines = ("kinds: domain domain time", "spacings: 2 3 40", 'units: "mm" "mm" "ms"')
    cine = io.read_cine(write_raw_nrrd(tmp_path / "a.nrrd", FRAMES[:, 0], *lines))
    assert np.array_equal(cine.frames, FRAMES)
    assert cine.times_s[1] == pytest.approx(0.04)


@pytest.mark.parametrize(("axis", "letter"), list(enumerate("kji")))
def test_a_3d_file_that_does_not_is_refused_until_the_user_picks_one(tmp_path, axis, letter):
    voxels = np.moveaxis(FRAMES[:, 0], 0, axis)
    path = write_itk(tmp_path / "a.nii", voxels, Grid.upright(voxels.shape))
    with pytest.raises(InputError, match=rf"--time-axis: .*{letter} \(12 frames\)"):
        io.read_cine(path)
    cine = io.read_cine(path, io.CineChoices(time_axis=letter))
    assert np.array_equal(cine.frames, FRAMES)
    assert cine.times_s is None and not cine.spacing_known


def test_an_imagej_hyperstack_gives_its_slices_spacing_and_times(tmp_path):
    frames = texture(4, 3, 16, 20).astype(np.uint16) * 200
    notes = "ImageJ=1.54\nimages=12\nslices=3\nframes=4\nunit=cm\nspacing=0.8\nfinterval=0.05\n"
    path = write_tiff(tmp_path / "a.TIF", frames.reshape(12, 16, 20), description=notes, x_resolution=5, y_resolution=4)
    cine = io.read_cine(path)
    assert np.array_equal(cine.frames, frames)
    assert cine.grid.spacing_mm == pytest.approx([8, 2.5, 2])
    assert cine.times_s[-1] == pytest.approx(0.15)
    last = io.read_cine(path, io.CineChoices(slice=2))
    assert np.array_equal(last.frames, frames[:, 2:]) and last.grid.index_to_lps[2, 3] == pytest.approx(16)


def test_numbered_pictures_are_read_in_order_and_strays_are_ignored(tmp_path):
    folder = write_pictures(tmp_path / "clip")
    Image.new("RGB", (5, 5)).save(folder / "logo2.png")
    for name in ("Thumbs.db", "._Frame 1.PNG", "notes.txt"):
        (folder / name).write_text("not a picture")
    cine = io.read_cine(folder)
    assert np.array_equal(cine.frames, FRAMES)
    assert not cine.spacing_known and cine.times_s is None


def test_two_runs_of_pictures_in_one_folder_are_listed(tmp_path):
    write_pictures(write_pictures(tmp_path, "rest_{}.png"), "stress_{}.png", FRAMES[::-1, 0])
    with pytest.raises(InputError, match=r"--series: 'rest_#.png' \(12 pictures\); 'stress_#.png'"):
        io.read_cine(tmp_path)
    assert np.array_equal(io.read_cine(tmp_path, io.CineChoices(series="stress_#.png")).frames, FRAMES[::-1])


@pytest.mark.parametrize(("name", "codec", "tolerance"), [("a.avi", "ffv1", 0), ("a.MP4", "libx264", 3)])
def test_a_video_gives_its_frames_and_times(tmp_path, name, codec, tolerance):
    cine = io.read_cine(write_video(tmp_path / name, FRAMES[:, 0], codec, **{"crf": "8"} if tolerance else {}))
    assert np.abs(cine.frames - FRAMES.astype(int)).mean() <= tolerance
    assert cine.times_s == pytest.approx(0.04 * np.arange(12))


def test_a_numpy_archive_gives_its_spacing_and_times(tmp_path):
    np.savez(tmp_path / "a.npz", frames=FRAMES[:, 0], spacing=(2, 3), frame_time=0.1)
    cine = io.read_cine(tmp_path / "a.npz")
    assert cine.grid.spacing_mm[1:] == pytest.approx([2, 3]) and cine.times_s[1] == pytest.approx(0.1)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.nrrd", "a.mha", "a.tif", "a.avi", "a.mp4"])
@pytest.mark.parametrize("share", [0.01, 0.7])
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, share):
    path = tmp_path / name
    if name == "a.tif":
        write_tiff(path, FRAMES[:, 0])
    elif name in ("a.avi", "a.mp4"):
        write_video(path, FRAMES[:, 0], "ffv1" if name == "a.avi" else "libx264")
    else:
        write_itk(path, FRAMES, GRID)
    with pytest.raises(InputError, match="cut short") as refusal:
        io.read_cine(cut_short(path, share))
    assert refusal.value.source == str(path)


def test_a_single_frame_is_refused(tmp_path):
    Image.fromarray(FRAMES[0, 0]).save(tmp_path / "a.png")
    for path in (tmp_path / "a.png", write_itk(tmp_path / "a.nii", FRAMES[0], GRID)):
        with pytest.raises(InputError, match="single frame"):
            io.read_cine(path)


def test_labels_land_on_the_clip_by_their_place_in_the_patient(tmp_path):
    cine = io.read_cine(write_itk(tmp_path / "clip.nii", FRAMES, GRID))
    drawn = (FRAMES[0] > 120).astype(np.uint8)
    stored = restored(Volume(drawn, GRID), np.random.default_rng(1))
    labels, frame = io.read_cine_labels(write_itk(tmp_path / "labels.nrrd", stored.voxels, stored.grid), cine)
    assert np.array_equal(labels, drawn) and frame is None
    through_time = drawn * (np.arange(12) == 7)[:, None, None, None].astype(np.uint8)
    labels, frame = io.read_cine_labels(write_itk(tmp_path / "4d.nii", through_time, GRID), cine)
    assert np.array_equal(labels, drawn) and frame == 7


def test_a_picture_serves_as_a_mask_only_if_it_has_the_size_of_the_clip(tmp_path):
    cine = io.read_cine(write_itk(tmp_path / "clip.nii", FRAMES, Grid.upright(FRAMES.shape[1:])))
    Image.fromarray(FRAMES[0, 0] > 120).save(tmp_path / "mask.png")
    assert np.array_equal(io.read_cine_labels(tmp_path / "mask.png", cine)[0] > 0, FRAMES[0] > 120)
    Image.fromarray(FRAMES[0, 0, ::2] > 120).save(tmp_path / "half.png")
    with pytest.raises(InputError, match="size"):
        io.read_cine_labels(tmp_path / "half.png", cine)
