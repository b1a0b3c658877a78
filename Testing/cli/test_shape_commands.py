import numpy as np
import pytest
from cli_samples import QUICK, cases, command, model, rows, visible, write_labels, write_scan
from file_samples import TILT, restored, write_dicom_folder, write_itk
from scipy.spatial import KDTree

from robustanatomy import io, shape
from robustanatomy.geometry import Grid, Volume
from robustanatomy.io.raster import volumes

LEAKY = "case_02_leak"


def dice(a, b):
    return 2 * np.count_nonzero((a == b) & (a > 0)) / (np.count_nonzero(a) + np.count_nonzero(b))


def on_grid(volume, grid):
    kji = np.rint(volume.grid.to_kji(grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1)))).astype(int)
    return volume.voxels[kji[..., 0], kji[..., 1], kji[..., 2]]


@pytest.fixture
def saved(tmp_path):
    io.save_model(tmp_path / "model.npz", model())
    return tmp_path / "model.npz"


def test_repair_keeps_names_grids_and_inputs_and_gives_the_same_result_however_the_axes_are_stored(tmp_path):
    paths, rng = write_labels(tmp_path / "plain"), np.random.default_rng(0)
    for case in cases()[:7]:
        stored = restored(case.labels[0], rng)
        write_itk(tmp_path / f"turned/{case.name}.nrrd", stored.voxels.astype(np.float32), stored.grid)
    before = visible(tmp_path / "plain")
    assert command("repair", *paths, "-o", tmp_path / "plain") == 2
    for name in ("plain", "turned"):
        assert command("repair", tmp_path / name, "-o", tmp_path / f"{name} out", "--keep", "case_06_leak", *QUICK) == 0
    assert visible(tmp_path / "plain") == before
    for case, truth in zip(cases()[:7], shape.sample_cases(7, leaks=False), strict=True):
        given, plain = case.labels[0], io.read_volume(tmp_path / f"plain out/{case.name}.nii.gz")
        turned = io.read_volume(tmp_path / f"turned out/{case.name}.nrrd")
        assert plain.grid.matches(given.grid) and turned.voxels.dtype == np.float32
        assert dice(on_grid(turned, given.grid), plain.voxels) > 0.995
        if case.name == LEAKY:
            assert dice(plain.voxels, truth.labels[0].voxels) > dice(given.voxels, truth.labels[0].voxels) + 0.02
        elif "leak" in case.name:
            assert np.array_equal(plain.voxels, given.voxels)
    outcomes = {row["case"]: row["outcome"] for row in rows(tmp_path / "plain out/ranking.csv")[:2]}
    assert outcomes == {LEAKY: "repaired", "case_06_leak": "kept"}
    assert (LEAKY, "leak", "True") in [
        (r["case"], r["kind"], r["applied"]) for r in rows(tmp_path / "plain out/changes.csv")
    ]


def test_repair_gives_a_case_of_several_meshes_back_as_such_and_moves_only_the_points_of_its_damage(tmp_path):
    def surface(case, value):
        return shape.mask_surface(Volume(case.labels[0].voxels == value, case.labels[0].grid))

    for case in cases()[:7]:
        for part in case.parts:
            io.write_mesh(tmp_path / f"in/{case.name}/{part.name}.ply", surface(case, part.value))
    assert command("repair", tmp_path / "in", "-o", tmp_path / "out", *QUICK) == 0
    for case, truth in zip(cases()[:2], shape.sample_cases(2, leaks=False), strict=True):
        given, mended = (io.read_mesh(tmp_path / f"{side}/{case.name}/bone.ply")[0] for side in ("in", "out"))
        assert np.array_equal(given.triangles, mended.triangles)
        moved = (given.points != mended.points).any(axis=1)
        assert 0 < moved.mean() < 0.4 if case.name == LEAKY else not moved.any()
        before, after = (KDTree(surface(truth, 1).points).query(mesh.points)[0].max() for mesh in (given, mended))
        assert after < before / 3 + 0.001
    assert {row["part"] for row in rows(tmp_path / "out/changes.csv")} == {"bone"}


