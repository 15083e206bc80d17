"""How a candidate fares on the validation nodes."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from auditor.codes import NONE
from auditor.graph.graph import TRAIN
from auditor.measures.classification import ACCURACY
from auditor.measures.measure import RateOf
from auditor.models.model import Outputs
from auditor.remedies.candidate import Candidate
from auditor.remedies.nodes.watched import (
    SERIOUS_ACCURACY_LOSS,
    isolates_many,
    newly_isolated,
    watched,
)
from auditor.remedies.trial import MARGIN, ROUNDING, Trial, breaks, noise
from auditor.results.remedies import Objection
from auditor.statistics import ranking
from auditor.statistics.intervals import Z
from auditor.statistics.missing import follow_decision
from auditor.statistics.paired import resampled
from auditor.statistics.pairs import Contrast, widest_gaps
from auditor.statistics.sample import Sample
from auditor.tasks.nodes.cohort import Requirement
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System

DRAWS = 300
MOST_UNITS = 200
MOST_WIDENING = 0.035  # of a watched gap that is past its limit


@dataclass(frozen=True, eq=False)
class Validator:
    """Compares systems with the submitted one, all under the same resamples."""

    development: Development
    _known: dict[Requirement, np.ndarray] = field(default_factory=dict)

    def trial(self, candidate: Candidate, accuracy_budget: float) -> Trial:
        """Applies the candidate, and measures what it gains and what rules it out."""
        development = self.development
        system = candidate.apply(development.submitted)
        outputs = candidate.as_judged(development.submitted, system).outputs
        gain = np.zeros(DRAWS + 1)
        widening = []
        objections = []
        left = {}
        for requirement in development.requirements:
            before = self._before(requirement)
            after = self._gaps(outputs, requirement)
            if requirement in development.targets:
                gain += np.nan_to_num(before - after) @ self._shares[requirement]
            was, now = (np.fmax.reduce(gaps, axis=1) for gaps in (before, after))
            left[requirement] = now[0]
            widening.append(now - was)
            objections.append(breaks(requirement, was, now, traded=requirement in self._traded))
        over_budget = self._costs_accuracy(outputs, accuracy_budget)
        objections = [over_budget, self._costs_usefulness(outputs), *objections]
        objection = next(filter(None, objections), None)
        if objection is None and gain[0] > 0 and development.past_tolerance:
            objection = self._levels_down(outputs) or self._side_effect(candidate, system, outputs)
        target = development.targets[0]
        lift = None if self._outcomes_mislead else self._lifts(outputs, target)
        lift = None if lift is None else lift[:, development.worse_served(target)]
        return Trial(
            candidate=candidate,
            system=system,
            gain=gain,
            objection=objection,
            merit=gain if lift is None else gain + lift,
            size=candidate.size,
            widening=widening,
            over_budget=over_budget,
            lift=lift,
            gap=None if np.isnan(left[target]) else float(left[target]),
            halves=bool(left[target] <= development.gap(target) / 2),
            cost=float(development.validation.costs(outputs).sum()),
        )

    def _lifts(self, outputs: Outputs, requirement: Requirement) -> np.ndarray:
        """(1 + draws, groups): the change in each group's accuracy."""
        rate = RateOf(ACCURACY)
        before, after = (
            self._in_units(each, requirement).tally(rate)
            for each in (self.development.submitted.outputs, outputs)
        )
        changes, totals = resampled(np.stack([after[0] - before[0], before[1]]), self._weights)
        return (changes / np.maximum(totals, ROUNDING))[:, 0]

    def _levels_down(self, outputs: Outputs) -> Objection | None:
        """Rules out a narrower gap from which no worse-served group gains anything."""
        development = self.development
        gains = []
        for target in development.targets:
            group = development.worse_served(target)
            samples = [self._in_units(o, target) for o in (development.submitted.outputs, outputs)]
            gained = []
            for rate, share in zip(
                samples[0].rates(target.measure), self._shares[target], strict=True
            ):
                if (
                    side := samples[0].worse_side(rate.kind)
                ) is None or target.measure.within == "score":
                    return None  # nobody can say which way is up
                was, now = (each.rate_in(rate, group) for each in samples)
                gained.append(share * (now - was) * (1 if side == "low" else -1))
            gains.append(np.nansum(gained))
        if max(gains) > ROUNDING:
            return None
        return Objection(kind="levels_down", about=development.targets[0].matter)

    @cached_property
    def _watched(self) -> list[Requirement]:
        development = self.development
        favourable = development.validation.favourable
        found = watched(development.targets[0], development.requirements, favourable)
        accepted = development.spec.remedies.accept
        return [each for each in found if each.measure.name not in accepted]

    def _side_effect(
        self, candidate: Candidate, system: System, outputs: Outputs
    ) -> Objection | None:
        """The first that looks serious and is not accepted. It takes less proof than the report."""
        development = self.development
        same_scores = outputs.probabilities is development.submitted.outputs.probabilities
        for each in self._watched:
            if each.measure.within == "score" and same_scores:
                continue
            pair = (self._before(each), self._gaps(outputs, each))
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
        self, candidate: Candidate, system: System, criterion: Requirement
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
        elif development.submitted.submitted.model and development.sampled is None:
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

    def _before(self, requirement: Requirement) -> np.ndarray:
        if requirement not in self._known:
            self._known[requirement] = self._gaps(self.development.submitted.outputs, requirement)
        return self._known[requirement]

    @cached_property
    def _traded(self) -> list[Requirement]:
        """With two outcomes, one grouping's criteria that are past tolerance, if it has several."""
        development = self.development
        grouping = development.targets[0].grouping
        past = [each for each in development.past_tolerance if each.grouping is grouping]
        return past if len(past) > 1 and len(development.known.classes) == 2 else []

    def _in_units(self, outputs: Outputs, requirement: Requirement) -> Sample:
        sample = self.development.validation.sample(outputs, requirement)
        return replace(sample, clusters=self._units)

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
        sample = self._in_units(outputs, requirement)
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
