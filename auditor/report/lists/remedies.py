"""What can be done: each strength of re-ranking, and the one that is recommended."""

from functools import cached_property

from auditor.report.layout.blocks import Figure, ReportTable, Row, more
from auditor.report.lists.findings import (
    quality,
)
from auditor.report.lists.rerank import Rerank
from auditor.report.lists.section import ListSection
from auditor.report.text import lookup, words
from auditor.results.lists import Reranking, RerankPoint

MAX_ROWS = 10


class ListRemedies(ListSection):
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
            f"Each strength of re-ranking for items by {words.grouping(record.grouping)}, on the"
            " test links"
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
        return f"No links were hidden from the model: {self.results.mitigation.reason.rstrip('.')}."
