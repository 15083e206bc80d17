"""The scored links themselves, which a module gets among the links around them."""

import numpy as np

from auditor.codes import NONE
from auditor.errors import ModelError
from auditor.graph.graph import Arcs, Graph
from auditor.graph.matrices import dense


def own_links(graph: Graph, arcs: Arcs) -> tuple[np.ndarray, Arcs]:
    """Returns each case's two ends, and the messages between them, the forward ones last.

    They have the case's own features, so that a change to those reaches the module.
    """
    links = graph.links
    schema = links.schema
    assert schema.scored_link is not None
    link = schema.link_types[schema.scored_link]
    is_case = links.node_type == schema.scored
    ends = np.full((2, links.size), NONE)
    for side, anchor in zip(ends, schema.anchors, strict=True):
        is_anchor = arcs.relation == schema.link_types[anchor].forwards
        end, case = arcs.ends[:, is_anchor & is_case[arcs.ends[1]]]
        side[case] = end
    ends = ends[:, is_case]
    if (ends == NONE).any():
        raise ModelError("A link cannot be scored without both its ends.")
    count = ends.shape[1]
    features = None
    if arcs.features is not None:
        features = np.zeros((count, arcs.features.shape[1]))
        own = graph.features[np.flatnonzero(is_case)][:, graph.columns_of(schema.scored)]
        features[:, list(link.columns)] = dense(own)[:, : len(link.columns)]
    ways = [(ends[::-1], link.backwards), (ends, link.forwards)][not schema.mirrored :]
    none = np.full(count, NONE)
    parts = [Arcs(each, none, None, features, np.full(count, code)) for each, code in ways]
    return ends, Arcs.joined(parts)
