"""What users see: the quality of their lists, representatives, and one suggestion's paths."""

from functools import cached_property

from auditor.report import lookup, stories, words
from auditor.report.blocks import Figure, Row, Table, more
from auditor.report.lists.findings import (
    quality,
    user_groupings,
)
from auditor.report.lists.section import ListSection
from auditor.results.lists import RepresentativeUser

MAX_ROWS = 10
MAX_GROUPS = 4


class Users(ListSection):
    id = "links"
    title = "What users see"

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
            f" {words.cases(each.group, profile, 'users')}"
            for each in profile.groups
            if each.users
        ]
        return (
            "The list holds nothing that they went on to choose for"
            f" {words.listed(shares) or 'no user'}."
        )

    @cached_property
    def histogram(self) -> Figure | None:
        from auditor.report.figures.lists import histograms

        before = user_groupings(self.results)[0]
        after = (
            user_groupings(self.results, "recommended")[0]
            if lookup.has_remedy(self.results)
            else None
        )
        largest = sorted(
            (each for each in before.groups if each.users), key=lambda each: -each.users
        )
        if not largest:
            return None
        caption = (
            "The quality of each user’s list. The first bar is a quality of 0, and further right"
            " is better."
        )
        return Figure(histograms(largest[:MAX_GROUPS], before, after), caption)

    def _row(self, user: RepresentativeUser) -> Row:
        profile = user_groupings(self.results)[0]
        cells = [
            stories.name(user.user),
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
    def representatives(self) -> Table:
        found = self.results.representatives
        headings = [
            "User",
            "Group",
            "Place in the group",
            "Links",
            "Choices in the list",
            "List quality",
        ]
        if lookup.has_remedy(self.results):
            headings.append("With the remedy")
        note = words.joined(
            "A place of 50% is the middle of the group, by list quality.",
            more(len(found), MAX_ROWS, "users"),
        )
        return Table(
            "Representative users",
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
        return min(found, key=lambda user: abs(user.quantile - 0.5), default=None)

    @cached_property
    def diagram(self) -> Figure | None:
        from auditor.report.figures.lists import suggestion_paths

        if (user := self.traced) is None or user.suggestion is None:
            return None
        caption = (
            "Each path runs from the user to an item that they have, to another user who has it"
            " too, and on to the item suggested."
        )
        return Figure(suggestion_paths(user.user, user.suggestion), caption)

    @property
    def paths(self) -> Table | None:
        if (user := self.traced) is None or (found := user.suggestion) is None:
            return None
        shown = found.paths[: stories.MAX_PATHS]
        parts = [
            (
                (
                    f"{at}. Through item {stories.name(path.item)} and user"
                    f" {stories.name(path.neighbour)}"
                ),
                path.contribution,
            )
            for at, path in enumerate(shown, 1)
        ]
        rest = found.other_paths + sum(path.contribution for path in found.paths[len(shown) :])
        parts += [("All other such paths", rest), ("The user’s items themselves", found.items)]
        parts += [
            ("What the model learnt of the user", found.own),
            ("The whole score", found.score),
        ]
        rows = [
            Row(
                [
                    name,
                    words.decimal(value, 3, signed=True),
                    words.percent(value / found.score if found.score else None),
                ],
                "chosen" if name == parts[-1][0] else "",
            )
            for name, value in parts
        ]
        caption = (
            f"Why item {stories.name(found.item)} heads the list of user {stories.name(user.user)}"
        )
        note = "This describes the model’s arithmetic, not the user’s reasons."
        return Table(caption, ["Part", "Score", "Share"], rows, 1, note)
