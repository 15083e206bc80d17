"""The model that the audit trains itself, when the team supplies none."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from auditor.graph.graph import TRAIN, VALIDATION, Graph, KnownLabels
from auditor.graph.matrices import compact
from auditor.graph.source import Source
from auditor.models.submitted import ModelKind, Submitted
from auditor.spec.loader import Request
from auditor.spec.model import ModelSpec
from auditor.work import Work

if TYPE_CHECKING:
    from auditor.models.gnn.training import Weights

MOST_ROWS = 50_000  # of each part, for the model without links
PATIENCE = 25  # epochs to wait for a better one: for that model, and on costly neighbourhoods
SYMMETRIC = ("gcn", "sgc")  # the designs that scale a message by both ends' degrees


@dataclass(eq=False)
class Baseline(ModelKind):
    """`weights` stands in for training, when a finished audit is opened again."""

    weights: "Weights | None" = None

    portable = True

    @classmethod
    def of(cls, request: Request) -> Self:
        return cls(request)

    def submit(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        rule = self.rule(known.classes)
        weights = self.weights or trained(self.request.spec.model, graph, known, seed, work)
        network = weights.network(graph, work.device)
        notes = []
        if graph.links.weights is not None and not weights.design.uses_weights:
            notes.append("This design does not use edge weights, so they were ignored.")
        if graph.links.features is not None and not graph.links.schema.anchors:
            notes.append("This design does not use the links’ features, so they were ignored.")
        outputs = rule.outputs(network.logits())
        return Submitted(
            "trained",
            str(weights.design),
            rule,
            outputs,
            weights,
            network,
            weights,
            notes,
            reads_features=True,
        )


def trained(spec: ModelSpec, graph: Graph, known: KnownLabels, seed: int, work: Work) -> "Weights":
    """The spec's design, trained on this graph."""
    from auditor.models.gnn.architectures import Design  # these import torch
    from auditor.models.gnn.training import train

    patience = None if graph.links.cases is None else PATIENCE
    return work.run(train, graph, known, Design.of(spec), seed, work.device, patience)


def without_links(
    spec: ModelSpec, graph: Graph, known: KnownLabels, seed: int, work: Work
) -> "Weights | None":
    """The spec's design, trained with no links. None if it cannot be."""
    if not graph.feature_names:
        return None
    from auditor.models.gnn.architectures import Design  # these import torch
    from auditor.models.gnn.training import train, why_untrainable

    if why_untrainable(graph, known):
        return None
    bare = graph.without_links()
    bare = replace(bare, features=compact(bare.features))
    # With no links, only labelled nodes bear on training.
    random = np.random.default_rng(seed)
    nodes = np.concatenate(
        [np.sort(random.permutation(known.nodes(part))[:MOST_ROWS]) for part in (TRAIN, VALIDATION)]
    )
    none = np.arange(0)
    few = bare.copied(nodes, bare.links.copied(nodes, none, bare.links.edges))
    labels = replace(known, labels=known.labels[nodes], split=known.split[nodes])
    return work.run(train, few, labels, Design.of(spec), seed, work.device, PATIENCE)
