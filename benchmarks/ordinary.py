"""The paper written the ordinary way: stock layers, dense features, dense pairs, cvxpy per node."""

import warnings
from collections.abc import Callable

import cvxpy as cp
import numpy as np
import torch
from scipy.special import softmax
from torch.nn.functional import cross_entropy
from torch_geometric.nn import GCN

from auditor.graph.graph import TRAIN, VALIDATION
from auditor.graph.matrices import dense
from auditor.population.dataset import Dataset


class Ordinary:
    def __init__(self, dataset: Dataset, seed: int = 0) -> None:
        torch.manual_seed(seed)
        self.dataset, graph = dataset, dataset.graph
        self.x, self.y = torch.tensor(dense(graph.features)), torch.tensor(dataset.known.labels)
        self.edge_index = torch.tensor(graph.links.arcs().ends)
        self.model = GCN(self.x.shape[1], 16, 2, len(dataset.known.classes), dropout=0.5)

    def train(self, epochs: int = 200) -> None:
        """With a validation pass each epoch, keeping the best weights, as the product does."""
        optimiser = torch.optim.Adam(self.model.parameters(), 0.01, weight_decay=5e-4)
        train, validation = (self.dataset.known.nodes(part) for part in (TRAIN, VALIDATION))
        least, best = torch.inf, {}
        for _ in range(epochs):
            optimiser.zero_grad()
            cross_entropy(
                self.model.train()(self.x, self.edge_index)[train], self.y[train]
            ).backward()
            optimiser.step()
            with torch.no_grad():
                logits = self.model.eval()(self.x, self.edge_index)
            if (loss := float(cross_entropy(logits[validation], self.y[validation]))) < least:
                least, best = loss, {k: v.clone() for k, v in self.model.state_dict().items()}
        self.model.load_state_dict(best)

    def mask_step(self, labels: np.ndarray) -> Callable[[], None]:
        """Eq. 10 over all nodes, given a pseudo-label for each."""
        model, groups = self.model.eval().requires_grad_(False), self.dataset.groupings[0].codes
        logits = torch.full((self.dataset.graph.links.count,), 2.0, requires_grad=True)
        optimiser, targets = torch.optim.Adam([logits], 0.1), torch.tensor(labels)
        cells = {
            c: [np.flatnonzero((labels == c) & (groups == g)) for g in (0, 1)]
            for c in np.unique(labels)
        }

        def step() -> None:
            optimiser.zero_grad()
            output = model(self.x, self.edge_index, edge_weight=logits.sigmoid().repeat(2))
            loss, scores = cross_entropy(output, targets), output.softmax(dim=1)
            for label, (low, high) in cells.items():
                loss = loss + (scores[low, label][:, None] - scores[high, label][None]).abs().mean()
            loss.backward()
            optimiser.step()

        return step


def convex(
    contributions: np.ndarray, before: np.ndarray, after: np.ndarray, count: int
) -> np.ndarray | None:
    """Eq. 17 by cvxpy's default solver; None where it fails."""
    select = cp.Variable(len(contributions))
    summed = contributions.T @ select
    objective = cp.log_sum_exp(before + summed) - softmax(after) @ summed
    problem = cp.Problem(
        cp.Minimize(objective), [select >= 0, select <= 1, cp.sum(select) == count]
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            problem.solve()
    except cp.SolverError:
        return None
    return select.value
