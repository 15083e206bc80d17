"""Score intervals for a rate, a difference and a ratio. All take arrays of counts."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

from auditor.results.findings import Rate

ALPHA = 0.05
Z = float(ndtri(1 - ALPHA / 2))
LEAST_DEGREES_OF_FREEDOM = 5
Bounds = tuple[np.ndarray, np.ndarray]


def wilson(count: np.ndarray, total: np.ndarray, z: ArrayLike = Z) -> Bounds:
    count = np.minimum(count, total)  # sums of weights can pass it by a rounding error
    square = np.square(z)
    centre = (count + square / 2) / (total + square)
    half = np.sqrt(square * (count * (total - count) / total + square / 4)) / (total + square)
    return np.where(count == 0, 0, centre - half), np.where(count == total, 1, centre + half)


def rate(count: int, total: int, reason: str = "there are no such cases") -> Rate:
    """A rate with Wilson's interval, which takes its cases as independent."""
    count = int(count)
    total = int(total)
    if not total:
        return Rate(count=0, total=0, value=None, interval=None, reason=reason)
    low, high = wilson(np.array(count), np.array(total))
    return Rate(count=count, total=total, value=count / total, interval=(float(low), float(high)))


def newcombe(
    k1: np.ndarray, n1: np.ndarray, k2: np.ndarray, n2: np.ndarray, z: ArrayLike
) -> Bounds:
    """For k1/n1 − k2/n2 (Newcombe 1998, method 10)."""
    p1 = k1 / n1
    p2 = k2 / n2
    low1, high1 = wilson(k1, n1, z)
    low2, high2 = wilson(k2, n2, z)
    return p1 - p2 - np.hypot(p1 - low1, high2 - p2), p1 - p2 + np.hypot(high1 - p1, p2 - low2)


def koopman(k1: np.ndarray, n1: np.ndarray, k2: np.ndarray, n2: np.ndarray, z: ArrayLike) -> Bounds:
    """For (k1/n1) / (k2/n2) (Koopman 1984), by bisection on the score statistic."""
    size = 4 * (n1 + n2)
    count = k1 + k2
    first = k1 / n1

    def score(ratio: np.ndarray) -> np.ndarray:
        b = n1 * ratio + k1 + n2 + k2 * ratio
        root = np.sqrt(np.maximum(b * b - size * ratio * count, 0))
        p2 = 2 * count / (b + root)  # the likeliest rate, given the ratio
        p1 = ratio * p2
        variance = p1 * (1 - p1) / n1 + ratio**2 * p2 * (1 - p2) / n2
        return (first - ratio * k2 / n2) / np.sqrt(np.maximum(variance, 1e-300))

    level = np.broadcast_arrays(z, k1)[0]
    levels = np.stack([level, -level])  # both ends are sought at once
    logs = np.full(levels.shape, -25.0)
    for step in 25 / 2.0 ** np.arange(45):
        logs += step * (score(np.exp(logs + step)) > levels)
    low, high = np.exp(logs)
    return np.where(k1 == 0, 0, low), high


def critical_values(
    counts: np.ndarray, totals: np.ndarray, alpha: float, *, of_ratio: bool
) -> np.ndarray:
    """A z for each pair of groups, widened where clusters vary more than independent nodes would.

    `counts` and `totals` are (clusters, groups), no group empty. Stretching z by the root of the
    design effect is the same as shrinking the sample to its effective size, and the intervals are
    nested, so the larger z gives the wider of the independent and the cluster-based interval.
    """
    return _critical_values(counts, totals, alpha, of_ratio)[:-1, :-1]


def own_critical_values(counts: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """A z for each group's own 95% interval, widened in the same way."""
    z = _critical_values(counts, totals, ALPHA, of_ratio=False)[:-1, -1]
    return Z * np.sqrt(design_effect((z / Z) ** 2, np.inf))


def design_effect(seen: Any, freedom: Any) -> Any:
    """How many times the independent variance to allow, where the clusters show `seen` times.

    Clusters cut through communities, so they show only about half of the excess. A quarter of its
    standard error is first put down to chance.
    """
    return 1 + 2 * np.maximum(seen - 1 - np.sqrt(2 / freedom) / 4, 0)


def degrees_of_freedom(totals: np.ndarray) -> np.ndarray:
    """For each pair of groups (Satterthwaite): a rate that rests on few clusters has few.

    `totals` is (..., clusters, groups), and the result (..., groups, groups).
    """
    shares = (totals / np.maximum(totals.sum(axis=-2, keepdims=True), 1e-300)) ** 2
    overlap = shares.swapaxes(-1, -2) @ shares
    mass = shares.sum(axis=-2, keepdims=True)
    own = overlap.diagonal(axis1=-2, axis2=-1)[..., None]
    spread = own + own.swapaxes(-1, -2) + 2 * overlap
    freedom = (mass + mass.swapaxes(-1, -2)) ** 2 / np.maximum(spread, 1e-300) - 1
    return np.maximum(freedom, LEAST_DEGREES_OF_FREEDOM)


def _critical_values(
    counts: np.ndarray, totals: np.ndarray, alpha: float, of_ratio: bool
) -> np.ndarray:
    """For each pair of groups, with a last group added that has no error at all."""

    def padded(values: np.ndarray) -> np.ndarray:
        return np.concatenate([values, np.zeros_like(values[..., :1])], axis=-1)

    sizes = totals.sum(axis=0)
    rates = np.clip(counts.sum(axis=0) / sizes, 0, 1)
    scale = 1 / np.maximum(rates, 1e-12) if of_ratio else 1
    clustered = _squared_distances(padded((counts - rates * totals) / sizes * scale))
    variances = padded(rates * (1 - rates) / sizes * scale**2)
    independent = np.add.outer(variances, variances)
    clustered = np.where(independent > 0, clustered, 0)
    independent = np.maximum(independent, 1e-300)
    freedom = degrees_of_freedom(padded(totals))
    effect = np.maximum(clustered, 0) / independent * (freedom + 1) / freedom
    # A group that sits in one or two clusters cannot show how clusters vary, but the others can.
    exposure = padded(totals / sizes * np.sqrt(rates * (1 - rates)) * scale)
    correlation = _correlation(counts - rates * totals, totals, rates)
    borrowed = 1 + correlation * (_squared_distances(exposure) / independent - 1)
    return np.maximum(
        ndtri(1 - alpha / 2) * np.sqrt(np.maximum(borrowed, 1)),
        stdtrit(freedom, 1 - alpha / 2) * np.sqrt(effect),
    )


def _squared_distances(columns: np.ndarray) -> np.ndarray:
    products = columns.T @ columns
    return np.add.outer(products.diagonal(), products.diagonal()) - 2 * products


def _correlation(residuals: np.ndarray, totals: np.ndarray, rates: np.ndarray) -> float:
    """Between two nodes of one cluster, by the method of moments over all groups."""
    filled = totals.any(axis=1)
    residuals = residuals[filled]
    totals = totals[filled]
    variances = rates * (1 - rates)
    sizes = totals.sum(axis=1)
    alone = totals @ variances
    possible = (((totals @ np.sqrt(variances)) ** 2 - alone) / sizes).sum()
    excess = ((residuals.sum(axis=1) ** 2 - alone) / sizes).sum()
    return float(np.clip(excess / possible, 0, 1)) if possible > 1e-12 else 0.0
