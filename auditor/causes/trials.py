"""Asking the model about drawn cases, and scoring its answers in the rate that is being split."""

from dataclasses import dataclass

import numpy as np

from auditor.graph.graph import Graph
from auditor.measures.measure import RateOf
from auditor.models.model import Outputs
from auditor.tasks.nodes.columns import Cells, logits_with
from auditor.tasks.nodes.system import System


@dataclass(frozen=True, eq=False)
class Questioner:
    """`labels` has a row for every node."""

    system: System
    rate: RateOf
    labels: np.ndarray

    def ask(self, graph: Graph, nodes: np.ndarray) -> Outputs:
        """The model's outputs for these nodes of a changed graph."""
        submitted = self.system.model
        assert submitted.predictor is not None
        return submitted.rule.outputs(submitted.predictor.predict(graph, nodes))

    def ask_with(self, cells: Cells, nodes: np.ndarray) -> Outputs:
        """Its outputs for these nodes, where some features have other values."""
        return self.system.model.rule.outputs(logits_with(self.system, cells, nodes))

    def now(self, nodes: np.ndarray) -> Outputs:
        """Its outputs for them as things are."""
        outputs = self.system.outputs
        return Outputs(outputs.decisions[nodes], outputs.scores[nodes])

    def results(self, nodes: np.ndarray, outputs: Outputs) -> np.ndarray:
        """Each node's value in the rate."""
        asked = self._asked(nodes)
        truly = (self.labels[nodes] == asked).astype(float)
        return self.rate.kind.value(truly, (outputs.decisions == asked).astype(float))

    def _asked(self, nodes: np.ndarray) -> np.ndarray:
        per_class = self.rate.kind.per_class
        return np.full(len(nodes), self.rate.label) if per_class else self.labels[nodes]
