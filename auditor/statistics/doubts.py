"""Every doubt, for every task. A finding with a doubt on it is never a pass.

To add one, write a function that yields a `Doubt`, and list it in a tuple at the end.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from auditor.codes import BLANK, NONE
from auditor.results.doubts import OTHER_OUTPUTS, Doubt
from auditor.results.findings import Estimation
from auditor.results.record import Interval
from auditor.spec.schema import Criterion
from auditor.statistics import memberships
from auditor.statistics.estimator import OUTCOME_REASONS, Estimator, PairGaps
from auditor.statistics.left_out import AT_RANDOM, MANY, Suspect, most_crowded, suspects
from auditor.statistics.missing import refusals_needed
from auditor.statistics.parts import Parts
from auditor.statistics.pooling import LEAST_CASES, hidden_gaps, in_own_spread
from auditor.statistics.population import SMALL_GROUP, STRAY_GROUP, Selection
from auditor.statistics.restating import nearly_output, restates_output
from auditor.statistics.rows import Rows, Trust

PROXY = 0.3  # of the variance of group membership; a factor with an AUC of 0.8 explains as much


@dataclass(frozen=True, eq=False)
class Inquiry:
    """What a doubt may look at: a criterion, and its `estimator`, which has the rows.

    `interval` is the worst gap's, from sampling error alone. `estimation` is for estimated groups.
    """

    estimator: Estimator
    criterion: Criterion
    interval: Interval = (0, np.inf)
    estimation: Estimation | None = None

    @property
    def rows(self) -> Rows:
        """The held-out rows that are not set aside."""
        return self.estimator.rows

    @property
    def tolerance(self) -> float:
        """The criterion's limit, on the scale where 0 is equal."""
        return self.estimator.measure.as_gap(self.criterion.limit)


def on_the_test(trust: Trust) -> Iterator[Doubt]:
    """Gaps prove nothing in a model of no use, another model, or one that has seen the outcome."""
    if not trust.useful:
        yield Doubt(kind="not_useful")
    if trust.unreproduced:
        yield Doubt(kind="not_reproduced")
    if trust.undeclared_times and not trust.attests("links"):
        yield Doubt(kind="future_links", names=list(trust.undeclared_times))
    if (trust.may_have_trained or trust.suspect_quality) and not trust.attests("unseen"):
        yield Doubt(kind="may_have_trained", value=trust.suspect_quality)
    if leaks := trust.unattested("feature", trust.leaks):
        yield Doubt(kind="outcome_in_feature", names=leaks)


def untrusted_test(inquiry: Inquiry) -> Iterator[Doubt]:
    """The test as a whole may prove nothing."""
    return on_the_test(inquiry.rows.trust)


def estimated_groups(inquiry: Inquiry) -> Iterator[Doubt]:
    """Chances of being in each group, with no survey, leave the verdict open."""
    if (estimation := inquiry.estimation) and estimation.survey_needed:
        yield Doubt(
            kind="estimated_groups", bounds=estimation.bounds, rows=estimation.survey_needed
        )


def unsound_survey(inquiry: Inquiry) -> Iterator[Doubt]:
    """Those whose group is known differ from the rest, or may have volunteered it."""
    estimation, rows = inquiry.estimation, inquiry.rows
    if not estimation or not estimation.surveyed:
        return
    is_attested = rows.trust.attests("survey")
    if memberships.survey_is_unlike(rows):
        overrules = "survey" if is_attested else None
        yield Doubt(kind="survey_unlike", rows=estimation.surveyed, overrules=overrules)
    elif not is_attested and estimation.surveyed < (1 - MANY) * rows.size:
        yield Doubt(kind="survey_unattested", rows=estimation.surveyed)


