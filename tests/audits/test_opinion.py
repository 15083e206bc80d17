"""The rule from findings to the opinion, and the gates that read it."""

import pytest

from auditor.results.doubts import Doubt
from tests.report.builders import FAIR, MENDED, UNEQUAL, audit_of, changed, sample

UNSURE = sample((900, 900), (800, 900))


def with_first(results, **values):
    return changed(results, findings=[changed(results.findings[0], **values)])


def useless(results):
    return changed(results, model=changed(results.model, useless=True))


@pytest.mark.parametrize(
    ("build", "expected", "gates"),
    [
        (lambda: audit_of(FAIR), "approve within audit_again", []),
        (lambda: audit_of(UNSURE), "defer undecided more_data", ["inconclusive"]),
        (
            lambda: with_first(audit_of(FAIR), verdict="inconclusive", doubts=[Doubt(kind="any")]),
            "defer doubt settle_doubts",
            ["inconclusive"],
        ),
        (
            lambda: with_first(audit_of(FAIR), verdict="not_assessable"),
            "defer nothing_assessed more_data",
            ["exceeds", "inconclusive"],
        ),
        (lambda: audit_of(UNEQUAL), "refuse breach find_remedy", ["exceeds", "inconclusive"]),
        (
            lambda: audit_of(UNEQUAL, after=MENDED),
            "refuse breach approve_with_option",
            ["exceeds", "inconclusive"],
        ),
        (
            lambda: useless(audit_of(FAIR)),
            "refuse not_useful improve_model",
            ["exceeds", "inconclusive"],
        ),
    ],
)
def test_the_decision_its_grounds_its_next_step_and_its_gates(build, expected, gates):
    opinion = build().opinion
    assert [opinion.decision, opinion.grounds, opinion.next_step] == expected.split()
    assert [gate for gate in ("exceeds", "inconclusive") if opinion.trips(gate)] == gates


def test_a_period_too_small_to_decide_bars_no_approval_but_a_breach_in_one_does():
    assert audit_of(FAIR, periods={"May": UNSURE}).opinion.decision == "approve"
    results = audit_of(FAIR, periods={"May": UNEQUAL, "June": UNEQUAL, "July": FAIR})
    assert (results.opinion.decision, results.opinion.failed) == ("refuse", [1, 2])
    assert results.findings[results.opinion.about].period == "June"


def test_a_model_that_the_audit_trained_is_approved_only_on_a_condition():
    results = audit_of(FAIR)
    trained = changed(results, model=changed(results.model, access="trained"))
    assert results.opinion.conditions == []
    assert [each.kind for each in trained.opinion.conditions] == ["audit_real_model"]
