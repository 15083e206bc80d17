"""Checks on the data itself: base rates, homophily, and features that give something away."""

import numpy as np

from auditor.graph.dataset import Dataset
from auditor.graph.graph import NONE, Graph, dense
from auditor.graph.groups import Grouping
from auditor.results.scope import GroupingProfile, GroupProfile, RevealingFeature

STAND_IN_AUC = 0.8
SCREENED = 100
LEAST_MEMBERS = 10
NODES_AT_ONCE = 2**16


def profile(dataset: Dataset, grouping: Grouping, tested: np.ndarray) -> GroupingProfile:
    """Each group's size, base rates and links, and the features that stand in for it."""
    graph = dataset.graph
    labels = dataset.labels
    codes = grouping.codes
    picked = True if dataset.picked is None else dataset.picked
    incoming = graph.links.incoming
    degree = graph.links.degree

    def same_share(values: np.ndarray) -> list[float | None]:
        """Of each group's links, the share whose two ends agree, where both are known."""
        values = values.astype(np.int16)
        totals, same = np.zeros((2, len(grouping.names)), dtype=int)
        for start in range(0, len(degree), NODES_AT_ONCE):
            rows = slice(start, start + NODES_AT_ONCE)
            own = np.repeat(values[rows], degree[rows])
            other = values[incoming.indices[incoming.indptr[start] :][: len(own)]]
            group = np.repeat(codes[rows].astype(np.int16), degree[rows])
            known = (own != NONE) & (other != NONE) & (group != NONE)
            totals += np.bincount(group[known], minlength=len(totals))
            same += np.bincount(group[known & (own == other)], minlength=len(same))
        return [k / n if n else None for k, n in zip(same, totals, strict=True)]

    groups = []
    for code, links in enumerate(zip(same_share(codes), same_share(labels), strict=True)):
        members = codes == code
        counts = np.bincount(
            labels[members & (labels != NONE)], minlength=len(dataset.known.classes)
        )
        groups.append(
            GroupProfile(
                group=grouping.names[code],
                size=members.sum(),
                test=members[tested].sum(),
                mean_degree=degree[members].mean(),
                base_rates=list(counts / counts.sum()) if counts.any() else None,
                same_group_links=links[0],
                same_class_links=links[1],
            )
        )
    columns = {name.partition(" = ")[0] for name in graph.feature_names}
    return GroupingProfile(
        grouping=grouping.key,
        protected=None if grouping.protected is None else grouping.names[grouping.protected],
        threshold=grouping.threshold,
        unknown=(codes[: graph.scored] == NONE).sum(where=picked),
        unknown_test=(codes[tested] == NONE).sum(),
        groups=groups,
        used_as_feature=[name for name in grouping.by if name in columns],
        stand_ins=revealing(graph, codes, grouping.names, STAND_IN_AUC),
        reference=grouping.reference_name,
        values=grouping.unpooled.names if grouping.unpooled else [],
    )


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


def auc_of(values: np.ndarray, members: np.ndarray) -> float:
    """In whichever direction is the stronger."""
    others = np.sort(values[~members])
    inside = values[members]
    below = np.searchsorted(others, inside, "left") + np.searchsorted(others, inside, "right")
    auc = float(below.mean() / 2 / len(others))
    return max(auc, 1 - auc)
