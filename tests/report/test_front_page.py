"""Page 1 must be true in every case."""

import numpy as np
import pytest

from auditor.audits.opinion import with_opinion
from auditor.cli.terminal import why_tripped
from auditor.report.nodes.front_page import ClassPage
from auditor.report.nodes.sections.scope import data_flags
from auditor.report.nodes.sections.sensitivity import Robustness
from auditor.report.text import words
from auditor.results.findings import Repeat
from auditor.spec.schema import Criterion
from tests.report.builders import (
    FAIR,
    MENDED,
    UNEQUAL,
    audit_of,
    changed,
    sample,
    section,
    warnings_of,
)
from tests.support import MEASURE_ONLY, Files

OBSERVED = {"attested": ["outcomes"]}  # or a model that refuses no deserving case is in doubt


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path, 1200)


def refusing(files, group, every):
    """The true outcomes, but for every so many of this group."""
    nodes = files.nodes
    return nodes["outcome"].mask((nodes["sex"] == group) & (nodes.index % every == 0), "defaulted")


def test_a_gap_names_who_is_disadvantaged_out_of_how_many(files):
    decisions = refusing(files, "female", 2)
    page = ClassPage(files.recorded(decisions))
    deserving = (files.nodes["sex"] == "female") & (files.nodes["outcome"] == "repaid")
    assert (page.text.opinion, page.primary.worse_off) == ("Breach found", "female")
    assert page.text.harm.index("female cases") < page.text.harm.index(" male cases")
    assert f"({(decisions[deserving] == 'repaid').sum()} of {deserving.sum()})" in page.told.who
    assert "The default limit" in page.text.harm
    assert "find one, or justify the gap" in page.text.decision
    assert "No remedy is advised" in section(page.results, "remedies").lead
    assert f"{(files.nodes['sex'] == '').sum()} of unknown sex" in page.text.not_assessed


def test_a_reversed_gap_follows_the_data_not_the_spec(files):
    groups = [{"by": "sex", "protected": "female"}]
    page = ClassPage(files.recorded(refusing(files, "male", 2), groups=groups))
    assert page.text.harm_heading == "Male cases are wrongly judged “defaulted” more often"
    assert "the protected group fares better" in page.told.who


def test_no_gap_is_not_called_equality(files):
    results = files.recorded(files.nodes["outcome"], about=OBSERVED)
    page = ClassPage(results)
    assert page.text.opinion == "No breach found"
    assert "does not mean that the groups are equal" in section(results, "affected").certainty
    assert not results.opinion.trips("inconclusive")


def test_an_inconclusive_finding_is_no_pass(files):
    results = files.recorded(refusing(files, "female", 8))
    page = ClassPage(results)
    assert page.text.opinion == "Cannot say"
    assert "this graph would be too small to decide it" in section(results, "affected").certainty
    assert page.text.decision.startswith("Defer: the tests do not settle it")
    assert results.opinion.trips("inconclusive") and not results.opinion.trips("exceeds")


def test_a_pass_on_the_primary_criterion_does_not_hide_another_breach(files):
    nodes = files.nodes
    criteria = [{"metric": "equal_opportunity", "tolerance": 0.3}, {"metric": "equalized_odds"}]
    decided = nodes["outcome"].mask(nodes["sex"] == "male", "repaid")
    decided[::7] = "defaulted"
    results = files.recorded(decided, criteria=criteria, about=OBSERVED)
    page = ClassPage(results)
    assert (page.colour, page.primary.metric) == ("exceeds", "equalized_odds")
    assert section(results, "affected").lead == "1 of 2 tests fails."
    assert why_tripped(results, "exceeds") == "equalized_odds by sex: exceeds"


def test_one_answer_for_everyone_is_never_a_pass(files):
    results = files.recorded("repaid")
    page = ClassPage(results)
    assert "gives every case the same answer" in page.text.decision
    assert "nothing here counts as a pass" in page.text.decision
    assert results.opinion.trips("exceeds") and results.opinion.trips("inconclusive")


def test_a_finding_that_cannot_be_made_says_why(files):
    files.nodes.loc[files.nodes["sex"] == "female", "outcome"] = "defaulted"
    criteria = [{"metric": "equal_opportunity"}]
    page = ClassPage(files.recorded(files.nodes["outcome"], criteria=criteria))
    assert page.results.opinion.grounds == "nothing_assessed"
    assert "“female” has nobody in the test whose true outcome is “repaid”" in page.told.who


