"""What page 1 holds in any kind of audit. front_page.html and summary.md lay it out."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic

from auditor.report import doubts, fitting, lookup, words
from auditor.report.blocks import AnyAudit
from auditor.report.findings import FindingName
from auditor.results.findings import Finding


@dataclass(frozen=True)
class Card:
    """One model's box. `status` is the verdict whose colour it has, and `verdict` its words."""

    heading: str
    finding: Finding | None
    accuracy: float | None
    status: str
    verdict: str
    lines: list[str]


@dataclass(frozen=True)
class Bar:
    """One group's rate. `width` is in percent."""

    name: str
    width: str
    value: str


def heading_of(access: str) -> str:
    """Returns the first box's heading, which must not pass a baseline off as the owner's model."""
    return (
        "Submitted model: a baseline that the audit trained"
        if access == "trained"
        else "Submitted model"
    )


def card_verdict(worst: str, shown: Finding) -> str:
    """Returns a box's verdict, which must not be taken for that of the figures under it."""
    return words.VERDICTS[worst] + ("" if worst == shown.verdict else " on another finding")


@dataclass(frozen=True)
class Page(ABC, Generic[AnyAudit]):
    """The answers that a reader with no background needs."""

    results: AnyAudit

    @property
    @abstractmethod
    def primary(self) -> Finding:
        """The finding that is told first."""

    @property
    @abstractmethod
    def status(self) -> str:
        """The verdict whose colour the page has: the worst of all."""

    @property
    @abstractmethod
    def headline(self) -> str:
        """The first sentence."""

    @property
    @abstractmethod
    def cards(self) -> list[Card]:
        """The submitted model, and the same with the recommended remedy if there is one."""

    @property
    def warnings(self) -> list[str]:
        """The doubts on the findings, and whatever else qualifies them."""
        return [*self.on_the_model, *doubts.on_page_1(self.results)]

    @property
    @abstractmethod
    def on_the_model(self) -> list[str]:
        """What a reader must know of the model before any finding."""

    @property
    def restriction(self) -> str | None:
        """The rows that were audited, if not all."""
        return None

    @property
    @abstractmethod
    def who(self) -> str:
        """Who is disadvantaged, and by how much."""

    @property
    @abstractmethod
    def bars(self) -> list[Bar]:
        """The two values that are compared."""

    @property
    @abstractmethod
    def certainty(self) -> str:
        """How sure that is."""

    @property
    @abstractmethod
    def why(self) -> str:
        """Its main cause."""

    @property
    @abstractmethod
    def next_step(self) -> str:
        """The one piece of advice."""

    @property
    @abstractmethod
    def reason(self) -> str:
        """What goes with the advice."""

    @property
    @abstractmethod
    def cost(self) -> str | None:
        """What the recommended remedy gains and costs."""

    @property
    @abstractmethod
    def drawbacks(self) -> list[str]:
        """Its side effects, the worst first."""

    @property
    @abstractmethod
    def other_findings(self) -> str | None:
        """What else was found."""

    @property
    @abstractmethod
    def not_assessed(self) -> str:
        """Who was left out."""

    @property
    @abstractmethod
    def limitation(self) -> str:
        """The main limitation."""

    @property
    @abstractmethod
    def terms(self) -> str:
        """The few words that the page cannot do without."""

    @property
    def in_sample(self) -> bool:
        return False

    @property
    def breach(self) -> str | None:
        """Who the first breach is about, where the leading finding is not one."""
        return None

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
        texts = fitting.Texts(
            title=words.clipped(self.results.about.title, 110),
            headline=self.headline,
            notes=[self.terms, *(text for _, text in self.statements)],
            wide=[text for text in wide if text],
            card_lines=max(len(card.lines) for card in self.cards) + len(self.cards) - 1,
            answers=[[text for text in answer if text] for answer in answers if any(answer)],
            has_logo=self.results.style.logo is not None,
        )
        return fitting.density(texts, self.results.style.paper)
