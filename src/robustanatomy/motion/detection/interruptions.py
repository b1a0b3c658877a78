"""What happened to the recording and not to the tissue: repeated frames, cuts, gaps in the clock, lasting shifts."""

from dataclasses import dataclass

import numpy as np

from ...geometry.separable import blur
from ..registration.frames import PreparedFrames
from ..results import Interruption, InterruptionKind

FEWEST_FRAMES = 12  # with fewer, no step is usual
REPEAT = 1e-4  # of a large step between frames, squared; noise alone is far more
LONG_STEP = 3.5  # times the usual time between frames
SUDDEN = 8.0  # times a large step between frames, squared
SAME_VIEW = 0.6  # the correlation, at their best shift, of two pictures of one view
SHORTEST_SCENE = 3  # frames; a flash is left to the registration, which will doubt it
LASTING = 3  # cycles
SHIFT_OVER_DRIFT = 4.0  # times the usual change of place from one cycle to the next


@dataclass(frozen=True, eq=False)
class Scenes:
    frames: list[np.ndarray]  # of each view, without repeats
    source: np.ndarray  # of each frame: the first that shows its picture
    interruptions: list[Interruption]


def find_scenes(clip: PreparedFrames, times_s: np.ndarray | None) -> Scenes:
    count, thumbnails = len(clip.frames), clip.thumbnails
    steps = np.square(np.diff(thumbnails, axis=0)).sum(axis=1)
    if count < FEWEST_FRAMES or not steps.any():
        return Scenes([np.arange(count)], np.arange(count), [])
    kept = np.flatnonzero(np.r_[True, steps > REPEAT * np.quantile(steps[steps > 0], 0.9)])
    kept = kept if len(kept) > 1 else np.arange(count)
    views, cuts = _views(clip, kept, steps[kept[1:] - 1])
    found = [*_repeats(kept, count), *cuts, *_gaps(times_s)]
    source = kept[np.searchsorted(kept, np.arange(count), "right") - 1]
    return Scenes([kept[views == view] for view in range(views.max() + 1)], source, found)


def breaks_in(clock: np.ndarray) -> np.ndarray:
    """The frames that come long after the one before."""
    return 1 + np.flatnonzero(np.diff(clock) > LONG_STEP * np.median(np.diff(clock)))


def lasting_shifts(places: np.ndarray, period: float, least: float) -> list[int]:
    """The first frame after each step in the picture's place (frames, axes) that lasts."""
    width = max(round(period), 2)
    if len(places) < 4 * width:
        return []
    windows = np.lib.stride_tricks.sliding_window_view(places, width, axis=0)
    means, starts = windows.mean(axis=-1), np.arange(len(windows) - width)
    # A sigh moves the picture for a cycle or two as well, so the change has to be the same over the next cycles.
    pairs = [
        (means[(starts - n * width).clip(0)], means[(starts + (n + 1) * width).clip(0, len(means) - 1)])
        for n in range(LASTING)
    ]
    changes = np.min([np.linalg.norm(after - before, axis=1) for before, after in pairs], axis=0)
    changes[:width] = changes[-width:] = 0
    swing = np.median(np.linalg.norm(np.ptp(windows, axis=-1), axis=1))
    bar, shifts = max(least, swing, SHIFT_OVER_DRIFT * np.median(np.linalg.norm(pairs[0][1] - pairs[0][0], axis=1))), []
    while changes.max() > bar:
        start = int(changes.argmax())
        first = start + width // 2
        shifts.append(
            first + 1 + int(np.linalg.norm(np.diff(places[first : first + width + 1], axis=0), axis=1).argmax())
        )
        changes[max(start - width, 0) : start + width] = 0
    return sorted(shifts)


def _repeats(kept: np.ndarray, count: int) -> list[Interruption]:
    runs = np.diff(kept, append=count)
    frozen = runs > LONG_STEP * np.median(runs)
    found = [
        Interruption(InterruptionKind.FROZEN, first, first + run - 1, "the picture is frozen")
        for first, run in zip(kept[frozen].tolist(), runs[frozen].tolist(), strict=True)
    ]
    if (doubled := kept[~frozen & (runs > 1)]).size > len(kept) / FEWEST_FRAMES:
        text = f"{len(doubled)} frames are repeated"
        found.append(Interruption(InterruptionKind.DOUBLED, int(doubled[0]), int(doubled[-1]) + 1, text))
    return found


def _gaps(times_s: np.ndarray | None) -> list[Interruption]:
    if times_s is None:
        return []
    return [
        Interruption(InterruptionKind.GAP, after - 1, after, f"{times_s[after] - times_s[after - 1]:.2f} s are missing")
        for after in breaks_in(times_s).tolist()
    ]


def _views(clip: PreparedFrames, kept: np.ndarray, steps: np.ndarray) -> tuple[np.ndarray, list[Interruption]]:
    """The view that each kept frame shows. One that comes back keeps its number."""
    starts = 1 + np.flatnonzero(steps > SUDDEN * np.quantile(steps, 0.75))
    pictures: list[np.ndarray] = []
    views, cuts = np.zeros(len(kept), int), []
    for run in np.split(np.arange(len(kept)), starts):
        before = views[run[0] - 1] if run[0] else 0
        views[run] = before
        if len(run) >= SHORTEST_SCENE:
            picture = clip.thumbnails[kept[run]].mean(axis=0).reshape(clip.thumbnail_shape)
            views[run] = view = next((n for n, one in enumerate(pictures) if _alike(one, picture)), len(pictures))
            pictures += [picture] * (view == len(pictures))
            if view != before:
                first = int(kept[run[0]])
                cuts.append(Interruption(InterruptionKind.CUT, first, first, "the clip cuts to another view"))
    return views, cuts


def _alike(one: np.ndarray, other: np.ndarray) -> bool:
    """By their edges, since any two bodies are bright in the middle."""
    padded, axes = [side + side // 3 for side in one.shape], range(one.ndim)
    edges = [each - blur(each, [max(each.shape) / 16] * each.ndim) for each in (one, other)]
    first, second = (np.fft.rfftn(each / (np.linalg.norm(each) + 1e-12), padded, axes) for each in edges)
    return bool(np.abs(np.fft.irfftn(first * second.conj(), padded, axes)).max() > SAME_VIEW)
