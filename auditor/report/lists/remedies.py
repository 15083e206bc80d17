"""What can be done: each strength of re-ranking, and the one that is recommended."""

from functools import cached_property

from auditor.report.layout.blocks import Figure, ReportTable, Row, more
from auditor.report.lists.findings import (
    quality,
)
from auditor.report.lists.rerank import Rerank
from auditor.report.lists.section import ListSection
from auditor.report.sections.advice import advised
from auditor.report.sections.paper import NO_OPTIONS
from auditor.report.text import lookup, words
from auditor.results.lists import Reranking, RerankPoint

MAX_ROWS = 10


class ListRemedies(ListSection):
    id = "remedies"
    title = "Options"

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
            return advised(remedy.description, self.results)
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
    def for_page_1(self) -> ReportTable:
        """Doing nothing, the advice, and the strongest re-ranking."""
        if not self.applies or len(points := self._record.points) < 2:
            return NO_OPTIONS
        remedy = Rerank.of(self.results)
        standing = words.FAILED_TEST if self.results.recommendation.contradiction else "advised"
        shown = {"Change nothing": points[0]}
        if remedy:
            shown[f"A. Re-ranking ({standing})"] = remedy.point
        if not points[-1].chosen:
            shown["The strongest re-ranking tried"] = points[-1]
        was = points[0].ndcg
        rows = [
            Row(
                [
                    name,
                    words.percent(point.exposure_ratio, 0),
                    words.percent(point.ndcg / was, 1) if was else words.UNDEFINED,
                ],
                "chosen" if point.chosen else "",
            )
            for name, point in shown.items()
        ]
        nouns = self.results.nouns
        note = (
            f"Re-ranking gives more places to the {nouns.items} that are passed over. It narrows"
            f" no gap between {nouns.users}."
        )
        return ReportTable(
            "",
            [
                "Option",
                f"Passed-over {nouns.items}: shown this often, beside the rest",
                "Quality of the lists, against today’s",
            ],
            rows,
            1,
            note,
        )

    @property
    def trade_off(self) -> ReportTable:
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
            f"Each strength of re-ranking for {self.results.nouns.items} by"
            f" {words.grouping(record.grouping, self.results.nouns)}, in the test"
        )
        headings = ["Re-ranking", "Choice", "Exposure ratio", "List quality", "Its change"]
        return ReportTable(caption, headings, [self._row(point) for point in shown], 2, note)

    @cached_property
    def plot(self) -> Figure:
        from auditor.report.lists.figures import trade_off

        caption = "The trade-off; up and to the right is better."
        return Figure(trade_off(self._record, recommended=lookup.has_remedy(self.results)), caption)

    @property
    def mask(self) -> str:
        return (
            f"No {self.results.nouns.links} were hidden from the model, as a recommender gets no"
            " mask."
        )
