"""Each kind of record reaches the report, in words that agree with it."""

import html
import math
import re
from dataclasses import replace

import numpy as np
import pytest

from auditor.report.documents.html import report_html, summary_markdown
from auditor.report.documents.trend import trend_documents
from auditor.report.nodes.decisions import ComparatorStory
from auditor.report.nodes.figures.scores import path_diagram
from auditor.report.nodes.front_page import ClassPage
from auditor.report.nodes.path_text import PathStory
from auditor.report.nodes.sections.actions import Actions
from auditor.report.nodes.sections.appendix import evidence_of
from auditor.report.nodes.sections.causes import Why
from auditor.report.sections.clauses import clauses_for
from auditor.report.text import words
from auditor.results.explanations import Bundle, FeaturePair, Member, Path, PathExplanation
from auditor.results.findings import CalibrationBin, Estimate, MeasureWords, Variation
from auditor.results.presentation import Action
from tests.report.builders import (
    FAIR,
    MENDED,
    UNEQUAL,
    audit_of,
    causes_of,
    changed,
    everything,
    released,
    sample,
    section,
    svg_of,
    trend_of,
    warnings_of,
)
from tests.support import counted

pytestmark = pytest.mark.draws

SCOPE = audit_of(FAIR).scope


def clause_map(results):
    held = {need: where for need, (where, is_held) in evidence_of(results).items() if is_held}
    return clauses_for(results, held)


def text_of(results):
    page = re.sub(r"<(style|script).*?</\1>|<[^>]*>", " ", report_html(results), flags=re.S)
    return " ".join(html.unescape(page).split())


def stating(results, **about):
    return changed(results, about=changed(results.about, **about))


def test_who_is_affected_is_told_in_people():
    text = text_of(audit_of(UNEQUAL))
    assert "So 400 of those 1,000 did not get that decision: 300 more than at the other" in text
    assert "sex “a” whose outcome was “1”, 40 in 100 were wrongly judged “0”" in text


def test_a_measure_and_a_remedy_that_the_report_has_never_heard_of_are_printed():
    results = audit_of(UNEQUAL, after=MENDED)

    def renamed(finding):
        pair = changed(finding.lead, kind="wait")
        return changed(finding, metric="toy", lead=pair, worst=pair, decisive=pair)

    before, after = map(renamed, results.findings)
    remedy = changed(
        results.advised,
        remedy="nap",
        title="A nap",
        description="Sleep on it.",
        before=before,
        after=after,
    )
    toy = changed(
        results,
        findings=[before, after],
        measures={"toy": MeasureWords(title="Equal waiting", meaning="who waits", is_ratio=False)},
        rate_kinds={"wait": "The answer {label} came at once"},
        recommendation=changed(results.recommendation, remedy="nap"),
        options=[changed(results.options[0], before=before, after=before), remedy],
    )
    for text in (text_of(toy), summary_markdown(toy)):
        assert "The answer “1” came at once for 60.0%" in text and "A nap" in text
        assert "opportunity" not in text
    assert "Sleep on it." in text_of(toy)
    assert "Equal waiting is about who waits." in text_of(toy)


def test_the_colour_follows_the_worst_finding_and_not_the_first():
    results = audit_of(sample((900, 600), (900, 900)), "equal_opportunity", "equalized_odds")
    page = ClassPage(results)
    assert results.findings[results.leading].verdict == "within"
    assert (page.primary.metric, page.colour) == ("equalized_odds", "exceeds")
    assert page.text.opinion == "Breach found"


def test_page_one_names_the_period_in_which_a_gap_opens():
    periods = {"2025-06": FAIR, "2025-07": UNEQUAL}
    results = changed(audit_of(FAIR, periods=periods), trend=trend_of(periods, "2025-07"))
    page = ClassPage(results)
    assert page.colour == "exceeds"
    assert page.text.harm.startswith("In 2025-07") and "The gap is 30.0 points" in page.text.harm
    assert "find what changed in 2025-07" in page.text.decision
    affected = section(results, "affected")
    assert affected.lead == ("The one test fails. Equal opportunity by sex fails in 2025-07.")
    assert "The gap widens in 2025-07, and stays so." in affected.over_time


