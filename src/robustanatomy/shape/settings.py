"""The settings of each shape job."""

from dataclasses import dataclass

from ..errors import InputError
from ..settings import Settings, setting

METHODS = ("robust", "pca", "rpca", "kpca", "nguyen", "krpca", "rkpca")
SIZES = ("remove", "keep")


@dataclass(frozen=True)
class CorrespondenceSettings(Settings):
    points: int = setting(4000, "Points", "Points on each shape, over all its parts.", limits=(200, 200_000))
    mirror: bool = setting(True, "Mirror", "Detect cases of the other side, and match their mirror image.")
    sensitivity: float = setting(
        1.0, "Sensitivity", "Above 1, smaller deviations count as damage; below 1, only larger ones.", limits=(0.1, 3)
    )


@dataclass(frozen=True)
class RepairSettings(CorrespondenceSettings):
    """Repair needs nothing beyond the correspondence, which finds the damage."""


@dataclass(frozen=True)
class ModelSettings(CorrespondenceSettings):
    method: str = setting("robust", "Method", "How shapes are recovered, modelled and projected.", choices=METHODS)
    modes: int | None = setting(
        None,
        "Modes",
        "Modes of variation to keep. If not given, up to 40 for robust, and else cross-validated.",
        limits=(1, 1000),
        advanced=True,
    )
    kernel_width: float | None = setting(
        None,
        "Kernel width",
        "As a multiple of the mean distance between shapes. Cross-validated if not given.",
        limits=(0.05, 1000),
        advanced=True,
    )
    effort: float = setting(
        1.0, "Effort", "How long appearance is trained, as a multiple of the usual.", limits=(0.05, 20), advanced=True
    )
    size: str = setting(
        "keep", "Size", "Keep size in the modes, or remove it so that they describe shape alone.", choices=SIZES
    )


@dataclass(frozen=True)
class EvaluationSettings(Settings):
    methods: str = setting(
        "", "Methods", f"Methods to compare with the model's own, with commas between: {', '.join(METHODS)}, or all."
    )
    modes: int = setting(15, "Modes", "The curves run up to this many modes.", limits=(1, 50))
    samples: int = setting(1000, "Samples", "Random shapes for specificity.", limits=(10, 100_000), advanced=True)
    seed: int = setting(0, "Seed", "Seed of the random shapes and cases.", limits=(0, 2**31 - 1), advanced=True)
    held_out: int = setting(
        60,
        "Held-out cases",
        "The robust method is learnt again without each case, so a larger cohort is measured on a random sample.",
        limits=(1, 5000),
        advanced=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in self.method_names:
            check_method(name)

    @property
    def method_names(self) -> tuple[str, ...]:
        names = tuple(self.methods.lower().replace(",", " ").split())
        return METHODS if "all" in names else names


@dataclass(frozen=True)
class RegressionSettings(Settings):
    size: str = setting(
        "remove", "Size", "Remove size from the shapes, or keep it in. It is tested on its own too.", choices=SIZES
    )
    alpha: float = setting(
        0.05,
        "Significance level",
        "The accepted chance of a false finding.",
        limits=(0.001, 0.2),
        advanced=True,
    )
    permutations: int = setting(
        4999, "Permutations", "No p can be less than one in so many.", limits=(99, 1_000_000), advanced=True
    )
    seed: int = setting(0, "Seed", "Seed of the permutations and folds.", limits=(0, 2**31 - 1), advanced=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.permutations + 1) * self.alpha < 1:
            cause = f"{self.permutations} permutations are too few to reach p = {self.alpha:g}"
            raise InputError(cause, f"Give at least {10 / self.alpha:.0f}")


@dataclass(frozen=True)
class StatisticsSettings(CorrespondenceSettings, RegressionSettings):
    """A model's points already correspond, so with one only the settings of the regression count."""


def check_method(name: str) -> None:
    if name not in METHODS:
        raise InputError(f"there is no method {name!r}", f"Choose one of {', '.join(METHODS)}")
