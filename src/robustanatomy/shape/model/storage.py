"""A model as a flat set of plain arrays, and back."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...errors import InputError
from ...geometry.parts import Part
from ...geometry.procrustes import Pose
from ..appearance.levels import Appearance
from ..recovery.prediction import MOST_MODES
from ..settings import METHODS
from .shape_model import ShapeModel

APPEARANCE = "appearance_"
# Each array's kinds of data, and its sizes: n cases, p points, t triangles, k parts, s sentences, c columns.
LAYOUT: dict[str, tuple[str, tuple[str | int, ...]]] = {
    "names": ("U", ("n",)),
    "part_names": ("U", ("k",)),
    "part_values": ("iu", ("k",)),
    "part_colours": ("f", ("k", 3)),
    "triangles": ("iu", ("t", 3)),
    "part_of_point": ("iu", ("p",)),
    "mirrored": ("b", ("n",)),
    "given": ("f", ("n", "p", 3)),
    "mended": ("f", ("n", "p", 3)),
    "shapes": ("f", ("n", "p", 3)),
    "method": ("U", ()),
    "kernel_width": ("f", ()),
    "projection_width": ("f", ()),
    "mode_count": ("iu", ()),
    "notes": ("U", ("s",)),
    "size_removed": ("b", ()),
    "poses": ("f", ("posed", 4, 3)),  # n, or none
    "missing": ("b", ("posed", "k")),
    "covariate_names": ("U", ("c",)),
    "covariates": ("U", ("c", "n")),
}
NO_COLOUR = (-1.0, -1.0, -1.0)


def to_arrays(model: ShapeModel) -> dict[str, np.ndarray]:
    arrays = {
        key: np.asarray(getattr(model, key), str if kinds == "U" else None)
        for key, (kinds, _) in LAYOUT.items()
        if hasattr(model, key) and key not in ("poses", "missing", "covariates")
    }
    arrays["part_names"] = np.array([part.name for part in model.parts])
    arrays["part_values"] = np.array([part.value for part in model.parts])
    arrays["part_colours"] = np.array([part.colour or NO_COLOUR for part in model.parts], float)
    arrays |= _nothing_known(len(model.names), len(model.parts))
    if model.poses and model.missing is not None:
        arrays |= {"poses": np.hstack([model.poses.matrix, model.poses.shift]), "missing": model.missing}
    if model.covariates:
        arrays["covariate_names"] = np.array(list(model.covariates), str)
        arrays["covariates"] = np.array(list(model.covariates.values()), str)
    if model.appearance:
        arrays |= {APPEARANCE + key: value for key, value in model.appearance.to_arrays().items()}
    return arrays


def from_arrays(stored: Mapping[str, np.ndarray]) -> ShapeModel:
    arrays = {key: np.asarray(stored[key]) for key in stored}
    _check(arrays)
    appearance = None
    if looks := {key.removeprefix(APPEARANCE): arrays[key] for key in arrays if key.startswith(APPEARANCE)}:
        appearance = Appearance.from_arrays(looks)
    parts = zip(*(arrays[key].tolist() for key in ("part_names", "part_values", "part_colours")), strict=True)
    poses = arrays["poses"]
    return ShapeModel(
        names=tuple(arrays["names"].tolist()),
        parts=tuple(Part(name, value, None if min(colour) < 0 else tuple(colour)) for name, value, colour in parts),
        triangles=arrays["triangles"].astype(np.intp),
        part_of_point=arrays["part_of_point"].astype(np.intp),
        mirrored=arrays["mirrored"],
        given=arrays["given"],
        mended=arrays["mended"],
        shapes=arrays["shapes"],
        method=str(arrays["method"]),
        kernel_width=float(arrays["kernel_width"]),
        mode_count=int(arrays["mode_count"]),
        notes=tuple(arrays["notes"].tolist()),
        appearance=appearance,
        projection_width=float(arrays["projection_width"]),
        size_removed=bool(arrays["size_removed"]),
        poses=Pose(poses[:, :3], poses[:, 3:]) if len(poses) else None,
        missing=arrays["missing"] if len(poses) else None,
        covariates=dict(
            zip(arrays["covariate_names"].tolist(), map(tuple, arrays["covariates"].tolist()), strict=True)
        ),
    )


def from_format_1(stored: Mapping[str, np.ndarray]) -> ShapeModel:
    """Its robust back-projection was linear and used all modes, whatever the model said."""
    added = _nothing_known(*(np.size(stored.get(key, ())) for key in ("names", "part_names")))
    model = from_arrays({**stored, **added, "projection_width": np.array(np.inf), "size_removed": np.array(False)})
    return replace(model, mode_count=min(MOST_MODES, model.most_modes)) if model.method == "robust" else model


def _nothing_known(cases: int, parts: int) -> dict[str, np.ndarray]:
    return {
        "poses": np.empty((0, 4, 3)),
        "missing": np.empty((0, parts), bool),
        "covariate_names": np.empty(0, str),
        "covariates": np.empty((0, cases), str),
    }


def _check(arrays: dict[str, np.ndarray]) -> None:
    sizes: dict[str | int, int] = {3: 3, 4: 4}
    for key, (kinds, shape) in LAYOUT.items():
        array = arrays.get(key)
        _require(key, array is not None and array.dtype.kind in kinds and array.ndim == len(shape))
        _require(
            key, all(sizes.setdefault(name, size) == size for name, size in zip(shape, arrays[key].shape, strict=True))
        )
    for key in ("given", "mended", "shapes", "part_colours", "poses"):
        _require(key, np.isfinite(arrays[key]).all())
    _require("triangles", sizes["t"] and 0 <= arrays["triangles"].min() <= arrays["triangles"].max() < sizes["p"])
    _require("part_of_point", np.array_equal(np.unique(arrays["part_of_point"]), np.arange(sizes["k"])))
    _require("poses", sizes["posed"] in (0, sizes["n"]) and np.linalg.det(arrays["poses"][:, :3]).all())
    _require("method", str(arrays["method"]) in METHODS)
    _require("kernel_width", arrays["kernel_width"] > 0)
    _require("projection_width", arrays["projection_width"] > 0)
    _require("mode_count", 0 < arrays["mode_count"] < sizes["n"])


def _require(key: str, holds: object) -> None:
    if not holds:
        raise InputError(f"the model is damaged: its entry '{key}' is missing or wrong", "Build the model again")