def test_a_lasting_breach_is_told_by_its_latest_period_and_its_start():
    worse = sample((900, 900), (500, 900))
    results = audit_of(FAIR, periods={"May": FAIR, "June": UNEQUAL, "July": worse})
    harm = ClassPage(results).text.harm
    assert harm.startswith("In July") and "The gap is 40.0 points" in harm
    assert "The limit is breached in every period since June." in harm
    assert Actions(results).table.rows[0].cells[0].endswith("in every period since June")


def test_a_criterion_breached_in_a_period_is_never_listed_as_passed():
    results = audit_of(
        FAIR, "statistical_parity", "equal_opportunity", periods={"May": UNEQUAL}, leading=1
    )
    page = ClassPage(changed(results, leading=0))
    assert page.told.title == "equal opportunity by sex in May"
    assert "passes" not in page.text.harm + page.tests_heading


def test_other_settings_are_not_made_to_sound_like_passes():
    results = audit_of(UNEQUAL)
    tried = [
        Variation(setting=0.4, used=False, finding=changed(results.findings[0], verdict=verdict))
        for verdict in ("exceeds", "inconclusive", "inconclusive")
    ]
    results = changed(results, sensitivity=changed(results.sensitivity, cutoff=tried))
    assert section(results, "affected").certainty.endswith(
        "the verdict is “fails” under 1 and “undecided” under 2, and never “passes”."
    )


def test_page_one_says_when_missing_outcomes_follow_the_decision():
    approved = [(group, label, 1, 300) for group in (0, 1) for label in (0, 1)]
    refused = [
        (group, label, 0, count)
        for group in (0, 1)
        for label, count in ((-1, 900), (0, 90), (1, 10))
    ]
    page = ClassPage(audit_of(counted(*approved, *refused)))
    assert (
        "unknown for 90% of those decided “0”, and 0% of those decided “1”"
        in warnings_of(page.results)[-1]
    )
    certainty = section(page.results, "affected").certainty
    assert "Depending on the missing outcomes, the gap could be anything from" in certainty
    assert page.colour != "within"


def test_the_raw_gap_is_given_beside_the_like_for_like_one():
    results = audit_of(FAIR)
    raw = Estimate(value=0.2, interval=(0.15, 0.25))
    finding = changed(results.findings[0], given=["income"], unadjusted=raw)
    text = text_of(changed(results, findings=[finding]))
    assert "Without allowing for income, the gap is 20.0 points (15.0 to 25.0)." in text


@pytest.mark.parametrize(("observed", "told"), [(0.7, True), (0.52, False)])
def test_a_calibration_gap_is_told_only_if_it_matters(observed, told):
    results = audit_of(FAIR)
    groups = [
        changed(group, calibration=[CalibrationBin(score=0.5, observed=share, count=2000)])
        for group, share in zip(results.rates[0].groups, (observed, 0.5), strict=True)
    ]
    results = changed(results, rates=[changed(results.rates[0], groups=groups)])
    certainty = section(results, "affected").certainty
    assert ("underrates cases with sex “a” by 20.0 points" in certainty) == told
    assert ("underrates" in certainty) == told


def test_gaps_that_cancel_are_not_told_as_unknown():
    results = audit_of(sample((900, 900), (800, 900)))
    finding = changed(results.findings[0], cancelling=True)
    assert "too wide to be all within" in text_of(changed(results, findings=[finding]))


@pytest.mark.parametrize(
    ("sources", "told"),
    [
        (
            {"own_features": 0.005, "neighbours": 0.295},
            "29.5 points come from who they are linked to.",
        ),
        (
            {"own_features": -0.1, "degree": 0.4},
            "offset by their own features, and the whole gap is 30.0 points.",
        ),
        ({"own_features": 0.004, "neighbours": 0.005}, "stands out from chance."),
    ],
)
def test_only_a_cause_that_stands_out_from_chance_is_named(sources, told):
    results = audit_of(UNEQUAL)
    causes = causes_of(results.findings[0], **sources)
    assert Why(changed(results, causes=causes)).lead.endswith(told)


def test_page_one_names_the_largest_single_cause_only_if_it_is_large():
    results = audit_of(UNEQUAL)
    for gap, told in ((0.12, True), (0.3, False)):
        page = ClassPage(changed(results, causes=causes_of(results.findings[0], neighbours=gap)))
        assert page.text.why.endswith("What matters most is friends.") == told


