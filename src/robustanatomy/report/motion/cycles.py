"""The sections of a motion report on its cycles, on what could be judged, and on breaks in the recording."""

import numpy as np

from ... import motion
from ..html import Html, count, note, section, table, tag
from .planes import highlight

SHOWN_ROWS = 8  # the others open on a click


def scope(analysis: motion.CineAnalysis) -> Html:
    breaks = analysis.interruptions
    rows = [[one.kind, f"{one.first_frame}\u2013{one.last_frame}", one.description] for one in breaks]
    interruptions = [
        tag("h3", "Interruptions"),
        note("These happened to the recording. They are not events, and no cycle is judged across them."),
        table(["Kind", "Frames", "What"], rows, fold_after=SHOWN_ROWS),
    ]
    return section("What was judged", tag("p", " ".join(analysis.scope)), interruptions if breaks else None)


def cycles(analysis: motion.CineAnalysis) -> Html | None:
    part, content = analysis.part_at(highlight(analysis)[1][0]), []
    for rhythm in (rhythm for rhythm in part.rhythms if rhythm.cycles):
        rows = [_row(one, rhythm, analysis) for one in rhythm.cycles]
        odd = sum(one.odd for one in rhythm.cycles)
        spread = f" Their lengths vary by {rhythm.spread:.0%}." if rhythm.spread else ""  # too few have none
        content += [
            tag("h3", rhythm.name.capitalize(), f", slice {part.slice}" * (len(analysis.parts) > 1)),
            note(f"{count(len(rows), 'whole cycle')}, {odd or 'none'} of them odd.", spread),
            table(["Cycle", "Start", "Length", "Depth", "Odd"], rows, fold_after=SHOWN_ROWS),
        ]
    return section("Cycles", content) if content else None


def _row(cycle: motion.Cycle, rhythm: motion.Rhythm, analysis: motion.CineAnalysis) -> list[object]:
    times_s, span = analysis.cine.times_s, [cycle.start_frame, cycle.start_frame + cycle.length_frames]
    when = [f"frame {cycle.start_frame:.1f}", f"{cycle.length_frames:.1f} frames"]
    if times_s is not None:
        start, end = np.interp(span, range(len(times_s)), times_s)
        when = [f"{start:.2f} s", f"{end - start:.2f} s"]
    return [
        rhythm.cycle[round(cycle.start_frame)],
        *when,
        f"{cycle.depth:.1f} {analysis.length_unit}",
        "yes" if cycle.odd else "",
    ]
