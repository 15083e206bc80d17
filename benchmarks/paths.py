"""The paper's Figure 5: fidelity of the chosen paths, by method and by size.

Every method chooses among the same altered paths and is scored by the same exact contributions.
AxiomPath-Convex uses the product's solver for Eq. 17, as cvxpy fails on some of these nodes.
"""

import numpy as np
import torch
from matplotlib.figure import Figure
from scipy.special import softmax

from auditor.codes import NONE
from auditor.explanations.contributions import Altered, Decomposition
from auditor.explanations.paths import removed_on
from auditor.explanations.pruned import Pruned
from auditor.explanations.selection import (
    divergence,
    fidelity,
    no_worse_than_none,
    relax,
    select,
    top,
)
from auditor.models.gnn.network import Network
from benchmarks.setup import GRAPHS, ROOT, arguments, graph_spec, masked, publish

METHODS = (
    "Grad",
    "GNN-LRP",
    "DeepLIFT",
    "AxiomPath-Topk",
    "AxiomPath-Linear",
    "AxiomPath-Convex",
    "Ours",
)


def sizes(altered: int) -> list[int]:
    """The authors' five sizes, by how many paths were altered."""
    first = 1 if altered <= 100 else 6 if altered <= 500 else 10 if altered <= 1000 else 15
    return list(range(first, first + 5))


def moved_nodes(decomposition: Decomposition, test: np.ndarray, count: int) -> list[int]:
    before, after = decomposition.before.logits, decomposition.after.logits
    moved = [int(node) for node in test if divergence(after[node], before[node]) > 0.01]
    return np.random.default_rng(0).permutation(moved)[:count].tolist()


def gradient_scores(
    network: Network, keep: np.ndarray, node: int, label: int, altered: Altered
) -> np.ndarray:
    """A path's importance on one graph: the sum of its edges' gradients, or 0 if it is cut."""
    mask = torch.tensor(keep, dtype=torch.float32, requires_grad=True)
    gradient = np.append(
        torch.autograd.grad(network.soft_logits(mask)[node, label], mask)[0].numpy(), 0
    )
    return gradient[altered.edges].sum(axis=1) * np.append(keep, True)[altered.edges].all(axis=1)


def relevance_scores(side: Pruned, node: int, label: int, altered: Altered) -> np.ndarray:
    """A walk's relevance on one graph under LRP-0, which for two layers is this product."""
    via, origin = altered.nodes.T

    def step(
        position: int, receivers: np.ndarray, senders: np.ndarray, edges: np.ndarray
    ) -> np.ndarray:
        return np.where(
            edges == NONE,
            side.own_weights(position, senders),
            side.edge_weights(position, receivers, senders, edges),
        )

    first = step(0, via, origin, altered.edges[:, 1])[:, None] * side.projected[origin]
    signal = np.where(altered.bias[:, None], side.biases[0], first) * (side.inputs[0][via] > 0)
    return step(1, np.full_like(via, node), via, altered.edges[:, 0]) * (
        signal @ side.weights[1][:, label]
    )


def scores(
    network: Network, decomposition: Decomposition, node: int, altered: Altered
) -> list[np.ndarray]:
    """The ranking of each method that ranks."""
    sides, contributions = (decomposition.before, decomposition.after), altered.contributions
    old, new = (int(side.logits[node].argmax()) for side in sides)
    gradients = [
        gradient_scores(network, s.keep, node, c, altered)
        for s, c in zip(sides, (old, new), strict=True)
    ]
    relevances = [
        relevance_scores(s, node, c, altered) for s, c in zip(sides, (old, new), strict=True)
    ]
    removed = ~np.append(sides[1].keep, True)[altered.edges].all(axis=1)
    deeplift = contributions[:, new] - (contributions[:, old] if old != new else 0)
    return [
        np.abs(gradients[1] - gradients[0]),
        np.abs(relevances[1] - relevances[0]),
        np.where(removed, deeplift, -np.inf),
        contributions.sum(axis=1),
        contributions @ softmax(sides[1].logits[node]),
    ]


def fidelities(
    network: Network, decomposition: Decomposition, node: int
) -> tuple[np.ndarray, list[float | None]]:
    """(methods, 6): at the five sizes and with five paths; and two checks on ours at five."""
    altered, pruned = decomposition.paths(node), decomposition.after
    terms, before, after = (
        altered.contributions,
        decomposition.before.logits[node],
        pruned.logits[node],
    )
    rankings, table = scores(network, decomposition, node, altered), []
    for size in (min(size, len(terms)) for size in (*sizes(altered.count), 5)):
        chosen = [
            top(ranking, size) for ranking in (*rankings, relax(terms, before, after, size).select)
        ]
        ours = select(terms, before, after, size)[0]
        chosen.append(no_worse_than_none(ours, terms, before, after))
        table.append(
            [fidelity(before, after, after - terms[paths].sum(axis=0)) for paths in chosen]
        )
    restored = pruned.restoring(node, removed_on(altered, chosen[-1], pruned.keep))
    aimed = after - terms[select(-terms, after, before, 5)[0]].sum(
        axis=0
    )  # searched from the far end
    return np.array(table, dtype=float).T, [
        fidelity(before, after, each) for each in (restored, aimed)
    ]


def plot(results: dict[str, np.ndarray]) -> None:
    figure = Figure((11, 5.2), layout="constrained")
    for ax, (graph, table) in zip(figure.subplots(2, 4).flat, results.items(), strict=False):
        for method, row, marker in zip(METHODS, table, "xv^<>so", strict=True):
            ax.plot(
                range(1, 6),
                row[:5],
                marker=marker,
                ms=4,
                label=method,
                color="black" if method == "Ours" else None,
            )
        ax.set(title=graph, yscale="log", xticks=range(1, 6))
    figure.supxlabel("Explanation size (level)")
    figure.supylabel("Fidelity_KL (lower is better)")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(ROOT / "docs" / "fidelity.png", dpi=90)


if __name__ == "__main__":
    options = arguments(__doc__, graphs=list(GRAPHS), seed=0, nodes=100)
    results = {}
    restored = {}
    for graph in options.graphs:
        audit, mitigated = masked(graph_spec(graph, seed=options.seed))
        network = audit.system.model.differentiable
        assert isinstance(network, Network) and mitigated.keep is not None
        dataset = audit.task.dataset
        decomposition = Decomposition(network, mitigated.keep)
        nodes = moved_nodes(decomposition, dataset.test, options.nodes)
        measured = [fidelities(network, decomposition, node) for node in nodes]
        results[GRAPHS[graph]], restored[GRAPHS[graph]] = (
            np.mean(part, axis=0) for part in zip(*measured, strict=True)
        )
    rows = [
        [g, *(f"{v:.3f}" for v in (*table[:, 5], *restored[g]))] for g, table in results.items()
    ]
    publish(
        "five-paths",
        ["Five paths", *METHODS, "Ours, restored", "Aimed at the score"],
        rows,
        options.write,
    )
    results["Mean"] = np.mean(list(results.values()), axis=0)
    rows = [
        [size + 1, *(f"{value:.3f}" for value in results["Mean"][:, size])] for size in range(5)
    ]
    publish("path-sizes", ["Size level", *METHODS], rows, write=False)
    if options.write:
        plot(results)
