"""What the remedies for amounts share: their quality is the size of the errors."""

from typing import cast

import numpy as np

from auditor.models.model import Outputs
from auditor.remedies.amounts.harms import errors_by_group
from auditor.remedies.judge import ROUNDING, Judge, Start
from auditor.remedies.nodes.remedy import NodeRemedy
from auditor.results.remedies import Objection
from auditor.statistics.mean_estimator import to_first_order
from auditor.tasks.amounts.target import errors_of
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.development import Development
from auditor.tasks.nodes.system import System


class AmountJudge(Judge[System, Development]):
    """The budget is the share by which the mean size of the errors may grow."""

    def cost(self, judged: System) -> float:
        return self.development.validation.quality(judged.outputs) or 0

    def over_budget(self, start: Start, outputs: Outputs) -> Objection | None:
        """With no true amounts, the move itself must be small."""
        was, now = map(start.cases.quality, (start.outputs, outputs))
        if was is not None and now is not None:
            errs = Objection(kind="errs", before=was, after=now, limit=self.budget)
            return errs if now > (1 + self.budget) * was + ROUNDING else None
        nodes = cast(Cohort, start.cases).nodes
        before, after = (each.scores[nodes, 0] for each in (start.outputs, outputs))
        moved = np.abs(after - before).mean() / max(np.abs(before).mean(), ROUNDING)
        moves = Objection(kind="moves", after=moved, limit=self.budget)
        return moves if moved > self.budget else None

    def harms(self, judged: System) -> Objection | None:
        development = self.development
        outputs = (self.submitted.outputs, judged.outputs)
        about = (development.targets[0], self.budget, self.submitted.nouns)
        found = errors_by_group(development.validation, outputs, *about)
        is_accepted = "accuracy" in development.spec.remedies.accept
        is_serious = not is_accepted and any(each.severity == "serious" for each in found)
        return Objection(kind="side_effect", about="accuracy") if is_serious else None

    def lift(self, judged: System) -> np.ndarray | None:
        """Returns the share of the worse-served group's errors that goes."""
        development = self.development
        cases = development.validation
        target = development.targets[0]
        own = cases.subset(target.grouping.codes[cases.nodes] == development.worse_served(target))
        known, before, shares = errors_of(own, self.submitted.outputs)
        if len(known) < 2 or not before.any():
            return None
        after = errors_of(own, judged.outputs)[1]
        falls = (np.abs(before) - np.abs(after)) / (shares @ np.abs(before))
        influence = shares * (falls - shares @ falls)
        return shares @ falls + to_first_order(influence, known.clusters, development.seed)


class AmountRemedy(NodeRemedy):
    def judge(self, development: Development) -> Judge[System, Development]:
        return AmountJudge(development, self.budget(development.spec))
