"""The annex of the report on a recommender."""

from auditor.report.layout.blocks import ReportTable, Row, capped, more
from auditor.report.lists.finding_text import quality, user_groupings, with_range
from auditor.report.lists.section import ListSection
from auditor.report.sections.attributes import identifiers
from auditor.report.sections.finding_table import EveryFinding
from auditor.report.sections.record import RecordSection
from auditor.report.text import lookup, words
from auditor.results.lists import ListResults

MAX_ROWS = 40
SPLITS = {
    "column": "supplied with the data",
    "time": "by time",
    "random": "drawn at random for each user",
}


def _subjects(results: ListResults) -> tuple[str, ...]:
    return ("submitted", "recommended") if lookup.has_remedy(results) else ("submitted",)


class ListScopeSection(ListSection):
    id = "scope"
    title = "Scope and data"

    @property
    def lead(self) -> str:
        return "This is what the audit read, and how it divided that."

    @property
    def facts(self) -> list[tuple[str, str]]:
        scope = self.results.scope
        sizes = ", ".join(f"{size:,} {name}" for name, size in scope.split.items() if size)
        facts = {
            "Source": scope.source,
            "Links": f"{scope.user_type} {scope.link} {scope.item_type}",
            "Split": f"{sizes}; {SPLITS.get(scope.split_by, scope.split_by)}",
        }
        facts |= identifiers(self.results)
        return list(facts.items())

    @property
    def notes(self) -> list[str]:
        return capped([*self.results.scope.notes, *self.results.model.notes])


class ListFindings(ListSection, EveryFinding[ListResults]):
    title = "Every finding and group"

    @property
    def groups(self) -> ReportTable:
        rows = [
            Row(
                [
                    words.capital(words.cases(group.group, each, "users")),
                    words.SUBJECTS[each.subject],
                    words.whole(group.users),
                    words.decimal(group.mean_degree, 1),
                    with_range(group.ndcg),
                    with_range(group.recall),
                ],
                "first" if group is each.groups[0] else "",
            )
            for each in self.results.user_groupings
            if each.subject in _subjects(self.results) and not each.unpooled
            for group in each.groups
        ]
        headings = ["Group", "Model", "Users", "Mean links", "Quality (NDCG)", "Recall"]
        note = words.joined("The ranges are 95% intervals.", more(len(rows), MAX_ROWS, "rows"))
        return ReportTable("Each group of users", headings, rows[:MAX_ROWS], 2, note)

    @property
    def equal_activity(self) -> ReportTable:
        measures = self.results.measures
        rows = [
            Row(
                [
                    measures[name].title if name in measures else name,
                    words.grouping(each.grouping),
                    with_range(ratio),
                ]
            )
            for each in user_groupings(self.results)
            for name, ratio in each.equal_activity.items()
        ]
        caption = "The submitted model’s ratios among equally active users"
        return ReportTable(
            caption,
            ["Criterion", "Grouping", "Ratio (95% interval)"],
            rows[:MAX_ROWS],
            2,
            more(len(rows), MAX_ROWS, "rows"),
        )

    @property
    def spread(self) -> ReportTable:
        rows = [
            Row([words.SUBJECTS[each.subject], words.percent(each.coverage), quality(each.gini)])
            for each in self.results.spread
            if each.subject in _subjects(self.results)
        ]
        note = (
            "The Gini index is 0 if every item is shown equally often, and near 1 if a few fill"
            " all lists."
        )
        return ReportTable(
            "How widely the lists range",
            ["Model", "Items in any list", "Gini index"],
            rows,
            1,
            note,
        )


class ListAppendix(RecordSection[ListResults]):
    """The appendix of a recommender."""

    @property
    def template(self) -> str:
        return "list_appendix.html"

    @property
    def _evidence(self) -> dict[str, tuple[str, object]]:
        results = self.results
        assessed = any(finding.value is not None for finding in lookup.findings(results))
        return {
            "scope": ("scope", True),
            "accuracy": ("model", True),
            "group_accuracy": ("findings", assessed and bool(results.user_groupings)),
            "findings": ("affected", assessed),
            "remedies": ("remedies", bool(results.options[1:])),
            "explained": ("links", any(user.suggestion for user in results.representatives)),
        }
