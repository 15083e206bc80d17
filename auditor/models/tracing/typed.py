"""Recognising a typed module: to_hetero or HeteroConv over known layers, or RGCNConv.

What happens between layers is not seen. So each layer's input is explained, by least squares, as
a weighted sum of earlier values, perhaps through a ReLU. One that cannot be is taken as given,
which is right for an encoder, and otherwise fails the check against the module.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch_geometric import nn

from auditor.models.gnn.network import Network
from auditor.models.gnn.stack import Stack
from auditor.models.module.calling import RelationBlock
from auditor.models.module.messages import blocks_among
from auditor.models.module.supplied import Supplied
from auditor.models.tracing.known_layers import AFFINE, LayerCall, as_layers, close, layer_calls
from auditor.models.tracing.units import Term, Unit, as_network, as_stack, pointwise

SUMS = {"mean": "mean", "sum": "sum", "add": "sum"}
MAX_ORDERS = 720
FITTED_ROWS = 500


def typed_networks(model: Supplied) -> Iterator[Network]:
    """The Network that the module seems to be, if there is one."""
    if (output := _traced(model, from_features=False)) is None:
        return
    network = as_network(output, model.links, model.tensors.members)
    if network.layers[0].gathers and all(
        len(dict(layer.relations)) == len(layer.relations) for layer in network.layers
    ):
        yield network


def typed_stack(model: Supplied) -> Stack | None:
    """The module as layers that start from the features, and so can score any nodes."""
    output = _traced(model, from_features=True)
    return as_stack(output, model.tensors.graph, model.tensors.members) if output else None


def _traced(model: Supplied, *, from_features: bool) -> Unit | None:
    call = model.tensors.call(model.arcs)
    tracer = _Tracer(model, call.blocks, from_features)
    known = all(
        each.output is not None and tracer.follow(each) for each in layer_calls(model, call)
    )
    return tracer.output() if known else None


class _Tracer:
    """`_values` holds what the module computed for each unit.

    What depends on no link is taken as given, unless it is to be traced `from_features`.
    """

    def __init__(self, model: Supplied, blocks: list[RelationBlock], from_features: bool) -> None:
        self._from_features = from_features
        self._model = model
        self._blocks = blocks
        self._schema = model.links.schema
        self._sizes = [len(nodes) for nodes in model.tensors.members]
        self._order = tuple(range(len(self._sizes)))  # of the types, where they are in one tensor
        self._values: dict[Unit, Tensor] = {}

    def follow(self, call: LayerCall) -> bool:
        """Adds a layer's units. False if it is not a known layer."""
        if isinstance(call.layer, AFFINE):
            self._affine(call)
            return True
        if isinstance(call.layer, nn.RGCNConv):
            return self._relational(call)
        blocks = blocks_among(self._blocks, call.others)
        if len(blocks) != 1 or blocks[0].relation is None:
            return False
        return self._convolution(call, blocks[0].relation)

    def output(self) -> Unit | None:
        """The unit for the logits, which may differ from it by a constant in each row."""
        scored = self._schema.scored
        logits = torch.as_tensor(self._model.logits()[self._model.tensors.members[scored]])
        logits = logits.to(self._model.device)
        classes = logits.shape[1]
        same = torch.eye(classes, device=logits.device)
        pairing = self._model.reading.pairing.to(logits.device)
        terms = [
            Term(unit, same if unit.width == classes else pairing)
            for unit in self._values
            if unit.node_type == scored and unit.width in (classes, 1 if classes == 2 else 0)
        ]
        centring = same - 1 / classes if classes > 1 else same
        parts = [self._values[term.unit] @ term.weight @ centring for term in terms]
        if found := _weighted(terms, parts, logits @ centring, relu=False):
            unit = pointwise(scored, found, logits.new_zeros(classes))
        else:
            unit = self._unit_for(scored, logits)
        return unit if unit.rounds else None

    def _unit_for(self, node_type: int, values: Tensor) -> Unit:
        """The unit that has these values: an earlier one, a sum of earlier ones, or a given one."""
        earlier = [
            unit
            for unit, known in self._values.items()
            if unit.node_type == node_type and known.shape == values.shape
        ]
        for unit in reversed(earlier):
            if close(self._values[unit], values):
                return unit
        same = torch.eye(values.shape[1], device=values.device)
        terms = [Term(unit, same) for unit in earlier]
        parts = [self._values[unit] for unit in earlier]
        relu = bool(values.min() == 0)
        found = _weighted(terms, parts, values, relu=relu)
        unit = Unit(node_type, same[0] * 0, given=values)
        if any(term.unit.rounds or self._from_features for term in found):
            unit = pointwise(node_type, found, unit.bias, relu=relu)
        self._values[unit] = values
        return unit

    def _by_type(self, values: Tensor) -> dict[int, Tensor]:
        """The rows of each type that a tensor may be for."""
        if len(values) == sum(self._sizes):
            parts = values.split([self._sizes[code] for code in self._order])
            return dict(zip(self._order, parts, strict=True))
        return {code: values for code, size in enumerate(self._sizes) if size == len(values)}

    def _affine(self, call: LayerCall) -> None:
        assert call.output is not None
        layers = as_layers(call.layer, call.inputs[0])
        if not layers or call.output.dim() != 2:
            return
        outputs = self._by_type(call.output)
        for code, values in self._by_type(call.inputs[0]).items():
            read = self._unit_for(code, values)
            unit = Unit(code, layers[0].bias, given=outputs[code])
            if read.rounds or self._from_features:
                unit = pointwise(code, [Term(read, layers[0].weight)], layers[0].bias)
            self._values[unit] = outputs[code]

    def _convolution(self, call: LayerCall, relation: int) -> bool:
        layer = call.layer
        source, target = self._schema.ends_by(relation)
        sent = self._unit_for(source, call.inputs[0])
        own = self._unit_for(target, call.inputs[1])
        values = call.output
        if isinstance(layer, nn.SAGEConv) and SUMS.get(str(layer.aggr)):
            (linear,) = as_layers(layer.lin_l, call.inputs[0])
            terms = [Term(sent, linear.weight, (relation, SUMS[str(layer.aggr)]))]
            if layer.root_weight:
                terms.append(Term(own, layer.lin_r.weight.data.float().T))
            unit = Unit(target, linear.bias, terms)
        elif isinstance(layer, nn.GINConv):
            (step,) = as_layers(layer, call.inputs[0])
            terms = [Term(sent, step.weight, (relation, "sum"))]
            unit = Unit(target, step.bias, [*terms, Term(own, step.own_scale * step.weight)])
            ends = self._blocks[relation].ends
            values = (step.own_scale * call.inputs[1]).index_add(
                0, ends[1], call.inputs[0][ends[0]]
            )
        elif isinstance(layer, nn.GCNConv | nn.SGConv) and source == target:
            unit = sent
            for step in as_layers(layer, call.inputs[0]):
                unit = Unit(target, step.bias, [Term(unit, step.weight, (relation, "gcn"))])
        else:
            return False
        assert values is not None
        self._values[unit] = values
        return True

    def _relational(self, call: LayerCall) -> bool:
        layer = call.layer
        codes = self._edge_types(*call.others[:2])
        if codes is None or layer.aggr not in SUMS or len(call.inputs[0]) != sum(self._sizes):
            return False
        assert call.output is not None
        weights = _relation_weights(layer)
        read = {c: self._unit_for(c, rows) for c, rows in self._by_type(call.inputs[0]).items()}
        for target, values in self._by_type(call.output).items():
            terms = [] if layer.root is None else [Term(read[target], layer.root.data.float())]
            for relation, code in codes.items():
                source, receiver = self._schema.ends_by(relation)
                if receiver == target:
                    terms.append(Term(read[source], weights[code], (relation, SUMS[layer.aggr])))
            bias = values[0] * 0 if layer.bias is None else layer.bias.data.float()
            self._values[Unit(target, bias, terms, given=None if terms else values)] = values
        return True

    def _edge_types(self, ends: Any = None, types: Any = None) -> dict[int, int] | None:
        """The module's code for each relation, under whichever order of types it has used."""
        if not all(isinstance(each, Tensor) for each in (ends, types)):
            return None
        arcs = self._model.arcs
        size = sum(self._sizes)
        keys = (ends[0] * size + ends[1]).cpu().numpy()
        types = types.cpu().numpy()
        theirs = {np.sort(keys[types == code]).tobytes(): int(code) for code in np.unique(types)}
        for order in itertools.islice(itertools.permutations(self._order), MAX_ORDERS):
            members = self._model.tensors.members
            source, target = np.argsort(np.concatenate([members[at] for at in order]))[arcs.ends]
            ours = {
                relation: np.sort((source * size + target)[arcs.relation == relation]).tobytes()
                for relation in range(len(self._schema.relations))
            }
            if set(theirs) <= set(ours.values()):
                self._order = order
                return {relation: theirs[key] for relation, key in ours.items() if key in theirs}
        return None


