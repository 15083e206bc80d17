"""Changes between two models on the same nodes, by a paired bootstrap of nodes and of clusters."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from auditor.results.findings import Change
from auditor.statistics import intervals
from auditor.statistics.gaps import worst_case
from auditor.statistics.sample import Sample

DRAWS = 1000
RANDOM_BLOCKS = 400

Tally = Callable[[np.ndarray], np.ndarray]  # each node's unit → (before, after, totals) by unit
Statistic = Callable[[np.ndarray], np.ndarray]  # rates for each draw → a value for each draw


def criterion_change(before: Sample, after: Sample, metric: str, seed: int) -> Change | None:
    def tally(units: np.ndarray) -> np.ndarray:
        (old, totals), (new, _) = (
            np.stack([replace(each, clusters=units).tally(r) for r in each.rates(metric)], axis=2)
            for each in (before, after)
        )
        return np.stack([old, new, totals])

    statistic = partial(worst_case, of_ratio=metric == "impact_ratio")
    return _paired(tally, statistic, before.clusters, seed)


def accuracy_change(
    right_before: np.ndarray, right_after: np.ndarray, clusters: np.ndarray, seed: int
) -> Change:
    def tally(units: np.ndarray) -> np.ndarray:
        return np.stack([np.bincount(units, each) for each in (right_before, right_after, None)])

    result = _paired(tally, np.asarray, clusters, seed)
    assert result is not None  # every resample holds a node
    return result


def _paired(tally: Tally, statistic: Statistic, clusters: np.ndarray, seed: int) -> Change | None:
    def change(old: np.ndarray, new: np.ndarray, totals: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return statistic(new / totals) - statistic(old / totals)

    random = np.random.default_rng(seed)
    # Random blocks stand for single nodes: the same variance, at a cost that does not grow.
    by_block = tally(random.permutation(len(clusters)) % RANDOM_BLOCKS)
    old, new, totals = by_block.sum(axis=1, keepdims=True)
    if np.isnan(value := float(change(old, new, totals)[0])):
        return None
    low = high = value
    for tallies in (by_block, tally(np.unique(clusters, return_inverse=True)[1])):
        count = tallies.shape[1]
        weights = random.multinomial(count, np.full(count, 1 / count), DRAWS).astype(float)
        drawn = change(*(np.tensordot(weights, each, 1) for each in tallies))
        if len(drawn := drawn[~np.isnan(drawn)]):
            # A worst case is biased in resamples, so the percentiles alone can be too kind.
            half = intervals.Z * drawn.std()
            low = min(low, value - half, np.quantile(drawn, intervals.ALPHA / 2))
            high = max(high, value + half, np.quantile(drawn, 1 - intervals.ALPHA / 2))
    # A bootstrap of a few changed decisions is too sure, so zero goes only if swaps reject it too.
    swaps = random.integers(2, size=(DRAWS, by_block.shape[1])).astype(float)
    moved = np.tensordot(swaps, by_block[1] - by_block[0], 1)
    as_large = np.abs(change(old + moved, new - moved, totals)) >= abs(value) - 1e-12
    if as_large.mean() > intervals.ALPHA:
        low, high = min(low, 0), max(high, 0)
    return Change(value=value, interval=(max(float(low), -1), min(float(high), 1)))
