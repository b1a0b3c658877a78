"""Values, settings and references to nodes, kept in a parameter node so that they are saved with the scene."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import slicer
from slicer.i18n import tr as _

from ..errors import InputError
from ..settings import Option, Settings
from .nodes import Node, Stored, nodes_of, store_bytes

FORMAT = 1  # of the results in a scene; every later release must open it
KIND = "RobustAnatomy.Kind"
AnySettings = TypeVar("AnySettings", bound=Settings)


class Record:
    def __init__(self, node: Node) -> None:
        self.node = node

    def get(self, name: str, default: Any = None) -> Any:
        text = self.node.GetParameter(name)
        return json.loads(text) if text else default

    def set(self, name: str, value: Any) -> None:
        self.node.SetParameter(name, json.dumps(value, default=lambda array: array.tolist()))

    def reference(self, role: str) -> Node | None:
        return self.node.GetNodeReference(role)

    def references(self, role: str) -> list[Node]:
        nodes = (self.node.GetNthNodeReference(role, n) for n in range(self.node.GetNumberOfNodeReferences(role)))
        return [node for node in nodes if node]

    def refer(self, role: str, *nodes: Node | None) -> None:
        wanted = [node for node in nodes if node]
        if wanted == self.references(role):
            return
        was_modifying = self.node.StartModify()
        self.node.RemoveNodeReferenceIDs(role)
        for node in wanted:
            self.node.AddNodeReferenceID(role, node.GetID())
        self.node.Modified()
        self.node.EndModify(was_modifying)

    def setting(self, kind: type[Settings], option: Option) -> Any:
        """The stored value, or the default where this release has no such choice."""
        value = self.get(setting_key(kind, option), option.default)
        with suppress(InputError):
            option.check(value)
            return value
        return option.default

    def settings(self, kind: type[AnySettings]) -> AnySettings:
        return kind(**{option.name: self.setting(kind, option) for option in kind.options()})

    def set_settings(self, settings: Settings) -> None:
        for option in settings.options():
            self.set(setting_key(type(settings), option), getattr(settings, option.name))


def setting_key(kind: type[Settings], option: Option) -> str:
    """Named for the class that declares it, so that jobs share the settings that they inherit."""
    owner = next(base for base in kind.__mro__ if option.name in vars(base))
    return f"{owner.__name__}.{option.name}"


class Result(Record):
    """What one run left in the scene. A run never touches the nodes of an earlier one."""

    kind: ClassVar[str]

    def __init__(self, node: Node) -> None:
        super().__init__(node)
        if not self.owns(node):
            raise InputError(_("it is not a result of this kind"), _("Choose another node"), node.GetName())
        if self.get("format") > FORMAT:
            raise InputError(_("a newer release made it"), _("Update the RobustAnatomy extension"), node.GetName())

    @classmethod
    def owns(cls, node: Node) -> bool:
        return node.GetAttribute(KIND) == cls.kind

    @classmethod
    def all(cls) -> list[Self]:
        return [cls(node) for node in nodes_of("vtkMRMLScriptedModuleNode") if cls.owns(node)]

    @classmethod
    def create(cls, name: str) -> Self:
        """The node is complete before it joins the scene, since a selector looks at it only then."""
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetName(name)
        node.SetHideFromEditors(False)
        Record(node).set("format", FORMAT)
        node.SetAttribute(KIND, cls.kind)
        return cls(slicer.mrmlScene.AddNode(node))

    @property
    def name(self) -> str:
        return self.node.GetName()

    @property
    def finding(self) -> str:
        """The outcome in a sentence."""
        return self.get("finding", "")

    def part(self, role: str) -> Node:
        if not (node := self.reference(role)):
            cause = _("its node '{role}' has been deleted").format(role=role)
            raise InputError(cause, _("Compute the result again"), self.name)
        return node

    @property
    def charts(self) -> list[Node]:
        return self.references("charts")

    def add_charts(self, *charts: Node) -> None:
        self.refer("charts", *self.charts, *charts)

    def keep_report(self, page: str) -> None:
        self.refer("report", store_bytes(_("{name} report").format(name=self.name), page.encode()))

    def export_report(self, path: str | Path) -> None:
        """Write the page that the command line writes for the same job."""
        from ..io import write_whole

        write_whole(Path(path), Stored.of(self.part("report")).read())
