"""Apply in the application, for benchmarks/slicer_logic.py."""

import json
import time
from functools import partial
from pathlib import Path

import library_timing
import slicer
from using import click, open_module, wait_until

from robustanatomy import io
from robustanatomy.scene.background.tasks import Task, run_and_wait
from robustanatomy.scene.volumes import add_cine

LOOKING_S = 2  # between opening the module or loading a clip, and pressing Apply


def time_apply(clip, output, rounds):
    """Seconds from the click to the first drawn picture and to the whole result, each round beside the library's."""
    panel, cine, times = open_module("LongitudinalDecomposition"), io.read_cine(clip), []
    for _ in range(int(rounds)):
        slicer.mrmlScene.Clear()
        add_cine("heart", cine)
        ready = time.monotonic() + LOOKING_S
        wait_until(lambda ready=ready: time.monotonic() > ready)
        start = time.perf_counter()
        click(panel.ui.applyButton)
        wait_until(lambda: panel.ui.findingLabel.text)
        slicer.util.forceRenderAllViews()
        picture = time.perf_counter() - start
        wait_until(lambda: not panel.runner.task)
        whole = time.perf_counter() - start
        library = run_and_wait(Task(partial(library_timing.time_library, cine), dict))
        times.append({"picture": picture, "whole": whole, **library})
    Path(output).write_text(json.dumps(times))
