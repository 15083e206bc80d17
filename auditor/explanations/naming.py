"""Nodes and links as a diagram names them."""

from collections.abc import Sequence

import numpy as np

from auditor.codes import NONE
from auditor.explanations.representatives import ExplainedCases
from auditor.graph.graph import Links
from auditor.results.explanations import Member


def members(
    nodes: list[int], population: ExplainedCases, decisions: np.ndarray, links: Links
) -> list[Member]:
    """Each node once, in order."""
    schema = links.schema
    scored = (links.node_type == schema.scored) & (decisions != NONE)
    if links.cases is not None:  # a copy has only part of its own neighbourhood
        scored[links.cases :] = False
    return [
        Member(
            node=population.ids[node],
            group=population.grouping.name_of(node),
            decision=population.classes[decisions[node]] if scored[node] else "",
            type=schema.node_types[links.node_type[node]] or None,
        )
        for node in dict.fromkeys(nodes)
    ]


def named_edges(links: Links, edges: Sequence[int], ids: np.ndarray) -> list[tuple[str, str]]:
    """The ids at each edge's two ends. A typed link reads from the first to the second."""
    chosen = links.keeping(np.array(edges, dtype=int))
    sources, targets = chosen.as_listed() if links.schema.typed else chosen.edges
    return list(zip(ids[sources], ids[targets], strict=True))


def link_names(links: Links, edges: Sequence[int]) -> list[str]:
    """Each edge's type, in a typed graph."""
    if not links.schema.typed:
        return []
    names = [each.name for each in links.schema.link_types]
    for anchor in links.schema.anchors:
        names[anchor] = f"is the {names[anchor]} of"
    return [names[links.link_type[edge]] for edge in edges]


def relation_names(links: Links, receivers: Sequence[int], edges: Sequence[int]) -> list[str]:
    """Each edge's type, in a typed graph, with `rev_` where it is followed back to its source."""
    if not links.schema.typed:
        return []
    chosen = links.keeping(np.array(edges, dtype=int))
    backwards = chosen.as_listed()[1] != np.array(receivers)
    return [
        "" if edge == NONE else f"rev_{name}" if back else name
        for edge, name, back in zip(edges, link_names(links, edges), backwards, strict=True)
    ]
