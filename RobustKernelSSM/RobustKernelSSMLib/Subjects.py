"""The cases of a study, and what a table says of each."""

from dataclasses import dataclass
from pathlib import Path

from robustanatomy import io
from robustanatomy.errors import concerning
from robustanatomy.io.cases.covariates import matched_covariates, scans_apart
from robustanatomy.scene.nodes import Node

from .Cohorts import Cohort, CohortSource
from .Model import Model
from .StudyWork import Shapes

# A table node or the path of a CSV table. Without one, a list or a model gives its own columns.
TableSource = Node | str | Path | None


@dataclass(frozen=True)
class Subjects:
    source: Model | Cohort
    files: list[io.CaseFiles]  # of a cohort on disk

    @classmethod
    def of(cls, source: Model | CohortSource, tested: str = "") -> "Subjects":
        if isinstance(source, Model):
            return cls(source, [])
        cohort = Cohort.of(source, False)
        paths = [cohort.onDisk.path] if cohort.onDisk else []
        return cls(cohort, scans_apart(paths, io.find_cases(paths), tested) if paths else [])

    @property
    def names(self) -> list[str]:
        if isinstance(self.source, Model):
            return list(self.source.shapeModel.names)
        return [files.name for files in self.files] or [member.name for member in self.source.members]

    @property
    def nodes(self) -> tuple[Node | None, ...]:
        return (self.source.node,) if isinstance(self.source, Model) else self.source.nodes

    def shapes(self) -> Shapes:
        if isinstance(self.source, Model):
            return self.source.file
        return self.files or [member.case(withImage=False) for member in self.source.members]

    def covariates(self, table: TableSource) -> io.Covariates:
        if isinstance(table, str | Path):
            return io.read_covariates(table, self.names)
        if table:
            rows, numbers = range(table.GetNumberOfRows()), range(table.GetNumberOfColumns())
            columns = {table.GetColumnName(at): [_cell(table, row, at) for row in rows] for at in numbers}
            with concerning(table.GetName()):
                return matched_covariates(columns, self.names)
        if isinstance(self.source, Model):
            return io.Covariates({name: list(cells) for name, cells in self.source.shapeModel.covariates.items()})
        return io.listed_covariates([self.source.onDisk.path] if self.source.onDisk else [], self.files)


def _cell(table: Node, row: int, column: int) -> str:
    """The node's own text of a number has only six digits."""
    value = table.GetTable().GetValue(row, column)
    return f"{value.ToDouble():.15g}" if value.IsDouble() else table.GetCellText(row, column)
