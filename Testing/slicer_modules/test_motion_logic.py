from dataclasses import replace

import numpy as np
import pytest
import slicer
from motion_samples import sliding_stack
from slicer_modules.clips import COLS, ROWS, SHIFTS, cine_node, logic, oblique, sample_result, sliding_frames
from slicer_modules.driving import (
    MODULES,
    linear_transform,
    once,
    open_scene,
    save_scene,
    shared_file_names,
    shown_at,
    user_nodes,
    warp_transform,
)
from slicer_modules.standin import app

from LongitudinalDecompositionLib import Charts, Measuring
from LongitudinalDecompositionLib.Display import ACROSS, VIEWS
from LongitudinalDecompositionLib.Inputs import drawnOn, readCine
from LongitudinalDecompositionLib.Result import MotionResult
from LongitudinalDecompositionLib.Transforms import fieldsOf, transformFrames
from robustanatomy.errors import InputError
from robustanatomy.geometry import Grid, Volume
from robustanatomy.motion import MotionSettings
from robustanatomy.progress import silent
from robustanatomy.scene.background.jobs import completed
from robustanatomy.scene.nodes import add_node, nodes_of
from robustanatomy.scene.segments import add_segmentation, world_case
from robustanatomy.scene.volumes import Index, make_sequence, to_oriented
from robustanatomy.shape import Part

FROM_FIRST = MotionSettings(reference=0)


def assert_moves_reference_onto_frames(result, volume, shift_ijk):
    """Put a copy of the volume under the transform, as a user would, and follow a voxel."""
    copy = add_node("vtkMRMLScalarVolumeNode", "reference")
    copy.CopyOrientation(volume)
    copy.SetAndObserveTransformNodeID(result.proxy("motion").GetID())
    centre = np.array(volume.GetImageData().GetDimensions()) // 2
    for frame, shift in enumerate(shift_ijk):
        result.browser.SetSelectedItemNumber(frame)
        assert np.allclose(shown_at(copy, centre), shown_at(volume, centre + shift), atol=0.25)


def test_the_self_test_passes():
    MODULES["LongitudinalDecomposition"].runTest()


@pytest.mark.parametrize("parent", [lambda: linear_transform(1.5), warp_transform], ids=["linear", "warp"])
def test_the_transform_moves_the_reference_of_an_oblique_clip_onto_each_frame(parent):
    sequence, volume = cine_node(sliding_frames())
    volume.SetAndObserveTransformNodeID(parent().GetID())
    stamps = sequence.GetMTime(), sequence.GetNthDataNode(0).GetImageData().GetMTime(), volume.GetTransformNodeID()
    result = logic.decompose(sequence, FROM_FIRST)
    assert_moves_reference_onto_frames(result, volume, np.c_[SHIFTS[:, ::-1], np.zeros(6)])
    assert np.allclose(shown_at(result.proxy("normal"), (3, 7, 0)), shown_at(volume, (3, 7, 0)))
    assert stamps == (
        sequence.GetMTime(),
        sequence.GetNthDataNode(0).GetImageData().GetMTime(),
        volume.GetTransformNodeID(),
    )


def test_a_clip_stored_in_another_plane_with_a_given_spacing_moves_alike_after_a_reload(tmp_path):
    _, volume = cine_node(sliding_frames().transpose(0, 2, 3, 1))
    logic.decompose(volume, MotionSettings(reference=0, pixel_spacing_mm=7.0))
    save_scene(tmp_path / "scene.mrb")
    open_scene(tmp_path / "scene.mrb")
    volume = next(node for node in nodes_of("vtkMRMLVolumeNode") if node.GetName() == "cine")
    assert_moves_reference_onto_frames(MotionResult.all()[0], volume, np.c_[np.zeros(6), SHIFTS[:, ::-1]])


