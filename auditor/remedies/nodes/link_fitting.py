"""Fitting a link rule's scorer with the mask's loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse

from auditor.graph.graph import Links
from auditor.models.gnn.adam import Adam
from auditor.models.gnn.network import Layer, Network
from auditor.models.gnn.sparse import FeatureMatrix
from auditor.models.model import Differentiable
from auditor.remedies.nodes.link_inputs import LinkInputs, lent
from auditor.remedies.nodes.mask_fitting import START, Masked, objective_of, softened
from auditor.remedies.nodes.mask_loss import LossWeights
from auditor.results.record import Array
from auditor.tasks.classes.estimated_labels import neighbour_mean
from auditor.work import counted

HIDDEN = 16
RATE = 0.05
STEPS = 60
FINAL_TEMPERATURE = 0.1  # sharper than the mask's: shared weights can hold many links near the cut


@dataclass(frozen=True, eq=False)
class Scorer:
    """The weights that `Views.logits` takes."""

    weights: dict[str, Array]


def fit_scorer(
    model: Differentiable, inputs: LinkInputs, target: Any, seed: int, loss: LossWeights
) -> Scorer:
    """Starts from keeping every link. `inputs` are those of the model's removable links."""
    device = model.device
    random = np.random.default_rng(seed)
    widths = {
        "first": inputs.nodes.shape[1],
        "second": inputs.nodes.shape[1],
        "pair": inputs.pairs.shape[1],
    }
    start = {name: random.normal(0, 0.3, (width, HIDDEN)) for name, width in widths.items()}
    start |= {"out": random.normal(0, 0.05, HIDDEN), "bias": np.array([START])}
    weights = {
        name: torch.tensor(array, dtype=torch.float32, device=device, requires_grad=True)
        for name, array in start.items()
    }
    nodes = torch.as_tensor(inputs.nodes, device=device)
    ends = FeatureMatrix(_ends(inputs), device)
    pairs = torch.as_tensor(inputs.pairs, device=device)
    masked = Masked(model)
    objective = objective_of(target, loss, device)
    optimiser = Adam(weights.values(), RATE)
    for step in counted(STEPS):
        sides = torch.cat([nodes @ weights["first"], nodes @ weights["second"]])
        hidden = torch.addmm(ends @ sides, pairs, weights["pair"]).relu_()
        logits = hidden @ weights["out"] + weights["bias"]
        mask = softened(logits, FINAL_TEMPERATURE ** (step / STEPS))
        optimiser.minimise(objective(masked.logits(mask), mask))
    return Scorer({name: tensor.detach().cpu().numpy() for name, tensor in weights.items()})


def _ends(inputs: LinkInputs) -> sparse.csr_array:
    """A row for each link, which picks its first end among the nodes and then its second."""
    size = len(inputs.nodes)
    columns = np.column_stack([inputs.ends[0], size + inputs.ends[1]]).ravel()
    cells = (np.ones(len(columns), np.float32), columns, np.arange(0, len(columns) + 1, 2))
    return sparse.csr_array(cells, shape=(len(inputs.pairs), 2 * size))


def imitation(links: Links, logits: np.ndarray, alone: np.ndarray, nodes: np.ndarray) -> Network:
    """A surrogate for a model that gives no gradient, fitted to its logits on `nodes`.

    It is linear in what the model says of a node alone, and of its neighbours alone. In a typed
    graph, where scored nodes are seldom neighbours, it looks one hop further.
    """
    if logits.shape[1] > 1:  # only the differences between classes mean anything
        logits, alone = (each - each.mean(axis=1, keepdims=True) for each in (logits, alone))
    alone = lent(links, alone)
    mean = neighbour_mean(links)
    hidden = alone
    layers = []
    if links.schema.typed:
        hidden = np.hstack([mean @ alone, alone])
        same = torch.eye(alone.shape[1])
        layers.append(
            Layer(
                "mean", torch.hstack([same, 0 * same, 0 * same, same]), torch.zeros(2 * len(same))
            )
        )
    views = np.hstack([mean @ hidden, hidden, np.ones((len(alone), 1))])
    fitted = np.linalg.lstsq(views[nodes], logits[nodes], rcond=1e-6)[0]
    weight = torch.tensor(np.hstack(np.split(fitted[:-1], 2)), dtype=torch.float32)
    layers.append(Layer("mean", weight, torch.tensor(fitted[-1], dtype=torch.float32)))
    return Network(layers, torch.tensor(alone, dtype=torch.float32) @ layers[0].weight, links)
