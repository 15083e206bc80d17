"""The best that a cut-off for each group can do: the least cost at each gap, solved exactly."""

from dataclasses import dataclass, replace

import numpy as np

from auditor.codes import NONE
from auditor.measures.measure import Measure, RateOf
from auditor.statistics.class_rows import ClassRows

MOST_CUTOFFS = 20_000  # for each group; of more, evenly spread ones are tried
MOST_PAIRED = 1_500
SLACK = 1e-12


@dataclass(frozen=True, eq=False)
class Ladder:
    """One group under each cut-off that it could have. The last gives the class to nobody."""

    cutoffs: np.ndarray
    costs: np.ndarray
    rates: np.ndarray
    thinned: bool


@dataclass(frozen=True)
class Solution:
    """`cutoffs` has one for each group that is compared, by its code."""

    gap: float
    cost: float
    cutoffs: dict[int, float]


def can_be_solved(sample: ClassRows, measure: Measure) -> bool:
    """Returns whether the criterion is one plain rate, of a model that cuts one score."""
    every_pair = sample.reference is None or len(sample.names) == 2
    plain = sample.strata is None and measure.within is None and every_pair
    scored = len(sample.classes) == 2 and sample.probabilities is not None
    return plain and scored and len(sample.rates(measure)) == 1


@dataclass(frozen=True, eq=False)
class CutoffProblem:
    """Cases get the class `scored` from their group's cut-off up. A wrong decision costs `stakes`.

    Those in no group, or in a small one, keep their decisions.
    """

    sample: ClassRows
    scored: int
    stakes: np.ndarray

    def _costs(self, decisions: np.ndarray | int) -> np.ndarray:
        labels = self.sample.labels
        return self.stakes * ((labels != decisions) & (labels != NONE))

    def ladders(self, rate: RateOf, groups: list[int], most: int = MOST_CUTOFFS) -> list[Ladder]:
        sample = self.sample
        assert sample.probabilities is not None
        weights = sample.weight
        sides = []
        for decision in (1 - self.scored, self.scored):
            counted, values = replace(sample, decisions=np.full(len(sample), decision)).terms(rate)
            sides.append(
                np.stack([self._costs(decision), weights * counted * values, weights * counted])
            )
        found = []
        for group in groups:
            own = sample.groups == group
            scores, place = np.unique(sample.probabilities[own, self.scored], return_inverse=True)
            below, above = (
                np.stack([np.append(0, np.bincount(place, row).cumsum()) for row in side[:, own]])
                for side in sides
            )
            kept = np.unique(
                np.linspace(0, len(scores), min(most, len(scores) + 1)).round().astype(int)
            )
            costs, counts, totals = (below + above[:, -1:] - above)[:, kept]
            rates = np.divide(counts, totals, out=np.full(len(kept), np.nan), where=totals > SLACK)
            cutoffs = np.append(scores, np.inf)[kept]
            found.append(Ladder(cutoffs, costs, rates, len(kept) <= len(scores)))
        return found

    def compared_groups(self, rate: RateOf) -> list[int]:
        return np.flatnonzero(~self.sample.small(rate)).tolist()

    def cost_of_others(self, groups: list[int]) -> float:
        others = ~np.isin(self.sample.groups, groups)
        return float(self._costs(self.sample.decisions)[others].sum())

    def solve(self, measure: Measure, gaps: list[float]) -> tuple[list[Solution], bool]:
        """Returns the cheapest cut-offs within each gap that any can meet, and if that is exact."""
        (rate,) = self.sample.rates(measure)
        groups = self.compared_groups(rate)
        if len(groups) < 2:
            return [], True
        ladders = self.ladders(rate, groups)
        searches = [_RangeMinimum(each) for each in ladders]
        lowest = np.unique(np.concatenate([each.rates for each in searches]))
        lowest = lowest[lowest > 0] if measure.is_ratio else lowest
        solutions = []
        for gap in gaps:
            highest = lowest / max(1 - gap, SLACK) if measure.is_ratio else lowest + gap
            total = sum(each.least(lowest, highest + SLACK) for each in searches)
            if not len(lowest) or np.isinf(np.min(total)):
                continue
            at = int(np.argmin(total))
            steps = [each.cheapest(lowest[at], highest[at] + SLACK) for each in searches]
            rates = [each.rates[step] for each, step in zip(ladders, steps, strict=True)]
            reached = 1 - min(rates) / max(rates) if measure.is_ratio else np.ptp(rates)
            cutoffs = {
                g: float(each.cutoffs[step])
                for g, each, step in zip(groups, ladders, steps, strict=True)
            }
            cost = float(np.min(total)) + self.cost_of_others(groups)
            solutions.append(Solution(float(reached), cost, cutoffs))
        return solutions, not any(each.thinned for each in ladders)

    def least_cost_of(self, limits: list[tuple[Measure, float]]) -> float | None:
        """Returns the least cost with every measure within its gap, for two groups.

        It is infinite if no cut-offs do that, and None if there are too many to try them all.
        """
        groups = self.compared_groups(self.sample.rates(limits[0][0])[0])
        if len(groups) != 2:
            return None
        holds: np.ndarray | bool = True
        for measure, gap in limits:
            first, second = self.ladders(self.sample.rates(measure)[0], groups, MOST_PAIRED)
            if first.thinned or second.thinned:
                return None
            low = np.minimum.outer(first.rates, second.rates)
            high = np.maximum.outer(first.rates, second.rates)
            holds = holds & (high - low <= (gap * high if measure.is_ratio else gap) + SLACK)
        costs = np.where(holds, np.add.outer(first.costs, second.costs), np.inf)
        return float(costs.min()) + self.cost_of_others(groups)


class _RangeMinimum:
    """A ladder's least cost among the rates in any range, from a table of runs of 2**k."""

    def __init__(self, ladder: Ladder) -> None:
        self._steps = np.argsort(ladder.rates)[: np.isfinite(ladder.rates).sum()]
        self.rates = ladder.rates[self._steps]
        runs = [np.append(ladder.costs[self._steps], np.inf)]
        while (width := 2 ** (len(runs) - 1)) < len(self.rates):
            runs.append(np.minimum(runs[-1], np.append(runs[-1][width:], np.full(width, np.inf))))
        self._runs = np.stack(runs)

    def _span(self, low: np.ndarray, high: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.searchsorted(self.rates, low), np.searchsorted(self.rates, high, side="right")

    def least(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        start, end = self._span(low, high)
        level = np.log2(np.maximum(end - start, 1)).astype(int)
        least = np.minimum(self._runs[level, start], self._runs[level, end - 2**level])
        return np.where(end > start, least, np.inf)

    def cheapest(self, low: np.ndarray, high: np.ndarray) -> int:
        start, end = self._span(low, high)
        return int(self._steps[start + self._runs[0, int(start) : int(end)].argmin()])
