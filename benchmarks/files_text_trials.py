"""Real clips with random text burned into them, and a reader who knows the font and where each letter is."""

import string
from dataclasses import dataclass
from functools import cache
from io import BytesIO

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import gaussian_filter

CAPITALS, SMALL = string.ascii_uppercase + "23456789", string.ascii_lowercase
FRAMES = 40
CODECS = ("lossless", "JPEG", "H.264")
SHADES = ("white", "black", "grey", "faint")


@dataclass(frozen=True)
class Line:
    text: str
    font: str
    size: int
    smooth: bool
    top: int
    lefts: tuple[int, ...]
    shade: str


@dataclass(frozen=True, eq=False)
class Trial:
    clean: np.ndarray  # (frames, rows, cols, channels), through the same codec
    marked: np.ndarray
    tissue: np.ndarray  # (rows, cols)
    ink: np.ndarray
    lines: tuple[Line, ...]
    codec: str


@cache
def glyphs(font: str, size: int, smooth: bool) -> dict[str, np.ndarray]:
    """Each letter's cover, from 0 to 1, in a cell as wide as its advance."""
    face, result = ImageFont.truetype(font, size), {}
    for letter in CAPITALS + SMALL:
        cell = Image.new("L", (round(face.getlength(letter)), size))
        pen = ImageDraw.Draw(cell)
        pen.fontmode = "L" if smooth else "1"
        pen.text((0, round(0.8 * size)), letter, 255, face, "ls")
        result[letter] = np.asarray(cell, np.float32) / 255
    return result


