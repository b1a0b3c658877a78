import numpy as np
import pytest
import SimpleITK as sitk
from file_samples import cut_short, texture, tilted_grid, write_itk, write_raw_nrrd
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkFiltersSources import vtkSphereSource

from robustanatomy import io
from robustanatomy.errors import InputError
from robustanatomy.geometry import Volume
from robustanatomy.io.raster.volumes import read_label_header, write_labels

LABELS = np.digitize(texture(6, 10, 12), [90, 150]).astype(np.uint8)
GRID = tilted_grid(LABELS.shape)
MESHES = [".stl", ".ply", ".obj", ".vtk", ".vtp"]


def saved_by_slicer(path, space, compressed=True):
    """A ball around RAS (10, 20, 30)."""
    slicer = pytest.importorskip("slicer")
    ball = vtkSphereSource(center=(10, 20, 30), radius=5, theta_resolution=20, phi_resolution=20)
    ball.Update()
    scene = slicer.vtkMRMLScene()
    model, storage = (scene.AddNewNodeByClass(f"vtkMRMLModel{kind}Node") for kind in ("", "Storage"))
    model.SetAndObservePolyData(ball.GetOutput())
    model.CreateDefaultDisplayNodes()
    storage.SetFileName(str(path))
    storage.SetUseCompression(compressed)
    storage.SetCoordinateSystem(storage.GetCoordinateSystemTypeFromString(space))
    assert storage.WriteData(model)
    return path


def centre(points):
    return (points.min(axis=0) + points.max(axis=0)) / 2


def write_overlapping(path):
    keys = [("Cord", 1, 0), ("unused", 2, 1), ("Мозг", 1, 1)]
    lines = [
        f"Segment{n}_Name:={name}\nSegment{n}_LabelValue:={value}\nSegment{n}_Layer:={layer}"
        for n, (name, value, layer) in enumerate(keys)
    ]
    lines += ["Segment0_Color:=1 0.5 0", "Segment0_Extent:=0 1 0 1 0 1", "PatientName:=Quillfeather"]
    lines += [
        "space: right-anterior-superior",
        "space directions: none (1,0,0) (0,2,0) (0,0,3)",
        "space origin: (1,2,3)",
    ]
    layers = np.stack([LABELS == 1, LABELS > 0], axis=-1).astype(np.uint8)
    return write_raw_nrrd(path, layers, "kinds: list domain domain domain", *lines)


@pytest.mark.parametrize("name", ["a.nii.gz", "B.NII", "c d.nrrd", "é.mha", "f.mhd", "g.nhdr"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64, np.float32])
def test_labels_of_any_type_are_written_back_in_their_own_format_and_type(tmp_path, name, dtype):
    path = write_itk(tmp_path / name.lower(), LABELS.astype(dtype), GRID).rename(tmp_path / name)
    case = io.read_case(path)
    assert [part.value for part in case.parts] == [1, 2]
    assert case.labels[0].grid.matches(GRID)
    (tmp_path / "out").mkdir()
    write_labels(tmp_path / "out" / name, read_label_header(path), case.labels)
    copy = io.read_volume(tmp_path / "out" / name)
    assert copy.voxels.dtype == dtype and np.array_equal(copy.voxels, LABELS) and copy.grid.matches(GRID)


def test_overlapping_segments_keep_their_names_colours_and_layers(tmp_path):
    case = io.read_case(write_overlapping(tmp_path / "a.seg.nrrd"))
    assert case.name == "a"
    assert [(part.name, part.colour, part.layer) for part in case.parts] == [
        ("Cord", (1, 0.5, 0), 0),
        ("Мозг", None, 1),
    ]
    assert np.array_equal(case.mask(case.parts[1]), LABELS > 0)
    assert case.labels[0].grid.to_lps(np.zeros(3)) == pytest.approx([-1, -2, 3])


