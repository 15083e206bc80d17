"""A team's own module as a Differentiable, and the checks that it can be audited at all."""

import copy
import inspect
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import torch
from scipy.special import softmax
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.explain.algorithm.utils import clear_masks, set_masks
from torch_geometric.nn import MessagePassing

from auditor.errors import InputError
from auditor.graph.graph import NONE, Arcs, Graph, Links, dense
from auditor.models.code import their_code

AGREEMENT = 1e-4


def agree(left: np.ndarray, right: np.ndarray, within: float = AGREEMENT) -> bool:
    """Whether two sets of logits give the same probabilities."""
    return bool(np.abs(softmax(left, axis=1) - softmax(right, axis=1)).max() < within)


def probe(links: Links) -> np.ndarray:
    """A fixed half of the edges, for checking how a model answers to deletion."""
    return np.random.default_rng(0).permutation(links.count) % 2 == 1


@dataclass(frozen=True, eq=False)
class Supplied:
    """The module is a private copy, so the team's own object is never touched."""

    module: torch.nn.Module = field(compare=False)
    x: Tensor
    arcs: Arcs
    links: Links
    output: str
    depth: int = 2
    masks_by_weight: bool = False

    @property
    def device(self) -> str:
        return str(self.x.device)

    @cached_property
    def behaviour(self) -> list[np.ndarray]:
        """Stands for the module's code in cache keys."""
        state = [tensor.cpu().float().numpy() for tensor in self.module.state_dict().values()]
        return [*state, self.logits(), self.logits(probe(self.links))]

    def predict(self, graph: Graph, nodes: np.ndarray | None = None) -> np.ndarray:
        x = self._tensor(dense(graph.features).astype(float))
        arcs = graph.arcs or graph.links.arcs()
        logits = replace(self, x=x, arcs=arcs, links=graph.links).logits()
        return logits if nodes is None else logits[nodes]

    def logits(self, keep: np.ndarray | None = None) -> np.ndarray:
        arcs = self.arcs
        kept = slice(None) if keep is None else np.append(keep, True)[arcs.edge]
        weights = None if arcs.weights is None else self._tensor(arcs.weights[kept])
        with torch.no_grad():
            return self._call(self._tensor(arcs.ends[:, kept]), weights).cpu().numpy()

    def forward(self) -> Tensor:
        weights = None if self.arcs.weights is None else self._tensor(self.arcs.weights)
        return self._call(self._tensor(self.arcs.ends), weights)

    def soft_logits(self, mask: Tensor) -> Tensor:
        """Where a zero weight is not deletion, this scales messages, which only approximates it."""
        ends = self._tensor(self.arcs.ends)
        edge = self._tensor(np.where(self.arcs.edge == NONE, len(mask), self.arcs.edge))
        by_arc = torch.cat([mask, mask.new_ones(1)]).index_select(0, edge)
        weights = None if self.arcs.weights is None else self._tensor(self.arcs.weights)
        if self.masks_by_weight:
            return self._call(ends, by_arc if weights is None else by_arc * weights)
        set_masks(self.module, by_arc, ends, apply_sigmoid=False)
        try:
            return self._call(ends, weights)
        finally:
            clear_masks(self.module)

    def embeddings(self, mask: Tensor) -> Tensor:
        inputs: list[Tensor] = []
        hooks = [
            layer.register_forward_pre_hook(lambda _, arguments: inputs.extend(arguments[:1]))
            for layer in _message_passing(self.module)
        ]
        try:
            logits = self.soft_logits(mask)
        finally:
            for hook in hooks:
                hook.remove()
        return inputs[-1] if len(inputs) > 1 and isinstance(inputs[-1], Tensor) else logits

    def on(self, nodes: np.ndarray, links: Links) -> "Supplied":
        arcs, looped = links.arcs(), self.arcs.edge == NONE
        loop_weight = np.full(self.links.size, np.nan, dtype=np.float32)
        loop_weight[self.arcs.ends[0, looped]] = (
            1 if self.arcs.weights is None else self.arcs.weights[looped]
        )
        loops = np.flatnonzero(~np.isnan(loop_weight[nodes]))
        arcs = Arcs(
            np.hstack([arcs.ends, [loops, loops]]),
            np.concatenate([arcs.edge, np.full(len(loops), NONE)]),
            (
                None
                if arcs.weights is None
                else np.concatenate([arcs.weights, loop_weight[nodes[loops]]])
            ),
        )
        return replace(self, x=self.x[self._tensor(nodes)], arcs=arcs, links=links)

    def _tensor(self, array: np.ndarray) -> Tensor:
        dtype = self.x.dtype if array.dtype.kind == "f" else torch.int64
        return torch.as_tensor(np.ascontiguousarray(array), dtype=dtype, device=self.x.device)

    def _call(self, ends: Tensor, weights: Tensor | None) -> Tensor:
        parameters = list(inspect.signature(self.module.forward).parameters.values())
        with their_code("The model's forward"):
            if len(parameters) == 1 and parameters[0].kind != inspect.Parameter.VAR_POSITIONAL:
                output = self.module(Data(x=self.x, edge_index=ends, edge_weight=weights))
            elif weights is None:
                output = self.module(self.x, ends)
            elif any(parameter.name == "edge_weight" for parameter in parameters):
                output = self.module(self.x, ends, edge_weight=weights)
            else:
                output = self.module(self.x, ends, weights)
        if (
            not isinstance(output, Tensor)
            or output.dim() not in (1, 2)
            or len(output) != len(self.x)
        ):
            raise InputError(
                "The model's forward must return one tensor, with a row for each node."
            )
        return _as_logits(output.float().reshape(len(output), -1), self.output)


