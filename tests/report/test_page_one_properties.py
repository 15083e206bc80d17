"""Whatever an audit finds, page 1 is grammatical and agrees with it."""

import functools
import io
import re
from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfReader

from auditor.audits.opening import read_results
from auditor.measures import MEASURES
from auditor.report.documents.context import context
from auditor.report.documents.html import report_html
from auditor.report.documents.pdf import typeset
from auditor.report.nodes.front_page import ClassPage
from auditor.report.text import words
from auditor.spec.schema import Criterion
from auditor.statistics.assess import criterion_of, verdict_of
from tests.report.builders import ADVICE, audit_of, changed, section, warnings_of
from tests.support import ROOT, sample_of

FAULTS = re.compile(
    r"\b(None|nan|inf|undefined)\b|  |\.\.| [,.;:]|[{}]|\ba [aeio]"
    r"|(?<![\d,.])1 (other |test )?(cases|findings|settings|decisions|comparisons)"
    r"|(?<![\d,.])([02-9]|\d\d+) (other |test )?(case|finding|setting|decision|comparison)\b"
    r"|findings is\b|[,;] but 1 other finding are|\. [a-z]"
)
# Cell sizes, and shares decided rightly: of a large audit of a fair model, then of any audit.
TAME = ([1500, 2500], [0.9, 0.89, 0.88, 0.8])
WILD = ([400, 1500, 60, 6, 1, 0], [0.9, 0.85, 0.7, 0.5, 1.0, 0.0])

FOR_CLASSES = [name for name, each in MEASURES.items() if each.reads == "classes"]


@st.composite
def audits(draw):
    any_size, any_share = map(st.sampled_from, draw(st.sampled_from([TAME, WILD])))
    classes = draw(st.integers(2, 3))
    groups = draw(st.integers(2, 3))
    cells = [(group, label) for group in range(groups) for label in range(classes)]
    usual_size = draw(any_size.filter(bool))
    sizes = [draw(st.just(usual_size) | st.just(usual_size) | any_size) for _ in cells[1:]]
    sizes = [*sizes, usual_size]  # so that the last group and class exist
    members, labels = np.repeat(cells, sizes, axis=0).T
    ranks = np.concatenate([(np.arange(size) + 0.5) / max(size, 1) for size in sizes])
    favourable = draw(st.sampled_from([1, 1, None]))
    hidden = draw(st.sampled_from(["none"] * 4 + ["refused", "all"]))

    def decided():
        usual = draw(any_share)
        right = np.repeat([draw(st.just(usual) | any_share) for _ in cells], sizes) > ranks
        return np.where(right, labels, (labels + 1) % classes)

    cases = sample_of(labels, decided(), members, favourable)
    missing = {"none": False, "refused": (cases.decisions == 0) & (ranks < 0.8), "all": True}
    cases = replace(cases, labels=np.where(missing[hidden], -1, labels))
    criteria = [
        Criterion(
            metric=name,
            tolerance=0.8 if MEASURES[name].is_ratio else draw(st.sampled_from([None, 0.03, 0.2])),
        )
        for name in draw(
            st.lists(st.sampled_from(FOR_CLASSES), min_size=1, max_size=3, unique=True)
        )
    ]
    periods = {
        name: replace(cases, decisions=decided())
        for name in ["May", "June"][: draw(st.sampled_from([0, 0, 2]))]
    }
    results = audit_of(
        cases,
        *criteria,
        after=replace(cases, decisions=decided()) if draw(st.booleans()) else None,
        severity=draw(st.sampled_from(["none", "caution", "serious"])),
        periods=periods,
        leading=draw(st.integers(0, len(criteria) - 1)),
    )
    if results.advised and draw(st.booleans()):
        advice = changed(results.recommendation, contradiction="The test cases show no gain.")
        results = changed(results, recommendation=advice)
    return results


def sentences(results):
    """Page 1's paragraphs, and the opening of each section."""
    page = ClassPage(results)
    affected, options = (section(results, name) for name in ("affected", "remedies"))
    texts = [page.told.who, page.cautions, affected.certainty, affected.not_assessed]
    texts += [options.reason, options.conditions, *options.drawbacks, *warnings_of(results)]
    texts += [each.lead for each in context(results)["sections"].values()]
    return [text for text in texts if text is not None]


