"""Analyze 7.5 has sizes and spacing, but no orientation that programs agree on."""

import numpy as np
import pytest
from cli_samples import command
from file_samples import cut_short, texture, tilted_grid, write_itk

from robustanatomy import io
from robustanatomy.errors import InputError
from robustanatomy.io.raster.volumes import read_label_header, write_labels

FRAMES = texture(6, 3, 16, 24)
LABELS = FRAMES[0] // 128
GRID = tilted_grid(LABELS.shape)


def write_analyze(path, voxels):
    """A NIfTI pair without the fields that NIfTI added."""
    path.write_bytes(write_itk(path, voxels, GRID).read_bytes()[:252].ljust(348, b"\0"))
    return path


def test_a_clip_is_read_by_either_of_its_files_and_refused_if_cut_short(tmp_path):
    write_analyze(tmp_path / "a.hdr", FRAMES)
    write_itk(tmp_path / "a.nii", FRAMES[::-1].copy(), GRID)
    for name in ("a.hdr", "a.img"):
        cine = io.read_cine(tmp_path / name)
        assert np.array_equal(cine.frames, FRAMES) and cine.grid.spacing_mm == pytest.approx(GRID.spacing_mm)
    with pytest.raises(InputError, match="cut short"):
        io.read_cine(cut_short(tmp_path / "a.img"))


def test_labels_are_one_case_and_are_written_back_over_the_same_voxels(tmp_path):
    path = write_analyze(tmp_path / "in/a.hdr", LABELS)
    (case,) = io.read_cohort(sorted(path.parent.iterdir()))
    write_labels(tmp_path / "out/a.hdr", read_label_header(path), case.labels)
    assert np.array_equal(io.read_case(tmp_path / "out/a.hdr").labels[0].voxels, LABELS)
    assert command("compare", tmp_path / "out", "--references", path.parent, "-o", tmp_path / "scores") == 0


def test_it_is_never_trusted_to_tell_left_from_right_but_a_nifti_pair_is(tmp_path):
    old, pair = write_analyze(tmp_path / "old.hdr", LABELS), write_itk(tmp_path / "pair.hdr", LABELS, GRID)
    assert io.read_case(pair, pair).image.grid.matches(GRID)
    with pytest.raises(InputError, match="left and right"):
        io.read_volume(old)
    with pytest.raises(InputError, match=r"old.hdr: .*how it lies in pair.hdr"):
        io.read_case(old, pair)
