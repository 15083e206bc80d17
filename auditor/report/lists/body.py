"""Sections 1 to 6 of the report on a recommender."""

from functools import cached_property

from auditor.report import lookup, stories, words
from auditor.report.blocks import Figure, Row, Section, Table, more
from auditor.report.lists.findings import (
    ListFinding,
    item_groupings,
    quality,
    user_groupings,
    with_range,
)
from auditor.report.lists.front_page import usefulness
from auditor.report.lists.remedy import Rerank
from auditor.report.sections.actions import ADOPT, SignOff
from auditor.report.sections.affected import forest_of, tally
from auditor.results.findings import Finding
from auditor.results.lists import ListResults, RepresentativeUser, Reranking, RerankPoint

MAX_TOLD = 3
MAX_ROWS = 10
MAX_GROUPS = 4


class ListSection(Section[ListResults]):
    """A section whose template is named for lists."""

    @property
    def template(self) -> str:
        return f"list_{self.id}.html"


class Model(ListSection):
    id = "model"
    title = "The model"

    @property
    def lead(self) -> str:
        return usefulness(self.results)

    @property
    def facts(self) -> list[tuple[str, str]]:
        about, scope, model = self.results.about, self.results.scope, self.results.model
        verb = {"trained": "trained a", "recorded": "read"}.get(model.access, "ran")
        kinds = f"They hold nodes of the type {words.quoted(scope.item_type)}."
        size = (
            f"{words.count(scope.users, 'user')}, {words.count(scope.items, 'item')} and"
            f" {words.count(sum(scope.split.values()), 'link')}"
        )
        facts = {
            "What it suggests": words.clipped(about.purpose or "", 400),
            "Lists": (
                f"{words.count(scope.k, 'item')} for each user, from the whole catalogue less"
                f" what they already have. {kinds}"
            ),
            "What a link is": words.capital(words.clipped(about.link or "", 300)),
            "Data": (
                f"{size}. Findings are measured on {words.count(scope.measured, 'user')} with a"
                " test link."
            ),
            "Period of the data": words.capital(words.clipped(about.period or "", 80)),
            "How it was run": words.clipped(f"The audit {verb} {model.design}.", 400),
        }
        return [(name, fact) for name, fact in facts.items() if fact]

    @property
    def table(self) -> Table:
        model = self.results.model
        rows = [
            Row(["Submitted model", with_range(model.ndcg), with_range(model.recall)]),
            Row(["The most popular items", with_range(model.popular_ndcg), ""]),
            Row(["The model’s lead over those", with_range(model.lead), ""]),
        ]
        note = "The ranges are 95% intervals."
        if model.short_lists:
            note += f" The list is short for {words.count(model.short_lists, 'user')}."
        return Table("How good the lists are", ["Lists", "Quality (NDCG)", "Recall"], rows, 1, note)


class Affected(ListSection):
    id = "affected"
    title = "Who is affected"

    @property
    def lead(self) -> str:
        return tally(self.results)

    @cached_property
    def forest(self) -> Figure | None:
        return forest_of(self.results)

    @property
    def told(self) -> list[tuple[str, str]]:
        found = lookup.in_telling_order(self.results)[:MAX_TOLD]
        texts = [ListFinding(finding, self.results) for finding in found]
        return [(f"{text.heading}: {text.verdict.lower()}.", text.who) for text in texts]

    @property
    def exposure(self) -> Table:
        remedied = lookup.has_remedy(self.results)
        pairs = zip(
            item_groupings(self.results), item_groupings(self.results, "recommended"), strict=True
        )
        rows = []
        for before, after in pairs:
            for was, now in zip(before.groups, after.groups, strict=True):
                slots = [each.slots.value if each.slots else None for each in (was, now)]
                shares = [was.catalogue, was.test_links, *slots[: 1 + remedied]]
                name = words.capital(words.cases(was.group, before, "items"))
                rows.append(Row([name, words.whole(was.items), *map(words.percent, shares)]))
        headings = [
            "Group",
            "Items",
            "Of the catalogue",
            "Of what users chose",
            "Of places in the lists",
        ]
        if remedied:
            headings.append("With the remedy")
        note = more(len(rows), MAX_ROWS, "groups")
        return Table("Each group of items, and its shares", headings, rows[:MAX_ROWS], 1, note)


