"""Recognising a supplied module that is a plain stack of known layers.

The calls of one forward pass are turned into Layers. Nothing is taken on trust: the result is
used only if it reproduces the module's output on the whole graph and with half the edges deleted.
"""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn

from auditor.models.architectures import hops
from auditor.models.network import Layer, Network, Propagation
from auditor.models.sparse import Adjacency
from auditor.models.supplied import Supplied, agree, probe

WHOLE_CONVOLUTIONS = (nn.GCNConv, nn.SAGEConv, nn.SGConv)
AFFINE = (torch.nn.Linear, nn.Linear, torch.nn.BatchNorm1d)


def trace(model: Supplied) -> Network | None:
    calls = _calls(model)
    if not calls:
        return None
    adjacency = Adjacency(model.links, model.device)
    propagation = Propagation(adjacency, adjacency.whole())
    layers: list[Layer] = []
    hidden = source = calls[0][1]
    for module, given in calls:
        if given.shape != hidden.shape:
            return None
        if not _close(given, hidden):
            if not _close(given, hidden.relu()):
                return None
            layers[-1] = replace(layers[-1], relu=True)
        if not (added := _layers(module, given)):
            return None
        hidden = propagation.run(added, given @ added[0].weight)
        layers += added
    for ending in (layers[-1], replace(layers[-1], relu=True)):
        fused = _fused([*layers[:-1], ending])
        network = Network(fused, source @ fused[0].weight, model.links)
        if all(_reproduces(network, model, keep) for keep in (None, probe(model.links))):
            return network
    return None


def _reproduces(network: Network, model: Supplied, keep: Any) -> bool:
    ours, theirs = network.logits(keep), model.logits(keep)
    if ours.shape != theirs.shape:
        return False
    margins = [torch.as_tensor(z - z.mean(axis=1, keepdims=True)) for z in (ours, theirs)]
    return agree(ours, theirs) and (model.output == "probabilities" or _close(*margins))


def _close(left: Tensor, right: Tensor) -> bool:
    return bool((left - right).abs().max() <= 1e-5 * (1 + right.abs().max()))


def _calls(model: Supplied) -> list[tuple[Any, Tensor]]:
    """The known layers in the order called, from the first convolution on, with their inputs."""
    inner = {
        part
        for module in model.module.modules()
        if isinstance(module, WHOLE_CONVOLUTIONS)
        for part in list(module.modules())[1:]
    }
    calls: list[tuple[Any, Tensor]] = []

    def record(module: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        given = arguments[0] if arguments else keywords.get("x")
        if isinstance(given, Tensor) and (calls or isinstance(module, nn.MessagePassing)):
            calls.append((module, given.float().clone() if calls else given.float()))

    hooks = [
        module.register_forward_pre_hook(record, with_kwargs=True)
        for module in model.module.modules()
        if isinstance(module, (nn.MessagePassing, *AFFINE)) and module not in inner
    ]
    try:
        model.logits()
    finally:
        for hook in hooks:
            hook.remove()
    return calls


def _layers(module: Any, given: Tensor) -> list[Layer]:
    def bias(owner: Any, width: int) -> Tensor:
        return given.new_zeros(width) if owner.bias is None else owner.bias.data.float()

    def weight(owner: Any) -> Tensor:
        return owner.weight.data.float().T

    if isinstance(module, nn.GCNConv):
        return [Layer("gcn", weight(module.lin), bias(module, module.out_channels))]
    if isinstance(module, nn.SGConv):
        return hops(weight(module.lin), bias(module.lin, module.out_channels), module.K)
    if isinstance(module, nn.SAGEConv):
        sent = weight(module.lin_l)
        own = weight(module.lin_r) if module.root_weight else torch.zeros_like(sent)
        return [Layer("mean", torch.cat([sent, own], 1), bias(module.lin_l, module.out_channels))]
    if isinstance(module, nn.GINConv):
        same = torch.eye(given.shape[1], device=given.device)
        return [Layer("sum", same, given.new_zeros(len(same)), own_scale=1 + float(module.eps))]
    if isinstance(module, torch.nn.BatchNorm1d):
        if module.running_var is None or module.running_mean is None or not module.affine:
            return []
        scale = (module.weight.data / (module.running_var + module.eps).sqrt()).float()
        return [
            Layer("dense", scale.diag(), (module.bias.data - module.running_mean * scale).float())
        ]
    if isinstance(module, AFFINE):
        return [Layer("dense", weight(module), bias(module, len(module.weight)))]
    return []


def _fused(layers: list[Layer]) -> list[Layer]:
    """Folds a dense layer into a sum before it, so that GIN gathers narrow messages."""
    fused = layers[:1]
    for layer in layers[1:]:
        last = fused[-1]
        if layer.kind == "dense" and last.kind == "sum" and not last.relu:
            weight, bias = last.weight @ layer.weight, last.bias @ layer.weight + layer.bias
            fused[-1] = replace(last, weight=weight, bias=bias, relu=layer.relu)
        else:
            fused.append(layer)
    return fused
