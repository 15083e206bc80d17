"""The finding on a criterion that compares means: of amounts, or in groups that are estimated."""

import math
from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.measures.measure import Measure
from auditor.results.doubts import Doubt
from auditor.results.findings import Change, Comparison, Estimate, Estimation, Finding
from auditor.results.record import Interval, Subject
from auditor.spec.schema import Criterion
from auditor.statistics import memberships
from auditor.statistics.group_means import Error
from auditor.statistics.intervals import ALPHA, Z
from auditor.statistics.mean_comparisons import MeanComparisons, MeanPair
from auditor.statistics.mean_doubts import MeanAccount, widest
from auditor.statistics.sample import Sample
from auditor.statistics.separation import auc_of
from auditor.statistics.verdicts import finding_of


def assess_means(
    everyone: Sample,
    grouping: str | list[str],
    criterion: Criterion,
    subject: Subject,
    looks: int = 1,
    spread: float | None = None,
) -> Finding:
    """As `findings.assess`."""
    sample = everyone.kept()
    measure = criterion.measure_among(sample.classes, sample.favourable)
    compared = MeanComparisons(sample, measure, looks)
    tolerance = measure.as_gap(criterion.limit)
    account = MeanAccount(everyone, compared, tolerance)
    about = (grouping, criterion, subject, account.selection.population)
    if not compared.pairs:
        reason = "fewer than two groups have enough test data that can be compared"
        if measure.needs_outcomes and (sample.labels == NONE).all():
            reason = "this criterion needs true outcomes, and none is known"
        return finding_of(*about, sample.trust.doubts, reason=reason, unassessed=[reason])
    worst = compared.worst
    cap = 1 if measure.unit == "share" else math.inf
    gap = float(np.clip(worst.gap, 0, cap))
    least, most = compared.interval
    if spread:
        least, most = (
            max(gap - math.hypot(gap - least, Z * spread), 0),
            gap + math.hypot(most - gap, Z * spread),
        )
    least, most = min(least, gap), min(max(most, gap), cap)
    left_out, reach = account.left_out((least, most))
    doubts = [*sample.trust.doubts, *left_out]
    raw = replace(compared, sample=sample.unadjusted(), looks=1)
    if least <= tolerance:
        doubts += account.what_could_hide_a_breach(criterion.given, raw)
        most = min(max(most, reach[1]), cap)
    estimation = None
    if sample.chances is not None:
        estimation, unsure = _estimation(compared, tolerance, shows_breach=least > tolerance)
        doubts += unsure
    surest = max(compared.pairs, key=lambda each: (each.least, each.gap))
    side = sample.worse_side(surest.fitted.rate.kind) if surest.gap else None
    unadjusted = None
    if criterion.given and raw.pairs:
        ends = (raw.interval[0], min(raw.interval[1], cap))
        unadjusted = Estimate(
            value=measure.as_gap(raw.worst.gap), interval=measure.as_interval(ends)
        )
    return finding_of(
        *about,
        doubts,
        measure.as_gap(gap),
        measure.as_interval((least, most)),
        worst=compared.described(worst),
        beyond_chance=bool(worst.least > 0),
        decisive=compared.described(surest) if least > 0 else None,
        lead=compared.described(surest),
        worse_off=side and sample.names[surest.high if side == "high" else surest.low],
        comparisons=compared.count,
        unassessed=[f"group “{name}” could not be compared" for name in account.unmeasured],
        call_spread=spread,
        unadjusted=unadjusted,
        estimation=estimation,
    )


def _estimation(
    compared: MeanComparisons, tolerance: float, *, shows_breach: bool
) -> tuple[Estimation, list[Doubt]]:
    sample = compared.sample
    measure = compared.measure
    assert sample.chances is not None
    surveyed = sample.groups != NONE
    worst = compared.worst
    if not compared.by_chances_alone:
        rated = surveyed & ~np.isnan(sample.chances[:, 0])
        members = sample.groups[rated] == worst.high
        auc = (
            auc_of(sample.chances[rated, worst.high], members)
            if 0 < members.sum() < len(members)
            else None
        )
        unlike = [Doubt(kind="survey_unlike", rows=surveyed.sum())] * memberships.survey_is_unlike(
            sample
        )
        return Estimation(surveyed=surveyed.sum(), auc=auc), unlike
    bounds = _calibrated_bounds(compared)
    if bounds and measure.unit == "share":
        bounds = (bounds[0], min(bounds[1], 1))
    settled = shows_breach or (bounds is not None and bounds[1] <= tolerance)
    estimation = Estimation(
        surveyed=0,
        weighted=measure.as_gap(max(abs(each.gaps[0]) for each in compared.pairs)),
        regression=measure.as_gap(worst.gap),
        bounds=bounds and measure.as_interval(bounds),
        survey_needed=None if settled else _survey_needed(compared, worst, tolerance),
    )
    doubt = Doubt(kind="estimated_groups", bounds=estimation.bounds, rows=estimation.survey_needed)
    return estimation, [] if settled else [doubt]


