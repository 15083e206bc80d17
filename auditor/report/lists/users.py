"""What users see: the quality of their lists, representatives, and one suggestion's paths."""

from functools import cached_property

from auditor.report.figures.histograms import Axis, Panel, histograms
from auditor.report.layout.blocks import Figure, ReportTable, Row, more
from auditor.report.lists.finding_text import (
    quality,
    user_groupings,
)
from auditor.report.lists.one_user import OneUser
from auditor.report.lists.section import ListSection
from auditor.report.text import lookup, words
from auditor.results.lists import RepresentativeUser

MAX_ROWS = 10
MAX_GROUPS = 4
SMALL_GROUP = 30


class Users(ListSection):
    id = "links"

    @property
    def title(self) -> str:
        return f"What {self.results.nouns.users} see"

    @property
    def left_with_nothing(self) -> dict[str, float]:
        """Each group's share whose list holds none of their choices, the largest first."""
        groups = user_groupings(self.results)[0].groups if self.applies else []
        sized = [each for each in groups if each.users >= SMALL_GROUP] or groups
        shares = {each.group: each.histogram[0] / each.users for each in sized if each.users}
        return dict(sorted(shares.items(), key=lambda each: -each[1]))

    @property
    def applies(self) -> bool:
        return bool(user_groupings(self.results))

    @property
    def lead(self) -> str:
        if not self.applies:
            return "The users were not divided into groups."
        profile = user_groupings(self.results)[0]
        shares = [
            f"{words.percent(each.histogram[0] / each.users, 0)} of"
            f" {words.cases(each.group, profile, self.results.nouns.users)}"
            for each in profile.groups
            if each.users
        ]
        return (
            "The list holds nothing that they went on to choose for"
            f" {words.listed(shares) or 'no user'}."
        )

    @cached_property
    def histogram(self) -> Figure | None:
        results = self.results
        before = user_groupings(results)[0]
        advised = user_groupings(results, "recommended")[:1] if lookup.has_remedy(results) else []
        after = {group.group: group.histogram for each in advised for group in each.groups}
        panels = [
            Panel(
                f"{words.capital(words.group(each.group, before))}: {each.users:,}",
                each.histogram,
                after.get(each.group, []),
            )
            for each in sorted(before.groups, key=lambda each: -each.users)[:MAX_GROUPS]
            if each.users
        ]
        caption = (
            f"The quality of each {results.nouns.user}’s list. The first bar is a quality of 0, and"
            " further right is better. Small shares are stretched to show."
        )
        if not panels:
            return None
        axis = Axis("List quality", ("0", "1"))
        return Figure(histograms(panels, axis, "with option A" * bool(after), caption), caption)

    def _row(self, user: RepresentativeUser) -> Row:
        profile = user_groupings(self.results)[0]
        cells = [
            words.node(user.user),
            words.group(user.group, profile),
            words.percent(user.quantile, 0),
        ]
        cells += [
            words.whole(user.degree),
            f"{sum(user.hits)} of {user.test_links:,}",
            quality(user.ndcg),
        ]
        if lookup.has_remedy(self.results):
            cells.append(quality(user.recommended_ndcg))
        return Row(cells)

    @property
    def representatives(self) -> ReportTable:
        found = self.results.representatives
        headings = [
            words.capital(self.results.nouns.user),
            "Group",
            "Place in the group",
            words.capital(self.results.nouns.links),
            "Choices in the list",
            "List quality",
        ]
        if lookup.has_remedy(self.results):
            headings.append("With the remedy")
        note = words.joined(
            "A place of 50% is the middle of the group, by list quality.",
            more(len(found), MAX_ROWS, "users"),
        )
        return ReportTable(
            f"Representative {self.results.nouns.users}",
            headings,
            [self._row(user) for user in found[:MAX_ROWS]],
            2,
            note,
        )

    @property
    def remarks(self) -> list[str]:
        return [
            f"No {name} are shown: {reason.rstrip('.')}."
            for name, reason in self.results.remarks.items()
        ]

    @property
    def traced(self) -> RepresentativeUser | None:
        """The representative nearest the middle whose first suggestion has paths."""
        found = [
            user
            for user in self.results.representatives
            if user.suggestion and user.suggestion.paths
        ]
        return min(found, key=lambda user: abs((user.quantile or 0) - 0.5), default=None)

    @property
    def diagram(self) -> Figure | None:
        return OneUser(self.results, self.traced).diagram if self.traced else None

    @property
    def paths(self) -> ReportTable | None:
        return OneUser(self.results, self.traced).paths if self.traced else None
