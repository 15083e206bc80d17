"""How a candidate fares on the development cases."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

import numpy as np

from auditor.graph.graph import NONE
from auditor.models.model import Outputs
from auditor.spec.schema import Criterion
from auditor.statistics import ranking
from auditor.statistics.missing import follow_decision
from auditor.statistics.paired import resampled
from auditor.statistics.pairs import widest_gaps
from auditor.statistics.sample import Sample
from auditor.tasks.classification.cohort import Requirement
from auditor.tasks.classification.development import Development
from auditor.tasks.classification.system import System

if TYPE_CHECKING:
    from auditor.remedies.remedy import Candidate

DRAWS = 300
MOST_UNITS = 200
MARGIN = 1.28  # standard errors, which leave one chance in ten on one side
MOST_RISK = 0.15  # of resamples in which a criterion is worse, and past its tolerance
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Trial:
    """Each array holds an estimate, then its value in each resample of the clusters.

    `gain` is how far the targeted gaps fall, each rate weighing as its cases do. `widening` is the
    change in each requirement's worst gap. `merit` is what is compared, within `tie` or its noise.
    """

    candidate: "Candidate"
    system: System
    gain: np.ndarray
    widening: list[np.ndarray]
    over_budget: str | None
    objection: str | None
    merit: np.ndarray
    size: float
    tie: float = 0


def noise(values: np.ndarray) -> float:
    """The standard error of an estimate that is followed by its resamples."""
    drawn = values[1:][np.isfinite(values[1:])]
    return float(drawn.std()) if len(drawn) else 0


@dataclass(frozen=True, eq=False)
class Judge:
    """Compares systems with the submitted one, all under the same resamples."""

    development: Development

    def trial(self, candidate: "Candidate", accuracy_budget: float) -> Trial:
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
            candidate, system, gain, widening, over_budget, objection, gain, candidate.size
        )

    @cached_property
    def _units(self) -> np.ndarray:
        return np.unique(self.development.judges.clusters, return_inverse=True)[1] % MOST_UNITS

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
            sample = self.development.judges.sample(self.development.submitted.outputs, each)
            sizes = sample.unclustered().tallies(each.measure)[1, 0].sum(axis=1)
            smaller = sizes.sum(axis=1) - sizes.max(axis=1)
            shares[each] = smaller / max(smaller.sum(), 1e-9)
        return shares

    def _gaps(self, outputs: Outputs, requirement: Requirement) -> np.ndarray:
        """(1 + draws, rates): each rate's widest gap."""
        sample = replace(self.development.judges.sample(outputs, requirement), clusters=self._units)
        counts, totals = resampled(sample.tallies(requirement.measure), self._weights)
        return widest_gaps(counts, totals, sample.contrast(requirement.measure))

    def _sample(self, outputs: Outputs) -> Sample:
        return self.development.judges.sample(outputs, self.development.requirements[0])

    @cached_property
    def _submitted(self) -> Sample:
        return self._sample(self.development.submitted.outputs)

    @cached_property
    def _outcomes_mislead(self) -> bool:
        """Whether the known outcomes say nothing of what a change does to the other cases."""
        return bool((self._submitted.labels == NONE).all()) or follow_decision(self._submitted)

    def _costs_accuracy(self, outputs: Outputs, budget: float) -> str | None:
        before = self._submitted
        after = self._sample(outputs)
        if self._outcomes_mislead:
            unchecked = (before.decisions != after.decisions) & (before.labels == NONE)
            if (share := np.average(unchecked, weights=before.weights)) > budget:
                return (
                    f"It changes {share:.1%} of decisions where no outcome is known, so its cost in"
                    " accuracy cannot be checked."
                )
        return _lost(before.accuracy, after.accuracy, budget, "accuracy")

    @cached_property
    def _skills(self) -> tuple[float | None, float | None]:
        known = self._submitted.labelled()
        return ranking.balanced_accuracy(known), ranking.auc(known)

    def _costs_usefulness(self, outputs: Outputs) -> str | None:
        budget = self.development.spec.remedies.max_usefulness_loss
        known = self._sample(outputs).labelled()
        balanced, auc = self._skills
        if lost := _lost(balanced, ranking.balanced_accuracy(known), budget, "balanced accuracy"):
            return lost
        if outputs.probabilities is self.development.submitted.outputs.probabilities:
            return None
        return _lost(auc, ranking.auc(known), budget, "AUC")


def _lost(before: float | None, after: float | None, budget: float, what: str) -> str | None:
    if before is None or after is None or before - after <= budget + ROUNDING:
        return None
    return (
        f"It loses {100 * (before - after):.1f} points of {what} in validation, and"
        f" {100 * budget:g} may be lost."
    )


class Limited(Protocol):
    """A requirement of any task, which names itself when printed."""

    @property
    def allowed_gap(self) -> float: ...

    @property
    def criterion(self) -> Criterion: ...


def breaks(requirement: Limited, was: np.ndarray, now: np.ndarray) -> str | None:
    """Why a change in one requirement's worst gap rules a candidate out, if it does."""
    if np.isnan(was[0]):
        return None
    if np.isnan(now[0]):
        return f"It leaves {requirement} undefined."
    allowed = requirement.allowed_gap + ROUNDING
    moves = _moves(requirement.criterion, was[0], now[0])
    if was[0] > allowed:
        worsens = now[0] - was[0] > MARGIN * noise(now - was)
        return (
            f"It clearly worsens {requirement}, already past its tolerance: {moves}."
            if worsens
            else None
        )
    if now[0] > allowed:
        return f"It pushes {requirement} past its tolerance: {moves}."
    if (now[1:] > np.fmax(was[1:], allowed)).mean() > MOST_RISK:
        return f"It may well push {requirement} past its tolerance: {moves}."
    return None


def _moves(criterion: Criterion, was: float, now: float) -> str:
    if criterion.measure.is_ratio:
        return f"from {1 - was:.3f} to {1 - now:.3f} in validation"
    return f"from {100 * was:.1f} to {100 * now:.1f} points in validation"
