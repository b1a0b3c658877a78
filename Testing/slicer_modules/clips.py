"""Clips as nodes, and the sample's decomposition, computed once."""

import numpy as np
import slicer
from scipy.ndimage import gaussian_filter, map_coordinates
from scipy.spatial.transform import Rotation
from slicer_modules.driving import once

from LongitudinalDecomposition import LongitudinalDecompositionLogic
from robustanatomy.scene.nodes import add_node

logic = LongitudinalDecompositionLogic()
ROWS, COLS = 40, 48
SHIFTS = np.array([[0, 0], [0.5, 1], [1, 2], [1.5, 1], [1, -1], [0, -1.5]])  # of each frame, in rows and columns


def sample_result():
    return logic.decompose(logic.loadSample(), run=once("phantom"))


def sliding_frames():
    """(frames, 1, rows, cols): a texture that moves by SHIFTS."""
    texture = gaussian_filter(np.random.default_rng(0).normal(size=(ROWS + 10, COLS + 10)), 2)
    pixels = np.indices((ROWS, COLS)) + 5
    frames = [map_coordinates(texture, pixels - shift[:, None, None]) for shift in SHIFTS]
    return np.clip(128 + 250 * np.array(frames)[:, None], 0, 255).astype(np.uint8)


def oblique(volume):
    volume.SetIJKToRASDirections(Rotation.from_rotvec([0.3, -0.5, 0.8]).as_matrix())
    volume.SetSpacing(0.8, 1.3, 5)
    volume.SetOrigin(10, -20, 30)
    return volume


def cine_node(frames, unit="ms", step=40):
    """A sequence made with Slicer's own calls, and the volume that shows it."""
    sequence, browser = add_node("vtkMRMLSequenceNode", "cine"), add_node("vtkMRMLSequenceBrowserNode", "browser")
    sequence.SetIndexUnit(unit)
    for number, frame in enumerate(frames):
        volume = oblique(slicer.vtkMRMLVectorVolumeNode() if frame.ndim == 4 else slicer.vtkMRMLScalarVolumeNode())
        slicer.util.updateVolumeFromArray(volume, np.ascontiguousarray(frame))
        sequence.SetDataNodeAtValue(volume, str(number * step))
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    return sequence, browser.GetProxyNode(sequence)
