"""The node task with amounts as its target: what it measures, and how its model answers."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.graph.graph import KnownLabels
from auditor.graph.source import AMOUNT
from auditor.measures.amounts import COST_RATIO, ERROR_RATIO, STANDARDISED_GAP
from auditor.models.model import Outputs
from auditor.models.scale import Scale
from auditor.models.submitted import Submitted
from auditor.population.groups import Stratification
from auditor.results.opinion import DefaultCriteria
from auditor.results.scope import RevealingFeature
from auditor.spec.loader import Request
from auditor.spec.schema import Criterion
from auditor.statistics.rows import Rows
from auditor.tasks.amounts.factors import factors_of
from auditor.tasks.amounts.system import AmountSystem, in_units
from auditor.tasks.amounts.target import Amounts
from auditor.tasks.amounts.usefulness import amount_model, leaks
from auditor.tasks.nodes.cohort import Cohort, Target
from auditor.tasks.nodes.task import NodeTask
from auditor.tasks.nodes.working_set import WorkingSet
from auditor.tasks.requirement import Factors
from auditor.work import Work

FEW_NEGATIVE = 0.01  # with more amounts below zero, they are not in proportion to anything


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

    def _criteria(self, seen: Rows | None) -> tuple[list[Criterion], DefaultCriteria | None]:
        if "criteria" in self.spec.model_fields_set:
            return self.spec.criteria, None
        if not self.source.label:
            criteria = [Criterion(metric=STANDARDISED_GAP.name)]
            return criteria, DefaultCriteria(reasons=["no_outcomes"])
        has_proportions = seen is None or np.mean(seen.scores < 0) < FEW_NEGATIVE
        usual = [ERROR_RATIO, STANDARDISED_GAP, *([COST_RATIO] if has_proportions else [])]
        defaults = DefaultCriteria(reasons=["known_costs"])
        if not has_proportions:
            defaults = DefaultCriteria(reasons=[], unmeasured=[COST_RATIO.name])
        return [Criterion(metric=each.name) for each in usual], defaults

    def _allowed_for(self, given: list[str]) -> tuple[Stratification, Factors | None]:
        return factors_of(self.source, given)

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

    def _believed(
        self, cases: Cohort, submitted: Submitted, *, may_be_perfect: bool, remedied: bool = False
    ) -> Cohort:
        return cases

    def _is_shown_useful(self, cases: Cohort, submitted: Submitted, outputs: Outputs) -> bool:
        return amount_model(submitted, cases).shown_useful

    @cached_property
    def outcomes(self) -> np.ndarray:
        amounts = self.source.labels.amounts
        known = np.full(self.source.scored.size, np.nan) if amounts is None else amounts
        return self.source.padded(known, np.nan)

    def _target(self, submitted: Submitted) -> Target:
        return Amounts(self.favourable)