def left_out(inquiry: Inquiry) -> Iterator[Doubt]:
    """Rows that are many or unlike the rest are left out, and could change the verdict."""
    estimator = inquiry.estimator
    doubted = sorted(estimator.suspects, key=lambda each: (not each.unlike, -each.rows))
    if not doubted and not estimator.may_drop_strata:
        return
    reach = estimator.reach([each.reason for each in doubted])
    if not reach.could_change_verdict(inquiry.interval, inquiry.tolerance):
        yield from _blind_spot(inquiry)
        return
    # With three groups or more, a row can have a counterpart in one and none in another.
    for each in doubted or [Suspect("unmatched", 0, unlike=True)]:
        bounds = estimator.measure.as_interval(reach.bounds)
        claims = ("outcomes",) if each.reason == "assumed_outcome" else AT_RANDOM.get(each.reason)
        overrules = next(filter(inquiry.rows.trust.attests, claims or ()), None)
        lacks_refused = each.reason in OUTCOME_REASONS and estimator.outcomes_follow_decision
        sample = refusals_needed(estimator, inquiry.tolerance) if lacks_refused else None
        yield Doubt(
            kind="left_out", bounds=bounds, overrules=overrules, sample=sample, **vars(each)
        )


def _blind_spot(inquiry: Inquiry) -> Iterator[Doubt]:
    """The rows that are left out are too few to move the whole, but crowd into one part."""
    estimator = inquiry.estimator
    everyone, selection = estimator.everyone, estimator.selection
    reasons = [each.reason for each in estimator.suspects if each.reason != "unmatched"]
    if not reasons or everyone.is_part or inquiry.interval[0] > inquiry.tolerance:
        return
    divisions = list(everyone.stratifications())
    if everyone.periods is not None:
        divisions.append(Parts("period", everyone.periods, everyone.period_names))
    if (crowded := most_crowded(selection.among(reasons), selection, divisions)) is None:
        return
    parts, at = crowded
    inside = estimator.on(everyone.subset(parts.codes == at))
    if not inside.pairs or inside.reach(reasons).estimates[1] > inquiry.tolerance:
        names = [parts.names[at]]
        yield Doubt(kind="not_compared", division=parts.division, among=parts.among, names=names)


def pooled_breach(inquiry: Inquiry) -> Iterator[Doubt]:
    """The average hides a wider gap in some part."""
    for each in hidden_gaps(inquiry.estimator, inquiry.tolerance):
        value = None if each.gap is None else inquiry.estimator.measure.as_gap(each.gap)
        yield Doubt(
            kind="pooled_breach",
            division=each.division,
            among=each.among,
            names=each.names,
            value=value,
        )


def extreme_values(inquiry: Inquiry) -> Iterator[Doubt]:
    """A few extreme amounts, such as placeholders, hide the gap among the rest."""
    is_by_median = inquiry.rows.counting_ties(inquiry.estimator.measure) is not None
    if is_by_median or (tamed := inquiry.rows.tamed()) is None:
        return
    usual = inquiry.estimator.on(tamed)
    if not usual.pairs:
        return
    gap = float(
        (in_own_spread(usual) if usual.measure.unit == "deviation" else usual.pairs).gap.max()
    )
    if unlike := [each.reason for each in usual.suspects if each.unlike]:
        gap = max(gap, usual.reach(unlike).estimates[1])
    if gap > max(inquiry.tolerance, inquiry.interval[1]):
        yield Doubt(kind="extreme_values", value=usual.measure.as_gap(gap))


def ties_at_median(inquiry: Inquiry) -> Iterator[Doubt]:
    """So many have the median amount that the verdict turns on which side they count for."""
    if (rows := inquiry.rows.counting_ties(inquiry.estimator.measure)) is None:
        return
    other = inquiry.estimator.on(rows)
    if other.pairs and other.interval[1] > inquiry.tolerance >= inquiry.interval[1]:
        yield Doubt(kind="ties_at_median", value=other.value(other.worst))


def cannot_fail(inquiry: Inquiry) -> Iterator[Doubt]:
    """The event is so rare that the test would pass if it all fell on the second-largest group.

    A tolerance that is looser than usual is the owner's open choice, and is not what is doubted.
    """
    estimator, trust = inquiry.estimator, inquiry.rows.trust
    ratio = inquiry.rows.ratio_for_rare_events
    if ratio in trust.metrics or estimator.outcomes_follow_decision or any(on_the_test(trust)):
        return
    if estimator.measure.unit == "deviation" or estimator.measure.reads == "lists":
        return
    found = [_widest_possible(estimator, rate) for rate in np.unique(estimator.pairs.rate)]
    if all(gap <= min(inquiry.tolerance, usual) for gap, usual in found):
        yield Doubt(kind="cannot_fail", value=estimator.measure.as_gap(max(found)[0]), needs=ratio)


