"""A cine scan goes in; its motion, split into what repeats and what does not, comes out (Law, Siu and Lui)."""

from .analysis import analyse, track
from .beltrami.coefficient import descriptor
from .beltrami.solver import rebuild
from .cine import METHODS, Cine, MotionSettings
from .decomposition import decompose
from .fields import Motion
from .measures.stack_maps import stabilised, strain_stack, tracking_stack
from .measures.strain import region_curves, strain_maps
from .measures.warping import carry, carry_points, invert, pull_back, warp
from .phantoms import Phantom, beating_heart, pulsing_disc, sample_cine
from .quality import Quality
from .registration.folds import count_folds
from .registration.tracking import register
from .results import (
    CineAnalysis,
    Cycle,
    Decomposition,
    Event,
    EventKind,
    Interruption,
    RegionCurves,
    Rhythm,
    StrainMaps,
    Trajectory,
    Verdict,
)

__all__ = [
    "METHODS",
    "Cine",
    "CineAnalysis",
    "Cycle",
    "Decomposition",
    "Event",
    "EventKind",
    "Interruption",
    "Motion",
    "MotionSettings",
    "Phantom",
    "Quality",
    "RegionCurves",
    "Rhythm",
    "StrainMaps",
    "Trajectory",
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
    "stabilised",
    "strain_maps",
    "strain_stack",
    "track",
    "tracking_stack",
    "warp",
]
