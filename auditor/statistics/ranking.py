"""How well scores tell outcomes apart. Each function takes people whose outcomes are all known."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from auditor.results.record import Interval
from auditor.statistics import copies as tallied
from auditor.statistics import intervals
from auditor.statistics.class_rows import ClassRows


@dataclass(frozen=True, eq=False)
class Skill:
    """A score of a model, its level by chance, and each person's influence on it.

    `least_cases` is the size of the rarest class, which limits how sure the score can be.
    """

    value: float
    chance: float
    influence: np.ndarray
    least_cases: int

    def interval(self, sample: ClassRows) -> Interval:
        """Wilson's, at the sample size that the variance implies, allowing for clusters."""
        squares = self.influence**2 / sample.people
        by_cluster = np.bincount(sample.clusters, self.influence)
        shares = np.bincount(sample.clusters, squares)
        freedom = max(
            shares.sum() ** 2 / max(shares @ shares, 1e-300), intervals.LEAST_DEGREES_OF_FREEDOM
        )
        alone = squares.sum()
        variance = alone * intervals.design_effect(
            by_cluster @ by_cluster / max(alone, 1e-300), np.inf
        )
        size = float(self.least_cases)
        if variance > 1e-18 and 0 < self.value < 1:
            size = float(self.value * (1 - self.value) / variance)
        z = stdtrit(freedom, 1 - intervals.ALPHA / 2)
        low, high = intervals.wilson(np.array(self.value * size), np.array(size), z)
        return float(low), float(high)


def _present(sample: ClassRows) -> np.ndarray:
    return np.flatnonzero(np.bincount(sample.labels, sample.weight))


def _rarest(sample: ClassRows) -> int:
    return int(tallied.counts(sample.labels, sample.copies)[_present(sample)].min())


def _positive(sample: ClassRows) -> int:
    return 1 if sample.favourable is None else sample.favourable


def auc_skill(sample: ClassRows) -> Skill | None:
    """The mean over classes of each one's AUC against the rest, with DeLong's influences."""
    present = _present(sample)
    if sample.probabilities is None or len(present) < 2:
        return None
    labels = present[-1:] if len(sample.classes) == 2 else present
    weights = sample.weight
    values = []
    influence = np.zeros(len(sample))
    for label in labels:
        inside = sample.labels == label
        ranks = np.unique(sample.probabilities[:, label], return_inverse=True)[1]
        own = weights * inside / (weights @ inside)
        rest = weights * ~inside / (weights @ ~inside)
        beats = _share_below(ranks, rest)
        beaten_by = 1 - _share_below(ranks, own)
        values.append(own @ beats)
        influence += own * (beats - values[-1]) + rest * (beaten_by - values[-1])
    value = float(np.clip(np.mean(values), 0, 1))
    return Skill(value, 0.5, influence / len(labels), _rarest(sample))


def _share_below(ranks: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """For each person, the share with a lower score. Ties count half."""
    at_rank = np.bincount(ranks, shares)
    return (np.cumsum(at_rank) - at_rank / 2)[ranks]


def balanced_accuracy_skill(sample: ClassRows) -> Skill | None:
    """The mean over classes of the share of each that is decided rightly."""
    present = _present(sample)
    if len(present) < 2:
        return None
    weights = sample.weight
    right = sample.labels == sample.decisions
    shares = weights / np.maximum(np.bincount(sample.labels, weights), 1e-300)[sample.labels]
    recalls = np.bincount(sample.labels, shares * right)
    influence = shares * (right - recalls[sample.labels]) / len(present)
    value = float(np.clip(recalls[present].mean(), 0, 1))
    return Skill(value, 1 / len(present), influence, _rarest(sample))


def auc(sample: ClassRows) -> float | None:
    skill = auc_skill(sample)
    return skill.value if skill else None


def balanced_accuracy(sample: ClassRows) -> float | None:
    skill = balanced_accuracy_skill(sample)
    return skill.value if skill else None


def rarer_class(sample: ClassRows) -> int | None:
    """Of two classes, the one that fewer people have. None if there are more."""
    if len(sample.classes) != 2:
        return None
    known = sample.labelled()
    first, second = np.bincount(known.labels, known.weights, 2)
    return int(second <= first)


def average_precision(sample: ClassRows, of_class: int | None) -> float | None:
    """For one class, or else the mean over them all."""
    present = _present(sample)
    if sample.probabilities is None or len(present) < 2:
        return None
    values = []
    for label in present if of_class is None else [of_class]:
        ranks = np.unique(-sample.probabilities[:, label], return_inverse=True)[1]
        found = np.bincount(ranks, sample.weight * (sample.labels == label))
        seen = np.maximum(np.cumsum(np.bincount(ranks, sample.weight)), 1e-300)
        values.append(found @ (np.cumsum(found) / seen) / found.sum())
    return float(np.mean(values)) if values else None


def ndcg(sample: ClassRows) -> float | None:
    """How well the positives are ranked, rows unweighted. Tied scores share their mean gain."""
    if sample.probabilities is None or len(sample.classes) != 2 or sample.copies is not None:
        return None
    relevant = sample.labels == _positive(sample)
    if not relevant.any():
        return None
    scores = sample.probabilities[:, _positive(sample)]
    _, tie, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    discounts = 1 / np.log2(np.arange(len(relevant)) + 2)
    gains = np.repeat(np.bincount(tie, relevant) / sizes, sizes)
    return float(gains @ discounts / discounts[: relevant.sum()].sum())


def auc_of(values: np.ndarray, members: np.ndarray) -> float:
    """Returns how well the values tell the members from the rest, in the stronger direction."""
    others = np.sort(values[~members])
    inside = values[members]
    below = np.searchsorted(others, inside, "left") + np.searchsorted(others, inside, "right")
    auc = float(below.mean() / 2 / len(others))
    return max(auc, 1 - auc)
