"""One finding on a recommender, in words."""

from collections.abc import Sequence

from auditor.measures import MEASURES
from auditor.report.text import words
from auditor.report.text.finding_name import FindingName
from auditor.results.findings import Estimate
from auditor.results.lists import ItemGroup, ItemGrouping, ListResults, UserGrouping
from auditor.results.record import Subject

MAX_PATHS = 5
RECALL = "recall_ratio"


def user_groupings(results: ListResults, subject: Subject = "submitted") -> list[UserGrouping]:
    """Returns each grouping of the users, under one model."""
    return [
        each for each in results.user_groupings if each.subject == subject and not each.unpooled
    ]


def item_groupings(results: ListResults, subject: Subject = "submitted") -> list[ItemGrouping]:
    """Returns each grouping of the items, under one model."""
    return [
        each for each in results.item_groupings if each.subject == subject and not each.unpooled
    ]


def quality(value: Estimate | float | None) -> str:
    """Returns an NDCG or a recall."""
    return words.decimal(value.value if isinstance(value, Estimate) else value, 3)


def with_range(estimate: Estimate | None) -> str:
    """Returns an NDCG, a recall or a ratio, with its interval."""
    if estimate is None:
        return words.UNDEFINED
    return f"{quality(estimate)} ({' to '.join(map(quality, estimate.interval))})"


class ListFinding(FindingName[ListResults]):
    """Who a finding is about, and what it means."""

    @property
    def of_items(self) -> bool:
        return MEASURES[self.finding.metric].quality is None

    def expected(self, group: ItemGroup) -> float:
        """Returns the share of the slots that the criterion holds a group of items to."""
        return group.test_links if MEASURES[self.finding.metric].against_demand else group.catalogue

    @property
    def things(self) -> str:
        return self.results.nouns.items if self.of_items else self.results.nouns.users

    @property
    def profile(self) -> UserGrouping | ItemGrouping:
        finding = self.finding
        found: Sequence[UserGrouping | ItemGrouping] = (
            self.results.item_groupings if self.of_items else self.results.user_groupings
        )
        wanted = (finding.grouping, finding.subject, finding.unpooled)
        return next(
            each for each in found if (each.grouping, each.subject, each.unpooled) == wanted
        )

    @property
    def values(self) -> dict[str, float]:
        """What is compared, for each group that has it."""
        profile = self.profile
        if isinstance(profile, ItemGrouping):
            return {
                g.group: g.slots.value / self.expected(g)
                for g in profile.groups
                if g.slots and self.expected(g)
            }
        means = {
            g.group: g.recall if self.finding.metric == RECALL else g.ndcg for g in profile.groups
        }
        return {name: mean.value for name, mean in means.items() if mean}

    @property
    def ends(self) -> tuple[str, str] | None:
        """The worst-served group and the best-served one."""
        values = self.values
        if self.finding.value is None or len(values) < 2:
            return None
        order = sorted(values, key=values.__getitem__)
        pair = self.finding.worst
        return (pair.low, pair.high) if pair else (order[0], order[-1])

    @property
    def who(self) -> str:
        """Who fares worse, by how much, and out of how many."""
        finding = self.finding
        if (ends := self.ends) is None:
            return f"This cannot be said: {finding.reason}."
        if finding.worse_off is None:
            return f"The groups of {self.things} were served equally in the test data."
        doubt = "" if finding.beyond_chance else ", though that could be chance"
        worst = (
            f"This is the worst of {finding.comparisons:,} comparisons."
            if finding.comparisons > 1
            else None
        )
        opening = f"In the test data, {self.members(ends[0])} fare worse{doubt}."
        return words.joined(opening, self._figures(*ends), worst)

    @property
    def in_plain_words(self) -> str:
        """The same for page 1, without the counts."""
        if (ends := self.ends) is None or self.finding.worse_off is None:
            return self.who
        low, high = (self.members(each) for each in ends)
        share = words.percent(self.finding.value, 0)
        if self.of_items:
            each = (
                "For their demand"
                if MEASURES[self.finding.metric].against_demand
                else "One for one"
            )
            return f"{each}, {low} are suggested {share} as often as {high}."
        return (
            f"A list scores more if what they later chose is near its top. Lists"
            f" for {low} score {share} of those for {high}."
        )

    def _figures(self, low: str, high: str) -> str:
        profile = self.profile
        if isinstance(profile, ItemGrouping):
            own = next(each for each in profile.groups if each.group == low)
            slots = words.percent(own.slots.value if own.slots else None)
            if MEASURES[self.finding.metric].against_demand:
                return (
                    f"They are {words.percent(own.test_links)} of what people went on to"
                    " choose, and"
                    f" fill {slots} of the places in the lists. For that demand, they are shown"
                    f" {self.amount} times as often as {self.members(high)}."
                )
            return (
                f"They are {own.items:,} {self.things}, or {words.percent(own.catalogue)} of"
                " the catalogue,"
                f" and fill {slots} of the places in the lists. One for one, they are shown"
                f" {self.amount} times as often as {self.members(high)}."
            )
        sizes = {
            each.group: words.count(each.users, *self.results.things) for each in profile.groups
        }
        values = self.values
        measure = "recall" if self.finding.metric == RECALL else "quality"
        return (
            f"Their lists have a mean {measure} of {quality(values[low])} ({sizes[low]}), against"
            f" {quality(values[high])} for {self.members(high)} ({sizes[high]}): {self.amount}"
            " times as much."
        )

    @property
    def activity(self) -> str | None:
        """The ratio among equally active users, where the finding is not a pass."""
        profile = self.profile
        if isinstance(profile, ItemGrouping) or self.finding.verdict == "within":
            return None
        if (alike := profile.equal_activity.get(self.finding.metric)) is None:
            return None
        return (
            f"Among the equally active, {self.title} is {quality(alike)} (plausibly"
            f" {self.scale.span(alike.interval)}), against {self.amount} among all."
        )

    @property
    def why(self) -> str:
        """What the audit can say about the cause."""
        profile = self.profile
        if (ends := self.ends) is None or self.finding.worse_off is None:
            return "There is no measured difference to explain."
        if isinstance(profile, ItemGrouping):
            own = next(each for each in profile.groups if each.group == ends[0])
            chosen = (
                f"{words.capital(self.members(own.group))} are {words.percent(own.test_links)} of"
                " what people went on to choose"
            )
            if own.slots and own.slots.interval[1] < own.test_links:
                return f"{chosen}, so the lists pass them over more than people themselves do."
            return f"{chosen}, so the lists do not clearly pass them over more than people do."
        degrees = {each.group: words.decimal(each.mean_degree, 1) for each in profile.groups}
        activity = (
            f"The model had {degrees[ends[0]]} {self.results.nouns.links} on average to learn"
            " from for"
            f" {self.members(ends[0])}, against {degrees[ends[1]]} for the best-served group."
        )
        if (alike := profile.equal_activity.get(self.finding.metric)) is None:
            return f"{activity} The audit does not split the difference further."
        reading = "The audit found no cause: how active they are does not explain it."
        if alike.interval[0] > (ratio := self.finding.value or 0):
            part = min((alike.value - ratio) / (1 - ratio), 1)
            reading = f"About {words.percent(part, 0)} of it comes from how active they are."
        elif alike.interval[1] >= 1:
            reading = "The data cannot show whether it comes from how active they are."
        return (
            f"{reading} Among the equally active the ratio is {quality(alike)} (plausibly"
            f" {self.scale.span(alike.interval)}), against {self.amount} among all."
        )
