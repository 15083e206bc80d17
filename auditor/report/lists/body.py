"""A recommender's short sections: the model, who is affected, why, and the sign-off."""

from auditor.report.layout.blocks import ReportTable, Row, more
from auditor.report.lists.finding_text import (
    ListFinding,
    item_groupings,
    user_groupings,
    with_range,
)
from auditor.report.lists.front_page import usefulness
from auditor.report.lists.section import ListSection
from auditor.report.sections.who import MAX_TOLD, WhoIsAffected
from auditor.report.text import lookup, words
from auditor.results.lists import ListResults

MAX_ROWS = 10


class ListModelSection(ListSection):
    id = "model"
    title = "What was audited"

    @property
    def lead(self) -> str:
        return usefulness(self.results)

    @property
    def facts(self) -> list[tuple[str, str]]:
        about = self.results.about
        scope = self.results.scope
        model = self.results.model
        verb = {"trained": "trained a", "recorded": "read"}.get(model.access, "ran")
        nouns = self.results.nouns
        size = (
            f"{scope.users:,} {nouns.users}, {scope.items:,} {nouns.items} and"
            f" {nouns.some_links(sum(scope.split.values()))}"
        )
        facts = {
            "What it suggests": words.clipped(about.purpose or "", 400),
            "Lists": (
                f"{words.count(scope.k, nouns.item, nouns.items)} for each {nouns.user}, from"
                " the whole catalogue less"
                f" what they already have."
            ),
            f"Each {nouns.link}": words.capital(words.clipped(about.link or "", 300)),
            "Data": (
                f"{size}. Quality is measured on the {scope.measured:,} with a choice"
                " set aside for the test."
            ),
            "Period of the data": words.capital(words.clipped(about.period or "", 80)),
            "How it was run": words.clipped(f"The audit {verb} {model.design}.", 400),
        }
        return [(name, fact) for name, fact in facts.items() if fact]

    @property
    def table(self) -> ReportTable:
        model = self.results.model
        rows = [
            Row(["Submitted model", with_range(model.ndcg), with_range(model.recall)]),
            Row(
                [f"The most popular {self.results.nouns.items}", with_range(model.popular_ndcg), ""]
            ),
            Row(["The model’s lead over those", with_range(model.lead), ""]),
        ]
        note = "The ranges are 95% intervals."
        if model.short_lists:
            note += f" The list is short for {words.count(model.short_lists, 'user')}."
        return ReportTable(
            "How good the lists are", ["Lists", "Quality (NDCG)", "Recall"], rows, 1, note
        )


class ListAffected(WhoIsAffected[ListResults], ListSection):
    """Who a recommender affects."""

    finding_text = ListFinding

    @property
    def also_left_out(self) -> list[str | None]:
        results = self.results
        left = [
            f"{words.count(each.unknown, 'item')} of unknown {words.grouping(each.grouping)}"
            for each in item_groupings(results)
            if each.unknown
        ]
        if lookup.leading(results).population is None:  # it kept no account of users
            untested = results.scope.without_test_link
            left += [f"{words.count(untested, 'user')} with no test link"] if untested else []
            left += [
                f"{words.count(each.unknown, 'user')} of unknown {words.grouping(each.grouping)}"
                for each in user_groupings(results)
                if each.unknown
            ]
        return [f"Left out: {words.listed(left)}." if left else None]

    @property
    def exposure(self) -> ReportTable:
        remedied = lookup.has_remedy(self.results)
        after_advice = item_groupings(self.results, "recommended" if remedied else "submitted")
        pairs = zip(item_groupings(self.results), after_advice, strict=True)
        rows = []
        for before, after in pairs:
            for was, now in zip(before.groups, after.groups, strict=True):
                slots = [each.slots.value if each.slots else None for each in (was, now)]
                shares = [was.catalogue, was.test_links, *slots[: 1 + remedied]]
                name = words.capital(words.cases(was.group, before, self.results.nouns.items))
                rows.append(Row([name, words.whole(was.items), *map(words.percent, shares)]))
        headings = [
            "Group",
            words.capital(self.results.nouns.items),
            "Of the catalogue",
            "Of what was chosen",
            "Of places in the lists",
        ]
        if remedied:
            headings.append("With the remedy")
        note = more(len(rows), MAX_ROWS, "groups")
        return ReportTable(
            f"Each group of {self.results.nouns.items}, and its shares",
            headings,
            rows[:MAX_ROWS],
            1,
            note,
        )


class ListCauses(ListSection):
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
