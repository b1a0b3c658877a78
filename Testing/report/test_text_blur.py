"""Two pictures that differ only in a name must look alike."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from file_samples import lettered, texture
from scipy.ndimage import gaussian_filter

from robustanatomy import motion
from robustanatomy.geometry import Grid
from robustanatomy.io.cine.overlays import grey_cine
from robustanatomy.io.cine.raw_clip import RawClip
from robustanatomy.report.motion.movies import Movies
from robustanatomy.report.motion.player import Panels
from robustanatomy.report.shape.slices import Cut

NAMES = ("QUILL ZED", "DEZ LLIUQ")
SIDE = 96


@cache
def beating():
    frames = motion.beating_heart(0, 24, SIDE, noise=0.02).frames
    frames = 255 * (frames - frames.min()) / np.ptp(frames)
    return frames, motion.analyse(grey_cine(RawClip.flat(frames, None, None)))


def finest(first, second):
    """The largest step between neighbouring pixels of their difference."""
    return np.abs(np.diff(np.asarray(first, float) - np.asarray(second, float), axis=1)).max()


def views(analysis):
    panels = Panels.of(analysis, Movies.of(analysis))
    return [panels.draw(panel, frame, 0, SIDE) for panel in range(3) for frame in (0, 5, 11)]


@pytest.mark.parametrize(("shade", "opacity"), [(0, 1), (128, 1), (255, 0.2)], ids=["black", "own shade", "faint"])
def test_no_view_shows_a_name_even_where_the_motion_carries_it(shade, opacity):
    frames, analysis = beating()
    normal = analysis.parts[0].normal_motion
    far = replace(analysis.parts[0], normal_motion=replace(normal, values=normal.values + np.float32([[[14]], [[0]]])))
    clips = [RawClip.flat(lettered(frames, name, (20, 24), shade, opacity)[0], None, None) for name in NAMES]
    clips = [replace(clip, screen=True) for clip in clips]
    for keep in (False, True):
        pages = [views(replace(analysis, cine=grey_cine(clip, keep), parts=(far,))) for clip in clips]
        assert (max(map(finest, *pages)) > 20) == keep


def test_a_scanners_clip_is_not_guessed_at_and_a_screen_is():
    faint = RawClip.flat(lettered(beating()[0], NAMES[0], (20, 24), 255, 0.2)[0], None, None)
    assert grey_cine(faint).doubtful is None and grey_cine(replace(faint, screen=True)).doubtful.any()


def test_holes_in_the_analysed_region_do_not_spell_a_name():
    frames, analysis = beating()
    doubtful = np.zeros((SIDE, SIDE), bool)
    doubtful[20:42] = True
    masks = [~lettered(frames, name, (20, 24), 0)[1] for name in NAMES]
    pages = [views(replace(analysis, cine=replace(analysis.cine, anatomy=mask, doubtful=doubtful))) for mask in masks]
    assert max(map(finest, *pages)) == 0


@pytest.mark.parametrize("axis", range(3))
def test_a_caption_on_every_slice_is_blurred_even_at_the_edge_of_the_crop_and_a_clean_scan_is_not(axis):
    scan, grid = gaussian_filter(texture(SIDE, SIDE, SIDE), (2, 0, 0)), Grid.upright((SIDE,) * 3)
    cut = Cut.through(grid, grid.to_lps(np.full(3, 48)), axis, 20)
    assert np.array_equal(cut.scan(scan, (0, 255)), cut(scan))
    captioned = [np.moveaxis(lettered(scan, name, (54, 40), 255)[0], 0, axis) for name in NAMES]
    assert finest(*map(cut, captioned)) > 100
    assert finest(*(cut.scan(each, (0, 255)) for each in captioned)) < 20


@pytest.mark.parametrize("axis", range(3))
def test_noise_beside_an_organ_is_not_taken_for_a_caption(axis):
    grid, organ = Grid.upright((48,) * 3), np.linalg.norm(np.indices((48,) * 3) - 24, axis=0) < 13
    scan = np.random.default_rng(0).normal(40 + 160 * organ, 12).clip(0, 255).astype(np.uint8)
    cut = Cut.through(grid, grid.to_lps(np.full(3, 24)), axis, 20)
    assert np.array_equal(cut.scan(scan, (0, 255)), cut(scan))
