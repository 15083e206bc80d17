"""Why one node's prediction shifted: by exact paths, or else approximately by removed edges."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from auditor.codes import NONE
from auditor.explanations.contributions import Altered, Decomposition
from auditor.explanations.naming import members, relation_names
from auditor.explanations.representatives import ExplainedCases
from auditor.explanations.selection import divergence, fidelity, no_worse_than_none, select
from auditor.graph.graph import Links
from auditor.models.gnn.network import Network
from auditor.models.model import Bound, Outputs
from auditor.results.explanations import Path, PathExplanation

MAX_APPROXIMATE_NODES = 12
MAX_WALKS = 20_000_000
MAX_EDGES_TRIED = 16
# For a model whose calls are counted.
METERED_NODES = 3
METERED_EDGES = 6
# Beyond two layers, the paths into a node are too many to enumerate for every representative.
WALK_BUDGET = 200_000_000


@dataclass(frozen=True, eq=False)
class Attribution:
    """`restore` gives the node's logits with some removed edges put back."""

    altered: Altered
    before: np.ndarray
    after: np.ndarray
    restore: Callable[[np.ndarray], np.ndarray]
    exact: bool


def is_exact(model: Bound) -> bool:
    """Whether the model's shifts can be split exactly among paths."""
    return isinstance(model, Network) and model.has_exact_paths


def walks(links: Links, depth: int) -> np.ndarray:
    """How many paths of this depth end at each node, counting self-loops as steps."""
    incoming = links.incoming
    pattern = sparse.csr_array(
        (np.ones(incoming.nnz), incoming.indices, incoming.indptr), incoming.shape
    )
    counts = np.ones(links.size)
    for _ in range(depth):
        counts += pattern @ counts
    return counts


def _is_metered(model: Bound) -> bool:
    return getattr(model, "metered", False)


def affordable(
    model: Bound, nodes: np.ndarray, before: Outputs, after: Outputs, most: int
) -> np.ndarray:
    """The nodes to explain: all of them or, past the caps, those whose scores moved most."""
    moved = np.abs(after.scores[nodes] - before.scores[nodes]).sum(axis=1)
    ranked = nodes[np.argsort(-moved, kind="stable")]
    count = METERED_NODES if _is_metered(model) else MAX_APPROXIMATE_NODES
    if is_exact(model):
        within = np.cumsum(walks(model.links, model.depth)[ranked]) <= WALK_BUDGET
        count = max(int(within.sum()), count)
    return nodes[np.isin(nodes, ranked[: min(count, most)])]


def explain_paths(
    model: Bound,
    keep: np.ndarray,
    population: ExplainedCases,
    outputs: tuple[Outputs, Outputs],
    count: int,
    nodes: np.ndarray,
) -> list[PathExplanation]:
    """Why each node's scores moved between the two outputs, with at most `count` paths each."""
    found = zip(nodes.tolist(), attributions(model, keep, nodes), strict=True)
    return [
        _explain(node, each, model.links, keep, population, outputs, count) for node, each in found
    ]


def attributions(model: Bound, keep: np.ndarray, nodes: np.ndarray) -> Iterator[Attribution]:
    """Each node's shift, split among paths where that is exact, and else among removed edges."""
    decomposition = None
    logits = None
    if isinstance(model, Network) and is_exact(model):
        decomposition = Decomposition(model, keep)
    too_many = walks(model.links, model.depth) > MAX_WALKS
    for node in nodes.tolist():
        if decomposition and not too_many[node]:
            yield by_paths(decomposition, node)
        else:
            logits = logits or (model.logits().astype(float), model.logits(keep).astype(float))
            yield _by_edges(model, keep, node, logits[0][node], logits[1][node])


def by_paths(decomposition: Decomposition, node: int) -> Attribution:
    """The exact attribution."""
    before = decomposition.before
    after = decomposition.after
    return Attribution(
        decomposition.paths(node),
        before.logits[node],
        after.logits[node],
        lambda edges: after.restoring(node, edges) if len(edges) else after.logits[node],
        exact=True,
    )


