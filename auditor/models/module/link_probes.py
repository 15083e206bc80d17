"""What a team's module does with links, found by trying it."""

import contextlib
import math
from dataclasses import replace

import numpy as np
import torch

from auditor.errors import ModelError
from auditor.graph.graph import Flow, Graph, Links
from auditor.graph.matrices import dense
from auditor.models.module.supplied import Supplied, agree, probe

REPEATS = 8
TRIAL_LINKS = 3
NO_GRADIENT = "the model gives no gradient for its links"


def repeated_logits(model: Supplied) -> list[np.ndarray]:
    """The logits of further calls, if the module is random."""
    first = model.logits()
    others = [replace(model, seed=model.seed + 1).logits()]
    if agree(first, others[0], 1e-5):
        return []
    return others + [replace(model, seed=model.seed + at).logits() for at in range(2, REPEATS + 1)]


def flow_of(model: Supplied) -> Flow:
    """Which way messages run along the listed edges of a directed graph.

    Only some links that share no node are kept. If changing the features at one end then moves
    the output at the other, and does not with no links at all, messages run that way.
    """
    links = model.links
    keep = _disjoint(links)
    sources, targets = links.edges[:, keep]
    linked = model.graph.keeping(keep)
    unlinked = model.graph.keeping(np.zeros(links.count, dtype=bool))

    def reaches(senders: np.ndarray, receivers: np.ndarray) -> bool:
        features = dense(model.graph.features).copy()
        features[senders] = features[np.random.default_rng(0).choice(links.size, len(senders))]

        def moves(graph: Graph) -> bool:
            changed = model.predict(replace(graph, features=features), receivers)
            return not np.allclose(changed, model.predict(graph, receivers), rtol=0, atol=1e-6)

        return moves(linked) and not moves(unlinked)

    with contextlib.suppress(ModelError):
        if reaches(targets, sources):
            return "both" if reaches(sources, targets) else "backwards"
    return "forwards"


def _disjoint(links: Links) -> np.ndarray:
    keep = np.zeros(links.count, dtype=bool)
    taken: set[int] = set()
    for edge in np.random.default_rng(0).permutation(links.count)[:500]:
        ends = set(links.edges[:, edge].tolist())
        if not ends & taken:
            keep[edge] = True
            taken |= ends
    return keep


def with_masking(model: Supplied) -> tuple[Supplied, str | None]:
    """The model with its depth and its way of masking, and the reason if it has no such way."""
    links = model.links
    try:
        model.logits(probe(links))
    except ModelError as error:
        return model, f"the model cannot be run with links removed ({str(error).rstrip('.')})"
    with contextlib.suppress(ModelError), torch.no_grad():
        counts = model.scaling_messages(torch.ones(links.count, device=model.device))[1]
        rounds = math.ceil(counts.max(initial=0) / (1 if links.directed else 2))
        model = replace(model, depth=rounds or model.depth)
    weighted = replace(model, masks_by_weight=True)
    if not links.schema.typed and model.convention.weights and _zero_deletes(weighted):
        return weighted, None
    if not _has_gradient(model, np.ones(links.count)):
        return model, NO_GRADIENT
    if not _masks_the_links_meant(model):
        return model, "the model rearranges its links, so a mask would act on the wrong ones"
    return model, None


def _has_gradient(model: Supplied, values: np.ndarray) -> bool:
    mask = torch.tensor(values, dtype=torch.float32, device=model.device, requires_grad=True)
    with contextlib.suppress(ModelError, RuntimeError):  # autograd raises the second
        gradient = torch.autograd.grad(model.soft_logits(mask).square().sum(), mask)[0]
        return bool(gradient.isfinite().all() and gradient.any())
    return False


def _zero_deletes(model: Supplied) -> bool:
    keep = probe(model.links)
    return _has_gradient(model, keep) and agree(_masked(model, keep), model.logits(keep))


def _masked(model: Supplied, keep: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        mask = torch.tensor(keep, dtype=torch.float32, device=model.device)
        return model.soft_logits(mask).cpu().numpy()


def _masks_the_links_meant(model: Supplied) -> bool:
    """Masking one link may move only the nodes that it reaches, or that deleting it moves."""
    links = model.links
    whole = model.logits()
    tolerance = 1e-5 * (1 + np.abs(whole).max())
    for edge in np.random.default_rng(0).permutation(links.count)[:TRIAL_LINKS]:
        keep = np.arange(links.count) != edge
        reached = np.isin(np.arange(links.size), links.edges[:, edge])
        for _ in range(model.depth - 1 + bool(links.schema.anchors)):
            reached[links.edges[:, reached[links.edges].any(axis=0)]] = True
        deleted = (model.logits(keep) != whole).any(axis=1)
        masked = np.abs(_masked(model, keep) - whole).max(axis=1) > tolerance
        if (masked & ~reached & ~deleted).any():
            return False
    return True
