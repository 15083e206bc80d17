"""A baseline or a team's module on a graph that is too large to run in one piece."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from auditor.codes import NONE
from auditor.errors import InputError
from auditor.graph.excerpt import Outline, drawn
from auditor.graph.graph import TRAIN, UNUSED, VALIDATION, Graph, KnownLabels
from auditor.graph.repeats import QUESTION, repeat_counts
from auditor.graph.source import Source
from auditor.models.kinds.baseline import SYMMETRIC, Baseline
from auditor.models.kinds.in_neighbourhoods import (
    InNeighbourhoods,
    has_neighbourhoods,
    with_bare_cases,
)
from auditor.models.kinds.module import OwnModule
from auditor.models.submitted import ModelKind, Submitted, Wrapper
from auditor.population.classes import classes_of
from auditor.readers.large_tables import MANY_LINKS, has_large_tables
from auditor.readers.reading import read_source
from auditor.work import Work

MOST_ROUNDS = 2
TRAINING_SHARES = {TRAIN: 0.5, VALIDATION: 0.2}  # of the sample's size


@dataclass(eq=False)
class InBlocks(Wrapper):
    """`inner` is trained on a sample or, as a module, was `recognised`. Then it scores all."""

    recognised: Submitted | None = None

    def submit(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        from auditor.models.gnn.blocks import Blocks  # these import torch
        from auditor.models.gnn.stack import Stack

        submitted = self.recognised or self._trained(source, graph, known, seed, work)
        network: Any = submitted.differentiable
        stack = (
            submitted.predictor if isinstance(submitted.predictor, Stack) else Stack(network.layers)
        )
        stack = stack.to(work.device)
        blocks = Blocks.of(stack, graph, work)
        outputs = submitted.rule.outputs(blocks.logits(work=work))
        return replace(
            submitted,
            outputs=outputs,
            predictor=stack,
            differentiable=None,
            trainable=None,
            blocks=blocks,
            reads_features=not stack.encoder,
        )

    def _trained(
        self, source: Source, graph: Graph, known: KnownLabels, seed: int, work: Work
    ) -> Submitted:
        spec = self.request.spec
        parts = [(known.nodes(part), share) for part, share in TRAINING_SHARES.items()]
        cases = drawn(parts, spec.sample_size, seed)
        if not len(cases):  # saved weights need no label, and any node will do
            cases = np.arange(1)
        symmetric = spec.model.architecture in SYMMETRIC
        outline = Outline(graph.links, cases, symmetric, changeable=False)
        if not spec.sample:
            outline = outline.within_limits(len(graph.feature_names))
        excerpt = outline.excerpt(graph, work)
        split = excerpt.of_nodes(known.split)
        split[excerpt.graph.scored :] = UNUSED
        labels = np.where(split == UNUSED, NONE, excerpt.of_nodes(known.labels))
        few = replace(known, labels=labels, split=split)
        submitted = self.inner.submit(source, excerpt.graph, few, seed, work)
        note = (
            f"The baseline was trained on a random {len(few.nodes(TRAIN)):,} of the"
            f" {len(known.nodes(TRAIN)):,} training cases, each with its whole neighbourhood."
        )
        return replace(submitted, notes=[*submitted.notes, note])


def read_for(
    kind: ModelKind, *, run_code: bool = True, classes: list[str] | None = None
) -> tuple[ModelKind, Source]:
    """The spec's data, and the kind as it will run on it: by neighbourhoods, or in blocks if large.

    Given the audited `classes`, no label is looked for.
    """
    request = kind.request
    asked = request.spec.sample
    supplied = kind.reads_data_as_written
    read = partial(read_source, request, supplied=supplied, labelled=classes is None)
    reason = _why_spec_needs_whole(kind)
    source = read(
        lean=not reason and bool(asked or (request.data is None and has_large_tables(request)))
    )
    if has_neighbourhoods(source, request.spec):
        return InNeighbourhoods(request, kind), with_bare_cases(source, request.spec)
    if not (asked or source.lean or source.links.count > MANY_LINKS):
        return kind, source
    found: Submitted | str | None = reason or _why_data_needs_whole(source, kind)
    as_read = source
    if not found and isinstance(kind, OwnModule) and run_code:
        from auditor.models.kinds.recognition import recognised, trial_graph  # imports torch

        repeats = source.unseen_repeats or repeat_counts(source).max(initial=1) > 1
        if repeats and not request.spec.data.repeated_links:
            raise InputError(QUESTION)
        source = kind.with_its_relations(source, trial_graph)
        found = recognised(
            kind, source, classes or classes_of(source, request.spec)[1], MOST_ROUNDS
        )
    if not isinstance(found, str):
        return InBlocks(request, kind, found), source
    if asked:
        raise InputError(
            f"sample: this audit needs the whole graph, as {found}. Leave the key out."
        )
    source = read() if source.lean else as_read
    note = f"This large graph was worked on whole, with no sample, as {found}."
    return kind, replace(source, notes=[*source.notes, note])


def _why_spec_needs_whole(kind: ModelKind) -> str | None:
    spec = kind.request.spec
    model = spec.model
    trains = isinstance(kind, Baseline)
    obstacles = {
        "the spec says so": spec.sample is False,
        "the model is neither the baseline nor a module": not isinstance(
            kind, Baseline | OwnModule
        ),
        "it has no table of links": isinstance(spec.data.nodes, str) and not spec.data.edges,
        "each case has its own neighbourhood": spec.data.time or model.fanout,
        "its links have features": spec.data.edge_features,
        "the model has attention": trains and model.architecture == "gat",
        f"the model has more than {MOST_ROUNDS} layers": trains and model.layers > MOST_ROUNDS,
        "it has model.preprocess": model.preprocess,
        "it has model.predictions": model.predictions,
        "it retrains the model": spec.alternatives.enabled
        or "retraining" in (spec.remedies.tried or ()),
        "it may recommend the edge mask": "edge_mask" in (spec.remedies.tried or ()),
        "it keeps repeated links": spec.data.repeated_links == "keep" and not trains,
        "it has folds": spec.folds,
        "it follows the paper’s protocol": spec.mitigation.protocol == "paper",
        "it is pseudonymised": spec.report.pseudonymise,
    }
    return next((reason for reason, holds in obstacles.items() if holds), None)


def _why_data_needs_whole(source: Source, kind: ModelKind) -> str | None:
    links = source.links
    symmetric = isinstance(kind, Baseline) and kind.request.spec.model.architecture in SYMMETRIC
    if links.schema.typed and symmetric:
        return "it trains a GCN or an SGC on a typed graph"
    if links.features is not None:
        return "its links have features"
    if source.declared is not None and not source.lean:
        messages = links.count * (1 if links.directed else 2)
        if (source.declared.edge != NONE).sum() != messages:
            return "the module is given some links more than once"
    return None