def _as_logits(output: Tensor, kind: str) -> Tensor:
    """One output column is read as the second class's."""
    if kind == "logits":
        return torch.cat([torch.zeros_like(output), output], 1) if output.shape[1] == 1 else output
    probabilities = output.exp() if kind == "log_probabilities" else output
    if output.shape[1] == 1:
        probabilities = torch.cat([1 - probabilities, probabilities], 1)
    if (probabilities < 0).any() or ((probabilities.sum(dim=1) - 1).abs() > 1e-3).any():
        raise InputError(f"model.output is {kind}, but the outputs are not. Are they logits?")
    whole = kind == "log_probabilities" and output.shape[1] > 1
    return output if whole else probabilities.clamp(min=1e-30).log()


def _message_passing(module: torch.nn.Module) -> list[MessagePassing]:
    return [layer for layer in module.modules() if isinstance(layer, MessagePassing)]


def adopt(
    module: torch.nn.Module,
    graph: Graph,
    arcs: Arcs,
    *,
    output: str,
    classes: list[str],
    device: str,
) -> Supplied:
    """Refuses a module whose output would not answer to the edges that it is given."""
    with their_code("Copying the model"):
        module = copy.deepcopy(module).to(device).eval().requires_grad_(False)
    if cached := [
        name for name, layer in module.named_modules() if getattr(layer, "cached", False)
    ]:
        raise InputError(
            f"The model's layer {cached[0] or type(module).__name__} has cached=True, so it would "
            "ignore every removed edge. Build it with cached=False; the weights stay the same."
        )
    dtype = next((p.dtype for p in module.parameters() if p.is_floating_point()), torch.float32)
    x = torch.tensor(dense(graph.features), dtype=dtype, device=device)
    model = Supplied(module, x, arcs, graph.links, output)
    logits, depth = _logits_and_depth(model)
    _check_outputs(model, logits, classes)
    _check_dependence(model, logits)
    return replace(model, depth=depth, masks_by_weight=_zero_weight_deletes(model))


def _logits_and_depth(model: Supplied) -> tuple[np.ndarray, int]:
    rounds: list[None] = []
    hooks = [
        layer.register_propagate_forward_pre_hook(lambda *_: rounds.append(None))
        for layer in _message_passing(model.module)
    ]
    try:
        return model.logits(), len(rounds) or model.depth
    finally:
        for hook in hooks:
            hook.remove()


def _check_outputs(model: Supplied, logits: np.ndarray, classes: list[str]) -> None:
    if logits.shape[1] != len(classes):
        raise InputError(
            f"The model has {logits.shape[1]} outputs, but the labels have {len(classes)} classes "
            f"({', '.join(classes[:10])}). Check model.classes and data.unlabelled."
        )
    if not np.isfinite(logits).all():
        raise InputError("The model's output holds NaN or infinity.")
    scores = logits[:, 1:] if not logits[:, 0].any() else logits
    bounded = scores.min() >= 0 and scores.max() <= 1
    if (
        model.output == "logits"
        and bounded
        and (scores is not logits or np.allclose(scores.sum(1), 1))
    ):
        raise InputError(
            "The model's outputs look like probabilities. Set model.output: probabilities."
        )
    if not agree(logits, model.logits(), 1e-5):
        raise InputError(
            "The model gives different outputs on two calls. Is dropout on in eval mode?"
        )


def _check_dependence(model: Supplied, logits: np.ndarray) -> None:
    if model.links.count and np.allclose(
        logits, model.logits(np.zeros(model.links.count, bool)), 0, 1e-6
    ):
        raise InputError(
            "The model's output does not change when every edge is removed, so it does not use "
            "the edges that it is given. To audit it as it is, use model.predictions alone."
        )
    if (weights := model.arcs.weights) is not None:
        altered = weights * np.random.default_rng(0).uniform(0.2, 2, len(weights)).astype(
            np.float32
        )
        if np.allclose(
            logits, replace(model, arcs=replace(model.arcs, weights=altered)).logits(), 0, 1e-6
        ):
            raise InputError(
                "The edges have weights, but the model ignores them (PyG's stock GraphSAGE, GIN "
                "and GAT do). Drop data.weight or edge_weight, or use a model that reads them."
            )


def _zero_weight_deletes(model: Supplied) -> bool:
    keep = probe(model.links)
    mask = torch.tensor(keep, dtype=model.x.dtype, device=model.device, requires_grad=True)
    try:
        logits = replace(model, masks_by_weight=True).soft_logits(mask)
    except InputError:  # its forward takes no weights
        return False
    if not logits.requires_grad or not agree(logits.detach().cpu().numpy(), model.logits(keep)):
        return False
    return bool(torch.autograd.grad(logits.sum(), mask)[0].isfinite().all())
