"""Soft pseudo-labels: what known labels, features and links say of each node's class."""

import numpy as np
from scipy import optimize, sparse
from scipy.special import log_softmax, softmax

from auditor.graph.graph import TRAIN, VALIDATION, KnownLabels, Links

SMOOTHING_ROUNDS = 10
MAX_FITTED = 20_000


def estimated_labels(
    links: Links, known: KnownLabels, logits: np.ndarray, without_edges: np.ndarray | None
) -> np.ndarray:
    """(nodes, classes), with training nodes at their true class.

    A few views of each node are blended by weights fitted on the validation nodes. Each weight
    may vary with degree, so the blend is calibrated for thinly and densely linked nodes alike.
    """
    train = known.nodes(TRAIN)
    truth = np.zeros_like(logits)
    truth[train, known.labels[train]] = 1
    views = _views(
        links, truth, train, [logits, *([] if without_edges is None else [without_edges])]
    )
    degree = np.log1p(links.degree, dtype=np.float32)
    degree = ((degree - degree.mean()) / (degree.std() + 1e-9))[:, None]
    nodes = known.nodes(VALIDATION)[:MAX_FITTED]
    fitted = [view[nodes] for view in views] + [view[nodes] * degree[nodes] for view in views]
    weights, bias = blend(np.stack(fitted, axis=-1).astype(float), known.labels[nodes])
    blended = np.zeros_like(logits) + bias.astype(np.float32)
    for view, level, slope in zip(views, *weights.reshape(2, -1), strict=True):
        blended += view * (level + slope * degree)
    estimates = softmax(blended, axis=1)
    estimates[train] = truth[train]
    return estimates


def neighbour_mean(links: Links) -> sparse.csr_array:
    """The matrix that averages a value over each node's senders, to zero where it has none."""
    shares = np.repeat(1 / np.maximum(links.degree, 1).astype(np.float32), links.degree)
    incoming = links.incoming
    return sparse.csr_array((shares, incoming.indices, incoming.indptr), incoming.shape)


def _views(
    links: Links, truth: np.ndarray, train: np.ndarray, models: list[np.ndarray]
) -> list[np.ndarray]:
    """Each model as it is and smoothed over the graph; training labels one and two hops away."""
    degree = links.degree
    mean = neighbour_mean(links)
    views = [log_softmax(logits, axis=1) for logits in models]
    for logits in models:
        smoothed = start = softmax(logits, axis=1)
        start[train] = truth[train]
        for _ in range(SMOOTHING_ROUNDS):
            smoothed = (start + mean @ smoothed) / 2
        views.append(np.log(smoothed + 0.02))
    near = mean @ truth
    far = mean @ (near + truth)
    counted = np.log1p(near * degree[:, None].astype(np.float32))
    return [*views, near, counted, np.log(far / (far.sum(axis=1, keepdims=True) + 1e-6) + 0.02)]


PRIOR_STRENGTH = 2.0


def blend(views: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Multinomial regression on (nodes, classes, views), shrunk towards the first view alone."""
    _, classes, count = views.shape
    prior = np.eye(count + classes)[0]
    truth = np.eye(classes)[labels]

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(views @ point[:count] + point[count:], axis=1)
        errors = np.exp(logs) - truth
        pull = point - prior
        gradient = np.concatenate([np.tensordot(errors, views), errors.sum(axis=0)])
        value = PRIOR_STRENGTH * pull @ pull - (truth * logs).sum()
        return value, gradient + 2 * PRIOR_STRENGTH * pull

    point = optimize.minimize(loss, prior, jac=True, method="L-BFGS-B").x
    return point[:count], point[count:]
