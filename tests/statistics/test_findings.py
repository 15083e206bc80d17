import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

from auditor.measures import MEASURES
from auditor.spec.schema import Criterion
from auditor.statistics.amount_rows import AmountRows
from auditor.statistics.assess import assess
from auditor.statistics.gaps import by_chance, criterion_value, pairwise_slopes, summed_gaps
from auditor.statistics.list_rows import UserRows
from auditor.statistics.rate_estimator import RateEstimator
from auditor.statistics.rates import group_rates
from tests.statistics.rows import both_kinds, population
from tests.support import counted, sample_of

METRICS = [
    "equal_opportunity",
    "equalized_odds",
    "statistical_parity",
    "impact_ratio",
    "accuracy_gap",
]


def finding(sample, metric="equal_opportunity", tolerance=None):
    return assess(sample, "g", Criterion(metric=metric, tolerance=tolerance), "submitted")


def bounds(sample, metric, reason):
    measure = MEASURES[metric]
    reach = RateEstimator(sample, measure).reach([reason])
    return sorted(map(measure.as_gap, reach.estimates))


def positives(*hits, of):
    cells = [(g, 1, d, n) for g, k in enumerate(hits) for d, n in ((1, k), (0, of - k))]
    return counted(*cells)


@pytest.mark.parametrize(
    ("hits", "of", "verdict"),
    [((800, 810), 1000, "within"), ((600, 800), 1000, "exceeds"), ((6, 8), 10, "inconclusive")],
)
def test_the_verdict_comes_from_the_interval_not_the_estimate(hits, of, verdict):
    found = finding(positives(*hits, of=of))
    assert found.verdict == verdict
    assert found.value == pytest.approx((hits[1] - hits[0]) / of)


