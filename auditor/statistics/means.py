"""Groups' means over independent users, and the lowest of them over the highest."""

import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from auditor.results.findings import Estimate, Finding
from auditor.results.record import Interval, Subject
from auditor.spec.schema import Criterion
from auditor.statistics.findings import FOUR_FIFTHS, not_assessable, verdict_of
from auditor.statistics.intervals import ALPHA

DRAWS = 300
MOST_UNITS = 1000


def mean(values: np.ndarray, limits: Interval = (0, 1)) -> Estimate | None:
    """With a t interval, kept within the limits. None if there are no values."""
    if not len(values):
        return None
    centre = float(values.mean())
    half = np.inf
    if len(values) > 1:
        half = stdtrit(len(values) - 1, 1 - ALPHA / 2) * values.std(ddof=1) / np.sqrt(len(values))
    if not values.any() and limits[0] == 0:
        half = -np.log(ALPHA / 2) / len(values)
    return Estimate(
        value=centre, interval=np.clip([centre - half, centre + half], *limits).tolist()
    )


@dataclass(frozen=True, eq=False)
class Means:
    """Each group's mean is a column's sum in `values` over its sum in `weights`.

    Both are (users, groups). `largest` is the most that one user can add to each group's sum.
    """

    values: np.ndarray
    weights: np.ndarray
    names: list[str]
    largest: np.ndarray

    @classmethod
    def by_group(
        cls,
        values: np.ndarray,
        groups: np.ndarray,
        names: list[str],
        strata: np.ndarray | None = None,
    ) -> "Means":
        """Of values from 0 to 1. With strata, each group takes one mix of those that all are in."""
        weights = (groups[:, None] == np.arange(len(names))).astype(float)
        if strata is not None:
            counts = np.stack([np.bincount(strata, each) for each in weights.T], axis=1)
            shared = (counts[:, counts.any(axis=0)] > 0).all(axis=1)
            mix = counts.sum(axis=1) * shared
            weights *= (mix[:, None] / np.maximum(counts, 1))[strata]
        return cls(values[:, None] * weights, weights, names, weights.max(axis=0, initial=0))

    @property
    def present(self) -> np.ndarray:
        return np.flatnonzero(self.weights.any(axis=0))

    @property
    def means(self) -> np.ndarray:
        """NaN for a group with nobody in it."""
        with np.errstate(invalid="ignore"):
            return self.values.sum(axis=0) / self.weights.sum(axis=0)

    def ratio(self) -> Estimate | None:
        """The end nearer to 1 allows for the number of pairs. None with nothing to compare."""
        present = self.present
        means = self.means
        if len(present) < 2 or not means[present].any():
            return None
        with np.errstate(invalid="ignore"):
            influence = self.values / self.values.sum(axis=0) - self.weights / self.weights.sum(0)
        influence = np.nan_to_num(influence)
        products = influence.T @ influence
        # A mean that rests on a few users' hits has few degrees of freedom.
        counted = (self.values > 0).sum(axis=0)
        strict = ALPHA / (len(present) * (len(present) - 1) / 2)
        lows = []
        highs = []
        for low, high in itertools.permutations(present, 2):
            if not means[high]:
                continue
            fewest = min(counted[low], counted[high]) if means[low] else counted[high]
            freedom = max(fewest - 1, 1)
            variance = products[low, low] + products[high, high] - 2 * products[low, high]
            if not means[low]:
                variance = products[high, high]
            error = np.sqrt(max(variance, 0) * (freedom + 1) / freedom) if fewest > 1 else np.inf
            unseen = -np.log(strict / 2) * self.largest[low] / self.weights[:, low].sum()
            lows.append(means[low] / means[high] * np.exp(-stdtrit(freedom, 1 - ALPHA / 2) * error))
            stretch = np.exp(min(stdtrit(freedom, 1 - strict / 2) * error, 50))
            highs.append((means[low] or unseen) / means[high] * stretch)
        value = float(means[present].min() / means[present].max())
        return Estimate(value=value, interval=(float(min(lows)), float(min(*highs, 1))))

    def resampled(self, seed: int) -> np.ndarray:
        """The ratio, then its value in each resample of the users. One seed gives the same ones."""
        units = min(len(self.values), MOST_UNITS)
        random = np.random.default_rng(seed)
        unit = random.permutation(len(self.values)) % units
        draws = np.vstack([np.ones(units), random.multinomial(units, [1 / units] * units, DRAWS)])
        values, weights = (
            draws @ np.stack([np.bincount(unit, column) for column in each.T], axis=1)
            for each in (self.values, self.weights)
        )
        with np.errstate(invalid="ignore"):
            means = values / weights
            ratios = np.fmin.reduce(means, axis=1) / np.fmax.reduce(means, axis=1)
        return np.where((weights > 0).sum(axis=1) > 1, ratios, np.nan)


def ratio_finding(
    means: Means, grouping: str | list[str], criterion: Criterion, subject: Subject
) -> Finding:
    """A group with nobody in it could be served worst, so it rules out a pass."""
    absent = np.delete(means.names, means.present)
    unassessed = [f"group “{name}” has nobody with a test link" for name in absent]
    if (ratio := means.ratio()) is None:
        reason = "fewer than two groups could be measured"
        if len(means.present) > 1:
            reason = "every group scores zero, so there is no ratio"
        finding = not_assessable(grouping, criterion, subject, reason)
        return finding.model_copy(update={"unassessed": unassessed})
    interval = (0 if unassessed else ratio.interval[0], ratio.interval[1])
    count = len(means.present)
    return Finding(
        grouping=grouping,
        metric=criterion.metric,
        subject=subject,
        value=ratio.value,
        interval=interval,
        tolerance=criterion.limit,
        default_tolerance=criterion.tolerance is None,
        verdict=verdict_of(interval, criterion.limit, of_ratio=True),
        worse_off=means.names[int(np.nanargmin(means.means))] if ratio.value < 1 else None,
        beyond_chance=interval[1] < 1,
        comparisons=count * (count - 1) // 2,
        unassessed=unassessed,
        below_four_fifths=ratio.value < FOUR_FIFTHS,
    )
