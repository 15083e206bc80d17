"""The doubts on a finding that compares means."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.codes import NONE
from auditor.results.doubts import Doubt
from auditor.results.record import Interval
from auditor.statistics.doubts import STANDS_IN
from auditor.statistics.left_out import UNKNOWN, Reach, are_many, crossed, fifths, suspects
from auditor.statistics.mean_bounds import mean_limits
from auditor.statistics.mean_comparisons import MeanComparisons, MeanPair, unexplained
from auditor.statistics.pooling import stratum_names
from auditor.statistics.population import STRAY_GROUP, Selection, select
from auditor.statistics.sample import Sample

MOST_PARTS = 100


def widest(
    pair: MeanPair, compared: MeanComparisons, lowest: np.ndarray, highest: np.ndarray
) -> Interval:
    """Returns the least and the most that a pair's gap is, with each mean between its limits."""
    low, high = pair.low, pair.high
    if compared.measure.is_ratio:
        tops = np.maximum(highest[[high, low]], 1e-300)
        most = 1 - min(lowest[low] / tops[0], lowest[high] / tops[1])
        return max(1 - highest[low] / max(lowest[high], 1e-300), 0), min(most, 1)
    unit = pair.fitted.deviation if compared.measure.unit == "deviation" else 1
    most = max(highest[high] - lowest[low], highest[low] - lowest[high])
    return max(lowest[high] - highest[low], 0) / unit, most / unit


