"""Page 1: a decision paper of at most 350 words. A task's page gives it the particulars."""

from dataclasses import dataclass, replace
from typing import Protocol

from auditor.report.layout.blocks import Picture, ReportTable
from auditor.report.sections import doubts, number_of
from auditor.report.sections.advice import Advice
from auditor.report.sections.attributes import protected_inputs
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.attributes import untested
from auditor.results.audit import Audit, NodeAudit
from auditor.results.findings import Finding

STAND_IN = "The audit tested its own stand-in, so the real model needs an audit too."
MOST_WORDS = 350
FURNITURE = 18  # the words that the template adds: its headings, the stamp and the audit's id
IN_SAMPLE = 14  # and those of its warning under the paper's protocol
MOST_DOUBTS = 2
ROOMY_LETTERS = 1750
OPINIONS = {"exceeds": "Breach found", "within": "No breach found"}
NO_OPTIONS = ReportTable("", [], [])


@dataclass(frozen=True)
class Bar:
    """One group's figure. `width` is in percent."""

    name: str
    width: str
    value: str


@dataclass(frozen=True)
class Chart:
    title: str
    bars: list[Bar]

    @classmethod
    def of(cls, title: str, values: dict[str, tuple[float, str]]) -> "Chart":
        """From each group's name to its figure, as a number and in words. The harmed is first."""
        longest = max(abs(number) for number, _ in values.values()) or 1
        bars = [
            Bar(words.capital(words.clipped(name, 34)), f"{100 * abs(number) / longest:.1f}", text)
            for name, (number, text) in values.items()
        ]
        return cls(title, bars)


@dataclass(frozen=True)
class Particulars:
    """What only a task can say. `gaps` are the things that it could not assess."""

    harm: str
    chart: Chart | None = None
    picture: Picture | None = None  # in place of the chart
    also: str | None = None  # what follows the leading finding and its limit
    why: str | None = None
    options: ReportTable = NO_OPTIONS
    defines_link: bool = True
    fewer_options: ReportTable | None = None  # the same in fewer words
    gaps: tuple[str | None, ...] = ()


class Answers(Protocol):
    """What the paper takes from a task's page."""

    @property
    def results(self) -> Audit: ...
    @property
    def status(self) -> str: ...
    @property
    def primary(self) -> Finding: ...
    @property
    def failure(self) -> str | None: ...
    @property
    def advice(self) -> Advice | None: ...
    @property
    def onset(self) -> str | None: ...
    @property
    def restriction(self) -> str | None: ...
    @property
    def in_sample(self) -> bool: ...
    @property
    def on_the_model(self) -> list[str]: ...


@dataclass(frozen=True)
class DecisionPaper:
    """Page 1's texts, in their order."""

    question: str
    opinion: str
    decision: str
    doubt: str | None
    harm_heading: str
    harm: str
    chart: Chart | None
    picture: Picture | None
    why: str | None
    options: ReportTable
    not_assessed: str

    @property
    def text(self) -> str:
        chart = []
        if self.chart:
            chart = [self.chart.title, *(f"{each.name} {each.value}" for each in self.chart.bars)]
        cells = [str(cell) for row in self.options.rows for cell in row.cells]
        table = [*self.options.headings, *cells, self.options.note] if cells else []
        parts = [self.question, self.opinion, self.decision, self.doubt, self.harm, self.why]
        return words.joined(*parts, *chart, *table, self.not_assessed)

    @property
    def density(self) -> str:
        """The style in which this much text fits on the page."""
        return "snug" if len(self.text) > ROOMY_LETTERS - 250 * bool(self.picture) else ""


