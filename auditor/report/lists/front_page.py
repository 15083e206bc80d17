"""Page 1 of the report on a recommender."""

from collections.abc import Sequence
from functools import cached_property

from auditor.report.lists.findings import ListFinding, item_groupings, quality, user_groupings
from auditor.report.lists.remedies import ListRemedies
from auditor.report.lists.rerank import Rerank
from auditor.report.lists.users import Users
from auditor.report.sections import account
from auditor.report.sections.advice import Advice
from auditor.report.sections.page import BASELINE, Page
from auditor.report.sections.paper import NO_OPTIONS, Bar, Chart, Particulars
from auditor.report.text import lookup, words
from auditor.results.lists import ItemGrouping, ListResults, UserGrouping

SELF_SELECTED = (
    "Users can choose only what they come across, so the test links favour what was already shown."
)
ON_TRUST = "The owner’s word is taken that the model did not learn from the test links."


def usefulness(results: ListResults) -> str:
    """Returns how the lists compare with suggesting what is most popular."""
    model = results.model
    return (
        f"The lists have a mean quality of {quality(model.ndcg)}, and suggesting the most popular"
        f" {results.nouns.items} gives {quality(model.popular_ndcg)}."
    )


class ListPage(Page[ListResults]):
    """The answers, for users, items and lists."""

    finding_text = ListFinding
    harms = "The lists disadvantage"

    @property
    def failure(self) -> str | None:
        useless = self.results.model.useless
        return (
            f"The lists are not shown to beat the most popular {self.results.nouns.items}"
            if useless
            else None
        )

    @property
    def quality(self) -> str:
        return f"List quality {quality(self.results.model.ndcg)}"

    @cached_property
    def advice(self) -> Advice | None:
        if (remedy := Rerank.of(self.results)) is None:
            return None
        alike = lookup.alike(self.results, self.primary)
        legal = "It reads each item’s group, so ask counsel whether that is lawful."
        return Advice(
            description=remedy.description,
            after=next(finding for finding in alike if finding in remedy.after),
            quality=f"List quality {quality(remedy.point.ndcg)}",
            severity="caution" if remedy.side_effects else "none",
            conditions=None if remedy.record.grouping == "degree" else legal,
            cost=f"{remedy.gain} {remedy.cost}",
            drawbacks=remedy.drawbacks,
        )

    @property
    def _particulars(self) -> Particulars:
        results = self.results
        text = ListFinding(self.primary, results)
        nothing = Users(results).left_with_nothing
        told = text.in_plain_words
        first = next(
            (f for f in lookup.in_telling_order(results) if not ListFinding(f, results).of_items),
            None,
        )
        leads = first is self.primary or self.primary.verdict != "exceeds"
        chart = None
        if len(nothing) > 1:
            profile = user_groupings(results)[0]
            (worse, own), *_, (better, theirs) = nothing.items()
            users = results.nouns.users
            empty = (
                f"Among {words.cases(worse, profile, users)}, {words.in_100(own)} get a list with"
                f" nothing that they went on to choose. Among {words.cases(better, profile, users)}"
                f" it is {words.in_100(theirs)}."
            )
            told = words.joined(
                empty,
                told if leads else f"{words.capital(results.nouns.items)} lose out too. {told}",
            )
            shares = {
                words.group(name, profile): (nothing[name], words.in_100(nothing[name]))
                for name in (worse, better)
            }
            chart = Chart.of(
                f"{words.capital(users)} whose list holds nothing that they wanted", shares
            )
        failed = self.primary.verdict != "within"
        return Particulars(
            harm=told,
            chart=chart,
            why=text.why if failed else None,
            options=ListRemedies(results).for_page_1 if failed else NO_OPTIONS,
            gaps=(self._left_out,),
        )

    @property
    def breach(self) -> str | None:
        """Another finding that exceeds is always told, as users and items are both at stake."""
        return self._other_breach

    @property
    def _others(self) -> list[ListFinding]:
        found = lookup.in_telling_order(self.results)
        return [ListFinding(f, self.results) for f in found if f is not self.primary]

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
    def bars(self) -> list[Bar]:
        text = ListFinding(self.primary, self.results)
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
    def why(self) -> str:
        return ListFinding(self.primary, self.results).why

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
    def _limits(self) -> list[str | None]:
        return [SELF_SELECTED, BASELINE if self.results.access == "trained" else ON_TRUST]

    @property
    def terms(self) -> str:
        return words.joined(
            f"Each user gets a list of {words.count(self.results.scope.k, 'item')}.",
            self._link("A link is a user’s choice of an item."),
            *self.other_criteria,
            "Test links are set aside by the audit, and stand for what users went on to choose."
            " List quality (NDCG) is 1 if those head the list, and 0 if none is in it. Recall is"
            " the share of them that is in it.",
        )