def _by_edges(
    model: Bound, keep: np.ndarray, node: int, before: np.ndarray, after: np.ndarray
) -> Attribution:
    """Each nearby removed edge is credited with what putting it back, alone, would undo."""

    def restore(edges: np.ndarray) -> np.ndarray:
        restored = keep.copy()
        restored[edges] = True
        return model.logits(restored)[node].astype(float)

    routes = _routes_to_removed(model.links, keep, node, model.depth + 1)
    tried = routes[: METERED_EDGES if _is_metered(model) else MAX_EDGES_TRIED]
    steps = np.full((2, len(tried), model.depth + 1), NONE)
    terms = np.empty((len(tried), len(before)))
    for row, route in enumerate(tried):
        steps[:, row, : len(route)] = np.array(route).T
        terms[row] = after - restore(np.array([route[-1][1]]))
    never = np.zeros(steps[0].shape, dtype=bool)
    altered = Altered(terms, steps[0], steps[1], never, never[:, 0], len(routes), terms.sum(axis=0))
    return Attribution(altered, before, after, restore, exact=False)


def _routes_to_removed(
    links: Links, keep: np.ndarray, node: int, depth: int
) -> list[list[tuple[int, int]]]:
    """A route of kept (sender, edge) steps out to each removed edge, from the nearest hops only."""
    frontier: dict[int, list[tuple[int, int]]] = {node: []}
    seen = {node}
    routes: dict[int, list[tuple[int, int]]] = {}
    for _ in range(depth):
        reached = {}
        for receiver, route in sorted(frontier.items(), key=lambda item: links.degree[item[0]]):
            for sender, edge in zip(
                *(part.tolist() for part in links.senders(receiver)), strict=True
            ):
                if not keep[edge]:
                    routes.setdefault(edge, [*route, (sender, edge)])
                elif sender not in seen:
                    seen.add(sender)
                    reached[sender] = [*route, (sender, edge)]
        if len(routes) >= MAX_EDGES_TRIED:
            break
        frontier = reached
    return list(routes.values())


def removed_on(altered: Altered, chosen: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """The removed edges that lie on the chosen paths."""
    edges = np.unique(altered.edges[chosen])
    edges = edges[edges != NONE]
    return edges[~keep[edges]]


def _explain(
    node: int,
    attribution: Attribution,
    links: Links,
    keep: np.ndarray,
    population: ExplainedCases,
    outputs: tuple[Outputs, Outputs],
    count: int,
) -> PathExplanation:
    altered = attribution.altered
    before = attribution.before
    after = attribution.after
    chosen, status = select(altered.contributions, before, after, count)
    chosen = no_worse_than_none(chosen, altered.contributions, before, after)
    summed = fidelity(before, after, after - altered.contributions[chosen].sum(axis=0))
    label = population.labels[node]
    shown = [node, *(other for other in altered.nodes[chosen].ravel().tolist() if other != NONE)]
    return PathExplanation(
        node=population.ids[node],
        label=None if label == NONE else population.classes[label],
        exact=attribution.exact,
        before=outputs[0].scores[node].tolist(),
        after=outputs[1].scores[node].tolist(),
        decision_after=population.classes[outputs[1].decisions[node]],
        altered=altered.count,
        considered=len(altered.contributions),
        residual=np.abs(after - before - altered.total).max(),
        divergence=divergence(after, before),
        fidelity=summed,
        fidelity_restored=fidelity(
            before, after, attribution.restore(removed_on(altered, chosen, keep))
        ),
        reason="the prediction did not move" if summed is None else None,
        solver_status=status,
        paths=[path_of(node, altered, row, links, keep, population.ids) for row in chosen],
        members=members(shown, population, outputs[0].decisions, links),
    )


def path_of(
    node: int, altered: Altered, row: int, links: Links, keep: np.ndarray, ids: np.ndarray
) -> Path:
    hops = np.flatnonzero(altered.nodes[row] != NONE)[::-1]
    steps: list[Literal["removed", "reweighted", "unchanged"]] = []
    for edge, changed in zip(altered.edges[row, hops], altered.reweighted[row, hops], strict=True):
        removed = edge != NONE and not keep[edge]
        steps.append("removed" if removed else "reweighted" if changed else "unchanged")
    nodes = [*altered.nodes[row, hops].tolist(), node]
    return Path(
        nodes=ids[nodes].tolist(),
        links=relation_names(links, nodes[1:], altered.edges[row, hops].tolist()),
        steps=steps,
        kind="bias" if altered.bias[row] else "removed" if "removed" in steps else "reweighted",
        contribution=altered.contributions[row].tolist(),
    )
