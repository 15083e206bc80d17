"""How a candidate fares on the validation nodes."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from auditor.codes import NONE
from auditor.models.model import Outputs
from auditor.remedies.candidate import Candidate
from auditor.remedies.trial import ROUNDING, Trial, breaks
from auditor.results.remedies import Objection
from auditor.statistics import ranking
from auditor.statistics.missing import follow_decision
from auditor.statistics.paired import resampled
from auditor.statistics.pairs import widest_gaps
from auditor.statistics.sample import Sample
from auditor.tasks.nodes.cohort import Requirement
from auditor.tasks.nodes.development import Development

DRAWS = 300
MOST_UNITS = 200


@dataclass(frozen=True, eq=False)
class Validator:
    """Compares systems with the submitted one, all under the same resamples."""

    development: Development

    def trial(self, candidate: Candidate, accuracy_budget: float) -> Trial:
        """Applies the candidate, and measures what it gains and what rules it out."""
        development = self.development
        system = candidate.apply(development.submitted)
        gain = np.zeros(DRAWS + 1)
        widening = []
        objections = []
        for requirement, before in zip(development.requirements, self._before, strict=True):
            after = self._gaps(system.outputs, requirement)
            if requirement in development.targets:
                gain += np.nan_to_num(before - after) @ self._shares[requirement]
            was, now = (np.fmax.reduce(gaps, axis=1) for gaps in (before, after))
            widening.append(now - was)
            objections.append(breaks(requirement, was, now))
        over_budget = self._costs_accuracy(system.outputs, accuracy_budget)
        objections = [over_budget, self._costs_usefulness(system.outputs), *objections]
        objection = next(filter(None, objections), None)
        return Trial(
            candidate, system, gain, objection, gain, candidate.size, widening, over_budget
        )

    @cached_property
    def _units(self) -> np.ndarray:
        return np.unique(self.development.validation.clusters, return_inverse=True)[1] % MOST_UNITS

    @cached_property
    def _weights(self) -> np.ndarray:
        count = self._units.max() + 1
        random = np.random.default_rng(self.development.seed)
        return np.vstack(
            [np.ones(count), random.multinomial(count, np.full(count, 1 / count), DRAWS)]
        )

    @cached_property
    def _before(self) -> list[np.ndarray]:
        outputs = self.development.submitted.outputs
        return [self._gaps(outputs, each) for each in self.development.requirements]

    @cached_property
    def _shares(self) -> dict[Requirement, np.ndarray]:
        """Each rate's weight: the cases outside its largest group, which limit what is known."""
        shares = {}
        for each in self.development.targets:
            sample = self.development.validation.sample(self.development.submitted.outputs, each)
            sizes = sample.unclustered().tallies(each.measure)[1, 0].sum(axis=1)
            smaller = sizes.sum(axis=1) - sizes.max(axis=1)
            shares[each] = smaller / max(smaller.sum(), 1e-9)
        return shares

    def _gaps(self, outputs: Outputs, requirement: Requirement) -> np.ndarray:
        """(1 + draws, rates): each rate's widest gap."""
        sample = replace(
            self.development.validation.sample(outputs, requirement), clusters=self._units
        )
        counts, totals = resampled(sample.tallies(requirement.measure), self._weights)
        return widest_gaps(counts, totals, sample.contrast(requirement.measure))

    def _sample(self, outputs: Outputs) -> Sample:
        return self.development.validation.sample(outputs, self.development.requirements[0])

    @cached_property
    def _submitted(self) -> Sample:
        return self._sample(self.development.submitted.outputs)

    @cached_property
    def _outcomes_mislead(self) -> bool:
        """Whether the known outcomes say nothing of what a change does to the other cases."""
        return bool((self._submitted.labels == NONE).all()) or follow_decision(self._submitted)

    def _costs_accuracy(self, outputs: Outputs, budget: float) -> Objection | None:
        before = self._submitted
        after = self._sample(outputs)
        if self._outcomes_mislead:
            unchecked = (before.decisions != after.decisions) & (before.labels == NONE)
            if (share := np.average(unchecked, weights=before.weights)) > budget:
                return Objection(kind="unchecked", after=share)
        return _lost(before.accuracy, after.accuracy, budget, "accuracy")

    @cached_property
    def _skills(self) -> tuple[float | None, float | None]:
        known = self._submitted.labelled()
        return ranking.balanced_accuracy(known), ranking.auc(known)

    def _costs_usefulness(self, outputs: Outputs) -> Objection | None:
        budget = self.development.spec.remedies.max_usefulness_loss
        known = self._sample(outputs).labelled()
        balanced, auc = self._skills
        if lost := _lost(balanced, ranking.balanced_accuracy(known), budget, "balanced accuracy"):
            return lost
        if outputs.probabilities is self.development.submitted.outputs.probabilities:
            return None
        return _lost(auc, ranking.auc(known), budget, "AUC")


def _lost(before: float | None, after: float | None, budget: float, what: str) -> Objection | None:
    if before is None or after is None or before - after <= budget + ROUNDING:
        return None
    return Objection(kind="loses", about=what, before=before, after=after, limit=budget)
