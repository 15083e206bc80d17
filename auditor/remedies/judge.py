"""The one way to judge a candidate on the development cases, for every task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Generic, cast

import numpy as np

from auditor.remedies.candidate import Candidate
from auditor.results.remedies import Objection
from auditor.statistics.estimator import DRAWS, Estimator
from auditor.tasks.cases import SystemT
from auditor.tasks.development import DevelopmentT
from auditor.tasks.requirement import Requirement

MARGIN = 1.28  # standard errors, which leave one chance in ten on one side
MOST_RISK = 0.15  # of resamples in which a criterion is worse, and past its tolerance
ROUNDING = 1e-12
USUAL_TOLERANCE = 0.1  # a gain that is no share is put on the scale where its tolerance is this


@dataclass(frozen=True, eq=False)
class Trial(Generic[SystemT]):
    """How a candidate fares. Each array holds an estimate, then its value in each resample.

    `gain` is how far the targeted gaps fall, each rate weighing as its cases do. `widening` is the
    change in each requirement's worst gap. `merit` is what is compared, within `tie` or its noise.
    """

    candidate: Candidate[SystemT]
    system: SystemT
    gain: np.ndarray
    objection: Objection | None
    merit: np.ndarray
    size: float
    widening: list[np.ndarray]
    over_budget: Objection | None = None
    tie: float = 0
    lift: np.ndarray | None = None  # the rise in quality for the worse-served group
    gap: float | None = None  # what is left of the first target's
    halves: bool = False  # whether that is at most half
    cost: float = 0  # of its errors

    @property
    def narrows_clearly(self) -> bool:
        return bool(self.gain[0] > MARGIN * noise(self.gain))


def noise(values: np.ndarray) -> float:
    """Returns the standard error of an estimate that is followed by its resamples."""
    drawn = values[1:][np.isfinite(values[1:])]
    return float(drawn.std()) if len(drawn) else 0


def breaks(
    requirement: Requirement, was: np.ndarray, now: np.ndarray, *, traded: bool = False
) -> Objection | None:
    """Returns why a change in one requirement's worst gap rules a candidate out, if it does."""
    if np.isnan(was[0]):
        return None
    if np.isnan(now[0]):
        return Objection(kind="undefined", about=requirement.matter)
    allowed = requirement.allowed_gap + ROUNDING
    if was[0] > allowed:
        kind = "worsens" if now[0] - was[0] > MARGIN * noise(now - was) else None
        is_risky = (now[1:] > was[1:] + ROUNDING).mean() > MOST_RISK
        if not kind and is_risky and traded:
            kind = "may_worsen"
    elif now[0] > allowed:
        kind = "pushes"
    else:
        kind = "may_push" if (now[1:] > np.fmax(was[1:], allowed)).mean() > MOST_RISK else None
    if kind is None:
        return None
    return Objection(kind=kind, about=requirement.matter, before=was[0], after=now[0])


