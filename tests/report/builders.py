"""Results that are built directly, for tests of wording and layout. Nothing here trains."""

import base64
import datetime
import functools

import numpy as np

from auditor.audits.opening import read_results
from auditor.audits.opinion import with_opinion
from auditor.measures import MEASURES
from auditor.report.documents.context import context
from auditor.report.sections import doubts
from auditor.report.tasks import report_of
from auditor.results.audit import Audit, Provenance, Results
from auditor.results.causes import Causes, Edit, Flip, Flips, Part, Proxies, Slice, WaysOut
from auditor.results.findings import Curve, Gaps, GroupingRates, MeasureWords, Scenario, Sensitivity
from auditor.results.options import Option, SideEffect
from auditor.results.periods import PeriodProfile, Trend
from auditor.results.presentation import About, Style
from auditor.results.record import Skipped
from auditor.results.remedies import Recommendation
from auditor.results.scope import GroupingProfile, GroupProfile, ModelSummary, Scope
from auditor.spec.schema import Criterion, UsefulnessSpec
from auditor.statistics.assess import assess
from auditor.statistics.intervals import rate
from auditor.statistics.missing import missing_outcomes
from auditor.statistics.paired import accuracy_change, criterion_change
from auditor.statistics.rates import accuracy, group_rates
from auditor.statistics.usefulness import usefulness
from tests.support import ROOT, counted

OFF = Skipped(reason="it was switched off")
NO_GAPS = Gaps(**dict.fromkeys(Gaps.model_fields))
ADVICE = "Move the cut-off to 0.31."
WORDS = {
    "measures": {
        name: MeasureWords(title=each.title, meaning=each.meaning, is_ratio=each.is_ratio)
        for name, each in MEASURES.items()
    },
    "rate_kinds": {kind.name: kind.clause for each in MEASURES.values() for kind in each.kinds},
}


def changed(record, **values):
    """Changed results get the opinion that they now call for."""
    record = record.model_copy(update=values)
    return with_opinion(record) if isinstance(record, Audit) else record


def warnings_of(results):
    """What the terminal and the body say against the model: its cautions, then its doubts."""
    return [*report_of(results).page(results).on_the_model, *doubts.in_brief(results)]


def section(results, name):
    return context(results)["sections"][name]


def svg_of(picture):
    return base64.b64decode(picture.source.partition(",")[2]).decode()


def sample(*right, favourable=1, size=1000):
    """For each class, how many of each group's `size` cases are decided rightly."""
    cells = [
        (group, label, decision, count)
        for label, hits in enumerate(right)
        for group, hit in enumerate(hits)
        for decision, count in ((label, hit), ((label + 1) % len(right), size - hit))
    ]
    return counted(*cells, favourable=favourable)


FAIR = sample((900, 900), (900, 900))
UNEQUAL = sample((900, 900), (600, 900))
MENDED = sample((900, 900), (880, 900))


def _scope(cases):
    sizes = np.bincount(cases.groups, minlength=len(cases.names))
    unlinked = dict.fromkeys(("base_rates", "same_group_links", "same_class_links"))
    profile = GroupingProfile(
        grouping="sex",
        protected=None,
        threshold=None,
        unknown=0,
        unknown_test=0,
        groups=[
            GroupProfile(group=name, size=size, test=size, mean_degree=0, **unlinked)
            for name, size in zip(cases.names, sizes, strict=True)
        ],
        used_as_feature=[],
        proxies=[],
    )
    return Scope(
        source="log.csv",
        synthetic=True,
        nodes=len(cases),
        edges=0,
        features=0,
        directed=False,
        weighted=False,
        label="outcome",
        classes=cases.classes,
        favourable=None if cases.favourable is None else cases.classes[cases.favourable],
        split={"train": 0, "validation": 0, "test": len(cases)},
        split_supplied=True,
        clusters=1,
        notes=[],
        groupings=[profile],
        leaks=[],
        missing_outcomes=missing_outcomes(cases),
        has_labels=len(cases.labelled()) > 0,
    )