def test_colour_and_multivolume_clips_give_the_motion_of_the_grey_sequence():
    frames = sliding_frames()
    multi = oblique(add_node("vtkMRMLVectorVolumeNode", "multi"))  # slicer-core has no MultiVolume class
    slicer.util.updateVolumeFromArray(multi, np.ascontiguousarray(np.moveaxis(frames, 0, -1)))
    for name, value in (
        ("NumberOfFrames", "6"),
        ("FrameLabels", "0,40,80,120,160,200"),
        ("FrameIdentifyingDICOMTagUnits", "ms"),
    ):
        multi.SetAttribute(f"MultiVolume.{name}", value)
    nodes = cine_node(frames)[0], cine_node(np.stack([frames] * 3, axis=-1))[0], multi
    grey, colour, multi = (logic.decompose(node, FROM_FIRST) for node in nodes)
    for other in (colour, multi):
        assert np.allclose(other.tracking().vectors, grey.tracking().vectors, atol=0.02)
        assert np.allclose(other.get("times"), 0.04 * np.arange(6))
    assert colour.proxy("original").IsA("vtkMRMLVectorVolumeNode")


@pytest.mark.parametrize(
    ("unit", "step", "seconds"), [("s", 0.05, 0.05), ("ms", 30, 0.03), ("", 1, None), ("s", 1, None)]
)
def test_frame_numbers_are_not_taken_for_seconds(unit, step, seconds):
    times = readCine(cine_node(sliding_frames(), unit, step)[0]).clip.times_s
    assert (None if times is None else times[1]) == pytest.approx(seconds)


@pytest.mark.parametrize("stack", ["slices", "volume"])
def test_a_segment_drawn_on_a_later_frame_is_carried_with_its_size_in_the_world(stack):
    sequence, volume = cine_node(np.concatenate([sliding_frames()] * 2, axis=1))
    volume.SetAndObserveTransformNodeID(linear_transform(2).GetID())
    result, labels = logic.decompose(sequence, replace(FROM_FIRST, stack=stack)), np.zeros((2, 2, ROWS, COLS), np.uint8)
    labels[0, 1, 15:25, 20:32], labels[1, :, 12:22, 18:28] = 1, 1
    parts = Part("one", colour=(1, 0, 0)), Part("overlapping", layer=1)
    drawn = add_segmentation("drawn", parts, [Volume(layer, result.grid) for layer in labels])
    drawn.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    carried = logic.carry(result, drawn, 2)
    result.browser.SetSelectedItemNumber(0)
    case = world_case(result.browser.GetProxyNode(carried))
    assert [part.name for part in case.parts] == ["one", "overlapping"] and case.parts[0].colour == (1, 0, 0)
    centre = case.labels[0].grid.to_lps(np.argwhere(case.mask(case.parts[0])).mean(axis=0)) * [-1, -1, 1]
    assert np.allclose(centre, shown_at(volume, (25.5 - 2, 19.5 - 1, 1)), atol=0.3)
    table = result.charts[-1].GetNthPlotSeriesNode(0).GetTableNode()
    column, pixel = ("area_mm2", 0.8 * 1.3 * 4) if stack == "slices" else ("volume_mm3", 0.8 * 1.3 * 5 * 8)
    for name, pixels in (("one", 120), ("overlapping", 200)):
        assert np.allclose(slicer.util.arrayFromTableColumn(table, f"{name} {column}"), pixels * pixel, rtol=0.05)


def test_a_double_oblique_stack_is_shown_in_the_plane_of_its_slices():
    _, volume = cine_node(np.concatenate([sliding_frames()] * 2, axis=1))
    volume.SetAndObserveTransformNodeID(linear_transform().GetID())
    logic.show(logic.decompose(volume))
    across = shown_at(volume, (0, 0, 1)) - shown_at(volume, (0, 0, 0))
    for view in VIEWS:
        assert abs(slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, 2] @ across) == pytest.approx(5)


def test_strain_maps_show_a_stretch_where_the_tissue_is():
    cols = np.arange(COLS)
    field, grid = np.zeros((2, 1, ROWS, COLS, 3), np.float32), Grid.upright((1, ROWS, COLS))
    field[1, ..., 0] = 6 + np.clip(cols - 20, 0, 4) / 2  # columns 20 to 24 stretch by half, and move to 26 to 32
    maps = Measuring.strainMaps(Measuring.Tracking(field, grid, grid, (1, 1)), 0, silent)
    assert np.allclose(maps["area_change"][0][1, 0, 5, [22, 29, 36]], [0, 0.5, 0], atol=0.01)


