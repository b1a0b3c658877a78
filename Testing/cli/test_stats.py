import json
import re
from pathlib import Path

import numpy as np
import pytest
from cli_samples import QUICK, command, rows, visible
from file_samples import write_itk
from shape_samples import blobs
from study_samples import TRIANGLES, generated, swollen
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader

from robustanatomy import io, shape

FORMATS = ("csv", "particles", "mrk.json", "tps")
QUESTION = ("--test", "group", "--adjust", "AGE", "--permutations", 499)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (cases, covariates) = tmp_path_factory.mktemp("study"), generated()
    lines = ["Name;Labels;Group;Age (years);Record;Remark"]
    for number, (case, group, age) in enumerate(zip(cases, *covariates.values(), strict=True)):
        write_itk(folder / f"{case.name}.nrrd", case.labels[0].voxels, case.labels[0].grid)
        group = "=<i>ill</i>" if group == "patient" else group.upper() if number % 3 else group
        lines.append(
            f"{case.name};{case.name}.nrrd;{group};{f'{age},5' * (number > 0)};{7700100 + number};secret {age}"
        )
    (folder / "list.csv").write_text("\n".join(lines))
    assert command("stats", folder / "list.csv", *QUESTION, *QUICK, "--export", *FORMATS, "-o", folder / "out") == 0
    return folder


def test_a_list_gives_the_tests_the_scores_and_a_map_with_point_arrays(folder):
    group, age = rows(folder / "out/tests.csv")
    assert (group["term"], age["term"], group["cases"]) == ("Group", "Age (years)", "15")
    assert float(group["least_point_p"]) <= 0.05 < float(age["least_point_p"])
    first, second, *_ = rows(folder / "out/scores.csv")
    assert first["left_out"] == "no Age (years)" and second["Age (years)"].endswith(".5") and second["mode_1_mm"]
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(next((folder / "out/maps").iterdir())))
    reader.Update()
    outward, p = (vtk_to_numpy(reader.GetOutput().GetPointData().GetArray(one)) for one in ("Outward", "CorrectedP"))
    assert outward[p <= 0.05].max() > 2 and len(list((folder / "out/figures").iterdir())) == 2


def test_the_report_opens_with_the_answer_and_no_output_identifies_anyone_or_runs_text(folder):
    page = (folder / "out/report.html").read_text("utf-8")
    assert re.search(r"<h1>Shape differs (locally )?by Group, adjusted for Age", page)
    assert "Left out: case_01" in page and "499 permutations" in page and "<i>ill" not in page
    assert rows(folder / "out/scores.csv")[1]["Group"] == "'=<i>ill</i>"
    assert not any(b"7700101" in data for data in visible(folder / "out").values())
    assert "secret" not in page + (folder / "out/scores.csv").read_text("utf-8")


@pytest.mark.parametrize(("state", "word"), [("aligned", "world"), ("unaligned", "local")])
def test_each_format_holds_the_same_points(folder, state, word):
    points = folder / "out/points"
    listed = [[row[key] for key in ("l_mm", "p_mm", "s_mm")] for row in rows(points / f"{state}.csv")]
    expected = np.array(listed, float).reshape(16, -1, 3)[1]
    text = (points / state / f"case_02_{word}.particles").read_text()
    assert text.endswith("\n") and np.array_equal(np.loadtxt(text.splitlines()), expected)
    (markup,) = json.loads((points / state / "case_02.mrk.json").read_text())["markups"]
    assert [one["position"] for one in markup["controlPoints"]] == pytest.approx(expected, abs=2e-4)
    count, *lines, name = (points / f"{state}.tps").read_text().split("LM3=")[2].splitlines()
    assert (int(count), name) == (len(expected), "ID=case_02") and np.array_equal(np.loadtxt(lines), expected)
    labels = generated()[0][1].labels[0]
    centre = labels.grid.to_lps(np.argwhere(labels.voxels)).mean(axis=0) if state == "unaligned" else np.zeros(3)
    assert expected.mean(axis=0) == pytest.approx(centre, abs=4)


