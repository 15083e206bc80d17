"""Features that alone give away a class or a group."""

import numpy as np

from auditor.codes import NONE
from auditor.graph.graph import Graph
from auditor.graph.matrices import dense
from auditor.results.scope import RevealingFeature
from auditor.statistics.ranking import auc_of

SCREENED = 100
LEAST_MEMBERS = 10
LEAK_AUC = 0.95
BANDS = 20
MOST_ROWS = 20_000
LEAST_IN_HALF = 20


def revealing(
    graph: Graph, codes: np.ndarray, names: list[str], least: float
) -> list[RevealingFeature]:
    """Features that alone tell one value from the rest with an AUC of at least `least`.

    For each value, the columns that correlate most with it are ranked; on narrow tables, all are.
    """
    features = graph.features
    if graph.stored and graph.feature_names:
        features = graph.stored.format.matrix(graph.stored.preview)
        codes = codes[graph.stored.previewed]
    rows = np.flatnonzero(codes != NONE)
    rows = rows[:: 1 + len(rows) // 50_000]
    features = features[rows]
    codes = codes[rows]
    if not graph.feature_names or not len(rows):
        return []
    means = np.asarray(features.mean(axis=0), dtype=float)
    spread = np.sqrt(np.maximum(np.asarray((features * features).mean(axis=0)) - means**2, 1e-12))
    screened = SCREENED if len(means) <= SCREENED else 5
    found: dict[int, RevealingFeature] = {}
    for code, name in enumerate(names[:1] if len(names) == 2 else names):
        members = codes == code
        if min(members.sum(), (~members).sum()) < LEAST_MEMBERS:
            continue
        contrast = np.abs(np.asarray(features[members].mean(axis=0)) - means) / spread
        columns = np.argsort(-contrast, kind="stable")[:screened]
        for column, values in zip(columns, dense(features[:, columns]).T, strict=True):
            auc = auc_of(values, members)
            if auc >= (found[column].auc if column in found else least):
                found[column] = RevealingFeature(
                    feature=graph.feature_names[column], reveals=name, auc=auc
                )
    return sorted(found.values(), key=lambda feature: -feature.auc)


def leaks(graph: Graph, labels: np.ndarray, classes: list[str]) -> list[RevealingFeature]:
    """Those that tell a class from the rest by their size, and then by their value."""
    found = revealing(graph, labels, classes, LEAK_AUC)
    named = {each.feature.partition(" = ")[0] for each in found}
    rows = np.flatnonzero(labels != NONE)
    rows = rows[:: 1 + len(rows) // MOST_ROWS]
    for column, codes in _coded_columns(graph, rows).items():
        aucs = [_told_by_code(codes, labels[rows] == label) for label in range(len(classes))]
        if column not in named and max(aucs, default=0) >= LEAK_AUC:
            reveals = classes[int(np.argmax(aucs))]
            found.append(RevealingFeature(feature=column, reveals=reveals, auc=max(aucs)))
    return found


def _coded_columns(graph: Graph, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Of a narrow table, each column as a category or a band for each row."""
    positions: dict[str, list[int]] = {}
    for position, name in enumerate(graph.feature_names):
        positions.setdefault(name.partition(" = ")[0], []).append(position)
    if graph.stored or len(positions) > SCREENED or not len(rows):
        return {}
    features = graph.features[rows]
    coded = {}
    for column, own in positions.items():
        values = dense(features[:, own])
        if len(own) > 1:
            coded[column] = values.argmax(axis=1)
        else:
            edges = np.unique(np.quantile(values, np.linspace(0, 1, BANDS + 1), method="lower"))
            coded[column] = np.searchsorted(edges, values[:, 0])
    return coded


def _told_by_code(codes: np.ndarray, members: np.ndarray) -> float:
    """The AUC, on half the rows, of each code's share of members among the rest."""
    learnt = np.random.default_rng(0).random(len(codes)) < 0.5
    if min(members[~learnt].sum(), (~members[~learnt]).sum()) < LEAST_IN_HALF:
        return 0.5
    size = codes.max() + 1
    hits = np.bincount(codes[learnt], members[learnt], size) + members.mean()
    shares = hits / (np.bincount(codes[learnt], minlength=size) + 1)
    return auc_of(shares[codes[~learnt]], members[~learnt])