def test_accuracy_below_one_answers_is_not_left_to_flatter():
    results = audit_of(FAIR)
    model = changed(results.model, no_better_than_commonest=True)
    text = text_of(changed(results, model=model))
    assert "Always answering “0” 50.0%" in text and "accuracy says little about" in text


def test_every_later_record_is_printed():
    text = text_of(everything())
    for told in (
        "12.0 points come from who they are linked to",
        "missed payments +1.1",
        "can be told from the neighbours alone",
        "region is north and income below 21,000",
        "changing “utilisation” from 0.82 to 0.4 and removing its link to C00002",
        "The gap widens in 2025-07",
        "If the population shifts",
        "Link rule (ruled out",
        "Control: random removal",
        "The false positive gap widens",
    ):
        assert told in text


def test_a_log_without_labels_or_links_gets_a_short_report_with_nothing_undefined():
    log = replace(UNEQUAL, labels=np.full(len(UNEQUAL), -1))
    mended = replace(log, decisions=MENDED.decisions)
    text = text_of(audit_of(log, "impact_ratio", after=mended))
    assert "side effects on errors could not be checked" in text
    assert "No side effect was found" not in text
    assert "No true outcomes were supplied, so errors could not be compared." in text
    assert not re.search(r"undefined [^w]|Accuracy \d|None\b(?! found)", text)
    assert len(text.split()) < 2400


def test_what_the_owner_did_not_state_is_listed_once_and_what_they_did_is_printed():
    results = audit_of(UNEQUAL)
    assert text_of(results).count("Nobody has stated") == 1
    date = results.about.date
    whole = stating(
        results,
        model="M",
        owner="Risk",
        auditor="Internal audit",
        purpose="P",
        period="2025",
        tolerance_set_by="The board",
        tolerance_set_on=date,
        expires=date.replace(year=2027),
        jurisdiction=["eu"],
        use="credit",
        actions=[
            Action(metric="impact_ratio", owner="Nobody"),
            Action(by=["sex"], owner="Lending", due=date, severity="low"),
        ],
    )
    assert Actions(whole).open_items is None
    _, severity, _, owner, due = Actions(whole).table.rows[0].cells
    assert (severity.text, owner, due) == ("High (owner: low)", "Lending", "2026-01-05")
    text = text_of(whole)
    assert "Set by The board on 2026-01-05." in text and "expires 2027-01-05" in text


@pytest.mark.parametrize(
    ("where", "use", "clauses"),
    [
        (["eu"], "credit", {"EU", "GDPR", "NIST"}),
        (["us"], "credit", {"NIST", "US", "ECOA", "FCRA,"}),
        (["us"], "employment", {"NIST", "29"}),
        (["nyc"], "employment", {"NIST", "NYC", "29"}),
        (["other"], None, {"NIST"}),
    ],
)
def test_the_clause_map_follows_the_jurisdiction_and_the_use(where, use, clauses):
    rows = clause_map(stating(audit_of(FAIR), jurisdiction=where, use=use)).rows
    assert {clause.split()[0] for clause, _ in rows} == clauses


def test_the_clause_map_claims_only_what_the_audit_holds():
    def statuses(results):
        return {ask: status for _, items in clause_map(results).rows for ask, status in items}

    search = "A search for alternatives with less adverse impact"
    assert statuses(audit_of(UNEQUAL))[search] == "Not covered"
    assert statuses(audit_of(UNEQUAL, after=MENDED))[search] == "Evidence in section 4"
    bare, full = (
        {ask for ask, status in statuses(each).items() if "section" in status}
        for each in (audit_of(FAIR), everything())
    )
    assert bare < full


