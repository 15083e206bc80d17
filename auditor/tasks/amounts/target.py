"""Amounts as a target: the rows that they give, and the size of their errors."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.models.model import Outputs
from auditor.results.findings import Change, Estimate
from auditor.results.options import Price
from auditor.statistics.amount_rows import AmountRows
from auditor.statistics.group_means import Error
from auditor.statistics.intervals import ALPHA
from auditor.tasks.nodes.cohort import Cohort, Target
from auditor.tasks.requirement import Requirement

BETTER = {"higher": 1, "lower": -1, None: 0}


@dataclass(frozen=True)
class Amounts(Target):
    """A cohort's labels are the true amounts, or NaN. People want them `lower` or `higher`."""

    wanted: str | None

    def has_outcome(self, labels: np.ndarray) -> np.ndarray:
        return ~np.isnan(labels)

    def predictions(self, outputs: Outputs) -> np.ndarray:
        return outputs.scores[:, 0]

    def rows(self, cases: Cohort, outputs: Outputs, requirement: Requirement) -> AmountRows:
        factors = requirement.factors
        return AmountRows(
            **cases.shared_columns(requirement),
            predictions=self.predictions(outputs)[cases.nodes],
            amounts=cases.labels,
            better=BETTER[self.wanted],
            factors=factors.values[cases.nodes] if factors else None,
            numeric=factors.numeric if factors else (),
        )

    def quality(self, cases: Cohort, outputs: Outputs) -> float | None:
        """Returns the mean size of the errors."""
        known, errors, shares = errors_of(cases, outputs)
        return float(shares @ np.abs(errors)) if len(known) else None

    def skills(self, cases: Cohort, outputs: Outputs) -> dict[str, Estimate]:
        known = cases.labelled()
        return {"correlation": correlation(known, outputs)} if len(known) > 1 else {}

    def quality_change(
        self, cases: Cohort, before: Outputs, after: Outputs, seed: int
    ) -> Change | None:
        known, errors, shares = errors_of(cases, before)
        if len(known) < 2:
            return None
        moves = np.abs(errors_of(cases, after)[1]) - np.abs(errors)
        change = float(shares @ moves)
        error = Error.of(shares * (moves - change), known.clusters)
        return Change(value=change, interval=error.about(change, ALPHA))

    def price(
        self, cases: Cohort, before: Outputs, after: Outputs, requirement: Requirement
    ) -> Price:
        moved = (self.predictions(after) - self.predictions(before))[cases.nodes]
        codes = requirement.grouping.codes[cases.nodes]
        moves = {
            name: np.average(moved[members], weights=cases.weight[members])
            for code, name in enumerate(requirement.grouping.names)
            if (members := codes == code).any()
        }
        given = self.predictions(after)[cases.nodes]
        return Price(moves=moves, mean_amount=np.average(given, weights=cases.weight))


def errors_of(cases: Cohort, outputs: Outputs) -> tuple[Cohort, np.ndarray, np.ndarray]:
    """Returns the cases with a true amount, their errors, and their shares of the weight."""
    known = cases.labelled()
    errors = outputs.scores[known.nodes, 0] - known.labels
    return known, errors, known.weight / (known.weight.sum() or 1)


def correlation(known: Cohort, outputs: Outputs) -> Estimate:
    """Returns that of the true amounts with the ranks of the model's. It is 0 if one is fixed."""
    shares = known.weight / known.weight.sum()
    ranks = pd.Series(outputs.scores[known.nodes, 0]).rank().to_numpy()
    own, true = (each - shares @ each for each in (ranks, known.labels))
    scale = np.sqrt((shares @ own**2) * (shares @ true**2)) or np.inf
    products = own * true / scale
    value = float(shares @ products)
    ends = Error.of(shares * (products - value), known.clusters).about(value, ALPHA)
    return Estimate(value=value, interval=np.clip(ends, -1, 1).tolist())
