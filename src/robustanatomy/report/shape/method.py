"""What a study did, in a paragraph for a paper."""

from ... import __version__
from ...shape import ShapeTest, Statistics
from ...shape.statistics.results import listed
from ...shape.statistics.separation import FOLDS, REPEATS


def method_paragraph(result: Statistics) -> str:
    sample, settings = result.sample, result.settings
    said = [
        f"The surfaces of {len(sample.names)} cases were given {len(sample.part_of_point):,} corresponding points "
        f"with RobustAnatomy {__version__}.",
        f"Automatic repairs were accepted for {len(sample.repaired)} of them."
        if sample.repaired
        else sample.provenance,
        f"{sample.mirrored.sum()} of the other side were mirrored." if sample.mirrored.any() else "",
        "Position and orientation were removed by generalised Procrustes analysis, and "
        + ("size was kept." if settings.size == "keep" else "shapes were scaled to the mean centroid size."),
        "For maps, the fit was repeated with less weight on points of more than the median variance, blind to the "
        "covariates, so that a local difference does not spread.",
    ]
    if result.tests:
        said += _test(result.tests[0])
    if result.separation:
        said.append(
            "Groups were classified by linear discriminant analysis with Ledoit-Wolf shrinkage, in "
            f"{FOLDS}-fold cross-validation repeated {REPEATS} times"
            + (", with each subject's scans in one fold." if result.tests[0].design.subjects is not None else ".")
        )
    if result.deviations:
        said.append(
            "Single cases were compared with the normal group along the surface normal, by externally studentised "
            "residuals, and their largest was ranked among those of the normal cases."
        )
    return " ".join(filter(None, [*said, f"The significance level was {settings.alpha:g}."]))


def _test(test: ShapeTest) -> list[str]:
    design, settings = test.design, test.settings
    sizes = listed(f"{group}, n = {design.term.cells.count(group)}" for group in test.groups or [""])
    term = f"{test.term} ({sizes})" if test.groups else f"{test.term} (linear, from {' to '.join(test.labels)})"
    adjusted = f", adjusted for {listed(other.name for other in design.others)}" if design.others else ""
    gaps = f", after {len(test.left_out)} with incomplete data were left out" if test.left_out else ""
    subjects, shuffles = "", "permutations of the residualised term (Smith's scheme)"
    if design.within:
        subjects = f"Each of the {design.units} subjects had its own intercept, so only change within subjects counts."
        shuffles = "sign changes of the residualised term, for whole subjects"
    elif design.subjects is not None:
        subjects = f"The scans of each of the {design.units} subjects were averaged."
    return [
        f"The coordinates of {len(test.names)} cases were regressed on {term}{adjusted}{gaps}.",
        subjects,
        "The whole shape was tested by its explained Procrustes sum of squares, centroid size likewise, and each point "
        "by Pillai's trace of its three coordinates, all studentised against unequal variances.",
        f"P values are from {settings.permutations:,} {shuffles}, with seed {settings.seed}; those of points were "
        "corrected for the family-wise error rate by the largest statistic over the surface.",
        "The tests of the whole shape and of the points were combined by Tippett's rule over the same permutations.",
        f"Comparisons with {test.labels[0]} were also Bonferroni-corrected." if len(test.contrasts) > 1 else "",
        "Maps show the fitted difference along the normals of the mean shape.",
    ]
