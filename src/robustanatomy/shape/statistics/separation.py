"""How well shape tells groups apart, on cases that the classifier has not seen."""

from dataclasses import dataclass

import numpy as np

from ...geometry.mesh import dot
from .design import Design
from .results import percent

FOLDS, REPEATS = 5, 10
LEAST_SUBJECTS = 3  # in each group, so that a fold can do without one
LEAST_SHRINKAGE = 1e-3  # keeps the scatter invertible where cases repeat


@dataclass(frozen=True, eq=False)
class Separation:
    groups: tuple[str, ...]
    recall: np.ndarray  # (groups,), the share of each group's cases that are assigned to it
    auc: float | None  # for two groups
    scores: np.ndarray  # (n, groups), mean held-out discriminants; the largest names the group

    @property
    def balanced_accuracy(self) -> float:
        return float(self.recall.mean())

    @property
    def finding(self) -> str:
        auc = "" if self.auc is None else f"; area under the ROC curve {self.auc:.2f}"
        return (
            f"Cross-validated, shape assigns {percent(self.balanced_accuracy)} of each group's cases correctly on "
            f"average (chance is {percent(1 / len(self.groups))}{auc})."
        )


def separate(coordinates: np.ndarray, design: Design, seed: int) -> Separation | None:
    """Linear discriminant analysis of coordinates (n, r). A subject's scans are held out together."""
    labels, count = design.term.values.astype(int), len(design.term.groups)
    owners = np.arange(len(labels)) if design.subjects is None else design.subjects
    if min((len(set(owners[labels == group])) for group in range(count)), default=0) < LEAST_SUBJECTS:
        return None
    others = np.column_stack([np.ones(len(labels)), *(other.matrix for other in design.others)])
    strata, rng = labels[np.unique(owners, return_index=True)[1]], np.random.default_rng(seed)
    scores = np.empty((REPEATS, len(labels), count))
    for own in scores:
        folds = np.lexsort((rng.random(len(strata)), strata)).argsort()[owners] % FOLDS
        for fold in np.unique(folds):
            own[folds == fold] = _discriminants(coordinates, others, labels, folds != fold)[folds == fold]
    right = (scores.argmax(axis=2) == labels).mean(axis=0)
    auc = float(np.mean([_auc(own[:, 1] - own[:, 0], labels) for own in scores])) if count == 2 else None
    return Separation(design.term.groups, np.bincount(labels, right) / np.bincount(labels), auc, scores.mean(axis=0))


def _discriminants(coordinates: np.ndarray, others: np.ndarray, labels: np.ndarray, train: np.ndarray) -> np.ndarray:
    """(n, groups), with equal priors. What the other columns explain is taken out, as the training cases tell it."""
    rest = coordinates - others @ np.linalg.lstsq(others[train], coordinates[train])[0]
    members = labels[train] == np.arange(labels.max() + 1)[:, None]
    means = members @ rest[train] / np.maximum(members.sum(axis=1, keepdims=True), 1)
    directions = np.linalg.solve(_shrunk_scatter(rest[train] - means[labels[train]]), means.T)
    return rest @ directions - dot(means, directions.T) / 2


def _shrunk_scatter(rows: np.ndarray) -> np.ndarray:
    """The estimator of Ledoit and Wolf."""
    scatter = rows.T @ rows / len(rows)
    target = (np.trace(scatter) / len(scatter) + 1e-18) * np.eye(len(scatter))
    noise = ((dot(rows, rows) ** 2).mean() - (scatter**2).sum()) / len(rows)
    share = np.clip(noise / (((scatter - target) ** 2).sum() + 1e-300), LEAST_SHRINKAGE, 1)
    return (1 - share) * scatter + share * target


def _auc(scores: np.ndarray, labels: np.ndarray) -> float:
    return float(np.sign(scores[labels == 1, None] - scores[labels == 0]).mean() + 1) / 2
