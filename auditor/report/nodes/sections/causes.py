"""Why the submitted model has its gap, what gives a group away, and one case's way out."""

from functools import cached_property

from auditor.report.layout.blocks import Figure, ReportTable, Row, Section
from auditor.report.nodes.finding_text import FindingText
from auditor.report.nodes.sections.cases import CasesSection
from auditor.report.sections.sources import is_clear, main_source, no_source, split, waterfall_of
from auditor.report.text import lookup, words
from auditor.report.text.opinion import onset
from auditor.results.audit import Results
from auditor.results.causes import REST, Causes, Part, Proxies

MAX_DETAILS = 3
MAX_PROXIES = 2
TELLING_AUC = 0.7


def _named(details: list[Part]) -> list[Part]:
    """Returns the details that name something, the largest first."""
    return sorted((each for each in details if each.source != REST), key=lambda p: -abs(p.value))


class Why(Section[Results]):
    id = "causes"
    title = "Why"

    @property
    def _causes(self) -> Causes | None:
        causes = self.results.causes
        if not isinstance(causes, Causes):
            return None
        return causes.negated() if causes.gap < 0 and self.results.format_version < 4 else causes

    @property
    def applies(self) -> bool:
        return bool(self._causes or self.proxies or self.way_out)

    @property
    def lead(self) -> str:
        sample = self.results.scope.sample
        if sample and self._causes:
            return f"In a sample of {sample.test:,}: {words.small(self._split)}"
        return self._split

    @property
    def _split(self) -> str:
        text = FindingText(lookup.leading(self.results), self.results)
        return split(self._causes or self.results.causes, text, words.POINTS)

    @property
    def _overrides(self) -> str | None:
        """How many decisions went against the score, and the gap had they followed it."""
        if (overrides := self.results.model.overrides) is None:
            return None
        told = f"{words.count(overrides.count, 'decision')} overrode the score."
        if overrides.without.interval is None:
            return told
        alone = FindingText(overrides.without, self.results)
        now = alone.scale.amount(lookup.leading(self.results).value)
        return (
            f"{told} By the score alone, the whole {alone.scale.noun} would be {alone.amount}"
            f" (plausibly {alone.span}), and it is {now}."
        )

    @property
    def in_brief(self) -> str:
        """The cause, as page 1 tells it."""
        if (causes := self._causes) is None:
            since = onset(self.results)
            opened = f"The gap opened in {since}. " if since else ""
            if overrides := self._overrides:
                return opened + overrides
            if not FindingText(lookup.leading(self.results), self.results).sure and not since:
                return ""
            return opened + no_source(self.results)
        details = [*_named(causes.features)[:1], *_named(causes.neighbours)[:1]]
        large = [part for part in details if is_clear(part) and part.value > causes.gap / 2 > 0]
        detail = None
        if large and (top := max(large, key=lambda part: part.value)):
            name = (
                words.quoted(words.column(top.source))
                if top in causes.features
                else words.clipped(top.source, 80)
            )
            detail = f"What matters most is {name}."
        return words.joined(main_source(causes, self.results.nouns), detail)

    @cached_property
    def waterfall(self) -> Figure | None:
        if (causes := self._causes) is None:
            return None
        return waterfall_of(causes, self.results.nouns)

    @property
    def details(self) -> ReportTable:
        causes = self._causes
        kinds = {"Feature": causes.features, "Neighbours": causes.neighbours} if causes else {}
        rows = [row for kind, parts in kinds.items() for row in self._rows(kind, parts)]
        headings = ["Source", "Which", "Points of the gap", "95% interval"]
        note = words.joined(*map(words.sentence, causes.notes[:3])) if causes else ""
        return ReportTable("The largest parts, in more detail", headings, rows, 2, note)

    def _rows(self, kind: str, details: list[Part]) -> list[Row]:
        """Returns the largest details, and the others together, so that they add up."""
        shown = _named(details)[:MAX_DETAILS]
        cells = [
            (
                words.column(each.source) if kind == "Feature" else words.clipped(each.source, 70),
                each.value,
                words.POINTS.span(each.interval, signed=True),
            )
            for each in shown
        ]
        if shown and len(details) > len(shown) and self.results.format_version > 2:
            rest = sum(each.value for each in details if each not in shown)
            cells.append(("The rest of this part", rest, ""))
        return [
            Row([kind, name, words.POINTS.figure(value, signed=True), span])
            for name, value, span in cells
        ]

    @property
    def proxies(self) -> list[str]:
        """For each attribute, how well it can be told from other things."""
        found = [_proxy(each) for each in self.results.proxies]
        return [text for text in found if text][:MAX_PROXIES]

    @property
    def way_out(self) -> str | None:
        """One case's way to another decision, and how many in each group have one."""
        return CasesSection(self.results).way_out


def _proxy(found: Proxies) -> str | None:
    sources = {
        "the features together": found.features,
        "the neighbours alone": found.neighbours,
        "the model’s score": found.score,
    }
    measured = {name: auc for name, auc in sources.items() if auc is not None}
    name = words.grouping(found.grouping)
    parts = []
    if measured:
        best = max(measured, key=measured.__getitem__)
        figures = words.listed([f"{auc:.2f} from {each}" for each, auc in measured.items()])
        if measured[best] < TELLING_AUC:
            figures = f"{measured[best]:.2f} at best"
        verdict = (
            f"can be told from {best}"
            if measured[best] >= TELLING_AUC
            else f"is hard to tell from {' or '.join(measured)}"
        )
        parts.append(
            f"{words.capital(name)} {verdict} ({figures}, where 0.5 is guessing and 1 certain)."
        )
    if found.flipped:
        parts.append(f"Changing {name} alone changes {words.share(found.flipped)} of decisions.")
    return words.joined(*parts) or None