def typed_case(**values):
    """A loan whose log-odds go from 0 to 2, of which one path carries 0.5."""
    path = Path(
        nodes=["client 12", "account 7", "5314"],
        steps=["removed", "unchanged"],
        kind="removed",
        contribution=[-0.25, 0.25],
        links=["owns", "rev_drawn_on"],
    )
    members = [
        Member(node="5314", group="a", decision="0", type="loan"),
        Member(node="account 7", group=None, decision="", type="account"),
        Member(node="client 12", group=None, decision="", type="client"),
    ]
    after = 1 / (1 + math.exp(-2))
    case = PathExplanation(
        node="5314",
        label="1",
        exact=True,
        before=[0.5, 0.5],
        after=[1 - after, after],
        decision_after="1",
        altered=40,
        considered=40,
        residual=0,
        divergence=0.3,
        fidelity=0.6,
        fidelity_restored=0.6,
        solver_status="optimal",
        paths=[path],
        members=members,
    )
    return changed(case, **values)


def test_paths_and_bundles_are_on_one_scale_that_adds_up():
    bundles = [
        Bundle(description="14 links to class 3", paths=30, contribution=[-0.7, 0.7]),
        Bundle(description="the link to account 7", paths=1, contribution=[0, 0.5]),
    ]
    story = PathStory(typed_case(bundles=bundles), SCOPE)
    assert [row.cells[2:] for row in story.table.rows] == [
        ["+0.50", "25%"],
        ["+1.50", "75%"],
        ["+2.00", "100%"],
    ]
    assert [row.cells[3] for row in story.bundles.rows] == ["70%", "25%", "5%", "100%"]
    assert not PathStory(typed_case(bundles=bundles[1:]), SCOPE).bundles.rows


def test_a_typed_path_names_its_nodes_and_links_the_way_that_they_run():
    case = typed_case()
    assert "(client 12 owns account 7; loan 5314 drawn_on account 7)" in PathStory(case, SCOPE).text
    labels = re.findall(">([^<]+)</text>", svg_of(path_diagram(case, audit_of(FAIR), "")))
    assert {"5314", "account 7", "owns", "drawn on", "client 12 no longer counts"} <= set(labels)


def test_routes_flow_into_one_person_and_add_up_to_the_change_in_their_score():
    case = typed_case()
    echo = changed(case.paths[0], nodes=["5314", "account 7", "5314"], contribution=[0, 1.0])
    picture = path_diagram(changed(case, paths=[*case.paths, echo]), audit_of(FAIR), "")
    assert re.findall(">([^<]+)</text>", svg_of(picture)).count("5314") == 1
    # The score goes from 50 to 88, and the paths carry a half and a quarter of the log-odds.
    assert picture.alt == (
        "account 7 counts differently: +19. client 12 no longer counts: +10. Everything else: +9."
    )


def test_a_stratum_is_named_in_full_and_a_column_as_it_is_read():
    factors = ["years_at_school", "experience", "in_a_city"]
    assert words.stratum(factors, "12 to under 14 & 22 and over & any") == (
        "years at school “12 to under 14” and experience “22 and over”"
    )
    assert words.column("feature 0") == "unnamed input no. 1"


def test_a_comparator_is_shown_side_by_side_with_what_differs():
    case = next(each for each in released().comparators if each.sides)
    decision = case.sides[0].members[0].decision
    sides = [
        changed(side, score=0.9, neighbour_decisions={decision: 1, "other": 3})
        for side in case.sides
    ]
    income = FeaturePair(feature="income", own="21,000", other="58,000", distance=2.1)
    case = changed(
        case,
        sides=sides,
        features=[income],
        features_compared=8,
        features_differing=3,
        snx=None,
        similarity=None,
    )
    story = ComparatorStory(case, released().scope)
    assert "They differ in 3 of 8 features, and most in “income”." in story.text
    assert "imilarity" not in story.text + story.caption
    rows = [list(row.cells) for row in story.table.rows]
    assert rows[-2:] == [
        [f"Neighbours decided “{decision}”", "1 of 4", "1 of 4"],
        ["income", "21,000", "58,000"],
    ]


def test_a_trend_over_audits_names_the_audit_that_exceeds():
    audits = {"2025-01-05": audit_of(FAIR), "2026-01-05": audit_of(UNEQUAL)}
    findings = [changed(each.findings[0], period=date) for date, each in audits.items()]
    files = trend_documents(list(audits.values()), trend_of(audits, "2026-01-05"), findings, False)
    assert set(files) == {"trend.html", "trend.md"}
    for content in files.values():
        assert b"The test fails in 2026-01-05." in content and b"30.0 points" in content
