"""Offline HTML pages that a colleague can read without the software."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .evaluation_report import evaluation_page
    from .motion_report import motion_page
    from .repair_report import repair_page
    from .segmentation_report import segmentation_page
    from .study_report import study_page

__all__ = ["evaluation_page", "motion_page", "repair_page", "segmentation_page", "study_page"]


def __getattr__(name: str) -> Any:
    """Each page is imported on first use, so that a shape command does not wait for the motion library."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{name.removesuffix('_page')}_report", __name__), name)
