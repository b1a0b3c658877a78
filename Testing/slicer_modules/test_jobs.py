import os
import sys
from contextlib import closing
from functools import partial

import numpy as np
import psutil
import pytest
from slicer_modules import child_work
from slicer_modules.driving import wait_until

from robustanatomy.scene.background.jobs import Job


def test_progress_and_the_result_come_back_in_any_script():
    with closing(Job(partial(child_work.greet, "心臓"))) as job:
        wait_until(lambda: not job.running())
        job.running()
        assert (job.result(), job.step, job.done) == ("心臓", "心臓", 0.5)


def test_arrays_of_any_layout_and_of_several_pieces_come_back_whole():
    with closing(Job(partial(child_work.arrays))) as job:
        assert all(map(np.array_equal, job.result(), child_work.arrays(None)))


@pytest.mark.parametrize(
    ("work", "cause"), [(child_work.divide_by_zero, "ZeroDivisionError"), (child_work.die, "status 9")]
)
def test_a_job_that_fails_or_dies_raises_the_cause(work, cause):
    with closing(Job(partial(work))) as job, pytest.raises(RuntimeError, match=cause):
        job.result()


@pytest.mark.skipif(os.name == "nt", reason="the launcher here is a shell script")
def test_stopping_ends_the_interpreter_behind_a_launcher(tmp_path, monkeypatch):
    launcher = tmp_path / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    with closing(Job(partial(child_work.idle))) as job:
        wait_until(lambda: job.running() and job.step)
        assert psutil.Process(int(job.step)).ppid() != os.getpid()
    assert not psutil.pid_exists(int(job.step))
