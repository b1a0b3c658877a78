"""Results go in; offline HTML pages that a colleague can read without the software come out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .motion.page import motion_page
    from .shape.evaluation import evaluation_page
    from .shape.repair import repair_page
    from .shape.segmentation import segmentation_page
    from .shape.statistics import statistics_page
    from .study import study_page

MODULES = {
    "evaluation_page": ".shape.evaluation",
    "motion_page": ".motion.page",
    "repair_page": ".shape.repair",
    "segmentation_page": ".shape.segmentation",
    "statistics_page": ".shape.statistics",
    "study_page": ".study",
}
__all__ = ["evaluation_page", "motion_page", "repair_page", "segmentation_page", "statistics_page", "study_page"]


def __getattr__(name: str) -> Any:
    """Each page is imported on first use, so that a shape command does not wait for the motion library."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(MODULES[name], __name__), name)
