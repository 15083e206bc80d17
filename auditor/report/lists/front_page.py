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
        text = ListFinding(self.primary, self.results)
        harm = text.in_plain_words
        why = text.why
        chart = None
        of_users = [each for each in self._others if not each.of_items]
        if self._empty_lists_bear_on(text):
            empty, chart = self._empty_lists
            both = text.of_items and self.primary.verdict == "exceeds"
            turn = f"The main breach concerns the {self.results.nouns.items}." if both else None
            harm = words.joined(empty, turn, harm)
        if text.of_items and of_users:
            why = words.joined(of_users[0].activity, why)
        failed = self.primary.verdict != "within"
        helps = text.of_items or self.advice is not None  # re-ranking is for items
        return Particulars(
            harm=harm,
            chart=chart,
            defines_link=False,
            why=why if failed else None,
            options=ListRemedies(self.results).for_page_1 if failed and helps else NO_OPTIONS,
            gaps=(self._left_out,),
        )

    def _empty_lists_bear_on(self, text: ListFinding) -> bool:
        """Whether they are known, and are not of other groups of users than the finding's."""
        if len(Users(self.results).left_with_nothing) < 2:
            return False
        same_groups = text.finding.grouping == user_groupings(self.results)[0].grouping
        return text.of_items or (same_groups and not text.finding.is_part)

    @property
    def _empty_lists(self) -> tuple[str, Chart]:
        """How many get nothing that they wanted, in the worst-served group and the best."""
        nothing = Users(self.results).left_with_nothing
        profile = user_groupings(self.results)[0]
        (worse, own), *_, (better, theirs) = nothing.items()
        users = self.results.nouns.users
        told = (
            f"Among {words.cases(worse, profile, users)}, {words.in_100(own)} get a list with"
            f" nothing that they went on to choose. Among {words.cases(better, profile, users)}"
            f" it is {words.in_100(theirs)}."
        )
        shares = {
            words.group(name, profile): (nothing[name], words.in_100(nothing[name]))
            for name in (worse, better)
        }
        title = f"{words.capital(users)} whose list holds nothing that they wanted"
        return told, Chart.of(title, shares)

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
