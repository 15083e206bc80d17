"""The recommended re-ranking: what it is, what it gains, and what it makes worse."""

from dataclasses import dataclass

from auditor.report.lists.findings import ListFinding, item_groupings, quality, user_groupings
from auditor.report.sections.advice import unresolved
from auditor.report.text import lookup, words
from auditor.report.text.changes import effect
from auditor.results.findings import Finding
from auditor.results.lists import ListResults, Reranking, RerankPoint

NOTICEABLE_LOSS = 0.05  # of a group's list quality


@dataclass(frozen=True)
class Rerank:
    """The chosen point of the trade-off, beside the lists as they are."""

    results: ListResults
    record: Reranking
    point: RerankPoint

    @classmethod
    def of(cls, results: ListResults) -> "Rerank | None":
        """Returns None unless re-ranking is recommended."""
        record = results.reranking
        if not lookup.has_remedy(results) or not isinstance(record, Reranking):
            return None
        return cls(results, record, next(point for point in record.points if point.chosen))

    @property
    def after(self) -> list[Finding]:
        return lookup.findings(self.results, "recommended")

    def aims_at(self, finding: Finding) -> bool:
        """Returns whether a finding is the one that the re-ranking is for."""
        of_items = ListFinding(finding, self.results).of_items
        return of_items and finding.grouping == self.record.grouping

    @property
    def description(self) -> str:
        profile = next(
            g for g in item_groupings(self.results) if g.grouping == self.record.grouping
        )
        bonuses = [
            f"{words.significant(bonus)} to the scores of"
            f" {words.cases(name, profile, self.results.nouns.items)}"
            for name, bonus in self.point.bonuses.items()
            if bonus
        ]
        return f"Choose each list after adding {words.listed(bonuses)}."

    @property
    def gain(self) -> str:
        after = next((finding for finding in self.after if self.aims_at(finding)), None)
        if after is None:
            return "Its effect on exposure could not be measured."
        before = lookup.alike(self.results, after)[0]
        title = ListFinding(after, self.results).title
        return f"It aims at {title}. {effect(self.results, before, after)}"

    @property
    def cost(self) -> str:
        if (change := self.record.ndcg_change) is None:
            return "Its effect on list quality could not be measured."
        was = self.record.points[0].ndcg
        moved = f"from {quality(was)} to {quality(self.point.ndcg)}"
        low, high = change.interval
        if low <= 0 <= high or not was:
            return f"List quality goes {moved}, a change that could be chance."
        way = "rises" if change.value > 0 else "falls"
        return f"List quality {way} {moved}, or by {words.percent(abs(change.value) / was)}."

    @property
    def side_effects(self) -> list[str]:
        """Other findings that clearly worsen, and the group of users that loses most."""
        notes = []
        for finding in self.after:
            if finding.change and finding.change.interval[1] < 0:
                text = ListFinding(finding, self.results)
                fall = text.scale.figure(-finding.change.value)
                notes.append(f"{text.heading} falls by {fall}, to {text.amount}.")
        return notes + self._loser

    @property
    def _loser(self) -> list[str]:
        if self.results.scope.remedy_users is not None:  # the two means would be of other users
            return []
        losses = []
        pairs = zip(
            user_groupings(self.results), user_groupings(self.results, "recommended"), strict=True
        )
        for before, after in pairs:
            for was, now in zip(before.groups, after.groups, strict=True):
                if was.ndcg and now.ndcg and was.ndcg.value:
                    who = words.cases(was.group, before, self.results.nouns.users)
                    losses.append((1 - now.ndcg.value / was.ndcg.value, who))
        return [
            f"The lists of {who} lose most: {words.percent(loss)} of their quality."
            for loss, who in sorted(losses)[-1:]
            if loss > NOTICEABLE_LOSS
        ]

    @property
    def drawbacks(self) -> list[str]:
        return self.side_effects + unresolved(self.results)