def check_the_text(page, results):
    text = page.text
    for part in filter(None, (text.decision, text.doubt, text.harm, text.why)):
        assert re.match("[A-Z0-9]", part) and part.endswith(".") and not FAULTS.search(part), part
    assert text.decision.startswith("Approve") == (page.colour == "within")
    assert (text.opinion == "No breach found") == (page.colour == "within")
    assert text.decision.startswith("Do not approve") == (page.colour == "exceeds")
    if "Approve once" in text.decision:
        after = {f.verdict for f in results.findings if f.subject == "recommended"}
        assert after == {"within"} and not results.recommendation.contradiction
    named = re.findall("mong cases with sex “(.)”", text.harm)
    assert not named or page.told.finding.worse_off in (None, named[0])


@settings(max_examples=15)
@given(audits(), st.sampled_from(["A4", "Letter"]), st.sampled_from([2, 22]))
def test_page_one_is_one_page(results, paper, title_words):
    about = changed(results.about, title=" ".join(["Loan"] * title_words))
    results = changed(results, about=about, style=changed(results.style, page_size=paper))
    page_one = report_html(results).partition("</header>")[0]
    assert len(PdfReader(io.BytesIO(typeset(page_one, {}, about.date))).pages) == 1


def check_the_opinion(page, results):
    own = [f for f in results.findings if f.subject == "submitted"]
    whole = {f.verdict for f in own if f.period is None}
    breach = any(f.verdict == "exceeds" for f in own)
    failed = results.model.useless or results.model.one_answer
    assert (page.colour == "exceeds") == (breach or failed)
    assert (page.colour == "within") == (whole == {"within"} and not breach and not failed)
    assert ("Breach found" in page.text.opinion) == (breach and not failed)
    assert ("counts as a pass" in page.text.decision) == failed
    assert results.opinion.trips("inconclusive") == (page.colour != "within")
    assert results.opinion.trips("exceeds") == (
        breach or failed or {f.verdict for f in own} == {"not_assessable"}
    )


def check_who_is_named(page, results):
    finding = page.primary
    assert finding is results.findings[results.leading] or finding.verdict != "within"
    assert (page.text.harm_heading != "What was found") == (finding.verdict == "exceeds")
    assert page.told.finding.lead in (finding.lead, finding.worst)
    finding = page.told.finding
    assert re.findall("sex “(.)” fare worse", page.told.who) == [*filter(None, [finding.worse_off])]
    if pair := finding.lead:
        for each in (pair.low_rate, pair.high_rate):
            assert f"({each.count:,} of {each.total:,})" in page.told.who
        low, high = pair.adjusted or (pair.low_rate.value, pair.high_rate.value)
        assert finding.decisive or low == high or "could be chance" in page.told.who
        for counts in re.findall(r"So ([\d,]+) of those ([\d,]+) .*: ([\d,]+) more", page.told.who):
            lost, total, excess = (int(text.replace(",", "")) for text in counts)
            assert (
                total == (pair.low_rate if finding.worse_off == pair.low else pair.high_rate).total
            )
            assert excess == round((high - low) * total) <= lost <= total


def check_the_advice(page, results):
    options = section(results, "remedies")
    if (remedy := results.advised) is None:
        assert "option A" not in page.text.decision and not page.text.options.rows
        assert "No remedy is advised" in options.lead
        return
    failed = results.recommendation.failed_test
    assert options.advice == ADVICE and options.lead.startswith("The audit advises") != failed
    ends = remedy.after.change.interval if remedy.after.change else (0, 0)
    gain = ends[0] > 0 if MEASURES[remedy.after.metric].is_ratio else ends[1] < 0
    assert ("an improvement" in options.reason) == gain
    accuracy = remedy.quality_change
    assert ("Accuracy rises" in options.reason) == (
        accuracy is not None and accuracy.interval[0] > 0
    )
    after = {f.verdict for f in results.findings if f.subject == "recommended"}
    is_needed = results.opinion.grounds not in ("within", "not_useful")
    mends = is_needed and after == {"within"} and not failed and page.primary.period is None
    assert ("Approve once" in page.text.decision) == mends
    told = " ".join(options.drawbacks)
    assert remedy.severity == "none" or remedy.side_effects[0].text[1:] in told
    assert ("Serious:" in told) == (remedy.severity == "serious")