@dataclass(frozen=True, eq=False)
class Judge(ABC, Generic[SystemT, DevelopmentT]):
    """Compares systems with the submitted one, all under the same resamples.

    A task adds only how its quality is lost, within a remedy's `budget`, and what else it watches.
    """

    development: DevelopmentT
    budget: float

    @abstractmethod
    def loses(self, was: float | None, now: float | None) -> Objection | None:
        """Returns how a change in quality is over the budget, if it is."""

    def unchecked(self, judged: SystemT) -> Objection | None:
        """Returns how a system changes more than the budget where no outcome shows the cost."""
        return None

    @abstractmethod
    def cost(self, judged: SystemT) -> float:
        """Returns the cost of a system's errors, by which the cheapest candidate is found."""

    def loses_use(self, judged: SystemT) -> Objection | None:
        """Returns how it is of less use in some other way, if it is."""
        return None

    def lift(self, judged: SystemT) -> np.ndarray | None:
        """Returns the rise in quality for the worse-served group, then in each resample."""
        return None

    def last_objection(self, trial: Trial[SystemT], judged: SystemT) -> Objection | None:
        """Returns what rules out a candidate that narrows the gap and passes every other check."""
        return None

    def is_traded(self, requirement: Requirement) -> bool:
        """Returns whether narrowing the targeted gap is likely to widen this one."""
        return False

    def trial(self, candidate: Candidate[SystemT]) -> Trial[SystemT]:
        """Applies the candidate, and measures what it gains and what rules it out."""
        development = self.development
        system = candidate.apply(self.submitted)
        judged = candidate.as_judged(self.submitted, system)
        gain = np.zeros(DRAWS + 1)
        widening = []
        left = {}
        quality = development.validation.quality(judged.outputs)
        over_budget = self.unchecked(judged) or self.loses(self._quality_before, quality)
        objections = [over_budget, self.loses_use(judged)]
        for each in development.requirements:
            before, after = self.gaps_before(each), self.gaps(judged, each)
            if each in development.targets:
                gain += np.nan_to_num(before - after) @ self._rate_weights[each]
            was, now = (np.fmax.reduce(gaps, axis=1) for gaps in (before, after))
            left[each] = now[0]
            widening.append(now - was)
            objections.append(breaks(each, was, now, traded=self.is_traded(each)))
        target = development.targets[0]
        lift = self.lift(judged)
        trial = Trial(
            candidate=candidate,
            system=system,
            gain=gain,
            objection=next(filter(None, objections), None),
            merit=gain if lift is None else gain + lift,
            size=candidate.size,
            widening=widening,
            over_budget=over_budget,
            lift=lift,
            gap=None if np.isnan(left[target]) else float(left[target]),
            halves=bool(left[target] <= development.gap(target) / 2),
            cost=self.cost(judged),
        )
        if trial.objection or gain[0] <= 0 or not development.past_tolerance:
            return trial
        objection = self._levels_down(judged) or self.last_objection(trial, judged)
        return replace(trial, objection=objection)

    @property
    def submitted(self) -> SystemT:
        return cast(SystemT, self.development.submitted)

    def _estimator(self, system: SystemT, requirement: Requirement) -> Estimator:
        return self.development.validation.estimator(system.outputs, requirement)

    def gaps(self, system: SystemT, requirement: Requirement) -> np.ndarray:
        """Returns (1 + draws, rates): each rate's widest gap."""
        return self._estimator(system, requirement).resampled(self.development.seed)

    def gaps_before(self, requirement: Requirement) -> np.ndarray:
        """Returns the same for the submitted system."""
        if requirement not in self._known:
            self._known[requirement] = self.gaps(self.submitted, requirement)
        return self._known[requirement]

    @cached_property
    def _quality_before(self) -> float | None:
        return self.development.validation.quality(self.submitted.outputs)

    @cached_property
    def _known(self) -> dict[Requirement, np.ndarray]:
        return {}

    @cached_property
    def _targeted(self) -> dict[Requirement, Estimator]:
        return {each: self._estimator(self.submitted, each) for each in self.development.targets}

    @cached_property
    def _rate_weights(self) -> dict[Requirement, np.ndarray]:
        """Each rate weighs as the cases outside its largest group, which limit what is known."""
        weights = {}
        for each, estimator in self._targeted.items():
            sizes = estimator.sizes * ~estimator.small
            smaller = sizes.sum(axis=1) - sizes.max(axis=1)
            scale = 1 if each.measure.unit == "share" else USUAL_TOLERANCE / each.allowed_gap
            weights[each] = scale * smaller / max(smaller.sum(), 1e-9)
        return weights

    def _levels_down(self, judged: SystemT) -> Objection | None:
        """Rules out a narrower gap from which no worse-served group gains anything."""
        for target, before in self._targeted.items():
            sides = [before.rows.worse_side(rate.kind) for rate in before.rates]
            if None in sides or target.measure.within == "score":
                return None  # nobody can say which way is up
            group = self.development.worse_served(target)
            after = self._estimator(judged, target)
            rises = [
                (after.plain_mean(at, group) - before.plain_mean(at, group))
                * (1 if side == "low" else -1)
                for at, side in enumerate(sides)
            ]
            if np.nansum(self._rate_weights[target] * rises) > ROUNDING:
                return None
        return Objection(kind="levels_down", about=self.development.targets[0].matter)
