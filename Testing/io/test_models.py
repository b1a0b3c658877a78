from pathlib import Path

import numpy as np
import pytest
from cli_samples import cases, model
from file_samples import cut_short
from shape_samples import blobs, cohort_of

from robustanatomy import io, shape
from robustanatomy.errors import InputError


@pytest.fixture
def saved(tmp_path):
    io.save_model(tmp_path / "a.npz", model())
    return tmp_path / "a.npz"


def test_a_saved_model_makes_the_same_shapes_and_needs_no_pickle(saved):
    loaded = io.load_model(saved)
    assert loaded.parts == model().parts and loaded.appearance is not None
    assert loaded.shape_at([1, -2]) == pytest.approx(model().shape_at([1, -2]))
    assert io.model_from_bytes(saved.read_bytes()).names == model().names
    assert dict(np.load(saved, allow_pickle=False))["robustanatomy_format"] == 2


@pytest.mark.parametrize("number", [1, 2])
def test_the_stored_model_of_each_format_still_opens_makes_shapes_and_segments(number):
    stored, unseen = io.load_model(Path(__file__).parent / f"fixtures/model_format_{number}.npz"), cases()[7]
    assert [part.name for part in stored.parts] == ["bone", "cap"] and len(stored.names) == 7
    assert 0.5 < np.linalg.norm(stored.shape_at([2]) - stored.mean, axis=1).mean() < 10
    assert all(one.dice > 0.85 for one in shape.overlap(shape.segment(stored, unseen.image).labels, unseen.labels[0]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"robustanatomy_format": 3}, "format 3.*Update"),
        ({"robustanatomy_format": None}, "not a shape model"),
        ({"robustanatomy_format": np.ones(2)}, "damaged"),
        ({"triangles": None}, "damaged"),
        ({"triangles": np.array([[0, 1, 10**6]])}, "damaged"),
        ({"names": np.array([print], object)}, "damaged"),
    ],
)
def test_a_newer_or_altered_model_is_refused(saved, change, message):
    np.savez(saved, **{name: value for name, value in (dict(np.load(saved)) | change).items() if value is not None})
    with pytest.raises(InputError, match=f"a.npz: .*{message}"):
        io.load_model(saved)


def test_one_changed_byte_or_a_cut_is_noticed(saved):
    content = bytearray(saved.read_bytes())
    content[len(content) // 2] ^= 1
    with pytest.raises(InputError, match="scene: it is damaged"):
        io.model_from_bytes(bytes(content), "scene")
    with pytest.raises(InputError, match="cut short"):
        io.load_model(cut_short(saved))


def test_a_saved_model_keeps_the_modes_and_the_width_that_it_was_given():
    built = shape.model_of(cohort_of(blobs()), shape.ModelSettings(modes=2, kernel_width=0.5))
    stored = io.model_from_bytes(io.model_bytes(built))
    assert (stored.mode_count, stored.projection_width) == (2, 0.5)


def test_a_robust_model_of_format_1_projects_linearly_with_all_its_modes():
    stored = io.load_model(Path(__file__).parent / "fixtures/model_format_1.npz")
    assert (stored.mode_count, stored.projection_width) == (len(stored.names) - 1, np.inf)
