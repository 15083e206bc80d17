"""Changes between two models on the same people, by a paired bootstrap of them and of clusters."""

import functools
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from auditor.measures.classification import ACCURACY_GAP
from auditor.measures.measure import Measure
from auditor.results.findings import Change
from auditor.statistics import intervals
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.pairs import widest_gaps

DRAWS = 1000
RANDOM_BLOCKS = 400

# From numerators and denominators of shape (draws, rates, strata, groups) to a value for each draw.
Statistic = Callable[[np.ndarray, np.ndarray], np.ndarray]


def criterion_change(
    before: ClassRows, after: ClassRows, measure: Measure, seed: int
) -> Change | None:
    """The criterion's value after, less its value before. None where either is undefined."""

    def value(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
        gaps = widest_gaps(counts, totals, before.contrast(measure))
        return measure.as_gap(np.fmax.reduce(gaps, axis=-1))

    return _paired(before, after, measure, value, seed)


def accuracy_change(before: ClassRows, after: ClassRows, seed: int) -> Change | None:
    """Accuracy after, less accuracy before. None without true outcomes."""

    def value(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return (counts / totals)[:, 0, 0, 0]

    return _paired(
        before.labelled().ungrouped(), after.labelled().ungrouped(), ACCURACY_GAP, value, seed
    )


def resampled(tallies: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Tallies of shape (2, units, ...) summed under weights of shape (draws, units)."""
    return np.stack([np.tensordot(weights, each, 1) for each in tallies])


@functools.lru_cache(maxsize=8)
def _resamples(count: int, seed: int) -> np.ndarray:
    """(draws, units): how often each unit is drawn."""
    return (
        np.random.default_rng([seed, count])
        .multinomial(count, np.full(count, 1 / count), DRAWS)
        .astype(float)
    )


def _paired(
    before: ClassRows, after: ClassRows, measure: Measure, statistic: Statistic, seed: int
) -> Change | None:
    if not len(before):
        return None

    def tallies(units: np.ndarray) -> list[np.ndarray]:
        both = [replace(each, clusters=units).tallies(measure) for each in (before, after)]
        strata = max(each.shape[3] for each in both)
        return [np.pad(t, ((0, 0), (0, 0), (0, 0), (0, strata - t.shape[3]), (0, 0))) for t in both]

    def change(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            return statistic(*new) - statistic(*old)

    random = np.random.default_rng(seed)
    # Random blocks stand for single people: the same variance, at a cost that does not grow.
    # A tally's entries are no single people, but its clusters are such blocks already.
    clusters = np.unique(before.clusters, return_inverse=True)[1]
    singles = before.copies is None
    by_block = tallies(random.permutation(len(before)) % RANDOM_BLOCKS if singles else clusters)
    old, new = (each.sum(axis=1, keepdims=True) for each in by_block)
    if np.isnan(value := float(change(old, new)[0])):
        return None
    low = high = value
    for by_unit in (by_block, tallies(clusters)):
        weights = _resamples(by_unit[0].shape[1], seed)
        drawn = change(*(resampled(each, weights) for each in by_unit))
        if len(drawn := drawn[~np.isnan(drawn)]):
            # A worst case is biased in resamples, so the percentiles alone can be too kind.
            half = intervals.Z * drawn.std()
            low = min(low, value - half, np.quantile(drawn, intervals.ALPHA / 2))
            high = max(high, value + half, np.quantile(drawn, 1 - intervals.ALPHA / 2))
    # A bootstrap of a few changed decisions is too sure, so zero goes only if swaps reject it too.
    swaps = random.integers(2, size=(DRAWS, by_block[0].shape[1]), dtype=bool).astype(float)
    moved = resampled(by_block[1] - by_block[0], swaps)
    as_large = np.abs(change(old + moved, new - moved)) >= abs(value) - 1e-12
    if as_large.mean() > intervals.ALPHA:
        low = min(low, 0)
        high = max(high, 0)
    return Change(value=value, interval=(max(float(low), -1), min(float(high), 1)))
