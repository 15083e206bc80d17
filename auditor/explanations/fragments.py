"""Many small subgraphs side by side in one graph, so that one forward pass evaluates them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.graph.graph import Links
from auditor.models.model import Differentiable

BATCH = 2_000


@dataclass(frozen=True)
class Fragment:
    """A root, and some edges by their position in the graph, in ascending order."""

    root: int
    edges: tuple[int, ...]


def side_by_side(
    model: Differentiable, fragments: Sequence[Fragment]
) -> tuple[Differentiable, np.ndarray]:
    """The model on the fragments' disjoint union, edges in the order given, and the roots."""
    links = model.links
    edges = np.array([edge for fragment in fragments for edge in fragment.edges], dtype=np.int64)
    offsets = np.arange(len(fragments)) * links.size
    ends = links.edges[:, edges] + np.repeat(
        offsets, [len(fragment.edges) for fragment in fragments]
    )
    roots = offsets + [fragment.root for fragment in fragments]
    copies = np.union1d(roots, ends)
    weights = None if links.weights is None else links.weights[edges]
    union = Links(len(copies), np.searchsorted(copies, ends), weights, links.directed)
    return model.on(copies % links.size, union), np.searchsorted(copies, roots)


def root_logits(model: Differentiable, fragments: Sequence[Fragment]) -> np.ndarray:
    """(fragments, classes): each root's logits on its fragment alone."""
    batches = (
        side_by_side(model, fragments[at : at + BATCH]) for at in range(0, len(fragments), BATCH)
    )
    return np.concatenate([batch.logits()[roots] for batch, roots in batches]).astype(float)


def named_edges(links: Links, edges: Sequence[int], ids: np.ndarray) -> list[tuple[str, str]]:
    return [(ids[links.edges[0, edge]], ids[links.edges[1, edge]]) for edge in edges]