def _relation_weights(layer: nn.RGCNConv) -> Tensor:
    """(relations, in, out), from bases or blocks if it has those."""
    weight = layer.weight.data.float()
    if layer.num_bases:
        return torch.einsum("rb,bio->rio", layer.comp.data.float(), weight)
    if layer.num_blocks:
        return torch.stack([torch.block_diag(*blocks) for blocks in weight])
    return weight


def _weighted(terms: list[Term], parts: list[Tensor], values: Tensor, *, relu: bool) -> list[Term]:
    """The terms, each with the share of its part that makes up the values. Empty if none do."""
    if not parts:
        return []
    rows = slice(None, None, max(1, len(values) // FITTED_ROWS))
    stacked = torch.stack([part[rows] for part in parts], dim=2).double().cpu().numpy()
    wanted = values[rows].double().cpu().numpy()
    seen = wanted > 0 if relu else np.ones(wanted.shape, dtype=bool)
    shares = np.linalg.lstsq(stacked[seen], wanted[seen], rcond=1e-6)[0]
    used = np.flatnonzero(np.abs(shares) > 1e-3)
    shares = np.linalg.lstsq(stacked[seen][:, used], wanted[seen], rcond=1e-6)[0].tolist()
    total = sum((s * parts[at] for s, at in zip(shares, used, strict=True)), values * 0)
    if not close(total.relu() if relu else total, values):
        return []
    return [Term(terms[at].unit, s * terms[at].weight) for s, at in zip(shares, used, strict=True)]
