"""Page 1, in at most 350 words. It puts the stored opinion into words, and decides nothing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic

from auditor.report.layout.blocks import Chart, Picture, ReportTable
from auditor.report.sections import account, doubts, number_of
from auditor.report.sections.options import NO_OPTIONS, Options, described
from auditor.report.text import lookup, opinion, words
from auditor.report.text.finding_name import FindingName
from auditor.results.attributes import untested
from auditor.results.audit import AnyAudit
from auditor.results.findings import Finding

MOST_WORDS = 350
FURNITURE = 18  # the words that the template adds: its headings, the stamp and the audit's id
IN_SAMPLE = 14  # and those of its warning under the article's protocol
MOST_DOUBTS = 2
ROOMY_LETTERS = 1750
PICTURE_LETTERS = 250  # the room that a picture takes, beyond a chart's
ON_TRUST = "The findings hold for this data, and take what it records as true."
BASELINE = "The audit trained this model itself, as a baseline. A model in use may differ."


@dataclass(frozen=True)
class Particulars:
    """What only a task can say. `gaps` are the things that it could not assess."""

    harm: str
    chart: Chart | None = None
    picture: Picture | None = None  # in place of the chart
    also: str | None = None  # what follows the leading finding and its limit
    why: str | None = None
    defines_link: bool = True
    gaps: tuple[str | None, ...] = ()


@dataclass(frozen=True)
class PageText:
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
    def whole(self) -> str:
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
        letters = len(self.whole) + PICTURE_LETTERS * bool(self.picture)
        has_both = self.picture and self.options.rows
        return "snug" if letters > ROOMY_LETTERS or has_both else ""


@dataclass(frozen=True)
class FrontPage(Generic[AnyAudit]):
    """Each sentence must be true whatever was found. A task's page adds what only it knows."""

    results: AnyAudit

    finding_text: ClassVar[type[FindingName]] = FindingName
    options: ClassVar[type[Options]] = Options

    # What a task may say.

    @property
    def failure(self) -> str:
        """How the model is of no use, where the opinion is that it is."""
        return "The model is not shown to be useful"

    @property
    def on_the_model(self) -> list[str]:
        """What a reader must know of the model before any finding."""
        return []

    @property
    def limits(self) -> list[str | None]:
        """What the audit could not check of the model. Section 1 prints these."""
        return [BASELINE if self.results.access == "trained" else ON_TRUST]

    @property
    def restriction(self) -> str | None:
        """The rows that were audited, if not all."""
        return None

    @property
    def in_sample(self) -> bool:
        return False

    @property
    def particulars(self) -> Particulars:
        return Particulars(self.told.who, gaps=(account.briefly(self.results),))

    # What is the same for every task.

    @property
    def primary(self) -> Finding:
        """The finding that the opinion is about."""
        return lookup.told(self.results)

    @property
    def told(self) -> FindingName:
        return self.finding_text(self.primary, self.results)

    @property
    def needs_answer(self) -> bool:
        """Whether the page's finding is no pass, and so calls for a cause and for options."""
        return any(
            each.verdict != "within" for each in (self.primary, lookup.leading(self.results))
        )

    @property
    def colour(self) -> str:
        """The verdict whose colour the opinion has."""
        return opinion.COLOURS[self.results.opinion.decision]

    @property
    def cautions(self) -> str:
        """All that qualifies the model, for section 1."""
        synthetic = "The data is synthetic, so nothing here describes real people."
        is_synthetic = self.results.scope.synthetic
        return words.joined(*self.on_the_model, synthetic if is_synthetic else None, *self.limits)

    @cached_property
    def text(self) -> PageText:
        """The texts. Where they are too long, what matters least is left to later pages."""
        results = self.results
        own = self.particulars
        options = self.options(results)
        table = options.on_page_1 if self.needs_answer else lambda **_: NO_OPTIONS
        decision = opinion.decision_text(results, self.failure, self._catch)
        with_advice = words.joined(decision, self._advice)
        link = self._link if own.defines_link else None
        text = PageText(
            question=words.joined(self._question, self._purpose),
            opinion=opinion.heading(results.opinion),
            decision=decision if table(in_full=True).rows else with_advice,
            doubt=self._doubt(in_full=True),
            harm_heading="Who is harmed" if self.primary.verdict == "exceeds" else "What was found",
            harm=words.joined(
                own.harm,
                self._against_limit,
                own.also,
                self._other_findings,
                opinion.chosen_criteria(results),
            ),
            chart=None if own.picture else own.chart,
            picture=own.picture,
            why=own.why and words.joined(own.why, link),
            options=table(in_full=True),
            not_assessed=words.joined(self.restriction, *own.gaps, self._untested),
        )
        rest = f"Section {number_of('affected')} lists what was not assessed."
        shorter: list[dict[str, Any]] = [
            {"question": self._question},
            {"options": table(in_full=False)},
            {"why": own.why},
            {"doubt": self._doubt(in_full=False)},
            {"not_assessed": words.joined(self.restriction, rest)},
            {"why": None},
            {"options": NO_OPTIONS, "decision": with_advice},
            {"chart": None},
        ]
        title = words.clipped(results.about.title, 110)
        room = MOST_WORDS - FURNITURE - IN_SAMPLE * self.in_sample - len(title.split())
        for change in shorter:
            if len(text.whole.split()) > room:
                text = replace(text, **change)
        return text

    @property
    def _question(self) -> str:
        model = self.results.about.model
        return (
            f"To decide: whether {words.quoted(model, 70) if model else 'this model'} may be used."
        )

    @property
    def _purpose(self) -> str | None:
        purpose = self.results.about.purpose
        return purpose and f"What it does: {words.small(words.clipped(purpose, 130)).rstrip('.')}."

    @property
    def _link(self) -> str | None:
        if not (meaning := self.results.about.link):
            return None
        link = self.results.nouns.link
        return f"Each {link} is {words.small(words.clipped(meaning, 110)).rstrip('.')}."

    @property
    def _advice(self) -> str | None:
        """What option A is, for a page that has no table of options."""
        advised = self.results.advised
        if (
            advised is None
            or self.results.opinion.grounds == "not_useful"
            or self.results.opinion.approves
        ):
            return None
        return f"Option A: {words.sentence(described(advised))}"

    @property
    def _catch(self) -> str:
        """Why advice whose estimate is inside the limit is no pass."""
        advised = self.results.advised
        if advised is None or not advised.after.doubts:
            return "is too close to be sure"
        doubt = advised.after.doubts[0]
        if doubt.kind == "cannot_fail":
            return "errors are then so rare that only a ratio could show a gap"
        if doubt.kind == "pooled_breach" and doubt.names:
            hidden = doubts.DoubtText(doubt, FindingName(advised.after, self.results)).hidden_gap
            return f"leaves {hidden}"
        return doubts.because(doubt)

    def _is_said(self, told: doubts.DoubtText) -> bool:
        """Returns whether the opinion or the leading finding already tells this doubt."""
        if told.doubt.kind == "not_useful":
            return self.results.opinion.grounds == "not_useful"
        same = told.on.finding.grouping == self.primary.grouping
        kind = "overridden" if self.primary.before_overrides else "pooled_breach"
        return told.doubt.kind == kind and self.primary.is_part and same

    def _doubt(self, *, in_full: bool) -> str | None:
        """Returns the gravest doubts with what would settle them, and counts the others."""
        told = [each for each in doubts.told(self.results) if not self._is_said(each)]
        if in_full:
            shown = told[:MOST_DOUBTS]
            texts = [*self.on_the_model[:1], *(each.text for each in shown)]
        else:
            shown = told[:1]
            texts = [
                f"In doubt, as {doubts.because(each.doubt)}. To settle it:"
                f" {words.small(each.settled_by)}"
                for each in shown
            ]
        if more := len(told) - len(shown):
            texts.append(
                f"Section {number_of('affected')} gives {words.count(more, 'more doubt')}."
            )
        return words.joined(*texts) or None

    @property
    def _against_limit(self) -> str | None:
        text = self.told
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

    @property
    def _other_findings(self) -> str | None:
        """How many other findings are breaches or, if none is, are undecided."""
        results = self.results
        found = [*lookup.findings(results), *lookup.breaches_in_parts(results)]
        others = [each for each in found if each.subject_matter != self.primary.subject_matter]
        others = [] if results.opinion.approves else others
        where = f"(section {number_of('affected')})"
        for verdicts, state in (
            (["exceeds"], "in breach"),
            (["inconclusive", "not_assessable"], "undecided"),
        ):
            own = [FindingName(each, results) for each in others if each.verdict in verdicts]
            titles = list(dict.fromkeys(each.whole.title for each in own))
            if len(titles) == 1:
                return f"As it stands, another test is {state}: {titles[0]} {where}."
            if titles:
                by = words.listed(list(dict.fromkeys(each.grouping for each in own)), 2)
                tests = f"{len(titles)} other tests"
                return f"As it stands, {tests} are {state}, for groups by {by} {where}."
        return None

    @property
    def _untested(self) -> str:
        results = self.results
        by = [[f.grouping] if isinstance(f.grouping, str) else f.grouping for f in results.findings]
        columns = list(dict.fromkeys(name for each in by for name in each))
        ends = {
            name: f" of the {group['through'][0]}"
            for group in results.provenance.spec.get("groups", [])
            for name in group["by"]
            if results.nouns.degree_at and "through" in group and name != "degree"
        }
        named = [words.grouping(name, results.nouns) + ends.get(name, "") for name in columns]
        tested = words.listed(named, 3)
        missing = untested(columns) if results.decides_on_people else []
        only = f"Groups were compared only by {tested}"
        return f"{only}, and not by {words.listed(missing, 5, 'or')}." if missing else f"{only}."
