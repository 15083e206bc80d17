"""What a case's own features say of its outcome: a regression that reads no attribute."""

import warnings

import numpy as np
from scipy import sparse

from auditor.graph.encoder import column_of
from auditor.graph.graph import Graph
from auditor.graph.matrices import Features, dense
from auditor.results.record import Array, Record

WORDS_FROM = 200  # columns, from which features that are mostly zero are weighed as words are
MOST_ROWS = 50_000


class OwnRecord(Record):
    """Linear scores of the features at `columns`, each first multiplied by its `scale`.

    Features that are `words` are then given a length of 1. `weights` is (columns, outputs).
    """

    columns: Array
    scale: Array
    words: bool
    weights: Array
    bias: Array

    def scores(self, features: Features) -> np.ndarray:
        """(rows, outputs)."""
        if not len(self.columns):
            return np.tile(self.bias, (features.shape[0], 1))
        inputs = _inputs(features[:, self.columns], self.scale, self.words)
        return np.asarray(inputs @ self.weights + self.bias, dtype=np.float32)


def usable_columns(graph: Graph, barred: set[str]) -> np.ndarray:
    """Returns the positions of the scored nodes' features, but for the `barred` columns'."""
    barred = {name.casefold() for name in barred}
    own = graph.columns_of(graph.links.schema.scored)
    names = [column_of(graph.feature_names[at]).casefold() for at in own]
    return own[[name not in barred and name != "constant" for name in names]]


def _inputs(features: Features, scale: np.ndarray, words: bool) -> Features:
    if not words:
        return (
            features @ sparse.diags_array(scale) if sparse.issparse(features) else features * scale
        )
    weighted = sparse.csr_array(features) @ sparse.diags_array(scale)
    lengths = np.sqrt(weighted.power(2).sum(axis=1))
    return sparse.diags_array(1 / np.maximum(lengths, 1e-9)) @ weighted


def _scale(features: Features) -> tuple[np.ndarray, bool]:
    """Returns inverse document frequencies for words, or else inverse standard deviations."""
    filled = np.asarray((features != 0).sum(axis=0)).ravel()
    rows, columns = features.shape
    if columns >= WORDS_FROM and filled.sum() < 0.5 * rows * columns and features.min() >= 0:
        return (1 + np.log((1 + rows) / (1 + filled))).astype(np.float32), True
    spread = dense(features).std(axis=0)
    return (1 / np.where(spread > 0, spread, np.inf)).astype(np.float32), False


def fit_own_record(
    features: Features, columns: np.ndarray, labels: np.ndarray, classes: int
) -> OwnRecord:
    """Returns a logistic regression on these rows. A class that they lack is never likely."""
    from sklearn.exceptions import ConvergenceWarning  # slow to import
    from sklearn.linear_model import LogisticRegression

    own = features[:, columns]
    scale, words = _scale(own)
    inputs = _inputs(own, scale, words)
    centre = np.zeros(len(columns)) if words else dense(inputs).mean(axis=0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the blend allows for a rough fit
        model = LogisticRegression(C=10 if words else 1, max_iter=50)
        model.fit(inputs if words else dense(inputs) - centre, labels)
    weights = np.zeros((len(columns), classes), dtype=np.float32)
    bias = np.full(classes, -10, dtype=np.float32)
    bias[model.classes_] = 0
    fitted = model.classes_[-len(model.coef_) :]  # with two classes, only the second has weights
    weights[:, fitted] = model.coef_.T
    bias[fitted] = model.intercept_ - model.coef_ @ centre
    return OwnRecord(columns=columns, scale=scale, words=words, weights=weights, bias=bias)


def fit_own_amounts(features: Features, columns: np.ndarray, amounts: np.ndarray) -> OwnRecord:
    """Returns a ridge regression on these rows."""
    from sklearn.linear_model import Ridge  # slow to import

    scale, words, weights, bias = np.empty(0), False, np.empty(0), amounts.mean()
    if len(columns):
        scale, words = _scale(features[:, columns])
        inputs = _inputs(features[:, columns], scale, words)
        model = Ridge(alpha=1, solver="lsqr").fit(inputs if words else dense(inputs), amounts)
        weights, bias = model.coef_, model.intercept_
    return OwnRecord(
        columns=columns, scale=scale, words=words, weights=weights[:, None], bias=np.array([bias])
    )
