"""The index page of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from .html import note, page, section, table, tag

MOST_THUMBNAILS = 400  # about 8 kB each


@dataclass(frozen=True)
class StudyEntry:
    name: str
    finding: str  # or why the case failed
    failed: bool = False
    link: str = ""  # the case's own page, relative to this one
    thumbnail: str = ""  # a data URL


def study_page(subject: str, finding: str, entries: Sequence[StudyEntry], settings: Mapping[str, str]) -> str:
    """Failed cases come first."""
    entries = sorted(entries, key=lambda entry: not entry.failed)
    rows = [
        [
            tag("a", entry.name, href=quote(entry.link, errors="replace")) if entry.link else entry.name,
            tag("img", src=entry.thumbnail, alt="") if entry.thumbnail and number < MOST_THUMBNAILS else "",
            [tag("b", "Failed: "), entry.finding] if entry.failed else entry.finding,
        ]
        for number, entry in enumerate(entries)
    ]
    listing = table(["Case", "", "Finding"], rows, [{"class_": "failed" if e.failed else None} for e in entries])
    hint = note("Each name opens that case's own page, if you have the whole folder.")
    return page(subject, finding, section("Cases", listing, hint), settings=settings)
