"""Which criteria a linearised GNN can meet together (after Burkholder et al. 2021).

The logit is Z w + b, with Z the propagated features. Each criterion asks that some difference of
group means of the logit be zero on the training nodes, which is a linear constraint on w.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, optimize, sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator
from scipy.special import expit

from auditor.graph.graph import TRAIN, Graph, KnownLabels
from auditor.graph.matrices import dense
from auditor.results.record import Array

SETS = (
    (),
    ("parity",),
    ("tpr",),
    ("tnr",),
    ("ranking",),
    ("tpr", "tnr"),
    ("parity", "tpr"),
    ("parity", "tnr"),
    ("parity", "tpr", "tnr"),
)
RIDGE = 1e-4
MAX_DENSE_WIDTH = 256


@dataclass(frozen=True, eq=False)
class LinearModel:
    criteria: list[str]
    residuals: dict[str, float]
    forced_useless: bool
    decisions: Array
    weights: Array
    bias: float


def propagated(graph: Graph, hops: int) -> LinearOperator:
    """Z, left as a product where the features are too wide to hold densely."""
    links = graph.links
    incoming = graph.links.incoming
    values = np.ones(incoming.nnz) if links.weights is None else links.weights[incoming.data]
    looped = sparse.csr_array((values, incoming.indices, incoming.indptr), incoming.shape)
    looped = looped + sparse.eye_array(links.size)
    scale = sparse.diags_array(looped.sum(axis=1) ** -0.5)
    step = aslinearoperator(scale @ looped @ scale) ** hops
    if graph.features.shape[1] <= MAX_DENSE_WIDTH:
        return aslinearoperator(step @ dense(graph.features).astype(float))
    return step @ aslinearoperator(graph.features.astype(float))


def _constraints(
    features: LinearOperator, train: np.ndarray, positive: np.ndarray, groups: np.ndarray
) -> dict[str, np.ndarray]:
    """For each criterion that some pair of groups defines, its (rows, width) constraints."""

    def means(within: np.ndarray) -> dict[int, np.ndarray]:
        present = np.unique(groups[within & (groups >= 0)])
        return {group: _mean(features, within & (groups == group)) for group in present}

    positives = means(train & positive)
    negatives = means(train & ~positive)
    margins = {
        group: positives[group] - negatives[group] for group in positives if group in negatives
    }
    by_group = {"parity": means(train), "tpr": positives, "tnr": negatives, "ranking": margins}
    return {
        name: np.diff(list(rows.values()), axis=0)
        for name, rows in by_group.items()
        if len(rows) > 1
    }


def _mean(features: LinearOperator, members: np.ndarray) -> np.ndarray:
    return features.T @ (members / max(members.sum(), 1))


def certify(
    graph: Graph, known: KnownLabels, groups: np.ndarray, positive_class: int, hops: int
) -> list[LinearModel]:
    features = propagated(graph, hops)
    train = known.split == TRAIN
    positive = known.labels == positive_class
    constraints = _constraints(features, train, positive, groups)
    grouped = train & (groups >= 0)
    separation = _mean(features, grouped & positive) - _mean(features, grouped & ~positive)
    models = []
    for names in (names for names in SETS if set(names) <= set(constraints)):
        rows = np.vstack([np.zeros_like(separation), *(constraints[name] for name in names)])
        fixed = linalg.orth(rows.T, rcond=1e-10)
        weights, bias = _fit(features, train, positive, fixed)
        free = np.linalg.norm(separation - fixed @ (fixed.T @ separation))
        models.append(
            LinearModel(
                criteria=list(names),
                weights=weights,
                bias=bias,
                residuals={
                    name: float(np.abs(r @ weights).max()) for name, r in constraints.items()
                },
                forced_useless=bool(names and free <= 1e-7 * np.linalg.norm(separation)),
                decisions=np.where(
                    features @ weights + bias > 0, positive_class, 1 - positive_class
                ),
            )
        )
    return models


def _fit(
    features: LinearOperator, train: np.ndarray, positive: np.ndarray, fixed: np.ndarray
) -> tuple[np.ndarray, float]:
    """Logistic regression with no weight along the orthonormal columns of `fixed`."""
    share = train / train.sum()

    def allowed(vector: np.ndarray) -> np.ndarray:
        return vector - fixed @ (fixed.T @ vector)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights = allowed(point[:-1])
        logits = features @ weights + point[-1]
        errors = share * (expit(logits) - positive)
        value = share @ (np.logaddexp(0, logits) - positive * logits) + RIDGE * weights @ weights
        return value, np.append(allowed(features.T @ errors + 2 * RIDGE * weights), errors.sum())

    start = np.zeros(features.shape[1] + 1)
    point = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 200}).x
    return allowed(point[:-1]), float(point[-1])
