"""What the Slicer modules add to the library's time, on slicer-core's scene. It needs the test extra.

Drawing the views is not included, except in the first row. That is taken in the desktop application, if the variable
SLICER names it.
"""

import json
import os
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from robustanatomy import io, motion, shape
from robustanatomy.geometry import Grid, Volume
from robustanatomy.progress import silent

from .harness import Row, timed

UPDATES, CASES, ROUNDS = 100, 20, 5


def run(data: Path) -> Iterator[Row]:
    sys.path.insert(0, str(Path(__file__).parents[1] / "Testing"))
    if os.environ.get("SLICER"):
        yield _apply_in_application(data)
    from slicer_modules.driving import app, clear_scene

    for name, rows in (("LongitudinalDecomposition", _motion), ("RobustKernelSSM", _shape)):
        yield from rows(data, panel := app.open_panel(name))
        panel.cleanup()
        clear_scene()


def _apply_in_application(data: Path) -> Row:
    from application.launching import run_slicer

    with TemporaryDirectory() as folder:
        clip, output = data.resolve() / "cine" / "heart_free_breathing.npz", Path(folder, "times.json")
        run_slicer("timing.time_apply", clip, output, str(ROUNDS))
        rounds = json.loads(output.read_text())
    medians = ", ".join(f"{key} {np.median([one[key] for one in rounds]):.2f} s" for key in rounds[0])
    ratios = " ".join(f"{one['picture'] / one['movies']:.2f}" for one in rounds)
    return Row("Apply in the application, 478 frames", f"{medians}; picture over movies, by round: {ratios}")


def _job(name: str, call: Callable[..., Any]) -> tuple[Row, Any]:
    """A panel's way, through a child process and into the scene, against the same work on arrays."""
    from slicer_modules.standin import app

    from robustanatomy.scene.background.runner import Runner

    tasks, results, turns = [], [], []
    runner = Runner(silent, results.append)

    def on_arrays() -> None:
        if isinstance(outcome := tasks[0].work(progress=silent), Generator):
            deque(outcome, 0)

    def as_a_panel() -> None:
        start = time.perf_counter()
        call(run=lambda task: (tasks.append(task), runner.start(task, results.append)))
        while not results:
            turns.append(time.perf_counter() - start)
            time.sleep(0.005)
            start = time.perf_counter()
            app.processEvents()
        turns.append(time.perf_counter() - start)

    ours = timed(as_a_panel)
    if isinstance(results[0], Exception):
        raise results[0]
    blocks = f"hand-over {turns[0]:.2f} s, filling {sum(turns[1:]):.2f} s; the window waits at most {max(turns):.2f} s"
    return Row(name, blocks, ours, timed(on_arrays), "on arrays"), results[0]


def _rate(name: str, update: Callable[[int], Any]) -> Row:
    seconds = timed(lambda: [update(step) for step in range(UPDATES)]).seconds
    return Row(name, f"{UPDATES / seconds:.0f} updates a second")


def _motion(data: Path, panel: Any) -> Iterator[Row]:
    from slicer_modules.driving import clear_scene

    from robustanatomy.scene.segments import add_segmentation
    from robustanatomy.scene.volumes import add_cine

    logic, clip = panel.logic, io.read_cine(data / "cine" / "heart_free_breathing.npz")
    cine, _ = add_cine("heart", clip)
    row, result = _job("Decompose 478 frames", lambda run: logic.decompose(cine, run=run))
    yield row
    yield _job("Map strain", lambda run: logic.mapStrain(result, run=run))[0]
    labels = np.zeros(result.grid.shape, np.uint8)
    labels[:, 40:60, 30:50] = 1
    drawn = add_segmentation("drawn", [shape.Part()], [Volume(labels, result.grid)])
    yield _job("Carry a segment", lambda run: logic.carry(result, drawn, run=run))[0]
    panel.ui.resultSelector.setCurrentNode(result.node)
    yield _rate("Next frame, in all sequences", result.browser.SetSelectedItemNumber)
    clear_scene()
    rows, cols = (np.linspace(0, size - 1, 256).astype(int) for size in clip.frames.shape[2:])
    frames = np.concatenate([clip.frames, clip.frames[::-1]] * 2)[:1000, :, rows[:, None], cols]
    large, _ = add_cine("large", motion.Cine(frames, Grid.upright(frames.shape[1:])))
    yield _job("Decompose 256 x 256 x 1,000", lambda run: logic.decompose(large, run=run))[0]


def _shape(data: Path, panel: Any) -> Iterator[Row]:
    from robustanatomy.scene.segments import add_segmentation
    from robustanatomy.scene.volumes import add_volume

    logic, folder = panel.logic, data / "shapes" / "hippocampus"
    cases: list[Any] = io.read_cohort(folder / "train" / "labels", folder / "train" / "images")[:CASES]
    nodes = [add_segmentation(case.name, case.parts, case.labels) for case in cases]
    images = [add_volume(case.name, case.image) for case in cases]
    row, review = _job(f"Review {CASES} segmentation nodes", lambda run: logic.review(nodes, images, run=run))
    yield row
    yield _rate("Next case of a review", lambda step: logic.showCase(review, step % len(nodes)))
    settings = shape.ModelSettings(points=10_000, effort=0.1)
    row, model = _job("Build a model of 10,000 points", lambda run: logic.buildModel(nodes, images, settings, run=run))
    yield row
    panel.ui.modelSelector.setCurrentNode(model.node)
    yield _rate("Mode slider, 10,000 points", lambda step: panel.modelTab.sliders[0].setValue(step / UPDATES))
    scan = add_volume("scan", io.read_volume(min((folder / "test" / "images").iterdir())))
    yield _job("Segment", lambda run: logic.segment(model, scan, run=run))[0]
