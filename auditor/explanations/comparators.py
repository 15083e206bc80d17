"""A node beside the most similar node of another group that got another decision."""

import numpy as np
import torch

from auditor.explanations import siamese
from auditor.explanations.counterfactuals import StrongestNeighbours
from auditor.explanations.fragments import Fragment, named_edges, side_by_side
from auditor.explanations.paths import members
from auditor.explanations.representatives import Population
from auditor.graph.graph import NONE
from auditor.models.model import Differentiable, Outputs
from auditor.results.explanations import Comparator, Neighbourhood


def unit_embeddings(model: Differentiable) -> np.ndarray:
    with torch.no_grad():
        embeddings = model.embeddings(torch.ones(model.links.count, device=model.device))
    return torch.nn.functional.normalize(embeddings.float(), dim=1).cpu().numpy()


def closest(
    embeddings: np.ndarray, population: Population, decisions: np.ndarray, node: int
) -> int | None:
    """Where one outcome is favourable, the other decision is across that line."""
    groups, favourable = population.grouping.codes, population.favourable
    outcome = decisions if favourable is None else decisions == favourable
    eligible = np.flatnonzero(
        (groups != NONE) & (groups != groups[node]) & (outcome != outcome[node])
    )
    if groups[node] == NONE or not len(eligible):
        return None
    return int(eligible[np.argmax(embeddings[eligible] @ embeddings[node])])


def neighbourhood(model: Differentiable, node: int) -> Fragment:
    """The node's links to its strongest neighbours."""
    return Fragment(node, tuple(sorted(edge for _, edge in StrongestNeighbours(model)(node))))


def pair_of(model: Differentiable, sides: list[Fragment]) -> siamese.Pair:
    union, roots = side_by_side(model, sides)
    left, right = (model.links.edges[:, list(side.edges)] for side in sides)
    rows = torch.as_tensor(roots, device=model.device)
    return siamese.Pair(
        (left, right), lambda mask: union.embeddings(mask.to(model.device)).index_select(0, rows)
    )


def explain_comparator(
    model: Differentiable,
    embeddings: np.ndarray,
    population: Population,
    outputs: Outputs,
    node: int,
) -> Comparator:
    ids, links = population.ids, model.links
    if (other := closest(embeddings, population, outputs.decisions, node)) is None:
        unknown = population.grouping.codes[node] == NONE
        reason = (
            "its group is unknown" if unknown else "nobody in another group got the other decision"
        )
        return Comparator(node=ids[node], reason=reason)
    case = Comparator(
        node=ids[node], comparator=ids[other], similarity=embeddings[node] @ embeddings[other]
    )
    sides = [neighbourhood(model, root) for root in (node, other)]
    pair = pair_of(model, sides)
    if not sum(pair.sizes):
        reason = "neither has any links, so their own features alone make them similar"
        return case.model_copy(update={"reason": reason})
    if not pair.embed(torch.ones(sum(pair.sizes), requires_grad=True)).requires_grad:
        return case.model_copy(update={"reason": "the model gives no gradient for its edges"})
    own = siamese.self_masks(pair)
    mask = siamese.snx(pair, own)
    shown = [
        Neighbourhood(
            node=ids[side.root],
            degree=links.degree[side.root],
            capped=bool(links.degree[side.root] > len(side.edges)),
            edges=named_edges(links, side.edges, ids),
            kept=kept.tolist(),
            members=members([side.root, *edges.ravel().tolist()], population, outputs.decisions),
        )
        for side, edges, kept in zip(
            sides, pair.edges, pair.harden(mask).split(pair.sizes), strict=True
        )
    ]
    details = {
        "sides": shown,
        "shown_similarity": float(pair.similarity(*pair.whole)),
        "snx": siamese.quality(pair, mask, own),
        "snx_kl": siamese.quality(pair, siamese.snx_kl(pair, own), own),
    }
    return case.model_copy(update=details)
