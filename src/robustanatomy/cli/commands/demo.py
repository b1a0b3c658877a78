"""demo: the other commands, run on generated files that stay for the user to try them on."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from ... import io, motion, shape
from ...geometry import Volume
from ...io.outputs.folder import OutputFolder
from ...io.outputs.sequences import write_sequence
from ...io.raster.volumes import LabelHeader, write_labels
from ...io.writing import write_text
from ...motion.phantoms import WALL_MM
from ...report.study import StudyEntry, study_page
from ..console import DONE, say
from ..options import add_output
from . import build_model, decompose, evaluate, repair, segment

EXAMPLE = "-o demo"
TRAINING, NEW = 10, 2
COMMANDS = {
    "decompose": decompose,
    "repair": repair,
    "build-model": build_model,
    "evaluate": evaluate,
    "segment": segment,
}
# These simple shapes need fewer points and less training than the defaults give real ones.
POINTS, EFFORT = 1000, 0.3
SETTINGS = {"Points": str(POINTS), "Effort": str(EFFORT), "All others": "defaults"}
STEPS = (
    ("decompose data/cine.seq.nrrd -o motion", "motion/report.html", "Rare motion in a beating phantom."),
    (
        f"repair data/labels --images data/images --points={POINTS} -o repaired",
        "repaired/report.html",
        "Leaks in a cohort of bones.",
    ),
    (f"build-model data/labels --images data/images --points={POINTS} --effort={EFFORT} -o model.npz", "", ""),
    ("evaluate model.npz -o evaluation", "evaluation/report.html", "The shape model of that cohort."),
    ("segment model.npz data/new --references data/truth -o segmented", "segmented/index.html", "Two unseen scans."),
)


def configure(parser: ArgumentParser) -> None:
    add_output(parser, default=Path("robustanatomy-demo"))


def run(arguments: Namespace) -> int:
    folder = OutputFolder.at(arguments.output, [], arguments.overwrite)
    with folder.job("demo data").writing() as draft:
        write_samples(draft / "data")
    for line, _, _ in STEPS:
        command, *words = line.split()
        words = [word if word.startswith("-") else str(folder.root / word) for word in words]
        parser = ArgumentParser()
        COMMANDS[command].configure(parser)
        if status := COMMANDS[command].run(parser.parse_args([*words, *["--overwrite"] * arguments.overwrite])):
            return status
    entries = [
        StudyEntry(line.split()[0], f"{text} (robustanatomy {line})", link=page) for line, page, text in STEPS if page
    ]
    with folder.job("demo").writing() as draft:
        finding = "Both jobs ran on generated data."
        write_text(draft / "index.html", study_page("RobustAnatomy demo", finding, entries, SETTINGS))
    say(f"{finding} Open {folder.root / 'index.html'} in a browser.")
    return DONE


def write_samples(folder: Path) -> None:
    for name in ("labels", "images", "new", "truth"):
        (folder / name).mkdir(parents=True)
    cine = motion.sample_cine()
    write_sequence(folder / "cine.seq.nrrd", cine.frames, cine)
    places = cine.grid.to_lps(np.moveaxis(np.indices(cine.grid.shape), 0, -1))
    radius_mm = np.linalg.norm(places - places.mean(axis=(0, 1, 2)), axis=-1)
    wall = (WALL_MM[0] < radius_mm) & (radius_mm < WALL_MM[1])
    io.write_volume(folder / "wall.nrrd", Volume(wall.astype(np.uint8), cine.grid))
    unseen = shape.sample_cases(TRAINING + NEW, leaks=False)[TRAINING:]
    for cases, labels, images in ((shape.sample_cases(TRAINING), "labels", "images"), (unseen, "truth", "new")):
        for case in cases:
            header = LabelHeader(case.parts, case.labels[0].voxels.dtype)
            write_labels(folder / labels / f"{case.name}.seg.nrrd", header, case.labels)
            if case.image:
                io.write_volume(folder / images / f"{case.name}.nrrd", case.image)
