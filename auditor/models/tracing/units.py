"""A typed module's computation as a graph of units, and that graph as a list of Layers."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from auditor.graph.graph import Graph, Links
from auditor.graph.matrices import dense
from auditor.models.gnn.network import Layer, Network
from auditor.models.gnn.stack import Stack

Gather = tuple[int, str]  # a relation, and whether it is a gcn, a mean or a sum


@dataclass(frozen=True, eq=False)
class Term:
    """Another unit times `weight`, from the node itself or else gathered from its senders."""

    unit: "Unit"
    weight: Tensor
    gather: Gather | None = None


@dataclass(frozen=True, eq=False)
class Unit:
    """Values for the nodes of one type: the sum of some terms and a bias, then perhaps a ReLU.

    A unit with `given` values depends on no link.
    """

    node_type: int
    bias: Tensor
    terms: list[Term] = field(default_factory=list)
    relu: bool = False
    given: Tensor | None = None

    @property
    def width(self) -> int:
        return len(self.bias)

    @property
    def gathers(self) -> bool:
        return any(term.gather for term in self.terms)

    @cached_property
    def level(self) -> tuple[int, int]:
        """Its round of message passing, and how many steps after that round's gathering it is."""
        if not self.terms:
            return 0, 0
        rounds, steps = max(term.unit.level for term in self.terms)
        return (rounds + 1, 0) if self.gathers else (rounds, steps + 1)

    @property
    def rounds(self) -> int:
        return self.level[0]


def pointwise(node_type: int, terms: list[Term], bias: Tensor, *, relu: bool = False) -> Unit:
    """A unit of ungathered terms. Linear units are folded into it, unless that adds a round."""
    unit = _folding(Unit(node_type, bias, terms, relu), lambda read: not read.gathers)
    settled = max((term.unit.rounds for term in unit.terms if term.unit.relu), default=0)
    return _folding(unit, lambda read: read.rounds > settled)


def _folding(unit: Unit, wanted: Callable[[Unit], bool]) -> Unit:
    terms = []
    bias = unit.bias
    for term in unit.terms:
        read = term.unit
        if read.terms and not read.relu and wanted(read):
            terms += [replace(inner, weight=inner.weight @ term.weight) for inner in read.terms]
            bias = bias + read.bias @ term.weight
        else:
            terms.append(term)
    return replace(unit, terms=terms, bias=bias)


def as_layers_of(output: Unit, types: int) -> tuple[list[Layer], dict[Unit, slice]]:
    """Returns a Layer for each level, and the first one's rows for each given unit.

    A unit that a later level reads is carried there unchanged.
    """
    wanted = [output]
    levels = []
    while (level := max(unit.level for unit in wanted)) > (0, 0):
        made = [unit if unit.level == level else _carried(unit) for unit in wanted]
        levels.append((wanted, made))
        wanted = list(dict.fromkeys(term.unit for unit in made for term in unit.terms))
    given = columns = _columns(wanted)
    layers = []
    for units, made in reversed(levels):
        placed = _columns(units)
        layers.append(_layer(made, columns, list(placed.values()), types))
        columns = placed
    return layers, given


def as_network(output: Unit, links: Links, members: list[np.ndarray]) -> Network:
    """Returns the layers, bound to the given units' values."""
    layers, given = as_layers_of(output, len(members))
    source = output.bias.new_zeros(links.size, _width(given))
    for unit, columns in given.items():
        assert unit.given is not None
        source[torch.as_tensor(members[unit.node_type]), columns] = unit.given
    return Network(layers, source @ layers[0].weight, links)


def as_stack(output: Unit, graph: Graph, members: list[np.ndarray]) -> Stack | None:
    """Returns the layers as a Model, if each given unit is its type's features, perhaps padded."""
    (first, *later), given = as_layers_of(output, len(members))
    weight = first.weight.new_zeros(len(graph.feature_names), first.weight.shape[1])
    for unit, rows in given.items():
        assert unit.given is not None
        columns = graph.columns_of(unit.node_type)
        features = dense(graph.features[members[unit.node_type]])[:, columns].astype(np.float32)
        if unit.width < len(columns):
            return None
        padded = np.pad(features, [(0, 0), (0, unit.width - len(columns))])
        if not np.allclose(unit.given.cpu(), padded):
            return None
        weight[torch.as_tensor(columns)] += first.weight[rows][: len(columns)]
    layers = [replace(first, weight=weight), *later]
    start = next(at for at, layer in enumerate(layers) if layer.gathers)
    return Stack(layers[start:], layers[:start])


def _carried(unit: Unit) -> Unit:
    same = torch.eye(unit.width, device=unit.bias.device)
    return Unit(unit.node_type, torch.zeros_like(unit.bias), [Term(unit, same)])


def _columns(units: list[Unit]) -> dict[Unit, slice]:
    """Each type's units stand side by side, from column 0."""
    ends: dict[int, int] = {}
    columns = {}
    for unit in units:
        start = ends.get(unit.node_type, 0)
        ends[unit.node_type] = start + unit.width
        columns[unit] = slice(start, start + unit.width)
    return columns


def _width(columns: dict[Unit, slice]) -> int:
    return max(each.stop for each in columns.values())


def _layer(units: list[Unit], inputs: dict[Unit, slice], outputs: list[slice], types: int) -> Layer:
    gathers = tuple(dict.fromkeys(t.gather for unit in units for t in unit.terms if t.gather))
    width = max(each.stop for each in outputs)
    weight = units[0].bias.new_zeros(_width(inputs), len(gathers) + types, width)
    bias = weight.new_zeros(types, width)
    ungated = torch.ones_like(bias, dtype=torch.bool)
    for unit, columns in zip(units, outputs, strict=True):
        bias[unit.node_type, columns] = unit.bias
        ungated[unit.node_type, columns] = not unit.relu
        for term in unit.terms:
            part = gathers.index(term.gather) if term.gather else len(gathers) + unit.node_type
            weight[inputs[term.unit], part, columns] += term.weight
    relu = not ungated.all()
    return Layer("typed", weight.flatten(1), bias, relu, relations=gathers, ungated=ungated)