def test_the_cases_said_to_be_needed_would_decide_it():
    needed = finding(positives(60, 75, of=100)).cases_needed // 2
    more, fewer = (
        positives(int(0.6 * n), int(0.75 * n), of=n) for n in (needed * 11 // 10, needed // 2)
    )
    assert (finding(more).verdict, finding(fewer).verdict) == ("exceeds", "inconclusive")


def test_a_group_without_positives_is_undefined_not_zero():
    sample = counted((0, 0, 0, 50), (1, 1, 1, 50), (1, 0, 0, 10))
    found, tpr = finding(sample), group_rates(sample)[0].classes[1].tpr
    assert (found.verdict, found.value, found.interval) == ("not_assessable", None, None)
    assert "group “a” has nobody in the test whose true outcome is “1”" in found.reason
    assert tpr.value is None and tpr.reason


def test_a_comparison_that_cannot_be_made_rules_out_a_pass_for_that_group():
    found = finding(counted((0, 1, 1, 5000), (1, 1, 1, 5000), (2, 0, 0, 600)))
    assert (found.value, found.verdict) == (0, "inconclusive")
    assert "“c”" in found.unassessed[0]
    found = finding(counted((0, 1, 1, 5000), (1, 1, 1, 5000), (2, 0, 0, 40)))
    assert (found.verdict, [each.group for each in found.not_cleared]) == ("within", ["c"])


def test_a_group_of_two_is_shown_and_flagged():
    sample = counted((0, 1, 1, 90), (0, 1, 0, 8), (1, 1, 1, 2))
    assert [(g.size, g.small) for g in group_rates(sample)] == [(98, False), (2, True)]
    assert (finding(sample).verdict, finding(sample).value) == ("not_assessable", None)


def test_opposite_gaps_do_not_cancel():
    sample = counted((0, 1, 1, 50), (0, 0, 0, 50), (1, 1, 0, 50), (1, 0, 1, 50))
    found = finding(sample, "equalized_odds")
    assert (found.value, found.verdict) == (1, "exceeds")


@pytest.mark.parametrize(("low", "flagged"), [(240, False), (239, True)])
def test_exactly_four_fifths_is_not_flagged(low, flagged):
    assert finding(positives(low, 300, of=1000), "impact_ratio").below_four_fifths is flagged


def test_a_ratio_of_nothing_to_nothing_is_undefined():
    assert finding(positives(0, 0, of=100), "impact_ratio").verdict == "not_assessable"


def test_without_a_favourable_class_the_worst_is_taken_and_the_interval_allows_for_it():
    cells = [(g, c, c, 100) for g in (0, 1) for c in range(3)] + [(0, 2, 0, 100)]
    worst, named = (finding(counted(*cells, favourable=f)) for f in (None, 2))
    assert (worst.value, worst.worst.label, worst.comparisons) == (0.5, "2", 3)
    assert worst.interval[0] < named.interval[0]


def test_copies_within_clusters_do_not_count_as_evidence():
    sample = positives(600, 800, of=1000)
    assert finding(sample).verdict == "exceeds"
    assert finding(replace(sample, clusters=np.arange(2000) // 100)).verdict == "inconclusive"


@given(st.integers(0, 9999), st.sampled_from(METRICS), st.sampled_from([None, 1]))
def test_the_interval_holds_the_estimate_whatever_the_groups_are_called(seed, metric, favourable):
    random = np.random.default_rng(seed)
    labels, decisions, groups, clusters = random.integers(3, size=(4, 150))
    found, renamed = (
        finding(sample_of(labels, decisions, each, favourable, clusters=clusters), metric)
        for each in (groups, 2 - groups)
    )
    assert 0 <= found.interval[0] <= found.value <= found.interval[1] <= 1
    assert (renamed.value, *renamed.interval) == pytest.approx((found.value, *found.interval))


@given(st.integers(0, 9999), st.sampled_from(METRICS))
def test_no_filling_in_of_unknown_groups_leaves_the_bounds(seed, metric):
    labels, decisions, groups = np.random.default_rng(seed).integers(2, size=(3, 60))
    groups[:5] = -1
    sample = sample_of(labels, decisions, groups)
    low, high = bounds(sample, metric, "unknown_group")
    for filling in itertools.product((0, 1), repeat=5):
        value = criterion_value(
            replace(sample, groups=np.append(filling, groups[5:])), MEASURES[metric]
        )
        assert low - 1e-12 <= value <= high + 1e-12


@given(st.integers(0, 9999), st.sampled_from([*METRICS, "precision", "false_positive_rate"]))
def test_no_filling_in_of_missing_outcomes_leaves_the_bounds(seed, metric):
    labels, decisions, groups = np.random.default_rng(seed).integers(2, size=(3, 60))
    labels[:5] = -1
    sample = sample_of(labels, decisions, groups)
    if MEASURES[metric].needs_outcomes:
        low, high = bounds(sample, metric, "unknown_outcome")
    else:
        low = high = criterion_value(sample, MEASURES[metric])
    for filling in itertools.product((0, 1), repeat=5):
        value = criterion_value(
            replace(sample, labels=np.append(filling, labels[5:])), MEASURES[metric]
        )
        assert low - 1e-12 <= value <= high + 1e-12


@given(st.integers(0, 9999), st.integers(2, 4))
def test_the_sorted_loss_and_its_gradient_equal_the_pairwise_definition(seed, count):
    random = np.random.default_rng(seed)
    groups = np.append(np.arange(count), random.integers(count, size=30))
    scores = torch.tensor(random.random(len(groups)), requires_grad=True)
    pairs = itertools.combinations([scores[groups == g] for g in range(count)], 2)
    loss = torch.stack([(a[:, None] - b).abs().mean() for a, b in pairs]).mean()
    slopes = pairwise_slopes(scores.detach().numpy(), groups)
    assert slopes @ scores.detach().numpy() == pytest.approx(loss.item())
    np.testing.assert_allclose(slopes, torch.autograd.grad(loss, scores)[0], atol=1e-12)


def test_l1_and_l2_by_hand():
    score = np.array([0.9, 0.5, 0.6, 0.2])
    sample = sample_of(
        [1] * 4, [1] * 4, [0, 0, 1, 1], probabilities=np.stack([1 - score, score], 1)
    )
    gaps = summed_gaps(sample, MEASURES["equal_opportunity"])
    assert (gaps.l1, gaps.l2) == pytest.approx(((0.3 + 0.7 + 0.1 + 0.3) / 4, 0.3))


def test_the_chance_level_is_the_mean_gap_between_random_halves():
    chance = by_chance(positives(20, 180, of=200), MEASURES["equal_opportunity"], 0)
    assert chance.primary == pytest.approx(0.05 * (2 / np.pi) ** 0.5, rel=0.15)


def test_ndcg_equals_scikit_learns_with_ties():
    random = np.random.default_rng(0)
    labels, score = random.integers(2, size=50), random.random(50).round(1)
    sample = sample_of(labels, labels, 0 * labels, probabilities=np.stack([1 - score, score], 1))
    assert group_rates(sample)[0].ndcg == pytest.approx(ndcg_score([labels], [score]))


@pytest.mark.parametrize("metric", ["equal_opportunity", "impact_ratio"])
def test_the_cases_needed_hold_when_the_interval_reaches_equality(metric):
    found = finding(positives(12, 17, of=20), metric)
    assert not found.beyond_chance
    times = -(-found.cases_needed // 40)
    assert finding(positives(12 * times, 17 * times, of=20 * times), metric).verdict == "exceeds"


def test_two_classes_give_the_same_parity_interval_with_or_without_a_favourable_one():
    named = positives(334, 415, of=500)
    both = [finding(s, "statistical_parity") for s in (named, replace(named, favourable=None))]
    assert both[0].interval == pytest.approx(both[1].interval)


def test_base_rates_are_not_counted_as_a_chance_gap_in_parity():
    sample = counted((0, 1, 1, 100), (0, 0, 0, 400), (1, 1, 1, 400), (1, 0, 0, 100))
    chance = by_chance(sample, MEASURES["statistical_parity"], 0)
    assert chance.decision_gap == pytest.approx(chance.primary) and chance.primary < 0.04


def test_a_group_in_one_cluster_borrows_how_clusters_vary():
    """Sixty clusters have rates of 60% or 90% in turn. One at 60% is no sign of a gap."""
    clusters = np.arange(6000) // 100
    decisions = (np.arange(6000) % 100 < np.where(clusters % 2, 90, 60)).astype(int)
    sample = sample_of(np.ones(6000, int), decisions, np.minimum(clusters, 1), clusters=clusters)
    assert finding(sample.unclustered()).beyond_chance and not finding(sample).beyond_chance


@pytest.mark.parametrize("unit", [0.01, 1000])
def test_the_interval_of_a_ratio_of_errors_is_the_same_in_any_unit(unit):
    groups = np.arange(2000) % 2
    errors = np.random.default_rng(0).normal(0, 30 + 30 * groups)

    def interval(scale):
        shared = {"groups": groups, "names": ["a", "b"], "clusters": np.arange(2000), "better": 1}
        amounts = np.full(2000, 500.0 * scale)
        rows = AmountRows(predictions=amounts + scale * errors, amounts=amounts, **shared)
        return assess(rows, "sex", Criterion(metric="error_ratio"), "submitted").interval

    assert interval(unit) == pytest.approx(interval(1), rel=1e-9)


def test_lists_that_are_equally_good_leave_nobody_worse_off_in_any_order_of_users():
    values, groups = np.array([0.1, 0.2, 0.3, 0.3, 0.2, 0.1] * 20), np.tile([0, 0, 0, 1, 1, 1], 20)
    for seed in range(10):
        order = np.random.default_rng(seed).permutation(120)
        shared = {"names": ["a", "b"], "clusters": np.arange(120)}
        rows = UserRows(values=values[order], groups=groups[order], **shared)
        finding = assess(rows, "sex", Criterion(metric="ndcg_ratio"), "submitted")
        assert (finding.value, finding.worse_off, finding.worst.low) == (1, None, "a")


@both_kinds
def test_no_rows_give_no_verdict_even_within_strata(kind):
    groups, served = population(0.5, 0.5, size=100)
    rows, criterion = kind(groups, served, strata=np.arange(100) % 2, stratum_values=[["a"], ["b"]])
    criterion = criterion.model_copy(update={"given": ["region"]})
    assert assess(rows.subset(groups < 0), "sex", criterion).verdict == "not_assessable"
