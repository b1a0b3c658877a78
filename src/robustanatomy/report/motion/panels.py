"""The three views of a frame: as it was scanned, with its normal motion, and with its abnormal motion."""

from dataclasses import dataclass, field

import numpy as np
from PIL import Image, ImageColor

from ... import motion
from ...motion.fields import lengths
from ...motion.measures.strain import size_ratio
from .. import pictures
from ..charts import PALETTE
from ..text_blur import TextBlur
from .movies import Movies
from .moving_text import drawn_area, following_blur
from .planes import Layout, Plane

CHANGE_RANGE = 0.5
BRIGHTER = (255 * np.linspace(0, 1, 256) ** 0.75).astype(np.uint8)  # muscle is dark beside fat and blood
LABEL_COLOURS = (PALETTE[1], PALETTE[4], PALETTE[2], PALETTE[3], PALETTE[5], "#f0e442")  # these show on a scan


@dataclass(frozen=True, eq=False)
class Panels:
    analysis: motion.CineAnalysis
    movies: Movies
    layout: Layout
    window: tuple[float, float]
    hottest: float
    blurs: list[TextBlur]  # of each part
    area: np.ndarray | None  # (rows, cols): what is drawn, unless all is
    _last_map: dict[tuple[int, int | None], np.ndarray] = field(default_factory=dict)

    @classmethod
    def of(cls, analysis: motion.CineAnalysis, movies: Movies) -> "Panels":
        cine, parts = analysis.cine, analysis.parts
        # A pixel at least, so that what is left of noise never glows.
        sizes = [event.size for event in analysis.events]
        hottest = max(*(float(part.abnormality.max()) for part in parts), *sizes, min(parts[0].spacing))
        blurs = [following_blur(cine.doubtful, part) for part in parts]
        return cls(
            analysis, movies, Layout.of(analysis), pictures.window(cine.frames), hottest, blurs, drawn_area(cine)
        )

    @property
    def judged(self) -> bool:
        return self.analysis.judged

    @property
    def label_colours(self) -> dict[int, str]:
        labels = [one.label for one in self.analysis.trajectories if one.label is not None]
        return {label: LABEL_COLOURS[number % len(LABEL_COLOURS)] for number, label in enumerate(labels)}

    def captions(self) -> list[tuple[str, object]]:
        analysis = self.analysis
        text = "the scan" + ", blurred where it may hold text" * any(blur.opacity is not None for blur in self.blurs)
        text += ", with the carried labels." if self.label_colours else "."
        text += (
            " Below: {1} and {2}.".format(*(plane.view.plane for plane in self.layout.planes[0]))
            if analysis.is_volume
            else ""
        )
        original = ("Original", text + " A ring marks an event." * bool(analysis.events))
        if not self.judged:
            key = pictures.SIGNED.key(f"\u2212{CHANGE_RANGE:.0%}", f"+{CHANGE_RANGE:.0%}")
            change = "Volume change" if analysis.is_volume else "Area change"
            return [original, ("Motion", "one frame, moved as measured."), (change, ["from the zero of strain. ", key])]
        key = pictures.HEAT.key("0", f"{self.hottest:.1f} {analysis.length_unit}")
        normal = ("Normal", "one frame, moved by the motion that repeats.")
        return [
            original,
            normal,
            (
                "Abnormal",
                [
                    "the same frame, moved by what is rare; an odd cycle is coloured against a usual one. ",
                    key,
                ],
            ),
        ]

    def draw(self, panel: int, frame: int, number: int, longest: int) -> Image.Image:
        """Number is that of a place in the layout."""
        stack = (self.analysis.cine.frames, self.movies.normal, self.movies.abnormal)[panel]
        part = self._part(number)
        values = self._map(part, frame) if panel == 2 and not self.is_at_rest(panel, frame, number) else None

        def one(plane: Plane, size: tuple[int, int]) -> np.ndarray:
            shown = self.scan(stack[frame], plane, size)
            if values is not None and self.judged:
                share = self.fitted(values, plane, size) / self.hottest
                return pictures.blend(shown, pictures.HEAT(share), np.minimum(1.5 * share, 0.7))
            if values is not None:
                share = self.fitted(values, plane, size) / CHANGE_RANGE
                return pictures.blend(shown, pictures.SIGNED(0.5 + share / 2), np.minimum(np.abs(share), 0.7))
            return self._outlined(shown, frame, plane, size) if panel == 0 and self.label_colours else shown

        return self.layout.drawn(number, longest, one)

    def is_at_rest(self, panel: int, frame: int, number: int) -> bool:
        """Most frames of the abnormal view are the same picture."""
        part = self._part(number)
        return panel == 2 and self.judged and not part.abnormality[frame] and not _odd_cycle(part, frame)

    def scan(self, voxels: np.ndarray, plane: Plane, size: tuple[int, int]) -> np.ndarray:
        grey = pictures.grey(plane.cut(voxels), *self.window)
        if plane.axis == 0:  # across the slices, writing is a line
            grey = self.blurs[min(plane.level, len(self.blurs) - 1)](grey)
        return BRIGHTER[self.fitted(grey, plane, size)]

    def fitted(self, values: np.ndarray, plane: Plane, size: tuple[int, int]) -> np.ndarray:
        pixels = plane.cut(values)
        return plane.fitted(pixels * self.area if self.area is not None and plane.axis == 0 else pixels, size)

    def _part(self, number: int) -> motion.Decomposition:
        return self.analysis.part_at(self.layout.places[number][0])

    def _map(self, part: motion.Decomposition, frame: int) -> np.ndarray:
        """What the third view is coloured by. A volume's slices share it."""
        if (frame, part.slice) not in self._last_map:
            if self.judged and (event := _odd_cycle(part, frame)) and not part.abnormality[frame]:
                values = _from_usual(part, event, frame)
            elif self.judged:
                values = lengths(part.abnormal_motion[[frame]].at(part.abnormal_motion.nodes))[0]
            else:
                own, zero = size_ratio(part.motion[[frame, part.zero_frame]], part.motion.nodes)
                values = own / np.maximum(zero, 1e-3) - 1
            self._last_map.clear()
            self._last_map[frame, part.slice] = values.astype(np.float32)
        return self._last_map[frame, part.slice]

    def _outlined(self, grey: np.ndarray, frame: int, plane: Plane, size: tuple[int, int]) -> np.ndarray:
        assert self.analysis.labels is not None
        pixels, labels = np.repeat(grey[..., None], 3, axis=-1), plane.cut(self.analysis.labels[frame])
        for label, colour in self.label_colours.items():
            inside = plane.fitted((labels == label) * np.uint8(255), size) > 127
            around = np.pad(inside, 1)
            core = around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]
            pixels[inside & ~core] = ImageColor.getrgb(colour)
        return pixels


def _odd_cycle(part: motion.Decomposition, frame: int) -> motion.Event | None:
    odd = (event for event in part.events if event.kind is not motion.EventKind.LOCAL)
    return next((event for event in odd if event.first_frame <= frame <= event.last_frame), None)


def _from_usual(part: motion.Decomposition, event: motion.Event, frame: int) -> np.ndarray:
    """How far each place is from where it would be, had the cycle beside the event gone on repeating."""
    period, count = part.rhythms[0].period_frames, len(part.motion)
    start = event.first_frame - period if event.first_frame >= period else event.last_frame
    usual = min(round(start + (frame - start) % period), count - 1)
    own, other = part.normal_motion[[frame, usual]].at(part.normal_motion.nodes)
    return lengths((own - other)[None])[0]
