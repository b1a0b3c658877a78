"""Child jobs need no Slicer, so these also run on Windows' Python."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from slicer_modules import child_work

from robustanatomy.scene.background.jobs import WAITING, Job

ROOT = Path(__file__).parents[2]
OWN_A_JOB = """
import time
from functools import partial
from slicer_modules import child_work
from robustanatomy.scene.background.jobs import Job
job = Job(child_work.__name__)
job.start(partial(child_work.idle))
for _ in job.receive():
    if job.step:
        print(job.step, flush=True)
        time.sleep(600)
    time.sleep(0.01)
"""


@pytest.fixture(autouse=True)
def nothing_left(tmp_path_factory, monkeypatch):
    scratch = tmp_path_factory.mktemp("temporary")
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = set(psutil.Process().children(recursive=True))
    yield
    assert set(psutil.Process().children(recursive=True)) <= before
    wait_until(lambda: not list(scratch.iterdir()))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@contextmanager
def started(work, *arguments):
    with closing(Job(work.__module__)) as job:
        job.start(partial(work, *arguments))
        yield job


def received(job):
    steps = job.receive()
    try:
        while True:
            time.sleep(0.01 * (next(steps) is WAITING))
    except StopIteration as end:
        return end.value


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_progress_and_the_result_come_back_in_any_script():
    with started(child_work.greet, "心臓") as job:
        assert (received(job), job.step, job.done) == ("心臓", "心臓", 0.5)


def test_arrays_of_any_layout_and_of_several_pieces_come_back_whole():
    with started(child_work.arrays) as job:
        assert all(map(np.array_equal, received(job), child_work.arrays(None)))


def test_parts_come_back_in_order_up_to_an_error():
    with started(child_work.count) as job:
        assert [received(job), received(job)] == [1, 2]
        with pytest.raises(RuntimeError, match="ZeroDivisionError"):
            received(job)


@pytest.mark.parametrize(
    ("work", "cause"), [(child_work.divide_by_zero, "ZeroDivisionError"), (child_work.die, "status 9")]
)
def test_a_job_that_fails_or_dies_raises_the_cause(work, cause):
    with started(work) as job, pytest.raises(RuntimeError, match=cause):
        received(job)


def test_a_job_and_its_folder_go_when_its_owner_is_killed():
    folder = Path(tempfile.gettempdir())
    paths = os.pathsep.join([str(ROOT / "src"), str(ROOT / "Testing")])
    variables = os.environ | {"PYTHONPATH": paths, "TMPDIR": str(folder)}
    with subprocess.Popen([sys.executable, "-c", OWN_A_JOB], stdout=subprocess.PIPE, env=variables) as owner:
        pid = int(owner.stdout.readline())
        assert list(folder.iterdir())
        owner.kill()
    wait_until(lambda: has_ended(pid))
    wait_until(lambda: not list(folder.iterdir()))  # Windows deletes a temporary file just after its last user ends


@pytest.mark.skipif(os.name == "nt", reason="the launcher here is a shell script")
@pytest.mark.parametrize("at_work", [True, False], ids=["at work", "starting"])
def test_stopping_ends_the_interpreter_behind_a_launcher(tmp_path, monkeypatch, at_work):
    launcher = tmp_path / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    before = set(psutil.Process().children(recursive=True))

    def processes():
        return set(psutil.Process().children(recursive=True)) - before

    with started(child_work.idle) as job:
        steps = job.receive()
        wait_until(lambda: next(steps) and len(processes()) == 2 and (job.step or not at_work))
        both = processes()
    assert all(has_ended(process.pid) for process in both)
