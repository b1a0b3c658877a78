"""The three movies of a motion report, packed into sheets that are small enough to e-mail."""

import json
import math
from dataclasses import dataclass
from itertools import product

import numpy as np
from PIL import Image

from ... import motion
from ...parallel import run_all
from .. import pictures
from ..html import Html, figure, note, row, tag
from ..text_blur import TextBlur
from .movies import Movies
from .moving_text import drawn_area, following_blur

SHEET_PIXELS, SHEET_QUALITY = 9_000_000, 60  # about 1.5 MB of JPEG; phones decode no more than 16 million pixels
FINE_QUALITY = 85  # a small sheet can afford it, and its tiles are enlarged most
LONGEST_SIDE, SMALLEST_SIDE = 320, 112  # rather than shrink further, frames far from any event are left out
JPEG_BLOCK = 16  # tiles start on whole blocks, so that none bleeds into the next
CANVAS_SIDE = 480
AREA_RANGE = 0.5
BRIGHTER = (255 * np.linspace(0, 1, 256) ** 0.75).astype(np.uint8)  # muscle is dark beside fat and blood
KIND_COLOURS = {"local": "#e8443a", "timing": "#9a5fd0", "amplitude": "#e69f00"}


@dataclass(frozen=True, eq=False)
class Panels:
    """Draws the three views of any frame."""

    analysis: motion.CineAnalysis
    movies: Movies
    view: pictures.Orientation
    window: tuple[float, float]
    hottest: float
    veils: list[TextBlur]  # of each slice
    area: np.ndarray | None  # (rows, cols): what is drawn, unless all is

    @classmethod
    def of(cls, analysis: motion.CineAnalysis, movies: Movies) -> "Panels":
        cine = analysis.cine
        view = pictures.Orientation.of(cine.grid.index_to_lps[:3, 1], cine.grid.index_to_lps[:3, 0])
        # A pixel at least, so that what is left of noise never glows.
        hottest = max(*(float(part.abnormality.max()) for part in analysis.slices), min(view.spacing))
        veils = [following_blur(cine.doubtful, part) for part in analysis.slices]
        return cls(analysis, movies, view, pictures.window(cine.frames), hottest, veils, drawn_area(cine))

    @property
    def judged(self) -> bool:
        return self.analysis.verdict is motion.Verdict.JUDGED

    def captions(self) -> list[tuple[str, object]]:
        blurred = ", blurred where it may hold text" * any(veil.opacity is not None for veil in self.veils)
        original = ("Original", f"the scan{blurred}." + " A ring marks an event." * bool(self.analysis.events))
        if not self.judged:
            key = pictures.SIGNED.key(f"\u2212{AREA_RANGE:.0%}", f"+{AREA_RANGE:.0%}")
            moved = ("Motion", "one frame, moved as measured.")
            return [original, moved, ("Area change", ["against the reference frame. ", key])]
        key = pictures.HEAT.key("0", f"{self.hottest:.1f} {self.analysis.length_unit}")
        normal = ("Normal", "one frame, moved by the motion that repeats.")
        return [original, normal, ("Abnormal", ["the same frame, moved by what is rare in this clip. ", key])]

    def draw(self, panel: int, frame: int, number: int, size: tuple[int, int]) -> Image.Image:
        """Number is the slice."""
        stack = (self.analysis.cine.frames, self.movies.normal, self.movies.abnormal)[panel]
        shown = BRIGHTER[self._fitted(self.veils[number](pictures.grey(stack[frame, number], *self.window)), size)]
        part = self.analysis.slices[number]
        if panel == 2 and not self.judged:
            change = motion.strain_maps(part.displacement[frame], part.spacing).area_change
            share = self._fitted(change.astype(np.float32), size) / AREA_RANGE
            shown = pictures.blend(shown, pictures.SIGNED(0.5 + share / 2), np.minimum(np.abs(share), 0.7))
        elif panel == 2 and part.abnormality[frame] > 0:
            share = self._fitted(np.linalg.norm(part.abnormal[frame], axis=-1).astype(np.float32), size) / self.hottest
            shown = pictures.blend(shown, pictures.HEAT(share), np.minimum(1.5 * share, 0.7))
        return Image.fromarray(shown)

    def is_at_rest(self, panel: int, frame: int, number: int) -> bool:
        """Most frames of the abnormal view are the same picture."""
        return panel == 2 and self.judged and not self.analysis.slices[number].abnormality[frame]

    def size(self, longest: int) -> tuple[int, int]:
        return self.view.size(self.view(self.analysis.cine.frames).shape, longest)

    def _fitted(self, values: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        picture = Image.fromarray(self.view(values if self.area is None else values * self.area))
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
    frames, size = _budget(panels)
    pitch = [-(-side // JPEG_BLOCK) * JPEG_BLOCK for side in size]
    sheets, tiles = zip(*run_all(lambda panel: _sheet(panels, panel, frames, size, pitch), range(3)), strict=True)
    width, height = panels.size(CANVAS_SIDE)
    figures = []
    for sheet, (title, caption) in zip(sheets, panels.captions(), strict=True):
        canvas = tag("canvas", width=width, height=height, role="img", aria_label=title)
        hidden = tag("img", src=sheet, alt="", style="display:none")
        figures.append(figure(tag("div", canvas, hidden), tag("b", title, ": "), caption))
    times_s = analysis.cine.times_s
    clip = {
        "frames": frames.tolist(),
        "times": (frames if times_s is None else times_s[frames].round(4)).tolist(),
        "timed": times_s is not None,
        "intervalMs": 66 if times_s is None else float(np.clip(1000 * np.median(np.diff(times_s)), 20, 200)),
        "size": size,
        "pitch": pitch,
        "tiles": tiles,
        "events": [_marker(event, panels) for event in analysis.events],
    }
    shortened = note(f"To keep this page small, the player holds the {len(frames):,} frames nearest to events.")
    content = [
        row(figures),
        _controls(analysis, frames),
        shortened if len(frames) < len(analysis.cine.frames) else None,
    ]
    script_off = tag("noscript", note("Open this page in a browser to play the clip."))
    return tag("div", content, script_off, id="player", data_clip=json.dumps(clip))


def _sheet(
    panels: Panels, panel: int, frames: np.ndarray, size: tuple[int, int], pitch: list[int]
) -> tuple[str, list[int]]:
    """One view's pictures as a data URL, and the tile of each frame of each slice in turn."""
    drawn: list[Image.Image] = []
    known: dict[tuple[int, int], int] = {}
    tiles = []
    for number, frame in product(range(len(panels.analysis.slices)), frames.tolist()):
        tiles.append(known.setdefault((number, -1 if panels.is_at_rest(panel, frame, number) else frame), len(drawn)))
        if tiles[-1] == len(drawn):
            drawn.append(panels.draw(panel, frame, number, size))
    columns = math.ceil(math.sqrt(len(drawn)))
    sheet = Image.new("RGB" if panel == 2 else "L", (columns * pitch[0], math.ceil(len(drawn) / columns) * pitch[1]))
    for tile, picture in enumerate(drawn):
        sheet.paste(picture, (tile % columns * pitch[0], tile // columns * pitch[1]))
    return pictures.data_url(sheet, SHEET_QUALITY if math.prod(sheet.size) > SHEET_PIXELS / 3 else FINE_QUALITY), tiles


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
