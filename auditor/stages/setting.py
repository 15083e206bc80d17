"""What every stage of one audit shares."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from auditor.explanations.representatives import Population
from auditor.graph.dataset import Dataset
from auditor.graph.groups import Grouping
from auditor.models.model import Outputs
from auditor.runtime.runner import Runner
from auditor.spec.schema import Spec
from auditor.statistics.clusters import cluster
from auditor.statistics.sample import Sample


@dataclass(frozen=True, eq=False)
class Setting:
    spec: Spec
    dataset: Dataset
    seed: int
    device: str
    runner: Runner

    @property
    def grouping(self) -> Grouping:
        """The one that mitigation and the explanations are about."""
        return self.dataset.groupings[0]

    @property
    def metric(self) -> str:
        return self.spec.criteria[0].metric

    @cached_property
    def clusters(self) -> np.ndarray:
        return cluster(self.dataset.graph.links, self.seed)

    @property
    def population(self) -> Population:
        dataset, known = self.dataset, self.dataset.known
        return Population(
            dataset.graph.ids,
            dataset.labels,
            known.classes,
            known.favourable,
            self.grouping,
            dataset.test,
        )

    def sample(
        self, outputs: Outputs, grouping: Grouping | None = None, nodes: np.ndarray | None = None
    ) -> Sample:
        """By default, the test nodes under the first grouping."""
        grouping, known = grouping or self.grouping, self.dataset.known
        nodes = self.dataset.test if nodes is None else nodes
        return Sample(
            labels=self.dataset.labels[nodes],
            decisions=outputs.decisions[nodes],
            probabilities=None if outputs.probabilities is None else outputs.probabilities[nodes],
            groups=grouping.codes[nodes],
            clusters=self.clusters[nodes],
            names=grouping.names,
            classes=known.classes,
            favourable=known.favourable,
        )
