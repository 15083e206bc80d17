"""A correction for each group: one sum or one factor, for every member's amount."""

import warnings

import numpy as np

from auditor.measures.amounts import AMOUNT, BIAS_GAP, MEAN_GAP
from auditor.remedies.amounts.moving import Move
from auditor.remedies.amounts.remedy import AmountRemedy
from auditor.remedies.candidate import Candidate, Proposal
from auditor.remedies.nodes.cutoffs import may_read
from auditor.results.record import Skipped
from auditor.spec.schema import Spec
from auditor.statistics.mean_estimator import MeanEstimator
from auditor.tables.column import same_value
from auditor.tasks.amounts.system import amounts_of, giving
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System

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


class Correction(AmountRemedy):
    name = "group_correction"
    title = "A correction for each group"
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
        compared = MeanEstimator(sample, BIAS_GAP if target.measure.needs_outcomes else MEAN_GAP)
        if not compared.pairs:
            return Skipped(reason="the validation cases show too little of each group")
        (fitted,) = compared.fitted.values()
        means = fitted.estimates[-1].means
        large = ~compared.small[0]
        aims = [np.average(means[large], weights=fitted.sizes[large])]
        if side := sample.worse_side(AMOUNT):  # first, all are brought to the best-served group
            aims.insert(0, means[large].max() if side == "low" else means[large].min())
        cases = development.validation
        given = amounts_of(system)[cases.nodes]
        candidates: list[Candidate[System]] = []
        for rank, aim in enumerate(aims):
            for share in SHARES:
                added = [float(f"{value:.3g}") for value in share * (aim - means) * large]
                own = dict(zip(grouping.names, added, strict=True))
                moves = {
                    name: Move.by(own[name], given[members], cases.weight[members])
                    for code, name in enumerate(grouping.names)
                    for members in [grouping.codes[cases.nodes] == code]
                }
                about = {"name": f"{share:.0%}", "size": rank + share, "groups": [group]}
                candidates.append(Corrections(**about, added=own, moves=moves))
        return Proposal(candidates)
