from dataclasses import replace

import numpy as np
import pytest
import slicer
from slicer_modules.driving import linear_transform, shown_at, warp_transform

from robustanatomy import shape
from robustanatomy.errors import InputError
from robustanatomy.motion import MotionSettings
from robustanatomy.scene import records
from robustanatomy.scene.meshes import add_model, to_mesh
from robustanatomy.scene.nodes import add_node
from robustanatomy.scene.segments import add_segmentation, world_case
from robustanatomy.scene.volumes import add_volume, world_scan
from RobustKernelSSMLib.Model import Model

(CASE,) = shape.sample_cases(1)


def centre_ras(volume, mask):
    return volume.grid.to_lps(np.argwhere(mask).mean(axis=0)) * [-1, -1, 1]


@pytest.mark.parametrize("parent", [linear_transform, warp_transform])
def test_every_kind_of_node_is_read_where_slicer_shows_it(parent):
    labels, cap = CASE.labels[0], CASE.labels[0].voxels == 2
    nodes = [
        add_volume("labels", labels, "vtkMRMLLabelMapVolumeNode"),
        add_segmentation("segments", CASE.parts, CASE.labels),
        add_volume("scan", replace(labels, voxels=100.0 * cap)),
        add_model("mesh", to_mesh(shape.mask_surface(replace(labels, voxels=cap)))),
    ]
    transform = parent()
    for node in nodes:
        node.SetAndObserveTransformNodeID(transform.GetID())
    expected = shown_at(nodes[0], np.argwhere(cap).mean(axis=0)[::-1])
    for case in map(world_case, nodes[:2]):
        assert np.allclose(centre_ras(case.labels[0], case.mask(case.parts[1])), expected, atol=1)  # half a voxel
    scan = world_scan(nodes[2])
    assert np.allclose(centre_ras(scan, scan.voxels > 50), expected, atol=0.5)
    assert np.allclose(world_case(nodes[3]).surfaces[0].points.mean(axis=0) * [-1, -1, 1], expected, atol=0.5)


def test_a_segmentation_of_surfaces_is_read_without_being_converted():
    node = add_segmentation("surfaces", CASE.parts, CASE.labels)
    node.CreateClosedSurfaceRepresentation()
    node.SetSourceRepresentationToClosedSurface()
    node.RemoveBinaryLabelmapRepresentation()
    case = world_case(node)
    for part, own in zip(case.parts, CASE.parts, strict=True):
        assert case.mask(part).sum() == pytest.approx(CASE.mask(own).sum(), rel=0.1)
    assert not node.GetSegmentation().ContainsRepresentation("Binary labelmap")


def test_empty_segments_are_left_out():
    node = add_segmentation("segments", CASE.parts, CASE.labels)
    node.GetSegmentation().AddEmptySegment("new")
    assert [part.name for part in world_case(node).parts] == ["bone", "cap"]
    blank = add_node("vtkMRMLSegmentationNode", "blank")
    blank.GetSegmentation().AddEmptySegment("new")
    with pytest.raises(InputError, match="blank: it is empty"):
        world_case(blank)


def test_a_label_map_takes_names_from_its_own_colour_table_only():
    segmentation = add_segmentation("segments", CASE.parts, CASE.labels)
    exported = add_node("vtkMRMLLabelMapVolumeNode", "exported")
    slicer.modules.segmentations.logic().ExportAllSegmentsToLabelmapNode(segmentation, exported)
    assert [part.name for part in world_case(exported).parts] == ["bone", "cap"]
    plain = add_volume("plain", CASE.labels[0], "vtkMRMLLabelMapVolumeNode")
    assert [part.name for part in world_case(plain).parts] == ["", ""]


def test_a_stored_setting_that_this_release_lacks_gives_the_default():
    record = records.Record(add_node("vtkMRMLScriptedModuleNode", "parameters"))
    record.set_settings(MotionSettings(reference=3))
    record.set("MotionSettings.method", "from a later release")
    assert record.settings(MotionSettings) == MotionSettings(reference=3)


def test_a_result_of_a_newer_format_is_refused():
    model = Model.create("model")
    model.set("format", records.FORMAT + 1)
    with pytest.raises(InputError, match="Update"):
        Model(model.node)
