"""The features as a reader knows them: by name, in the table's own units."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from auditor.graph.encoder import Numeric, column_of
from auditor.graph.graph import Graph
from auditor.graph.matrices import Features, dense
from auditor.tasks.nodes.system import System


@dataclass(frozen=True)
class Feature:
    """One column of the feature matrix. It holds (value − `mean`) / `spread`."""

    name: str
    position: int
    mean: float = 0
    spread: float = 1

    @property
    def column(self) -> str:
        """The table's column that it comes from."""
        return column_of(self.name)

    @property
    def is_flag(self) -> bool:
        """Whether it marks one category, or a missing value."""
        return self.column != self.name

    def values(self, graph: Graph, nodes: np.ndarray) -> np.ndarray:
        """In the table's units, without the noise of single precision."""
        stored = dense(graph.features[nodes][:, [self.position]])[:, 0].astype(float)
        return np.round(self.mean + self.spread * stored, 5 - int(np.floor(np.log10(self.spread))))

    def stored(self, value: float) -> float:
        return (value - self.mean) / self.spread


def own_features(graph: Graph) -> list[Feature]:
    """The scored nodes' features, but for any that hold ids."""
    scored = graph.links.schema.node_types[graph.links.schema.scored]
    encoded = graph.encoder.of_type(scored) if graph.encoder else []
    scales = {each.name: (each.mean, each.spread) for each in encoded if isinstance(each, Numeric)}
    features = []
    for position in graph.columns_of(graph.links.schema.scored).tolist():
        name = graph.feature_names[position]
        features.append(Feature(name, position, *scales.get(name, (0, 1))))
    return [each for each in features if each.column not in graph.withheld]


class Cells(NamedTuple):
    """New `values` for the cells (`nodes`, `positions`) of the features."""

    nodes: np.ndarray
    positions: np.ndarray
    values: np.ndarray

    def written_into(self, features: Features) -> Features:
        """Returns a changed copy."""
        if isinstance(features, np.ndarray):
            features = features.copy()
            features[self.nodes, self.positions] = self.values
            return features

        def holding(values: np.ndarray) -> sparse.csr_array:
            where = (self.nodes, self.positions)
            return sparse.csr_array((values, where), features.shape, dtype=features.dtype)

        return features - holding(np.ones(len(self.nodes))) * features + holding(self.values)


def logits_with(
    system: System, cells: Cells, asked: np.ndarray, keep: np.ndarray | None = None
) -> np.ndarray:
    """Returns the model's logits for the `asked` nodes, with these cells and the kept links."""
    graph = system.graph
    submitted = system.model
    if network := submitted.on_features:  # only the changed rows are multiplied again
        rows, place = np.unique(cells.nodes.astype(np.int64), return_inverse=True)
        changed = cells._replace(nodes=place).written_into(graph.features[rows])
        return network.logits_with(rows, changed.astype(np.float32), keep)[asked]
    assert submitted.predictor is not None
    graph = replace(graph, features=cells.written_into(graph.features))
    return submitted.predictor.predict(graph if keep is None else graph.keeping(keep), asked)
