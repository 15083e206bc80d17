"""How a change of amounts fares on the validation cases."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.measures.measure import RateOf
from auditor.models.model import Outputs
from auditor.remedies.candidate import Candidate
from auditor.remedies.trial import ROUNDING, Trial, breaks
from auditor.results.remedies import Objection
from auditor.statistics.mean_comparisons import MeanComparisons
from auditor.statistics.pairs import widest_gaps
from auditor.tasks.amounts.usefulness import errors_of, mean_error
from auditor.tasks.nodes.cohort import Requirement
from auditor.tasks.nodes.development import Development

DRAWS = 300
MOST_UNITS = 200
USUAL_TOLERANCE = 0.1  # gains are put on the scale where each tolerance is this


@dataclass(frozen=True, eq=False)
class AmountValidator:
    """Compares systems with the submitted one. Resamples are to first order, from influences."""

    development: Development

    def trial(self, candidate: Candidate, budget: float) -> Trial:
        development = self.development
        system = candidate.apply(development.submitted)
        outputs = candidate.as_judged(development.submitted, system).outputs
        gain = np.zeros(DRAWS + 1)
        after = {each: self._gaps(outputs, each) for each in development.requirements}
        for each in development.targets:
            gain += (
                np.nan_to_num(self._before[each] - after[each]) * USUAL_TOLERANCE / each.allowed_gap
            )
        over_budget = self._costs_error(outputs, budget)
        broken = (breaks(each, self._before[each], now) for each, now in after.items())
        objection = next(filter(None, [over_budget, *broken]), None)
        target = development.targets[0]
        if objection is None and gain[0] > 0 and not self._helps_worse_served(outputs, target):
            objection = Objection(kind="levels_down", about=target.matter)
        lift = self._lift(outputs, target)
        return Trial(
            candidate=candidate,
            system=system,
            gain=gain,
            objection=objection,
            merit=gain if lift is None else gain + lift,
            size=candidate.size,
            widening=[now - self._before[each] for each, now in after.items()],
            over_budget=over_budget,
            lift=lift,
        )

    @cached_property
    def _extra_draws(self) -> np.ndarray:
        """(1 + draws, units): how many times more than once each unit is drawn."""
        random = np.random.default_rng(self.development.seed)
        drawn = random.multinomial(MOST_UNITS, np.full(MOST_UNITS, 1 / MOST_UNITS), DRAWS)
        return np.vstack([np.zeros(MOST_UNITS), drawn - 1])

    def _resampled(self, influence: np.ndarray, clusters: np.ndarray) -> np.ndarray:
        return self._extra_draws @ np.bincount(clusters % MOST_UNITS, influence, MOST_UNITS)

    @cached_property
    def _before(self) -> dict[Requirement, np.ndarray]:
        outputs = self.development.submitted.outputs
        return {each: self._gaps(outputs, each) for each in self.development.requirements}

    def _compared(self, outputs: Outputs, requirement: Requirement) -> MeanComparisons:
        return MeanComparisons(
            self.development.validation.sample(outputs, requirement), requirement.measure
        )

    def _gaps(self, outputs: Outputs, requirement: Requirement) -> np.ndarray:
        compared = self._compared(outputs, requirement)
        if not compared.fitted:
            return np.full(DRAWS + 1, np.nan)
        (fitted,) = compared.fitted
        own = fitted.estimates[-1]
        means = own.means + np.transpose(
            [self._resampled(each, fitted.people.clusters) for each in own.influence.T]
        )
        large = np.broadcast_to(~fitted.small, means.shape)[:, None] * 1.0
        contrast = compared.sample.unadjusted().contrast(requirement.measure)
        gaps = widest_gaps(means[:, None] * large, large, contrast)
        return (
            gaps / max(fitted.deviation, ROUNDING)
            if requirement.measure.unit == "deviation"
            else gaps
        )

    def _costs_error(self, outputs: Outputs, budget: float) -> Objection | None:
        cases = self.development.validation
        before = self.development.submitted.outputs
        was, now = (mean_error(cases, each) for each in (before, outputs))
        if was is None or now is None:  # no true amounts, so the move itself must be small
            given = before.scores[cases.nodes, 0]
            moved = np.abs(outputs.scores[cases.nodes, 0] - given).mean() / max(
                np.abs(given).mean(), ROUNDING
            )
            return Objection(kind="moves", after=moved, limit=budget) if moved > budget else None
        if now > (1 + budget) * was + ROUNDING:
            return Objection(kind="errs", before=was, after=now, limit=budget)
        return None

    def _helps_worse_served(self, outputs: Outputs, target: Requirement) -> bool:
        samples = [
            self.development.validation.sample(o, target)
            for o in (self.development.submitted.outputs, outputs)
        ]
        rate = RateOf(target.measure.kinds[0])
        if (side := samples[0].worse_side(rate.kind)) is None:
            return True
        was, now = (each.rate_in(rate, self.development.worse_served(target)) for each in samples)
        return now > was if side == "low" else now < was

    def _lift(self, outputs: Outputs, target: Requirement) -> np.ndarray | None:
        """The share of the worse-served group's errors that goes."""
        cases = self.development.validation
        own = cases.subset(
            target.grouping.codes[cases.nodes] == self.development.worse_served(target)
        )
        known, before, shares = errors_of(own, self.development.submitted.outputs)
        if len(known) < 2 or not before.any():
            return None
        falls = (np.abs(before) - np.abs(errors_of(own, outputs)[1])) / (shares @ np.abs(before))
        return shares @ falls + self._resampled(shares * (falls - shares @ falls), known.clusters)
