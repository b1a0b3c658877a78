import pickle

import numpy as np
import pytest

from robustanatomy.errors import InputError, concerning
from robustanatomy.geometry import Grid
from robustanatomy.motion import MotionSettings
from robustanatomy.parallel import run_all


def test_an_error_names_the_innermost_source_and_survives_a_trip_between_processes():
    with pytest.raises(InputError) as caught, concerning("study"), concerning("a.nii"):
        raise InputError("it is empty", "Save it again")
    assert str(pickle.loads(pickle.dumps(caught.value))) == "a.nii: it is empty. Save it again."


@pytest.mark.parametrize(
    "values", [{"method": "best"}, {"reference": -1}, {"reference": 1.5}, {"frame_time_s": float("nan")}]
)
def test_settings_refuse_values_outside_their_range(values):
    with pytest.raises(InputError, match=f"(?i){next(iter(values))}"):
        MotionSettings(**values)


def test_a_grid_takes_indices_in_array_order():
    grid = Grid.upright((2, 3, 4), (5.0, 2.0, 1.0))
    assert grid.to_lps([1, 1, 1]).tolist() == [1, 2, 5]
    assert np.allclose(grid.to_kji([3, 4, 5]), [1, 2, 3])
    assert not grid.matches(Grid.upright((2, 3, 4), (5.0, 2.0, 1.1)))


def test_nested_work_comes_back_in_order():
    assert run_all(lambda n: sum(run_all(abs, range(n))), range(6)) == [0, 0, 1, 3, 6, 10]


def test_a_progress_callback_that_raises_stops_the_work():
    def stop(step, done):
        raise KeyboardInterrupt

    started = []
    with pytest.raises(KeyboardInterrupt):
        run_all(lambda n: started.append(np.sort(np.sin(np.arange(200_000)))[0]), range(1000), progress=stop)
    assert len(started) < 1000
