"""Many small subgraphs side by side in one graph, so that one forward pass evaluates them all."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from auditor.models.model import Bound

BATCH = 2_000

AnyBound = TypeVar("AnyBound", bound=Bound)


@dataclass(frozen=True)
class Fragment:
    """A root, and some edges by their position in the graph, in ascending order."""

    root: int
    edges: tuple[int, ...]


def side_by_side(model: AnyBound, fragments: Sequence[Fragment]) -> tuple[AnyBound, np.ndarray]:
    """The model on the fragments' disjoint union, edges in the order given, and the roots."""
    links = model.links
    edges = np.array([edge for fragment in fragments for edge in fragment.edges], dtype=np.int64)
    offsets = np.arange(len(fragments)) * links.size
    ends = links.edges[:, edges] + np.repeat(
        offsets, [len(fragment.edges) for fragment in fragments]
    )
    roots = offsets + [fragment.root for fragment in fragments]
    copies = np.union1d(roots, ends)
    nodes = copies % links.size
    union = links.copied(nodes, edges, np.searchsorted(copies, ends))
    return model.on(nodes, union), np.searchsorted(copies, roots)


def root_logits(model: Bound, fragments: Sequence[Fragment]) -> np.ndarray:
    """(fragments, classes): each root's logits on its fragment alone."""
    batches = (
        side_by_side(model, fragments[at : at + BATCH]) for at in range(0, len(fragments), BATCH)
    )
    return np.concatenate([batch.logits()[roots] for batch, roots in batches]).astype(float)
