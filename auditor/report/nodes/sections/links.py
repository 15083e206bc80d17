"""Which links matter: one histogram of the mask's shift, its representatives, and one's paths."""

from functools import cached_property

from auditor.report.layout.blocks import Figure, ReportTable, Section
from auditor.report.nodes import records
from auditor.report.nodes.sections.paths import Paths
from auditor.report.nodes.sections.shift import Shifted
from auditor.report.sections import number_of
from auditor.report.text import words
from auditor.results.audit import Results
from auditor.results.explanations import PathExplanation
from auditor.results.record import Skipped

REPRESENTATIVES = 4


class LinksSection(Section[Results]):
    id = "links"
    title = "Which links matter"

    @property
    def applies(self) -> bool:
        mask = records.mask(self.results)
        return bool(mask and mask.removed and Shifted(self.results).applies)

    @property
    def lead(self) -> str:
        if not self.results.scope.edges:
            return "The data has no links."
        learnt = self.results.mitigation
        if isinstance(learnt, Skipped):
            return f"No links were hidden from the model to find out: {learnt.reason}."
        if not learnt.removed:
            return "No way of hiding links that was tried clearly beat changing nothing."
        sample = self.results.scope.sample
        decision = f"{records.sampled(self.results)}test decision"
        links = f"sampled cases’ {sample.links:,}" if sample else f"{self.results.scope.edges:,}"
        return (
            f"Hiding {learnt.removed:,} of the {links} links from the model"
            f" changes {words.count(learnt.decisions_changed, decision)}."
        )

    @property
    def introduction(self) -> str:
        return (
            "The links to hide, called the mask, were chosen to narrow the gap. They show what the"
            f" gap leans on, whichever remedy is recommended. {Shifted(self.results).lead} Sections"
            f" {number_of('mitigation')} to {number_of('paths')} have the rest."
        )

    @cached_property
    def histogram(self) -> Figure | None:
        shifted = Shifted(self.results)
        return next(map(shifted.histogram, shifted.classes), None)

    @property
    def representatives(self) -> ReportTable:
        return Shifted(self.results).extremes(REPRESENTATIVES)

    @property
    def traced(self) -> list[tuple[str, PathExplanation]]:
        return Paths(self.results).extremes[:1]
