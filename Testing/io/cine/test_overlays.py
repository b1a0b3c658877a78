import numpy as np
import pytest
from file_samples import lettered, texture, write_video
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter, maximum_filter

from robustanatomy import io
from robustanatomy.burned_in_text import BurnedInText
from robustanatomy.io.cine.overlays import grey_cine
from robustanatomy.io.cine.raw_clip import RawClip

COUNT, ROWS, COLS = 30, 180, 240


def scan(fills_screen):
    """Tissue that slides, with noise: in a disc on black, or over the whole picture."""
    rng, tissue = np.random.default_rng(0), texture(ROWS + 20, COLS)
    frames = np.stack([tissue[shift : shift + ROWS] for shift in (10 + 8 * np.sin(np.arange(COUNT))).astype(int)])
    disc = np.hypot(*(np.indices((ROWS, COLS)) - np.array([90, 120])[:, None, None])) < 62
    return ((0.8 * frames + rng.normal(0, 3, frames.shape)).clip(0, 255) * (disc | fills_screen)).astype(np.uint8), disc


def cleaned(pixels):
    cine = grey_cine(RawClip.flat(pixels[:, 0], None, None))
    return cine.frames, cine.anatomy


def annotated(frames, trace_colour):
    """With a name, a running clock and a scrolling trace; and where they are."""
    pictures, ink = [], Image.new("L", (COLS, ROWS))
    for number, frame in enumerate(frames):
        pictures.append(Image.fromarray(frame).convert("RGB"))
        x = np.arange(10, 230)
        trace = list(zip(x, 170 - 14 * np.exp(-(((x + 5 * number) % 45 - 20) ** 2) / 8), strict=True))
        for pen, colours in (
            (ImageDraw.Draw(pictures[-1]), ("white", trace_colour)),
            (ImageDraw.Draw(ink), (255, 255)),
        ):
            pen.text((4, 3), f"QUILLFEATHER ZED 12.04.1987 10:{number:02}", colours[0], font_size=11)
            pen.line(trace, colours[1])
    return np.stack(pictures), np.asarray(ink) > 60


@pytest.mark.parametrize("fills_screen", [False, True])
@pytest.mark.parametrize("trace_colour", ["white", "lime"])
@pytest.mark.parametrize("lossy", [False, True])
def test_text_and_traces_are_blanked_and_the_tissue_is_kept(tmp_path, fills_screen, trace_colour, lossy):
    frames, disc = scan(fills_screen)
    pixels, ink = annotated(frames, trace_colour)
    if lossy:
        cine = io.read_cine(write_video(tmp_path / "a.mp4", pixels, "libx264", crf="20", preset="veryfast"))
        grey, anatomy = cine.frames, cine.anatomy
    else:
        grey, anatomy = cleaned(pixels[:, None])
        assert np.array_equal(grey[:, 0, anatomy], frames[:, anatomy])
    assert anatomy[ink].mean() < 0.01
    assert anatomy[disc].mean() > 0.95
    assert np.ptp(grey[:, 0, ~anatomy]) == 0


@pytest.mark.parametrize("fills_screen", [False, True])
def test_a_clean_clip_is_left_alone_even_with_a_still_bright_rim(fills_screen):
    frames, _ = scan(fills_screen)
    radius = np.hypot(*(np.indices((ROWS, COLS)) - np.array([90, 120])[:, None, None]))
    frames = np.maximum(frames, (300 * np.exp(-((radius - 80) ** 2) / 8)).clip(0, 255).astype(np.uint8))
    grey, anatomy = cleaned(frames[:, None])
    assert anatomy is None and np.array_equal(grey[:, 0], frames)


def test_doppler_colour_goes_dark_but_a_clip_that_is_all_colour_keeps_its_contrast():
    frames, _ = scan(True)
    pixels = np.stack([frames] * 3, axis=-1)[:, None]
    pixels[:, :, 80:100, 100:130] = (230, 20, 0)
    assert not cleaned(pixels)[0][:, 0, 80:100, 100:130].any()
    green = cleaned(pixels * np.array([0, 1, 0], np.uint8))[0]
    assert np.corrcoef(green[0, 0, :60].ravel(), frames[0, :60].ravel())[0, 1] > 0.99