@pytest.mark.parametrize("kept", [0.78, 0.8, 0.9])
def test_a_mesh_with_a_hole_is_mended_with_the_points_of_the_cohort(tmp_path, kept):
    for number, case in enumerate(shape.sample_cases(7, leaks=False)):
        whole = shape.mask_surface(Volume(case.labels[0].voxels == 1, case.labels[0].grid))
        height = whole.points[:, 2]
        io.write_mesh(
            tmp_path / f"{number}.stl", whole.subset(height < np.quantile(height, kept)) if number == 6 else whole
        )
    assert command("repair", tmp_path, "-o", tmp_path / "out", *QUICK) == 0
    mended = io.read_mesh(tmp_path / "out/6.stl")[0]
    assert len(mended.points) == 400 and mended.volume_mm3 == pytest.approx(whole.volume_mm3, rel=0.1)


@pytest.mark.parametrize("options", [(), ("--recover", "rkpca")])
def test_correspond_puts_the_same_points_on_each_mesh_in_its_own_place(tmp_path, options):
    given = []
    for number, case in enumerate(shape.sample_cases(5, leaks=False)):
        surface = shape.mask_surface(Volume(case.labels[0].voxels == 1, case.labels[0].grid))
        given.append(
            shape.Surface(surface.points @ np.linalg.matrix_power(TILT, number) + 100 * number, surface.triangles)
        )
        io.write_mesh(tmp_path / f"{number}{('.stl', '.ply', '.obj', '.vtk', '.vtp')[number]}", given[-1])
    assert command("correspond", tmp_path, "-o", tmp_path / "out", *QUICK, *options) == 0
    results = [io.read_mesh(tmp_path / f"out/{number}.vtp")[0] for number in range(5)]
    for surface, result in zip(given, results, strict=True):
        assert len(result.points) == 400 and np.array_equal(result.triangles, results[0].triangles)
        assert KDTree(surface.points).query(result.points)[0].mean() < 1.5


def test_build_model_replaces_an_older_model_but_no_other_file(tmp_path, saved, capsys):
    labels = write_labels(tmp_path / "labels", slice(5))
    np.savez(tmp_path / "data.npz", precious=[1])
    assert command("build-model", *labels, "-o", tmp_path / "data.npz") == 2
    assert command("build-model", *labels, "-o", saved, "--method", "kpca", "--modes", 2, *QUICK) == 0
    assert (io.load_model(saved).method, io.load_model(saved).mode_count) == ("kpca", 2)
    assert command("segment", saved, write_scan(tmp_path / "scan.nii"), "-o", tmp_path / "out") == 2
    assert "--images" in capsys.readouterr().err


def test_evaluate_writes_curves_scores_and_modes_against_references(tmp_path, saved):
    for case, truth in zip(cases()[:2], shape.sample_cases(2, leaks=False), strict=True):
        write_itk(tmp_path / f"clean/{case.name}.nii", truth.labels[0].voxels, truth.labels[0].grid)
    options = ("--methods", "pca", "--samples", 20, "--references", tmp_path / "clean", "--export-modes", 1)
    assert command("evaluate", saved, "-o", tmp_path / "out", *options) == 0
    assert {row["method"] for row in rows(tmp_path / "out/curves.csv")} == {"robust", "pca"}
    scored = {row["case"] for row in rows(tmp_path / "out/scores.csv") if row["generalisation_mm"]}
    assert scored == {"case_01", LEAKY}
    assert len(list((tmp_path / "out/shapes").iterdir())) == 5
    mean = io.read_case(tmp_path / "out/shapes/mean.vtp")
    assert [part.value for part in mean.parts] == [1, 2]
    assert mean.surfaces[0].points == pytest.approx(model().surface(0).points, abs=1e-3)


def test_project_moves_a_leaking_shape_farther_than_a_sound_one(tmp_path, saved):
    assert command("project", saved, *write_labels(tmp_path / "in", slice(2)), "-o", tmp_path / "out") == 0
    sound, leaking = (float(row["largest_mm"]) for row in rows(tmp_path / "out/distances.csv"))
    assert leaking > 2 * sound