def test_a_closed_curve_and_a_box_mark_the_pixels_within_them():
    _, volume = cine_node(sliding_frames())
    volume.SetAndObserveTransformNodeID(linear_transform().GetID())
    source, (rows, cols) = readCine(volume), np.indices((ROWS, COLS))
    curve, box = add_node("vtkMRMLMarkupsClosedCurveNode", "curve"), add_node("vtkMRMLMarkupsROINode", "box")
    for angle in np.linspace(0, 2 * np.pi, 24, endpoint=False):
        curve.AddControlPointWorld(shown_at(volume, (20 + 10.4 * np.cos(angle), 15 + 10.4 * np.sin(angle), 0)))
    assert np.array_equal(drawnOn(curve, source.grid, volume)[1][0, 0], np.hypot(rows - 15, cols - 20) < 10.4)
    box.SetCenter(shown_at(volume, (20, 15, 0)))
    box.SetSize(14, 14, 14)
    expected = [[box.IsPointInROIWorld(shown_at(volume, (i, j, 0))) for i in range(COLS)] for j in range(ROWS)]
    assert np.array_equal(drawnOn(box, source.grid, volume)[1][0, 0], expected)
    box.SetCenter(900, 0, 0)
    with pytest.raises(InputError, match="box: it marks nothing"):
        logic.decompose(volume, region=box)


def test_what_is_no_clip_is_refused_by_name():
    with pytest.raises(InputError, match="cine: it holds a single frame"):
        logic.decompose(cine_node(sliding_frames()[:1])[0])
    with pytest.raises(InputError, match="scan: it is not a clip"):
        logic.decompose(add_node("vtkMRMLScalarVolumeNode", "scan"))
    sequence, _ = cine_node(sliding_frames())
    sequence.GetNthDataNode(3).SetOrigin(0, 0, 99)
    with pytest.raises(InputError, match="frame 3 differs"):
        logic.decompose(sequence)


def test_the_event_table_has_each_events_frame_and_place():
    result = sample_result()
    table = {
        name: slicer.util.arrayFromTableColumn(result.eventTable, name) for name in ("peak_frame", "row", "col", *"ras")
    }
    assert list(table["peak_frame"]) == [event["peak_frame"] for event in result.events]
    place = shown_at(result.proxy("original"), (table["col"][0], table["row"][0], 0))
    assert np.allclose([table[axis][0] for axis in "ras"], place)