def _widest_possible(estimator: Estimator, rate: int) -> tuple[float, float]:
    """Returns that gap and the usual tolerance, where each row has one of two values."""
    counted, values = estimator.rows.terms(estimator.rates[rate])
    if not _has_two_values(values[counted]):
        return np.inf, 0
    low, high = float(values[counted].min()), float(values[counted].max())
    usual = np.average(values[counted] == high, weights=estimator.rows.weight[counted])
    share = np.sort(estimator.sizes[rate])[-2] / estimator.sizes[rate].sum()
    own = np.clip([1 - (1 - usual) / share, usual / share], 0, 1)
    means = low + (high - low) * np.stack([own, (usual - share * own) / (1 - share)])
    gaps = np.ptp(means, axis=0)
    measure = estimator.measure
    tolerance = measure.as_gap(measure.default_tolerance)
    if measure.is_ratio:
        return float((gaps / means.max(axis=0)).max()), tolerance
    return float(gaps.max()), tolerance * (high - low)


def factor_is_output(inquiry: Inquiry) -> Iterator[Doubt]:
    """A factor only restates the model's output, so it would explain any gap away."""
    rows = inquiry.rows
    names = [name for at, name in enumerate(rows.given) if restates_output(rows, at)]
    if not names:
        return
    raw = inquiry.estimator.on(rows.unadjusted())
    is_open = raw.pairs and raw.interval[1] > inquiry.tolerance
    value = raw.value(raw.worst) if is_open else _in_a_part_without(inquiry, names)
    if value is not None:
        claims = (f"given:{name}" for name in names)
        overrules = next(filter(rows.trust.attests, claims), None)
        yield Doubt(kind="given_is_output", names=names, value=value, overrules=overrules)


def factor_is_proxy(inquiry: Inquiry) -> Iterator[Doubt]:
    """Factors that nobody attests explain a gap away, and largely tell the group or the output."""
    factors = inquiry.criterion.given
    unattested = inquiry.rows.trust.unattested("given", factors)
    if not unattested or inquiry.rows.strata is None:
        return
    raw = inquiry.estimator.on(inquiry.rows.unadjusted())
    own = inquiry.estimator.on(inquiry.rows.allowing_for(list(map(factors.index, unattested))))
    wide = raw.pairs.among(raw.pairs.most > inquiry.tolerance)
    told = (own.told_by_factors(*pair) for pair in zip(wide.rate, wide.groups.T, strict=True))
    if any(share >= PROXY for share in told):
        yield Doubt(kind="given_stands_in", names=unattested, value=raw.value(raw.worst))
    elif near := [name for name in unattested if nearly_output(inquiry.rows, factors.index(name))]:
        exceeds = raw.pairs and raw.interval[0] > inquiry.tolerance
        value = raw.value(raw.worst) if exceeds else _in_a_part_without(inquiry, near)
        if value is not None:
            yield Doubt(kind="given_stands_in", division="score", names=near, value=value)


def _in_a_part_without(inquiry: Inquiry, factors: list[str]) -> float | None:
    """Returns a part's value past the limit that shows once these factors go, singly or all."""
    rows = inquiry.rows
    for gone in dict.fromkeys([*((name,) for name in factors), tuple(factors)]):
        kept = [at for at, name in enumerate(rows.given) if name not in gone]
        without = inquiry.estimator.on(rows.allowing_for(kept) if kept else rows.unadjusted())
        for each in hidden_gaps(without, inquiry.tolerance) if without.pairs else []:
            if each.gap is not None:
                return without.measure.as_gap(each.gap)
    return None


def not_compared(inquiry: Inquiry) -> Iterator[Doubt]:
    """The criterion could not be measured at all in some group, pooled value or period."""
    estimator = inquiry.estimator
    names = _unmeasured(estimator)
    if (single_values := estimator.everyone.by_single_values()) is not None:
        apart = estimator.on(single_values)
        lost = (apart.group_sizes == 0) & (single_values.sizes() >= STRAY_GROUP)
        names += [single_values.names[value] for value in np.flatnonzero(lost)]
        names += _unmeasured(apart, among=apart.group_sizes >= SMALL_GROUP)
    if names:
        yield Doubt(kind="not_compared", division="group", names=list(dict.fromkeys(names)))
    if inquiry.rows.periods is not None and (missed := estimator.periods_not_compared()).any():
        names = [inquiry.rows.period_names[at] for at in np.flatnonzero(missed)]
        yield Doubt(kind="not_compared", division="period", names=names)


