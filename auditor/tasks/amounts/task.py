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
from auditor.statistics.trust import Trust
from auditor.tasks.amounts.requirement import AmountRequirement, factors_of
from auditor.tasks.amounts.system import AmountSystem, in_units
from auditor.tasks.amounts.usefulness import amount_model, leaks, trust_in_amounts
from auditor.tasks.nodes.cohort import Cohort, Requirement
from auditor.tasks.nodes.task import NodeTask
from auditor.tasks.nodes.working_set import WorkingSet
from auditor.work import Work

BETTER = {"higher": 1, "lower": -1, None: 0}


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
            AmountRequirement(
                grouping,
                each,
                each.measure,
                strata,
                better=BETTER[self.favourable],
                factors=factors,
            )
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

    def _trust(self, cases: Cohort, submitted: Submitted, outputs: Outputs) -> Trust:
        model = amount_model(submitted, cases, self.favourable)
        split_supplied = self.source.split is not None
        return trust_in_amounts(
            self.spec.about.attested, self.leaks, model, self.is_log or split_supplied
        )
