"""The nodes that findings are measured on. Only measuring and explaining take them."""

from dataclasses import dataclass, replace

import numpy as np

from auditor.codes import NONE
from auditor.models.model import Outputs
from auditor.tasks.held_out import HeldOutCases
from auditor.tasks.nodes.cohort import Cohort


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut(HeldOutCases[Outputs]):
    """`labels` has a row for every node."""

    cases: Cohort
    remedy_cases: Cohort
    labels: np.ndarray
    sampled: "HeldOut | None" = None

    @property
    def linked(self) -> "HeldOut":
        """The cases that masks and explanations work on: on a large graph, a sample."""
        return self.sampled or self

    def cases_for(self, changed: Outputs) -> Cohort:
        """On a large graph, a mask covers only a sample."""
        cases = self.remedy_cases
        return cases.setting_aside(changed.decisions[cases.nodes] == NONE, "outside_sample")

    def cases_given(self, outputs: Outputs) -> Cohort:
        """The owner may have recorded only a sample."""
        is_given = outputs.decisions[self.cases.nodes] != NONE
        return self.cases if is_given.all() else replace(self.cases.subset(is_given), others=None)
