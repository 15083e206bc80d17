"""Looking inside a finding for a breach that pooling hides: in a group, a stratum or a period."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from auditor.codes import NONE
from auditor.measures.measure import RateOf
from auditor.results.doubts import Division, Doubt
from auditor.statistics import intervals
from auditor.statistics.comparisons import Comparisons
from auditor.statistics.pairs import Pairs, jointly_past
from auditor.statistics.sample import Sample
from auditor.statistics.strata import EMPTY, pooled_rates, stratum_weights, whose_mix

LEAST_CASES = 10  # in each of two groups, for a part to be judged
RUN_LENGTHS = (2, 3, 4, 6, 9, 12, 18, 24, 36, 60, 120)
RUN_LEVEL = 0.01
MOST_NAMED = 20
CELLS_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Parts:
    """One way of dividing a sample. `inner` are the strata that remain inside each part."""

    division: Division
    codes: np.ndarray
    names: list[str]
    inner: np.ndarray | None


@dataclass(frozen=True)
class Outlier:
    """The parts from `first` to `last`, whose `gap` is past the tolerance and the pooled one."""

    first: int
    last: int
    gap: float
    strength: float


def stratum_names(sample: Sample) -> list[str]:
    """Each stratum's values, as one text."""
    assert sample.strata is not None
    numbered = [str(code) for code in range(sample.strata.max(initial=0) + 1)]
    return [" & ".join(values) for values in sample.stratum_values] or numbered


def pooled_breaches(compared: Comparisons, pooled: float, tolerance: float) -> list[Doubt]:
    """A doubt for each part whose gap is past the tolerance, and clearly past the `pooled` gap.

    Where parts are too wide to be all within it, though none stands out, the doubt names none.
    """
    usual = min(pooled, tolerance)
    doubts = list(_among_pooled_values(compared, usual, tolerance))
    named: dict[tuple[Division, tuple[str, ...]], Outlier | None] = {}
    for pairs in compared.pairs:
        for parts in _divisions(compared, pairs.rate):
            screen = _Screen(compared, parts, usual, tolerance)
            outliers, jointly = screen.run(pairs)
            for each in outliers:
                names = dict.fromkeys([parts.names[each.first], parts.names[each.last]])
                named.setdefault((parts.division, tuple(names)), each)
            if jointly and not outliers:
                named.setdefault((parts.division, ()), None)
    for (division, names_found), outlier in named.items():
        value = outlier and compared.measure.as_gap(outlier.gap)
        doubts.append(
            Doubt(kind="pooled_breach", division=division, names=names_found, value=value)
        )
    return doubts[:MOST_NAMED]


def _among_pooled_values(compared: Comparisons, usual: float, tolerance: float) -> Iterator[Doubt]:
    sample = compared.sample
    if sample.unpooled is None:
        return
    apart = Comparisons(sample.regrouped(sample.unpooled, sample.unpooled_names), compared.measure)
    if not apart.every_pair:
        return
    looks = sum(len(pairs.gap) for pairs in apart.every_pair)
    found = []
    for pairs in apart.every_pair:
        strength = (pairs.gap - usual) / pairs.spread
        judged = (pairs.gap > tolerance) & (pairs.sizes.min(axis=0) >= LEAST_CASES)
        for at in np.flatnonzero(judged & (strength > _critical(intervals.ALPHA, looks))):
            found.append((strength[at], pairs.gap[at], pairs.groups[:, at].tolist()))
    if found:
        _, gap, groups = max(found)
        names = [sample.unpooled_names[group] for group in groups]
        value = compared.measure.as_gap(gap)
        yield Doubt(kind="pooled_breach", division="group", names=names, value=value)


def _divisions(compared: Comparisons, rate: RateOf) -> Iterator[Parts]:
    sample = compared.sample
    measure = compared.measure
    own = replace(sample, strata=None).strata_for(measure, rate)
    if sample.strata is not None:
        yield Parts("stratum", sample.strata, stratum_names(sample), own)
    if own is not None and measure.within:
        bands = [str(band + 1) for band in range(own.max(initial=0) + 1)]
        names = sample.classes if measure.within == "class" else bands
        yield Parts(measure.within, own, names, sample.strata)
    if sample.periods is not None:
        inner = sample.strata_for(measure, rate)
        yield Parts("period", sample.periods, sample.period_names, inner)
        if (undated := sample.periods == NONE).any():
            yield Parts("undated", np.where(undated, 0, NONE), [""], inner)


def _critical(level: float, looks: int) -> float:
    return float(ndtri(1 - level / 2 / max(looks, 1)))


