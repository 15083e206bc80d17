"""Recognising a team's module as a stack of layers, from a small piece of a large graph."""

from dataclasses import replace

import numpy as np

from auditor.codes import NONE
from auditor.errors import ModelError
from auditor.graph.features import written_graph
from auditor.graph.graph import Arcs, Graph, KnownLabels
from auditor.graph.matrices import dense
from auditor.graph.source import Source
from auditor.models.gnn.network import Network
from auditor.models.gnn.stack import Stack
from auditor.models.kinds.module import OwnModule
from auditor.models.model import Model
from auditor.models.module.supplied import Supplied, agree
from auditor.models.submitted import Submitted
from auditor.models.tracing.typed import typed_stack
from auditor.work import Work

TRIAL_NODES = 300
TRIAL_LINKS = 10_000
TRIAL_LOOPS = 100
OF_EACH_TYPE = 200  # links, so that the module is seen to read every relation
NO_STACK = "the module is not a plain stack of GCN, SAGE, GIN or SGC layers"
NO_TYPED_STACK = "the module is not a stack of SAGE, GIN or R-GCN layers"


def recognised(
    kind: OwnModule, source: Source, classes: list[str], most_rounds: int
) -> Submitted | str:
    """The module as submitted on a piece of the graph, or the reason why no stack equals it."""
    _ = kind.module  # a fault in its code or weights has nothing to do with the piece
    piece = trial_graph(source)
    unknown = np.full(piece.links.size, NONE)
    try:
        submitted = kind.examined(
            source, piece, KnownLabels(unknown, unknown, classes, None), 0, Work()
        )
    except ModelError as error:
        return f"the module fails on a part of the graph ({str(error).rstrip('.')})"
    network = submitted.differentiable
    if not isinstance(network, Network) or not submitted.predictor:
        return NO_TYPED_STACK if piece.links.schema.typed else NO_STACK
    if network.depth > most_rounds or not network.has_exact_paths:
        return f"the module has attention, or more than {most_rounds} rounds of messages"
    if any(kind == "gcn" for layer in network.layers for _, kind in layer.relations):
        return NO_TYPED_STACK
    stack = _from_features(submitted.predictor, network)
    fits = stack and len([*stack.encoder, *stack.layers][0].weight) == len(piece.feature_names)
    if not (stack and fits and agree(stack.predict(piece), submitted.predictor.predict(piece))):
        return "the module changes its features before its first convolution"
    note = (
        f"The module itself was run on a trial graph of {piece.links.size:,} nodes, where its"
        " layers, run by the audit, gave the same scores. Those layers then scored the whole graph."
    )
    return replace(submitted, predictor=stack, notes=[*submitted.notes, note])


def _from_features(model: Model, network: Network) -> Stack | None:
    if not network.links.schema.typed:
        return Stack(network.layers)
    assert isinstance(model, Supplied)
    return typed_stack(model)


def trial_graph(source: Source) -> Graph:
    """A small piece of the graph, as the module would get it."""
    return _piece(written_graph(source))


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
    if links.schema.typed:
        edges = np.union1d(edges, _of_each(links.link_type, random))
        near = np.append(near, _of_each(links.node_type, random))
    nodes = np.union1d(near, links.edges[:, edges])
    few = links.copied(nodes, edges, np.searchsorted(nodes, links.edges[:, edges]))
    arcs = Arcs.joined([few.arcs(), replace(loops, ends=np.searchsorted(nodes, loops.ends))])
    if graph.stored:  # any real rows serve, and these are at hand
        rows = graph.stored.format.matrix(graph.stored.preview)
        features = rows[np.arange(len(nodes)) % len(rows)]
    else:
        features = dense(graph.features[nodes])
    ids = graph.ids[nodes]
    return Graph(ids, few, features, graph.feature_names, arcs.by_receiver(), graph.feature_types)


def _of_each(types: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Returns some positions of each type."""
    members = (np.flatnonzero(types == code) for code in np.flatnonzero(np.bincount(types)))
    return np.concatenate([random.choice(each, OF_EACH_TYPE) for each in members])
