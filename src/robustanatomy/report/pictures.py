"""Arrays as pictures: grey windows, colour ramps, and slices turned as radiologists view them."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

import numpy as np
from PIL import Image

from .html import Html, tag

WINDOW_SAMPLES = 200_000
# What points right and what points down, in LPS, when the viewer faces a sagittal, coronal or axial slice.
CONVENTION = np.array([[[0, 1, 0], [0, 0, -1]], [[1, 0, 0], [0, 0, -1]], [[1, 0, 0], [0, 1, 0]]])
PLANES = ("sagittal", "coronal", "axial")


@dataclass(frozen=True)
class Ramp:
    colours: Sequence[tuple[int, int, int]]

    def __call__(self, shares: np.ndarray) -> np.ndarray:
        """RGB for values from 0 to 1."""
        return self._lookup.take(np.clip(255 * shares, 0, 255).astype(np.uint8), axis=0)

    @cached_property
    def _lookup(self) -> np.ndarray:
        stops, levels = np.linspace(0, 1, len(self.colours)), np.linspace(0, 1, 256)
        channels = [np.interp(levels, stops, channel) for channel in zip(*self.colours, strict=True)]
        return np.column_stack(channels).astype(np.uint8)

    def key(self, low: str, high: str) -> Html:
        stops = ",".join(f"rgb{colour}" for colour in self.colours)
        ramp = tag("span", class_="ramp", style=f"background:linear-gradient(to right,{stops})")
        return tag("span", low, ramp, high, class_="key")


HEAT = Ramp([(90, 10, 90), (225, 50, 40), (255, 160, 20), (255, 250, 160)])
SIGNED = Ramp([(33, 102, 200), (130, 180, 230), (226, 222, 214), (245, 150, 100), (205, 35, 45)])


@dataclass(frozen=True)
class Orientation:
    """How to turn arrays (..., rows, cols) of one plane so that they are upright on the screen."""

    plane: str
    transposed: bool
    steps: tuple[int, int]  # 1 or -1, down and across, after transposing
    spacing: tuple[float, float]  # down and across

    @classmethod
    def of(cls, down_lps: np.ndarray, across_lps: np.ndarray) -> "Orientation":
        """From the steps between rows and between columns."""
        plane = int(np.abs(np.cross(down_lps, across_lps)).argmax())
        right, down = CONVENTION[plane]
        axes = np.array([down_lps, across_lps])
        lengths = np.linalg.norm(axes, axis=1)
        along = axes / lengths[:, None] @ np.array([down, right]).T
        transposed = abs(along[0, 1] * along[1, 0]) > abs(along[0, 0] * along[1, 1])
        along, lengths = (along[::-1], lengths[::-1]) if transposed else (along, lengths)
        steps = (1 if along[0, 0] > 0 else -1, 1 if along[1, 1] > 0 else -1)
        return cls(PLANES[plane], bool(transposed), steps, (float(lengths[0]), float(lengths[1])))

    def __call__(self, array: np.ndarray) -> np.ndarray:
        return (array.swapaxes(-1, -2) if self.transposed else array)[..., :: self.steps[0], :: self.steps[1]]

    def shares(self, row: float, col: float, shape: tuple[int, ...]) -> tuple[float, float]:
        """Where a pixel of an unturned array is shown, as shares of the picture's width and height."""
        down, across = ((row + 0.5) / shape[-2], (col + 0.5) / shape[-1])[:: -1 if self.transposed else 1]
        return across if self.steps[1] > 0 else 1 - across, down if self.steps[0] > 0 else 1 - down

    def size(self, turned_shape: tuple[int, ...], longest: int) -> tuple[int, int]:
        """Width and height in true proportion."""
        height, width = np.multiply(turned_shape[-2:], self.spacing)
        return tuple(max(1, round(longest * side / max(width, height))) for side in (width, height))  # type: ignore[return-value]


def window(values: np.ndarray, percent: float = 0.5) -> tuple[float, float]:
    """The values shown as black and as white."""
    sample = values.flat[:: max(1, values.size // WINDOW_SAMPLES) | 1]
    sample = sample[np.isfinite(sample)]
    low, high = np.percentile(sample, [percent, 100 - percent]) if sample.size else (0, 1)
    return float(low), float(high if high > low else sample.max(initial=low + 1))


def grey(values: np.ndarray, low: float, high: float) -> np.ndarray:
    scaled = (values.astype(np.float32) - low) * (255 / (high - low))
    return np.fmin(np.fmax(scaled, 0), 255).astype(np.uint8)


def blend(ground: np.ndarray, colours: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """Colours over a grey picture."""
    under = ground * (1 - opacity)
    return np.stack([(colours[..., channel] * opacity + under).astype(np.uint8) for channel in range(3)], axis=-1)


def data_url(picture: Image.Image, quality: int = 82) -> str:
    buffer = BytesIO()
    picture.save(buffer, "JPEG", quality=quality, subsampling=0 if quality > 80 else 2)
    return f"data:image/jpeg;base64,{b64encode(buffer.getvalue()).decode()}"


def image(picture: Image.Image, description: str, **attributes: object) -> Html:
    return tag("img", src=data_url(picture), alt=description, **attributes)


def rgb(colour: Sequence[float]) -> str:
    return "#" + "".join(f"{round(255 * min(max(channel, 0), 1)):02x}" for channel in colour)
