"""A motion analysis as tables and a summary. Column names end in their unit: mm, or px where it is unknown."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ... import __version__, motion
from ..writing import write_json, write_table
from .sequences import write_sequence

FILES = ("events.csv", "frames.csv", "regions.csv", "summary.json")
STRAINS = ("area_change", "stretch", "shortening", "distortion", "radial", "circumferential")
Row = dict[str, Any]


def write_all(folder: Path, analysis: motion.CineAnalysis) -> None:
    events = event_rows(analysis)
    write_table(folder / "events.csv", events, event_columns(analysis))
    write_table(folder / "frames.csv", frame_rows(analysis))
    write_table(folder / "regions.csv", region_rows(analysis), ("slice", "label", "frame"))
    write_json(folder / "summary.json", {**_summary(analysis), "events": events})
    if analysis.labels is not None:
        write_sequence(folder / "labels.seq.nrrd", analysis.labels, analysis.cine, sparse=True, labels=True)


def study_columns(analysis: motion.CineAnalysis) -> Row:
    kinds = [event.kind for event in analysis.events]
    row: Row = {"verdict": str(analysis.verdict), "frames": len(analysis.cine.frames), "events": len(kinds)}
    row |= {f"{kind}_events": kinds.count(kind) for kind in motion.EventKind}
    for number, rhythm in enumerate(analysis.slices[len(analysis.slices) // 2].rhythms, 1):
        rate = rhythm.rate_per_minute
        row[f"rate_{number}_per_minute"] = rate and float(rate)
    return row


def event_rows(analysis: motion.CineAnalysis) -> list[Row]:
    return [dict(zip(event_columns(analysis), _event_values(event), strict=True)) for event in analysis.events]


def event_columns(analysis: motion.CineAnalysis) -> list[str]:
    unit = analysis.length_unit
    when = [f"{moment}_{clock}" for clock in ("frame", "s") for moment in ("first", "peak", "last")]
    where = ["slice", "row", "col", *(f"{axis}_{unit}" for axis in "lps")]
    return ["kind", *when, *where, f"area_{unit}2", f"size_{unit}", "score", "description"]


def _event_values(event: motion.Event) -> list[object]:
    when = [event.first_frame, event.peak_frame, event.last_frame, event.first_s, event.peak_s, event.last_s]
    where = [event.slice, event.row, event.col, *(event.position_lps or [None] * 3)]
    return [str(event.kind), *when, *where, event.area, event.size, event.score, event.description]


def _rows(analysis: motion.CineAnalysis, fixed: Row, curves: dict[str, np.ndarray | None]) -> Iterator[Row]:
    count = len(analysis.cine.frames)
    curves = {"frame": np.arange(count), "time_s": analysis.cine.times_s, **curves}
    columns = [[None] * count if values is None else values.tolist() for values in curves.values()]
    return ({**fixed, **dict(zip(curves, values, strict=True))} for values in zip(*columns, strict=True))


def frame_rows(analysis: motion.CineAnalysis) -> Iterator[Row]:
    unit = analysis.length_unit
    for number, part in enumerate(analysis.slices):
        kinds = np.full(len(part.abnormality), "", object)
        for event in part.events:
            kinds[event.first_frame : event.last_frame + 1] += f" {event.kind}"
        curves: Row = {f"abnormality_{unit}": part.abnormality, f"remainder_{unit}": part.remainder}
        curves["events"] = np.array([text.strip() for text in kinds])
        for n, rhythm in enumerate(part.rhythms, 1):
            curves |= {
                f"cycle_{n}": rhythm.cycle,
                f"phase_{n}": rhythm.phase,
                f"excursion_{n}_{unit}": rhythm.excursion,
            }
        yield from _rows(analysis, {"slice": number}, curves)


def region_rows(analysis: motion.CineAnalysis) -> Iterator[Row]:
    for region in analysis.curves:
        curves = {f"area_{analysis.length_unit}2": region.area, **{name: getattr(region, name) for name in STRAINS}}
        yield from _rows(analysis, {"slice": region.slice, "label": region.label}, curves)


def _summary(analysis: motion.CineAnalysis) -> Row:
    cine, parts = analysis.cine, analysis.slices
    slices = [
        {
            "verdict": str(part.verdict),
            "rank_before": part.rank_before,
            "rank_after": part.rank_after,
            "folds": part.folds,
            "remainder": part.remainder.mean(),
            "rhythms": [
                {"name": one.name, "period_frames": one.period_frames, "rate_per_minute": one.rate_per_minute}
                for one in part.rhythms
            ],
        }
        for part in parts
    ]
    return {
        "version": __version__,
        "finding": analysis.finding,
        "verdict": str(analysis.verdict),
        "frames": len(cine.frames),
        "reference_frame": analysis.reference,
        "length_unit": analysis.length_unit,
        "spacing": parts[0].spacing,
        "frame_time_s": None if cine.times_s is None else np.median(np.diff(cine.times_s)),
        "overlays_removed": cine.anatomy is not None,
        "rank_before": max(part.rank_before for part in parts),
        "rank_after": max(part.rank_after for part in parts),
        "folds": sum(part.folds for part in parts),
        "settings": asdict(analysis.settings),
        "slices": slices,
    }
