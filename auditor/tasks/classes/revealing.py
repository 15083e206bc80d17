"""Features that alone give away a class or a group."""

import numpy as np

from auditor.codes import NONE
from auditor.graph.graph import Graph
from auditor.graph.matrices import dense
from auditor.results.scope import RevealingFeature
from auditor.statistics.separation import auc_of

SCREENED = 100


LEAST_MEMBERS = 10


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
