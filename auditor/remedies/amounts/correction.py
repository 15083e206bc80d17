"""A correction for each group: one sum or one factor, for every member's amount."""

import warnings
from dataclasses import dataclass

import numpy as np

from auditor.measures.amounts import AMOUNT, BIAS_GAP, MEAN_GAP
from auditor.remedies.amounts.moving import Move
from auditor.remedies.amounts.remedy import AmountRemedy
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes.cutoffs import may_read
from auditor.results.record import Skipped
from auditor.spec.schema import Spec
from auditor.statistics.mean_estimator import MeanEstimator
from auditor.statistics.rows import Rows
from auditor.tables.column import same_value
from auditor.tasks.amounts.system import amounts_of, giving
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System
from auditor.tasks.requirement import Requirement

SHARES = (0.5, 0.75, 1.0)
MOST_DESCRIBED = 4


class Corrections(Candidate[System]):
    """What is `added` to each group's mean, and the `moves` that do so, if not just that sum.

    A case whose group is not listed keeps its amount.
    """

    added: dict[str, float]
    moves: dict[str, Move] = {}

    @property
    def every_move(self) -> dict[str, Move]:
        return {name: Move(plus=value) for name, value in self.added.items()} | self.moves

    def apply(self, system: System) -> System:
        grouping = next(each for each in system.groupings if each.by == self.groups[0].by)
        names = list(self.added) if self.groups[0].protected else grouping.names
        saved = {same_value(name): move for name, move in self.every_move.items()}
        if unseen := [name for name in names if same_value(name) not in saved]:
            warnings.warn(
                f"The remedy has no correction for {', '.join(unseen[:8])}.", stacklevel=1
            )
        amounts = amounts_of(system).copy()
        for code, name in enumerate(names):
            members = grouping.codes == code
            amounts[members] = saved.get(same_value(name), Move()).of(amounts[members])
        return giving(system, amounts)

    def describe(self, changed: System) -> str:
        group = self.groups[0]
        moves = [
            f"{move.in_words} for {changed.nouns.members(group.by, group.threshold, name)}"
            for name, move in self.every_move.items()
            if move.in_words
        ]
        rest = f", with {len(moves) - MOST_DESCRIBED} more" if len(moves) > MOST_DESCRIBED else ""
        return f"Keep the model, and {' and '.join(moves[:MOST_DESCRIBED]) or 'add nothing'}{rest}."


@dataclass(frozen=True, eq=False)
class GroupMeans:
    """Each group's mean amount or error, and whether the group is `large` enough to move."""

    means: np.ndarray
    sizes: np.ndarray
    large: np.ndarray

    @property
    def overall(self) -> float:
        return float(np.average(self.means[self.large], weights=self.sizes[self.large]))

    def shortfalls(self, aim: float) -> np.ndarray:
        """Returns what would bring each large group's mean to this one."""
        return np.where(self.large, aim - self.means, 0)


def group_means(rows: Rows, requirement: Requirement) -> GroupMeans | None:
    """Returns the means that a correction levels, or None if no two groups can be compared."""
    compared = MeanEstimator(rows, BIAS_GAP if requirement.measure.needs_outcomes else MEAN_GAP)
    if not compared.pairs:
        return None
    (fitted,) = compared.fitted.values()
    return GroupMeans(fitted.estimates[-1].means, fitted.sizes, ~compared.small[0])


class Correction(AmountRemedy):
    name = "group_correction"
    title = "Correct each group’s amounts"
    candidate = Corrections

    def by_default(self, spec: Spec) -> bool:
        return super().by_default(spec) and any(may_read(group, spec) for group in spec.groups)

    def propose(self, system: System, development: Development) -> Proposal[System] | Skipped:
        target = development.targets[0]
        grouping = target.grouping
        group = development.spec.groups[system.groupings.index(grouping)]
        if not may_read(group, development.spec):
            return Skipped(
                reason="it would read an attribute that is estimated, or that it may not"
            )
        if grouping.threshold is not None:  # new data has another median
            group = group.model_copy(update={"threshold": grouping.threshold, "quantile": None})
        sample = development.validation.rows(system.outputs, target)
        if (found := group_means(sample, target)) is None:
            return Skipped(reason="the validation cases show too little of each group")
        aims = [found.overall]
        if side := sample.worse_side(AMOUNT):  # first, all are brought to the best-served group
            means = found.means[found.large]
            aims.insert(0, means.max() if side == "low" else means.min())
        cases = development.validation
        given = amounts_of(system)[cases.nodes]
        candidates: list[Candidate[System]] = []
        for rank, aim in enumerate(aims):
            for share in SHARES:
                added = [float(f"{value:.3g}") for value in share * found.shortfalls(aim)]
                own = dict(zip(grouping.names, added, strict=True))
                moves = {
                    name: Move.by(own[name], given[members], cases.weight[members])
                    for code, name in enumerate(grouping.names)
                    for members in [grouping.codes[cases.nodes] == code]
                }
                about = {"name": f"{share:.0%}", "size": rank + share, "groups": [group]}
                candidates.append(Corrections(**about, added=own, moves=moves))
        return Proposal(candidates)
