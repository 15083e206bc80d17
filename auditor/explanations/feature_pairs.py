"""Two nodes' features side by side, in the user's own units."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from auditor.graph.encoder import Numeric
from auditor.graph.graph import Graph
from auditor.graph.matrices import dense
from auditor.results.explanations import FeaturePair

WITHHELD = "withheld"


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """The scored nodes' features, each in its own standard deviations."""

    graph: Graph
    columns: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(cls, graph: Graph) -> "FeatureSpace":
        columns = graph.columns_of(graph.links.schema.scored)
        values = graph.features[: graph.scored][:, columns].astype(float)
        if sparse.issparse(values):
            variance = np.ravel((values * values).mean(axis=0) - values.mean(axis=0) ** 2)
        else:
            variance = values.var(axis=0)
        return cls(graph, columns, np.sqrt(np.where(variance > 0, variance, 1)))

    def nearest(self, node: int, others: np.ndarray) -> int:
        """The one of the others whose features are closest to the node's."""
        own = self._scaled(np.array([node]))
        chunks = np.array_split(others, 1 + len(others) * len(self.columns) // 2**22)
        distances = [np.square(self._scaled(chunk) - own).sum(axis=1) for chunk in chunks]
        return int(others[np.concatenate(distances).argmin()])

    def pairs(self, node: int, other: int) -> list[FeaturePair]:
        """One for each of the user's columns, the most different first."""
        graph = self.graph
        values = dense(graph.features[[node, other]])[:, self.columns]
        distances = np.abs(values[0].astype(float) - values[1]) / self.spread
        names = [graph.feature_names[column] for column in self.columns]
        schema = graph.links.schema
        found = []
        if graph.encoder is None:
            found = [
                (name, list(map(_number, values[:, at])), distances[at])
                for at, name in enumerate(names)
            ]
        start = 0
        for encoding in (
            graph.encoder.of_type(schema.node_types[schema.scored]) if graph.encoder else ()
        ):
            block = slice(start, start + len(encoding.feature_names))
            start = block.stop
            if isinstance(encoding, Numeric):
                digits = 5 - np.floor(np.log10(encoding.spread or 1))  # what float32 has kept
                texts = list(map(_number, encoding.decode(values[:, block]).round(int(digits))))
            else:  # the graph's names have any ids taken out
                shown = [name.removeprefix(f"{encoding.name} = ") for name in names[block]]
                texts = [shown[row.argmax()] if row.any() else "blank" for row in values[:, block]]
            found.append((encoding.name, texts, distances[block].max()))
        return [
            FeaturePair(
                feature=name,
                own=WITHHELD if name in graph.withheld else texts[0],
                other=WITHHELD if name in graph.withheld else texts[1],
                distance=distance,
            )
            for name, texts, distance in sorted(found, key=lambda each: -each[2])
        ]

    def _scaled(self, nodes: np.ndarray) -> np.ndarray:
        return dense(self.graph.features[nodes])[:, self.columns] / self.spread


def _number(value: float) -> str:
    if np.isnan(value):
        return "blank"
    return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value + 0:,.5g}"
