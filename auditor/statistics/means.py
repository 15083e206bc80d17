"""Groups' means over independent users, and the lowest of them over the highest."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from auditor.results.findings import Estimate
from auditor.results.record import Interval
from auditor.statistics.intervals import ALPHA
from auditor.statistics.pairs import Contrast, widest_gaps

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
    Each group is set against each other, or else against the `reference`.
    """

    values: np.ndarray
    weights: np.ndarray
    names: list[str]
    largest: np.ndarray
    reference: int | None = None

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

    def among(self, chosen: np.ndarray) -> "Means":
        """As if the groups that are not flagged had nobody in them."""
        return replace(self, values=self.values * chosen, weights=self.weights * chosen)

    @property
    def pairs(self) -> np.ndarray:
        """(2, pairs): the groups that are set against each other, the lower mean first."""
        present = self.present
        ranked = present[np.argsort(self.means[present], kind="stable")]
        return Contrast(reference=self.reference).pairs(ranked)

    @property
    def worst_pair(self) -> tuple[int, int] | None:
        """The two groups with the lowest ratio. None if no ratio is defined."""
        means = self.means
        pairs = self.pairs[:, means[self.pairs[1]] > 0]
        if not pairs.size:
            return None
        low, high = pairs[:, np.argmin(means[pairs[0]] / means[pairs[1]])].tolist()
        return low, high

    def ratio(self) -> Estimate | None:
        """The end nearer to 1 allows for the number of pairs. None with nothing to compare."""
        if (worst := self.worst_pair) is None:
            return None
        pairs = self.pairs
        means = self.means
        with np.errstate(invalid="ignore"):
            influence = self.values / self.values.sum(axis=0) - self.weights / self.weights.sum(0)
        influence = np.nan_to_num(influence)
        products = influence.T @ influence
        # A mean that rests on a few users' hits has few degrees of freedom.
        counted = (self.values > 0).sum(axis=0)
        strict = ALPHA / pairs.shape[1]
        lows = []
        highs = []
        for low, high in np.hstack([pairs, pairs[::-1]]).T:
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
        value = float(means[worst[0]] / means[worst[1]])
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
        contrast = Contrast(of_ratio=True, reference=self.reference)
        return 1 - widest_gaps(values[:, None], weights[:, None], contrast)
