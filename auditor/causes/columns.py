"""The features as a reader knows them: by name, in the table's own units."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from auditor.graph.encoder import Numeric, column_of
from auditor.graph.graph import Graph
from auditor.graph.matrices import dense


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


def with_values(
    graph: Graph, nodes: np.ndarray, positions: np.ndarray, values: np.ndarray
) -> Graph:
    """The graph with `values` in the cells (`nodes`, `positions`) of its features."""
    features = graph.features
    if isinstance(features, np.ndarray):
        features = features.copy()
        features[nodes, positions] = values
        return replace(graph, features=features)

    def cells(held: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((held, (nodes, positions)), features.shape, dtype=features.dtype)

    return replace(graph, features=features - cells(np.ones(len(nodes))) * features + cells(values))
