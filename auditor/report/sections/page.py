"""What page 1 holds in any kind of audit. Its `paper` is printed there, the rest in the annex."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Generic

from auditor.report.layout import font_size
from auditor.report.sections import account, doubts, number_of
from auditor.report.sections.advice import Advice, first_drawbacks, next_step, over_periods
from auditor.report.sections.cards import Card, remedy_card, submitted_card
from auditor.report.sections.headline import Headline, status
from auditor.report.sections.paper import Bar, DecisionPaper, Particulars, decision_paper
from auditor.report.text import lookup, words
from auditor.report.text.finding_name import FindingName
from auditor.results.audit import AnyAudit
from auditor.results.findings import Finding

ON_TRUST = "The findings hold for this data, and take what it records as true."
BASELINE = "The audit trained this model itself, as a baseline. A model in use may differ."


@dataclass(frozen=True)
class Page(Generic[AnyAudit]):
    """The answers that a reader with no background needs. Each must be true whatever was found.

    A task's page adds what only it knows. docs/templates.md says what each answer is.
    """

    results: AnyAudit

    finding_text: ClassVar[type[FindingName]] = FindingName
    harms: ClassVar[str] = "The model disadvantages"

    # What a task may say.

    @property
    def failure(self) -> str | None:
        """How the model is of no use, if it is."""
        return next(map(words.capital, self.results.model_faults()), None)

    @property
    def quality(self) -> str | None:
        """The submitted model's main measure of quality, with its name."""
        return None

    @cached_property
    def advice(self) -> Advice | None:
        """The recommended remedy, if there is one."""
        return None

    @property
    def onset(self) -> str | None:
        """The period in which the gap widened."""
        return None

    @property
    def on_the_model(self) -> list[str]:
        """What a reader must know of the model before any finding."""
        return []

    @property
    def restriction(self) -> str | None:
        """The rows that were audited, if not all."""
        return None

    @property
    def in_sample(self) -> bool:
        return False

    @property
    def bars(self) -> list[Bar]:
        """The two values that are compared."""
        return []

    @property
    def why(self) -> str:
        return "The audit did not look for the cause."

    @property
    def _limits(self) -> list[str | None]:
        return [BASELINE if self.results.access == "trained" else ON_TRUST]

    @property
    def _without_remedy(self) -> str:
        advice = self.results.recommendation
        return words.joined(advice.reason, advice.contradiction)

    @property
    def _particulars(self) -> Particulars:
        return Particulars(self._text.who, gaps=(self._left_out,))

    # What is the same for every task.

    @cached_property
    def paper(self) -> DecisionPaper:
        return decision_paper(self, self._text, self._particulars)

    @property
    def _left_out(self) -> str | None:
        """How many the findings leave out, if any."""
        return account.briefly(self.results)

    @property
    def primary(self) -> Finding:
        """The finding that leads, or its latest breach in a part where the whole hides that."""
        return [lookup.leading(self.results), *lookup.hidden_breaches(self.results)][-1]

    @property
    def _text(self) -> FindingName:
        return self.finding_text(self.primary, self.results)

    @property
    def status(self) -> str:
        return status(self.results)

    @property
    def headline(self) -> str:
        return Headline(self.results, self.finding_text, self.failure, self.harms).text

    @property
    def cards(self) -> list[Card]:
        cards = [submitted_card(self._text, self.status, self.quality)]
        if self.advice:
            after = self.finding_text(self.advice.after, self.results)
            cards.append(remedy_card(after, self.advice, self.primary))
        return cards

    @property
    def warnings(self) -> list[str]:
        return [*self.on_the_model, *doubts.on_page_1(self.results)]

    @property
    def who(self) -> str:
        if not self.primary.is_part:
            return self._text.who
        whole = FindingName(lookup.leading(self.results), self.results)
        value = "" if whole.finding.value is None else f", at {whole.amount}"
        diluted = f"Averaged {lookup.overall(self.primary)}, the finding is {whole.verdict.lower()}"
        return words.joined(self._text.who, self._in_all_parts, f"{diluted}{value}.")

    @property
    def _in_all_parts(self) -> str | None:
        return None

    @property
    def breach(self) -> str | None:
        """Who the first breach is about, where the leading finding is not one."""
        return None if self.primary.verdict == "exceeds" else self._other_breach

    @property
    def _other_breach(self) -> str | None:
        found = [*lookup.findings(self.results), *lookup.breaches_in_parts(self.results)]
        for finding in found:
            if finding.verdict == "exceeds" and finding is not self.primary:
                text = self.finding_text(finding, self.results)
                return f"{text.heading} exceeds its tolerance. {text.in_brief}"
        return None

    @property
    def certainty(self) -> str:
        return self._text.certainty

    @property
    def next_step(self) -> str:
        warned = bool(self.warnings)
        return next_step(self.results, self.status, self.advice, self.onset, warned=warned)

    @property
    def reason(self) -> str:
        """What goes with the advice: a remedy's conditions, or why there is no remedy."""
        weighed = over_periods(self.results)
        if self.advice is None:
            return words.joined("No remedy is recommended.", weighed or self._without_remedy)
        named = None
        if self.results.model_faults():  # then the advice does not mention it
            named = f"The remedy in section {number_of('remedies')} does not replace that."
        contradiction = self.results.recommendation.contradiction
        return words.joined(named, contradiction, self.advice.conditions, weighed)

    @property
    def cost(self) -> str | None:
        return self.advice.cost if self.advice else None

    @property
    def drawbacks(self) -> list[str]:
        return first_drawbacks(self.advice.drawbacks) if self.advice else []

    @property
    def other_findings(self) -> str | None:
        return words.joined(*self.other_verdicts) or None

    @property
    def not_assessed(self) -> str:
        return words.joined(account.summary(self.results), "No other grouping was assessed.")

    @property
    def limitation(self) -> str:
        synthetic = "The data is synthetic, so nothing here describes real people."
        return words.joined(synthetic if self.results.scope.synthetic else None, *self._limits)

    @property
    def terms(self) -> str:
        return words.joined(*self.other_criteria)

    def _link(self, usual: str) -> str:
        """Returns what a link is, in the owner's words if there are any."""
        stated = self.results.about.link
        return f"What a link is: {words.sentence(words.clipped(stated, 150))}" if stated else usual

    @property
    def statements(self) -> list[tuple[str, str]]:
        """What the owner stated about the model. The rest is among the open items."""
        about = self.results.about
        stated = {"Model": about.model, "Purpose": about.purpose, "Owner": about.owner}
        stated["Rows"] = self.restriction
        return [(name, words.clipped(text, 150)) for name, text in stated.items() if text]

    @property
    def criterion(self) -> str:
        text = FindingName(self.primary, self.results)
        origin = "was set for this audit"
        if self.primary.default_tolerance:
            origin = "is the tool’s default, not the owner’s choice"
        return (
            f"The leading criterion is {words.small(text.criterion)}:"
            f" {self._meaning(self.primary.metric)}. The tolerance, a"
            f" {text.scale.noun} of {text.tolerance}, {origin}."
        )

    def _meaning(self, metric: str) -> str:
        return words.small(self.results.measures[metric].meaning).rstrip(".")

    @property
    def other_criteria(self) -> list[str]:
        """What the first other criteria on the page ask."""
        used = dict.fromkeys(finding.metric for finding in lookup.in_telling_order(self.results))
        others = [name for name in used if name != self.primary.metric][:2]
        return [f"{self.results.measures[name].title}: {self._meaning(name)}." for name in others]

    @property
    def other_verdicts(self) -> list[str]:
        """A sentence for each verdict that the other findings have."""
        results = self.results
        named: dict[str, list[str]] = {verdict: [] for verdict in lookup.WORST_FIRST}
        for finding in lookup.findings(results):
            if finding.subject_matter == lookup.leading(results).subject_matter:
                continue
            text = FindingName(finding, results)
            breaches = lookup.breaches_inside(results, finding)
            if breaches and finding.verdict != "exceeds":
                named["exceeds"].append(f"{text.title}, in {lookup.when(results, breaches)}")
            elif finding.verdict in ("exceeds", "inconclusive"):
                figures = f"{text.amount}, plausibly {text.span}"
                named[finding.verdict].append(f"{text.title} ({figures})")
            else:
                named[finding.verdict].append(text.title)
        return [
            f"{words.VERDICTS[verdict]}: {words.listed(titles, 2)}."
            for verdict, titles in named.items()
            if titles
        ]

    @property
    def density(self) -> str:
        """The style that lets this much text fit on one page."""
        answers: list[list[str | None]] = [
            [self.who, self.breach],
            [self.certainty],
            [self.why],
            [words.joined(self.next_step, self.reason)],
            [self.cost, *self.drawbacks],
            [self.other_findings],
            [self.not_assessed],
            [self.limitation],
        ]
        wide = [self.criterion, words.joined(*self.warnings), "In-sample" if self.in_sample else ""]
        texts = font_size.Texts(
            title=words.clipped(self.results.about.title, 110),
            headline=self.headline,
            notes=[self.terms, *(text for _, text in self.statements)],
            wide=[text for text in wide if text],
            card_lines=max(len(card.lines) for card in self.cards) + len(self.cards) - 1,
            answers=[[text for text in answer if text] for answer in answers if any(answer)],
            has_logo=self.results.style.logo is not None,
        )
        return font_size.density(texts, self.results.style.paper)
