"""Recognising a supplied module that is a stack of known layers.

The calls of one forward pass are turned into Layers. Nothing is taken on trust: the result is
used only if it reproduces the module's output on the whole graph and with half the edges deleted.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch_geometric import nn

from auditor.errors import ModelError
from auditor.models.gnn.network import Layer, Network, Propagation
from auditor.models.gnn.sparse import Adjacency
from auditor.models.module.supplied import Supplied, agree, probe
from auditor.models.tracing.known_layers import as_layers, close, layer_calls
from auditor.models.tracing.typed import typed_networks


def trace(model: Supplied) -> Network | None:
    """The Network that equals the module, if one is found."""
    candidates = typed_networks if model.links.schema.typed else _stacks
    try:
        for network in candidates(model):
            if all(_reproduces(network, model, keep) for keep in (None, probe(model.links))):
                return network
    except (ModelError, RuntimeError):  # the shapes of what was recorded do not fit together
        pass
    return None


def _stacks(model: Supplied) -> Iterator[Network]:
    """The layers from the first convolution on, if each takes the last one's output."""
    calls = layer_calls(model, model.tensors.call(model.arcs))
    calls = list(itertools.dropwhile(lambda c: not isinstance(c.layer, nn.MessagePassing), calls))
    if not calls:
        return
    adjacency = Adjacency(model.links, model.device)
    propagation = Propagation(adjacency, adjacency.whole())
    layers: list[Layer] = []
    hidden = source = calls[0].inputs[0]
    for call in calls:
        given = call.inputs[0]
        if given.shape != hidden.shape:
            return
        if not close(given, hidden):
            if not close(given, hidden.relu()):
                return
            layers[-1] = replace(layers[-1], relu=True)
        if not (added := as_layers(call.layer, given)):
            return
        hidden = propagation.run(added, given @ added[0].weight)
        layers += added
    for ending in (layers[-1], replace(layers[-1], relu=True)):
        fused = _fused([*layers[:-1], ending])
        if hidden.shape[1] == 1:
            paired = model.reading.pairing.to(hidden.device)
            fused.append(Layer("dense", paired, hidden.new_zeros(paired.shape[1])))
        yield Network(fused, source @ fused[0].weight, model.links)


def _reproduces(network: Network, model: Supplied, keep: np.ndarray | None) -> bool:
    ours = network.logits(keep)
    theirs = model.logits(keep)
    if ours.shape != theirs.shape:
        return False
    margins = [torch.as_tensor(z - z.mean(axis=1, keepdims=True)) for z in (ours, theirs)]
    return agree(ours, theirs) and (model.reading.kind != "logits" or close(*margins))


def _fused(layers: list[Layer]) -> list[Layer]:
    """Folds a dense layer into a sum before it, so that GIN gathers narrow messages."""
    fused = layers[:1]
    for layer in layers[1:]:
        last = fused[-1]
        if layer.kind == "dense" and last.kind == "sum" and not last.relu:
            weight = last.weight @ layer.weight
            bias = last.bias @ layer.weight + layer.bias
            fused[-1] = replace(last, weight=weight, bias=bias, relu=layer.relu)
        else:
            fused.append(layer)
    return fused
