"""A recommender's options: the strengths of re-ranking, and what they cost in quality."""

from auditor.report.lists.finding_text import ListFinding, quality, user_groupings
from auditor.report.sections.options import Listed, Options
from auditor.report.text import lookup, words
from auditor.results.lists import ListResults
from auditor.results.options import Option

NOTICEABLE_LOSS = 0.05  # of a group's list quality


class ListOptions(Options[ListResults]):
    quality_name = "List quality"

    def quality(self, value: float | None) -> str:
        return quality(value)

    def own_notes(self, shown: list[Listed]) -> list[str | None]:
        nouns = self.results.nouns
        return [
            f"Re-ranking gives more places to the {nouns.items} that are passed over. It narrows"
            f" no gap between {nouns.users}."
        ]

    def cost_of(self, advised: Option) -> str:
        was, change = self.unchanged.quality, advised.quality_change
        if change is None:
            return "Its effect on list quality could not be measured."
        moved = f"from {quality(was)} to {quality(advised.quality)}"
        if change.interval[0] <= 0 <= change.interval[1] or not was:
            return f"List quality goes {moved}, a change that could be chance."
        way = "rises" if change.value > 0 else "falls"
        return f"List quality {way} {moved}, or by {words.percent(abs(change.value) / was)}."

    def own_drawbacks(self, advised: Option) -> list[str]:
        """Returns the other findings that clearly worsen, and the users who lose most."""
        notes = []
        for finding in lookup.findings(self.results, "recommended"):
            if finding.change and finding.change.interval[1] < 0:
                text = ListFinding(finding, self.results)
                fall = text.scale.figure(-finding.change.value)
                notes.append(f"{text.heading} falls by {fall}, to {text.amount}.")
        return notes + self._loser

    @property
    def _loser(self) -> list[str]:
        results = self.results
        if results.scope.remedy_users is not None:  # the two means would be of other users
            return []
        losses = []
        pairs = zip(user_groupings(results), user_groupings(results, "recommended"), strict=True)
        for before, after in pairs:
            for was, now in zip(before.groups, after.groups, strict=True):
                if was.ndcg and now.ndcg and was.ndcg.value:
                    who = words.cases(was.group, before, results.nouns.users)
                    losses.append((1 - now.ndcg.value / was.ndcg.value, who))
        return [
            f"The lists of {who} lose most: {words.percent(loss)} of their quality."
            for loss, who in sorted(losses)[-1:]
            if loss > NOTICEABLE_LOSS
        ]

    @property
    def frontier(self) -> tuple[list[tuple[float, float]], str]:
        tried = self.results.frontier
        pairs = zip(tried.values, tried.costs, strict=True) if tried else []
        line = [(value, (self.unchanged.quality or 0) - cost) for value, cost in pairs]
        return line, "The line is each strength of re-ranking. Up and to the right is better."

    @property
    def afterword(self) -> str:
        links = self.results.nouns.links
        return f"No {links} were hidden from the model, as a recommender gets no mask."