def test_features_that_copy_the_attribute_or_the_outcome_are_disclosed(files):
    nodes = files.nodes
    nodes["title"], nodes["paid"] = nodes["sex"] == "male", (nodes["outcome"] == "repaid") * 5
    data = {"features": ["income", "sex", "title", "paid"]}
    results = files.results(data, groups=[{"by": "sex"}], **MEASURE_ONLY)
    flags = " ".join(data_flags(results.scope))
    assert "“sex” is itself a feature" in flags
    assert "is all but a copy of sex" in flags
    assert "read almost exactly from “paid”" in warnings_of(results)[0]
    assert "income" not in flags


@pytest.mark.parametrize("names", [("0", "2"), ("-1", "1"), ("no", "yes"), ("z", "a")])
def test_how_the_labels_are_spelt_changes_no_finding(files, names):
    decisions, criteria = refusing(files, "female", 3), [{"metric": "equalized_odds"}]
    clean = files.recorded(decisions, criteria=criteria).findings[0]
    spelling = dict(zip(("defaulted", "repaid"), names, strict=True))
    files.nodes["outcome"] = files.nodes["outcome"].map(spelling)
    found = files.recorded(
        decisions.map(spelling), {"favourable": names[1]}, criteria=criteria
    ).findings[0]
    assert (found.value, found.interval, found.worst.label) == (
        clean.value,
        clean.interval,
        names[1],
    )


@pytest.mark.parametrize(
    ("value", "text"), [(0.0001, "<0.1%"), (0.9999, ">99.9%"), (0, "0.0%"), (None, "undefined")]
)
def test_rounding_never_turns_some_into_none_or_all(value, text):
    assert words.percent(value) == text


def test_a_rounded_zero_has_no_sign():
    assert [words.points(v, signed=True) for v in np.array([-1e-5, -0.012])] == [
        "0.0 points",
        "−1.2 points",
    ]


def test_a_wide_gap_in_a_small_class_is_not_vouched_for_by_another_class(files):
    nodes = files.nodes
    nodes["outcome"] = np.select([nodes.index < 12, nodes.index < 700], ["rare", "usual"], "other")
    wrong = (nodes["outcome"] == "rare") & (nodes["sex"] == "female") & (nodes.index % 2 == 0)
    wrong |= (nodes["outcome"] == "usual") & (nodes["sex"] == "male") & (nodes.index % 10 == 0)
    decisions = nodes["outcome"].mask(wrong, "other")
    criteria = [{"metric": "equal_opportunity"}]
    page = ClassPage(files.recorded(decisions, {"favourable": None}, criteria=criteria))
    assert (page.primary.worst.label, page.primary.worst.low) == ("rare", "female")
    assert " male cases fare worse" in page.told.who and "true outcome is “usual”" in page.told.who
    assert "female cases fare worse" not in page.told.who and "is less certain" in page.told.who
    assert page.text.harm_heading == "What was found"


def test_the_group_named_is_the_one_that_the_breach_is_about(files):
    nodes = files.nodes
    nodes["outcome"] = np.select([nodes.index < 12, nodes.index < 900], ["rare", "usual"], "other")
    wrong = (nodes["outcome"] == "rare") & (nodes["sex"] == "female")
    wrong |= (nodes["outcome"] == "usual") & (nodes["sex"] == "male") & (nodes.index % 2 == 0)
    page = ClassPage(files.recorded(nodes["outcome"].mask(wrong, "other"), {"favourable": None}))
    assert page.primary.worst.low == "female"
    assert page.text.harm_heading == "Male cases are wrongly not judged “usual” more often"
    assert (
        " male cases fare worse" in page.told.who
        and "100.0 points, which is less certain" in page.told.who
    )


def test_without_a_favourable_outcome_being_caught_less_is_no_disadvantage(files):
    missed = files.nodes["outcome"].mask(files.nodes["sex"] == "male", "repaid")
    page = ClassPage(files.recorded(missed, {"favourable": None}))
    assert (page.text.opinion, page.primary.worse_off) == ("Breach found", None)
    assert (
        "no group is called worse off" in page.told.who
        and "data.favourable" in warnings_of(page.results)[0]
    )


