"""Page 1 of the report on a recommender."""

from auditor.report.figures import marks
from auditor.report.layout.blocks import Chart
from auditor.report.lists.finding_text import ListFinding, quality, user_groupings
from auditor.report.lists.remedies import ListOptions
from auditor.report.lists.users import Users
from auditor.report.sections import account
from auditor.report.sections.front_page import FrontPage, Particulars
from auditor.report.text import lookup, words
from auditor.report.text.opinion import BASELINE
from auditor.results.findings import Finding
from auditor.results.lists import ListResults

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


class ListPage(FrontPage[ListResults]):
    """The answers, for users, items and lists."""

    finding_text = ListFinding
    options = ListOptions

    @property
    def failure(self) -> str:
        return f"The lists are not shown to beat the most popular {self.results.nouns.items}"

    @property
    def particulars(self) -> Particulars:
        text = ListFinding(self.primary, self.results)
        who, measured = text.in_plain_words, None
        why = text.why
        chart = None
        of_users = [each for each in self._others if not each.of_items]
        if self._empty_lists_bear_on(text):
            empty, chart = self._empty_lists
            who, measured = (who, empty) if text.of_items else (empty, who)
        if text.of_items and of_users:
            why = words.joined(of_users[0].activity, why)
        return Particulars(
            who=who,
            measured=measured,
            heading=None if text.of_items else self._heading(text),
            chart=chart,
            defines_link=False,
            why=why if self.needs_answer else None,
            gaps=(account.briefly(self.results),),
        )

    def _heading(self, text: ListFinding) -> str | None:
        worse = text.finding.worse_off
        return worse and f"{words.capital(text.members(worse))} get worse lists"

    def asks(self, finding: Finding) -> str:
        nouns = self.results.nouns
        of_items = ListFinding(finding, self.results).of_items
        return f"which {nouns.items} are shown" if of_items else "how good the lists are"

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
        is_breach = self.primary.verdict == "exceeds" and self.primary.worse_off == worse
        tones = {worse: "harm" if is_breach else "neutral", better: "neutral"}
        tiles = [
            marks.share_tile(words.group(name, profile), nothing[name], tone)
            for name, tone in tones.items()
        ]
        title = f"{words.capital(users)} whose list holds nothing that they wanted"
        return told, Chart(title, tiles)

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
    def limits(self) -> list[str | None]:
        return [SELF_SELECTED, BASELINE if self.results.access == "trained" else ON_TRUST]
