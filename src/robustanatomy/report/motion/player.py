"""The three movies of a motion report, packed into sheets that are small enough to e-mail."""

import json
import math
from itertools import product

import numpy as np
from PIL import Image

from ... import motion
from ...parallel import run_all
from .. import pictures
from ..html import Html, figure, note, row, tag
from .panels import Panels
from .planes import highlight

SHEET_PIXELS, SHEET_QUALITY = 9_000_000, 60  # about 1.5 MB of JPEG; phones decode no more than 16 million pixels
FINE_QUALITY = 85  # a small sheet can afford it, and its tiles are enlarged most
LONGEST_SIDE, SMALLEST_SIDE = 320, 112  # rather than shrink further, frames far from any event are left out
JPEG_BLOCK = 16  # tiles start on whole blocks, so that none bleeds into the next
CANVAS_SIDE = 480
NO_SCRIPT = Html("#player canvas, .controls, .cursor { display: none; }")
KIND_COLOURS = {"local": "#e8443a", "timing": "#9a5fd0", "amplitude": "#e69f00"}


def player(panels: Panels) -> Html:
    analysis = panels.analysis
    frames, longest = _budget(panels)
    size = panels.layout.size(longest)
    pitch = [-(-side // JPEG_BLOCK) * JPEG_BLOCK for side in size]
    sheets, tiles = zip(*run_all(lambda panel: _sheet(panels, panel, frames, longest, pitch), range(3)), strict=True)
    width, height = panels.layout.size(CANVAS_SIDE)
    figures, (frame, focus) = [], highlight(analysis)
    for panel, (sheet, (title, caption)) in enumerate(zip(sheets, panels.captions(), strict=True)):
        still = pictures.image(panels.draw(panel, frame, panels.layout.nearest(focus[0]), LONGEST_SIDE), title)
        canvas = tag("canvas", width=width, height=height, role="img", aria_label=title)
        hidden = tag("img", src=sheet, alt="", style="display:none")
        figures.append(figure(tag("div", canvas, hidden, tag("noscript", still)), tag("b", title, ": "), caption))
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
        _controls(panels, frames),
        shortened if len(frames) < len(analysis.cine.frames) else None,
    ]
    script_off = tag("noscript", tag("style", NO_SCRIPT), note(f"Frame {frame}. Allow scripts to play the clip."))
    return tag("div", content, script_off, id="player", data_clip=json.dumps(clip))


def _sheet(panels: Panels, panel: int, frames: np.ndarray, longest: int, pitch: list[int]) -> tuple[str, list[int]]:
    """One view's pictures as a data URL, and the tile of each frame of each place in turn."""
    drawn: list[Image.Image] = []
    known: dict[tuple[int, int], int] = {}
    tiles = np.zeros((len(panels.layout.places), len(frames)), int)
    for (position, frame), number in product(enumerate(frames.tolist()), range(len(tiles))):
        key = number, -1 if panels.is_at_rest(panel, frame, number) else frame
        tiles[number, position] = known.setdefault(key, len(drawn))
        if tiles[number, position] == len(drawn):
            drawn.append(panels.draw(panel, frame, number, longest))
    columns = math.ceil(math.sqrt(len(drawn)))
    sheet = Image.new(
        max(picture.mode for picture in drawn), (columns * pitch[0], math.ceil(len(drawn) / columns) * pitch[1])
    )
    for tile, picture in enumerate(drawn):
        sheet.paste(picture, (tile % columns * pitch[0], tile // columns * pitch[1]))
    return pictures.data_url(
        sheet, SHEET_QUALITY if math.prod(sheet.size) > SHEET_PIXELS / 3 else FINE_QUALITY
    ), tiles.ravel().tolist()


def _budget(panels: Panels) -> tuple[np.ndarray, int]:
    """The frames to keep, and the longer side of a slice."""
    (count, _, *shape), layout = panels.analysis.cine.frames.shape, panels.layout
    squareness = math.prod(layout.size(1000)) / 1000**2
    affordable = int(math.sqrt(SHEET_PIXELS / (count * len(layout.places) * squareness)))
    sharpest = LONGEST_SIDE if layout.is_volume or panels.label_colours else max(shape)  # outlines need the room
    longest = min(sharpest, LONGEST_SIDE, max(affordable, SMALLEST_SIDE))
    peaks = np.array([event.peak_frame for event in panels.analysis.events] or [highlight(panels.analysis)[0]])
    nearest_first = np.argsort(np.abs(np.arange(count)[:, None] - peaks).min(axis=1), kind="stable")
    fitting = max(2, SHEET_PIXELS // (len(layout.places) * math.prod(layout.size(longest))))
    return np.sort(nearest_first[: count if affordable >= SMALLEST_SIDE else fitting]), longest


def _controls(panels: Panels, frames: np.ndarray) -> Html:
    frame, focus = highlight(panels.analysis)
    shown = panels.layout.nearest(focus[0])
    options = [
        tag("option", f"Slice {place[0]}", value=number, selected="" if number == shown else None)
        for number, place in enumerate(panels.layout.places)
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
    layout, number = panels.layout, panels.layout.nearest(event.slice)
    plane = layout.planes[number][0]
    x, y = plane.view.shares(event.row, event.col, plane.shape)
    y *= plane.size(1000)[1] / layout.size(1000)[1]
    width = plane.shape[0 if plane.view.transposed else 1] * plane.view.spacing[1]
    extent = math.sqrt(event.area / math.pi) if event.area else np.cbrt(0.75 * (event.volume or 0) / math.pi)
    radius = float(np.clip(1.3 * extent / width, 0.05, 0.3))
    span = {"first": int(event.first_frame), "last": int(event.last_frame), "slice": number}
    return {**span, "x": float(x), "y": float(y), "radius": radius, "colour": KIND_COLOURS[event.kind]}