@dataclass(frozen=True, eq=False)
class MeanAccount:
    """Who of `everyone` the comparisons count, and what could be hiding behind their verdict."""

    everyone: Sample
    compared: MeanComparisons
    tolerance: float

    @cached_property
    def selection(self) -> Selection:
        everyone = self.everyone
        lacking = everyone.lacking(self.compared.measure.needs_outcomes)
        lacking["unknown_group"] = self.compared.without_group(everyone)
        if everyone.chances is None and self.compared.fitted:
            small = np.all([each.small for each in self.compared.fitted], axis=0)
            lacking["small_group"] = np.append(small, False)[everyone.groups]
        return select(len(everyone), lacking)

    def left_out(self, interval: Interval) -> tuple[list[Doubt], Interval]:
        """Returns a doubt for each suspect reason, if they could change the verdict, and bounds."""
        people = self.everyone
        seen = [people.groups, people.decisions, people.labels, people.periods, people.strata]
        seen.append(crossed(people.groups, people.labels, people.decisions))
        for pair in self.compared.pairs[:1]:
            counted, values = people.terms(pair.fitted.rate)
            seen.append(fifths(np.where(counted & (people.decisions != NONE), values, np.nan)))
        if people.probabilities is not None:
            bands = fifths(people.probabilities[:, -1])
            seen += [bands, crossed(people.groups, bands)]
        reasons = [each for each in self.selection.left_out if each in (*UNKNOWN, "no_split")]
        traits = {
            reason: [
                c
                for c in seen
                if c is not None and (c[self.selection.left_out[reason]] != NONE).any()
            ]
            for reason in reasons
        }
        if not (found := suspects(self.selection, traits, people.weights)):
            return [], interval
        outside = np.any([self.selection.left_out[each.reason] for each in found], axis=0)
        ends = (
            np.array([self._reach(pair, outside) for pair in self.compared.pairs])
            .max(axis=0)
            .tolist()
        )
        reach = Reach((ends[0], ends[1]), (ends[2], ends[3]))
        if not reach.could_change_verdict(interval, self.tolerance):
            return [], interval
        return [
            each.doubt(self.compared.measure.as_interval(reach.bounds)) for each in found
        ], reach.bounds

    def _reach(self, pair: MeanPair, outside: np.ndarray) -> list[float]:
        """The pair's least and widest gap, as estimates and with sampling error.

        A value that is not known may be anywhere in the range of those that are.
        """
        people = self.everyone
        fitted = pair.fitted
        counted, values = people.terms(fitted.rate)
        unknown = (people.decisions == NONE) | (
            fitted.rate.kind.needs_outcomes & (people.labels == NONE)
        )
        start, size = fitted.values.min(), np.ptp(fitted.values) or 1
        values = np.where(unknown, np.nan, (values - start) / size)
        inside = self.selection.counted & counted
        joining = outside & (counted | unknown)
        if people.chances is None:
            limits = start + size * mean_limits(
                values, people.groups, inside, joining, len(people.names)
            )
            moves = limits - fitted.raw.means
        else:  # all of them could be in any group, at either end of the range
            share = joining.sum() / (joining.sum() + np.maximum(fitted.members.sum(axis=0), 1))
            moves = share * (np.array([[start], [start + size]]) - fitted.raw.means)
        moves = np.nan_to_num([np.minimum(moves[0], 0), np.maximum(moves[1], 0)])
        least, most = widest(pair, self.compared, *(fitted.estimates[-1].means + moves))
        most += pair.most - pair.gap
        surely = max(least - (pair.gap - pair.least), 0)
        return [
            least,
            most - (pair.most - pair.gap),
            surely,
            min(most, 1) if self.compared.measure.is_ratio else most,
        ]

    @cached_property
    def unmeasured(self) -> list[str]:
        """The groups with nobody in some rate, or nobody like them, unless they are few anyway."""
        people = self.everyone
        rows = np.bincount(people.groups + 1, minlength=len(people.names) + 1)[1:]
        few = (rows > 0) & (rows < STRAY_GROUP) & (people.chances is None)
        missed = [((each.sizes < 2) & ~few) | each.inseparable for each in self.compared.fitted]
        return [people.names[group] for group in np.flatnonzero(np.any(missed, axis=0))]

    def what_could_hide_a_breach(self, given: list[str], raw: MeanComparisons) -> Iterator[Doubt]:
        """`raw` compares without the `given` factors."""
        if self.unmeasured:
            yield Doubt(kind="not_compared", division="group", names=self.unmeasured)
        yield from self._parts()
        if (tamed := self.compared.sample.tamed()) is not None:
            usual = replace(self.compared, sample=tamed)
            if usual.pairs and usual.worst.gap > max(self.tolerance, self.compared.interval[1]):
                yield Doubt(kind="extreme_values", value=usual.measure.as_gap(usual.worst.gap))
        if small := self._small_groups():
            yield Doubt(kind="small_group", division="group", names=small)
        factors = self.everyone.trust.unattested("given", given)
        wide = [each for each in raw.pairs if each.most > self.tolerance]
        if factors and any(self._told_by_factors(each) >= STANDS_IN for each in wide):
            value = raw.measure.as_gap(raw.worst.gap)
            yield Doubt(kind="given_stands_in", names=factors, value=value)

    def _parts(self) -> Iterator[Doubt]:
        """A period or stratum whose gap is past the tolerance, and clearly wider than overall."""
        compared = self.compared
        sample = compared.sample
        divisions = []
        if sample.periods is not None:
            divisions.append(("period", sample.periods, sample.period_names))
        if sample.strata is not None:
            divisions.append(("stratum", sample.strata, stratum_names(sample)))
        for division, codes, names in divisions:
            largest = np.argsort(-np.bincount(codes + 1)[1:], kind="stable")[:MOST_PARTS]
            parts = {
                names[at]: compared.among(codes == at, len(largest))
                for at in largest
                if (codes == at).any()
            }
            apart = {
                name: each.worst.gap
                for name, each in parts.items()
                if each.pairs
                and each.worst.gap > self.tolerance
                and each.interval[0] > min(compared.worst.gap, self.tolerance)
            }
            if apart:
                name = max(apart, key=apart.__getitem__)
                value = compared.measure.as_gap(apart[name])
                yield Doubt(kind="pooled_breach", division=division, names=[name], value=value)
            if division == "period" and (
                missed := [n for n, each in parts.items() if not each.every_pair]
            ):
                yield Doubt(kind="not_compared", division="period", names=sorted(missed))
        if sample.unpooled is not None:
            apart_too = replace(
                compared, sample=sample.regrouped(sample.unpooled, sample.unpooled_names)
            )
            for pair in apart_too.pairs:
                if pair.gap > self.tolerance and pair.least > min(
                    compared.worst.gap, self.tolerance
                ):
                    both = [sample.unpooled_names[each] for each in (pair.low, pair.high)]
                    yield Doubt(
                        kind="pooled_breach",
                        division="group",
                        names=both,
                        value=compared.measure.as_gap(pair.gap),
                    )
                    return

    def _small_groups(self) -> list[str]:
        """Those that are clearly apart, or that cannot be passed over and are not shown to pass."""
        few = self.selection.left_out.get("small_group")
        many = few is not None and are_many(few, self.selection, self.everyone.weights)
        must_pass = many or self.everyone.chances is not None  # few surveyed may stand for many
        found: set[int] = set()
        for pair in self.compared.every_pair:
            both = np.array([pair.low, pair.high])
            clear = (
                pair.gap > self.tolerance
                and pair.least > 0
                and pair.fitted.sizes[both].min() >= STRAY_GROUP
            )
            if clear or (must_pass and pair.most > self.tolerance):
                found |= set(both[pair.fitted.small[both]].tolist())
        return [self.everyone.names[group] for group in sorted(found)]

    def _told_by_factors(self, pair: MeanPair) -> float:
        """The share of the variance of membership that the factors explain, for equal groups."""
        fitted = next(each for each in self.compared.fitted if each.rate == pair.fitted.rate)
        given = fitted.people.covariates(self.compared.measure, fitted.rate)
        both = fitted.members[:, [pair.low, pair.high]].clip(0, 1)
        if given is None:
            return 0
        side = both[:, 1] - both[:, 0]
        guess = side - unexplained(side, given)
        bands = np.searchsorted(np.quantile(guess, np.arange(1, 10) / 10), guess)
        shares = np.stack([np.bincount(bands, each) / each.sum() for each in both.T])
        explained = np.sum(np.diff(shares, axis=0) ** 2 / np.maximum(shares.sum(axis=0), 1e-12)) / 2
        return float(explained - given.shape[1] / (4 * both.sum(axis=0).min()))
