"""A node beside the most similar node of another group that got another decision."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from auditor.codes import NONE
from auditor.explanations import siamese
from auditor.explanations.counterfactuals import StrongestNeighbours
from auditor.explanations.feature_pairs import FeatureSpace
from auditor.explanations.fragments import Fragment, side_by_side
from auditor.explanations.naming import link_names, members, named_edges
from auditor.explanations.representatives import ExplainedCases
from auditor.graph.graph import Graph
from auditor.models.model import Bound, Differentiable, Outputs
from auditor.results.explanations import Comparator, Neighbourhood

FEATURES_SHOWN = 12


def unit_embeddings(model: Differentiable) -> np.ndarray:
    """(nodes, width), each row of length 1."""
    with torch.no_grad():
        embeddings = model.embeddings(torch.ones(model.links.count, device=model.device))
    return torch.nn.functional.normalize(embeddings.float(), dim=1).cpu().numpy()


def eligible(population: ExplainedCases, decisions: np.ndarray, node: int) -> np.ndarray:
    """The nodes of other groups with another decision: across the line, if one is favourable."""
    groups = population.grouping.codes
    outcome = decisions if population.favourable is None else decisions == population.favourable
    known = (groups != NONE) & (groups[node] != NONE)
    return np.flatnonzero(known & (groups != groups[node]) & (outcome != outcome[node]))


def neighbourhood(model: Bound, node: int) -> Fragment:
    """The node's links to its strongest neighbours."""
    return Fragment(node, tuple(sorted(edge for _, edge in StrongestNeighbours(model)(node))))


def pair_of(model: Differentiable, sides: list[Fragment]) -> siamese.Pair:
    """Two fragments, as the pair of graphs whose similarity is to be explained."""
    union, roots = side_by_side(model, sides)
    left, right = (model.links.edges[:, list(side.edges)] for side in sides)
    rows = torch.as_tensor(roots, device=model.device)
    return siamese.Pair(
        (left, right), lambda mask: union.embeddings(mask.to(model.device)).index_select(0, rows)
    )


@dataclass(frozen=True, eq=False)
class Comparing:
    """Similarity is by the model's embeddings or, where it shows none, by the graph's features."""

    model: Bound
    population: ExplainedCases
    outputs: Outputs
    graph: Graph | None

    def explain(self, node: int) -> Comparator:
        """The node beside its comparator, or the reason that it has none."""
        ids = self.population.ids
        other = self._comparator(node)
        if isinstance(other, str):
            return Comparator(node=ids[node], reason=other)
        sides = [neighbourhood(self.model, root) for root in (node, other)]
        kept, details = self._masks(sides)
        pairs = self._features.pairs(node, other) if self._features else []
        decision = self.outputs.decisions[node]
        return Comparator(
            node=ids[node],
            comparator=ids[other],
            sides=[self._side(*each, decision) for each in zip(sides, kept, strict=True)],
            features=pairs[:FEATURES_SHOWN],
            features_compared=len(pairs),
            features_differing=sum(pair.distance > 0 for pair in pairs),
            **details,
        )

    @cached_property
    def _embeddings(self) -> np.ndarray | None:
        return unit_embeddings(self.model) if isinstance(self.model, Differentiable) else None

    @cached_property
    def _features(self) -> FeatureSpace | None:
        return FeatureSpace.of(self.graph) if self.graph and self.graph.feature_names else None

    def _comparator(self, node: int) -> int | str:
        others = eligible(self.population, self.outputs.decisions, node)
        others = others[others < self.graph.scored] if self.graph else others
        if self.population.grouping.codes[node] == NONE:
            return "its group is unknown"
        if not len(others):
            who = "no sampled case" if self.graph and self.graph.sampled else "nobody"
            return f"{who} in another group got the other decision"
        if self._embeddings is not None:
            return int(others[np.argmax(self._embeddings[others] @ self._embeddings[node])])
        if self._features is None:
            return "there are no embeddings or features to tell who is similar"
        return self._features.nearest(node, others)

    def _masks(self, sides: list[Fragment]) -> tuple[list[list[bool]], dict[str, Any]]:
        """Which of each side's links carry the similarity, and the fields that say how well."""
        everything = [[True] * len(side.edges) for side in sides]
        if self._embeddings is None or not isinstance(self.model, Differentiable):
            return everything, {}
        left, right = (self._embeddings[side.root] for side in sides)
        details: dict[str, Any] = {"similarity": left @ right}
        pair = pair_of(self.model, sides)
        if not sum(pair.sizes):
            reason = "neither has any links, so their own features alone make them similar"
            return everything, details | {"reason": reason}
        if not pair.embed(torch.ones(sum(pair.sizes), requires_grad=True)).requires_grad:
            return everything, details | {"reason": "the model gives no gradient for its edges"}
        own = siamese.self_masks(pair)
        mask = siamese.snx(pair, own)
        return [side.tolist() for side in pair.harden(mask).split(pair.sizes)], details | {
            "shown_similarity": float(pair.similarity(*pair.whole)),
            "snx": siamese.quality(pair, mask, own),
        }

    def _side(self, side: Fragment, kept: list[bool], decision: int) -> Neighbourhood:
        links = self.model.links
        population = self.population
        decisions = self.outputs.decisions
        shown = [side.root, *links.edges[:, list(side.edges)].ravel().tolist()]
        neighbours = np.unique(links.senders(side.root)[0])
        scored = neighbours[links.node_type[neighbours] == links.schema.scored]
        counts = np.bincount(decisions[scored])
        return Neighbourhood(
            node=population.ids[side.root],
            degree=links.degree[side.root],
            capped=bool(links.degree[side.root] > len(side.edges)),
            edges=named_edges(links, side.edges, population.ids),
            links=link_names(links, side.edges),
            kept=kept,
            members=members(shown, population, decisions, links),
            score=self.outputs.scores[side.root, decision],
            neighbour_decisions={population.classes[at]: counts[at] for at in counts.nonzero()[0]},
        )
