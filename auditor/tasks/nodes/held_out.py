"""The cases that findings are measured on. Only measuring and explaining take them."""

from dataclasses import dataclass, field

import numpy as np

from auditor.codes import NONE
from auditor.models.model import Outputs
from auditor.tasks.nodes.cohort import Cohort, Requirement


@dataclass(frozen=True, eq=False)
class HeldOut:
    """`cases` measure the submitted model's `outputs`, and `remedy_cases` everything else.

    They differ where some of the cases also chose the remedy: in a log with no split, and with
    folds. `labels` has a row for every node. `repeats` are further calls of a random model.
    """

    cases: Cohort
    remedy_cases: Cohort
    requirements: list[Requirement]
    outputs: Outputs
    labels: np.ndarray
    seed: int
    repeats: list[Outputs] = field(default_factory=list)
    sampled: "HeldOut | None" = None

    @property
    def linked(self) -> "HeldOut":
        """The cases that masks and explanations work on: on a large graph, a sample."""
        return self.sampled or self

    @property
    def primary(self) -> Requirement:
        """The first criterion under the first grouping."""
        return self.requirements[0]

    def cases_for(self, changed: Outputs) -> Cohort:
        """The cases that measure a changed system. On a large graph a mask covers only a sample."""
        cases = self.remedy_cases
        return cases.setting_aside(changed.decisions[cases.nodes] == NONE, "outside_sample")

    def by_period(self) -> dict[str, Cohort]:
        """The cases of each period, in date order."""
        return {name: self.cases.in_period(at) for at, name in enumerate(self.cases.period_names)}
