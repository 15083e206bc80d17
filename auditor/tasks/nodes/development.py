"""All that a remedy may learn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.graph.graph import KnownLabels
from auditor.results.findings import Finding
from auditor.spec.schema import Spec
from auditor.statistics import intervals
from auditor.tasks.classes.estimated_labels import estimated_labels
from auditor.tasks.nodes.cohort import Cohort, Requirement
from auditor.tasks.nodes.system import System
from auditor.work import Work

SUSPICION = 0.25


@dataclass(frozen=True, eq=False)
class Development:
    """It holds no held-out outcome, unless it is `in_sample`, which `protocol: paper` asks for.

    `validation` has the nodes on which candidates are compared with the `submitted` system.
    `without_links` holds the logits of a model that was trained and run with no links.

    On a large graph it holds only those, and `sampled` has fewer cases with their links.
    """

    spec: Spec
    known: KnownLabels
    validation: Cohort
    requirements: list[Requirement]
    submitted: System
    without_links: np.ndarray | None
    seed: int
    work: Work
    in_sample: bool = False
    sampled: "Development | None" = None
    with_test_labels: "Development | None" = None  # only under `protocol: paper`

    @property
    def linked(self) -> "Development":
        """Where whatever needs links or features is fitted."""
        return self.sampled or self

    @property
    def for_mask(self) -> "Development":
        """Where the paper's mask is fitted."""
        return self.with_test_labels or self.linked

    def gap(self, requirement: Requirement) -> float:
        """The submitted model's estimate, or 0 if it has none."""
        return self._gaps(requirement)[0]

    @cached_property
    def _findings(self) -> dict[Requirement, Finding]:
        outputs = self.submitted.outputs
        return {
            each: each.assess(self.validation.sample(outputs, each)) for each in self.requirements
        }

    def _gaps(self, requirement: Requirement) -> list[float]:
        """The submitted model's estimate and, if outcomes follow the decision, its bounds."""
        finding = self._findings[requirement]
        if finding.value is None:
            return [0, np.inf]
        values = [finding.value, *(finding.bounds or ())]
        return [requirement.measure.as_gap(value) for value in values]

    @property
    def past_tolerance(self) -> list[Requirement]:
        """The requirements that the submitted model's estimates miss, whatever is unknown."""
        return [each for each in self.requirements if min(self._gaps(each)) > each.allowed_gap]

    @property
    def undecided(self) -> list[Requirement]:
        """Those that cannot be estimated, or that missing outcomes could put on either side."""
        return [
            each
            for each in self.requirements
            if min(self._gaps(each)) <= each.allowed_gap < max(self._gaps(each))
        ]

    @cached_property
    def _chances(self) -> dict[Requirement, float]:
        """For those past tolerance, the chance of such a gap if none exists, among so many."""
        outputs = self.submitted.outputs
        return {
            each: len(self.requirements)
            * each.chance_of_no_gap(self.validation.sample(outputs, each))
            for each in self.past_tolerance
        }

    @property
    def breached(self) -> list[Requirement]:
        """Those past tolerance whose gap is too large to be chance."""
        return [each for each, chance in self._chances.items() if chance < intervals.ALPHA]

    @property
    def suspected(self) -> list[Requirement]:
        """The same by a milder test, which is enough for a remedy that clearly lifts people."""
        return [each for each, chance in self._chances.items() if chance < SUSPICION]

    @cached_property
    def targets(self) -> list[Requirement]:
        """The requirements whose gaps remedies set out to narrow."""
        return self.breached or self.suspected or self.past_tolerance or self.requirements[:1]

    def worse_served(self, requirement: Requirement) -> int:
        """The group that the submitted model serves worse."""
        return requirement.disadvantaged(self._findings[requirement])

    @cached_property
    def estimated_labels(self) -> np.ndarray:
        """(nodes, classes): the chance that each node is in each class. It needs the model."""
        system = self.submitted
        return estimated_labels(system.graph.links, self.known, system.logits(), self.without_links)