@pytest.mark.parametrize("seed", range(3))
def test_fat_that_a_display_window_clips_is_neither_text_nor_a_trace(seed):
    rng, (frames, _) = np.random.default_rng(seed), scan(True)
    streaks = gaussian_filter(rng.normal(size=(40, COLS)), (0.7, 1.5))
    fat = 220 + 110 * streaks / streaks.std()
    fat[30:] = 450 * np.exp(-((np.arange(10)[:, None] - 5 - 2 * np.sin(np.arange(COLS) / 30 + seed)) ** 2))
    frames[:, :40] = (fat + rng.normal(0, 4, (COUNT, 40, COLS))).clip(0, 255)
    assert (frames == 255).mean() > 0.05
    assert cleaned(frames[:, None])[1] is None


@pytest.mark.parametrize(("screen", "shade"), [(0, 35), (255, 0), (150, 20)], ids=["faint", "on white", "on grey"])
def test_faint_and_dark_text_is_blanked_too(screen, shade):
    frames, disc = scan(False)
    ink = Image.new("L", (COLS, ROWS))
    ImageDraw.Draw(ink).text((4, 3), "QUILLFEATHER ZED 12.04.1987", 255, font_size=11)
    share = np.asarray(ink) / 255
    pixels = (np.where(disc, frames, screen) * (1 - share) + shade * share).astype(np.uint8)
    anatomy = cleaned(pixels[:, None])[1]
    assert not anatomy[share > 0].any() and anatomy[disc].mean() > 0.95


def compressed(folder, frames):
    return io.read_cine(write_video(folder / "a.mp4", frames, "libx264", crf="23", preset="veryfast"))


@pytest.mark.parametrize("lossy", [False, True])
@pytest.mark.parametrize(
    ("gain", "shade", "opacity", "size"),
    [(1, 0, 1, 11), (1, 130, 1, 11), (1, 255, 0.25, 11), (2, 255, 1, 11), (1, 255, 1, 26)],
    ids=["black on grey", "nearly the tissue's shade", "faint", "white on saturated", "large"],
)
def test_text_that_is_hard_to_tell_from_tissue_is_doubted(tmp_path, lossy, gain, shade, opacity, size):
    tissue = (gain * scan(True)[0].astype(float)).clip(0, 255)
    frames, ink = lettered(tissue, "QUILLFEATHER", (30, 80), shade, opacity, size)
    cine = compressed(tmp_path, frames) if lossy else grey_cine(RawClip.flat(frames, None, None))
    assert cine.doubtful[ink].mean() > 0.9 and cine.doubtful.mean() < 0.5


def test_text_takes_only_its_own_line_from_a_small_picture_even_where_tissue_is_frozen():
    frames = scan(True)[0][:, :100, :120].copy()
    frames[:, 60:] = frames[0, 60:]
    frames, ink = lettered(frames, "QUILL ZED", (30, 20), 255)
    anatomy = cleaned(frames[:, None])[1]
    assert not anatomy[ink].any() and anatomy[~maximum_filter(ink, (7, 17))].mean() > 0.99


def test_the_same_text_is_found_however_the_axes_are_stored():
    frames = lettered(scan(True)[0], "QUILLFEATHER", (30, 80), 255)[0]
    upright, turned = BurnedInText.of(frames), BurnedInText.of(frames.swapaxes(1, 2)[:, ::-1])
    assert upright.certain.any()
    for mask, other in ((upright.certain, turned.certain), (upright.possible, turned.possible)):
        assert np.mean(mask != other[::-1].T) < 0.002


@pytest.mark.parametrize("gain", [1.5, 2, 3])
def test_a_saturated_and_compressed_clip_loses_nothing(tmp_path, gain):
    frames = (gain * scan(False)[0].astype(float)).clip(0, 255).astype(np.uint8)
    frames[:, :, :100] = frames[0, :, :100]
    assert compressed(tmp_path, frames).anatomy is None


def test_a_thin_trace_is_found_when_compression_has_washed_its_colour_out():
    frames, disc = scan(True)
    pixels, ink = annotated(frames // 2, (160, 185, 160))
    anatomy = cleaned(pixels[:, None])[1]
    assert anatomy[ink].mean() < 0.01 and anatomy[disc].mean() > 0.95


def test_a_coloured_trace_is_followed_across_tissue_that_is_brighter_than_it():
    frames, _ = scan(True)
    frames[:, 140:, 100:170] = 255
    pixels, ink = annotated(frames, "lime")
    assert cleaned(pixels[:, None])[1][ink].mean() < 0.01
