"""The motion in a cine scan, split into what repeats and what does not (Law, Siu and Lui)."""

from .analysis import analyse, track
from .beltrami import descriptor
from .beltrami_solver import rebuild
from .cine import METHODS, Cine, MotionSettings
from .decomposition import decompose
from .folds import count_folds
from .phantoms import Phantom, beating_heart, pulsing_disc, sample_cine
from .registration import register
from .results import CineAnalysis, Decomposition, Event, EventKind, RegionCurves, Rhythm, StrainMaps, Verdict
from .strain import region_curves, strain_maps
from .warping import carry, carry_points, invert, pull_back, warp

__all__ = [
    "METHODS",
    "Cine",
    "CineAnalysis",
    "Decomposition",
    "Event",
    "EventKind",
    "MotionSettings",
    "Phantom",
    "RegionCurves",
    "Rhythm",
    "StrainMaps",
    "Verdict",
    "analyse",
    "beating_heart",
    "carry",
    "carry_points",
    "count_folds",
    "decompose",
    "descriptor",
    "invert",
    "pull_back",
    "pulsing_disc",
    "rebuild",
    "region_curves",
    "register",
    "sample_cine",
    "strain_maps",
    "track",
    "warp",
]