def _calibrated_bounds(compared: MeanComparisons) -> Interval | None:
    """The worst gap, whoever is in which group, with sampling error. None like for like."""
    people = compared.sample.subset(~compared.without_group(compared.sample))
    assert people.chances is not None
    weights = np.ones(len(people)) if people.weights is None else people.weights
    ends = []
    for fitted in compared.fitted:
        if fitted.raw is not fitted.estimates[0]:
            return None
        counted, values = people.terms(fitted.rate)
        limits = np.transpose(
            [
                memberships.calibrated_limits(own, values, weights, counted)
                for own in people.chances.T
            ]
        )
        for pair in (each for each in compared.every_pair if each.fitted is fitted):
            least, most = widest(pair, compared, *limits)
            margin = max(pair.most - max(pair.gaps), 0)
            ends.append((max(least - margin, 0), most + margin))
    return max(least for least, _ in ends), max(most for _, most in ends)


def _survey_needed(compared: MeanComparisons, pair: MeanPair, tolerance: float) -> int:
    """The people to ask, for an interval that would clear the tolerance by the present estimate."""
    fitted = pair.fitted
    margin = max(abs(pair.gap - tolerance), tolerance / 2)
    if compared.measure.is_ratio:
        margin *= abs(fitted.values.mean())
    elif compared.measure.unit == "deviation":
        margin *= fitted.deviation
    share = memberships.survey_share_needed(
        fitted.members[:, [pair.low, pair.high]], fitted.values, margin
    )
    people = len(compared.sample)
    return min(max(100 * math.ceil(share * people / 100), 100), people)


def mean_change(before: Sample, after: Sample, measure: Measure) -> Change | None:
    """Returns the criterion's value after, less its value before, on the same people."""
    both = [MeanComparisons(each, measure) for each in (before, after)]
    if not all(each.pairs for each in both):
        return None
    parts = [_influence(each, each.worst) for each in both]
    change = measure.as_gap(both[1].worst.gap) - measure.as_gap(both[0].worst.gap)
    # Where the groups may have changed places, the gap's size may have moved either way.
    signs = [1, -1] if min(each.worst.least for each in both) == 0 else [1]
    errors = [Error.of(parts[1] - sign * parts[0], before.clusters) for sign in signs]
    half = (
        max(each.about(0, ALPHA)[1] for each in errors)
        if (parts[0] != parts[1]).any() or change
        else 0
    )
    return Change(value=change, interval=(change - half, change + half))


def _influence(compared: MeanComparisons, pair: MeanPair) -> np.ndarray:
    """Each of the sample's rows' part in the error of one pair's gap."""
    fitted = pair.fitted
    own = fitted.estimates[-1]
    lower, higher = own.means[[pair.low, pair.high]]
    slopes = np.array(
        [-1 / higher, lower / higher**2] if compared.measure.is_ratio else [-1.0, 1.0]
    )
    if compared.measure.unit == "deviation":
        slopes /= fitted.deviation
    sample = compared.sample
    parts = np.zeros(len(sample))
    parts[sample.terms(fitted.rate)[0] & ~compared.without_group(sample)] = (
        own.influence[:, [pair.low, pair.high]] @ slopes
    )
    return parts


def signed_difference(sample: Sample, measure: Measure, pair: Comparison) -> Estimate | None:
    """Returns the pair's `high` mean less its `low` one, in this sample."""
    compared = MeanComparisons(sample, measure)
    wanted = (pair.kind, pair.label, {pair.low, pair.high})
    for each in compared.every_pair:
        rate = each.fitted.rate
        label = sample.classes[rate.label] if rate.kind.per_class else None
        if (rate.kind.name, label, {sample.names[each.low], sample.names[each.high]}) == wanted:
            sign = 1 if sample.names[each.low] == pair.low else -1
            means = each.fitted.estimates[-1].means
            low, high = sorted(sign * end for end in each.difference)
            return Estimate(value=sign * (means[each.high] - means[each.low]), interval=(low, high))
    return None
