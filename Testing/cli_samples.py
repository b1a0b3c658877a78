"""What the tests of commands and reports share. Each is made once in a process."""

import csv
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
from file_samples import tilted_grid, write_itk

from robustanatomy import motion, shape
from robustanatomy.cli import main

QUICK = ("--points", 400)


@cache
def phantom():
    """A small tilted clip with local events."""
    cine = motion.sample_cine(frames=100, side=64)
    frames = np.rint(np.interp(cine.frames, (cine.frames.min(), cine.frames.max()), (0, 255))).astype(np.uint8)
    return replace(cine, frames=frames, grid=tilted_grid(cine.grid.shape, (6.0, *cine.grid.spacing_mm[1:])))


@cache
def analysis():
    return motion.analyse(phantom())


@cache
def cases():
    return shape.sample_cases(9)


@cache
def model():
    return shape.build_model(cases()[:7], shape.ModelSettings(points=400, effort=0.1))


def write_phantom(path, frames=slice(None)):
    return write_itk(path, phantom().frames[frames], phantom().grid, frame_time=float(phantom().times_s[1]))


def write_labels(folder, chosen=slice(7), suffix=".nii.gz"):
    return [
        write_itk(folder / (one.name + suffix), one.labels[0].voxels, one.labels[0].grid) for one in cases()[chosen]
    ]


def write_scan(path, index=7):
    return write_itk(path, cases()[index].image.voxels, cases()[index].image.grid)


def command(*words):
    return main([str(word) for word in words])


def program(*words):
    return [sys.executable, "-m", "robustanatomy", *map(str, words)]


def child(*words, **options):
    return subprocess.run(program(*words), capture_output=True, text=True, timeout=120, **options)


def rows(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def visible(folder):
    """The content of each file that a user sees, by name."""
    files = (path for path in folder.rglob("*") if path.is_file() and ".robustanatomy" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