@pytest.mark.parametrize(("owner", "step"), [(Charts, "addTimeline"), (MotionResult, "keep_report")])
def test_a_failure_while_the_scene_is_filled_leaves_no_half_result(monkeypatch, owner, step):
    sequence, _ = cine_node(sliding_frames())
    before = user_nodes()
    monkeypatch.setattr(owner, step, lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        logic.decompose(sequence)
    assert user_nodes() == before


def test_a_correction_to_a_carried_segment_stays_with_its_frame():
    result, labels = logic.decompose(cine_node(sliding_frames())[0]), np.zeros((1, ROWS, COLS), np.uint8)
    labels[0, 10:20, 10:20] = 1
    proxy = result.browser.GetProxyNode(
        logic.carry(result, add_segmentation("drawn", [Part()], [Volume(labels, result.grid)]))
    )
    result.browser.SetSelectedItemNumber(2)
    slicer.modules.segmentations.logic().SetBinaryLabelmapToSegment(
        to_oriented(Volume(np.ones_like(labels), result.grid)), proxy, "Segment_1"
    )
    sizes = []
    for frame in (3, 2):
        result.browser.SetSelectedItemNumber(frame)
        sizes.append(int(world_case(proxy).labels[0].voxels.sum()))
    assert sizes == [pytest.approx(100, abs=25), ROWS * COLS]


def test_deleting_its_folder_deletes_the_whole_result():
    sequence, _ = cine_node(sliding_frames())
    tree, before = slicer.mrmlScene.GetSubjectHierarchyNode(), user_nodes()
    result = logic.decompose(sequence)
    result.set("grid", True)
    logic.show(result)
    logic.mapStrain(result)
    tree.RemoveItem(tree.GetItemParent(tree.GetItemByDataNode(result.node)))
    assert {node.GetName() for node in user_nodes() - before} == set()


def test_one_clock_drives_the_input_and_all_its_results_from_the_frame_that_was_shown():
    sequence, volume = cine_node(frames := sliding_frames())
    (browser,) = nodes_of("vtkMRMLSequenceBrowserNode")
    browser.SetSelectedItemNumber(4)
    first, second = (logic.decompose(sequence, run=once("sliding")) for _ in range(2))
    logic.show(second)
    assert app.toolbar_browser is browser and browser.GetSelectedItemNumber() == 4
    first.browser.SetSelectedItemNumber(2)
    for node in (volume, first.proxy("original"), second.proxy("original")):
        assert np.array_equal(slicer.util.arrayFromVolume(node), frames[2])


def test_a_result_outlives_its_input_and_the_inputs_browser():
    sequence, volume = cine_node(frames := sliding_frames())
    result = logic.decompose(sequence, run=once("sliding"))
    original = result.proxy("original")
    for node in (result.browser, sequence, volume):
        slicer.mrmlScene.RemoveNode(node)
    result.browser.SetSelectedItemNumber(3)
    assert result.proxy("original") is original and np.array_equal(slicer.util.arrayFromVolume(original), frames[3])


def test_a_drawing_is_carried_from_the_frame_that_its_source_volume_shows():
    result = logic.decompose(cine_node(sliding_frames())[0], run=once("sliding"))
    _, other = cine_node(sliding_frames())
    nodes_of("vtkMRMLSequenceBrowserNode")[-1].SetSelectedItemNumber(2)
    labels = np.zeros((1, ROWS, COLS), np.uint8)
    labels[0, 10:20, 10:20] = 1
    drawn = add_segmentation("drawn", [Part()], [Volume(labels, result.grid)])
    drawn.SetReferenceImageGeometryParameterFromVolumeNode(other)
    proxy = result.browser.GetProxyNode(logic.carry(result, drawn))
    result.browser.SetSelectedItemNumber(2)
    assert np.array_equal(drawnOn(proxy, result.grid, None)[1][0], labels)


def test_two_results_with_a_region_save_to_files_of_their_own():
    sequence, volume = cine_node(sliding_frames())
    box = add_node("vtkMRMLMarkupsROINode", "box")
    box.SetCenter(shown_at(volume, (20, 15, 0)))
    box.SetSize(30, 30, 30)
    for _ in range(2):
        assert len(logic.decompose(sequence, region=box, run=once("region")).charts) == 4
    assert not shared_file_names()


def test_fields_on_a_coarse_oblique_grid_come_back_from_their_transforms():
    own = readCine(cine_node(sliding_frames())[0]).grid
    nodes = Grid((3, 4, 5), own.index_to_lps * (8, 8, 2, 1))
    fields = np.random.default_rng(0).normal(size=(2, *nodes.shape, 3)).astype(np.float32)
    sequence = completed(make_sequence(Index.regular(2, None), transformFrames(fields, nodes)))
    place = nodes.to_lps(np.array([1, 2, 3])) * [-1, -1, 1]
    moved = sequence.GetNthDataNode(1).GetTransformToParent().TransformPoint(place) - place
    assert np.allclose(moved * [-1, -1, 1], fields[1, 1, 2, 3], atol=1e-4)
    back, grid = fieldsOf(sequence)
    assert np.array_equal(back, fields) and grid.matches(nodes)


def test_burned_in_text_is_left_out_of_a_colour_clip_unless_it_is_to_be_kept():
    frames = np.zeros((6, 1, 80, 100, 3), np.uint8)
    frames[:, :, 30:70, 26:74] = sliding_frames()[..., None]
    frames[:, :, 4:10, 4:40:2] = 255
    sequence, _ = cine_node(frames)
    for keep in (False, True):
        result = logic.decompose(sequence, keepOverlays=keep)
        assert slicer.util.arrayFromVolume(result.proxy("normal"))[:, 4:10].any() == keep


SLIDES = np.array([0, 1, 2, 1])  # of each frame, in slices of 5 mm


def sliding_volume():
    _, volume = cine_node(sliding_stack(SLIDES, (20, 36, 40)).astype(np.float32))
    volume.SetAndObserveTransformNodeID(linear_transform().GetID())
    return logic.decompose(volume, FROM_FIRST, run=once("volume")), volume


def test_a_volume_moves_through_its_slices_and_is_shown_in_three_planes():
    result, volume = sliding_volume()
    assert_moves_reference_onto_frames(result, volume, np.outer(SLIDES, [0, 0, 1]))
    logic.show(result)
    for view, step in zip((VIEWS[0], *ACROSS), np.eye(3)[::-1], strict=True):
        across = shown_at(volume, step) - shown_at(volume, (0, 0, 0))
        normal = slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())[:3, 2]
        assert abs(normal @ across) == pytest.approx(np.linalg.norm(across))
    assert logic.mapStrain(result)[0].GetName().endswith("Volume change")
    still = logic.stabilise(result)
    first, moved = (slicer.util.arrayFromVolume(still.GetNthDataNode(frame))[3:-3] for frame in (0, 2))
    assert np.abs(moved - first).mean() < 0.1 * first.std()


