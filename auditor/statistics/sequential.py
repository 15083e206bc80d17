"""Evidence that a gap is past its tolerance, which stays valid however often it is looked at.

The evidence is an e-process: likelihood ratios of the periods' estimates, mixed over the size of
the excess and over the period in which it began. By Ville's inequality, it ever reaches 1 / alpha
in at most that share of the runs in which no period's gap is past the tolerance.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import sparse

from auditor.measures.measure import Measure, RateOf
from auditor.statistics.fitted import Fitted
from auditor.statistics.group_means import of_contrasts
from auditor.statistics.mean_estimator import MeanEstimator
from auditor.statistics.population import STRAY_GROUP
from auditor.statistics.rows import Rows

# In tolerances. A gap is shown only if it passes half of one of these, so they reach far down.
EXCESSES = np.array([1 / 512, 1 / 128, 1 / 32, 1 / 8, 1 / 4, 1 / 2, 1, 2])
EXCESS_WEIGHTS = np.array([0.01, 0.02, 0.04, 0.06, 0.07, 0.15, 0.52, 0.13])
FROM_THE_START = 0.45  # the prior weight of a gap that was there all along
USUAL_WAIT = 14  # periods, for one that opens later


@dataclass(frozen=True, eq=False)
class Series:
    """One group's lead over another in each period, on the scale where 0 is equal.

    A period that could not be used has no weight. `covariance` allows for clusters that span
    periods, and is made only when needed, as there can be thousands of series.
    `stretch` turns an excess into one of the criterion's own gap.
    """

    rate: RateOf
    higher: int
    lower: int
    gaps: np.ndarray
    weights: np.ndarray
    variances: np.ndarray
    covariance: Callable[[], np.ndarray]
    stretch: float = 1

    def pooled(self, starts: int) -> tuple[np.ndarray, np.ndarray]:
        """(first period, last period): the gap over that run, and its variance. NaN for no run."""
        count = len(self.gaps)
        runs = np.arange(starts)[:, None] <= np.arange(count)  # row s has the periods from s on
        weights = runs * self.weights
        totals = weights.cumsum(axis=1)
        totals[totals == 0] = np.nan
        independent = (weights**2 * self.variances).cumsum(axis=1)
        products = self.covariance() * np.outer(self.weights, self.weights)
        with_earlier = np.triu(products, 1)[::-1].cumsum(axis=0)[::-1][:starts]
        clustered = (runs * (2 * with_earlier + np.diag(products))).cumsum(axis=1)
        variances = np.maximum(independent, clustered).clip(1e-300) / totals**2
        return (weights * self.gaps).cumsum(axis=1) / totals, variances

    @cached_property
    def _so_far(self) -> np.ndarray:
        return np.vstack(self.pooled(1))

    def log_ratios(self, tolerance: float) -> np.ndarray:
        """(first period, last period): each start's part in the evidence at each look."""
        gaps, variances = self.pooled(len(self.gaps))
        is_run = ~np.isnan(gaps)
        excesses = (tolerance * EXCESSES)[:, None]
        logs = (excesses * (gaps[is_run] - tolerance) - excesses**2 / 2) / variances[is_run]
        mixed = np.zeros(gaps.shape)
        mixed[is_run] = _log_sum(logs + np.log(EXCESS_WEIGHTS)[:, None])
        later = (1 - FROM_THE_START) / USUAL_WAIT * (1 - 1 / USUAL_WAIT) ** np.arange(len(gaps) - 1)
        return mixed + np.log(np.append(FROM_THE_START, later))[:, None]

    def running(self, tolerance: float, alpha: float) -> np.ndarray:
        """(3, periods): the gap so far, between the ends of its confidence sequence (Robbins)."""
        gaps, variances = self._so_far
        spread = variances / tolerance**2
        radius = np.sqrt(variances * (1 + spread) * (np.log(1 + 1 / spread) - 2 * np.log(alpha)))
        return tolerance + self.stretch * (gaps + np.array([[-1], [0], [1]]) * radius - tolerance)


def _log_sum(logs: np.ndarray) -> np.ndarray:
    """Returns the logarithm of each column's sum, given its terms' logarithms."""
    most = logs.max(axis=0)
    return most + np.log(np.exp((logs - most).clip(-100)).sum(axis=0))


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
    evidence = np.array([_log_sum(each.log_ratios(tolerance)) for each in every])
    crossed = _log_sum(evidence) - np.log(len(every)) >= -np.log(alpha)
    if not crossed.any():
        return None
    raised = int(crossed.argmax())
    series = every[int(evidence[:, raised].argmax())]
    logs = series.log_ratios(tolerance)
    surest = raised + int(logs[:, raised:].max(axis=0).argmax())
    return Crossing(series, raised, int(logs[: raised + 1, surest].argmax()))


