from dataclasses import replace
from functools import partialmethod

import numpy as np
import pytest
import slicer
from slicer_modules.cohort import CASES, POINTS, logic, sample_model, sample_review
from slicer_modules.driving import MODULES, linear_transform, once, shared_file_names, user_nodes
from slicer_modules.standin import app

from robustanatomy import io, shape
from robustanatomy.errors import InputError
from robustanatomy.scene.meshes import add_model, to_mesh
from robustanatomy.scene.nodes import add_node, in_folder
from robustanatomy.scene.segments import add_segmentation, world_case
from robustanatomy.scene.volumes import add_volume
from RobustKernelSSMLib.Cohorts import Cohort


def column(table, name):
    return slicer.util.arrayFromTableColumn(table, name)


def points(node):
    return slicer.util.arrayFromModelPoints(node).copy()


def test_the_self_test_passes(monkeypatch):
    # It builds the same model as the other tests here, so they share the work.
    monkeypatch.setattr(type(logic), "buildModel", partialmethod(type(logic).buildModel, run=once("model")))
    MODULES["RobustKernelSSM"].runTest()


def test_corrected_cases_are_nearer_the_truth_and_the_originals_do_not_change():
    nodes, _ = logic.loadSample(CASES)
    stamps = [(node.GetMTime(), node.GetSegmentation().GetMTime()) for node in nodes]
    review = sample_review(nodes)
    review.decide("case_06_leak", accept=False)
    corrected = {node.GetName(): node for node in logic.createCorrected(review)}
    assert "case_06_leak corrected" not in corrected
    truth = shape.sample_cases(2, leaks=False)[1]
    truth = add_segmentation("truth", truth.parts, truth.labels)
    before, after = (
        column(logic.compare(node, truth), "dice")[0] for node in (nodes[1], corrected["case_02_leak corrected"])
    )
    assert 1 - after < 0.6 * (1 - before)
    assert stamps == [(node.GetMTime(), node.GetSegmentation().GetMTime()) for node in nodes]


def test_a_corrected_model_node_keeps_its_own_points_outside_the_damage():
    cases = shape.sample_cases(7)
    surfaces = [shape.mask_surface(replace(case.labels[0], voxels=case.mask(case.parts[0]))) for case in cases]
    nodes = [add_model(case.name, to_mesh(surface)) for case, surface in zip(cases, surfaces, strict=True)]
    review = logic.review(nodes, settings=shape.RepairSettings(points=POINTS))
    corrected = {node.GetName(): node for node in logic.createCorrected(review)}
    moved = (points(corrected["case_02_leak corrected"]) != points(nodes[1])).any(axis=1)
    assert 0 < moved.mean() < 0.4


def test_a_rejected_repair_stays_out_of_the_model():
    nodes, _ = logic.loadSample(CASES)
    review = sample_review(nodes)
    review.decide("case_02_leak", accept=False)
    model = logic.buildModel(nodes, False, shape.ModelSettings(points=POINTS), review).shapeModel
    moved = np.abs(model.shapes - model.given).max(axis=(1, 2))
    assert moved[1] < 0.01 and moved[5] > 2


@pytest.mark.parametrize("start", ["vtkMRMLMarkupsFiducialNode", "vtkMRMLMarkupsROINode"])
def test_a_scan_under_a_transform_is_segmented_where_it_is_shown(start):
    nodes, scan = logic.loadSample(CASES)
    model, case = sample_model(nodes), shape.sample_cases(CASES + 1, leaks=False)[-1]
    truth, markups = add_segmentation("truth", case.parts, case.labels), logic.placeStart(start)
    bounds = np.zeros(6)
    truth.GetBounds(bounds)
    markups.AddControlPoint(bounds.reshape(3, 2).mean(axis=1))
    if markups.IsA("vtkMRMLMarkupsROINode"):
        markups.SetCenter(bounds.reshape(3, 2).mean(axis=1))
        markups.SetSize(50, 45, 75)
    shift = add_node("vtkMRMLLinearTransformNode", "shift")
    slicer.util.updateTransformMatrixFromArray(shift, np.eye(4) + np.outer([300, -200, 100, 0], [0, 0, 0, 1]))
    for node in (scan, truth, markups):
        node.SetAndObserveTransformNodeID(shift.GetID())
    fit = logic.segment(model, scan, markups)
    assert column(logic.compare(fit.segmentation, truth), "dice").min() > 0.85
    assert [(part.name, part.value) for part in world_case(fit.segmentation).parts] == [("bone", 1), ("cap", 2)]
    assert np.allclose(
        [part.colour for part in world_case(fit.segmentation).parts], [part.colour for part in case.parts]
    )