def heading_of(name, by):
    """The annex's name for a test, which page 1 gives after the plain one if there is such."""
    formal = re.sub("(, )?for the same .*", "", name.aside.strip("()")) or name.text
    return f"{words.capital(formal)} by {by.text.lower()}"


def check_that_the_pages_agree(page, results):
    """Page 1's tests, tiles and options against the annex's findings and section 4's table."""
    shown = page.text.tests.rows
    annex = [row.cells for row in section(results, "findings").table.rows]
    submitted = {cells[0]: cells for cells in annex if cells[1] == "Submitted"}
    for row in shown:
        name, by, verdict, picture, found, _ = row.cells
        if re.search(r"\bin (May|June)", name.aside):
            assert verdict.status == "exceeds"
            continue
        _, _, finding, value, span, *_ = submitted[heading_of(name, by)]
        assert (verdict.status, found.split()[0]) == (finding.verdict, value.split()[0])
        assert not picture or span in picture.alt
    assert page.told.amount == shown[0].cells[4] or page.primary.verdict != shown[0].cells[2].status
    assert ("fail" in page.tests_heading) == (page.primary.verdict == "exceeds")
    table = section(results, "remedies").table
    assert all(row in table.rows for row in page.text.options.rows)
    for tile in page.text.chart.tiles[:2] if page.text.chart else []:  # the others are option A's
        assert f"{tile.number} {tile.unit}" in page.text.harm


@settings(max_examples=100)
@given(audits())
def test_page_one_is_grammatical_and_agrees_with_the_results(results):
    for text in sentences(results):
        assert re.match("[A-Z0-9]", text) and text.endswith("."), text
        assert not FAULTS.search(text), text
    page = ClassPage(results)
    check_the_text(page, results)
    check_the_opinion(page, results)
    check_who_is_named(page, results)
    check_the_advice(page, results)
    check_that_the_pages_agree(page, results)
    outcomes = results.scope.missing_outcomes
    follows = outcomes is not None and outcomes.follow_decision
    assert (
        "Missing outcomes follow the decision" in " ".join(warnings_of(page.results))
    ) == follows


@functools.cache
def released(kind):
    return read_results(ROOT / f"tests/fixtures/format-3/{kind}/audit/results.json")


@st.composite
def other_tasks(draw):
    """A stored audit of amounts or of lists, with other figures in each of its findings."""
    results = released(draw(st.sampled_from(["pricing", "recommender"])))

    def moved(finding):
        if finding.value is None or finding.subject != "submitted":
            return finding
        criterion = criterion_of(finding)
        gaps = sorted(draw(st.lists(st.floats(0.05, 3), min_size=3, max_size=3)))
        scale = criterion.measure.as_gap
        values = [scale(each * scale(criterion.limit)) for each in gaps]
        interval = (min(values), max(values))
        verdict = verdict_of(interval, criterion, finding.doubts)
        return changed(finding, value=values[1], interval=interval, verdict=verdict)

    return changed(results, findings=[moved(each) for each in results.findings])


@given(other_tasks())
def test_page_one_agrees_with_the_annex_for_amounts_and_lists(results):
    page = context(results)["page"]
    annex = [row.cells for row in section(results, "findings").table.rows]
    submitted = [cells for cells in annex if cells[1] == "Submitted"]
    assert len(submitted) == len(page.text.tests.rows) > 0
    for row in page.text.tests.rows:
        name, by, verdict, picture, found, _ = row.cells
        (cells,) = (e for e in submitted if e[0].startswith(heading_of(name, by)))
        figures = {float(re.search(r"[\d.]+", each)[0]) for each in (found, cells[3])}
        assert verdict.status == cells[2].verdict and len(figures) == 1
        assert cells[4] in picture.alt
    assert page.told.amount in page.text.harm and page.told.span in page.text.harm
    assert ("fail" in page.tests_heading) == (results.opinion.decision == "refuse")
