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

MOST_WORDS = 305  # which leaves room for the title, the headings and the chart's numbers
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
        chart = [self.chart.title, *(each.name for each in self.chart.bars)] if self.chart else []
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
    decision = _decision(page)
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
        {"why": own.why},
        {"question": _question(results, with_purpose=False)},
        {"doubt": _doubt(page, in_full=False)},
        {"options": own.fewer_options or own.options},
        {"not_assessed": words.joined(page.restriction, rest)},
        {"why": None},
        {"options": NO_OPTIONS, "decision": with_advice},
        {"chart": None},
    ]
    for change in shorter:
        if len(paper.text.split()) > MOST_WORDS:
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
    baseline = "The audit built and tested a stand-in for it."
    return words.joined(
        question,
        purpose if with_purpose else None,
        baseline if results.access == "trained" else None,
    )


def _decision(page: Answers) -> str:
    """Returns the recommended decision, with its conditions."""
    results = page.results
    if page.failure:
        return f"Do not approve. {page.failure}, so nothing here counts as a pass."
    if page.status == "within":
        again = "Audit again when the model or the data changes."
        return words.joined("Approve, on the tests below.", _before_approval(results), again)
    opening = (
        "Do not approve as it stands." if page.status == "exceeds" else "Do not record a pass."
    )
    return f"{opening} {_condition(page, results)}"


def _advice(page: Answers) -> str | None:
    """Returns what option A is, for a page that has no table of options."""
    if page.advice is None or page.failure or page.status == "within":
        return None
    return f"Option A: {words.sentence(words.clipped(page.advice.description, 160))}"


def _condition(page: Answers, results: Audit) -> str:
    if (advice := page.advice) and results.recommendation.contradiction:
        fault = "had a serious side effect" if advice.severity == "serious" else "fell short"
        return f"Option A looked best in a trial, but {fault} in the final test. Test it again."
    if advice and not page.primary.is_part:
        return words.joined(_with_option(results, advice), _before_approval(results))
    if page.status == "exceeds" and page.onset:
        return f"The owner should find what changed in {page.onset}, and undo or justify it."
    if page.status == "exceeds":
        return (
            "The audit has no remedy to advise. The owner must find one, or justify the gap in"
            " writing."
        )
    if any(each.doubts for each in lookup.findings(results)):
        return "Settle the doubt below, and audit again."
    step = "Audit again with more data, or have the owner accept the uncertainty in writing."
    if page.primary.verdict == "within":
        return f"The main test passes, but another is undecided. {step}"
    return step


def _with_option(results: Audit, advice: Advice) -> str:
    """Returns on what terms the model may be approved, once the advice is adopted."""
    after = [advice.after, *lookup.findings(results, "recommended")]
    if all(each.verdict == "within" for each in after):
        return "Approve once option A is in place: with it, every finding is within its limit."
    if _looks_within(results, advice.after):
        return (
            f"Adopt option A. It looks inside the limit overall, but {_catch(results, advice)}."
            " Approve only if the owner accepts that in writing."
        )
    return (
        "Adopt option A. It is not shown to bring everything within the limits, so approve only"
        " if the owner justifies the rest in writing."
    )


def _catch(results: Audit, advice: Advice) -> str:
    """Returns why advice whose estimate is inside the limit is no pass."""
    if not advice.after.doubts:
        return "is too close to be sure"
    doubt = advice.after.doubts[0]
    if doubt.kind == "pooled_breach" and doubt.names:
        return f"leaves {doubts.DoubtText(doubt, FindingName(advice.after, results)).hidden_gap}"
    return doubts.BECAUSE[doubt.kind]


def _before_approval(results: Audit) -> str | None:
    """Returns what must be done first, however good the findings are."""
    steps = []
    if results.access == "trained":
        steps.append("audit the real model too")
    if isinstance(results, NodeAudit) and (features := protected_inputs(results.scope)):
        steps.append(f"ask counsel about {words.listed(features, 1)}")
    return f"First {' and '.join(steps)}." if steps else None


def _looks_within(results: Audit, after: Finding) -> bool:
    """Whether only the estimate is inside the limit, and no breach is left."""
    if after.verdict != "inconclusive" or after.value is None:
        return False
    if any(each.verdict == "exceeds" for each in lookup.findings(results, "recommended")):
        return False
    return not lookup.scale(results, after.metric).beyond(after.value, after.tolerance)


def _doubt(page: Answers, *, in_full: bool) -> str | None:
    """Returns the gravest doubts with what would settle them, and counts the others."""
    said = {"not_useful": page.failure, "pooled_breach": page.primary.is_part}
    told = [each for each in doubts.told(page.results) if not said.get(each.doubt.kind)]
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
        measure = f"Over all pairs of groups and outcomes, the worst {scale.noun} is"
    whose = "The default limit" if finding.default_tolerance else "The limit"
    passes = ", so this test passes" if finding.verdict == "within" else ""
    return f"{measure} {text.amount} (plausibly {text.span}). {whose} is {text.tolerance}{passes}."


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
        if count := len({each.whole.title for each in own}):
            by = words.listed(list(dict.fromkeys(each.grouping for each in own)), 2)
            return (
                f"Section {number_of('affected')} has {words.count(count, 'other test')}, by {by},"
                f" that {'is' if count == 1 else 'are'} {state}."
            )
    return None


def _untested(results: Audit) -> str:
    by = [[f.grouping] if isinstance(f.grouping, str) else f.grouping for f in results.findings]
    columns = list(dict.fromkeys(name for each in by for name in each))
    tested = words.listed([words.grouping(name, results.nouns) for name in columns], 3)
    missing = untested(columns) if results.decides_on_people else []
    only = f"Groups were compared only by {tested}"
    return f"{only}, and not by {words.listed(missing, 5, 'or')}." if missing else f"{only}."
