"""The workflows of inside/*_workflows.py, in one Slicer, and what takes a Slicer of its own."""

import ast
import json
import os
import time

import psutil
import pytest
from application.launching import HERE, MODULES, run_slicer, start_slicer

pytestmark = pytest.mark.skipif(not os.environ.get("SLICER"), reason="SLICER does not name the application")
WORKFLOWS = [
    f"{path.stem}.{node.name}"
    for path in sorted((HERE / "inside").glob("*_workflows.py"))
    for node in ast.parse(path.read_text(encoding="utf-8")).body
    if isinstance(node, ast.FunctionDef) and node.name.startswith("check_")
]


@pytest.fixture(scope="module")
def outcomes(request, tmp_path_factory):
    """Each chosen workflow's failure, or nothing. The folder also gets a picture of the window after each."""
    chosen = [item.callspec.params["name"] for item in request.session.items if "outcomes" in item.fixturenames]
    folder = tmp_path_factory.mktemp("application")
    run_slicer("workflows.run", folder, *chosen)
    return json.loads((folder / "outcomes.json").read_text())


@pytest.mark.parametrize("name", WORKFLOWS)
def test_a_workflow_works_in_the_application(outcomes, name):
    if outcomes[name]:
        pytest.fail(outcomes[name], pytrace=False)


def test_modules_added_to_a_running_slicer_offer_their_samples_and_change_no_default_reader(tmp_path):
    run_slicer("lifetime.add_modules", tmp_path, *MODULES, modules=[])
    without = (tmp_path / "readers.json").read_text()
    run_slicer("lifetime.list_readers", tmp_path)
    assert json.loads((tmp_path / "readers.json").read_text()) == json.loads(without)


def test_a_killed_slicer_leaves_no_job_and_no_folder(tmp_path):
    with start_slicer("lifetime.start_a_job", tmp_path, variables={"TMPDIR": str(tmp_path)}) as launcher:
        while not (tmp_path / "pid").exists():
            assert launcher.poll() is None
            time.sleep(0.05)
        application = psutil.Process(int((tmp_path / "pid").read_text()))
        job, folders = application.children(recursive=True), list(tmp_path.glob("robustanatomy-*"))
        application.kill()
    assert job and folders
    _, left = psutil.wait_procs(job, timeout=10)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in left)
    assert not list(tmp_path.glob("robustanatomy-*"))
