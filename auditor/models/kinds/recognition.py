"""Recognising a team's module as a stack of layers, from a small piece of a large graph."""

from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.errors import ModelError
from auditor.graph.features import written_graph
from auditor.graph.graph import Arcs, Graph, KnownLabels
from auditor.graph.matrices import dense
from auditor.graph.source import Source
from auditor.models.gnn.blocks import Stack
from auditor.models.gnn.network import Network
from auditor.models.kinds.module import OwnModule
from auditor.models.module.supplied import agree
from auditor.models.submitted import Submitted
from auditor.work import Work

TRIAL_NODES = 300
TRIAL_LINKS = 10_000
TRIAL_LOOPS = 100


def recognised(
    kind: OwnModule, source: Source, classes: list[str], most_rounds: int
) -> Submitted | str:
    """The module as submitted on a piece of the graph, or the reason why no stack equals it."""
    _ = kind.module  # a fault in its code or weights has nothing to do with the piece
    piece = _piece(written_graph(source))
    unknown = np.full(piece.links.size, NONE)
    try:
        submitted = kind.examined(
            source, piece, KnownLabels(unknown, unknown, classes, None), 0, Work()
        )
    except ModelError as error:
        return f"the module fails on a part of the graph ({str(error).rstrip('.')})"
    network = submitted.differentiable
    if not isinstance(network, Network) or not submitted.model:
        return "the module is not a plain stack of GCN, SAGE, GIN or SGC layers"
    if network.depth > most_rounds or not network.has_exact_paths:
        return f"the module has attention, or more than {most_rounds} rounds of messages"
    stack = Stack(network.layers)
    fits = len(network.layers[0].weight) == len(piece.feature_names)
    if not fits or not agree(stack.predict(piece), submitted.model.predict(piece)):
        return "the module changes its features before its first convolution"
    note = (
        f"The module itself was run on a trial graph of {piece.links.size:,} nodes, where its"
        " layers, run by the audit, gave the same scores. Those layers then scored the whole graph."
    )
    return replace(submitted, notes=[*submitted.notes, note])


def _piece(graph: Graph) -> Graph:
    """Some nodes' links, with the self-loops likeliest to matter, as the module would get them."""
    assert graph.arcs is not None
    links = graph.links
    random = np.random.default_rng(0)
    loops = graph.arcs.taking(graph.arcs.edge == NONE)
    oddness = np.zeros(len(loops.edge)) if loops.weights is None else np.abs(loops.weights - 1)
    loops = loops.taking(np.argsort(-oddness, kind="stable")[:TRIAL_LOOPS])
    near = np.append(random.integers(links.size, size=TRIAL_NODES), loops.ends[0])
    edges = np.sort(random.permutation(np.unique(links.incoming[near].data))[:TRIAL_LINKS])
    nodes = np.union1d(near, links.edges[:, edges])
    few = links.copied(nodes, edges, np.searchsorted(nodes, links.edges[:, edges]))
    arcs = Arcs.joined([few.arcs(), replace(loops, ends=np.searchsorted(nodes, loops.ends))])
    if graph.stored:  # any real rows serve, and these are at hand
        rows = graph.stored.format.matrix(graph.stored.preview)
        features = rows[np.arange(len(nodes)) % len(rows)]
    else:
        features = dense(graph.features[nodes])
    return Graph(graph.ids[nodes], few, features, graph.feature_names, arcs.by_receiver())