def test_slicer_opens_a_written_segmentation_whole_and_it_holds_no_other_header_text(tmp_path):
    source, copy = write_overlapping(tmp_path / "a.seg.nrrd"), tmp_path / "b.seg.nrrd"
    write_labels(copy, read_label_header(source), io.read_case(source).labels)
    assert "PatientName" not in sitk.ReadImage(copy).GetMetaDataKeys()
    slicer = pytest.importorskip("slicer")
    scene = slicer.vtkMRMLScene()
    node, storage = (scene.AddNewNodeByClass(f"vtkMRMLSegmentation{kind}Node") for kind in ("", "Storage"))
    storage.SetFileName(str(copy))
    assert storage.ReadData(node)
    segments = [node.GetSegmentation().GetNthSegment(number) for number in range(3)]
    assert [segment.GetName() for segment in segments] == ["Cord", "unused", "Мозг"]
    for segment, mask in ((segments[0], LABELS == 1), (segments[2], LABELS > 0)):
        assert (
            vtk_to_numpy(segment.GetRepresentation("Binary labelmap").GetPointData().GetScalars()).sum() == mask.sum()
        )


@pytest.mark.parametrize("suffix", MESHES)
@pytest.mark.parametrize("space", ["RAS", "LPS"])
def test_a_mesh_saved_by_slicer_lies_in_the_same_place_in_either_space(tmp_path, suffix, space):
    surface, _ = io.read_mesh(saved_by_slicer(tmp_path / f"шар{suffix}", space))
    assert centre(surface.points) == pytest.approx([-10, -20, 30], abs=1e-3)
    assert surface.volume_mm3 == pytest.approx(4 / 3 * np.pi * 125, rel=0.05)


@pytest.mark.parametrize("suffix", MESHES)
def test_slicer_opens_a_written_mesh_in_the_right_place(tmp_path, suffix):
    io.write_mesh(tmp_path / f"b{suffix}", io.read_mesh(saved_by_slicer(tmp_path / "a.vtp", "RAS"))[0])
    slicer = pytest.importorskip("slicer")
    scene = slicer.vtkMRMLScene()
    model, storage = (scene.AddNewNodeByClass(f"vtkMRMLModel{kind}Node") for kind in ("", "Storage"))
    storage.SetFileName(str(tmp_path / f"b{suffix}"))
    assert storage.ReadData(model)
    assert centre(vtk_to_numpy(model.GetPolyData().GetPoints().GetData())) == pytest.approx([10, 20, 30], abs=1e-3)


@pytest.mark.parametrize("suffix", [*MESHES, ".nii", ".nii.gz", ".mha", ".nhdr"])
def test_a_file_that_the_disk_cannot_take_is_absent(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    write, content = io.write_volume, Volume(texture(20, 30, 30), tilted_grid((20, 30, 30)))
    if suffix in MESHES:
        write, content = io.write_mesh, io.read_mesh(saved_by_slicer(tmp_path / "a.vtp", "LPS"))[0]
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (8000, before[1]))
    try:
        with pytest.raises(OSError, match="in full"):
            write(tmp_path / f"out/a{suffix}", content)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("suffix", [".stl", ".ply", ".vtk", ".vtp"])
@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("share", [0.2, 0.55])
def test_a_mesh_that_is_cut_short_is_refused(tmp_path, suffix, binary, share):
    with pytest.raises(InputError, match="cut short"):
        io.read_case(cut_short(saved_by_slicer(tmp_path / f"a{suffix}", "LPS", binary), share))


@pytest.mark.parametrize(
    ("voxels", "cause"),
    [
        (0 * LABELS, "empty"),
        (LABELS / 3, "whole numbers"),
        (np.arange(720, dtype=np.int16).reshape(6, 10, 12), "no label map"),
    ],
)
def test_what_is_no_segmentation_is_named(tmp_path, voxels, cause):
    with pytest.raises(InputError, match=f"odd.nii: .*{cause}"):
        io.read_case(write_itk(tmp_path / "odd.nii", voxels, GRID))
