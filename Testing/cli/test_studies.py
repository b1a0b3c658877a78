import os
import re
import socket
import time
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO
from pathlib import Path

import numpy as np
import psutil
import pytest
from cli_samples import QUICK, cases, command, model, rows, visible, write_labels, write_phantom, write_scan
from distributed import Client, LocalCluster
from file_samples import write_itk
from PIL import Image, ImageColor

from robustanatomy import io
from robustanatomy.cli import cluster as cluster_module
from robustanatomy.cli import processes
from robustanatomy.report.shape.segmentation import REFERENCE


def write_clips(folder):
    """Two of one name, and a bad one."""
    paths = [write_phantom(folder / f"{n}/clip.nii", slice(10 + n)) for n in (1, 2)]
    (folder / "=bad.nii").write_text("no image")
    return [*paths, folder / "=bad.nii"]


def test_a_bad_case_stops_no_other_and_a_rerun_does_only_what_changed(tmp_path, capsys):
    clips, out = write_clips(tmp_path), tmp_path / "out"
    assert command("decompose", *clips, "-o", out) == 2
    assert "=bad.nii: it is damaged" in capsys.readouterr().err
    table = [(row["case"], row["status"], row["frames"]) for row in rows(out / "study.csv")]
    assert table == [("1_clip", "done", "11"), ("2_clip", "done", "12"), ("'=bad", "failed", "")]
    assert str(tmp_path) not in (out / "index.html").read_text() + (out / "study.csv").read_text()

    def redone(*options):
        stamps = {path: path.stat().st_mtime_ns for path in out.glob("*/report.html")}
        assert command("decompose", *clips, "-o", out, *options) == 0
        return sorted(p.parent.name for p in out.glob("*/report.html") if stamps.get(p) != p.stat().st_mtime_ns)

    write_phantom(clips[2], slice(9))
    assert redone() == ["=bad"]
    write_phantom(clips[0], slice(1, 12))
    assert redone() == ["1_clip"]
    assert redone() == []
    assert redone("--reference", 3) == ["1_clip", "2_clip", "=bad"]


def test_a_second_input_of_the_same_name_does_not_replace_the_result_of_an_earlier_run(tmp_path):
    first, second, _ = write_clips(tmp_path)
    assert command("decompose", first, "-o", tmp_path / "out") == 0
    before = visible(tmp_path / "out")
    assert command("decompose", second, "-o", tmp_path / "out") == 2
    assert visible(tmp_path / "out") == before


def test_a_study_can_be_a_folder_or_a_list(tmp_path):
    for name in ("a", "b"):
        write_phantom(tmp_path / f"clips/{name}.nii", slice(8))
    (tmp_path / "list.csv").write_text("Subject;Clip\nfirst;clips/a.nii\nsecond;clips/b.nii\n")
    for given, names in (("clips", ["a", "b"]), ("list.csv", ["first", "second"])):
        assert command("decompose", tmp_path / given, "-o", tmp_path / f"{given} out", "--no-sequences") == 0
        assert [row["case"] for row in rows(tmp_path / f"{given} out/study.csv")] == names


def test_a_scheduler_that_does_not_answer_is_named(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(cluster_module, "CONNECT_SECONDS", 0.2)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))  # ours, and not listening
        address = f"tcp://127.0.0.1:{own.getsockname()[1]}"
        assert command("decompose", write_clips(tmp_path)[0], "-o", tmp_path / "out", "--scheduler", address) == 2
    assert f"{address}: no Dask scheduler answers" in capsys.readouterr().err


def test_a_rerun_leaves_nothing_of_a_case_that_was_dropped_or_has_now_failed(tmp_path):
    clips, out = [write_phantom(tmp_path / f"{name}.nii", slice(8)) for name in "abc"], tmp_path / "out"
    assert command("decompose", *clips, "-o", out, "--no-sequences") == 0
    (out / "c/notes.txt").write_text("mine")
    clips[1].write_text("no image")
    assert command("decompose", *clips[:2], "-o", out, "--no-sequences") == 2
    assert [name for name in visible(out) if "/" in name and not name.startswith("a/")] == ["c/notes.txt"]