def test_segment_labels_a_scan_alike_as_a_file_with_turned_axes_and_as_dicom(tmp_path, saved):
    image, truth = cases()[7].image, cases()[7].labels[0]
    stored = restored(image, np.random.default_rng(3))
    write_itk(tmp_path / "turned.mha", stored.voxels, stored.grid)
    write_dicom_folder(tmp_path / "dicom", image.voxels[None].clip(0).astype(np.uint16), image.grid)
    write_itk(tmp_path / "truth/turned.nii", truth.voxels, truth.grid)
    words = (tmp_path / "turned.mha", tmp_path / "dicom", "--references", tmp_path / "truth", "--surfaces")
    assert command("segment", saved, *words, "-o", tmp_path / "out") == 0
    turned, dicom = io.read_volume(tmp_path / "out/turned.mha"), io.read_case(tmp_path / "out/dicom.seg.nrrd")
    assert turned.grid.matches(stored.grid) and dice(on_grid(turned, truth.grid), dicom.labels[0].voxels) > 0.97
    assert [part.name for part in dicom.parts] == ["bone", "cap"]
    assert float(rows(tmp_path / "out/study.csv")[0]["dice bone"]) > 0.85
    assert len(io.read_mesh(tmp_path / "out/dicom.vtp")[0].points) == len(model().mean)


def test_a_point_in_ras_picks_one_of_two_organs(tmp_path, saved):
    image = cases()[7].image
    twice = Volume(np.tile(image.voxels, 2), Grid((48, 40, 88), image.grid.index_to_lps))
    scan = write_itk(tmp_path / "two.nii", twice.voxels, twice.grid)
    for half in (0, 1):
        ras = twice.grid.to_lps(np.array([24, 20, 22 + 44 * half])) * (-1, -1, 1)
        assert command("segment", saved, scan, "--ras", "--point", *ras, "-o", tmp_path / "out") == 0
        assert np.nonzero(io.read_volume(tmp_path / "out/two.nii").voxels)[2].mean() // 44 == half


def test_compare_scores_each_label_and_counts_an_empty_result_as_0(tmp_path):
    truth = cases()[0].labels[0]
    for name, voxels in (("same", truth.voxels), ("empty", 0 * truth.voxels)):
        write_itk(tmp_path / f"results/{name}.nii", voxels, truth.grid)
        write_itk(tmp_path / f"truth/{name}.nrrd", truth.voxels, truth.grid)
    assert command("compare", tmp_path / "results", "--references", tmp_path / "truth", "-o", tmp_path / "out") == 0
    scores = [(row["case"], row["value"], float(row["dice"])) for row in rows(tmp_path / "out/overlap.csv")]
    assert scores == [("empty", "1", 0), ("empty", "2", 0), ("same", "1", 1), ("same", "2", 1)]


def test_a_named_part_is_scored_against_its_namesake_whatever_its_value(tmp_path):
    case = cases()[7]
    grid, voxels = case.labels[0].grid, case.labels[0].voxels
    for name, parts, values in (
        ("result", (shape.Part("bone", 1),), [0, 1, 0]),
        ("truth", (shape.Part("Bone", 2), shape.Part("marrow", 1)), [0, 2, 1]),
    ):
        header = volumes.LabelHeader(parts, np.dtype(np.uint8))
        volumes.write_labels(tmp_path / f"{name}.seg.nrrd", header, [Volume(np.array(values)[voxels], grid)])
    options = ("--references", tmp_path / "truth.seg.nrrd", "-o")
    assert command("compare", tmp_path / "result.seg.nrrd", *options, tmp_path / "out") == 0
    scores = [(row["name"], float(row["dice"])) for row in rows(tmp_path / "out/overlap.csv")]
    assert scores == [("bone", 1), ("marrow", 0)]
    io.save_model(tmp_path / "model.npz", model())
    assert (
        command("segment", tmp_path / "model.npz", write_scan(tmp_path / "scan.nii"), *options, tmp_path / "fit") == 0
    )
    assert float(rows(tmp_path / "fit/summary.csv")[0]["dice bone"]) > 0.8
