"""The torch and PyG layers whose work can be written as Layers."""

import contextlib
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch_geometric import nn

from auditor.models.gnn.architectures import hops
from auditor.models.gnn.network import Layer
from auditor.models.module.calling import Call
from auditor.models.module.supplied import Supplied

WHOLE_CONVOLUTIONS = (nn.GCNConv, nn.SAGEConv, nn.SGConv)
AFFINE = (torch.nn.Linear, nn.Linear, torch.nn.BatchNorm1d)


@dataclass(eq=False)
class LayerCall:
    """One layer's part in a forward pass. `inputs` is for senders, then for receivers."""

    layer: Any
    inputs: tuple[Tensor, Tensor]
    others: list[Any]
    output: Tensor | None = None


def layer_calls(model: Supplied, call: Call) -> list[LayerCall]:
    """The convolutions and affine layers, in the order that they are called."""
    inner = {
        part
        for layer in model.module.modules()
        if isinstance(layer, WHOLE_CONVOLUTIONS)
        for part in list(layer.modules())[1:]
    }
    calls: list[LayerCall] = []

    def enter(layer: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        given = arguments[0] if arguments else keywords.get("x")
        pair: Any = given if isinstance(given, tuple) else (given, given)
        if len(pair) == 2 and all(isinstance(each, Tensor) for each in pair):
            senders = pair[0].float().clone()  # a later step may work in place
            receivers = senders if pair[1] is pair[0] else pair[1].float().clone()
            others = [*arguments[1:], *keywords.values()]
            calls.append(LayerCall(layer, (senders, receivers), others))

    def leave(layer: Any, _: Any, output: Any) -> None:
        made = next((each for each in reversed(calls) if each.layer is layer), None)
        if made and isinstance(output, Tensor):
            made.output = output.float().clone()

    with contextlib.ExitStack() as hooks, torch.no_grad():
        for layer in model.module.modules():
            if isinstance(layer, (nn.MessagePassing, *AFFINE)) and layer not in inner:
                hooks.enter_context(layer.register_forward_pre_hook(enter, with_kwargs=True))
                hooks.enter_context(layer.register_forward_hook(leave))
        model.run(call)
    return calls


def as_layers(layer: Any, given: Tensor) -> list[Layer]:
    """What the layer does in its usual settings, or nothing if it is not known.

    Of a GINConv this is only the sum, as the layers inside it are called in their turn.
    """

    def bias(owner: Any, width: int) -> Tensor:
        return given.new_zeros(width) if owner.bias is None else owner.bias.data.float()

    def weight(owner: Any) -> Tensor:
        return owner.weight.data.float().T

    if isinstance(layer, nn.GCNConv):
        return [Layer("gcn", weight(layer.lin), bias(layer, layer.out_channels))]
    if isinstance(layer, nn.SGConv):
        return hops(weight(layer.lin), bias(layer.lin, layer.out_channels), layer.K)
    if isinstance(layer, nn.SAGEConv) and layer.aggr == "mean":
        sent = weight(layer.lin_l)
        own = weight(layer.lin_r) if layer.root_weight else torch.zeros_like(sent)
        return [Layer("mean", torch.cat([sent, own], 1), bias(layer.lin_l, layer.out_channels))]
    if isinstance(layer, nn.GINConv):
        same = torch.eye(given.shape[1], device=given.device)
        return [Layer("sum", same, given.new_zeros(len(same)), own_scale=1 + float(layer.eps))]
    if isinstance(layer, torch.nn.BatchNorm1d):
        if layer.running_var is None or layer.running_mean is None or not layer.affine:
            return []
        scale = (layer.weight.data / (layer.running_var + layer.eps).sqrt()).float()
        shift = (layer.bias.data - layer.running_mean * scale).float()
        return [Layer("dense", scale.diag(), shift)]
    if isinstance(layer, AFFINE):
        return [Layer("dense", weight(layer), bias(layer, len(layer.weight)))]
    return []


def close(left: Tensor, right: Tensor) -> bool:
    """Whether two tensors differ by rounding alone."""
    return bool((left - right).abs().max() <= 1e-5 * (1 + right.abs().max()))
