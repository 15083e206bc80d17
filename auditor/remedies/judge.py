"""How a candidate fares on the development cases, which only put the finalists in order."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, Literal, cast

import numpy as np

from auditor.remedies.candidate import Candidate
from auditor.results.remedies import Objection
from auditor.statistics.estimator import DRAWS, Estimator
from auditor.tasks.cases import Cases, SystemT
from auditor.tasks.development import DevelopmentT
from auditor.tasks.requirement import Requirement

MARGIN = 1.28  # standard errors, which leave one chance in ten on one side
AIM = 2.5  # standard errors inside a tolerance: about the test’s own margin
SPARE = 0.01  # of a budget: about the error of the estimate that is held to it
ROUNDING = 1e-12
USUAL_TOLERANCE = 0.1  # a gain that is no share is put on the scale where its tolerance is this


@dataclass(frozen=True, eq=False)
class Trial(Generic[SystemT]):
    """How a candidate fares. Each array holds an estimate, then its value in each resample.

    `gain` is how far the targeted gaps fall, each rate weighing as its cases do. `widening` is the
    change in each requirement's worst gap. `merit` is what is compared, within `tie`.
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
    gap: float | None = None  # what is left of the first target's
    cut: float = 1  # the share of the aim's gap that goes
    is_safe: bool = False  # whether it keeps so far inside the budget that the test should agree
    settles: bool = False  # whether it should be shown to bring every criterion within tolerance
    is_trivial: bool = False  # whether it gives nearly everybody one answer
    cost: float = 0  # of its errors


def noise(values: np.ndarray) -> float:
    """Returns the standard error of an estimate that is followed by its resamples."""
    drawn = values[1:][np.isfinite(values[1:])]
    return float(drawn.std()) if len(drawn) else 0


def breaks(requirement: Requirement, was: np.ndarray, now: np.ndarray) -> Objection | None:
    """Returns how a candidate pushes a requirement past its tolerance, if it seems to."""
    if np.isnan(was[0]):
        return None
    if np.isnan(now[0]):
        return Objection(kind="undefined", about=requirement.matter)
    allowed = requirement.allowed_gap + ROUNDING
    if now[0] <= allowed or now[0] - was[0] <= MARGIN * noise(now - was):
        return None
    kind: Literal["worsens", "pushes"] = "worsens" if was[0] > allowed else "pushes"
    return Objection(kind=kind, about=requirement.matter, before=was[0], after=now[0])


@dataclass(frozen=True, eq=False)
class Start:
    """Some cases, a requirement on them, and the outputs that a change is compared with."""

    cases: Cases
    requirement: Requirement
    outputs: Any


@dataclass(frozen=True, eq=False)
class Judge(ABC, Generic[SystemT, DevelopmentT]):
    """Compares systems with the submitted one, all under the same resamples.

    A task adds only how its quality is lost, within a remedy's `budget`, and what else it watches.
    """

    development: DevelopmentT
    budget: float
    spare: float = 0  # what is kept back of any other budget

    @abstractmethod
    def over_budget(self, start: Start, outputs: Any) -> Objection | None:
        """Returns how some outputs lose more quality than is allowed, by its estimate."""

    def loses_use(self, start: Start, outputs: Any) -> Objection | None:
        """Returns how they are of less use in some other way, if they are."""
        return None

    @abstractmethod
    def cost(self, judged: SystemT) -> float:
        """Returns the cost of a system's errors, by which the cheapest candidate is found."""

    def lift(self, judged: SystemT) -> np.ndarray | None:
        """Returns the rise in quality, above all for the worse-served, then in each resample."""
        return None

    def harms(self, judged: SystemT) -> Objection | None:
        """Returns a side effect that the test would probably find serious."""
        return None

    def is_trivial(self, judged: SystemT) -> bool:
        """Returns whether it gives nearly everybody one answer, which closes any gap."""
        return False

    def trial(self, candidate: Candidate[SystemT]) -> Trial[SystemT]:
        """Applies the candidate, and measures what it gains and what rules it out."""
        development = self.development
        system = candidate.apply(self.submitted)
        judged = candidate.as_judged(self.submitted, system)
        gain = np.zeros(DRAWS + 1)
        widening = []
        left = {}
        settled = []
        over_budget = self.over_budget(self.start, judged.outputs)
        objections = [over_budget, self.loses_use(self.start, judged.outputs)]
        for each in development.requirements:
            before, after = self.gaps_before(each), self.gaps(judged, each)
            if each in development.targets:
                gain += np.nan_to_num(before - after) @ self._rate_weights[each]
            was, now = (np.fmax.reduce(gaps, axis=1) for gaps in (before, after))
            left[each] = now[0]
            widening.append(now - was)
            objections.append(breaks(each, was, now))
            margin = AIM * noise(now) * (each in development.targets)
            settled.append(not now[0] + margin > each.allowed_gap)
        target, aim = development.targets[0], development.aim
        trial = Trial(
            candidate=candidate,
            system=system,
            gain=gain,
            objection=next(filter(None, objections), None),
            merit=gain,
            size=candidate.size,
            widening=widening,
            over_budget=over_budget,
            gap=None if np.isnan(left[target]) else float(left[target]),
            cut=float(np.nan_to_num(1 - left[aim] / max(development.gap(aim), ROUNDING))),
            settles=all(settled),
            is_trivial=self.is_trivial(judged),
            cost=self.cost(judged),
        )
        if not trial.objection and gain[0] > 0:
            trial = replace(trial, objection=self._levels_down(judged) or self.harms(judged))
        if trial.objection:  # it is ranked against no other, so no more is measured
            return trial
        lift = self.lift(judged)
        merit = gain if lift is None else gain + lift
        return replace(trial, merit=merit, is_safe=self._is_safe(judged))

    def _is_safe(self, judged: SystemT) -> bool:
        wary = replace(self, budget=self.budget - SPARE, spare=SPARE)
        checks = (wary.over_budget, wary.loses_use)
        return not any(check(self.start, judged.outputs) for check in checks)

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
    def start(self) -> Start:
        development = self.development
        return Start(development.validation, development.requirements[0], self.submitted.outputs)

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
