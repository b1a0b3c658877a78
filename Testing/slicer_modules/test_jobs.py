from functools import partial

import pytest
import qt
import slicer
from slicer_modules import child_work

from robustanatomy.errors import InputError
from robustanatomy.scene.background.tasks import Task, run_and_wait
from robustanatomy.scene.nodes import add_node


def test_a_scripts_job_runs_on_one_blas_thread():
    assert run_and_wait(Task(partial(child_work.blas_threads), set)) == {1}


def test_the_window_lives_while_a_script_waits_and_deleting_an_input_ends_the_wait():
    node, timer = add_node("vtkMRMLTableNode", "input"), qt.QTimer()
    timer.setSingleShot(True)
    timer.connect("timeout()", lambda: slicer.mrmlScene.RemoveNode(node))
    timer.start()
    with pytest.raises(InputError, match="deleted"):
        run_and_wait(Task(partial(child_work.idle), str, (node,)))
