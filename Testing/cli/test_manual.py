"""The demo, and then every example of the manual in the demo's folder."""

import re
import shlex
from pathlib import Path

from cli_samples import QUICK, command, rows

from robustanatomy import io, limits

DOCS = Path(__file__).parents[2] / "docs"
PAGES = ("tutorial-motion", "tutorial-shape", "studies", "formats", "python")
COARSER = {"repair": QUICK, "build-model": (*QUICK, "--effort", 0.05), "evaluate": ("--samples", 20)}


def run_line(line):
    program, *words = shlex.split(line)
    if line not in ("robustanatomy demo -o demo", "cd demo"):
        words = [path for word in words for path in (sorted(Path().glob(word)) if "*" in word else [word])]
        assert program == "robustanatomy" and command(*words, *COARSER.get(words[0], ())) == 0, line


def test_the_demo_finds_what_was_planted_and_the_examples_of_the_manual_run(tmp_path, monkeypatch):
    assert command("demo", "-o", tmp_path / "demo") == 0
    monkeypatch.chdir(tmp_path / "demo")
    assert [event["kind"] for event in rows(Path("motion/events.csv"))] == ["local", "local"]
    assert all("leak" in row["case"] for row in rows(Path("repaired/ranking.csv"))[:3])
    assert all(float(row["dice bone"]) > 0.9 for row in rows(Path("segmented/study.csv")))
    links = re.findall('href="(.*?)"', Path("index.html").read_text(encoding="utf-8"))
    assert len(links) == 4 and all(Path(link).exists() for link in links)
    stated = dict(re.findall("<dt>(.*?)</dt><dd>(.*?)</dd>", Path("index.html").read_text(encoding="utf-8")))
    assert int(stated["Points"]) == len(io.load_model("model.npz").mean) and float(stated["Effort"]) < 1
    names = {}
    for page in PAGES:
        blocks = re.findall(r"```(sh|python|csv)\n(.*?)```", (DOCS / f"{page}.md").read_text("utf-8"), re.DOTALL)
        assert blocks, page
        for language, block in blocks:
            if language == "python":
                exec(block, names)
            elif language == "csv":
                Path("list.csv").write_text(block)
                assert all(case.image for case in io.read_cohort("list.csv"))
            else:
                for line in block.splitlines():
                    run_line(line)
    assert rows(Path("wall/regions.csv"))[5]["radial"]


def test_the_manual_states_each_limit():
    text = (DOCS / "formats.md").read_text("utf-8")
    stated = set(re.findall(r"^\| ([a-z ]+) \| ([\d,]+) \|$", text, re.MULTILINE))
    assert stated == {(one.what, f"{one.most:,}") for one in vars(limits).values() if isinstance(one, limits.Limit)}
