"""Looking inside a finding for a breach that its average hides: in a stratum, period or value."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from auditor.results.doubts import Division
from auditor.statistics.estimator import Estimator, PairGaps, PartSums
from auditor.statistics.pairs import jointly_past
from auditor.statistics.parts import Parts
from auditor.statistics.strata import EMPTY

LEAST_CASES = 10  # in each of two groups, for a part to be judged
RUN_LENGTHS = (2, 3, 4, 6, 9, 12, 18, 24, 36, 60, 120)
LEVEL = 0.01  # how often a finding with no gap in any part is doubted. An audit has several.


@dataclass(frozen=True)
class HiddenGap:
    """A `gap` that is past the tolerance, and clearly wider than the whole's.

    `names` has its stratum, its period or the first and last of a run, or its two groups. With no
    names or gap, the parts are too wide to be all within the tolerance, though none stands out.
    """

    division: Division
    names: tuple[str, ...] = ()
    gap: float | None = None
    strength: float = 0  # in standard errors
    among: str | None = None


def hidden_gaps(estimator: Estimator, tolerance: float) -> list[HiddenGap]:
    """Returns each part that hides a breach, the clearest first. Of periods, one run is named."""
    usual = min(float(estimator.pairs.gap.max()), tolerance)
    found = list(_seen_otherwise(estimator, usual, tolerance))
    for rate in np.unique(estimator.pairs.rate):
        divisions = list(estimator.rows.divisions(estimator.measure, estimator.rates[rate]))
        for parts in divisions:
            found += _Screen(estimator, parts, usual, tolerance, LEVEL / len(divisions)).run(rate)
    once: dict[tuple[object, ...], HiddenGap] = {}
    for each in sorted(found, key=lambda each: -each.strength):
        once.setdefault((each.division, each.among, each.names), each)
    return list(once.values())


def _seen_otherwise(estimator: Estimator, usual: float, tolerance: float) -> Iterator[HiddenGap]:
    """Yields the clearest gap among pooled values, in a pair's own spread, and in each audience."""

    def clearest(pairs: PairGaps, names: list[str], level: float) -> Iterator[HiddenGap]:
        strength = (pairs.gap - usual) / pairs.spread
        judged = (pairs.gap > tolerance) & (pairs.sizes >= LEAST_CASES).all(axis=0)
        if (clear := judged & (strength > _critical(level, len(pairs)))).any():
            at = np.where(clear, strength, 0).argmax()
            both = tuple(names[group] for group in pairs.groups[:, at])
            yield HiddenGap("group", both, float(pairs.gap[at]), float(strength[at]))

    rows = estimator.rows
    if (single_values := rows.by_single_values()) is not None:
        yield from clearest(estimator.on(single_values).every_pair, single_values.names, LEVEL)
    if estimator.measure.unit == "deviation" and len(rows.names) > 2:
        yield from clearest(in_own_spread(estimator), rows.names, LEVEL)
    audiences = list(rows.by_audience())
    for among, name, own in audiences:
        for each in clearest(estimator.on(own).pairs, rows.names, LEVEL / len(audiences)):
            yield replace(each, division="stratum", names=(name,), among=among)


def in_own_spread(estimator: Estimator) -> PairGaps:
    """Returns each gap over the spread of its own two groups, which a third cannot dilute."""
    rows, pairs = estimator.rows, estimator.pairs
    counted, values = rows.terms(estimator.rates[0])
    weights = np.array(
        [rows.weight * counted * rows.membership(at) for at in range(len(rows.names))]
    )
    totals = weights.sum(axis=1).clip(EMPTY)
    squares = (weights * (values - (weights @ values / totals)[:, None]) ** 2).sum(axis=1)
    own = squares[pairs.groups].sum(axis=0) / totals[pairs.groups].sum(axis=0)
    stretch = np.sqrt(squares.sum() / totals.sum() / own.clip(EMPTY))
    return replace(pairs, gap=pairs.gap * stretch, spread=pairs.spread * stretch)


def _critical(level: float, looks: int) -> float:
    return float(ndtri(1 - level / 2 / max(looks, 1)))


@dataclass(frozen=True, eq=False)
class _Screen:
    """Tests each part, and each run of periods, against the `usual` gap."""

    estimator: Estimator
    parts: Parts
    usual: float
    tolerance: float
    level: float

    def run(self, rate: int) -> list[HiddenGap]:
        """Returns one rate's hidden gaps, the clearest first."""
        in_order = self.parts.division == "period"
        found = []
        jointly = False
        for batch in self.estimator.in_parts(rate, self.parts):
            found += self._outliers(batch, batch.sums, 1, _critical(self.level, self._looks))
            found += self._runs(batch) if in_order else []
            jointly |= self._jointly_past(batch)
        found.sort(key=lambda each: -each.strength)
        if jointly and not found:
            return [HiddenGap(self.parts.division, among=self.parts.among)]
        return found[:1] if in_order else found

    @property
    def _looks(self) -> int:
        return len(self.parts.names) * self.estimator.count

    def _runs(self, batch: PartSums) -> list[HiddenGap]:
        so_far = np.cumsum(np.insert(batch.sums, 0, 0, axis=0), axis=0)
        lengths = [length for length in RUN_LENGTHS if length < len(batch.sums)]
        critical = _critical(self.level, self._looks * len(lengths))
        found = []
        for length in lengths:
            found += self._outliers(batch, so_far[length:] - so_far[:-length], length, critical)
        return found

    def _outliers(
        self, batch: PartSums, sums: np.ndarray, length: int, critical: float
    ) -> list[HiddenGap]:
        means, noise = _judged(batch, sums)
        difference = np.ptp(means, axis=-1)
        unit = np.maximum(means.max(axis=-1), EMPTY) if self.estimator.measure.is_ratio else 1
        strength = (difference - self.usual * unit) / np.sqrt(noise)
        gaps = difference / unit
        found = []
        for first, pair in np.argwhere((gaps > self.tolerance) & (strength > critical)):
            ends = dict.fromkeys([self.parts.names[first], self.parts.names[first + length - 1]])
            figures = float(gaps[first, pair]), float(strength[first, pair])
            found.append(HiddenGap(self.parts.division, tuple(ends), *figures, self.parts.among))
        return found

    def _jointly_past(self, batch: PartSums) -> bool:
        means, noise = _judged(batch, batch.sums)
        of_ratio = self.estimator.measure.is_ratio
        allowed = self.tolerance * (batch.pairs.means[1] if of_ratio else np.ones(len(batch.pairs)))
        differences = np.diff(means, axis=-1)[..., 0]
        return any(
            jointly_past(gaps[judged], variances[judged], limit)
            for gaps, variances, limit in zip(differences.T, noise.T, allowed, strict=True)
            if (judged := ~np.isnan(variances)).sum() > 1
        )


def _judged(batch: PartSums, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the means and the noise, which is NaN for a part that is too thin to judge."""
    means, sizes, noise = batch.estimates(sums)
    return means, np.where(sizes.min(axis=-1) >= LEAST_CASES, noise, np.nan)
