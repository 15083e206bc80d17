"""A smaller gap is not always good news, and the options say when."""

import pytest

from auditor.report.documents.comparison import comparison
from auditor.report.nodes import effects
from auditor.report.nodes.sections.mitigation import MaskSection
from auditor.report.text import words
from auditor.report.text.changes import effect
from auditor.results.findings import Change
from tests.report.builders import (
    ADVICE,
    MENDED,
    UNEQUAL,
    audit_of,
    changed,
    released,
    sample,
    section,
)
from tests.tasks.logs import log, log_results


def options(before, after, *metrics, **keys):
    results = audit_of(before, "equal_opportunity", *metrics, after=after, **keys)
    return section(results, "remedies")


def test_the_advice_is_the_audits_own_even_where_the_test_cases_favour_another():
    results = audit_of(UNEQUAL, after=sample((900, 900), (700, 900)))
    better = changed(
        audit_of(UNEQUAL, after=MENDED).advised, remedy="link_rule", description="Drop."
    )
    results = changed(results, options=[results.options[0], better, results.advised])
    shown = section(results, "remedies")
    assert shown.advice == ADVICE and shown.listed[0].option is results.advised
    assert "from 30.0 to 20.0 points" in shown.reason
    none = changed(results, recommendation=changed(results.recommendation, remedy="none"))
    assert none.opinion.next_step == "find_remedy" and not section(none, "remedies").drawbacks


def test_a_remedy_that_widens_another_breach_is_not_green():
    shown = options(UNEQUAL, sample((650, 1000), (880, 900)), "equalized_odds")
    assert shown.results.opinion.next_step == "option_falls_short"
    assert "Outside the limit with this remedy: equalized odds by sex." in shown.drawbacks


def test_a_gain_of_a_few_people_is_not_reported_as_one():
    cost = options(UNEQUAL, sample((900, 900), (602, 900))).reason
    assert "could be chance" in cost and "Accuracy shows no clear change" in cost


@pytest.mark.parametrize(
    ("interval", "reading"),
    [
        ((-0.2, -0.1), "larger than chance would explain"),
        ((-0.2, 0.1), "could be chance"),
        ((-0.1, 0.2), "did not help"),
        ((0.1, 0.2), "made matters worse"),
    ],
)
def test_a_change_is_read_by_its_interval(interval, reading):
    results = audit_of(UNEQUAL)
    before = results.findings[0]
    after = changed(before, change=Change(value=sum(interval) / 2, interval=interval))
    assert reading in effect(results, before, after)


def test_a_gap_closed_by_harming_the_favoured_group_says_so():
    said = " ".join(options(UNEQUAL, sample((900, 900), (600, 610))).drawbacks)
    assert "mostly because cases with sex “b” are then wrongly" in said
    assert "more often: 39.0%, up from 10.0%" in said


def test_levelling_down_is_found_in_any_class():
    before = sample((600, 900), (700, 980), (900, 900), favourable=None)
    after = sample((890, 900), (700, 710), (900, 900), favourable=None)
    said = options(before, after).drawbacks[0]
    assert "wrongly not judged “1” more often: 29.0%, up from 2.0%" in said


def test_a_narrowing_is_explained_by_its_own_gap_and_not_by_another_outcomes():
    before = sample((590, 850), (900, 780), (900, 900), favourable=None)
    after = sample((700, 790), (790, 780), (900, 900), favourable=None)
    said = " ".join(effects._levelling_down(audit_of(before, after=after), "recommended"))
    assert "partly because cases with sex “b” are then" in said and "21.0%, up from 15.0%" in said
    assert "In another outcome, cases with sex “a” are then" in said and "mostly" not in said


def test_a_gap_that_overshoots_is_not_called_a_narrowing():
    said = " ".join(
        options(sample((900, 900), (800, 850)), sample((900, 900), (900, 730))).drawbacks
    )
    assert "narrowing" not in said and "Cases with sex “b” are then wrongly" in said
    assert "It is then cases with sex “b” that fare worse." in said


def test_a_mask_that_did_not_help_says_so():
    results = released()
    idle = changed(results, mitigation=changed(results.mitigation, removed=0))
    assert (
        "no mask within the accuracy budget clearly beat changing nothing" in MaskSection(idle).lead
    )


def test_scores_that_moved_without_decisions_are_called_out():
    results = released()
    rows = results.mitigation.trade_offs
    stuck = [changed(r, test=changed(r.test, decision_gap=rows[0].test.decision_gap)) for r in rows]
    same = changed(results, mitigation=changed(results.mitigation, trade_offs=stuck))
    assert "their decisions did not" in MaskSection(same).cost
    assert "their decisions did not" not in MaskSection(results).cost


def test_a_comparison_shows_a_reversal_of_the_same_size():
    text = comparison(audit_of(UNEQUAL), audit_of(sample((900, 900), (900, 600))))
    assert "worse off: a" in text and "none; **another group is worse off**" in text


def test_a_case_whose_group_is_not_known_is_not_itself_called_unknown():
    assert words.group_in(audit_of(UNEQUAL).scope, None) == "in no audited group"


def test_a_group_in_numeric_codes_is_not_headed_as_if_it_were_an_accuracy(tmp_path):
    rows = log(4000, bias=1.5)
    rows["sex"] = (rows["sex"] == "female").astype(int)
    shown = section(log_results(tmp_path, rows, remedies={"may_use_group": True}), "remedies")
    assert {"Accuracy: sex 0", "Accuracy: sex 1"} <= set(shown.table.headings)
