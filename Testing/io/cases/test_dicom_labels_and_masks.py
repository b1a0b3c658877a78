"""DICOM segmentations as highdicom writes them, structure sets as VTK fills them, and a mask for each part."""

import highdicom
import numpy as np
import pydicom
import pytest
from cli_samples import QUICK, cases, command, rows
from file_samples import IDENTIFIERS, cut_short, dataset, dicom_image, placement, save_dicom, tilted_grid, write_itk
from vtkmodules.vtkCommonDataModel import vtkPolygon

from robustanatomy import io
from robustanatomy.errors import InputError
from robustanatomy.io.raster.volumes import scans_in

GRID = tilted_grid((9, 20, 24))
COLOURS = {"Cord": (255, 128, 0), "Hjärna": (20, 90, 200)}
MASKS = np.zeros((2, *GRID.shape), bool)
MASKS[0, 2:4, 3:9, 4:12] = MASKS[0, 6, 3:5, 4:6] = MASKS[1, 3:5, 6:15, 8:20] = True


def segmentation(path, kind, masks):
    study = dict.fromkeys(["PatientBirthDate", "PatientSex", "AccessionNumber", "StudyID", "StudyTime"], "")
    study |= {"StudyInstanceUID": "1.5", "FrameOfReferenceUID": "1.6", "ReferringPhysicianName": ""}
    scan = [dicom_image(np.zeros((1, 20, 24), np.uint16), **placement(GRID, k), **study) for k in range(9)]
    tissue = pydicom.sr.codedict.codes.SCT.Tissue
    described = [
        highdicom.seg.SegmentDescription(
            number, name, tissue, tissue, "MANUAL", display_color=highdicom.color.CIELabColor.from_rgb(*colour)
        )
        for number, (name, colour) in enumerate(COLOURS.items(), 1)
    ]
    pixels = np.moveaxis(masks, 0, -1) * (0.7 if kind == "FRACTIONAL" else np.uint8(1))
    options = {"specific_character_set": "ISO_IR 192"}
    highdicom.seg.Segmentation(scan, pixels, kind, described, "1.7", 1, "1.8", 1, *"abcd", **options).save_as(path)
    return path


def on_grid(case):
    """The mask of each part on the scan's voxels."""
    masks = np.zeros((len(case.parts), *GRID.shape), bool)
    for mask, part in zip(masks, case.parts, strict=True):
        kji = GRID.to_kji(case.labels[0].grid.to_lps(np.argwhere(case.mask(part))))
        assert kji == pytest.approx(np.rint(kji), abs=1e-3)
        mask[tuple(np.rint(kji).astype(int).T)] = True
    return masks


@pytest.mark.parametrize("kind", ["BINARY", "FRACTIONAL", "LABELMAP"])
def test_a_dicom_segmentation_keeps_its_places_names_colours_and_overlaps(tmp_path, kind):
    masks = np.stack([MASKS[0] & ~MASKS[1], MASKS[1]]) if kind == "LABELMAP" else MASKS
    case = io.read_case(segmentation(tmp_path / "1.2.3", kind, masks))
    assert np.array_equal(on_grid(case), masks) and [part.name for part in case.parts] == list(COLOURS)
    assert 255 * np.array([part.colour for part in case.parts]) == pytest.approx(np.array([*COLOURS.values()]), abs=1)
    assert [files.name for files in io.find_cases(tmp_path)] == ["1.2.3"]


def test_a_leak_counts_although_the_reference_stores_only_its_own_slices(tmp_path):
    reference = segmentation(tmp_path / "a.dcm", "BINARY", np.stack([MASKS[1], np.zeros_like(MASKS[1])]))
    leaking = write_itk(tmp_path / "a.nii", np.broadcast_to(MASKS[1, 3], GRID.shape).astype(np.uint8), GRID)
    assert command("compare", leaking, "--references", reference, "-o", tmp_path / "out") == 0
    assert float(rows(tmp_path / "out/overlap.csv")[0]["dice"]) == pytest.approx(2 * 2 / (2 + 9), abs=1e-5)


def star(level, radius):
    turn = np.linspace(0, 2 * np.pi, 14, endpoint=False)
    reach = radius * np.resize([1, 0.63], 14)
    return np.column_stack([np.full(14, level), 9.3 + reach * np.sin(turn), 11.4 + reach * np.cos(turn)])


def inside(outline):
    corners, mask = outline.ravel().tolist(), np.zeros(GRID.shape, bool)
    bounds = np.column_stack([outline.min(axis=0), outline.max(axis=0)]).ravel().tolist()
    for j, i in np.ndindex(GRID.shape[1:]):
        level = outline[0, 0]
        mask[int(level), j, i] = vtkPolygon.PointInPolygon([level, j, i], len(outline), corners, bounds, [1, 0, 0]) == 1
    return mask


