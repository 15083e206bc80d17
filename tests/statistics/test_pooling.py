"""The screen for a breach that an average hides finds planted ones, and seldom any other."""

import numpy as np
import pytest

from auditor.codes import NONE
from auditor.statistics.assess import estimator_of
from auditor.statistics.pooling import hidden_gaps
from tests.statistics.rows import SIZE, both_kinds, population

MONTHS = [f"2025-{month:02}" for month in range(1, 13)]
PERIODS = np.arange(SIZE) % len(MONTHS)


def found(kind, harmed, chance, seed=0, **fields):
    """Each hidden gap, where the second group's chance falls from 0.6 in the `harmed` rows."""
    groups, _ = population(0.6, 0.6, seed=seed)
    chances = np.where(harmed & (groups == 1), chance, 0.6)
    served = np.random.default_rng([seed, 1]).random(SIZE) < chances
    rows, criterion = kind(groups, served, **fields)
    return hidden_gaps(estimator_of(rows, criterion.measure), criterion.limit), criterion


@both_kinds
def test_one_stratum_is_named_with_its_gap(kind):
    values = [[name] for name in MONTHS]
    (gap,), criterion = found(kind, PERIODS == 4, 0.2, strata=PERIODS, stratum_values=values)
    assert (gap.division, gap.names) == ("stratum", ("2025-05",))
    assert gap.gap == pytest.approx(4 * criterion.limit, rel=0.2)


@both_kinds
def test_a_run_of_periods_is_named_by_its_ends(kind):
    harmed = np.isin(PERIODS, (6, 7, 8))
    (gap,), _ = found(kind, harmed, 0.4, periods=PERIODS, period_names=MONTHS)
    assert (gap.division, gap.names) == ("period", ("2025-07", "2025-09"))


@both_kinds
def test_the_rows_with_no_period_are_a_part_too(kind):
    periods = np.where(PERIODS == 11, NONE, PERIODS)
    (gap,), _ = found(kind, periods == NONE, 0.2, periods=periods, period_names=MONTHS[:11])
    assert gap.division == "undated"


@both_kinds
def test_two_values_that_were_pooled_are_named(kind):
    values, served = population(0.6, 0.4, 0.8)
    pooled = {"unpooled": values, "unpooled_names": ["x", "y", "z"]}
    rows, criterion = kind(np.minimum(values, 1), served, **pooled)
    (gap,) = hidden_gaps(estimator_of(rows, criterion.measure), criterion.limit)
    assert (gap.division, gap.names) == ("group", ("y", "z"))


@both_kinds
def test_equal_groups_seldom_show_one(kind):
    dated = {"periods": PERIODS, "period_names": MONTHS}
    assert sum(bool(found(kind, False, 0, seed, **dated)[0]) for seed in range(40)) <= 3
