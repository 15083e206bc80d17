"""All that a remedy may learn from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.graph.graph import KnownLabels
from auditor.spec.schema import Spec
from auditor.statistics import intervals
from auditor.statistics.findings import Comparisons
from auditor.statistics.gaps import criterion_value
from auditor.tasks.classification.cohort import Cohort, Requirement
from auditor.tasks.classification.estimated_labels import estimated_labels
from auditor.tasks.classification.system import System
from auditor.work import Work


@dataclass(frozen=True, eq=False)
class Development:
    """It holds no held-out outcome, unless it is `in_sample`, which `protocol: paper` asks for.

    `judges` are the nodes on which candidates are compared with the `submitted` system.
    `without_links` holds the logits of a model that was trained and run with no links.
    """

    spec: Spec
    known: KnownLabels
    judges: Cohort
    requirements: list[Requirement]
    submitted: System
    without_links: np.ndarray | None
    seed: int
    work: Work
    in_sample: bool = False

    @cached_property
    def past_tolerance(self) -> list[Requirement]:
        """The requirements that the submitted model's estimates miss."""
        past = []
        for each in self.requirements:
            value = criterion_value(self.judges.sample(self.submitted.outputs, each), each.measure)
            if value is not None and each.measure.as_gap(value) > each.allowed_gap:
                past.append(each)
        return past

    @cached_property
    def breached(self) -> list[Requirement]:
        """Those of them whose gap is too large to be chance, allowing for their number."""
        breached = []
        for each in self.past_tolerance:
            compared = Comparisons(self.judges.sample(self.submitted.outputs, each), each.measure)
            level = intervals.ALPHA / len(self.requirements)
            if compared.possible and compared.chance_of_no_gap() < level:
                breached.append(each)
        return breached

    @property
    def targets(self) -> list[Requirement]:
        """The requirements whose gaps remedies set out to narrow."""
        return self.breached or self.past_tolerance or self.requirements[:1]

    @cached_property
    def estimated_labels(self) -> np.ndarray:
        """(nodes, classes): the chance that each node is in each class. It needs the model."""
        system = self.submitted
        return estimated_labels(system.graph.links, self.known, system.logits(), self.without_links)
