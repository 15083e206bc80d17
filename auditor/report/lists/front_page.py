"""Page 1 of the report on a recommender."""

from collections.abc import Sequence

from auditor.report import account, lookup, words
from auditor.report.advice import first_drawbacks, next_step
from auditor.report.doubts import BECAUSE
from auditor.report.lists.findings import ListFinding, item_groupings, quality, user_groupings
from auditor.report.lists.rerank import Rerank
from auditor.report.page import Bar, Card, Page, card_verdict, heading_of
from auditor.results.findings import Finding
from auditor.results.lists import ItemGrouping, ListResults, UserGrouping

LIMITATIONS = {
    "trained": "The audit trained this model itself, as a baseline. A model in use may differ.",
    "recorded": "The owner’s word is taken that the model did not learn from the test links.",
    "supplied": "The owner’s word is taken that the model did not learn from the test links.",
}


def usefulness(results: ListResults) -> str:
    """Returns how the lists compare with suggesting what is most popular."""
    model = results.model
    return (
        f"The lists have a mean quality of {quality(model.ndcg)}, and suggesting the most popular"
        f" items gives {quality(model.popular_ndcg)}."
    )


class ListPage(Page[ListResults]):
    """The answers, for users, items and lists."""

    @property
    def primary(self) -> Finding:
        return lookup.leading(self.results)

    @property
    def _text(self) -> ListFinding:
        return ListFinding(self.primary, self.results)

    @property
    def _others(self) -> list[ListFinding]:
        found = lookup.in_telling_order(self.results)
        return [ListFinding(f, self.results) for f in found if f is not self.primary]

    @property
    def status(self) -> str:
        if self.results.model.useless or lookup.breaches_in_parts(self.results):
            return "exceeds"
        return lookup.worst(finding.verdict for finding in lookup.findings(self.results))

    @property
    def headline(self) -> str:
        if self.results.model.useless:
            return (
                "The lists are not shown to beat the most popular items, so no result here"
                " counts as a pass."
            )
        text = self._text
        finding = self.primary
        if finding.verdict == "exceeds" and finding.worse_off:
            worse = text.members(finding.worse_off)
            return f"The lists disadvantage {worse} by more than the tolerance allows."
        opening = {
            "exceeds": f"{text.heading} is outside the tolerance",
            "within": f"{text.heading} is within the tolerance",
            "inconclusive": (
                f"The test data cannot show whether {text.title} is within the tolerance"
            ),
            "not_assessable": f"{text.heading} could not be assessed",
        }[finding.verdict]
        if finding.verdict == "inconclusive" and finding.doubts:
            opening = f"{text.heading} cannot be passed, because {BECAUSE[finding.doubts[0].kind]}"
        if self.status == finding.verdict:
            return f"{opening}."
        worst = self._others[0]
        return (
            f"{opening}, but {worst.title} is"
            f" {'outside it' if self.status == 'exceeds' else 'undecided'}."
        )

    def _lines(self, finding: Finding, ndcg: float) -> list[str]:
        text = ListFinding(finding, self.results)
        lines = (
            [f"{text.heading}: {text.amount}", f"Plausibly {text.span}"] if finding.interval else []
        )
        own = lookup.findings(self.results, finding.subject)
        within = sum(each.verdict == "within" for each in own)
        tally = f"; {within} of {len(own)} findings within tolerance" if len(own) > 1 else ""
        return [*lines, f"List quality {quality(ndcg)}{tally}"]

    @property
    def cards(self) -> list[Card]:
        model = self.results.model
        verdict = card_verdict(self.status, self.primary)
        if model.useless:
            verdict = "Not a pass: the model is not useful"
        lines = self._lines(self.primary, model.ndcg.value)
        cards = [Card(heading_of(model.access), self.primary, None, self.status, verdict, lines)]
        if remedy := Rerank.of(self.results):
            after = next(f for f in lookup.alike(self.results, self.primary) if f in remedy.after)
            colour = lookup.worst(finding.verdict for finding in remedy.after)
            verdict = card_verdict(colour, after)
            if model.useless:
                colour = self.status
                verdict = cards[0].verdict
            elif self.results.recommendation.contradiction:
                colour = "exceeds"
                verdict = "Not confirmed by the test"
            elif remedy.side_effects:
                colour = lookup.worst([colour, "inconclusive"])
                verdict += ", with side effects"
            lines = self._lines(after, remedy.point.ndcg)
            cards.append(Card("With the recommended remedy", after, None, colour, verdict, lines))
        return cards

    @property
    def on_the_model(self) -> list[str]:
        model = self.results.model
        notes = [usefulness(self.results)] if model.useless else []
        if model.without_list:
            notes.append(
                f"There is no list for {words.count(model.without_list, 'user')}, which"
                " counts as a quality of zero."
            )
        return notes

    @property
    def who(self) -> str:
        return self._text.who

    @property
    def bars(self) -> list[Bar]:
        text = self._text
        values = text.values
        top = max(values.values(), default=0) or 1
        return [
            Bar(
                name=words.clipped(words.group(name, text.profile), 26),
                width=f"{100 * values[name] / top:.1f}",
                value=words.decimal(values[name] / top, 3)
                if text.of_items
                else quality(values[name]),
            )
            for name in text.ends or ()
        ]

    @property
    def breach(self) -> str | None:
        """The first other finding that exceeds, as users and items are both at stake."""
        found = (text for text in self._others if text.finding.verdict == "exceeds")
        return next((f"{text.heading} exceeds its tolerance. {text.who}" for text in found), None)

    @property
    def certainty(self) -> str:
        return self._text.certainty

    @property
    def why(self) -> str:
        return self._text.why

    @property
    def next_step(self) -> str:
        remedy = Rerank.of(self.results)
        description = remedy.description if remedy else None
        doubted = any(finding.doubts for finding in lookup.findings(self.results))
        return next_step(
            self.results, self.status, description, warned=bool(self.warnings), doubted=doubted
        )

    @property
    def reason(self) -> str:
        advice = self.results.recommendation
        if not (remedy := Rerank.of(self.results)):
            return words.joined("No remedy is recommended.", advice.reason, advice.contradiction)
        named = remedy.record.grouping != "degree"
        legal = (
            "It reads each item’s group, so ask counsel whether that is lawful." if named else None
        )
        return words.joined(advice.contradiction, legal)

    @property
    def cost(self) -> str | None:
        remedy = Rerank.of(self.results)
        return f"{remedy.gain} {remedy.cost}" if remedy else None

    @property
    def drawbacks(self) -> list[str]:
        remedy = Rerank.of(self.results)
        return first_drawbacks(remedy.drawbacks if remedy else [])

    @property
    def other_findings(self) -> str | None:
        spread = next(each for each in self.results.spread if each.subject == "submitted")
        coverage = f"The lists together hold {words.percent(spread.coverage)} of the items."
        activity = [text.activity for text in self._others if text.activity][:2]
        return words.joined(*self.other_verdicts, *activity, coverage)

    @property
    def not_assessed(self) -> str:
        results = self.results
        groupings: dict[str, Sequence[UserGrouping | ItemGrouping]] = {
            "user": user_groupings(results),
            "item": item_groupings(results),
        }
        left = [f"{words.count(results.scope.without_test_link, 'user')} with no test link"]
        accounted = account.summary(results)
        left = left if results.scope.without_test_link and not accounted else []
        covered = []
        for thing, found in groupings.items():
            left += [
                f"{words.count(g.unknown, thing)} of unknown {words.grouping(g.grouping)}"
                for g in found
                if g.unknown and (thing == "item" or not accounted)
            ]
            if names := [words.grouping(each.grouping) for each in found]:
                covered.append(f"{thing}s by {words.listed(names)}")
        missing = dict.fromkeys(reason for f in lookup.findings(results) for reason in f.unassessed)
        return words.joined(
            accounted,
            words.sentence(words.listed(list(missing), 1)) if missing else None,
            f"Left out: {words.listed(left)}." if left else None,
            f"The audit compared only {', and '.join(covered)}.",
        )

    @property
    def limitation(self) -> str:
        return words.joined(
            "The data is synthetic, so nothing here describes real people."
            if self.results.scope.synthetic
            else None,
            (
                "Users can choose only what they come across, so the test links favour what was"
                " already shown."
            ),
            LIMITATIONS.get(self.results.model.access),
        )

    @property
    def terms(self) -> str:
        about = self.results.about
        link = "A link is a user’s choice of an item."
        if about.link:
            link = f"What a link is: {words.sentence(words.clipped(about.link, 150))}"
        link = words.joined(link, *self.other_criteria)
        return (
            f"Each user gets a list of {words.count(self.results.scope.k, 'item')}. {link}"
            " Test links are set aside by the audit, and stand for what users went on to choose."
            " List quality"
            " (NDCG) is 1 if those head the list, and 0 if none is in it. Recall is the share of"
            " them that is in it."
        )