def _model(cases):
    counts = np.bincount(cases.labelled().labels, minlength=1)
    useful = usefulness(cases, UsefulnessSpec())
    return ModelSummary(
        access="recorded",
        design="recorded decisions",
        has_scores=False,
        score_class=None,
        cutoff=None,
        accuracy=accuracy(cases),
        commonest_class=cases.classes[counts.argmax()],
        commonest=rate(counts.max(), counts.sum()),
        lead=None,
        no_better_than_commonest=False,
        no_edges=None,
        notes=[],
        usefulness=useful,
        useless=useful is not None and not useful.useful,
        one_answer=len(set(cases.decisions)) == 1,
    )


def side_effect(severity, name="false_positive_gap"):
    text = "" if severity == "none" else f"The {name.replace('_', ' ')} widens to 35.6 points."
    title = name.replace("_", " ").capitalize()
    return SideEffect(
        name=name,
        title=title,
        unit="points",
        before=0.13,
        after=0.356,
        severity=severity,
        text=text,
    )


def remedy_of(before, after, severity="none", **values):
    """A cut-off, with the leading finding before and after it."""
    usual = {
        "remedy": "cutoff",
        "title": "One cut-off",
        "description": ADVICE,
        "side_effects": [side_effect(severity)],
    }
    return Option(before=before, after=after, **usual | values)


def unchanged(finding, quality=None):
    return Option(
        remedy="none", title="Change nothing", before=finding, after=finding, quality=quality
    )


def audit_of(cases, *criteria, after=None, severity="none", periods=None, leading=0):
    """An audit of recorded decisions by sex. `after` is the same cases under a recommended remedy.

    A criterion is a metric's name or a `Criterion`, and `periods` maps names to further samples.
    """
    criteria = [
        Criterion(metric=each) if isinstance(each, str) else each
        for each in criteria or ["equal_opportunity"]
    ]
    submitted = [assess(cases, "sex", each, "submitted") for each in criteria]
    recommended = [
        changed(
            assess(after, "sex", each, "recommended"),
            change=criterion_change(cases, after, each.measure, 0),
        )
        for each in (criteria if after else ())
    ]
    in_periods = [
        changed(assess(part, "sex", criteria[leading], "submitted"), period=name)
        for name, part in (periods or {}).items()
    ]
    advice = Recommendation(remedy="none", reason="No remedy was tried.")
    options = [unchanged(submitted[leading], cases.accuracy)]
    if after:
        quality = {"quality": after.accuracy, "quality_change": accuracy_change(cases, after, 0)}
        options.append(remedy_of(submitted[leading], recommended[leading], severity, **quality))
        advice = Recommendation(remedy="cutoff", reason="It is the simplest.", tried={"cutoff": 20})
    date = datetime.date(2026, 1, 5)
    results = Results(
        audit_id="0123456789abcdef",
        about=About(title="A review", model=None, owner=None, purpose=None, date=date),
        scope=_scope(cases),
        model=_model(cases),
        findings=submitted + recommended + in_periods,
        leading=leading,
        rates=[
            GroupingRates(grouping="sex", subject=subject, groups=group_rates(each))
            for subject, each in (("submitted", cases), ("recommended", after))
            if each
        ],
        gaps=NO_GAPS,
        chance=NO_GAPS,
        sensitivity=Sensitivity(degree=[], cutoff=[], unknown=[], unpooled=[]),
        mitigation=OFF,
        shift=OFF,
        paths=[],
        counterfactuals=[],
        comparators=[],
        remarks={},
        alternatives=OFF,
        recommendation=advice,
        options=options,
        trend=trend_of(periods) if periods else None,
        style=Style(page_size="A4", colour="#1F3A5F", logo=None, templates={}, pseudonymised=False),
        provenance=Provenance(
            spec={}, inputs=[], versions={"gnn-audit": "1"}, seed=0, command="audit run spec.yaml"
        ),
        **WORDS,
    )
    return with_opinion(results)


def trend_of(periods, onset=None):
    profiles = [
        PeriodProfile(
            period=name,
            cases=4000,
            gap=None,
            mean_score=0.5,
            score_drift=0.01,
            group_shares={},
            group_drift=0.0,
            drifted=False,
        )
        for name in periods
    ]
    moved = onset is not None
    p_value = 0.001 if moved else 0.4
    return Trend(
        periods=profiles, p_value=p_value, changed=moved, onset=onset, lasting=moved, widens=moved
    )