class Why(ListSection):
    id = "causes"
    title = "Why"

    @property
    def lead(self) -> str:
        return ListFinding(lookup.leading(self.results), self.results).why

    @property
    def others(self) -> list[tuple[str, str]]:
        found = [
            f
            for f in lookup.in_telling_order(self.results)
            if f is not lookup.leading(self.results)
        ]
        texts = [ListFinding(finding, self.results) for finding in found if finding.worse_off]
        return [(f"{text.heading}.", text.why) for text in texts[:MAX_TOLD]]

    @property
    def crossing(self) -> list[str]:
        """Where people are suggested to people, how often a suggestion crosses groups."""
        return [
            f"By {words.grouping(each.grouping)}, {words.percent(each.crossing_suggestions)} of"
            f" suggestions join two groups, against {words.percent(each.crossing_links)} of"
            " the links"
            " that exist."
            for each in user_groupings(self.results)[:MAX_TOLD]
            if each.crossing_suggestions is not None
        ]


class Remedies(ListSection):
    id = "remedies"
    title = "What can be done"

    @property
    def applies(self) -> bool:
        return isinstance(self.results.reranking, Reranking)

    @property
    def _record(self) -> Reranking:
        assert isinstance(self.results.reranking, Reranking)
        return self.results.reranking

    @property
    def lead(self) -> str:
        if remedy := Rerank.of(self.results):
            return f"The audit recommends one remedy. {remedy.description}"
        return words.joined("No remedy is recommended.", None if self.applies else self.reason)

    @property
    def reason(self) -> str:
        advice = self.results.recommendation
        remedy = Rerank.of(self.results)
        effect = f"{remedy.gain} {remedy.cost}" if remedy else None
        return words.joined(advice.reason, effect, advice.contradiction)

    @property
    def drawbacks(self) -> list[str]:
        remedy = Rerank.of(self.results)
        return remedy.drawbacks[:MAX_ROWS] if remedy else []

    def _row(self, point: RerankPoint) -> Row:
        first = self._record.points[0]
        name = (
            "Change nothing"
            if point is first
            else f"Aim at a ratio of {words.decimal(point.target, 3)}"
        )
        standing = (
            "Recommended"
            if point.chosen and lookup.has_remedy(self.results)
            else "Ruled out"
            if point.objection
            else ""
        )
        change = (
            words.percent(point.ndcg / first.ndcg - 1) if first.ndcg and point is not first else ""
        )
        cells = [name, standing, quality(point.exposure_ratio), quality(point.ndcg), change]
        return Row(cells, "chosen" if standing == "Recommended" else "")

    @property
    def trade_off(self) -> Table:
        record = self._record
        step = -(-len(record.points) // MAX_ROWS)
        shown = [point for at, point in enumerate(record.points) if at % step == 0 or point.chosen]
        users = self.results.scope.remedy_users
        objection = next((point.objection for point in record.points if point.objection), None)
        note = words.joined(
            f"The choice was made beforehand, on {record.chosen_on}, where list quality could fall"
            f" by {words.percent(record.budget)} at most.",
            objection and f"The first that was ruled out: {words.small(objection)}",
            f"The re-ranking is measured on {words.count(users, 'user')}." if users else None,
            more(len(record.points), len(shown), "strengths"),
        )
        caption = (
            f"Each strength of re-ranking for items by {words.grouping(record.grouping)}, on the"
            " test links"
        )
        headings = ["Re-ranking", "Choice", "Exposure ratio", "List quality", "Its change"]
        return Table(caption, headings, [self._row(point) for point in shown], 2, note)

    @cached_property
    def plot(self) -> Figure:
        from auditor.report.figures.lists import trade_off

        caption = "The trade-off; up and to the right is better."
        return Figure(trade_off(self._record, recommended=lookup.has_remedy(self.results)), caption)

    @property
    def mask(self) -> str:
        return f"No links were hidden from the model: {self.results.mitigation.reason.rstrip('.')}."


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


class Actions(SignOff[ListResults]):
    """The sign-off of a recommender."""

    @property
    def _access(self) -> str:
        return self.results.model.access

    def _step(self, finding: Finding) -> str:
        remedy = Rerank.of(self.results)
        if remedy and remedy.aims_at(finding):
            return ADOPT
        return super()._step(finding).replace("test cases", "test links").replace("cases", "data")