def test_compare_lists_an_organ_that_the_result_lacks_with_dice_0():
    case = shape.sample_cases(1, leaks=False)[0]
    bone = replace(case.labels[0], voxels=2 * (case.labels[0].voxels == 1))
    result = add_segmentation("result", [shape.Part("Bone", 2)], [bone])
    table = logic.compare(result, add_segmentation("truth", case.parts, case.labels))
    assert [table.GetCellText(row, 0) for row in range(2)] == ["Bone", "cap"]
    assert column(table, "dice").tolist() == [1, 0]


def test_a_scan_without_the_organ_gives_a_finding_and_no_segmentation():
    model, image = sample_model(logic.loadSample(CASES)[0]), shape.sample_cases(1)[0].image
    noise = replace(image, voxels=np.random.default_rng(0).normal(40, 10, image.voxels.shape))
    fit = logic.segment(model, add_volume("noise", noise))
    assert fit.segmentation is None and fit.quality < 0.5 and fit.finding


def test_mode_shapes_lie_either_side_of_the_mean_and_project_onto_themselves():
    model = sample_model(logic.loadSample(CASES)[0])
    mean, low, high = logic.createModeShapes(model, 1)
    assert np.sum((points(low) - points(mean)) * (points(high) - points(mean))) < 0
    model.setWeights([model.shapeModel.mode_limit])
    assert np.allclose(points(model.shapeNode), points(high))
    high.SetAndObserveTransformNodeID(linear_transform().GetID())
    (projected,) = logic.backProject(model, [high])
    assert shape.surface_distance(world_case(projected).surfaces[0].points, world_case(high).surfaces[0].points) < 2


def test_corresponded_meshes_lie_on_their_cases_and_recovery_removes_a_spike():
    cases = shape.sample_cases(6, leaks=False)
    surfaces = [shape.mask_surface(replace(case.labels[0], voxels=case.mask(case.parts[0]))) for case in cases]
    nodes = [add_model(case.name, to_mesh(surface)) for case, surface in zip(cases, surfaces, strict=True)]
    nodes[0].SetAndObserveTransformNodeID(linear_transform().GetID())
    matched = logic.correspond(nodes, shape.CorrespondenceSettings(points=POINTS))
    for node, own in zip(nodes, matched, strict=True):
        assert shape.surface_distance(*(world_case(one).surfaces[0].points for one in (node, own))) < 2
    clean = points(matched[0])
    slicer.util.arrayFromModelPoints(matched[0])[7] += 40
    assert np.abs(points(logic.recover(matched)[0]) - clean).max() < 10


def test_images_pair_by_source_volume_by_name_or_by_folder():
    case = shape.sample_cases(1)[0]
    with in_folder("subject"):
        add_volume("CT", case.image)
        by_folder = add_segmentation("drawn", case.parts, case.labels)
    by_source = add_segmentation("second", case.parts, case.labels)
    by_source.SetReferenceImageGeometryParameterFromVolumeNode(add_volume("MR", case.image))
    add_volume("Third_0000", case.image)
    by_name = add_segmentation("third_seg", case.parts, case.labels)
    alone = add_segmentation("fourth", case.parts, case.labels)
    checked = logic.check([by_folder, by_source, by_name, alone])
    assert [one.image for one in checked] == ["CT", "MR", "Third_0000", ""]


