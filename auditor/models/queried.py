"""Any model bound to one graph, and asked again whenever links are removed."""

from dataclasses import dataclass, replace

import numpy as np

from auditor.graph.graph import Graph, Links
from auditor.models.model import Model


@dataclass(frozen=True, eq=False)
class Queried:
    """A Bound model with no gradients."""

    model: Model
    graph: Graph

    @property
    def depth(self) -> int:
        """Two hops are assumed where the model does not say."""
        return getattr(self.model, "depth", 2)

    @property
    def links(self) -> Links:
        return self.graph.links

    @property
    def metered(self) -> bool:
        """Whether its calls count against a budget."""
        return getattr(self.model, "metered", False)

    def logits(self, keep: np.ndarray | None = None) -> np.ndarray:
        return self.model.predict(self.graph if keep is None else self.graph.keeping(keep))

    def on(self, nodes: np.ndarray, links: Links) -> "Queried":
        return replace(self, graph=self.graph.copied(nodes, links))
