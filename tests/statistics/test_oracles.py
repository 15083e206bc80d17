"""The values are those of scikit-learn, statsmodels and Fairlearn."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.calibration import calibration_curve
from statsmodels.regression.linear_model import OLS

from auditor.spec.schema import Criterion, UsefulnessSpec
from auditor.statistics.assess import assess
from auditor.statistics.rates import group_rates
from auditor.statistics.trend import trend
from auditor.statistics.usefulness import usefulness
from tests.support import counted, sample_of

SEEDS = st.integers(0, 9999)


def drawn(seed, classes=2, weighted=False, size=300):
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=size)
    scores = random.random((size, classes)).round(1) + 0.4 * np.eye(classes)[labels] + 0.01
    scores /= scores.sum(axis=1, keepdims=True)
    favourable = 1 if classes == 2 else None
    sample = sample_of(
        labels, scores.argmax(axis=1), random.integers(2, size=size), favourable, scores.round(12)
    )
    return replace(sample, weights=random.uniform(0.2, 5, size) if weighted else None)


def finding(sample, metric):
    return assess(sample, "g", Criterion(metric=metric), "submitted")


@given(SEEDS, st.booleans())
def test_each_groups_auc_and_average_precision_equal_scikit_learns(seed, weighted):
    sample = drawn(seed, weighted=weighted)
    for code, rates in enumerate(group_rates(sample)):
        own = sample.subset(sample.groups == code)
        rarer = int(np.average(sample.labels, weights=sample.weights) <= 0.5)
        for ours, theirs in (
            (rates.auc, metrics.roc_auc_score),
            (rates.average_precision, metrics.average_precision_score),
        ):
            assert ours == pytest.approx(
                theirs(own.labels == rarer, own.probabilities[:, rarer], sample_weight=own.weights)
            )


@given(SEEDS, st.booleans())
def test_usefulness_over_three_classes_equals_scikit_learns(seed, weighted):
    sample = drawn(seed, 3, weighted)
    weights = {"sample_weight": sample.weights}
    by_scores = usefulness(sample, UsefulnessSpec())
    by_decisions = usefulness(replace(sample, probabilities=None), UsefulnessSpec())
    assert by_scores.value == pytest.approx(
        metrics.roc_auc_score(sample.labels, sample.probabilities, multi_class="ovr", **weights)
    )
    assert by_decisions.value == pytest.approx(
        metrics.balanced_accuracy_score(sample.labels, sample.decisions, **weights)
    )


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("metric", "theirs"),
    [
        ("false_positive_rate", fairlearn.false_positive_rate_difference),
        (
            "precision",
            fairlearn.make_derived_metric(metric=metrics.precision_score, transform="difference"),
        ),
        ("equal_opportunity", fairlearn.equal_opportunity_difference),
        ("impact_ratio", fairlearn.demographic_parity_ratio),
    ],
)
def test_criteria_equal_fairlearns(metric, theirs, weighted):
    sample = drawn(1, weighted=weighted)
    weights = {"sample_weight": sample.weights} if weighted else {}
    expected = theirs(sample.labels, sample.decisions, sensitive_features=sample.groups, **weights)
    assert finding(sample, metric).value == pytest.approx(expected)


def test_calibration_bins_equal_scikit_learns():
    sample = drawn(2).ungrouped()
    scores = np.random.default_rng(0).random(len(sample))
    (rates,) = group_rates(replace(sample, probabilities=np.stack([1 - scores, scores], axis=1)))
    expected = calibration_curve(sample.labels, scores, n_bins=5)
    np.testing.assert_allclose(
        [(each.observed, each.score) for each in rates.calibration], np.transpose(expected)
    )


@given(SEEDS)
def test_the_pooled_gap_equals_the_groups_slope_in_a_regression_on_the_classes(seed):
    """Least squares weighs each stratum by n0·n1/(n0+n1), as Mantel and Haenszel do."""
    sample = drawn(seed, 4)
    design = np.column_stack([sample.groups, np.eye(4)[sample.labels]])
    slope = OLS((sample.labels == sample.decisions).astype(float), design).fit().params[0]
    assert finding(sample, "pooled_opportunity").value == pytest.approx(abs(slope), abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_a_ratio_within_strata_is_standardised_to_the_worse_served_groups_mix(seed):
    sample = replace(drawn(seed), strata=np.arange(300) % 3)
    rows = pd.DataFrame({"group": sample.groups, "stratum": sample.strata, "yes": sample.decisions})
    cells = rows.groupby(["stratum", "group"])["yes"]
    rates, sizes = cells.mean().unstack(), cells.size().unstack()
    ratios = [sizes[own] @ rates[own] / (sizes[own] @ rates[1 - own]) for own in (0, 1)]
    assert finding(sample, "impact_ratio").value == pytest.approx(min(ratios))


def test_a_gap_that_the_strata_explain_is_shown_beside_the_raw_one():
    """Each stratum approves 80% or 20% of both groups, and the groups sit in different ones."""
    rich = counted((0, 1, 1, 80), (0, 1, 0, 20), (1, 1, 1, 720), (1, 1, 0, 180))
    poor = counted((0, 1, 1, 180), (0, 1, 0, 720), (1, 1, 1, 20), (1, 1, 0, 80))
    both = sample_of(
        *(np.append(getattr(rich, n), getattr(poor, n)) for n in ("labels", "decisions", "groups"))
    )
    found = finding(replace(both, strata=np.arange(2000) // 1000), "statistical_parity")
    assert (found.value, found.unadjusted.value) == pytest.approx((0, 0.48))
    assert found.verdict == "within"


def test_the_best_supported_comparison_is_told_first_not_the_largest():
    small = [(0, 0, 0, 1), (0, 0, 1, 5), (1, 0, 0, 2), (1, 0, 1, 1)]
    large = [
        (0, 1, 1, 160),
        (0, 1, 2, 40),
        (1, 1, 1, 184),
        (1, 1, 2, 16),
        (0, 2, 2, 50),
        (1, 2, 2, 50),
    ]
    found = finding(counted(*small, *large, favourable=None), "equal_opportunity")
    assert (found.value, found.worst.label, found.lead.label) == (pytest.approx(0.5), "0", "1")


@pytest.mark.parametrize(("low", "expected"), [(60, True), (65, False)])
def test_cases_needed_are_a_round_range_unless_the_gap_sits_at_the_tolerance(low, expected):
    found = finding(
        counted((0, 1, 1, low), (0, 1, 0, 100 - low), (1, 1, 1, 75), (1, 1, 0, 25)),
        "equal_opportunity",
    )
    assert found.verdict == "inconclusive"
    assert (found.cases_needed_range is not None) == expected
    assert all(len(str(end).rstrip("0")) == 1 for end in found.cases_needed_range or ())


@pytest.mark.parametrize(
    ("gaps", "onset", "lasting"),
    [("0003333", "3", True), ("0030000", "2", False), ("1111111", None, False)],
)
def test_a_trend_names_the_period_where_the_gap_changes(gaps, onset, lasting):
    periods = {
        str(at): counted(
            (0, 1, 1, 400 - 50 * int(gap)),
            (0, 1, 0, 100 + 50 * int(gap)),
            (1, 1, 1, 400),
            (1, 1, 0, 100),
        )
        for at, gap in enumerate(gaps)
    }
    criterion = Criterion(metric="equal_opportunity")
    pair = finding(periods["3" if lasting else "2"], criterion.metric).lead
    found = trend(periods, criterion.measure, pair)
    assert (found.onset, found.lasting) == (onset, lasting)
    assert [each.gap.value for each in found.periods] == pytest.approx(
        [int(gap) / 10 for gap in gaps]
    )


def test_weights_within_strata_give_the_value_of_the_rows_that_they_stand_for():
    sample = replace(drawn(3), strata=np.arange(300) // 100)
    sample = replace(sample, weights=np.where((sample.groups == 1) | (sample.strata == 0), 20.0, 1))
    whole = replace(
        sample.subset(np.repeat(np.arange(300), sample.weights.astype(int))), weights=None
    )
    weighted, expanded = (finding(each, "statistical_parity") for each in (sample, whole))
    assert weighted.value == pytest.approx(expanded.value)
    assert weighted.interval[1] > expanded.interval[1]


def test_opposite_errors_of_calibration_do_not_cancel_into_a_pass():
    random = np.random.default_rng(0)
    score = random.random(8000)
    groups = random.integers(2, size=8000)
    for chance, verdict in (
        (score, "within"),
        (np.where(groups, score, 1 - score), "inconclusive"),
    ):
        labels = (random.random(8000) < chance).astype(int)
        sample = sample_of(
            labels, labels, groups, probabilities=np.stack([1 - score, score], axis=1)
        )
        assert finding(sample, "calibration").verdict == verdict


def test_there_is_no_pass_on_the_few_cases_that_have_counterparts():
    sample = counted((0, 1, 1, 1500), (1, 1, 1, 1500), (0, 1, 0, 8500), (1, 1, 1, 8500))
    found = finding(
        replace(sample, strata=np.repeat([0, 1, 2], [3000, 8500, 8500])), "statistical_parity"
    )
    assert (found.value, found.verdict) == (0, "inconclusive")
    assert (found.doubts[0].reason, found.doubts[0].rows) == ("unmatched", 17_000)
