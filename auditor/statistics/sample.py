"""The nodes that are measured, and the rates that each criterion compares."""

from dataclasses import dataclass, replace

import numpy as np

from auditor.graph.graph import NONE
from auditor.results.findings import RateKind


@dataclass(frozen=True)
class RateOf:
    """One kind of rate, for one class. Accuracy has no class."""

    kind: RateKind
    label: int = NONE

    def population(self, labels: np.ndarray) -> np.ndarray:
        if self.kind in ("tpr", "fpr"):
            return (labels == self.label) == (self.kind == "tpr")
        return np.ones(len(labels), dtype=bool)

    def counted(self, labels: np.ndarray) -> np.ndarray:
        """The decision that counts towards the rate, for each node."""
        return labels if self.kind == "accuracy" else np.full(len(labels), self.label)


def rates_of(metric: str, classes: int, favourable: int | None) -> list[RateOf]:
    """For the favourable class if there is one, else for every class."""
    if metric == "accuracy_gap":
        return [RateOf("accuracy")]
    kinds: dict[str, list[RateKind]] = {
        "equal_opportunity": ["tpr"],
        "equalized_odds": ["tpr", "fpr"],
    }
    labels = range(classes) if favourable is None else [favourable]
    return [RateOf(kind, label) for kind in kinds.get(metric, ["selection"]) for label in labels]


@dataclass(frozen=True, eq=False)
class Sample:
    """One entry for each measured node. A node whose group is NONE is outside every comparison."""

    labels: np.ndarray
    decisions: np.ndarray
    probabilities: np.ndarray | None
    groups: np.ndarray
    clusters: np.ndarray
    names: list[str]
    classes: list[str]
    favourable: int | None

    def rates(self, metric: str) -> list[RateOf]:
        return rates_of(metric, len(self.classes), self.favourable)

    def tally(self, rate: RateOf) -> tuple[np.ndarray, np.ndarray]:
        """The rate's numerator and denominator in each (cluster, group)."""
        inside = rate.population(self.labels) & (self.groups != NONE)
        hit = self.decisions == rate.counted(self.labels)
        shape = (int(self.clusters.max(initial=0)) + 1, len(self.names))
        cells = self.clusters * shape[1] + self.groups
        counts, totals = (
            np.bincount(cells[chosen], minlength=shape[0] * shape[1]).reshape(shape)
            for chosen in (inside & hit, inside)
        )
        return counts, totals

    def means(self, rate: RateOf, *, of_scores: bool = False) -> np.ndarray:
        """Each group's rate, or its mean probability, with NaN for a group that has nobody."""
        inside = np.flatnonzero(rate.population(self.labels) & (self.groups != NONE))
        counted = rate.counted(self.labels)[inside]
        if of_scores and self.probabilities is not None:
            values = self.probabilities[inside, counted]
        else:
            values = self.decisions[inside] == counted
        groups, size = self.groups[inside], len(self.names)
        with np.errstate(invalid="ignore"):
            return np.bincount(groups, values, size) / np.bincount(groups, minlength=size)

    def unclustered(self) -> "Sample":
        return replace(self, clusters=np.zeros(len(self.labels), dtype=int))
