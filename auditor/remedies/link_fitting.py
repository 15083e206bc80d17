"""Fitting a link rule's scorer with the mask's loss."""

from dataclasses import dataclass

import numpy as np
import torch

from auditor.graph.graph import Links
from auditor.models.adam import Adam
from auditor.models.model import Differentiable
from auditor.models.network import Layer, Network
from auditor.remedies.link_inputs import LinkInputs, lent, link_logits
from auditor.remedies.mask_fitting import START, Objective, soft_mask
from auditor.remedies.mask_loss import LossWeights, Target
from auditor.results.record import Array
from auditor.tasks.classification.estimated_labels import neighbour_mean

HIDDEN = 16
RATE = 0.05
STEPS = 60
FINAL_TEMPERATURE = 0.1  # sharper than the mask's: shared weights can hold many links near the cut


@dataclass(frozen=True, eq=False)
class Scorer:
    """The weights that `link_logits` takes."""

    weights: dict[str, Array]


def fit_scorer(
    model: Differentiable, inputs: LinkInputs, target: Target, seed: int, loss: LossWeights
) -> Scorer:
    """Starts from keeping every link."""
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
    tensors = LinkInputs(
        *(torch.as_tensor(array, device=device) for array in vars(inputs).values())
    )
    removable = torch.as_tensor(model.links.removable, device=device)
    objective = Objective(target, loss, device)
    optimiser = Adam(weights.values(), RATE)
    for step in range(STEPS):
        mask = soft_mask(
            link_logits(weights, tensors), removable, FINAL_TEMPERATURE ** (step / STEPS)
        )
        optimiser.minimise(objective(model.soft_logits(mask), mask))
    return Scorer({name: tensor.detach().cpu().numpy() for name, tensor in weights.items()})


def imitation(links: Links, logits: np.ndarray, alone: np.ndarray, nodes: np.ndarray) -> Network:
    """A stand-in for a model that gives no gradient, fitted to its logits on `nodes`.

    It is linear in what the model says of a node alone, and of its neighbours alone. In a typed
    graph, where scored nodes are seldom neighbours, it looks one hop further.
    """
    logits = logits - logits.mean(axis=1, keepdims=True)
    alone = lent(links, alone - alone.mean(axis=1, keepdims=True))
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