def decision_paper(page: Answers, text: FindingName, own: Particulars) -> DecisionPaper:
    """Returns the paper. Where it is too long, what matters least is left to later pages."""
    results = page.results
    shows_harm = page.primary.verdict == "exceeds"
    decision = words.joined(_decision(page), STAND_IN if results.access == "trained" else None)
    with_advice = words.joined(decision, _advice(page))
    paper = DecisionPaper(
        question=_question(results),
        opinion="The model is not shown to work"
        if page.failure
        else OPINIONS.get(page.status, "Cannot say"),
        decision=decision if own.options.rows else with_advice,
        doubt=_doubt(page, in_full=True),
        harm_heading="Who is harmed" if shows_harm else "What was found",
        harm=words.joined(own.harm, _against_limit(text), own.also, _other_findings(page)),
        chart=None if own.picture else own.chart,
        picture=own.picture,
        why=words.joined(own.why, _link(results)) if own.why and own.defines_link else own.why,
        options=own.options,
        not_assessed=words.joined(page.restriction, *own.gaps, _untested(results)),
    )
    rest = f"Section {number_of('answers')} lists what was not assessed."
    shorter: list[dict] = [
        {"question": _question(results, with_purpose=False)},
        {"options": own.fewer_options or own.options},
        {"why": own.why},
        {"doubt": _doubt(page, in_full=False)},
        {"not_assessed": words.joined(page.restriction, rest)},
        {"why": None},
        {"options": NO_OPTIONS, "decision": with_advice},
        {"chart": None},
    ]
    title = words.clipped(results.about.title, 110)
    room = MOST_WORDS - FURNITURE - IN_SAMPLE * page.in_sample - len(title.split())
    for change in shorter:
        if len(paper.text.split()) > room:
            paper = replace(paper, **change)
    return paper


def _link(results: Audit) -> str | None:
    meaning = results.about.link
    if not meaning:
        return None
    return f"Each {results.nouns.link} is {words.small(words.clipped(meaning, 110)).rstrip('.')}."


def _question(results: Audit, *, with_purpose: bool = True) -> str:
    about = results.about
    model = words.quoted(about.model, 70) if about.model else "this model"
    question = f"To decide: whether {model} may be used."
    purpose = (
        about.purpose
        and f"What it does: {words.small(words.clipped(about.purpose, 130)).rstrip('.')}."
    )
    return words.joined(question, purpose if with_purpose else None)


def _decision(page: Answers) -> str:
    """Returns the recommended decision, with its conditions."""
    results = page.results
    if page.failure:
        return f"Do not approve. {page.failure}, so nothing here counts as a pass."
    if page.status == "within":
        again = "Audit again when the model or the data changes."
        first = _before_approval(results)
        terms = f", once {_all_of(first)}" if first else ""
        return f"Approve on the tests below{terms}. {again}"
    opening = (
        "Do not approve as it stands." if page.status == "exceeds" else "Defer: this is no pass."
    )
    if (advice := page.advice) and _stands(page):
        return f"{opening} {_with_option(results, advice)}"
    return f"{opening} {_next_step(page, results)}"


def _stands(page: Answers) -> bool:
    """Whether the advice passed its test, and is for what the page is about."""
    return not page.results.recommendation.contradiction and not page.primary.is_part


def _advice(page: Answers) -> str | None:
    """Returns what option A is, for a page that has no table of options."""
    if page.advice is None or page.failure or page.status == "within":
        return None
    return f"Option A: {words.sentence(words.clipped(page.advice.description, 160))}"


def _next_step(page: Answers, results: Audit) -> str:
    if (advice := page.advice) and results.recommendation.contradiction:
        fault = "had a serious side effect" if advice.severity == "serious" else "fell short"
        return (
            f"Option A {fault} in the final test, so the owner must find a better remedy, or"
            " justify the gap."
        )
    if page.status == "exceeds" and page.onset:
        return f"The owner should find what changed in {page.onset}, and undo or justify it."
    if page.status == "exceeds":
        return (
            "The audit has no remedy to advise. The owner must find one, or justify the gap in"
            " writing."
        )
    if any(each.doubts for each in lookup.findings(results)):
        return "Settle the doubt below, and audit again."
    step = (
        "Allow its use only after an audit with more data, or if the committee accepts the"
        " uncertainty in writing."
    )
    if page.primary.verdict == "within":
        return f"One test is undecided, though the main one is within its limit. {step}"
    return step


def _with_option(results: Audit, advice: Advice) -> str:
    """Returns on what terms the model may be approved, once the advice is adopted."""
    after = [advice.after, *lookup.findings(results, "recommended")]
    first = _before_approval(results, advice.for_counsel)
    if all(each.verdict == "within" for each in after):
        return (
            f"Approve once {_all_of(['option A is in place', *first])}. With A, every finding is"
            " within its limit."
        )
    if _looks_within(results, advice.after):
        falls_short = f"meets the limit on average, but {_catch(results, advice)}"
    else:
        falls_short = "is not shown to bring everything within the limits"
    terms = _all_of(["the owner has closed or justified what remains", *first])
    return f"Option A is the best found: it {falls_short}. Put it into use only once {terms}."


def _all_of(conditions: list[str]) -> str:
    *others, last = conditions
    return f"{', '.join(others)}, and {last}" if others else last


