"""The doubts on a finding about rates: on who is left out, on pooling, and on `given` factors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.codes import NONE
from auditor.results.doubts import Doubt, Reason
from auditor.results.record import Interval
from auditor.statistics import bounds
from auditor.statistics.comparisons import Comparisons
from auditor.statistics.left_out import UNKNOWN, Reach, Suspect, are_many, crossed, fifths, suspects
from auditor.statistics.missing import follow_decision
from auditor.statistics.pairs import comparable
from auditor.statistics.population import SMALL_GROUP, STRAY_GROUP, Selection, select
from auditor.statistics.sample import Sample

STANDS_IN = 0.3  # of the variance of group membership; a factor with an AUC of 0.8 explains as much
OUTCOME_REASONS: tuple[Reason, ...] = ("assumed_outcome", "unknown_outcome")


@dataclass(frozen=True, eq=False)
class Account:
    """Who of `everyone` the comparisons count, and what the others could do to the worst gap."""

    everyone: Sample
    compared: Comparisons

    @cached_property
    def selection(self) -> Selection:
        everyone = self.everyone
        small = np.all(list(self.compared.small.values()), axis=0)
        lacking = everyone.lacking(self.compared.measure.needs_outcomes)
        lacking["small_group"] = np.append(small, False)[everyone.groups]
        lacking["unmatched"] = self._unmatched()
        return select(len(everyone), lacking, everyone.copies)

    def _unmatched(self) -> np.ndarray:
        """Flags those whose stratum holds nobody to set them against."""
        compared = self.compared
        sample = compared.sample
        alone, matched = np.zeros((2, len(sample)), dtype=bool)
        for rate, (_, totals) in compared.tallies.items():
            if (strata := sample.strata_for(compared.measure, rate)) is None:
                continue
            rivals = np.zeros((len(sample.names),) * 2)
            rivals[tuple(compared.contrast.pairs(np.flatnonzero(~compared.small[rate])))] = 1
            has_rival = totals.any(axis=0) @ (rivals + rivals.T) > 0
            rows = sample.rows(rate)
            found = has_rival[strata[rows], sample.groups[rows]]
            alone[rows[~found]] = True
            matched[rows[found]] = True
        flags = np.zeros(len(self.everyone), dtype=bool)
        dropped = self.everyone.dropped
        flags[slice(None) if dropped is None else dropped == NONE] = alone & ~matched
        return flags

    @cached_property
    def outcomes_follow_decision(self) -> bool:
        """Whether the estimate is known to be biased, either way."""
        return self.compared.measure.needs_outcomes and follow_decision(self.compared.sample)

    @cached_property
    def suspects(self) -> list[Suspect]:
        left_out = self.selection.left_out
        reasons = [reason for reason in left_out if reason in (*UNKNOWN, "no_split")]
        seen = list(_traits(self.everyone)) if reasons else []
        traits = {
            reason: [codes for codes in seen if (codes[left_out[reason]] != NONE).any()]
            for reason in reasons
        }
        found = {
            each.reason: each for each in suspects(self.selection, traits, self.everyone.weights)
        }
        certain = ["unmatched", *(OUTCOME_REASONS if self.outcomes_follow_decision else ())]
        for reason in left_out:
            if reason in certain:
                found[reason] = Suspect(reason, self.selection.count(left_out[reason]), unlike=True)
        return sorted(found.values(), key=lambda each: (not each.unlike, -each.rows))

    def reach_of(self, reasons: list[Reason]) -> Reach:
        """What the rows that are left out for these reasons could make of the worst gap."""
        rows = np.zeros(len(self.everyone), dtype=bool)
        for reason, flags in self.selection.left_out.items():
            if reason in reasons and reason != "unmatched":  # the comparisons know those
                rows |= flags
        return bounds.reach(self.compared, self.everyone.subset(rows))

    @cached_property
    def reach(self) -> Reach:
        """The same for all the suspects."""
        return self.reach_of([each.reason for each in self.suspects])

    def doubts(self, interval: Interval, tolerance: float) -> list[Doubt]:
        """One for each suspect, if together they could change the verdict on this interval."""
        stratified = self.compared.pairs[0].errors is not None
        if not self.suspects and not stratified:
            return []
        if not self.reach.could_change_verdict(interval, tolerance):
            return []
        ends = self.compared.measure.as_interval(self.reach.bounds)
        partly_matched = [Suspect("unmatched", 0, unlike=True)]  # only with three groups or more
        return [each.doubt(ends) for each in self.suspects or partly_matched]


def _traits(people: Sample) -> Iterator[np.ndarray]:
    """What can be seen of people, singly and in the combinations that would bias a gap."""
    groups, decisions, labels = people.groups, people.decisions, people.labels
    yield from (groups, decisions, labels, crossed(groups, decisions), crossed(labels, decisions))
    yield crossed(groups, labels, decisions)
    yield from (codes for codes in (people.periods, people.strata) if codes is not None)
    if people.probabilities is not None and len(people.classes) == 2:
        bands = fifths(people.probabilities[:, 1], people.copies)
        yield from (bands, crossed(groups, bands))
    if people.weights is not None and people.is_weighted:
        yield fifths(people.weights / people.people, people.copies)


def _unmeasured(compared: Comparisons, among: np.ndarray | bool = True) -> list[str]:
    missed = np.any([compared.absent(r) | compared.apart(r) for r in compared.tallies], axis=0)
    return [compared.sample.names[group] for group in np.flatnonzero(missed & among)]


def not_compared(compared: Comparisons, everyone: Sample) -> Iterator[Doubt]:
    """The groups, and the periods, in which the criterion could not be measured at all."""
    sample = compared.sample
    names = _unmeasured(compared)
    if sample.unpooled is not None:  # a value that `protected` pooled must be measured too
        apart = sample.regrouped(sample.unpooled, sample.unpooled_names)
        counted = apart.sizes()
        held_out = everyone.regrouped(np.asarray(everyone.unpooled), apart.names).sizes()
        lost = np.flatnonzero((counted == 0) & (held_out >= STRAY_GROUP))
        names += [apart.names[value] for value in lost]
        names += _unmeasured(Comparisons(apart, compared.measure), counted >= SMALL_GROUP)
    if names := list(dict.fromkeys(names)):
        yield Doubt(kind="not_compared", division="group", names=names)
    if sample.periods is None:
        return
    dated = sample.subset(sample.periods != NONE)
    assert dated.periods is not None
    sizes = np.bincount(dated.periods, minlength=len(sample.period_names))
    by_period = replace(dated, clusters=dated.periods)
    measured = {kind: np.zeros(len(sizes), dtype=bool) for kind in compared.measure.kinds}
    for rate in compared.tallies:
        for at, totals in enumerate(by_period.tally(rate)[1]):
            measured[rate.kind][at] |= comparable(totals[None], compared.contrast).size > 0
    if (missed := (sizes > 0) & ~np.all(list(measured.values()), axis=0)).any():
        names = [sample.period_names[at] for at in np.flatnonzero(missed)]
        yield Doubt(kind="not_compared", division="period", names=names)


def small_groups(account: Account, tolerance: float) -> Iterator[Doubt]:
    """Groups that set no value, and that cannot be passed over.

    A group with only a few rows matters if it is clearly apart, or if such groups are many. One
    with many rows, of which few are in the rate, must be shown to be within the tolerance.
    """
    compared = account.compared
    few = account.selection.left_out.get("small_group")
    many = few is not None and are_many(few, account.selection, account.everyone.weights)
    found = set()
    for pairs in compared.every_pair:
        small = compared.small[pairs.rate][pairs.groups]
        if not small.any():
            continue
        least, most = pairs.bounds()
        apart = (pairs.gap > tolerance) & (least > 0) & (pairs.sizes.min(axis=0) >= STRAY_GROUP)
        must_pass = many | ~compared.small_groups[pairs.groups].any(axis=0)
        found |= set(pairs.groups[small & (apart | (must_pass & (most > tolerance)))].tolist())
    if found:
        names = [compared.sample.names[group] for group in sorted(found)]
        yield Doubt(kind="small_group", division="group", names=names)


def stand_ins(raw: Comparisons, sample: Sample, given: list[str], tolerance: float) -> list[str]:
    """The unattested factors, if they tell apart two groups whose `raw` gap is not a pass."""
    open_factors = sample.trust.unattested("given", given)
    if not open_factors or sample.strata is None:
        return []
    strata = sample.strata
    if len(open_factors) < len(given):
        columns = [given.index(name) for name in open_factors]
        values = np.array(sample.stratum_values)[:, columns]
        strata = np.unique(values, axis=0, return_inverse=True)[1].ravel()[strata]
    for pairs in raw.pairs:
        totals = sample.unclustered().tally(pairs.rate, strata)[1][0]
        sizes = totals * sample.worth(pairs.rate)
        wide = pairs.groups[:, pairs.bounds()[1] > tolerance]
        if any(_told_apart(sizes[:, pair]) >= STANDS_IN for pair in wide.T):
            return open_factors
    return []


def _told_apart(sizes: np.ndarray) -> float:
    """The share of the variance of membership that strata explain, for two equally large groups.

    `sizes` is (strata, 2). What small strata would explain by chance is taken off.
    """
    sizes = sizes[sizes.any(axis=1)]
    shares = sizes / sizes.sum(axis=0)
    by_chance = (shares / sizes.sum(axis=0)).sum(axis=1)
    return float(((np.diff(shares)[:, 0] ** 2 - by_chance) / shares.sum(axis=1)).sum() / 2)