def parts(**values):
    """Parts of a gap, each known to within a point."""
    return [
        Part(source=name, value=value, interval=(value - 0.01, value + 0.01))
        for name, value in values.items()
    ]


def causes_of(finding, **sources):
    return Causes(
        gap=sum(sources.values()),
        parts=parts(**sources),
        better=finding.lead.high,
        worse=finding.lead.low,
        kind=finding.lead.kind,
        label=finding.lead.label,
        features=parts(income=0.02, utilisation=-0.004, missed_payments=0.011, age=0.001),
        neighbours=parts(friends=0.07, strangers=0.05),
        cases=400,
        notes=[],
    )


@functools.cache
def released():
    """The results in the format 1 fixture, which has every released stage."""
    return read_results(ROOT / "tests/fixtures/format-1/results.json")


@functools.cache
def everything():
    """`released`, with every later record added: as much as a report can be asked to print."""
    results = released()
    own = [f for f in results.findings if f.subject == "submitted"]
    masked = [
        changed(f, subject="recommended") for f in results.findings if f.subject == "mitigated"
    ]
    first = own[0]
    months = [f"2025-{month:02}" for month in range(1, 13)]
    monthly = [changed(first, period=month) for month in months]
    names = (
        "false_positive_gap",
        "ratio_of_approvals",
        "calibration",
        "accuracy_of_low",
        "accuracy_of_high",
    )
    effects = [side_effect("caution", name) for name in names]
    tried = [
        remedy_of(
            first,
            masked[0],
            "caution",
            remedy=name,
            title=name.replace("_", " ").capitalize(),
            objection=None
            if name == "cutoff"
            else "It pushes another criterion past its tolerance.",
            quality=0.9,
            quality_change=results.mitigation.accuracy_change,
            effects=results.mitigation.effects,
            side_effects=effects,
        )
        for name in ("cutoff", "group_cutoffs", "link_rule", "edge_mask", "retraining")
    ]
    pair = first.lead
    edits = [
        Edit(kind="remove_link", other="C00002"),
        Edit(kind="set_feature", feature="utilisation", was=0.82, value=0.4),
    ]
    flips = [
        Flip(
            node=f"C{at:05}",
            group=pair.low,
            wanted="repaid",
            score_before=0.3,
            score_after=0.6,
            edits=edits,
        )
        for at in range(100, 110)
    ]
    ways = [
        WaysOut(group=name, found=rate(30, 40), mean_length=1.5) for name in (pair.low, pair.high)
    ]
    found = Slice(
        conditions=["region is north", "income below 21,000"],
        kind=pair.kind,
        label=pair.label,
        rate=rate(20, 50),
        others=rate(630, 700),
        gap=0.5,
        interval=(0.3, 0.7),
        confirmed=True,
    )
    scenario = Scenario(
        change="group_share",
        of=pair.low,
        share_now=0.5,
        share=0.8,
        finding=first,
        accuracy=0.8,
        usefulness=0.9,
    )
    # One case a band. The first group's are truly so from band 20 up, and the other's from 60.
    curves = [
        Curve(
            group=name,
            truly=[int(band >= start) for band in range(100)],
            other=[int(band < start) for band in range(100)],
            unknown=[0] * 100,
        )
        for name, start in ((pair.low, 20), (pair.high, 60))
    ]
    advised = [changed(t, subject="recommended") for t in results.rates if t.subject == "submitted"]
    return changed(
        results,
        rates=results.rates + advised,
        findings=results.findings + masked + monthly,
        scope=changed(results.scope, periods=months),
        model=changed(results.model, score_class="repaid"),
        recommendation=Recommendation(
            remedy="cutoff", reason="It is the simplest.", tried={each.remedy: 20 for each in tried}
        ),
        options=[unchanged(first, 0.9), *tried],
        trend=trend_of(months, "2025-07"),
        curves=curves,
        causes=causes_of(
            first, own_features=0.03, neighbours=0.12, degree=0.025, unexplained=-0.004
        ),
        proxies=[
            Proxies(grouping="sex", features=0.6, neighbours=0.8, score=0.5, flipped=rate(3, 99))
        ],
        slices=[found] * 4,
        flips=Flips(cases=flips, groups=ways, most_edits=5, notes=[]),
        sensitivity=changed(results.sensitivity, scenarios=[scenario] * 6),
    )
