import nibabel
import numpy as np
import pytest
from file_samples import texture, tilted_grid, write_raw_nrrd

from robustanatomy import io, motion
from robustanatomy.errors import InputError

VOXELS = texture(4, 8, 12)
RAS = np.diag([-1, -1, 1, 1])
SPACE = ("space: LPS", "space directions: (20,0,0) (0,20,0) (0,0,40)", "space origin: (100,0,0)")


@pytest.mark.parametrize(("unit", "mm"), [("um", 1e-3), ("microns", 1e-3), ("cm", 10), ("m", 1000), ("mm", 1)])
def test_nrrd_is_read_in_its_units(tmp_path, unit, mm):
    grid = io.read_volume(write_raw_nrrd(tmp_path / "a.nrrd", VOXELS, *SPACE, "space units:" + f' "{unit}"' * 3)).grid
    assert grid.spacing_mm == pytest.approx(np.array([40, 20, 20]) * mm)
    assert grid.index_to_lps[0, 3] == pytest.approx(100 * mm)


def test_a_unit_that_is_no_length_is_refused(tmp_path):
    with pytest.raises(InputError, match="no known length"):
        io.read_volume(write_raw_nrrd(tmp_path / "a.nrrd", VOXELS, *SPACE, "space units:" + ' "deg"' * 3))


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.hdr"])
@pytest.mark.parametrize(
    ("shear", "qform", "unit"), [(1.5, 0, "mm"), (1.5, 1, "micron"), (0.004, 0, "mm"), (0, 1, "micron")]
)
def test_an_sform_is_read_and_written_as_nibabel_has_it(tmp_path, name, shear, qform, unit):
    affine = RAS @ tilted_grid(VOXELS.shape).index_to_lps
    affine[1, 2] += shear
    image = nibabel.Nifti1Image(VOXELS.T, affine)
    image.set_qform(affine, qform)
    image.header.set_xyzt_units(unit)
    nibabel.save(image, tmp_path / name)
    affine[:3] *= 1e-3 if unit == "micron" else 1
    volume = io.read_volume(tmp_path / name)
    assert np.array_equal(volume.voxels, VOXELS) and volume.grid.index_to_lps == pytest.approx(RAS @ affine, rel=1e-4)
    io.write_volume(tmp_path / f"b{name}", volume)
    assert nibabel.load(tmp_path / f"b{name}").affine == pytest.approx(affine, rel=1e-4)


def test_the_defaults_of_other_programs_do_not_count_as_known(tmp_path):
    np.savez(tmp_path / "a.npz", frames=VOXELS, spacing=[1, 1])
    assert not io.read_cine(tmp_path / "a.npz").spacing_known
    lines = ["space: LPS", "space directions: (2,0,0) (0,2,0) (0,0,4) none", "kinds: domain domain domain list"]
    lines += ['units: "" "" "" "s"', "axis 3 index values:=0 1 2 3"]
    assert io.read_cine(write_raw_nrrd(tmp_path / "a.seq.nrrd", VOXELS[:, None], *lines)).times_s is None


def test_a_video_keeps_the_shape_of_its_pixels(tmp_path):
    from fractions import Fraction

    import av

    with av.open(str(tmp_path / "a.mp4"), "w") as container:
        stream = container.add_stream("mpeg4", rate=25, width=32, height=16)
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        for frame in texture(4, 16, 32):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())
    cine = io.read_cine(tmp_path / "a.mp4")
    assert cine.grid.spacing_mm[1:] == pytest.approx([1, 4 / 3]) and not cine.spacing_known
    measured = motion.analyse(cine, motion.MotionSettings(pixel_spacing_mm=0.3)).cine
    assert measured.grid.spacing_mm[1:] == pytest.approx([0.3, 0.4])
