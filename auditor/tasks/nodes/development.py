"""All that a remedy for a model that scores nodes may learn from."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from auditor.graph.graph import KnownLabels
from auditor.models.model import Outputs
from auditor.tasks.classes.estimated_labels import estimated_labels
from auditor.tasks.development import DevelopmentCases
from auditor.tasks.nodes.cohort import Cohort
from auditor.tasks.nodes.system import System

if TYPE_CHECKING:
    from auditor.models.gnn.training import Weights


@dataclass(frozen=True, eq=False, kw_only=True)
class Development(DevelopmentCases[Outputs]):
    """`unlinked` is a model that was trained with no links.

    On a large graph it holds only the validation nodes, and `sampled` has fewer with their links.
    """

    validation: Cohort
    submitted: System
    known: KnownLabels
    unlinked: "Weights | None"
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

    @cached_property
    def without_links(self) -> np.ndarray | None:
        """The logits of that model."""
        if self.unlinked is None:
            return None
        return self.unlinked.predict(self.submitted.training_graph.without_links())

    @cached_property
    def estimated_labels(self) -> np.ndarray:
        """(nodes, classes): the chance that each node is in each class. It needs the model."""
        system = self.submitted
        return estimated_labels(system.graph.links, self.known, system.logits(), self.without_links)
