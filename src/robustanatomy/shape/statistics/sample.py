"""The shapes that a study runs on: as they were given, or with the repairs that the user accepted."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from ...geometry.mesh import Surface
from ...geometry.parts import Part
from ..model.shape_model import ShapeModel
from ..results import Cohort
from .covariates import named
from .results import listed


@dataclass(frozen=True, eq=False)
class Sample:
    names: tuple[str, ...]
    parts: tuple[Part, ...]
    points: np.ndarray  # (n, p, 3)
    placed: bool  # whether the points are in each case's own coordinates, which a model of format 1 has lost
    mirrored: np.ndarray  # (n,), of the points as they are here
    triangles: np.ndarray
    part_of_point: np.ndarray
    missing: np.ndarray  # (n, parts); such a part is a prediction, and no evidence
    repaired: tuple[str, ...]
    suspect: tuple[str, ...]  # used as given, though repair would change them
    notes: tuple[str, ...]

    @classmethod
    def of(cls, source: Cohort | ShapeModel, accepted: Collection[str] = ()) -> "Sample":
        if isinstance(source, Cohort):
            given, mended, poses, mirrored = source.points, source.repaired, None, source.mirrored
        else:
            given, mended, poses = source.given, source.mended, source.poses
            mirrored = source.mirrored & bool(poses)
        names = np.array(source.names)
        missing = np.zeros((len(names), len(source.parts)), bool) if source.missing is None else source.missing
        chosen = np.isin(names, [named(name, source.names, "case") for name in accepted])
        changed = ((given != mended).any(axis=2) & ~missing[:, source.part_of_point]).any(axis=1)
        points = np.where(chosen[:, None, None], mended, given).astype(float)
        return cls(
            names=source.names,
            parts=source.parts,
            points=poses.inverse()(points) if poses else points,
            placed=isinstance(source, Cohort) or bool(poses),
            mirrored=mirrored,
            triangles=source.triangles,
            part_of_point=source.part_of_point,
            missing=missing,
            repaired=tuple(names[changed & chosen].tolist()),
            suspect=tuple(names[changed & ~chosen].tolist()),
            notes=source.notes,
        )

    def of_part(self, title: str) -> "Sample":
        titles = [part.title for part in self.parts]
        values = [str(part.value) for part in self.parts]
        index = values.index(title) if title in values else titles.index(named(title, titles, "part"))
        own = self.part_of_point == index
        return replace(
            self,
            parts=(self.parts[index],),
            points=self.points[:, own],
            triangles=Surface(self.points[0], self.triangles).subset(own).triangles,
            part_of_point=np.zeros(own.sum(), int),
            missing=self.missing[:, [index]],
        )

    def among(self, chosen: np.ndarray) -> "Sample":
        names = tuple(np.array(self.names)[chosen].tolist())
        return replace(
            self,
            names=names,
            points=self.points[chosen],
            mirrored=self.mirrored[chosen],
            missing=self.missing[chosen],
            repaired=tuple(name for name in self.repaired if name in names),
            suspect=tuple(name for name in self.suspect if name in names),
        )

    @property
    def provenance(self) -> str:
        if self.repaired:
            return f"Shapes were used as they were given, but for the accepted repairs of {listed(self.repaired)}."
        return "Shapes were used as they were given, without repair."
