"""Any model bound to one graph, and asked again whenever links are removed."""

from dataclasses import dataclass, replace

import numpy as np

from auditor.graph.graph import Graph, Links
from auditor.models.model import Model


@dataclass(frozen=True, eq=False)
class Queried:
    """A Bound model with no gradients. Its `depth` cannot be seen, so it is an assumption."""

    model: Model
    graph: Graph
    depth: int = 2

    @property
    def links(self) -> Links:
        return self.graph.links

    def logits(self, keep: np.ndarray | None = None) -> np.ndarray:
        return self.model.predict(self.graph if keep is None else self.graph.keeping(keep))

    def on(self, nodes: np.ndarray, links: Links) -> "Queried":
        return replace(self, graph=self.graph.copied(nodes, links))
