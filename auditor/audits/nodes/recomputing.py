"""A classifier's evidence, read back, and its own figures worked out from that again."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from auditor.audits.nodes import old_rules
from auditor.audits.nodes.predictions import Predictions
from auditor.folder.facts import differences, facts
from auditor.folder.tables import read_csv
from auditor.models.model import Outputs
from auditor.results.audit import Results
from auditor.results.findings import Finding
from auditor.results.mitigation import Alternatives, Mitigation
from auditor.results.options import Price
from auditor.results.record import Subject
from auditor.spec.schema import UsefulnessSpec
from auditor.statistics.estimator import Estimator
from auditor.statistics.rates import accuracy
from auditor.statistics.rows import Rows
from auditor.statistics.usefulness import is_shown_useful, is_useless, usefulness
from auditor.tasks.nodes.classes import Classes
from auditor.tasks.nodes.held_out import HeldOut
from auditor.tasks.nodes.measuring import rates
from auditor.tasks.requirement import Requirement


class ClassEvidence(Predictions[Results]):
    @cached_property
    def target(self) -> Classes:
        results = self.results
        classes, favourable = results.scope.classes, results.scope.favourable
        wanted = None if favourable is None else classes.index(favourable)
        return Classes(classes, wanted, results.model.scores_are_probabilities, results.stakes)

    @property
    def labels(self) -> np.ndarray:
        return self.codes("label", self.target.classes)

    @property
    def is_shown_useful(self) -> bool:
        return is_shown_useful(self.results.model.usefulness, self.results.is_useless)

    @property
    def in_sample(self) -> list[Subject]:
        mask = self.results.mitigation
        return ["mitigated"] if isinstance(mask, Mitigation) and mask.protocol == "paper" else []

    def outputs(self, name: str) -> Outputs | None:
        """An option that has no scores of its own keeps the submitted model's."""
        if name not in self.rows:
            return None
        classes = self.target.classes
        scored = [each for each in (name, "submitted") if f"{each}:{classes[0]}" in self.rows]
        scores = [self.numbers(f"{own}:{each}") for own in scored[:1] for each in classes]
        return Outputs(self.codes(name, classes), np.transpose(scores) if scores else None)

    def own_differences(self) -> Iterator[str]:
        results = self.results
        fresh = rates(self.held_out, self.changed)
        yield from differences(self.as_stored_then(facts(results.rates)), fresh, "rates")
        yield from self._model()
        yield from self._accuracies()
        if isinstance(results.mitigation, Mitigation):
            removed = len(read_csv(self.folder / "evidence/removed_edges.csv"))
            yield from differences(results.mitigation.removed, removed, "mitigation.removed")

    def _model(self) -> Iterator[str]:
        results, held_out = self.results, self.held_out
        model = results.model
        rows = held_out.cases.class_rows(held_out.outputs, held_out.primary)
        stored = self.as_stored_then(facts(model.accuracy))
        yield from differences(stored, accuracy(rows), "model.accuracy")
        known = rows.labelled()
        if len(known) and known.weights is None:
            right = (known.labels == known.decisions).sum()
            no_better = bool(right <= np.bincount(known.labels).max())
            where = "model.no_better_than_commonest"
            yield from differences(model.no_better_than_commonest, no_better, where)
        if results.format_version < 3:
            yield from old_rules.usefulness_differences(model, known)
            return
        useful = usefulness(rows, UsefulnessSpec(**results.provenance.spec.get("useful_if", {})))
        yield from differences(model.usefulness, useful, "model.usefulness")
        yield from differences(model.useless, is_useless(rows, useful), "model.useless")

    def _accuracies(self) -> Iterator[str]:
        """Those that the report gives for the changed systems."""
        results = self.results
        mask = results.mitigation
        stated: dict[Subject, float | None] = {}
        if isinstance(mask, Mitigation) and mask.protocol == "held_out":
            stated["mitigated"] = next(row.test.accuracy for row in mask.trade_offs if row.chosen)
        if isinstance(results.alternatives, Alternatives) and results.alternatives.recommended:
            stated["alternative"] = results.alternatives.recommended.accuracy
        if results.advised:
            stated["recommended"] = results.advised.quality
        for subject, value in stated.items():
            outputs = self._required(subject)
            fresh = self.held_out.cases_for(outputs).quality(outputs)
            yield from differences(value, fresh, f"the {subject} model’s accuracy")

    @property
    def as_read_today(self) -> HeldOut:
        is_old = self.results.format_version < 3
        return old_rules.as_read_today(self.results, self.held_out) if is_old else self.held_out

    def estimator_then(self, rows: Rows, requirement: Requirement, looks: int) -> Estimator:
        if self.results.format_version < 3:
            return old_rules.estimator(rows, requirement.measure, looks)
        return super().estimator_then(rows, requirement, looks)

    def as_stored_then(self, stored: Any) -> Any:
        version = self.results.format_version
        return old_rules.comparable(stored, version) if version < 3 else stored

    def figures_then(self, estimator: Estimator, stored: Finding) -> dict[str, Any]:
        if self.results.format_version < 3:
            return old_rules.figures(estimator, stored, self.requirement_of(stored).criterion)
        return super().figures_then(estimator, stored)

    def price_then(self, price: Price) -> Price:
        """A year's cost was scaled up from the cases with an outcome alone."""
        per_year = self.results.stakes.per_year if self.results.stakes else None
        if price.cost_change is None or price.cost_interval is None or per_year is None:
            return price
        times = per_year / self.held_out.remedy_cases.labelled().weight.sum()
        ends = tuple(end * times for end in price.cost_interval)
        return price.model_copy(
            update={"yearly_change": price.cost_change * times, "yearly_interval": ends}
        )