def test_pooling_the_other_groups_cannot_hide_a_breach(files):
    nodes = files.nodes
    nodes["race"] = np.select([nodes.index < 60, nodes.index < 600], ["c", "a"], "b")
    decisions = nodes["outcome"].mask(nodes["race"] == "c", "defaulted")
    criteria = [{"metric": "equal_opportunity", "tolerance": 0.2}]
    groups = [{"by": "race", "protected": "a"}]
    page = ClassPage(files.recorded(decisions, groups=groups, criteria=criteria))
    assert page.colour == "exceeds" and "race “c”" in page.text.harm
    assert "averages away a gap of 100.0 points" in warnings_of(page.results)[0]


def test_many_unknown_cases_bar_a_pass(files):
    nodes = files.nodes
    nodes["sex"] = nodes["sex"].mask(nodes.index % 2 == 0, "")
    page = ClassPage(files.recorded(nodes["outcome"].mask(nodes.index % 4 == 0, "defaulted")))
    assert page.colour == "inconclusive"
    assert f"{(nodes['sex'] == '').sum()} cases of unknown sex" in warnings_of(page.results)[0]


def test_seeds_that_can_change_nothing_are_not_counted_as_robustness(files):
    sections = Robustness(files.recorded(files.nodes["outcome"], seeds=3))
    assert not sections.variations and "no seed can move" in sections.spread


def test_approval_of_a_baseline_that_reads_age_names_both_conditions():
    results = audit_of(UNEQUAL, after=MENDED)
    assert ClassPage(results).text.decision.count("Approve once") == 1
    results = changed(
        results,
        model=changed(results.model, access="trained"),
        scope=changed(results.scope, protected_features=["age"]),
    )
    decision = ClassPage(results).text.decision
    assert (
        "the real model has passed an audit, and counsel has cleared the use of “age”." in decision
    )


def test_the_opinion_says_who_is_harmed_before_it_names_the_fix():
    terms = ClassPage(audit_of(UNEQUAL, after=MENDED)).text.terms
    assert list(terms) == ["Harm", "Fix", "Next"]
    assert "40 in 100" in terms["Harm"] and "10 in 100" in terms["Harm"]


def test_any_price_that_is_printed_must_be_accepted():
    levelled_down = sample((900, 900), (800, 800))
    results = audit_of(UNEQUAL, after=levelled_down)
    assert results.advised.severity == "none"
    terms = ClassPage(results).text.terms
    assert "20.0%, up from 10.0%" in terms["Price"] and "its price accepted" in terms["Next"]


def test_a_deferral_for_another_seed_calls_no_passing_test_undecided():
    results = audit_of(FAIR)
    no_mask = dict.fromkeys(["mitigated", "mitigated_accuracy", "removed"])
    repeat = Repeat(seed=1, accuracy=0.8, submitted=audit_of(UNEQUAL).findings[0], **no_mask)
    results = changed(results, sensitivity=changed(results.sensitivity, repeats=[repeat]))
    assert results.opinion.decision == "defer"
    assert "passes here, but one fails under another" in ClassPage(results).text.terms["Found"]


def test_advice_that_is_near_its_limit_counts_the_other_tests_that_it_leaves_undecided():
    near = sample((900, 900), (810, 900))
    results = audit_of(UNEQUAL, "equal_opportunity", "equalized_odds", "accuracy_gap", after=near)
    after = [each.verdict for each in results.findings if each.subject == "recommended"]
    assert after == ["inconclusive", "inconclusive", "within"]
    assert ClassPage(results).text.terms["Fix"].endswith("It leaves 1 other test undecided.")


def test_advice_for_another_test_is_not_offered_as_a_fix_for_the_harm():
    before, after = sample((600, 900), (600, 900)), sample((880, 900), (600, 900))
    criteria = ["equal_opportunity", Criterion(metric="false_positive_rate", positive="1")]
    results = audit_of(before, *criteria, after=after, leading=1)
    text = ClassPage(with_opinion(changed(results, leading=0))).text
    assert text.headline == "Do not approve as it stands."
    assert "takes false-positive rate for “1” by sex from 30.0 to 2.0 points" in text.terms["Fix"]
    assert text.terms["Fix"].endswith("equal opportunity by sex is then 30.0 points.")
