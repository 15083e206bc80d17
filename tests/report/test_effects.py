"""A smaller gap is not always good news, and page 1 says when."""

import pytest

from auditor.report.comparison import comparison
from auditor.report.front_page import FrontPage
from auditor.results.audit import Results, read
from auditor.results.findings import GroupingRates
from auditor.results.record import Skipped
from auditor.spec.schema import Criterion
from auditor.statistics.findings import assess
from auditor.statistics.intervals import rate
from auditor.statistics.paired import accuracy_change, criterion_change
from auditor.statistics.rates import group_rates
from tests.support import counted


def sample(*right, favourable=1):
    """For each class, how many of each group's thousand cases are decided rightly."""
    cells = [
        (group, label, decision, count)
        for label, hits in enumerate(right)
        for group, hit in enumerate(hits)
        for decision, count in ((label, hit), ((label + 1) % len(right), 1000 - hit))
    ]
    return counted(*cells, favourable=favourable)


@pytest.fixture
def page(finished):
    results = read(Results, finished / "results.json")

    def changed(record, **values):
        return record.model_copy(update=values)

    def build(before, after, *metrics):
        criteria = [Criterion(metric=metric) for metric in ("equal_opportunity", *metrics)]
        findings = [assess(before, "sex", each, "submitted") for each in criteria]
        for each in criteria:
            change = criterion_change(before, after, each.metric, 0)
            findings.append(changed(assess(after, "sex", each, "mitigated"), change=change))
        old, new = (each.labels == each.decisions for each in (before, after))
        profile = changed(results.scope.groupings[0], grouping="sex", threshold=None)
        favourable = None if before.favourable is None else "1"
        return FrontPage(
            changed(
                results,
                findings=findings,
                alternatives=Skipped(reason="off"),
                rates=[
                    GroupingRates(grouping="sex", subject=subject, groups=group_rates(each))
                    for subject, each in (("submitted", before), ("mitigated", after))
                ],
                scope=changed(
                    results.scope,
                    classes=before.classes,
                    favourable=favourable,
                    groupings=[profile],
                ),
                model=changed(
                    results.model, accuracy=rate(old.sum(), len(old)), commonest=rate(1, 2)
                ),
                mitigation=changed(
                    results.mitigation,
                    accuracy_change=accuracy_change(old, new, before.clusters, 0),
                    max_accuracy_loss=0.01,
                ),
            )
        )

    return build


UNEQUAL = sample((900, 900), (600, 900))


@pytest.mark.parametrize(
    ("after", "metrics", "offered"),
    [
        (sample((900, 900), (880, 900)), [], True),
        (sample((0, 0), (1000, 1000)), [], False),  # everyone is approved
        (sample((900, 900), (600, 610)), [], False),  # over the budget
        (sample((900, 900), (602, 900)), [], False),  # could be chance
        (sample((650, 1000), (880, 900)), ["equalized_odds"], False),  # widens another breach
    ],
)
def test_a_candidate_is_offered_only_if_it_is_a_remedy(page, after, metrics, offered):
    assert ("Consider the mitigated" in page(UNEQUAL, after, *metrics).next_step) == offered


def test_a_gap_closed_by_harming_the_favoured_group_says_so(page):
    said = " ".join(page(UNEQUAL, sample((900, 900), (600, 610))).drawbacks)
    assert "mostly because cases with sex “b” now do worse" in said and "90.0% to 61.0%" in said


def test_levelling_down_is_found_in_any_class(page):
    before = sample((600, 900), (700, 980), (900, 900), favourable=None)
    after = sample((890, 900), (700, 710), (900, 900), favourable=None)
    assert "rate for “1” goes from 98.0% to 71.0%" in page(before, after).drawbacks[0]


def test_a_gap_that_overshoots_is_not_called_a_narrowing(page):
    said = " ".join(page(sample((900, 900), (800, 850)), sample((900, 900), (900, 730))).drawbacks)
    assert "narrowing" not in said and "Cases with sex “b” now do worse" in said
    assert "It is then cases with sex “b” that fare worse." in said


def test_a_comparison_shows_a_reversal_of_the_same_size(page):
    turned = sample((900, 900), (900, 600))
    text = comparison(page(UNEQUAL, UNEQUAL).results, page(turned, turned).results)
    assert "worse off: a" in text and "none; **another group is worse off**" in text
