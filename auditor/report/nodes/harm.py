"""Who a classifier harms, in the owner's words for people and for decisions."""

from dataclasses import dataclass, replace

from auditor.report.figures import marks
from auditor.report.layout.blocks import Chart
from auditor.report.nodes import records
from auditor.report.nodes.finding_text import FindingText, compared
from auditor.report.text import lookup, words
from auditor.results.audit import Results
from auditor.results.findings import Comparison

TOLD_KINDS = ("tpr", "fpr", "selection", "accuracy", "precision", "outcome", "miss", "refusal")


@dataclass(frozen=True)
class Decisions:
    """What the model's decisions are called. Each name follows the word "were"."""

    results: Results

    def given(self, label: str | None) -> str:
        word = self.results.nouns.decision(label)
        return words.clipped(word, 30) if word else f"judged {words.quoted(label, 30)}"

    def other(self, label: str | None) -> str | None:
        """Returns the only other outcome, if there are two."""
        classes = self.results.scope.classes
        return next(each for each in classes if each != label) if len(classes) == 2 else None

    def withheld(self, label: str | None) -> str:
        other = self.other(label)
        return f"not {self.given(label)}" if other is None else self.given(other)

    @property
    def favoured(self) -> str:
        return (
            self.given(self.results.scope.favourable)
            if self.results.about.decisions
            else "favoured"
        )

    @property
    def unfavoured(self) -> str:
        return (
            self.withheld(self.results.scope.favourable)
            if self.results.about.decisions
            else "refused"
        )


@dataclass(frozen=True)
class Harm:
    """A finding's leading comparison, told as how often something befalls each group."""

    text: FindingText
    pair: Comparison

    @classmethod
    def of(cls, text: FindingText) -> "Harm | None":
        """None where nobody was compared, or by a kind of rate that has no such words."""
        pair = text.finding.lead
        return cls(text, pair) if pair and pair.kind in TOLD_KINDS else None

    @property
    def _order(self) -> list[tuple[str, float]]:
        """Each group's name and its rate of the event, the one that is worse off first."""
        pair = self.pair
        rates = [1 - rate if self._is_shortfall else rate for rate in compared(pair)]
        both = list(zip((pair.low, pair.high), rates, strict=True))
        return both[::-1] if self.text.finding.worse_off == pair.high else both

    @property
    def _is_shortfall(self) -> bool:
        """Whether the event that is told is the lack of what the rate counts."""
        told_by_lack = self.pair.kind in ("tpr", "fpr", "selection", "accuracy")
        return told_by_lack and self.text.finding.worse_off == self.pair.low

    @property
    def _among_and_event(self) -> tuple[str, str]:
        """Who is counted, and what befalls them."""
        label = self.pair.label
        decisions = Decisions(self.text.results)
        has_it = f" whose outcome was {words.quoted(label, 30)}"
        other = decisions.other(label)
        lacks_it = (
            f" whose outcome was {'not ' * (other is None)}{words.quoted(other or label, 30)}"
        )
        given, withheld = decisions.given(label), decisions.withheld(label)
        found = {
            "tpr": [(has_it, f"rightly {given}"), (has_it, f"wrongly {withheld}")],
            "fpr": [(lacks_it, f"wrongly {given}"), (lacks_it, withheld)],
            "selection": [("", given), ("", withheld)],
            "miss": [(has_it, f"wrongly {withheld}")],
            "refusal": [("", withheld)],
            "accuracy": [("", "judged rightly"), ("", "judged wrongly")],
            "precision": [(f" who were {given}", "judged rightly")],
            "outcome": [(" at the same score", f"found to be {words.quoted(label, 30)}")],
        }
        return found[self.pair.kind][self._is_shortfall]

    @property
    def rates(self) -> str:
        """How often it befalls each of the two groups."""
        text = self.text
        finding = text.finding
        (worse, own), (better, theirs) = self._order
        among, event = self._among_and_event
        when = f"in {lookup.part(finding)}, " if finding.is_part else ""
        alike = "like for like, " if finding.given and finding.stratum is None else ""
        about = "an estimated " if finding.estimation else ""
        first = (
            f"{when}{alike}among {text.members(worse)}{among}, {about}{words.in_100(own)} were"
            f" {event}."
        )
        return f"{words.capital(first)} Among {text.members(better)} it was {words.in_100(theirs)}."

    @property
    def measured(self) -> str:
        """What those rates come to."""
        text, finding, event = self.text, self.text.finding, self.event
        (_, own), (_, theirs) = self._order
        ratio = more = None
        if text.scale.is_ratio and self._is_shortfall:
            rest = " to ".join(words.in_100(1 - rate) for rate in (own, theirs))
            ratio = f"The ratio is of those not {event}: {rest}."
        if finding.verdict == "exceeds" and (excess := text.excess):
            more = (
                f"In {lookup.part(finding) or 'this test'}, that is"
                f" {words.count(excess, *(f'more {each}' for each in text.results.things))}"
                f" {event} than at the other group’s rate."
            )
        chance = (
            None
            if text.sure or words.in_100(own) == words.in_100(theirs)
            else "The difference could be chance."
        )
        return words.joined(ratio, more, chance)

    @property
    def sentences(self) -> str:
        return words.joined(self.rates, self.measured)

    @property
    def event(self) -> str:
        return self._among_and_event[1]

    @property
    def heading(self) -> str:
        """The harm in one clause, for a finding that shows it."""
        (worse, own), (_, theirs) = self._order
        often = "more often" if own > theirs else "less often"
        return f"{words.capital(self.text.members(worse))} are {self.event} {often}"

    def _with_advice(self, group: str) -> float | None:
        """Returns a group's rate with the advice, if that is of the same people."""
        results, finding = self.text.results, self.text.finding
        if finding.is_part or finding.given or finding.estimation or results.scope.remedy_cases:
            return None
        if results.advised is None or results.recommendation.failed_test:
            return None
        kind, label = self.pair.kind, self.pair.label
        rate = records.rate(results, finding.grouping, "recommended", group, kind, label)
        return 1 - rate if rate is not None and self._is_shortfall else rate

    @property
    def chart(self) -> Chart:
        among, event = self._among_and_event
        is_breach = self.text.finding.verdict == "exceeds"
        tones = ("harm" if is_breach else "neutral", "neutral")
        tiles = [
            marks.share_tile(words.group(name, self.text.profile), rate, tone)
            for (name, rate), tone in zip(self._order, tones, strict=True)
        ]
        worse_is = 1 if self._order[0][1] > self._order[1][1] else -1
        for today, (name, was) in zip(tiles[:], self._order, strict=True):
            if is_breach and (now := self._with_advice(name)) is not None:
                tone = "harm" if worse_is * (now - was) >= 0.01 else "remedy"
                tile = marks.share_tile("", now, tone)
                tiles.append(replace(tile, name=f"With A: {words.small(today.name)}"))
        return Chart(f"{words.capital(self.text.things)}{among}: how many were {event}", tiles)
