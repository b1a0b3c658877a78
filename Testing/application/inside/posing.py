"""The scenes of the README's pictures: public data, with one fault added to each."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import slicer
from scipy.ndimage import map_coordinates
from using import cells, click_row, finish, open_module, picture, wait_until

from LongitudinalDecompositionLib.Result import MotionResult
from robustanatomy import io
from robustanatomy.scene.segments import add_segmentation
from robustanatomy.scene.volumes import add_cine
from robustanatomy.shape import Part

BULGE_FRAME, JPEG_QUALITY = 250, 85
BONES = (Part("tibia", 1), Part("fibula", 2), Part("talus", 3))


def with_bulge(frames, peak=BULGE_FRAME, centre=(0.4, 0.62), size=3.0, width=7.0):
    frames, pixels = frames.copy(), np.indices(frames.shape[2:], float)
    offset = pixels - np.multiply(centre, frames.shape[2:])[:, None, None]
    bump = np.exp(-(offset**2).sum(axis=0) / (2 * width**2))
    for frame in range(peak - 8, peak + 9):
        shift = size * np.cos(np.pi * (frame - peak) / 18) ** 2 * bump
        frames[frame, 0] = map_coordinates(frames[frame, 0], [pixels[0], pixels[1] - shift], mode="nearest")
    return frames


def with_leak(case, radius_mm=11):
    voxels, grid = case.labels[0].voxels.copy(), case.labels[0].grid
    talus = grid.to_lps(np.argwhere(voxels == 3))
    places = grid.to_lps(np.moveaxis(np.indices(grid.shape), 0, -1))
    voxels[(np.linalg.norm(places - talus[talus[:, 0].argmax()], axis=-1) < radius_mm) & (voxels == 0)] = 3
    return replace(case, labels=(replace(case.labels[0], voxels=voxels),))


def save(path, credit):
    slicer.util.showStatusMessage(credit)
    assert picture().save(str(path), "JPG", JPEG_QUALITY)


def take_pictures(data, output):
    slicer.util.setDataProbeVisible(False)
    slicer.util.setApplicationLogoVisible(False)
    panel = open_module("LongitudinalDecomposition")
    cine = io.read_cine(Path(data, "cine", "heart_free_breathing.npz"))
    add_cine("Heart", replace(cine, frames=with_bulge(cine.frames)))
    finish(panel, panel.ui.applyButton)
    nearest = np.argmin([abs(event["peak_frame"] - BULGE_FRAME) for event in panel.need(MotionResult).events])
    click_row(panel.ui.eventTable, int(nearest))
    credit = "Heart MRI: Kunz, Ruschke and Heckel, Apache-2.0, with one bulge added."
    save(Path(output, "LongitudinalDecomposition.jpg"), credit)

    slicer.mrmlScene.Clear()
    slicer.modules.sequences.toolBar().hide()
    panel = open_module("RobustKernelSSM")
    cases = io.read_cohort(Path(data, "shapes", "ankles", "labels"))
    cases[3] = with_leak(cases[3])
    nodes = [add_segmentation(case.name, BONES, case.labels) for case in cases]
    panel.parameters.refer("cases", *nodes)
    wait_until(lambda: not panel.ui.cohortLabel.text.startswith("Checking"))
    panel.ui.tabs.currentIndex = 1
    finish(panel, panel.ui.reviewButton)
    click_row(panel.ui.reviewTable, [row[0] for row in cells(panel.ui.reviewTable)].index(cases[3].name))
    save(Path(output, "RobustKernelSSM.jpg"), "Ankles: Lenz et al., CC0, with one leak added.")
