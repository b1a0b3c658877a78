"""Headers that claim far more than a limit, read by a process that could not hold it."""

import os
import struct
import subprocess
import sys
import zipfile

import numpy as np
from file_samples import dicom_image, save_dicom, tilted_grid, write_itk
from PIL import Image

READ_ALL = """
import sys
from robustanatomy import io
for reader, path in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        getattr(io, reader)(path)
    except ValueError as error:
        print(error)
"""


def cap():
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def nifti(path, *sizes):
    content = bytearray(write_itk(path, np.zeros((2, 2, 2), np.int16), tilted_grid((2, 2, 2))).read_bytes())
    struct.pack_into(f"<{len(sizes) + 1}h", content, 40, len(sizes), *sizes)
    return content


def archive(path):
    with zipfile.ZipFile(path, "w") as file, file.open("frames.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": (2000,) * 3})
    return path.read_bytes()


def picture(path, side):
    Image.new("L", (8, 8)).save(path, save_all=True, append_images=[Image.new("L", (8, 8))])
    return path.read_bytes().replace(struct.pack("<HHII", 256, 4, 1, 8), struct.pack("<HHII", 256, 4, 1, side**2 // 8))


def dicom(path, **tags):
    return save_dicom(path, dicom_image(np.zeros((2, 4, 4), np.uint8), **tags)).read_bytes()


def test_a_header_past_a_limit_is_refused_before_anything_is_allocated(tmp_path):
    vtp = '<VTKFile type="PolyData"><PolyData><Piece NumberOfPoints="900000000" NumberOfPolys="1">'
    files = [
        ("read_cine", "frames.nii", nifti(tmp_path / "a.nii", 16, 16, 1, 30000)),
        ("read_cine", "pixels.nii", nifti(tmp_path / "a.nii", 1000, 1000, 1, 900)),
        ("read_volume", "voxels.nii", nifti(tmp_path / "a.nii", 3000, 3000, 3000)),
        ("read_case", "a.nrrd", b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 5000 5000 5000\nencoding: gzip\n\nx"),
        (
            "read_case",
            "a.mha",
            b"NDims = 3\nDimSize = 4000 4000 4000\nElementType = MET_SHORT\nElementDataFile = LOCAL\n",
        ),
        ("read_cine", "frames.dcm", dicom(tmp_path / "a.dcm", NumberOfFrames=2_000_000_000)),
        ("read_cine", "pixels.dcm", dicom(tmp_path / "a.dcm", Rows=60000, Columns=60000)),
        ("read_cine", "wide.tif", picture(tmp_path / "a.tif", 5000)),
        ("read_cine", "huge.tif", picture(tmp_path / "a.tif", 50000)),
        ("read_cine", "clip.npz", archive(tmp_path / "a.npz")),
        ("load_model", "model.npz", archive(tmp_path / "a.npz")),
        ("read_case", "a.stl", bytes(80) + struct.pack("<I", 4_000_000_000) + bytes(50)),
        ("read_case", "a.ply", b"ply\nformat ascii 1.0\nelement vertex 900000000\nproperty float x\nend_header\n"),
        ("read_case", "a.vtk", b"# vtk DataFile Version 3.0\nx\nASCII\nDATASET POLYDATA\nPOINTS 900000000 float\n"),
        ("read_case", "a.obj", b"v 0 0 0\n" * 10_010_000),
        ("read_case", "a.vtp", vtp.encode()),
        ("read_cohort", "a.csv", "\n".join(["labels", *(f"{number}.nii" for number in range(5001))]).encode()),
    ]
    words = []
    for reader, name, content in files:
        (tmp_path / name).write_bytes(content)
        words += [reader, name]
    options = {
        "cwd": tmp_path,
        "preexec_fn": cap if os.name == "posix" else None,
        "env": os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    }
    lines = subprocess.check_output([sys.executable, "-c", READ_ALL, *words], text=True, **options).splitlines()
    assert [line.partition(":")[0] for line in lines if "limit of" in line] == words[1::2]
