"""Changes between two models on the same nodes, by a paired bootstrap of nodes and of clusters."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from auditor.fairness import intervals
from auditor.fairness.gaps import worst_case
from auditor.fairness.sample import Sample
from auditor.results.findings import Change

DRAWS = 1000
RANDOM_BLOCKS = 400


def criterion_change(before: Sample, after: Sample, metric: str, seed: int) -> Change | None:
    def value(sample: Sample, weights: np.ndarray) -> np.ndarray:
        tallies = (sample.tally(rate) for rate in sample.rates(metric))
        with np.errstate(invalid="ignore"):
            means = [(weights @ counts) / (weights @ totals) for counts, totals in tallies]
        return worst_case(np.stack(means, axis=1), of_ratio=metric == "impact_ratio")

    def change(units: np.ndarray, weights: np.ndarray) -> np.ndarray:
        old, new = (value(replace(sample, clusters=units), weights) for sample in (before, after))
        return new - old

    return _bootstrap(change, before.clusters, seed)


def accuracy_change(
    right_before: np.ndarray, right_after: np.ndarray, clusters: np.ndarray, seed: int
) -> Change:
    gains = right_after.astype(float) - right_before

    def change(units: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return (weights @ np.bincount(units, gains)) / (weights @ np.bincount(units))

    result = _bootstrap(change, clusters, seed)
    assert result is not None  # every resample holds a node
    return result


def _bootstrap(
    change: Callable[[np.ndarray, np.ndarray], np.ndarray], clusters: np.ndarray, seed: int
) -> Change | None:
    """`change` maps each node's unit and (draws, units) multiplicities to a value for each draw."""
    random = np.random.default_rng(seed)
    # Random blocks stand for single nodes: the same variance, at a cost that does not grow.
    blocks = random.permutation(len(clusters)) % RANDOM_BLOCKS
    value = float(change(blocks, np.ones((1, blocks.max() + 1)))[0])
    if np.isnan(value):
        return None
    low = high = value
    for units in (blocks, np.unique(clusters, return_inverse=True)[1]):
        count = units.max() + 1
        weights = random.multinomial(count, np.full(count, 1 / count), DRAWS).astype(float)
        drawn = change(units, weights)
        if len(drawn := drawn[~np.isnan(drawn)]):
            # A worst case is biased in resamples, so the percentiles alone can be too kind.
            half = intervals.Z * drawn.std()
            low = min(low, value - half, np.quantile(drawn, intervals.ALPHA / 2))
            high = max(high, value + half, np.quantile(drawn, 1 - intervals.ALPHA / 2))
    return Change(value=value, interval=(max(float(low), -1), min(float(high), 1)))
