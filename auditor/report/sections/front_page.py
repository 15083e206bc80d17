"""Page 1. It puts the stored opinion into words, and decides nothing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Generic

from auditor.report.layout.blocks import Chart, Picture, ReportTable
from auditor.report.sections import account, doubts, number_of, tests
from auditor.report.sections.attributes import compared_by, not_compared
from auditor.report.sections.options import NO_OPTIONS, Options
from auditor.report.text import lookup, opinion, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import AnyAudit
from auditor.results.doubts import OTHER_OUTPUTS
from auditor.results.findings import Finding

MOST_DOUBTS = 2
MOST_TESTS = 12
# For an estimate of the page's length. A line holds so many letters, and all else is in lines.
LINE = 108
ROOM = {"A4": 57.0, "Letter": 53.0}
FURNITURE = 6.0  # the masthead, the opinion's box and the headings
HARM = "Harm"
FIX = "Fix"
PARTIES = {"source": "comes from", "target": "goes to"}
ON_TRUST = "The findings take what the data records as true. Bias in that would not show."


@dataclass(frozen=True)
class Particulars:
    """What only a task can say. `gaps` are the things that it could not assess."""

    who: str  # fares worse, and by how much
    measured: str | None = None  # what leads from that to the test's figure
    heading: str | None = None  # the harm in one clause, if there is a breach
    chart: Chart | None = None
    picture: Picture | None = None  # in place of the chart
    also: str | None = None  # what follows the leading finding and its limit
    why: str | None = None
    defines_link: bool = True
    gaps: tuple[str | None, ...] = ()


@dataclass(frozen=True)
class PageText:
    """Page 1's texts, in their order. `terms` are the opinion's, each under its label."""

    purpose: str | None
    opinion: str
    headline: str
    terms: dict[str, str]
    doubt: str | None
    harm_heading: str
    chart: Chart | None
    picture: Picture | None
    figures: str
    why: str | None
    tests: ReportTable
    options: ReportTable
    not_assessed: str

    @property
    def harm(self) -> str:
        return words.joined(self.terms.get(HARM), self.figures)

    @property
    def names_options(self) -> bool:
        return FIX in self.terms or bool(self.options.rows)

    @property
    def decision(self) -> str:
        terms = (text for label, text in self.terms.items() if label != HARM)
        return words.joined(self.headline, *terms)

    @property
    def lines(self) -> float:
        """About how many lines of text it is as long as."""
        texts = [self.purpose, self.doubt, self.figures, self.why, self.not_assessed]
        texts += [self.tests.note, self.options.note]
        paragraphs = sum(_lines(text) + 0.4 for text in texts if text)
        paragraphs += sum(_lines(text, 92) + 0.2 for text in self.terms.values())
        headings = 1.5 * (_lines(self.headline, 62) + _lines(self.harm_heading, 85))
        picture = 10.5 * bool(self.picture) + 8.0 * bool(self.chart) + 1.2 * bool(self.doubt)
        named = [[len(str(cell)) for cell in row.cells[:2]] for row in self.tests.rows]
        widest = sum(map(max, zip(*named, strict=True)))
        tests = len(named) * (0.4 + 0.9 * -(-widest // 66))
        options = sum(0.4 + 0.9 * _lines(str(row.cells[0]), 34) for row in self.options.rows)
        return paragraphs + headings + picture + tests + options + 5.5 * bool(options)


def _lines(text: str, letters: int = LINE) -> int:
    return -(-len(text) // letters)


@dataclass(frozen=True)
class FrontPage(Generic[AnyAudit]):
    """Each sentence must be true whatever was found. A task adds what only it knows."""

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
        return [opinion.BASELINE if self.results.access == "trained" else ON_TRUST]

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

    def asks(self, finding: Finding) -> str:
        """Returns what a test compares, in a few plain words."""
        return ""

    # What is the same for every task.

    @property
    def facts(self) -> list[tuple[str, str]]:
        """Which model this is, whose, who audited it, and on what."""
        results, about = self.results, self.results.about
        everyone = [each.population.total for each in lookup.findings(results) if each.population]
        tested = words.count(max(everyone), *results.things) if everyone else None
        stated = {"Model": about.model, "Owner": about.owner, "Audited by": about.auditor}
        if results.access == "trained":
            stated["Model"] = "A stand-in" + f" for {about.model}" * bool(about.model)
        stated["Tested on"] = tested or about.period
        return [(name, words.stated(fact, 56)) for name, fact in stated.items()]

    @property
    def tests_heading(self) -> str:
        return tests.heading(tests.tests_of(self.results))

    @property
    def primary(self) -> Finding:
        """The finding that the opinion is about."""
        return lookup.told(self.results)

    @property
    def told(self) -> FindingName:
        return self.finding_text(self.primary, self.results)

    @property
    def has_causes(self) -> bool:
        """Whether its gap needs an answer. Causes are of the audit's call, and not the owner's."""
        return self.needs_answer and not self.primary.as_recorded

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
        restriction = None if results.opinion.approves else self.restriction
        link = self._link if own.defines_link else None
        is_breach = self.primary.verdict == "exceeds"
        terms = self._terms(own.who)
        text = PageText(
            purpose=self._purpose,
            opinion=opinion.heading(results),
            headline=opinion.headline(results),
            terms=terms,
            doubt=self._doubt(in_full=True),
            harm_heading=(own.heading or "Who is harmed") if is_breach else "What was found",
            chart=None if own.picture else own.chart,
            picture=own.picture,
            figures=words.joined(
                None if HARM in terms else own.who,
                own.measured,
                self.told.against_limit,
                self.told.without_factors,
                own.also,
                opinion.chosen_criteria(results),
            ),
            why=own.why and words.joined(own.why, link),
            tests=tests.table(results, self.finding_text, MOST_TESTS, self.asks),
            options=table(in_full=True),
            not_assessed=words.joined(restriction, *own.gaps, self._untested),
        )
        rest = f"Section {number_of('affected')} lists what was not assessed."
        shorter: list[dict[str, Any]] = [
            {"purpose": None},
            {"options": table(in_full=False)},
            {"why": own.why},
            {"tests": tests.table(results, self.finding_text, 6, self.asks)},
            {"doubt": self._doubt(in_full=False)},
            {"tests": tests.table(results, self.finding_text, 4, self.asks)},
            {"why": None},
            {"chart": None, "picture": None},
            {"options": NO_OPTIONS},
            {"not_assessed": words.joined(restriction, rest)},
        ]
        title = 2 * _lines(
            words.clipped(results.about.title, 110), 40 if results.style.logo else 52
        )
        facts = max(_lines(fact, 22) for _, fact in self.facts)
        room = ROOM[results.style.page_size] - FURNITURE - title - facts - 2 * self.in_sample
        for change in shorter:
            if text.lines > room:
                text = replace(text, **change)
        return text

    @property
    def _purpose(self) -> str | None:
        purpose = self.results.about.purpose
        return purpose and words.sentence(words.clipped(purpose, 200))

    @property
    def _link(self) -> str | None:
        if not (meaning := self.results.about.link):
            return None
        link = self.results.nouns.link
        return f"Each {link} is {words.small(words.clipped(meaning, 110)).rstrip('.')}."

    def _terms(self, who: str) -> dict[str, str]:
        """Returns those of the opinion's terms that apply."""
        results = self.results
        grounds, approves = results.opinion.grounds, results.opinion.approves
        fix = opinion.fix(results, self._catch)
        price = self._price if fix else None
        found = {"not_useful": f"{self.failure}, so nothing here counts as a pass."}
        covers = f"This is for the model as tested, and only for differences by {self._compared}."
        is_partial = bool(approves and not_compared(results))
        also = "Test the groups under “Not assessed”, or record why not." * is_partial
        terms = {
            "Tested": opinion.BASELINE * (results.access == "trained"),
            HARM: who * (grounds == "breach"),
            "Found": found.get(grounds, self._undecided * (grounds == "undecided")),
            "Covers": words.joined(covers, self.restriction, opinion.rests_on(results)) * approves,
            "Except": opinion.not_cleared(results, opinion.MOST_NAMED) * approves,
            FIX: fix,
            "Price": price,
            "Next": words.joined(opinion.next_step(results, has_price=bool(price)), also),
        }
        return {label: text for label, text in terms.items() if text}

    @property
    def _undecided(self) -> str:
        """What leaves the opinion open."""
        text = self.told
        if text.finding.verdict == "within":
            if any(each.verdict == "exceeds" for each in self.results.repeats):
                return "Every test passes here, but one fails under another random seed."
            return words.joined("Not all could be tested.", opinion.not_cleared(self.results, 2))
        asks = self.asks(text.finding)
        test = f"The test of {asks}, by {text.grouping}," if asks else text.heading
        if text.finding.interval is None:
            return f"{test} could not be made."
        return f"{test} is undecided: the data cannot show which side of the limit it is on."

    @property
    def _price(self) -> str:
        """What the advice makes worse. A serious side effect is told below."""
        advised = self.results.advised
        assert advised is not None
        first = [each.text for each in advised.side_effects if each.severity == "caution"][:1]
        return words.joined(*self.options(self.results).own_drawbacks(advised)[:1], *first)

    @property
    def _catch(self) -> str:
        """Why advice that is inside the limit is no pass."""
        advised = self.results.advised
        if advised is None:
            return ""
        if not advised.after.doubts or self._straddles(advised.after):
            return f"it could plausibly be {FindingName(advised.after, self.results).span}"
        doubt = advised.after.doubts[0]
        if doubt.kind == "cannot_fail":
            return "errors become so rare that a gap in points says little"
        if doubt.kind == "pooled_breach" and doubt.names:
            hidden = doubts.DoubtText(doubt, FindingName(advised.after, self.results)).hidden_gap
            return f"it leaves {hidden}"
        return doubts.because(doubt)

    def _straddles(self, finding: Finding) -> bool:
        scale = lookup.scale(self.results, finding.metric)
        is_plain = all(each.kind == "cannot_fail" for each in finding.doubts)
        return is_plain and any(scale.beyond(e, finding.tolerance) for e in finding.interval or ())

    def _is_said(self, told: doubts.DoubtText) -> bool:
        """Returns whether the opinion or the leading finding already tells this doubt."""
        if told.doubt.kind == "not_useful":
            return self.results.opinion.grounds == "not_useful"
        same = told.on.finding.grouping == self.primary.grouping
        kinds = (kind for name, kind in OTHER_OUTPUTS.items() if getattr(self.primary, name))
        kind = next(kinds, "pooled_breach")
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
    def _compared(self) -> str:
        return words.listed(
            [words.grouping(e, self.results.nouns) for e in compared_by(self.results)], 3
        )

    @property
    def _untested(self) -> str:
        results = self.results
        if missing := not_compared(results):
            only = f"Groups were not compared by {words.listed(missing, 5, 'or')}."
        else:
            only = f"Groups were compared only by {self._compared}."
        degree = f"The number of {results.nouns.links} is not a legally protected attribute."
        parties = [
            f"{words.capital(words.column(name))} is that of the party that each"
            f" {results.nouns.case} {PARTIES[group['through'][0]]}."
            for group in results.provenance.spec.get("groups", [])
            for name in group["by"]
            if name != "degree" and results.nouns.degree_at
            if group.get("through", [""])[0] in PARTIES
        ]
        return words.joined(only, *parties[:2], degree * ("degree" in compared_by(results)))
