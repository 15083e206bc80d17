"""Evidence that a gap is past its tolerance, which stays valid however often it is looked at.

The evidence is an e-process: likelihood ratios of the periods' estimates, mixed over the size of
the excess and over the period in which it began. By Ville's inequality, it ever reaches 1 / alpha
in at most that share of the runs in which no period's gap is past the tolerance.
"""

import itertools
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from auditor.measures.measure import Measure, RateOf
from auditor.statistics.fitted import Fitted
from auditor.statistics.mean_estimator import MeanEstimator
from auditor.statistics.population import STRAY_GROUP
from auditor.statistics.rows import Rows

EXCESSES = np.array([0.5, 1, 2])  # in tolerances
EXCESS_WEIGHTS = np.array([0.15, 0.7, 0.15])
FROM_THE_START = 0.45  # the prior weight of a gap that was there all along
USUAL_WAIT = 14  # periods, for one that opens later


@dataclass(frozen=True, eq=False)
class Series:
    """One group's lead over another in each period, on the scale where 0 is equal.

    A period that could not be used has no weight. `covariance` allows for clusters that span
    periods. `stretch` turns an excess into one of the criterion's own gap.
    """

    rate: RateOf
    higher: int
    lower: int
    gaps: np.ndarray
    weights: np.ndarray
    variances: np.ndarray
    covariance: np.ndarray
    stretch: float = 1

    @cached_property
    def pooled(self) -> tuple[np.ndarray, np.ndarray]:
        """(first period, last period): the gap over that run, and its variance. NaN for no run."""
        count = len(self.gaps)
        runs = np.triu(np.ones((count, count)))  # row s has the periods from s on
        weights = runs * self.weights
        totals = weights.cumsum(axis=1)
        independent = (weights**2 * self.variances).cumsum(axis=1)
        products = self.covariance * np.outer(self.weights, self.weights)
        added = 2 * (runs @ np.triu(products, 1)) + np.diag(products)
        clustered = (runs * added).cumsum(axis=1)
        totals = np.where(totals > 0, totals, np.nan)
        return (weights * self.gaps).cumsum(axis=1) / totals, np.maximum(
            independent, clustered
        ).clip(1e-300) / totals**2

    def log_ratios(self, tolerance: float) -> np.ndarray:
        """(first period, last period): each start's part in the evidence at each look."""
        gaps, variances = self.pooled
        excesses = (tolerance * EXCESSES)[:, None, None]
        logs = (excesses * (gaps - tolerance) - excesses**2 / 2) / variances
        mixed = logsumexp(np.nan_to_num(logs), axis=0, b=EXCESS_WEIGHTS[:, None, None])
        later = (1 - FROM_THE_START) / USUAL_WAIT * (1 - 1 / USUAL_WAIT) ** np.arange(len(gaps) - 1)
        return mixed + np.log(np.append(FROM_THE_START, later))[:, None]

    def running(self, tolerance: float, alpha: float) -> np.ndarray:
        """(3, periods): the gap so far, between the ends of its confidence sequence (Robbins)."""
        gaps, variances = (each[0] for each in self.pooled)
        spread = variances / tolerance**2
        radius = np.sqrt(variances * (1 + spread) * (np.log(1 + 1 / spread) - 2 * np.log(alpha)))
        return tolerance + self.stretch * (gaps + np.array([[-1], [0], [1]]) * radius - tolerance)


@dataclass(frozen=True)
class Crossing:
    """The series that first raised the alarm, in which period, and the likeliest start."""

    series: Series
    raised: int
    since: int


def first_crossing(every: list[Series], tolerance: float, alpha: float) -> Crossing | None:
    """Returns the first look at which the series together are past what chance allows."""
    if not every:
        return None
    logs = np.array([each.log_ratios(tolerance) for each in every])
    crossed = logsumexp(logs, axis=(0, 1)) - np.log(len(every)) >= -np.log(alpha)
    if not crossed.any():
        return None
    raised = int(crossed.argmax())
    which = int(logsumexp(logs[:, :, raised], axis=1).argmax())
    surest = raised + int(logs[which, :, raised:].max(axis=0).argmax())
    return Crossing(every[which], raised, int(logs[which, : raised + 1, surest].argmax()))


def series_of(
    periods: list[Rows], measure: Measure, tolerance: float, *, cautious: bool = True
) -> list[Series]:
    """Returns one for each rate and each ordered pair of groups that any period can compare.

    Where groups are known by chances alone, `cautious` takes the estimate that understates a gap.
    """
    fits = [
        {each.rate: each for each in MeanEstimator(sample, measure).fitted.values()}
        for sample in periods
    ]
    first = periods[0]
    pairs = first.contrast(measure).pairs(np.arange(len(first.names))).T.tolist()
    rates = first.rates(measure)
    if first.is_mirrored(measure):
        rates = rates[::2]
    clusters = max(int(each.clusters.max(initial=0)) for each in periods) + 1
    found = []
    for rate, pair in itertools.product(rates, pairs):
        for higher, lower in (pair, pair[::-1]):
            own = [
                _look(each.get(rate), higher, lower, measure, tolerance, -(not cautious))
                for each in fits
            ]
            if any(own):
                found.append(_joined(rate, higher, lower, own, clusters))
    return found


@dataclass(frozen=True, eq=False)
class _Look:
    gap: float
    weight: float
    variance: float
    influence: np.ndarray
    clusters: np.ndarray
    stretch: float


def _look(
    fitted: Fitted | None,
    higher: int,
    lower: int,
    measure: Measure,
    tolerance: float,
    estimate: int,
) -> _Look | None:
    both = [higher, lower]
    if fitted is None or fitted.sizes[both].min() < STRAY_GROUP or fitted.inseparable[both].any():
        return None
    means = fitted.estimates[estimate]
    slopes = np.array([1.0, -1.0])
    shift, stretch = 0.0, 1.0
    if measure.is_ratio:  # linear in the means, and equal to the tolerance where the ratio is
        if (usual := fitted.values.mean()) <= 0:
            return None
        slopes = np.array([1 - tolerance, -1]) / usual
        shift, stretch = tolerance, means.means[higher] / usual
    slopes /= fitted.unit
    influence = means.influence[:, both] @ slopes
    floor = slopes @ means.pooled[np.ix_(both, both)] @ slopes
    error = fitted.error(influence, floor, clustered=False)
    variance = error.spread**2 * error.freedom / (error.freedom - 2)
    weight = 1 / (1 / fitted.sizes[both]).sum()
    return _Look(
        shift + slopes @ means.means[both],
        weight,
        variance,
        influence,
        fitted.rows.clusters,
        stretch,
    )


def _joined(
    rate: RateOf, higher: int, lower: int, looks: list[_Look | None], clusters: int
) -> Series:
    gaps, weights, variances, stretches = np.array(
        [
            (each.gap, each.weight, each.variance, each.stretch) if each else (0, 0, 0, 0)
            for each in looks
        ],
        dtype=float,
    ).T
    by_cluster = np.array(
        [
            np.bincount(each.clusters, each.influence, clusters) if each else np.zeros(clusters)
            for each in looks
        ]
    )
    stretch = 1 / max(np.average(stretches, weights=weights), 1e-9)
    return Series(rate, higher, lower, gaps, weights, variances, by_cluster @ by_cluster.T, stretch)
