"""The library alone, on Slicer's Python with BLAS held as in any job. It runs in a child, so it knows no Slicer."""

import time

from robustanatomy import motion
from robustanatomy.report import motion_page
from robustanatomy.report.motion.movies import Movies
from robustanatomy.report.motion.panels import Panels


def time_library(cine, progress):
    """Seconds to the analysis, to its movies, and to its report."""
    start = time.perf_counter()
    analysis = motion.analyse(cine)
    times = {"analysis": time.perf_counter() - start}
    movies = Movies.of(analysis)
    times["movies"] = time.perf_counter() - start
    motion_page(analysis, panels=Panels.of(analysis, movies))
    return times | {"report": time.perf_counter() - start}
