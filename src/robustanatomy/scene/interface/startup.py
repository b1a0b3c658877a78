"""What a module adds to Slicer once it has started."""

from collections.abc import Callable, Iterable

from ..views import Layout


def register(title: str, load_sample: Callable[[], object], thumbnail: str, layouts: Iterable[Layout]) -> None:
    """Offer generated data in the Sample Data module, and make saved scenes open in their layout."""
    from SampleData import SampleDataLogic

    for layout in layouts:
        layout.register()
    SampleDataLogic.registerCustomSampleDataSource(
        category="RobustAnatomy",
        sampleName=title,
        uris=[],  # None, the default, is refused
        fileNames=[],
        thumbnailFileName=thumbnail,
        customDownloader=lambda source: load_sample(),
    )
