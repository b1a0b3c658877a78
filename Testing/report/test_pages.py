"""The pages as headless Chromium shows them."""

import json
import re
import shutil
import subprocess
from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from cli_samples import analysis, cases, model
from file_samples import restored, texture

from robustanatomy import __version__, motion, report, shape
from robustanatomy.geometry import Grid, Volume
from robustanatomy.report.motion import player
from robustanatomy.report.shape.slices import Cut
from robustanatomy.report.study import StudyEntry

NAME = "<img src=x onerror=\"document.title='run'\"> & 名"
BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
# Goes into each page, and sends what it sees to the page that frames them all.
PROBE = """<script>
const faults = [];
addEventListener("error", error => faults.push(error.message), true);
addEventListener("securitypolicyviolation", error => faults.push(error.blockedURI));
addEventListener("load", () => setTimeout(async () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const colours = canvas => {
    const data = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
    let lit = 0, warm = 0;
    for (let at = 0; at < data.length; at += 4) { lit += data[at] > 30; warm += data[at] > data[at + 2] + 60; }
    return { lit, warm };
  };
  const state = () => ({ clock: all("#clock")[0].value, panels: all("canvas").map(colours) });
  const seen = { faults, text: document.body.innerText, wide: document.documentElement.scrollWidth > innerWidth,
                 pictures: all("img").map(image => image.naturalWidth), charts: all("svg").length,
                 letters: all("svg text").map(text => text.getBoundingClientRect().height).filter(Boolean) };
  if (all("#player").length) {
    const slider = all("#frame")[0], rewind = () => { slider.value = 0; slider.oninput(); return state(); };
    seen.rewound = rewind();
    seen.clicked = all("[data-frame]").map(one => (rewind(), one.dispatchEvent(new MouseEvent("click")), state()));
    const tab = () => new KeyboardEvent("keydown", { key: "Tab", cancelable: true });
    seen.trapped = all("[data-frame]").filter(one => !one.dispatchEvent(tab())).length;
    slider.value = 7;
    dispatchEvent(new Event("pageshow"));
    await new Promise(resolve => setTimeout(resolve, 10));
    seen.restored = state();
    seen.bySlice = all("#slice option").map(option => {
      all("#slice")[0].value = option.value;
      all("#slice")[0].oninput();
      return document.body.innerText.match(/, slice \\d/g);
    });
    rewind();
    all("#play")[0].click();
    await new Promise(resolve => setTimeout(resolve, 400));
    all("#play")[0].click();
    seen.played = state();
  }
  parent.postMessage([name, seen], "*");
}));
</script>"""
FRAMES = "<pre></pre><script>const all = {}; onmessage = ({ data }) => { all[data[0]] = data[1];" \
    "document.querySelector('pre').textContent = JSON.stringify(all); };</script>"  # fmt: skip


def pages():
    named = [replace(cases()[1], name=NAME), *cases()[2:8]]
    repair = shape.repair(named, shape.RepairSettings(points=400))
    odd = replace(
        model(), names=(NAME, *model().names[1:]), parts=(replace(model().parts[0], name=NAME), model().parts[1])
    )
    evaluation = shape.evaluate(odd, shape.EvaluationSettings(methods="pca", samples=20))
    fit = shape.segment(odd, cases()[7].image)
    return {
        "motion": (report.motion_page(analysis(), NAME), analysis().finding),
        "repair": (report.repair_page(repair, named), repair.finding),
        "evaluation": (report.evaluation_page(evaluation, odd), evaluation.finding),
        "segmentation": (report.segmentation_page(fit, cases()[7].image, odd), fit.finding),
        "study": (report.study_page("Study", "All fine.", [StudyEntry(NAME, NAME, link=NAME)], {}), "All fine."),
    }


