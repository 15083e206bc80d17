"""The built-in designs. Their parameters carry the names of PyG's stock classes."""

import itertools
from dataclasses import dataclass

import torch
from torch import Tensor

from auditor.models.gnn.network import Layer
from auditor.spec.model import Architecture, ModelSpec

Parameters = dict[str, Tensor]
NAMES = {
    "gcn": "GCN",
    "sage": "GraphSAGE",
    "gin": "GIN",
    "gat": "GAT",
    "sgc": "SGC",
    "rgcn": "R-GCN",
    "mlp": "MLP",
}


@dataclass(frozen=True)
class Design:
    architecture: Architecture
    layers: int
    hidden: int
    epochs: int

    @classmethod
    def of(cls, spec: ModelSpec) -> "Design":
        return cls(spec.architecture, spec.layers, spec.hidden, spec.epochs)

    @property
    def uses_weights(self) -> bool:
        return self.architecture in ("gcn", "sgc")

    def __str__(self) -> str:
        hidden = self.layers > 1 and self.architecture != "sgc"
        width = f" with {self.hidden} hidden units" if hidden else ""
        return f"{self.layers}-layer {NAMES[self.architecture]}{width}"

    def initial(
        self, features: int, classes: int, generator: torch.Generator, relations: int = 1
    ) -> Parameters:
        """Glorot weights and zero biases."""
        parameters = {}
        for name, shape in self._shapes(features, classes, relations).items():
            bound = (6 / sum(shape[-2:])) ** 0.5 if len(shape) > 1 else 0
            parameters[name] = (2 * torch.rand(shape, generator=generator) - 1) * bound
        return parameters

    def _shapes(self, features: int, classes: int, relations: int) -> dict[str, tuple[int, ...]]:
        if self.architecture == "sgc":
            return {"lin.weight": (classes, features), "lin.bias": (classes,)}
        shapes: dict[str, tuple[int, ...]] = {}
        widths = [features, *[self.hidden] * (self.layers - 1), classes]
        for position, (before, after) in enumerate(itertools.pairwise(widths)):
            matrix = (after, before)
            vector = (after,)
            head = (1, 1, after)
            conv: dict[str, dict[str, tuple[int, ...]]] = {
                "mlp": {"weight": matrix, "bias": vector},
                "gcn": {"lin.weight": matrix, "bias": vector},
                "gat": {"lin.weight": matrix, "bias": vector, "att_src": head, "att_dst": head},
                "sage": {"lin_l.weight": matrix, "lin_l.bias": vector, "lin_r.weight": matrix},
                "rgcn": {
                    "weight": (relations, before, after),
                    "root": (before, after),
                    "bias": vector,
                },
                "gin": {
                    "eps": (1,),
                    "nn.lins.0.weight": matrix,
                    "nn.lins.0.bias": vector,
                    "nn.lins.1.weight": (after, after),
                    "nn.lins.1.bias": vector,
                },
            }
            shapes |= {self._prefix(position) + k: s for k, s in conv[self.architecture].items()}
        return shapes

    def _prefix(self, position: int) -> str:
        return f"{'lins' if self.architecture == 'mlp' else 'convs'}.{position}."

    def assemble(self, parameters: Parameters) -> list[Layer]:
        if self.architecture == "sgc":
            return hops(parameters["lin.weight"].T, parameters["lin.bias"], self.layers)
        layers = []
        for position in range(self.layers):
            prefix = self._prefix(position)
            own = {k.removeprefix(prefix): v for k, v in parameters.items() if k.startswith(prefix)}
            layers += self._convolution(own, inner=position < self.layers - 1)
        return layers

    def _convolution(self, own: Parameters, *, inner: bool) -> list[Layer]:
        if self.architecture == "mlp":
            return [Layer("dense", own["weight"].T, own["bias"], inner, inner)]
        if self.architecture == "sage":
            weight = torch.cat([own["lin_l.weight"], own["lin_r.weight"]]).T
            return [Layer("mean", weight, own["lin_l.bias"], inner, inner)]
        if self.architecture == "rgcn":
            weight = torch.cat([*own["weight"], own["root"]], dim=1)
            means = tuple((relation, "mean") for relation in range(len(own["weight"])))
            return [Layer("typed", weight, own["bias"][None], inner, inner, relations=means)]
        if self.architecture == "gin":
            return [
                Layer("sum", own["nn.lins.0.weight"].T, own["nn.lins.0.bias"], relu=True),
                Layer("dense", own["nn.lins.1.weight"].T, own["nn.lins.1.bias"], inner, inner),
            ]
        if self.architecture == "gat":
            heads = torch.stack([own["att_src"].ravel(), own["att_dst"].ravel()], dim=1)
            return [
                Layer("attention", own["lin.weight"].T, own["bias"], inner, inner, attention=heads)
            ]
        return [Layer("gcn", own["lin.weight"].T, own["bias"], inner, inner)]


def hops(weight: Tensor, bias: Tensor, count: int) -> list[Layer]:
    """SGC: one weight, `count` rounds of propagation, then the bias."""
    same = torch.eye(len(bias), device=bias.device)
    return [
        Layer("gcn", same if hop else weight, bias if hop == count - 1 else torch.zeros_like(bias))
        for hop in range(count)
    ]
