import json
from html import escape

import numpy as np
import pydicom
import pytest
from cli_samples import analysis, command, phantom, rows, visible, write_phantom
from file_samples import IDENTIFIERS, restored, write_dicom_folder, write_itk, write_video
from motion_samples import sliding_stack
from PIL import Image, ImageDraw

from robustanatomy import io, motion
from robustanatomy.geometry import Grid, Volume
from robustanatomy.io.outputs.sequences import write_sequence

PLACE = ("l_mm", "p_mm", "s_mm")


def assert_the_usual_events(folder, placed=True):
    events = rows(folder / "events.csv")
    assert [event["kind"] for event in events] == [event.kind for event in analysis().events] != []
    for event, expected in zip(events, analysis().events, strict=True):
        assert abs(int(event["peak_frame"]) - expected.peak_frame) <= 1
        assert float(event["peak_s"]) == pytest.approx(expected.peak_s, abs=0.06)
        assert float(event["size_mm"]) == pytest.approx(expected.size, rel=0.2)
        if placed:
            assert [float(event[axis]) for axis in PLACE] == pytest.approx(expected.position_lps, abs=2)


def test_dicom_gives_the_events_and_no_identifier_reaches_an_output(tmp_path, capfd):
    timing = lambda frame: {"TriggerTime": round(1000 * phantom().times_s[frame], 3)}  # noqa: E731
    write_dicom_folder(tmp_path / "in", phantom().frames, phantom().grid, timing=timing)
    assert command("decompose", tmp_path / "in", "-o", tmp_path / "out") == 0
    assert_the_usual_events(tmp_path / "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["rank_after"] > 0 and summary["rank_before"] > 0 and summary["folds"] == 0
    assert len(rows(tmp_path / "out/frames.csv")) == len(phantom().frames)
    everything = b"".join(path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file())
    everything += "".join(capfd.readouterr()).encode()
    assert not [value for value in IDENTIFIERS.values() if value.split("^")[0].encode() in everything]


@pytest.mark.parametrize("seed", range(3))
def test_flipped_and_permuted_axes_give_the_same_events_in_patient_space(tmp_path, seed):
    stored = restored(Volume(phantom().frames, phantom().grid), np.random.default_rng(seed))
    path = write_itk(tmp_path / "a.nii.gz", stored.voxels, stored.grid, frame_time=float(phantom().times_s[1]))
    assert command("decompose", path, "-o", tmp_path / "out", "--no-sequences") == 0
    assert_the_usual_events(tmp_path / "out")
    assert not list((tmp_path / "out").glob("*.nrrd"))


def test_a_video_with_text_and_a_trace_gives_the_same_events_once_its_spacing_is_given(tmp_path):
    screens = []
    for number, frame in enumerate(phantom().frames[:, 0]):
        screens.append(Image.new("RGB", (96, 96)))
        screens[-1].paste(Image.fromarray(frame), (16, 16))
        pen = ImageDraw.Draw(screens[-1])
        pen.text((2, 0), f"QUILL ZED {number // 20}", "white", font_size=9)
        pen.line([(x, 93 - 6 * ((x + 2 * number) % 23 == 0)) for x in range(96)], "lime")
    path = write_video(tmp_path / "a.mp4", np.stack(screens), "libx264", round(1 / phantom().times_s[1]), crf="10")
    spacing_mm = phantom().grid.spacing_mm[1]
    assert command("decompose", path, "-o", tmp_path / "out", "--pixel-spacing-mm", spacing_mm) == 0
    assert_the_usual_events(tmp_path / "out", placed=False)
    original = io.read_cine(tmp_path / "out/original.seq.nrrd", io.CineChoices(keep_overlays=True)).frames
    assert not original[..., :12, :].any() and not original[..., 84:, :].any()


def test_frames_from_a_glob_are_one_clip_and_another_choice_of_them_is_analysed_anew(tmp_path):
    write_dicom_folder(tmp_path / "in", phantom().frames[:12], phantom().grid)
    files = sorted((tmp_path / "in").iterdir(), key=lambda path: pydicom.dcmread(path).TriggerTime)
    for count in (12, 10):
        assert command("decompose", *files[:count], "--no-sequences", "-o", tmp_path / "out") == 0
        assert len(rows(tmp_path / "out/frames.csv")) == count


def test_unknown_spacing_and_times_are_reported_as_pixels_and_frames(tmp_path):
    np.savez(tmp_path / "a.npz", frames=phantom().frames[:, 0])
    assert command("decompose", tmp_path / "a.npz", "-o", tmp_path / "out") == 0
    event = rows(tmp_path / "out/events.csv")[0]
    assert event["peak_s"] == "" and float(event["size_px"]) > 0 and "size_mm" not in event
    assert "spacing is unknown" in (tmp_path / "out/report.html").read_text()


def test_a_target_in_a_volume_gets_its_path_range_envelope_and_a_still_clip(tmp_path):
    frames, target = sliding_stack([0, 1.5, 3, 1.5]).astype(np.float32), np.zeros((28, 40, 44), np.uint8)
    target[8:13, 15:25, 15:25] = 1
    cine = motion.Cine(frames, Grid.upright(target.shape, (2.0, 1.5, 1.5)))
    write_sequence(tmp_path / "a.seq.nrrd", frames, cine)
    options = ("--labels", write_itk(tmp_path / "t.nrrd", target, cine.grid), "--point", -30, -24, 25, "--ras")
    out = tmp_path / "out"
    assert command("decompose", tmp_path / "a.seq.nrrd", "-o", out, *options, "--stabilise", "--strain-maps") == 0
    label, point = rows(out / "ranges.csv")
    assert [float(row["range_s_mm"]) for row in (label, point)] == pytest.approx([6, 6], abs=0.2)
    assert (
        float(label["envelope_mm3"])
        == 800 * 4.5
        == 4.5 * io.read_case(out / "envelope.seg.nrrd").labels[0].voxels.sum()
    )
    assert float(rows(out / "trajectories.csv")[6]["s_mm"]) == pytest.approx(31, abs=0.2)
    assert float(rows(out / "regions.csv")[2]["volume_mm3"]) == pytest.approx(500 * 4.5, rel=0.03)
    still = io.read_cine(out / "stabilised.seq.nrrd").frames
    assert still[:, 5:-5].std(axis=0).mean() < 0.1 * frames.std(axis=0).mean()
    assert {"volume_change.seq.nrrd", "tracking.seq.nrrd"} <= visible(out).keys()
    assert "frame 0 was taken" in (page := (out / "report.html").read_text()) and "coronal and sagittal" in page


def test_a_ring_is_carried_through_a_short_clip_and_measured(tmp_path):
    radius = np.hypot(*(np.indices((64, 64)) - 31.5))[None]
    ring = write_itk(tmp_path / "ring.nrrd", 3 * ((radius > 8) & (radius < 14)).astype(np.uint8), phantom().grid)
    region = write_itk(tmp_path / "region.nrrd", (radius < 20).astype(np.uint8), phantom().grid)
    clip, out = write_phantom(tmp_path / "a.nii", slice(16)), tmp_path / "out"
    options = ("--labels", ring, "--label-frame", 2, "--region", region, "--strain-maps", "--reference", 0)
    assert command("decompose", clip, "-o", out, *options) == 0
    curves = rows(out / "regions.csv")
    assert {row["label"] for row in curves} == {"3"}
    assert float(curves[2]["circumferential"]) == pytest.approx(0, abs=1e-3)
    assert max(abs(float(row["circumferential"])) for row in curves) > 0.05
    assert np.array_equal(io.read_cine(out / "labels.seq.nrrd").frames[2], io.read_volume(ring).voxels)
    assert {"area_change.seq.nrrd", "stretch.seq.nrrd", "distortion.seq.nrrd"} <= visible(out).keys()


def test_compare_writes_the_papers_result_beside_the_default_and_reports_both(tmp_path):
    clip, out = write_phantom(tmp_path / "a.nii", slice(16)), tmp_path / "out"
    assert command("decompose", clip, "-o", out, "--compare", "--no-sequences") == 0
    own, published = (json.loads((folder / "summary.json").read_text()) for folder in (out, out / "paper"))
    assert [one["settings"]["method"] for one in (own, published)] == ["robust", "paper"]
    assert own["reference_frame"] == published["reference_frame"]
    assert "Beside the paper" in (out / "report.html").read_text()
    assert command("decompose", clip, "-o", out, "--compare", "--method", "displacement") == 2


def test_the_report_lists_the_cycles_a_frozen_stretch_and_what_was_judged(tmp_path):
    frames = phantom().frames.copy()
    frames[60:80] = frames[60]
    write_sequence(tmp_path / "a.seq.nrrd", frames, phantom())
    out = tmp_path / "out"
    assert command("decompose", tmp_path / "a.seq.nrrd", "-o", out, "--no-sequences") == 0
    page, summary = (out / "report.html").read_text(encoding="utf-8"), json.loads((out / "summary.json").read_text())
    assert "<td>frozen</td>" in page and escape(summary["scope"][0]) in page
    starts = [f"<td>{float(row['start_s']):.2f} s</td>" for row in rows(out / "cycles.csv")]
    assert len(starts) == 3 and all(start in page for start in starts)
