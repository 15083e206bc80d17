"""What `assess` needs of an interval method, and all that the three methods share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, lru_cache
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
from scipy.special import chdtrc, ndtr

from auditor.codes import NONE
from auditor.measures.measure import Measure, RateOf
from auditor.results.doubts import Population, Reason
from auditor.results.findings import Change, Comparison, Estimate, Estimation, Rate
from auditor.results.record import Interval
from auditor.statistics.intervals import ALPHA
from auditor.statistics.left_out import AT_RANDOM, FALSE_ALARMS, Reach, Suspect, fifths, suspects
from auditor.statistics.pairs import Contrast, jointly_past
from auditor.statistics.parts import Parts
from auditor.statistics.population import SMALL_GROUP, Selection, are_small, select
from auditor.statistics.rows import Rows

RowsT = TypeVar("RowsT", bound=Rows)
OUTCOME_REASONS: tuple[Reason, ...] = ("assumed_outcome", "unknown_outcome")
DRAWS = 300  # resamples, for judging a candidate
MOST_UNITS = 200  # that clusters are dealt into for those


@lru_cache(maxsize=8)
def unit_draws(count: int, seed: int) -> np.ndarray:
    """Returns (1 + DRAWS, units): each unit once, then how often it is in each resample."""
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), DRAWS)
    return np.vstack([np.ones(count), drawn])


@dataclass(frozen=True, eq=False)
class PairGaps:
    """The gap between each pair of groups in each rate, on the scale where 0 is equal.

    `rate` is a position in `Estimator.rates`. `groups`, `means` and `sizes` are (2, pairs), the
    group with the lower mean first. A gap is at `least` so much, allowing for every comparison
    made, and at `most` so much. `spread` is its standard error on the side of zero.
    """

    rate: np.ndarray
    groups: np.ndarray
    means: np.ndarray
    sizes: np.ndarray
    gap: np.ndarray
    least: np.ndarray
    most: np.ndarray
    spread: np.ndarray

    @classmethod
    def joined(cls, some: Sequence["PairGaps"]) -> "PairGaps":
        if not some:
            pairs, each = np.empty((2, 0), dtype=int), np.empty(0, dtype=int)
            return cls(each, pairs, pairs, pairs, each, each, each, each)
        names = [field.name for field in fields(cls)]
        return cls(*(np.hstack([getattr(each, name) for each in some]) for name in names))

    @classmethod
    def one(
        cls, rate: int, groups: list[int], means: np.ndarray, sizes: np.ndarray, *ends: float
    ) -> "PairGaps":
        """Returns a single pair. `ends` are its gap, least, most and spread."""
        both = (np.array(groups), means[groups], sizes[groups])
        return cls(np.array([rate]), *(each[:, None] for each in both), *np.array(ends)[:, None])

    def __len__(self) -> int:
        return len(self.gap)

    def among(self, chosen: np.ndarray) -> "PairGaps":
        """Returns the pairs that are flagged."""
        return PairGaps(*(getattr(self, field.name)[..., chosen] for field in fields(self)))


@dataclass(frozen=True, eq=False)
class PartSums:
    """Sums for some `pairs` in each part, of shape (parts, ...), which add up over parts.

    `estimates` turns such sums into the pairs' means and sizes, as (parts, pairs, 2), and the
    variance of their difference, as (parts, pairs).
    """

    pairs: PairGaps
    sums: np.ndarray
    estimates: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


@dataclass(frozen=True, eq=False)
class Estimator(ABC, Generic[RowsT]):
    """One measure on some rows, by one interval method.

    `everyone` includes the rows that are set aside. `looks` is how many such sets of rows are
    examined, such as periods, for one false alarm in twenty among them all.
    """

    everyone: RowsT
    measure: Measure
    looks: int = 1

    least_size: ClassVar[int] = 1  # of a group, for its rate to have an interval

    # What each method supplies.

    @property
    @abstractmethod
    def sizes(self) -> np.ndarray:
        """(rates, groups): how many people each rate counts."""

    @property
    @abstractmethod
    def count(self) -> int:
        """How many comparisons the intervals allow for."""

    @property
    @abstractmethod
    def every_pair(self) -> PairGaps:
        """Every pair of groups in which a rate is defined, small groups included."""

    @abstractmethod
    def rate_of(self, rate: int, group: int) -> Rate:
        """Returns one group's own rate or mean, with no factor allowed for."""

    @abstractmethod
    def reach(self, reasons: Collection[Reason]) -> Reach:
        """Returns what the rows left out for these reasons could make of the worst gap."""

    @abstractmethod
    def change_from(self, before: Self, seed: int) -> Change | None:
        """Returns the criterion's value less its value `before`, on the same people."""

    @abstractmethod
    def resampled(self, seed: int) -> np.ndarray:
        """Returns (1 + DRAWS, rates): each rate's widest gap, then the same in each resample.

        One seed gives the same resamples for any outputs on the same people.
        """

    # What a method may add.

    @cached_property
    def small(self) -> np.ndarray:
        """(rates, groups): flags the groups with too few people in a rate to set the value."""
        return self.rows.sparing(are_small(self.sizes, self.contrast.reference))

    @property
    def unmatched(self) -> np.ndarray:
        """(rates, groups): flags the groups that have nobody like them to be compared with."""
        return np.zeros_like(self.small)

    @property
    def may_drop_strata(self) -> bool:
        """Whether a pair's gap leaves out the strata that only one of its groups is in."""
        return False

    def is_adjusted(self, rate: int) -> bool:
        """Returns whether a rate's means allow for strata or factors."""
        return False

    def in_parts(self, rate: int, parts: Parts) -> Iterator[PartSums]:
        """Yields the sums in each part, for the pairs of one rate, a batch of pairs at a time.

        Each part is measured alone, and parts are pooled with Mantel and Haenszel's weights.
        """
        pairs = self.pairs.among(self.pairs.rate == rate)
        level = ALPHA / len(parts.names) / self.count
        sums = np.zeros((len(parts.names), len(pairs), 6))
        for part, rows in parts.each():
            for at, means, sizes, spread in self._in_part(rate, rows, pairs, level):
                weight = 1 / (1 / sizes).sum()
                sums[part, at] = [*(weight * means), *sizes, (weight * spread) ** 2, weight]
        yield PartSums(pairs, sums, _pooled_means)

    def _in_part(
        self, rate: int, rows: np.ndarray, pairs: PairGaps, level: float
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray, float]]:
        """Yields each pair's position, means, sizes and standard error, among some of the rows."""
        raise NotImplementedError

    def told_by_factors(self, rate: int, pair: np.ndarray) -> float:
        """Returns the share of who is in which of two groups that the factors explain."""
        raise NotImplementedError("these rows have no factors")

    def signed_gap(self, pair: Comparison) -> Estimate | None:
        """Returns the pair's `high` rate less its `low` one, on these rows."""
        return None

    def interval_with(self, times: float) -> Interval | None:
        """Returns the worst gap's interval with so many times the rows, if that can be foreseen."""
        return None

    def by_chance(self, seed: int) -> float | None:
        """Returns the criterion's mean value when groups are shuffled, if they can be."""
        return None

    def estimation(self, tolerance: float, *, shows_breach: bool) -> Estimation | None:
        """Returns how the finding was made, if its groups are estimated."""
        return None

    def value(self, at: int) -> float:
        """Returns the criterion's value for one of `pairs`."""
        return float(self.measure.as_gap(self.pairs.gap[at]))

    def plain_mean(self, rate: int, group: int) -> float:
        """Returns one group's rate or mean, or NaN if it has nobody."""
        return self.rows.rate_in(self.rates[rate], group)

    def _lacking(self) -> dict[Reason, np.ndarray]:
        lacking = self.everyone.lacking(self.measure.needs_outcomes)
        lacking["small_group"] = np.append(self.small.all(axis=0), False)[self.everyone.groups]
        return lacking

    # The comparisons.

    def on(self, rows: RowsT) -> Self:
        """Returns the same method and measure on other rows."""
        return replace(self, everyone=rows.weighed_for(self.measure.kinds), looks=1)

    @cached_property
    def rows(self) -> RowsT:
        """The rows that are not set aside."""
        return self.everyone.kept()

    @cached_property
    def rates(self) -> list[RateOf]:
        return self.rows.rates(self.measure)

    @cached_property
    def contrast(self) -> Contrast:
        return self.rows.contrast(self.measure)

    @property
    def strict_level(self) -> float:
        """The level for the least of each gap, by Bonferroni's correction.

        Any one comparison could overstate the worst gap, so that end allows for all of them. To
        understate it, the truly worst comparison must itself miss, which needs no correction.
        """
        return ALPHA / max(self.count, 1) / self.looks

    def are_small(self, pairs: PairGaps) -> np.ndarray:
        """Returns (2, pairs) of flags for the small groups in these pairs."""
        return self.small[pairs.rate, pairs.groups]

    @cached_property
    def pairs(self) -> PairGaps:
        """The pairs that set the value and its interval: none, unless each kind of rate has one."""
        found = self.every_pair.among(np.asarray(~self.are_small(self.every_pair).any(axis=0)))
        kinds = {self.rates[rate].kind for rate in np.unique(found.rate)}
        return found if kinds == set(self.measure.kinds) else PairGaps.joined([])

    @property
    def worst(self) -> int:
        """The position in `pairs` of the widest gap."""
        return int(self.pairs.gap.argmax())

    @property
    def best_supported(self) -> int:
        """The position of the gap that is largest beside its noise, among groups of some size."""
        sizes = self.pairs.sizes.min(axis=0)
        if sizes.max() < SMALL_GROUP:
            return int(sizes.argmax())
        return int(np.where(sizes < SMALL_GROUP, -1, self.pairs.gap / self.pairs.spread).argmax())

    @property
    def interval(self) -> Interval:
        """Of the worst gap."""
        return float(self.pairs.least.max()), float(self.pairs.most.max())

    @property
    def estimate(self) -> Estimate | None:
        """The criterion's value and interval, with no verdict. None if nothing can be compared."""
        if not self.pairs:
            return None
        interval = self.measure.as_interval(self.interval)
        return Estimate(value=self.value(self.worst), interval=interval)

    def described(self, at: int) -> Comparison:
        """Returns one of `pairs` as a record."""
        rate = int(self.pairs.rate[at])
        low, high = self.pairs.groups[:, at].tolist()
        return Comparison(
            kind=self.rates[rate].kind.name,
            label=self.rows.label_of(self.rates[rate]),
            low=self.rows.names[low],
            high=self.rows.names[high],
            low_rate=self.rate_of(rate, low),
            high_rate=self.rate_of(rate, high),
            adjusted=tuple(self.pairs.means[:, at]) if self.is_adjusted(rate) else None,
        )

    def worse_off(self, at: int) -> str | None:
        """Returns the pair's group at a disadvantage: none if nobody knows which side is better."""
        side = self.rows.worse_side(self.rates[self.pairs.rate[at]].kind)
        if side is None or self.pairs.gap[at] == 0:
            return None
        return self.rows.names[self.pairs.groups[int(side == "high"), at]]

    @property
    def _compares_many_classes(self) -> bool:
        """Whether two groups are compared in one kind of rate, for three classes or more."""
        return len(self.pairs) >= 3 and len(self.measure.kinds) == 1 and len(self.rows.names) == 2

    def jointly_beyond(self, tolerance: float) -> bool:
        """Returns whether the classes' gaps are too wide to be all within the tolerance."""
        pairs = self.pairs
        return self._compares_many_classes and jointly_past(pairs.gap, pairs.spread**2, tolerance)

    def chance_of_no_gap(self) -> float:
        """Returns the p-value for all rates being equal in all groups.

        The rates are combined by Fisher's method. Several classes' gaps between two groups often
        run one way, so they are also pooled with their signs, at the price of a second look.
        """
        pairs = self.pairs
        strengths = [(pairs.gap / pairs.spread)[pairs.rate == at] for at in np.unique(pairs.rate)]
        each = [min(2 * ndtr(-own.max()) * len(own), 1) for own in strengths]
        if self.rows.is_mirrored(self.measure):
            each = each[: max(len(each) // 2, 1)]
        either_way = float(chdtrc(2 * len(each), -2 * np.log(np.maximum(each, 1e-300)).sum()))
        if not self._compares_many_classes:
            return either_way
        signed = pairs.gap * (1 - 2 * pairs.groups[0])
        precisions = pairs.spread**-2
        one_way = 2 * ndtr(-abs(signed @ precisions) / np.sqrt(precisions.sum()))
        return min(2 * either_way, 2 * float(one_way), 1)

    # Who is compared, and who is not.

    @cached_property
    def group_sizes(self) -> np.ndarray:
        """How many rows each group has, whatever the rate."""
        return self.rows.expected_sizes(np.zeros(len(self.rows), dtype=int), 1)[0]

    @cached_property
    def few_rows(self) -> np.ndarray:
        """Flags the groups that are small by all their rows."""
        return self.rows.sparing(are_small(self.group_sizes, self.contrast.reference))

    @property
    def is_cleared(self) -> np.ndarray:
        """Flags the groups that the finding speaks for."""
        return ~self.rows.sparing(np.zeros(len(self.rows.names), dtype=bool))

    @cached_property
    def absent(self) -> np.ndarray:
        """(rates, groups): flags the groups with nobody in a rate, unless they are few anyway."""
        excused = self.few_rows & (self.group_sizes > 0) & bool(self.pairs)
        excused = self.rows.sparing(excused)
        return (self.sizes < self.least_size) & ~excused

    @cached_property
    def unassessed(self) -> list[str]:
        """Why each comparison that could not be made was not."""
        rows = self.rows
        if self.measure.needs_outcomes and not rows.has_outcome.any():
            return ["this criterion needs true outcomes, and none is known"]
        reasons = []
        for at, rate in enumerate(self.rates):
            whose = rate.kind.whose.format(label=f"“{rows.label_of(rate)}”")
            for group in np.flatnonzero(self.absent[at]):
                few = "too few" if self.sizes[at, group] else "nobody"
                reasons.append(f"group “{rows.names[group]}” has {few} in the test{whose}")
            for group in np.flatnonzero(self.small[at] & ~self.absent[at] & (not self.pairs)):
                reasons.append(f"group “{rows.names[group]}” has too few in the test{whose}")
            if (self.unmatched[at] & self.is_cleared).any():
                reasons.append("some groups have no members that are alike enough to compare")
        return list(dict.fromkeys(reasons))

    @cached_property
    def selection(self) -> Selection:
        """Which of `everyone` are counted, and why each other row is not."""
        everyone = self.everyone
        return select(len(everyone), self._lacking(), everyone.copies, everyone.weights)

    @property
    def population(self) -> Population:
        """The account of the held-out cases."""
        return self.selection.population

    @cached_property
    def outcomes_follow_decision(self) -> bool:
        """Whether missing outcomes are known to bias the estimate, either way."""
        return self.measure.needs_outcomes and self.rows.outcomes_follow_decision

    @cached_property
    def suspects(self) -> list[Suspect]:
        """The rows left out that cannot be taken as a random few."""
        everyone, selection = self.everyone, self.selection
        at_random = [why for why in AT_RANDOM if any(map(everyone.trust.attests, AT_RANDOM[why]))]
        level = FALSE_ALARMS / self.looks
        within = (everyone.periods, everyone.cells())
        listed = suspects(selection, self._traits(), within, at_random, level)
        found = {each.reason: each for each in listed}
        if everyone.outcome_weights is not None:  # they were checked, and are weighted for
            found.pop("unknown_outcome", None)
        certain = [
            *(["unmatched"] if self.may_drop_strata else ()),
            *(OUTCOME_REASONS if self.outcomes_follow_decision else ()),
        ]
        for reason, rows in selection.left_out.items():
            if reason in certain:
                found[reason] = Suspect(reason, selection.count(rows), unlike=True)
        return list(found.values())

    def _traits(self) -> Iterator[np.ndarray]:
        """Yields what can be seen of everyone: a code for each row, negative if unknown."""
        everyone = self.everyone
        yield everyone.likeliest_groups
        yield from everyone.traits()
        yield from (codes for codes in (everyone.periods, everyone.strata) if codes is not None)
        if np.ptp(each := everyone.head_weight / everyone.people) > 0:
            yield fifths(each, everyone.copies)

    def mean_limits(
        self, rate: int, means: np.ndarray, weights: np.ndarray, outside: np.ndarray
    ) -> np.ndarray:
        """Returns (2, groups): the least and the most that each of the groups' `means` could be.

        Each mean rests on so much of `weights`. Any of the rows `outside` may join a group that
        they could be in, with any value that they could have.
        """
        everyone = self.everyone
        possible = everyone.possible(self.rates[rate])
        limits = np.stack([means, means])
        for group in np.flatnonzero(weights > 0).tolist():
            joining = outside & possible.counted & everyone.could_be_in(group)
            for end, (values, sign) in enumerate([(possible.lowest, 1), (possible.highest, -1)]):
                order = np.argsort(sign * values[joining])
                added = np.append(weights[group], everyone.weight[joining][order])
                sums = np.cumsum(added * np.append(means[group], values[joining][order]))
                limits[end, group] = sign * (sign * sums / np.cumsum(added)).min()
        return limits

    def periods_not_compared(self) -> np.ndarray:
        """Flags the periods that have rows enough, but not two groups in each kind of rate."""
        rows = self.rows
        assert rows.periods is not None
        count = len(rows.period_names)
        first, second = self.contrast.pairs(np.arange(len(rows.names)))
        measured = {kind: np.zeros(count, dtype=bool) for kind in self.measure.kinds}
        for rate in self.rates:
            periods = np.where(rows.terms(rate)[0], rows.periods, NONE)
            present = rows.expected_sizes(periods, count) > 0
            measured[rate.kind] |= (present[:, first] & present[:, second]).any(axis=1)
        has_rows = np.bincount(rows.periods + 1, rows.people, count + 1)[1:] >= SMALL_GROUP
        return has_rows & ~np.all(list(measured.values()), axis=0)


def _pooled_means(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weights = np.maximum(sums[..., 5], 1e-100)
    noise = np.maximum(sums[..., 4] / weights**2, 1e-100)
    return sums[..., :2] / weights[..., None], sums[..., 2:4], noise
