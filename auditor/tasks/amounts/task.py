"""The node task with amounts as its target: what it measures, and how its model answers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.graph.graph import KnownLabels
from auditor.graph.source import AMOUNT
from auditor.measures.amounts import ERROR_RATIO, STANDARDISED_GAP
from auditor.models.model import Outputs
from auditor.models.scale import Scale
from auditor.models.submitted import Submitted
from auditor.results.scope import RevealingFeature
from auditor.spec.loader import Request
from auditor.spec.schema import Criterion
from auditor.tasks.amounts.factors import factors_of
from auditor.tasks.amounts.system import AmountSystem, in_units
from auditor.tasks.amounts.target import Amounts
from auditor.tasks.amounts.usefulness import amount_model, leaks
from auditor.tasks.nodes.cohort import Cohort, Target
from auditor.tasks.nodes.task import NodeTask
from auditor.tasks.nodes.working_set import WorkingSet
from auditor.tasks.requirement import Requirement
from auditor.work import Work


def as_one_output(request: Request) -> Request:
    """Returns the request as the readers and the kinds of model take it: one output, an amount."""
    spec = request.spec
    model = spec.model.model_copy(update={"classes": [AMOUNT], "output": "amount"})
    return replace(
        request, spec=spec.with_sections(data=spec.data.of_amounts(), model=model, sample=False)
    )


@dataclass(frozen=True, eq=False)
class AmountTask(NodeTask):
    """`favourable` is `lower` or `higher`, if the spec says what people want."""

    favourable: str | None = None

    @cached_property
    def requirements(self) -> list[Requirement]:
        criteria = self.spec.criteria
        if "criteria" not in self.spec.model_fields_set:
            usual = [ERROR_RATIO, STANDARDISED_GAP] if self.source.label else [STANDARDISED_GAP]
            criteria = [Criterion(metric=each.name) for each in usual]
        given = [
            factors_of(self.source, each.given) if each.given else (None, None) for each in criteria
        ]
        return [
            Requirement(grouping, each, each.measure, strata, factors)
            for grouping in self.dataset.groupings
            for each, (factors, strata) in zip(criteria, given, strict=True)
        ]

    @cached_property
    def leaks(self) -> list[RevealingFeature]:
        return leaks(self.dataset.graph, self.source.labels.amounts)

    def submit(self, work: Work) -> AmountSystem:
        system = super().submit(work)
        return AmountSystem(**{name: getattr(system, name) for name in system.__dataclass_fields__})

    def _submitted(self, known: KnownLabels, work: Work) -> Submitted:
        submitted = self.kind.submit(self.source, self.dataset.graph, known, self.seed, work)
        given = submitted.outputs.scores[: self.dataset.graph.scored]
        centre, width = (
            known.usual_amount if submitted.weights else (np.nanmean(given), np.nanstd(given))
        )
        return in_units(submitted, Scale(centre=centre, width=width or 1))

    def _without_links(self, working_set: WorkingSet, work: Work) -> None:
        return None

    def _believed(self, cases: Cohort, submitted: Submitted, *, may_be_perfect: bool) -> Cohort:
        return cases

    def _is_shown_useful(self, cases: Cohort, submitted: Submitted, outputs: Outputs) -> bool:
        return amount_model(submitted, cases).shown_useful

    @property
    def pools_classes(self) -> bool:
        return False

    @cached_property
    def outcomes(self) -> np.ndarray:
        amounts = self.source.labels.amounts
        known = np.full(self.source.scored.size, np.nan) if amounts is None else amounts
        return self.source.padded(known, np.nan)

    def _target(self, submitted: Submitted) -> Target:
        return Amounts(self.favourable)