def make_trial(source: np.ndarray, fonts: tuple[str, ...], seed: int, count: int = FRAMES) -> Trial:
    """Two lines of text and perhaps a counter and an ECG, on count frames of the source."""
    rng = np.random.default_rng(seed)
    screen, tissue = _screen(source, count, rng)
    marked, ink = np.repeat(screen[..., None], 3, axis=-1), np.zeros(tissue.shape, bool)
    rows, cols = tissue.shape
    font, smooth = str(rng.choice(fonts)), bool(rng.random() < 0.7)
    size = max(9, round(max(rows, cols) * np.exp(rng.uniform(np.log(0.022), np.log(0.07)))))
    cells = glyphs(font, size, smooth)

    def burn(frames: slice | int, text: str, top: int, left: int, value: float, opacity: float = 1.0) -> None:
        cover = np.hstack([cells[letter] for letter in text])[:, : cols - left]
        box = np.s_[top : top + size, left : left + cover.shape[1]]
        marked[frames, *box] += (value - marked[frames, *box]) * opacity * cover[..., None]
        ink[box] |= cover > 0

    lines = []
    for top in (int(rng.integers(2, rows // 12)), int(rng.integers(rows // 4, 0.7 * rows))):
        alphabet, length = list(CAPITALS if rng.random() < 0.7 else SMALL), rng.integers(5, 13)
        text = "".join(rng.choice(alphabet, length))
        lefts = np.cumsum([0, *(cells[letter].shape[1] for letter in text)])
        lefts += rng.integers(2, cols - lefts[-1] - 1)
        ground = float(screen[:, top : top + size, lefts[0] : lefts[-1]].mean())
        shade, opacity = str(rng.choice(SHADES, p=(0.35, 0.2, 0.2, 0.25))), float(rng.choice([1, 1, 1, 0.6]))
        faint = ground + rng.uniform(15, 45) * (1 if ground < 128 else -1)
        value = {"white": 255, "black": 0, "grey": rng.uniform(100, 200), "faint": faint}[shade]
        burn(slice(None), text, top, lefts[0], value, opacity)
        if lines and rng.random() < 0.3:  # the middle of a paragraph
            for other in top + round(rng.uniform(1, 1.4) * size) * np.array([-1, 1]):
                burn(slice(None), "".join(rng.choice(alphabet, length)), other, lefts[0], value, opacity)
        lines.append(Line(text, font, size, smooth, top, tuple(lefts[:-1].tolist()), shade))
    if rng.random() < 0.4:
        for frame in range(len(marked)):
            counter = "FR" + "".join(CAPITALS[26 + int(digit)] for digit in f"{frame:03o}")
            burn(frame, counter, round(0.8 * rows) - size // 2, 3, 255)
    if rng.random() < 0.4:
        ink |= _sweep(marked, rng)
    codec = CODECS[seed % len(CODECS)]
    clean, marked = (_coded(each, codec, seed) for each in (np.repeat(screen[..., None], 3, axis=-1), marked))
    return Trial(clean, marked, tissue, ink, tuple(lines), codec)


def is_readable(frames: np.ndarray, line: Line) -> bool:
    """Whether half of its letters match best in one frame, in the mean of all, or in how much they vary."""
    alphabet = SMALL if line.text.islower() else CAPITALS
    cells = {letter: glyphs(line.font, line.size, line.smooth)[letter] for letter in alphabet}
    strip = frames[:, line.top : line.top + line.size].astype(np.float32)

    def fine(cell: np.ndarray) -> np.ndarray:
        detail = (cell - gaussian_filter(cell, line.size / 6)).ravel()
        return detail / (np.linalg.norm(detail) + 1e-3)

    counts = []
    for view in (strip[len(strip) // 2], strip.mean(axis=0), strip.std(axis=0)):
        counts.append(0)
        for letter, left in zip(line.text, line.lefts, strict=True):
            seen = {width: view[:, left : left + width] for width in {cell.shape[1] for cell in cells.values()}}
            seen = {width: fine(cell) for width, cell in seen.items() if cell.shape[1] == width}
            match = {k: abs(seen[c.shape[1]] @ fine(c)) for k, c in cells.items() if c.shape[1] in seen}
            counts[-1] += max(match, key=match.__getitem__) == letter and np.ptp(view) > 1
    return max(counts) >= len(line.text) / 2


def _screen(source: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A stretch of the clip as a viewer shows it: enlarged, windowed, perhaps noisy and with a black surround."""
    start = rng.integers(max(1, len(source) - count))
    frames = source[start : start + count].astype(np.float32)
    zoom = rng.choice([1, 1, 1.5, 2.5]) if max(frames.shape[1:]) < 200 else rng.choice([0.75, 1, 1.25])
    size = [2 * round(zoom * side / 2) for side in frames.shape[:0:-1]]
    frames = np.stack([Image.fromarray(frame).resize(size, Image.Resampling.BICUBIC) for frame in frames])
    frames *= 255 / np.percentile(frames[::8], rng.choice([100, 99.5, 95, 85]))
    frames += rng.choice([0, 0, 3, 8]) * rng.standard_normal(frames.shape, np.float32)
    border = [(2 * (max(size) // 16) * (rng.random() < 0.35),) * 2] * 2
    return np.pad(frames.clip(0, 255), [(0, 0), *border]), np.pad(frames.mean(axis=0) > 15, border)


def _sweep(frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draws an ECG that scrolls or is redrawn behind a gap, and returns where."""
    rows, cols = frames.shape[1:3]
    x, swept = np.arange(cols // 10, cols - cols // 10), np.zeros((rows, cols), bool)
    colour, scrolls = [(255, 255, 255), (40, 230, 60)][rng.integers(2)], rng.random() < 0.5
    for number, frame in enumerate(frames):
        head = number * cols // 45
        time = x + head if scrolls else head - (head - x) % len(x)
        phase = time / (0.23 * cols) % 1
        y = rows * (0.96 - 0.08 * np.exp(-(((phase - 0.3) / 0.04) ** 2)) - 0.02 * np.exp(-(((phase - 0.6) / 0.1) ** 2)))
        line = Image.new("1", (cols, rows))
        ImageDraw.Draw(line).line(list(zip(x, y, strict=True)), 1, 1 + cols // 400)
        drawn = np.array(line)
        drawn[:, x[time < time.min() + 0.04 * cols * (not scrolls)]] = False
        frame[drawn] = colour
        swept |= drawn
    return swept


def _coded(frames: np.ndarray, codec: str, seed: int) -> np.ndarray:
    frames, harshness = np.rint(frames).astype(np.uint8), np.random.default_rng(seed).integers(3)
    if codec == "JPEG":
        files = [BytesIO() for _ in frames]
        for frame, file in zip(frames, files, strict=True):
            Image.fromarray(frame).save(file, "JPEG", quality=(90, 75, 60)[harshness])
        return np.stack([Image.open(file) for file in files])
    if codec == "H.264":
        options = {"crf": ("18", "23", "28")[harshness], "preset": "veryfast", "threads": "1"}
        with av.open(file := BytesIO(), "w", "mp4") as video:
            stream = video.add_stream("libx264", 25, options, height=frames.shape[1], width=frames.shape[2])
            for frame in [*(av.VideoFrame.from_ndarray(frame, "rgb24") for frame in frames), None]:
                video.mux(stream.encode(frame))
        with av.open(BytesIO(file.getvalue())) as video:
            return np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode()])
    return frames
