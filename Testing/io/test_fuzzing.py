"""Seeded damage to each kind of file that the project parses itself. It is read, or refused by name."""

import nibabel
import numpy as np
import pytest
from file_samples import dataset, dicom_image, placement, save_dicom, texture, tilted_grid, write_raw_nrrd
from shape_samples import sphere

from robustanatomy import io
from robustanatomy.errors import InputError

FRAMES = texture(4, 2, 8, 12)
GRID = tilted_grid(FRAMES.shape[1:])


def sequence(folder):
    lines = ["space: LPS", "space directions: (2,0,0) (0,2,0) (0,0,4) none", "kinds: domain domain domain time"]
    lines += ['space units: "mm" "mm" "mm"', 'units: "" "" "" "s"', "axis 3 index values:=0 0.1 0.2 0.3"]
    return io.read_cine, write_raw_nrrd(folder / "a.nrrd", FRAMES, *lines)


def segments(folder):
    lines = [f"Segment0_{key}" for key in ("Name:=a", "LabelValue:=1", "Layer:=0", "Color:=1 0 0")]
    return io.read_case, write_raw_nrrd(folder / "a.seg.nrrd", (FRAMES[0] > 99).view(np.uint8), *lines)


def sheared(folder):
    nibabel.save(nibabel.Nifti1Image(FRAMES[0], np.eye(4) + 0.3 * np.eye(4, k=1)), folder / "a.nii")
    return io.read_volume, folder / "a.nii"


def gated(folder):
    vectors = {"TimeSlotVector": [1, 1, 2, 2, 3, 3, 4, 4], "SliceVector": [1, 2] * 4, **placement(GRID, 0)}
    return io.read_cine, save_dicom(folder / "a.dcm", dicom_image(FRAMES.reshape(8, 8, 12), **vectors))


def structures(folder):
    squares = [[0, 0, z, 9, 0, z, 9, 9, z, 0, 9, z] for z in (0, 2, 4)]
    outlines = [dataset(ContourGeometricType="CLOSED_PLANAR", ContourData=square) for square in squares]
    file = dataset(SpecificCharacterSet="ISO_IR 100", Modality="RTSTRUCT", RTROIObservationsSequence=[])
    file.StructureSetROISequence = [dataset(ROINumber=1, ROIName="a")]
    file.ROIContourSequence = [dataset(ReferencedROINumber=1, ROIDisplayColor=[1, 2, 3], ContourSequence=outlines)]
    file.save_as(folder / "a.dcm", implicit_vr=True)
    return io.read_case, folder / "a.dcm"


def listing(folder):
    (folder / "a.csv").write_text("Title\nname,labels,image\n" + "".join(f"s{n},{n}.nii,i{n}.nii\n" for n in range(4)))
    return io.find_cases, folder / "a.csv"


def damaged(content, rng):
    place = rng.integers(min(len(content), 900))
    new = rng.choice([b"", b"0", b"-", b"9", b" ", b"\n", b"\0", b"\xff", b"x"])
    return content[:place] + (bytes(new) + content[place + 1 :] if rng.random() < 0.9 else b"")


def fuzz(read, path, trials, seed=0):
    whole, rng, refused = path.read_bytes(), np.random.default_rng(seed), 0
    read(path)
    for _ in range(trials):
        path.write_bytes(damaged(whole, rng))
        try:
            read(path)
        except InputError as error:
            assert path.name in str(error)
            refused += 1
    assert refused


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("sample", [sequence, segments, sheared, gated, structures, listing])
def test_a_damaged_header_is_read_or_refused_by_name(tmp_path, sample):
    fuzz(*sample(tmp_path), trials=100)


@pytest.mark.parametrize("suffix", [".ply", ".vtk", ".vtp", ".obj", ".stl"])
def test_a_damaged_mesh_is_read_or_refused_by_name(tmp_path, suffix):
    io.write_mesh(tmp_path / f"a{suffix}", sphere(20))
    fuzz(io.read_mesh, tmp_path / f"a{suffix}", trials=12)
