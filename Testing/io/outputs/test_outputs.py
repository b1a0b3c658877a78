import os
import signal

import pytest
from cli_samples import rows, visible

from robustanatomy.errors import InputError
from robustanatomy.io.outputs import folder as folder_module
from robustanatomy.io.outputs.folder import OutputFolder
from robustanatomy.io.writing import write_table


def write(job, files, fingerprint="first"):
    with job.writing(fingerprint, {"finding": "fine"}) as draft:
        for name, content in files.items():
            (draft / name).write_bytes(content)


def test_a_job_that_fails_leaves_the_earlier_result_as_it_was(tmp_path):
    job = OutputFolder.at(tmp_path, []).job("a")
    write(job, {"x": b"old"})
    with pytest.raises(KeyboardInterrupt), job.writing("second") as draft:
        (draft / "x").write_bytes(b"ha")
        raise KeyboardInterrupt
    assert visible(tmp_path) == {"x": b"old"}
    assert job.finished("first") == {"finding": "fine"} and job.finished("second") is None


def test_a_rerun_replaces_its_own_files_and_drops_those_that_no_longer_belong(tmp_path):
    job = OutputFolder.at(tmp_path, []).job("a")
    write(job, {"x": b"old", "stale": b"old"})
    (tmp_path / "notes").write_bytes(b"mine")
    write(job, {"x": b"new"}, "second")
    assert visible(tmp_path) == {"x": b"new", "notes": b"mine"}
    (tmp_path / "x").unlink()
    assert job.finished("second") is None


def test_edited_and_foreign_files_are_replaced_only_on_request(tmp_path):
    folder = OutputFolder.at(tmp_path, [])
    write(folder.job("a"), {"x": b"old"})
    with pytest.raises(InputError, match=r"from other input.*--overwrite"):
        write(folder.job("b"), {"w": b"new", "x": b"new"})
    (tmp_path / "x").write_bytes(b"edited")
    with pytest.raises(InputError, match="changed since"):
        write(folder.job("a"), {"x": b"new"})
    assert visible(tmp_path) == {"x": b"edited"}
    write(OutputFolder.at(tmp_path, [], overwrite=True).job("b"), {"x": b"new"})
    assert visible(tmp_path) == {"x": b"new"}


@pytest.mark.skipif(os.name == "nt", reason="links need an administrator")
def test_an_input_is_never_replaced_under_any_of_its_names(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/x").write_bytes(b"input")
    (tmp_path / "link").symlink_to(tmp_path / "data")
    for given, output in (("data/x", "link"), ("link/x", "data"), ("data/../data/x", "data")):
        with pytest.raises(InputError, match="replace this input"):
            write(OutputFolder.at(tmp_path / output, [tmp_path / given], overwrite=True).job(), {"x": b"new"})
    assert (tmp_path / "data/x").read_bytes() == b"input"


def test_the_fingerprint_follows_detached_data_and_not_results_inside_an_input_folder(tmp_path):
    folder = OutputFolder.at(tmp_path / "results", [tmp_path])
    (tmp_path / "a.mhd").write_text("ElementDataFile = a.raw")
    (tmp_path / "a.raw").write_bytes(b"one")
    before = [folder.fingerprint([path]) for path in (tmp_path, tmp_path / "a.mhd")]
    write(folder.job(), {"x": b"result"})
    assert folder.fingerprint([tmp_path]) == before[0]
    (tmp_path / "a.raw").write_bytes(b"two")
    assert folder.fingerprint([tmp_path / "a.mhd"]) != before[1]


def test_names_stay_text_in_a_table_and_numbers_stay_numbers(tmp_path):
    write_table(tmp_path / "a.csv", [{"case": '=SUM(1,"2")', "value": -1.5}, {"case": "-x", "value": float("nan")}])
    assert rows(tmp_path / "a.csv") == [{"case": '\'=SUM(1,"2")', "value": "-1.5"}, {"case": "'-x", "value": ""}]


def test_the_fingerprint_follows_a_data_file_of_any_name(tmp_path):
    folder = OutputFolder.at(tmp_path / "results", [])
    (tmp_path / "a.mhd").write_text("NDims = 3\nElementDataFile = other name.bin\n")
    (tmp_path / "a.nhdr").write_text("NRRD0005\ndata file: slice%d.bin 1 2 1\n")
    for header, data in (("a.mhd", "other name.bin"), ("a.nhdr", "slice2.bin")):
        (tmp_path / data).write_bytes(b"one")
        before = folder.fingerprint([tmp_path / header])
        (tmp_path / data).write_bytes(b"two")
        assert folder.fingerprint([tmp_path / header]) != before


def test_a_cohort_loses_its_dropped_cases_but_not_those_of_another_cohort(tmp_path):
    job = OutputFolder.at(tmp_path, []).job("a")
    for names, left in (("ab", "ab"), ("bc", "bc"), ("de", "bcde")):
        with job.writing(cases=names) as draft:
            for name in names:
                (draft / name).touch()
        assert sorted(visible(tmp_path)) == list(left)


def test_ctrl_c_waits_until_all_files_are_in_place(tmp_path, monkeypatch):
    job, publish = OutputFolder.at(tmp_path, []).job("a"), folder_module.publish
    write(job, {"x": b"old", "y": b"old"})
    monkeypatch.setattr(folder_module, "publish", lambda *paths: (publish(*paths), signal.raise_signal(signal.SIGINT)))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        write(job, {"x": b"new", "y": b"new"})
    signal.signal(signal.SIGINT, before)
    assert visible(tmp_path) == {"x": b"new", "y": b"new"}


def test_a_second_run_is_told_of_the_first_and_does_not_disturb_it(tmp_path, monkeypatch):
    monkeypatch.setattr(folder_module, "OTHER_RUN_S", 0)
    job = OutputFolder.at(tmp_path, []).job("a")
    with job.writing() as draft:
        (draft / "x").write_bytes(b"first")
        with pytest.raises(InputError, match="another run"):
            write(job, {"x": b"second"})
    assert visible(tmp_path) == {"x": b"first"}
