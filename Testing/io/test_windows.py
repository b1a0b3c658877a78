"""Names, drives and locks as Windows has them. What holds everywhere is tested everywhere."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
from cli_samples import child, command, rows, write_labels, write_phantom
from file_samples import texture, tilted_grid, write_dicom_folder, write_itk, write_raw_nrrd

from robustanatomy import io
from robustanatomy.errors import InputError
from robustanatomy.geometry import Volume
from robustanatomy.io.outputs.folder import OutputFolder
from robustanatomy.io.paths import common_folder
from robustanatomy.io.raster.nrrd import read_header, restated_header

VOLUME = Volume(texture(4, 8, 12), tilted_grid((4, 8, 12)))
TIMED = ("space: LPS", "space directions: (1,0,0) (0,1,0) (0,0,1) none", "kinds: domain domain domain time")
windows_only = pytest.mark.skipif(os.name != "nt", reason="other systems have no such thing")


@pytest.fixture(params=["Müller 心臓", "my%20data [1]"])
def folder(request, tmp_path, monkeypatch):
    """The temporary folder is in it too, as it is in a user's home."""
    (folder := tmp_path / request.param).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize("suffix", [".nii", ".nii.gz", ".hdr", ".nrrd", ".nhdr", ".mha", ".mhd"])
def test_a_volume_is_written_and_read_under_any_name(folder, suffix):
    io.write_volume(path := folder / f"{folder.name}{suffix}", VOLUME)
    assert np.array_equal(io.read_volume(path).voxels, VOLUME.voxels)


def test_dicom_and_a_restated_header_are_read_in_any_folder(folder):
    frames = texture(3, 4, 8, 12)
    assert np.array_equal(io.read_cine(write_raw_nrrd(folder / "a.nrrd", frames, *TIMED)).frames, frames)
    assert np.array_equal(io.read_cine(write_dicom_folder(folder / "a", frames, VOLUME.grid)).frames, frames)


def test_a_new_process_expands_a_pattern_in_such_a_folder(tmp_path):
    for name in ("plain", "references"):
        write_labels(tmp_path / name, slice(2))
    folder = (tmp_path / "plain").rename(tmp_path / "Müller 心臓 [1]")
    references = tmp_path / "references"
    assert child("compare", folder / "*.nii.gz", "--references", references, "-o", folder / "out").returncode == 0
    assert {row["dice"] for row in rows(folder / "out/overlap.csv")} == {"1"}
    assert command("compare", folder / "*.mha", "--references", references, "-o", folder / "out") == 2


def test_a_case_may_have_the_name_of_a_device(tmp_path):
    for name in "ab":
        write_phantom(tmp_path / f"{name}.nii", slice(8))
    (tmp_path / "list.csv").write_text("name,clip\nCON,a.nii\nnul.2,b.nii\n")
    assert command("decompose", tmp_path / "list.csv", "-o", tmp_path / "out", "--no-sequences") == 0
    assert sorted(page.parent.name for page in tmp_path.glob("out/*/report.html")) == ["CON_", "nul_.2"]


def test_drafts_lie_in_a_folder_with_the_rights_of_any_other(tmp_path):
    (tmp_path / "other").mkdir()
    with OutputFolder.at(tmp_path, []).job().writing() as draft:
        assert draft.stat().st_mode == (tmp_path / "other").stat().st_mode


@windows_only
def test_a_cohort_may_lie_on_two_drives():
    assert common_folder([Path("C:/a/b/1.nii"), Path("D:/a/2.nii"), Path("c:/a/c/3.nii")]) == Path("C:/a")


@windows_only
def test_a_restated_header_names_a_network_path_as_nrrd_wants_it(tmp_path):
    header = read_header(write_raw_nrrd(tmp_path / "a.nrrd", texture(3, 4, 8, 12), *TIMED))
    assert restated_header(Path(r"\\server\share\a.nrrd"), header).endswith("\n//server/share/a.nrrd\n")


@windows_only
def test_an_output_that_a_spreadsheet_holds_open_is_named_before_any_work(tmp_path):
    import _winapi

    path = write_itk(tmp_path / "a.nii", VOLUME.voxels, VOLUME.grid)
    held = _winapi.CreateFile(str(path), _winapi.GENERIC_READ, 0, 0, _winapi.OPEN_EXISTING, 0, 0)
    with pytest.raises(InputError, match="open in another program"):
        OutputFolder.at(tmp_path, [], overwrite=True).job().check(["a.nii"])
    _winapi.CloseHandle(held)
