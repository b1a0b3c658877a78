"""Registration of breathing livers beside ConvexAdam on the CPU. It needs `pip install convexAdam`, and so PyTorch."""

from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from . import motion_peers as peers
from .harness import Row
from .motion_data import liver_pairs
from .motion_volumes import beside, landmark_errors, warm_up


def run(data: Path) -> Iterator[Row]:
    if find_spec("convexAdam"):
        warm_up(peers.convex_adam, livers := liver_pairs(data))
        yield beside(peers.convex_adam, "livers", livers, landmark_errors)
    else:
        yield Row("register livers beside ConvexAdam", "skipped: convexAdam is not installed")
