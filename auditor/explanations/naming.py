"""Nodes and links as a diagram names them."""

from collections.abc import Sequence

import numpy as np

from auditor.explanations.representatives import Population
from auditor.graph.graph import NONE, Links
from auditor.results.explanations import Member


def members(
    nodes: list[int], population: Population, decisions: np.ndarray, links: Links
) -> list[Member]:
    """Each node once, in order."""
    schema = links.schema
    scored = links.node_type == schema.scored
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
    """The ids at each edge's two ends."""
    return [(ids[links.edges[0, edge]], ids[links.edges[1, edge]]) for edge in edges]


def link_names(links: Links, edges: Sequence[int]) -> list[str]:
    """Each edge's type, in a typed graph."""
    if not links.schema.typed:
        return []
    return [links.schema.link_types[links.link_type[edge]].name for edge in edges]


def relation_names(links: Links, receivers: Sequence[int], edges: Sequence[int]) -> list[str]:
    """The relation by which each edge reaches its receiver, in a typed graph."""
    if not links.schema.typed:
        return []
    return [
        "" if edge == NONE else links.schema.relations[relation].name
        for edge, relation in zip(
            edges, links.relation_into(np.array(receivers), np.array(edges)), strict=True
        )
    ]