def structure_set(path, outlines):
    def contour(outline, kind="CLOSED_PLANAR"):
        return dataset(ContourGeometricType=kind, ContourData=GRID.to_lps(outline).round(4).ravel().tolist())

    drawn = [list(map(contour, own)) for own in outlines] + [[contour(np.ones((1, 3)), "POINT")]]
    rois = list(enumerate(zip([*COLOURS, "Isocentre"], [*COLOURS.values(), (0, 0, 0)], drawn, strict=True)))
    file = dataset(SpecificCharacterSet="ISO_IR 192", Modality="RTSTRUCT", **IDENTIFIERS)
    file.StructureSetROISequence = [dataset(ROINumber=n, ROIName=name) for n, (name, _, _) in rois]
    file.ROIContourSequence = [
        dataset(ReferencedROINumber=n, ROIDisplayColor=list(colour), ContourSequence=own)
        for n, (_, colour, own) in rois
    ]
    file.RTROIObservationsSequence = [dataset(ReferencedROINumber=n) for n, _ in rois]
    file.save_as(path, implicit_vr=True)
    return path


def test_a_structure_set_is_filled_with_its_holes_on_the_scan_or_on_a_grid_of_its_own(tmp_path):
    outlines = [[star(2, 9), star(3, 9), star(3, 4), star(6, 5)], [star(3, 7), star(4, 7)]]
    path = structure_set(tmp_path / "RS.dcm", outlines)
    for k in range(9):
        save_dicom(tmp_path / f"ct/{k}", dicom_image(np.zeros((1, 20, 24), np.uint16), **placement(GRID, k)))
    case, expected = io.read_case(path, tmp_path / "ct"), [np.logical_xor.reduce([*map(inside, o)]) for o in outlines]
    assert np.array_equal(on_grid(case), expected)
    assert [(part.name, part.colour[1]) for part in case.parts] == [(n, c[1] / 255) for n, c in COLOURS.items()]
    alone = io.read_case(path)
    for part, mask in zip(alone.parts, expected, strict=True):
        grid, own = alone.labels[0].grid, np.argwhere(alone.mask(part))
        assert len(own) * grid.voxel_mm3 == pytest.approx(mask.sum() * GRID.voxel_mm3, rel=0.05)
        assert grid.to_lps(own).mean(axis=0) == pytest.approx(GRID.to_lps(np.argwhere(mask)).mean(axis=0), abs=0.5)


@pytest.mark.parametrize("share", [0.3, 0.7, 0.95])
def test_dicom_labels_that_are_cut_short_are_refused(tmp_path, share):
    outlined = structure_set(tmp_path / "RS.dcm", [[star(2, 9)], [star(3, 7), star(4, 7)]])
    for path in (outlined, segmentation(tmp_path / "SEG.dcm", "BINARY", MASKS)):
        with pytest.raises(InputError, match=path.name):
            io.read_case(cut_short(path, share))


def write_masks(folder, pattern, count=6):
    for case in cases()[:count]:
        labels = case.labels[0]
        write_itk(folder / case.name / "ct.nii.gz", case.image.voxels, case.image.grid)
        for value, name in {1: "body", 2: "head", 9: "spleen"}.items():
            mask = (labels.voxels == value).astype(np.uint8)
            write_itk(folder / case.name / pattern.format(name), mask, labels.grid)
    return folder


@pytest.mark.parametrize("pattern", ["segmentations/{}.nii.gz", "{}.nrrd"])
def test_a_mask_for_each_part_is_one_case(tmp_path, pattern):
    write_masks(tmp_path, pattern, 2)
    for given in (tmp_path, sorted(tmp_path.iterdir())):
        for case, truth in zip(io.read_cohort(given, images=tmp_path), cases()[:2], strict=True):
            assert case.name == truth.name and [part.name for part in case.parts] == ["body", "head"]
            assert np.array_equal(case.labels[0].voxels, truth.labels[0].voxels)
            assert np.array_equal(case.image.voxels, truth.image.voxels)


def test_masks_are_repaired_into_masks_and_compared_by_folder(tmp_path):
    given = write_masks(tmp_path / "in", "segmentations/{}.nii.gz")
    assert command("repair", given, *QUICK, "-o", tmp_path / "out") == 0
    assert command("compare", tmp_path / "out", "--references", given, "-o", tmp_path / "scores") == 0
    scores = rows(tmp_path / "scores/overlap.csv")
    assert [row["name"] for row in scores] == ["body", "head"] * 6 and min(float(row["dice"]) for row in scores) > 0.7


def test_two_raters_of_each_subject_stay_cases_of_their_own(tmp_path):
    for subject in "12":
        for rater in ("junior", "senior"):
            write_itk(tmp_path / f"s{subject}/{rater}.nii", MASKS[0].astype(np.uint8), GRID)
    assert len(io.find_cases(sorted(tmp_path.iterdir()))) == 4


@pytest.mark.parametrize("ending", ["_gt.nii.gz", "_manual.mha", ".seg.nrrd"])
def test_labels_beside_their_scans_are_told_apart(tmp_path, ending):
    scans = [tmp_path / f"{name}.nii.gz" for name in ("a", "b")]
    for path in (*scans, tmp_path / f"a{ending}", tmp_path / f"b{ending}"):
        path.touch()
    assert [files.image for files in io.find_cases(tmp_path, images=tmp_path)] == scans == scans_in(tmp_path)
