"""A small tree that reproduces a decision, beside a smaller one that does not (Liu et al. 2021)."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from auditor.codes import NONE
from auditor.explanations.fragments import Fragment, root_logits
from auditor.explanations.naming import link_names, members, named_edges
from auditor.explanations.representatives import ExplainedCases
from auditor.models.model import Bound, DecisionRule, Outputs
from auditor.results.explanations import Counterfactual, Subgraph

MAX_NODES = 4
MAX_NEIGHBOURS = 8
MAX_SCREENED = 2_000

Tree = tuple[int, ...]  # its edges, in ascending order
Neighbours = Callable[[int], list[tuple[int, int]]]  # a node's (sender, edge) pairs


def enumerate_trees(root: int, neighbours: Neighbours, depth: int) -> list[Tree]:
    """Every tree of up to MAX_NODES nodes that holds the root and reaches at most `depth` hops."""
    level: dict[Tree, dict[int, int]] = {(): {root: 0}}
    trees = list(level)
    for _ in range(MAX_NODES - 1):
        level = {
            tuple(sorted((*tree, edge))): {**hops, sender: hop + 1}
            for tree, hops in level.items()
            for node, hop in hops.items()
            if hop < depth
            for sender, edge in neighbours(node)
            if sender not in hops
        }
        trees += sorted(level)
    return trees


def simulatability(full: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """Minus the symmetric KL divergence between each row of `logits` and `full`."""
    own = log_softmax(logits, axis=-1)
    whole = log_softmax(full)
    return -((np.exp(own) - np.exp(whole)) * (own - whole)).sum(axis=-1)


class StrongestNeighbours:
    """A hub's neighbours are cut to those that, alone, change its prediction most."""

    def __init__(self, model: Bound, limit: int = MAX_NEIGHBOURS) -> None:
        self._model = model
        self._limit = limit
        self.capped = False
        self.met_pool = False
        self._known: dict[int, list[tuple[int, int]]] = {}

    def __call__(self, node: int) -> list[tuple[int, int]]:
        if node not in self._known:
            links = self._model.links
            senders, edges = (part[:MAX_SCREENED] for part in links.senders(node))
            real = senders < links.size - links.pools
            self.met_pool |= not real.all()
            pairs = list(zip(senders[real].tolist(), edges[real].tolist(), strict=True))
            if len(pairs) > self._limit:
                self.capped = True
                fragments = [Fragment(node, ()), *(Fragment(node, (edge,)) for _, edge in pairs)]
                logits = root_logits(self._model, fragments)
                order = np.argsort(simulatability(logits[0], logits[1:]), kind="stable")
                pairs = [pairs[at] for at in order[: self._limit]]
            self._known[node] = pairs
        return self._known[node]


@dataclass(frozen=True, eq=False)
class Candidates:
    """Every tree with each of its rooted subtrees. `pairs` is (pairs, 2) in `trees`."""

    trees: list[Tree]
    logits: np.ndarray
    pairs: np.ndarray
    simulatability: np.ndarray
    relevance: np.ndarray

    def least_rank_sum(self) -> int:
        """A dominated pair always has a larger sum, so this one is on the Pareto front."""
        ranks = [
            np.searchsorted(np.sort(-score), -score)
            for score in (self.simulatability, self.relevance)
        ]
        return int(np.argmin(ranks[0] + ranks[1]))


def candidates(model: Bound, root: int, full: np.ndarray, neighbours: Neighbours) -> Candidates:
    trees = enumerate_trees(root, neighbours, model.depth)
    position = {tree: at for at, tree in enumerate(trees)}
    pairs = np.array(
        [
            (at, position[part])
            for at, tree in enumerate(trees)
            for size in range(len(tree))
            for part in itertools.combinations(tree, size)
            if part in position
        ]
    )
    logits = root_logits(model, [Fragment(root, tree) for tree in trees])
    whole, part = simulatability(full, logits)[pairs.T]
    removed = np.subtract(*np.array([len(tree) for tree in trees])[pairs.T])
    return Candidates(trees, logits, pairs, whole, np.abs(whole - part) / removed)


def explain_counterfactual(
    model: Bound, rule: DecisionRule, population: ExplainedCases, outputs: Outputs, node: int
) -> Counterfactual:
    """The pair of trees that ranks best on simulatability and relevance together."""
    decision = outputs.decisions[node]
    label = population.labels[node]
    links = model.links
    case = Counterfactual(
        node=population.ids[node],
        label=None if label == NONE else population.classes[label],
        decision=population.classes[decision],
        probability=outputs.scores[node, decision],
    )
    if not links.degree[node]:
        reason = "it has no links, so its own features alone gave the decision"
        return case.model_copy(update={"reason": reason})
    neighbours = StrongestNeighbours(model)
    found = candidates(model, node, np.log(outputs.scores[node] + 1e-300), neighbours)
    best = found.least_rank_sum()

    def subgraph(at: int) -> Subgraph:
        probabilities = softmax(found.logits[at])
        return Subgraph(
            edges=named_edges(links, found.trees[at], population.ids),
            links=link_names(links, found.trees[at]),
            probability=probabilities[decision],
            decision=population.classes[int(rule.decide(probabilities))],
        )

    shown = links.edges[:, list(found.trees[found.pairs[best, 0]])].ravel().tolist()
    details = {
        "explanation": subgraph(found.pairs[best, 0]),
        "counterfactual": subgraph(found.pairs[best, 1]),
        "simulatability": float(found.simulatability[best]),
        "relevance": float(found.relevance[best]),
        "trees": len(found.trees) - 1,
        "neighbour_cap": MAX_NEIGHBOURS if neighbours.capped else None,
        "pools_left_out": neighbours.met_pool,
        "members": members([node, *shown], population, outputs.decisions, links),
    }
    return case.model_copy(update=details)
