"""Taking on a team's module: finding how to call it, and refusing one that would mislead."""

import contextlib
import copy
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from auditor.errors import InputError, ModelError
from auditor.graph.graph import Graph
from auditor.models.module.calling import Convention, conventions
from auditor.models.module.code import Imports, their_code
from auditor.models.module.messages import message_passing
from auditor.models.module.output_parsing import Reading, find_scores, last_operation, written
from auditor.models.module.randomness import seeded
from auditor.models.module.supplied import Supplied, agree, probe
from auditor.spec.model import ModelSpec


def private_copy(module: torch.nn.Module, imports: Imports) -> torch.nn.Module:
    """A copy in eval mode, without any wrapper for compiling or for several devices."""
    while hasattr(module, "_orig_mod") or isinstance(module, torch.nn.DataParallel):
        module = next(module.children())
    kept = (value for part in module.modules() for value in vars(part).values())
    # A tensor kept from a training pass cannot be copied with its history.
    detached = {id(each): each.detach().clone() for each in kept if isinstance(each, Tensor)}
    with imports.active(), their_code("Copying the model"), torch.no_grad(), seeded(0):
        return copy.deepcopy(module, detached).eval()


def adopt(
    module: torch.nn.Module,
    imports: Imports,
    graph: Graph,
    spec: ModelSpec,
    classes: int,
    device: str = "cpu",
) -> Supplied:
    """A frozen copy of the module, with the first way of calling it that works."""
    module = private_copy(module, imports).to(device)
    cached = [name for name, layer in module.named_modules() if getattr(layer, "cached", False)]
    if cached:
        raise InputError(
            f"The model's layer {cached[0] or type(module).__name__} has cached=True, so it would "
            "ignore every removed edge. Build it with cached=False; the weights stay the same."
        )
    assert graph.arcs is not None
    failures = []
    for convention in conventions(module, graph, graph.arcs, spec):
        model = Supplied(module, imports, graph, convention, Reading((), spec.output, 1), device)
        try:
            with torch.no_grad():
                call = model.tensors.call(model.arcs)
                returned = model.returned(call)
            break
        except ModelError as error:
            failures.append(error)
    else:
        raise ModelError(f"{failures[0]}{_advice(str(failures[0]), graph)}")
    for parameter in module.parameters():  # lazy layers have their shapes only now
        if not torch.nn.parameter.is_lazy(parameter):
            parameter.requires_grad_(False)
    place = find_scores(returned, spec, graph.links.schema, call.lengths, classes)
    return replace(model, reading=replace(model.reading, place=place))


def _advice(failure: str, graph: Graph) -> str:
    if graph.links.features is None and ("edge_attr" in failure or "NoneType" in failure):
        key = "each link type's features" if graph.links.schema.typed else "data.edge_features"
        return f". If it reads edge_attr, list those columns under {key}."
    if graph.links.cases is not None and "out of" in failure:
        return ". It is run on copies of nodes, so it cannot hold an embedding for each node."
    if graph.links.schema.typed and "KeyError" in failure:
        schema = graph.links.schema
        keys = ", ".join(str(schema.relations[code]) for code in schema.model_relations)
        return f". It was given the relations {keys}."
    return ""


def check_relation_order(
    scores_with: Callable[[Convention], np.ndarray], convention: Convention
) -> None:
    """Asks for the relations' order, where only the spec's gives it and it changes the outputs."""
    order = convention.relations
    try:
        turned = scores_with(replace(convention, relations=(*order[1:], *order[:1])))
    except ModelError:  # it noticed
        return
    if not np.allclose(scores_with(convention), turned, rtol=1e-4, atol=1e-4):
        raise InputError(
            "The module numbers its relations and does not name them, so their order changes its"
            " outputs. List the link types under model.relations, in the order that it was trained"
            " with, or give model.predictions to check the spec’s order against."
        )


def with_edge_lists(model: Supplied) -> Supplied:
    """The model given edge_index for adj_t, if that changes nothing, as masks need the list."""
    if not model.convention.adjacency:
        return model
    listed = replace(model, convention=replace(model.convention, adjacency=False))
    with contextlib.suppress(ModelError):
        if all(agree(listed.logits(k), model.logits(k), 1e-6) for k in (None, probe(model.links))):
            return listed
    return model


