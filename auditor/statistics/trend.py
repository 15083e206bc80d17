"""Whether a gap, the scores or the mix of groups change from period to period."""

from collections.abc import Mapping

import numpy as np
from scipy.special import chdtrc, stdtr

from auditor.measures.measure import Measure
from auditor.results.findings import Comparison, Estimate
from auditor.results.periods import PeriodProfile, Trend
from auditor.statistics import copies as tallied
from auditor.statistics import intervals
from auditor.statistics.assess import estimator_of
from auditor.statistics.rows import Rows

SCORE_BANDS = 10
FREEDOM = 20  # variances from clusters are rough, which matters far out in the tail
PLAUSIBLE_RUN = 7.35  # of the squared z, the 95% limit for a change point (Siegmund 1988)
NOTABLE_DRIFT = 0.1  # the usual first threshold for a population stability index


def trend(
    periods: Mapping[str, Rows],
    measure: Measure,
    pair: Comparison | None,
    among: int = 1,
) -> Trend:
    """Follows one comparison through the periods. `among` is how many it was picked from."""
    samples = list(periods.values())
    gaps = [pair and estimator_of(sample, measure).signed_gap(pair) for sample in samples]
    scores = [sample.scores for sample in samples]
    levels = np.arange(1, SCORE_BANDS) / SCORE_BANDS
    copies = None
    if any(sample.copies is not None for sample in samples):
        copies = np.concatenate([sample.people for sample in samples])
    edges = np.unique(tallied.quantiles(np.concatenate(scores), levels, copies))
    bands = [np.searchsorted(edges, each) for each in scores]
    score_drifts = _drifts(samples, bands, len(edges) + 1)
    group_drifts = _drifts(
        samples, [each.likeliest_groups + 1 for each in samples], len(samples[0].names) + 1
    )
    profiles = []
    for at, (name, sample) in enumerate(periods.items()):
        scored = len(sample) > 0 and sample.has_scores
        profiles.append(
            PeriodProfile(
                period=name,
                cases=sample.size,
                gap=gaps[at],
                mean_score=np.average(scores[at], weights=sample.weights) if scored else None,
                score_drift=score_drifts[at][0] if scored else None,
                group_shares={
                    group: float(np.average(sample.groups == code, weights=sample.weights))
                    for code, group in enumerate(sample.names)
                    if len(sample)
                },
                group_drift=group_drifts[at][0],
                drifted=score_drifts[at][1] or group_drifts[at][1],
            )
        )
    return changes_in(profiles, among).model_copy(update={"pair": pair})


def changes_in(profiles: list[PeriodProfile], among: int) -> Trend:
    """Sets each run of periods against the rest.

    The smallest p-value is corrected for all of these looks by Bonferroni's method.
    """
    known = [(each.period, each.gap) for each in profiles if each.gap]
    if len(known) < 2:
        return Trend(periods=profiles, p_value=None, changed=False)
    gaps = np.array([gap.value for _, gap in known])
    variances = np.array([(np.ptp(gap.interval) / (2 * intervals.Z)) ** 2 for _, gap in known])
    # One period's variance is itself uncertain, so none is taken as surer, per case, than is usual.
    cases = np.array([max(each.cases, 1) for each in profiles if each.gap])
    precisions = 1 / np.maximum(np.maximum(variances, np.median(variances * cases) / cases), 1e-18)
    # A run from the start is tested as the rest, against the run that follows it.
    first, last = np.array(np.triu_indices(len(known) - 1)) + 1
    weights, sums = (np.append(0, np.cumsum(each)) for each in (precisions, precisions * gaps))
    weight = np.stack([weights[last + 1] - weights[first]] * 2)
    total = np.stack([sums[last + 1] - sums[first]] * 2)
    weight[1] = weights[first] + (weights[-1] - weights[last + 1])
    total[1] = sums[-1] - total[0]
    means = total / weight
    strength = np.abs(means[0] - means[1]) / np.sqrt((1 / weight).sum(axis=0))
    best = int(strength.argmax())
    p_value = min(float(2 * stdtr(FREEDOM, -strength[best]) * len(strength) * among), 1)
    if p_value >= intervals.ALPHA:
        return Trend(periods=profiles, p_value=p_value, changed=False)
    names = [name for name, _ in known]
    plausible = strength**2 >= strength[best] ** 2 - PLAUSIBLE_RUN
    halves = intervals.Z / np.sqrt(weight[:, best])
    during, otherwise = (
        Estimate(value=mean, interval=(mean - half, mean + half))
        for mean, half in zip(means[:, best], halves, strict=True)
    )
    return Trend(
        periods=profiles,
        p_value=p_value,
        changed=True,
        onset=names[first[best]],
        until=names[last[best]],
        onsets=(names[first[plausible].min()], names[first[plausible].max()]),
        ends=(names[last[plausible].min()], names[last[plausible].max()]),
        during=during,
        otherwise=otherwise,
        lasting=bool(last[best] == len(known) - 1),
        widens=abs(during.value) > abs(otherwise.value),
    )


def _drifts(
    samples: list[Rows], codes: list[np.ndarray], size: int
) -> list[tuple[float | None, bool]]:
    """Each period's stability index against the rest, and whether it is notable and past chance."""
    counts = np.array(
        [
            np.bincount(each, sample.weights, size)
            for sample, each in zip(samples, codes, strict=True)
        ]
    )
    counts = counts[:, counts.any(axis=0)]
    rows = np.array([sample.size for sample in samples])
    drifts: list[tuple[float | None, bool]] = []
    for own, cases in zip(counts, rows, strict=True):
        others = rows.sum() - cases
        if not cases or not others:
            drifts.append((None, False))
            continue
        rest = counts.sum(axis=0) - own
        here = own / own.sum() + 0.5 / cases
        there = rest / rest.sum() + 0.5 / others
        here /= here.sum()
        there /= there.sum()
        index = float((here - there) @ np.log(here / there))
        chance = chdtrc(max(len(own) - 1, 1), index / (1 / cases + 1 / others))
        drifts.append(
            (index, bool(index > NOTABLE_DRIFT and chance < intervals.ALPHA / (2 * len(samples))))
        )
    return drifts
