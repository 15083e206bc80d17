"""The held-out rows that a criterion is measured on, whatever the model gives for them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from auditor.codes import NONE
from auditor.measures.measure import Measure, RateKind, RateOf, Side
from auditor.results.doubts import Reason
from auditor.spec.schema import Criterion
from auditor.statistics import copies as tallied
from auditor.statistics.covariates import Covariates
from auditor.statistics.left_out import fifths
from auditor.statistics.pairs import Contrast
from auditor.statistics.parts import FEW_VALUES, Parts, ranges_of
from auditor.statistics.population import REASONS


@dataclass(frozen=True)
class Trust:
    """What is known of a test as a whole. `leaks` are the features that give the outcome away.

    A model is `unreproduced` if the audit built its input and nothing checked that. `metrics`
    are those of all the test's criteria. `undeclared_times` names a column of links and one of
    cases that hold dates, of which the spec says nothing. `suspect_quality` is the quality of a
    recommender whose lists are too good to be believed.
    """

    attested: tuple[str, ...] = ()
    may_have_trained: bool = False
    leaks: tuple[str, ...] = ()
    useful: bool = True
    unreproduced: bool = False
    metrics: tuple[str, ...] = ()
    undeclared_times: tuple[str, ...] = ()
    suspect_quality: float | None = None

    def attests(self, claim: str) -> bool:
        """Returns whether the owner has vouched for this, in any case of letters."""
        return claim.casefold() in (each.casefold() for each in self.attested)

    def unattested(self, claim: str, names: Iterable[str]) -> list[str]:
        """Returns the features or factors for which the owner has not made this claim."""
        return [name for name in dict.fromkeys(names) if not self.attests(f"{claim}:{name}")]


@dataclass(frozen=True, eq=False)
class Possible:
    """For each row: whether it could be counted in a rate, and the range of its value there."""

    counted: np.ndarray
    lowest: np.ndarray
    highest: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Rows(ABC):
    """Each array has one entry for each row. A subclass adds the model's output and the outcome.

    `groups` are positions in `names`, or NONE where the group is unknown. Rows in different
    `clusters` are independent. `weights` are sampling weights. `dropped` is the position in REASONS
    of why a row is set aside, or else NONE.

    `strata` are the values of the columns that a criterion is `given`, and `unpooled` the values
    that `protected` pooled. `crossed` is (rows, groupings), for the audit's other groupings, whose
    groups `crossed_names` has by grouping. The groups that are `uncleared` are too small to judge.
    Where groups are estimated, `chances` is (rows, groups), and `groups` has the surveyed.
    Where outcomes are known for a random sample, each stands for its `outcome_weights`.

    In a long log's tally, each entry stands for `copies` people, and its weight is for them all.
    """

    groups: np.ndarray
    names: list[str]
    clusters: np.ndarray
    weights: np.ndarray | None = None
    reference: int | None = None
    uncleared: tuple[int, ...] = ()
    given: list[str] = field(default_factory=list)
    strata: np.ndarray | None = None
    stratum_values: list[list[str]] = field(default_factory=list)
    periods: np.ndarray | None = None
    period_names: list[str] = field(default_factory=list)
    unpooled: np.ndarray | None = None
    unpooled_names: list[str] = field(default_factory=list)
    crossed: np.ndarray | None = None
    crossed_names: dict[str, list[str]] = field(default_factory=dict)
    is_part: bool = False  # then it is not divided further
    dropped: np.ndarray | None = None
    outcome_weights: np.ndarray | None = None
    plain_weights: np.ndarray | None = None  # the sampling weights, where a measure has others
    chances: np.ndarray | None = None
    copies: np.ndarray | None = None
    trust: Trust = field(default_factory=Trust)

    # What each kind of output says for itself.

    @abstractmethod
    def terms(self, rate: RateOf) -> tuple[np.ndarray, np.ndarray]:
        """Returns whether each row is counted in a rate, whatever its group, and its value."""

    @abstractmethod
    def possible(self, rate: RateOf) -> Possible:
        """Returns what each row could add to a rate, whatever is unknown of it."""

    @abstractmethod
    def traits(self) -> Iterator[np.ndarray]:
        """Yields codes for what is seen of each row's output and outcome, negative if unknown."""

    @property
    @abstractmethod
    def scores(self) -> np.ndarray:
        """One number for each row that sums up the model's output."""

    @property
    def has_scores(self) -> bool:
        """Whether `scores` holds more than decisions."""
        return True

    @property
    def has_outcome(self) -> np.ndarray:
        """Flags the rows whose true outcome is known."""
        return np.ones(len(self), dtype=bool)

    @property
    def decided(self) -> np.ndarray:
        """A code for what each row was given: its decision, or else its band of outputs."""
        return fifths(self.scores, self.copies)

    @property
    def outcome_cells(self) -> np.ndarray:
        """A code for each kind of row, by what is known of its outcome and its decision."""
        return self.has_outcome.astype(int)

    @property
    def outcomes_follow_decision(self) -> bool:
        """Whether an outcome is known more often after one decision than after another."""
        return False

    @property
    def ratio_for_rare_events(self) -> str | None:
        """The criterion that can still fail where one decision is rare, if there is one."""
        return None

    def measure(self, criterion: Criterion) -> Measure:
        """Returns the criterion's measure on these rows."""
        return criterion.measure

    def rates(self, measure: Measure) -> list[RateOf]:
        """Returns the rates or means that a measure compares."""
        return [RateOf(kind) for kind in measure.kinds]

    def is_mirrored(self, measure: Measure) -> bool:
        """Returns whether half of the measure's rates only repeat the gaps of the other half."""
        return False

    def label_of(self, rate: RateOf) -> str | None:
        """Returns the name of the class that a rate is of, if it is of one."""
        return None

    def worse_side(self, kind: RateKind) -> Side | None:
        """Returns whether a low or a high value is the disadvantage, if that is known."""
        return kind.worse

    def strata_for(self, measure: Measure, rate: RateOf) -> np.ndarray | None:
        """Returns the strata within which the measure compares groups."""
        return self.strata

    def inner_strata(self, measure: Measure, rate: RateOf) -> np.ndarray | None:
        """Returns the strata within which it compares groups inside a part."""
        return self.strata_for(measure, rate)

    def cells(self) -> np.ndarray | None:
        """Returns a code for each combination of the categories that are allowed for, if any."""
        return self.strata

    def covariates(self, measure: Measure, rate: RateOf) -> Covariates | None:
        """Returns what a comparison of means allows for, if anything."""
        strata = self.strata_for(measure, rate)
        return None if strata is None else Covariates.of_strata(strata, self.weight)

    def weighed_for(self, kinds: Iterable[RateKind]) -> Self:
        """Returns the rows with the weights that these kinds of rate take."""
        if self.outcome_weights is None or not any(kind.needs_outcomes for kind in kinds):
            return self
        return self._reweighed(self.outcome_weights)

    def _reweighed(self, factors: np.ndarray) -> Self:
        plain = self.head_weight
        return replace(self, weights=plain * factors, plain_weights=plain)

    def counting_ties(self, measure: Measure) -> Self | None:
        """Returns the rows with those at the median on its other side, if that matters."""
        return None

    def tamed(self) -> Self | None:
        """Returns the rows without their extreme values, if they have any."""
        return None

    def unadjusted(self) -> Self:
        """Returns the same rows, with no factor allowed for."""
        return replace(self, strata=None)

    def allowing_for(self, columns: list[int]) -> Self:
        """Returns the same rows, with only the factors at these positions allowed for."""
        if self.strata is None or not self.stratum_values:
            return self
        values, codes = np.unique(
            np.array(self.stratum_values)[:, columns], axis=0, return_inverse=True
        )
        given = [self.given[at] for at in columns if self.given]
        strata = codes.ravel()[self.strata]
        return replace(self, given=given, strata=strata, stratum_values=values.tolist())

    def lacking(self, needs_outcomes: bool) -> dict[Reason, np.ndarray]:
        """Returns flags for the rows that cannot be counted, under each reason that applies."""
        found: dict[Reason, np.ndarray] = {}
        if self.dropped is not None:
            found = {reason: self.dropped == at for at, reason in enumerate(REASONS)}
        found["unknown_group"] = self.groups == NONE
        if needs_outcomes:
            found["unknown_outcome"] = ~self.has_outcome
        return found

    def divisions(self, measure: Measure, rate: RateOf) -> Iterator[Parts]:
        """Yields each way to divide the rows into parts whose gaps a finding averages."""
        if self.is_part:
            return
        for parts in self.stratifications():
            compared = self if parts.among else self.unadjusted()
            yield replace(parts, inner=compared.inner_strata(measure, rate))
        yield from self._own_divisions(measure, rate)
        if self.periods is not None:
            inner = self.inner_strata(measure, rate)
            yield Parts("period", self.periods, self.period_names, inner)
            if (undated := self.periods == NONE).any():
                yield Parts("undated", np.where(undated, 0, NONE), [""], inner)

    def stratifications(self) -> Iterator[Parts]:
        """Yields the strata, each factor's own values and ranges, and each other grouping."""
        if self.strata is not None:
            yield Parts("stratum", self.strata, self.stratum_names)
        for at, column in enumerate(self.given if self.strata is not None else ()):
            if len(self.given) > 1:
                alone = Rows.allowing_for(self, [at])
                yield Parts("stratum", np.asarray(alone.strata), alone.stratum_names, among=column)
            if (numbers := self.numbers_of(at)) is not None:
                in_play = True if self.dropped is None else self.dropped == NONE
                yield from ranges_of(column, numbers, in_play, self.copies)
        for at, (grouping, names) in enumerate(self.crossed_names.items()):
            yield Parts("stratum", np.asarray(self.crossed)[:, at], names, among=grouping)

    def by_audience(self) -> Iterator[tuple[str, str, Self]]:
        """Yields each grouping and group of those who are shown the rows, with its own rows."""
        yield from ()

    def numbers_of(self, factor: int) -> np.ndarray | None:
        """Returns each row's value of a factor, or NaN, if that has many values and all numbers."""
        texts = pd.Series([values[factor] for values in self.stratum_values], dtype=str)
        numbers = pd.to_numeric(texts, errors="coerce")
        if numbers.nunique() <= FEW_VALUES or texts[numbers.isna()].nunique() > 1:
            return None
        return numbers.to_numpy(float)[self.strata]

    def _own_divisions(self, measure: Measure, rate: RateOf) -> Iterable[Parts]:
        return ()

    # Counting.

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def people(self) -> np.ndarray:
        """How many people each entry stands for."""
        return tallied.people(len(self), self.copies)

    @property
    def size(self) -> int:
        """How many people there are."""
        return int(self.people.sum())

    @property
    def weight(self) -> np.ndarray:
        """Each entry's weight, which is 1 without sampling weights."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def head_weight(self) -> np.ndarray:
        """How many of the population each entry stands for, whatever is measured."""
        return self.weight if self.plain_weights is None else self.plain_weights

    @property
    def is_weighted(self) -> bool:
        """Whether some people count for more or less than one."""
        if self.weights is None or self.copies is None:
            return self.weights is not None
        return not np.array_equal(self.weights, self.copies)

    def count(self, flags: np.ndarray) -> int:
        """Returns how many people are flagged."""
        return tallied.count(flags, self.copies)

    def sizes(self, among: np.ndarray | None = None) -> np.ndarray:
        """Returns how many people are known to be in each group, in all or `among` some rows."""
        among = self.groups != NONE if among is None else among
        return tallied.counts(self.groups, self.copies, among, len(self.names))

    def expected_sizes(self, parts: np.ndarray, count: int) -> np.ndarray:
        """Returns the (parts, groups) of people, by their chances where their group is unknown."""
        width = len(self.names)
        known = (parts != NONE) & (self.groups != NONE)
        cells = tallied.counts(parts * width + self.groups, self.copies, known, count * width)
        sizes = cells.reshape(count, width).astype(float)
        if self.chances is not None:
            guessed = (parts != NONE) & ~known
            np.add.at(sizes, parts[guessed], np.nan_to_num(self.chances[guessed]))
        return sizes

    @property
    def likeliest_groups(self) -> np.ndarray:
        """Each row's group or, where groups are estimated, the one with the highest chance."""
        if self.chances is None:
            return self.groups
        return np.where(np.isnan(self.chances[:, 0]), NONE, self.chances.argmax(axis=1))

    def membership(self, group: int) -> np.ndarray:
        """Returns whether each row is in a group or, if that is unknown, any chance of it."""
        known = 1.0 * (self.groups == group)
        if self.chances is None:
            return known
        return np.where(self.groups == NONE, np.nan_to_num(self.chances[:, group]), known)

    def sparing(self, small: np.ndarray) -> np.ndarray:
        """Returns flags for the small groups, with those that are uncleared added."""
        return small | np.isin(np.arange(len(self.names)), self.uncleared)

    def could_be_in(self, group: int) -> np.ndarray:
        """Flags the rows that are in a group, or that may be."""
        may_be = True if self.chances is None else self.chances[:, group] != 0
        return (self.groups == group) | ((self.groups == NONE) & may_be)

    def rate_in(self, rate: RateOf, group: int) -> float:
        """Returns one group's plain rate or mean, or NaN if it has nobody."""
        counted, values = self.terms(rate)
        weights = self.weight * (counted & (self.groups == group))
        return float(weights @ values / weights.sum()) if weights.any() else np.nan

    def contrast(self, measure: Measure) -> Contrast:
        """Returns how the measure sets these groups against one another."""
        worse = None if self.strata is None else measure.kinds[0].worse or "low"
        return Contrast(measure.is_ratio, self.reference, worse)

    @property
    def stratum_names(self) -> list[str]:
        """Each stratum's values, as one text."""
        assert self.strata is not None
        numbered = [str(code) for code in range(self.strata.max(initial=0) + 1)]
        return [" & ".join(values) for values in self.stratum_values] or numbered

    # The same rows, cut or grouped another way.

    def subset(self, rows: np.ndarray) -> Self:
        """Returns these rows alone, by position or by mask."""
        columns = {
            name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **{name: value[rows] for name, value in columns.items()})

    def kept(self) -> Self:
        """Returns the rows that are not set aside."""
        if self.dropped is None:
            return self
        return replace(self.subset(self.dropped == NONE), dropped=None)

    def setting_aside(self, rows: np.ndarray, reason: Reason) -> Self:
        """Returns the same rows, with those flagged set aside for this reason."""
        dropped = np.full(len(self), NONE) if self.dropped is None else self.dropped
        return replace(self, dropped=np.where(rows, REASONS.index(reason), dropped))

    def in_period(self, period: int) -> Self:
        """Returns the rows of one period, which is then not divided further."""
        own = self.subset(np.asarray(self.periods) == period)
        return replace(own, periods=None, is_part=True)

    def in_stratum(self, name: str, among: str | None = None) -> tuple[Self, int]:
        """Returns the rows with all but one stratum set aside, and how many such there are."""
        alike = [parts for parts in self.stratifications() if parts.among == among]
        parts = next(each for each in alike if name in each.names)
        own = self.setting_aside(parts.codes != parts.names.index(name), "other_stratum")
        own = replace(own, strata=self.strata if among else None, is_part=True)
        return own, sum(len(each.names) for each in alike)

    def regrouped(self, groups: np.ndarray, names: list[str]) -> Self:
        """Returns the same rows in other groups, which are all set against one another."""
        plain = replace(self, reference=None, uncleared=(), unpooled=None, chances=None)
        return replace(plain, groups=groups, names=names)

    def leaving_out(self, names: list[str]) -> Self:
        """Returns the same rows, with those of these groups in none."""
        is_out = np.isin(self.groups, [self.names.index(name) for name in names])
        return replace(self, groups=np.where(is_out, NONE, self.groups))

    def by_single_values(self) -> Self | None:
        """Returns the rows grouped by each value that `protected` pooled, if it pooled any."""
        return None if self.unpooled is None else self.regrouped(self.unpooled, self.unpooled_names)

    def ungrouped(self) -> Self:
        """Returns everyone as one group."""
        return self.regrouped(np.zeros(len(self), dtype=int), ["all"]).unadjusted()

    def unclustered(self) -> Self:
        """Returns the rows as one cluster."""
        return replace(self, clusters=np.zeros(len(self), dtype=int))