@pytest.mark.parametrize(
    ("cases", "scans", "expected"),
    [
        (["a.nii.gz", "b.nii"], ["b", "a"], ["a", "b"]),
        (["a_1", "b_seg_1"], ["b", "a"], ["a", "b"]),
        (["a", "b"], ["b_1", "a_1"], ["a_1", "b_1"]),
        (["case_1_1", "case_2_1"], ["case_2", "case_1"], ["case_1", "case_2"]),
        (["case_1", "case_2"], ["case"], ["", ""]),
        (["case_1", "case_3"], ["case_2"], ["", ""]),
    ],
)
def test_images_pair_under_the_names_that_add_data_gives(cases, scans, expected):
    for name in scans:
        add_node("vtkMRMLScalarVolumeNode", name)
    members = Cohort.of([add_node("vtkMRMLSegmentationNode", name) for name in cases], True).members
    assert [member.image.GetName() if member.image else "" for member in members] == expected


def test_only_the_fit_shown_is_visible_and_it_comes_in_the_users_own_layout():
    nodes, scan = logic.loadSample(CASES)
    layout = app.layoutManager().GetLayoutNode()
    layout.SetViewArrangement(layout.SlicerLayoutOneUpRedSliceView)
    logic.showModel(model := sample_model(nodes))
    fits = [logic.segment(model, scan, run=once("fit")) for _ in range(2)]
    logic.showFit(fits[0])
    assert [fit.segmentation.GetDisplayVisibility() for fit in fits] == [1, 0]
    assert layout.GetViewArrangement() == layout.SlicerLayoutOneUpRedSliceView


def test_results_made_twice_save_to_files_of_their_own():
    nodes, _ = logic.loadSample(CASES)
    for _ in range(2):
        logic.createCorrected(sample_review(nodes))
        logic.createModeShapes(model := sample_model(nodes), 1)
        logic.backProject(model, nodes[:1], run=once("projection"))
    assert not shared_file_names()


def test_the_check_names_each_case_with_a_problem():
    nodes, _ = logic.loadSample(5)
    nodes[0].GetSegmentation().RemoveAllSegments()
    nodes[1].GetSegmentation().RemoveSegment("Segment_2")
    nodes[2].SetAndObserveTransformNodeID(linear_transform(10).GetID())
    problems = [" ".join(case.problems) for case in logic.check(nodes)]
    assert "empty" in problems[0] and "cap" in problems[1] and "outside the image" in problems[2]
    assert problems[3:] == ["", ""]


def test_a_model_file_is_the_one_that_the_command_line_reads(tmp_path):
    model = sample_model(logic.loadSample(CASES)[0])
    logic.saveModel(model, tmp_path / "bone.npz")
    assert np.array_equal(io.load_model(tmp_path / "bone.npz").shapes, model.shapeModel.shapes)
    assert np.array_equal(points(logic.loadModel(tmp_path / "bone.npz").shapeNode), points(model.shapeNode))
    (tmp_path / "cut.npz").write_bytes(model.file[:1000])
    before = user_nodes()
    with pytest.raises(InputError, match=r"cut\.npz"):
        logic.loadModel(tmp_path / "cut.npz")
    assert user_nodes() == before


def test_evaluation_against_clean_nodes_gives_a_curve_for_each_method():
    model = sample_model(logic.loadSample(CASES)[0])
    clean = zip(model.shapeModel.names, shape.sample_cases(CASES, leaks=False), strict=True)
    references = []
    for name, case in clean:
        references.append(add_segmentation("clean", case.parts, case.labels))
        references[-1].SetName(name)
    table = logic.evaluate(model, shape.EvaluationSettings(methods="pca", samples=20), references)
    assert column(table, "robust_generalisation_mm")[-1] < column(table, "pca_generalisation_mm")[-1]
    assert [chart.GetNumberOfPlotSeriesNodes() for chart in model.charts] == [1, 2, 2, 2]