def series_of(
    periods: list[Rows], measure: Measure, tolerance: float, *, cautious: bool = True
) -> list[Series]:
    """Returns one for each rate and each ordered pair of groups that any period can compare.

    Where groups are known by chances alone, `cautious` takes the estimate that understates a gap.
    """
    first = periods[0]
    pairs = first.contrast(measure).pairs(np.arange(len(first.names))).T
    ordered = np.stack([pairs, pairs[:, ::-1]], axis=1).reshape(-1, 2)
    rates = list(enumerate(first.rates(measure)))
    found: list[Series] = []
    for at, rate in rates[::2] if first.is_mirrored(measure) else rates:
        fits = (MeanEstimator(rows, measure).fit(at) for rows in periods)
        looks = [_Look.of(each, ordered, tolerance, -(not cautious)) for each in fits]
        found += _joined(rate, ordered, looks, len(first.names))
    return found


@dataclass(frozen=True, eq=False)
class _Look:
    """One period. `figures` is (5, pairs): gap, weight, variance, clustered variance and stretch.

    A pair's gap is its two means times the `slopes`. `errors` is (clusters, groups): each of the
    `clusters`' part in the errors of the means.
    """

    figures: np.ndarray
    slopes: np.ndarray
    clusters: np.ndarray
    errors: sparse.csc_array

    @classmethod
    def of(
        cls, fitted: Fitted | None, pairs: np.ndarray, tolerance: float, estimate: int
    ) -> "_Look | None":
        if fitted is None:
            return None
        means = fitted.estimates[estimate]
        slopes = np.array([1.0, -1.0])
        shift, stretch = 0.0, np.ones(len(pairs))
        if fitted.measure.is_ratio:  # linear in the means, and at the tolerance where the ratio is
            if (usual := fitted.values.mean()) <= 0:
                return None
            slopes = np.array([1 - tolerance, -1]) / usual
            shift, stretch = tolerance, means.means[pairs[:, 0]] / usual
        slopes /= fitted.unit
        clusters, codes = np.unique(fitted.rows.clusters, return_inverse=True)
        members = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
        errors = members @ means.influence
        sizes = fitted.sizes[pairs]
        figures = [
            shift + means.means[pairs] @ slopes,
            1 / (1 / sizes.clip(1e-300)).sum(axis=1),
            fitted.independent_variances(means, pairs, slopes),
            of_contrasts(errors.T @ errors, pairs, slopes),
            stretch,
        ]
        usable = (sizes.min(axis=1) >= STRAY_GROUP) & ~fitted.inseparable[pairs].any(axis=1)
        errors[np.abs(errors) < 1e-12 * np.abs(errors).max()] = 0
        return cls(np.where(usable, figures, 0), slopes, clusters, sparse.csc_array(errors))


def _joined(
    rate: RateOf, pairs: np.ndarray, looks: list[_Look | None], groups: int
) -> Iterator[Series]:
    """Yields the series of each pair that some period could compare."""
    if not any(looks):
        return
    figures = np.stack([each.figures if each else np.zeros((5, len(pairs))) for each in looks], -1)
    slopes = np.array([each.slopes if each else np.zeros(2) for each in looks])
    errors = _across_periods(looks, groups)
    as_higher, as_lower = ([sparse.diags_array(own) @ each for each in errors] for own in slopes.T)
    for at, (higher, lower) in enumerate(pairs.tolist()):
        gaps, weights, variances, clustered, stretches = figures[:, at]
        if weights.any():
            covariance = partial(_covariance, as_higher[higher], as_lower[lower], clustered)
            stretch = 1 / max(np.average(stretches, weights=weights), 1e-9)
            yield Series(rate, higher, lower, gaps, weights, variances, covariance, stretch)


def _across_periods(looks: list[_Look | None], groups: int) -> list[sparse.csr_array]:
    """Returns each group's (periods, clusters) of errors, for the clusters in several periods."""
    periods, clusters, owners, values = [], [], [], []
    for at, look in enumerate(looks):
        if look:
            cells = look.errors.tocoo()
            periods.append(np.full(cells.nnz, at))
            clusters.append(look.clusters[cells.row])
            owners.append(cells.col)
            values.append(cells.data)
    appearances = np.bincount(np.concatenate([each.clusters for each in looks if each]))
    rows = np.concatenate(owners).astype(int) * len(looks) + np.concatenate(periods)
    shape = (groups * len(looks), len(appearances))
    every = sparse.csr_array((np.concatenate(values), (rows, np.concatenate(clusters))), shape)
    every = every[:, appearances > 1]
    return [every[group * len(looks) : (group + 1) * len(looks)] for group in range(groups)]


def _covariance(
    higher: sparse.csr_array, lower: sparse.csr_array, clustered: np.ndarray
) -> np.ndarray:
    """Returns that of a pair's gaps in the periods, from each group's part in their errors."""
    if not higher.shape[1]:
        return np.diag(clustered)
    errors = higher + lower
    covariance = (errors @ errors.T).toarray()
    np.fill_diagonal(covariance, clustered)
    return covariance
