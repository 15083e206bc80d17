"""The monitor's evidence stays valid however often it is looked at, and finds a gap that opens."""

from dataclasses import replace

import numpy as np
import pytest

from auditor.statistics.group_means import Error
from auditor.statistics.mean_estimator import MeanEstimator
from auditor.statistics.sequential import Series, first_crossing, series_of
from tests.statistics.rows import both_kinds, population

ALPHA = 0.05
TOLERANCE = 0.1
NOISE = 0.04


def drawn(true_gaps, seed):
    count = len(true_gaps)
    gaps = true_gaps + NOISE * np.random.default_rng(seed).normal(size=count)
    variances = np.full(count, NOISE**2)
    return Series(None, 0, 1, gaps, np.ones(count), variances, lambda: np.diag(variances))


def test_a_gap_that_stays_at_the_tolerance_seldom_raises_the_alarm_in_three_years():
    every = [drawn(np.full(36, TOLERANCE), seed) for seed in range(400)]
    alarms = [first_crossing([each], TOLERANCE, ALPHA) is not None for each in every]
    each_month_alone = [(each.gaps > TOLERANCE + 1.645 * NOISE).any() for each in every]
    assert np.mean(alarms) <= ALPHA and np.mean(each_month_alone) > 0.7


def test_the_running_interval_holds_the_gap_at_every_look_at_once():
    ends = [drawn(np.full(36, 0.05), seed).running(TOLERANCE, ALPHA) for seed in range(400)]
    assert np.mean([(low <= 0.05).all() and (high >= 0.05).all() for low, _, high in ends]) >= 0.95


def test_no_series_gives_no_alarm():
    assert first_crossing([], TOLERANCE, ALPHA) is None


@both_kinds
def test_a_gap_that_opens_is_dated_and_its_groups_are_named(kind):
    chances = [0.6] * 5 + [0.3] * 3
    months = [kind(*population(0.6, own, size=800, seed=at)) for at, own in enumerate(chances)]
    criterion = months[0][1]
    every = series_of([rows for rows, _ in months], criterion.measure, criterion.limit)
    crossing = first_crossing(every, criterion.limit, ALPHA)
    assert (crossing.raised, crossing.since) == (5, 5)
    assert np.abs(crossing.series.gaps[5:]).mean() == pytest.approx(3 * criterion.limit, rel=0.2)
    assert {crossing.series.higher, crossing.series.lower} == {0, 1}


@both_kinds
@pytest.mark.parametrize("size", [24, 800])
def test_all_pairs_at_once_have_the_errors_of_each_alone(kind, size):
    months = []
    for seed in range(3):
        rows, criterion = kind(*population(0.6, 0.4, 0.9, size=size, seed=seed))
        months.append(replace(rows, clusters=np.arange(size) // 2 + seed * size // 8))
    fits = [MeanEstimator(rows, criterion.measure).fit(0) for rows in months]
    for series in series_of(months, criterion.measure, criterion.limit):
        by_cluster = np.zeros((3, 2 * size))
        for at in np.flatnonzero(series.weights):
            means, pair = fits[at].estimates[0], [series.higher, series.lower]
            influence = means.influence[:, pair] @ [1, -1]
            floor = [1, -1] @ means.pooled[np.ix_(pair, pair)] @ [1, -1]
            error = Error.of(influence, np.arange(size), floor)
            variance = error.spread**2 * error.freedom / (error.freedom - 2)
            assert series.variances[at] == pytest.approx(variance)
            by_cluster[at] = np.bincount(months[at].clusters, influence, 2 * size)
        used = np.ix_(series.weights > 0, series.weights > 0)
        assert series.covariance()[used] == pytest.approx((by_cluster @ by_cluster.T)[used])


@pytest.mark.parametrize("each", [20_000, 200_000, 2_000_000])
def test_more_rows_never_make_a_true_alarm_rarer(each):
    """The impact ratio is 0.76, and is estimated without error in each of twelve periods."""
    variances = np.full(12, 3.2 / each)
    gaps, weights = np.full(12, 0.24), np.ones(12)
    series = Series(None, 0, 1, gaps, weights, variances, lambda: np.diag(variances))
    assert first_crossing([series], 0.2, 0.05).raised <= (3 if each == 20_000 else 0)
