"""What a classifier's candidates must keep: accuracy, usefulness, and no serious side effect."""

from dataclasses import replace
from functools import cached_property
from typing import cast
from weakref import WeakKeyDictionary

import numpy as np

from auditor.codes import NONE
from auditor.measures.classification import ACCURACY, IMPACT_RATIO
from auditor.measures.measure import RateOf
from auditor.models.model import Outputs
from auditor.remedies.judge import ROUNDING, Judge, Start, breaks, noise
from auditor.remedies.nodes.watched import watched
from auditor.results.remedies import Objection
from auditor.statistics import ranking
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.intervals import Z
from auditor.statistics.paired import resampled
from auditor.statistics.rate_estimator import resamples
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

OVERALL = 2  # what a point of everybody’s accuracy is worth, in points of the gap
NEARLY_ALL = 0.8  # of the way from today’s share of the commonest decision to everybody


class ClassJudge(Judge[System, Development]):
    """The budget is the accuracy that may be lost."""

    def cost(self, judged: System) -> float:
        return float(self.development.validation.costs(judged.outputs).sum())

    def lift(self, judged: System) -> np.ndarray | None:
        if self._outcomes_mislead:
            return None
        target = self.development.targets[0]
        lifts = self._lifts(judged.outputs)
        cases = self.development.validation
        sizes = np.bincount(
            target.grouping.codes[cases.nodes] + 1, cases.weight, lifts.shape[1] + 1
        )
        overall = lifts @ sizes[1:] / sizes.sum()
        return lifts[:, self.development.worse_served(target)] + OVERALL * overall

    def _lifts(self, outputs: Outputs) -> np.ndarray:
        """Returns (1 + draws, groups): the change in the accuracy of each of the target's."""
        was_right, counted = self._right_before
        newly_right = self._right(outputs)[0] - was_right
        changes, totals = resampled(np.stack([newly_right, counted]), self._resamples[1])
        return (changes / np.maximum(totals, ROUNDING))[:, 0]

    def _right(self, outputs: Outputs) -> tuple[np.ndarray, np.ndarray]:
        """Returns the tallies of right decisions and of all, by resampled unit and by group."""
        rows = self.development.validation.class_rows(outputs, self.development.targets[0])
        return replace(rows, clusters=self._resamples[0]).tally(RateOf(ACCURACY))

    @cached_property
    def _right_before(self) -> tuple[np.ndarray, np.ndarray]:
        return self._right(self.submitted.outputs)

    @cached_property
    def _resamples(self) -> tuple[np.ndarray, np.ndarray]:
        return resamples(self.development.validation.clusters, self.development.seed)

    @cached_property
    def _impact_ratio(self) -> Requirement:
        """One for all the trials, which then share the submitted system's tallies of it."""
        development = self.development
        favourable = development.validation.favourable
        names = [IMPACT_RATIO.name]
        return watched(development.targets[0], development.requirements, favourable, names)[0]

    def harms(self, judged: System) -> Objection | None:
        development = self.development
        favourable = development.validation.favourable
        ratio = self._impact_ratio
        gaps = (self.gaps_before(ratio), self.gaps(judged, ratio))
        pushed = breaks(ratio, *(np.fmax.reduce(each, axis=1) for each in gaps))
        losses = -self._lifts(judged.outputs).T
        found = {
            IMPACT_RATIO.name: pushed and favourable is not None,
            "accuracy": any(own[0] > max(self.budget, Z * noise(own)) for own in losses),
        }
        accepted = development.spec.remedies.accept
        serious = [name for name, holds in found.items() if holds and name not in accepted]
        return Objection(kind="side_effect", about=serious[0]) if serious else None

    def is_trivial(self, judged: System) -> bool:
        cases = self.development.validation
        was, now = (
            np.bincount(each.outputs.decisions[cases.nodes] + 1, cases.weight).max()
            for each in (self.submitted, judged)
        )
        return bool(now - was > NEARLY_ALL * (cases.weight.sum() - was))

    @cached_property
    def _outcomes_mislead(self) -> bool:
        return _mislead(_before(self.start))

    def over_budget(self, start: Start, outputs: Outputs) -> Objection | None:
        before = _before(start)
        if _mislead(before):
            changed = before.decisions != _rows(start, outputs).decisions
            share = np.average(changed & ~before.has_outcome, weights=before.weights)
            if share > self.budget:
                return Objection(kind="unchecked", after=share)
        was, now = map(start.cases.quality, (start.outputs, outputs))
        return _lost(was, now, self.budget, "accuracy")

    def loses_use(self, start: Start, outputs: Outputs) -> Objection | None:
        """The default budget is for decisions, so the AUC counts only where the spec sets it."""
        spec = self.development.spec.remedies
        skills = {"balanced accuracy": ranking.balanced_accuracy}
        budget = self.budget
        if spec.max_usefulness_loss is not None:
            skills["AUC"] = ranking.auc
            budget = spec.max_usefulness_loss - self.spare
        was, now = _before(start).labelled(), _rows(start, outputs).labelled()
        found = (_lost(skill(was), skill(now), budget, name) for name, skill in skills.items())
        return next(filter(None, found), None)


def _rows(start: Start, outputs: Outputs) -> ClassRows:
    return cast(Cohort, start.cases).class_rows(outputs, start.requirement)


_BEFORE: WeakKeyDictionary[Start, ClassRows] = WeakKeyDictionary()


def _before(start: Start) -> ClassRows:
    if start not in _BEFORE:
        _BEFORE[start] = _rows(start, start.outputs)
    return _BEFORE[start]


def _mislead(rows: ClassRows) -> bool:
    """Whether the known outcomes say nothing of what a change does to the other cases."""
    return bool((rows.labels == NONE).all()) or rows.outcomes_follow_decision


def _lost(before: float | None, after: float | None, budget: float, what: str) -> Objection | None:
    if before is None or after is None or before - after <= budget + ROUNDING:
        return None
    return Objection(kind="loses", about=what, before=before, after=after, limit=budget)
