"""Which part of one case is which part of another."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...errors import InputError
from ...geometry.masks import bounding_box
from ...geometry.mesh import lengths
from ...geometry.parts import Part, distinct_values
from ..cases import Case
from .pose import misfit
from .targets import Target

# Two parts are as far apart as the logarithms of their extents.
UNLIKE = 0.7
OTHER_ORGAN = 0.55  # the spread of those logarithms: a shaft cut to a third of its length stays below it
SAME_VALUE_BONUS = 0.15
PLACE_WEIGHT = 0.1  # enough to tell a left kidney from a right, too little to overrule a shape in another pose

Key = str | int


@dataclass(frozen=True)
class Matching:
    parts: tuple[Part, ...]
    own_parts: tuple[tuple[Part | None, ...], ...]  # for each case and part
    notes: tuple[tuple[str, ...], ...]  # for each case


@dataclass(frozen=True, eq=False)
class _Known:
    """What a part can be recognised by."""

    look: np.ndarray
    target: Target
    value: int | None  # None where the cases disagree


def match_parts(targets: Sequence[dict[Part, Target]], by_shape: bool = False) -> Matching:
    """Match by name where most cases have names, else by label value; the other cases follow by shape.

    With by_shape, names and values mean nothing, and all follow the first case with the usual number of parts.
    """
    keyed, keys = _keys([list(case) for case in targets])
    if by_shape:
        first = next(index for index, case in enumerate(targets) if len(case) == len(keys))
        keyed = [own if index == first else {} for index, own in enumerate(keyed)]
    looks = [_looks(case) for case in targets]
    parts, usual = _common_parts(keyed, keys), []
    for key in keys:
        having = [(case, own[key]) for case, own in enumerate(keyed) if key in own]
        values, (case, part) = {part.value for _, part in having}, having[0]
        median = np.median([looks[case][part] for case, part in having], axis=0)
        usual.append(_Known(median, targets[case][part], part.value if len(values) == 1 and not by_shape else None))
    rows, notes = [], []
    for own, look, found in zip(keyed, looks, targets, strict=True):
        row = [own.get(key) for key in keys]
        free = [part for part in look if part not in own.values() or (isinstance(keys[0], str) and not any(row))]
        guessed = _by_shape({part: _Known(look[part], found[part], part.value) for part in free}, row, usual)
        row = [guessed.get(index, part) for index, part in enumerate(row)]
        odd = [i for i, part in enumerate(row) if part and np.std(look[part][:3] - usual[i].look[:3]) > OTHER_ORGAN]
        row = [None if index in odd else part for index, part in enumerate(row)]
        told = [f"{part.title} was taken for {parts[index].title}, by its shape." for index, part in guessed.items()]
        rows.append(tuple(row))
        unlike = [f"{parts[index].title} looks nothing like that of the other cases." for index in odd]
        notes.append((*(() if by_shape else told), *unlike, *_differences([] if odd else list(look), row, parts)))
    return Matching(parts, tuple(rows), tuple(notes))


def problems(cases: Sequence[Case]) -> list[tuple[str, ...]]:
    """For each case, sentences on what will get in the way of a run, or change its result."""
    filled = [[part for index, part in enumerate(case.parts) if _is_filled(case, index)] for case in cases]
    keyed, keys = _keys(filled)
    parts, found = _common_parts(keyed, keys), []
    for case, own, present in zip(cases, keyed, filled, strict=True):
        messages = []
        if not present:
            messages.append("The segmentation is empty.")
        elif len(own) < len(present):
            messages.append("Its parts are not named as in most cases, and will be matched by shape.")
        else:
            messages += _differences(present, [own.get(key) for key in keys], parts)
        if present and not _image_covers(case):
            messages.append("The labels lie outside the image.")
        found.append(tuple(messages))
    return found


def check_images(cases: Sequence[Case]) -> None:
    for case in cases:
        if not _image_covers(case):
            raise InputError("the labels lie outside the image", "Give the image that they were drawn on", case.name)


def _is_filled(case: Case, index: int) -> bool:
    return bool(len(case.surfaces[index].triangles) if case.surfaces else case.mask(case.parts[index]).any())


def _image_covers(case: Case) -> bool:
    if case.image is None or (case.labels and case.image.grid.matches(case.labels[0].grid)):
        return True
    centres = [surface.points.mean(axis=0) for surface in case.surfaces if len(surface.points)]
    for layer in (layer for layer in case.labels if layer.voxels.any()):
        centres.append(layer.grid.to_lps(np.array([(s.start + s.stop - 1) / 2 for s in bounding_box(layer.voxels)])))
    kji = case.image.grid.to_kji(np.reshape(centres, (-1, 3)))
    return bool(((kji >= 0) & (kji < case.image.grid.shape)).all())


def _keys(cases: list[list[Part]]) -> tuple[list[dict[Key, Part]], list[Key]]:
    """Each case's parts by name or by value, whichever most cases go by, and the keys of at least half of those."""
    if all(len(parts) <= 1 for parts in cases):
        return [dict(enumerate(parts, 1)) for parts in cases], [1] if any(cases) else []
    names = [[part.organ for part in parts] for parts in cases]
    if any(count > 1 for own in names for name, count in Counter(own).items() if name):
        names = [[part.side + part.organ for part in parts] for parts in cases]  # both sides in one case
    by_name = 2 * sum(map(any, names)) >= len(cases)
    keyed: list[dict[Key, Part]] = []
    for parts, own in zip(cases, names, strict=True):
        pairs = list(zip(parts, own, distinct_values(parts), strict=True))[
            ::-1
        ]  # of two with one name, the first counts
        keyed.append({name or value: part for part, name, value in pairs if (name if by_name else not any(own))})
    counts = Counter(key for own in keyed for key in own)
    keys = [key for key, count in counts.items() if 2 * count >= sum(map(bool, keyed))]
    return keyed, sorted(keys, key=lambda key: (_commonest([own[key].value for own in keyed if key in own]), key))


