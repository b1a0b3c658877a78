"""The paper's method beside the default: both analyses, and their section of a report."""

from dataclasses import replace
from typing import Any

import numpy as np

from ... import limits, motion
from ...progress import Progress, portion
from .. import pictures
from ..charts import Curve, chart, legend
from ..html import Html, figure, note, row, section, table, tag
from .measurements import WIDE, abnormality, time_axis
from .panels import Panels
from .planes import highlight

SIDE = 320
DEFAULT_SHARE = 0.15  # of the time
NAMES = ("Default method", "The paper's method")


def analyse_both(
    cine: motion.Cine, settings: motion.MotionSettings, progress: Progress, **marks: Any
) -> tuple[motion.CineAnalysis, motion.CineAnalysis]:
    """Whatever method the settings name, and from the same reference frame. Marks are as for motion.analyse."""
    limits.DESCRIPTOR_PIXELS.check(cine.frames[:, 0].size)
    settings = replace(settings, method=motion.MotionSettings.method)
    default = motion.analyse(cine, settings, progress=portion(progress, 0, DEFAULT_SHARE), **marks)
    settings = replace(settings, method="paper", reference=default.reference)
    return default, motion.analyse(cine, settings, progress=portion(progress, DEFAULT_SHARE, 1), **marks)


def comparison(default: Panels, published: Panels) -> Html:
    analyses, (times, title) = (default.analysis, published.analysis), time_axis(default.analysis)
    unit = default.analysis.length_unit
    rows: dict[str, list] = {
        "Finding": [one.finding for one in analyses],
        "Events peak in frames": [", ".join(str(event.peak_frame) for event in one.events) for one in analyses],
        "Largest abnormal motion": [f"{abnormality(one).max():.1f} {unit}" for one in analyses],
        "In the median frame": [f"{np.median(abnormality(one)):.2f} {unit}" for one in analyses],
        "Folds": [sum(part.folds for part in one.parts) for one in analyses],
    }
    curves = [Curve(name, times, abnormality(one)) for name, one in zip(NAMES, analyses, strict=True)]
    frame, focus = highlight(next((one for one in analyses if one.events), analyses[0]))
    return section(
        "Beside the paper's method",
        note("Law, Siu and Lui split the Beltrami descriptor by robust PCA, slice by slice."),
        table(["", *NAMES], [[name, *values] for name, values in rows.items()]),
        chart(curves, title, f"Abnormal motion ({unit})", WIDE, cursor=True),
        legend(curves),
        [
            [tag("h3", f"{name}, frame {frame}"), _views(panels, frame, focus[0])]
            for name, panels in zip(NAMES, (default, published), strict=True)
        ],
    )


def _views(panels: Panels, frame: int, slice_index: int) -> Html:
    drawn = (panels.draw(panel, frame, panels.layout.nearest(slice_index), SIDE) for panel in range(3))
    captions = [("Original", "the scan."), *panels.captions()[1:]]
    return row(
        [
            figure(pictures.image(picture, title), tag("b", title, ": "), caption)
            for picture, (title, caption) in zip(drawn, captions, strict=True)
        ]
    )
