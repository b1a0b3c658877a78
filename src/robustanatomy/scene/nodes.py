"""Adding nodes to the scene so that they stay together, and come as a whole or not at all."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _
from vtkmodules.util.misc import calldata_type
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.vtkCommonCore import VTK_OBJECT, vtkPoints
from vtkmodules.vtkCommonDataModel import vtkPolyData

from ..errors import InputError

Node = Any  # a vtkMRMLNode; Slicer ships no type stubs
OUTPUT = "RobustAnatomy.Output"  # marks nodes that only show a result, so that they are not offered as inputs
CONTENT = "Content"


def add_node(class_name: str, name: str) -> Node:
    """The Save dialog names a file after its node, so no two nodes of a kind that have files share a name."""
    has_file = issubclass(getattr(slicer, class_name), slicer.vtkMRMLStorableNode)
    taken = has_file and slicer.mrmlScene.GetFirstNode(name, class_name)
    return slicer.mrmlScene.AddNewNodeByClass(class_name, unique_name(name) if taken else name)


def unique_name(name: str) -> str:
    return slicer.mrmlScene.GenerateUniqueName(name)


def nodes_of(*class_names: str) -> list[Node]:
    """In the order in which they were added."""
    return [node for node in slicer.mrmlScene.GetNodes() if any(map(node.IsA, class_names))]


@contextmanager
def additions() -> Iterator[list[Node]]:
    added: list[Node] = []
    note = calldata_type(VTK_OBJECT)(lambda scene, event, node: added.append(node))
    tag = slicer.mrmlScene.AddObserver(slicer.vtkMRMLScene.NodeAddedEvent, note)
    try:
        yield added
    finally:
        slicer.mrmlScene.RemoveObserver(tag)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """Take the nodes added in this block out again if it fails. Views belong to the layout, and stay."""
    with additions() as added:
        try:
            yield
        except BaseException:
            remove_nodes(added)
            raise


def remove_nodes(nodes: Iterable[Node]) -> None:
    """Browsers and sequences go first, or they would replace their proxy nodes."""
    first = ("vtkMRMLSequenceBrowserNode", "vtkMRMLSequenceNode")
    for node in sorted(nodes, key=lambda node: [not node.IsA(kind) for kind in first]):
        if node.GetScene() and not node.GetSingletonTag():
            slicer.mrmlScene.RemoveNode(node)


@contextmanager
def in_folder(name: str, beside: Node | None = None, earlier: Iterable[Node] = ()) -> Iterator[None]:
    """Gather earlier nodes and this block's in a new folder of the Data module, within that of another node."""
    with additions() as added:
        yield
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    sibling = tree.GetItemByDataNode(beside) if beside else 0
    folder = tree.CreateFolderItem(tree.GetItemParent(sibling) if sibling else tree.GetSceneItemID(), name)
    # A folder is deleted in this order, and a sequence that went after its proxy node would replace it.
    for node in sorted((*earlier, *added), key=lambda node: not node.IsA("vtkMRMLSequenceNode")):
        if node.GetScene() and not node.GetHideFromEditors() and not node.IsA("vtkMRMLSubjectHierarchyNode"):
            tree.CreateItem(folder, node)
    tree.SetItemExpanded(folder, False)


def nodes_in_folder(item: int) -> list[Node]:
    """The nodes below a subject hierarchy item, at any depth."""
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    children: list[int] = []
    tree.GetItemChildren(item, children, True)
    return [node for child in children if (node := tree.GetItemDataNode(child))]


def store_bytes(name: str, data: bytes) -> Node:
    """A node that is saved with the scene, for what MRML has no node type for.

    It is a model of one point. A text node would do, but the Data module shows all of its text as a tooltip.
    """
    mesh, points, content = vtkPolyData(), vtkPoints(), numpy_to_vtk(np.frombuffer(data, np.uint8), deep=True)
    points.InsertNextPoint(0, 0, 0)
    mesh.SetPoints(points)
    content.SetName(CONTENT)
    mesh.GetFieldData().AddArray(content)
    node = add_node("vtkMRMLModelNode", name)
    node.SetAttribute(OUTPUT, "true")
    node.SetAndObservePolyData(mesh)
    node.AddDefaultStorageNode()
    node.GetStorageNode().SetDefaultWriteFileExtension("vtk")  # the user may prefer STL, which would drop the content
    return node


@dataclass(frozen=True)
class Stored:
    """The content of such a node, as a key for caches. It does not keep the node alive."""

    node_id: str
    stamp: int  # VTK's modification time, which no other node shares

    @classmethod
    def of(cls, node: Node) -> "Stored":
        return cls(node.GetID(), node.GetMTime())

    def read(self) -> bytes:
        node = slicer.mrmlScene.GetNodeByID(self.node_id)
        if not (content := node.GetPolyData() and node.GetPolyData().GetFieldData().GetArray(CONTENT)):
            raise InputError(_("its content is lost"), _("Save scenes as .mrb, or this node as .vtk"), node.GetName())
        return vtk_to_numpy(content).tobytes()


@lru_cache(maxsize=2)  # a review and a study can be shown together
def stored_arrays(archive: Stored) -> Mapping[str, np.ndarray]:
    return np.load(BytesIO(archive.read()))