def test_a_model_keeps_the_covariates_but_not_the_identifiers_and_gives_the_same_test(folder, tmp_path, capsys):
    assert command("build-model", folder / "list.csv", *QUICK, "--size", "remove", "-o", tmp_path / "model.npz") == 0
    kept = io.load_model(tmp_path / "model.npz").covariates
    assert {"Group", "Age (years)"} <= kept.keys() and not re.search("7700|secret", str(kept))
    assert command("stats", tmp_path / "model.npz", *QUESTION, "-o", tmp_path) == 0
    assert rows(tmp_path / "tests.csv")[0]["p"] == rows(folder / "out/tests.csv")[0]["p"]
    assert (
        command("stats", tmp_path / "model.npz", "--case", "case_02", "--normal", "group=control", "-o", tmp_path) == 0
    )
    assert rows(tmp_path / "deviations.csv")[0]["normal_cases"] == "8" and not (tmp_path / "tests.csv").exists()
    assert "at one size" in capsys.readouterr().out


def test_a_model_of_format_1_takes_a_table_and_says_what_it_lacks(tmp_path, capsys):
    model = Path(__file__).parents[1] / "io/fixtures/model_format_1.npz"
    assert command("stats", model, "--test", "age", "-o", tmp_path) == 2 and "--table" in capsys.readouterr().err
    lines = [f"{name},{len(name) + at}" for at, name in enumerate(io.load_model(model).names)]
    (tmp_path / "ages.csv").write_text("\n".join(["id,age", *lines]))
    assert (
        command("stats", model, "--table", tmp_path / "ages.csv", "--test", "age", "--export", "tps", "-o", tmp_path)
        == 0
    )
    assert [path.name for path in (tmp_path / "points").iterdir()] == ["aligned.tps"]
    assert "too old" in capsys.readouterr().out


def test_the_meshes_of_a_subjects_visits_are_paired_scans_and_not_its_parts(tmp_path):
    lines = ["subject,visit,mesh"]
    for number, points in enumerate(blobs(14, kinds=2)[::2]):  # lopsided, so that their poses are clear
        for visit, own in zip(("pre", "post"), swollen(points[None], [0, 3]), strict=True):
            io.write_mesh(tmp_path / f"s{number}_{visit}.ply", shape.Surface(own, TRIANGLES))
            lines.append(f"s{number},{visit},s{number}_{visit}.ply")
    (tmp_path / "list.csv").write_text("\n".join(lines))
    assert (
        command("stats", tmp_path / "list.csv", "--test", "visit", "--subject", "subject", *QUICK, "-o", tmp_path) == 0
    )
    (contrast,) = rows(tmp_path / "contrasts.csv")
    assert contrast["contrast"] == "post against pre" and float(contrast["significant_share"]) > 0
    assert 1.5 < float(contrast["most_outward_mm"]) < 3.5  # few points blunt the peak of 3 mm


def test_a_wrong_column_names_the_list_and_writes_nothing(folder, tmp_path, capsys):
    assert command("stats", folder / "list.csv", "--test", "sex", "-o", tmp_path / "out") == 2
    assert re.search("list.csv: there is no column called 'sex'.*Group", capsys.readouterr().err)
    assert not (tmp_path / "out").exists()


def test_the_tutorial_leads_to_its_figure_and_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pages = (Path(__file__).parents[2] / f"docs/{page}.md" for page in ("tutorial-statistics", "statistics"))
    text, names = "".join(page.read_text("utf-8") for page in pages), {}
    for language, block in re.findall(r"```(sh|python)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            exec(block.replace("sample_study()", "sample_study(14)").replace("(12)", "(8)"), names)  # to be quick
        else:
            assert all(command(*line.split()[1:], *QUICK) == 0 for line in block.splitlines())
    listed = re.findall(r"`((?:figures|maps)/patient.*?)`", text)
    assert len(listed) == 3 and all((tmp_path / "answer" / name).exists() for name in listed)
