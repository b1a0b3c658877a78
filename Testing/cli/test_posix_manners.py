"""Terminals, locales, limits and signals as Linux and macOS have them."""

import os
import signal
import subprocess
import time
from contextlib import suppress

import pytest
from cli_samples import child, command, program, visible, write_labels, write_phantom
from file_samples import cut_short

pty, resource, termios = map(pytest.importorskip, ("pty", "resource", "termios"))

SHORT = slice(12)


def test_a_pipe_gets_one_line_and_a_terminal_a_progress_bar(tmp_path):
    clip = write_phantom(tmp_path / "a.nii", SHORT)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    piped = subprocess.run(program("decompose", clip, "-o", tmp_path / "out"), stdout=subprocess.PIPE, stderr=terminal)
    os.close(terminal)
    with os.fdopen(screen, "rb", 0) as shown:
        assert b"0% |" in shown.read(1000)
    assert piped.stdout.count(b"\n") == 1 and b"too few cycles" in piped.stdout and b"out/report.html" in piped.stdout
    assert child("decompose", clip, "-o", tmp_path / "out").stderr == ""


def test_a_list_in_any_script_works_in_an_ascii_locale(tmp_path):
    write_phantom(tmp_path / "心.nii", SHORT)
    (tmp_path / "list.csv").write_text("name,clip\nZoë,心.nii\n", "utf-8")
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert child("decompose", tmp_path / "list.csv", "-o", tmp_path / "out", env=plain).returncode == 0


def test_a_name_in_an_old_encoding_gets_a_message_and_no_crash(tmp_path):
    clip = write_phantom(tmp_path / "a.nii", SHORT).rename(tmp_path / os.fsdecode("é.nii".encode("latin-1")))
    done = child("decompose", clip, "-o", tmp_path / "out")
    assert done.returncode == 2 and "Rename" in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("decompose missing.nii", "missing.nii: there is no such file"),
        ("decompose empty.nii", "empty.nii: the file is empty"),
        ("decompose cut.nii", "cut.nii: it is cut short"),
        ("decompose one.nii", "one.nii: it holds a single frame"),
        ("decompose notes.docx", "notes.docx: this kind of file cannot be read"),
        ("decompose clip.nii --reference 99", "clip.nii: "),
        ("decompose clip.nii --pixel-spacing-mm -1", "cannot be -1"),
        ("decompose clip.nii --labels one.nii --label-frame 999", "there is no frame 999"),
        ("repair labels cut.nii", "cut.nii: it is cut short"),
        ("repair cut.nii empty.nii", "no other of the 2 cases"),
        ("repair labels", "cases"),
        ("repair labels --keep nobody", "no case nobody"),
        ("correspond clip.nii labels", "clip.nii: it holds 12 volumes"),
        ("evaluate notes.docx", "notes.docx: it is damaged, cut short or not a shape model"),
        ("segment clip.nii one.nii", "clip.nii: it is damaged, cut short or not a shape model"),
        ("compare labels", "no reference"),
    ],
)
def test_bad_input_gets_status_2_one_message_and_no_output(tmp_path, monkeypatch, capsys, line, message):
    monkeypatch.chdir(tmp_path)
    write_phantom(tmp_path / "clip.nii", SHORT)
    write_phantom(tmp_path / "one.nii", 0)
    cut_short(write_phantom(tmp_path / "cut.nii", SHORT))
    write_labels(tmp_path / "labels", slice(2))
    (tmp_path / "empty.nii").touch()
    (tmp_path / "notes.docx").write_text("words")
    assert command(*line.split(), "-o", "out") == 2
    printed = capsys.readouterr()
    assert message in printed.err and printed.err.count("\n") == 1 and not printed.out
    assert not (tmp_path / "out").exists()


def test_a_disk_that_takes_no_more_leaves_no_output(tmp_path):
    clip = write_phantom(tmp_path / "a.nii", SHORT)
    full = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))  # noqa: E731
    done = child("decompose", clip, "-o", tmp_path / "out", preexec_fn=full)
    assert done.returncode == 1 and "disk has room" in done.stderr
    assert not [path for path in (tmp_path / "out").rglob("*") if path.is_file() and path.stat().st_size]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_run_that_is_stopped_while_it_writes_leaves_no_half_and_a_rerun_finishes(tmp_path, stop):
    words, out = ["decompose", write_phantom(tmp_path / "a.nii", slice(30)), "-o"], tmp_path / "out"
    deaf_to_nothing = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with subprocess.Popen(program(*words, out), stderr=subprocess.DEVNULL, preexec_fn=deaf_to_nothing) as process:
        while process.poll() is None:
            with suppress(OSError):
                if any(out.glob(".robustanatomy/*/*.csv")):
                    process.send_signal(stop)
                    break
            time.sleep(0.001)
    left = visible(out)
    assert process.returncode in (130, -stop) or "report.html" in left  # unless it finished first
    assert command(*words, out) == 0
    assert left.items() <= visible(out).items()
    assert not [path for path in (out / ".robustanatomy").iterdir() if path.is_dir()]
