"""The three movies of a motion report, packed into sheets that are small enough to e-mail."""

import json
import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from .. import motion
from . import pictures
from .html import Html, figure, note, row, tag
from .movies import Movies

SHEET_PIXELS = 9_000_000  # about 1.3 MB of JPEG; phones decode no more than 16 million
LONGEST_SIDE, SMALLEST_SIDE = 320, 112  # rather than shrink further, frames far from any event are left out
JPEG_BLOCK = 16  # tiles start on whole blocks, so that none bleeds into the next
CANVAS_SIDE = 480
AREA_RANGE = 0.5
KIND_COLOURS = {"local": "#e8443a", "timing": "#9a5fd0", "amplitude": "#e69f00"}


@dataclass(frozen=True, eq=False)
class Panels:
    """Draws the three views of any frame."""

    analysis: motion.CineAnalysis
    movies: Movies
    view: pictures.View
    window: tuple[float, float]
    hottest: float

    @classmethod
    def of(cls, analysis: motion.CineAnalysis, movies: Movies) -> "Panels":
        cine = analysis.cine
        view = pictures.View.of(cine.grid.index_to_lps[:3, 1], cine.grid.index_to_lps[:3, 0])
        # A pixel at least, so that what is left of noise never glows.
        hottest = max(*(float(part.abnormality.max()) for part in analysis.slices), min(view.spacing))
        return cls(analysis, movies, view, pictures.window(cine.frames), hottest)

    @property
    def judged(self) -> bool:
        return self.analysis.verdict is motion.Verdict.JUDGED

    def captions(self) -> list[tuple[str, object]]:
        original = ("Original", "The scan." + " A ring marks an event." * bool(self.analysis.events))
        if not self.judged:
            key = pictures.SIGNED.key(f"\u2212{AREA_RANGE:.0%}", f"+{AREA_RANGE:.0%}")
            moved = ("Motion", "One frame, moved as measured.")
            return [original, moved, ("Area change", ["Against the reference frame. ", key])]
        key = pictures.HEAT.key("0", f"{self.hottest:.1f} {self.analysis.length_unit}")
        normal = ("Normal", "One frame, moved by the motion that repeats.")
        return [original, normal, ("Abnormal", ["The same frame, moved by what is rare in this clip. ", key])]

    def draw(self, frame: int, number: int, size: tuple[int, int]) -> list[Image.Image]:
        """Number is the slice."""
        stacks = (self.analysis.cine.frames, self.movies.normal, self.movies.abnormal)
        shown = [pictures.grey(self._fitted(stack[frame, number], size), *self.window) for stack in stacks]
        part = self.analysis.slices[number]
        if not self.judged:
            change = motion.strain_maps(part.displacement[frame], part.spacing).area_change
            share = self._fitted(change, size) / AREA_RANGE
            shown[2] = pictures.blend(shown[2], pictures.SIGNED(0.5 + share / 2), np.minimum(np.abs(share), 0.7))
        elif part.abnormality[frame] > 0:
            share = self._fitted(np.hypot(*part.abnormal[frame].T).T, size) / self.hottest
            shown[2] = pictures.blend(shown[2], pictures.HEAT(share), np.minimum(1.5 * share, 0.7))
        return [Image.fromarray(pixels) for pixels in shown]

    def size(self, longest: int) -> tuple[int, int]:
        return self.view.size(self.view(self.analysis.cine.frames).shape, longest)

    def _fitted(self, values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        anatomy = self.analysis.cine.anatomy
        values = values if anatomy is None else np.where(anatomy, values, min(0, self.window[0]) * (values.min() < 0))
        picture = Image.fromarray(self.view(values).astype(np.float32))
        return np.asarray(picture.resize(size, Image.Resampling.BILINEAR))


def highlight(analysis: motion.CineAnalysis) -> tuple[int, int]:
    """The frame and slice to show first: the clearest event or, in the middle slice, the largest motion."""
    if analysis.events:
        top = max(analysis.events, key=lambda event: event.score)
        return top.peak_frame, top.slice
    middle = len(analysis.slices) // 2
    return int(np.abs(analysis.slices[middle].displacement[:, ::4, ::4]).sum(axis=(1, 2, 3)).argmax()), middle


def player(panels: Panels) -> Html:
    analysis = panels.analysis
    count, slices = analysis.cine.frames.shape[:2]
    frames, size = _budget(panels)
    pitch = [-(-side // JPEG_BLOCK) * JPEG_BLOCK for side in size]
    columns = math.ceil(math.sqrt(slices * len(frames)))
    sheet_size = (columns * pitch[0], math.ceil(slices * len(frames) / columns) * pitch[1])
    sheets = [Image.new(mode, sheet_size) for mode in ("L", "L", "RGB")]
    for tile, (number, position) in enumerate(np.ndindex(slices, len(frames))):
        for sheet, picture in zip(sheets, panels.draw(frames[position], number, size), strict=True):
            sheet.paste(picture, (tile % columns * pitch[0], tile // columns * pitch[1]))
    width, height = panels.size(CANVAS_SIDE)
    figures = [
        figure(
            tag(
                "div",
                tag("canvas", width=width, height=height, role="img", aria_label=title),
                tag("img", src=pictures.data_url(sheet, 70), alt="", style="display:none"),
            ),
            tag("b", title),
            " ",
            caption,
        )
        for sheet, (title, caption) in zip(sheets, panels.captions(), strict=True)
    ]
    times_s = analysis.cine.times_s
    clip = {
        "frames": frames.tolist(),
        "times": (frames if times_s is None else times_s[frames].round(4)).tolist(),
        "timed": times_s is not None,
        "intervalMs": 66 if times_s is None else float(np.clip(1000 * np.median(np.diff(times_s)), 20, 200)),
        "size": size,
        "pitch": pitch,
        "columns": columns,
        "events": [_marker(event, panels) for event in analysis.events],
    }
    shortened = note(f"To keep this page small, the player holds the {len(frames):,} frames nearest to events.")
    content = [row(figures), _controls(analysis, frames), shortened if len(frames) < count else None]
    script_off = tag("noscript", note("Open this page in a browser to play the clip."))
    return tag("div", content, script_off, id="player", data_clip=json.dumps(clip))


def _budget(panels: Panels) -> tuple[np.ndarray, tuple[int, int]]:
    """The frames to keep, and their width and height."""
    count, slices, *shape = panels.analysis.cine.frames.shape
    squareness = math.prod(panels.size(1000)) / 1000**2
    affordable = int(math.sqrt(SHEET_PIXELS / (count * slices * squareness)))
    size = panels.size(min(max(shape), LONGEST_SIDE, max(affordable, SMALLEST_SIDE)))
    peaks = np.array([event.peak_frame for event in panels.analysis.events] or [highlight(panels.analysis)[0]])
    nearest_first = np.argsort(np.abs(np.arange(count)[:, None] - peaks).min(axis=1), kind="stable")
    kept = count if affordable >= SMALLEST_SIDE else max(2, SHEET_PIXELS // (slices * math.prod(size)))
    return np.sort(nearest_first[:kept]), size


def _controls(analysis: motion.CineAnalysis, frames: np.ndarray) -> Html:
    frame, shown = highlight(analysis)
    options = [
        tag("option", f"Slice {number}", value=number, selected="" if number == shown else None)
        for number in range(len(analysis.slices))
    ]
    start = int(np.abs(frames - frame).argmin())
    return tag(
        "div",
        tag("button", "Play", id="play"),
        tag("select", options, id="slice", aria_label="Slice") if len(options) > 1 else None,
        tag("input", id="frame", type="range", max=len(frames) - 1, value=start, aria_label="Frame"),
        tag("output", id="clock"),
        class_="controls",
    )


def _marker(event: motion.Event, panels: Panels) -> dict[str, object]:
    frames = panels.analysis.cine.frames
    x, y = panels.view.shares(event.row, event.col, frames.shape)
    width = panels.view(frames).shape[-1] * panels.view.spacing[1]
    radius = float(np.clip(1.3 * math.sqrt(event.area / math.pi) / width, 0.05, 0.3))
    span = {"first": int(event.first_frame), "last": int(event.last_frame), "slice": int(event.slice)}
    return {**span, "x": float(x), "y": float(y), "radius": radius, "colour": KIND_COLOURS[event.kind]}