def check(model: Supplied, spec: ModelSpec, classes: list[str]) -> list[str]:
    """Refuses outputs that would be misread, and inputs that go unused. Returns any notes."""
    logits = logits_with_link_features(model)
    if logits.shape[1] != len(classes) == 1:
        raise InputError(f"The model has {logits.shape[1]} outputs, and an amount is one.")
    if logits.shape[1] != len(classes):
        raise InputError(
            f"The model has {logits.shape[1]} outputs, but the labels have {len(classes)} classes "
            f"({', '.join(classes[:10])}). Check model.classes and data.unlabelled."
        )
    notes = [] if "output" in spec.model_fields_set else _check_logits(model)
    place = [key for key in model.reading.place if key not in model.links.schema.node_types]
    if place and not spec.output_key:
        notes.append(f"Of what the model returns, {written(tuple(place))} was read as its scores.")
    return notes + _check_dependence(model, logits)


def logits_with_link_features(model: Supplied) -> np.ndarray:
    """A layer built for link features runs without them in silence, as another model."""
    starved = []

    def record(layer: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        bound = inspect.signature(layer.forward).bind(*arguments, **keywords)
        if "edge_attr" in bound.signature.parameters and bound.arguments.get("edge_attr") is None:
            starved.append(layer)

    with contextlib.ExitStack() as hooks:
        for layer in message_passing(model.module):
            if getattr(layer, "edge_dim", None):
                hooks.enter_context(layer.register_forward_pre_hook(record, with_kwargs=True))
        logits = model.logits()
    if starved and model.arcs.features is None:
        key = "each link type's features" if model.links.schema.typed else "data.edge_features"
        raise InputError(
            f"The model's {type(starved[0]).__name__} has edge_dim={starved[0].edge_dim}, so it"
            f" reads link features, and the data gives none. List their columns under {key}, or"
            " store them as edge_attr."
        )
    return logits


def _check_logits(model: Supplied) -> list[str]:
    """Outputs are taken for logits by default, so look for signs that they are not."""
    with torch.no_grad():
        scores = model.reading.tensor(model.returned(model.tensors.call(model.arcs))).float()
    scores = scores.reshape(len(scores), -1)
    single = scores.shape[1] == 1
    bounded = bool(scores.min() >= 0 and scores.max() <= 1)
    if bounded and (single or bool((scores.sum(dim=1) - 1).abs().max() < 0.02)):
        raise InputError(
            "The model's outputs look like probabilities. Set model.output: probabilities or, if"
            " they are logits, model.output: logits."
        )
    normalised = not single and bool(scores.logsumexp(dim=1).abs().max() < 0.02)
    if normalised or not (bounded or scores.max() <= 0):
        return []
    operation = _last_operation(model)
    if operation in ("LogSigmoid", "Sigmoid"):
        advice = "Set model.output: log_probabilities." if single else "Return what goes into it."
        name = "sigmoid" if operation == "Sigmoid" else "log-sigmoid"
        raise InputError(f"The model ends in a {name}, so its outputs are not logits. {advice}")
    if not single:
        return []
    return [
        "No output is above 0, and they were read as logits. If they are logarithms of"
        " probabilities, set model.output: log_probabilities."
    ]


def _last_operation(model: Supplied) -> str:
    module = private_copy(model.module, model.imports)
    for parameter in module.parameters():
        if parameter.is_floating_point() and not torch.nn.parameter.is_lazy(parameter):
            parameter.requires_grad_()
    with contextlib.suppress(ModelError), torch.enable_grad():
        returned = replace(model, module=module).returned(model.tensors.call(model.arcs))
        return last_operation(model.reading.tensor(returned))
    return ""


def _check_dependence(model: Supplied, logits: np.ndarray) -> list[str]:
    def ignores(graph: Graph) -> bool:
        try:
            return np.allclose(logits, model.predict(graph), rtol=0, atol=1e-6)
        except ModelError:  # it noticed
            return False

    graph = model.graph
    arcs = model.arcs
    random = np.random.default_rng(0)
    if not graph.links.anchors.all() and ignores(graph.keeping(graph.links.anchors)):
        raise InputError(
            "The model's output does not change when every edge is removed, so it does not use "
            "the edges that it is given. To audit it as it is, use model.predictions alone."
        )
    if arcs.weights is not None:
        weights = arcs.weights * random.uniform(0.2, 2, len(arcs.weights))
        if ignores(replace(graph, arcs=replace(arcs, weights=weights))):
            raise InputError(
                "The edges have weights, but the model ignores them (PyG's stock GraphSAGE, GIN "
                "and GAT do). If it reads them from edge_attr, list their column under "
                "data.edge_features instead. Otherwise drop data.weight or edge_weight."
            )
    if arcs.features is not None and ignores(
        replace(graph, arcs=replace(arcs, features=random.permutation(arcs.features) + 1))
    ):
        return ["The links have features, which the model does not use."]
    return []