@pytest.mark.parametrize(("lose_it", "message"), [(False, "No Dask worker came"), (True, "scheduler was lost")])
def test_a_cluster_without_workers_or_its_scheduler_says_so(tmp_path, monkeypatch, capsys, lose_it, message):
    for name, seconds in {"LOOK": 0.1, "WORKER": 60 * lose_it, "CONNECT": 1}.items():
        monkeypatch.setattr(cluster_module, f"{name}_SECONDS", seconds)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    words = ["decompose", write_clips(tmp_path)[0], "-o", tmp_path / "out", "--scheduler"]
    with ThreadPoolExecutor(1) as pool, LocalCluster(n_workers=0, **options) as empty:
        run = pool.submit(command, *words, empty.scheduler_address)
        while not (run.done() or (lose_it and empty.scheduler.tasks)):
            time.sleep(0.01)
    assert run.result() == 1 and message in capsys.readouterr().err


@pytest.fixture
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as workers, Client(workers) as client:
        yield client


def kill_a_busy_worker(client, run):
    pids = client.run(os.getpid)
    while not run.done():
        if busy := [address for address, tasks in client.processing().items() if any("give_to" in t for t in tasks)]:
            psutil.Process(pids[busy[0]]).kill()
            return True
        time.sleep(0.005)
    return False


def test_a_cluster_gives_the_local_results_even_when_a_worker_is_killed(tmp_path, monkeypatch, cluster):
    monkeypatch.chdir(tmp_path)  # the workers are elsewhere, so relative paths must not reach them
    monkeypatch.setattr(processes, "LEAST_ITEMS", 2)  # so that the local run of segment uses its processes
    io.save_model("model.npz", model())
    scans = [write_scan(Path(f"scans/{index}.nii"), index) for index in (7, 8)]
    lines = [
        (["decompose", *write_clips(Path("clips"))], 2),
        (["segment", "model.npz", *scans], 0),
        (["repair", *write_labels(Path("labels"), slice(6)), *QUICK], 0),
    ]
    for words, status in lines:
        assert command(*words, "-o", f"local/{words[0]}") == status
        with ThreadPoolExecutor(1) as pool:
            run = pool.submit(command, *words, "-o", f"dask/{words[0]}", "--scheduler", cluster.scheduler.address)
            assert words[0] != "decompose" or kill_a_busy_worker(cluster, run)
            assert run.result() == status
    local, remote = visible(Path("local")), visible(Path("dask"))
    assert local.keys() == remote.keys()
    assert [name for name in local if local[name] != remote[name]] == []


def test_a_segmentation_study_draws_its_references_and_lists_the_worst_case_first(tmp_path):
    io.save_model(tmp_path / "model.npz", model())
    scans = [write_scan(tmp_path / f"{name}.nii", 7) for name in ("good", "poor")]
    truth = cases()[7].labels[0]
    for name, shift in (("good", 0), ("poor", 4)):
        write_itk(tmp_path / f"{name}_gt.nii", np.roll(truth.voxels, shift, axis=2), truth.grid)
    assert command("segment", tmp_path / "model.npz", *scans, "--references", tmp_path, "-o", tmp_path / "out") == 0
    index, page = ((tmp_path / "out" / name).read_text("utf-8") for name in ("index.html", "reports/poor.html"))
    assert index.index(">Dice<") < index.index(">poor<") < index.index(">good<") and 'href="../index.html"' in page
    picture = np.asarray(Image.open(BytesIO(b64decode(re.search('base64,(.*?)"', page)[1]))), int)
    assert np.count_nonzero(np.abs(picture - ImageColor.getrgb(REFERENCE)).max(axis=-1) < 40) > 100
