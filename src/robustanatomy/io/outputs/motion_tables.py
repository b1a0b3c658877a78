"""A motion analysis as tables and a summary. Column names end in their unit: mm, or px where it is unknown."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from ... import __version__, motion
from ..writing import write_json, write_table
from .sequences import write_envelopes, write_sequence

FILES = ("events.csv", "cycles.csv", "frames.csv", "regions.csv", "summary.json")
STRAINS = ("stretch", "shortening", "distortion", "radial", "circumferential")
Row = dict[str, Any]


def write_all(folder: Path, analysis: motion.CineAnalysis) -> None:
    events = event_rows(analysis)
    write_table(folder / "events.csv", events, event_columns(analysis))
    write_table(folder / "cycles.csv", cycle_rows(analysis), ("slice", "rhythm", "cycle"))
    write_table(folder / "frames.csv", frame_rows(analysis))
    write_table(folder / "regions.csv", region_rows(analysis), ("slice", "label", "frame"))
    write_json(folder / "summary.json", {**_summary(analysis), "events": events})
    if analysis.trajectories:
        write_table(folder / "trajectories.csv", trajectory_rows(analysis))
        write_table(folder / "ranges.csv", range_rows(analysis))
    if analysis.labels is not None:
        write_envelopes(folder / "envelope.seg.nrrd", analysis)
        write_sequence(folder / "labels.seq.nrrd", analysis.labels, analysis.cine, sparse=True, labels=True)


def study_columns(analysis: motion.CineAnalysis) -> Row:
    kinds = [event.kind for event in analysis.events]
    row: Row = {"verdict": str(analysis.verdict), "frames": len(analysis.cine.frames), "events": len(kinds)}
    row["doubtful_frames"] = int(analysis.doubtful.sum())
    row |= {f"{kind}_events": kinds.count(kind) for kind in motion.EventKind}
    for number, rhythm in enumerate(analysis.parts[len(analysis.parts) // 2].rhythms, 1):
        rate = rhythm.rate_per_minute
        row[f"rate_{number}_per_minute"] = rate and float(rate)
    return row


def event_rows(analysis: motion.CineAnalysis) -> list[Row]:
    return [dict(zip(event_columns(analysis), _event_values(event), strict=True)) for event in analysis.events]


def event_columns(analysis: motion.CineAnalysis) -> list[str]:
    unit = analysis.length_unit
    when = [f"{moment}_{clock}" for clock in ("frame", "s") for moment in ("first", "peak", "last")]
    where = ["slice", "row", "col", *(f"{axis}_{unit}" for axis in "lps")]
    return ["kind", *when, *where, _size_column(analysis), f"size_{unit}", "score", "description", "doubtful"]


def _size_column(analysis: motion.CineAnalysis) -> str:
    return f"volume_{analysis.length_unit}3" if analysis.is_volume else f"area_{analysis.length_unit}2"


def _event_values(event: motion.Event) -> list[object]:
    when = [event.first_frame, event.peak_frame, event.last_frame, event.first_s, event.peak_s, event.last_s]
    where = [event.slice, event.row, event.col, *(event.position_lps or [None] * 3)]
    extent = event.volume if event.area is None else event.area
    return [str(event.kind), *when, *where, extent, event.size, event.score, event.description, int(event.doubtful)]


def _rows(analysis: motion.CineAnalysis, fixed: Row, curves: dict[str, np.ndarray | None]) -> Iterator[Row]:
    count = len(analysis.cine.frames)
    curves = {"frame": np.arange(count), "time_s": analysis.cine.times_s, **curves}
    columns = [[None] * count if values is None else values.tolist() for values in curves.values()]
    return ({**fixed, **dict(zip(curves, values, strict=True))} for values in zip(*columns, strict=True))


def frame_rows(analysis: motion.CineAnalysis) -> Iterator[Row]:
    unit = analysis.length_unit
    for part in analysis.parts:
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
        curves |= {"followed": part.quality.followed, "doubtful": part.quality.doubtful.astype(int)}
        yield from _rows(analysis, {"slice": part.slice}, curves)


def cycle_rows(analysis: motion.CineAnalysis) -> Iterator[Row]:
    times_s = analysis.cine.times_s
    for part in analysis.parts:
        for number, rhythm in enumerate(part.rhythms, 1):
            for one in rhythm.cycles:
                span = [one.start_frame, one.start_frame + one.length_frames]
                start, end = (None, None) if times_s is None else np.interp(span, range(len(times_s)), times_s).tolist()
                yield {
                    "slice": part.slice,
                    "rhythm": number,
                    "cycle": int(rhythm.cycle[round(one.start_frame)]),
                    "start_frame": one.start_frame,
                    "length_frames": one.length_frames,
                    "start_s": start,
                    "length_s": None if start is None or end is None else end - start,
                    f"depth_{analysis.length_unit}": one.depth,
                    "odd": int(one.odd),
                }


def region_rows(analysis: motion.CineAnalysis) -> Iterator[Row]:
    strains = ("volume_change" if analysis.is_volume else "area_change", *STRAINS)
    for region in analysis.curves:
        curves = {_size_column(analysis): region.size, **{name: getattr(region, name) for name in strains}}
        curves["doubtful"] = region.doubtful.astype(int)
        yield from _rows(analysis, {"slice": region.slice, "label": region.label}, curves)


def trajectory_rows(analysis: motion.CineAnalysis) -> Iterator[Row]:
    for one in analysis.trajectories:
        curves: Row = dict(zip((f"{axis}_{analysis.length_unit}" for axis in "lps"), one.positions_lps.T, strict=True))
        yield from _rows(analysis, {"name": one.name}, curves | {"doubtful": one.doubtful.astype(int)})


def range_rows(analysis: motion.CineAnalysis) -> Iterator[Row]:
    unit, voxel = analysis.length_unit, analysis.cine.grid.voxel_mm3
    for one in analysis.trajectories:
        ranges = {f"range_{axis}_{unit}": value for axis, value in zip("lps", one.range_lps.tolist(), strict=True)}
        swept = None if one.label is None else float(analysis.envelope(one.label).sum() * voxel)
        yield {"name": one.name, **ranges, f"envelope_{unit}3": swept, "doubtful": int(one.doubtful.any())}


def _summary(analysis: motion.CineAnalysis) -> Row:
    cine, parts = analysis.cine, analysis.parts
    slices = [
        {
            "verdict": str(part.verdict),
            "zero_frame": part.zero_frame,
            "least_followed": part.quality.followed.min(),
            "rank_before": part.rank_before,
            "rank_after": part.rank_after,
            "folds": part.folds,
            "remainder": part.remainder.mean(),
            "rhythms": [
                {
                    "name": one.name,
                    "period_frames": one.period_frames,
                    "spread": one.spread,
                    "rate_per_minute": one.rate_per_minute,
                }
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
        "tracked_as": "volume" if analysis.is_volume else "slices",
        "doubtful_frames": np.flatnonzero(analysis.doubtful),
        "scope": analysis.scope,
        "interruptions": [asdict(one) for one in analysis.interruptions],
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