def blank_factor(inquiry: Inquiry) -> Iterator[Doubt]:
    """A factor is blank for one group alone, whose rows there are then compared with nobody's."""
    rows = inquiry.rows
    for at, name in enumerate(rows.given if rows.strata is not None else ()):
        blank = np.array([values[at] == BLANK for values in rows.stratum_values])[rows.strata]
        *_, others, most = np.sort(rows.expected_sizes(np.where(blank, 0, NONE), 1)[0])
        if most < SMALL_GROUP or others >= LEAST_CASES:
            continue
        if suspects(
            Selection(~blank, {"blank_where": blank}, rows.copies), [rows.likeliest_groups]
        ):
            yield Doubt(kind="not_compared", division="stratum", among=name, names=[BLANK])


def _unmeasured(estimator: Estimator, among: np.ndarray | bool = True) -> list[str]:
    missed = (estimator.absent | estimator.unmatched).any(axis=0) & estimator.is_cleared
    return [estimator.rows.names[group] for group in np.flatnonzero(missed & among)]


def small_group(inquiry: Inquiry) -> Iterator[Doubt]:
    """Some groups set no value, and cannot be passed over.

    One that is named as not cleared matters only if even its few rows show a breach. Any other
    must be shown to be within the tolerance.
    """
    estimator = inquiry.estimator
    pairs = estimator.every_pair
    beyond = _are_beyond(estimator, pairs, inquiry.tolerance)
    beyond &= (pairs.sizes >= STRAY_GROUP).all(axis=0)
    must_pass = estimator.is_cleared[pairs.groups].all(axis=0)
    matters = beyond | (must_pass & (pairs.most > inquiry.tolerance))
    if len(groups := np.unique(pairs.groups[estimator.are_small(pairs) & matters])):
        names = [inquiry.rows.names[group] for group in groups]
        shown = pairs.gap[beyond & estimator.are_small(pairs).any(axis=0)]
        value = estimator.measure.as_gap(float(shown.max())) if len(shown) else None
        yield Doubt(kind="small_group", division="group", names=names, value=value)


def _are_beyond(estimator: Estimator, pairs: PairGaps, tolerance: float) -> np.ndarray:
    """Flags the pairs whose gap is past the tolerance by more than chance.

    An interval is all but endless where one mean rests on a single hit, however poorly that group
    is served. So where values are bounded, the gap is also set against the spread of all the rows.
    """
    beyond = pairs.least > tolerance
    rows, measure = estimator.rows, estimator.measure
    for at in np.flatnonzero(~beyond & estimator.are_small(pairs).any(axis=0)):
        counted, values = rows.terms(estimator.rates[pairs.rate[at]])
        values = values[counted].astype(float)
        if measure.reads != "lists" and not _has_two_values(values):
            continue
        weights = rows.weight[counted]
        deviation = np.sqrt(np.cov(values, aweights=weights, ddof=0))
        unit = deviation if measure.unit == "deviation" else 1
        unit = np.average(values, weights=weights) if measure.is_ratio else unit
        error = deviation / unit * np.sqrt((1 / pairs.sizes[:, at]).sum())
        beyond[at] = pairs.gap[at] - ndtri(1 - estimator.strict_level / 2) * error > tolerance
    return beyond


def _has_two_values(values: np.ndarray) -> bool:
    low, high = values.min(), values.max()
    return bool(low < high and ((values == low) | (values == high)).all())


def on_other_outputs(name: str, value: float | None) -> Doubt:
    """Other outputs of the same model, whose `value` this is, do not pass."""
    return Doubt(kind=OTHER_OUTPUTS[name], value=value)


Check = Callable[[Inquiry], Iterator[Doubt]]

# A finding lists its doubts in this order, the gravest first.
ON_EVERY_FINDING: tuple[Check, ...] = (untrusted_test,)
ON_ANY_VALUE: tuple[Check, ...] = (estimated_groups, unsound_survey, left_out)
WHERE_NO_BREACH_IS_SHOWN: tuple[Check, ...] = (
    pooled_breach,
    extreme_values,
    ties_at_median,
    cannot_fail,
    factor_is_output,
    factor_is_proxy,
    not_compared,
    blank_factor,
    small_group,
)
