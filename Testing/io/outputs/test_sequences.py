"""What decompose writes, opened by Slicer's own storage nodes."""

from dataclasses import replace

import numpy as np
import pytest
import slicer
from cli_samples import analysis
from slicer.util import arrayFromVolume, arrayFromVTKMatrix
from vtkmodules.vtkCommonMath import vtkMatrix4x4

from robustanatomy import io
from robustanatomy.geometry import Grid
from robustanatomy.io.outputs import sequences
from robustanatomy.motion.fields import stacked
from robustanatomy.report.motion.movies import Movies

RAS = np.array([-1, -1, 1])


def opened(path, kind):
    """As a dropped file is: the Sequences logic picks the reader."""
    logic = slicer.vtkSlicerSequencesLogic()
    logic.SetMRMLScene(scene := slicer.vtkMRMLScene())
    scene.SetCacheManager(slicer.vtkCacheManager())
    sequence = logic.AddSequence(str(path), None)
    assert sequence.GetStorageNode().IsA(f"vtkMRML{kind}SequenceStorageNode")
    return sequence


@pytest.fixture(scope="module", params=["tilted", "left-handed stack", "volume"])
def written(request, tmp_path_factory):
    result = analysis()
    if request.param != "tilted":
        cine, part = result.cine, result.parts[0]
        grid = Grid((2, *cine.grid.shape[1:]), cine.grid.index_to_lps * (1, 1, -1, 1))
        names = ("motion", "normal_motion", "abnormal_motion")
        other = replace(
            part, slice=1, **{name: replace(part.motion, values=-getattr(part, name).values) for name in names}
        )
        result = replace(result, cine=replace(cine, frames=cine.frames.repeat(2, 1), grid=grid), parts=(part, other))
    if request.param == "volume":
        both = {name: stacked([getattr(own, name) for own in result.parts], tuple(grid.spacing_mm)) for name in names}
        for own in both.values():
            own.values[:, 0] = own.values[:, 1] / 2
        quality = replace(
            part.quality, match=replace(both["motion"], values=np.ones_like(both["motion"].values[:, :1]))
        )
        result = replace(result, parts=(replace(part, slice=None, quality=quality, **both),))
    folder, movies = tmp_path_factory.mktemp("sequences"), vars(Movies.of(result))
    sequences.write_results(folder, result, movies)
    return folder, result, {"original": result.cine.frames, **movies}


@pytest.mark.parametrize("name", ["original", "normal", "abnormal", "heat"])
def test_each_movie_opens_in_the_place_of_the_scan(written, name):
    folder, result, movies = written
    sequence, frame = opened(folder / f"{name}.seq.nrrd", "Volume"), result.events[0].peak_frame
    assert (sequence.GetIndexName(), sequence.GetIndexUnit()) == ("time", "s")
    assert sequence.GetNumberOfDataNodes() == len(result.cine.frames)
    assert float(sequence.GetNthIndexValue(frame)) == pytest.approx(result.cine.times_s[frame])
    volume, matrix = sequence.GetNthDataNode(frame), vtkMatrix4x4()
    volume.GetIJKToRASMatrix(matrix)
    loaded = Grid(result.cine.grid.shape, np.diag([*RAS, 1]) @ arrayFromVTKMatrix(matrix))
    kji = result.cine.grid.to_kji(loaded.to_lps(np.argwhere(np.ones(loaded.shape))))  # Slicer may reverse the slices
    assert np.abs(kji - kji.round()).max() < 1e-3 and kji.round().min() == 0
    assert np.array_equal(arrayFromVolume(volume).ravel(), movies[name][frame][tuple(kji.round().astype(int).T)])


def test_the_heat_map_is_hottest_at_the_event(written):
    _, result, movies = written
    event = result.events[0]
    heat = movies["heat"][event.peak_frame, 0]
    assert heat[round(event.row), round(event.col)] > 0.8 * heat.max() > 0


@pytest.mark.parametrize("name", sequences.FIELDS)
def test_each_transform_moves_the_reference_onto_its_frame(written, name):
    folder, result, _ = written
    frame, grid = result.events[0].peak_frame, result.cine.grid
    to_parent = opened(folder / f"{name}_transform.seq.nrrd", "Transform").GetNthDataNode(frame).GetTransformToParent()
    places = grid.to_lps(np.argwhere(np.ones(grid.shape)))
    moved = RAS * np.array([to_parent.TransformPoint(place) for place in RAS * places])
    expected = result.field_lps(name, slice(frame, frame + 1)).reshape(-1, 3)
    error = np.linalg.norm(moved - places - expected, axis=1)
    assert error.max() < 0.07 * np.abs(result.field_lps(name)).max() < np.abs(expected).max()


def test_a_written_sequence_reads_back_as_the_same_clip(written):
    folder, result, _ = written
    cine = io.read_cine(folder / "original.seq.nrrd")
    assert np.array_equal(cine.frames, result.cine.frames) and cine.grid.matches(result.cine.grid)
    assert cine.times_s == pytest.approx(result.cine.times_s)
