"""All that a remedy may learn from, in any task, and which gaps it sets out to narrow."""

from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from auditor.results.findings import Finding
from auditor.spec.schema import Spec
from auditor.statistics.intervals import ALPHA
from auditor.tasks.cases import AnySystem, Cases, OutputsT
from auditor.tasks.requirement import Requirement
from auditor.work import Work


@dataclass(frozen=True, eq=False, kw_only=True)
class DevelopmentCases(Generic[OutputsT]):
    """It holds no held-out outcome, unless it is `in_sample`, which `protocol: paper` asks for.

    `validation` has the cases on which candidates are compared with the `submitted` system.
    """

    spec: Spec
    validation: Cases[OutputsT]
    requirements: list[Requirement]
    submitted: AnySystem[OutputsT]
    seed: int
    work: Work
    in_sample: bool = False

    @property
    def served(self) -> list[Requirement]:
        """The requirements that this task's remedies can help with."""
        return self.requirements

    @cached_property
    def _findings(self) -> dict[Requirement, Finding]:
        outputs = self.submitted.outputs
        return {each: self.validation.finding(outputs, each) for each in self.served}

    def gap(self, requirement: Requirement) -> float:
        """Returns the submitted model's estimate, or 0 if it has none."""
        return self._gaps(requirement)[0]

    def _gaps(self, requirement: Requirement) -> list[float]:
        """Returns that estimate and, if outcomes follow the decision, its bounds."""
        finding = self._findings[requirement]
        if finding.value is None:
            return [0, np.inf]
        values = [finding.value, *(finding.bounds or ())]
        return [requirement.measure.as_gap(value) for value in values]

    @property
    def past_tolerance(self) -> list[Requirement]:
        """The requirements that the submitted model's estimates miss, whatever is unknown."""
        return [each for each in self.served if min(self._gaps(each)) > each.allowed_gap]

    @cached_property
    def _chances(self) -> dict[Requirement, float]:
        """For those past tolerance, the chance of such a gap if none exists, among so many."""
        outputs = self.submitted.outputs
        return {
            each: len(self.served) * self.validation.estimator(outputs, each).chance_of_no_gap()
            for each in self.past_tolerance
        }

    @property
    def breached(self) -> list[Requirement]:
        """Those past tolerance whose gap is too large to be chance."""
        return [each for each, chance in self._chances.items() if chance < ALPHA]

    @cached_property
    def targets(self) -> list[Requirement]:
        """The requirements whose gaps remedies set out to narrow."""
        return self.breached or self.past_tolerance or sorted(self.served, key=self._nearness)[-1:]

    def _nearness(self, requirement: Requirement) -> float:
        return self.gap(requirement) / requirement.allowed_gap

    @cached_property
    def aim(self) -> Requirement:
        """The clearest of those, which a finalist must be shown to narrow."""
        return min(self.targets, key=lambda each: self._chances.get(each, 1))

    def worse_served(self, requirement: Requirement) -> int:
        """Returns the group that the submitted model serves worse."""
        return requirement.disadvantaged(self._findings[requirement])


DevelopmentT = TypeVar("DevelopmentT", bound=DevelopmentCases)