def test_a_segment_and_a_point_get_their_range_along_the_patients_axes_and_the_segment_its_envelope():
    result, volume = sliding_volume()
    labels, points = np.zeros(result.grid.shape, np.uint8), add_node("vtkMRMLMarkupsFiducialNode", "points")
    labels[8:12, 12:22, 15:25] = 1
    drawn = add_segmentation("drawn", [Part("target")], [Volume(labels, result.grid)])
    drawn.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
    points.AddControlPointWorld(shown_at(volume, (20, 18, 10)), "clip")
    logic.carry(result, drawn, 0)
    carried = result.browser.GetProxyNode(logic.carry(result, points, 1))
    result.browser.SetSelectedItemNumber(2)
    assert np.allclose(carried.GetNthControlPointPositionWorld(0), shown_at(volume, (20, 18, 11)), atol=0.3)
    travel = np.abs(shown_at(volume, (0, 0, 2)) - shown_at(volume, (0, 0, 0)))
    assert [(row["name"], row["doubtful"]) for row in result.ranges] == [("target", 0), ("clip", 0)]
    for row in result.ranges:
        assert [row[f"range_{axis}_mm"] for axis in "ras"] == pytest.approx(travel, abs=0.3)
    assert result.ranges[0]["envelope_mm3"] == pytest.approx(600 * 0.8 * 1.3 * 5)
    assert world_case(result.envelopes[0]).labels[0].voxels.sum() == 600
    points.SetNthControlPointPositionWorld(0, shown_at(volume, (20, 18, 40)))
    with pytest.raises(InputError, match="points: its point clip lies outside"):
        logic.carry(result, points)


def test_a_frame_that_cannot_be_followed_is_marked_in_the_map_and_in_a_carried_segments_table():
    frames, labels = sliding_frames(), np.zeros((1, ROWS, COLS), np.uint8)
    frames[4], labels[0, 10:20, 10:20] = np.random.default_rng(0).permuted(frames[4]), 1
    result = logic.decompose(cine_node(frames)[0], FROM_FIRST)
    mismatch = [slicer.util.arrayFromVolume(result.sequence("mismatch").GetNthDataNode(n)).mean() for n in (1, 4)]
    assert result.get("doubtful") == [4] and mismatch[0] < 50 < mismatch[1]
    logic.carry(result, add_segmentation("drawn", [Part("square")], [Volume(labels, result.grid)]), 0)
    table = result.charts[-1].GetNthPlotSeriesNode(0).GetTableNode()
    assert list(slicer.util.arrayFromTableColumn(table, "square doubtful")) == [0, 0, 0, 0, 1, 0]
    assert "doubtful" in result.charts[-1].GetTitle() and result.ranges[0]["doubtful"]
