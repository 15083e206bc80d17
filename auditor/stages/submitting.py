"""Getting the submitted model, at whichever level of access the spec gives."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import torch

from auditor.data.column import find
from auditor.data.graph import NONE, Graph
from auditor.data.source import Source
from auditor.errors import InputError
from auditor.models.architectures import Design
from auditor.models.classifier import Classifier, DecisionRule, Outputs
from auditor.models.recorded import read_recorded
from auditor.models.training import Weights, train, why_untrainable
from auditor.spec.loader import Request
from auditor.stages.setting import Setting

REPRODUCED_WITHIN = 1e-3


@dataclass(frozen=True, eq=False)
class Submitted:
    """Every reported number comes from `model`. `fast` is its equal, used for fitting and paths."""

    access: Literal["trained", "supplied", "recorded"]
    design: str
    rule: DecisionRule
    outputs: Outputs
    model: Classifier | None = None
    fast: Classifier | None = None
    weights: Weights | None = None
    notes: list[str] = field(default_factory=list)


def submit(
    setting: Setting,
    request: Request,
    source: Source,
    module: torch.nn.Module | None,
    weights: Weights | None = None,
) -> Submitted:
    """`weights` stands in for training, when a finished audit is opened again."""
    rule = _rule(setting)
    if module is not None:
        submitted = _supplied(setting, request, source, module, rule)
    elif setting.spec.model.predictions:
        outputs = _recorded(setting, request, source, rule)
        kind = "decisions" if outputs.probabilities is None else "scores"
        submitted = Submitted("recorded", f"recorded {kind}, without the model", rule, outputs)
    else:
        return _trained(setting, rule, weights)
    if source.split is not None:
        return submitted
    warning = (
        "The owner supplied no split, so the model may have been trained on the test nodes. "
        "Its accuracy may be overstated and its gaps understated."
    )
    return replace(submitted, notes=[warning, *submitted.notes])


def _rule(setting: Setting) -> DecisionRule:
    spec, classes = setting.spec.model, setting.dataset.known.classes
    if spec.score_class is None:
        return DecisionRule()
    if len(classes) != 2:
        raise InputError(
            f"model.score_class needs two classes, and the labels have {len(classes)}."
        )
    return DecisionRule(find(spec.score_class, classes, "model.score_class"), spec.cutoff)


def _recorded(setting: Setting, request: Request, source: Source, rule: DecisionRule) -> Outputs:
    return read_recorded(
        request, source.ids, setting.dataset.test, setting.dataset.known.classes, rule
    )


def baseline(setting: Setting, graph: Graph) -> Weights:
    design = Design.of(setting.spec.model)
    return setting.runner.run(
        train, graph, setting.dataset.known, design, setting.seed, setting.device
    )


def _trained(setting: Setting, rule: DecisionRule, weights: Weights | None) -> Submitted:
    graph = setting.dataset.graph
    weights = weights or baseline(setting, graph)
    network, notes = weights.network(graph, setting.device), []
    if graph.links.weights is not None and not weights.design.uses_weights:
        notes.append("This design does not use edge weights, so they were ignored.")
    outputs = rule.outputs(network.logits())
    return Submitted(
        "trained", str(weights.design), rule, outputs, network, network, weights, notes
    )


def _supplied(
    setting: Setting, request: Request, source: Source, module: torch.nn.Module, rule: DecisionRule
) -> Submitted:
    from auditor.models.supplied import adopt  # importing PyG takes seconds
    from auditor.models.tracing import trace

    assert source.declared is not None
    dataset, spec, notes = setting.dataset, setting.spec.model, []
    model = adopt(
        module,
        dataset.graph,
        source.declared,
        output=spec.output,
        classes=dataset.known.classes,
        device=setting.device,
    )
    outputs = rule.outputs(model.logits())
    if spec.predictions:
        notes.append(
            _check_reproduced(outputs, _recorded(setting, request, source, rule), source.ids)
        )
    if spec.factory and not spec.weights:
        notes.append(
            "No weights file was given, so the module was audited as its factory built it."
        )
    design = f"the owner’s {type(module).__name__} module"
    return Submitted("supplied", design, rule, outputs, model, trace(model) or model, notes=notes)


def _check_reproduced(ours: Outputs, theirs: Outputs, ids: np.ndarray) -> str:
    nodes = np.flatnonzero(theirs.decisions != NONE)
    if theirs.probabilities is None:
        errors = (ours.decisions != theirs.decisions)[nodes].astype(float)
    else:
        errors = np.abs(ours.scores - theirs.probabilities)[nodes].max(axis=1)
    if (wrong := errors > REPRODUCED_WITHIN).any():
        raise InputError(
            f"The model does not reproduce model.predictions: {wrong.sum():,} of {len(nodes):,} "
            f"nodes differ, node {ids[nodes[errors.argmax()]]!r} by {errors.max():.3g}. Check the "
            "weights, the order and scaling of data.features, model.classes and data.directed."
        )
    return f"The model reproduced the owner’s {len(nodes):,} recorded outputs to within 0.001."


def without_edges(setting: Setting) -> np.ndarray | None:
    """The logits of the spec's design, trained and run with no edges at all."""
    graph = setting.dataset.graph
    if why_untrainable(graph, setting.dataset.known):
        return None
    bare = replace(graph, links=graph.links.keeping(np.zeros(graph.links.count, dtype=bool)))
    return baseline(setting, bare).network(bare, setting.device).logits()