def _catch(results: Audit, advice: Advice) -> str:
    """Returns why advice whose estimate is inside the limit is no pass."""
    if not advice.after.doubts:
        return "is too close to be sure"
    doubt = advice.after.doubts[0]
    if doubt.kind == "pooled_breach" and doubt.names:
        return f"leaves {doubts.DoubtText(doubt, FindingName(advice.after, results)).hidden_gap}"
    return doubts.BECAUSE[doubt.kind]


def _before_approval(results: Audit, for_counsel: str | None = None) -> list[str]:
    """Returns what must be so first, however good the findings are."""
    conditions = []
    if results.access == "trained":
        conditions.append("the real model has passed an audit")
    features = protected_inputs(results.scope) if isinstance(results, NodeAudit) else []
    used = [words.listed(features, 1)] if features else []
    if for_counsel:
        used.append(for_counsel)
    if used:
        conditions.append(f"counsel has cleared the use of {' and '.join(used)}")
    return conditions


def _looks_within(results: Audit, after: Finding) -> bool:
    """Whether only the estimate is inside the limit, and no breach is left."""
    if after.verdict != "inconclusive" or after.value is None:
        return False
    if any(each.verdict == "exceeds" for each in lookup.findings(results, "recommended")):
        return False
    return not lookup.scale(results, after.metric).beyond(after.value, after.tolerance)


def _is_said(told: doubts.DoubtText, page: Answers) -> bool:
    """Whether the opinion or the leading finding already tells this doubt."""
    if told.doubt.kind == "not_useful":
        return bool(page.failure)
    same = told.on.finding.grouping == page.primary.grouping
    return told.doubt.kind == "pooled_breach" and page.primary.is_part and same


def _doubt(page: Answers, *, in_full: bool) -> str | None:
    """Returns the gravest doubts with what would settle them, and counts the others."""
    told = [each for each in doubts.told(page.results) if not _is_said(each, page)]
    if in_full:
        shown = told[:MOST_DOUBTS]
        texts = [*page.on_the_model[:1], *(each.text for each in shown)]
    else:
        shown = told[:1]
        texts = [
            f"In doubt, as {doubts.BECAUSE[each.doubt.kind]}. To settle it:"
            f" {words.small(each.settled_by)}"
            for each in shown
        ]
    if more := len(told) - len(shown):
        texts.append(f"Section {number_of('affected')} gives {words.count(more, 'more doubt')}.")
    return words.joined(*texts) or None


def _against_limit(text: FindingName) -> str | None:
    finding = text.finding
    if finding.interval is None:
        return None
    scale = text.scale
    measure = f"The {scale.noun} is"
    if finding.lead != finding.worst:
        measure = f"Over all the comparisons made, the worst {scale.noun} is"
    whose = "The default limit" if finding.default_tolerance else "The limit"
    passes = ", so this test passes" if finding.verdict == "within" else ""
    found = f"{measure} {text.amount} (plausibly {text.span})"
    if scale.is_ratio:
        return f"{found}, where 1 is equal. {whose} requires {text.tolerance}{passes}."
    return f"{found}. {whose} allows {text.tolerance}{passes}."


def _other_findings(page: Answers) -> str | None:
    """Returns how many other findings are breaches or, if none is, are undecided."""
    results = page.results
    found = [*lookup.findings(results), *lookup.breaches_in_parts(results)]
    others = [each for each in found if each.subject_matter != page.primary.subject_matter]
    for verdicts, state in (
        (["exceeds"], "in breach"),
        (["inconclusive", "not_assessable"], "undecided"),
    ):
        own = [FindingName(each, results) for each in others if each.verdict in verdicts]
        titles = list(dict.fromkeys(each.whole.title for each in own))
        where = f"(section {number_of('affected')})"
        if len(titles) == 1:
            return f"As it stands, another test is {state}: {titles[0]} {where}."
        if titles:
            by = words.listed(list(dict.fromkeys(each.grouping for each in own)), 2)
            return (
                f"As it stands, {len(titles)} other tests are {state}, for groups by {by} {where}."
            )
    return None


def _untested(results: Audit) -> str:
    by = [[f.grouping] if isinstance(f.grouping, str) else f.grouping for f in results.findings]
    columns = list(dict.fromkeys(name for each in by for name in each))
    tested = words.listed([words.grouping(name, results.nouns) for name in columns], 3)
    missing = untested(columns) if results.decides_on_people else []
    only = f"Groups were compared only by {tested}"
    return f"{only}, and not by {words.listed(missing, 5, 'or')}." if missing else f"{only}."
