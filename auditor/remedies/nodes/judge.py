"""What a classifier's candidates must keep: accuracy, usefulness, and no serious side effect."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from auditor.codes import NONE
from auditor.graph.graph import TRAIN
from auditor.measures.classification import ACCURACY
from auditor.measures.measure import RateOf
from auditor.models.model import Outputs
from auditor.remedies.candidate import Candidate
from auditor.remedies.judge import MARGIN, ROUNDING, Judge, Trial, noise
from auditor.remedies.nodes.watched import (
    SERIOUS_ACCURACY_LOSS,
    isolates_many,
    newly_isolated,
    watched,
)
from auditor.results.remedies import Objection
from auditor.statistics import ranking
from auditor.statistics.class_rows import ClassRows
from auditor.statistics.intervals import Z
from auditor.statistics.paired import resampled
from auditor.statistics.pairs import Contrast, widest_gaps
from auditor.statistics.rate_estimator import resamples
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

MOST_WIDENING = 0.035  # of a watched gap that is past its limit


class ClassJudge(Judge[System, Development]):
    """The budget is the accuracy that may be lost."""

    def cost(self, judged: System) -> float:
        return float(self.development.validation.costs(judged.outputs).sum())

    def lift(self, judged: System) -> np.ndarray | None:
        if self._outcomes_mislead:
            return None
        target = self.development.targets[0]
        return self._lifts(judged.outputs, target)[:, self.development.worse_served(target)]

    def _lifts(self, outputs: Outputs, requirement: Requirement) -> np.ndarray:
        """Returns (1 + draws, groups): the change in each group's accuracy."""
        cases = self.development.validation
        units, draws = self._resamples
        before, after = (
            replace(cases.class_rows(each, requirement), clusters=units).tally(RateOf(ACCURACY))
            for each in (self.submitted.outputs, outputs)
        )
        changes, totals = resampled(np.stack([after[0] - before[0], before[1]]), draws)
        return (changes / np.maximum(totals, ROUNDING))[:, 0]

    @cached_property
    def _resamples(self) -> tuple[np.ndarray, np.ndarray]:
        return resamples(self.development.validation.clusters, self.development.seed)

    def is_traded(self, requirement: Requirement) -> bool:
        """With two outcomes, one grouping's criteria that are past tolerance, if it has several."""
        development = self.development
        grouping = development.targets[0].grouping
        past = [each for each in development.past_tolerance if each.grouping is grouping]
        return requirement in past and len(past) > 1 and len(development.known.classes) == 2

    @cached_property
    def _watched(self) -> list[Requirement]:
        development = self.development
        favourable = development.validation.favourable
        found = watched(development.targets[0], development.requirements, favourable)
        accepted = development.spec.remedies.accept
        return [each for each in found if each.measure.name not in accepted]

    def last_objection(self, trial: Trial[System], judged: System) -> Objection | None:
        """Returns the first side effect that looks serious, with less proof than the report's."""
        development = self.development
        candidate, system, outputs = trial.candidate, trial.system, judged.outputs
        same_scores = outputs.probabilities is development.submitted.outputs.probabilities
        for each in self._watched:
            if each.measure.within == "score" and same_scores:
                continue
            pair = (self.gaps_before(each), self.gaps(judged, each))
            was, now = (np.fmax.reduce(gaps, axis=1) for gaps in pair)
            if now[0] <= each.allowed_gap:
                continue
            expected = self._expected_widening(candidate, system, each)
            margin = Z if expected is not None and candidate.recalibrates else MARGIN
            widens = (expected or 0) > MOST_WIDENING or now[0] - was[0] > margin * noise(now - was)
            if widens:
                return Objection(kind="side_effect", about=each.measure.name)
        target = development.targets[0]
        lifts = self._lifts(outputs, target).T
        found = {
            "accuracy": any(
                -own[0] > max(SERIOUS_ACCURACY_LOSS, MARGIN * noise(own)) for own in lifts
            ),
            "isolated": isolates_many(newly_isolated(development.submitted, system), target),
        }
        accepted = development.spec.remedies.accept
        serious = [name for name, holds in found.items() if holds and name not in accepted]
        return Objection(kind="side_effect", about=serious[0]) if serious else None

    def _expected_widening(
        self, candidate: Candidate[System], system: System, criterion: Requirement
    ) -> float | None:
        """The change in a gap by degree, with estimated chances in place of outcomes.

        That takes in every case that did not train, so it is far steadier than the validation
        cases' own figure. None for a criterion that it cannot be worked out for.
        """
        development = self.development
        favourable = development.validation.favourable
        grouping = criterion.grouping
        if grouping.by != ["degree"] or favourable is None or criterion.measure.within:
            return None
        nodes = np.flatnonzero((development.known.split != TRAIN) & (grouping.codes != NONE))
        if candidate.recalibrates:
            truly = np.nan_to_num(system.outputs.scores[nodes, favourable])
        elif development.submitted.model.predictor and development.sampled is None:
            truly = development.estimated_labels[nodes, favourable]
        else:
            return None
        (kind,) = criterion.measure.kinds
        gaps = []
        for each in (development.submitted, system):
            given = (each.outputs.decisions[nodes] == favourable).astype(float)
            counted = kind.counted(truly, given)
            counts, totals = (
                np.bincount(grouping.codes[nodes], weights)[None]
                for weights in (counted * kind.value(truly, given), counted)
            )
            gaps.append(widest_gaps(counts, totals, Contrast(criterion.measure.is_ratio)))
        return float(gaps[1] - gaps[0])

    def _rows(self, outputs: Outputs) -> ClassRows:
        return self.development.validation.class_rows(outputs, self.development.requirements[0])

    @cached_property
    def _before(self) -> ClassRows:
        return self._rows(self.development.submitted.outputs)

    @cached_property
    def _outcomes_mislead(self) -> bool:
        """Whether the known outcomes say nothing of what a change does to the other cases."""
        return bool((self._before.labels == NONE).all()) or self._before.outcomes_follow_decision

    def unchecked(self, judged: System) -> Objection | None:
        if not self._outcomes_mislead:
            return None
        before = self._before
        changed = before.decisions != self._rows(judged.outputs).decisions
        share = np.average(changed & ~before.has_outcome, weights=before.weights)
        return Objection(kind="unchecked", after=share) if share > self.budget else None

    def loses(self, was: float | None, now: float | None) -> Objection | None:
        return _lost(was, now, self.budget, "accuracy")

    @cached_property
    def _skills(self) -> tuple[float | None, float | None]:
        known = self._before.labelled()
        return ranking.balanced_accuracy(known), ranking.auc(known)

    def loses_use(self, judged: System) -> Objection | None:
        outputs = judged.outputs
        budget = self.development.spec.remedies.max_usefulness_loss
        known = self._rows(outputs).labelled()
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
