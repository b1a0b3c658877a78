"""Which nodes or files make a cohort, and which image belongs to each."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from robustanatomy.errors import InputError
from robustanatomy.io.cases.cohorts import bare_name
from robustanatomy.io.paths import VOLUME_SUFFIXES, numbered_apart, stem
from robustanatomy.limits import CASES
from robustanatomy.scene import space
from robustanatomy.scene.nodes import OUTPUT, Node, nodes_in_folder, nodes_of
from robustanatomy.scene.segments import CASE_CLASSES, world_case
from robustanatomy.scene.volumes import own_volume, world_scan
from robustanatomy.shape import Case

from . import Work

# Nodes, a subject hierarchy item, or the path of a folder or CSV list.
CohortSource = Sequence[Node] | int | str | Path
# Whether to pair nodes with the scene's volumes; or a volume for each node; or a folder, for a cohort on disk.
ImageSource = bool | Sequence[Node | None] | str | Path
ENDING = re.compile(f"({'|'.join(map(re.escape, VOLUME_SUFFIXES))})$", re.IGNORECASE)


def isCase(node: Node) -> bool:
    return any(map(node.IsA, CASE_CLASSES)) and not node.GetHideFromEditors() and not node.GetAttribute(OUTPUT)


def isScan(node: Node) -> bool:
    return node.GetClassName() == "vtkMRMLScalarVolumeNode"


@dataclass(frozen=True)
class Member:
    name: str
    node: Node
    image: Node | None

    def case(self, *, withImage: bool) -> Case:
        image = world_scan(self.image) if withImage and self.image else None
        return replace(world_case(self.node), name=self.name, image=image)


@dataclass(frozen=True)
class Cohort:
    members: tuple[Member, ...] = ()
    onDisk: Work.OnDisk | None = None

    @classmethod
    def of(cls, source: CohortSource, images: ImageSource) -> "Cohort":
        if isinstance(source, str | Path):
            folder = Path(images) if images and isinstance(images, str | Path) else None
            return cls(onDisk=Work.OnDisk(Path(source), folder))
        nodes: list[Node] = list(filter(isCase, nodes_in_folder(source))) if isinstance(source, int) else list(source)
        CASES.check(len(nodes))
        if isinstance(images, bool):
            images = _pair(nodes) if images else [None] * len(nodes)
        if isinstance(images, str | Path) or len(images) != len(nodes):
            raise InputError(_("the images do not match the cases"), _("Give one volume node for each case node"))
        return cls(tuple(map(Member, numbered_apart([node.GetName() for node in nodes]), nodes, images)))

    @property
    def nodes(self) -> tuple[Node | None, ...]:
        return tuple(node for member in self.members for node in (member.node, member.image))

    def cases(self, *, withImages: bool) -> Work.Cases:
        if self.onDisk:
            return self.onDisk if withImages else replace(self.onDisk, images=None)
        return [member.case(withImage=withImages) for member in self.members]

    def check(self) -> partial:
        if self.onDisk:
            return partial(Work.checkFiles, self.onDisk)
        entries = [(one.name, one.image.GetName() if one.image else "", _forCheck(one)) for one in self.members]
        return partial(Work.checkCases, entries)


def _forCheck(member: Member) -> Case | InputError:
    try:
        case = member.case(withImage=False)
        if not member.image:
            return case
        grid = own_volume(member.image).grid
        return replace(case, image=Work.withoutVoxels(space.moved(grid, space.world_matrix(member.image, grid))))
    except InputError as error:
        return error


def _pair(nodes: list[Node]) -> list[Node | None]:
    """A segmentation's source volume, else the only one of the case's name, else the only one that it is alone with."""
    scans = list(filter(isScan, nodes_of("vtkMRMLScalarVolumeNode")))
    role = slicer.vtkMRMLSegmentationNode.GetReferenceImageGeometryReferenceRole()
    images = [source if (source := node.GetNodeReference(role)) and isScan(source) else None for node in nodes]
    # What a case and its scan have in common, the surest first, and whether cases may share the scan.
    clues: tuple[tuple[Callable, Callable, bool], ...] = (
        (_fileName, _fileName, True),
        (_name, _name, True),
        (_unnumbered, _name, False),
        (_name, _unnumbered, False),
        (_folder, _folder, False),
    )
    for ofCase, ofScan, shared in clues:
        found = defaultdict(list)
        for scan in scans:
            if shared or scan not in images:
                found[ofScan(scan)].append(scan)
        keys = list(map(ofCase, nodes))
        cases = Counter(keys)
        for number, key in enumerate(keys):
            if key and not images[number] and len(found[key]) == 1 and (shared or cases[key] == 1):
                images[number] = found[key][0]
    return images


def _fileName(node: Node) -> str:
    path = node.GetStorageNode() and node.GetStorageNode().GetFileName()
    return bare_name(stem(Path(path))) if path else ""


def _name(node: Node) -> str:
    """Slicer leaves the ending in the name of a segmentation from NIfTI."""
    return bare_name(ENDING.sub("", node.GetName()))


def _unnumbered(node: Node) -> str:
    """Slicer adds _1 to the second node from files of one name."""
    name, numbered = re.subn(r"_[1-9]$", "", node.GetName())
    return bare_name(ENDING.sub("", name)) if numbered else ""


def _folder(node: Node) -> int:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    folder = (item := tree.GetItemByDataNode(node)) and tree.GetItemParent(item)
    return 0 if folder == tree.GetSceneItemID() else folder
