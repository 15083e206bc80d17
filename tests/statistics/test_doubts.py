"""Each doubt, from arrays alone, on rates and on means."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from auditor.codes import NONE
from auditor.report.sections.doubts import BECAUSE
from auditor.results.doubts import OTHER_OUTPUTS
from auditor.spec.schema import Criterion
from auditor.statistics import doubts
from auditor.statistics.assess import assess
from auditor.statistics.rows import Trust
from tests.statistics.rows import SIZE, as_amounts, both_kinds, population

random = np.random.default_rng


def raised(rows, criterion):
    finding = assess(rows, "group", criterion)
    assert finding.verdict == ("inconclusive" if finding.doubts else "within")
    return finding.doubts


def kinds(rows, criterion):
    return [doubt.kind for doubt in raised(rows, criterion)]


@both_kinds
def test_equal_groups_raise_none(kind):
    assert raised(*kind(*population(0.6, 0.6))) == []


@both_kinds
@pytest.mark.parametrize(
    ("trust", "expected"),
    [
        (Trust(useful=False), ["not_useful"]),
        (Trust(may_have_trained=True), ["may_have_trained"]),
        (Trust(may_have_trained=True, attested=("Unseen",)), []),
        (Trust(leaks=("closed", "paid"), attested=("feature:paid",)), ["outcome_in_feature"]),
    ],
)
def test_a_test_that_proves_nothing_is_a_doubt_unless_it_is_attested(kind, trust, expected):
    assert kinds(*kind(*population(0.6, 0.6), trust=trust)) == expected


@both_kinds
def test_the_badly_served_with_no_group_are_counted_and_bound_the_truth(kind):
    groups, served = population(0.6, 0.4)
    blank = (groups == 1) & ~served & (random(1).random(SIZE) < 0.55)
    (doubt,) = raised(*kind(np.where(blank, NONE, groups), served))
    rows, criterion = kind(groups, served)
    truth = assess(rows, "group", criterion).value
    assert (doubt.kind, doubt.reason, doubt.rows) == ("left_out", "unknown_group", blank.sum())
    assert doubt.unlike and doubt.bounds[0] < truth < doubt.bounds[1]


@both_kinds
@pytest.mark.parametrize(("chance", "expected"), [(0.05, [["c"]]), (0.6, [])])
def test_a_small_group_is_a_doubt_only_if_it_is_clearly_apart(kind, chance, expected):
    groups, served = population(0.6, 0.6)
    groups[:20] = 2
    served[:20] = np.arange(20) < 20 * chance
    assert [doubt.names for doubt in raised(*kind(groups, served))] == expected


@both_kinds
def test_a_period_that_holds_one_group_is_named(kind):
    groups, served = population(0.6, 0.6)
    groups[:200] = 0
    months = {"periods": (np.arange(SIZE) >= 200).astype(int), "period_names": ["May", "June"]}
    (doubt,) = raised(*kind(groups, served, **months))
    assert (doubt.kind, doubt.division, doubt.names) == ("not_compared", "period", ["May"])


@both_kinds
def test_a_factor_that_tells_the_group_is_a_doubt_until_it_is_attested(kind):
    groups, _ = population(0.6, 0.6)
    east = groups ^ (random(1).random(SIZE) < 0.15)
    served = random(2).random(SIZE) < 0.85 - 0.35 * east
    rows, criterion = kind(groups, served, strata=east, stratum_values=[["west"], ["east"]])
    criterion = criterion.model_copy(update={"given": ["district"]})
    assert kinds(rows, criterion) == ["given_stands_in"]
    assert kinds(replace(rows, trust=Trust(attested=("given:district",))), criterion) == []


def test_a_few_placeholders_do_not_hide_a_gap_in_amounts():
    groups, served = population(0.5, 0.5)
    rows, _ = as_amounts(groups, served)
    amounts = random(1).normal(500, 50, SIZE) + 40 * groups
    amounts[:6] = 99_999
    rows = replace(rows, predictions=amounts)
    (doubt,) = raised(rows, Criterion(metric="standardised_gap", tolerance=0.2))
    assert doubt.kind == "extreme_values" and doubt.value > 0.6


def test_the_report_has_words_for_every_built_in_doubt_and_no_other():
    source = Path(doubts.__file__).read_text(encoding="utf-8")
    assert {*re.findall(r'kind="(\w+)"', source), *OTHER_OUTPUTS.values()} == set(BECAUSE)