def _commonest(values: list) -> int | str:
    return max(sorted(set(values)), key=values.count)


def _common_parts(keyed: list[dict[Key, Part]], keys: list[Key]) -> tuple[Part, ...]:
    """Each part under its commonest name and value; a value that is taken gives way to the next free one."""
    parts: list[Part] = []
    for key in keys:
        owns = [own[key] for own in keyed if key in own]
        name, value = _commonest([part.name for part in owns]), int(_commonest([part.value for part in owns]))
        while value in (part.value for part in parts):
            value += 1
        parts.append(replace(next(part for part in owns if part.name == name), value=value, layer=0))
    return tuple(parts)


def _looks(case: dict[Part, Target]) -> dict[Part, np.ndarray]:
    """Each part's size along its axes, and its place among the others."""
    places = np.array([target.centre for target in case.values()])
    places = (places - places.mean(axis=0)) / max(target.radius for target in case.values())
    return {
        part: np.r_[np.log(target.extents), PLACE_WEIGHT * place, PLACE_WEIGHT * lengths(place)]
        for (part, target), place in zip(case.items(), places, strict=True)
    }


def _by_shape(free: dict[Part, _Known], row: list[Part | None], usual: list[_Known]) -> dict[int, Part]:
    """For the places in row that are empty, the free parts that are most like what belongs there."""
    empty, own = [index for index, part in enumerate(row) if part is None], list(free)
    if not empty or not own:
        return {}
    from scipy.optimize import linear_sum_assignment

    apart = np.array([[lengths(usual[index].look - free[part].look) for part in own] for index in empty])
    costs = np.where(apart < UNLIKE, apart, 100)
    # A talus is as large as the end of a tibia, so where sizes leave a doubt, a fit of the surfaces decides.
    for place, choice in np.argwhere(apart < UNLIKE):
        wanted, offered = usual[empty[place]], free[own[choice]]
        costs[place, choice] -= SAME_VALUE_BONUS * (wanted.value == offered.value)
        if max((apart[place] < UNLIKE).sum(), (apart[:, choice] < UNLIKE).sum()) > 1:
            costs[place, choice] += misfit(offered.target, wanted.target)
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return {empty[place]: own[choice] for place, choice in pairs if apart[place, choice] < UNLIKE}


def _differences(own: list[Part], row: Sequence[Part | None], parts: tuple[Part, ...]) -> list[str]:
    missing = [part for part, found in zip(parts, row, strict=True) if found is None]
    return [f"{part.title} is missing, and is predicted from the other cases." for part in missing] + [
        f"{part.title} is left out, since most cases lack it." for part in own if part not in row
    ]