@dataclass(frozen=True, eq=False)
class _Screen:
    """Tests each part, and each run of periods, against the `usual` gap."""

    compared: Comparisons
    parts: Parts
    usual: float
    tolerance: float

    def run(self, pairs: Pairs) -> tuple[list[Outlier], bool]:
        """The outliers, the strongest first, and whether the parts are jointly past tolerance."""
        tallies = self._tallies(pairs.rate)
        outliers = []
        jointly = False
        batches = 1 + tallies[0, ..., 0].size * len(pairs.gap) // CELLS_AT_ONCE
        for chosen in filter(len, np.array_split(np.arange(len(pairs.gap)), batches)):
            some = pairs.among(chosen)
            own = np.moveaxis(tallies[..., some.groups.T], 2, 3)  # (2, parts, pairs, inner, 2)
            rates, noise = self._estimates(own, some)
            outliers += self._outliers(rates, noise, 1, _critical(intervals.ALPHA, self._looks(1)))
            jointly |= self._jointly_past(rates, noise, some)
            if self.parts.division == "period":
                outliers += self._runs(own, some)
        outliers.sort(key=lambda each: -each.strength)
        return outliers[:1] if self.parts.division == "period" else outliers, jointly

    def _looks(self, kinds: int) -> int:
        return kinds * len(self.parts.names) * self.compared.count

    def _tallies(self, rate: RateOf) -> np.ndarray:
        """(2, parts, inner strata, groups)."""
        codes = self.parts.codes
        inner = np.where(codes == NONE, NONE, 0 if self.parts.inner is None else self.parts.inner)
        by_part = replace(self.compared.sample, clusters=np.maximum(codes, 0))
        return np.stack(by_part.tally(rate, inner))

    def _runs(self, tallies: np.ndarray, pairs: Pairs) -> list[Outlier]:
        sums = np.cumsum(np.insert(tallies, 0, 0, axis=1), axis=1)
        lengths = [length for length in RUN_LENGTHS if length < tallies.shape[1]]
        critical = _critical(RUN_LEVEL, self._looks(len(lengths)))
        found = []
        for length in lengths:
            estimates = self._estimates(sums[:, length:] - sums[:, :-length], pairs)
            found += self._outliers(*estimates, length, critical)
        return found

    def _estimates(self, tallies: np.ndarray, pairs: Pairs) -> tuple[np.ndarray, np.ndarray]:
        """Each part's two rates, and the variance of their difference if they were equal.

        The variance is NaN for a part that is too small to judge.
        """
        counts, totals = tallies
        whose = whose_mix(counts, totals, self.compared.contrast.worse)
        weights = stratum_weights(totals, whose)[..., 0]
        sizes = totals * self.compared.sample.worth(pairs.rate)[pairs.groups.T][:, None]
        common = np.clip(counts.sum(axis=-1) / np.maximum(totals.sum(axis=-1), EMPTY), 0, 1)
        steadied = (common * sizes.sum(axis=-1) + 1) / (sizes.sum(axis=-1) + 2)
        each = steadied * (1 - steadied) * (1 / np.maximum(sizes, EMPTY)).sum(axis=-1)
        noise = (weights**2 * each).sum(axis=-1) * np.maximum(pairs.z[1] / intervals.Z, 1) ** 2
        enough = sizes.sum(axis=-2).min(axis=-1) >= LEAST_CASES
        return pooled_rates(counts, totals, whose), np.where(enough, noise, np.nan)

    def _outliers(
        self, rates: np.ndarray, noise: np.ndarray, length: int, critical: float
    ) -> list[Outlier]:
        difference = np.ptp(rates, axis=-1)
        unit = np.maximum(rates.max(axis=-1), EMPTY) if self.compared.measure.is_ratio else 1
        strength = (difference - self.usual * unit) / np.sqrt(noise)
        gaps = difference / unit
        places = np.argwhere((gaps > self.tolerance) & (strength > critical)).tolist()
        return [
            Outlier(at, at + length - 1, float(gaps[at, pair]), float(strength[at, pair]))
            for at, pair in places
        ]

    def _jointly_past(self, rates: np.ndarray, noise: np.ndarray, pairs: Pairs) -> bool:
        allowed = self.tolerance * (pairs.rates[1] if pairs.of_ratio else np.ones(len(pairs.gap)))
        differences = np.diff(rates, axis=-1)[..., 0]
        return any(
            jointly_past(gaps[judged], variances[judged], limit)
            for gaps, variances, limit in zip(differences.T, noise.T, allowed, strict=True)
            if (judged := ~np.isnan(variances)).sum() > 1
        )
