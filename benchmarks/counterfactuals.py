"""Counterfactual subgraphs beside other ways of choosing a tree of the same size."""

from dataclasses import replace

import numpy as np
import torch
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import GCN
from torch_geometric.utils import k_hop_subgraph

from auditor.explanations.counterfactuals import Candidates, StrongestNeighbours, Tree, candidates
from auditor.graph.matrices import dense
from auditor.models.gnn.network import Network
from benchmarks.setup import GRAPHS, arguments, audited, graph_spec, publish

METHODS = ("Ours", "Most balanced", "Random tree", "Gradient", "GNNExplainer")


def search(network: Network, node: int) -> Candidates:
    return candidates(network, node, network.logits()[node], StrongestNeighbours(network))


def chosen_tree(found: Candidates) -> Tree:
    return found.trees[found.pairs[found.least_rank_sum(), 0]]


def gnn_explainer(stock: GCN, x: torch.Tensor, network: Network, node: int) -> np.ndarray:
    arcs = network.links.arcs()
    nodes, edge_index, root, inside = k_hop_subgraph(node, 3, torch.tensor(arcs.ends), True, len(x))
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(stock, GNNExplainer(epochs=100), "model", config, edge_mask_type="object")
    mask = explainer(x[nodes], edge_index, index=int(root)).edge_mask.numpy()
    return np.bincount(arcs.edge[inside.numpy()], mask, network.links.count)


def scores(
    found: Candidates, importances: list[np.ndarray], random: np.random.Generator
) -> list[list[float]]:
    """A baseline picks a tree as large as ours, and is given that tree's best counterfactual."""
    ours, objectives = (
        found.least_rank_sum(),
        np.stack([found.simulatability, found.relevance], axis=1),
    )
    sized = np.flatnonzero(
        [len(found.trees[at]) == len(chosen_tree(found)) for at in found.pairs[:, 0]]
    )
    trees = np.unique(found.pairs[sized, 0])
    picked = [
        random.choice(trees),
        *(max(trees, key=lambda at: w[list(found.trees[at])].sum()) for w in importances),
    ]
    best = [
        max(np.flatnonzero(found.pairs[:, 0] == at), key=found.relevance.__getitem__)
        for at in picked
    ]
    points = objectives[sized]
    front = [
        at
        for at, p in zip(sized, points, strict=True)
        if not ((points >= p).all(1) & (points > p).any(1)).any()
    ]
    scaled = (objectives - points.min(axis=0)) / (np.ptp(points, axis=0) + 1e-12)
    balanced = min(front, key=lambda at: abs(scaled[at, 0] - scaled[at, 1]))
    return objectives[[ours, balanced, *best]].tolist()


def robustness(network: Network, node: int, tree: Tree, random: np.random.Generator) -> list[bool]:
    """Whether the tree survives faint noise on every node, and changes with the prediction."""
    projected = network.projected
    noise = torch.tensor(random.normal(size=projected.shape), dtype=torch.float32)
    noisy = replace(network, projected=projected + 0.01 * projected.std() * noise)
    decisions = network.logits().argmax(axis=1)
    near, swapped = np.append(network.links.senders(node)[0], node), projected.clone()
    rival = (decisions[node] + 1) % (decisions.max() + 1)
    swapped[near] = 3 * projected[random.choice(np.flatnonzero(decisions == rival), len(near))]
    changed = replace(network, projected=swapped)
    return [chosen_tree(search(noisy, node)) == tree, chosen_tree(search(changed, node)) != tree]


if __name__ == "__main__":
    options, rows, robust = arguments(__doc__, nodes=60), [], []
    for graph in ("cora", "citeseer"):
        audit = audited(graph_spec(graph))
        submitted = audit.system.model
        network = submitted.differentiable
        dataset = audit.task.dataset
        random = np.random.default_rng(0)
        assert isinstance(network, Network) and submitted.weights
        torch.manual_seed(0)
        x, test = torch.tensor(dense(dataset.graph.features)), dataset.test
        stock = GCN(x.shape[1], 16, 2, len(dataset.known.classes)).eval()
        stock.load_state_dict(submitted.weights.tensors())
        table, checks = [], []
        for node in random.permutation(test[network.links.degree[test] > 1])[
            : options.nodes
        ].tolist():
            found, mask = search(network, node), torch.ones(network.links.count, requires_grad=True)
            gradient = (
                torch.autograd.grad(network.soft_logits(mask)[node].max(), mask)[0].abs().numpy()
            )
            table.append(scores(found, [gradient, gnn_explainer(stock, x, network, node)], random))
            checks.append(robustness(network, node, chosen_tree(found), random))
        rows += [
            [GRAPHS[graph], m, *(f"{v:.3f}" for v in r)]
            for m, r in zip(METHODS, np.mean(table, axis=0), strict=True)
        ]
        robust.append([GRAPHS[graph], *(f"{share:.0%}" for share in np.mean(checks, axis=0))])
    publish(
        "counterfactuals", ["Graph", "Method", "Simulatability", "Relevance"], rows, options.write
    )
    header = [
        "Graph",
        "Same tree under faint noise",
        "Another tree when the neighbourhood is recast",
    ]
    publish("counterfactual-robustness", header, robust, options.write)
