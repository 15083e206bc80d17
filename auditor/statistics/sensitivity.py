"""The primary finding under other thresholds and cut-offs, and with unknown groups filled in."""

from dataclasses import replace

import numpy as np

from auditor.graph.graph import NONE
from auditor.graph.groups import Grouping, by_degree
from auditor.results.findings import UnknownBounds, Variation
from auditor.spec.schema import Criterion
from auditor.statistics.findings import assess
from auditor.statistics.gaps import criterion_value
from auditor.statistics.sample import Sample

QUANTILES = (0.2, 0.35, 0.5, 0.65, 0.8)
CUTOFFS = (0.3, 0.4, 0.5, 0.6, 0.7)


def over_thresholds(
    sample: Sample, degree: np.ndarray, nodes: np.ndarray, used: float, criterion: Criterion
) -> list[Variation]:
    thresholds = {used, *map(float, np.quantile(degree, QUANTILES, method="lower"))}
    variations = []
    for threshold in sorted(value for value in thresholds if value < degree.max()):
        grouping = by_degree(degree, threshold)
        regrouped = replace(sample, groups=grouping.codes[nodes], names=grouping.names)
        finding = assess(regrouped, "degree", criterion, "submitted")
        variations.append(Variation(setting=threshold, used=threshold == used, finding=finding))
    return variations


def over_cutoffs(
    sample: Sample, grouping: Grouping, score_class: int, used: float, criterion: Criterion
) -> list[Variation]:
    if sample.probabilities is None or len(sample.classes) != 2:
        return []
    variations = []
    for cutoff in sorted({used, *CUTOFFS}):
        decisions = np.where(
            sample.probabilities[:, score_class] >= cutoff, score_class, 1 - score_class
        )
        finding = assess(replace(sample, decisions=decisions), grouping.key, criterion, "submitted")
        same = cutoff == used and bool((decisions == sample.decisions).all())
        variations.append(Variation(setting=cutoff, used=same, finding=finding))
    return variations


def unknown_bounds(sample: Sample, grouping: Grouping, metric: str) -> UnknownBounds | None:
    """No way of assigning the unknown nodes to groups gives a value outside these."""
    unknown = sample.groups == NONE
    if not unknown.any() or criterion_value(sample, metric) is None:
        return None
    of_ratio = metric == "impact_ratio"

    def gap(higher: np.ndarray, lower: np.ndarray) -> float:
        with np.errstate(invalid="ignore", divide="ignore"):
            gaps = 1 - lower[None] / higher[:, None] if of_ratio else higher[:, None] - lower[None]
        np.fill_diagonal(gaps, 0)
        return float(np.nanmax(gaps))

    best = worst = 0.0
    for rate in sample.rates(metric):
        counts, totals = (part.sum(axis=0) for part in sample.tally(rate))
        hit = (sample.decisions == rate.counted(sample.labels))[
            unknown & rate.population(sample.labels)
        ]
        with np.errstate(invalid="ignore"):
            raised, lowered = (
                (counts + hit.sum()) / (totals + hit.sum()),
                counts / (totals + (~hit).sum()),
            )
        worst = max(worst, gap(raised, lowered))
        best = max(best, gap(lowered[totals > 0], raised[totals > 0]) if totals.any() else 0)
    best, worst = (1 - best, 1 - worst) if of_ratio else (best, worst)
    return UnknownBounds(grouping=grouping.key, unknown=unknown.sum(), best=best, worst=worst)
