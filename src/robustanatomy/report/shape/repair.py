"""The page of a repair: cases by suspicion, and each change before and after."""

from collections.abc import Sequence

import numpy as np

from ...shape import Case, Change, Repair, RepairedCase
from .. import pictures
from ..html import Html, bar, count, described, figure, note, page, place, row, section, swatch, table, tag
from .slices import Cut
from .surfaces import Camera

MOST_PICTURED = 20  # about 50 kB each
SHOWN_CHANGES = 4
GIVEN, REPAIRED = "#ff5a4d", "#3ddc97"
WORDS = {"leak": "leak removed", "island": "island removed", "gap": "gap filled", "hole": "hole filled"}


def repair_page(repair: Repair, cases: Sequence[Case] = ()) -> str:
    """With the cases as they were given, each change is also shown on a slice."""
    pictured = [case for case in repair.cases if case.changes][:MOST_PICTURED]
    caution = (
        "Suspicion is a case's strongest local departure from what the others predict; above 1 it counts as damage. "
        "Repair cannot tell a segmentation error from real pathology, so check each change. The inputs are untouched."
    )
    rest = sum(bool(case.changes) for case in repair.cases) - len(pictured)
    details = [_details(case, cases[case.index] if cases else None) for case in pictured]
    details += [[note(f"The table above lists {count(rest, 'more changed case')}.")]] if rest else []
    notes = [note(text) for text in repair.cohort.notes]
    return page(
        f"Repair of {count(len(repair.cases), 'segmentation')}",
        repair.finding,
        section("Cases, the most suspect first", _ranking(repair, pictured), note(caution), notes),
        section("Before and after", details) if pictured else None,
        settings=described(repair.settings),
    )


def _ranking(repair: Repair, pictured: Sequence[RepairedCase]) -> Html:
    top = max(2.0, *(case.suspicion for case in repair.cases if np.isfinite(case.suspicion)))
    rows = [
        [
            rank,
            tag("a", case.name, href=f"#case-{case.index}") if case in pictured else case.name,
            bar(case.suspicion / top, f"{case.suspicion:.1f}", case.suspicion > 1),
            _outcome(case),
            f"{case.changed_mm3:,.0f} mm\u00b3" if case.changes and not case.kept else "",
        ]
        for rank, case in enumerate(repair.cases, 1)
    ]
    return table(["", "Case", "Suspicion", "Outcome", "Changed"], rows, fold_after=MOST_PICTURED)


def _outcome(case: RepairedCase) -> str:
    if case.kept:
        return "kept as it was"
    return ", ".join(dict.fromkeys(map(_what, case.changes))) or "unchanged"


def _what(change: Change) -> str:
    return WORDS.get(change.kind, change.kind)


def _details(case: RepairedCase, given: Case | None) -> list[Html]:
    largest = case.changes[0]
    camera = Camera.framing(np.vstack([case.before.points, case.after.points]), np.array(largest.centre_lps))
    reach = max(float(np.abs(case.distance_mm).max()), 1.0)
    before = camera.draw(case.before, pictures.SIGNED(0.5 + case.distance_mm / (2 * reach)))
    after = camera.draw(case.after, pictures.SIGNED(np.full(len(case.distance_mm), 0.5)))
    key = pictures.SIGNED.key("too small", f"too large, by {reach:.1f} mm")
    figures = [
        figure(pictures.image(before, "The surface as given"), tag("b", "Before "), key),
        figure(pictures.image(after, "The repaired surface"), tag("b", "Proposed" if case.kept else "After")),
        _slice(case, given, largest) if given and given.labels and not case.kept else None,
    ]
    rows = [
        [_what(one), one.part.title, f"{one.volume_mm3:,.0f} mm\u00b3", f"{one.depth_mm:.1f} mm", place(one.centre_lps)]
        for one in case.changes
    ]
    return [
        tag("h3", case.name, " (kept as it was)" if case.kept else "", id=f"case-{case.index}"),
        row(figures),
        table(["Change", "Part", "Volume", "Depth", "Place (mm)"], rows, fold_after=SHOWN_CHANGES),
    ]


def _slice(case: RepairedCase, given: Case, change: Change) -> Html:
    """In the plane that shows most of the change."""
    grid, radius_mm = given.labels[0].grid, 0.6 * float(np.ptp(case.before.points, axis=0).max())
    old, new = given.labels[change.part.layer].voxels, case.labels[change.part.layer].voxels
    cuts = [Cut.through(grid, np.array(change.centre_lps), axis, radius_mm) for axis in range(3)]
    cut = max(cuts, key=lambda cut: np.count_nonzero(cut(old) != cut(new)) * np.prod(cut.view.spacing))
    if given.image and given.image.grid.matches(grid):
        ground = cut.scan(given.image.voxels, pictures.window(cut(given.image.voxels)))
    else:
        ground = (cut(old) != 0) * np.uint8(70)
    picture = cut.draw(ground, [(cut(old) != 0, GIVEN), (cut(new) != 0, REPAIRED)])
    caption = [tag("b", cut.view.plane.capitalize(), " "), swatch(GIVEN, "as given"), swatch(REPAIRED, "repaired")]
    return figure(pictures.image(picture, "A slice through the change", class_="scan"), caption)
