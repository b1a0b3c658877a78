"""What a module adds to Slicer as it is loaded, at start-up or later."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ..views import Layout

CATEGORY = "RobustAnatomy"


def add_layouts(layouts: Iterable[Layout], reopened: Callable[[], None]) -> None:
    """Make saved scenes open in their layout, and call `reopened` once its views exist."""
    for layout in layouts:
        layout.register()
    timer = qt.QTimer()
    timer.setSingleShot(True)
    timer.connect("timeout()", reopened)
    slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndImportEvent, lambda scene, event: timer.start())


def offer_generated(title: str, load: Callable[[], object], thumbnail: str) -> None:
    _offer(title, thumbnail, lambda source: load(), uris=[], fileNames=[])  # None, the default, is refused


def offer_download(title: str, load: Callable[[list[Path]], object], thumbnail: str, listing: str) -> None:
    """The listing is a JSON file with an `address`, a `prefix` for the cache, and the `sha256` of each file there."""
    files = json.loads(Path(listing).read_text(encoding="utf-8"))

    def download(source: Any) -> None:
        failed = _("The sample could not be loaded. Check the internet connection, or use a generated sample.")
        with slicer.util.tryWithErrorDisplay(failed, waitCursor=True):
            paths = slicer.util.getModuleWidget("SampleData").logic.downloadSourceIntoCache(source)
            load(list(map(Path, paths)))

    _offer(
        title,
        thumbnail,
        download,
        uris=[files["address"] + name for name in files["sha256"]],
        fileNames=[files["prefix"] + name for name in files["sha256"]],
        checksums=[f"SHA256:{digest}" for digest in files["sha256"].values()],
    )


def show_offers() -> None:
    """Sample Data makes its buttons once, which may have been before this module was added."""
    if hasattr(slicer.modules, "SampleDataWidget"):
        slicer.util.reloadScriptedModule("SampleData")


def _offer(title: str, thumbnail: str, download: Callable[[Any], object], **files: list[str]) -> None:
    from SampleData import SampleDataLogic

    SampleDataLogic.registerCustomSampleDataSource(
        category=CATEGORY, sampleName=title, thumbnailFileName=thumbnail, customDownloader=download, **files
    )
