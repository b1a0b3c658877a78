"""The index page of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote

from .html import bar, note, page, section, table, tag

MOST_THUMBNAILS = 400  # about 8 kB each


@dataclass(frozen=True)
class StudyEntry:
    name: str
    finding: str  # or why the case failed
    failed: bool = False
    link: str = ""  # the case's own page, relative to this one
    thumbnail: str = ""  # a data URL
    scores: Mapping[str, float] = field(default_factory=dict)  # by heading; 1 is good


def study_page(subject: str, finding: str, entries: Sequence[StudyEntry], settings: Mapping[str, str]) -> str:
    """Failed cases come first, and then the worst by the first score."""
    scored = max([[], *(list(entry.scores) for entry in entries)], key=len)
    entries = sorted(entries, key=lambda entry: (not entry.failed, [entry.scores.get(name, 1) for name in scored]))
    rows = [
        [
            tag("a", entry.name, href=quote(entry.link, errors="replace")) if entry.link else entry.name,
            tag("img", src=entry.thumbnail, alt="") if entry.thumbnail and number < MOST_THUMBNAILS else "",
            *(bar(entry.scores[name], f"{entry.scores[name]:.2f}") if name in entry.scores else "" for name in scored),
            [tag("b", "Failed: "), entry.finding] if entry.failed else entry.finding,
        ]
        for number, entry in enumerate(entries)
    ]
    listing = table(
        ["Case", "", *scored, "Finding"], rows, [{"class_": "failed" if e.failed else None} for e in entries]
    )
    hint = note(
        "The worst case comes first. " * bool(scored),
        "Each name opens that case's own page, if you have the whole folder.",
    )
    return page(subject, finding, section("Cases", listing, hint), settings=settings)


def linked_to_index(case_page: str, link: str) -> str:
    return case_page.replace("<header>", "<header>" + tag("nav", tag("a", "All cases", href=link)), 1)