def browse(folder, contents):
    frames = ""
    for name, content in contents.items():
        (folder / f"{name}.html").write_text(content.replace("</head>", PROBE + "</head>"), encoding="utf-8")
        frames += f'<iframe name="{name}" src="{name}.html" width="375" height="600"></iframe>'
    (folder / "all.html").write_text(FRAMES + frames)
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    options += ["--virtual-time-budget=3000", f"--user-data-dir={folder / 'profile'}"]
    dom = subprocess.run([BROWSER, *options, (folder / "all.html").as_uri()], capture_output=True, timeout=120).stdout
    return json.loads(unescape(re.search("<pre>(.*)</pre>", dom.decode(), re.DOTALL)[1]))


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_each_page_shows_offline_on_a_phone_with_names_as_text_and_the_player_follows_clicks(tmp_path):
    made = pages()
    seen = browse(tmp_path, {name: content for name, (content, _) in made.items()})
    for name, (_, finding) in made.items():
        page = seen[name]
        assert page["faults"] == [] and not page["wide"] and all(page["pictures"]), name
        assert page["text"].startswith(finding) and NAME in page["text"]
        assert min(page["letters"], default=10) >= 10, name
        assert __version__ in page["text"].rpartition("Settings")[2]
    assert len(seen["repair"]["pictures"]) >= 3 and len(seen["segmentation"]["pictures"]) == 3
    assert seen["evaluation"]["charts"] == 4
    clip, peaks = seen["motion"], [event.peak_frame for event in analysis().events]
    assert all(panel["lit"] > 10_000 and not panel["warm"] for panel in clip["rewound"]["panels"])
    assert [int(re.search(r"\d+", state["clock"])[0]) for state in clip["clicked"]] == 3 * peaks  # two charts, a table
    assert all(state["panels"][2]["warm"] > 1000 for state in clip["clicked"])
    assert float(re.search(r"([\d.]+) s", clip["played"]["clock"])[1]) == pytest.approx(0.4, abs=0.08)
    assert clip["restored"]["clock"].startswith("frame 7,") and not clip["trapped"]


@pytest.mark.skipif(not BROWSER, reason="needs Chromium")
def test_the_charts_of_a_stack_follow_the_chosen_slice_and_scans_show_without_scripts(tmp_path):
    clip = analysis().cine
    grid, frames = Grid((2, *clip.grid.shape[1:]), clip.grid.index_to_lps), np.repeat(clip.frames[:12], 2, axis=1)
    page = report.motion_page(motion.analyse(motion.Cine(frames, grid, simultaneous=False)))
    assert [set(one) for one in browse(tmp_path, {"stack": page})["stack"]["bySlice"]] == [{", slice 0"}, {", slice 1"}]
    assert page.count('<noscript><img src="data:image/jpeg') == 3


def test_a_clip_too_long_for_the_page_keeps_the_frames_of_its_events(monkeypatch):
    whole = report.motion_page(analysis())
    monkeypatch.setattr(player, "SHEET_PIXELS", 30 * 64**2)
    short = report.motion_page(analysis())
    frames = json.loads(unescape(re.search('data-clip="(.*?)"', short)[1]))["frames"]
    assert len(frames) == 30 and {event.peak_frame for event in analysis().events} <= set(frames)
    assert len(short) < 0.6 * len(whole) and "nearest to events" in short


@pytest.mark.parametrize("seed", range(4))
def test_slices_are_shown_upright_however_the_axes_are_stored(seed):
    volume = Volume(texture(6, 7, 8), Grid.upright((6, 7, 8), (3, 2, 1)))
    stored = restored(volume, np.random.default_rng(seed))
    cuts = [Cut.through(stored.grid, volume.grid.to_lps(np.array([2, 3, 4])), axis, 100) for axis in range(3)]
    shown = {cut.view.plane: cut(stored.voxels) for cut in cuts}
    assert np.array_equal(shown["axial"], volume.voxels[2])
    assert np.array_equal(shown["coronal"], volume.voxels[::-1, 3])
    assert np.array_equal(shown["sagittal"], volume.voxels[::-1, :, 4])
